// Copies a chunk and finds its records. It trusts nothing: the chunk may be overwritten meanwhile, or damaged.
#pragma once

#include <tickline/image/trace_image.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

/// A place between two records.
struct lane_position {
  intptr_t chunk_offset = 0;  // 0: before the lane's first.
  uint32_t generation = 0;
  uint32_t used_slots = 0;
};

/// A chunk up to a position.
struct chunk_part : lane_position {
  uint64_t first_event = 0;
};

/// Completes `part` and, unless `target` is null, copies its slots there. Fails if they have been overwritten.
TICKLINE_DETAIL_HOT inline bool copy_chunk(const trace_image& image, chunk_part& part, lane_position& previous,
                                           slot* target) noexcept {
  const auto* const source = image.bytes.find<chunk>(part.chunk_offset, offsetof(chunk, records));
  if (source == nullptr || part.chunk_offset % intptr_t{chunk_bytes} != 0 || part.used_slots > chunk_slots)
    return false;
  const text present = image.bytes.part(static_cast<uint64_t>(part.chunk_offset), chunk_bytes);
  part.used_slots = smaller(part.used_slots, static_cast<uint32_t>(present.size / sizeof(slot) - 2));
  part.first_event = load_acquire(source->first_event);
  previous = {load_relaxed(source->previous_offset), load_relaxed(source->previous_generation),
              load_relaxed(source->previous_used_slots)};
  if ((part.first_event & chunk_restarting_bit) != 0) {
    part.first_event ^= chunk_restarting_bit;
    part.used_slots = 0;
    previous = {};
  }
  if (target != nullptr) copy_slots(target, source->records, part.used_slots);
  acquire_fence();
  return generation_of(load_relaxed(source->state)) == part.generation;
}

TICKLINE_DETAIL_INLINE uint64_t end_ticks_of(const slot* record) noexcept {
  if (is_mark(kind_of(record->meta))) return record->wide;
  return (record->meta & extended_bit) != 0 ? record[1].wide : join_halves(high_half(record->wide), record->tail);
}

/// The records of a copy, up to the first that is malformed.
// NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): find() fills as much of the arrays as is then read.
struct chunk_records {
  /// The level of an event is its depth plus one.
  static constexpr uint32_t track_end_level = 0;

  /// Takes at most `wanted_events`.
  TICKLINE_DETAIL_HOT void find(const trace_image& image, const slot* copy, uint32_t used_slots,
                                uint64_t wanted_events) noexcept {
    const uint32_t frame_count = image.frame_count;
    const auto wanted = static_cast<uint32_t>(smaller<uint64_t>(wanted_events, chunk_slots));
    uint32_t found = 0;
    uint32_t found_events = 0;
    uint32_t least = UINT16_MAX;
    for (uint32_t index = 0, size = 0; index < used_slots; index += size, ++found) {
      const uint32_t meta = copy[index].meta;
      uint32_t level = depth_in(frame_count, meta) + 1;
      size = 1;
      if ((meta & extended_bit) != 0) {
        size = copy[index].tail;
        if (size < 2 || size > used_slots - index) break;
        if (kind_of(meta) == record_kind::track_end && !image.is_capture()) level = track_end_level;
      }
      if (level != track_end_level) {
        if (found_events == wanted) break;
        ++found_events;
      }
      least = smaller(least, level);
      levels[found] = static_cast<uint16_t>(level);
      starts[found] = static_cast<uint8_t>(index);
    }
    first_slot = copy;
    count = found;
    events = found_events;
    least_level = least;
    // A capture doesn't say how much of a chunk is used. With no count to go by, that ends where older records show.
    if (image.is_capture() && found_events != wanted_events) {
      for (count = 0; count < found && site_id_of(at(count)->meta) != 0; ++count) {
        if (count != 0 && end_ticks_of(at(count)) < end_ticks_of(at(count - 1))) break;
      }
      events = count;
    }
  }

  [[nodiscard]] TICKLINE_DETAIL_INLINE const slot* at(uint32_t index) const noexcept {
    return first_slot + starts[index];
  }

  [[nodiscard]] TICKLINE_DETAIL_INLINE bool ends_track(uint32_t index) const noexcept {
    return levels[index] == track_end_level;
  }
  [[nodiscard]] TICKLINE_DETAIL_INLINE uint32_t depth_at(uint32_t index) const noexcept { return levels[index] - 1U; }

  /// Whether a later record of the same site and depth has no children.
  [[nodiscard]] TICKLINE_DETAIL_COLD bool has_leaf_like(uint32_t index) const noexcept {
    for (uint32_t later = index + 1; later < count; ++later) {
      if (at(later)->meta == at(index)->meta && levels[later - 1] <= levels[later]) return true;
    }
    return false;
  }

  const slot* first_slot = nullptr;
  uint32_t count = 0;
  uint32_t events = 0;
  uint32_t least_level = 0;
  uint16_t levels[chunk_slots];
  uint8_t starts[chunk_slots];
  slot own_copy[chunk_slots];
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
