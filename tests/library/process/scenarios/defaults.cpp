// Programs that set no option, and whose data or trace is easily lost.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <string>

#include <tickline/metrics.hpp>

#include "scenario.hpp"

namespace {

std::atomic<bool> is_destroyed{false};

struct shared_table {
  bool is_used = false;
  ~shared_table() {
    if (!is_used) return;
    TICKLINE_SCOPE("destructor");
    is_destroyed = true;
  }
} table;

// The thread fails the program once it has outlived the table by 300 ms.
void start_housekeeping(bool blocks_signals) {
  table.is_used = true;
  std::thread([blocks_signals] {
    sigset_t all;
    sigfillset(&all);
    if (blocks_signals) pthread_sigmask(SIG_BLOCK, &all, nullptr);
    for (int late_turns = 0; late_turns < 30; late_turns += is_destroyed ? 1 : 0) sleep_ms(10);
    _exit(9);
  }).detach();
}

[[noreturn]] void become(const char* scenario) {
  execl("/proc/self/exe", "scenarios", scenario, nullptr);
  _exit(1);
}

}  // namespace

// Descriptor 2 goes to a file, a socket or a pipe. A child prints what has arrived there once this process is gone.
SCENARIO(lose_stderr) {
  { TICKLINE_SCOPE("one"); }
  int ends[2] = {};
  if (count == 0) ends[1] = open("own.txt", O_WRONLY | O_CREAT, 0666);
  if ((count == 1 && socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0) || (count == 2 && pipe(ends) != 0)) _exit(1);
  if (count != 0 && fork() == 0) {
    close(ends[1]);
    char byte = 0;
    const bool arrived = read(ends[0], &byte, 1) > 0;
    std::ofstream("partial.txt") << (arrived ? "message" : "");
    _exit(rename("partial.txt", "own.txt"));
  }
  dup2(ends[1], STDERR_FILENO);
}

SCENARIO(exit_beside_housekeeping) {
  start_housekeeping(count != 0);
  for (int index = 0; index < 5000; ++index) TICKLINE_SCOPE("step");
  say("ready");
}

SCENARIO(call_quick_exit) {
  if (at_quick_exit([] { TICKLINE_SCOPE("handler"); }) != 0) _exit(1);
  TICKLINE_SCOPE("open");
  quick_exit(5);
}

SCENARIO(enable_late_and_stop) {
  tickline::set_enabled(false);
  { TICKLINE_SCOPE("hidden"); }
  tickline::set_enabled(true);
  TICKLINE_SCOPE("doomed");
  std::raise(SIGTERM);
}

SCENARIO(chain_without_exit) {
  { TICKLINE_SCOPE("before"); }
  static struct sigaction earlier;
  struct sigaction action {};
  action.sa_flags = SA_SIGINFO;
  action.sa_sigaction = [](int number, siginfo_t* details, void* context) {
    earlier.sa_sigaction(number, details, context);
  };
  sigaction(SIGTERM, &action, &earlier);
  std::raise(SIGTERM);
  _exit(0);
}

SCENARIO(job) { TICKLINE_SCOPE("job"); }

// The child ends before this process's first event, or with `count` starts after this process has gone.
SCENARIO(start_a_job) {
  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child == 0) {
    while (count != 0 && getppid() == parent) sleep_ms(5);
    become("job");
  }
  if (count == 0) waitpid(child, nullptr, 0);
  TICKLINE_SCOPE("driver");
}

SCENARIO(start_again_as_a_job) { become("job"); }

SCENARIO(print_mapped_kib) {
  TICKLINE_SCOPE("one");
  long pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  std::printf("%ld", pages * (sysconf(_SC_PAGESIZE) / 1024));
}

SCENARIO(read_into_fresh_memory) {
  const auto bytes = static_cast<std::size_t>(count * sysconf(_SC_PAGESIZE));
  void* const weights = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
  madvise(weights, bytes, MADV_NOHUGEPAGE);
  const int zeros = open("/dev/zero", O_RDONLY);
  TICKLINE_SCOPE_WITH(tickline::page_faults, "load");
  if (read(zeros, weights, bytes) < 0) _exit(1);
}

// A handler that would end the process in another way becomes due while the trace is written.
SCENARIO(fault_before_an_alarm) {
  std::signal(SIGALRM, [](int) { _exit(0); });
  for (int index = 0; index < 300'000; ++index) TICKLINE_SCOPE("step");
  auto* const closed = static_cast<volatile char*>(mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANON, -1, 0));
  ualarm(3000, 0);
  *closed = 1;
}

// The handler keeps all of the earlier action but its function.
SCENARIO(chain_with_the_same_flags) {
  { TICKLINE_SCOPE("before"); }
  static struct sigaction earlier;
  sigaction(SIGTERM, nullptr, &earlier);
  struct sigaction action = earlier;
  action.sa_sigaction = [](int number, siginfo_t* details, void* context) {
    earlier.sa_sigaction(number, details, context);
  };
  sigaction(SIGTERM, &action, nullptr);
  std::raise(SIGTERM);
  _exit(0);
}

SCENARIO(make_folder_and_start_a_job) {
  if (mkdir("later", 0777) != 0) _exit(1);
  start_a_job(0);
}

namespace {

bool waits_for_another_exit = false;

__attribute__((destructor(200))) void wait_for_another_exit() {
  if (waits_for_another_exit) std::thread([] { std::exit(7); }).join();
}

}  // namespace

SCENARIO(exit_waits_for_another) {
  TICKLINE_SCOPE("one");
  waits_for_another_exit = true;
}
