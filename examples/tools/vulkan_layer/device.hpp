// The layer's part of a device.
#pragma once

#include <optional>
#include <tickline/vulkan.hpp>
#include <unordered_set>

#include "descriptors.hpp"
#include "features.hpp"
#include "image_bytes.hpp"
#include "newer_vulkan.hpp"
#include "policy.hpp"
#include "queue_labels.hpp"
#include "shaders.hpp"

namespace tickline::layer {

struct family_traits {
  std::uint32_t queue_count = 0;
  bool only_transfers = false;
  bool may_share_passes = false;  // A buffer may resume a render pass, or suspend one.
  // Set if it runs only data graphs, and so allows no timestamps. The tracer times graphs from the host there.
  vulkan::pipeline_description graphs{};
};

struct command_pool {
  std::uint32_t family;
  bool is_protected;
  std::unordered_set<VkCommandBuffer> buffers;  // guarded by the program, as the pool is
};

struct allocation {
  std::uint64_t bytes;
  std::string_view heap;
};

class device {
 public:
  device(VkDevice created, PFN_vkGetDeviceProcAddr next_look_up, PFN_vkSetDeviceLoaderData set_loader_data)
      : handle(created), look_up(next_look_up), set_loader_data_(set_loader_data) {}

  static handle_table<device>& all() { return lasting<handle_table<device>>(); }
  static device* of(const void* dispatchable) { return all().find(dispatch_key(dispatchable)); }

  /// Follows the device's entry into `all()`, where the tracer's calls look for it.
  void start(const instance& parent, VkPhysicalDevice card, const VkDeviceCreateInfo& info) {
    const std::string model = name_heaps(parent, card);
    read_families(parent, card, info);
    const auto* group =
        find_in_chain<VkDeviceGroupDeviceCreateInfo>(info.pNext, VK_STRUCTURE_TYPE_DEVICE_GROUP_DEVICE_CREATE_INFO);
    is_group = group != nullptr && group->physicalDeviceCount > 1;

    has_performance_queries = extension_list(info).has(VK_KHR_PERFORMANCE_QUERY_EXTENSION_NAME);
    has_statistics = enables(info.pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR,
                             &VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR::pipelineExecutableInfo);
    level = read_level(has_performance_queries);
    vulkan::options options;
    options.boundaries = vulkan::boundaries::shared;
    // The layer sees every buffer freed, so its queries grow only with the buffers that the program keeps.
    options.max_queries = std::uint32_t{1} << 31U;
    allocate_below_ = reinterpret_cast<PFN_vkAllocateCommandBuffers>(look_up(handle, "vkAllocateCommandBuffers"));
    tracer.emplace(vulkan::device_info{instance_function, parent.handle, card, handle, &info, device_function}, options,
                   &policy.emplace(model, level));
    if (policy->recordings == nullptr) level = level::off;  // There was no memory for the tracer.
  }

  VkDevice handle;
  PFN_vkGetDeviceProcAddr look_up;
  std::vector<PFN_vkVoidFunction> next;  // for each hook
  std::vector<std::string_view> hidden_functions;
  std::optional<layer::policy> policy;
  std::optional<vulkan::tracer> tracer;
  std::atomic<bool> program_traces{false};  // it has a tracer of its own, which knows better names
  layer::level level = layer::level::off;
  bool is_group = false;
  bool has_performance_queries = false;
  bool has_statistics = false;
  std::vector<family_traits> families;
  std::vector<std::string> heap_names;  // for each memory type

  layer::shaders shaders;
  handle_table<command_pool> pools;
  layer::descriptors descriptors;
  handle_table<image_shape> images;
  handle_table<allocation> allocations;
  queue_labels labels;

 private:
  /// Returns the model's name.
  std::string name_heaps(const instance& parent, VkPhysicalDevice card) {
    VkPhysicalDeviceProperties properties{};
    VkPhysicalDeviceMemoryProperties memory{};
    parent.below<PFN_vkGetPhysicalDeviceProperties>("vkGetPhysicalDeviceProperties")(card, &properties);
    parent.below<PFN_vkGetPhysicalDeviceMemoryProperties>("vkGetPhysicalDeviceMemoryProperties")(card, &memory);
    constexpr std::size_t longest_model = 44;  // a pool's name holds 64 bytes
    const std::string model = std::string(properties.deviceName).substr(0, longest_model);
    for (std::uint32_t type = 0; type < memory.memoryTypeCount; ++type) {
      const std::uint32_t heap = memory.memoryTypes[type].heapIndex;
      const bool is_local = (memory.memoryHeaps[heap].flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) != 0;
      heap_names.push_back(model + " heap " + std::to_string(heap) + (is_local ? " (device)" : " (host)"));
    }
    return properties.deviceName;
  }

  void read_families(const instance& parent, VkPhysicalDevice card, const VkDeviceCreateInfo& info) {
    const auto get =
        parent.below<PFN_vkGetPhysicalDeviceQueueFamilyProperties>("vkGetPhysicalDeviceQueueFamilyProperties");
    std::uint32_t count = 0;
    get(card, &count, nullptr);
    std::vector<VkQueueFamilyProperties> properties(count);
    get(card, &count, properties.data());
    const bool renders_dynamically = enables(info.pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DYNAMIC_RENDERING_FEATURES,
                                             &VkPhysicalDeviceDynamicRenderingFeatures::dynamicRendering) ||
                                     enables(info.pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES,
                                             &VkPhysicalDeviceVulkan13Features::dynamicRendering) ||
                                     extension_list(info).has(VK_KHR_DYNAMIC_RENDERING_EXTENSION_NAME);
    for (const VkQueueFamilyProperties& one : properties) {
      const bool draws = (one.queueFlags & VK_QUEUE_GRAPHICS_BIT) != 0;
      families.push_back({0, !draws && (one.queueFlags & VK_QUEUE_COMPUTE_BIT) == 0, draws && renders_dynamically});
      if (families.back().only_transfers && (one.queueFlags & newer::data_graph_queue_bit) != 0)
        families.back().graphs =
            std::make_shared<detail::gpu::pipeline_facts>(detail::gpu::pipeline_facts{{}, true, {}});
    }
    for (std::uint32_t index = 0; index < info.queueCreateInfoCount; ++index) {
      const VkDeviceQueueCreateInfo& queues = info.pQueueCreateInfos[index];
      if (queues.queueFamilyIndex < count) families[queues.queueFamilyIndex].queue_count += queues.queueCount;
    }
  }

  static VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL instance_function(VkInstance parent, const char* name) {
    return instance::of(parent)->below(name);
  }

  static VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL device_function(VkDevice owner, const char* name) {
    if (std::strcmp(name, "vkAllocateCommandBuffers") == 0) return reinterpret_cast<PFN_vkVoidFunction>(allocate_own);
    return of(owner)->look_up(owner, name);
  }

  // The loader never sees the tracer's buffers, so it must be asked to give them the key that lower layers look for.
  static VKAPI_ATTR VkResult VKAPI_CALL allocate_own(VkDevice owner, const VkCommandBufferAllocateInfo* info,
                                                     VkCommandBuffer* buffers) {
    const device& self = *of(owner);
    VkResult result = self.allocate_below_(owner, info, buffers);
    for (std::uint32_t index = 0; result == VK_SUCCESS && index < info->commandBufferCount; ++index) {
      result = self.set_loader_data_(owner, buffers[index]);
    }
    return result;
  }

  PFN_vkSetDeviceLoaderData set_loader_data_;
  PFN_vkAllocateCommandBuffers allocate_below_ = nullptr;
};

}  // namespace tickline::layer
