// Tickline for Vulkan: GPU work on the same timeline as the CPU's. Needs Vulkan-Headers. See docs/vulkan.md.
#pragma once

#include <tickline/tickline.hpp>
#include <tickline/vulkan/report.hpp>
#include <tickline/vulkan/scope.hpp>
#include <tickline/vulkan/tracer.hpp>
