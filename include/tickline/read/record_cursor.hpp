// Goes through a lane's records from the oldest to the newest, with two chunks in memory.
//
// A span's record follows its children's, and a sink wants it first. So a second position looks ahead for it, and
// passes over the chunks that are known to hold only deeper records.
#pragma once

#include <tickline/read/snapshot.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

class record_cursor : immovable {
 public:
  explicit record_cursor(const trace_image& image) noexcept : image_(image) {}

  void start(listed_chunk* chunks, size_t count, uint64_t events) noexcept {
    chunks_ = chunks;
    count_ = count;
    events_ = events;
    ahead_chunk_ = SIZE_MAX;
  }

  /// Null if it has been overwritten since the cut.
  const chunk_records* move_to(size_t chunk) noexcept {
    chunk_ = chunk;
    if (chunk != ahead_chunk_) return load(*here_, chunk) ? here_ : nullptr;
    chunk_records* const loaded = ahead_;
    ahead_ = here_;
    ahead_chunk_ = SIZE_MAX;
    return here_ = loaded;
  }

  /// Puts the second position at a record of the present chunk, which `number` events precede.
  TICKLINE_DETAIL_INLINE void look_from(uint32_t index, uint64_t number) noexcept {
    seen_ = here_;
    seen_chunk_ = chunk_;
    seen_index_ = index;
    seen_number_ = number;
  }

  /// Moves it on to the first record below `level`, and stays there. Fails at the cut.
  TICKLINE_DETAIL_INLINE bool look_below(uint32_t level) noexcept {
    do {
      uint32_t index = seen_index_;
      while (index < seen_->count && seen_->levels[index] >= level) ++index;
      seen_number_ += index - seen_index_;
      seen_index_ = index;
      if (index < seen_->count) return true;
    } while (look_in_later_chunk(level));
    return false;
  }

  [[nodiscard]] TICKLINE_DETAIL_INLINE const slot* seen() const noexcept { return seen_->at(seen_index_); }
  [[nodiscard]] TICKLINE_DETAIL_INLINE uint32_t seen_level() const noexcept { return seen_->levels[seen_index_]; }
  [[nodiscard]] TICKLINE_DETAIL_INLINE uint64_t seen_number() const noexcept { return seen_number_; }

  /// The event just before the one that is seen, if the same chunk has it.
  [[nodiscard]] TICKLINE_DETAIL_INLINE const slot* before_seen() const noexcept {
    const bool there = seen_index_ != 0 && seen_->levels[seen_index_ - 1] != chunk_records::track_end_level;
    return there ? seen_->at(seen_index_ - 1) : nullptr;
  }

  /// The newest event; null if there is none, or it is an earlier owner's.
  TICKLINE_DETAIL_COLD const slot* last() noexcept {
    for (seen_chunk_ = count_; seen_chunk_-- != 0 && look_in(seen_chunk_);) {
      seen_index_ = seen_->count;
      if (seen_index_ != 0) return before_seen();
    }
    return nullptr;
  }

 private:
  TICKLINE_DETAIL_NOINLINE bool look_in_later_chunk(uint32_t level) noexcept {
    while (++seen_chunk_ < count_) {
      if (least_level_in(seen_chunk_) < level && look_in(seen_chunk_)) return true;
    }
    return false;
  }

  /// A chunk that has an event in each slot holds no track's end, which spares the search for that a reading of it.
  [[nodiscard]] uint32_t least_level_in(size_t index) const noexcept {
    const listed_chunk& listed = chunks_[index];
    const bool is_plain =
        index + 1 < count_ && chunks_[index + 1].first_event - listed.first_event == listed.used_slots;
    return larger(listed.least_level, is_plain ? chunk_records::track_end_level + 1 : 0);
  }

  bool look_in(size_t chunk) noexcept {
    if (chunk != ahead_chunk_) ahead_chunk_ = load(*ahead_, chunk) ? chunk : SIZE_MAX;
    seen_ = ahead_;
    seen_index_ = 0;
    seen_number_ = chunks_[chunk].first_event;
    return chunk == ahead_chunk_;
  }

  TICKLINE_DETAIL_NOINLINE bool load(chunk_records& target, size_t index) noexcept {
    listed_chunk& listed = chunks_[index];
    chunk_part part = static_cast<const chunk_part&>(listed);
    lane_position unused;
    listed.least_level = UINT32_MAX;
    if (listed.copy == nullptr && !copy_chunk(image_, part, unused, target.own_copy)) return false;
    const uint64_t until = index + 1 < count_ ? chunks_[index + 1].first_event : events_;
    target.find(image_, listed.copy != nullptr ? listed.copy : target.own_copy, part.used_slots,
                until - listed.first_event);
    listed.least_level = target.least_level;
    return true;
  }

  const trace_image& image_;
  listed_chunk* chunks_ = nullptr;
  size_t count_ = 0;
  uint64_t events_ = 0;
  size_t chunk_ = 0;
  size_t ahead_chunk_ = SIZE_MAX;
  chunk_records* here_ = &both_[0];
  chunk_records* ahead_ = &both_[1];
  const chunk_records* seen_ = nullptr;
  size_t seen_chunk_ = 0;
  uint32_t seen_index_ = 0;
  uint64_t seen_number_ = 0;
  chunk_records both_[2];
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
