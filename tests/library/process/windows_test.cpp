// What only Windows has.
#include <filesystem>

#include "traced_run.hpp"

TEST_CASE_FIXTURE(traced_run, "no call changes the system's last error") {
  CHECK(complete("keeps_last_error").out == "12345");
}

TEST_CASE_FIXTURE(traced_run, "an earlier exception filter runs after the dump") {
  CHECK(crash("earlier_filter").exit_status == 42);
  CHECK(outline(load()) == "doomed*");
}

TEST_CASE_FIXTURE(traced_run, "the working folder may hold any character") {
  std::filesystem::create_directory(std::filesystem::u8path(folder / "%p 痕跡"));
  run_options inside = options();
  inside.folder = folder / "%p 痕跡";
  run(scenario_command("one_scope"), inside);
  CHECK(outline(load("%p 痕跡/trace.json")) == "one");
}

TEST_CASE_FIXTURE(traced_run, "NUL takes the trace and leaves no file") {
  set("TICKLINE_OUTPUT=NUL");
  CHECK(contains(complete("one_scope").err, "wrote 1 events"));
  CHECK(folder.names().empty());
}

TEST_CASE_FIXTURE(traced_run, "Ctrl+C dumps and stops the program; Ctrl+Break dumps and lets it carry on") {
  SUBCASE("Ctrl+C") {
    set("TICKLINE_CRASH_DUMP=on");
    CHECK(attempt("console_event", 0).out == "");
  }
  SUBCASE("Ctrl+Break") {
    set("TICKLINE_DUMP_SIGNAL=break");
    CHECK(contains(complete("console_event", 1).out, "carried on"));
  }
  CHECK(outline(load()) == "waiting*");
}
