// A tracer on the fake driver.
#pragma once

#include "fake_driver.hpp"
#include "observer.hpp"

namespace tickline::test {

class fake_rig : public observer {
 public:
  // Call it once the driver is set up.
  void start(const vulkan::options& options = keeping_results()) { tracer.emplace(driver.info(), options); }

  // A command buffer with one dispatch scope for each duration, named "NAME 0", "NAME 1", ...
  VkCommandBuffer record(const std::string& name, const std::vector<std::uint64_t>& durations_ns,
                         VkCommandBuffer commands = VK_NULL_HANDLE) {
    commands = begin(name, commands);
    for (std::size_t index = 0; index < durations_ns.size(); ++index) {
      TICKLINE_VULKAN_DISPATCH(*tracer, commands, name + " " + std::to_string(index), {});
      fake_driver::work(commands, durations_ns[index]);
    }
    return commands;
  }

  VkCommandBuffer begin(const std::string& name, VkCommandBuffer commands = VK_NULL_HANDLE) {
    commands = commands != VK_NULL_HANDLE ? commands : driver.command_buffer();
    fake_driver::clear(commands);
    tracer->begin(commands, 0, name);
    return commands;
  }

  void dispatch(VkCommandBuffer commands, const std::string& name, std::uint64_t duration_ns) {
    TICKLINE_VULKAN_DISPATCH(*tracer, commands, name, {});
    fake_driver::work(commands, duration_ns);
  }

  void submit(const std::vector<VkCommandBuffer>& buffers, std::uint32_t queue = 0) {
    CHECK(test::submit(*tracer, driver.queue(queue), buffers) == VK_SUCCESS);
  }

  std::vector<vulkan::batch_result> finish(std::uint64_t from_ns = 0) {
    driver.run(from_ns);
    return tracer->take_results();
  }

  vulkan::batch_result run_one(VkCommandBuffer commands, std::uint64_t from_ns = 0) {
    submit({commands});
    const std::vector<vulkan::batch_result> batches = finish(from_ns);
    REQUIRE(batches.size() == 1);
    return batches[0];
  }

  fake_driver driver;
  std::optional<vulkan::tracer> tracer;
};

struct loss_rig : fake_rig {
  void check_loss(std::uint64_t spans, std::string_view message) {
    tracer->collect();
    check_one_message(message);
    CHECK(tracer->lost_spans() == spans);
    CHECK(dump_trace().lost_events() - lost_before == spans);
  }

  std::int64_t lost_before = dump_trace().lost_events();
};

}  // namespace tickline::test
