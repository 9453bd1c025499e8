// With when_full=wait a stream loses nothing, and never hangs the program.
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <thread>
#include <tickline/host/platform.hpp>
#include <tickline/summary.hpp>

#include "../core/fresh_process.hpp"
#include "../figures/crowd.hpp"

namespace {

constexpr int rounds = 60'000;  // Six times what the ring holds.

bool waits_with(const std::string& output) {
  if (!in_fresh_process({"TICKLINE_WHEN_FULL=wait", "TICKLINE_BUFFER_MB=1", "TICKLINE_SUMMARY=summary.json"}))
    return false;
  tickline::options options;
  options.output = output;
  options.stream = true;
  REQUIRE(tickline::configure(options));
  return true;
}

void record_rounds(int count = rounds) {
  for (int round = 0; round < count; ++round) {
    TICKLINE_SCOPE("round", "number", round, "text", "some text");
    TICKLINE_COUNTER("rounds", round);
    TICKLINE_SCOPE("first");
    TICKLINE_NEXT("second");
  }
}

std::uint64_t count_of(const tickline::summary& made, const std::string& name) {
  for (const tickline::span_summary& row : made.spans) {
    if (row.name == name) return row.count;
  }
  return 0;
}

// What the process prints while `work` runs.
template <class Work>
std::string messages_of(Work work) {
  const int file = open("messages", O_WRONLY | O_CREAT, 0600);
  REQUIRE(dup2(file, STDERR_FILENO) == STDERR_FILENO);
  tickline::detail::stderr_identity = 0;  // Messages go only to the first stderr that the library sees.
  work();
  return read_file("messages");
}

}  // namespace

TEST_CASE("with no trace file, the totals of any number of events are exact, and the waits are spans") {
  if (!waits_with("")) return;
  std::thread other([] { record_rounds(); });
  for (int turn = 0; turn < 40; ++turn) std::thread([] { record_rounds(rounds / 40); }).join();
  other.join();
  const tickline::summary made = tickline::summarize();
  CHECK(made.lost_events == 0);
  for (const char* name : {"round", "first", "second"}) CHECK(count_of(made, name) == 2 * rounds);
  CHECK(count_of(made, "tickline: waiting for the writer") > 0);
}

TEST_CASE("the chunks of ended threads are not taken before they are read") {
  if (!waits_with("")) return;
  for (int turn = 0; turn < 3; ++turn) {
    { const crowd ended(100); }
    record_rounds(rounds / 4);
  }
  const tickline::summary made = tickline::summarize();
  CHECK(made.lost_events == 0);
  CHECK(count_of(made, "crowd") == 300);
}

TEST_CASE("threads that only name themselves take no room in the ring") {
  if (!waits_with("")) return;
  record_rounds(1);
  std::thread([] { record_rounds(1); }).join();
  const tickline::detail::ring& chunks = tickline::detail::ring_of(tickline::detail::current_lane());
  const std::uint32_t hand = tickline::detail::load_relaxed(chunks.hand);
  for (int turn = 0; turn < 2000; ++turn) std::thread([] { tickline::set_thread_name("idle"); }).join();
  CHECK(tickline::detail::load_relaxed(chunks.hand) - hand < 4);
  record_rounds();
  { const crowd later(4); }
  const tickline::summary made = tickline::summarize();
  CHECK(made.lost_events == 0);
  CHECK(count_of(made, "crowd") == 4);
}

TEST_CASE("with more threads than chunks, those that have none count their events and go on") {
  if (!waits_with("")) return;
  { const crowd many(300); }
  const tickline::summary made = tickline::summarize();
  CHECK(count_of(made, "crowd") >= 256);
  CHECK(count_of(made, "crowd") + made.lost_events == 300);
}

TEST_CASE("a signal handler and a forked child that fill the ring both get to their ends") {
  if (!waits_with("")) return;
  record_rounds(1);
  std::signal(SIGUSR1, [](int) { record_rounds(); });  // NOLINT(bugprone-signal-handler): scopes are safe there.
  std::raise(SIGUSR1);
  CHECK(count_of(tickline::summarize(), "round") == rounds + 1);
#ifndef __SANITIZE_THREAD__  // It allows no thread in the child of a process that has some.
  const pid_t child = fork();
  if (child == 0) {
    record_rounds();
    _exit(count_of(tickline::summarize(), "round") == rounds ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  CHECK(status == 0);
#endif
}

TEST_CASE("a signal handler's scopes are kept while its thread waits") {
  if (!waits_with("pipe")) return;
  REQUIRE(mkfifo("pipe", 0600) == 0);
  const int pipe = open("pipe", O_RDWR);
  static std::atomic<int> handled{0};
  std::signal(SIGUSR1, [](int) {
    TICKLINE_SCOPE("handler");  // NOLINT(bugprone-signal-handler): scopes are safe there.
    ++handled;
  });
  std::atomic<int> done{0};
  std::thread recorder([&] {
    for (; done < rounds / 3; ++done) record_rounds(1);
  });
  // Nobody reads the pipe yet, so a thread that makes no progress is waiting.
  for (int before = -1; done == 0 || done != before; std::this_thread::sleep_for(std::chrono::milliseconds(200)))
    before = done;
  for (int sent = 1; sent <= 20; ++sent) {
    pthread_kill(recorder.native_handle(), SIGUSR1);
    while (handled != sent) std::this_thread::yield();
  }
  std::thread([pipe] {
    for (char bytes[65536]; read(pipe, bytes, sizeof bytes) > 0;) continue;
  }).detach();
  recorder.join();
  const tickline::summary made = tickline::summarize();
  CHECK(count_of(made, "handler") == 20);
  CHECK(made.lost_events == 0);
}

TEST_CASE("a full disk ends the waiting with one message") {
  if (!waits_with("/dev/full")) return;
  const std::string said = messages_of([] { record_rounds(); });
  CHECK(contains(said, "No space left"));
  CHECK(std::count(said.begin(), said.end(), '\n') == 1);
  CHECK(snapshot().lost_events() > 0);
}

TEST_CASE("a reader that stalls ends the waiting with one message") {
  if (!waits_with("pipe")) return;
  REQUIRE(mkfifo("pipe", 0600) == 0);
  const int never_read = open("pipe", O_RDONLY | O_NONBLOCK);
  const std::string said = messages_of([] { record_rounds(); });
  CHECK(contains(said, "has stalled"));
  CHECK(std::count(said.begin(), said.end(), '\n') == 1);
  CHECK(snapshot().lost_events() > 0);
  close(never_read);
}

TEST_CASE("any other choice is refused") {
  if (!in_fresh_process()) return;
  tickline::options options;
  options.when_full = "block";
  CHECK(contains(tickline::configure(options).message(), "options.when_full accepts overwrite or wait"));
}
