// The program behaves as it does untraced.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

#include "traced_run.hpp"

TEST_CASE_FIXTURE(traced_run, "floating-point traps, flags and rounding are left alone") {
  set("TICKLINE_SUMMARY=summary.json");
  complete("float_traps");
  CHECK(load().only("one").args["ratio"].number() == 0.1);
  CHECK(load().only("long").args["tenth"].number() == 0.1);
}

TEST_CASE_FIXTURE(traced_run, "a main that ends in pthread_exit leaves a trace" * doctest::skip(!plain)) {
  complete("outlive_main");
  CHECK(outline(load()) == "after main");
}

TEST_CASE_FIXTURE(traced_run, "a signal that ends a wait under another mask is still fatal" * doctest::skip(!plain)) {
  CHECK(crash("terminated_in_sigsuspend").signal == SIGTERM);
  CHECK(load().only("doomed").unfinished());
}

TEST_CASE_FIXTURE(traced_run, "the first exit keeps its status" * doctest::skip(!plain)) {
  CHECK(attempt("fail_during_the_write").exit_status == 0);
}

// The sanitizers need far larger stacks.
TEST_CASE_FIXTURE(traced_run, "the least stack is enough to record, dump and exit" * doctest::skip(sanitized)) {
  SUBCASE("written at exit") {}
  SUBCASE("streamed") { set("TICKLINE_STREAM=on"); }
  set("TICKLINE_CRASH_DUMP=on");
  set("TICKLINE_SUMMARY=summary.txt");
  complete("small_stack");
  CHECK(outline(load()) == "one");
}

TEST_CASE_FIXTURE(traced_run, "a small signal stack is enough for a crash dump" * doctest::skip(sanitized)) {
  CHECK(crash("small_signal_stack").signal == SIGTERM);
  CHECK(outline(load()) == "doomed*");
}

TEST_CASE_FIXTURE(traced_run, "the program's handler stays on the stack that it chose" * doctest::skip(sanitized)) {
  set("TICKLINE_CRASH_DUMP=on");
  complete("large_handler_beside_a_small_signal_stack");
  CHECK(outline(load()) == "one");
}

// The sanitizers have an earlier handler of their own, which ends the process.
TEST_CASE_FIXTURE(traced_run, "a later handler that calls ours decides what follows" * doctest::skip(sanitized)) {
  SUBCASE("it repairs a fault") {
    set("TICKLINE_CRASH_DUMP=on");
    complete("chain_and_repair", 20);
    CHECK(load().spans.size() == 21);
  }
  SUBCASE("it leaves a fault to us") {
    CHECK(crash("chain_and_crash").signal == SIGSEGV);
    CHECK(outline(load()) == "doomed*");
  }
  SUBCASE("it carries on after SIGTERM") {
    set("TICKLINE_CRASH_DUMP=on");
    complete("chain_and_carry_on");
    CHECK(outline(load()) == "after, before");
  }
}

TEST_CASE_FIXTURE(traced_run, "a stream's first event may be inside the allocator" * doctest::skip(sanitized)) {
  set("TICKLINE_STREAM=on");
  SUBCASE("in main") { succeed({OWN_ALLOCATOR}); }
  SUBCASE("before any constructor") { succeed({OWN_ALLOCATOR, "early"}); }
  CHECK(outline(load()) == "allocate");
}

// ThreadSanitizer calls it a race to look at a descriptor that another thread opens.
TEST_CASE_FIXTURE(traced_run, "closed standard streams stay closed" * doctest::skip(variant == "thread")) {
  set("TICKLINE_STREAM=on");
  complete("closed_standard_streams");
  CHECK(outline(load()) == "one");
  CHECK(read_file(folder / "own.txt") == "");
}

TEST_CASE_FIXTURE(traced_run, "a trace that goes to the program's output joins it") {
  SUBCASE("by its device") { set("TICKLINE_OUTPUT=/dev/stdout"); }
  SUBCASE("by its number") { set("TICKLINE_OUTPUT=/proc/self/fd/1"); }
  const std::string out = complete("print_around_a_scope").out;
  REQUIRE(out.substr(0, 6) == "first\n");
  // The buffer is flushed before the trace if the process has other threads, as an emulator's has.
  const bool was_flushed = out.substr(6, 5) == "last\n";
  REQUIRE((was_flushed || out.substr(out.size() - 5) == "last\n"));
  CHECK(outline(parse_trace(out.substr(was_flushed ? 11 : 6, out.size() - 11))) == "one");
}

TEST_CASE_FIXTURE(traced_run, "a dump doesn't replace the stream") {
  set("TICKLINE_STREAM=on");
  complete("dump_over_the_stream");
  CHECK(outline(load()) == "after, before");
  CHECK(folder.names() == strings{"trace.json"});
}

// The sanitizers ignore mlockall, and the emulator has memory and threads of its own.
TEST_CASE_FIXTURE(traced_run, "the ring is not locked with the program's memory" * doctest::skip(!plain)) {
  CHECK(std::stol(complete("locked_memory").out) < 256);
  CHECK(outline(load()) == "one");
}

TEST_CASE_FIXTURE(traced_run, "the stream's thread inherits neither pinning nor a policy" * doctest::skip(!plain)) {
  set("TICKLINE_STREAM=on");
  CHECK(complete("pinned_first_event").out == "1");
}

TEST_CASE_FIXTURE(traced_run, "a reader that has stalled holds up neither exit nor a signal") {
  REQUIRE(mkfifo((folder / "trace.json").c_str(), 0600) == 0);
  const int pipe = open((folder / "trace.json").c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  set("TICKLINE_STREAM=on");
  SUBCASE("exit") { CHECK(contains(complete("many_scopes", 20000).err, "timed out")); }
  SUBCASE("SIGTERM") {
    set("TICKLINE_CRASH_DUMP=on");
    child_process hung(scenario_command("record_then_hang", 20000), options());
    REQUIRE(hung.wait_for_output("ready"));
    kill(static_cast<pid_t>(hung.pid()), SIGTERM);
    CHECK(hung.wait().signal == SIGTERM);
  }
  close(pipe);
}

// The sanitizers' own exit handlers don't expect company.
TEST_CASE_FIXTURE(traced_run, "other threads' exits wait for the trace" * doctest::skip(sanitized)) {
  complete("exit_during_the_write");
  CHECK(outline(load()) == "one");
}

TEST_CASE_FIXTURE(traced_run, "an exit doesn't overtake a fatal signal") {
  set("TICKLINE_CRASH_DUMP=on");
  CHECK(attempt("exit_during_a_crash_dump").signal == SIGTERM);
  CHECK(outline(load()) == "one");
}

TEST_CASE_FIXTURE(traced_run, "a summary that can't be written leaves no temporary file") {
  set("TICKLINE_STREAM=on");
  set("TICKLINE_SUMMARY=summary.json");
  complete("file_size_limit");
  CHECK(folder.names() == strings{"trace.json"});
}

TEST_CASE_FIXTURE(traced_run, "a child that records nothing writes no summary") {
  SUBCASE("beside a trace") {}
  SUBCASE("alone") { set("TICKLINE_OUTPUT="); }
  set("TICKLINE_SUMMARY=summary.csv");
  CHECK(count_lines(complete("fork_silent_child").err, "wrote the summary") == 1);
}

TEST_CASE_FIXTURE(traced_run, "the parent says how many children left without writing") {
  CHECK(complete("workers_leave_at_once", 0).err == "");
  CHECK(contains(complete("workers_leave_at_once", 3).err, "tickline: 3 forked"));
}
