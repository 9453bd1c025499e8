// own_tracer [late|upload]: a program with a tracer of its own, which outlives that tracer.
#include <common/vulkan_compute.hpp>
#include <tickline/vulkan.hpp>

int main(int argc, char** argv) {
  const std::string scenario = argc > 1 ? argv[1] : "";
  const example::gpu gpu;
  const example::buffer target(gpu, 256, example::device_memory);
  const example::command_buffer commands(gpu);
  const VkSubmitInfo info = commands.submit_info();
  if (scenario == "upload") {
    commands.begin();
    vkCmdFillBuffer(commands.handle, target.handle, 0, target.bytes, 0);
    commands.end();
    example::check(vkQueueSubmit(gpu.queue, 1, &info, VK_NULL_HANDLE), "vkQueueSubmit");
    example::check(vkQueueWaitIdle(gpu.queue), "vkQueueWaitIdle");
  }

  tickline::vulkan::options options;
  if (scenario == "late") options.level = tickline::vulkan::level::off;
  tickline::vulkan::tracer tracer(gpu.info(), options);
  tracer.set_level(tickline::vulkan::level::dispatch);
  commands.begin();
  tracer.begin(commands.handle, gpu.queue_family, "the program's batch");
  vkCmdFillBuffer(commands.handle, target.handle, 0, target.bytes, 1);
  commands.end();
  example::check(tracer.submit(gpu.queue, 1, &info), "vkQueueSubmit");
  example::check(vkQueueWaitIdle(gpu.queue), "vkQueueWaitIdle");
}
