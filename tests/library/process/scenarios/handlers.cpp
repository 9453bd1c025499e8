// Programs with signal handlers and stacks of their own.
#include <pthread.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "scenario.hpp"

namespace {

struct sigaction earlier;
char* repairable = nullptr;

char* map_closed_pages(std::size_t bytes) {
  return static_cast<char*>(mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANON, -1, 0));
}

// Calls the earlier handler if there is one, and leaves to it what it can't repair.
void install_polite_handler(int number) {
  struct sigaction action {};
  action.sa_flags = SA_SIGINFO;
  action.sa_sigaction = [](int caught, siginfo_t* details, void* context) {
    const bool chains = earlier.sa_handler != SIG_DFL;
    if (chains) earlier.sa_sigaction(caught, details, context);
    if (caught != SIGSEGV) return;
    if (details->si_addr == repairable) {
      mprotect(repairable, 1, PROT_READ | PROT_WRITE);
    } else if (!chains) {
      std::signal(caught, SIG_DFL);
    }
  };
  sigaction(number, &action, &earlier);
}

void touch(volatile char* byte) { *byte = 1; }

// The kernel's frame fits, and little else. Running over its end is a fault.
void use_a_small_signal_stack() {
  constexpr std::size_t guard_bytes = 65536;
  stack_t stack{};
  stack.ss_size = std::max<std::size_t>(getauxval(AT_MINSIGSTKSZ), 4096) + 2048;
  stack.ss_size = std::min<std::size_t>(stack.ss_size, 8192);
  stack.ss_sp = map_closed_pages(2 * guard_bytes) + guard_bytes;
  if (mprotect(stack.ss_sp, guard_bytes, PROT_READ | PROT_WRITE) != 0 || sigaltstack(&stack, nullptr) != 0) _exit(1);
}

}  // namespace

SCENARIO(chain_and_repair) {
  { TICKLINE_SCOPE("before"); }
  install_polite_handler(SIGSEGV);
  repairable = map_closed_pages(1);
  for (long index = 0; index < count; ++index) {
    TICKLINE_SCOPE("touch");
    touch(repairable);
    mprotect(repairable, 1, PROT_NONE);
  }
}

SCENARIO(chain_and_crash) {
  TICKLINE_SCOPE("doomed");
  install_polite_handler(SIGSEGV);
  touch(map_closed_pages(1));
}

SCENARIO(chain_and_carry_on) {
  { TICKLINE_SCOPE("before"); }
  install_polite_handler(SIGTERM);
  std::raise(SIGTERM);
  TICKLINE_SCOPE("after");
}

SCENARIO(small_signal_stack) {
  use_a_small_signal_stack();
  TICKLINE_SCOPE("doomed", "ratio", 0.25);
  std::raise(SIGTERM);
}

SCENARIO(large_handler_beside_a_small_signal_stack) {
  use_a_small_signal_stack();
  std::signal(SIGTERM, [](int) {
    char buffer[32768];
    touch(buffer);
  });
  TICKLINE_SCOPE("one");
  std::raise(SIGTERM);
}

SCENARIO(small_stack) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, std::max<std::size_t>(16384, static_cast<std::size_t>(PTHREAD_STACK_MIN)));
  pthread_t thread{};
  const auto work = [](void* /*nothing*/) -> void* {
    char packet[2048];
    touch(packet);
    { TICKLINE_SCOPE("one", "ratio", 0.25); }
    std::exit(tickline::dump("dump.json") ? 0 : 1);
  };
  if (pthread_create(&thread, &attributes, work, nullptr) != 0) _exit(1);
  pthread_join(thread, nullptr);
}
