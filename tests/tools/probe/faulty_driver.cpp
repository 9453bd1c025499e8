// Preloaded in front of the Vulkan loader, this gives lavapipe the fault that PROBE_FAULT names.
#include <dlfcn.h>
#include <vulkan/vulkan.h>

#include <cstdlib>
#include <cstring>

namespace {

bool has_fault(const char* name) {
  const char* chosen = std::getenv("PROBE_FAULT");
  return chosen != nullptr && std::strcmp(chosen, name) == 0;
}

template <class Function>
Function* real(Function* /*ours*/, const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
void vkGetPhysicalDeviceQueueFamilyProperties(VkPhysicalDevice device, uint32_t* count,
                                              VkQueueFamilyProperties* families) {
  real(vkGetPhysicalDeviceQueueFamilyProperties, __func__)(device, count, families);
  if (families != nullptr && has_fault("no_timestamps")) families->timestampValidBits = 0;
}

void vkGetPhysicalDeviceProperties(VkPhysicalDevice device, VkPhysicalDeviceProperties* properties) {
  real(vkGetPhysicalDeviceProperties, __func__)(device, properties);
  if (has_fault("zero_period")) properties->limits.timestampPeriod = 0;
  if (has_fault("old_version")) properties->apiVersion = VK_API_VERSION_1_0;
}

VkResult vkCreateShaderModule(VkDevice device, const VkShaderModuleCreateInfo* create,
                              const VkAllocationCallbacks* allocator, VkShaderModule* shader) {
  // Four modules for the ceilings, then the rings of one and of two variables.
  static int created = 0;
  if (has_fault("out_of_memory") && ++created > 6) return VK_ERROR_OUT_OF_DEVICE_MEMORY;
  return real(vkCreateShaderModule, __func__)(device, create, allocator, shader);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
