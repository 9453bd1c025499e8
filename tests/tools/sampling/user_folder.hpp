// A folder in which an ordinary user runs copies of the programs, since the build may lie where only root can read.
#pragma once

#include <doctest/doctest.h>

#include <filesystem>
#include <support/json.hpp>
#include <support/process.hpp>

using namespace tickline::test;

using words = std::vector<std::string>;

struct user_folder {
  user_folder() {
    std::filesystem::permissions(folder.path(), std::filesystem::perms::all);
    for (const auto& [from, name] :
         {std::pair(COMMAND_PATH, "tickline"), {SAMPLED_PROGRAM, "sampled_program"}, {PLUGIN, "plugin.so"}})
      std::filesystem::copy_file(from, folder / name);
  }

  run_result in_folder(const words& command) const {
    run_options options;
    options.folder = folder.path();
    options.environment = {"TMPDIR=" + folder.path()};
    return run(command, options);
  }

  run_result succeeding(const words& command) const {
    const run_result result = in_folder(command);
    REQUIRE_MESSAGE(result.exit_status == 0, result.err);
    return result;
  }

  run_result tickline(words arguments, const std::string& events = "perf") const {
    arguments.insert(arguments.begin(), {AS_ORDINARY_USER, events, "./tickline"});
    return succeeding(arguments);
  }

  std::string report(words arguments, const std::string& output) const {
    arguments.insert(arguments.begin(), "report");
    arguments.insert(arguments.end(), {"-o", output});
    tickline(arguments);
    return read_file(folder / output);
  }

  json stored(const words& arguments) const { return parse_json(report(arguments, "report.json")); }

  temporary_folder folder;
};

// The part; or if the text lacks it, the text, for the failure to show.
inline std::string found_in(const std::string& text, const std::string& part) {
  return contains(text, part) ? part : text;
}

#define CHECK_HAS(text, part) CHECK(found_in(text, part) == std::string(part))
