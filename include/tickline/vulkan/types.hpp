// What a program tells the Vulkan tracer, and what it reads back.
#pragma once

#ifndef VK_VERSION_1_0  // A runtime may have declarations of its own.
#include <vulkan/vulkan_core.h>
#endif

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <tickline/core/config.hpp>
#include <utility>
#include <vector>

struct VkSubmitInfo2;  // which declarations before Vulkan 1.3 lack

namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu {
struct pipeline_facts;
}

namespace tickline::TICKLINE_DETAIL_RELEASE::vulkan {

/// Makes a pointer to a type of Khronos's vulkan.hpp one to the C type that it stands for.
///
///     const vk::SubmitInfo submit({}, {}, commands);
///     tracer.submit(queue, 1, tickline::vulkan::as_native(&submit));
template <class Wrapper>
const typename Wrapper::NativeType* as_native(const Wrapper* wrapper) {
  static_assert(sizeof(Wrapper) == sizeof(typename Wrapper::NativeType), "Tickline: this type has another layout");
  return reinterpret_cast<const typename Wrapper::NativeType*>(wrapper);
}

/// The device to trace. Every Vulkan function is looked up through it, so nothing needs to be linked.
///
///     vkCreateDevice(physical_device, &create_info, nullptr, &device);
///     tickline::vulkan::device_info info{vkGetInstanceProcAddr, instance, physical_device, device, &create_info};
///     tickline::vulkan::tracer tracer(info);
struct device_info {
  PFN_vkGetInstanceProcAddr get_instance_proc_addr = nullptr;
  VkInstance instance = VK_NULL_HANDLE;
  VkPhysicalDevice physical_device = VK_NULL_HANDLE;
  VkDevice device = VK_NULL_HANDLE;
  /// Says which extensions and features are enabled; read only by the tracer's constructor. Without it none is used.
  const VkDeviceCreateInfo* create_info = nullptr;
  /// Looked up through `get_instance_proc_addr` if null.
  PFN_vkGetDeviceProcAddr get_device_proc_addr = nullptr;
};

/// How much is timed.
enum class level : std::uint8_t { off, batch, dispatch };

/// How a scope is set apart from its neighbours.
enum class boundaries : std::uint8_t {
  separate,  ///< A timestamp before and one after.
  shared,    ///< Begins at the timestamp before it, so it includes the commands between; ends with its last child.
  isolated,  ///< As `separate`, between two full barriers: no other work runs beside it.
};

/// A tracer's settings. TICKLINE_VULKAN_LEVEL and TICKLINE_VULKAN_BOUNDARIES replace the first two.
struct options {
  vulkan::level level = vulkan::level::dispatch;
  vulkan::boundaries boundaries = vulkan::boundaries::separate;
  /// Counts each dispatch scope's shader invocations. Needs the `pipelineStatisticsQuery` feature.
  bool count_invocations = false;
  /// Keeps finished data graphs out of the trace until `collect`, which can be given their operators.
  bool graph_operators = false;
  /// How many of the newest batches `take_results` can return.
  std::size_t kept_batches = 0;
  /// The cap on queries of each type, over all recorded command buffers. Each takes them 64 at a time.
  std::uint32_t max_queries = 1U << 20;
  /// The cap on mapped memory for results that are not collected yet: 16 bytes a query, and at least 64 KiB a batch.
  std::uint32_t max_result_mb = 64;
  /// How long closing the tracer, or the program's exit, waits for work that is still running.
  std::uint32_t close_timeout_ms = 2000;
};

/// What a shader does with an argument. The bytes of a `read_write` argument are moved twice.
enum class access : std::uint8_t { read, write, read_write };

/// One tensor, buffer or group of them that a shader uses.
struct argument {
  vulkan::access access = vulkan::access::read;
  std::array<std::int64_t, 8> shape{};  ///< Trailing zeros are unused dimensions.
  std::uint64_t bytes = 0;
};

/// What the driver tells about a pipeline. Cheap to copy, and independent of the pipeline's life.
using pipeline_description = std::shared_ptr<const detail::gpu::pipeline_facts>;

/// What one dispatch does. Every field is optional.
///
///     tickline::vulkan::dispatch work{{64, 1, 1}, {256, 1, 1}};
///     TICKLINE_VULKAN_DISPATCH(tracer, commands, "relu", work);
///     vkCmdDispatch(commands, 64, 1, 1);
struct dispatch {
  std::array<std::uint32_t, 3> groups{};
  std::array<std::uint32_t, 3> local_size{};
  std::vector<argument> arguments{};
  std::uint64_t operations = 0;  ///< Floating-point operations, for GFLOP/s.
  pipeline_description pipeline{};
  std::uint64_t token = 0;  ///< An invocation's token, in place of the recording or submitting thread's.
};

/// Makes a scope one copy or fill, outside any render pass, with its throughput.
///
///     TICKLINE_VULKAN_SCOPE(tracer, commands, "upload", tickline::vulkan::copied_bytes{region.size});
///     vkCmdCopyBuffer(commands, staging, weights, 1, &region);
struct copied_bytes {
  std::uint64_t bytes = 0;
};

/// One run of one operator of a data graph, in the ticks of the queue that ran it.
struct graph_operator {
  std::string name;
  std::uint64_t begin_ticks = 0;
  std::uint64_t end_ticks = 0;
};

/// One run of one scope.
struct scope_result {
  std::string name;
  std::uint32_t depth = 0;                      ///< How many scopes enclose it.
  std::optional<std::uint32_t> dispatch_index;  ///< Its place among the batch's dispatch scopes, if it is one.
  std::uint64_t begin_ticks = 0;                ///< As the device wrote them.
  std::uint64_t end_ticks = 0;
  double duration_ns = 0;
  dispatch work;
  std::optional<std::uint64_t> invocations;
  double gb_per_second = 0;  ///< 0 where the dispatch states no bytes.
  double gflop_per_second = 0;
  std::vector<std::pair<std::string, std::string>> pairs{};  ///< Its keys, and their values as text.
  std::optional<std::uint64_t> copied_bytes{};               ///< If it is a copy.
  std::uint32_t part = 1;                                    ///< From 2, it has carried on from an earlier buffer.
  std::string timing{};  ///< "unverified: " and the reason if its timestamps can't be trusted; else empty.
};

/// One run of the command buffers of one `VkSubmitInfo`.
struct batch_result {
  std::string name;
  std::string queue;             ///< The name of the queue's track.
  std::uint64_t submission = 0;  ///< Counts the queue's timed batches from 0.
  bool host_timed = false;       ///< The queue has no timestamps: the times run from submit to collection.
  /// `dispatch` if its buffers write timestamps of their own, which lengthen it.
  vulkan::level level = vulkan::level::batch;
  vulkan::boundaries boundaries = vulkan::boundaries::separate;
  std::uint64_t begin_ticks = 0;
  std::uint64_t end_ticks = 0;
  float period_ns = 0;
  std::uint32_t valid_bits = 0;
  double duration_ns = 0;
  std::uint64_t begin_ns = 0;         ///< On the host's monotonic clock...
  std::uint64_t clock_error_ns = 0;   ///< ...to within this.
  std::vector<scope_result> scopes;   ///< In recording order, parents first.
  std::uint64_t omitted_batches = 0;  ///< How many older batches `options::kept_batches` had no room for.
};

/// The most that a device can do, as `gpu_probe` measures it. 0 leaves that share out of the report.
struct ceilings {
  double gb_per_second = 0;
  double gflop_per_second = 0;
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::vulkan
