// Tickline for Vulkan: GPU work on the same timeline as the CPU's. Needs Vulkan-Headers. See docs/vulkan.md.
#pragma once

#include <tickline/vulkan_api.hpp>

// Beside a runtime's own Vulkan declarations only the interface compiles, and vulkan/runtime.cpp has the rest.
#ifdef VULKAN_CORE_H_
#include <tickline/vulkan/data_graph.hpp>
#ifndef TICKLINE_DISABLE
#include <tickline/vulkan/report.hpp>
#if !defined(TICKLINE_DETAIL_LINKS_VULKAN) || defined(TICKLINE_DETAIL_HOLDS_VULKAN)
#include <tickline/vulkan/entry_points.hpp>
#endif
#endif
#endif
