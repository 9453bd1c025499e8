// Compiled and linked; tests/devices/vulkan and tests/devices/data_graph run these calls.
#define TICKLINE_SEPARATE_RUNTIME
#include <tickline/vulkan.hpp>

#include "fields.hpp"

namespace vulkan = tickline::vulkan;

namespace {

void read_results(vulkan::tracer& tracer) {
  const std::vector<vulkan::batch_result> batches = tracer.take_results();
  for (const vulkan::batch_result& batch : batches) {
    are<std::string>(batch.name, batch.queue);
    are<std::uint64_t>(batch.submission, batch.begin_ticks, batch.end_ticks, batch.begin_ns, batch.clock_error_ns);
    are<bool>(batch.host_timed);
    are<vulkan::level>(batch.level, vulkan::level::off, vulkan::level::batch, vulkan::level::dispatch);
    are<vulkan::boundaries>(batch.boundaries, vulkan::boundaries::separate, vulkan::boundaries::shared,
                            vulkan::boundaries::isolated);
    are<float>(batch.period_ns);
    are<std::uint32_t>(batch.valid_bits);
    are<double>(batch.duration_ns);
    for (const vulkan::scope_result& scope : batch.scopes) {
      are<std::string>(scope.name);
      are<std::uint32_t>(scope.depth);
      are<std::optional<std::uint32_t>>(scope.dispatch_index);
      are<std::uint64_t>(scope.begin_ticks, scope.end_ticks, scope.work.operations, scope.work.token);
      are<std::array<std::uint32_t, 3>>(scope.work.groups, scope.work.local_size);
      are<std::vector<vulkan::argument>>(scope.work.arguments);
      are<std::optional<std::uint64_t>>(scope.invocations);
      are<double>(scope.duration_ns, scope.gb_per_second, scope.gflop_per_second);
      are<std::vector<std::pair<std::string, double>>>(vulkan::statistics(scope.work.pipeline));
    }
  }
  const vulkan::ceilings peak{1, 2};
  are<double>(peak.gb_per_second, peak.gflop_per_second);
  are<tickline::result>(vulkan::write_report("report.json", batches),
                        vulkan::write_report("report.json", batches, peak));
  are<std::uint64_t>(tracer.lost_spans());
}

void trace_graph(vulkan::tracer& tracer, VkCommandBuffer commands, VkDataGraphPipelineSessionARM session) {
  VkPipeline pipeline = VK_NULL_HANDLE;
  vulkan::data_graph graph(tracer);
  are<VkResult>(graph.create_pipeline("create", {}, &pipeline),
                graph.create_pipeline("create", {}, &pipeline, VK_NULL_HANDLE, nullptr));
  vulkan::data_graph adopted(tracer, pipeline);
  adopted.dispatch(commands, "graph", session);
  adopted.dispatch(commands, "graph", session, nullptr);
  tracer.collect(graph.take_operators());
  const vulkan::graph_operator convolution{"CONV2D", 1, 2};
  are<std::string>(convolution.name);
  are<std::uint64_t>(convolution.begin_ticks, convolution.end_ticks);
}

}  // namespace

void trace_vulkan(const vulkan::device_info& given, VkQueue queue, VkCommandBuffer commands, VkPipeline pipeline) {
  vulkan::options options;
  options.level = vulkan::level::dispatch;
  options.boundaries = vulkan::boundaries::shared;
  options.count_invocations = options.graph_operators = true;
  options.kept_batches = options.max_queries = options.max_result_mb = options.close_timeout_ms = 1;
  const vulkan::tracer plain(given);
  vulkan::tracer tracer({given.get_instance_proc_addr, given.instance, given.physical_device, given.device,
                         given.create_info, given.get_device_proc_addr},
                        options);
  tracer.set_level(vulkan::level::batch);
  tracer.name_queue(queue, "queue");
  tracer.begin(commands, 0);
  tracer.begin(commands, 0, "batch");
  tracer.set_view_mask(commands, 3);
  const vulkan::argument input{vulkan::access::read, {2, 3}, 24};
  are<vulkan::access>(input.access, vulkan::access::write, vulkan::access::read_write);
  are<std::int64_t>(input.shape[0]);
  are<std::uint64_t>(input.bytes);
  const vulkan::pipeline_description description = tracer.describe(pipeline);
  const vulkan::dispatch work{{1, 1, 1}, {64, 1, 1}, {input}, 100, description, 1};
  {
    TICKLINE_VULKAN_SCOPE(tracer, commands, "scope");
    TICKLINE_VULKAN_SCOPE(tracer, commands, std::string("with a token"), std::uint64_t{1});
    TICKLINE_VULKAN_DISPATCH(tracer, commands, "dispatch", work);
    TICKLINE_VULKAN_DISPATCH(tracer, commands, "dispatch", {{1, 1, 1}, {64, 1, 1}});
    const vulkan::scope guard(tracer, commands, "guard", work);
  }
  trace_graph(tracer, commands, VK_NULL_HANDLE);
  tracer.execute(commands, 0, nullptr);
  tracer.end(commands);
  are<VkResult>(tracer.submit(queue, 0, nullptr), tracer.submit(queue, 0, nullptr, VK_NULL_HANDLE),
                tracer.submit2(queue, 0, nullptr), tracer.submit2(queue, 0, nullptr, VK_NULL_HANDLE));
  tracer.collect();
  read_results(tracer);
  tracer.forget(commands);
  tracer.close();
}
