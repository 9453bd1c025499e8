// Everything that a macro does out of line: first use, arguments, marks, and the ends that don't fit the fast path.
#pragma once

#include <tickline/core/set_aside.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

/// Null when the event is lost.
TICKLINE_DETAIL_INLINE lane* attached_lane() noexcept {
  lane& owner = current_lane();
  return load_own(owner.top) != lane::unattached ? &owner : attach_lane();
}

/// The same, or null when the site is off.
TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_COMPACT inline lane* lane_for(uint32_t word) noexcept {
  return site_id_of(word) != 0 ? attached_lane() : nullptr;
}

TICKLINE_DETAIL_LOCAL inline uint32_t async_scope_count = 0;

/// Begins a scope that takes no frame, and returns its handle, which is also the async span's id.
TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_COLD inline uintptr_t begin_async(lane& owner, uint32_t site_id,
                                                                        uint64_t (*now)(),
                                                                        slot_range arguments) noexcept {
  argument_list keyed;
  const uint32_t async_id = describe_async(site_id, {bytes_of(arguments, lead_bytes), signature_of(site_id)}, keyed);
  if (async_id == 0) {
    count_dropped(owner, drop_cause::table_full);
    return 0;
  }
  const auto serial = static_cast<uintptr_t>(add_relaxed(async_scope_count, 1));
  const uintptr_t handle = (serial * site_limit + async_id) * 4 + async_handle_bit + slow_handle_bit;
  mark_packed(meta_of(async_id, record_kind::async_begin), now, number_of(handle), keyed.packed());
  return handle;
}

/// Frees the frames that are spent, and says whether a scope of this site should still take none.
TICKLINE_DETAIL_INLINE bool is_crowded(lane& owner, uint32_t site_id, uint64_t (*now)()) noexcept {
  if (TICKLINE_DETAIL_UNLIKELY(is_innermost_spent(owner))) free_spent_frames(owner, site_id, now());
  const int32_t free_top = load_own(owner.top);
  return TICKLINE_DETAIL_UNLIKELY(free_top < crowded_top) && free_top >= 0 && has_overlapped(site_id);
}

TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_NOINLINE inline open_scope begin_packed(uint32_t word, uint64_t (*now)(),
                                                                              slot_range arguments) noexcept {
  lane* const owner = lane_for(word);
  if (owner == nullptr) return {};
  if constexpr (!TICKLINE_DETAIL_DSP) {
    if (is_crowded(*owner, site_id_of(word), now))
      return {nullptr, begin_async(*owner, site_id_of(word), now, arguments)};
  }
  const int32_t top = reserve_extended_frame(*owner, arguments, {});
  if (top < 0) return {};
  fill_extended_frame(*owner, static_cast<uint32_t>(top), word, now());
  start_cycles(frame_at(*owner, static_cast<uint32_t>(top)));
  return {owner, static_cast<uint32_t>(top)};
}

TICKLINE_DETAIL_LOCAL inline slot* reserve_readings(open_scope scope, uint32_t count,
                                                    split_function split_span) noexcept {
  lane& owner = *scope.owner;
  const int32_t free_top = load_own(owner.top);
  mark_busy(owner);
  const uint32_t first = load_own(owner.argument_top);
  slot* readings = nullptr;
  if (first + count < owner.argument_capacity) {
    slot* const head = argument_stack(owner, owner.frame_count) + first;
    store_relaxed(owner.argument_top, first + count + 1);  // They go with the frame's arguments.
    store_slot(*head, reinterpret_cast<uintptr_t>(split_span), static_cast<uint32_t>(scope.top),
               load_own(owner.measured));
    store_release(owner.measured, static_cast<uint32_t>(offset_between(&owner, head)));
    readings = head + 1;
  }
  store_release(owner.top, free_top);
  return readings;
}

/// Makes the lane busy, so that the frame at `top` can be recorded. Fails if there is nothing more to do: the scope has
/// just been recorded as an async span, or its frame has been given up.
TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_COMPACT inline bool prepare_end(lane& owner, uint32_t top, bool pass,
                                                                      [[maybe_unused]] uint64_t end_ticks) noexcept {
  const uint32_t meta = load_relaxed(frame_at(owner, top).meta);
  if constexpr (!TICKLINE_DETAIL_DSP) {
    // The scope may have begun in another module, and this one may not know the thread's lane yet.
    lane* const own = &owner == &current_lane() ? &owner : attached_lane();
    if (TICKLINE_DETAIL_UNLIKELY(own != &owner || is_set_aside(load_relaxed(frame_at(owner, top).meta)))) {
      if (own != nullptr) note_overlap(end_set_aside(*own, {&owner, top}, end_ticks));
      return false;
    }
  }
  if (TICKLINE_DETAIL_UNLIKELY(meta == 0 || is_pass(kind_of(meta)) != pass)) return false;
  mark_busy(owner);
  forget_readings(owner, top);
  return true;
}

TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_NOINLINE inline void end_slowly(open_scope scope, uint64_t end_ticks,
                                                                      slot_range arguments) noexcept {
  lane& owner = *scope.owner;
  const auto top = static_cast<uint32_t>(scope.top);
  if (!prepare_end(owner, top, false, end_ticks)) return;
  frame& open = frame_at(owner, top);
  // A guard whose own frame was given up may meet a call's.
  if (!holds_arguments(open, load_own(open.meta)))
    store_relaxed(open.arguments, frame_arguments::stacked(load_own(owner.argument_top)));
  record_frame(owner, top, end_ticks, arguments);
  leave_frame(owner, top, end_ticks);
  record_wait(owner);
}

#if !TICKLINE_DETAIL_DSP
TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_NOINLINE inline void end_handle_slowly(scope_handle handle,
                                                                             uint64_t end_ticks) noexcept {
  if (TICKLINE_DETAIL_UNLIKELY((handle & async_handle_bit) != 0)) {
    lane* const own = attached_lane();
    if (own == nullptr) return;
    const auto site_id = static_cast<uint32_t>(handle / 4 % site_limit);
    write_mark(*own, meta_of(site_id, record_kind::async_end), end_ticks, number_of(handle), {});
    return record_wait(*own);
  }
  // An open frame says how far into its lane it lies.
  const auto* const open = at_offset<frame>(nullptr, static_cast<intptr_t>(handle & ~slow_handle_bit));
  const uint32_t meta = load_relaxed(open->meta);
  if (meta != 0) end_slowly({&lane_of(*open, meta), meta & frame_mask}, end_ticks, {});
}
#endif

TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_NOINLINE inline void end_plain_in_new_chunk(open_scope scope,
                                                                                  uint32_t end_low) noexcept {
  const frame& open = frame_at(*scope.owner, scope.top);
  write_plain(*scope.owner, load_own(open.meta), own_begin_ticks(open), end_low);
  free_frame(*scope.owner, scope.top);
  record_wait(*scope.owner);
}

TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_NOINLINE inline void end_in_new_chunk(const slot& annex, lane& owner) noexcept {
  const bool has_room = change_chunk(owner);
  const uintptr_t top = static_cast<uintptr_t>(offset_between(annex_at(owner, 0), &annex)) / annex_slots;
  if (has_room) {
    const frame& open = frame_at(owner, top);
    const uint32_t count = arguments_of(open).count();
    slot* const record = at_offset<slot>(&owner, load_own(owner.cursor));
    store_slot(*record, own_begin_ticks(open) ^ flipped_ticks, load_own(open.meta), count + 1);
    copy_few_slots(record + 1, {&annex, count});
    publish_slots(owner, record, count + 1, 1);
  } else {
    count_dropped(owner, drop_cause::no_chunk);
  }
  free_frame(owner, top);
  record_wait(owner);
}

TICKLINE_DETAIL_LOCAL inline void split_slowly(open_scope scope, uint64_t end_ticks, slot_range arguments) noexcept {
  record_frame(*scope.owner, static_cast<uint32_t>(scope.top), end_ticks, arguments);
}

TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_NOINLINE inline void next_slowly(site& where, const site_description& description,
                                                                       uint64_t ticks) noexcept {
  const uint32_t word = word_of(where, description);
  lane* const owner = lane_for(word);
  if (owner == nullptr) return;
  const int32_t free_top = load_own(owner->top);
  if (free_top < 0) return count_dropped(*owner, cause_of_refusal(free_top));
  const uint32_t innermost = static_cast<uint32_t>(free_top) + frame_size;
  const uint32_t outermost = outermost_top(owner->frame_count);
  uint32_t top = innermost;
  while (top <= outermost && is_set_aside(load_own(frame_at(*owner, top).meta))) top += frame_size;
  if (top > outermost || free_top == load_own(owner->skipped_top)) return;
  const frame& open = frame_at(*owner, top);
  const uint32_t meta = load_own(open.meta);
  if constexpr (!TICKLINE_DETAIL_DSP) {
    // Otherwise this may be a coroutine that has been resumed, whose own scope is among those set aside.
    if (top != innermost && !share_function(site_id_of(meta), site_id_of(word))) return;
  }
  // A scope that began while tracing was off left no frame, so an older frame may not be the innermost scope's.
  const bool may_be_outer =
      begin_ticks_of(load_own(open.begin_low), load_own(open.begin_high), meta) < load_relaxed(where.resumed_ticks);
  if (may_be_outer || meta == 0 || (kind_of(meta) != record_kind::span && kind_of(meta) != record_kind::wait)) return;
  if (!share_clock(site_id_of(meta), site_id_of(word))) return;
  slot* const head = innermost_readings(*owner);
  const bool has_metrics = head != nullptr && load_own(head->meta) == top;
  const uint32_t argument_top = load_own(owner->argument_top);
  if (has_metrics) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): a slot holds only integers.
    reinterpret_cast<split_function>(static_cast<uintptr_t>(load_own(head->wide)))({owner, top}, head + 1, ticks);
  } else {
    record_frame(*owner, top, ticks, {});
  }
  store_release(frame_at(*owner, top).meta, 0);
  const bool marks_stack = top == innermost || load_own(owner->argument_top) != argument_top;
  store_release(frame_at(*owner, top).arguments,
                marks_stack ? frame_arguments::stacked(load_own(owner->argument_top)) : frame_arguments::annexed(0));
  if (has_metrics || top != innermost) store_relaxed(owner->argument_top, argument_top);
  if ((word & site::slow_bit) != 0 || has_metrics || top != innermost) {
    fill_extended_frame(*owner, top, word, ticks);
  } else {
    fill_frame(frame_at(*owner, top), word | top, split(ticks));
  }
  start_cycles(open);
  store_release(owner->top, free_top);
  record_wait(*owner);
}

TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_NOINLINE inline void mark_packed(uint32_t word, uint64_t (*now)(), number value,
                                                                       slot_range arguments) noexcept {
  lane* const owner = lane_for(word);
  if (owner == nullptr) return;
  write_mark(*owner, word, now(), value, arguments);
  record_wait(*owner);
}

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
