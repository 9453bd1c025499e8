// What happens at each call and return. A call is a scope whose site is looked up by the function's address.
#pragma once

#include <tickline/core/loop_table.hpp>
#include <tickline/functions/registry.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

/// While `count` is not 0, calls are only counted, so that their returns can be told from those of recorded calls.
struct skipped_calls {
  uint32_t count;
  bool lost;        // They are beyond the lane's depth, not the filter's.
  uintptr_t stack;  // Where the outermost was made. A call from above that follows a longjmp out of them.
};

TICKLINE_DETAIL_LOCAL inline thread_local skipped_calls skipped{};

/// Keeps the hooks from tracing what they call themselves.
class hooks_paused : immovable {
 public:
  TICKLINE_DETAIL_INLINE hooks_paused() noexcept : before_(skipped) {
    skipped = {1, false, UINTPTR_MAX};
    signal_fence();
  }
  TICKLINE_DETAIL_INLINE ~hooks_paused() {
    signal_fence();
    skipped = before_;
  }

 private:
  skipped_calls before_;
};

#define TICKLINE_DETAIL_HOOK TICKLINE_DETAIL_LOCAL __attribute__((noinline, no_instrument_function)) inline

/// A call's frame has this for `arguments`, to show whether anything has been recorded since. Read as a range of
/// arguments, it is empty.
TICKLINE_DETAIL_INLINE uint32_t cursor_stamp(const lane& owner) noexcept {
  return static_cast<uint32_t>(load_own(owner.cursor)) * 0x1000U;  // A cursor is a multiple of 16.
}

TICKLINE_DETAIL_INLINE frame& reserve_call(lane& owner, uint32_t top) noexcept {
  reserve_frame(owner, top);
  store_relaxed(frame_at(owner, top).arguments, cursor_stamp(owner));
  return frame_at(owner, top);
}

enum class call_start { settled, too_deep, lost };

TICKLINE_DETAIL_HOOK call_start begin_call_slowly(uintptr_t address) noexcept {
  const hooks_paused paused;
  bool found = false;
  site* where = &slot_of(address, found).where();
  if (!found || load_acquire(where->word) == site::unresolved) where = resolve_function(address);
  const uint32_t word = where != nullptr ? load_acquire(where->word) : site::off;
  if (site_id_of(word) == 0) return call_start::settled;
  lane* const owner = attached_lane();
  if (owner == nullptr) return call_start::settled;
  const int32_t top = load_own(owner->top);
  if (top < load_relaxed(functions.lowest_top)) return call_start::too_deep;
  if (top < 0) {
    count_dropped(*owner, cause_of_refusal(load_own(owner->top)));
    return call_start::lost;
  }
  reserve_call(*owner, static_cast<uint32_t>(top));
  fill_extended_frame(*owner, static_cast<uint32_t>(top), word, default_clock::now());
  return call_start::settled;
}

TICKLINE_DETAIL_HOOK void enter_slowly(uintptr_t address, uintptr_t stack) noexcept {
  if (skipped.count != 0 && stack <= skipped.stack) {
    ++skipped.count;
    if (skipped.lost) begin_call_slowly(address);  // Only to count it.
    return;
  }
  skipped.count = 0;
  const call_start start = begin_call_slowly(address);
  if (start != call_start::settled) skipped = {1, start == call_start::lost, stack};
}

TICKLINE_DETAIL_INLINE void enter_function(uintptr_t address, uintptr_t stack) noexcept {
  bool found = false;
  site& where = slot_of(address, found).where();
  if (TICKLINE_DETAIL_UNLIKELY(!found || skipped.count != 0)) return enter_slowly(address, stack);
  const uint32_t word = load_acquire(where.word);
  if (word == site::off) return;
  lane& owner = current_lane();
  const int32_t top = load_own(owner.top);
  const uint32_t meta = word | static_cast<uint32_t>(top);
  if (TICKLINE_DETAIL_UNLIKELY(static_cast<int32_t>(meta) < 0 || top < load_relaxed(functions.lowest_top))) {
    return enter_slowly(address, stack);
  }
  frame& opened = reserve_call(owner, static_cast<uint32_t>(top));
  fill_flipped_frame(opened, meta, clock_traits<default_clock>::fast_now());
}

TICKLINE_DETAIL_INLINE uintptr_t function_in(const frame& open) noexcept {
  return load_relaxed(functions.address_of_site[site_id_of(load_own(open.meta))]);
}

/// Ends a call that may be too short to keep, or that doesn't fit a plain record in this chunk.
TICKLINE_DETAIL_HOOK void end_call_slowly(lane& owner, uint32_t top, uint64_t read_ticks) noexcept {
  const hooks_paused paused;
  frame& open = frame_at(owner, top);
  const uint64_t ticks = clock_traits<default_clock>::confirm(split(read_ticks));
  const uint64_t begin_ticks = begin_ticks_of(load_own(open.begin_low), load_own(open.begin_high), load_own(open.meta));
  mark_busy(owner);
  // A call in which something was recorded or a loop ran is kept, or that would have no parent.
  if (ticks - begin_ticks < load_relaxed(functions.least_ticks) && load_own(open.arguments) == cursor_stamp(owner) &&
      inner_meta(owner, top) == 0 && !holds_newest_loop(owner, top))
    return free_frame(owner, top);
  store_relaxed(open.arguments, frame_arguments::stacked(load_own(owner.argument_top)));
  end_slowly({&owner, top}, ticks, {});
}

/// Every other path is a tail call, so that this one saves no registers.
TICKLINE_DETAIL_INLINE void end_call(lane& owner, uint32_t top, split_ticks now) noexcept {
  frame& open = frame_at(owner, top);
  mark_busy(owner);
  const intptr_t cursor = load_own(owner.cursor);
  if (TICKLINE_DETAIL_UNLIKELY(load_relaxed(functions.least_ticks) != 0 || cursor >= load_own(owner.limit) ||
                               (load_own(open.begin_high) ^ flipped_bit) != now.high))
    return end_call_slowly(owner, top, join_halves(now.high, now.low));
  // A call becomes a plain span, and one that is hidden stays so.
  const uint32_t meta = load_own(open.meta) & ~(extended_bit | static_cast<uint32_t>(record_kind::call));
  store_slot(*at_offset<slot>(&owner, cursor), own_begin_ticks(open) ^ flipped_ticks, meta, now.low);
  store_release(owner.cursor, cursor + intptr_t{sizeof(slot)});
  clear_meta(open);  // Its flipped time fails the plain path's check as it is.
  store_release(owner.top, static_cast<int32_t>(top));
}

/// The innermost frame is not this call's. It may have none, or calls inside it were left by longjmp or an exception.
TICKLINE_DETAIL_HOOK void leave_slowly(uintptr_t address, lane& owner) noexcept {
  bool found = false;
  site& where = slot_of(address, found).where();
  if (!found || load_relaxed(where.word) == site::off) return;
  const uint32_t innermost = static_cast<uint32_t>(load_own(owner.top)) + uint32_t{sizeof(frame)};
  const uint32_t outermost = outermost_top(depth_limit);
  bool holds_scope = false;
  bool holds_set_aside = false;
  uint32_t own = innermost;
  for (; own <= outermost && function_in(frame_at(owner, own)) != address; own += uint32_t{sizeof(frame)}) {
    const bool is_aside = is_set_aside(load_own(frame_at(owner, own).meta));
    holds_set_aside = holds_set_aside || is_aside;
    holds_scope = holds_scope || (!is_aside && function_in(frame_at(owner, own)) == 0);
  }
  if (holds_set_aside && !holds_scope && own <= outermost) return end_call_slowly(owner, own, default_clock::now());
  // A constructor may have left a scope open. Its own frame must stay, so it is hidden until that scope has ended.
  if (holds_scope && own <= outermost) {
    frame& open = frame_at(owner, own);
    return store_release(open.meta,
                         (load_own(open.meta) & ~kind_mask) | static_cast<uint32_t>(record_kind::hidden_span));
  }
  for (uint32_t top = innermost; top <= outermost; top += uint32_t{sizeof(frame)}) {
    const frame& open = frame_at(owner, top);
    const bool spent = function_in(open) != 0 && kind_of(load_own(open.meta)) == record_kind::hidden_span;
    if (!spent && (own > outermost || top > own)) return;
    end_call(owner, top, clock_traits<default_clock>::fast_now());
  }
}

TICKLINE_DETAIL_INLINE void leave_function(uintptr_t address) noexcept {
  if (TICKLINE_DETAIL_UNLIKELY(skipped.count != 0)) {
    --skipped.count;
    return;
  }
  lane& owner = current_lane();
  const uint32_t top = static_cast<uint32_t>(load_own(owner.top)) + uint32_t{sizeof(frame)};
  // A lane that is busy or unattached gives an offset that is no frame's.
  if (TICKLINE_DETAIL_UNLIKELY((top & ~frame_mask) != 0)) return;
  if (TICKLINE_DETAIL_UNLIKELY(function_in(frame_at(owner, top)) != address)) return leave_slowly(address, owner);
  end_call(owner, top, clock_traits<default_clock>::fast_now());
}

TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_COLD inline result set_function_filter(text list) noexcept {
  const hooks_paused paused;
  const caller_protection protection;
  process_state* const process = started_process();
  if (process == nullptr) return failure("no memory to start tracing");
  const word_lock lock(function_lock());
  start_functions(*process);
  return apply_function_filter(*process, list) ? result() : failure("a function filter is ", function_filter_choices);
}

/// Its priority puts it after the module's static objects, whose destructors may be traced.
__attribute__((destructor(101), no_instrument_function)) static void leave_functions() noexcept {
  const hooks_paused paused;
  if (!is_executable()) stop_naming_functions();
}

TICKLINE_DETAIL_HOOK void note_library_load() noexcept {
  if (load_acquire(functions.count) == 0) return;
  const hooks_paused paused;
  notice_unloads();
}

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): the compiler names them.
// NOLINTBEGIN(misc-definitions-in-headers): they are weak.
extern "C" {

__attribute__((weak, visibility("default"), no_instrument_function)) void __cyg_profile_func_enter(void* function,
                                                                                                   void* /*caller*/) {
  tickline::detail::enter_function(reinterpret_cast<uintptr_t>(function),
                                   reinterpret_cast<uintptr_t>(__builtin_dwarf_cfa()));
}

__attribute__((weak, visibility("default"), no_instrument_function)) void __cyg_profile_func_exit(void* function,
                                                                                                  void* /*caller*/) {
  tickline::detail::leave_function(reinterpret_cast<uintptr_t>(function));
}

// With glibc, each library calls this before its constructors: the only notice of a load that the loader gives. A
// library must not define it, or those that bind to it would keep it loaded.
#if defined(__GLIBC__) && (!defined(__PIC__) || defined(__PIE__))
__attribute__((weak, visibility("default"), no_instrument_function)) void __gmon_start__() {
  tickline::detail::note_library_load();
}
#endif
}
// NOLINTEND(misc-definitions-in-headers)
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
