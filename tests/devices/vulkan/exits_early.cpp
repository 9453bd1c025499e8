// Exits with work in flight and the tracer alive. With an argument, it waits and prints the work's result first;
// with "lose", it also loses a scope.
#include <cstdlib>

#include "counter.hpp"

int main(int count, char** arguments) {
  const example::gpu gpu;
  tickline::vulkan::tracer tracer(gpu.info());
  const tickline::test::counter work(gpu);
  const example::command_buffer commands(gpu);
  commands.begin();
  if (count > 1 && std::strcmp(arguments[1], "lose") == 0) {
    TICKLINE_VULKAN_SCOPE(tracer, commands.handle, "too early");
  }
  tracer.begin(commands.handle, gpu.queue_family);
  for (int index = 0; index < 200; ++index) work.record(tracer, commands.handle, "pending");
  commands.end();
  const VkSubmitInfo info = commands.submit_info();
  example::check(tracer.submit(gpu.queue, 1, &info), "vkQueueSubmit");
  if (count > 1) {
    example::check(vkQueueWaitIdle(gpu.queue), "vkQueueWaitIdle");
    std::printf("%u\n", work.value());
  }
  std::exit(0);
}
