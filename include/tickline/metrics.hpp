// Metrics for TICKLINE_SCOPE_WITH and tickline::basic_scope, which record how much each has grown over the span.
//
//     tickline::basic_scope<tickline::default_clock, tickline::thread_cpu_time, tickline::cpu_cycles> scope("blur");
//
// A metric is any type with a `name` and a `read()` that never falls:
//
//     struct tiles { static constexpr const char* name = "tiles"; static uint64_t read() { return tiles_done; } };
#pragma once

#include <tickline/host/platform/thread_counters.hpp>
#include <tickline/tickline.hpp>

// Takes the parentheses off a list, if it has any.
#define TICKLINE_DETAIL_MARKED(...) TICKLINE_DETAIL_MARKED __VA_ARGS__
#define TICKLINE_DETAIL_NOT_TICKLINE_DETAIL_MARKED
#define TICKLINE_DETAIL_UNMARK(...) TICKLINE_DETAIL_NOT_##__VA_ARGS__
#define TICKLINE_DETAIL_EXPAND_AND_UNMARK(...) TICKLINE_DETAIL_UNMARK(__VA_ARGS__)
#define TICKLINE_DETAIL_LIST(list) TICKLINE_DETAIL_EXPAND_AND_UNMARK(TICKLINE_DETAIL_MARKED list)

#if TICKLINE_DETAIL_MACROS_ARE_OFF
#define TICKLINE_DETAIL_SCOPE_WITH(id, metrics, ...)                         \
  TICKLINE_DETAIL_CHECK_AND_IGNORE(TICKLINE_DETAIL_HAS_LITERAL(__VA_ARGS__), \
                                   sizeof(void (*)(TICKLINE_DETAIL_LIST(metrics))), __VA_ARGS__)
#else
#define TICKLINE_DETAIL_SCOPE_WITH(id, metrics, ...)                                                                \
  [[maybe_unused]] const ::tickline::detail::immovable &TICKLINE_DETAIL_JOIN(                                       \
      tickline_site_, id) = TICKLINE_DETAIL_USE_SITE(TICKLINE_DETAIL_CPU, TICKLINE_DETAIL_HAS_LITERAL(__VA_ARGS__), \
                                                     TICKLINE_DETAIL_PLACE(TICKLINE_DETAIL_FIRST(__VA_ARGS__))),    \
                      &TICKLINE_DETAIL_GUARD(tickline_scope_, id) =                                                 \
                          ::tickline::detail::scope_guard<TICKLINE_CLOCK, TICKLINE_DETAIL_LIST(metrics)>(           \
                              TICKLINE_DETAIL_USE(id).word == ::tickline::detail::site::off                         \
                                  ? ::tickline::detail::open_scope{}                                                \
                                  : ::tickline::detail::begin_measured<TICKLINE_CLOCK>(                             \
                                        *TICKLINE_DETAIL_USE(id).where, __builtin_FUNCTION(), __VA_ARGS__))
#endif

/// TICKLINE_SCOPE with a metric, or with several in parentheses.
///
///     TICKLINE_SCOPE_WITH(tickline::thread_cpu_time, "blur", "rows", rows);
///     TICKLINE_SCOPE_WITH((tickline::cpu_cycles, tickline::cache_misses), "gather");
#define TICKLINE_SCOPE_WITH(metrics, ...) TICKLINE_DETAIL_WITH_ID(TICKLINE_DETAIL_SCOPE_WITH, metrics, __VA_ARGS__)

namespace tickline::TICKLINE_DETAIL_RELEASE {
namespace detail {

template <class Clock, class... Pairs>
TICKLINE_DETAIL_INLINE open_scope begin_measured(site& where, const char* function, const char* /*name*/,
                                                 const Pairs&... pairs) noexcept {
  return recorder<Clock, cpu_category, record_kind::span>::with_own_keys(where, function, nullptr, pairs...);
}

}  // namespace detail

/// What a metric's read() returns when it has no reading. The span then says "unavailable".
///
///     static uint64_t read() { return sensor.ready() ? sensor.joules() : tickline::unavailable; }
TICKLINE_DETAIL_LOCAL inline constexpr uint64_t unavailable = detail::no_reading;

/// The time for which the thread was running, in user and kernel mode.
struct thread_cpu_time {
  static constexpr const char* name = "cpu_time_ns";
  static uint64_t read() noexcept { return detail::read_thread_cpu_ns(); }
};

/// This and the next two are Linux's perf_event counters, for the thread and in user mode.
struct cpu_cycles {
  static constexpr const char* name = "cycles";
  static uint64_t read() noexcept { return detail::read_counter<detail::counter::cycles>(name); }
};

struct cpu_instructions {
  static constexpr const char* name = "instructions";
  static uint64_t read() noexcept { return detail::read_counter<detail::counter::instructions>(name); }
};

struct cache_misses {
  static constexpr const char* name = "cache_misses";
  static uint64_t read() noexcept { return detail::read_counter<detail::counter::cache_misses>(name); }
};

/// The faults of the thread, with those that the kernel takes on its behalf.
struct page_faults {
  static constexpr const char* name = "page_faults";
  static uint64_t read() noexcept { return detail::read_page_faults(); }
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE
