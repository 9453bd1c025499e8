// Everything that a macro does out of line: first use, arguments, marks, and the ends that don't fit the fast path.
#pragma once

#include <tickline/core/backend.hpp>
#include <tickline/core/lane_writer.hpp>

// NOLINTBEGIN(misc-definitions-in-headers): TICKLINE_DETAIL_ENTRY is inline unless one file holds the runtime.
namespace tickline::detail {

/// The lane to record in, and the site's part of the meta word; null when the site is off or the event is lost.
TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_COMPACT inline lane* prepare(site& where, const site_description& description,
                                                                   uint32_t& word) noexcept {
  word = load_acquire(where.word);
  if (word == site::unresolved) word = resolve_site(where, description);
  if (site_id_of(word) == 0) return nullptr;
  lane& owner = current_lane();
  return load_own(owner.top) != lane::unattached ? &owner : attach_lane();
}

TICKLINE_DETAIL_NOINLINE TICKLINE_DETAIL_ENTRY open_scope begin_slowly(site& where, const site_description& description,
                                                                       slot_range arguments) noexcept {
  uint32_t word = 0;
  lane* const owner = prepare(where, description, word);
  if (owner == nullptr) return {};
  const int32_t top = reserve_extended_frame(*owner, arguments, {});
  if (top < 0) return {};
  fill_extended_frame(*owner, static_cast<uint32_t>(top), word, description.clock.now());
  start_cycles(frame_at(*owner, static_cast<uint32_t>(top)));
  return {owner, static_cast<uint32_t>(top)};
}

TICKLINE_DETAIL_NOINLINE TICKLINE_DETAIL_ENTRY void end_slowly(open_scope scope, uint64_t end_ticks,
                                                               slot_range arguments) noexcept {
  record_frame(*scope.owner, scope.top, end_ticks, arguments);
  free_frame(*scope.owner, scope.top);
}

TICKLINE_DETAIL_ENTRY void split_slowly(open_scope scope, uint64_t end_ticks, slot_range arguments) noexcept {
  record_frame(*scope.owner, static_cast<uint32_t>(scope.top), end_ticks, arguments);
}

TICKLINE_DETAIL_NOINLINE TICKLINE_DETAIL_ENTRY void next_slowly(site& where, const site_description& description,
                                                                uint64_t ticks) noexcept {
  uint32_t word = 0;
  lane* const owner = prepare(where, description, word);
  if (owner == nullptr) return;
  const int32_t free_top = load_own(owner->top);
  if (free_top < 0) return count_dropped(*owner);
  const uint32_t top = static_cast<uint32_t>(free_top) + uint32_t{sizeof(frame)};
  if (top > outermost_top(owner->frame_count) || free_top == load_own(owner->skipped_top)) return;
  const frame& open = frame_at(*owner, top);
  const uint32_t meta = load_own(open.meta);
  // A scope that began while tracing was off left no frame, so an older frame may not be the innermost scope's.
  const bool may_be_outer =
      begin_ticks_of(load_own(open.begin_low), load_own(open.begin_high), meta) < load_relaxed(where.resumed_ticks);
  if (may_be_outer || meta == 0 || (kind_of(meta) != record_kind::span && kind_of(meta) != record_kind::wait)) return;
  if (!share_clock(site_id_of(meta), site_id_of(word))) return;
  auto* const measured = static_cast<measured_scope*>(load_own(owner->measured));
  const bool has_metrics = measured != nullptr && measured->scope.top == top;
  if (has_metrics) {
    measured->split(*measured, ticks);
  } else {
    record_frame(*owner, top, ticks, {});
  }
  store_release(frame_at(*owner, top).meta, 0);
  store_release(frame_at(*owner, top).arguments, load_own(owner->argument_top) << 16U);
  if ((word & site::slow_bit) != 0 || has_metrics) {
    fill_extended_frame(*owner, top, word, ticks);
  } else {
    fill_frame(frame_at(*owner, top), word | top, split(ticks));
  }
  start_cycles(open);
  store_release(owner->top, free_top);
}

TICKLINE_DETAIL_NOINLINE TICKLINE_DETAIL_ENTRY void record_mark(site& where, const site_description& description,
                                                                number value, slot_range arguments) noexcept {
  uint32_t word = 0;
  if (lane* const owner = prepare(where, description, word)) {
    write_mark(*owner, word, description.clock.now(), value, arguments);
  }
}

}  // namespace tickline::detail
// NOLINTEND(misc-definitions-in-headers)
