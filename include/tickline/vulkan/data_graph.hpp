// Data graphs (VK_ARM_data_graph). Empty with Vulkan headers that predate the extension. See docs/vulkan.md.
#pragma once

#include <tickline/vulkan/graph_facts.hpp>

#ifdef VK_ARM_data_graph
#include <mutex>

namespace tickline::TICKLINE_DETAIL_RELEASE::vulkan {
#ifdef TICKLINE_DISABLE
inline namespace disabled {
#endif

/// Traces one data-graph pipeline: a network, or one segment of it. It owns no Vulkan object.
///
///     tickline::vulkan::data_graph graph(tracer);
///     graph.create_pipeline("compile", create_info, &pipeline);
///     graph.dispatch(commands, "network", session);
class data_graph : detail::immovable {
 public:
  /// Give `pipeline` only if it was not made by `create_pipeline`.
  explicit data_graph(tracer& owner, VkPipeline pipeline = VK_NULL_HANDLE) : tracer_(owner), pipeline_(pipeline) {}

  /// In place of `vkCreateDataGraphPipelinesARM`, with its result. Its span carries the driver's feedback and log.
  VkResult create_pipeline(detail::text name, const VkDataGraphPipelineCreateInfoARM& info, VkPipeline* pipeline,
                           VkPipelineCache cache = VK_NULL_HANDLE, const VkAllocationCallbacks* allocator = nullptr) {
    if (!enabled(create_ != nullptr)) return VK_ERROR_EXTENSION_NOT_PRESENT;
#ifdef TICKLINE_DISABLE
    TICKLINE_DETAIL_IGNORE(name);
    return create_(tracer_.info_.device, VK_NULL_HANDLE, cache, 1, &info, allocator, pipeline);
#else
    VkPipelineCreationFeedback own_feedback{};
    const VkPipelineCreationFeedbackCreateInfo own_request{VK_STRUCTURE_TYPE_PIPELINE_CREATION_FEEDBACK_CREATE_INFO,
                                                           info.pNext, &own_feedback, 0, nullptr};
    VkDataGraphPipelineCreateInfoARM create = info;
    const auto* request =
        detail::gpu::find_in_chain<VkPipelineCreationFeedbackCreateInfo>(info.pNext, own_request.sType);
    // The extension needs Vulkan 1.3, which always has creation feedback.
    if (request == nullptr) create.pNext = request = &own_request;

    // The arguments are known only at the end, which no macro allows for.
    const detail::open_scope span =
        detail::recording(detail::cpu_category::name)
            ? detail::recorder<default_clock, detail::cpu_category, detail::record_kind::span>::with_own_keys(
                  detail::site_of<data_graph>, "", &name)
            : detail::open_scope{};
    const VkResult outcome = create_(tracer_.info_.device, VK_NULL_HANDLE, cache, 1, &create, allocator, pipeline);
    detail::argument_list arguments;
    arguments.add("result", outcome);
    if (outcome == VK_SUCCESS) {
      add_feedback(arguments, *request->pPipelineCreationFeedback);
      problems_.memory_allows([&] { adopt(*pipeline, info, arguments); });
    }
    if (span.owner != nullptr) detail::end_slowly(span, default_clock::now(), arguments.packed());
    return outcome;
#endif
  }

  /// In place of `vkCmdDispatchDataGraphARM`. Every submission of the buffer gives a span of this name.
  void dispatch(VkCommandBuffer commands, detail::text name, VkDataGraphPipelineSessionARM session,
                const VkDataGraphPipelineDispatchInfoARM* info = nullptr) {
    if (!enabled(dispatch_ != nullptr)) return;
    vulkan::dispatch work;
    if (const std::optional<std::uint32_t> family = tracer_.family_of(commands))
      problems_.memory_allows([&] { work.pipeline = describe(*family, session); });
    const scope timed(tracer_, commands, name, work);
    dispatch_(commands, session, info);
  }

  /// The operators that have run since the last call, for `tracer::collect`. Only Arm's emulation layer tells them,
  /// under VMEL_GRAPH_PROFILING=1; it waits for the device, so no other thread may use a queue meanwhile.
  std::vector<graph_operator> take_operators() {
    std::vector<graph_operator> operators;
    if (pipeline_ == VK_NULL_HANDLE || !tracer_.graph_operators_) return operators;
    problems_.memory_allows([&] {
      const std::lock_guard lock(mutex_);
      operators = detail::gpu::parse_emulation_profile(
          queries_.text_property(pipeline_, detail::gpu::emulation_profile_property));
      const std::size_t old = detail::smaller(std::exchange(operators_taken_, operators.size()), operators.size());
      operators.erase(operators.begin(), operators.begin() + static_cast<std::ptrdiff_t>(old));
    });
    return operators;
  }

 private:
  bool enabled(bool has_function) {
    if (!has_function) {
      problems_.tell(detail::gpu::problem::no_graphs,
                     "VK_ARM_data_graph is not enabled on the device; no data graph can be created or dispatched");
    }
    return has_function;
  }

  static void add_feedback(detail::argument_list& arguments, const VkPipelineCreationFeedback& feedback) {
    const bool valid = (feedback.flags & VK_PIPELINE_CREATION_FEEDBACK_VALID_BIT) != 0;
    arguments.add("feedback_valid", valid);
    if (!valid) return;
    arguments.add("feedback_duration_ns", feedback.duration);
    arguments.add("cache_hit",
                  (feedback.flags & VK_PIPELINE_CREATION_FEEDBACK_APPLICATION_PIPELINE_CACHE_HIT_BIT) != 0);
  }

  void adopt(VkPipeline pipeline, const VkDataGraphPipelineCreateInfoARM& info, detail::argument_list& arguments) {
    const std::lock_guard lock(mutex_);
    pipeline_ = pipeline;
    description_ = nullptr;
    operators_taken_ = 0;
    target_ = detail::gpu::graph_target(info);
    const std::string log = queries_.text_property(pipeline, VK_DATA_GRAPH_PIPELINE_PROPERTY_CREATION_LOG_ARM);
    if (!log.empty()) arguments.add("creation_log", log);
  }

  pipeline_description describe(std::uint32_t family, VkDataGraphPipelineSessionARM session) {
    const std::lock_guard lock(mutex_);
    if (description_ == nullptr || described_ != std::pair(family, session)) {
      description_ = std::make_shared<detail::gpu::pipeline_facts>(queries_.describe(target_, family, session));
      described_ = {family, session};
    }
    return description_;
  }

  tracer& tracer_;
  detail::gpu::problems problems_;
  detail::gpu::graph_queries queries_{tracer_.info_, problems_};
  PFN_vkCreateDataGraphPipelinesARM create_ =
      detail::gpu::device_function(tracer_.info_, "vkCreateDataGraphPipelinesARM");
  PFN_vkCmdDispatchDataGraphARM dispatch_ = detail::gpu::device_function(tracer_.info_, "vkCmdDispatchDataGraphARM");
  std::mutex mutex_;
  VkPipeline pipeline_;
  detail::gpu::graph_target target_;
  pipeline_description description_;
  std::pair<std::uint32_t, VkDataGraphPipelineSessionARM> described_;
  std::size_t operators_taken_ = 0;
};

#ifdef TICKLINE_DISABLE
}  // namespace disabled
#endif
}  // namespace tickline::TICKLINE_DETAIL_RELEASE::vulkan
#endif
