// A host's fast paths for marks, and for scopes with *bare values*: those whose keys are in their site's signature.
//
// A scope's values wait in its frame's annex, laid out as they will be in its record, so ending it takes two copies:
//
//     frame: begin ticks | meta | frame_arguments     ->  record[0]: begin ticks | meta | slots in all
//     annex: end ticks | values ... | zeros           ->  record[1] and on
//
// A function that is out of line serves all the sites that pass as many numbers and texts in the same order.
#pragma once

#include <tickline/core/scope.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

/// In place of a count of slots that is not known at compile time.
constexpr uint32_t varying_count = 0;

#if TICKLINE_DETAIL_DSP

template <class Clock>
TICKLINE_DETAIL_INLINE scope_handle begin_with_list(uint32_t word, slot_range list) noexcept {
  return slow_handle_of(begin_packed(word, clock_traits<Clock>::source().now, list));
}

// hexagon/dsp/bare_values.hpp defines these.
template <class Clock, uint32_t Count, class... Stored>
TICKLINE_DETAIL_INLINE bool try_begin_numbers(uint32_t word, scope_handle& begun, Stored... values) noexcept;
template <class Clock, class... Stored>
TICKLINE_DETAIL_INLINE scope_handle begin_bare(uint32_t word, Stored... values) noexcept;
template <class Clock, class... Stored>
TICKLINE_DETAIL_INLINE scope_handle begin_bare_slowly(uint32_t word, Stored... values) noexcept;
template <class Clock, uint32_t Count>
TICKLINE_DETAIL_INLINE void end_bare(scope_handle handle) noexcept;
template <class Clock, value_type Type>
TICKLINE_DETAIL_LOCAL void mark_value(uint32_t word, uint64_t bits) noexcept;
template <class Clock, class... Stored>
TICKLINE_DETAIL_INLINE void mark_bare(uint32_t word, Stored... values) noexcept;

#else

TICKLINE_DETAIL_INLINE constexpr size_t varying_bytes(uint64_t /*bits*/) noexcept { return 0; }
template <class Sized>
TICKLINE_DETAIL_INLINE constexpr size_t varying_bytes(const Sized& value) noexcept {
  return value.size;
}

/// How many slots the values take, with their lead.
template <class... Stored>
TICKLINE_DETAIL_INLINE constexpr size_t bare_slots(const Stored&... values) noexcept {
  constexpr size_t fixed = (lead_bytes + ... + (is_same<Stored, uint64_t> ? 8 : 2));
  return ((fixed + sizeof(slot) - 1) + ... + varying_bytes(values)) / sizeof(slot);
}

template <class Word>
TICKLINE_DETAIL_INLINE void hide_from_optimiser([[maybe_unused]] Word& value) noexcept {
#ifdef __GNUC__
  __asm__("" : "+r"(value));
#endif
}

TICKLINE_DETAIL_INLINE void put_bare(char*& target, uint64_t bits) noexcept {
  copy_shared(target, &bits, sizeof bits);
  target += sizeof bits;
}

/// Copies the first and the last `Size` bytes, which covers any size up to twice that.
template <size_t Size>
TICKLINE_DETAIL_INLINE void copy_both_ends(char* target, const char* source, size_t size) noexcept {
  copy_shared(target, source, Size);
  copy_shared(target + size - Size, source + size - Size, Size);
}

/// A call of memcpy would make its caller save registers, and these values are short.
template <class Sized>
TICKLINE_DETAIL_INLINE void put_bare(char*& target, const Sized& value) noexcept {
  const auto length = static_cast<uint16_t>(value.size);
  copy_shared(target, &length, 2);
  target += 2;
  if (!TICKLINE_DETAIL_UNLIKELY(value.size < 16)) {
    copy_both_ends<16>(target, value.data, value.size);
    for (size_t done = 16; TICKLINE_DETAIL_UNLIKELY(done + 16 < value.size); done += 16) {
      copy_shared(target + done, value.data + done, 16);
      signal_fence();  // Or the loop becomes a call.
    }
  } else if (value.size >= 8) {
    copy_both_ends<8>(target, value.data, value.size);
  } else if (value.size >= 4) {
    copy_both_ends<4>(target, value.data, value.size);
  } else if (value.size != 0) {
    copy_both_ends<1>(target, value.data, value.size);
    copy_shared(target + value.size / 2, value.data + value.size / 2, 1);
  }
  target += value.size;
}

/// Its padding may reach into one more slot.
template <class... Stored>
TICKLINE_DETAIL_INLINE void put_all_bare(slot* target, const Stored&... values) noexcept {
  char* next = reinterpret_cast<char*>(target) + lead_bytes;
  (put_bare(next, values), ...);
  const slot padding{};
  copy_shared(next, &padding, sizeof padding);
}

template <class Clock, class... Stored>
TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_NOINLINE scope_handle begin_bare_slowly(uint32_t word,
                                                                              Stored... values) noexcept {
  return slow_handle_of(begin_packed(word, clock_traits<Clock>::source().now, bare_list(values...).packed()));
}

/// Fills the reserved frame at `top`, whose annex holds `count` slots.
template <class Clock>
TICKLINE_DETAIL_INLINE scope_handle begin_annexed(lane& owner, uintptr_t top, uint32_t word, uint32_t count) noexcept {
  frame& opened = frame_at(owner, top);
  store_relaxed(opened.arguments, frame_arguments::annexed(count));
  const split_ticks now = clock_traits<Clock>::fast_now();
  fill_frame(opened, word + static_cast<uint32_t>(top) + extended_bit, {now.low, now.high ^ flipped_bit});
  return handle_of({&owner, top});
}

/// Fails, having recorded nothing, if the site or the lane asks for the slow path.
template <class Clock, uint32_t Count, class... Stored>
TICKLINE_DETAIL_INLINE bool try_begin_numbers(uint32_t word, scope_handle& begun, Stored... values) noexcept {
  lane& owner = current_lane();
  const uintptr_t top = static_cast<uint32_t>(load_own(owner.top));
  if (TICKLINE_DETAIL_UNLIKELY(static_cast<int32_t>(word) < 0) || TICKLINE_DETAIL_UNLIKELY(!has_annex(top)))
    return false;
  reserve_frame(owner, top);
  auto* next = reinterpret_cast<uint64_t*>(annex_at(owner, top));
  (store_release(*++next, values), ...);
  if constexpr (sizeof...(Stored) % 2 == 0) store_release(*++next, 0);
  begun = begin_annexed<Clock>(owner, top, word, Count);
  return true;
}

/// Returns 0 if the frame at `top` has no annex for the values.
template <class Clock, class... Stored>
TICKLINE_DETAIL_INLINE scope_handle try_begin_bare(lane& owner, uintptr_t top, uint32_t word,
                                                   const Stored&... values) noexcept {
  const size_t count = bare_slots(values...);
  if (TICKLINE_DETAIL_UNLIKELY(count >= annex_slots || !has_annex(top))) return 0;
  reserve_frame(owner, top);
  release_fence();  // As in fill_frame().
  put_all_bare(annex_at(owner, top), values...);
  const scope_handle begun = begin_annexed<Clock>(owner, top, word, static_cast<uint32_t>(count));
  if (begun == 0) __builtin_unreachable();
  return begun;
}

template <class Clock, class... Stored>
TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_NOINLINE scope_handle begin_bare(uint32_t word, Stored... values) noexcept {
  lane& owner = current_lane();
  const scope_handle begun = try_begin_bare<Clock>(owner, static_cast<uint32_t>(load_own(owner.top)), word, values...);
  return begun != 0 ? begun : begin_bare_slowly<Clock>(word, values...);
}

/// Begins a scope whose arguments, bare or not, have been packed already.
template <class Clock>
TICKLINE_DETAIL_INLINE scope_handle begin_with_list(uint32_t word, slot_range list) noexcept {
  lane& owner = current_lane();
  const uintptr_t top = static_cast<uint32_t>(load_own(owner.top));
  if (TICKLINE_DETAIL_UNLIKELY(static_cast<int32_t>(word) <= 0 || list.count == 0 || list.count >= annex_slots ||
                               !has_annex(top)))
    return slow_handle_of(begin_packed(word, clock_traits<Clock>::source().now, list));
  reserve_frame(owner, top);
  release_fence();  // As in fill_frame().
  copy_few_slots(annex_at(owner, top), list);
  return begin_annexed<Clock>(owner, top, word, list.count);
}

/// Copies a frame and so many bytes of its annex to a record.
template <uint32_t Count>
TICKLINE_DETAIL_INLINE void copy_annexed(slot* record, const frame& open, const slot* annex, intptr_t bytes) noexcept {
  copy_shared(record, &open, sizeof open);
  signal_fence();                                                      // Or the copy is taken apart for the next line.
  add_own(reinterpret_cast<frame*>(record)->begin_high, flipped_bit);  // Flips it back.
  add_own(record->tail, 1 - frame_arguments::in_annex);                // From annexed(count) to the slots in all.
  if constexpr (Count != varying_count) {
    copy_shared(record + 1, annex, Count * sizeof(slot));
  } else {
    do {
      hide_from_optimiser(bytes);  // Or the loop is unrolled, or becomes a call.
      copy_shared(at_offset<slot>(record, bytes), at_offset<slot>(annex - 1, bytes), sizeof(slot));
    } while ((bytes -= intptr_t{sizeof(slot)}) != 0);
  }
}

/// Ends the lane's innermost scope, which is at `top` and should have `Count` slots in its annex.
template <class Clock, uint32_t Count>
TICKLINE_DETAIL_INLINE void end_annexed(lane& owner, uintptr_t top, scope_handle handle) noexcept {
  slot* const annex = annex_at(owner, top);
  store_ticks(*annex, clock_traits<Clock>::fast_now());
  mark_busy(owner);
  // TICKLINE_NEXT may have left another kind of frame here, or the frame may have been set aside.
  frame& open = frame_at(owner, top);
  const uint32_t found = load_own(open.arguments) - frame_arguments::in_annex;
  if (TICKLINE_DETAIL_UNLIKELY(Count != varying_count ? found != Count : found - 1 >= annex_slots - 1)) {
    reserve_frame(owner, top);
    return end_by_handle<Clock>(handle);
  }
  const uint32_t count = Count != varying_count ? Count : found;
  auto bytes = static_cast<intptr_t>(count * sizeof(slot));
  if constexpr (Count == varying_count) hide_from_optimiser(bytes);  // Or it is worked out twice.
  const intptr_t cursor = load_own(owner.cursor);
  const intptr_t next = cursor + bytes + intptr_t{sizeof(slot)};
  if (TICKLINE_DETAIL_UNLIKELY(next > load_own(owner.limit))) return end_in_new_chunk(*annex, owner);
  copy_annexed<Count>(at_offset<slot>(&owner, cursor), open, annex, bytes);
  signal_fence();  // A handler may jump out, and must not leave the count of slots ahead of the cursor for long.
  add_own(owner.extra_slots, count);
  store_release(owner.cursor, next);
  clear_meta(open);  // Its flipped time fails the plain path's check as it is.
  store_release(owner.top, static_cast<int32_t>(top));
}

template <class Clock, uint32_t Count>
TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_NOINLINE void end_bare(scope_handle handle) noexcept {
#ifdef __ANDROID__
  // There the thread-local pointer can cost a library call, and an open frame says how far into its lane it lies.
  const auto* const open = reinterpret_cast<const frame*>(handle);
  const uint32_t meta = (handle & slow_handle_bit) == 0 ? load_relaxed(open->meta) : 0;
  if (TICKLINE_DETAIL_UNLIKELY(meta == 0)) return end_by_handle<Clock>(handle);
  lane& owner = lane_of(*open, meta);
  if (TICKLINE_DETAIL_UNLIKELY(!is_current_lane(owner))) return end_by_handle<Clock>(handle);
#else
  lane& owner = current_lane();
#endif
  // This one comparison finds a slow handle, another thread's, and a scope that is not the innermost.
  const auto top = static_cast<uintptr_t>(load_own(owner.top)) + sizeof(frame);
  if (TICKLINE_DETAIL_UNLIKELY(handle_of({&owner, top}) != handle)) return end_by_handle<Clock>(handle);
  end_annexed<Clock, Count>(owner, top, handle);
}

/// Makes the lane busy if it has room for `count` slots. Otherwise it changes nothing.
TICKLINE_DETAIL_INLINE bool try_begin_mark(lane& owner, int32_t top, size_t count) noexcept {
  if (TICKLINE_DETAIL_UNLIKELY(top < 0)) return false;
  mark_busy(owner);
  if (!TICKLINE_DETAIL_UNLIKELY(load_own(owner.cursor) + static_cast<intptr_t>((count - 1) * sizeof(slot)) >=
                                load_own(owner.limit)))
    return true;
  store_release(owner.top, top);
  return false;
}

/// Writes the first of a mark's `count` slots, and publishes them all.
template <class Clock>
TICKLINE_DETAIL_INLINE void finish_mark(lane& owner, uint32_t word, int32_t top, uint32_t count,
                                        uint32_t tail) noexcept {
  const intptr_t cursor = load_own(owner.cursor);
  slot& record = *at_offset<slot>(&owner, cursor);
  store_ticks(record, clock_traits<Clock>::fast_now());
  store_relaxed(record.meta, word | static_cast<uint32_t>(top) | (count > 1 ? extended_bit : 0));
  store_relaxed(record.tail, tail);
  if (count > 1) add_own(owner.extra_slots, count - 1);
  store_release(owner.cursor, cursor + static_cast<intptr_t>(count * sizeof(slot)));
  store_release(owner.top, top);
}

TICKLINE_DETAIL_INLINE slot* second_slot(const lane& owner) noexcept {
  return at_offset<slot>(&owner, load_own(owner.cursor)) + 1;
}

template <class Clock, value_type Type>
TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_NOINLINE void mark_value(uint32_t word, uint64_t bits) noexcept {
  lane& owner = current_lane();
  const int32_t top = load_own(owner.top);
  if (!TICKLINE_DETAIL_UNLIKELY(!is_small({Type, bits}))) {
    if (try_begin_mark(owner, top, 1)) return finish_mark<Clock>(owner, word, top, 1, low_half(bits));
  } else if (try_begin_mark(owner, top, 2)) {
    store_slot(*second_slot(owner), bits, static_cast<uint32_t>(Type), 0);
    return finish_mark<Clock>(owner, word, top, 2, 2);
  }
  mark_value_slowly<Clock>(word, bits, Type);
}

template <class Clock, class... Stored>
TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_NOINLINE void mark_bare(uint32_t word, Stored... values) noexcept {
  lane& owner = current_lane();
  const int32_t top = load_own(owner.top);
  const size_t count = bare_slots(values...);
  if (count > text_limit / sizeof(slot) || !try_begin_mark(owner, top, count + 2))
    return mark_bare_slowly<Clock>(word, values...);
  put_all_bare(second_slot(owner), values...);
  finish_mark<Clock>(owner, word, top, static_cast<uint32_t>(count + 1), static_cast<uint32_t>(count + 1));
}

#endif

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
