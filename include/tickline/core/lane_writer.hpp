// A lane's slow paths: changing chunks, and records that carry more than two times.
#pragma once

#include <tickline/core/arguments.hpp>
#include <tickline/core/lane.hpp>
#include <tickline/core/ring.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

TICKLINE_DETAIL_INLINE ring& ring_of(const lane& owner) noexcept { return *at_offset<ring>(&owner, -owner.offset); }

// Only a DSP counts every span's cycles.
#if TICKLINE_DETAIL_DSP
TICKLINE_DETAIL_LOCAL inline void start_cycles(const frame& opened) noexcept;
TICKLINE_DETAIL_LOCAL inline uint64_t cycles_in(const frame& open) noexcept;
#else
TICKLINE_DETAIL_INLINE void start_cycles(const frame& /*opened*/) noexcept {}
TICKLINE_DETAIL_INLINE uint64_t cycles_in(const frame& /*open*/) noexcept { return 0; }
#endif

/// Prepares lane_bytes() of zeroed memory.
inline void start_lane(lane& fresh, const ring& chunks, uint32_t frame_count, uint32_t argument_capacity) noexcept {
  fresh.offset = offset_between(&chunks, &fresh);
  fresh.frame_count = frame_count;
  fresh.argument_capacity = smaller(argument_capacity, stacked_slot_limit);
  fresh.skipped_top = lane::unattached;
  store_release(fresh.top, static_cast<int32_t>(outermost_top(frame_count)));
}

inline void note_drop_cause([[maybe_unused]] ring& chunks, [[maybe_unused]] drop_cause cause) noexcept {
  if constexpr (!TICKLINE_DETAIL_DSP) {
    const auto bit = static_cast<uint8_t>(cause);
    for (uint8_t known = 0; ((known = load_relaxed(chunks.drop_causes)) & bit) == 0;)
      replace(chunks.drop_causes, known, static_cast<uint8_t>(known | bit));
  }
}

TICKLINE_DETAIL_INLINE void count_dropped(lane& owner, drop_cause cause, uint64_t events = 1) noexcept {
  add_relaxed(owner.dropped, events);
  if (events != 0) note_drop_cause(ring_of(owner), cause);
}

/// Why a lane with this `top` takes no event.
TICKLINE_DETAIL_INLINE drop_cause cause_of_refusal(int32_t top) noexcept {
  return top == lane::busy ? drop_cause::interrupted : drop_cause::too_deep;
}

inline void set_track_name(lane& owner, text name) noexcept {
  slot padded[track_name_slots];
  char* const bytes = reinterpret_cast<char*>(padded);
  TICKLINE_DETAIL_ROLLED
  for (size_t size = copy_cut(bytes, sizeof padded, name); size < sizeof padded; ++size) bytes[size] = 0;
  copy_slots(owner.name, padded, track_name_slots);
}

/// Hosts only. Null if the lane may start its own chunk again, after its first `events`; those are UINT64_MAX if it has
/// none.
TICKLINE_DETAIL_LOCAL chunk* wait_for_chunk(lane& owner, uint64_t events) noexcept;
TICKLINE_DETAIL_LOCAL void record_wait_slowly(lane& owner) noexcept;

/// After each operation that may have changed chunks, so that the wait is no part of the span that met it.
TICKLINE_DETAIL_INLINE void record_wait(lane& owner) noexcept {
  if constexpr (!TICKLINE_DETAIL_DSP) {
    if (TICKLINE_DETAIL_UNLIKELY(load_own(pace_of(owner).wait_begin_ns) != 0)) record_wait_slowly(owner);
  }
}

/// The processor's own prefetcher starts afresh on every page. It fetches lines in pairs.
TICKLINE_DETAIL_INLINE void prefetch_start([[maybe_unused]] const chunk* fresh) noexcept {
#if defined(__GNUC__) && !defined(__NVCC__) && !TICKLINE_DETAIL_DSP
#ifdef __clang__
#pragma unroll 8
#else
#pragma GCC unroll 8
#endif
  for (intptr_t pair = 1; pair <= 8; ++pair) __builtin_prefetch(at_offset<char>(fresh, 128 * pair), 1);
#endif
}

/// Null if the lane has to make do with its own.
TICKLINE_DETAIL_INLINE chunk* find_chunk(lane& owner, ring& chunks, uint64_t events) noexcept {
  if constexpr (!TICKLINE_DETAIL_DSP) {
    if (TICKLINE_DETAIL_UNLIKELY(load_relaxed(chunks.wait_site) != 0)) return wait_for_chunk(owner, events);
  }
  return claim_chunk<false>(chunks);
}

/// Moves a busy lane on to a new chunk. With none to be had, it starts its own again, so the newest events still stay.
TICKLINE_DETAIL_COMPACT inline bool change_chunk(lane& owner) noexcept {
  ring& chunks = ring_of(owner);
  if (!TICKLINE_DETAIL_DSP && load_relaxed(chunks.held)) return false;
  const intptr_t cursor = load_own(owner.cursor);
  const uintptr_t last_byte = static_cast<uintptr_t>(owner.offset) + static_cast<uintptr_t>(cursor) - 1;
  const auto start = static_cast<intptr_t>(last_byte - last_byte % chunk_bytes);
  chunk* const full = cursor != 0 ? at_offset<chunk>(&chunks, start) : nullptr;
  uint32_t state = 0;
  uint32_t used = 0;
  uint64_t events = 0;
  if (full != nullptr) {
    state = load_relaxed(full->state);
    used = static_cast<uint32_t>((last_byte % chunk_bytes + 1 - offsetof(chunk, records)) / sizeof(slot));
    events = load_relaxed(full->first_event);
    // A signal handler may have jumped out of a restart.
    events = !TICKLINE_DETAIL_DSP && (events & chunk_restarting_bit) != 0 ? events ^ chunk_restarting_bit
                                                                          : events + used - load_own(owner.extra_slots);
  }
  chunk* fresh = find_chunk(owner, chunks, full != nullptr ? events : UINT64_MAX);
  if (fresh == nullptr) {
    if (full == nullptr || (!TICKLINE_DETAIL_DSP && load_relaxed(chunks.held))) return false;
    // Readers must not pair the old cursor with the new generation, nor the new cursor with the old count.
    if (!TICKLINE_DETAIL_DSP) store_release(full->first_event, events | chunk_restarting_bit);
    store_release(owner.cursor, offset_between(&owner, full->records));
    take_chunk(*full, state);
    fresh = full;
  }
  prefetch_start(fresh);
  store_relaxed(fresh->previous_offset, full != nullptr ? offset_between(&chunks, full) : 0);
  store_relaxed(fresh->previous_generation, generation_of(state));
  store_relaxed(fresh->previous_used_slots, used);
  store_release(fresh->first_event, events);
  store_release(fresh->writer, TICKLINE_DETAIL_DSP ? writer_tag(load_relaxed(fresh->state), load_own(owner.track))
                                                   : distance_to_stand_in(*fresh, owner));
  store_relaxed(owner.extra_slots, 0);
  // A signal handler may jump out at any point, and must not leave one chunk's cursor with another's limit.
  store_relaxed(owner.limit, INTPTR_MIN);
  store_release(owner.cursor, offset_between(&owner, fresh->records));
  store_release(owner.limit, offset_between(&owner, fresh + 1));
  if (full == nullptr || full == fresh) return true;
  // A quiet thread may hold a chunk for many turns. Its newest events must not go just because the hand is near.
  release_chunk(*full, !TICKLINE_DETAIL_DSP && fresh != full + 1 && is_next_in_turn(chunks, *full));
  return true;
}

/// Room for `count` slots in a busy lane, or null. publish_slots() completes it.
inline slot* reserve_slots(lane& owner, uint32_t count) noexcept {
  const auto bytes = static_cast<intptr_t>(count * sizeof(slot));
  if (count > chunk_slots) return nullptr;
  if (load_own(owner.cursor) + bytes > load_own(owner.limit) && !change_chunk(owner)) return nullptr;
  return at_offset<slot>(&owner, load_own(owner.cursor));
}

inline void publish_slots(lane& owner, const slot* first, uint32_t count, uint32_t events) noexcept {
  store_relaxed(owner.extra_slots, load_own(owner.extra_slots) + count - events);
  store_release(owner.cursor, offset_between(&owner, first + count));
}

/// Writes an extended record to a busy lane, with the arguments of both ranges.
TICKLINE_DETAIL_COMPACT inline void write_extended(lane& owner, uint32_t meta, uint64_t ticks, slot second,
                                                   slot_range arguments, slot_range more) noexcept {
  // A span's end takes the place of its arguments' lead.
  const bool leads = lead_bytes != 0 && kind_of(meta) <= record_kind::instant && arguments.count + more.count != 0;
  const uint32_t first = leads ? 1 : 2;
  const uint32_t count = first + arguments.count + more.count;
  const uint32_t events = TICKLINE_DETAIL_DSP || kind_of(meta) != record_kind::track_end ? 1 : 0;
  slot* const record = reserve_slots(owner, count);
  if (record == nullptr) return count_dropped(owner, drop_cause::no_chunk, events);
  store_slot(record[0], ticks, meta | extended_bit, count);
  store_slot(record[1], second.wide, second.meta, second.tail);
  copy_slots(record + first, arguments.data, arguments.count);
  copy_slots(record + first + arguments.count, more.data, more.count);
  if (leads) store_relaxed(record[1].wide, second.wide);
  publish_slots(owner, record, count, events);
}

TICKLINE_DETAIL_INLINE void write_plain(lane& owner, uint32_t meta, uint64_t ticks, uint32_t tail) noexcept {
  slot* const record = reserve_slots(owner, 1);
  if (record == nullptr) return count_dropped(owner, drop_cause::no_chunk);
  store_slot(*record, ticks, meta & ~extended_bit, tail);
  publish_slots(owner, record, 1, 1);
}

/// Records an event that has no duration.
inline void write_mark(lane& owner, uint32_t meta, uint64_t ticks, number value, slot_range arguments,
                       slot_range more = {}) noexcept {
  const int32_t top = load_own(owner.top);
  if (top < 0) return count_dropped(owner, cause_of_refusal(top));
  mark_busy(owner);
  meta |= static_cast<uint32_t>(top);
  if (!TICKLINE_DETAIL_DSP && arguments.count + more.count == 0 && value.type != value_type::padding &&
      is_small(value)) {
    write_plain(owner, meta, ticks, low_half(value.bits));
  } else {
    write_extended(owner, meta, ticks, {value.bits, static_cast<uint32_t>(value.type), 0}, arguments, more);
  }
  store_release(owner.top, top);
}

/// Records a span that has ended already, as a child of the innermost open one. It has arguments. Hosts only.
TICKLINE_DETAIL_INLINE void write_finished_span(lane& owner, uint32_t meta, uint64_t begin_ticks, uint64_t end_ticks,
                                                slot_range arguments, slot_range more = {}) noexcept {
  const int32_t top = load_own(owner.top);
  if (TICKLINE_DETAIL_UNLIKELY(top < 0)) return count_dropped(owner, cause_of_refusal(top));
  mark_busy(owner);
  const uint32_t count = 1 + arguments.count + more.count;
  if (slot* const record = reserve_slots(owner, count)) {
    store_slot(*record, begin_ticks, meta | static_cast<uint32_t>(top) | extended_bit, count);
    copy_few_slots(copy_few_slots(record + 1, arguments), more);
    store_relaxed(record[1].wide, end_ticks);
    publish_slots(owner, record, count, 1);
  } else {
    count_dropped(owner, drop_cause::no_chunk);
  }
  store_release(owner.top, top);
}

/// Null if the lane has never had one.
inline chunk* chunk_under_cursor(const lane& owner) noexcept {
  const intptr_t cursor = load_acquire(owner.cursor);
  const uintptr_t last_byte = static_cast<uintptr_t>(owner.offset) + static_cast<uintptr_t>(cursor) - 1;
  const auto start = static_cast<intptr_t>(last_byte - last_byte % chunk_bytes);
  return cursor != 0 ? at_offset<chunk>(&ring_of(owner), start) : nullptr;
}

/// Changes with every record, also when the lane comes back to the same place in the ring.
inline uint64_t position_of(const lane& owner) noexcept {
  const chunk* const own = chunk_under_cursor(owner);
  return own != nullptr ? join_halves(load_relaxed(own->state), static_cast<uint32_t>(load_own(owner.cursor))) : 1;
}

/// The last record in the lane's chunk, or null.
inline const slot* latest_record(const lane& owner, bool skips_async_spans) noexcept {
  const chunk* const own = chunk_under_cursor(owner);
  const slot* const end = at_offset<slot>(&owner, load_own(owner.cursor));
  const slot* latest = nullptr;
  for (const slot* next = own != nullptr ? &own->records[0] : end; next < end;) {
    const uint32_t meta = load_relaxed(next->meta);
    if (!skips_async_spans || kind_of(meta) != record_kind::async_span) latest = next;
    next += (meta & extended_bit) != 0 ? larger(load_relaxed(next->tail), uint32_t{1}) : 1;
  }
  return latest;
}

inline bool is_track_end(const slot* record) noexcept {
  return record != nullptr && kind_of(load_relaxed(record->meta)) == record_kind::track_end;
}

/// Takes a frame and stacks the arguments of both ranges; fill_extended_frame() completes it. Returns the frame's
/// offset, or a negative number after counting the scope as dropped.
inline int32_t reserve_extended_frame(lane& owner, slot_range arguments, slot_range more) noexcept {
  const int32_t top = load_own(owner.top);
  const uint32_t first = load_own(owner.argument_top);
  const uint32_t count = arguments.count + more.count;
  if (top < 0 || first + count > owner.argument_capacity) {
    count_dropped(owner, cause_of_refusal(top));
    return lane::busy;
  }
  store_relaxed(owner.argument_top, first + count);
  reserve_frame(owner, static_cast<uint32_t>(top));
  release_fence();  // As in fill_frame().
  slot* const stacked = argument_stack(owner, owner.frame_count) + first;
  copy_slots(stacked, arguments.data, arguments.count);
  copy_slots(stacked + arguments.count, more.data, more.count);
  store_relaxed(frame_at(owner, static_cast<uint32_t>(top)).arguments, frame_arguments::stacked(first, count));
  return top;
}

inline void fill_extended_frame(lane& owner, uint32_t top, uint32_t meta, uint64_t begin_ticks) noexcept {
  fill_flipped_frame(frame_at(owner, top), meta | top, split(begin_ticks));
}

/// Puts a span that has ended on the stack of a lane that records nothing else. Readers show it only in their last
/// batch, so it can be taken back. Returns null if there is no room.
inline frame* stack_finished_span(lane& owner, uint32_t site_id, uint64_t begin_ticks, uint64_t end_ticks,
                                  slot_range arguments, slot_range more) noexcept {
  const uint32_t first = load_own(owner.argument_top);
  if (load_own(owner.top) < 0 || first + arguments.count + more.count > owner.argument_capacity) return nullptr;
  const auto top = static_cast<uint32_t>(reserve_extended_frame(owner, arguments, more));
  store_relaxed(argument_stack(owner, owner.frame_count)[first].wide, end_ticks);
  fill_extended_frame(owner, top, meta_of(site_id, record_kind::async_span), begin_ticks);
  return &frame_at(owner, top);
}

/// Readers ignore the frame from now on.
TICKLINE_DETAIL_INLINE void withdraw_finished_span(frame& stacked) noexcept {
  store_release(stacked.meta, meta_of(0, record_kind::set_aside));
}

TICKLINE_DETAIL_INLINE constexpr uint64_t begin_ticks_of(uint32_t low, uint32_t high, uint32_t meta) noexcept {
  return join_halves((meta & extended_bit) != 0 ? high ^ flipped_bit : high, low);
}

/// Does what try_record_frame() could not: records any frame, with `more` arguments, and leaves the lane busy.
TICKLINE_DETAIL_COMPACT inline void record_frame(lane& owner, uintptr_t top, uint64_t end_ticks,
                                                 slot_range more) noexcept {
  mark_busy(owner);
  const frame& open = frame_at(owner, top);
  const uint32_t meta = load_own(open.meta);
  const uint64_t begin_ticks = begin_ticks_of(load_own(open.begin_low), load_own(open.begin_high), meta);
  slot_range arguments{};
  if ((meta & extended_bit) != 0) {
    const frame_arguments held = arguments_of(open);
    const uint32_t first = held.first(static_cast<uint32_t>(top));
    arguments = {argument_stack(owner, owner.frame_count) + first, held.count()};
    if (!held.is_annexed()) store_relaxed(owner.argument_top, first);
  }
  if (TICKLINE_DETAIL_DSP || arguments.count + more.count != 0 || high_half(begin_ticks) != high_half(end_ticks)) {
    const uint64_t cycles = cycles_in(open);
    write_extended(owner, meta, begin_ticks, {end_ticks, low_half(cycles), high_half(cycles)}, arguments, more);
  } else {
    write_plain(owner, meta, begin_ticks, low_half(end_ticks));
  }
}

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
