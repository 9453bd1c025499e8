// Ties each clock that a site uses to the timeline. Calibration needs no sleep: one reading is taken at a clock's first
// use and another when the trace is written, and every event lies between the two.
#pragma once

#include <tickline/clock/default.hpp>
#include <tickline/host/process.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

constexpr uint32_t os_clock_index = 0;
constexpr uint32_t native_clock_index = 1;

/// The narrowest of a few readings, since any one may be interrupted.
TICKLINE_DETAIL_COLD inline clock_anchor read_anchor(const clock_source& source) noexcept {
  clock_anchor best;
  uint64_t best_width_ns = UINT64_MAX;
  for (int attempt = source.ticks_per_second != 0 ? 1 : 5; attempt > 0; --attempt) {
    const uint64_t before_ns = monotonic_ns();
    const uint64_t ticks = source.now();
    const uint64_t width_ns = monotonic_ns() - before_ns;
    if (width_ns < best_width_ns) best = {ticks, before_ns + width_ns / 2};
    best_width_ns = smaller(best_width_ns, width_ns);
  }
  return best;
}

/// With the process's lock. Returns clock_limit when the table is full.
TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_COLD inline uint32_t find_clock(process_state& process,
                                                                      const clock_source& source) noexcept {
  if (source.origin == clock_origin::os || source.origin == clock_origin::os_instead) return os_clock_index;
  uint32_t index = native_clock_index;
  if (source.origin == clock_origin::user) {
    ++index;
    while (index < process.clock_count && process.clocks[index].source.now != source.now) ++index;
    if (index == clock_limit) return index;
  }
  clock_entry& clock = process.clocks[index];
  if (clock.first.ns == 0) {
    const clock_anchor anchor = read_anchor(source);
    clock = {source, &this_module, anchor, anchor, 0};
    store_relaxed(process.clock_count, larger(process.clock_count, index + 1));
  }
  return index;
}

/// With the process's lock. Every module can read the native clock, so it doesn't depend on the one that used it first.
TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_COLD inline clock_anchor update_anchor(process_state& process,
                                                                             uint32_t index) noexcept {
  clock_entry& clock = process.clocks[index];
  if (index == os_clock_index) {
    const uint64_t now_ns = monotonic_ns();
    clock.latest = {now_ns, now_ns};
  } else if (index == native_clock_index) {
    clock.latest = read_anchor(clock_traits<default_clock>::source());
  } else if (clock.source.now != nullptr) {
    clock.latest = read_anchor(clock.source);
  }
  return clock.latest;
}

/// The clocks' scales for one trace. A streamed trace follows drift: each batch gets the line from the last reading to
/// a new one.
class clock_calibration {
 public:
  /// With the process's lock.
  TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_COLD void update(process_state& process) noexcept {
    for (uint32_t index = native_clock_index; index < process.clock_count; ++index) {
      const clock_entry& clock = process.clocks[index];
      if (clock.first.ns == 0) continue;
      const clock_anchor now = update_anchor(process, index);
      const clock_anchor earlier = earlier_[index].ns != 0 ? earlier_[index] : clock.first;
      clock_reading& reading = readings_[index];
      const auto ticks_since = static_cast<int64_t>(now.ticks - earlier.ticks);
      if (clock.source.ticks_per_second != 0) {
        reading.scale = tick_scale(clock.first, os_clock::ticks_per_second, clock.source.ticks_per_second);
      } else if (earlier_[index].ns == 0 || (ticks_since > 0 && now.ns - earlier.ns >= shortest_baseline_ns)) {
        reading.scale = tick_scale::through(earlier, now);
        earlier_[index] = now;
      }
      if (index != native_clock_index) reading.now_ns = reading.scale.to_ns(now.ticks);
    }
  }

  [[nodiscard]] const clock_reading* readings() const noexcept { return readings_; }

 private:
  static constexpr uint64_t shortest_baseline_ns = 10'000'000;

  clock_reading readings_[clock_limit];
  clock_anchor earlier_[clock_limit];
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
