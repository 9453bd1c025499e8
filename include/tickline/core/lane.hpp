// A lane is one writer's state: a stack of open scopes, and a cursor into a chunk of the ring. Open scopes live outside
// the ring, so no wrap can lose them. This file has the layout and the two fast paths; core/lane_writer.hpp the rest.
#pragma once

#include <tickline/core/record.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

/// An open scope. `meta` is zero while the frame is free.
struct alignas(8) frame {
  uint32_t begin_low;
  uint32_t begin_high;  // With extended_bit in `meta` its top bit is flipped, which fails the fast path's one check.
  uint32_t meta;
  uint32_t arguments;  // A scope's frame_arguments, a pass's loop node, or a traced call's cursor stamp.
};

constexpr uint32_t track_name_slots = 8;
constexpr uint32_t flipped_bit = uint32_t{1} << 31U;
constexpr uint64_t flipped_ticks = join_halves(flipped_bit, 0);

// On a host, each of the outer frames has an annex behind the argument stack. Values that fit go there, which spares
// them the stack's bookkeeping.
constexpr uint32_t stacked_slot_limit = 8192;
constexpr uint32_t annex_slots = 16;
constexpr uint32_t annex_count = 128;
constexpr uint32_t least_annexed_top = (depth_limit - annex_count) * sizeof(frame);
constexpr uint32_t host_argument_slots = stacked_slot_limit + annex_count * annex_slots;

/// Where a scope with extended_bit has its arguments: a first slot on the stack in the high half, and a count.
struct frame_arguments {
  static constexpr uint32_t in_annex = 0xFFFF0000;   // In place of a first slot.
  static constexpr uint32_t set_aside_bit = 0x8000;  // It fails every check of a fast path's, and of a reader's.

  TICKLINE_DETAIL_INLINE static constexpr uint32_t stacked(uint32_t first, uint32_t count = 0) noexcept {
    return first << 16U | count;
  }
  TICKLINE_DETAIL_INLINE static constexpr uint32_t annexed(uint32_t count) noexcept { return in_annex + count; }

  [[nodiscard]] TICKLINE_DETAIL_INLINE constexpr bool is_annexed() const noexcept {
    return !TICKLINE_DETAIL_DSP && word >= in_annex;
  }
  [[nodiscard]] TICKLINE_DETAIL_INLINE constexpr uint32_t count() const noexcept { return word & 0xFFFFU; }
  /// In slots from the argument stack, for the frame at `top`.
  [[nodiscard]] TICKLINE_DETAIL_INLINE constexpr uint32_t first(uint32_t top) const noexcept {
    const uint32_t annex = (top - least_annexed_top) / uint32_t{sizeof(frame)} % annex_count;
    return is_annexed() ? stacked_slot_limit + annex * annex_slots : word >> 16U;
  }

  uint32_t word;
};

TICKLINE_DETAIL_INLINE frame_arguments arguments_of(const frame& open) noexcept { return {load_own(open.arguments)}; }

constexpr uint32_t free_begin_high =
    0x7FFFFFFF;  // No clock gets this far, so a free frame fails the fast path's check.

/// Where a loop's last pass was counted, and what must be unchanged for the next to be counted there too.
struct recent_loop {
  uint32_t meta;
  uint32_t parent_meta;
  uint32_t parent_stamp;
  uint32_t node;
};

constexpr uint32_t recent_loop_count = 32;

/// Followed in memory by `frame_count` frames, the slots for arguments and, on a DSP, `loop_capacity` nodes. Only the
/// owner writes to a lane, `dropped` and `name` aside; any thread may read it.
struct lane {
  // Values of `top` that send a scope to the slow path. A full stack has run down to -sizeof(frame).
  static constexpr int32_t busy = -1;  // A record is half written: a signal handler must keep out.
  static constexpr int32_t unattached = -2;

  alignas(8) intptr_t cursor;  // From the lane to its next free slot; 0 until it has a chunk.
  alignas(8) intptr_t limit;   // From the lane to the end of its chunk.
  alignas(8) intptr_t offset;  // From the ring to the lane.
  alignas(8) int32_t top;      // The byte offset of the next free frame. It counts down, so one sign test does it all.
  int32_t skipped_top;         // `top` where the innermost scope of a category that is off began.
  uint32_t frame_count;
  uint32_t argument_capacity;
  uint32_t argument_top;
  uint32_t extra_slots;  // Slots in the current chunk that do not start an event.
  uint64_t dropped;      // Events that never reached the ring.
  uint64_t invocation;   // The invocation that the owner is working for.
  uint32_t track;        // Identifies the present owner in the trace.
  uint32_t os_thread_id;
  slot name[track_name_slots];  // Text, padded with zeros.
  uint32_t loop_offset;         // From the lane to its first node.
  uint32_t loop_capacity;
  uint32_t loop_count;
  uint32_t loop_context;         // The node of the span in which a loop was last looked up.
  alignas(8) uint32_t measured;  // From the lane to the readings of the innermost scope with metrics; 0 for none.
  int32_t loop_pages;            // A host maps the nodes at the first loop, so many 4 KiB further from the lane.
  alignas(8) recent_loop recent_loops[recent_loop_count];
};

TICKLINE_DETAIL_INLINE constexpr size_t lane_bytes(uint32_t frame_count, uint32_t argument_capacity) noexcept {
  return sizeof(lane) + frame_count * sizeof(frame) + argument_capacity * sizeof(slot);
}

TICKLINE_DETAIL_INLINE frame& frame_at(const lane& owner, uintptr_t top) noexcept {
  return *at_offset<frame>(&owner + 1, static_cast<intptr_t>(top));
}

TICKLINE_DETAIL_INLINE lane& lane_of(const frame& open, uint32_t meta) noexcept {
  return *at_offset<lane>(&open, -static_cast<intptr_t>((meta & frame_mask) + sizeof(lane)));
}

TICKLINE_DETAIL_INLINE slot* argument_stack(const lane& owner, uint32_t frame_count) noexcept {
  return at_offset<slot>(&owner, static_cast<intptr_t>(lane_bytes(frame_count, 0)));
}

TICKLINE_DETAIL_INLINE slot* annex_at(const lane& owner, uintptr_t top) noexcept {
  constexpr size_t base = lane_bytes(depth_limit, stacked_slot_limit) - size_t{least_annexed_top} * annex_slots;
  return at_offset<slot>(&owner, static_cast<intptr_t>(top * annex_slots + base));
}

TICKLINE_DETAIL_INLINE bool has_annex(uintptr_t top) noexcept {
  return !TICKLINE_DETAIL_DSP && static_cast<int32_t>(top) >= int32_t{least_annexed_top};
}

/// `top` when no scope is open.
TICKLINE_DETAIL_INLINE constexpr uint32_t outermost_top(uint32_t frame_count) noexcept {
  return (frame_count - 1) * uint32_t{sizeof(frame)};
}

/// A clock reading in halves: x86 delivers it so, and joining them would cost two instructions a read.
struct split_ticks {
  uint32_t low;
  uint32_t high;
};

TICKLINE_DETAIL_INLINE constexpr split_ticks split(uint64_t ticks) noexcept {
  return {low_half(ticks), high_half(ticks)};
}

// The stores are releases, so a reader that sees this frame also sees the record of the frame that was here before.
TICKLINE_DETAIL_INLINE void fill_frame(frame& opened, uint32_t meta, split_ticks begin) noexcept {
  store_release(opened.begin_low, begin.low);
  store_release(opened.begin_high, begin.high);
  store_release(opened.meta, meta);
}

/// Marks the frame as extended, which keeps the plain paths off it.
TICKLINE_DETAIL_INLINE void fill_flipped_frame(frame& opened, uint32_t meta, split_ticks begin) noexcept {
  fill_frame(opened, meta | extended_bit, {begin.low, begin.high ^ flipped_bit});
}

TICKLINE_DETAIL_INLINE void store_ticks(slot& target, split_ticks ticks) noexcept {
#ifdef __x86_64__
  copy_shared(&target, &ticks.low, sizeof ticks.low);
  copy_shared(reinterpret_cast<char*>(&target) + sizeof ticks.low, &ticks.high, sizeof ticks.high);
#else
  store_relaxed(target.wide, join_halves(ticks.high, ticks.low));
#endif
}

/// Takes the frame before it is filled, so that a scope in a signal handler goes below it.
TICKLINE_DETAIL_INLINE void reserve_frame(lane& owner, uintptr_t top) noexcept {
  store_release(owner.top, static_cast<int32_t>(top - sizeof(frame)));
  signal_fence();
}

TICKLINE_DETAIL_INLINE void mark_busy(lane& owner) noexcept {
  store_relaxed(owner.top, lane::busy);
  signal_fence();
}

TICKLINE_DETAIL_INLINE uint64_t own_begin_ticks(const frame& open) noexcept {
#ifdef TICKLINE_DETAIL_THREAD_SANITIZER
  return join_halves(load_own(open.begin_high), load_own(open.begin_low));
#else
  uint64_t ticks = 0;
  __builtin_memcpy(&ticks, &open, sizeof ticks);
  return ticks;
#endif
}

/// Writes the frame at `top` as a plain record and leaves the lane busy. Fails, having written nothing, if the record
/// must be extended or the chunk is full.
TICKLINE_DETAIL_INLINE bool try_record_frame(lane& owner, uintptr_t top, split_ticks end) noexcept {
  frame& open = frame_at(owner, top);
  if (TICKLINE_DETAIL_UNLIKELY(load_own(open.begin_high) != end.high)) return false;
  mark_busy(owner);
  const intptr_t cursor = load_own(owner.cursor);
  if (TICKLINE_DETAIL_UNLIKELY(cursor >= load_own(owner.limit))) return false;
  store_slot(*at_offset<slot>(&owner, cursor), own_begin_ticks(open), load_own(open.meta), end.low);
  store_release(owner.cursor, cursor + intptr_t{sizeof(slot)});
  return true;
}

/// Turns `high` into another number if a scope is open inside the one at `top`, and that number back into `high`. So
/// the check of the high halves also finds a scope that ends out of order, for one more instruction instead of three.
/// Before the deepest frame lie other bytes of the lane's, which at worst send it to the slow path.
TICKLINE_DETAIL_INLINE uint32_t mix_inner_frame(const lane& owner, uintptr_t top, uint32_t high) noexcept {
  return high ^ load_own((&frame_at(owner, top))[-1].meta);
}

/// Its `arguments` go too, so that the next scope here is not taken for an annexed one.
TICKLINE_DETAIL_INLINE void clear_meta(frame& ended) noexcept {
  if constexpr (sizeof(void*) == 8) {
    store_release(*at_offset<uint64_t>(&ended, offsetof(frame, meta)), 0);
  } else {
    store_release(ended.meta, 0);
    if (!TICKLINE_DETAIL_DSP) store_release(ended.arguments, 0);
  }
}

TICKLINE_DETAIL_INLINE void clear_frame(frame& ended) noexcept {
  clear_meta(ended);
  store_release(ended.begin_high, free_begin_high);
}

/// Frees the frame at `top`, and ends the busy state.
TICKLINE_DETAIL_INLINE void free_frame(lane& owner, uintptr_t top) noexcept {
  clear_frame(frame_at(owner, top));
  store_release(owner.top, static_cast<int32_t>(top));
}

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
