#pragma once

#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include <tickline/tickline.hpp>

// SCENARIO(name) { ... } is the body of the program when it is run as `scenarios name [COUNT]`.
#define SCENARIO(name)                                                   \
  static void name(long count);                                          \
  static const bool name##_is_registered = add_scenario(#name, &(name)); \
  static void name([[maybe_unused]] long count)

bool add_scenario(const char* name, void (*body)(long count)) noexcept;

// One file a platform defines these.
void set_os_thread_name(const char* name);
void run_on_a_large_stack(void (*body)(long count), long count);

// Tells the test, which reads stdout while the program runs.
inline void say(const char* line) {
  std::puts(line);
  std::fflush(stdout);
}

inline void sleep_ms(long duration_ms) { std::this_thread::sleep_for(std::chrono::milliseconds(duration_ms)); }

[[noreturn]] inline void hang() {
  for (;;) sleep_ms(1000);
}

inline void wait_for(const std::atomic<bool>& flag) {
  while (!flag) sleep_ms(1);
}

// Starts a thread that records until the process ends, and returns once it has begun.
inline void start_busy_thread() {
  std::atomic<bool> begun{false};
  std::thread([&begun] {
    TICKLINE_SCOPE("busy thread");
    begun = true;
    for (long turn = 0;; ++turn) {
      TICKLINE_SCOPE("turn", "number", turn);
      TICKLINE_SCOPE("step");
      if (turn % 500 == 499) sleep_ms(1);  // Or a streamed file would soon be too large to check.
    }
  }).detach();
  wait_for(begun);
}

// Starts a thread that waits for ever inside a scope, and returns once it does.
inline void start_blocked_thread() {
  std::atomic<bool> begun{false};
  std::thread([&begun] {
    TICKLINE_SCOPE("blocked thread", "waits for", "nothing");
    begun = true;
    hang();
  }).detach();
  wait_for(begun);
}
