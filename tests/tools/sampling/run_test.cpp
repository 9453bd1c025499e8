// `tickline run` on real programs, as an ordinary user. The answers are the threads' own clocks, so that they hold on a
// busy machine too.
#include <sstream>

#include "user_folder.hpp"

namespace {

// In milliseconds, over the rows of that name, and of that function if one is given.
double sum_of(const json& report, const std::string& name, const std::string& key, const std::string& function = "") {
  double ms = 0;
  for (const json& row : report["spans"].items) {
    const bool has_function = function.empty() || row["function"].string().rfind(function, 0) == 0;
    if (row["name"].string() == name && has_function) ms += row[key].number() / 1e6;
  }
  return ms;
}

// What the program printed after that word.
double told(const run_result& ran, const std::string& word) {
  return std::stod(ran.out.substr(ran.out.find(word + ' ') + word.size()));
}

doctest::Approx near(double value, double fraction) { return doctest::Approx(value).epsilon(fraction); }

// A system that refuses perf events to ordinary users can test only the other path. CI must have both.
bool lacks_perf_events() {
  static const bool lacks = [] {
    const user_folder user;
    return contains(user.tickline({"run", "-o", "a.tickline", "true"}).err, "perf events");
  }();
  REQUIRE_FALSE((lacks && std::getenv("CI") != nullptr));
  if (lacks) MESSAGE("skipped: perf events are refused here");
  return lacks;
}

// A virtual machine's host may take the processor away, which only the thread's clock leaves out.
constexpr double tolerance = 0.1;

void check_states(const json& report, const run_result& ran) {
  for (const std::string name : {"compute", "read", "crowded"}) {
    CAPTURE(name);
    CHECK(sum_of(report, name, "running_ns") == near(told(ran, name + ".running") / 1e6, tolerance));
  }
  CHECK(sum_of(report, "crowded", "runnable_ns") == near(told(ran, "crowded.runnable") / 1e6, tolerance));
  CHECK(sum_of(report, "sleep", "sleeping_ns") == near(200, tolerance));
  CHECK(sum_of(report, "sleep", "running_ns") < 10);
  const double waited_ms = told(ran, "woken.runnable") / 1e6;
  CHECK(std::abs(sum_of(report, "woken", "runnable_ns") - waited_ms) < 15 + tolerance * waited_ms);
  CHECK(sum_of(report, "(no span)", "running_ns") > 100);
}

}  // namespace

TEST_CASE_FIXTURE(user_folder, "perf events give each span's states, functions and processor") {
  if (lacks_perf_events()) return;
  const run_result ran = tickline({"run", "-o", "a.tickline", "./sampled_program", "states"});
  CHECK_FALSE(contains(ran.err, "Hottest"));
  std::filesystem::remove(folder / "sampled_program");
  check_states(stored({"a.tickline"}), ran);
  const json functions = stored({"a.tickline", "--by", "function"});
  CHECK(sum_of(functions, "compute", "running_ns", "kernels::multiply") == near(150, tolerance));
  CHECK(sum_of(functions, "compute", "running_ns", "kernels::add") == near(50, 2 * tolerance));
  CHECK(sum_of(functions, "read", "running_ns", "(kernel)") == near(120, tolerance));
  const json processors = stored({"a.tickline", "--by", "processor", "--match", "compute"});
  for (const json& row : processors["spans"].items) {
    if (row["running_ns"].integer() != 0) CHECK(std::stod(row["processor"].string()) == told(ran, "processor"));
  }
}

TEST_CASE_FIXTURE(user_folder, "without perf events the states are estimates, and one line names the setting") {
  const run_result ran = tickline({"run", "-o", "a.json", "./sampled_program", "states"}, "no-perf");
  CHECK_HAS(ran.err, "thread states are estimates, and there are no samples: perf events are refused");
  CHECK_HAS(ran.err, "kernel.perf_event_paranoid");
  check_states(stored({"a.json"}), ran);
  CHECK_HAS(tickline({"report", "a.json"}).out, "estimates from schedstat");
  const run_result refused = in_folder({"./tickline", "report", "a.json", "--by", "function"});
  CHECK(refused.exit_status == 2);
  CHECK_HAS(refused.err, "has no samples");
}

TEST_CASE_FIXTURE(user_folder, "a report and a diff tell of a long time after the last span") {
  tickline({"run", "-o", "a.pftrace", "sh", "-c", "./sampled_program pipeline; sleep 1"});
  CHECK_HAS(tickline({"report", "a.pftrace"}).out, "The program ran for ");
  CHECK_HAS(tickline({"diff", "a.pftrace", "a.pftrace"}).out, "The program's lifetime went");
}

TEST_CASE_FIXTURE(user_folder, "a program with no spans gets its functions, its threads and a flame graph") {
  for (const std::string events : {"no-perf", "perf"}) {
    if (events == "perf" && lacks_perf_events()) return;
    const run_result ran = tickline({"run", "-o", "a.pftrace", "sh", "-c", "./sampled_program plain; :"}, events);
    CHECK_HAS(ran.err, "sampled_program: worker");
    CHECK(contains(ran.err, "kernels::multiply") == (events == "perf"));
    const json all = stored({"a.pftrace"});
    REQUIRE(all["spans"].items.size() == 1);
    CHECK(all["spans"].items[0]["count"].integer() == 0);
    CHECK(sum_of(all, "(no span)", "running_ns") == near(245, 1.5 * tolerance));
  }
  CHECK_HAS(report({"a.pftrace"}, "a.html"), ">kernels::multiply</div>");
}

TEST_CASE_FIXTURE(user_folder, "the states add up to the self time of loops and of adopted work too") {
  if (lacks_perf_events()) return;
  tickline({"run", "-o", "a.tickline", "./sampled_program", "pipeline"});
  const json all = stored({"a.tickline"});
  for (const char* table : {"spans", "call_tree"}) {
    for (const json& row : all[table].items) {
      CAPTURE(row["name"].string());
      const double known_ns = row["running_ns"].number() + row["runnable_ns"].number() + row["sleeping_ns"].number();
      CHECK(known_ns == near(row["self_ns"].number(), 0.001));
    }
  }
  CHECK(sum_of(all, "pass", "running_ns") > 150);
  CHECK(sum_of(all, "request", "sleeping_ns") > 200);
}

TEST_CASE_FIXTURE(user_folder, "stacks are unwound without frame pointers, through a realigned frame and a signal") {
  if (lacks_perf_events()) return;
  tickline({"run", "--stacks", "-o", "a.tickline", "./sampled_program", "stacks"});
  const std::string folded = report({"a.tickline"}, "a.folded");
  CHECK_HAS(folded, "step;main;(anonymous namespace)::stacks;outer;middle;kernels::multiply ");
  const size_t handler = folded.find(";handler;kernels::add ");
  REQUIRE(handler != std::string::npos);
  CHECK(folded.compare(folded.rfind('\n', handler) + 1, 10, "step;main;") == 0);
}

TEST_CASE_FIXTURE(user_folder, "names come from a plugin after fork and exec, from a debug file, or from an offset") {
  if (lacks_perf_events()) return;
  const auto time_in = [&](const std::string& function) {
    tickline({"run", "-o", "a.tickline", "./sampled_program", "family", "./plugin.so"});
    return sum_of(stored({"a.tickline", "--by", "function"}), "(no span)", "running_ns", function);
  };
  CHECK(time_in("(anonymous namespace)::hidden_in_plugin") > 60);
  CHECK(sum_of(stored({"a.tickline", "--by", "function"}), "(no span)", "running_ns", "kernels::add") > 45);

  const std::string symbols = succeeding({"nm", "-C", "plugin.so"}).out;
  std::ostringstream offset;
  offset << std::hex << std::stoull(symbols.substr(symbols.rfind('\n', symbols.find("hidden_in")) + 1), nullptr, 16);
  succeeding({"objcopy", "--only-keep-debug", "plugin.so", "plugin.debug"});
  succeeding({"objcopy", "--strip-all", "--add-gnu-debuglink=plugin.debug", "plugin.so"});
  CHECK(time_in("(anonymous namespace)::hidden_in_plugin") > 60);
  // The debug file of another build must not lend its names.
  write_file(folder / "plugin.debug", read_file(SAMPLED_PROGRAM));
  CHECK(time_in("plugin.so+0x" + offset.str()) > 60);
}

TEST_CASE_FIXTURE(user_folder, "a JIT compiler's map names its code, even if it is written at the end") {
  if (lacks_perf_events()) return;
  for (const std::string when : {"early", "late"}) {
    std::filesystem::remove(tickline({"run", "-o", "a.json", "./sampled_program", "jit", when}).out);
    CHECK(sum_of(stored({"a.json", "--by", "function"}), "(no span)", "running_ns", "compiled \"loop\" a.js:1") > 45);
  }
}

TEST_CASE_FIXTURE(user_folder, "records that the kernel dropped are counted, and their time is in no state") {
  if (lacks_perf_events()) return;
  const run_result ran = tickline({"run", "-o", "a.tickline", "./sampled_program", "overflow"});
  CHECK_HAS(ran.err, "the kernel dropped ");
  const json all = stored({"a.tickline"});
  CHECK(sum_of(all, "hidden", "self_ns") > 60);
  for (const char* state : {"running_ns", "runnable_ns", "sleeping_ns"}) CHECK(sum_of(all, "hidden", state) == 0);
  for (const char* name : {"before", "after"}) CHECK(sum_of(all, name, "running_ns") == near(50, 2 * tolerance));
  CHECK_HAS(tickline({"report", "a.tickline"}).out, "the kernel dropped ");
}

TEST_CASE_FIXTURE(user_folder, "--without leaves out what it names, and --sample-rate sets the count") {
  const auto step_of = [&](const words& options) {
    words command{"run", "-o", "a.tickline"};
    command.insert(command.end(), options.begin(), options.end());
    command.insert(command.end(), {"./sampled_program", "stacks"});
    tickline(command);
    return stored({"a.tickline", "--match", "step"})["spans"].items.at(0);
  };
  CHECK_FALSE(step_of({"--without", "states,samples", "--without", "vulkan"}).contains("running_ns"));
  CHECK(stored({"a.tickline"})["spans"].items.size() == 1);
  const json only_states = step_of({"--without", "samples"});
  CHECK(only_states.contains("running_ns"));
  CHECK_FALSE(only_states.contains("samples"));
  for (const words& wrong : {words{"--without", "spans"}, {"--sample-rate", "0"}, {"--stacks", "--without=samples"}}) {
    const run_result refused = in_folder({"./tickline", "run", wrong[0], wrong[1], "echo", "ran"});
    CHECK(refused.exit_status != 0);
    CHECK(refused.out.empty());
  }
  if (lacks_perf_events()) return;
  const json only_samples = step_of({"--without", "states", "--sample-rate", "4000"});
  CHECK_FALSE(only_samples.contains("running_ns"));
  CHECK(only_samples["samples"].number() == near(480, 2 * tolerance));
}
