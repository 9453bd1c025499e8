// Holds decoded events between the ring and a writer. It is filled from the end, as lanes are read newest first, and so
// reads back in time order with parents before their children. A plain span takes 16 bytes here too.
#pragma once

#include <tickline/timeline/buffer.hpp>
#include <tickline/timeline/event.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

class timeline : immovable {
  struct block;

 public:
  timeline() = default;
  ~timeline() { clear(); }

  TICKLINE_DETAIL_INLINE void prepend(const event& added) noexcept {
    const uint64_t duration_ns = added.end_ns - added.begin_ns;
    const bool plain = added.kind == record_kind::span && !added.unfinished &&
                       (high_half(duration_ns) | added.arguments.count | added.instance) == 0;
    if (TICKLINE_DETAIL_UNLIKELY(!plain || first_ == floor_)) return prepend_extended(added);
    *--first_ = {added.begin_ns, meta_of(added.site_id, record_kind::span), low_half(duration_ns)};
  }

  /// Says whose the events are that have been prepended since the last call. It reads back as a track_end event.
  TICKLINE_DETAIL_COLD void prepend_track(const track_identity& track) noexcept {
    const auto name_slots = static_cast<uint32_t>((track.name().size + sizeof(slot) - 1) / sizeof(slot));
    const number identity{value_type::padding, join_halves(track.os_thread_id, track.id)};
    prepend_extended({0, 0, 0, identity, {track.name_slots, name_slots}, 0, record_kind::track_end, false});
  }

  /// False once an event has been left out for want of memory.
  [[nodiscard]] bool complete() const noexcept { return complete_; }
  [[nodiscard]] bool empty() const noexcept { return newest_ == nullptr; }

  TICKLINE_DETAIL_COLD void clear() noexcept {
    while (newest_ != nullptr) {
      block* const next = newest_->next;
      unmap_pages(newest_, sizeof(block));
      newest_ = next;
    }
    first_ = floor_ = nullptr;
  }

  class reader {
   public:
    explicit reader(const timeline& events) noexcept
        : block_(events.newest_), next_(events.first_), end_(block_ != nullptr ? block_->slots + block_slots : next_) {}

    /// The next event's first slot, which for a plain span is all of it; null after the last.
    TICKLINE_DETAIL_INLINE const slot* next() noexcept {
      if (TICKLINE_DETAIL_UNLIKELY(next_ == end_)) {
        if (block_ == nullptr || block_->next == nullptr) return nullptr;
        next_ = block_->next_first;
        block_ = block_->next;
        end_ = block_->slots + block_slots;
      }
      const slot* const entry = next_;
      next_ += (entry->meta & extended_bit) != 0 ? entry->tail : 1;
      return entry;
    }

   private:
    const block* block_;
    const slot* next_;
    const slot* end_;
  };

  static event decode_extended(const slot* entry) noexcept {
    const record_kind kind = kind_of(entry[0].meta);
    return {entry[0].wide,
            is_mark(kind) ? entry[0].wide : entry[1].wide,
            entry[2].wide,
            {static_cast<value_type>(entry[1].meta), entry[1].wide},
            {entry + 3, entry[0].tail - 3},
            site_id_of(entry[0].meta),
            kind,
            entry[1].tail != 0};
  }

 private:
  static constexpr size_t block_slots = (size_t{2} << 20U) / sizeof(slot) - 1;

  struct block {
    block* next;
    const slot* next_first;
    slot slots[block_slots];
  };

  TICKLINE_DETAIL_NOINLINE void prepend_extended(const event& added) noexcept {
    const uint32_t count = 3 + added.arguments.count;
    if (static_cast<size_t>(first_ - floor_) < count) {
      auto* const fresh = static_cast<block*>(complete_ ? map_pages(sizeof(block)) : nullptr);
      complete_ = fresh != nullptr;
      if (!complete_) return;
      fresh->next = newest_;
      fresh->next_first = first_;
      newest_ = fresh;
      floor_ = fresh->slots;
      first_ = floor_ + block_slots;
    }
    first_ -= count;
    first_[0] = {added.begin_ns, meta_of(added.site_id, added.kind) | extended_bit, count};
    first_[1] = {is_mark(added.kind) ? added.value.bits : added.end_ns, static_cast<uint32_t>(added.value.type),
                 added.unfinished ? 1U : 0U};
    first_[2] = {added.instance, 0, 0};
    copy_slots(first_ + 3, added.arguments.data, added.arguments.count);
  }

  block* newest_ = nullptr;
  slot* first_ = nullptr;
  slot* floor_ = nullptr;
  bool complete_ = true;
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
