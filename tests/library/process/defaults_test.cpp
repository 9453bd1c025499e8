// With no option set, the program is unharmed and the trace is there.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <thread>

#include "traced_run.hpp"

namespace {

// The outlines of the traces in a folder. The one with the plain name comes last.
strings outlines_in(const traced_run& runs) {
  strings outlines;
  for (const std::string& name : runs.folder.names()) {
    if (contains(name, "trace")) outlines.push_back(outline(runs.load(name)));
  }
  return outlines;
}

}  // namespace

TEST_CASE_FIXTURE(traced_run, "nothing is written to what has taken descriptor 2") {
  long kind = 0;
  SUBCASE("a file") { set("TICKLINE_SUMMARY=stderr"); }
  SUBCASE("a socket") { kind = 1; }
  SUBCASE("a pipe") { kind = 2; }
  SUBCASE("the trace was to go to stderr") { set("TICKLINE_OUTPUT=/dev/stderr"); }
  complete("lose_stderr", kind);
  REQUIRE(eventually([&] { return file_exists(folder / "own.txt"); }));
  CHECK(read_file(folder / "own.txt") == "");
}

// ThreadSanitizer's threads can't be paused.
TEST_CASE_FIXTURE(traced_run,
                  "other threads stand still during the write at exit" * doctest::skip(variant == "thread")) {
  long blocks_signals = 0;
  SUBCASE("an ordinary thread") {}
  SUBCASE("one that blocks all signals") { blocks_signals = 1; }
  REQUIRE(mkfifo((folder / "trace.json").c_str(), 0600) == 0);
  const int pipe = open((folder / "trace.json").c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  child_process program(scenario_command("exit_beside_housekeeping", blocks_signals), options());
  REQUIRE(program.wait_for_output("ready"));
  std::this_thread::sleep_for(std::chrono::milliseconds(700));
  fcntl(pipe, F_SETFL, 0);
  std::string text;
  char bytes[65536];
  for (ssize_t size = 0; (size = read(pipe, bytes, sizeof bytes)) > 0;)
    text.append(bytes, static_cast<std::size_t>(size));
  close(pipe);
  REQUIRE(program.wait().exit_status == 0);
  CHECK(outline(parse_trace(text)) == "destructor, step");
}

TEST_CASE_FIXTURE(traced_run, "a signal at its default action leaves the trace, and still ends the process") {
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGABRT, SIGILL}) {
    CAPTURE(number);
    CHECK(attempt("raise_signal", number).signal == number);
    CHECK(outline(load()) == "blocked thread*, doomed*, finished");
    CHECK(load().other_data["signal"].string() == std::to_string(number));
  }
  CHECK(attempt("enable_late_and_stop").signal == SIGTERM);
  CHECK(outline(load()) == "doomed*");
}

// The sanitizers have taken these signals already.
TEST_CASE_FIXTURE(traced_run, "a fault leaves the trace" * doctest::skip(sanitized)) {
  SUBCASE("null pointer") { CHECK(attempt("null_pointer").signal == SIGSEGV); }
  SUBCASE("stack overflow") { CHECK(attempt("stack_overflow_on_a_thread").signal == SIGSEGV); }
  CHECK(outline(load()) == "blocked thread*, doomed*, finished");
}

TEST_CASE_FIXTURE(traced_run, "a signal that the program handles writes nothing") {
  SUBCASE("its handler came first") { CHECK(attempt("abort_with_a_handler").exit_status == 42); }
  SUBCASE("its handler calls ours") { complete("chain_without_exit"); }
  SUBCASE("that handler has copied our flags") { complete("chain_with_the_same_flags"); }
  CHECK(folder.names().empty());
}

TEST_CASE_FIXTURE(traced_run, "no handler of the program's runs after a fault" * doctest::skip(!plain)) {
  CHECK(attempt("fault_before_an_alarm").signal == SIGSEGV);
}

// From glibc 2.41 on, exit() holds a lock, and such a program hangs untraced too.
TEST_CASE_FIXTURE(traced_run, "an exit that the first one waits for ends the process" *
                                  doctest::skip(!plain || __GLIBC_PREREQ(2, 41))) {
  complete("exit_waits_for_another", 0, 7);
  CHECK(outline(load()) == "one");
}

TEST_CASE_FIXTURE(traced_run, "a child keeps its file in a folder that its parent has made" * doctest::skip(!plain)) {
  set("TICKLINE_OUTPUT=later/trace.json");
  CHECK(count_lines(complete("make_folder_and_start_a_job").err, "later/trace-") == 1);
  CHECK(outline(load("later/trace.json")) == "driver");
}

TEST_CASE_FIXTURE(traced_run, "quick_exit writes the trace after the program's handlers") {
  complete("call_quick_exit", 0, 5);
  CHECK(outline(load()) == "open*, open/handler");
}

// The emulator can't start a program by exec.
TEST_CASE_FIXTURE(traced_run, "a descendant that inherits the output keeps a file of its own" * doctest::skip(!plain)) {
  long outlives_parent = 0;
  SUBCASE("it ends before the parent's first event") {}
  SUBCASE("it starts after the parent has ended") { outlives_parent = 1; }
  SUBCASE("streamed") { set("TICKLINE_STREAM=on"); }
  set("TICKLINE_SUMMARY=totals.csv");
  complete("start_a_job", outlives_parent);
  REQUIRE(eventually([&] { return folder.names().size() == 4 && folder.names()[0][0] != '.'; }));
  CHECK(outlines_in(*this) == strings{"job", "driver"});
  CHECK(contains(read_file(folder / "totals.csv"), "driver"));
}

TEST_CASE_FIXTURE(traced_run, "processes that run at once keep a file each, and a later run replaces the first") {
  child_process first(scenario_command("record_then_hang", 1), options());
  REQUIRE(first.wait_for_output("ready"));
  complete("job");
  kill(static_cast<pid_t>(first.pid()), SIGTERM);
  first.wait();
  CHECK(outlines_in(*this) == strings{"job", "blocked thread*, hung*, hung/finished, on a thread that ended"});
  complete(plain ? "start_again_as_a_job" : "job");
  CHECK(outlines_in(*this) == strings{"job", "job"});
}

TEST_CASE_FIXTURE(traced_run, "a forked child shares a pipe with its parent") {
  REQUIRE(mkfifo((folder / "trace.json").c_str(), 0600) == 0);
  const int pipe = open((folder / "trace.json").c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  complete("fork_once");
  close(pipe);
  CHECK(folder.names() == strings{"trace.json"});
}

TEST_CASE_FIXTURE(traced_run, "a misspelt variable gets one line with the right name") {
  for (const auto& [typed, meant] : {std::pair{"TICKLINE_OUPUT", "TICKLINE_OUTPUT"},
                                     {"TICKLINE_SUMMRAY", "TICKLINE_SUMMARY"},
                                     {"TICKLINE_BUFFER", "TICKLINE_BUFFER_MB"},
                                     {"TICKLINE_OUTPUT_FILE", "TICKLINE_OUTPUT"},
                                     {"TICKLNE_STREAM", "TICKLINE_STREAM"},
                                     {"tickline_quiet", "TICKLINE_QUIET"},
                                     {"TICKLINE_VULKAN_LEVELS", "TICKLINE_VULKAN_LEVEL"}}) {
    environment = {"TICKLINE_OUTPUT=", typed + std::string("=1")};
    CHECK(complete("job").err ==
          "tickline: " + std::string(typed) + " is not an option; did you mean " + meant + "?\n");
  }
  environment = {"TICKLINE_OUTPUT=", "TICKLINE_ROOT=/", "TICKLINE_DIR=/", "TICKLINE=1",
                 "TICKLINE_SUMMARY_FILTER=siblings"};
  CHECK(complete("job").err == "");
}

// mlockall counts all address space. The program and the C++ libraries take about 6 MiB of it.
TEST_CASE_FIXTURE(traced_run, "a small buffer leaves room to lock all memory" * doctest::skip(!plain)) {
  set("TICKLINE_BUFFER_MB=1");
  const long traced_kib = std::stol(complete("print_mapped_kib").out);
  set("TICKLINE_ENABLED=0");
  const long idle_kib = std::stol(complete("print_mapped_kib").out);
  CHECK(idle_kib < 8192);
  CHECK(traced_kib - idle_kib < 1600);
}

// The emulator and the sanitizers touch the memory themselves.
TEST_CASE_FIXTURE(traced_run, "page_faults counts those that the kernel takes" * doctest::skip(!plain)) {
  complete("read_into_fresh_memory", 1000);
  const std::int64_t faults = load().only("load").args["page_faults"].integer();
  CHECK(faults >= 1000);
  CHECK(faults < 1100);
}
