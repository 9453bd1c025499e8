// The DSP's side of core/bare_values.hpp. Only numbers have a fast path, which plain stores let the compiler pack.
#pragma once

#include <tickline/core/bare_values.hpp>
#include <tickline/core/lane_writer.hpp>
#include <tickline/hexagon/dsp/fast_paths.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

template <class Clock, class... Stored>
TICKLINE_DETAIL_INLINE scope_handle begin_bare_slowly(uint32_t word, Stored... values) noexcept {
  const auto now = clock_traits<Clock>::source().now;
  if constexpr ((is_same<Stored, uint64_t> && ...)) {
    const uint64_t padded[] = {values..., 0};
    return slow_handle_of(
        begin_packed(word, now, {reinterpret_cast<const slot*>(padded), (sizeof...(Stored) + 1) / 2}));
  } else {
    return slow_handle_of(begin_packed(word, now, bare_list(values...).packed()));
  }
}

template <class Clock, class... Stored>
TICKLINE_DETAIL_INLINE scope_handle begin_bare(uint32_t word, Stored... values) noexcept {
  return begin_bare_slowly<Clock>(word, values...);
}

template <class Clock, uint32_t Count, class... Stored>
TICKLINE_DETAIL_INLINE bool try_begin_numbers(uint32_t word, scope_handle& begun, Stored... values) noexcept {
  const found_lane found = find_lane();
  const uint32_t meta = word | found.top;
  if (!TICKLINE_DETAIL_UNLIKELY(static_cast<int32_t>(meta) < 0 ||
                                found.owner->argument_top > capture_argument_slots - Count)) {
    lane& owner = *found.owner;
    const uint32_t first = owner.argument_top;
    frame& opened = frame_at(owner, found.top);
    auto* next = reinterpret_cast<any_word*>(argument_stack(owner, capture_frame_count) + first);
    ((*next++ = values), ...);
    if constexpr (sizeof...(Stored) % 2 != 0) *next = 0;
    owner.argument_top = first + Count;
    owner.top = static_cast<int32_t>(found.top - sizeof(frame));
    opened.arguments = frame_arguments::stacked(first, Count);
    wide_begin(opened) = Clock::now() ^ flipped_ticks;
    annex_of(opened).begin_cycles = cycle_counter<Clock>::read();
    signal_fence();  // A host may be watching.
    opened.meta = meta | extended_bit;
    __builtin_assume(found.owner != nullptr);
    begun = handle_of({found.owner, found.top});
    return true;
  }
  return false;
}

template <class Clock, uint32_t Count>
TICKLINE_DETAIL_INLINE void end_bare(scope_handle handle) noexcept {
  if (TICKLINE_DETAIL_UNLIKELY(high_half(handle) == 0)) return;
  const uint64_t cycles = cycle_counter<Clock>::read();
  const uint64_t ticks = Clock::now();
  lane& owner = *at_offset<lane>(nullptr, static_cast<intptr_t>(high_half(handle)));
  const uint32_t top = low_half(handle);
  frame& open = frame_at(owner, top);
  const intptr_t next = owner.cursor + intptr_t{(2 + Count) * sizeof(slot)};
  const uint32_t meta = open.meta;
  const uint32_t first = arguments_of(open).first(top);
  // TICKLINE_NEXT leaves a frame with no arguments.
  if (TICKLINE_DETAIL_UNLIKELY(Count == varying_count || ((arguments_of(open).count() ^ Count) |
                                                          static_cast<uint32_t>(owner.limit - next) >> 31U) != 0)) {
    return end_slowly({&owner, top}, ticks, {});
  }
  auto* const record = at_offset<any_word>(&owner, owner.cursor);
  const auto* const stacked = reinterpret_cast<const any_word*>(argument_stack(owner, capture_frame_count) + first);
  owner.top = lane::busy;
  owner.argument_top = first;
  owner.extra_slots += 1 + Count;
  record[0] = wide_begin(open) ^ flipped_ticks;
  record[1] = join_halves(2 + Count, meta);
  record[2] = ticks;
  record[3] = cycles - annex_of(open).begin_cycles;
  for (uint32_t index = 0; index < 2 * Count; ++index) record[4 + index] = stacked[index];
  signal_fence();
  owner.cursor = next;
  signal_fence();
  *at_offset<any_word>(&open, offsetof(frame, meta)) = 0;
  owner.top = static_cast<int32_t>(top);
}

template <class Clock, value_type Type>
TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_NOINLINE void mark_value(uint32_t word, uint64_t bits) noexcept {
  const found_lane found = find_lane();
  const uint32_t meta = word | found.top;
  if (TICKLINE_DETAIL_UNLIKELY(static_cast<int32_t>(meta) < 0 || !is_small({Type, bits}) ||
                               found.owner->cursor >= found.owner->limit)) {
    return mark_value_slowly<Clock>(word, bits, Type);
  }
  const intptr_t cursor = found.owner->cursor;
  auto* const record = at_offset<any_word>(found.owner, cursor);
  record[0] = Clock::now();
  record[1] = join_halves(low_half(bits), meta);
  signal_fence();
  found.owner->cursor = cursor + intptr_t{sizeof(slot)};
}

template <class Clock, class... Stored>
TICKLINE_DETAIL_INLINE void mark_bare(uint32_t word, Stored... values) noexcept {
  mark_bare_slowly<Clock>(word, values...);
}

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
