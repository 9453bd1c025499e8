// Tickline for Vulkan: GPU work on the same timeline as the CPU's. Needs Vulkan-Headers. See docs/vulkan.md.
#pragma once

#include <tickline/tickline.hpp>
#include <tickline/vulkan/data_graph.hpp>
#include <tickline/vulkan/macros.hpp>
#include <tickline/vulkan/report.hpp>
