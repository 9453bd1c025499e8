// Files that are cut short, damaged, foreign or endless.
#include <input.hpp>
#include <random>
#include <trace_output.hpp>

#include "packets.hpp"
#include "workspace.hpp"

namespace {

void mutate(std::string& bytes, std::mt19937& random) {
  static const std::vector<std::string> pieces{"0",
                                               "9",
                                               "-",
                                               "1e30",
                                               "18446744073709551615",
                                               "\"",
                                               "{",
                                               "[",
                                               "],[",
                                               "\n",
                                               "\x80",
                                               "\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\x7F"};
  const std::size_t place = random() % bytes.size();
  const std::size_t digit = std::min(bytes.find_first_of("0123456789", place), bytes.size() - 1);
  switch (random() % 7) {
    case 0:
      bytes.insert(place, pieces[random() % pieces.size()]);
      break;
    case 1:
      bytes.insert(place, bytes.substr(random() % bytes.size(), random() % 200));
      break;
    case 2:
      bytes.erase(place + 1, random() % 40);
      break;
    case 3:
      bytes.insert(digit, std::to_string(random() >> random() % 32));
      break;
    case 4:
      bytes[digit] = static_cast<char>('0' + random() % 10);
      break;
    default:
      bytes[place] = static_cast<char>(bytes[place] ^ 1 << random() % 8);
  }
}

}  // namespace

TEST_CASE_FIXTURE(workspace, "a trace that is cut anywhere gives all that is whole") {
  for (const std::string name : {"trace.json", "trace.pftrace", "trace.json.gz"}) {
    convert({TESTS "/tools/command/data/details.json"}, name);
    const std::string whole = bytes_of(name);
    std::size_t before = 0;
    for (const std::size_t size : {whole.size() / 2, whole.size() * 3 / 4, whole.size() - 4}) {
      save("cut", whole.substr(0, size));
      const run_result converted = try_convert({"cut"});
      CHECK(converted.exit_status == 0);
      CHECK(contains(converted.err, "cut: it is cut short"));
      const std::size_t spans = load_trace(at("out.json")).spans.size();
      CHECK(spans > before);
      before = spans;
    }
    CHECK(before == as_trace({name}).spans.size());
  }
}

TEST_CASE_FIXTURE(workspace, "a damaged line costs only its own event") {
  std::string bytes = read_file(TESTS "/tools/command/data/details.json");
  const std::size_t spans = parse_trace(bytes).spans.size();
  const std::size_t place = bytes.rfind("\"name\":\"row\"");
  save("damaged.json", bytes.replace(place, 1, "?"));
  const run_result converted = try_convert({"damaged.json"});
  CHECK(converted.exit_status == 1);
  CHECK(contains(converted.err,
                 "intact of damaged.json: it is not valid JSON at byte " + std::to_string(bytes.rfind('{', place))));
  CHECK(load_trace(at("out.json")).spans.size() == spans - 1);
}

TEST_CASE_FIXTURE(workspace, "so does a damaged event that is indented or shares its line, however many there are") {
  for (const std::string space : {"", "\n    "}) {
    std::string json = "{\"traceEvents\":[";
    for (int index = 0; index < 2400; ++index) {
      json.append(space).append(R"({"ph":"i","ts":1,"name":")").append(index % 2 == 0 ? R"(C:\dir{)" : "whole");
      json.append(R"(","args":)").append(space).append(R"({"size":1}},)");
    }
    save("damaged.json", json + "]}");
    CHECK(contains(try_convert({"damaged.json"}).err, "bad escape (the first of 1200 mistakes)"));
    CHECK(load_trace(at("out.json")).with_phase("i", "whole").size() == 1200);
  }
}

TEST_CASE_FIXTURE(workspace, "JSON that a strict parser refuses keeps its meaning") {
  save("in.json",
       R"([{"ph":"X","name":"a\ud83d \udc00 \ud83d\ude00","ts":1,"dur":1,"args":{"big":1e400,"small":-1e-400,}},
    {"ph":"X","name":"caf)"
       "\xE9 \xC3\xA9"
       R"(","ts":3,"dur":1,"args":{"k\u0065y":[1,2,],"text":",]"}}])");
  const trace events = as_trace({"in.json"});
  CHECK(spell(events.only("a\xEF\xBF\xBD \xEF\xBF\xBD \xF0\x9F\x98\x80").args).rfind(" (big=inf) (small=-0", 0) == 0);
  CHECK(spell(events.only("caf\xC3\xA9 \xC3\xA9").args) == " (key= (1) (2)) (text=,])");
}

TEST_CASE_FIXTURE(workspace, "where a file is cut into blocks, and how many threads read them, changes nothing") {
  namespace command = tickline::command;
  // These look like the place between two events.
  const std::string traps[] = {R"("args":{"a":[{"ph":1},{"ph":2}]})", R"("args":{"a":"},{\"ph\":"})",
                               R"("args":{"a":"\ud800"})", R"("args":{"a":1})"};
  std::mt19937 random(3);
  std::string json = R"({"stackFrames":[{"ph":1},{"ph":2}],"traceEvents":[)";
  for (int index = 0; index < 12'000; ++index) {
    json += span_event("a", 1, index % 3, std::int64_t{2} * index, 1,
                       traps[index < 6000 ? random() % 2 : 3 - index / 11'990]);
    if (index % 5000 == 4999) json += "{\"ph\":\"X\",\"na\n";
  }
  save("in.json",
       json + R"(],"systemTraceEvents":")" + std::string(300'000, '\\') + R"(","samples":[{"ph":1},{"ph":2}]})");
  const auto convert_on = [&](unsigned threads, const std::string& from, const std::string& to) {
    command::input_options options;
    options.threads = threads;
    command::trace_output output(at(to));
    const auto problems = command::read_inputs({at(from)}, output, options);
    output.finish();
    CHECK(output.written().events == 12'000);
    return bytes_of(to) + (problems.empty() ? "" : problems[0].cause);
  };
  const std::string alone = convert_on(1, "in.json", "out.pftrace");
  CHECK(contains(alone, "(the first of 2 mistakes)"));
  CHECK((convert_on(5, "in.json", "out.pftrace") == alone));
  CHECK((convert_on(5, "out.pftrace", "out.json") == convert_on(1, "out.pftrace", "out.json")));
}

TEST_CASE_FIXTURE(workspace, "another tool's array needs no closing bracket, but ours does, and so does an event") {
  const std::string one = span_event("a", 1, 1, 0, 1);
  for (const std::string& whole : {"[" + one, "[" + one.substr(0, one.size() - 2)}) {
    save("in.json", whole);
    CHECK_FALSE(contains(try_convert({"in.json"}).err, "cut short"));
  }
  const std::string ours = R"([{"ph":"M","name":"process_name","pid":1,"args":{"name":"p","origin_ns":"0"}},)";
  for (const std::string& cut : {ours + one, "[" + one + "{\"ph", "{\"traceEvents\":[" + one}) {
    save("in.json", cut);
    CHECK(contains(try_convert({"in.json"}).err, "it is cut short;"));
  }
}

TEST_CASE_FIXTURE(workspace, "a file that is no trace gets its name and the cause, and the others are converted") {
  std::string newer = read_file(TESTS "/devices/hexagon/data/version_2.capture");
  newer[8] = 99;
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "it is empty"},
      {"\x7F"
       "ELF",
       "it is no ring file"},
      {"\xFF\xFE[", "it is UTF-16"},
      {R"({"version":1,"spans":[]})", "it is JSON, but no trace"},
      {"[1,2]", "an event has no \"ph\""},
      {R"([{"ph":"X","ts":1e300,"dur":1}])", "an event's \"ts\" is missing or out of range"},
      {"{\"traceEv", "it is cut short"},
      {"\x1F\x8B"
       "damaged gzip",
       "its gzip data is corrupt"},
      {"\x0A\x02\x57\x01", "the packet at byte 0 is corrupt"},
      {std::string(100'000, '['), "it is nested deeper than the limit of 128"},
      {newer, "it is a capture of version 99"}};
  for (const auto& [bytes, cause] : cases) {
    save("odd", bytes);
    const run_result alone = try_convert({"odd"});
    CHECK(alone.exit_status == 2);
    CHECK_MESSAGE(contains(alone.err, "cannot read odd: " + cause), alone.err);
    CHECK_FALSE(file_exists(at("out.json")));
  }
  const run_result some = try_convert({".", "missing\x1B", TESTS "/tools/command/data/details.json"});
  CHECK(some.exit_status == 1);
  CHECK(contains(some.err, "cannot read .: Is a directory"));
  CHECK(contains(some.err, "cannot read missing\\x1b: No such file"));
  CHECK(load_trace(at("out.json")).named("values").size() == 1);
}

TEST_CASE_FIXTURE(workspace, "input without end is refused") {
  const auto refusal = [&](const std::string& first, const std::string& filler) {
    save("first", first);
    save("filler", filler);
    return shell(
               "gzip -f first filler; (cat first.gz; while cat filler.gz; do :; done) | $tickline convert /dev/stdin "
               "-o out.json")
        .err;
  };
  const std::size_t size = 8 << 20;
  CHECK(contains(refusal("[\"", std::string(size, 'a')), "larger than the limit of 64 MiB"));
  CHECK(contains(refusal("TICKDSP\n", std::string(size, '\0')), "larger than the limit of 256 MiB"));
  // Each is a packet of 512 KiB with one field that nobody knows.
  const std::string packet = "\x0A\x84\x80\x20\x12\x80\x80\x20" + std::string(size / 16, 'a');
  CHECK(contains(refusal(read_file(TESTS "/tools/command/data/details.pftrace"), packet + packet + packet + packet),
                 "limit of 200 times its size"));
}

TEST_CASE_FIXTURE(workspace, "what outgrows memory goes to a temporary file, or the command says why it can't") {
  std::string json = "[";
  for (int index = 0; index < 7000; ++index) {
    json += R"({"ph":"i","ts":)" + std::to_string(7000 - index) + R"(,"args":{"":0)";
    for (const char* key : {"a", "b", "c", "d", "e"})
      json += ",\"" + std::string(key) + "\":\"" + std::string(1000, 'x') + '"';
    json += "}},";
  }
  save("long.json", json + "]");
  CHECK(contains(shell("TMPDIR=. $tickline convert long.json -o out.pftrace").err, "wrote 7000 events"));
  const run_result refused = shell("TMPDIR=nowhere $tickline convert long.json -o refused.pftrace");
  CHECK(refused.exit_status == 2);
  CHECK(contains(refused.err, "cannot use a temporary file"));
  CHECK(names() == std::vector<std::string>{"long.json", "out.pftrace"});
}

// TICKLINE_FUZZ_ROUNDS makes it longer.
TEST_CASE_FIXTURE(workspace, "whatever is done to a file, what is read from it converts to a valid trace") {
  namespace command = tickline::command;
  const char* const rounds = std::getenv("TICKLINE_FUZZ_ROUNDS");
  save("foreign.json", R"([{"ph":"B","name":"a","pid":"p","tid":1,"ts":1,"args":{"x":[1,2],"y":{"z":0}}},
{"ph":"X","name":"b","pid":"p","tid":1,"ts":2,"dur":5},{"ph":"s","id":1,"pid":"p","tid":1,"ts":3},
{"ph":"X","name":"c","pid":"p","tid":1,"ts":4,"dur":5},{"ph":"f","id":1,"pid":"p","tid":1,"ts":8},
{"ph":"b","id":2,"pid":1,"ts":3},{"ph":"C","pid":1,"ts":3,"args":{"n":1}},{"ph":"E","pid":"p","tid":1,"ts":9}])");
  const std::vector<std::string> seeds{read_file(TESTS "/tools/command/data/details.json"),
                                       read_file(TESTS "/tools/command/data/details.pftrace"),
                                       read_file(TESTS "/tools/viewer/every_event.pftrace"),
                                       read_file(TESTS "/devices/hexagon/data/version_2.capture"),
                                       read_file(TESTS "/devices/hexagon/data/seed_lwp.json"),
                                       bytes_of("foreign.json"),
                                       sdk_trace()};
  int damaged = 0;
  const std::uint32_t count = rounds != nullptr ? static_cast<std::uint32_t>(std::stoul(rounds)) : 300;
  for (std::uint32_t round = 0; round < count; ++round) {
    INFO("round ", round);
    std::mt19937 random(round);
    std::string bytes = seeds[round % seeds.size()];
    for (auto changes = 1 + random() % 8; changes != 0; --changes) mutate(bytes, random);
    save("in", bytes);
    const std::string name = random() % 4 == 0 ? "out.pftrace" : "out.json";
    command::trace_output output(at(name));
    damaged += command::read_inputs({at("in")}, output).empty() ? 0 : 1;
    output.finish();
    if (name != "out.json") continue;
    try {
      load_trace(at(name));
    } catch (const breach& found) {
      // Damage may move an event by months.
      CHECK_MESSAGE(contains(found.what(), "too large to stay exact"), std::string(found.what()));
    }
  }
  CHECK(damaged > count / 4);
}
