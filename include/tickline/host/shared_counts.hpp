// Numbers that all threads of a process change: serial numbers, and the bytes in use in a pool. One word for each would
// make every thread wait for its cache line, so they are split into *shards*, which threads take by their track's id.
// A shard has a pair of lines to itself, since processors fetch them in pairs.
#pragma once

#include <tickline/core/atomic.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

constexpr uint32_t shard_count = 32;

/// Starts as zeros, and takes no lock.
class serial_numbers {
 public:
  /// Never 0. The first few thousand count up from 1, and later ones do so on each thread.
  TICKLINE_DETAIL_INLINE uint64_t take(uint32_t track) noexcept {
    if (load_relaxed(ordered_) < ordered_count) {
      const uint64_t number = add_relaxed(ordered_, 1) + 1;
      if (number <= ordered_count) return number;
    }
    for (uint64_t& latest = shards_[track % shard_count].latest;;) {
      const uint64_t before = load_relaxed(latest);
      const uint64_t next = (before % block != 0 ? before : ordered_count + add_relaxed(reserved_, block)) + 1;
      if (replace(latest, before, next)) return next;
    }
  }

 private:
  static constexpr uint64_t ordered_count = 4096;
  static constexpr uint64_t block = 512;

  alignas(128) uint64_t ordered_;
  alignas(128) uint64_t reserved_;
  struct shard {
    alignas(128) uint64_t latest;
  } shards_[shard_count];
};

/// Starts as zeros, and takes no lock.
class pool_bytes {
 public:
  /// Returns the bytes in use after the change, or how many too few there were for it, as a negative number.
  ///
  /// That is exact, unless other threads keep changing the pool within `lag_ticks` of this one. It may then miss what
  /// they have done in that time.
  TICKLINE_DETAIL_INLINE int64_t change(uint32_t track, int64_t bytes, uint64_t ticks, uint64_t lag_ticks) noexcept {
    shard& own = shards_[track % shard_count];
    const auto amount = static_cast<uint64_t>(bytes);
    bytes >= 0 ? add_release(own.allocated, amount) : add_release(own.freed, 0 - amount);
    // A thread that is alone has nothing to look for.
    const bool is_alone = load_relaxed(used_shards_) == 1U << track % shard_count;
    if (is_alone ||
        (ticks - load_relaxed(own.looked_ticks) < lag_ticks && load_relaxed(own.busy_looks) >= busy_limit)) {
      const auto in_use = static_cast<int64_t>(own.net() + load_relaxed(is_alone ? untracked_ : own.others));
      if (in_use >= 0) return in_use;
    }
    return look(own, ticks, ticks - load_relaxed(own.looked_ticks) < 2 * lag_ticks);
  }

 private:
  static constexpr uint32_t busy_limit = 64;

  struct alignas(128) shard {
    uint64_t allocated;
    uint64_t freed;
    uint64_t others;  // What all other shards added up to at the last look.
    uint64_t looked_ticks;
    uint32_t busy_looks;  // Grows with each look that soon followed another and found `others` changed.

    [[nodiscard]] TICKLINE_DETAIL_INLINE uint64_t net() const noexcept {
      return load_relaxed(allocated) - load_relaxed(freed);
    }
  };

  TICKLINE_DETAIL_INLINE static void add_release(uint64_t& word, uint64_t amount) noexcept {
    release_fence();
    add_relaxed(word, amount);
  }

  TICKLINE_DETAIL_HOT int64_t look(shard& own, uint64_t ticks, bool is_soon) noexcept {
    const uint32_t own_bit = 1U << static_cast<uint32_t>(&own - &shards_[0]);
    uint32_t used = 0;
    while (((used = load_relaxed(used_shards_)) & own_bit) == 0) replace(used_shards_, used, used | own_bit);
    uint64_t others = load_relaxed(untracked_);
    used ^= own_bit;
    for (const shard* next = &shards_[0]; used != 0; used /= 2, ++next) others += used % 2 != 0 ? next->net() : 0;
    const uint32_t busy_looks = is_soon ? load_relaxed(own.busy_looks) : 0;
    const bool has_changed = others != load_relaxed(own.others);
    store_relaxed(own.busy_looks, has_changed ? smaller(busy_looks + 4, 2 * busy_limit) : larger(busy_looks, 1U) - 1);
    store_relaxed(own.others, others);
    store_relaxed(own.looked_ticks, ticks);
    const auto in_use = static_cast<int64_t>(own.net() + others);
    return in_use >= 0 ? in_use : make_up_shortfall(own);
  }

  /// A block that was allocated while recording was off may be freed while it is on. But a sum of shards may also have
  /// seen a block's free and missed its allocation, so this one reads all frees first.
  TICKLINE_DETAIL_COLD int64_t make_up_shortfall(shard& own) noexcept {
    store_relaxed(own.busy_looks, 0);
    for (;;) {
      const uint64_t untracked = load_acquire(untracked_);
      uint64_t sum = untracked;
      for (const shard& each : shards_) sum -= load_acquire(each.freed);
      for (const shard& each : shards_) sum += load_acquire(each.allocated);
      if (static_cast<int64_t>(sum) >= 0 || replace(untracked_, untracked, untracked - sum))
        return static_cast<int64_t>(sum);
    }
  }

  alignas(128) uint64_t untracked_;  // Freed, though never allocated.
  uint32_t used_shards_;             // A bit for each.
  shard shards_[shard_count];
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
