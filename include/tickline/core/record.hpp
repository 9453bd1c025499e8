// The record format. Records hold no pointers, so they mean the same in another module or address space.
#pragma once

#include <tickline/core/atomic.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

/// The unit of the ring. A record is written when its event ends, so children come before their parent.
///
///     plain span:  {begin ticks, meta, low half of the end ticks}       both ends share their high half
///     plain mark:  {ticks, meta, its value as a signed integer}
///     extended:    {begin ticks, meta | extended_bit, slots in all}
///                  the end ticks, or a mark's value and its type; on a DSP, a span's cycles
///                  arguments, padded with zeros
struct alignas(8) slot {
  uint64_t wide;
  uint32_t meta;
  uint32_t tail;
};
static_assert(sizeof(slot) == 16, "the format needs 16-byte slots on every target");

enum class record_kind : uint32_t {
  span,
  hidden_span,  // Nests like a span and passes its invocation on, but is not drawn.
  pass,         // One pass of a loop. The lane's loop table has counted it too.
  hidden_pass,
  wait,
  invocation,
  call,       // A function that the compiler has instrumented. Its record may say `span`.
  set_aside,  // Only in a frame: core/set_aside.hpp explains it.
  instant,    // This kind and all later ones are marks, which have no duration.
  counter,
  async_begin,
  async_end,
  flow_out,
  flow_in,
  async_span,  // A scope that did not nest, at its end. Its value is its begin ticks.
               // In a frame: a device's span that has ended and waits for its place. Its lead holds its end.
  track_end,   // Not an event: what precedes it was recorded by the lane's previous owner.
};

TICKLINE_DETAIL_INLINE constexpr bool is_mark(record_kind kind) noexcept { return kind >= record_kind::instant; }

TICKLINE_DETAIL_INLINE constexpr bool is_pass(record_kind kind) noexcept {
  return (static_cast<uint32_t>(kind) | 1U) == static_cast<uint32_t>(record_kind::hidden_pass);
}
TICKLINE_DETAIL_INLINE constexpr bool is_hidden(record_kind kind) noexcept {
  return kind == record_kind::hidden_span || kind == record_kind::hidden_pass;
}

// A meta word: the kind in bits 0-3, the frame's byte offset in bits 4-13, the site's id in bits 14-30.
constexpr uint32_t kind_mask = 0xF;
constexpr uint32_t frame_mask = 0x3FF0;
constexpr uint32_t site_shift = 14;
constexpr uint32_t site_limit = uint32_t{1} << 17U;
constexpr uint32_t extended_bit = uint32_t{1} << 31U;
constexpr uint32_t depth_limit = frame_mask / sizeof(slot) + 1;

TICKLINE_DETAIL_INLINE constexpr record_kind kind_of(uint32_t meta) noexcept {
  return static_cast<record_kind>(meta & kind_mask);
}
TICKLINE_DETAIL_INLINE constexpr uint32_t site_id_of(uint32_t meta) noexcept {
  return (meta & ~extended_bit) >> site_shift;
}
TICKLINE_DETAIL_INLINE constexpr uint32_t meta_of(uint32_t site_id, record_kind kind) noexcept {
  return site_id << site_shift | static_cast<uint32_t>(kind);
}
TICKLINE_DETAIL_INLINE constexpr uint32_t low_half(uint64_t value) noexcept { return static_cast<uint32_t>(value); }
TICKLINE_DETAIL_INLINE constexpr uint32_t high_half(uint64_t value) noexcept { return low_half(value >> 32U); }
TICKLINE_DETAIL_INLINE constexpr uint64_t join_halves(uint32_t high, uint32_t low) noexcept {
  return uint64_t{high} << 32U | low;
}

/// One moment on two clocks.
struct clock_anchor {
  uint64_t ticks = 0;
  uint64_t ns = 0;
};

/// A run of slots in private memory.
struct slot_range {
  const slot* data;
  uint32_t count;
};

// Shared slots are atomic, because a reader may copy one while it is overwritten; it finds that out afterwards.
TICKLINE_DETAIL_INLINE void store_slot(slot& target, uint64_t wide, uint32_t meta, uint32_t tail) noexcept {
  store_relaxed(target.wide, wide);
  store_relaxed(target.meta, meta);
  store_relaxed(target.tail, tail);
}

TICKLINE_DETAIL_COMPACT inline void copy_slots(slot* target, const slot* source, uint32_t count) noexcept {
#if TICKLINE_DETAIL_DSP
  TICKLINE_DETAIL_ROLLED
  for (uint32_t index = 0; index < count; ++index) {
    const slot& next = source[index];
    store_slot(target[index], load_relaxed(next.wide), load_relaxed(next.meta), load_relaxed(next.tail));
  }
#else
  if (count != 0) copy_shared(target, source, count * sizeof(slot));
#endif
}

/// Cheaper than a call of memcpy. Returns the slot after the last.
TICKLINE_DETAIL_INLINE slot* copy_few_slots(slot* target, slot_range source) noexcept {
  for (const slot *next = source.data, *const end = next + source.count; next != end; ++next) {
    copy_shared(target++, next, sizeof(slot));
    signal_fence();  // Or the loop becomes that call.
  }
  return target;
}

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
