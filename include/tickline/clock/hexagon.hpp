// Hexagon's two counters. utimer runs at one rate, through sleep, so it places spans. upcycle follows the core's
// frequency, so it says what they cost.
#pragma once

#include <tickline/core/site.hpp>

#define TICKLINE_DETAIL_UTIMER "c31:30"
#define TICKLINE_DETAIL_UPCYCLE "c15:14"

namespace tickline::TICKLINE_DETAIL_RELEASE {
namespace detail {

struct native_clock {
  static constexpr uint64_t ticks_per_second = 19'200'000;

  TICKLINE_DETAIL_INLINE static uint64_t now() noexcept {
    uint64_t ticks = 0;
    __asm__ __volatile__("%0 = " TICKLINE_DETAIL_UTIMER : "=r"(ticks));
    return ticks;
  }

  TICKLINE_DETAIL_INLINE static uint64_t cycles() noexcept {
    uint64_t count = 0;
    __asm__ __volatile__("%0 = " TICKLINE_DETAIL_UPCYCLE : "=r"(count));
    return count;
  }
};

}  // namespace detail

/// On the DSP: utimer, with upcycle for each span's cycles.
///
///     tickline::basic_scope<tickline::default_clock> scope(name);
using default_clock = detail::native_clock;

}  // namespace tickline::TICKLINE_DETAIL_RELEASE
