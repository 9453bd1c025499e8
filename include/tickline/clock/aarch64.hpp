// The virtual counter of AArch64, which runs at one fixed rate on all cores.
#pragma once

#include <tickline/clock/os.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

/// Without an `isb`, the processor may read the counter as far ahead of earlier instructions as its out-of-order window
/// reaches, as it may an unfenced `rdtsc`. That moves a span's edge by about one cache miss at most, and nesting never
/// depends on times. An `isb` would drain the pipeline twice in every scope, and so slow the code that is measured.
struct native_clock {
  TICKLINE_DETAIL_INLINE static uint64_t now() noexcept {
    uint64_t ticks = 0;
    __asm__ __volatile__("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
  }
};

// The rate is measured, because firmware has been known to leave cntfrq_el0 wrong.
template <>
inline clock_source clock_traits<native_clock>::source() noexcept {
  return {&read, 0, clock_origin::native};
}

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
