// From the macros on an emulated DSP, through a saved capture, to a trace and a summary.
#include <cstring>

#include "scenarios.hpp"

using namespace tickline::test;

namespace {

void check_version_1(const std::string& capture) {
  const conversion converted(capture);
  REQUIRE_MESSAGE(converted.ran.exit_status == 0, converted.ran.err);
  const trace& events = converted.events;
  CHECK(events.named("tile").size() == 246);
  CHECK(events.lost_events() == 254);
  CHECK(events.track_name(*events.named("tile").at(0)) == "DSP wrapped");

  const span& open = events.only("left open");
  CHECK(open.unfinished());
  CHECK(open.args["text"].string() == "café");
  CHECK(open.args["instance"].integer() == 77);
  const span& arguments = events.only("arguments");
  CHECK(took(arguments, 10));
  CHECK(arguments.args["begin_ticks"].integer() == 0x3'FFFF'FF00 + 96);
  CHECK(arguments.args["category"].string() == "dma");
  CHECK(arguments.args["signed"].integer() == -3);
  CHECK(arguments.args["unsigned"].string() == "18446744073709551615");
  CHECK(arguments.args["flag"].boolean());
  CHECK(arguments.args["single"].number() == 1.5);
  CHECK(arguments.args["double"].number() == -0.25);
  CHECK(events.with_phase("i", "instant").size() == 1);
  CHECK((*events.with_phase("C", "level").at(0))["args"]["value"].integer() == 42);
  CHECK((*events.with_phase("C", "DSP heap bytes").at(0))["args"]["value"].integer() == 1000);
  CHECK(events.with_phase("e", "request").size() == 1);
  REQUIRE(events.arrows.size() == 1);
  CHECK(events.arrows[0].to->path() == "left open/pipeline/dynamic");
  CHECK(took(events.only("join"), 15));
  CHECK(took(events.only("0x1230"), 20));
  CHECK(events.named("row").size() == 50);

  row loop = converted.summary("row");
  CHECK(loop["count"] == "60");
  CHECK(loop["total_ns"] == "9150000");
  CHECK(loop["min_ns"] == "5000");
  CHECK(loop["max_ns"] == "300000");
  CHECK(loop["cycles"] == "7320000");

  CHECK(events.named("function 1 loop 2").size() == 4);
  CHECK(took(events.only("function 1"), 105));
  CHECK(converted.lwp(2)["pcycles"] == "84000");
  CHECK(converted.lwp(2)["parent count"] == "6");
  CHECK(converted.lwp(2)["loop depth"] == "0");
  CHECK(contains(converted.ran.err, "1 calls of lwp_handler had an id out of range"));
}

std::string with_word(std::string bytes, size_t offset, std::uint32_t word) {
  std::memcpy(&bytes.at(offset), &word, sizeof word);
  return bytes;
}

}  // namespace

TEST_CASE("the stored version 1 capture reads as it always has") {
  check_version_1(read_file(DATA "/version_1.capture"));
}

TEST_CASE("the stored version 1 capture gives the events of release 1.0's stored trace") {
  const trace before = load_trace(DATA "/version_1.trace.json");
  const conversion converted(read_file(DATA "/version_1.capture"));
  const trace& after = converted.events;
  const auto spelled = [](const json& arguments) {
    std::string all;
    for (size_t index = 0; index < arguments.keys.size(); ++index)
      all += arguments.keys[index] + '=' + arguments.items[index].literal + ' ';
    return all;
  };
  REQUIRE(after.spans.size() == before.spans.size());
  for (size_t index = 0; index < before.spans.size(); ++index) {
    const span& old = before.spans[index];
    const span& now = after.spans[index];
    CHECK(now.path() + after.track_name(now) + spelled(now.args) ==
          old.path() + before.track_name(old) + spelled(old.args));
    CHECK(std::abs(now.duration_ns() - old.duration_ns()) <= 8);  // Times that tie are moved, by 1 ns for each.
  }
  REQUIRE(after.events.size() == before.events.size());
  for (size_t index = 1; index < before.events.size(); ++index) {
    const json& old = before.events[index];
    const json& now = after.events[index];
    CHECK(now["ph"].string() + now["name"].string() == old["ph"].string() + old["name"].string());
    if (old.contains("args")) CHECK(spelled(now["args"]) == spelled(old["args"]));
  }
}

TEST_CASE("the stored version 2 capture reads as it always has") {
  const std::string stored = read_file(DATA "/version_2.capture");
  check_version_1(stored);
  const conversion converted(stored);
  const json& shape = converted.events.only("arguments").args["shape"];
  CHECK(shape.items.at(1).integer() == -224);
  CHECK(converted.events.only("arguments").args["block"].string() == "0x1230");
  CHECK(converted.events.other_data["sources"].items.at(0)["source"].string() == "version_1.cpp:24");
}

TEST_CASE("today's recorder gives the same events as the stored capture") {
  check_version_1(run_on_dsp(VERSION_1, "record", 33).capture);
}

TEST_CASE("every macro reaches the trace, with its time, cycles and frequency") {
  const conversion converted(run_on_dsp(MACROS, "every_macro").capture);
  REQUIRE_MESSAGE(converted.ran.exit_status == 0, converted.ran.err);
  const trace& events = converted.events;
  CHECK(events.in_category("dsp").size() == events.spans.size());
  CHECK(events.lost_events() == 0);
  CHECK(contains(events.other_data["DSP clock"].string(), "not aligned"));

  const span& pipeline = events.only("pipeline");
  CHECK(took(pipeline, 105));
  CHECK(events.track_name(pipeline) == "DSP worker");
  CHECK(pipeline.args["mhz"].number() == 800);
  CHECK(pipeline.args["frame"].integer() == 7);
  CHECK(pipeline.args["instance"].integer() > 1LL << 52U);
  for (const span& each : events.spans) CHECK(each.args["instance"].integer() == pipeline.args["instance"].integer());
  CHECK(events.only("arguments").args["text"].string() == "a \"b\"");
  REQUIRE(events.named("load").size() == 2);
  REQUIRE(events.named("store").size() == 2);
  for (const span* load : events.named("load")) CHECK(took(*load, 10));
  for (const span* store : events.named("store")) CHECK(took(*store, 20));
  CHECK(events.only("dynamic").path() == "pipeline/join/dynamic");
  CHECK(took(events.only("copy"), 15));
  CHECK(events.with_phase("b", "request").size() == 1);
  CHECK(!events.with_phase("e", "request").at(0)->contains("args"));
  REQUIRE(events.arrows.size() == 1);
  CHECK(events.arrows[0].from->name == "arguments");
  CHECK(events.arrows[0].to->name == "copy");

  row store = converted.summary("store");
  CHECK(store["category"] == "dsp");
  CHECK(store["total_ns"] == "40000");
  CHECK(store["cycles"] == "32000");
  CHECK(std::stod(store["mhz"]) == 800);
}

TEST_CASE("invocations that share a thread on the DSP are each billed their own work and heap") {
  const temporary_folder folder;
  write_file(folder / "dsp.capture", run_on_dsp(MACROS, "shared_worker").capture);
  run_options options;
  options.folder = folder.path();
  options.environment = {"TICKLINE_SUMMARY=summary.json"};
  REQUIRE(run({CONVERT, "dsp.capture"}, options).exit_status == 0);
  const json summary = parse_json(read_file(folder / "summary.json"));
  REQUIRE(summary["invocations"].items.size() == 2);
  for (const json& invocation : summary["invocations"].items) {
    const bool first = invocation["name"].string() == "first";
    CHECK(invocation["time_ns"].integer() == 25000);
    CHECK(invocation["work_ns"].integer() == (first ? 15000 : 10000));
    CHECK(invocation["allocations"].integer() == (first ? 3 : 2));
    CHECK(invocation["peak_heap_bytes"].integer() == (first ? 100 : 30));
  }
}

TEST_CASE("a TICKLINE_LOOP that grows is totalled exactly") {
  const conversion converted(run_on_dsp(MACROS, "growing_loop").capture);
  constexpr std::int64_t columns = 300 * 301 / 2;
  constexpr std::int64_t microseconds = 5LL * 300 * 301 * 302 / 6;
  row column = converted.summary("column");
  CHECK(std::stoll(column["count"]) == columns);
  CHECK(std::stoll(column["total_ns"]) == microseconds * 1000);
  CHECK(std::stoll(column["cycles"]) == microseconds * 800);
  CHECK(column["min_ns"] == "5000");
  CHECK(column["max_ns"] == "1500000");
  CHECK(converted.summary("row")["self_ns"] == "1500000");
  CHECK(converted.events.named("column").size() == 50);
}

TEST_CASE("threads record at once; when the ring is full, kept and lost add up") {
  for (const size_t kib : {1024U, 160U}) {
    const conversion converted(run_on_dsp(MACROS, "four_threads", kib).capture);
    REQUIRE_MESSAGE(converted.ran.exit_status == 0, converted.ran.err);
    const trace& events = converted.events;
    CHECK(static_cast<std::int64_t>(events.spans.size()) + events.lost_events() == 4LL * 5001);
    CHECK((events.lost_events() != 0) == (kib == 160));
    CHECK(contains(converted.ran.err, "lost on the DSP") == (kib == 160));
    size_t wrong = 0;
    for (const span& each : events.spans) {
      wrong += took(each, each.name == "leaf" ? 5 : 25000) && each.path().rfind("thread", 0) == 0 ? 0U : 1U;
    }
    CHECK(wrong == 0);
  }
}

TEST_CASE("threads that share a slot stay apart, and whatever passes a limit is counted as lost") {
  const conversion converted(run_on_dsp(MACROS, "past_the_limits").capture);
  std::map<std::string, int> leaves;
  for (const span* leaf : converted.events.named("leaf")) ++leaves[converted.events.track_name(*leaf)];
  CHECK((leaves == std::map<std::string, int>{{"DSP thread 1", 1}, {"DSP thread 2", 2}, {"DSP thread 3", 3}}));
  CHECK(converted.events.named("level").size() == 128);
  // The fourth thread's four scopes, two levels, one name and one clock.
  CHECK(converted.events.lost_events() == 8);
}

TEST_CASE("start refuses a bad buffer, stop flushes, and switching leaves the trace balanced") {
  const conversion converted(run_on_dsp(MACROS, "switching").capture);
  std::vector<std::string> paths;
  for (const span& each : converted.events.spans) paths.push_back(each.path());
  CHECK((paths == std::vector<std::string>{"outer", "outer/leaf", "outer/leaf"}));
  CHECK(took(converted.events.only("outer"), 25));
}

TEST_CASE("counters that stand still are reported, and never shown as a measurement") {
  const conversion converted(run_on_dsp(HARDWARE, "stopped_counters", 2048).capture);
  CHECK(contains(converted.ran.err, "the clock did not advance"));
  CHECK(contains(converted.ran.err, "the cycle counter did not advance, so no span"));
  CHECK(contains(converted.events.other_data["DSP clock"].string(), "did not advance"));
  CHECK(converted.events.spans.empty());
  REQUIRE(converted.events.with_phase("i", "scope").size() == 2);
  const json& mark = (*converted.events.with_phase("i", "scope")[0])["args"];
  CHECK(mark["clock_stopped"].boolean());
  CHECK(mark["cycles"].string() == "unavailable");
  CHECK((*converted.events.with_phase("i", "pass").back())["args"]["passes"].integer() == 60);
  CHECK(converted.lwp(1)["pcycles"].empty());
  CHECK(converted.lwp(1)["parent count"] == "1");
  CHECK(!converted.has("dsp.lwp.json"));
}

TEST_CASE("-finstrument-functions: the host names each call from the module") {
  const std::string capture = run_on_dsp(FUNCTIONS, "calls").capture;
  const conversion converted(capture, {"--module", FUNCTIONS});
  REQUIRE_MESSAGE(converted.ran.exit_status == 0, converted.ran.err);
  const trace& events = converted.events;
  CHECK(events.named("kernels::fibonacci(int)").size() == 177);
  CHECK(took(*events.named("kernels::fibonacci(int)").at(0), 177LL * 5));
  CHECK(events.named("kernels::descend(int)").size() == 1 + 128 + 1);
  CHECK(events.lost_events() == 2);
  CHECK(events.named("kernels::descend(int)").at(0)->path() ==
        "kernels::with_macros(int)/next/pipeline/kernels::descend(int)");
  CHECK(events.named("kernels::descend(int)").back()->parent == nullptr);
  CHECK(converted.summary("row")["count"] == "60");
  CHECK(!contains(converted.file("dsp.trace.json"), "tickline::"));
  CHECK(!contains(converted.file("dsp.trace.json"), "unfinished"));

  CHECK(conversion(capture).events.spans.at(0).name.substr(0, 2) == "0x");
  const conversion mismatched(capture, {"--module", LWP});
  CHECK(mismatched.ran.exit_status == 1);
  CHECK(contains(mismatched.ran.err, "check that it is the file that ran"));
  CHECK(contains(conversion(capture, {"--module", CONVERT}).ran.err, "not a Hexagon ELF file"));
}

TEST_CASE("a file that is no capture of ours is refused with the cause") {
  const std::string good = read_file(DATA "/version_1.capture");
  const std::pair<std::string, const char*> cases[] = {
      {"", "it is empty"},
      {"GIF89a", "neither an lwp.json nor a Tickline capture"},
      {std::string(4096, '\0'), "has tickline::hexagon::start() succeeded"},
      {good.substr(0, 100), "truncated inside its header"},
      {with_word(good, 8, 3), "a capture of version 3, and this Tickline reads up to version 2"},
      {with_word(good, 32, 33), "its header is corrupt"},
      {with_word(good, 56, 1U << 20U), "the limit is 256 MiB"},
  };
  for (const auto& [bytes, cause] : cases) {
    const conversion converted(bytes);
    CHECK(converted.ran.exit_status == 1);
    CHECK_MESSAGE(contains(converted.ran.err, cause), converted.ran.err);
    CHECK(!converted.has("dsp.trace.json"));
  }
  const temporary_folder folder;
  REQUIRE(run({"truncate", "--size=257M", folder / "large"}).exit_status == 0);
  CHECK(contains(run({CONVERT, folder / "large"}).err, "larger than the limit of 256 MiB"));
  CHECK(contains(run({CONVERT, folder / "absent"}).err, "absent: No such file"));
  CHECK(contains(run({CONVERT, folder.path()}).err, "Is a directory"));
}

TEST_CASE("what is intact of a damaged capture is recovered") {
  const std::string good = read_file(DATA "/version_1.capture");
  const size_t older_tiles = 128 + size_t{7} * 4096 + 32;
  const size_t spans = conversion(good).events.spans.size();

  // The last chunk holds 127 tiles, of 32 bytes each, from before the ring wrapped. The first holds 119 from after.
  const conversion truncated(good.substr(0, older_tiles + size_t{10} * 32 + 7));
  CHECK(truncated.ran.exit_status == 1);
  CHECK(contains(truncated.ran.err, "it is truncated"));
  CHECK(contains(truncated.events.other_data["DSP damage"].string(), "it is truncated"));
  CHECK(truncated.events.named("tile").size() == 10 + 119);
  CHECK(took(truncated.events.only("arguments"), 10));
  CHECK(truncated.summary("row")["count"] == "60");

  const conversion corrupt(with_word(good, older_tiles + size_t{5} * 32 + 8, 0xFFFF'FFF0));
  CHECK(corrupt.ran.exit_status == 1);
  CHECK(contains(corrupt.ran.err, "a record of thread 1 is corrupt"));
  CHECK(corrupt.events.spans.size() == spans - 1);
  CHECK(corrupt.events.lost_events() == 255);

  const conversion late(with_word(good, older_tiles + size_t{5} * 32 + 20, 0x1000));
  CHECK(contains(late.ran.err, "a time of thread 1 is corrupt"));
  CHECK(late.events.spans.size() == spans - 1);
  CHECK(late.events.named("tile").at(100)->duration_ns() > 4990);
}
