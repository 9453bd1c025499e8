// Extensions that the layer serves even if it is built with headers that predate them.
#pragma once

#include <vulkan/vulkan_core.h>

#include <cstdint>

namespace tickline::layer::newer {

// VK_ARM_data_graph
constexpr std::int32_t data_graph_bind_point = 1000507000;
constexpr std::int32_t data_graph_module_type = 1000507007;
constexpr std::int32_t data_graph_engines_type = 1000507016;
constexpr VkQueueFlags data_graph_queue_bit = 0x400;

struct data_graph_create_info {
  VkStructureType type;
  const void* next;
  std::uint64_t flags;
  VkPipelineLayout layout;
  std::uint32_t resource_count;
  const void* resources;
};

struct data_graph_module_info {
  VkStructureType type;
  const void* next;
  VkShaderModule module;
  const char* entry;
  const VkSpecializationInfo* constants;
};

struct data_graph_engine {
  std::int32_t type;
  VkBool32 is_foreign;
};

struct data_graph_engines_info {
  VkStructureType type;
  const void* next;
  std::uint32_t count;
  const data_graph_engine* engines;
};

using create_data_graphs = VkResult(VKAPI_PTR*)(VkDevice, VkDeferredOperationKHR, VkPipelineCache, std::uint32_t,
                                                const data_graph_create_info*, const VkAllocationCallbacks*,
                                                VkPipeline*);
using dispatch_data_graph = void(VKAPI_PTR*)(VkCommandBuffer, std::uint64_t session, const void* info);

// VK_KHR_maintenance5 and VK_KHR_pipeline_binary
constexpr std::int32_t pipeline_flags_type = 1000470005;
constexpr std::int32_t pipeline_binary_type = 1000483002;

// VK_KHR_maintenance6, and Vulkan 1.4
struct bind_sets_info {
  VkStructureType type;
  const void* next;
  VkShaderStageFlags stages;
  VkPipelineLayout layout;
  std::uint32_t first;
  std::uint32_t count;
  const VkDescriptorSet* sets;
};

struct push_set_info {
  VkStructureType type;
  const void* next;
  VkShaderStageFlags stages;
  VkPipelineLayout layout;
  std::uint32_t set;
  std::uint32_t count;
  const VkWriteDescriptorSet* writes;
};

struct push_by_template_info {
  VkStructureType type;
  const void* next;
  VkDescriptorUpdateTemplate used;
  VkPipelineLayout layout;
  std::uint32_t set;
  const void* data;
};

struct push_constants_info {
  VkStructureType type;
  const void* next;
  VkPipelineLayout layout;
  VkShaderStageFlags stages;
  std::uint32_t offset;
  std::uint32_t size;
  const void* values;
};

// VK_EXT_descriptor_buffer
struct set_offsets_info {
  VkStructureType type;
  const void* next;
  VkShaderStageFlags stages;
  VkPipelineLayout layout;
  std::uint32_t first;
  std::uint32_t count;
};

using set_offsets = void(VKAPI_PTR*)(VkCommandBuffer, VkPipelineBindPoint, VkPipelineLayout, std::uint32_t first,
                                     std::uint32_t count, const std::uint32_t*, const VkDeviceSize*);

// VK_EXT_shader_object
using bind_shaders = void(VKAPI_PTR*)(VkCommandBuffer, std::uint32_t, const VkShaderStageFlagBits*, const void*);

// Many newer commands take one structure.
template <class Info = void>
using with_info = void(VKAPI_PTR*)(VkCommandBuffer, const Info*);

}  // namespace tickline::layer::newer
