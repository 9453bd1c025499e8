// Finds one moment in a running lane: the records before it, and exactly the scopes that were open at it.
//
// The stack can't be copied in an instant, so the cut is bracketed: position, stack, position. The records between the
// two positions tell which frames changed meanwhile, and the moment is moved to where the others are the whole stack.
#pragma once

#include <tickline/core/lane_writer.hpp>
#include <tickline/timeline/record_reader.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

struct track_identity {
  uint32_t id = 0;
  uint32_t os_thread_id = 0;  // 0 for a track that is no thread.
  slot name_slots[track_name_slots] = {};

  [[nodiscard]] text name() const noexcept {
    const text padded(reinterpret_cast<const char*>(name_slots), sizeof name_slots);
    return padded.first(padded.find('\0'));
  }
};

/// A lane, and how large it is known to be. For a capture, the importer has checked both sizes against the file's.
struct lane_view {
  const lane* source;
  uint32_t frame_count;
  uint32_t argument_capacity;

  /// Depth 0 is outermost. A damaged record can give any depth up to depth_limit.
  [[nodiscard]] TICKLINE_DETAIL_INLINE uint32_t depth_of(uint32_t meta) const noexcept {
    return (frame_count - 1 - (meta & frame_mask) / uint32_t{sizeof(frame)}) % depth_limit;
  }
};

struct open_frame {
  uint64_t begin_ticks;
  const slot* arguments;
  uint32_t argument_count;
  uint32_t meta;
};

constexpr uint32_t stacked_slot_limit = 8192;

// NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): take() fills as much of the arrays as is then read.
class lane_cut {
 public:
  /// Leaves `reader` at the cut. It waits for nobody, and fails only on a damaged capture or if the whole ring is
  /// overwritten during every one of many attempts.
  TICKLINE_DETAIL_COLD bool take(const lane_view& view, record_reader& reader) noexcept {
    for (int attempt = 0; attempt < 1000; ++attempt) {
      if (try_take(view, reader)) return true;
    }
    return false;
  }

  track_identity track;
  uint32_t open_count = 0;
  open_frame open[depth_limit];  // Outermost first.

 private:
  bool try_take(const lane_view& view, record_reader& reader) noexcept {
    const lane& source = *view.source;
    lane_position before;
    lane_position after;
    track.id = load_acquire(source.track);
    if (!reader.find_end(source, before)) return false;
    const int32_t top = load_acquire(source.top);
    copy_frames(view, top);
    track.os_thread_id = load_relaxed(source.os_thread_id);
    copy_slots(track.name_slots, source.name, track_name_slots);
    acquire_fence();
    forget_ended_frames(view);
    if (!reader.find_end(source, after) || load_acquire(source.track) != track.id || !reader.seek(before)) return false;

    const uint64_t events_before_copy = reader.events_before();
    if (top == lane::busy) forget_recorded_frame(view, reader.previous());
    if (!reader.seek(after)) return false;
    uint64_t cut = events_before_copy;
    for (uint32_t shallowest = open_count + 1; reader.events_before() > events_before_copy;) {
      const slot* const record = reader.previous();
      if (record == nullptr) return false;
      if (kind_of(record->meta) == record_kind::track_end || view.depth_of(record->meta) >= shallowest) continue;
      open_count = shallowest = view.depth_of(record->meta);
      cut = reader.events_before() + 1;
    }
    if (!reader.seek(after)) return false;
    while (reader.events_before() > cut) {
      if (reader.previous() == nullptr) return false;
    }
    return true;
  }

  void copy_frames(const lane_view& view, int32_t top) noexcept {
    const slot* const stacked = argument_stack(*view.source, view.frame_count);
    uint32_t copied = 0;
    for (open_count = 0; open_count < view.frame_count; ++open_count) {
      const uint32_t offset = outermost_top(view.frame_count - open_count);
      const frame& source = frame_at(*view.source, offset);
      const uint32_t meta = load_acquire(source.meta);
      if (meta == 0 || static_cast<int32_t>(offset) <= top) return;
      open_frame& copy = open[open_count];
      copy = {begin_ticks_of(load_relaxed(source.begin_low), load_relaxed(source.begin_high), meta), nullptr, 0, meta};
      const uint32_t arguments =
          (meta & extended_bit) != 0 && !is_pass(kind_of(meta)) ? load_relaxed(source.arguments) : 0;
      const uint32_t first = arguments >> 16U;
      const uint32_t count = arguments & 0xFFFFU;
      if (count > chunk_slots || first + count > view.argument_capacity || copied + count > stacked_slot_limit)
        continue;
      copy_slots(arguments_ + copied, stacked + first, count);
      copy.arguments = arguments_ + copied;
      copy.argument_count = count;
      copied += count;
    }
  }

  /// A pass or a short call ends without a record, and then the frames copied after it may not be its children.
  void forget_ended_frames(const lane_view& view) noexcept {
    for (uint32_t level = 0; level < open_count; ++level) {
      const frame& source = frame_at(*view.source, outermost_top(view.frame_count - level));
      const uint32_t meta = load_acquire(source.meta);
      const uint64_t begin_ticks =
          begin_ticks_of(load_acquire(source.begin_low), load_acquire(source.begin_high), meta);
      if (meta != open[level].meta || begin_ticks != open[level].begin_ticks) open_count = level;
    }
  }

  /// While a lane is busy, a scope can be in the ring already and on the stack still.
  void forget_recorded_frame(const lane_view& view, const slot* newest) noexcept {
    if (newest == nullptr) return;
    const uint32_t depth = view.depth_of(newest->meta);
    if (depth < open_count && open[depth].begin_ticks == newest->wide &&
        (open[depth].meta | extended_bit) == (newest->meta | extended_bit)) {
      open_count = depth;
    }
  }

  slot arguments_[stacked_slot_limit];
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
