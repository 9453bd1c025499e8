// The drop-in lwp_handler, its outputs, and the reader of lwp.json.
#include <regex>

#include "scenarios.hpp"

using namespace tickline::test;

namespace {

constexpr std::int64_t cycles_in_a_step = 4000;
constexpr std::int64_t triangle = 300 * 301 / 2;

std::string table_of(const conversion& converted) {
  std::string table;
  for (row& each : parse_table(converted.file("dsp.lwp.csv"))) {
    table += each["function name"] + ' ' + each["loop/function id"] + ' ' + each["loop depth"] + ' ' +
             std::to_string(std::stoll(each["pcycles"]) / cycles_in_a_step) + ' ' + each["parent count"] + '\n';
  }
  return table;
}

// As TVM's runtime lays it out. Id 2 ran 100 times, of which two were kept.
std::string tvm_json() {
  const std::int64_t entries[][3] = {{4100, 1, 5'000'000'000}, {4120, 2, 5'000'000'100}, {4140, 2, 5'000'000'400},
                                     {4120, 2, 5'000'000'500}, {4140, 2, 5'000'001'000}, {4160, 1, 5'000'090'000}};
  std::string json = "{\n\t\"entries\":[\n";
  for (const auto& entry : entries) {
    json += "\t{\n\t\t\"ret\":" + std::to_string(entry[0]) + ",\n\t\t\"id\":" + std::to_string(entry[1]) +
            ",\n\t\t\"cyc\":" + std::to_string(entry[2]) + (&entry != &entries[5] ? "\n\t},\n" : "\n\t}");
  }
  return json + "\t],\n\n\t\"loop_counts\":[\n\t\t0,\n\t\t1,\n\t\t100\n\t]\n}\n\n";
}

std::string replaced(const std::string& text, const char* pattern, const char* replacement) {
  return std::regex_replace(text, std::regex(pattern), replacement);
}

conversion convert_json(const std::string& json, const std::vector<std::string>& arguments = {}) {
  return conversion(json, arguments, "dsp.json");
}

}  // namespace

TEST_CASE("called through LLVM's intrinsic, the handler changes no register but r14, r15 and r28, on any path") {
  const dsp_run ran = run_on_dsp(LWP, "registers", 1024);
  for (const std::string path : {"before start", "first pass", "logged pass", "counted pass", "out of range",
                                 "another thread", "colliding thread", "thread without room"}) {
    CHECK_MESSAGE(ran.printed.at(path) == 0, path);
  }
  CHECK(ran.printed.at("handler in C") > 0);

  const conversion converted(ran.capture);
  CHECK(converted.lwp(3)["parent count"] == "7");
  CHECK(contains(converted.ran.err, "2 calls of lwp_handler had an id out of range"));
  CHECK(contains(converted.ran.err, "threads for which the capture has no room"));
}

TEST_CASE("a loop that grows is totalled exactly, at its true depth, under its function's name") {
  const conversion converted(run_on_dsp(LWP, "model", 4096).capture, {"--module", LWP});
  REQUIRE_MESSAGE(converted.ran.exit_status == 0, converted.ran.err);
  static_assert(triangle == 45150);
  const std::string expected =
      "triangle 1 - 90300 1\ntriangle 2 0 90300 300\ntriangle 3 1 45150 45150\n"
      "siblings 4 - 22 2\nsiblings 5 0 18 2\nsiblings 6 1 4 2\nsiblings 7 1 8 2\n";
  CHECK(table_of(converted) == expected);
  CHECK(split_text(converted.file("dsp.lwp.csv"), '\n')[0] ==
        "function name,loop/function id,loop depth,start offset,end offset,pcycles,parent count");
  CHECK(converted.events.named("triangle loop 2").size() == 256);
  CHECK(converted.events.named("siblings loop 7").at(1)->path() == "siblings/siblings loop 5/siblings loop 7");
  CHECK(converted.events.named("siblings loop 7").at(1)->duration_ns() == 20000);
  CHECK(took(converted.events.only("triangle"), 2 * triangle * 5));

  const std::string json = converted.file("dsp.lwp.json");
  CHECK(parse_json(json)["loop_counts"].items.size() == 5000);
  CHECK(convert_json(json, {"--module", LWP}).file("dsp.lwp.csv") == converted.file("dsp.lwp.csv"));

  SUBCASE("wherever the module was loaded") {
    // Every return address has six digits, so this adds 1,024,000,000: a whole number of pages.
    const conversion moved = convert_json(replaced(json, "\"ret\":", "\"ret\":1024"), {"--module", LWP});
    CHECK(moved.file("dsp.lwp.csv") == converted.file("dsp.lwp.csv"));
    CHECK(contains(convert_json(json, {"--module", MACROS}).ran.err, "cannot tell where"));
  }
}

TEST_CASE("the handler keeps threads apart") {
  const conversion converted(run_on_dsp(LWP, "four_threads", 2048).capture, {"--module", LWP});
  CHECK(table_of(converted) ==
        "triangle 1 - 361200 4\ntriangle 2 0 361200 1200\ntriangle 3 1 180600 180600\n"
        "siblings 4 - 44 4\nsiblings 5 0 36 4\nsiblings 6 1 8 4\nsiblings 7 1 16 4\n");
  std::map<std::int64_t, int> tracks;
  for (const span* each : converted.events.named("triangle")) ++tracks[each->tid];
  CHECK(tracks.size() == 4);
  CHECK(convert_json(converted.file("dsp.lwp.json"), {"--module", LWP}).events.named("triangle").size() == 4);
}

TEST_CASE("a full log costs spans, never totals, and stays balanced") {
  const conversion converted(run_on_dsp(LWP, "full_log").capture);
  CHECK(converted.events.spans.size() == 10);
  CHECK(!converted.events.only("function 1").unfinished());
  CHECK(converted.lwp(3)["pcycles"] == std::to_string(triangle * cycles_in_a_step));
  CHECK(converted.lwp(7)["function name"] == "function 4");
  CHECK(contains(converted.events.other_data["DSP lwp"].string(), "10 of 45455 passes"));
  CHECK(parse_json(converted.file("dsp.lwp.json"))["entries"].items.size() == 20);
}

TEST_CASE("TVM's lwp.json converts, and says what is only estimated") {
  const conversion converted = convert_json(tvm_json(), {"--load-address", "0x1000", "--mhz", "500"});
  REQUIRE_MESSAGE(converted.ran.exit_status == 0, converted.ran.err);
  CHECK(contains(converted.file("dsp.lwp.csv"),
                 "function 1,1,-,0x4,0x40,90000,1\r\nfunction 1,2,0,0x18,0x2c,40000,100\r\n"));
  const span& function = converted.events.only("function 1");
  CHECK(function.duration_ns() == 180000);
  CHECK(function.args["pcycles"].integer() == 90000);
  CHECK(function.args["time_estimated"].boolean());
  CHECK(!function.args.contains("mhz"));
  CHECK(converted.summary("function 1")["mhz"].empty());
  CHECK(converted.events.children(function).size() == 2);
  CHECK(contains(converted.ran.err, "their cycles are estimates"));
  CHECK(contains(converted.ran.err, "an assumed 500 MHz"));
}

TEST_CASE("an lwp.json needs neither return addresses nor counts") {
  const std::string without_counts = replaced(tvm_json(), "loop_counts", "other");
  const conversion bare = convert_json(replaced(without_counts, R"("ret":\d+,)", ""), {"--load-address", "0x1000"});
  REQUIRE_MESSAGE(bare.ran.exit_status == 0, bare.ran.err);
  CHECK(contains(bare.file("dsp.lwp.csv"), "function 1,1,-,,,90000,1\r\nfunction 1,2,0,,,800,2\r\n"));
  CHECK(bare.events.children(bare.events.only("function 1")).size() == 2);
  CHECK(!contains(bare.ran.err, "first passes"));
  CHECK(contains(convert_json(without_counts).file("dsp.lwp.csv"), "function 1,2,0,0x1018,0x102c,800,2\r\n"));
}

TEST_CASE("without counts, an id that has filled its share of the log is reported") {
  std::string json = R"({"entries":[{"id":1,"cyc":0})";
  for (int call = 1; call <= 200; ++call) json += R"(,{"id":2,"cyc":)" + std::to_string(call * 10) + '}';
  const conversion converted = convert_json(json + R"(,{"id":1,"cyc":9000}]})");
  REQUIRE_MESSAGE(converted.ran.exit_status == 0, converted.ran.err);
  CHECK(contains(converted.ran.err, "first passes"));
}

TEST_CASE("an lwp.json gives the same result however it was saved") {
  const std::string json = tvm_json();
  const std::string expected = convert_json(json).file("dsp.lwp.csv");
  const std::string compact = replaced(json, "\\s", "");
  for (const std::string& variant :
       {replaced(json, "\n", "\r\n"), "\xEF\xBB\xBF" + json, compact, replaced(json, ":", " : "),
        replaced(compact, R"(("ret":\d+),("id":\d+),("cyc":\d+))", R"($3,"note":[{"a":"\"}"},null],$2,$1)"),
        replaced(compact, R"(\{(.*),("loop_counts.*)\})", "{$2,$1}"),
        replaced(replaced(json, "5000090000", "5.00009e+9"), "4100", "4100.0")}) {
    const conversion converted = convert_json(variant);
    CHECK_MESSAGE(converted.ran.exit_status == 0, converted.ran.err);
    CHECK(converted.file("dsp.lwp.csv") == expected);
  }
}

TEST_CASE("a bad lwp.json gets its cause named, and what is intact is kept") {
  const std::string json = tvm_json();
  const struct {
    std::string text;
    const char* cause;
    size_t loops_kept;
  } cases[] = {
      {json.substr(0, json.find("5000001000") + 4), "it is truncated: line 26", 1},
      {replaced(json, "5000001000", "-5"),
       "it is corrupt: line 26 should have a whole number that is not negative before `-5`", 1},
      {replaced(json, "5000001000", "1.5"), "line 26 should have a whole number", 1},
      {replaced(json, "5000001000", "99999999999999999999"), "line 26 should have a number up to", 1},
      {replaced(json, "5000001000", "7"), "id 2 ends before it begins", 1},
      {replaced(json, "4160,\\s*\"id\":1", "4160,\"id\":3"), "id 3 never ends", 2},
      {replaced(json, "\"id\":1", "\"id\":1048576"), "a number up to 1048575", 0},
      {replaced(json, ",\\s*100\\s*]", "]"), "\"loop_counts\" lacks passes of id 2", 2},
      {replaced(json, "\"cyc\":5000001000", "\"other\":0"), R"(an entry with "id" and "cyc")", 1},
      {json + "}", "the end of the file", 2},
      {R"({"traceEvents":[]})", "no lwp.json", 0},
      {"{\"deep\":" + std::string(100000, '['), "nests less deeply", 0},
      {std::string("\xFF\xFE{\0", 4), "UTF-16", 0},
  };
  for (const auto& each : cases) {
    const conversion converted = convert_json(each.text);
    CHECK(converted.ran.exit_status == 1);
    CHECK_MESSAGE(contains(converted.ran.err, each.cause), converted.ran.err);
    size_t ended = 0;
    for (const span* loop : converted.events.named("function 1 loop 2")) ended += loop->unfinished() ? 0U : 1U;
    CHECK_MESSAGE(ended == each.loops_kept, converted.ran.err);
  }
}
