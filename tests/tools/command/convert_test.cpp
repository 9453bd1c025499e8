// tickline convert, as a user runs it on Tickline's own files.
#include <set>

#include "workspace.hpp"

namespace {

std::int64_t begin_on_clock(const trace& events, const span& which) {
  return std::stoll(events.other_data["origin_ns"].string()) + which.begin_ns;
}

}  // namespace

TEST_CASE_FIXTURE(workspace, "the command has help and a version, and refuses a wrong command line") {
  CHECK(contains(start({PROGRAM, "--help"}).out, "tickline convert server.ring"));
  CHECK(contains(start({PROGRAM, "convert", "--help"}).out, "Examples:"));
  CHECK(start({PROGRAM, "--version"}).out.rfind("tickline 1.", 0) == 0);
  CHECK(start({PROGRAM}).exit_status == 2);
  CHECK(start({PROGRAM, "covert"}).exit_status == 2);
  CHECK(start({PROGRAM, "convert", "in.json"}).exit_status == 2);
  CHECK(contains(try_convert({"in.json"}, "out.txt").err, "must end in .json or .pftrace"));
  CHECK(contains(try_convert({"in.json", "--mhz", "0"}).err, "--mhz must be"));
  CHECK(names().empty());
}

TEST_CASE_FIXTURE(workspace, "JSON converts to the same JSON, and to protobuf and back") {
  for (const char* clock : {"fine", "coarse"}) {
    record("trace.json", {"4", clock});
    const trace original = load_trace(at("trace.json"));
    const trace converted = as_trace({"trace.json"});
    CHECK(difference(outline(converted, true), outline(original, true)) == "");
    for (const char* key : {"origin_ns", "clock", "scope_cost_ns", "lost_events", "unmatched_link_ends"})
      CHECK(converted.other_data[key].literal == original.other_data[key].literal);
    CHECK(converted.other_data["sources"].items.size() == original.other_data["sources"].items.size());
    CHECK(converted.track_name(*converted.named("work").at(0)).rfind("worker ", 0) == 0);
  }
  record("trace.json", {"4"});
  convert({"trace.json"}, "trace.pftrace");
  CHECK(difference(outline(as_trace({"trace.pftrace"}), false), outline(load_trace(at("trace.json")), false)) == "");
}

TEST_CASE_FIXTURE(workspace, "a span that was drawn early to hold its child stays so in a protobuf") {
  save("in.json", R"({"otherData":{"origin_ns":"7"},"traceEvents":[
    {"ph":"X","name":"late clock","pid":1,"tid":1,"ts":10,"dur":9,"tickline":{"v1":[[5,0,0,2000]]}},
    {"ph":"X","name":"child","pid":1,"tid":1,"ts":10.5,"dur":1}]})");
  convert({"in.json"}, "t.pftrace");
  const trace events = as_trace({"t.pftrace"});
  CHECK(events.only("child").path() == "late clock/child");
  CHECK(events.only("child").begin_ns == 10'500);
}

TEST_CASE_FIXTURE(workspace, "the traces of 1.0 convert, streamed or not") {
  for (const std::string name : {"devices/hexagon/data/version_1.trace.json", "tools/command/data/version_1_0.json",
                                 "tools/command/data/version_1_0_streamed.json"}) {
    const std::string stored = TESTS "/" + name;
    CHECK(difference(outline(as_trace({stored}), true), outline(load_trace(stored), true)) == "");
  }
  CHECK(load_trace(at("out.json")).other_data["scope_cost_ns"].string() == "59.2");
}

TEST_CASE_FIXTURE(workspace, "every kind of event comes back from the stored protobufs and merged traces") {
  for (const std::string name : {"tools/viewer/every_event.pftrace", "tools/command/data/merged.json.gz",
                                 "tools/command/data/merged.pftrace.gz"}) {
    INFO(name);
    const trace events = as_trace({TESTS "/" + name});
    CHECK(events.only("fill").path() == "open at exit/produce/fill");
    CHECK(events.only("produce").parent->unfinished());
    CHECK(events.track_name(events.only("fill")) == "main \"thread\"");
    CHECK(contains(outline(events, false), "produce>consume\nsend>receive\n"));
    CHECK(events.with_phase("i", "arrived").size() == 1);
    CHECK_FALSE(events.with_phase("b", "request").empty());
  }
}

TEST_CASE_FIXTURE(workspace, "processes are merged on one timeline, under distinct ids") {
  record("first.json");
  record("second.pftrace");
  const trace first = load_trace(at("first.json"));
  const trace second = as_trace({"second.pftrace"});
  record("third.json");
  const trace third = load_trace(at("third.json"));
  const auto id_in = [](const trace& whole) { return "\"pid\":" + std::to_string(whole.only("values").pid); };
  REQUIRE(shell("sed -i 's/" + id_in(third) + '/' + id_in(first) + "/g' third.json").exit_status == 0);
  const std::multiset<std::int64_t> expected{begin_on_clock(first, first.only("values")),
                                             begin_on_clock(third, third.only("values")),
                                             begin_on_clock(second, second.only("values"))};
  for (const std::string name : {"all.json", "all.pftrace.gz"}) {
    convert({"second.pftrace", "first.json", "third.json", "first.json"}, name);
    const trace all = as_trace({name});
    std::multiset<std::int64_t> begins;
    std::set<std::int64_t> ids;
    for (const span* each : all.named("values")) {
      begins.insert(begin_on_clock(all, *each));
      ids.insert(each->pid);
    }
    CHECK((begins == expected));
    CHECK(ids.size() == 3);
    CHECK(ids.count(first.only("values").pid) == 1);
    CHECK(all.arrows.size() == 3 * first.arrows.size());
    CHECK(all.with_phase("M", "other_data").size() == 3);
  }
}

TEST_CASE_FIXTURE(workspace, "time that the machine slept between two processes lies between them") {
  const auto process = [](const char* id, const std::string& origin, const char* ahead) {
    return R"([{"ph":"M","name":"process_name","pid":)" + std::string(id) + R"(,"args":{"origin_ns":")" + origin +
           R"("},"tickline":{"v1":[[1,)" + origin + "," + ahead + R"(]]}},{"ph":"X","name":")" + id + R"(","pid":)" +
           id + R"(,"tid":1,"ts":1,"dur":1}])";
  };
  save("before.json", process("1", "1000000", "50"));
  save("after.json", process("2", "2000000", "7000000050"));
  convert({"after.json", "before.json"}, "both.pftrace");
  for (const trace& both : {as_trace({"after.json", "before.json"}), as_trace({"both.pftrace"})})
    CHECK(both.only("2").begin_ns - both.only("1").begin_ns == 7'001'000'000);
}

TEST_CASE_FIXTURE(workspace, "more processes than one byte can number share a protobuf") {
  save(
      "one.json",
      R"([{"ph":"X","name":"a","cat":"cpu","pid":1,"tid":1,"ts":1,"dur":1},{"ph":"X","name":"a","cat":"cpu","pid":1,"tid":1,"ts":5,"dur":1}])");
  convert(std::vector<std::string>(140, "one.json"), "all.pftrace");
  CHECK(as_trace({"all.pftrace"}).named("a").size() == 280);
}

TEST_CASE_FIXTURE(workspace, "a capture converts to what the library's importer makes of it, with no ring") {
  const trace stored = load_trace(TESTS "/devices/hexagon/data/version_1.trace.json");
  REQUIRE(shell("gzip < " TESTS "/devices/hexagon/data/version_1.capture > packed").exit_status == 0);
  const run_result ran =
      start({PROGRAM, "convert", "packed", "-o", "out.json"}, {"TICKLINE_OUTPUT=own.json", "TICKLINE_SUMMARY=own.csv"});
  REQUIRE_MESSAGE(ran.exit_status == 0, ran.err);
  CHECK(names() == std::vector<std::string>{"out.json", "packed"});
  const trace converted = load_trace(at("out.json"));
  CHECK(difference(outline(converted, false), outline(stored, false)) == "");
  CHECK(contains(converted.other_data["DSP clock"].string(), "not aligned"));

  const std::string lwp = TESTS "/devices/hexagon/data/seed_lwp.json";
  const std::int64_t at_1000_ns = as_trace({lwp}).spans.at(0).duration_ns();
  CHECK(as_trace({lwp, "--mhz", "10"}).spans.at(0).duration_ns() == doctest::Approx(100 * at_1000_ns).epsilon(0.01));
  record("host.json");
  CHECK(contains(try_convert({"host.json", lwp}).err, "seed_lwp.json: nothing ties its clock"));
  const trace both = load_trace(at("out.json"));
  CHECK(both.in_category("dsp").at(0)->begin_ns == both.only("open at exit").begin_ns);
}

TEST_CASE_FIXTURE(workspace, "results of lwp_handler are written as TVM's CSV and as its JSON") {
  const std::string lwp = TESTS "/devices/hexagon/data/seed_lwp.json";
  convert({lwp}, "first.csv");
  convert({lwp}, "again.lwp.json");
  convert({"again.lwp.json"}, "second.csv");
  CHECK(bytes_of("first.csv").rfind("function name,loop/function id,", 0) == 0);
  CHECK(contains(bytes_of("first.csv"), "\r\nfunction "));
  CHECK(bytes_of("second.csv") == bytes_of("first.csv"));
  CHECK(
      contains(try_convert({TESTS "/tools/command/data/details.json"}, "no.csv").err, "only a capture or an lwp.json"));
  CHECK(try_convert({lwp, lwp}, "no.csv").exit_status == 2);
  CHECK_FALSE(file_exists(at("no.csv")));
}

TEST_CASE_FIXTURE(workspace, "clocks that have nothing in common begin together, also after a conversion") {
  const auto save_span = [&](const std::string& name, const std::string& time) {
    save(name, R"([{"ph":"X","name":")" + name + R"(","pid":1,"tid":1,"dur":1,"ts":)" + time + "}]");
  };
  save_span("dated", "1800000000000000");
  save_span("later", "1800000000000007");
  save_span("undated", "9000000");
  const std::string lwp = TESTS "/devices/hexagon/data/seed_lwp.json";
  CHECK(contains(try_convert({"undated", "later", "dated"}).err, "undated: nothing ties its clock"));
  CHECK(load_trace(at("out.json")).only("dated").begin_ns == 0);
  CHECK(as_trace({lwp, "undated"}).only("undated").begin_ns == 0);

  record("host.json");
  for (const std::string name : {"converted.json", "converted.pftrace"}) {
    convert({"later"}, name);
    CHECK(as_trace({"dated", name}).only("later").begin_ns == 7000);
    convert({"undated"}, name);
    CHECK(contains(try_convert({"host.json", name}).err, name + ": nothing ties its clock"));
    const trace both = load_trace(at("out.json"));
    CHECK(both.only("undated").begin_ns == both.only("open at exit").begin_ns);
    CHECK_FALSE(contains(bytes_of("out.json"), "foreign"));
  }
}

TEST_CASE_FIXTURE(workspace, "a ring file may be gzipped, and merges with traces") {
  record("trace.json", {"2"}, {"TICKLINE_RING_FILE=trace.ring", "TICKLINE_BUFFER_MB=1"});
  REQUIRE(shell("gzip -1 < trace.ring > ring.gz").exit_status == 0);
  const std::string plain = outline(as_trace({"trace.ring"}), true);
  CHECK(difference(outline(as_trace({"ring.gz"}), true), plain) == "");
  record("later.json");
  const trace own = load_trace(at("trace.json"));
  const trace both = as_trace({"ring.gz", "later.json"});
  const auto spans = both.named("values");
  REQUIRE(spans.size() == 2);
  const std::int64_t ring_ns = std::min(begin_on_clock(both, *spans[0]), begin_on_clock(both, *spans[1]));
  CHECK(std::abs(ring_ns - begin_on_clock(own, own.only("values"))) < 100'000);
}

TEST_CASE_FIXTURE(workspace, "files as users save them read like clean ones") {
  record("trace.json");
  const std::string clean = outline(as_trace({"trace.json"}), true);
  for (const std::string line :
       {"printf '\\xef\\xbb\\xbf' | cat - trace.json", "sed 's/$/\\r/' trace.json", "tr -d '\\n' < trace.json",
        "sed 's/,\"/,\\n\\t\"/g; s/\":/\" : /g' trace.json", "gzip < trace.json",
        "head -c 999 trace.json | gzip; tail -c +1000 trace.json | gzip"}) {
    INFO(line);
    REQUIRE(shell("(" + line + ") | $tickline convert - -o out.json").exit_status == 0);
    CHECK(difference(outline(load_trace(at("out.json")), true), clean) == "");
  }
  convert({"trace.json"}, "packed.json.gz");
  REQUIRE(shell("gzip -d packed.json.gz").exit_status == 0);
  CHECK(difference(outline(load_trace(at("packed.json")), true), clean) == "");
}

TEST_CASE_FIXTURE(workspace, "an input is never overwritten, nor an earlier output by a failure") {
  record("trace.json");
  const std::string before = bytes_of("trace.json");
  REQUIRE(shell("ln -s trace.json soft.json && ln trace.json hard.json").exit_status == 0);
  for (const char* output : {"trace.json", "./trace.json", "soft.json", "hard.json"}) {
    const run_result refused = try_convert({"trace.json"}, output);
    CHECK(refused.exit_status == 2);
    CHECK(contains(refused.err, "it is the input trace.json"));
  }
  for (const std::string subcommand : {"$tickline convert", "$tickline report"}) {
    CHECK(contains(shell(subcommand + " - -o trace.json < trace.json").err, "it is the standard input"));
    CHECK(contains(shell(subcommand + " trace.json -o - >> trace.json").err, "it is the input trace.json"));
  }
  CHECK(try_convert({"missing.json"}, "trace.json").exit_status == 2);
  const run_result full =
      shell("trap '' XFSZ; ulimit -f 1; $tickline convert " TESTS "/tools/command/data/details.json -o trace.json");
  CHECK(full.exit_status == 2);
  CHECK(contains(full.err, "cannot write trace.json: File too large"));
  CHECK(contains(try_convert({"trace.json"}, "nowhere/out.json").err, "No such file or directory"));
  CHECK(bytes_of("trace.json") == before);
}

TEST_CASE_FIXTURE(workspace, "the installed command works outside the checkout") {
  REQUIRE(start({"cmake", "--install", COMMAND_BUILD, "--prefix", at("prefix")}).exit_status == 0);
  record("trace.json");
  CHECK(shell("mv prefix moved && env -i moved/bin/tickline convert trace.json -o out.pftrace").exit_status == 0);
}
