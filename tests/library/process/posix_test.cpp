// Fork, signals, pipes and resource limits.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <set>
#include <sstream>

#include "traced_run.hpp"

namespace {

std::string child_file(const std::string& printed_id) {
  return "trace-" + std::to_string(std::stol(printed_id)) + ".json";
}

void send(const child_process& child, int number) { REQUIRE(kill(static_cast<pid_t>(child.pid()), number) == 0); }

}  // namespace

TEST_CASE_FIXTURE(traced_run, "a forked child writes only its own events, to a file of its own") {
  SUBCASE("written at exit") {}
  if (plain) {  // Neither the sanitizers nor the emulator let such a child start a thread.
    SUBCASE("streamed") { set("TICKLINE_STREAM=on"); }
  }
  const run_result result = complete("fork_once");
  const trace parent = load();
  const trace child = load(child_file(result.out));
  CHECK(outline(parent) == "across, across/after, before, other thread");
  CHECK(outline(child) == "child");
  CHECK(child.lost_events() == 0);
  CHECK(child.only("child").pid == std::stol(result.out));
  CHECK(child.only("child").begin_ns > parent.only("across").begin_ns);
  CHECK(child.only("child").end_ns < parent.only("after").begin_ns);
}

TEST_CASE_FIXTURE(traced_run, "a child has its own file when the fork comes before any scope") {
  SUBCASE("with no %p") {}
  SUBCASE("with %p") { set("TICKLINE_OUTPUT=trace-%p.json"); }
  CHECK(outline(load(child_file(complete("fork_before_any_scope").out))) == "child");
  CHECK(folder.names().size() == 2);
}

TEST_CASE_FIXTURE(traced_run, "a child that records nothing leaves no file") {
  complete("fork_silent_child");
  CHECK(folder.names() == strings{"trace.json"});
}

TEST_CASE_FIXTURE(traced_run, "a child's crash is dumped to the child's file") {
  set("TICKLINE_CRASH_DUMP=on");
  CHECK(outline(load(child_file(complete("fork_and_crash").out))) == "child*");
  CHECK(outline(load()) == "parent");
}

// The sanitizers' and the emulator's own locks don't survive such a fork.
TEST_CASE_FIXTURE(traced_run, "forking never deadlocks while other threads hold the locks" * doctest::skip(!plain)) {
  SUBCASE("written at exit") {}
  SUBCASE("streamed") { set("TICKLINE_STREAM=on"); }
  set("TICKLINE_BUFFER_MB=1");
  std::istringstream children(complete("fork_under_load", 40).out);
  int count = 0;
  for (std::string id; children >> id; ++count) CHECK(outline(load(child_file(id))) == "child");
  CHECK(count == 40);
}

TEST_CASE_FIXTURE(traced_run,
                  "only signals at their default action are caught, and none if there is nothing to write") {
  const std::string caught = std::to_string(SIGHUP) + " " + std::to_string(SIGQUIT) + " " + std::to_string(SIGABRT) +
                             " " + std::to_string(SIGTERM) + " ";
  CHECK(complete("list_handlers").out == caught);
  for (const char* variable : {"TICKLINE_CRASH_DUMP=off", "TICKLINE_ENABLED=off", "TICKLINE_OUTPUT="}) {
    traced_run other;
    other.set(variable);
    CHECK(other.complete("list_handlers").out == "");
  }
  set("TICKLINE_CRASH_DUMP=on");
  CHECK(complete("list_handlers").out == caught);
}

TEST_CASE_FIXTURE(traced_run, "the other fatal signals are dumped too") {
  int number = SIGINT;
  SUBCASE("SIGINT") {}
  SUBCASE("SIGHUP") { number = SIGHUP; }
  SUBCASE("SIGBUS") { number = SIGBUS; }
  SUBCASE("SIGFPE") { number = SIGFPE; }
  SUBCASE("SIGILL") { number = SIGILL; }
  crash("raise_signal", number);
  CHECK(outline(load()) == "blocked thread*, doomed*, finished");
  CHECK(load().other_data["signal"].string() == std::to_string(number));
}

TEST_CASE_FIXTURE(traced_run, "a crash dump needs neither the heap nor stdio") {
  CHECK(crash("crash_with_the_c_library_locked").signal == SIGTERM);
  CHECK(load().only("doomed").args["ratio"].number() == 0.25);
}

TEST_CASE_FIXTURE(traced_run, "a fault that the program's handler repairs doesn't end the trace") {
  SUBCASE("written at exit") {}
  SUBCASE("streamed") { set("TICKLINE_STREAM=on"); }
  set("TICKLINE_CRASH_DUMP=on");
  complete("recover_from_a_fault");
  CHECK(outline(load()) == "after, before");
}

TEST_CASE_FIXTURE(traced_run, "the dump signal shows where a program hangs, and it carries on") {
  std::string name = "trace.json";
  SUBCASE("written at exit") {}
  SUBCASE("streamed") {
    set("TICKLINE_STREAM=on");
    name = "trace-snapshot.json";
  }
  set("TICKLINE_DUMP_SIGNAL=SIGUSR1");
  set("TICKLINE_CRASH_DUMP=off");
  child_process hung(scenario_command("record_then_hang", 3), options());
  REQUIRE(hung.wait_for_output("ready"));
  for (int time = 0; time < 2; ++time) {
    send(hung, SIGUSR1);
    REQUIRE(eventually([&] { return file_exists(folder / name); }));
    CHECK(outline(load(name)) == "blocked thread*, hung*, hung/finished, on a thread that ended");
    unlink((folder / name).c_str());
  }
  send(hung, SIGTERM);
  CHECK(hung.wait().signal == SIGTERM);
  CHECK_FALSE(file_exists(folder / name));
}

TEST_CASE_FIXTURE(traced_run, "scopes in the program's signal handler never corrupt the ring") {
  set("TICKLINE_BUFFER_MB=1");
  const run_result result = complete("scopes_in_a_handler", 1000);
  const trace loaded = load();
  CHECK(kept_and_lost(loaded) == std::stoll(result.out));
  int misplaced = 0;
  for (const span& each : loaded.spans) {
    const std::string parent = each.parent != nullptr ? each.parent->name : "";
    if (each.name == "outer") misplaced += !parent.empty() || each.args["text"].string() != "the loop's";
    if (each.name == "first" || each.name == "second") misplaced += parent != "outer";
    if (each.name == "in handler") misplaced += parent != "handler" || each.args["text"].string() != "the handler's";
  }
  CHECK(misplaced == 0);
}

TEST_CASE_FIXTURE(traced_run, "a thread whose id was used before gets a track of its own") {
  set("TICKLINE_BUFFER_MB=1");
  complete("repeated_thread_ids", 300);  // More than there are chunks, so they must share.
  std::set<std::int64_t> tracks;
  const trace loaded = load();
  for (const span& each : loaded.spans) tracks.insert(each.tid);
  CHECK(tracks.size() == 300);
}

TEST_CASE_FIXTURE(traced_run, "a thread is never cancelled inside the library") {
  complete("cancelled_thread");
  CHECK(outline(load("dump.json")) == "cancelled*");
}

TEST_CASE_FIXTURE(traced_run, "producers don't wait for a stream that is stuck, and the overload is counted") {
  REQUIRE(mkfifo((folder / "trace.json").c_str(), 0600) == 0);
  const int pipe = open((folder / "trace.json").c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  set("TICKLINE_STREAM=on");
  set("TICKLINE_BUFFER_MB=1");
  child_process flooding(scenario_command("flood", 300000), options());
  REQUIRE(flooding.wait_for_output("ready"));
  std::string text;
  REQUIRE(eventually([&] {
    char bytes[65536];
    for (ssize_t size = 0; (size = read(pipe, bytes, sizeof bytes)) > 0; fcntl(pipe, F_SETFL, 0)) {
      text.append(bytes, static_cast<std::size_t>(size));
    }
    return !text.empty();
  }));
  close(pipe);
  const trace loaded = parse_trace(text);
  CHECK(kept_and_lost(loaded) == 300000);
  CHECK(marked_losses(loaded) > 0);
  CHECK(contains(flooding.wait().err, std::to_string(marked_losses(loaded)) + " events were lost"));
}

// The emulator and ThreadSanitizer keep threads of their own.
TEST_CASE_FIXTURE(traced_run, "the stream's thread doesn't keep a program alive" * doctest::skip(!plain)) {
  set("TICKLINE_STREAM=on");
  complete("main_thread_leaves");
  CHECK(outline(load()) == "last");
}

TEST_CASE_FIXTURE(traced_run, "a pipe that nobody reads doesn't hang the program") {
  REQUIRE(mkfifo((folder / "trace.json").c_str(), 0600) == 0);
  CHECK(contains(complete("one_scope", 5, 5).err, "cannot write"));
}

// ThreadSanitizer rightly calls it a race to close another thread's file.
TEST_CASE_FIXTURE(traced_run,
                  "a stream never writes into a file that took its descriptor" * doctest::skip(variant == "thread")) {
  set("TICKLINE_STREAM=on");
  CHECK(contains(complete("close_every_file").err, "Bad file descriptor"));
  CHECK(read_file(folder / "own.txt") == "");
}

TEST_CASE_FIXTURE(traced_run, "a change of folder doesn't move the trace, and a link stays a link") {
  REQUIRE(symlink("target.json", (folder / "trace.json").c_str()) == 0);
  complete("change_folder");
  CHECK(outline(load("target.json")) == "one");
}

TEST_CASE_FIXTURE(traced_run, "a full disk is named, and the exit status stays") {
  SUBCASE("written at exit") {}
  SUBCASE("streamed") { set("TICKLINE_STREAM=on"); }
  set("TICKLINE_OUTPUT=/dev/full");
  CHECK(complete("one_scope", 5, 5).err == "tickline: cannot write /dev/full: No space left on device\n");
}

TEST_CASE_FIXTURE(traced_run, "a write that fails half way leaves the earlier trace whole") {
  complete("one_scope");
  CHECK(contains(complete("small_disk", 1000, 7).err, "trace.json: File too large"));
  CHECK(outline(load()) == "one");
  CHECK(folder.names() == strings{"trace.json"});
}

// The sanitizers and the emulator need more address space than any such limit leaves.
TEST_CASE_FIXTURE(traced_run, "with no memory it records nothing and says so" * doctest::skip(!plain)) {
  SUBCASE("for the ring") {
    CHECK(count_lines(complete("little_memory", 32768).err, "no memory for the event buffer") == 1);
    CHECK(load().spans.empty());
    CHECK(load().lost_events() == 10);
  }
  SUBCASE("for the writer either") {
    const run_result result = complete("little_memory", 256);
    CHECK(contains(result.out, "no memory"));
    CHECK(contains(result.err, "no memory to write the trace"));
  }
  SUBCASE("from the start") {
    CHECK(count_lines(complete("!no_memory_from_the_start", 256).err, "no memory to start tracing") == 1);
    CHECK(folder.names().empty());
  }
}
