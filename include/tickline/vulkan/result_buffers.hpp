// Mapped memory that each batch copies its query results into. The host never asks a query pool: that can return an
// earlier run's values, and blocks on some drivers.
#pragma once

#include <tickline/vulkan/device.hpp>
#include <utility>
#include <vector>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu {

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
    result_buffer made;
    made.bytes = bytes;
    made.serial = ++last_serial_;
    total_bytes_ += bytes;
    ++count_;
    if (!create(made)) {
      destroy(std::exchange(made, {}));
    }
    return made;
  }

  [[nodiscard]] bool half_full() const { return total_bytes_ > cap_bytes() / 2 || count_ > max_buffers / 2; }

  void give_back(result_buffer& used) {
    if (used.results != nullptr) {
      idle_.push_back(std::exchange(used, {}));
    }
  }

  void destroy_idle() {
    for (const result_buffer& idle : idle_) {
      destroy(idle);
    }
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
    if (!device_.created(vk.CreateBuffer(device_.handle, &create, nullptr, &made.buffer), "a result buffer")) {
      made.buffer = VK_NULL_HANDLE;  // a failed call leaves its output undefined
      return false;
    }
    VkMemoryRequirements needs{};
    vk.GetBufferMemoryRequirements(device_.handle, made.buffer, &needs);
    const VkMemoryAllocateInfo request{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, nullptr, needs.size,
                                       memory_type(needs.memoryTypeBits)};
    if (!device_.created(vk.AllocateMemory(device_.handle, &request, nullptr, &made.memory), "memory for results")) {
      made.memory = VK_NULL_HANDLE;
      return false;
    }
    void* mapped = nullptr;
    if (!device_.created(vk.BindBufferMemory(device_.handle, made.buffer, made.memory, 0), "memory for results") ||
        !device_.created(vk.MapMemory(device_.handle, made.memory, 0, VK_WHOLE_SIZE, 0, &mapped), "a mapping")) {
      return false;
    }
    made.results = static_cast<query_result*>(mapped);
    return true;
  }

  // Vulkan promises every buffer a coherent type. A cached one is much faster to read.
  [[nodiscard]] std::uint32_t memory_type(std::uint32_t allowed_types) const {
    constexpr VkMemoryPropertyFlags coherent =
        VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    for (const VkMemoryPropertyFlags wanted : {coherent | VK_MEMORY_PROPERTY_HOST_CACHED_BIT, coherent}) {
      for (std::uint32_t type = 0; type < device_.memory.memoryTypeCount; ++type) {
        if ((allowed_types >> type & 1U) != 0 && (device_.memory.memoryTypes[type].propertyFlags & wanted) == wanted) {
          return type;
        }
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
