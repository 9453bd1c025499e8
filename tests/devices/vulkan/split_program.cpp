// Uses vulkan.hpp's types with no cast, and only the tracer's interface: vulkan/runtime.cpp has the rest.
#define VULKAN_HPP_NO_SMART_HANDLE
#define VULKAN_HPP_NO_TO_STRING
#include <cstdio>
#include <tickline/vulkan_api.hpp>
#include <vulkan/vulkan.hpp>

void record_layer(tickline::vulkan::tracer& tracer, VkCommandBuffer commands);

int main() try {
  const vk::ApplicationInfo application("split", 0, nullptr, 0, VK_API_VERSION_1_1);
  const vk::Instance instance = vk::createInstance({{}, &application});
  const vk::PhysicalDevice card = instance.enumeratePhysicalDevices().at(0);
  const float priority = 1;
  const vk::DeviceQueueCreateInfo queues({}, 0, 1, &priority);
  const vk::DeviceCreateInfo create_info({}, queues);
  const vk::Device device = card.createDevice(create_info);
  tickline::vulkan::tracer tracer(
      {vkGetInstanceProcAddr, instance, card, device, tickline::vulkan::as_native(&create_info)});

  const vk::CommandPool pool = device.createCommandPool({});
  const vk::CommandBuffer commands = device.allocateCommandBuffers({pool, vk::CommandBufferLevel::ePrimary, 1}).at(0);
  commands.begin(vk::CommandBufferBeginInfo());
  tracer.begin(commands, 0, "split");
  record_layer(tracer, commands);
  commands.end();
  const vk::SubmitInfo submit({}, {}, commands);
  return tracer.submit(device.getQueue(0, 0), 1, tickline::vulkan::as_native(&submit), vk::Fence()) == VK_SUCCESS ? 0
                                                                                                                  : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
