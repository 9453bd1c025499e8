// Finds Vulkan's functions through the device_info, so that nothing needs to be linked.
#pragma once

#include <tickline/vulkan/types.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu {

// Converts to the type of the function pointer that it is assigned to.
struct found_function {
  template <class Function>
  operator Function*() const {  // NOLINT(google-explicit-constructor)
    return reinterpret_cast<Function*>(address);
  }
  PFN_vkVoidFunction address;
};

inline found_function instance_function(const vulkan::device_info& info, const char* name) {
  const bool usable = info.get_instance_proc_addr != nullptr && info.instance != VK_NULL_HANDLE;
  return {usable ? info.get_instance_proc_addr(info.instance, name) : nullptr};
}

inline found_function device_function(const vulkan::device_info& info, const char* name) {
  PFN_vkGetDeviceProcAddr look_up = info.get_device_proc_addr;
  if (look_up == nullptr) {
    look_up = instance_function(info, "vkGetDeviceProcAddr");
  }
  return {look_up != nullptr && info.device != VK_NULL_HANDLE ? look_up(info.device, name) : nullptr};
}

// A driver may hand out the core function to a program whose API version does not allow it, never the extension's.
inline found_function promoted_function(const vulkan::device_info& info, const char* extension, const char* core) {
  const found_function found = device_function(info, extension);
  return found.address != nullptr ? found : device_function(info, core);
}

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu
