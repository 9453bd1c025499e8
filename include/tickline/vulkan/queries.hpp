// Queries are lent to command buffers in blocks, so that recording rarely takes a lock and a submission resets and
// copies a few long ranges.
#pragma once

#include <tickline/vulkan/device.hpp>
#include <tickline/vulkan/noted_mutex.hpp>
#include <vector>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu {

struct query_range {
  bool operator==(const query_range& other) const {
    return pool == other.pool && first == other.first && count == other.count;
  }

  VkQueryPool pool = VK_NULL_HANDLE;
  std::uint32_t first = 0;
  std::uint32_t count = 0;
};

// The pools of one query type. They grow to the cap and live until `destroy`.
class query_pools {
 public:
  query_pools(device& owner, VkQueryType type) : device_(owner), type_(type) {}

  // An empty range if there is none to give.
  query_range take_block() {
    const std::lock_guard lock(mutex_);
    if (free_blocks_.empty() && !grow()) {
      return {};
    }
    const query_range block = free_blocks_.back();
    free_blocks_.pop_back();
    return block;
  }

  // Up to `count` blocks of those that are free already.
  void take_free(std::size_t count, std::vector<query_range>& blocks) {
    const std::lock_guard lock(mutex_);
    for (; blocks.size() < count && !free_blocks_.empty(); free_blocks_.pop_back())
      blocks.push_back(free_blocks_.back());
  }

  // All but the first `kept`.
  void give_back(std::vector<query_range>& blocks, std::size_t kept) {
    if (blocks.size() == kept) return;
    const std::lock_guard lock(mutex_);
    // Reversed, so that they are taken in order again and their ranges join.
    for (; blocks.size() > kept; blocks.pop_back()) free_blocks_.push_back(blocks.back());
  }

  [[nodiscard]] bool has_grown() {
    const std::lock_guard lock(mutex_);
    return total_queries_ != 0;
  }

  void destroy() {
    for (VkQueryPool pool : pools_) {
      device_.vk.DestroyQueryPool(device_.handle, pool, nullptr);
    }
    pools_.clear();
  }

 private:
  static constexpr std::uint32_t block_queries = 64;  // a timestamp under multiview takes up to 32
  static constexpr std::uint32_t pool_queries = 4096;

  bool grow() {
    const std::uint32_t count = smaller(pool_queries, device_.options.max_queries - total_queries_);
    if (count == 0) {
      device_.problems.tell(problem::query_cap, "all ", total_queries_, " queries are in recorded command buffers; ",
                            "further scopes are dropped. Raise options::max_queries, or forget() freed buffers");
      return false;
    }
    // With room for every block, giving one back cannot fail.
    free_blocks_.reserve((total_queries_ + count) / block_queries + 1);
    pools_.reserve(pools_.size() + 1);
    VkQueryPool pool = VK_NULL_HANDLE;
    if (!device_.create_query_pool(type_, count, pool)) {
      return false;
    }
    pools_.push_back(pool);
    total_queries_ += count;
    for (std::uint32_t first = 0; first < count; first += block_queries) {
      free_blocks_.push_back({pool, first, smaller(block_queries, count - first)});
    }
    std::reverse(free_blocks_.begin(), free_blocks_.end());
    return true;
  }

  device& device_;
  VkQueryType type_;
  noted_mutex mutex_;
  std::vector<VkQueryPool> pools_;
  std::vector<query_range> free_blocks_;
  std::uint32_t total_queries_ = 0;
};

// The queries of one type that one command buffer writes. A query's *place* counts through all the ranges, and is
// also the index of its result.
class query_list {
 public:
  static constexpr std::uint32_t no_place = UINT32_MAX;

  struct query {
    VkQueryPool pool = VK_NULL_HANDLE;
    std::uint32_t index = 0;
    std::uint32_t place = no_place;
  };

  explicit query_list(query_pools& pools) : pools_(pools) {}

  // The first of `count` consecutive queries; it has no place if there are none to give.
  TICKLINE_DETAIL_INLINE query take(std::uint32_t count) {
    if (TICKLINE_DETAIL_UNLIKELY(unused_.count < count || !joins_) && !start_range(count)) return {};
    const query taken{unused_.pool, unused_.first, size_};
    ranges_.back().count += count;
    size_ += count;
    unused_.first += count;
    unused_.count -= count;
    return taken;
  }

  // Adds a secondary buffer's queries, which stay its own.
  void borrow(const query_list& other) {
    joins_ = false;
    for (const query_range& range : other.ranges_) {
      append(range);
    }
  }

  // So that a buffer like the last one is recorded without a lock.
  void take_as_many_as_before() { pools_.take_free(blocks_before_, blocks_); }
  void give_back_untouched() { pools_.give_back(blocks_, touched_blocks_); }

  void clear() {
    pools_.give_back(blocks_, 0);
    blocks_before_ = std::exchange(touched_blocks_, 0);
    ranges_.clear();
    unused_ = {};
    size_ = 0;
  }

  [[nodiscard]] const std::vector<query_range>& ranges() const { return ranges_; }
  [[nodiscard]] std::uint32_t size() const { return size_; }

 private:
  TICKLINE_DETAIL_NOINLINE bool start_range(std::uint32_t needed) {
    joins_ = false;
    if (unused_.count < needed) {
      if (touched_blocks_ == blocks_.size()) {
        const query_range block = pools_.take_block();
        if (block.count == 0) return false;
        blocks_.push_back(block);
      }
      unused_ = blocks_[touched_blocks_++];
      if (unused_.count < needed) return false;
    }
    append({unused_.pool, unused_.first, 0});
    return joins_ = true;
  }

  void append(const query_range& range) {
    query_range* last = ranges_.empty() ? nullptr : &ranges_.back();
    if (last != nullptr && last->pool == range.pool && last->first + last->count == range.first) {
      last->count += range.count;
    } else {
      ranges_.push_back(range);
    }
    size_ += range.count;
  }

  query_pools& pools_;
  std::vector<query_range> blocks_;
  std::vector<query_range> ranges_;
  std::size_t touched_blocks_ = 0;
  std::size_t blocks_before_ = 0;
  query_range unused_;
  bool joins_ = false;  // the last range ends where the unused queries begin
  std::uint32_t size_ = 0;
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu
