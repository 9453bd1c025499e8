// How far a lane has been read, so that the next batch of a streamed trace continues it seamlessly.
#pragma once

#include <tickline/core/record.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

/// A scope that was open at the end of the last batch. Its children are written, so its begin must not move.
struct carried_scope {
  uint64_t begin_ticks;
  uint64_t measured_begin_ns;
  uint64_t placed_begin_ns;
};

/// All zeros: nothing has been read.
struct lane_progress {
  uint64_t events;       // Read or found overwritten.
  uint64_t dropped;      // The lane's count of dropped events, as far as it has been reported.
  uint64_t lost;         // Both kinds of loss together.
  uint64_t floor_ns;     // The latest time that has been given out on `track`.
  uint64_t observed_ns;  // The latest end or begin of a span that an observer has seen there.
  uint32_t track;
  uint32_t carried_count;
  carried_scope* carried;  // depth_limit of them, outermost first; null if no further batch will follow.

  [[nodiscard]] TICKLINE_DETAIL_INLINE const carried_scope* find_carried(uint32_t level,
                                                                         uint64_t begin_ticks) const noexcept {
    return level < carried_count && carried[level].begin_ticks == begin_ticks ? carried + level : nullptr;
  }
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
