// How far each lane has been read, so that the next batch of a streamed trace continues it seamlessly.
#pragma once

#include <tickline/memory/key_table.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

/// Its first key is the lane's offset. All zeros: nothing has been read.
struct lane_progress {
  keyed key;
  uint64_t events;       // Read or found overwritten.
  uint64_t dropped;      // The lane's count of dropped events, as far as it has been reported.
  uint64_t floor_ns;     // The latest time that has been drawn on `track`.
  uint64_t observed_ns;  // The latest end or begin of a span that has been measured there.
  uint32_t track;
  uint32_t carried_count;
  bool shown;  // Something has been drawn there.
};

/// A scope that was open at the end of the last batch. Its children are written, so its begin must not move. Its keys
/// are the id of its lane's progress, and its depth.
struct carried_scope {
  keyed key;
  uint64_t begin_ticks;
  uint64_t begin_ns;
  uint64_t drawn_begin_ns;
};

struct progress_table {
  [[nodiscard]] lane_progress& at(uint32_t id) const noexcept { return lanes.at<lane_progress>(id); }

  [[nodiscard]] TICKLINE_DETAIL_NOINLINE const carried_scope* find_carried(uint32_t id, uint32_t depth) const noexcept {
    return id != 0 && depth < at(id).carried_count ? &carried.at<carried_scope>(carried.find(id, depth)) : nullptr;
  }

  [[nodiscard]] bool usable() const noexcept { return lanes.usable() && carried.usable(); }
  bool copy(const progress_table& source) noexcept { return lanes.copy(source.lanes) && carried.copy(source.carried); }

  key_table lanes{sizeof(lane_progress), UINT32_MAX / 2};
  key_table carried{sizeof(carried_scope), UINT32_MAX / 2};
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
