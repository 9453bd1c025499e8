#pragma once

#include <doctest/doctest.h>

#include <csignal>
#include <support/process.hpp>
#include <support/trace.hpp>

using namespace tickline::test;  // NOLINT(google-build-using-namespace)

using words = std::vector<std::string>;

inline int rounds_wanted(const char* variable, int usual) {
  const char* const given = std::getenv(variable);  // NOLINT(concurrency-mt-unsafe)
  return given != nullptr ? std::stoi(given) : usual;
}

// A folder in which to run the scenarios and the command.
struct workshop {
  run_options in_folder(words variables = {}) const {
    variables.insert(variables.begin(), {"TICKLINE_RING_FILE=a.ring", "TICKLINE_OUTPUT=", "TICKLINE_BUFFER_MB=1"});
    return {variables, folder.path()};
  }

  run_result scenario(const std::string& name, const words& variables = {}) const {
    return run({SCENARIOS, name}, in_folder(variables));
  }

  run_result command(words arguments, const words& variables = {}) const {
    arguments.insert(arguments.begin(), COMMAND);
    return run(arguments, {variables, folder.path()});
  }

  trace converted(const std::string& ring = "a.ring") const {
    const run_result result = command({"convert", ring, "-o", "out.json"});
    REQUIRE_MESSAGE(result.exit_status == 0, result.err);
    return written();
  }

  trace written() const { return load_trace(folder / "out.json"); }

  // The summary's row for a name.
  json row(const std::string& file, const std::string& name) const {
    const json summary = parse_json(read_file(folder / file));
    for (const json& each : summary["spans"].items) {
      if (each["name"].string() == name) return each;
    }
    return {};
  }

  // What `tickline report` makes of a file, which it must be able to read.
  json report_of(const std::string& file, words options = {}) const {
    options.insert(options.begin(), {"report", file, "-o", "report.json"});
    const run_result result = command(options);
    REQUIRE_MESSAGE(result.exit_status == 0, result.err);
    return parse_json(read_file(folder / "report.json"));
  }

  // In the last report.
  std::int64_t count_of(const std::string& name) const {
    const json found = row("report.json", name);
    return found.type == json::kind::null ? 0 : found["count"].integer();
  }

  temporary_folder folder;
};
