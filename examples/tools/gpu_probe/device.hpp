// Runs the probe's kernels on a Vulkan device and times them with the tracer.
#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <future>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <tickline/vulkan.hpp>
#include <vector>

#include "../../common/vulkan_compute.hpp"
#include "ceilings.hpp"
#include "kernels.hpp"
#include "sweep.hpp"

namespace gpu_probe {

inline const example::gpu& checked(const example::gpu& gpu) {
  const std::string name = gpu.properties.deviceName;
  if (gpu.timestamp_valid_bits == 0 || !(gpu.properties.limits.timestampPeriod > 0)) {
    throw std::runtime_error(name + " has no timestamps on its compute queue, so the probe can't time it");
  }
  if (gpu.properties.apiVersion < VK_API_VERSION_1_1) throw std::runtime_error(name + " lacks Vulkan 1.1");
  return gpu;
}

class device {
 public:
  explicit device(const example::device_options& options)
      : gpu_(options),
        buffer_bytes_(usable_buffer_bytes(checked(gpu_))),
        source_(gpu_, buffer_bytes_, example::device_memory),
        results_(gpu_, buffer_bytes_, example::device_memory),
        readback_(gpu_, readback_floats * sizeof(float), example::host_memory),
        commands_(gpu_),
        tracer_(gpu_.info(), tracer_options()) {}

  [[nodiscard]] std::string name() const { return gpu_.properties.deviceName; }
  [[nodiscard]] uint64_t buffer_bytes() const { return buffer_bytes_; }
  [[nodiscard]] double longest_dispatch_us() const { return longest_dispatch_us_; }

  // The start of the result buffer, as the last dispatch left it.
  static constexpr size_t readback_floats = 1024;
  [[nodiscard]] const float* results() const { return readback_.data<float>(); }

  measurement time_ring(measurement request, float first = 1, float step = 0) {
    tickline::vulkan::dispatch work{{request.groups, 1, 1}, {1, 1, 1}};
    work.operations = uint64_t{request.groups} * request.variables * request.iterations;
    request.time_us = time_us_of(ring(request.variables), work, {request.iterations, first, step});
    // lavapipe ends any loop after 65,535 rounds.
    const float iterations_run = results()[0];
    if (!(iterations_run >= 1)) throw std::runtime_error(name() + " gave a wrong result for the ring kernel");
    if (iterations_run < static_cast<float>(request.iterations))
      request.iterations = static_cast<uint32_t>(iterations_run);
    request.driver_registers = registers_in(ring(request.variables).description);
    if (request.variables == 1) busy_iterations_ = request.iterations;
    return request;
  }

  double time_arithmetic(uint32_t groups, uint32_t iterations) {
    tickline::vulkan::dispatch work{{groups, 1, 1}, {wide_local_size, 1, 1}};
    work.operations = operations_per_iteration * wide_local_size * groups * iterations;
    const double time_us = time_us_of(compiled("fp32", arithmetic_kernel), work, {iterations, 1, 1});
    // Each step added one, so the first thread's sum shows whether all the work that we count was done.
    const uint32_t sum =
        arithmetic_chains * (arithmetic_chains - 1) / 2 + arithmetic_chains * arithmetic_unrolling * iterations;
    if (results()[0] != static_cast<float>(sum))
      throw std::runtime_error(name() + " gave a wrong result for the fp32 kernel");
    return time_us;
  }

  double time_traffic(traffic kind, uint64_t bytes) {
    using tickline::vulkan::access;
    tickline::vulkan::dispatch work{{static_cast<uint32_t>(bytes / traffic_bytes_per_group), 1, 1},
                                    {wide_local_size, 1, 1}};
    const auto floats = static_cast<int64_t>(bytes / sizeof(float));
    if (kind != traffic::fill) work.arguments.push_back({access::read, {floats}, bytes});
    if (kind != traffic::read) work.arguments.push_back({access::write, {floats}, bytes});
    const char* kernel_name = kind == traffic::fill ? "fill" : kind == traffic::read ? "read" : "copy";
    return time_us_of(compiled(kernel_name, [=] { return traffic_kernel(kind); }), work,
                      {0, kind == traffic::fill ? fill_step : 0, 0});
  }

  static constexpr float fill_step = 0.737F;

 private:
  struct kernel {
    std::string name;
    std::unique_ptr<example::compute_pipeline> pipeline;
    tickline::vulkan::pipeline_description description;
  };

  static tickline::vulkan::options tracer_options() {
    tickline::vulkan::options options;
    options.kept_batches = 1;
    return options;
  }

  // Drivers name the statistic as they like: NVIDIA's, then RADV's.
  static uint32_t registers_in(const tickline::vulkan::pipeline_description& description) {
    for (const auto& [statistic, value] : tickline::vulkan::statistics(description)) {
      if (statistic == "Register Count" || statistic == "VGPRs") return static_cast<uint32_t>(value);
    }
    return 0;
  }

  // Far larger than any cache, yet a small part of the memory, which a phone shares with everything else.
  static uint64_t usable_buffer_bytes(const example::gpu& gpu) {
    const VkPhysicalDeviceLimits& limits = gpu.properties.limits;
    VkPhysicalDeviceMemoryProperties memory{};
    vkGetPhysicalDeviceMemoryProperties(gpu.physical_device, &memory);
    uint64_t heap_bytes = 0;
    for (uint32_t index = 0; index < memory.memoryHeapCount; ++index) {
      const VkMemoryHeap& heap = memory.memoryHeaps[index];
      if ((heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) != 0) heap_bytes = std::max<uint64_t>(heap_bytes, heap.size);
    }
    const auto most = std::min<uint64_t>({uint64_t{1} << 30U, heap_bytes / 16, limits.maxStorageBufferRange,
                                          limits.maxComputeWorkGroupCount[0] * traffic_bytes_per_group});
    uint64_t bytes = uint64_t{most_arithmetic_groups} * wide_local_size * sizeof(float);
    while (2 * bytes <= most) bytes *= 2;
    return bytes;
  }

  const kernel& ring(uint32_t variables) {
    return compiled("ring of " + std::to_string(variables), [=] { return ring_kernel(variables); });
  }

  const kernel& compiled(const std::string& kernel_name, const std::function<spirv::words()>& generate) {
    if (const auto known = kernels_.find(kernel_name); known != kernels_.end()) return known->second;
    TICKLINE_SCOPE("compile", "kernel", kernel_name);
    auto compiling = std::async(std::launch::async, [&] {
      return std::make_unique<example::compute_pipeline>(gpu_, generate(),
                                                         std::vector<const example::buffer*>{&source_, &results_},
                                                         uint32_t{sizeof(spirv::push_constants)});
    });
    // A device left idle for the length of a compilation lowers its clock, and takes seconds to raise it again.
    while (busy_iterations_ != 0 && compiling.wait_for(std::chrono::seconds(0)) != std::future_status::ready) {
      run_untimed(ring(1), busy_iterations_);
    }
    kernel made{kernel_name, compiling.get(), {}};
    made.description = tracer_.describe(made.pipeline->handle);
    // Some drivers compile or upload at the first dispatch, which must not be taken for the kernel's time.
    run_untimed(made, 1);
    return kernels_.emplace(kernel_name, std::move(made)).first->second;
  }

  void run_untimed(const kernel& chosen, uint32_t iterations) const {
    commands_.begin();
    example::barrier(commands_.handle);
    dispatch(chosen, 1, {iterations, 1, 0});
    commands_.end();
    const VkSubmitInfo submission = commands_.submit_info();
    example::check(vkQueueSubmit(gpu_.queue, 1, &submission, VK_NULL_HANDLE), "vkQueueSubmit");
    example::check(vkQueueWaitIdle(gpu_.queue), "vkQueueWaitIdle");
  }

  void dispatch(const kernel& chosen, uint32_t groups, const spirv::push_constants& constants) const {
    chosen.pipeline->bind(commands_.handle);
    chosen.pipeline->push(commands_.handle, constants);
    vkCmdDispatch(commands_.handle, groups, 1, 1);
  }

  // One dispatch a submission: a watchdog may time whole submissions.
  double time_us_of(const kernel& chosen, tickline::vulkan::dispatch work, const spirv::push_constants& constants) {
    constexpr VkPipelineStageFlags compute = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
    constexpr VkPipelineStageFlags transfer = VK_PIPELINE_STAGE_TRANSFER_BIT;
    TICKLINE_SCOPE("measure", "kernel", chosen.name, "groups", work.groups[0], "iterations", constants.count);
    work.pipeline = chosen.description;
    commands_.begin();
    tracer_.begin(commands_.handle, gpu_.queue_family, "measurement");
    example::barrier(commands_.handle, compute | transfer, compute | transfer);
    {
      TICKLINE_VULKAN_DISPATCH(tracer_, commands_.handle, chosen.name, work);
      dispatch(chosen, work.groups[0], constants);
    }
    example::barrier(commands_.handle, compute, transfer);
    const VkBufferCopy start{0, 0, readback_.bytes};
    vkCmdCopyBuffer(commands_.handle, results_.handle, readback_.handle, 1, &start);
    example::barrier(commands_.handle, transfer, VK_PIPELINE_STAGE_HOST_BIT | compute);
    commands_.end();
    const VkSubmitInfo submission = commands_.submit_info();
    example::check(tracer_.submit(gpu_.queue, 1, &submission, VK_NULL_HANDLE), "vkQueueSubmit");
    example::check(vkQueueWaitIdle(gpu_.queue), "vkQueueWaitIdle");

    const std::vector<tickline::vulkan::batch_result> batches = tracer_.take_results();
    if (batches.size() != 1 || batches[0].scopes.size() != 1) {
      throw std::runtime_error("no time came back from " + name() + " for a dispatch");
    }
    // Whole nanoseconds, as in the saved sweep, so that a replay sees the very same numbers.
    const double time_us = std::max(1.0, std::round(batches[0].scopes[0].duration_ns)) / 1000;
    longest_dispatch_us_ = std::max(longest_dispatch_us_, time_us);
    return time_us;
  }

  example::gpu gpu_;
  uint64_t buffer_bytes_;
  example::buffer source_;
  example::buffer results_;
  example::buffer readback_;
  example::command_buffer commands_;
  std::map<std::string, kernel> kernels_;
  tickline::vulkan::tracer tracer_;
  double longest_dispatch_us_ = 0;
  uint32_t busy_iterations_ = 0;  // of the simplest ring, as it last ran
};

}  // namespace gpu_probe
