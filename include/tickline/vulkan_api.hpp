// The Vulkan tracer without its implementation, which vulkan/runtime.cpp compiles once. It takes whichever Vulkan
// declarations come before it. See docs/vulkan.md.
#pragma once

#include <tickline/tickline.hpp>
#include <tickline/vulkan/tracer.hpp>
