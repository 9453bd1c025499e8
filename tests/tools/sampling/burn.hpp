#pragma once

#include <cstdint>
#include <ctime>

inline std::int64_t processor_ns() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec * 1'000'000'000 + now.tv_nsec;
}

// Computes in the caller's own code for so much of the thread's processor time.
__attribute__((always_inline)) inline void burn(int ms) {
  for (const std::int64_t end_ns = processor_ns() + ms * std::int64_t{1'000'000}; processor_ns() < end_ns;) {
    std::uint64_t value = 1;
    for (int step = 0; step < 100'000; ++step) {
      value = value * 3 + 1;
      asm volatile("" : "+r"(value));
    }
  }
}
