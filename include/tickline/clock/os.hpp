// The operating system's monotonic clock: the timeline's own, and the fallback where no counter is known.
#pragma once

#include <tickline/core/site.hpp>

#if !TICKLINE_DETAIL_HOST
namespace tickline::TICKLINE_DETAIL_RELEASE::detail {
inline uint64_t monotonic_ns() noexcept { return 0; }
}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
#elif defined(_WIN32)
#include <tickline/clock/os_windows.hpp>
#else
#include <tickline/clock/os_posix.hpp>
#endif

namespace tickline::TICKLINE_DETAIL_RELEASE {

/// A clock policy that asks the operating system. It is slower than the default, and right on any hardware.
///
///     #define TICKLINE_CLOCK tickline::os_clock
struct os_clock {
  static constexpr uint64_t ticks_per_second = 1'000'000'000;

  TICKLINE_DETAIL_INLINE static uint64_t now() noexcept { return detail::monotonic_ns(); }
};

namespace detail {

template <>
inline clock_source clock_traits<os_clock>::source() noexcept {
  return {&monotonic_ns, os_clock::ticks_per_second, clock_origin::os};
}

}  // namespace detail
}  // namespace tickline::TICKLINE_DETAIL_RELEASE
