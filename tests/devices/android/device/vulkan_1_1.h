// Stands in for Vulkan-Headers before 1.2, with which release 1.0 compiled.
#pragma once

#include <vulkan/vulkan_core.h>

#undef VK_VERSION_1_2
#undef VK_VERSION_1_3
#undef VK_VERSION_1_4
#pragma GCC poison VkPhysicalDeviceHostQueryResetFeatures VkPhysicalDeviceVulkan12Features VkTimelineSemaphoreSubmitInfo
#pragma GCC poison VkCommandBufferSubmitInfo VkSemaphoreSubmitInfo
