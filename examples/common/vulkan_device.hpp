// The Vulkan set-up that the examples and tests share: an instance, one device and one queue. Failures throw.
#pragma once

#include <vulkan/vulkan.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstring>
#include <functional>
#include <stdexcept>
#include <string>
#include <tickline/vulkan/types.hpp>
#include <vector>

namespace example {

inline void check(VkResult result, const char* call) {
  if (result < VK_SUCCESS) {
    throw std::runtime_error(std::string(call) + " failed with VkResult " + std::to_string(result));
  }
}

/// A zeroed Vulkan structure with its `sType` set.
template <class Structure>
Structure structure(VkStructureType type) {
  Structure value{};
  value.sType = type;
  return value;
}

/// Runs one of Vulkan's count-then-fill calls.
template <class Item, class Function, class... Arguments>
std::vector<Item> enumerate(Function function, Arguments... arguments) {
  std::uint32_t count = 0;
  function(arguments..., &count, nullptr);
  std::vector<Item> items(count);
  function(arguments..., &count, items.data());
  return items;
}

/// Runs the deferred actions, last first, when it is destroyed; also when its owner's constructor throws.
class cleanup {
 public:
  cleanup() = default;
  cleanup(const cleanup&) = delete;
  cleanup& operator=(const cleanup&) = delete;
  ~cleanup() {
    std::for_each(actions_.rbegin(), actions_.rend(), [](const auto& action) { action(); });
  }

  void defer(std::function<void()> action) { actions_.push_back(std::move(action)); }

  template <class Handle>
  void defer(void(VKAPI_PTR* destroy)(VkDevice, Handle, const VkAllocationCallbacks*), VkDevice device, Handle handle) {
    defer([=] { destroy(device, handle, nullptr); });
  }

 private:
  std::vector<std::function<void()>> actions_;
};

struct device_options {
  /// An index or a part of a name. Empty takes a discrete GPU before an integrated one, and that before any other.
  std::string device;
  /// Turns on the Khronos validation layer, with synchronization validation.
  bool validate = false;
  /// Enables what the tracer can use, where the device has it: calibration and both kinds of pipeline statistics.
  bool optional_features = true;
  std::uint32_t api_version = VK_API_VERSION_1_1;
  VkQueueFlags queue_flags = VK_QUEUE_COMPUTE_BIT;
  bool every_family = false;  ///< Creates a queue in each family that computes or transfers.
  std::vector<const char*> extensions;
  void* features = nullptr;  ///< A `pNext` chain of feature structures.
};

/// Warnings and errors that the layers have reported in this process. Each is also printed.
inline std::atomic<int> validation_messages{0};

class gpu {
 public:
  explicit gpu(const device_options& options = {}) : extensions_(options.extensions) {
    create_instance(options);
    choose_device(options.device);
    choose_queue_family(options.queue_flags);
    create_device(options);
  }

  [[nodiscard]] tickline::vulkan::device_info info() const {
    return {vkGetInstanceProcAddr, instance, physical_device, device, &create_info_};
  }

  [[nodiscard]] bool has_extension(const char* name) const {
    const auto all = enumerate<VkExtensionProperties>(vkEnumerateDeviceExtensionProperties, physical_device, nullptr);
    return std::any_of(all.begin(), all.end(), [&](auto& one) { return std::strcmp(one.extensionName, name) == 0; });
  }

  /// Memory of the first type that has all the `wanted` properties. The caller frees it.
  [[nodiscard]] VkDeviceMemory allocate(const VkMemoryRequirements& needs, VkMemoryPropertyFlags wanted) const {
    VkPhysicalDeviceMemoryProperties memory{};
    vkGetPhysicalDeviceMemoryProperties(physical_device, &memory);
    for (std::uint32_t type = 0; type < memory.memoryTypeCount; ++type) {
      if ((needs.memoryTypeBits >> type & 1U) != 0 && (memory.memoryTypes[type].propertyFlags & wanted) == wanted) {
        const VkMemoryAllocateInfo request{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, nullptr, needs.size, type};
        VkDeviceMemory allocation = VK_NULL_HANDLE;
        check(vkAllocateMemory(device, &request, nullptr, &allocation), "vkAllocateMemory");
        return allocation;
      }
    }
    throw std::runtime_error("the device has no suitable memory type");
  }

  VkInstance instance = VK_NULL_HANDLE;
  VkPhysicalDevice physical_device = VK_NULL_HANDLE;
  VkPhysicalDeviceProperties properties{};
  VkDevice device = VK_NULL_HANDLE;
  VkQueue queue = VK_NULL_HANDLE;
  std::vector<VkQueueFamilyProperties> families;
  std::uint32_t queue_family = 0;
  std::uint32_t timestamp_valid_bits = 0;
  bool has_executable_statistics = false;

 private:
  static VKAPI_ATTR VkBool32 VKAPI_CALL report(VkDebugUtilsMessageSeverityFlagBitsEXT /*severity*/,
                                               VkDebugUtilsMessageTypeFlagsEXT /*type*/,
                                               const VkDebugUtilsMessengerCallbackDataEXT* data, void* /*user*/) {
    ++validation_messages;
    std::fprintf(stderr, "validation: %s\n", data->pMessage);
    return VK_FALSE;
  }

  void create_instance(const device_options& options) {
    auto application = structure<VkApplicationInfo>(VK_STRUCTURE_TYPE_APPLICATION_INFO);
    application.apiVersion = options.api_version;
    auto create = structure<VkInstanceCreateInfo>(VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO);
    create.pApplicationInfo = &application;

    const char* layer = "VK_LAYER_KHRONOS_validation";
    const std::array extensions{VK_EXT_DEBUG_UTILS_EXTENSION_NAME, VK_EXT_VALIDATION_FEATURES_EXTENSION_NAME};
    const auto synchronization = VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT;
    auto validation = structure<VkValidationFeaturesEXT>(VK_STRUCTURE_TYPE_VALIDATION_FEATURES_EXT);
    validation.enabledValidationFeatureCount = 1;
    validation.pEnabledValidationFeatures = &synchronization;
    if (options.validate) {
      create.pNext = &validation;
      create.enabledLayerCount = 1;
      create.ppEnabledLayerNames = &layer;
      create.enabledExtensionCount = extensions.size();
      create.ppEnabledExtensionNames = extensions.data();
    }

    const VkResult result = vkCreateInstance(&create, nullptr, &instance);
    if (result == VK_ERROR_INCOMPATIBLE_DRIVER) {
      throw std::runtime_error("no Vulkan device: no driver is installed (Mesa's lavapipe runs on any CPU)");
    }
    if (result == VK_ERROR_LAYER_NOT_PRESENT) {
      throw std::runtime_error("a Vulkan layer that was asked for is not installed");
    }
    check(result, "vkCreateInstance");
    cleanup_.defer([this] { vkDestroyInstance(instance, nullptr); });
    if (options.validate) {
      listen_to_layers();
    }
  }

  void listen_to_layers() {
    auto create =
        structure<VkDebugUtilsMessengerCreateInfoEXT>(VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT);
    create.messageSeverity =
        VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT | VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT;
    create.messageType =
        VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT | VK_DEBUG_UTILS_MESSAGE_TYPE_PERFORMANCE_BIT_EXT;
    create.pfnUserCallback = report;
    const auto create_messenger = reinterpret_cast<PFN_vkCreateDebugUtilsMessengerEXT>(
        vkGetInstanceProcAddr(instance, "vkCreateDebugUtilsMessengerEXT"));
    const auto destroy_messenger = reinterpret_cast<PFN_vkDestroyDebugUtilsMessengerEXT>(
        vkGetInstanceProcAddr(instance, "vkDestroyDebugUtilsMessengerEXT"));
    VkDebugUtilsMessengerEXT messenger = VK_NULL_HANDLE;
    check(create_messenger(instance, &create, nullptr, &messenger), "vkCreateDebugUtilsMessengerEXT");
    cleanup_.defer([this, destroy_messenger, messenger] { destroy_messenger(instance, messenger, nullptr); });
  }

  void choose_device(const std::string& wanted) {
    const auto candidates = enumerate<VkPhysicalDevice>(vkEnumeratePhysicalDevices, instance);
    const bool by_index = !wanted.empty() && wanted.find_first_not_of("0123456789") == std::string::npos;
    std::string listing;
    int best_rank = -1;
    for (std::size_t index = 0; index < candidates.size(); ++index) {
      VkPhysicalDeviceProperties candidate{};
      vkGetPhysicalDeviceProperties(candidates[index], &candidate);
      const std::string name = candidate.deviceName;
      listing += "\n  " + std::to_string(index) + ": " + name;
      const bool matches = by_index ? wanted == std::to_string(index) : name.find(wanted) != std::string::npos;
      const int rank = (candidate.deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU ? 2 : 0) +
                       (candidate.deviceType == VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU ? 1 : 0);
      if (matches && rank > best_rank) {
        best_rank = rank;
        physical_device = candidates[index];
        properties = candidate;
      }
    }
    if (candidates.empty()) {
      throw std::runtime_error("no Vulkan device: the installed drivers found none (Mesa's lavapipe runs on any CPU)");
    }
    if (best_rank < 0) {
      throw std::runtime_error("no Vulkan device matches \"" + wanted + "\"; there are:" + listing);
    }
  }

  void choose_queue_family(VkQueueFlags wanted) {
    families = enumerate<VkQueueFamilyProperties>(vkGetPhysicalDeviceQueueFamilyProperties, physical_device);
    for (queue_family = 0; queue_family < families.size(); ++queue_family) {
      if ((families[queue_family].queueFlags & wanted) == wanted) {
        timestamp_valid_bits = families[queue_family].timestampValidBits;
        return;
      }
    }
    throw std::runtime_error(std::string(properties.deviceName) + " has no queue family for this kind of work");
  }

  void enable_optional_features() {
    VkPhysicalDeviceFeatures supported{};
    vkGetPhysicalDeviceFeatures(physical_device, &supported);
    features_.pipelineStatisticsQuery = supported.pipelineStatisticsQuery;
    if (has_extension(VK_EXT_CALIBRATED_TIMESTAMPS_EXTENSION_NAME)) {
      extensions_.push_back(VK_EXT_CALIBRATED_TIMESTAMPS_EXTENSION_NAME);
    }
    has_executable_statistics = has_extension(VK_KHR_PIPELINE_EXECUTABLE_PROPERTIES_EXTENSION_NAME);
    if (has_executable_statistics) {
      extensions_.push_back(VK_KHR_PIPELINE_EXECUTABLE_PROPERTIES_EXTENSION_NAME);
      executable_features_ = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR,
                              const_cast<void*>(create_info_.pNext), VK_TRUE};
      create_info_.pNext = &executable_features_;
    }
  }

  void create_device(const device_options& options) {
    for (const char* extension : options.extensions) {
      if (!has_extension(extension)) {
        throw std::runtime_error(std::string(properties.deviceName) + " lacks " + extension);
      }
    }
    create_info_.pNext = options.features;
    if (options.optional_features) {
      enable_optional_features();
    }
    for (std::uint32_t family = 0; family < families.size(); ++family) {
      const bool useful = (families[family].queueFlags & (VK_QUEUE_COMPUTE_BIT | VK_QUEUE_TRANSFER_BIT)) != 0;
      if (family == queue_family || (options.every_family && useful)) {
        queue_infos_.push_back({VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, nullptr, 0, family, 1, &queue_priority_});
      }
    }
    create_info_.queueCreateInfoCount = static_cast<std::uint32_t>(queue_infos_.size());
    create_info_.pQueueCreateInfos = queue_infos_.data();
    create_info_.enabledExtensionCount = static_cast<std::uint32_t>(extensions_.size());
    create_info_.ppEnabledExtensionNames = extensions_.data();
    create_info_.pEnabledFeatures = &features_;
    check(vkCreateDevice(physical_device, &create_info_, nullptr, &device), "vkCreateDevice");
    cleanup_.defer([this] { vkDestroyDevice(device, nullptr); });
    vkGetDeviceQueue(device, queue_family, 0, &queue);
  }

  // The tracer reads the create info, so all that it points to is kept.
  std::vector<const char*> extensions_;
  float queue_priority_ = 1;
  std::vector<VkDeviceQueueCreateInfo> queue_infos_;
  VkPhysicalDeviceFeatures features_{};
  VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR executable_features_{};
  VkDeviceCreateInfo create_info_ = structure<VkDeviceCreateInfo>(VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO);
  cleanup cleanup_;
};

}  // namespace example
