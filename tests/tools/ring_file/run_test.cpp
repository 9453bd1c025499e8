// tickline run
#include <algorithm>
#include <iterator>
#include <set>
#include <sstream>
#include <thread>

#include "workshop.hpp"

namespace {

struct tree_workshop : workshop {
  run_result traced(words program, const words& variables = {}) const {
    program.insert(program.begin(), {"run", "-o", "out.json", "--"});
    return command(program, variables);
  }
  run_result shell(const std::string& script, const words& variables = {}) const {
    return traced({"sh", "-c", script, SCENARIOS}, variables);
  }
};

}  // namespace

TEST_CASE_FIXTURE(tree_workshop, "a Python pool gives one trace with every worker") {
  const run_result result = traced({"/usr/bin/python3", SUITE_FOLDER "/pool.py", LIBRARY});
  REQUIRE_MESSAGE(result.exit_status == 0, result.err);
  CHECK(result.out == "4\n");
  const trace found = written();
  std::set<std::int64_t> numbers;
  std::set<std::int64_t> processes;
  for (const span& call : found.spans) {
    numbers.insert(call.args["number"].integer());
    processes.insert(call.pid);
  }
  CHECK(found.spans.size() == 21);
  CHECK(numbers.size() == 21);
  CHECK(processes.size() == 5);
  CHECK(folder.names() == words{"out.json"});
}

TEST_CASE_FIXTURE(tree_workshop, "a device's spans survive a kill, each once") {
  CHECK(traced({SCENARIOS, "hangs_on_a_device"}).exit_status == 128 + SIGKILL);
  const trace found = written();
  CHECK(found.named("graph").size() == 400);
  CHECK(found.named("layer").size() == 800);
  CHECK(found.lost_events() == 0);
  size_t waited = 0;
  for (const span* layer : found.named("layer")) {
    CHECK(std::abs(layer->duration_ns() - 300) <= 3);
    CHECK(found.track_name(*layer) == "NPU");
    CHECK(layer->begin_ns >= found.named("launch").at(static_cast<size_t>(layer->args["run"].integer()))->begin_ns);
    waited += layer->args.contains("time_estimated") ? 1U : 0U;
    CHECK((layer->args.contains("time_estimated") || layer->path() == "graph/layer"));
  }
  CHECK(waited > 0);
}

TEST_CASE_FIXTURE(tree_workshop, "it says how each process ended, and passes the status on as a shell would") {
  const run_result killed = traced({SCENARIOS, "killed"});
  CHECK(killed.exit_status == 128 + SIGKILL);
  CHECK(contains(killed.err, ") was killed by SIGKILL"));
  CHECK(written().only("inner").unfinished());
  CHECK(written().other_data["ending"].string() == "was killed by SIGKILL");

  const run_result tree = shell("\"$0\" forks; \"$0\" execs; exit 7");
  CHECK(tree.exit_status == 7);
  CHECK(contains(tree.err, "_exit"));
  CHECK(contains(tree.err, "exec\n"));
  const trace found = written();
  CHECK(found.only("grandchild").begin_ns > found.only("child").begin_ns);
  CHECK(found.only("grandchild").begin_ns < found.only("parent").end_ns);
  CHECK(found.only("before exec").begin_ns > found.only("parent").end_ns);
  CHECK(found.only("before exec").unfinished());
  CHECK(found.named("count").size() == 3);

  write_file(folder / "text", "");
  CHECK(traced({"./missing"}).exit_status == 127);
  CHECK(traced({"./text"}).exit_status == 126);
  CHECK(contains(shell("kill -SEGV $$").err, "sh was killed by SIGSEGV"));
}

TEST_CASE_FIXTURE(tree_workshop, "a program that dies under a memory limit shows the scope that it was in") {
  CHECK(shell("ulimit -c 0; ulimit -v 600000; exec \"$0\" eats_memory").exit_status == 128 + SIGABRT);
  const trace found = written();
  const span& last = *found.named("allocate").back();
  CHECK(last.path() == "load/allocate");
  CHECK(last.unfinished());
  CHECK(last.args["block"].integer() + 1 == static_cast<std::int64_t>(found.named("allocate").size()));
}

TEST_CASE_FIXTURE(tree_workshop, "the program has the streams, descriptors and signal state that it would have had") {
  const std::string script = "cat; ls /proc/self/fd; grep -E '^Sig(Blk|Ign)' /proc/self/status; echo 'a  b' >&2";
  const auto under = [&](const std::string& prefix) {
    return run({"bash", "-c", "trap '' HUP; echo input | " + prefix + " bash -c \"$1\" 5</dev/null", COMMAND, script},
               {{}, folder.path()});
  };
  CHECK(under("\"$0\" run --without states,samples --").err ==
        "a  b\ntickline: no process recorded anything, so there is no trace\n");
  CHECK(folder.names().empty());
  const run_result with = under("\"$0\" run --");
  CHECK(with.out == under("").out);
  CHECK(with.err.rfind("a  b\n", 0) == 0);
}

TEST_CASE_FIXTURE(tree_workshop, "an earlier run's file never stays under the output's name") {
  for (const std::string name : {"out.json", "out.tickline"}) {
    write_file(folder / name, "earlier");
    CHECK(command({"run", "-o", name, "./missing"}).exit_status == 127);
    CHECK((!file_exists(folder / name) || read_file(folder / name) != "earlier"));
  }
}

TEST_CASE_FIXTURE(tree_workshop, "a signal reaches the program, and the trace is written") {
  child_process running(
      {COMMAND, "run", "-o", "out.json", "sh", "-c", "echo \"$TICKLINE_RING_FILE\"; exec \"$0\" waits", SCENARIOS},
      {{}, folder.path()});
  REQUIRE(running.wait_for_output("ready"));
  kill(static_cast<pid_t>(running.pid()), SIGTERM);
  const run_result result = running.wait();
  CHECK(result.exit_status == 128 + SIGTERM);
  CHECK(written().only("waiting").unfinished());
  CHECK_FALSE(file_exists(result.out.substr(0, result.out.find('\n'))));
}

TEST_CASE_FIXTURE(tree_workshop, "so does a watchdog's signal, or a real-time one") {
  for (const int number : {SIGABRT, SIGRTMIN + 3}) {
    const std::string script = "ulimit -c 0; \"$0\" counts 3; kill -" + std::to_string(number) + " $PPID; exec sleep 9";
    const run_result result = shell(script);
    CHECK(result.exit_status == 128 + number);
    CHECK(contains(result.err, "wrote 3 events"));
  }
}

TEST_CASE_FIXTURE(tree_workshop, "the trace outlasts the removal of the rings' folder") {
  const run_result result = shell(
      R"("$0" counts 3; while ls "$TICKLINE_RING_FILE" | grep -q ring; do :; done; rm -r "${TICKLINE_RING_FILE:?}")");
  CHECK_MESSAGE(result.exit_status == 0, result.err);
  CHECK(written().named("count").size() == 3);
}

TEST_CASE_FIXTURE(tree_workshop, "a signal to the whole group comes once") {
  CHECK(run({"setsid", "--wait", COMMAND, "run", SCENARIOS, "counts_signals"}, {{}, folder.path()}).out == "1\n");
}

TEST_CASE_FIXTURE(tree_workshop, "a process that begins after the command has ended says so, and leaves no file") {
  const std::string ring_folder = shell("printf %s \"$TICKLINE_RING_FILE\"").out;
  CHECK(contains(scenario("killed", {"TICKLINE_RING_FILE=" + ring_folder}).err, "events will not be saved"));
  CHECK_FALSE(file_exists(ring_folder.substr(0, ring_folder.size() - 1)));
}

TEST_CASE_FIXTURE(tree_workshop, "after Ctrl+C on a terminal the trace is written") {
  const char* const script = R"(
import os, pty, signal, sys
child, terminal = pty.fork()
if child == 0:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.execv(sys.argv[1], sys.argv[1:])
os.read(terminal, 100)
os.write(terminal, b"\x03")
print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])))";
  CHECK(
      run({"/usr/bin/python3", "-c", script, COMMAND, "run", "-o", "out.json", SCENARIOS, "waits"}, {{}, folder.path()})
          .out == "130\n");
  CHECK(written().other_data["ending"].string() == "was killed by SIGINT");
}

TEST_CASE_FIXTURE(tree_workshop, "a traced process that outlives the program is followed to its end") {
  CHECK(shell("\"$0\" killed &").exit_status == 0);
  CHECK(written().only("inner").unfinished());
  CHECK(written().other_data["ending"].string() == "was killed by SIGKILL");
}

TEST_CASE_FIXTURE(tree_workshop, "with when_full=wait, a run many times as long as the ring is whole") {
  REQUIRE(traced({SCENARIOS, "counts", "150000"}, {"TICKLINE_WHEN_FULL=wait", "TICKLINE_BUFFER_MB=1"}).exit_status ==
          0);
  const trace found = written();
  CHECK(found.lost_events() == 0);
  std::int64_t next = 0;
  for (const span* each : found.named("count")) next += each->args["number"].integer() == next ? 1 : 0;
  CHECK(next == 150000);
}

TEST_CASE_FIXTURE(tree_workshop, "if the command is killed, the program goes on and doesn't wait") {
  // The program stops its follower, fills the ring, and must then be freed by the kill and not by the time limit.
  const std::string program = R"(kill -STOP $PPID; (sleep 0.3; kill -KILL $PPID) & timeout 4 "$0" counts 3000000)";
  for (const char* const summary : {"TICKLINE_SUMMARY=", "TICKLINE_SUMMARY=summary.txt"}) {
    CAPTURE(summary);
    const run_result result = run({"sh", "-c", R"("$0" run sh -c "$1" "$2" | cat)", COMMAND, program, SCENARIOS},
                                  {{"TICKLINE_WHEN_FULL=wait", "TICKLINE_BUFFER_MB=1", summary}, folder.path()});
    CHECK(result.out == "ready\ndone\n");
    CHECK(contains(result.err, "no longer wait"));
  }
}

TEST_CASE_FIXTURE(tree_workshop, "a reader that stalls ends the waiting, although another goes on") {
  const run_result result =
      shell(R"(kill -STOP $PPID; TICKLINE_SUMMARY=summary.txt timeout 30 "$0" counts 300000; kill -CONT $PPID)",
            {"TICKLINE_WHEN_FULL=wait", "TICKLINE_BUFFER_MB=1"});
  CHECK(result.out == "ready\ndone\n");
  CHECK(contains(result.err, "no longer wait"));
}

TEST_CASE_FIXTURE(tree_workshop,
                  "with closed streams, no message lands in the trace, and the program finds them closed") {
  for (const std::string closing : {">&- 2>&-", "<&- >&- 2>&-", "2>&-"}) {
    CAPTURE(closing);
    const std::string line = R"("$0" run -o out.tickline sh -c '"$0" counts 100 >/dev/null; ! true >&2' "$1" )";
    CHECK(run({"sh", "-c", line + closing, COMMAND, SCENARIOS}, {{}, folder.path()}).exit_status == 0);
    report_of("out.tickline");
    CHECK(count_of("count") == 100);
  }
}

TEST_CASE_FIXTURE(tree_workshop, "where no thread can be started, the output is still whole") {
  REQUIRE(command({"run", "-o", "a.tickline", SCENARIOS, "counts", "100000"}).exit_status == 0);
  for (const std::string output : {"out.json", "out.json.gz"}) {
    // A thread's stack is as large as the limit on stacks, which then doesn't fit into the address space.
    const std::string line = R"(ulimit -s 8000000 && ulimit -v 4000000 && exec "$0" convert a.tickline -o "$1")";
    REQUIRE(run({"sh", "-c", line, COMMAND, output}, {{}, folder.path()}).exit_status == 0);
    report_of(output);
    CHECK(count_of("count") == 100'000);
  }
}

TEST_CASE_FIXTURE(tree_workshop, "the command leaves no process for another to collect") {
  const run_result result = shell(R"(sleep 0.1; cat /proc/$PPID/task/$PPID/children)");
  std::istringstream children(result.out);
  const words pids{std::istream_iterator<std::string>(children), {}};
  CHECK(pids.size() == 2);
  for (const std::string& pid : pids) CHECK(!file_exists("/proc/" + pid));
}
