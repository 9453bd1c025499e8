// The virtual counter of AArch64, which runs at one fixed rate on all cores.
#pragma once

#include <tickline/clock/os.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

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
