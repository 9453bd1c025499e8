#include <csignal>

#include "scenario.hpp"

namespace {

volatile bool always = true;

// The buffer is used after the call, so that the compiler can't turn this into a loop.
void recurse() {
  volatile char buffer[1024] = {};
  if (always) recurse();
  buffer[0] = buffer[1];
}

void overflow() {
  TICKLINE_SCOPE("doomed");
  recurse();
}

void record_prelude() {
  { TICKLINE_SCOPE("finished"); }
  start_blocked_thread();
}

__attribute__((no_sanitize("undefined"))) void write_to_null() {
  volatile int* volatile nowhere = nullptr;
  *nowhere = 1;  // NOLINT(clang-analyzer-core.NullDereference): the crash is the point.
}

}  // namespace

SCENARIO(null_pointer) {
  record_prelude();
  TICKLINE_SCOPE("doomed");
  write_to_null();
}

SCENARIO(call_abort) {
  record_prelude();
  TICKLINE_SCOPE("doomed");
  std::abort();
}

SCENARIO(stack_overflow) {
  record_prelude();
  overflow();
}

SCENARIO(stack_overflow_on_a_thread) {
  record_prelude();
  std::thread(overflow).join();
}

SCENARIO(crash_on_several_threads) {
  static std::atomic<int> arrived{0};
  const auto crash = [] {
    TICKLINE_SCOPE("doomed");
    for (++arrived; arrived < 3;) std::this_thread::yield();
    write_to_null();
  };
  start_busy_thread();
  std::thread(crash).detach();
  std::thread(crash).detach();
  crash();
}

SCENARIO(abort_with_a_handler) {
  std::signal(SIGABRT, [](int) { std::_Exit(42); });
  call_abort(0);
}

SCENARIO(raise_signal) {
  record_prelude();
  TICKLINE_SCOPE("doomed");
  std::raise(static_cast<int>(count));
  say("carried on");
}

SCENARIO(graceful_stop) {
  static volatile std::sig_atomic_t stopping = 0;
  std::signal(SIGTERM, [](int) { stopping = 1; });
  { TICKLINE_SCOPE("serving"); }
  std::raise(SIGTERM);
  if (stopping == 0) return;
  TICKLINE_SCOPE("cleaning up");
}

SCENARIO(crash_dump_from_code) {
  record_prelude();
  tickline::options options;
  options.crash_dump = true;
  tickline::configure(options);
  overflow();
}
