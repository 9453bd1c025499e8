#pragma once

#include <doctest/doctest.h>

#include <support/process.hpp>
#include <support/trace.hpp>
#include <tickline/summary.hpp>

namespace tickline::test {

struct recording {
  temporary_folder folder;

  recording() { tickline::clear(); }

  // What this process has recorded since the test began.
  trace so_far() const {
    REQUIRE(tickline::dump(folder / "so-far.json"));
    return whole("so-far.json");
  }

  run_result run_example(std::vector<std::string> arguments, int exit_status = 0) const {
    run_options options;
    options.folder = folder.path();
    options.environment = {"TICKLINE_OUTPUT=example.json", "HL_NUM_THREADS=4"};
    options.timeout_s = 500;
    arguments.insert(arguments.begin(), EXAMPLES "/run.sh");
    run_result result = run(arguments, options);
    INFO(result.err);
    REQUIRE(result.exit_status == exit_status);
    return result;
  }

  trace whole(std::string_view name) const {
    trace loaded = load_trace(folder / name);
    CHECK(loaded.lost_events() == 0);
    for (const span& each : loaded.spans) CHECK(!each.unfinished());
    return loaded;
  }
};

}  // namespace tickline::test
