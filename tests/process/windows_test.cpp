// What only Windows has.
#include <filesystem>
#include <set>

#include "traced_run.hpp"

TEST_CASE_FIXTURE(traced_run, "no call changes the system's last error") {
  CHECK(complete("keeps_last_error").out == "12345");
}

TEST_CASE_FIXTURE(traced_run, "an earlier exception filter runs after the dump") {
  CHECK(crash("earlier_filter").exit_status == 42);
  CHECK(outline(load()) == "doomed*");
}

TEST_CASE_FIXTURE(traced_run, "a thread whose id was used before gets a track of its own") {
  complete("short_threads", 300);
  const trace loaded = load();
  std::set<std::int64_t> ids;
  const auto tracks = loaded.with_phase("M", "thread_name");
  for (const json* track : tracks) ids.insert((*track)["args"]["os_thread_id"].integer());
  CHECK(tracks.size() == 300);
  WARN_MESSAGE(ids.size() < 300, "the system used no id twice");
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
  SUBCASE("Ctrl+C") { crash("console_event", 0); }
  SUBCASE("Ctrl+Break") {
    set("TICKLINE_DUMP_SIGNAL=break");
    complete("console_event", 1);
  }
  CHECK(outline(load()) == "waiting*");
}
