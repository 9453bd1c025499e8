// A trace's file, and what Perfetto's own importer makes of it.
#pragma once

#include <doctest/doctest.h>

#include <support/process.hpp>
#include <support/trace.hpp>

using namespace tickline::test;

class imported {
 public:
  const std::string& path() const { return path_; }
  std::string folder() const { return folder_.path(); }
  void use(const std::string& name) { path_ = folder_ / name; }

  void record(const std::string& program, const std::string& variable = "TICKLINE_STREAM=off") const {
    run_options options;
    options.environment = {"TICKLINE_OUTPUT=" + path_, variable};
    REQUIRE(run({program}, options).exit_status == 0);
  }

  // For each query a line: its one column, sorted and joined with semicolons.
  std::string ask(const std::vector<std::string>& queries) const {
    std::vector<std::string> command = {"node", QUERY_SCRIPT, path_};
    for (const std::string& query : queries) {
      command.push_back("with answer(cell) as (" + query +
                        ") select group_concat(cell, ';') from (select cell from answer order by 1)");
    }
    const run_result result = run(command);
    INFO(result.err);
    REQUIRE(result.exit_status == 0);
    return result.out;
  }

 private:
  temporary_folder folder_;
  std::string path_ = folder_ / "trace.json";
};

constexpr const char* import_problems =
    "select name from stats where value > 0 and (severity != 'info' or name glob 'misplaced*' or name glob 'flow_*')";
