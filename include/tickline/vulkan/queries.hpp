// Queries are lent to command buffers in blocks, so that recording rarely takes a lock and a submission resets and
// reads a few long ranges.
#pragma once

#include <tickline/vulkan/device.hpp>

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

  // Adds one to `blocks`. False if there is none to give.
  bool take(std::vector<query_range>& blocks) {
    const std::lock_guard lock(mutex_);
    if (free_blocks_.empty() && !grow()) return false;
    blocks.push_back(free_blocks_.back());
    free_blocks_.pop_back();
    return true;
  }

  // They go back in reverse, so that they are taken in order again and their ranges join.
  void give_back(std::vector<query_range>& blocks) {
    const std::lock_guard lock(mutex_);
    for (; !blocks.empty(); blocks.pop_back()) free_blocks_.push_back(blocks.back());
  }

  [[nodiscard]] bool has_grown() {
    const std::lock_guard lock(mutex_);
    return total_queries_ != 0;
  }

  void destroy() {
    for (VkQueryPool pool : pools_) device_.vk.DestroyQueryPool(device_.handle, pool, nullptr);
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
    if (!device_.create_query_pool(type_, count, pool)) return false;
    pools_.push_back(pool);
    total_queries_ += count;
    for (std::uint32_t first = 0; first < count; first += block_queries)
      free_blocks_.push_back({pool, first, smaller(block_queries, count - first)});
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
    for (const query_range& range : other.ranges_) append(range);
  }

  void clear() {
    if (!blocks_.empty()) pools_.give_back(blocks_);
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
      if (!pools_.take(blocks_)) return false;
      unused_ = blocks_.back();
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
  query_range unused_;
  bool joins_ = false;  // the last range ends where the unused queries begin
  std::uint32_t size_ = 0;
};

// As vkCmdCopyQueryPoolResults writes it with 64 bits and availability.
struct query_result {
  std::uint64_t value;
  std::uint64_t available;
};

struct result_buffer {
  VkBuffer buffer = VK_NULL_HANDLE;
  VkDeviceMemory memory = VK_NULL_HANDLE;
  VkDeviceSize bytes = 0;
  std::uint64_t serial = 0;         // unlike a handle, never used again
  query_result* results = nullptr;  // null if there is no buffer
};

// Mapped memory that the device copies a batch's results into, where the host can't read them from their pools.
class result_buffers {
 public:
  explicit result_buffers(device& owner) : device_(owner) {}

  result_buffer take(std::uint64_t queries) {
    const VkDeviceSize bytes = (queries * sizeof(query_result) + step_bytes - 1) / step_bytes * step_bytes;
    // The newest first, like the batches, so that a batch tends to get the buffer that it had.
    const auto fitting = std::find_if(idle_.rbegin(), idle_.rend(), [&](auto& idle) { return idle.bytes >= bytes; });
    if (fitting != idle_.rend()) {
      const result_buffer found = *fitting;
      idle_.erase(std::next(fitting).base());
      return found;
    }
    const auto has_room = [&] { return total_bytes_ + bytes <= cap_bytes() && count_ < max_buffers; };
    if (!has_room()) destroy_idle();
    if (!has_room()) {
      device_.problems.tell(problem::result_cap, "the results of ", count_,
                            " batches in flight fill options::max_result_mb (", device_.options.max_result_mb,
                            ") or the limit of ", max_buffers, " batches; further ones are dropped");
      return {};
    }
    idle_.reserve(max_buffers);  // so that giving one back cannot fail
    result_buffer made{{}, {}, bytes, ++last_serial_};
    total_bytes_ += bytes;
    ++count_;
    if (!create(made)) destroy(std::exchange(made, {}));
    return made;
  }

  [[nodiscard]] bool half_full() const { return total_bytes_ > cap_bytes() / 2 || count_ > max_buffers / 2; }

  void give_back(result_buffer& used) {
    if (used.results != nullptr) idle_.push_back(std::exchange(used, {}));
  }

  void destroy_idle() {
    for (const result_buffer& idle : idle_) destroy(idle);
    idle_.clear();
  }

 private:
  static constexpr VkDeviceSize step_bytes = VkDeviceSize{64} << 10;
  static constexpr std::uint32_t max_buffers = 1024;  // a device may allow its program only 4,096 allocations

  [[nodiscard]] VkDeviceSize cap_bytes() const { return VkDeviceSize{device_.options.max_result_mb} << 20; }

  bool create(result_buffer& made) {
    const device::functions& vk = device_.vk;
    auto create = structure<VkBufferCreateInfo>(VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO);
    create.size = made.bytes;
    create.usage = VK_BUFFER_USAGE_TRANSFER_DST_BIT;
    if (!device_.create(vk.CreateBuffer, create, made.buffer, "a result buffer")) return false;
    VkMemoryRequirements needs{};
    vk.GetBufferMemoryRequirements(device_.handle, made.buffer, &needs);
    const VkMemoryAllocateInfo request{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, nullptr, needs.size,
                                       memory_type(needs.memoryTypeBits)};
    void* mapped = nullptr;
    if (!device_.create(vk.AllocateMemory, request, made.memory, "memory for results") ||
        !device_.worked(vk.BindBufferMemory(device_.handle, made.buffer, made.memory, 0), "memory for results") ||
        !device_.worked(vk.MapMemory(device_.handle, made.memory, 0, VK_WHOLE_SIZE, 0, &mapped), "a mapping"))
      return false;
    made.results = static_cast<query_result*>(mapped);
    return true;
  }

  // Vulkan promises every buffer a coherent type. A cached one is much faster to read.
  [[nodiscard]] std::uint32_t memory_type(std::uint32_t allowed_types) const {
    constexpr VkMemoryPropertyFlags coherent =
        VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    for (const VkMemoryPropertyFlags wanted : {coherent | VK_MEMORY_PROPERTY_HOST_CACHED_BIT, coherent}) {
      for (std::uint32_t type = 0; type < device_.memory.memoryTypeCount; ++type) {
        if ((allowed_types >> type & 1U) != 0 && (device_.memory.memoryTypes[type].propertyFlags & wanted) == wanted)
          return type;
      }
    }
    return 0;
  }

  void destroy(const result_buffer& old) {
    device_.vk.DestroyBuffer(device_.handle, old.buffer, nullptr);
    device_.vk.FreeMemory(device_.handle, old.memory, nullptr);
    total_bytes_ -= old.bytes;
    --count_;
  }

  device& device_;
  std::vector<result_buffer> idle_;
  VkDeviceSize total_bytes_ = 0;
  std::uint32_t count_ = 0;
  std::uint64_t last_serial_ = 0;
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu
