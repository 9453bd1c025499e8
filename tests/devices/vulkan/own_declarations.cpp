// A file of a runtime that declares Vulkan itself. Every definition here would clash with Vulkan-Headers'.
#include <cstdint>

// NOLINTBEGIN(readability-identifier-naming, cppcoreguidelines-macro-usage, performance-enum-size): Vulkan's names.
#define VK_VERSION_1_0 1
#define VKAPI_PTR
#define VK_NULL_HANDLE nullptr
using VkInstance = struct VkInstance_T*;
using VkPhysicalDevice = struct VkPhysicalDevice_T*;
using VkDevice = struct VkDevice_T*;
using VkQueue = struct VkQueue_T*;
using VkCommandBuffer = struct VkCommandBuffer_T*;
using VkFence = struct VkFence_T*;
using VkPipeline = struct VkPipeline_T*;
enum VkResult { VK_SUCCESS = 0, VK_ERROR_INITIALIZATION_FAILED = -3, VK_RESULT_MAX_ENUM = 0x7FFFFFFF };
struct VkDeviceCreateInfo;
struct VkSubmitInfo;
using PFN_vkVoidFunction = void (*)();
using PFN_vkGetInstanceProcAddr = PFN_vkVoidFunction (*)(VkInstance, const char*);
using PFN_vkGetDeviceProcAddr = PFN_vkVoidFunction (*)(VkDevice, const char*);
// NOLINTEND(readability-identifier-naming, cppcoreguidelines-macro-usage, performance-enum-size)

#include <tickline/vulkan.hpp>

void record_layer(tickline::vulkan::tracer& tracer, VkCommandBuffer commands) {
  tracer.begin_scope(commands, "layer");
  { TICKLINE_VULKAN_DISPATCH(tracer, commands, "operator", {{1, 1, 1}}, "m", 3); }
  tracer.end_scope(commands);
}
