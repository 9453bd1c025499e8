// Turns an image's clock pairs into a line for each clock. A streamed trace follows drift: each batch gets the line
// from the last pair to the new one.
#pragma once

#include <tickline/clock/tick_scale.hpp>
#include <tickline/read/event_sink.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

class clock_scales {
 public:
  TICKLINE_DETAIL_COLD void update(const image_header& header) noexcept {
    lines_[os_clock_index].scale = tick_scale(header.clocks[os_clock_index].latest, 1, 1);
    for (uint32_t index = native_clock_index; index < smaller(header.clock_count, clock_limit); ++index) {
      const clock_pairs& pairs = header.clocks[index];
      if (pairs.first.ns == 0) continue;
      line& own = lines_[index];
      if (own.earlier.ns < pairs.first.ns) own.earlier = {};  // The counter has started again.
      const clock_anchor earlier = own.earlier.ns != 0 ? own.earlier : pairs.first;
      const auto ticks_since = static_cast<int64_t>(pairs.latest.ticks - earlier.ticks);
      if (pairs.ticks_per_second != 0) {
        own.scale = tick_scale(pairs.first, 1'000'000'000, pairs.ticks_per_second);
      } else if (own.earlier.ns == 0 || (ticks_since > 0 && pairs.latest.ns - earlier.ns >= shortest_baseline_ns)) {
        own.scale = tick_scale::through(earlier, pairs.latest);
        own.earlier = pairs.latest;
      }
      note_step(static_cast<uint8_t>(index), own.scale.duration_ns(1));
      if (index != native_clock_index) own.now_ns = own.scale.to_ns(pairs.latest.ticks);
    }
  }

  /// Without pairs, ticks stay as they are.
  [[nodiscard]] TICKLINE_DETAIL_INLINE const tick_scale& operator[](uint8_t clock) const noexcept {
    return lines_[clock].scale;
  }

  /// Where a scope that is still open ends. A user's clock need not keep up with the timeline's.
  [[nodiscard]] uint64_t now_ns(uint8_t clock, uint64_t os_ns) const noexcept {
    return lines_[clock].now_ns != 0 ? lines_[clock].now_ns : lines_[os_clock_index].scale.to_ns(os_ns);
  }

  /// The clock is known to move by at least so much at once.
  void note_step(uint8_t clock, uint64_t ns) noexcept {
    if (ns < least_coarse_step_ns) return;
    lines_[clock].step_ns = larger(lines_[clock].step_ns, ns);
    has_coarse_clock_ = true;
  }

  /// Looks for spans that are too short for their clock.
  TICKLINE_DETAIL_INLINE void watch(const event* spans, size_t count) noexcept {
    for (const event* span = spans; has_coarse_clock_ && span != spans + count; ++span) {
      const uint64_t step_ns = lines_[span->clock].step_ns;
      if (span->end_ns - span->begin_ns < 10 * step_ns) coarsest_step_met_ns = larger(coarsest_step_met_ns, step_ns);
    }
  }

  uint64_t coarsest_step_met_ns = 0;

 private:
  static constexpr uint64_t least_coarse_step_ns = 4;
  static constexpr uint64_t shortest_baseline_ns = 10'000'000;

  struct line {
    tick_scale scale;
    clock_anchor earlier;
    uint64_t now_ns = 0;
    uint64_t step_ns = 0;
  };

  line lines_[clock_limit];
  bool has_coarse_clock_ = false;
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
