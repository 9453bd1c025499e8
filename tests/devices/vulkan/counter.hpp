// Real work for a real driver: each dispatch adds 1 to every value.
#pragma once

#include <common/vulkan_compute.hpp>
#include <tickline/vulkan.hpp>

#include "increment_spirv.h"

namespace tickline::test {

class counter {
 public:
  static constexpr std::uint32_t groups = 4;

  explicit counter(const example::gpu& gpu)
      : values_(gpu, VkDeviceSize{groups} * 64 * 4, example::host_memory),
        shader_(gpu, example::words(increment_spirv), {&values_}) {
    std::memset(values_.data<char>(), 0, values_.bytes);
  }

  void record(vulkan::tracer& tracer, VkCommandBuffer commands, const std::string& name) const {
    shader_.bind(commands);
    {
      TICKLINE_VULKAN_DISPATCH(tracer, commands, name, {{groups, 1, 1}, {64, 1, 1}});
      vkCmdDispatch(commands, groups, 1, 1);
    }
    example::barrier(commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
                     VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_HOST_BIT);
  }

  [[nodiscard]] std::uint32_t value() const { return values_.data<std::uint32_t>()[groups * 64 - 1]; }

 private:
  example::buffer values_;
  example::compute_pipeline shader_;
};

}  // namespace tickline::test
