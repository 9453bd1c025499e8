#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <initializer_list>

#include "scenario.hpp"

namespace {

// Returns in the child too, with true. The parent waits for it, and gives up if it failed or hung.
bool fork_and_wait() {
  std::fflush(stdout);
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    return true;
  }
  int status = 0;
  if (waitpid(child, &status, 0) != child || status != 0) _exit(1);
  std::printf("%d\n", static_cast<int>(child));
  return false;
}

void limit(decltype(RLIMIT_AS) resource, long amount) {
  const rlimit both{static_cast<rlim_t>(amount), static_cast<rlim_t>(amount)};
  setrlimit(resource, &both);
}

void allow_more_memory(long kib) {
  long pages = 0;
  std::FILE* const usage = std::fopen("/proc/self/statm", "r");
  if (std::fscanf(usage, "%ld", &pages) != 1) std::abort();
  std::fclose(usage);
  limit(RLIMIT_AS, pages * sysconf(_SC_PAGESIZE) + kib * 1024);
}

// The loader calls this before any constructor, Tickline's included.
__attribute__((section(".preinit_array"), used)) void (*const before_constructors)(int, char**) = [
](int count, char** arguments) __attribute__((no_sanitize("address", "thread", "undefined"))) {
  if (count > 1 && arguments[1][0] == '!') allow_more_memory(128);
};

std::atomic<bool> heap_is_broken{false};
std::atomic<bool> ids_repeat{false};

}  // namespace

// The linker sends the runtime's calls to syscall() here. None has more than four arguments.
extern "C" long real_syscall(long number, ...) __asm__("__real_syscall");
extern "C" long wrapped_syscall(long number, long first, long second, long third,
                                long fourth) __asm__("__wrap_syscall");
long wrapped_syscall(long number, long first, long second, long third, long fourth) {
  return ids_repeat && number == SYS_gettid ? getpid() : real_syscall(number, first, second, third, fourth);
}

#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
extern "C" void* real_malloc(std::size_t) __asm__("__libc_malloc");
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): the C library's name is reserved.
extern "C" void* malloc(std::size_t size) noexcept {
  if (heap_is_broken) _exit(99);
  return real_malloc(size);
}
#endif

void set_os_thread_name(const char* name) { pthread_setname_np(pthread_self(), name); }

void run_on_a_large_stack(void (*body)(long), long count) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 256 << 20);
  pthread_setattr_default_np(&attributes);
  std::thread(body, count).join();
}

SCENARIO(fork_once) {
  std::thread([] { TICKLINE_SCOPE("other thread"); }).join();
  { TICKLINE_SCOPE("before"); }
  TICKLINE_SCOPE("across");
  if (fork_and_wait()) {
    TICKLINE_SCOPE("child");
    return;
  }
  TICKLINE_SCOPE("after");
}

SCENARIO(fork_before_any_scope) {
  if (fork_and_wait()) {
    TICKLINE_SCOPE("child");
    return;
  }
  TICKLINE_SCOPE("after");
}

SCENARIO(fork_silent_child) {
  { TICKLINE_SCOPE("before"); }
  fork_and_wait();
}

// The other threads keep taking every lock that there is: new threads, switching, naming and dumping.
SCENARIO(fork_under_load) {
  std::atomic<bool> stop{false};
  const auto repeat = [&stop](void (*step)()) {
    return std::thread([&stop, step] {
      while (!stop) step();
    });
  };
  std::thread load[] = {
      repeat([] { std::thread([] { TICKLINE_SCOPE("parent"); }).join(); }),
      repeat([] { tickline::set_enabled(true); }),
      repeat([] { tickline::configure({}); }),
      repeat([] { static_cast<void>(tickline::dump("dump.json")); }),
  };
  for (long index = 0; index < count; ++index) {
    if (fork_and_wait()) {
      { TICKLINE_SCOPE("child"); }
      std::exit(0);
    }
  }
  stop = true;
  for (std::thread& thread : load) thread.join();
}

SCENARIO(fork_and_crash) {
  TICKLINE_SCOPE("parent");
  const pid_t child = fork();
  if (child == 0) {
    TICKLINE_SCOPE("child");
    std::abort();
  }
  waitpid(child, nullptr, 0);
  std::printf("%d\n", static_cast<int>(child));
}

// Prints the signals that have a handler.
SCENARIO(list_handlers) {
  const auto handled = [](int number) {
    struct sigaction action {};
    return sigaction(number, nullptr, &action) == 0 && action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN;
  };
  std::signal(SIGINT, SIG_IGN);
  TICKLINE_SCOPE("one");
  for (const int number : {SIGHUP, SIGINT, SIGQUIT, SIGABRT, SIGUSR1, SIGUSR2, SIGPIPE, SIGTERM}) {
    if (handled(number)) std::printf("%d ", number);
  }
}

SCENARIO(crash_with_the_c_library_locked) {
  std::atomic<bool> locked{false};
  std::thread([&locked] {
    flockfile(stderr);
    locked = true;
    hang();
  }).detach();
  wait_for(locked);
  TICKLINE_SCOPE("doomed", "ratio", 0.25, "text", "é");
  TICKLINE_ASYNC_BEGIN("request", 1);
  heap_is_broken = true;
  std::raise(SIGTERM);
}

// As a garbage collector does: its handler makes the page writable, and the program carries on.
SCENARIO(recover_from_a_fault) {
  static void* const page = mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANON, -1, 0);
  struct sigaction action {};
  action.sa_flags = SA_SIGINFO;
  action.sa_sigaction = [](int, siginfo_t* details, void*) {
    if (details->si_addr != page) _exit(9);
    mprotect(page, 1, PROT_WRITE);
  };
  sigaction(SIGSEGV, &action, nullptr);
  { TICKLINE_SCOPE("before"); }
  errno = EDOM;
  std::atomic_signal_fence(std::memory_order_seq_cst);
  *static_cast<volatile char*>(page) = 1;
  std::atomic_signal_fence(std::memory_order_seq_cst);
  if (errno != EDOM) _exit(8);
  TICKLINE_SCOPE("after");
}

// Prints how many scopes it began.
SCENARIO(scopes_in_a_handler) {
  static std::atomic<long> interruptions{0};
  std::signal(SIGALRM, [](int) {
    TICKLINE_SCOPE("handler");
    TICKLINE_SCOPE("in handler", "text", "the handler's");
    ++interruptions;
  });
  std::atomic<bool> stop{false};
  std::thread interrupter([&stop, target = pthread_self()] {
    for (; !stop; usleep(50)) pthread_kill(target, SIGALRM);
  });
  long turns = 0;
  for (; interruptions < count; ++turns) {
    TICKLINE_SCOPE("outer", "text", "the loop's");
    TICKLINE_SCOPE("first");
    TICKLINE_NEXT("second");
  }
  stop = true;
  interrupter.join();
  std::signal(SIGALRM, SIG_IGN);
  std::printf("%ld", 3 * turns + 2 * interruptions);
}

// Every thread gets the same id, and it belongs to one that is running.
SCENARIO(repeated_thread_ids) {
  ids_repeat = true;
  for (long index = 0; index < count; ++index) std::thread([] { TICKLINE_SCOPE("short"); }).join();
}

SCENARIO(cancelled_thread) {
  std::thread([] {
    pthread_cancel(pthread_self());
    TICKLINE_SCOPE("cancelled");
    static_cast<void>(tickline::dump("dump.json"));
  }).join();
}

SCENARIO(main_thread_leaves) {
  std::thread([] {
    TICKLINE_SCOPE("last");
    sleep_ms(700);
  }).detach();
  pthread_exit(nullptr);
}

SCENARIO(change_folder) {
  TICKLINE_SCOPE("one");
  if (chdir("/") != 0) std::abort();
}

// As a daemon does. Its own file then gets the number that the streamed trace had.
SCENARIO(close_every_file) {
  { TICKLINE_SCOPE("before"); }
  while (access("trace.json", F_OK) != 0) sleep_ms(5);
  static_cast<void>(tickline::dump("dump.json"));
  sleep_ms(200);
  const int own = open("own.txt", O_WRONLY | O_CREAT, 0666);
  for (int number = 3; number < 16; ++number) dup2(own, number);
  TICKLINE_SCOPE("after");
}

SCENARIO(small_disk) {
  limit(RLIMIT_FSIZE, 20000);
  for (long index = 0; index < count; ++index) {
    TICKLINE_SCOPE("many");
  }
  std::exit(7);
}

SCENARIO(little_memory) {
  allow_more_memory(count);
  for (int index = 0; index < 10; ++index) {
    errno = EDOM;
    TICKLINE_SCOPE("one");
    if (errno != EDOM) std::abort();
  }
  say(tickline::dump("dump.json").message());
}

static const bool has_starved_scenario = add_scenario("!no_memory_from_the_start", &little_memory);
