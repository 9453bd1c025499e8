// The macros of a file that includes this are timed in microseconds, which it sets by hand.
#pragma once

#include <atomic>
#include <cstdint>

struct scripted_clock {
  static constexpr std::uint64_t ticks_per_second = 1'000'000;
  static inline std::atomic<std::uint64_t> ticks{0};
  static std::uint64_t now() { return ticks; }
};

#define TICKLINE_CLOCK scripted_clock
#include <tickline/tickline.hpp>
