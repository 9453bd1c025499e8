# VK_LAYER_TICKLINE_trace. See docs/vulkan-layer.md.
find_path(Vulkan_INCLUDE_DIR vulkan/vk_layer.h HINTS $ENV{VULKAN_SDK}/include)
if(NOT Vulkan_INCLUDE_DIR OR NOT CMAKE_SYSTEM_NAME MATCHES "Linux|Android")
  message(STATUS "Tickline's Vulkan layer is left out: it needs Vulkan-Headers, and Linux or Android")
  return()
endif()
