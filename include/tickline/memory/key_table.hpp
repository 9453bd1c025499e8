// A hash table on whole pages, for items that are copied as bytes. Every report's totals live in one.
#pragma once

#include <tickline/core/record.hpp>
#include <tickline/memory/buffer.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

/// An item begins with this.
struct keyed {
  uint64_t first_key;
  uint64_t second_key;
  uint32_t next;  // In its bucket, or among the free items.
  bool live;
};

/// Items start as zeros and keep their ids, but move when one is added. Id 0 is a spare item, given in place of one
/// that there is no room for, so that callers need no test.
class key_table : immovable {
 public:
  TICKLINE_DETAIL_COLD key_table(size_t item_bytes, uint32_t limit) noexcept : item_bytes_(item_bytes), limit_(limit) {
    if (items_.extend(item_bytes) != nullptr) rehash(1024);
  }

  /// False if there was no memory to begin with. Nothing else may be called then.
  [[nodiscard]] TICKLINE_DETAIL_INLINE bool usable() const noexcept { return mask_ != 0; }
  /// Whether an item has been refused.
  [[nodiscard]] TICKLINE_DETAIL_INLINE bool overflowed() const noexcept { return overflowed_; }
  /// One more than the highest id.
  [[nodiscard]] TICKLINE_DETAIL_INLINE uint32_t end() const noexcept { return end_; }

  template <class Item>
  [[nodiscard]] TICKLINE_DETAIL_INLINE Item& at(uint32_t id) const noexcept {
    return *static_cast<Item*>(static_cast<void*>(items_.data() + id * item_bytes_));
  }

  /// Returns 0 if there is none.
  [[nodiscard]] TICKLINE_DETAIL_HOT uint32_t find(uint64_t first_key, uint64_t second_key) const noexcept {
    return search(first_key, second_key);
  }

  TICKLINE_DETAIL_HOT uint32_t find_or_add(uint64_t first_key, uint64_t second_key) noexcept {
    const uint32_t id = search(first_key, second_key);
    return id != 0 ? id : add(first_key, second_key);
  }

  /// The keys must be new.
  TICKLINE_DETAIL_HOT uint32_t add(uint64_t first_key, uint64_t second_key) noexcept {
    uint32_t id = free_;
    if (id != 0) {
      free_ = at<keyed>(id).next;
    } else if (end_ <= limit_ && items_.extend(item_bytes_) != nullptr) {
      if (end_ > mask_ / 2) rehash(4 * (mask_ + 1));
      id = end_++;
    } else {
      overflowed_ = true;
      return 0;
    }
    uint32_t& head = bucket(first_key, second_key);
    at<keyed>(id) = {first_key, second_key, head, true};
    return head = id;
  }

  TICKLINE_DETAIL_HOT void erase(uint32_t id) noexcept {
    keyed& item = at<keyed>(id);
    uint32_t* link = &bucket(item.first_key, item.second_key);
    while (*link != id) link = &at<keyed>(*link).next;
    *link = item.next;
    __builtin_memset(static_cast<void*>(&item), 0, item_bytes_);
    item.next = free_;
    free_ = id;
  }

  TICKLINE_DETAIL_COLD bool copy(const key_table& source) noexcept {
    end_ = source.end_;
    free_ = source.free_;
    mask_ = source.mask_;
    overflowed_ = source.overflowed_;
    return items_.copy(source.items_) && buckets_.copy(source.buckets_);
  }

 private:
  [[nodiscard]] TICKLINE_DETAIL_INLINE uint32_t search(uint64_t first_key, uint64_t second_key) const noexcept {
    uint32_t id = bucket(first_key, second_key);
    while (id != 0 && (at<keyed>(id).first_key != first_key || at<keyed>(id).second_key != second_key))
      id = at<keyed>(id).next;
    return id;
  }

  [[nodiscard]] TICKLINE_DETAIL_INLINE uint32_t& bucket(uint64_t first_key, uint64_t second_key) const noexcept {
    constexpr uint64_t golden = 0x9E3779B97F4A7C15;
    // First keys are often consecutive, and then so are their buckets.
    const uint64_t rest = first_key / 4096 * golden + second_key;
    const uint32_t hash = high_half((rest ^ rest >> 32U) * golden) + low_half(first_key % 4096);
    return static_cast<uint32_t*>(static_cast<void*>(buckets_.data()))[hash & mask_];
  }

  /// No item is free, or the table would not be growing.
  TICKLINE_DETAIL_COLD void rehash(uint32_t bucket_count) noexcept {
    if (buckets_.extend(bucket_count * sizeof(uint32_t) - buckets_.size()) == nullptr) return;
    __builtin_memset(buckets_.data(), 0, buckets_.size());
    mask_ = bucket_count - 1;
    for (uint32_t id = 1; id < end_; ++id) {
      keyed& item = at<keyed>(id);
      uint32_t& head = bucket(item.first_key, item.second_key);
      item.next = head;
      head = id;
    }
  }

  byte_buffer items_;
  byte_buffer buckets_;
  size_t item_bytes_;
  uint32_t limit_;
  uint32_t end_ = 1;
  uint32_t free_ = 0;
  uint32_t mask_ = 0;
  bool overflowed_ = false;
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
