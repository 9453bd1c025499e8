// Reads a lane's records from the newest to the oldest while its owner goes on writing. It trusts nothing that it
// reads: a chunk may be overwritten under it, and the memory may be a damaged capture.
#pragma once

#include <tickline/core/lane.hpp>
#include <tickline/core/ring.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

struct ring_view {
  const void* ring = nullptr;
  size_t bytes = SIZE_MAX;  // How far past `ring` chunks may lie; SIZE_MAX trusts every offset.
};

/// A place between two records.
struct lane_position {
  intptr_t chunk_offset = 0;  // 0: the lane has recorded nothing.
  uint32_t generation = 0;
  uint32_t used_slots = 0;
};

// NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): load() fills as much of the arrays as is then read.
class record_reader {
 public:
  explicit record_reader(ring_view view) noexcept : view_(view) {}

  /// Where the owner will write next. Fails if it is just changing chunks.
  TICKLINE_DETAIL_COLD bool find_end(const lane& source, lane_position& end) const noexcept {
    end = {};
    const intptr_t before = load_acquire(source.cursor);
    if (before == 0) return true;
    const auto from_ring = static_cast<uintptr_t>(offset_between(view_.ring, &source));
    const uintptr_t start = (from_ring + static_cast<uintptr_t>(before) - 1) & ~uintptr_t{chunk_bytes - 1};
    end.chunk_offset = static_cast<intptr_t>(start);
    const chunk* const current = find_chunk(end.chunk_offset);
    if (current == nullptr) return false;
    end.generation = generation_of(load_acquire(current->state));
    // Only a cursor that is read after the generation is known to belong to it.
    const uintptr_t used_bytes =
        from_ring + static_cast<uintptr_t>(load_acquire(source.cursor)) - start - 2 * sizeof(slot);
    end.used_slots = static_cast<uint32_t>(used_bytes / sizeof(slot));
    return used_bytes <= chunk_slots * sizeof(slot);
  }

  /// Fails if that part of the ring has been overwritten.
  TICKLINE_DETAIL_COLD bool seek(const lane_position& position) noexcept {
    chunks_left_ = view_.bytes / chunk_bytes;
    events_before_ = 0;
    return load(position, false);
  }

  /// Steps back over one record and returns it; null at the oldest one that is left. Valid until the next call.
  TICKLINE_DETAIL_INLINE const slot* previous() noexcept {
    while (TICKLINE_DETAIL_UNLIKELY(records_left_ == 0)) {
      if (previous_.chunk_offset == 0 || !load(previous_, true)) return nullptr;
    }
    const slot* const record = slots_ + starts_[--records_left_];
    if (kind_of(record->meta) != record_kind::track_end) --events_before_;
    return record;
  }

  /// Whether the record that previous() gave was the first ever in its chunk, and so met a page fault.
  [[nodiscard]] TICKLINE_DETAIL_INLINE bool at_new_page() const noexcept {
    return records_left_ == 0 && generation_ == 1;
  }

  /// How many events the lane recorded before the reader's position, overwritten ones included.
  [[nodiscard]] TICKLINE_DETAIL_INLINE uint64_t events_before() const noexcept { return events_before_; }

 private:
  [[nodiscard]] const chunk* find_chunk(intptr_t offset) const noexcept {
    const auto start = static_cast<size_t>(offset);
    const bool inside = start % chunk_bytes == 0 && start < view_.bytes && view_.bytes - start >= chunk_bytes;
    return inside || view_.bytes == SIZE_MAX ? at_offset<chunk>(view_.ring, offset) : nullptr;
  }

  TICKLINE_DETAIL_HOT bool load(lane_position position, bool continuing) noexcept {
    records_left_ = 0;
    previous_ = {};
    if (position.chunk_offset == 0) return true;
    const chunk* const source = find_chunk(position.chunk_offset);
    if (source == nullptr || position.used_slots > chunk_slots || chunks_left_ == 0) return false;
    --chunks_left_;
    const lane_position earlier{load_relaxed(source->previous_offset), load_relaxed(source->previous_generation),
                                load_relaxed(source->previous_used_slots)};
    uint64_t events = load_relaxed(source->first_event);
    copy_slots(slots_, source->slots, position.used_slots);
    acquire_fence();
    if (generation_of(load_relaxed(source->state)) != position.generation) return false;

    uint32_t records = 0;
    for (uint32_t index = 0; index < position.used_slots;) {
      const slot& record = slots_[index];
      starts_[records++] = static_cast<uint8_t>(index++);
      if (kind_of(record.meta) != record_kind::track_end) ++events;
      if ((record.meta & extended_bit) == 0) continue;
      if (record.tail < 2 || record.tail - 1 > position.used_slots - index) return false;
      index += record.tail - 1;
    }
    if (continuing && events != events_before_) return false;
    events_before_ = events;
    records_left_ = records;
    generation_ = position.generation;
    previous_ = earlier;
    return true;
  }

  ring_view view_;
  lane_position previous_;
  uint64_t events_before_ = 0;
  size_t chunks_left_ = 0;  // Ends a chain that damage has closed into a loop.
  uint32_t records_left_ = 0;
  uint32_t generation_ = 0;
  slot slots_[chunk_slots];
  uint8_t starts_[chunk_slots];
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
