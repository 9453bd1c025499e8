// The operating system's monotonic clock: the timeline's own, and the fallback where no counter is known.
#pragma once

#include <time.h>

#include <tickline/core/site.hpp>

namespace tickline {

/// A clock policy that asks the operating system. It is slower than the default, and right on any hardware.
///
///     #define TICKLINE_CLOCK tickline::os_clock
struct os_clock {
  static constexpr uint64_t ticks_per_second = 1'000'000'000;

  static uint64_t now() noexcept {
    timespec time{};
    clock_gettime(CLOCK_MONOTONIC, &time);
    return static_cast<uint64_t>(time.tv_sec) * ticks_per_second + static_cast<uint64_t>(time.tv_nsec);
  }
};

namespace detail {

inline uint64_t monotonic_ns() noexcept { return os_clock::now(); }

template <>
inline clock_source clock_traits<os_clock>::source() noexcept {
  return {&monotonic_ns, os_clock::ticks_per_second, clock_origin::os};
}

}  // namespace detail
}  // namespace tickline
