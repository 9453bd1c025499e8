// The layer's part of an instance.
#pragma once

#include <algorithm>
#include <cstring>
#include <map>
#include <string_view>
#include <vector>

#include "chain.hpp"
#include "gaps.hpp"

namespace tickline::layer {

/// A create info's extensions, and those that the layer adds.
class extension_list {
 public:
  template <class Info>
  explicit extension_list(const Info& info)
      : names_(info.ppEnabledExtensionNames, info.ppEnabledExtensionNames + info.enabledExtensionCount) {}

  [[nodiscard]] bool has(std::string_view name) const {
    return std::find(names_.begin(), names_.end(), name) != names_.end();
  }

  void add(const char* name) {
    if (!has(name)) names_.push_back(name);
  }

  template <class Info>
  void put_into(Info& info) const {
    info.enabledExtensionCount = static_cast<std::uint32_t>(names_.size());
    info.ppEnabledExtensionNames = names_.data();
  }

 private:
  std::vector<const char*> names_;
};

class instance {
 public:
  instance(VkInstance created, PFN_vkGetInstanceProcAddr look_up, bool may_extend_devices)
      : handle(created), extends_devices(may_extend_devices), look_up_(look_up) {
    // Later the loader would answer with the top layer's functions, which call this layer again.
    for (const char* name :
         {"vkDestroyInstance", "vkEnumeratePhysicalDevices", "vkEnumerateDeviceExtensionProperties",
          "vkGetPhysicalDeviceProperties", "vkGetPhysicalDeviceMemoryProperties",
          "vkGetPhysicalDeviceQueueFamilyProperties", "vkGetPhysicalDeviceCalibrateableTimeDomainsEXT",
          "vkGetPhysicalDeviceCalibrateableTimeDomainsKHR"}) {
      below_[name] = look_up(created, name);
    }
  }

  static handle_table<instance>& all() { return lasting<handle_table<instance>>(); }
  static instance* of(const void* dispatchable) { return all().find(dispatch_key(dispatchable)); }

  /// The function of the next layer, or of the driver.
  template <class Function = PFN_vkVoidFunction>
  [[nodiscard]] Function below(const char* name) const {
    const auto found = below_.find(name);
    return reinterpret_cast<Function>(found != below_.end() ? found->second : look_up_(handle, name));
  }

  VkInstance handle;
  bool extends_devices;  // it has what the device extensions that the layer adds depend on

 private:
  PFN_vkGetInstanceProcAddr look_up_;
  std::map<std::string_view, PFN_vkVoidFunction> below_;
};

inline VKAPI_ATTR VkResult VKAPI_CALL create_instance(const VkInstanceCreateInfo* info,
                                                      const VkAllocationCallbacks* allocator, VkInstance* handle) {
  auto* entry = loader_entry<VkLayerInstanceCreateInfo>(info->pNext, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO,
                                                        VK_LAYER_LINK_INFO);
  if (entry == nullptr) return VK_ERROR_INITIALIZATION_FAILED;
  const VkLayerInstanceLink link = *entry->u.pLayerInfo;
  const auto create_below = [&](const VkInstanceCreateInfo& wanted) {
    entry->u.pLayerInfo = link.pNext;
    const PFN_vkVoidFunction create = link.pfnNextGetInstanceProcAddr(nullptr, "vkCreateInstance");
    return reinterpret_cast<PFN_vkCreateInstance>(create)(&wanted, allocator, handle);
  };

  // No layer can ask which instance extensions there are, so this one is tried.
  VkResult result = VK_ERROR_EXTENSION_NOT_PRESENT;
  guarded([&] {
    extension_list extensions(*info);
    extensions.add(VK_KHR_GET_PHYSICAL_DEVICE_PROPERTIES_2_EXTENSION_NAME);
    VkInstanceCreateInfo extended = *info;
    extensions.put_into(extended);
    result = create_below(extended);
  });
  const bool extended = result != VK_ERROR_EXTENSION_NOT_PRESENT;
  if (!extended) result = create_below(*info);
  if (result != VK_SUCCESS) return result;

  if (!guarded([&] {
        instance::all().emplace(dispatch_key(*handle), *handle, link.pfnNextGetInstanceProcAddr, extended);
      })) {
    const PFN_vkVoidFunction destroy = link.pfnNextGetInstanceProcAddr(*handle, "vkDestroyInstance");
    reinterpret_cast<PFN_vkDestroyInstance>(destroy)(*handle, allocator);
    return VK_ERROR_OUT_OF_HOST_MEMORY;
  }
  return result;
}

inline VKAPI_ATTR void VKAPI_CALL destroy_instance(VkInstance handle, const VkAllocationCallbacks* allocator) {
  if (const auto ended = handle != VK_NULL_HANDLE ? instance::all().take(dispatch_key(handle)) : nullptr) {
    ended->below<PFN_vkDestroyInstance>("vkDestroyInstance")(handle, allocator);
  }
}

}  // namespace tickline::layer
