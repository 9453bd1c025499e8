// Metrics for tickline::basic_scope, which records how much each has grown over the span.
//
//     tickline::basic_scope<tickline::default_clock, tickline::thread_cpu_time, tickline::cpu_cycles> scope("blur");
//
// A metric is any type with a `name` and a `read()` that never falls:
//
//     struct tiles { static constexpr const char* name = "tiles"; static uint64_t read() { return tiles_done; } };
#pragma once

#include <tickline/host/platform/thread_counters.hpp>
#include <tickline/tickline.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE {

/// What a metric's read() returns when it has no reading. The span then says "unavailable".
///
///     static uint64_t read() { return sensor.ready() ? sensor.joules() : tickline::unavailable; }
TICKLINE_DETAIL_LOCAL inline constexpr uint64_t unavailable = detail::no_reading;

/// The time for which the thread was running, in user and kernel mode.
struct thread_cpu_time {
  static constexpr const char* name = "cpu_time_ns";
  static uint64_t read() noexcept { return detail::read_thread_cpu_ns(); }
};

/// This and the next three are Linux's perf_event counters, for the thread and in user mode.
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

struct page_faults {
  static constexpr const char* name = "page_faults";
  static uint64_t read() noexcept { return detail::read_counter<detail::counter::page_faults>(name); }
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE
