// What the Vulkan benchmarks share.
#pragma once

#include <chrono>
#include <common/vulkan_compute.hpp>
#include <tickline/vulkan.hpp>

#include "increment_spirv.h"

namespace vulkan = tickline::vulkan;

constexpr std::uint32_t groups = 16;

template <class Work>
double time_us(Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
}

inline double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

inline example::device_options with_host_reset(bool every_family) {
  static VkPhysicalDeviceHostQueryResetFeatures host_reset{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_HOST_QUERY_RESET_FEATURES,
                                                           nullptr, VK_TRUE};
  example::device_options options;
  options.api_version = VK_API_VERSION_1_2;
  options.every_family = every_family;
  options.features = &host_reset;
  return options;
}

struct bench {
  example::gpu gpu{with_host_reset(false)};
  example::buffer values{gpu, VkDeviceSize{groups} * 64 * 4, example::device_memory};
  example::compute_pipeline shader{gpu, example::words(increment_spirv), {&values}};
  example::fence done{gpu};
};
