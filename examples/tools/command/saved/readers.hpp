// The readers of saved traces, and the way from what they have read to a consumer.
#pragma once

#include "byte_source.hpp"
#include "input.hpp"
#include "saved_process.hpp"

namespace tickline::command {

struct saved_file {
  saved_store& store;
  saved_processes processes{};
  read_outcome outcome{};
  std::vector<std::string> notices{};
  bool is_capture = false;
};

/// Past a limit, both make the source fail, and keep what they had read until then.
void read_chrome_json(byte_source& source, saved_file& file);
void read_perfetto(byte_source& source, saved_file& file);
/// A capture or an lwp.json.
void read_dsp_file(byte_source& source, const input_options& options, saved_file& file);

/// Uses the process up. Its saved zero is `zero_ns` on the timeline. Returns how many ends of spans had no begin.
uint64_t replay(saved_process& process, uint64_t zero_ns, trace_consumer& consumer);

}  // namespace tickline::command
