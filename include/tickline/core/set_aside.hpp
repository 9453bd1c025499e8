// Scopes that don't end in order, or not on their own thread: those of coroutines and fibers, and those that a longjmp
// has left.
//
// A guard knows its scope only by its frame, so that frame must not be used again while the guard may live. When a
// scope around it ends first, the frame is *set aside*: it stays on the stack, and readers ignore it. If its guard does
// end, the scope is recorded as an async span, and the frame is *spent*. A spent frame is freed once it is the
// innermost.
#pragma once

#include <tickline/core/argument_reader.hpp>
#include <tickline/core/backend.hpp>
#include <tickline/core/lane_writer.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

constexpr uint32_t frame_size = sizeof(frame);

/// Overlapping scopes would push the stack ever deeper. So from this depth on, a site whose scopes have overlapped
/// before takes no frame: its scope is an async span from the start.
constexpr int32_t crowded_top = (depth_limit - 64) * frame_size;

/// Nothing tells a suspended scope from one that a longjmp has left. So both are given up when they take half of either
/// stack, or nearly all of it in a process that is known to resume scopes.
inline bool must_give_up(const lane& owner, uint32_t top) noexcept {
  const uint32_t spare_share = has_overlapped(any_site) ? 16 : 2;
  return top / frame_size < depth_limit / spare_share ||
         stacked_slot_limit - load_own(owner.argument_top) < stacked_slot_limit / spare_share;
}

/// While a tickline_span is open, its frame's annex starts with it. This bit is set there when the span is given up.
constexpr uint64_t given_up_bit = 2;

/// A frame that is set aside has extended_bit if its scope is one that is drawn, and no site once it is spent.
TICKLINE_DETAIL_INLINE bool is_set_aside(uint32_t meta) noexcept {
  return !TICKLINE_DETAIL_DSP && kind_of(meta) == record_kind::set_aside;
}
TICKLINE_DETAIL_INLINE bool is_spent(uint32_t meta) noexcept { return is_set_aside(meta) && site_id_of(meta) == 0; }

/// The meta word of the frame inside the one at `top`; 0 if there is none.
TICKLINE_DETAIL_INLINE uint32_t inner_meta(const lane& owner, uint32_t top) noexcept {
  return top != 0 ? load_relaxed(frame_at(owner, top - frame_size).meta) : 0;
}

/// Whether a frame's `arguments` are frame_arguments. Passes and calls use that word otherwise.
TICKLINE_DETAIL_INLINE bool holds_arguments(const frame& open, uint32_t meta) noexcept {
  const record_kind kind = kind_of(meta);
  return (meta & extended_bit) != 0 && !is_pass(kind) &&
         (kind == record_kind::span || kind == record_kind::wait || arguments_of(open).count() != 0);
}

/// Those of the open scope with this meta word.
TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_NOINLINE inline packed_arguments stacked_arguments(const lane& owner,
                                                                                         uint32_t meta) noexcept {
  const frame_arguments held{(meta & extended_bit) != 0 ? load_own(frame_at(owner, meta & frame_mask).arguments) : 0};
  const slot* const first = argument_stack(owner, owner.frame_count) + held.first(meta & frame_mask);
  const uint32_t count = held.count() & ~frame_arguments::set_aside_bit;
  if (count == 0 || kind_of(meta) == record_kind::call) return {{"", 0}, {"", 0}};
  return {bytes_of({first, count}, lead_bytes), signature_of(site_id_of(meta))};
}

/// The invocation that the scopes around the one at `top` work for.
TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_NOINLINE inline uint64_t invocation_around(const lane& owner,
                                                                                 uint32_t top) noexcept {
  for (top += frame_size; top <= outermost_top(owner.frame_count); top += frame_size) {
    const uint32_t meta = load_own(frame_at(owner, top).meta);
    if (kind_of(meta) != record_kind::invocation && kind_of(meta) != record_kind::hidden_span) continue;
    argument_reader reader(stacked_arguments(owner, meta));
    for (argument next{}; reader.next(next);) {
      if (next.type == value_type::invocation) return next.bits;
    }
  }
  return 0;
}

/// Heads a scope's readings on the argument stack: {its split_function, its frame's offset, the outer `measured`}.
TICKLINE_DETAIL_INLINE slot* innermost_readings(const lane& owner) noexcept {
  const uint32_t offset = load_own(owner.measured);
  return offset != 0 ? at_offset<slot>(&owner, static_cast<intptr_t>(offset)) : nullptr;
}

/// Of the scope at `top`, and of those inside it.
TICKLINE_DETAIL_INLINE void forget_readings(lane& owner, uint32_t top) noexcept {
  for (const slot* head = nullptr; (head = innermost_readings(owner)) != nullptr && load_own(head->meta) <= top;)
    store_relaxed(owner.measured, load_own(head->tail));
}

/// Frees a frame that leaves no record, and its part of the argument stack. Its scope is counted as lost if it is one
/// that is drawn.
inline void give_up_frame(lane& owner, uint32_t top) noexcept {
  frame& open = frame_at(owner, top);
  const uint32_t meta = load_relaxed(open.meta);
  if ((is_set_aside(meta) || holds_arguments(open, meta)) && !arguments_of(open).is_annexed())
    store_relaxed(owner.argument_top, smaller(load_own(owner.argument_top), arguments_of(open).first(top)));
  clear_frame(open);
  if (has_annex(top)) store_relaxed(annex_at(owner, top)->wide, load_own(annex_at(owner, top)->wide) | given_up_bit);
  if (is_set_aside(meta) ? (meta & extended_bit) != 0 : kind_of(meta) != record_kind::hidden_span)
    count_dropped(owner, drop_cause::never_ended);
}

/// Empties the stack, with no record and no count of what was on it.
inline void abandon_frames(lane& owner) noexcept {
  const uint32_t outermost = outermost_top(owner.frame_count);
  for (uint32_t top = outermost; top <= outermost && load_relaxed(frame_at(owner, top).meta) != 0; top -= frame_size)
    clear_frame(frame_at(owner, top));
  store_relaxed(owner.argument_top, 0);
  store_relaxed(owner.invocation, 0);
  store_relaxed(owner.measured, 0);
  store_relaxed(owner.skipped_top, lane::unattached);
  store_release(owner.top, static_cast<int32_t>(outermost));
}

/// The frame's owner may call this while its guard does so on another thread. The meta word changes after `arguments`,
/// so that neither takes a pass's node for a count of arguments.
inline void set_aside(frame& open) noexcept {
  const uint32_t meta = load_acquire(open.meta);
  if (meta == 0 || is_set_aside(meta)) return;
  const bool has_arguments = holds_arguments(open, meta);
  // A traced call has no guard. One that outlasts its scope is a hidden span with no arguments.
  const bool is_hidden_span = kind_of(meta) == record_kind::hidden_span;
  const bool has_guard = kind_of(meta) != record_kind::call && (!is_hidden_span || has_arguments);
  const uint32_t aside = meta_of(has_guard ? site_id_of(meta) : 0, record_kind::set_aside) | (meta & frame_mask);
  store_relaxed(open.arguments, (has_arguments ? load_relaxed(open.arguments) : frame_arguments::annexed(0)) |
                                    frame_arguments::set_aside_bit);
  if (!replace(open.meta, meta, has_guard && !is_hidden_span ? aside | extended_bit : aside)) return;
  store_relaxed(open.begin_high, load_relaxed(open.begin_high) | flipped_bit);
}

inline void spend_frame(frame& open) noexcept {
  set_aside(open);
  const uint32_t meta = load_relaxed(open.meta);
  if (is_set_aside(meta)) replace(open.meta, meta, meta & (frame_mask | kind_mask));
}

/// Sets aside the frames inside the one at `top`. Returns the innermost's offset.
inline uint32_t set_aside_inner_frames(lane& owner, uint32_t top) noexcept {
  for (uint32_t meta = 0; (meta = inner_meta(owner, top)) != 0;) {
    top -= frame_size;
    frame& inner = frame_at(owner, top);
    // A traced call is still open when a destructor ends a scope, and Clang doesn't end one that an exception leaves.
    if (kind_of(meta) == record_kind::call) count_dropped(owner, drop_cause::never_ended);
    set_aside(inner);
    const frame_arguments held{load_relaxed(inner.arguments) & ~frame_arguments::set_aside_bit};
    if (!held.is_annexed())
      store_relaxed(owner.argument_top, larger(load_own(owner.argument_top), held.first(top) + held.count()));
  }
  return top;
}

/// Frees the frames from `top` outwards for as long as they are spent, or with `gives_up` set aside, and ends the
/// lane's busy state. `ticks` is the present on the clock of `site_id`.
TICKLINE_DETAIL_NOINLINE inline void free_spent_frames(lane& owner, uint32_t top, bool gives_up, uint32_t site_id,
                                                       uint64_t ticks) noexcept {
  const uint32_t innermost = top;
  for (; top <= outermost_top(owner.frame_count); top += frame_size) {
    const uint32_t meta = load_acquire(frame_at(owner, top).meta);
    if (!(gives_up ? is_set_aside(meta) : is_spent(meta))) break;
    give_up_frame(owner, top);
  }
  top -= frame_size;
  if (top + frame_size != innermost) {
    forget_readings(owner, top);
    // Without a record at this depth, the next scope here would be read as the parent of what was recorded deeper.
    write_plain(owner, meta_of(site_id, record_kind::hidden_span) | top, ticks, low_half(ticks));
  }
  store_relaxed(owner.invocation, invocation_around(owner, top));
  store_release(owner.top, static_cast<int32_t>(top));
}

TICKLINE_DETAIL_INLINE bool is_innermost_spent(const lane& owner) noexcept {
  const int32_t top = load_own(owner.top);
  return top >= -int32_t{frame_size} && top % int32_t{frame_size} == 0 &&
         top < static_cast<int32_t>(outermost_top(owner.frame_count)) &&
         is_spent(load_relaxed(frame_at(owner, static_cast<uint32_t>(top) + frame_size).meta));
}

TICKLINE_DETAIL_NOINLINE inline void free_spent_frames(lane& owner, uint32_t site_id, uint64_t ticks) noexcept {
  if (!is_innermost_spent(owner)) return;
  const uint32_t innermost = static_cast<uint32_t>(load_own(owner.top)) + frame_size;
  mark_busy(owner);
  free_spent_frames(owner, innermost, false, site_id, ticks);
}

/// Ends the busy state after the record of the frame at `top`, which has others inside it.
TICKLINE_DETAIL_NOINLINE inline void leave_outer_frame(lane& owner, uint32_t top, uint64_t ticks) noexcept {
  const uint32_t site_id = site_id_of(load_own(frame_at(owner, top).meta));
  const bool gives_up = must_give_up(owner, top);
  spend_frame(frame_at(owner, top));
  free_spent_frames(owner, set_aside_inner_frames(owner, top), gives_up, site_id, ticks);
}

/// What free_frame() does, for a frame that may have others inside it.
TICKLINE_DETAIL_INLINE void leave_frame(lane& owner, uint32_t top, [[maybe_unused]] uint64_t ticks) noexcept {
  if constexpr (!TICKLINE_DETAIL_DSP) {
    if (TICKLINE_DETAIL_UNLIKELY(inner_meta(owner, top) != 0)) return leave_outer_frame(owner, top, ticks);
  }
  free_frame(owner, top);
}

/// Gives the arguments of a scope their keys, and returns the site of its async span; 0 if there is no room for one.
TICKLINE_DETAIL_NOINLINE inline uint32_t describe_async(uint32_t site_id, const packed_arguments& given,
                                                        argument_list& keyed) noexcept {
  text name;
  const bool has_own_name = find_own_name(given, name);
  uint32_t async_id = async_site(site_id, has_own_name ? &name : nullptr);
  if (async_id == 0 && has_own_name) {
    keyed.add("name", name);
    async_id = async_site(site_id, nullptr);
  }
  argument_reader reader(given);
  for (argument next; reader.next(next);) {
    if (next.key.size != 0) keyed.add(next);
  }
  return async_id;
}

/// Records a span that has ended and doesn't nest.
TICKLINE_DETAIL_NOINLINE inline void write_async_span(lane& own, uint32_t site_id, uint64_t begin_ticks,
                                                      uint64_t end_ticks, const packed_arguments& given) noexcept {
  argument_list keyed;
  const uint32_t async_id = describe_async(site_id, given, keyed);
  if (async_id == 0) return count_dropped(own, drop_cause::table_full);
  write_mark(own, meta_of(async_id, record_kind::async_span), end_ticks, number_of(begin_ticks), keyed.packed());
  record_wait(own);
}

/// Ends a scope whose frame has been set aside, or lies in another thread's lane than `own`. Returns its site's id if
/// it has been recorded.
TICKLINE_DETAIL_NOINLINE inline uint32_t end_set_aside(lane& own, open_scope scope, uint64_t end_ticks) noexcept {
  frame& open = frame_at(*scope.owner, scope.top);
  set_aside(open);
  const uint32_t meta = load_acquire(open.meta);
  if (!is_set_aside(meta) || is_spent(meta)) return 0;  // It has been given up, and was counted then.
  const bool is_drawn = (meta & extended_bit) != 0;
  if (is_drawn) {
    const uint64_t begin_ticks =
        join_halves(load_relaxed(open.begin_high) & ~flipped_bit, load_relaxed(open.begin_low));
    write_async_span(own, site_id_of(meta), begin_ticks, end_ticks, stacked_arguments(*scope.owner, meta));
  }
  spend_frame(open);
  free_spent_frames(own, site_id_of(meta), end_ticks);
  return is_drawn ? site_id_of(meta) : 0;
}

/// Gives the lane, and the rest of its chunk, to a new owner. That is why a thread that records little costs little.
/// A thread's open scopes may be those of coroutines that another thread will resume, so they are only set aside.
inline void hand_over_lane(lane& owner, uint32_t track, uint32_t os_thread_id) noexcept {
  const uint32_t outside = outermost_top(owner.frame_count) + frame_size;
  uint32_t top = set_aside_inner_frames(owner, outside);
  if (os_thread_id == 0 || (top != outside && must_give_up(owner, top))) {
    for (; top != outside; top += frame_size) give_up_frame(owner, top);
  }
  if (top == outside) store_relaxed(owner.argument_top, 0);
  store_relaxed(owner.invocation, 0);
  store_relaxed(owner.measured, 0);
  store_relaxed(owner.skipped_top, lane::unattached);
  store_release(owner.top, static_cast<int32_t>(top - frame_size));
  // An owner that recorded nothing leaves no mark, since a chunk with no event in it never counts as read.
  if (load_own(owner.cursor) != 0 && !is_track_end(latest_record(owner, false))) {
    uint32_t used = track_name_slots;
    while (used > 0 && load_relaxed(owner.name[used - 1].wide) == 0) --used;
    const uint64_t identity = join_halves(load_own(owner.os_thread_id), load_own(owner.track));
    write_mark(owner, meta_of(0, record_kind::track_end), 0, {value_type::padding, identity}, {owner.name, used});
  }
  store_release(owner.track, track);
  release_fence();  // A reader that sees the new name also sees the new track.
  store_relaxed(owner.os_thread_id, os_thread_id);
}

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
