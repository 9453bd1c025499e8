// The DSP's inline paths. They keep the protocol of core/lane.hpp, but a span's record takes two slots, the second for
// its end and its cycles. Compiled from that file's atomics, each access would take a packet of its own.
#pragma once

#include <tickline/clock/hexagon.hpp>
#include <tickline/core/scope.hpp>
#include <tickline/hexagon/dsp/state.hpp>

// A hardware counter is read inside a packet that has other work; any other clock has been read before the assembly.
#define TICKLINE_DETAIL_READ(name, control) \
  "\n.if %[in_place]\n %[" #name "] = " control "\n.else\n %[" #name "] = %[given_" #name "]\n.endif\n"
#define TICKLINE_DETAIL_READ_TICKS TICKLINE_DETAIL_READ(ticks, TICKLINE_DETAIL_UTIMER)
#define TICKLINE_DETAIL_READ_CYCLES TICKLINE_DETAIL_READ(cycles, TICKLINE_DETAIL_UPCYCLE)
#define TICKLINE_DETAIL_READ_OPERANDS(InPlace, given) \
  [in_place] "i"(InPlace ? 1 : 0), [given_ticks] "ir"((given).ticks), [given_cycles] "ir"((given).cycles)

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

using any_word __attribute__((may_alias)) = uint64_t;

TICKLINE_DETAIL_INLINE any_word& wide_begin(frame& open) noexcept { return *at_offset<any_word>(&open, 0); }

// From a lane's address plus a `top`.
constexpr intptr_t frame_at_top = sizeof(lane);
constexpr intptr_t meta_at_top = frame_at_top + offsetof(frame, meta);
constexpr intptr_t cycles_at_top = frame_at_top + annex_offset;

struct dsp_reading {
  uint64_t ticks;
  uint64_t cycles;
};

template <class Clock>
inline constexpr bool reads_in_place = is_same<Clock, native_clock>;

template <class Clock>
TICKLINE_DETAIL_INLINE dsp_reading read_ahead() noexcept {
  if constexpr (reads_in_place<Clock>) return {0, 0};
  dsp_reading now{Clock::now(), cycle_counter<Clock>::read()};
  __asm__("" : "+r"(now.ticks), "+r"(now.cycles));  // In registers, even if they are constants.
  return now;
}

/// Fills the frame at `top` and takes it. `meta` comes after the time, for a host that is watching.
template <bool InPlace>
TICKLINE_DETAIL_INLINE void open_dsp_frame(lane& owner, uint32_t top, uint32_t meta, dsp_reading given) noexcept {
  dsp_reading now{};
  uint32_t base = 0;
  uint32_t next = 0;
  // clang-format off
  __asm__ __volatile__(
      "{ %[base] = add(%[owner],%[top]); %[next] = add(%[top],#-16)" TICKLINE_DETAIL_READ_TICKS "}\n"
      "{ memd(%[base]+#%[frame_at]) = %[ticks]; memw(%[owner]+#%[top_at]) = %[next]" TICKLINE_DETAIL_READ_CYCLES "}\n"
      "{ memd(%[base]+#%[cycles_at]) = %[cycles]; memw(%[base]+#%[meta_at]) = %[meta] }"
      : [base] "=&r"(base), [next] "=&r"(next), [ticks] "=&r"(now.ticks), [cycles] "=&r"(now.cycles)
      : [owner] "r"(&owner), [top] "r"(top), [meta] "r"(meta), [frame_at] "i"(frame_at_top), [meta_at] "i"(meta_at_top),
        [cycles_at] "i"(cycles_at_top), [top_at] "i"(offsetof(lane, top)), TICKLINE_DETAIL_READ_OPERANDS(InPlace, given)
      : "memory");
  // clang-format on
}

/// Writes the record of the frame at `top`, and frees that. Fails, having written nothing, if the frame is extended or
/// the chunk is full. Either way `now` is when it ended.
template <bool InPlace>
TICKLINE_DETAIL_INLINE bool try_end_dsp_frame(lane& owner, uint32_t top, dsp_reading& now) noexcept {
  const dsp_reading given = now;
  uint32_t open = 0;
  uint32_t record = 0;
  int32_t room = 0;
  int32_t meta = 0;
  uint32_t extra = 0;
  uint64_t begin = 0;
  uint64_t spent = 0;
  // clang-format off
  __asm__ __volatile__(
      "{ %[record] = memw(%[owner]+#%[cursor_at]); %[room] = memw(%[owner]+#%[limit_at])\n"
      "  %[open] = add(%[owner],%[top])" TICKLINE_DETAIL_READ_CYCLES "}\n"
      "{ %[meta] = memw(%[open]+#%[meta_at]); %[spent] = memd(%[open]+#%[cycles_at])\n"
      "  %[room] = sub(%[room],%[record])" TICKLINE_DETAIL_READ_TICKS "}\n"
      "{ %[begin] = memd(%[open]+#%[frame_at]); %[extra] = memw(%[owner]+#%[extra_at])\n"
      "  %[room] = add(%[room],#-32); %[spent] = sub(%[cycles],%[spent]) }"
      : [open] "=&r"(open), [record] "=&r"(record), [room] "=&r"(room), [meta] "=&r"(meta), [extra] "=r"(extra),
        [begin] "=r"(begin), [spent] "=&r"(spent), [ticks] "=&r"(now.ticks), [cycles] "=&r"(now.cycles)
      : [owner] "r"(&owner), [top] "r"(top), [frame_at] "i"(frame_at_top), [meta_at] "i"(meta_at_top),
        [cycles_at] "i"(cycles_at_top), [cursor_at] "i"(offsetof(lane, cursor)), [limit_at] "i"(offsetof(lane, limit)),
        [extra_at] "i"(offsetof(lane, extra_slots)), TICKLINE_DETAIL_READ_OPERANDS(InPlace, given)
      : "memory");
  if (TICKLINE_DETAIL_UNLIKELY((room | meta) < 0)) return false;
  __asm__ __volatile__(
      "{ memw(%[owner]+#%[top_at]) = #%[busy]; memd(%[owner]+%[record]<<#0) = %[pair]\n"
      "  %L[pair] = setbit(%[meta],#31); %[meta] = add(%[owner],%[record]) }\n"
      "{ memd(%[meta]+#16) = %[ticks]; memd(%[meta]+#24) = %[spent]; %H[pair] = #2; %[extra] = add(%[extra],#1) }\n"
      "{ memd(%[meta]+#8) = %[pair]; memw(%[owner]+#%[extra_at]) = %[extra]; %[record] = add(%[record],#32) }\n"
      "{ memw(%[owner]+#%[cursor_at]) = %[record]; %[extra] = #0 }\n"
      "{ memw(%[open]+#%[meta_at]) = %[extra]; memw(%[owner]+#%[top_at]) = %[top] }"
      : [pair] "+&r"(begin), [extra] "+&r"(extra), [record] "+&r"(record), [meta] "+&r"(meta)
      : [owner] "r"(&owner), [top] "r"(top), [open] "r"(open), [ticks] "r"(now.ticks), [spent] "r"(spent),
        [meta_at] "i"(meta_at_top), [cursor_at] "i"(offsetof(lane, cursor)), [top_at] "i"(offsetof(lane, top)),
        [extra_at] "i"(offsetof(lane, extra_slots)), [busy] "i"(lane::busy)
      : "memory");
  // clang-format on
  return true;
}

template <class Clock>
TICKLINE_DETAIL_INLINE bool try_begin_scope(uint32_t word, open_scope& begun) noexcept {
  const found_lane found = find_lane();
  const uint32_t meta = word | found.top;
  if (TICKLINE_DETAIL_UNLIKELY(static_cast<int32_t>(meta) < 0)) return false;
  __builtin_assume(found.owner != nullptr);
  open_dsp_frame<reads_in_place<Clock>>(*found.owner, found.top, meta, read_ahead<Clock>());
  begun = {found.owner, found.top};
  return true;
}

template <class Clock, class Category, class... Texts>
TICKLINE_DETAIL_INLINE open_scope begin_scope(site& where, uint32_t word, Texts... function) noexcept {
  open_scope begun{};
  return try_begin_scope<Clock>(word, begun) ? begun : begin_plain<Clock, Category>(where, function...);
}

template <class Clock>
TICKLINE_DETAIL_INLINE void end_scope(open_scope scope) noexcept {
  dsp_reading now = read_ahead<Clock>();
  if (TICKLINE_DETAIL_UNLIKELY(!try_end_dsp_frame<reads_in_place<Clock>>(*scope.owner, scope.top, now))) {
    end_slowly(scope, now.ticks, {});
  }
}

template <class Clock>
TICKLINE_DETAIL_INLINE void next_scope(site& where, uint32_t word, const char* function) noexcept {
  const found_lane found = find_lane();
  const uint32_t top = found.top + uint32_t{sizeof(frame)};
  // A sign bit: the site or the lane needs the slow path, or no scope is open.
  if (!TICKLINE_DETAIL_UNLIKELY(static_cast<int32_t>(word | found.top | (outermost_top(capture_frame_count) - top)) <
                                0)) {
    lane& owner = *found.owner;
    const bool skipped = static_cast<int32_t>(found.top) == owner.skipped_top;
    if (!TICKLINE_DETAIL_UNLIKELY(skipped || wide_begin(frame_at(owner, top)) < where.resumed_ticks)) {
      dsp_reading now = read_ahead<Clock>();
      if (try_end_dsp_frame<reads_in_place<Clock>>(owner, top, now)) {
        return open_dsp_frame<false>(owner, top, word | top, now);
      }
    }
  }
  next_plain<Clock>(where, function, split(Clock::now()));
}

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
