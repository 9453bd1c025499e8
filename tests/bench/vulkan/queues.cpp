// vulkan_queues: how well the spans of several queues, a transfer queue among them, fit together.
#include <bitset>
#include <cstdio>
#include <map>

#include "bench.hpp"

namespace {

// One queue, with a buffer that is replayed.
struct lane {
  lane(const example::gpu& gpu, vulkan::tracer& tracer, std::uint32_t family, const char* name)
      : commands(gpu, VK_COMMAND_BUFFER_LEVEL_PRIMARY, family) {
    vkGetDeviceQueue(gpu.device, family, 0, &queue);
    commands.begin();
    tracer.begin(commands.handle, family, name);
  }

  void compute(vulkan::tracer& tracer, const example::compute_pipeline& shader) const {
    shader.bind(commands.handle);
    for (int index = 0; index < 100; ++index) {
      TICKLINE_VULKAN_DISPATCH(tracer, commands.handle, "increment", {{groups, 1, 1}});
      vkCmdDispatch(commands.handle, groups, 1, 1);
      example::barrier(commands.handle);
    }
    commands.end();
  }

  void submit(vulkan::tracer& tracer, const VkSemaphore* wait, const VkSemaphore* signal, VkFence fence = {}) const {
    const VkPipelineStageFlags stage = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    VkSubmitInfo info = commands.submit_info();
    info.waitSemaphoreCount = wait != nullptr ? 1 : 0;
    info.pWaitSemaphores = wait;
    info.pWaitDstStageMask = &stage;
    info.signalSemaphoreCount = signal != nullptr ? 1 : 0;
    info.pSignalSemaphores = signal;
    example::check(tracer.submit(queue, 1, &info, fence), "vkQueueSubmit");
  }

  example::command_buffer commands;
  VkQueue queue = VK_NULL_HANDLE;
};

// The family with the wanted kind of work and the fewest others.
std::uint32_t narrowest_family(const example::gpu& gpu, VkQueueFlags wanted) {
  std::uint32_t best = gpu.queue_family;
  for (std::uint32_t family = 0; family < gpu.families.size(); ++family) {
    const VkQueueFlags flags = gpu.families[family].queueFlags;
    const auto kinds = [](VkQueueFlags all) { return std::bitset<32>(all).count(); };
    if ((flags & wanted) != 0 && kinds(flags) < kinds(gpu.families[best].queueFlags)) best = family;
  }
  return best;
}

// An upload, work that waits for it, and work beside both: each on the queue family that suits it.
void measure_queues(int rounds) {
  const bench on{example::gpu(with_host_reset(true))};
  const example::gpu& gpu = on.gpu;
  const example::buffer other_values(gpu, on.values.bytes, example::device_memory);
  const example::compute_pipeline other_shader(gpu, example::words(increment_spirv), {&other_values});
  const example::buffer staging(gpu, 64 << 20, example::host_memory);
  const example::buffer weights(gpu, staging.bytes, example::device_memory);
  const auto create = example::structure<VkSemaphoreCreateInfo>(VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO);
  VkSemaphore uploaded = VK_NULL_HANDLE;
  example::check(vkCreateSemaphore(gpu.device, &create, nullptr, &uploaded), "vkCreateSemaphore");
  example::cleanup cleanup;
  cleanup.defer(vkDestroySemaphore, gpu.device, uploaded);

  vulkan::options options;
  options.kept_batches = 3;
  vulkan::tracer tracer(gpu.info(), options);
  const std::uint32_t families[] = {narrowest_family(gpu, VK_QUEUE_TRANSFER_BIT), gpu.queue_family,
                                    narrowest_family(gpu, VK_QUEUE_COMPUTE_BIT)};
  const lane upload(gpu, tracer, families[0], "upload");
  {
    const VkBufferCopy region{0, 0, staging.bytes};
    TICKLINE_VULKAN_SCOPE(tracer, upload.commands.handle, "weights", vulkan::copied_bytes{region.size});
    vkCmdCopyBuffer(upload.commands.handle, staging.handle, weights.handle, 1, &region);
  }
  upload.commands.end();
  const lane waiting(gpu, tracer, families[1], "waiting");
  waiting.compute(tracer, on.shader);
  const lane beside(gpu, tracer, families[2], "beside");
  beside.compute(tracer, other_shader);

  std::map<std::string, std::vector<double>> figures;
  for (int round = 0; round < rounds; ++round) {
    figures["the upload from submit until fence, us"].push_back(time_us([&] {
      upload.submit(tracer, nullptr, &uploaded, on.done.handle);
      waiting.submit(tracer, &uploaded, nullptr);
      beside.submit(tracer, nullptr, nullptr);
      on.done.wait_and_reset();
    }));
    example::check(vkDeviceWaitIdle(gpu.device), "vkDeviceWaitIdle");
    std::map<std::string, vulkan::batch_result> ran;
    for (const vulkan::batch_result& batch : tracer.take_results()) ran[batch.name] = batch;
    const auto after_upload_us = [&](const char* name) {
      const auto later_ns = static_cast<std::int64_t>(ran.at(name).begin_ns - ran.at("upload").begin_ns);
      return (static_cast<double>(later_ns) - ran.at("upload").duration_ns) / 1000;
    };
    figures["the upload's copy on the device, us"].push_back(ran.at("upload").scopes.at(0).duration_ns / 1000);
    figures["the upload's GB/s"].push_back(ran.at("upload").scopes.at(0).gb_per_second);
    figures["from its end to the work that waits, us"].push_back(after_upload_us("waiting"));
    figures["from its end to the work beside it, us"].push_back(after_upload_us("beside"));
    figures["the clock's stated error, us"].push_back(static_cast<double>(ran.at("upload").clock_error_ns) / 1000);
  }
  std::printf("\n64 MiB on family %u, work that waits on %u, work beside them on %u; %llu spans lost\n", families[0],
              families[1], families[2], static_cast<unsigned long long>(tracer.lost_spans()));
  std::printf("%-44s %9s %9s %9s\n", "", "least", "median", "most");
  for (const auto& [label, values] : figures) {
    const auto [least, most] = std::minmax_element(values.begin(), values.end());
    std::printf("%-44s %9.1f %9.1f %9.1f\n", label.c_str(), *least, median(values), *most);
  }
}

}  // namespace

int main() {
  try {
    measure_queues(101);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "vulkan_queues: %s\n", error.what());
    return 1;
  }
}
