// Where a track's events are drawn. Nesting comes from the records' depths, never from their times, so it survives a
// coarse clock or one that steps back. Viewers of JSON also mis-nest spans that touch, so those get a gap.
//
// Each begin and each end on a track is one step. Knowing its steps, a span can leave a gap for every step inside it
// and after it without seeing those events. Times that have their gaps already stay as they are.
#pragma once

#include <tickline/core/config.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

/// The steps at which an event begins and ends.
struct step_range {
  uint64_t first;
  uint64_t last;
};

class spacing {
 public:
  /// A span's ceiling limits the events inside it: step N may lie at the ceiling plus N gaps at the latest.
  static constexpr uint64_t no_ceiling = uint64_t{1} << 63U;

  /// Draws after `floor_ns`.
  void start(uint64_t floor_ns, uint64_t gap_ns) noexcept {
    last_ns_ = floor_ns;
    gap_ns_ = gap_ns;
  }

  /// Moves an event's times as little as it takes. `ceiling` is that of the span around it.
  TICKLINE_DETAIL_INLINE void place(uint64_t& begin_ns, uint64_t& end_ns, step_range steps, uint64_t ceiling) noexcept {
    const uint64_t latest_ns = ceiling + gap_ns_ * steps.last;
    const uint64_t shortest_ns = gap_ns_ * (steps.last - steps.first);
    begin_ns = last_ns_ = larger(smaller(begin_ns, latest_ns - shortest_ns), last_ns_ + gap_ns_);
    end_ns = larger(smaller(end_ns, latest_ns), begin_ns + shortest_ns);
  }

  /// The ceiling of a span that has been placed.
  [[nodiscard]] TICKLINE_DETAIL_INLINE uint64_t ceiling_inside(uint64_t end_ns, uint64_t last_step) const noexcept {
    return end_ns - gap_ns_ * last_step;
  }

  TICKLINE_DETAIL_INLINE void end(uint64_t end_ns) noexcept { last_ns_ = end_ns; }

  [[nodiscard]] TICKLINE_DETAIL_INLINE uint64_t last_ns() const noexcept { return last_ns_; }
  [[nodiscard]] TICKLINE_DETAIL_INLINE uint64_t gap_ns() const noexcept { return gap_ns_; }

 private:
  uint64_t last_ns_ = 0;
  uint64_t gap_ns_ = 0;
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
