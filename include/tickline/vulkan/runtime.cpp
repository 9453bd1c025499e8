// The Vulkan tracer and the runtime, for files that include only vulkan_api.hpp. Needs Vulkan-Headers.
#ifndef TICKLINE_IMPLEMENTATION
#define TICKLINE_IMPLEMENTATION
#endif
#include <tickline/vulkan.hpp>
