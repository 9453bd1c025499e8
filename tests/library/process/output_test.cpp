// Where the trace goes: streaming, paths and options, good and bad.
#include <sstream>

#include "traced_run.hpp"

namespace {

// How many spans named "timed" begin between the two readings of the system's clock that were printed for each.
int count_on_time(const trace& loaded, const std::string& printed) {
  constexpr std::int64_t tolerance_ns = 500'000;
  std::istringstream readings(printed);
  int count = 0;
  for (const span* each : loaded.named("timed")) {
    std::int64_t before_ns = 0;
    std::int64_t after_ns = 0;
    readings >> before_ns >> after_ns;
    const std::int64_t begin_ns = std::stoll(loaded.other_data["origin_ns"].string()) + each->begin_ns;
    count += begin_ns > before_ns - tolerance_ns && begin_ns < after_ns + tolerance_ns ? 1 : 0;
  }
  return count;
}

class streamed_run : public traced_run {
 public:
  streamed_run() {
    set("TICKLINE_STREAM=on");
    set("TICKLINE_BUFFER_MB=1");
  }

  std::string so_far() const { return file_exists(folder / "trace.json") ? read_file(folder / "trace.json") : ""; }
};

}  // namespace

TEST_CASE_FIXTURE(streamed_run, "a streamed run keeps more than the ring holds") {
  complete("paced_bursts", 8);
  const trace loaded = load();
  CHECK(loaded.named("paced").size() == 80000);
  CHECK(loaded.lost_events() == 0);
  CHECK(outline(loaded) == "whole run, whole run/burst, whole run/burst/paced");
}

TEST_CASE_FIXTURE(streamed_run, "a killed program leaves a file that loads, with all that had ended") {
  {
    const child_process killed(scenario_command("record_then_hang", 1000), options());
    REQUIRE(eventually([&] { return count_lines(so_far(), R"("ph":"X")") == 1001; }));
  }
  const trace loaded = load("trace.json", ending::cut_short);
  CHECK(loaded.named("finished").size() == 1000);
  CHECK(loaded.named("on a thread that ended").size() == 1);
}

TEST_CASE_FIXTURE(streamed_run, "a streamed file loads wherever a kill can cut it") {
  {
    const child_process killed(scenario_command("busy_for_ever"), options());
    REQUIRE(eventually([&] { return so_far().size() > 50000; }));
  }
  // The kernel may stop a write between any two pages.
  const std::string text = so_far();
  for (std::size_t size = 4096; size < 50000; size += 4096) {
    CHECK(parse_trace(text.substr(0, size), ending::cut_short).spans.size() > size / 200);
  }
}

TEST_CASE_FIXTURE(streamed_run, "a streamed trace follows a clock that drifts") {
  const run_result result = complete("drifting", 10);
  CHECK(count_on_time(load(), result.out) >= 9);  // One batch holds the change of speed itself.
}

TEST_CASE_FIXTURE(streamed_run, "a second process leaves a file alone while the first streams to it") {
  const child_process first(scenario_command("record_then_hang", 1), options());
  REQUIRE(eventually([&] { return count_lines(so_far(), R"("ph":"X")") == 2; }));
  CHECK(contains(complete("one_scope").err, "trace-"));
  CHECK(outline(load("trace.json", ending::cut_short)) == "finished, on a thread that ended");
}

TEST_CASE_FIXTURE(traced_run, "streaming can start from code, then refuses another path, and dump() still works") {
  CHECK(contains(complete("stream_from_code").out, "being streamed already"));
  CHECK(outline(load()) == "after, before");
  CHECK(outline(load("snapshot.json")) == "after*, before");
}

TEST_CASE("processes that run together share an origin, and their times are the system's") {
  const traced_run first;
  const traced_run second;
  child_process running(scenario_command("timed_scope"), first.options());
  const run_result second_result = second.complete("timed_scope");
  const run_result first_result = running.wait();
  CHECK(count_on_time(first.load(), first_result.out) == 1);
  CHECK(count_on_time(second.load(), second_result.out) == 1);
  CHECK(first.load().other_data["origin_ns"].string() == second.load().other_data["origin_ns"].string());
}

TEST_CASE_FIXTURE(traced_run, "by default the trace is named after the process, and one line says so") {
  environment.clear();
  const run_result result = complete("one_scope");
  const std::string name = "trace-" + std::to_string(result.pid) + ".json";
  CHECK(folder.names() == strings{name});
  CHECK(count_lines(result.err, "") == 1);
  CHECK(contains(result.err, name));
}

TEST_CASE_FIXTURE(traced_run, "paths may hold any character") {
  SUBCASE("from the environment") {
    SUBCASE("written at exit") {}
    SUBCASE("streamed") { set("TICKLINE_STREAM=on"); }
    set("TICKLINE_OUTPUT=100%% naïve 痕跡 🙂.json");
    CHECK(contains(complete("one_scope").err, "100% naïve 痕跡 🙂.json"));
    CHECK(outline(load("100% naïve 痕跡 🙂.json")) == "one");
  }
  SUBCASE("from code, which wins") {
    set("TICKLINE_BUFFER_MB=never read");
    CHECK_FALSE(contains(complete("output_from_code").err, "TICKLINE_BUFFER_MB"));
    CHECK(folder.names() == strings{"código 時間.json", "дамп 🙂.json"});
  }
}

TEST_CASE_FIXTURE(traced_run, "a trace replaces an earlier one") {
  SUBCASE("written at exit") {}
  SUBCASE("streamed") { set("TICKLINE_STREAM=on"); }
  write_file(folder / "trace.json", std::string(10000, '?'));
  complete("one_scope");
  CHECK(outline(load()) == "one");
}

TEST_CASE_FIXTURE(traced_run, "a path that can't be written is named with the cause, and the exit status stays") {
  SUBCASE("written at exit") {}
  SUBCASE("streamed") { set("TICKLINE_STREAM=on"); }
  set("TICKLINE_QUIET=on");
  set("TICKLINE_OUTPUT=missing/trace.json");
  const run_result result = complete("one_scope", 5, 5);
  CHECK(count_lines(result.err, "") == 1);
  CHECK(contains(result.err,
                 variant == "windows" ? "missing/trace.json: Path not found" : "missing/trace.json: No such file"));
  for (const std::string& path : {std::string("."), std::string(5000, 'a'), std::string(4090, 'a')}) {
    set("TICKLINE_OUTPUT=" + path);
    CHECK(count_lines(complete("one_scope", 5, 5).err, "tickline: ") == 1);
  }
  CHECK(folder.names().size() == 1);  // A variable that is too long gives the default.
}

TEST_CASE_FIXTURE(traced_run, "a missing folder is named at the first event, while it can still be made") {
  CHECK(count_lines(complete("one_scope").err, "does not exist") == 0);
  SUBCASE("the trace's") { set("TICKLINE_OUTPUT=missing/trace.json"); }
  SUBCASE("the summary's") { set("TICKLINE_SUMMARY=missing/summary.txt"); }
  const std::string lines = complete("one_scope").err;
  CHECK(count_lines(lines, "missing/ does not exist") == 1);
  CHECK(lines.find("does not exist") < lines.find('\n'));
  CHECK(count_lines(lines, "cannot write") == 1);
}

TEST_CASE_FIXTURE(traced_run, "a bad value gets one line that names the variable and what it accepts") {
  const std::pair<std::string, const char*> refused[] = {
      {"TICKLINE_ENABLED=maybe", "on/off"},
      {"TICKLINE_STREAM=2", "on/off"},
      {"TICKLINE_CRASH_DUMP=o\nn", "on/off"},
      {"TICKLINE_BUFFER_MB=0", "from 1 to"},
      {"TICKLINE_BUFFER_MB=-1", "from 1 to"},
      {"TICKLINE_BUFFER_MB=1.5", "from 1 to"},
      {"TICKLINE_BUFFER_MB=18446744073709551617", "from 1 to"},
      {"TICKLINE_SUMMARY=summary.xls", ".csv"},
      {"TICKLINE_DUMP_SIGNAL=9", variant == "windows" ? "BREAK" : "USR1"},
  };
  for (const auto& each : refused) {
    environment = {"TICKLINE_OUTPUT=trace.json", "TICKLINE_QUIET=Yes", each.first};
    const run_result result = complete("one_scope");
    INFO(each.first, ": ", result.err);
    CHECK(count_lines(result.err, "") == 1);
    CHECK(contains(result.err, each.first.substr(0, each.first.find('='))));
    CHECK(contains(result.err, each.second));
    CHECK(outline(load()) == "one");
  }
}

TEST_CASE_FIXTURE(traced_run, "switching off or naming no file leaves nothing behind") {
  SUBCASE("off") { set("TICKLINE_ENABLED=FALSE"); }
  SUBCASE("no file") { set("TICKLINE_OUTPUT="); }
  SUBCASE("no file to stream to") { environment = {"TICKLINE_OUTPUT=", "TICKLINE_STREAM=1"}; }
  CHECK(complete("one_scope").err.empty());
  CHECK(folder.names().empty());
}

TEST_CASE_FIXTURE(traced_run, "no call changes errno") {
  SUBCASE("plain") {}
  SUBCASE("with every service") {
    set("TICKLINE_STREAM=on");
    set("TICKLINE_CRASH_DUMP=on");
  }
  CHECK(complete("keeps_errno").out == "");
}

TEST_CASE_FIXTURE(traced_run, "plain text never gets a compressed file's name") {
  SUBCASE("written at exit") { set("TICKLINE_OUTPUT=trace.json.gz"); }
  SUBCASE("streamed") {
    set("TICKLINE_OUTPUT=trace.json.ZST");
    set("TICKLINE_STREAM=on");
  }
  CHECK(count_lines(complete("one_scope").err, "cannot compress") == 1);
  CHECK(folder.names() == strings{"trace.json"});
  CHECK(outline(load()) == "one");
}
