// Buffers, compute pipelines and command buffers for the examples and tests. Failures throw.
#pragma once

#include <cstdint>
#include <vector>

#include "vulkan_device.hpp"

namespace example {

inline constexpr VkMemoryPropertyFlags host_memory =
    VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
inline constexpr VkMemoryPropertyFlags device_memory = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;

/// A storage buffer that can also be copied to and from. In `host_memory` it is mapped.
class buffer {
 public:
  buffer(const gpu& owner, VkDeviceSize size, VkMemoryPropertyFlags where, VkBufferUsageFlags more_usage = 0)
      : bytes(size) {
    auto create = structure<VkBufferCreateInfo>(VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO);
    create.size = size;
    create.usage = more_usage | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                   VK_BUFFER_USAGE_TRANSFER_DST_BIT;
    check(vkCreateBuffer(owner.device, &create, nullptr, &handle), "vkCreateBuffer");
    cleanup_.defer(vkDestroyBuffer, owner.device, handle);
    VkMemoryRequirements needs{};
    vkGetBufferMemoryRequirements(owner.device, handle, &needs);
    VkDeviceMemory memory = owner.allocate(needs, where);
    cleanup_.defer(vkFreeMemory, owner.device, memory);
    check(vkBindBufferMemory(owner.device, handle, memory, 0), "vkBindBufferMemory");
    if ((where & VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT) != 0) {
      check(vkMapMemory(owner.device, memory, 0, VK_WHOLE_SIZE, 0, &mapped_), "vkMapMemory");
    }
  }

  template <class Element>
  [[nodiscard]] Element* data() const {
    return static_cast<Element*>(mapped_);
  }

  VkBuffer handle = VK_NULL_HANDLE;
  VkDeviceSize bytes;

 private:
  void* mapped_ = nullptr;
  cleanup cleanup_;
};

/// One descriptor set with `count` bindings of one type, numbered from 0, and a pipeline layout for it.
class bindings {
 public:
  bindings(VkDevice device, VkDescriptorType type, std::uint32_t count, VkShaderStageFlags stages,
           std::uint32_t push_constant_bytes = 0) {
    std::vector<VkDescriptorSetLayoutBinding> slots;
    for (std::uint32_t binding = 0; binding < count; ++binding) {
      slots.push_back({binding, type, 1, stages, nullptr});
    }
    const VkDescriptorSetLayoutCreateInfo set_info{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, nullptr, 0,
                                                   count, slots.data()};
    VkDescriptorSetLayout set_layout = VK_NULL_HANDLE;
    check(vkCreateDescriptorSetLayout(device, &set_info, nullptr, &set_layout), "vkCreateDescriptorSetLayout");
    cleanup_.defer(vkDestroyDescriptorSetLayout, device, set_layout);

    const VkPushConstantRange range{stages, 0, push_constant_bytes};
    auto layout_info = structure<VkPipelineLayoutCreateInfo>(VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO);
    layout_info.setLayoutCount = 1;
    layout_info.pSetLayouts = &set_layout;
    layout_info.pushConstantRangeCount = push_constant_bytes == 0 ? 0 : 1;
    layout_info.pPushConstantRanges = &range;
    check(vkCreatePipelineLayout(device, &layout_info, nullptr, &layout), "vkCreatePipelineLayout");
    cleanup_.defer(vkDestroyPipelineLayout, device, layout);

    const VkDescriptorPoolSize size{type, count};
    const VkDescriptorPoolCreateInfo pool_info{VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, nullptr, 0, 1, 1, &size};
    VkDescriptorPool pool = VK_NULL_HANDLE;
    check(vkCreateDescriptorPool(device, &pool_info, nullptr, &pool), "vkCreateDescriptorPool");
    cleanup_.defer(vkDestroyDescriptorPool, device, pool);
    const VkDescriptorSetAllocateInfo request{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, nullptr, pool, 1,
                                              &set_layout};
    check(vkAllocateDescriptorSets(device, &request, &set), "vkAllocateDescriptorSets");
  }

  VkPipelineLayout layout = VK_NULL_HANDLE;
  VkDescriptorSet set = VK_NULL_HANDLE;

 private:
  cleanup cleanup_;
};

template <std::size_t Size>
std::vector<std::uint32_t> words(const std::uint32_t (&spirv)[Size]) {
  return {spirv, spirv + Size};
}

/// A shader module that lives as long as `owner`.
inline VkShaderModule create_shader(VkDevice device, const std::vector<std::uint32_t>& spirv, cleanup& owner) {
  const VkShaderModuleCreateInfo create{VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, nullptr, 0,
                                        spirv.size() * sizeof(std::uint32_t), spirv.data()};
  VkShaderModule shader = VK_NULL_HANDLE;
  check(vkCreateShaderModule(device, &create, nullptr, &shader), "vkCreateShaderModule");
  owner.defer(vkDestroyShaderModule, device, shader);
  return shader;
}

/// A compute shader whose entry point is `main`, with one or more storage buffers at set 0, bindings 0, 1, ...
class compute_pipeline {
 public:
  compute_pipeline(const gpu& owner, const std::vector<std::uint32_t>& spirv, const std::vector<const buffer*>& buffers,
                   std::uint32_t push_constant_bytes = 0)
      : bindings_(owner.device, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, static_cast<std::uint32_t>(buffers.size()),
                  VK_SHADER_STAGE_COMPUTE_BIT, push_constant_bytes) {
    for (std::uint32_t binding = 0; binding < buffers.size(); ++binding) {
      const VkDescriptorBufferInfo whole{buffers[binding]->handle, 0, VK_WHOLE_SIZE};
      auto write = structure<VkWriteDescriptorSet>(VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET);
      write.dstSet = bindings_.set;
      write.dstBinding = binding;
      write.descriptorCount = 1;
      write.descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
      write.pBufferInfo = &whole;
      vkUpdateDescriptorSets(owner.device, 1, &write, 0, nullptr);
    }
    auto create = structure<VkComputePipelineCreateInfo>(VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO);
    if (owner.has_executable_statistics) {
      create.flags = VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR;
    }
    create.stage.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO;
    create.stage.stage = VK_SHADER_STAGE_COMPUTE_BIT;
    create.stage.module = create_shader(owner.device, spirv, cleanup_);
    create.stage.pName = "main";
    create.layout = bindings_.layout;
    check(vkCreateComputePipelines(owner.device, VK_NULL_HANDLE, 1, &create, nullptr, &handle),
          "vkCreateComputePipelines");
    cleanup_.defer(vkDestroyPipeline, owner.device, handle);
  }

  void bind(VkCommandBuffer commands) const {
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, handle);
    vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, bindings_.layout, 0, 1, &bindings_.set, 0,
                            nullptr);
  }

  template <class Constants>
  void push(VkCommandBuffer commands, const Constants& constants) const {
    vkCmdPushConstants(commands, bindings_.layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(Constants), &constants);
  }

  VkPipeline handle = VK_NULL_HANDLE;

 private:
  bindings bindings_;
  cleanup cleanup_;
};

/// A command buffer with a pool of its own, so that any thread can record it.
class command_buffer {
 public:
  explicit command_buffer(const gpu& owner, VkCommandBufferLevel level = VK_COMMAND_BUFFER_LEVEL_PRIMARY)
      : command_buffer(owner, level, owner.queue_family) {}

  command_buffer(const gpu& owner, VkCommandBufferLevel level, std::uint32_t family) {
    const VkCommandPoolCreateInfo create{VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, nullptr,
                                         VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT, family};
    VkCommandPool pool = VK_NULL_HANDLE;
    check(vkCreateCommandPool(owner.device, &create, nullptr, &pool), "vkCreateCommandPool");
    cleanup_.defer(vkDestroyCommandPool, owner.device, pool);
    const VkCommandBufferAllocateInfo request{VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, nullptr, pool, level, 1};
    check(vkAllocateCommandBuffers(owner.device, &request, &handle), "vkAllocateCommandBuffers");
  }

  void begin(VkCommandBufferUsageFlags usage = 0, const VkCommandBufferInheritanceInfo* inheritance = nullptr) const {
    const VkCommandBufferBeginInfo info{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, nullptr, usage, inheritance};
    check(vkBeginCommandBuffer(handle, &info), "vkBeginCommandBuffer");
  }

  void end() const { check(vkEndCommandBuffer(handle), "vkEndCommandBuffer"); }

  [[nodiscard]] VkSubmitInfo submit_info() const {
    auto info = structure<VkSubmitInfo>(VK_STRUCTURE_TYPE_SUBMIT_INFO);
    info.commandBufferCount = 1;
    info.pCommandBuffers = &handle;
    return info;
  }

  VkCommandBuffer handle = VK_NULL_HANDLE;

 private:
  cleanup cleanup_;
};

class fence {
 public:
  explicit fence(const gpu& owner) : device_(owner.device) {
    const auto create = structure<VkFenceCreateInfo>(VK_STRUCTURE_TYPE_FENCE_CREATE_INFO);
    check(vkCreateFence(device_, &create, nullptr, &handle), "vkCreateFence");
    cleanup_.defer(vkDestroyFence, device_, handle);
  }

  void wait_and_reset() const {
    check(vkWaitForFences(device_, 1, &handle, VK_TRUE, UINT64_MAX), "vkWaitForFences");
    check(vkResetFences(device_, 1, &handle), "vkResetFences");
  }

  VkFence handle = VK_NULL_HANDLE;

 private:
  VkDevice device_;
  cleanup cleanup_;
};

/// Makes what the `from` stages wrote visible to the `to` stages.
inline void barrier(VkCommandBuffer commands, VkPipelineStageFlags from = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
                    VkPipelineStageFlags to = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT) {
  const VkMemoryBarrier memory{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, VK_ACCESS_MEMORY_WRITE_BIT,
                               VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};
  vkCmdPipelineBarrier(commands, from, to, 0, 1, &memory, 0, nullptr, 0, nullptr);
}

}  // namespace example
