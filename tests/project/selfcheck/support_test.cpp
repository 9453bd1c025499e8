// The other suites trust tests/support to refuse a bad trace, so it is shown here to do that.
#include <doctest/doctest.h>

#include <csignal>

#include <support/process.hpp>
#include <support/trace.hpp>

using namespace tickline::test;

namespace {

std::string x(const std::string& name, const std::string& ts, const std::string& dur, const std::string& tid = "1") {
  return R"({"ph":"X","pid":1,"tid":)" + tid + R"(,"name":")" + name + R"(","ts":)" + ts + R"(,"dur":)" + dur + "}";
}

std::string flow(const std::string& phase, const std::string& ts, const std::string& tid = "1") {
  return R"({"ph":")" + phase + R"(","bp":"e","id":7,"pid":1,"tid":)" + tid + R"(,"ts":)" + ts + "}";
}

std::string array_of(const std::vector<std::string>& events) {
  std::string text;
  for (const std::string& event : events) text += (text.empty() ? "[" : ",") + event;
  return text + "]";
}

}  // namespace

TEST_CASE("JSON values are decoded") {
  const json value = parse_json(R"( {"a": [-9007199254740992, 1.5e2, true, null], "b": "\u00e9\ud83d\ude00é\n\/"} )");
  CHECK(value["a"].items[0].integer() == -9007199254740992);
  CHECK(value["a"].items[1].number() == 150);
  CHECK(value["a"].items[2].boolean());
  CHECK(value["b"].string() == "é😀é\n/");
  CHECK_THROWS_AS(value["c"], breach);
  CHECK_THROWS_AS(value["b"].integer(), breach);
}

TEST_CASE("what is not strict JSON is refused") {
  for (const std::string text : {"",
                                 "[1,]",
                                 "[1] 2",
                                 "01",
                                 "1.",
                                 "NaN",
                                 "-inf",
                                 "1,5",
                                 "9007199254740993",
                                 "\"\t\"",
                                 "\"\xff\"",
                                 "\"\xc0\x80\"",
                                 "\"\xed\xa0\x80\"",
                                 "\"\xe2\x82\"",
                                 R"("\ud800")",
                                 R"("\x")",
                                 R"("\u12")",
                                 R"({"a":1,"a":2})",
                                 "{a:1}",
                                 "\"open"}) {
    CAPTURE(text);
    CHECK_THROWS_AS(parse_json(text), breach);
  }
}

TEST_CASE("spans get their parents and arrows their ends") {
  const trace loaded = parse_trace(array_of({x("outer", "1", "1"), x("inner", "1", "0.999"), x("other", "3", "1", "2"),
                                             flow("s", "1.5"), flow("f", "3", "2")}));
  CHECK(loaded.only("inner").path() == "outer/inner");
  CHECK(loaded.only("inner").duration_ns() == 999);
  CHECK(loaded.only("other").path() == "other");
  REQUIRE(loaded.arrows.size() == 1);
  CHECK(loaded.arrows[0].from->name == "inner");
  CHECK(loaded.arrows[0].to->name == "other");
}

TEST_CASE("each breach of the contract is refused") {
  const std::string a = x("a", "1", "2");
  for (const std::string& text : {
           array_of({x("empty", "1", "0")}),
           array_of({x("negative", "-1", "1")}),
           array_of({x("too fine", "1.0001", "1")}),
           array_of({x("too late", "4503599627371", "1")}),
           array_of({x("track 0", "1", "1", "0")}),
           array_of({a, x("ends with its parent", "2", "1")}),
           array_of({a, x("touches", "3", "1")}),
           array_of({a, x("overlaps", "2", "2")}),
           array_of({x("child first", "1", "1"), a}),
           array_of({a, flow("f", "2")}),
           array_of({a, flow("s", "2.5"), flow("f", "2")}),
           array_of({a, flow("s", "2"), flow("f", "4")}),
           array_of({a, flow("s", "2"), flow("f", "2", "2")}),
           array_of({a, flow("s", "2"), flow("f", "2"), flow("f", "2")}),
           array_of({R"({"ph":"B","ts":1})"}),
           array_of({R"({"ph":"C","ts":1,"args":{"value":"NaN"}})"}),
           std::string(R"({"traceEvents":[],"displayTimeUnit":"ns","otherData":{"lost_events":0}})"),
       }) {
    CAPTURE(text);
    CHECK_THROWS_AS(parse_trace(text), breach);
  }
}

TEST_CASE("a stream may stop after a whole event, if the test says so") {
  const std::string text = "[" + x("a", "1", "1") + ",\n";
  CHECK(parse_trace(text, ending::cut_short).spans.size() == 1);
  CHECK_THROWS_AS(parse_trace(text), breach);
  CHECK_THROWS_AS(parse_trace(text + "{\"ph\"", ending::cut_short), breach);
}

TEST_CASE("a child gets its folder and environment, and its output and status come back") {
  const temporary_folder folder;
  run_options options;
  options.environment = {"WORD=first", "WORD=last"};
  options.folder = folder.path();
  const run_result result = run({"sh", "-c", "echo $WORD; echo oops >&2; touch made; exit 3"}, options);
  CHECK(result.out == "last\n");
  CHECK(result.err == "oops\n");
  CHECK(result.exit_status == 3);
  CHECK(folder.names() == std::vector<std::string>{"made"});
}

TEST_CASE("a child that outstays its time is killed") {
  run_options options;
  options.timeout_s = 0.05;
  const run_result result = run({"sleep", "100"}, options);
  CHECK(result.timed_out);
  CHECK(result.signal == SIGKILL);
}
