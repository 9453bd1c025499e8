// The Vulkan tracer, for files that have only its declarations. Needs Vulkan-Headers. The CMake target tickline::vulkan
// adds this file to whatever links it; otherwise it holds the runtime too.
#define TICKLINE_DETAIL_HOLDS_VULKAN
#if !defined(TICKLINE_IMPLEMENTATION) && !defined(TICKLINE_DETAIL_LINKS_VULKAN)
#define TICKLINE_IMPLEMENTATION
#endif
#include <tickline/vulkan.hpp>
