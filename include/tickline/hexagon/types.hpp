// The importer's public data.
#pragma once

#include <stdint.h>

#include <optional>
#include <string>
#include <tickline/host/options.hpp>
#include <vector>

namespace tickline::TICKLINE_DETAIL_RELEASE::hexagon {

///     tickline::hexagon::import_options options;
///     options.module = "libmodel_skel.so";
struct import_options {
  std::string name = "DSP";              ///< Starts the name of each track and of each note in the trace.
  std::string module;                    ///< The DSP's ELF file. It names instrumented functions and lwp_handler's ids.
  std::optional<uint32_t> load_address;  ///< Where `module` was loaded, if the importer can't work that out.
  uint32_t assumed_mhz = 1000;           ///< Places spans that have cycles but no time, as in an lwp.json.
};

/// What the DSP is doing at one moment.
///
///     for (const auto& thread : dsp.watch(buffer, bytes).threads) show(thread.name, thread.open_scopes);
struct activity {
  struct thread {
    std::string name;
    std::vector<std::string> open_scopes;  ///< Outermost first.
    uint64_t token = 0;                    ///< Of the invocation that it works for, or 0.
    bool active = false;                   ///< It is in a scope, and not in a TICKLINE_WAIT.
  };

  std::vector<thread> threads;  ///< All that have recorded anything.
  uint32_t active_threads = 0;
  result status;
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::hexagon
