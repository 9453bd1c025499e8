#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <map>
#include <random>
#include <thread>

#include "fake_time.hpp"

void import_device_work();
void add_trace_note(const char* key, const char* value);

namespace {

const std::string csv_header =
    "name,category,count,total_ns,self_ns,mean_ns,min_ns,p50_ns,p99_ns,max_ns,corrected_total_ns,corrected_self_ns,"
    "unfinished,lost_events,mhz";

void frame_of_steps() {
  TICKLINE_SCOPE("frame");
  spend(1'000'000);
  for (std::uint64_t step = 1; step <= 200; ++step) {
    TICKLINE_SCOPE("step");
    spend(10 * (step * 77 % 200 + 1));
  }
}

void recurse(int levels) {
  TICKLINE_SCOPE("recurse");
  TICKLINE_LOOP("pass");
  spend(10);
  if (levels > 1) recurse(levels - 1);
}

void loop_nest() {
  TICKLINE_SCOPE("kernel");
  for (int tile = 0; tile < 2; ++tile) {
    TICKLINE_LOOP("tile");
    for (int row = 0; row < 2; ++row) {
      TICKLINE_LOOP("row");
      {
        TICKLINE_LOOP("load");
        spend(1);
      }
      TICKLINE_LOOP("store");
      spend(2);
    }
  }
}

std::string names_in(const char* filter) {
  std::string names;
  const tickline::summary made = tickline::summarize(filter);
  for (const auto& call : made.call_tree) names += std::string(call.depth, '.') + call.name + ' ';
  CHECK(made.spans.size() == made.call_tree.size());
  return names;
}

// Each reading takes 10 ns, so a scope costs 20, of which 10 fall inside it.
struct stepping_clock {
  static constexpr std::uint64_t ticks_per_second = 1'000'000'000;
  static std::uint64_t now() { return fake_clock::ticks() += 10; }
};

// Runs the calling test case again as a program whose exit can be watched. Gives nothing in that program.
std::optional<run_result> as_program(const temporary_folder& folder, std::vector<std::string> environment) {
  if (std::getenv("REPORTS_PROGRAM") != nullptr) return {};
  run_options options;
  options.environment = std::move(environment);
  options.environment.emplace_back("REPORTS_PROGRAM=1");
  options.folder = folder.path();
  return run({CORE_TEST, std::string("--test-case=") + doctest::getContextOptions()->currentTest->m_name}, options);
}

}  // namespace

TEST_CASE("every column is exact in every format") {
  if (!in_fresh_process()) return;
  frame_of_steps();
  CHECK(written_as("s.csv") ==
        csv_header +
            "\nframe,cpu,1,1201000,1000000,1201000,1201000,1201000,1201000,1201000,1201000,"
            "1000000,0,0,\nstep,cpu,200,201000,201000,1005,10,1000,1980,2000,201000,201000,0,0,\n");
  CHECK(contains(
      written_as("s.txt"),
      "Spans, by self time\n"
      "  count    total  corrected     self  corrected     mean      min      p50      p99      max  category  name\n"
      "      1  1.20 ms    1.20 ms  1.00 ms    1.00 ms  1.20 ms  1.20 ms  1.20 ms  1.20 ms  1.20 ms  cpu       frame\n"
      "    200   201 us     201 us   201 us     201 us  1.01 us    10 ns  1.00 us  1.98 us  2.00 us  cpu       step\n\n"
      "Call tree\n"
      "  count    total  corrected     self  corrected     mean  category  name\n"
      "      1  1.20 ms    1.20 ms  1.00 ms    1.00 ms  1.20 ms  cpu       frame\n"
      "    200   201 us     201 us   201 us     201 us  1.01 us  cpu         step\n"));
  const json stored = parse_json(written_as("s.json"));
  CHECK(stored["spans"].items.at(1)["p99_ns"].integer() == 1980);
  CHECK(stored["call_tree"].items.at(1)["depth"].integer() == 1);
  CHECK(stored["notes"].items.empty());
  const tickline::span_summary step = row_named(tickline::summarize().spans, "step");
  CHECK(std::vector<std::uint64_t>{step.count, step.total_ns, step.self_ns, step.mean_ns, step.min_ns,
                                   step.p50_ns.value_or(0), step.p99_ns.value_or(0), step.max_ns} ==
        std::vector<std::uint64_t>{200, 201000, 201000, 1005, 10, 1000, 1980, 2000});
}

TEST_CASE("recursion counts once and an open scope counts so far") {
  if (!in_fresh_process()) return;
  TICKLINE_SCOPE("open");
  recurse(3);
  spend(5);
  const tickline::summary made = tickline::summarize();
  CHECK(listing(made.spans) == "pass 3 30 30\nopen 1 35 5\nrecurse 3 30 0\n");
  CHECK(listing(made.call_tree) ==
        "open 1 35 5\n.recurse 1 30 0\n..pass 1 30 10\n...recurse 1 20 0\n....pass 1 20 10\n.....recurse 1 10 0\n"
        "......pass 1 10 10\n");
  CHECK(row_named(made.spans, "recurse").mean_ns == 20);
  CHECK(row_named(made.spans, "open").unfinished == 1);
}

TEST_CASE("random programs of scopes and loops match a model") {
  if (!in_fresh_process()) return;
  struct sums {
    std::uint64_t count, total_ns, self_ns;
  };
  std::map<std::string, sums> model;
  std::mt19937 random(6);
  const auto visit = [&](const auto& self, const std::string& outer, int depth) -> std::uint64_t {
    const auto body = [&](const std::string& name) {
      const std::string path = outer + '/' + name;
      const std::uint64_t own_ns = 1 + random() % 50;
      std::uint64_t ns = own_ns;
      spend(own_ns);
      for (auto left = depth < 5 ? random() % 4 : 0; left > 0; --left) ns += self(self, path, depth + 1);
      sums& expected = model[path];
      expected = {expected.count + 1, expected.total_ns + ns, expected.self_ns + own_ns};
      return ns;
    };
    const auto choice = random() % 4;
    if (choice == 0) {
      TICKLINE_LOOP("first");
      return body("first");
    }
    if (choice == 1) {
      TICKLINE_LOOP("second");
      return body("second");
    }
    const std::string name = choice == 2 ? "left" : "right";
    TICKLINE_SCOPE_DYNAMIC(name);
    return body(name);
  };
  for (int round = 0; round < 2000; ++round) visit(visit, "", 1);

  const tickline::summary made = tickline::summarize();
  CHECK(made.call_tree.size() == model.size());
  std::vector<std::string> paths{""};
  for (const auto& call : made.call_tree) {
    paths.resize(call.depth + 1);
    paths.push_back(paths.back() + '/' + call.name);
    const sums& expected = model.at(paths.back());
    REQUIRE_MESSAGE(
        (call.count == expected.count && call.total_ns == expected.total_ns && call.self_ns == expected.self_ns),
        paths.back());
  }
  CHECK(snapshot().lost_events() == 0);
}

#undef TICKLINE_CLOCK
#define TICKLINE_CLOCK stepping_clock
TEST_CASE("the tracer's cost is stated and taken out beside the measured times") {
  if (!in_fresh_process()) return;
  {
    TICKLINE_SCOPE("parent");
    spend(500);
    for (int index = 0; index < 100; ++index) {
      TICKLINE_SCOPE("child");
      spend(100);
      TICKLINE_NEXT("next");
      TICKLINE_LOOP("pass");
      spend(30);
    }
  }
  std::string corrected;
  const tickline::summary made = tickline::summarize();
  for (const auto& span : made.spans) {
    corrected += span.name + ' ' + std::to_string(span.total_ns) + ' ' + std::to_string(span.corrected_total_ns) + ' ' +
                 std::to_string(span.corrected_self_ns) + '\n';
  }
  CHECK(corrected == "child 11000 10000 10000\npass 4000 3000 3000\nnext 6000 3000 0\nparent 18510 13500 500\n");
  CHECK(made.scope_cost_ns > 0);
  CHECK(std::stod(snapshot().other_data["scope_cost_ns"].string()) > 0);
}
#undef TICKLINE_CLOCK
#define TICKLINE_CLOCK fake_clock

TEST_CASE("a loop that grows is totalled exactly on many threads in no ring space") {
  if (!in_fresh_process({"TICKLINE_BUFFER_MB=1"})) return;
  const auto work = [] {
    for (std::uint64_t pass = 1; pass <= 100'000; ++pass) {
      TICKLINE_LOOP("grows");
      spend(pass * 100'000);
    }
  };
  std::vector<std::thread> threads(3);
  for (std::thread& thread : threads) thread = std::thread(work);
  for (int index = 0; index < 5; ++index) CHECK(tickline::summarize().status);
  for (std::thread& thread : threads) thread.join();
  std::thread(work).join();
  const tickline::span_summary loop = row_named(tickline::summarize().spans, "grows");
  CHECK(loop.count == 400'000);
  CHECK(loop.total_ns == 4 * 500'005'000'000'000);
  CHECK(loop.min_ns == 100'000);
  CHECK(loop.max_ns == 10'000'000'000);
  CHECK(!loop.p50_ns);
  CHECK(tickline::summarize().lost_events == 0);
}

TEST_CASE("only the first passes are drawn") {
  if (!in_fresh_process()) return;
  for (int pass = 0; pass < 1000; ++pass) {
    TICKLINE_LOOP("pass");
    TICKLINE_NEXT("has no scope to end");
    spend(100);
    if (pass != 900) continue;
    TICKLINE_SCOPE("rare");
    spend(7);
  }
  const trace loaded = snapshot();
  CHECK(loaded.named("pass").size() == TICKLINE_LOOP_SPANS);
  CHECK(loaded.spans.size() == TICKLINE_LOOP_SPANS + 1);
  CHECK(listing(tickline::summarize().call_tree) == "pass 1000 100007 100000\n.rare 1 7 7\n");
}

TEST_CASE("a forked child's summary has only its own passes") {
  const temporary_folder folder;
  if (!as_program(folder, {"TICKLINE_SUMMARY=s.csv", "TICKLINE_OUTPUT="})) {
    for (int pass = 0; pass < 100; ++pass) recurse(1);
    const pid_t child = fork();
    if (child == 0) {
      recurse(1);
      std::_Exit(tickline::write_summary("child.csv") ? 0 : 1);
    }
    waitpid(child, nullptr, 0);
    return;
  }
  CHECK(contains(read_file(folder / "child.csv"), "\npass,loop,1,10,"));
  CHECK(contains(read_file(folder / "s.csv"), "\npass,loop,100,1000,"));
}

TEST_CASE("a loop under too many paths keeps its totals and says so") {
  if (!in_fresh_process()) return;
  for (int layer = 0; layer < 3000; ++layer) {
    TICKLINE_SCOPE_DYNAMIC(std::to_string(layer));
    recurse(2);
  }
  const tickline::summary made = tickline::summarize();
  CHECK(listing(std::vector{row_named(made.spans, "pass")}).find("pass 6000 60000 ") == 0);
  CHECK(contains(made.notes.at(0), "too many call paths"));
}

TEST_CASE("loops are chosen by depth and height and siblings") {
  if (!in_fresh_process()) return;
  loop_nest();
  CHECK(names_in("") == "kernel .tile ..row ...store ...load ");
  CHECK(names_in("max_depth=0") == "kernel .tile ");
  CHECK(names_in("min_height=1, loops_only") == "tile .row ");
  CHECK(names_in("siblings") == "kernel .store .load ");
  CHECK(names_in("max_depth=0,siblings,loops_only") == "tile .store .load ");
  for (const char* bad : {"max_depth", "max_depth=-1", "siblings=1", "depth=1"}) {
    CHECK(contains(tickline::summarize(bad).status.message(), "max_depth=N"));
  }
}

TEST_CASE("names stay text") {
  if (!in_fresh_process()) return;
  for (const char* name : {"=1+1", " @cmd", "a,\"b\"", "\x1b[2J\n\xc2\x9b\xff\xc3\xa9"}) {
    TICKLINE_SCOPE_DYNAMIC(name);
  }
  const std::string csv = written_as("s.CSV");
  for (const char* cell : {"\n'=1+1,", "\n' @cmd,", "\n\"a,\"\"b\"\"\",", "\n\\x1b[2J\\x0a\\xc2\\x9b\\xff\xc3\xa9,"}) {
    CHECK_MESSAGE(contains(csv, cell), cell);
  }
  CHECK(contains(written_as("s.txt"), "  \\x1b[2J\\x0a\\xc2\\x9b\\xff\xc3\xa9\n"));
  CHECK(parse_json(written_as("s.json"))["spans"].items.size() == 4);
  CHECK(row_named(tickline::summarize().spans, "=1+1").count == 1);
}

TEST_CASE("very many names and durations are bounded and say so") {
  if (!in_fresh_process()) return;
  for (std::uint64_t index = 1; index <= 150'000; ++index) {
    TICKLINE_SCOPE("spread");
    spend(1000 * index);
  }
  const tickline::summary rounded = tickline::summarize();
  CHECK(contains(rounded.notes.at(0), "0.1%"));
  CHECK(static_cast<double>(rounded.spans.at(0).p50_ns.value_or(0)) == doctest::Approx(75e6).epsilon(0.001));
  for (int index = 0; index < 66'000; ++index) {
    TICKLINE_SCOPE_DYNAMIC(std::to_string(index));
    spend(1);
  }
  const tickline::summary made = tickline::summarize();
  CHECK(made.spans.size() == 65537);
  CHECK(row_named(made.spans, "(other names)").count == 1 + 66'000 - 65536);
  CHECK(contains(made.notes.back(), "(other names)"));
}

TEST_CASE("a device's spans and loops are summed like the host's but not corrected") {
  if (!in_fresh_process()) return;
  import_device_work();
  CHECK(written_as("s.csv") == csv_header +
                                   ",cycles\nrow,dsp,8,800,800,100,90,,,120,800,800,0,0,1250.000,1000\n"
                                   "blur,dsp,1,1000,200,1000,1000,1000,1000,1000,1000,200,0,0,1500.000,1500\n");
}

TEST_CASE("the summary is written at exit and covers what the ring has overwritten") {
  const temporary_folder folder;
  const auto to_terminal = as_program(
      folder, {"TICKLINE_SUMMARY=stderr", "TICKLINE_BUFFER_MB=1", "TICKLINE_WHEN_FULL=wait", "TICKLINE_OUTPUT="});
  if (!to_terminal) {
    for (int frame = 0; frame < 500; ++frame) frame_of_steps();
    return loop_nest();
  }
  CHECK(contains(to_terminal->err, "Call tree"));
  CHECK(contains(to_terminal->err, " 100000 "));
  CHECK(!contains(to_terminal->err, "lost"));
  CHECK(folder.names().empty());

  as_program(folder,
             {"TICKLINE_SUMMARY=s.csv", "TICKLINE_OUTPUT=t.json", "TICKLINE_SUMMARY_FILTER=loops_only,max_depth=0"});
  CHECK(read_file(folder / "s.csv") == csv_header + "\ntile,loop,2,12,0,6,6,,,6,12,0,0,0,\n");
  CHECK(file_exists(folder / "t.json"));

  CHECK(contains(as_program(folder, {"TICKLINE_SUMMARY=t.json", "TICKLINE_OUTPUT=t.json"}).value().err,
                 "its path is the trace's"));
  CHECK(contains(read_file(folder / "t.json"), "traceEvents"));

  const run_result refused =
      as_program(folder, {"TICKLINE_SUMMARY=no/s.txt", "TICKLINE_OUTPUT=", "TICKLINE_SUMMARY_FILTER=deep"}).value();
  CHECK(refused.exit_status == 0);
  CHECK(contains(refused.err, "TICKLINE_SUMMARY_FILTER is \"deep\""));
  CHECK(contains(refused.err, "no/s.txt: No such file"));
}

TEST_CASE("a streamed run is covered whole") {
  const temporary_folder folder;
  const auto ended = as_program(
      folder, {"TICKLINE_SUMMARY=s.json", "TICKLINE_STREAM=1", "TICKLINE_BUFFER_MB=1", "TICKLINE_OUTPUT=t.json"});
  if (!ended) {
    TICKLINE_INVOCATION(token, "run");
    for (int round = 0; round < 4; ++round) {
      const std::size_t size = file_exists("t.json") ? read_file("t.json").size() : 0;
      for (int frame = 0; frame < 100; ++frame) frame_of_steps();
      TICKLINE_INSTANT("round ends");
      while (!file_exists("t.json") || read_file("t.json").find("round ends", size) == std::string::npos) {
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
      }
    }
    std::printf("%s", listing(tickline::summarize().spans).c_str());
    return;
  }
  CHECK(contains(ended->out, "frame 400 480400000 400000000\nstep 80000 80400000 80400000\nrun 1 480400000 0\n"));
  const json stored = parse_json(read_file(folder / "s.json"));
  CHECK(stored["lost_events"].integer() == 0);
  CHECK(stored["spans"].items.at(1)["count"].integer() == 80'000);
  CHECK(stored["spans"].items.at(1)["p99_ns"].integer() == 1980);
  CHECK(stored["pipelines"].items.at(0)["work_ns"].integer() == 480'400'000);
  CHECK(stored["pipelines"].items.at(0)["stages"].items.at(0)["time_ns"].integer() == 400'000'000);
}

TEST_CASE("async spans have rows of their own, beside scopes of the same name") {
  if (!in_fresh_process()) return;
  for (int id = 1; id <= 3; ++id) {
    spend(1000);
    TICKLINE_ASYNC_BEGIN("request", id);
  }
  for (int id = 1; id <= 2; ++id) {
    TICKLINE_SCOPE("request");
    spend(1000);
    TICKLINE_ASYNC_END("request", id);
    spend(10);
  }
  const tickline::summary made = tickline::summarize();
  REQUIRE(made.spans.size() == 2);
  CHECK(made.spans[0].total_ns == 2020);
  CHECK(made.spans[1].category == "async");
  CHECK(made.spans[1].count == 3);
  CHECK(made.spans[1].unfinished == 1);
  CHECK(made.spans[1].max_ns >= 3010);
  CHECK(made.spans[1].self_ns == 0);
  CHECK(made.call_tree.size() == 1);
}

namespace {
void scale(int /*value*/) { TICKLINE_FUNCTION(); }
void scale(float /*value*/) { TICKLINE_FUNCTION(); }
template <class Value>
void generic(Value /*value*/) {
  TICKLINE_FUNCTION();
}
}  // namespace

TEST_CASE("overloads have a row each, a template has one, and the JSON gives their sources") {
  if (!in_fresh_process()) return;
  scale(1);
  scale(1.0F);
  generic(1);
  generic(1.0F);
  const json stored = parse_json(written_as("s.json"));
  std::map<std::string, std::int64_t> counts;
  for (const json& row : stored["spans"].items) counts[row["source"].string()] = row["count"].integer();
  CHECK(counts.size() == 3);
  CHECK(row_named(tickline::summarize().spans, "generic").count == 2);
  CHECK(contains(written_as("s.csv"), "\nscale at " __FILE__ ":"));
  CHECK(contains(written_as("s.txt"), "scale at " __FILE__ ":"));
}

TEST_CASE("a trace's notes are shown, as text") {
  if (!in_fresh_process()) return;
  frame_of_steps();
  add_trace_note("queue clock", "estimated\x1b[2J");
  CHECK(tickline::summarize().notes == std::vector<std::string>{"queue clock: estimated\x1b[2J"});
  CHECK(contains(written_as("s.txt"), "\nNote: queue clock: estimated\\x1b[2J.\n"));
  CHECK(parse_json(written_as("s.json"))["notes"].items.at(0).string() == "queue clock: estimated\x1b[2J");
}

TEST_CASE("a terminal gets corrected times only where they differ by more than 5%") {
  if (!in_fresh_process()) return;
  const auto step = [](std::uint64_t ns) {
    const tickline::basic_scope<stepping_clock> scope("step");
    spend(ns);
  };
  step(200);
  CHECK(contains(tickline::summarize().text, "  count   total    self    mean"));
  step(100);
  CHECK(contains(tickline::summarize().text, "  count   total  corrected    self  corrected    mean"));
}
