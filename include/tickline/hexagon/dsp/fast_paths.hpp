// The DSP's inline paths. They keep the protocol of core/lane.hpp, but a span's record takes two slots, the second for
// its end and its cycles. Compiled from that file's atomics, each access would take a packet of its own.
#pragma once

#include <tickline/core/scope.hpp>
#include <tickline/hexagon/dsp/state.hpp>

namespace tickline::detail {

using any_word __attribute__((may_alias)) = uint64_t;

TICKLINE_DETAIL_INLINE any_word& wide_begin(frame& open) noexcept { return *at_offset<any_word>(&open, 0); }

constexpr intptr_t frames_at = sizeof(lane);

/// Fills the frame at `top` and takes it. `meta` comes after the times, for a host that is watching.
TICKLINE_DETAIL_INLINE void open_dsp_frame(lane& owner, uint32_t top, uint32_t meta, uint64_t ticks,
                                           uint64_t cycles) noexcept {
  uint32_t next = 0;
  __asm__ __volatile__(
      "{ memd(%[base]+#%[frame_at]) = %[ticks]; memd(%[base]+#%[annex_at]) = %[cycles]; %[next] = add(%[top],#-16) }\n"
      "{ memw(%[base]+#%[meta_at]) = %[meta]; memw(%[owner]+#%[top_at]) = %[next] }"
      : [next] "=&r"(next)
      : [owner] "r"(&owner), [top] "r"(top), [base] "r"(at_offset<char>(&owner, static_cast<intptr_t>(top))),
        [meta] "r"(meta), [ticks] "r"(ticks), [cycles] "r"(cycles), [frame_at] "i"(frames_at),
        [annex_at] "i"(frames_at + annex_offset), [meta_at] "i"(frames_at + offsetof(frame, meta)),
        [top_at] "i"(offsetof(lane, top))
      : "memory");
}

/// Writes the frame's record and leaves the lane busy. Fails, having written nothing, if the frame is extended or the
/// chunk is full.
TICKLINE_DETAIL_INLINE bool try_record_dsp_frame(lane& owner, uint32_t top, uint64_t ticks, uint64_t cycles) noexcept {
  uint32_t record = 0;
  int32_t room = 0;
  int32_t meta = 0;
  uint32_t next = 0;
  uint32_t extra = 0;
  uint64_t begin = 0;
  uint64_t pair = 0;
  __asm__ __volatile__(
      "{ %[record] = memw(%[owner]+#%[cursor_at]); %[room] = memw(%[owner]+#%[limit_at]) }\n"
      "{ %[meta] = memw(%[base]+#%[meta_at]); %[pair] = memd(%[base]+#%[annex_at])\n"
      "  %[next] = add(%[record],#32); %[record] = add(%[record],%[owner]) }\n"
      "{ %[room] = sub(%[room],%[next]); %[cycles] = sub(%[cycles],%[pair])\n"
      "  %[begin] = memd(%[base]+#%[frame_at]); %[extra] = memw(%[owner]+#%[extra_at]) }"
      : [record] "=&r"(record), [room] "=&r"(room), [meta] "=&r"(meta), [next] "=&r"(next), [extra] "=r"(extra),
        [begin] "=r"(begin), [pair] "=&r"(pair), [cycles] "+&r"(cycles)
      : [owner] "r"(&owner), [base] "r"(at_offset<char>(&owner, static_cast<intptr_t>(top))), [frame_at] "i"(frames_at),
        [cursor_at] "i"(offsetof(lane, cursor)), [limit_at] "i"(offsetof(lane, limit)),
        [extra_at] "i"(offsetof(lane, extra_slots)), [meta_at] "i"(frames_at + offsetof(frame, meta)),
        [annex_at] "i"(frames_at + annex_offset)
      : "memory");
  if (TICKLINE_DETAIL_UNLIKELY((room | meta) < 0)) return false;
  __asm__ __volatile__(
      "{ memw(%[owner]+#%[top_at]) = #%[busy]; memd(%[record]+#0) = %[pair]\n"
      "  %L[pair] = setbit(%[meta],#31); %H[pair] = #2 }\n"
      "{ memd(%[record]+#8) = %[pair]; memd(%[record]+#16) = %[ticks]; %[extra] = add(%[extra],#1) }\n"
      "{ memd(%[record]+#24) = %[cycles]; memw(%[owner]+#%[extra_at]) = %[extra] }\n"
      "{ memw(%[owner]+#%[cursor_at]) = %[next] }"
      : [pair] "+&r"(begin), [extra] "+&r"(extra)
      : [owner] "r"(&owner), [record] "r"(record), [meta] "r"(meta), [next] "r"(next), [ticks] "r"(ticks),
        [cycles] "r"(cycles), [cursor_at] "i"(offsetof(lane, cursor)), [top_at] "i"(offsetof(lane, top)),
        [extra_at] "i"(offsetof(lane, extra_slots)), [busy] "i"(lane::busy)
      : "memory");
  return true;
}

template <class Clock, class Category>
TICKLINE_DETAIL_INLINE open_scope begin_scope(site& where, uint32_t word, const char* name) noexcept {
  const found_lane found = find_lane();
  const uint32_t meta = word | found.top;
  if (TICKLINE_DETAIL_UNLIKELY(static_cast<int32_t>(meta) < 0)) return begin_plain<Clock, Category>(where, name);
  lane* const owner = found.owner;
  __builtin_assume(owner != nullptr);
  const uint64_t ticks = Clock::now();
  open_dsp_frame(*owner, found.top, meta, ticks, cycle_counter<Clock>::read());
  return {owner, found.top};
}

template <class Clock>
TICKLINE_DETAIL_INLINE void end_scope(open_scope scope) noexcept {
  const uint64_t cycles = cycle_counter<Clock>::read();
  const uint64_t ticks = Clock::now();
  if (TICKLINE_DETAIL_UNLIKELY(!try_record_dsp_frame(*scope.owner, scope.top, ticks, cycles))) {
    return end_slowly(scope, ticks, {});
  }
  frame_at(*scope.owner, scope.top).meta = 0;
  scope.owner->top = static_cast<int32_t>(scope.top);
}

template <class Clock>
TICKLINE_DETAIL_INLINE void next_scope(site& where, const char* name) noexcept {
  const uint32_t word = load_acquire(where.word);
  if (word == site::off) return;
  const uint64_t cycles = cycle_counter<Clock>::read();
  const uint64_t ticks = Clock::now();
  const found_lane found = find_lane();
  const uint32_t top = found.top + uint32_t{sizeof(frame)};
  if (static_cast<int32_t>(word | found.top) >= 0 && top <= outermost_top(capture_frame_count) &&
      static_cast<int32_t>(found.top) != found.owner->skipped_top) {
    frame& open = frame_at(*found.owner, top);
    if (wide_begin(open) >= where.resumed_ticks && try_record_dsp_frame(*found.owner, top, ticks, cycles)) {
      open.meta = 0;
      return open_dsp_frame(*found.owner, top, word | top, ticks, cycles);
    }
  }
  next_plain<Clock>(where, name, split(ticks));
}

}  // namespace tickline::detail
