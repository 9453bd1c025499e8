// The time-stamp counter of x86-64, or the OS clock where the counter changes speed or the kernel has rejected it.
#pragma once

#include <tickline/clock/os.hpp>

// Where the runtime is compiled apart, it has this too, which would be a sixth of a traced file's compile time.
#if defined(TICKLINE_DISABLE) || (!defined(TICKLINE_SEPARATE_RUNTIME) && !defined(TICKLINE_DETAIL_LINKS_RUNTIME))
#include <tickline/clock/kernel_verdict.hpp>
#endif

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

TICKLINE_DETAIL_LOCAL bool kernel_rejects_counter() noexcept;  // NOLINT(readability-redundant-declaration)

// Integers, because the atomic built-ins take no enum.
struct counter_state {
  static constexpr uint32_t unknown = 0;
  static constexpr uint32_t invariant = 1;
  static constexpr uint32_t variable = 2;
};

TICKLINE_DETAIL_LOCAL inline uint32_t time_stamp_counter = counter_state::unknown;

TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_COLD inline uint32_t examine_time_stamp_counter() noexcept {
  // Every x86-64 processor has this leaf: it precedes the one that gives the address sizes.
  uint32_t leaf = 0x80000007;
  uint32_t power_features = 0;
  __asm__("cpuid" : "+a"(leaf), "=d"(power_features) : : "rbx", "rcx");
  store_relaxed(time_stamp_counter, counter_state::variable);  // The program's own open() may read this clock.
  const uint32_t state =
      (power_features & 0x100U) != 0 && !kernel_rejects_counter() ? counter_state::invariant : counter_state::variable;
  store_relaxed(time_stamp_counter, state);
  return state;
}

struct native_clock {
  TICKLINE_DETAIL_INLINE static bool usable() noexcept {
    const uint32_t state = load_relaxed(time_stamp_counter);
    return (state != counter_state::unknown ? state : examine_time_stamp_counter()) == counter_state::invariant;
  }

  // No fence: one would cost more than the rest of the scope, to settle a few cycles.
  TICKLINE_DETAIL_INLINE static split_ticks read() noexcept {
    split_ticks ticks{};
    __asm__ __volatile__("rdtsc" : "=a"(ticks.low), "=d"(ticks.high));
    return ticks;
  }

  TICKLINE_DETAIL_LOCAL static uint64_t now() noexcept {
    if (!usable()) return monotonic_ns();
    const split_ticks ticks = read();
    return join_halves(ticks.high, ticks.low);
  }
};

template <>
struct clock_traits<native_clock> {
  TICKLINE_DETAIL_INLINE static split_ticks fast_now() noexcept { return native_clock::read(); }
  TICKLINE_DETAIL_INLINE static uint64_t confirm(split_ticks read) noexcept {
    return native_clock::usable() ? join_halves(read.high, read.low) : monotonic_ns();
  }
  TICKLINE_DETAIL_INLINE static clock_source source() noexcept {
    return {&native_clock::now, 0, native_clock::usable() ? clock_origin::native : clock_origin::os_instead};
  }
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
