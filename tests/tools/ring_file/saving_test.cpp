// `tickline run` never loses a process, or an event, in silence.
#include <sys/stat.h>

#include <cstring>
#include <filesystem>
#include <random>
#include <thread>

#include "workshop.hpp"

namespace {

struct saving_workshop : workshop {
  run_result saved(const std::string& script, const words& variables = {}) const {
    return command({"run", "-o", "out.tickline", "sh", "-c", script, SCENARIOS}, variables);
  }

  std::int64_t reported_rounds() const {
    std::int64_t rounds[3] = {};
    std::memcpy(rounds, read_file(folder / "progress").data(), sizeof rounds);
    return rounds[0] + rounds[1] + rounds[2];
  }

  // Each of the three workers may be in a round that it has not reported.
  void check_all_rounds_kept() const {
    CHECK(report_of("out.tickline")["lost_events"].integer() == 0);
    CHECK(count_of("worker") == 3);
    CHECK(count_of("step") >= reported_rounds());
    CHECK(count_of("step") <= reported_rounds() + 3);
  }
};

bool has_died(pid_t pid) {
  std::error_code gone;
  for (const auto& thread : std::filesystem::directory_iterator("/proc/" + std::to_string(pid) + "/task", gone)) {
    if (std::filesystem::exists(thread.path() / "exe", gone)) return false;
  }
  return true;
}

}  // namespace

TEST_CASE_FIXTURE(saving_workshop, "a kill of the program or of the command at any moment loses nothing") {
  std::mt19937 random(28);
  for (int left = rounds_wanted("KILLS", 12); left > 0; --left) {
    write_file(folder / "progress", "");
    child_process running({COMMAND, "run", "-o", "out.tickline", "sh", "-c",
                           R"(echo $$ >pid; printf %s "$TICKLINE_RING_FILE" >rings; exec "$0" busy)", SCENARIOS},
                          {{"TICKLINE_WHEN_FULL=wait", "TICKLINE_BUFFER_MB=2"}, folder.path()});
    REQUIRE(running.wait_for_output("ready"));
    const pid_t program = std::stoi(read_file(folder / "pid"));
    std::this_thread::sleep_for(std::chrono::microseconds(random() % 30'000));
    const bool kills_command = left % 2 == 0;
    CAPTURE(kills_command);
    // Without the command, a program that went on would overwrite its ring.
    if (kills_command) kill(program, SIGSTOP);
    if (kills_command) kill(static_cast<pid_t>(running.pid()), SIGKILL);
    if (kills_command) REQUIRE(running.wait().signal == SIGKILL);
    kill(program, SIGKILL);
    if (!kills_command) REQUIRE(running.wait().exit_status == 128 + SIGKILL);
    while (!has_died(program)) std::this_thread::yield();
    check_all_rounds_kept();
    if (!kills_command) continue;

    // The next run removes the rings, once they are in their file.
    while (file_exists(read_file(folder / "rings"))) command({"run", "-o", "other.tickline", "true"});
    check_all_rounds_kept();
  }
}

TEST_CASE_FIXTURE(saving_workshop, "a signal ends a stream at once while busy threads help to save it") {
  for (int turn = 0; turn < 3; ++turn) {
    child_process running({SCENARIOS, "busy"}, {{"TICKLINE_OUTPUT=out.tickline", "TICKLINE_STREAM=1",
                                                 "TICKLINE_WHEN_FULL=wait", "TICKLINE_BUFFER_MB=2"},
                                                folder.path(),
                                                15});
    REQUIRE(running.wait_for_output("ready"));
    std::this_thread::sleep_for(std::chrono::milliseconds(40));
    kill(static_cast<pid_t>(running.pid()), SIGTERM);
    REQUIRE(running.wait().signal == SIGTERM);
    check_all_rounds_kept();
    write_file(folder / "progress", "");
  }
}

TEST_CASE_FIXTURE(saving_workshop, "when the disk fills, the rest is counted and the program goes on") {
  const run_result result = run({"sh", "-c", R"(ulimit -S -f 200; "$0" run -o out.tickline sh -c "$1" "$2")", COMMAND,
                                 R"(ulimit -S -f unlimited; "$0" counts 1000000; "$0" counts 5)", SCENARIOS},
                                {{}, folder.path()});
  CHECK(result.exit_status == 125);
  CHECK(result.out == "ready\ndone\nready\ndone\n");
  CHECK(contains(result.err, "File too large; what came after that is counted as lost"));
  const std::int64_t lost = report_of("out.tickline")["lost_events"].integer();
  CHECK(count_of("count") > 0);
  CHECK(lost > 0);
  CHECK(count_of("count") + lost == 1'000'005);
}

TEST_CASE_FIXTURE(saving_workshop, "a process that can't be followed makes the trace incomplete") {
  for (const auto& [limit, cause] :
       {std::pair("ulimit -f 1000", "File too large"), std::pair("ulimit -v 60000", "memory")}) {
    const run_result result = saved(std::string("\"$0\" counts 3; ") + limit + "; \"$0\" counts 4");
    CHECK(contains(result.err, "could not be followed"));
    CHECK_FALSE(report_of("out.tickline")["incomplete"].items.empty());
    CHECK(contains(read_file(folder / "report.json"), cause));
    CHECK(count_of("count") == 3);
  }
}

TEST_CASE_FIXTURE(saving_workshop, "a program's own stream and the command both get every event") {
  saved("\"$0\" threads 2 200000",
        {"TICKLINE_WHEN_FULL=wait", "TICKLINE_BUFFER_MB=1", "TICKLINE_STREAM=1", "TICKLINE_SUMMARY=summary.json"});
  CHECK(row("summary.json", "count")["count"].integer() == 400'000);
  report_of("out.tickline");
  CHECK(count_of("count") == 400'000);
}

TEST_CASE_FIXTURE(saving_workshop, "hundreds of threads that start at once are all followed") {
  REQUIRE(saved("\"$0\" threads 300 2").exit_status == 0);
  CHECK(report_of("out.tickline")["incomplete"].items.empty());
  CHECK(count_of("count") == 600);
}

TEST_CASE_FIXTURE(saving_workshop, "the dump signal gives a trace beside the run's") {
  REQUIRE(saved("echo $$ >pid; exec \"$0\" asks_for_dump", {"TICKLINE_DUMP_SIGNAL=USR1"}).exit_status == 0);
  const std::string pid = std::to_string(std::stoi(read_file(folder / "pid")));
  CHECK(load_trace(folder / ("trace-" + pid + ".json")).only("serving").unfinished());
}

TEST_CASE_FIXTURE(saving_workshop, "a ring file takes room as it is used") {
  REQUIRE(
      run({SCENARIOS, "counts", "3"}, {{"TICKLINE_RING_FILE=a.ring", "TICKLINE_OUTPUT="}, folder.path()}).exit_status ==
      0);
  struct stat status {};
  REQUIRE(stat((folder / "a.ring").c_str(), &status) == 0);
  CHECK(status.st_size > 64 << 20);
  CHECK(status.st_blocks * 512 < 8 << 20);
}

TEST_CASE_FIXTURE(saving_workshop, "a run that is too large for a viewer stays a .tickline file") {
  const run_result result = command({"run", SCENARIOS, "counts", "5000001"}, {"TICKLINE_WHEN_FULL=wait"});
  CHECK(result.exit_status == 0);
  CHECK(contains(result.err, "too large for a viewer"));
  CHECK(folder.names() == words{"trace-" + std::to_string(result.pid) + ".tickline"});
}
