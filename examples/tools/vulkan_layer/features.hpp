// What the layer enables on a device beyond what the program asks for.
#pragma once

#include <list>

#include "instance.hpp"

namespace tickline::layer {

/// The program's create info, with what the tracer can use wherever the device has it.
class extended_create_info {
 public:
  extended_create_info(const instance& parent, VkPhysicalDevice card, const VkDeviceCreateInfo& original)
      : info(original), extensions_(original) {
    if (!parent.extends_devices) return;
    const auto list = parent.below<PFN_vkEnumerateDeviceExtensionProperties>("vkEnumerateDeviceExtensionProperties");
    detail::gpu::enumerate(offered_, VkExtensionProperties{}, list, card, nullptr);

    // The older name first, which the older layers below this one know.
    if (!extensions_.has("VK_KHR_calibrated_timestamps") &&
        !add("VK_EXT_calibrated_timestamps", {"vkGetCalibratedTimestampsEXT", "vkGetCalibratedTimestampsKHR"})) {
      add("VK_KHR_calibrated_timestamps", {"vkGetCalibratedTimestampsEXT", "vkGetCalibratedTimestampsKHR"});
    }
    // Each of these features is required of a device that has its extension, and this one of Vulkan 1.2 too.
    if (!switch_on(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
                   &VkPhysicalDeviceVulkan12Features::hostQueryReset) &&
        add(VK_EXT_HOST_QUERY_RESET_EXTENSION_NAME, {"vkResetQueryPoolEXT"})) {
      enable(host_reset_, &VkPhysicalDeviceHostQueryResetFeatures::hostQueryReset);
    }
    if (add(VK_KHR_PIPELINE_EXECUTABLE_PROPERTIES_EXTENSION_NAME,
            {"vkGetPipelineExecutablePropertiesKHR", "vkGetPipelineExecutableStatisticsKHR",
             "vkGetPipelineExecutableInternalRepresentationsKHR"})) {
      enable(statistics_, &VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR::pipelineExecutableInfo);
    }
    extensions_.put_into(info);
  }

  extended_create_info(const extended_create_info&) = delete;
  extended_create_info& operator=(const extended_create_info&) = delete;

  VkDeviceCreateInfo info;
  std::vector<std::string_view> hidden_functions;  // of the extensions that the program did not enable

 private:
  bool add(const char* name, std::initializer_list<std::string_view> functions) {
    const auto is_named = [&](const VkExtensionProperties& one) { return std::strcmp(one.extensionName, name) == 0; };
    if (std::none_of(offered_.begin(), offered_.end(), is_named)) return false;
    if (!extensions_.has(name)) hidden_functions.insert(hidden_functions.end(), functions);
    extensions_.add(name);
    return true;
  }

  template <class Features>
  void enable(Features& own, VkBool32 Features::*feature) {
    if (switch_on(own.sType, feature)) return;
    own.pNext = const_cast<void*>(info.pNext);
    info.pNext = &own;
  }

  /// False if the chain has no such structure. The chain is the program's, so its links up to that one are copied. If
  /// the size of one of them is not known, the feature stays off.
  template <class Features>
  bool switch_on(VkStructureType type, VkBool32 Features::*feature) {
    const auto* given = find_in_chain<Features>(info.pNext, type);
    if (given == nullptr || given->*feature != VK_FALSE) return given != nullptr;
    for (const void** link = &info.pNext;;) {
      const VkStructureType own_type = static_cast<const VkBaseInStructure*>(*link)->sType;
      const std::size_t size = own_type == type ? sizeof(Features) : size_of(own_type);
      if (size == 0) return true;
      void* const copy = copies_.emplace_back(size / sizeof(std::uint64_t) + 1).data();
      *link = std::memcpy(copy, *link, size);
      if (own_type == type) return (static_cast<Features*>(copy)->*feature = VK_TRUE) != 0;
      link = &static_cast<VkDeviceCreateInfo*>(copy)->pNext;
    }
  }

  static std::size_t size_of(VkStructureType type) {
    constexpr std::pair<VkStructureType, std::size_t> known_sizes[] = {
        {VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO, sizeof(VkLayerDeviceCreateInfo)},
        {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, sizeof(VkPhysicalDeviceFeatures2)},
        {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES, sizeof(VkPhysicalDeviceVulkan11Features)},
        {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES, sizeof(VkPhysicalDeviceVulkan12Features)},
        {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES, sizeof(VkPhysicalDeviceVulkan13Features)},
        {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_HOST_QUERY_RESET_FEATURES, sizeof(VkPhysicalDeviceHostQueryResetFeatures)}};
    for (const auto& [known, size] : known_sizes) {
      if (known == type) return size;
    }
    return 0;
  }

  extension_list extensions_;
  std::vector<VkExtensionProperties> offered_;
  std::list<std::vector<std::uint64_t>> copies_;
  VkPhysicalDeviceHostQueryResetFeatures host_reset_{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_HOST_QUERY_RESET_FEATURES,
                                                     nullptr, VK_TRUE};
  VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR statistics_{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR, nullptr, VK_TRUE};
};

}  // namespace tickline::layer
