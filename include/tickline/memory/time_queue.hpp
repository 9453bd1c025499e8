// Puts what several tracks did into one time order. The items arrive as a few long rising runs, which need merging but
// no sorting.
#pragma once

#include <tickline/memory/buffer.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

/// An item has a time, `ns`, and says whether it comes `before` another.
template <class Item>
class time_queue : immovable {
 public:
  /// An item to be filled in, field by field: a copy of one that was just built would stall on its own stores.
  TICKLINE_DETAIL_INLINE Item& push() noexcept {
    if (TICKLINE_DETAIL_UNLIKELY(size_ == capacity_) && !grow()) return spare_;
    return items_[size_++];
  }

  /// Hands over the items before `limit_ns`, oldest first, and keeps the others. Items that tie keep their order.
  template <class Consumer>
  TICKLINE_DETAIL_HOT void drain(uint64_t limit_ns, Consumer consume) noexcept {
    size_t count = find_runs();
    for (size_t index = count / 2; index-- > 0;) sink(count, index);
    while (count != 0 && runs_[0].next->ns < limit_ns) {
      consume(*runs_[0].next);
      if (++runs_[0].next == runs_[0].end) runs_[0] = runs_[--count];
      if (count > 1) sink(count, 0);
    }
    size_t kept = 0;
    for (size_t index = 0; index < size_ && count != 0; ++index) {
      if (items_[index].ns >= limit_ns) items_[kept++] = items_[index];
    }
    size_ = kept;
    // A user's clock may run ahead of every limit.
    if (kept > held_limit && limit_ns != UINT64_MAX) drain(UINT64_MAX, consume);
  }

  [[nodiscard]] TICKLINE_DETAIL_INLINE size_t size() const noexcept { return size_; }

  bool copy(const time_queue& source) noexcept {
    items_.truncate(0);
    capacity_ = size_ = items_.append(source.items_.begin(), source.size_) ? source.size_ : 0;
    return size_ == source.size_;
  }

  uint64_t refused = 0;  // Items that there was no memory for.

 private:
  static constexpr size_t held_limit = size_t{1} << 20U;

  struct run {
    const Item* next;
    const Item* end;
  };

  TICKLINE_DETAIL_NOINLINE bool grow() noexcept {
    const bool grown = items_.extend(256) != nullptr;
    capacity_ = items_.size();
    refused += grown ? 0 : 1;
    return grown;
  }

  TICKLINE_DETAIL_INLINE size_t find_runs() noexcept {
    runs_.truncate(0);
    const Item* const end = items_.begin() + size_;
    for (run found{nullptr, items_.begin()}; found.end != end;) {
      found.next = found.end++;
      while (found.end != end && !found.end->before(found.end[-1])) ++found.end;
      if (!runs_.append(&found, 1)) refused += static_cast<size_t>(found.end - found.next);
    }
    return runs_.size();
  }

  /// The first `count` runs are a heap, but for the one at `hole`.
  TICKLINE_DETAIL_INLINE void sink(size_t count, size_t hole) const noexcept {
    const auto earlier = [](run left, run right) {
      return left.next < right.next ? !right.next->before(*left.next) : left.next->before(*right.next);
    };
    const run sinking = runs_[hole];
    for (size_t child = 2 * hole + 1; child < count; hole = child, child = 2 * hole + 1) {
      if (child + 1 < count && earlier(runs_[child + 1], runs_[child])) ++child;
      if (!earlier(runs_[child], sinking)) break;
      runs_[hole] = runs_[child];
    }
    runs_[hole] = sinking;
  }

  buffer<Item> items_;
  buffer<run> runs_;
  size_t size_ = 0;
  size_t capacity_ = 0;
  Item spare_{};
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
