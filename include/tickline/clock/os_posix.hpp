// The monotonic clock of POSIX systems.
#pragma once

#include <time.h>

#include <tickline/core/config.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

inline uint64_t monotonic_ns() noexcept {
  timespec time{};
#ifdef __APPLE__
  clock_gettime(CLOCK_UPTIME_RAW, &time);  // Its CLOCK_MONOTONIC counts whole microseconds.
#else
  clock_gettime(CLOCK_MONOTONIC, &time);
#endif
  return static_cast<uint64_t>(time.tv_sec) * 1'000'000'000 + static_cast<uint64_t>(time.tv_nsec);
}

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
