// The tracer of one device.
#pragma once

#include <atomic>
#include <bitset>
#include <tickline/vulkan/exit_drain.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::vulkan {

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
  explicit tracer(const device_info& device, const options& settings = {})
      : resources_(device, settings), level_(settings.level) {}

  ~tracer() { close(); }

  /// Applies to what is recorded and submitted from now on. A buffer keeps the timestamps that it was recorded with.
  void set_level(level wanted) { level_.store(wanted, std::memory_order_relaxed); }

  /// Names a queue's track. Call it before the queue's first submission.
  void name_queue(VkQueue queue, detail::text name) { submissions_.name_queue(queue, name); }

  /// Call it after every `vkBeginCommandBuffer` of a buffer to be traced. The name, which is copied, names its batches.
  void begin(VkCommandBuffer commands, std::uint32_t queue_family, detail::text name = "batch") {
    problems().memory_allows([&] { resources_.recordings.begin(commands, queue_family, name); });
  }

  /// Call it before `vkEndCommandBuffer`. It ends the open scopes, whose guards would write to an ended buffer.
  void end(VkCommandBuffer commands) {
    if (auto* recording = resources_.recordings.find(commands); recording != nullptr && !submissions_.destroyed()) {
      problems().memory_allows([&] { recording->close_all(); });
      recording->seal();
    }
  }

  /// Gives the subpass's view mask on entering one that uses multiview, and 0 on leaving it.
  void set_view_mask(VkCommandBuffer commands, std::uint32_t view_mask) {
    if (auto* recording = resources_.recordings.find(commands)) {
      recording->set_views(view_mask == 0 ? 1 : static_cast<std::uint32_t>(std::bitset<32>(view_mask).count()));
    }
  }

  /// In place of `vkCmdExecuteCommands`, for secondary buffers that have scopes.
  void execute(VkCommandBuffer primary, std::uint32_t count, const VkCommandBuffer* secondaries) {
    if (resources_.owner.vk.CmdExecuteCommands != nullptr) {
      resources_.owner.vk.CmdExecuteCommands(primary, count, secondaries);
    }
    for (std::uint32_t index = 0; index < count; ++index) {
      auto* inner = resources_.recordings.find(secondaries[index]);
      if (inner == nullptr || inner->scope_count == 0) {
        continue;
      }
      auto* outer = begun_recording(primary);
      if (outer == nullptr || !problems().memory_allows([&] { outer->execute(*inner); })) {
        problems().lose(inner->scope_count);
      }
    }
  }

  /// Returns a freed buffer's queries. Beginning the same handle again does so too.
  void forget(VkCommandBuffer commands) { resources_.recordings.forget(commands); }

  /// In place of `vkQueueSubmit`, with its arguments and its result. A buffer that has scopes must go through here.
  VkResult submit(VkQueue queue, std::uint32_t count, const VkSubmitInfo* infos, VkFence fence = VK_NULL_HANDLE) {
    return submissions_.submit(queue, count, infos, fence, level_.load(std::memory_order_relaxed));
  }

#ifdef VK_VERSION_1_3
  /// In place of `vkQueueSubmit2`.
  VkResult submit2(VkQueue queue, std::uint32_t count, const VkSubmitInfo2* infos, VkFence fence = VK_NULL_HANDLE) {
    return submissions_.submit(queue, count, infos, fence, level_.load(std::memory_order_relaxed));
  }
#endif

  /// Moves finished work into the trace, and never waits for the device. Each submit and each dump does so too.
  /// Those of `operators` that ran within a data graph become its child spans.
  void collect(const std::vector<graph_operator>& operators = {}) { submissions_.collect(operators); }

  /// Collects, and hands over the newest `options::kept_batches` batches; each queue's come oldest first.
  std::vector<batch_result> take_results() { return submissions_.take_results(); }

  /// The driver's statistics, such as a register count, of a pipeline that was created with
  /// `VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR`. Null unless the `pipelineExecutableInfo` feature is enabled.
  pipeline_description describe(VkPipeline pipeline) {
    pipeline_description description;
    if (resources_.owner.has_pipeline_statistics) {
      problems().memory_allows([&] {
        description =
            std::make_shared<detail::gpu::pipeline_facts>(read_pipeline_statistics(resources_.owner, pipeline));
      });
    }
    return description;
  }

  /// How many spans, of scopes and of batches, could not be timed. They are part of the trace's `lost_events`.
  [[nodiscard]] std::uint64_t lost_spans() const { return resources_.owner.problems.lost(); }

  /// Waits for submitted work, collects it and destroys the tracer's Vulkan objects. Buffers that have scopes can't be
  /// submitted afterwards.
  void close() {
    if (!exit_drain_.in_forked_child()) {
      submissions_.close();
    }
  }

 private:
  friend class data_graph;
  friend class scope;

  static void flush(void* context) {
    if (auto& self = *static_cast<tracer*>(context); !self.exit_drain_.in_forked_child()) {
      self.submissions_.collect_in_passing();
    }
  }

  detail::gpu::problems& problems() { return resources_.owner.problems; }
  detail::gpu::device& owner() { return resources_.owner; }

  [[nodiscard]] bool takes_scopes() const {
    return level_.load(std::memory_order_relaxed) == level::dispatch && submissions_.active();
  }

  detail::gpu::command_recording* begun_recording(VkCommandBuffer commands) {
    auto* recording = resources_.recordings.find(commands);
    if (recording == nullptr || recording->sealed()) {
      problems().tell(detail::gpu::problem::not_begun, "a scope is in a command buffer that tracer.begin() was not ",
                      "called for since it was last begun; such scopes are dropped");
      return nullptr;
    }
    return recording;
  }

  // Nothing unless a scope in this buffer would be recorded.
  std::optional<std::uint32_t> family_of(VkCommandBuffer commands) {
    const auto* recording = takes_scopes() ? resources_.recordings.find(commands) : nullptr;
    return recording != nullptr ? std::optional(recording->family_index) : std::nullopt;
  }

  detail::gpu::device_resources resources_;
  detail::gpu::submissions submissions_{resources_};
  std::atomic<level> level_;
  detail::gpu::exit_drain exit_drain_{submissions_};
  detail::flush_hook flush_hook_{flush, this};
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::vulkan
