// Finds one moment in a running lane: the records before it, and exactly the scopes that were open at it.
//
// The stack can't be copied in an instant, so the cut is bracketed: position, stack, position. The records between the
// two positions tell which frames changed meanwhile, and the moment is moved to where the others are the whole stack.
#pragma once

#include <tickline/read/chunk_copy.hpp>
#include <tickline/read/event_sink.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

struct open_frame {
  uint64_t begin_ticks;
  uint32_t first_argument;
  uint32_t argument_count;
  uint32_t meta;
};

// NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): take() fills as much of the arrays as is then read.
class lane_cut {
 public:
  explicit lane_cut(const trace_image& image) noexcept : image_(image) {}

  /// It waits for nobody, and fails only on a damaged image or if the whole ring is overwritten during every one of
  /// many attempts.
  TICKLINE_DETAIL_COLD bool take(const lane& source) noexcept {
    for (int attempt = 0; attempt < 1000; ++attempt) {
      if (try_take(source)) return true;
    }
    return false;
  }

  track_identity track;
  lane_position end;    // At or after the cut.
  uint64_t events = 0;  // Before the cut, overwritten ones included.
  uint32_t open_count = 0;
  uint32_t argument_count = 0;
  open_frame open[depth_limit];  // Outermost first.
  slot arguments[host_argument_slots];

 private:
  TICKLINE_DETAIL_COLD bool try_take(const lane& source) noexcept {
    lane_position before;
    track.id = load_acquire(source.track);
    if (!find_end(source, before)) return false;
    const int32_t top = load_acquire(source.top);
    copy_frames(source, top);
    track.os_thread_id = load_relaxed(source.os_thread_id);
    copy_slots(track.name_slots, source.name, track_name_slots);
    acquire_fence();
    forget_ended_frames(source);
    if (!find_end(source, end) || load_acquire(source.track) != track.id || !seek(before)) return false;

    const uint64_t events_before_copy = events = events_before_;
    if (top == lane::busy) forget_recorded_frame(previous_event());
    if (!seek(end)) return false;
    for (uint32_t shallowest = open_count + 1; events_before_ > events_before_copy;) {
      const slot* const record = previous_event();
      if (record == nullptr) return false;
      if (depth_in(image_.frame_count, record->meta) >= shallowest) continue;
      open_count = shallowest = depth_in(image_.frame_count, record->meta);
      events = events_before_ + 1;
    }
    return true;
  }

  /// Where the owner will write next. Fails if it is just changing chunks.
  TICKLINE_DETAIL_COLD bool find_end(const lane& source, lane_position& found) const noexcept {
    found = {};
    const intptr_t before = load_acquire(source.cursor);
    if (before == 0) return true;
    const auto from_ring = static_cast<uintptr_t>(offset_between(image_.bytes.data, &source));
    const uintptr_t start = (from_ring + static_cast<uintptr_t>(before) - 1) & (image_.offset_mask - (chunk_bytes - 1));
    found.chunk_offset = static_cast<intptr_t>(start);
    const auto* const current = image_.bytes.find<chunk>(found.chunk_offset);
    if (current == nullptr) return false;
    found.generation = generation_of(load_acquire(current->state));
    // Only a cursor that is read after the generation is known to belong to it.
    const uintptr_t used_bytes =
        (from_ring + static_cast<uintptr_t>(load_acquire(source.cursor)) - start - offsetof(chunk, records)) &
        image_.offset_mask;
    found.used_slots = static_cast<uint32_t>(used_bytes / sizeof(slot));
    return used_bytes <= chunk_slots * sizeof(slot);
  }

  /// Fails if that part of the ring has been overwritten.
  TICKLINE_DETAIL_COLD bool seek(lane_position position) noexcept {
    chunk_part part{position};
    previous_ = {};
    records_left_ = 0;
    events_before_ = 0;
    if (position.chunk_offset == 0) return true;
    if (!copy_chunk(image_, part, previous_, records_.own_copy)) return false;
    records_.find(image_, records_.own_copy, part.used_slots, chunk_slots);
    records_left_ = records_.count;
    events_before_ = part.first_event + records_.events;
    return true;
  }

  /// Steps back over one event; null at the oldest one that is left.
  TICKLINE_DETAIL_COLD const slot* previous_event() noexcept {
    for (size_t chunks_left = image_.bytes.size / chunk_bytes; chunks_left != 0; --chunks_left) {
      while (records_left_ != 0) {
        if (records_.levels[--records_left_] == chunk_records::track_end_level) continue;
        --events_before_;
        return records_.at(records_left_);
      }
      const uint64_t expected = events_before_;
      if (previous_.chunk_offset == 0 || !seek(previous_) || events_before_ != expected) break;
    }
    return nullptr;
  }

  TICKLINE_DETAIL_COLD void copy_frames(const lane& source, int32_t top) noexcept {
    const slot* const stacked = argument_stack(source, image_.frame_count);
    argument_count = 0;
    for (open_count = 0; open_count < image_.frame_count; ++open_count) {
      const uint32_t offset = outermost_top(image_.frame_count - open_count);
      const frame& live = frame_at(source, offset);
      const uint32_t meta = load_acquire(live.meta);
      if (meta == 0 || static_cast<int32_t>(offset) <= top) return;
      open_frame& copy = open[open_count];
      copy = {begin_ticks_of(load_relaxed(live.begin_low), load_relaxed(live.begin_high), meta), argument_count, 0,
              meta};
      const uint32_t range = (meta & extended_bit) != 0 && !is_pass(kind_of(meta)) ? load_relaxed(live.arguments) : 0;
      const uint32_t first = frame_arguments{range}.first(offset);
      const uint32_t count = frame_arguments{range}.count();
      if (count > chunk_slots || larger(first, argument_count) + count > image_.argument_capacity) continue;
      copy_slots(arguments + argument_count, stacked + first, count);
      copy.argument_count = count;
      argument_count += count;
    }
  }

  /// A pass or a short call ends without a record, and then the frames copied after it may not be its children.
  TICKLINE_DETAIL_COLD void forget_ended_frames(const lane& source) noexcept {
    for (uint32_t level = 0; level < open_count; ++level) {
      const frame& live = frame_at(source, outermost_top(image_.frame_count - level));
      const uint32_t meta = load_acquire(live.meta);
      const uint64_t begin_ticks = begin_ticks_of(load_acquire(live.begin_low), load_acquire(live.begin_high), meta);
      if (meta != open[level].meta || begin_ticks != open[level].begin_ticks) open_count = level;
    }
  }

  /// While a lane is busy, a scope can be in the ring already and on the stack still.
  TICKLINE_DETAIL_COLD void forget_recorded_frame(const slot* newest) noexcept {
    if (newest == nullptr) return;
    const uint32_t depth = depth_in(image_.frame_count, newest->meta);
    if (depth < open_count && open[depth].begin_ticks == newest->wide &&
        (open[depth].meta | extended_bit) == (newest->meta | extended_bit)) {
      open_count = depth;
    }
  }

  const trace_image& image_;
  lane_position previous_;
  uint64_t events_before_ = 0;
  uint32_t records_left_ = 0;
  chunk_records records_;
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
