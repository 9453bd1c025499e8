// Programs that change what the runtime runs in: descriptors, limits, modes and other threads.
#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cfenv>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <limits>
#include <string>

#include "scenario.hpp"

namespace {

void require(bool holds) {
  if (!holds) _exit(1);
}

void wait_for_stream() {
  for (std::error_code error; std::filesystem::file_size("trace.json", error) == 0 || error;) sleep_ms(5);
}

long locked_kib() {
  std::ifstream status("/proc/self/status");
  long kib = -1;
  for (std::string word; status >> word;) {
    if (word == "VmLck:") status >> kib;
  }
  return kib;
}

// The writer reads each clock once more.
struct watched_clock {
  static inline std::atomic<void (*)()> at_next_reading{nullptr};
  static std::uint64_t now() {
    if (void (*const action)() = at_next_reading.exchange(nullptr)) action();
    return static_cast<std::uint64_t>(std::chrono::steady_clock::now().time_since_epoch().count());
  }
};

void while_the_trace_is_written(void (*action)()) {
  { const tickline::basic_scope<watched_clock> scope("one"); }
  watched_clock::at_next_reading = action;
}

}  // namespace

SCENARIO(float_traps) {
  std::fesetround(FE_UPWARD);
  std::feclearexcept(FE_ALL_EXCEPT);
  feenableexcept(FE_ALL_EXCEPT);
  { TICKLINE_SCOPE("one", "value", std::numeric_limits<double>::quiet_NaN(), "ratio", 0.1); }
  TICKLINE_COUNTER("level", std::numeric_limits<double>::infinity());
  const volatile long double huge = std::numeric_limits<long double>::max();
  const volatile long double tenth = 0.1L;
  { TICKLINE_SCOPE("long", "huge", +huge, "tenth", +tenth); }
  require(tickline::dump("dump.json") && std::fetestexcept(FE_ALL_EXCEPT) == 0 && std::fegetround() == FE_UPWARD);
}

SCENARIO(closed_standard_streams) {
  for (int number = 0; number < 3; ++number) close(number);
  { TICKLINE_SCOPE("one"); }
  wait_for_stream();
  // The stream's thread looks at /proc now and then, so a number may be taken for a moment.
  for (int number = 0; number < 3; ++number) {
    while (fcntl(number, F_GETFD) >= 0) sleep_ms(1);
  }
  require(dup2(open("own.txt", O_WRONLY | O_CREAT, 0666), STDERR_FILENO) == STDERR_FILENO);
}

SCENARIO(print_around_a_scope) {
  say("first");
  { TICKLINE_SCOPE("one"); }
  std::puts("last");  // Still in its buffer when the trace is written.
}

SCENARIO(dump_over_the_stream) {
  { TICKLINE_SCOPE("before"); }
  require(!tickline::dump("trace.json"));
  wait_for_stream();
  require(!tickline::dump("./trace.json"));
  TICKLINE_SCOPE("after");
}

// Prints how much more memory is locked after the first event.
SCENARIO(locked_memory) {
  require(mlockall(MCL_FUTURE) == 0);
  const long before_kib = locked_kib();
  TICKLINE_SCOPE("one");
  std::printf("%ld", locked_kib() - before_kib);
}

// Prints how many threads may run where the process could at first.
SCENARIO(pinned_first_event) {
  cpu_set_t all;
  cpu_set_t set;
  sched_getaffinity(0, sizeof all, &all);
  CPU_ZERO(&set);
  CPU_SET(static_cast<std::size_t>(sched_getcpu()), &set);
  require(sched_setaffinity(0, sizeof set, &set) == 0);
  const sched_param none{};
  require(sched_setscheduler(0, SCHED_BATCH, &none) == 0);  // Inherited as a real-time policy is, with no privilege.
  TICKLINE_SCOPE("one");
  int unbound = 0;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    const pid_t id = std::stoi(task.path().filename());
    sched_getaffinity(id, sizeof set, &set);
    unbound += CPU_EQUAL(&set, &all) && sched_getscheduler(id) == SCHED_OTHER ? 1 : 0;
  }
  std::printf("%d", unbound);
}

SCENARIO(exit_during_the_write) {
  while_the_trace_is_written([] {
    for (int each = 0; each < 12; ++each) std::thread([] { std::exit(0); }).detach();
    sleep_ms(200);
  });
}

SCENARIO(exit_during_a_crash_dump) {
  static std::atomic<bool> writing{false};
  while_the_trace_is_written([] {
    writing = true;
    sleep_ms(100);
  });
  std::thread([] { std::raise(SIGTERM); }).detach();
  wait_for(writing);
}

SCENARIO(outlive_main) {
  static const pthread_t main_thread = pthread_self();
  std::thread([] {
    pthread_join(main_thread, nullptr);
    TICKLINE_SCOPE("after main");
  }).detach();
  pthread_exit(nullptr);
}

SCENARIO(terminated_in_sigsuspend) {
  TICKLINE_SCOPE("doomed");
  sigset_t signals;
  sigfillset(&signals);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::raise(SIGTERM);
  sigemptyset(&signals);
  sigsuspend(&signals);
}

SCENARIO(fail_during_the_write) {
  while_the_trace_is_written([] {
    std::thread([] { std::exit(3); }).detach();
    sleep_ms(100);
  });
}

SCENARIO(file_size_limit) {
  const rlimit tiny{100, 100};
  setrlimit(RLIMIT_FSIZE, &tiny);
  TICKLINE_SCOPE("one");
}

// One child records nothing, one dumps first, and `count` lose their events. The last is not waited for.
SCENARIO(workers_leave_at_once) {
  for (long index = -2; index < count; ++index) {
    const pid_t child = fork();
    if (child == 0) {
      if (index == -2) _exit(0);
      { TICKLINE_SCOPE("job"); }
      _exit(index == -1 && !tickline::dump("dump.json") ? 1 : 0);
    }
    siginfo_t ended{};
    require(waitid(P_PID, static_cast<id_t>(child), &ended, WEXITED | (index == count - 1 ? WNOWAIT : 0)) == 0);
  }
}
