// The tracer of one device.
#pragma once

#include <tickline/vulkan/engine.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::vulkan {
#ifdef TICKLINE_DISABLE
inline namespace disabled {  // Files that are built with and without the switch can be linked together.
#endif

class data_graph;
class scope;

/// Times the work that is submitted to one device. Any thread may call it, under Vulkan's own rule that a command
/// buffer or a queue has one user at a time. Destroy it, or `close` it, before the device.
///
///     tickline::vulkan::tracer tracer({vkGetInstanceProcAddr, instance, physical_device, device, &create_info});
///     tracer.begin(commands, queue_family, "inference");
///     tracer.submit(queue, 1, &submit_info, fence);
class tracer : detail::immovable {
 public:
  explicit tracer(const device_info& device, [[maybe_unused]] const options& settings = {}) : passing_(device) {
#ifndef TICKLINE_DISABLE
    timing_.reset(detail::gpu::start_timing_engine(device, settings));
    if (timing_ != nullptr) engine_ = timing_.get();
#endif
  }

  ~tracer() { close(); }

  /// Applies to what is recorded and submitted from now on. A buffer keeps the timestamps that it was recorded with.
  void set_level(level wanted) { engine_->level.store(wanted, std::memory_order_relaxed); }

  /// Names a queue's track. Call it before the queue's first submission.
  void name_queue(VkQueue queue, detail::text name) { engine_->name_queue(queue, name); }

  /// Call it after every `vkBeginCommandBuffer` of a buffer to be traced. The name, which is copied, names its batches.
  void begin(VkCommandBuffer commands, std::uint32_t queue_family, detail::text name = "batch") {
    engine_->begin(commands, queue_family, name);
  }

  /// Call it before `vkEndCommandBuffer`. It ends this buffer's part of the open scopes. Those that are no dispatch or
  /// copy carry on in the next buffer of that queue family that the thread begins, or opens a scope in.
  void end(VkCommandBuffer commands) { engine_->end(commands); }

  /// Begins a scope without a guard. After the name comes what `scope` takes.
  ///
  ///     tracer.begin_scope(commands, layer.name(), "channels", channels);
  ///     tracer.end_scope(commands);
  template <class... Details>
  TICKLINE_DETAIL_INLINE void begin_scope(VkCommandBuffer commands, detail::text name, const Details&... details) {
    detail::gpu::scope_origin unused;
    engine_->open_scope(commands, name, false, unused, details...);
  }

  template <class... Pairs>
  TICKLINE_DETAIL_INLINE void begin_scope(VkCommandBuffer commands, detail::text name, const dispatch& work,
                                          const Pairs&... pairs) {
    detail::gpu::scope_origin unused;
    engine_->open_scope(commands, name, false, unused, work, pairs...);
  }

  /// Ends the innermost `begin_scope` of this buffer, or else of those that wait for the thread's next buffer.
  void end_scope(VkCommandBuffer commands) { engine_->end_unguarded(commands); }

  /// Gives the subpass's view mask on entering one that uses multiview, and 0 on leaving it.
  void set_view_mask(VkCommandBuffer commands, std::uint32_t view_mask) { engine_->set_view_mask(commands, view_mask); }

  /// Says whether what follows lies in a render pass, where a tile-based GPU's timestamps can't be trusted.
  void set_render_pass(VkCommandBuffer commands, bool inside) { engine_->set_render_pass(commands, inside); }

  /// In place of `vkCmdExecuteCommands`, for secondary buffers that have scopes.
  void execute(VkCommandBuffer primary, std::uint32_t count, const VkCommandBuffer* secondaries) {
    engine_->execute(primary, count, secondaries);
  }

  /// Returns a freed buffer's queries. Beginning the same handle again does so too.
  void forget(VkCommandBuffer commands) { engine_->forget(commands); }

  /// In place of `vkQueueSubmit`, with its arguments and its result. A buffer that has scopes must go through here.
  VkResult submit(VkQueue queue, std::uint32_t count, const VkSubmitInfo* infos, VkFence fence = {}) {
    return engine_->submit(queue, count, infos, fence);
  }

  /// In place of `vkQueueSubmit2`.
  VkResult submit2(VkQueue queue, std::uint32_t count, const VkSubmitInfo2* infos, VkFence fence = {}) {
    return engine_->submit2(queue, count, infos, fence);
  }

  /// Moves finished work into the trace, and never waits for the device. Each submit and each dump does so too.
  /// Those of `operators` that ran within a data graph become its child spans.
  void collect(const std::vector<graph_operator>& operators = {}) { engine_->collect(operators); }

  /// Collects, and hands over the newest `options::kept_batches` batches; each queue's come oldest first.
  std::vector<batch_result> take_results() { return engine_->take_results(); }

  /// The driver's statistics, such as a register count, of a pipeline that was created with
  /// `VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR`. Null unless the `pipelineExecutableInfo` feature is enabled.
  pipeline_description describe(VkPipeline pipeline) { return engine_->describe(pipeline); }

  /// How many spans, of scopes and of batches, could not be timed. They are part of the trace's `lost_events`.
  [[nodiscard]] std::uint64_t lost_spans() const { return engine_->lost_spans(); }

  /// Waits for submitted work, collects it and destroys the tracer's Vulkan objects. `submit` then refuses a buffer
  /// that still has scopes.
  void close() { engine_->close(); }

 private:
  friend class data_graph;
  friend class scope;

  detail::gpu::engine passing_;
  std::unique_ptr<detail::gpu::engine> timing_;
  detail::gpu::engine* engine_ = &passing_;
};

#ifdef TICKLINE_DISABLE
}  // namespace disabled
#endif
}  // namespace tickline::TICKLINE_DETAIL_RELEASE::vulkan
