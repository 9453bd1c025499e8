// What a ring file holds after each kind of end, and what is saved of a damaged one.
#include <sys/stat.h>

#include <algorithm>
#include <cstring>
#include <random>
#include <thread>

#include "workshop.hpp"

namespace {

void check_all_kinds(const trace& found) {
  CHECK(found.only("other").args["size"].integer() == -7);
  CHECK(found.track_name(*found.named("pass").at(0)) == "main");
  CHECK((*found.with_phase("i", "note").at(0))["args"]["text"].string() == "caf\xC3\xA9");
  CHECK(found.with_phase("C", "queue").size() == 1);
}

void check_killed(const trace& found) {
  check_all_kinds(found);
  CHECK(found.only("inner").path() == "outer/inner");
  CHECK(found.only("inner").unfinished());
  CHECK(found.only("outer").unfinished());
  CHECK(found.only("outer").args["model"].string() == "tiny");
  CHECK(found.only("outer").args["layers"].integer() == 12);
  CHECK(found.only("timed").duration_ns() > 199'800'000);
  CHECK(contains(found.other_data["ending"].string(), "signal"));
}

// Its rounds are in order with none left out, and it is in the round after the last that it reported, or has just ended
// that.
void check_worker(const trace& found, const span& worker, std::int64_t reported) {
  REQUIRE(worker.unfinished());
  std::int64_t next = -1;
  bool is_right = true;
  const std::vector<const span*> rounds = found.children(worker);
  for (const span* round : rounds) {
    const std::int64_t number = round->args["number"].integer();
    is_right = is_right && round->name == "round" && (next < 0 || number == next) &&
               round->args["text"].string().size() == static_cast<size_t>(number % 250) &&
               (!round->unfinished() || (round == rounds.back() && number >= reported));
    next = number + 1;
  }
  CHECK(is_right);
  if (rounds.empty()) return;
  CHECK(next >= reported);
  CHECK(next <= reported + 1);
}

}  // namespace

TEST_CASE_FIXTURE(workshop, "after a kill at any moment, each finished event is present or counted") {
  std::mt19937 random(16);
  for (int kill_count = rounds_wanted("KILLS", 25); kill_count > 0; --kill_count) {
    child_process program({SCENARIOS, "busy"}, in_folder());
    REQUIRE(program.wait_for_output("ready"));
    std::this_thread::sleep_for(std::chrono::microseconds(random() % 8000));
    kill(static_cast<pid_t>(program.pid()), SIGKILL);
    REQUIRE(program.wait().signal == SIGKILL);
    std::int64_t reported[3] = {};
    std::memcpy(reported, read_file(folder / "progress").data(), sizeof reported);
    write_file(folder / "progress", "");

    const trace found = converted();
    REQUIRE(found.named("worker").size() == 3);
    for (const span* worker : found.named("worker"))
      check_worker(found, *worker, reported[worker->args["index"].integer()]);
    const std::int64_t finished =
        std::count_if(found.spans.begin(), found.spans.end(), [](const span& each) { return !each.unfinished(); });
    const auto accounted =
        finished + static_cast<std::int64_t>(found.with_phase("i", "mark").size()) + found.lost_events();
    const std::int64_t rounds = reported[0] + reported[1] + reported[2];
    CHECK(accounted >= 3 * rounds);
    CHECK(accounted <= 3 * (rounds + 3));
  }
}

TEST_CASE_FIXTURE(workshop, "a killed program leaves a private file with open scopes, loop totals and true times") {
  const run_result result = scenario("killed");
  REQUIRE(result.signal == SIGKILL);
  CHECK(result.err == "");
  struct stat status {};
  REQUIRE(stat((folder / "a.ring").c_str(), &status) == 0);
  CHECK((status.st_mode & 0777U) == 0600);
  const trace found = converted();
  check_killed(found);
  const auto measured_ns = static_cast<double>(found.only("timed").duration_ns());
  CHECK(measured_ns > 0.999 * std::stod(result.out));
  CHECK(measured_ns < 1.001 * std::stod(result.out.substr(result.out.find(' '))));
  REQUIRE(command({"report", "a.ring", "-o", "report.json"}).exit_status == 0);
  CHECK(row("report.json", "pass")["count"].integer() == 1000);
}

TEST_CASE_FIXTURE(workshop, "files of version 1 from each kind of processor still open") {
  for (const std::string processor : {"x86-64", "aarch64", "arm"}) {
    CAPTURE(processor);
    check_killed(converted(SUITE_FOLDER "/data/version_1_" + processor + ".ring.gz"));
  }
}

TEST_CASE_FIXTURE(workshop,
                  "a live file is read from outside and not taken over; a dead one is kept for one more run") {
  child_process first({SCENARIOS, "waits"}, in_folder());
  REQUIRE(first.wait_for_output("ready"));
  const run_result second = scenario("killed");
  CHECK(contains(second.err, "another process is using"));
  check_killed(converted("a-" + std::to_string(second.pid) + ".ring"));
  const trace live = converted();
  check_all_kinds(live);
  CHECK(live.only("waiting").duration_ns() > 200'000'000);
  CHECK(live.other_data["ending"].string() == "was still running");

  kill(static_cast<pid_t>(first.pid()), SIGKILL);
  first.wait();
  CHECK(scenario("killed").err == "");
  check_killed(converted());
  CHECK(converted("a.ring.previous").only("waiting").unfinished());
}

TEST_CASE_FIXTURE(workshop, "a forked child has a file of its own, unless it records nothing") {
  const run_result result = scenario("forks");
  CHECK(result.err == "");
  const words names = folder.names();
  REQUIRE(names.size() == 3);
  const trace parent = converted();
  CHECK(parent.only("before").args["size"].integer() == 1);
  CHECK(parent.only("parent").args["size"].integer() == 2);
  CHECK(parent.spans.size() == 3);
  CHECK_FALSE(parent.other_data.contains("ending"));

  REQUIRE(command({"convert", names[0], names[1], "-o", "out.json"}).exit_status == 0);
  const trace children = written();
  check_all_kinds(children);
  CHECK(children.only("child").path() == "child");
  CHECK(children.only("grandchild").path() == "grandchild");
  CHECK(children.only("grandchild").pid != children.only("child").pid);
  CHECK(children.named("before").empty());
  CHECK(children.lost_events() == 0);
}

TEST_CASE_FIXTURE(workshop, "a child with little address space left still keeps out of its parent's file") {
  CHECK(run({SCENARIOS, "forks", "limited"}, in_folder()).err == "");
  CHECK(converted().only("parent").args["size"].integer() == 2);
  CHECK(folder.names().size() == 4);
}

TEST_CASE_FIXTURE(workshop, "the file grows with the threads, also in a program that closes all descriptors") {
  CHECK(scenario("many_threads").err == "");
  CHECK(converted().named("thread").size() == 40);

  // The limit on a file's size stands for a disk that has filled up, and would cut a file of messages short.
  const run_result full = run({"sh", "-c", "\"$0\" many_threads full 2>&1 | cat", SCENARIOS}, in_folder());
  CHECK(contains(full.out, "cannot extend"));
  const trace found = converted();
  CHECK(found.lost_events() > 0);
  CHECK(static_cast<std::int64_t>(found.named("thread").size()) + found.lost_events() == 40);
}

TEST_CASE_FIXTURE(workshop, "a file that can't be had gives one message, and an ordinary ring") {
  const auto check = [&](const std::string& script, const std::string& cause) {
    const run_result result =
        run({"sh", "-c", script + " TICKLINE_OUTPUT=out.json \"$0\" counts 3", SCENARIOS}, in_folder());
    CHECK(result.exit_status == 0);
    CHECK_MESSAGE(contains(result.err, "as a ring file: " + cause), result.err);
    CHECK(written().named("count").size() == 3);
    CHECK(folder.names() == words{"out.json"});
  };
  check("ulimit -f 1000;", "File too large");
  check("TICKLINE_RING_FILE=missing/a.ring", "No such file");
  check("TICKLINE_RING_FILE=/dev/null", "Invalid argument");
}

TEST_CASE_FIXTURE(workshop, "configure chooses a ring file until the first event") {
  CHECK(contains(scenario("configures", {"TICKLINE_RING_FILE="}).out, "1 the ring has its place already"));
  CHECK(converted("chosen.ring").named("after").size() == 1);
}

TEST_CASE_FIXTURE(workshop,
                  "a file that is cut short, newer or damaged gets its name and cause, and keeps what is whole") {
  REQUIRE(run({SCENARIOS, "counts", "20000"}, in_folder()).exit_status == 0);
  const std::string whole = read_file(folder / "a.ring");
  const auto convert = [&](const std::string& bytes) {
    write_file(folder / "bad.ring", bytes);
    return command({"convert", "bad.ring", "-o", "out.json"});
  };
  const size_t ring_start = whole.size() - (1U << 20U);
  CHECK(contains(convert(whole.substr(0, whole.size() - 4096)).err, "bad.ring: it is cut short"));
  CHECK(written().named("count").size() == 20000);
  CHECK(convert(whole.substr(0, ring_start + size_t{10} * 4096 + 100)).exit_status == 0);
  CHECK(written().named("count").size() == 9 * 127);
  const run_result eventless = convert(whole.substr(0, ring_start));
  CHECK(eventless.exit_status == 2);
  CHECK(contains(eventless.err, "cannot read bad.ring: it is cut short before its first event"));
  CHECK(contains(convert(whole.substr(0, 5000)).err, "bad.ring: it ends inside its header"));
  CHECK(contains(convert(std::string(whole).replace(8, 1, "\2")).err, "version 2, which needs a newer Tickline"));

  // A block that is lost also costs the one before it, since it said how much of that was used.
  const auto without = [&](size_t block, size_t from) {
    return convert(std::string(whole).replace(ring_start + block * 4096 + from, 4096 - from, 4096 - from, '\0'));
  };
  CHECK(contains(without(60, 0).err, "intact of bad.ring: a part of a track is corrupt"));
  CHECK(written().named("count").size() == 20000 - 2 * 127);
  CHECK(written().lost_events() == 2 * 127);
  CHECK(without(20000 / 127, 0).exit_status == 1);
  CHECK(written().named("count").size() == (20000 / 127 - 1) * 127);
  CHECK(contains(without(60, 32).err, "of its events are corrupt"));

  std::vector<size_t> used_words;
  for (size_t offset = 8; offset < ring_start + 8192; offset += 4) {
    if (whole.compare(offset, 4, "\0\0\0\0", 4) != 0 && offset % 4096 < 512) used_words.push_back(offset);
  }
  std::mt19937 random(1);
  for (int round = rounds_wanted("DAMAGES", 40); round > 0; --round) {
    std::string damaged = whole;
    for (int change = 0; change < 6; ++change)
      damaged[used_words[random() % used_words.size()] + random() % 8] = static_cast<char>(random());
    const run_result result = convert(damaged);
    CHECK_MESSAGE(result.exit_status >= 0, round);
  }
}

TEST_CASE_FIXTURE(workshop, "a ring that has wrapped and is cut short keeps the events on both sides of the cut") {
  REQUIRE(run({SCENARIOS, "counts", "40000"}, in_folder()).exit_status == 0);
  const size_t kept = converted().spans.size();
  const std::string whole = read_file(folder / "a.ring");
  write_file(folder / "a.ring", whole.substr(0, whole.size() - size_t{3} * 4096));
  CHECK(command({"convert", "a.ring", "-o", "out.json"}).exit_status == 0);
  CHECK(written().spans.size() == kept - size_t{4} * 127);
}

TEST_CASE_FIXTURE(workshop, "clear drops what all threads have recorded, from the trace and the totals") {
  words variables{"TICKLINE_OUTPUT=own.json", "TICKLINE_SUMMARY=summary.json"};
  SUBCASE("in memory") { variables.emplace_back("TICKLINE_RING_FILE="); }
  SUBCASE("in a ring file") {}
  SUBCASE("streamed") { variables.emplace_back("TICKLINE_STREAM=1"); }
  REQUIRE(scenario("clears", variables).exit_status == 0);
  CHECK(row("summary.json", "pass")["count"].integer() == 50);
  CHECK(row("summary.json", "pass")["max_ns"].integer() <= row("summary.json", "pass")["total_ns"].integer());
  CHECK(row("summary.json", "measured")["count"].integer() == 50);
  CHECK(row("summary.json", "warm-up").type == json::kind::null);
  if (variables.back() == "TICKLINE_STREAM=1") return;

  const trace found = file_exists(folder / "a.ring") ? converted() : load_trace(folder / "own.json");
  CHECK(found.named("warm-up").empty());
  CHECK(found.named("measured").size() == 50);
  CHECK(found.lost_events() == 0);
  CHECK(std::abs(found.only("whole").begin_ns - found.only("thread").begin_ns) <= 2);
  CHECK(found.named("count").size() < 1000);
  CHECK(found.other_data.contains("cleared"));
}

TEST_CASE_FIXTURE(workshop, "convert writes a process once if it is given its ring file and its trace") {
  for (const std::string own : {"own.json", "own.pftrace", "own.tickline"}) {
    REQUIRE(run({SCENARIOS, "counts", "20"}, in_folder({"TICKLINE_OUTPUT=" + own})).exit_status == 0);
    const run_result result = command({"convert", "a.ring", own, "-o", "out.json"});
    CHECK(result.exit_status == 0);
    CHECK(contains(result.err, " is in both "));
    CHECK(written().named("count").size() == 20);
  }
}
