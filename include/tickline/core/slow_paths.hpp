// Everything that a macro does out of line: first use, arguments, marks, and the ends that don't fit the fast path.
#pragma once

#include <tickline/core/argument_reader.hpp>
#include <tickline/core/backend.hpp>
#include <tickline/core/lane_writer.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

/// The lane to record in; null when the site is off or the event is lost.
TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_COMPACT inline lane* lane_for(uint32_t word) noexcept {
  if (site_id_of(word) == 0) return nullptr;
  lane& owner = current_lane();
  return load_own(owner.top) != lane::unattached ? &owner : attach_lane();
}

TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_NOINLINE inline open_scope begin_packed(uint32_t word, uint64_t (*now)(),
                                                                              slot_range arguments) noexcept {
  lane* const owner = lane_for(word);
  if (owner == nullptr) return {};
  const int32_t top = reserve_extended_frame(*owner, arguments, {});
  if (top < 0) return {};
  fill_extended_frame(*owner, static_cast<uint32_t>(top), word, now());
  start_cycles(frame_at(*owner, static_cast<uint32_t>(top)));
  return {owner, static_cast<uint32_t>(top)};
}

/// Those of the lane's own open scope with this meta word.
TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_NOINLINE inline packed_arguments stacked_arguments(const lane& owner,
                                                                                         uint32_t meta) noexcept {
  const uint32_t range = (meta & extended_bit) != 0 ? load_own(frame_at(owner, meta & frame_mask).arguments) : 0;
  const slot* const first = argument_stack(owner, owner.frame_count) + first_argument_slot(range, meta & frame_mask);
  if ((range & 0xFFFFU) == 0 || kind_of(meta) == record_kind::call) return {{"", 0}, {"", 0}};
  return {bytes_of({first, range & 0xFFFFU}, lead_bytes), signature_of(site_id_of(meta))};
}

/// Heads a scope's readings on the argument stack: {its split_function, its frame's offset, the outer `measured`}.
TICKLINE_DETAIL_INLINE slot* innermost_readings(const lane& owner) noexcept {
  const uint32_t offset = load_own(owner.measured);
  return offset != 0 ? at_offset<slot>(&owner, static_cast<intptr_t>(offset)) : nullptr;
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

/// Whether a frame's `arguments` say where its part of the argument stack begins. Passes and calls use them otherwise.
TICKLINE_DETAIL_INLINE bool marks_argument_stack(const frame& open, uint32_t meta) noexcept {
  const record_kind kind = kind_of(meta);
  return (meta & extended_bit) != 0 && !is_pass(kind) &&
         (kind == record_kind::span || kind == record_kind::wait || (load_own(open.arguments) & 0xFFFFU) != 0);
}

/// The invocation that the scopes around the one at `top` work for.
TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_COLD inline uint64_t invocation_around(const lane& owner, uint32_t top) noexcept {
  for (top += uint32_t{sizeof(frame)}; top <= outermost_top(owner.frame_count); top += uint32_t{sizeof(frame)}) {
    const uint32_t meta = load_own(frame_at(owner, top).meta);
    if (kind_of(meta) != record_kind::invocation && kind_of(meta) != record_kind::hidden_span) continue;
    argument_reader reader(stacked_arguments(owner, meta));
    for (argument next{}; reader.next(next);) {
      if (next.type == value_type::invocation) return next.bits;
    }
  }
  return 0;
}

/// Gives up the scopes inside the one at `top`: a longjmp has left them, or they will end out of order.
TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_COLD inline void abandon_inner_frames(lane& owner, uint32_t top) noexcept {
  store_relaxed(owner.invocation, invocation_around(owner, top));
  while (top != 0) {
    top -= uint32_t{sizeof(frame)};
    frame& inner = frame_at(owner, top);
    const uint32_t meta = load_own(inner.meta);
    if (meta == 0) break;
    if (marks_argument_stack(inner, meta)) {
      store_relaxed(owner.argument_top, smaller(load_own(owner.argument_top), load_own(inner.arguments) >> 16U));
    }
    clear_frame(inner);
    give_up_span(owner, top);
    if (kind_of(meta) == record_kind::hidden_span) continue;
    count_dropped(owner, drop_cause::never_ended);
    // A traced call is still open when a destructor ends a scope, and Clang doesn't end one that an exception leaves.
    if (kind_of(meta) != record_kind::call) report_misplaced_end();
  }
}

/// Makes the frame at `top` the innermost, and the lane busy. Fails, having changed nothing, if the guard has moved to
/// another thread, as a coroutine's may, or its frame has been given up.
TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_COMPACT inline bool prepare_end(lane& owner, uint32_t top, bool pass) noexcept {
  // The scope may have begun in another module, and this one may not know the thread's lane yet.
  const bool own = TICKLINE_DETAIL_DSP || &owner == &current_lane() ||
                   (load_own(current_lane().top) == lane::unattached && &owner == attach_lane());
  const uint32_t meta = own ? load_own(frame_at(owner, top).meta) : 0;
  if (TICKLINE_DETAIL_UNLIKELY(meta == 0 || is_pass(kind_of(meta)) != pass)) {
    report_misplaced_end();
    return false;
  }
  mark_busy(owner);
  for (const slot* head = nullptr; (head = innermost_readings(owner)) != nullptr && load_own(head->meta) <= top;) {
    store_relaxed(owner.measured, load_own(head->tail));
  }
  if constexpr (TICKLINE_DETAIL_DSP) return true;  // Its inline path doesn't look for these either.
  if (top != 0 && load_own(frame_at(owner, top - sizeof(frame)).meta) != 0) abandon_inner_frames(owner, top);
  return true;
}

TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_NOINLINE inline void end_slowly(open_scope scope, uint64_t end_ticks,
                                                                      slot_range arguments) noexcept {
  if (!prepare_end(*scope.owner, static_cast<uint32_t>(scope.top), false)) return;
  frame& open = frame_at(*scope.owner, scope.top);
  // A guard whose own frame was given up may meet a call's.
  if (!marks_argument_stack(open, load_own(open.meta)))
    store_relaxed(open.arguments, load_own(scope.owner->argument_top) << 16U);
  record_frame(*scope.owner, scope.top, end_ticks, arguments);
  free_frame(*scope.owner, scope.top);
  record_wait(*scope.owner);
}

TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_NOINLINE inline void end_in_new_chunk(const slot& annex, lane& owner) noexcept {
  const uintptr_t top = static_cast<uintptr_t>(offset_between(annex_at(owner, 0), &annex)) / annex_slots;
  const frame& open = frame_at(owner, top);
  const uint32_t count = load_own(open.arguments) - in_annex;
  if (slot* const record = reserve_slots(owner, count + 1)) {
    store_slot(*record, own_begin_ticks(open) ^ flipped_ticks, load_own(open.meta), count + 1);
    copy_slots(record + 1, &annex, count);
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
  const uint32_t top = static_cast<uint32_t>(free_top) + uint32_t{sizeof(frame)};
  if (top > outermost_top(owner->frame_count) || free_top == load_own(owner->skipped_top)) return;
  const frame& open = frame_at(*owner, top);
  const uint32_t meta = load_own(open.meta);
  // A scope that began while tracing was off left no frame, so an older frame may not be the innermost scope's.
  const bool may_be_outer =
      begin_ticks_of(load_own(open.begin_low), load_own(open.begin_high), meta) < load_relaxed(where.resumed_ticks);
  if (may_be_outer || meta == 0 || (kind_of(meta) != record_kind::span && kind_of(meta) != record_kind::wait)) return;
  if (!share_clock(site_id_of(meta), site_id_of(word))) return;
  slot* const head = innermost_readings(*owner);
  const bool has_metrics = head != nullptr && load_own(head->meta) == top;
  const uint32_t readings_end = load_own(owner->argument_top);
  if (has_metrics) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): a slot holds only integers.
    reinterpret_cast<split_function>(static_cast<uintptr_t>(load_own(head->wide)))({owner, top}, head + 1, ticks);
  } else {
    record_frame(*owner, top, ticks, {});
  }
  store_release(frame_at(*owner, top).meta, 0);
  store_release(frame_at(*owner, top).arguments, load_own(owner->argument_top) << 16U);
  if (has_metrics) store_relaxed(owner->argument_top, readings_end);
  if ((word & site::slow_bit) != 0 || has_metrics) {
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
