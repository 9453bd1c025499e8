// The engine that times: it takes the program's calls to the recordings and the submissions.
#pragma once

#include <bitset>
#include <tickline/vulkan/environment.hpp>
#include <tickline/vulkan/exit_drain.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu {

class timing_engine final : public engine {
 public:
  timing_engine(const vulkan::device_info& device, const vulkan::options& settings)
      : engine(device), resources_(device, with_environment(settings)) {
    level.store(device_.options.level, std::memory_order_relaxed);
    // Only Tickline's layer has this function. It then leaves the device to the program, so nothing is timed twice.
    void(VKAPI_PTR * tell_layer)(VkDevice) = device_function(info, "vkTicklineProgramTraces");
    if (tell_layer != nullptr && device_.options.level != vulkan::level::off) tell_layer(info.device);
  }

  void name_queue(VkQueue queue, text name) override { submissions_.name_queue(queue, name); }

  void begin(VkCommandBuffer commands, std::uint32_t queue_family, text name) override {
    device_.problems.memory_allows([&] {
      command_recording& begun = recordings_.begin(commands, queue_family, name);
      if (takes_scopes()) recordings_.carried.resume(begun);
    });
  }

  void end(VkCommandBuffer commands) override {
    if (auto* recording = recordings_.find(commands)) recordings_.finish(*recording, !submissions_.destroyed());
  }

  void forget(VkCommandBuffer commands) override { recordings_.forget(commands); }

  void set_view_mask(VkCommandBuffer commands, std::uint32_t view_mask) override {
    if (auto* recording = recordings_.find(commands)) {
      recording->set_views(view_mask == 0 ? 1 : static_cast<std::uint32_t>(std::bitset<32>(view_mask).count()));
    }
  }

  void set_render_pass(VkCommandBuffer commands, bool inside) override {
    if (auto* recording = recordings_.find(commands)) recording->set_render_pass(inside);
  }

  [[gnu::flatten]] void open(VkCommandBuffer commands, const scope_request& request, scope_origin& opened) override {
    if (!submissions_.active()) return notice_new_recording(recordings_.find(commands));
    command_recording* const recording = begun_recording(commands, request.timed);
    if (recording == nullptr) return device_.problems.lose(request.timed ? 1 : 0);
    const bool timed = request.timed && device_.problems.memory_allows([&] {
      recordings_.carried.resume(*recording);
      recorded_scope& scope = recording->next_scope();
      scope.assign(request);
      opened = {recording, recording->serial(), recording->open(scope, request.guarded)};
    });
    if (timed) return;
    recording->dropped_scopes += request.timed ? 1 : 0;
    if (request.guarded) return;
    device_.problems.memory_allows([&] { recording->unended.push_back({query_list::no_place, false, {}}); });
  }

  [[gnu::flatten]] void end_guarded(const scope_origin& opened) override {
    if (submissions_.destroyed()) return;
    device_.problems.memory_allows([&] {
      if (opened.recording->serial() == opened.serial) return opened.recording->close(opened.index);
      recordings_.carried.end_by_origin(opened);
    });
  }

  void end_unguarded(VkCommandBuffer commands) override {
    if (!submissions_.active()) return;
    command_recording* const recording = recordings_.find(commands);
    const bool begun = recording != nullptr && !recording->sealed();
    device_.problems.memory_allows([&] {
      const auto waits = [](const carried_scope& one) { return !one.place.guarded && carried_scopes::waits_here(one); };
      if ((begun && end_innermost(*recording)) || recordings_.carried.end(waits) || !begun || !takes_scopes()) return;
      device_.problems.tell(problem::unbalanced, "end_scope() in \"", recording->name, "\" has no begin_scope()");
    });
  }

  void execute(VkCommandBuffer primary, std::uint32_t count, const VkCommandBuffer* secondaries) override {
    const auto is_invalid = [&](VkCommandBuffer one) { return submissions_.is_invalid(recordings_.find(one)); };
    if (submissions_.destroyed() && std::any_of(secondaries, secondaries + count, is_invalid)) {
      if (auto* outer = recordings_.find(primary)) outer->needs_destroyed_queries = true;
      return;
    }
    engine::execute(primary, count, secondaries);
    for (std::uint32_t index = 0; index < count; ++index) {
      auto* inner = recordings_.find(secondaries[index]);
      if (inner == nullptr || inner->scope_count == 0) continue;
      recordings_.finish(*inner, false);
      const bool executed = device_.problems.memory_allows([&] {
        auto* outer = recordings_.find(primary);
        // Only a traced primary buffer gets the queries reset.
        if (outer == nullptr || outer->sealed())
          outer = &recordings_.begin(primary, inner->family_index, batch::unknown_name);
        outer->execute(*inner);
      });
      if (!executed) device_.problems.lose(inner->scope_count);
    }
  }

  VkResult submit(VkQueue queue, std::uint32_t count, const VkSubmitInfo* infos, VkFence fence) override {
    return submissions_.submit(submit_, queue, count, infos, fence, level.load(std::memory_order_relaxed));
  }

#ifdef VK_VERSION_1_3
  VkResult submit2(VkQueue queue, std::uint32_t count, const VkSubmitInfo2* infos, VkFence fence) override {
    return submissions_.submit(submit2_, queue, count, infos, fence, level.load(std::memory_order_relaxed));
  }
#endif

  void collect(const std::vector<vulkan::graph_operator>& operators) override { submissions_.collect(operators); }
  std::vector<vulkan::batch_result> take_results() override { return submissions_.take_results(); }

  vulkan::pipeline_description describe(VkPipeline pipeline) override {
    vulkan::pipeline_description description;
    if (device_.has_pipeline_statistics) {
      device_.problems.memory_allows(
          [&] { description = std::make_shared<pipeline_facts>(read_pipeline_statistics(device_, pipeline)); });
    }
    return description;
  }

  void close() override {
    if (!exit_drain_.in_forked_child()) submissions_.close();
  }

  [[nodiscard]] std::uint64_t lost_spans() const override { return device_.problems.lost(); }
  device* owner() override { return &device_; }

  std::optional<std::uint32_t> family_of(VkCommandBuffer commands) override {
    const auto* recording = takes_scopes() ? recordings_.find(commands) : nullptr;
    return recording != nullptr ? std::optional(recording->family_index) : std::nullopt;
  }

 private:
  static void flush(void* context) {
    if (auto& self = *static_cast<timing_engine*>(context); !self.exit_drain_.in_forked_child()) {
      self.submissions_.collect_for_dump();
    }
  }

  [[nodiscard]] bool takes_scopes() const {
    return level.load(std::memory_order_relaxed) == vulkan::level::dispatch && submissions_.active();
  }

  // A scope in a buffer that has run shows that it is being recorded again.
  static void notice_new_recording(command_recording* recording) {
    if (recording != nullptr && recording->runs != 0) recording->recorded_again = true;
  }

  command_recording* begun_recording(VkCommandBuffer commands, bool timed) {
    auto* recording = recordings_.find(commands);
    if (recording != nullptr && !recording->sealed()) return recording;
    notice_new_recording(recording);
    if (timed || (recording != nullptr && recording->recorded_again)) {
      device_.problems.tell(problem::not_begun, "a scope is in a command buffer that tracer.begin() was not ",
                            "called for since it was last begun; such scopes are dropped");
    }
    return nullptr;
  }

  bool end_innermost(command_recording& recording) {
    std::vector<unended_scope>& unended = recording.unended;
    const auto found = std::find_if(unended.rbegin(), unended.rend(), [](auto& one) { return !one.guarded; });
    if (found == unended.rend()) return false;
    const std::uint32_t index = found->index;
    if (index == query_list::no_place) {
      unended.erase(std::next(found).base());
    } else if (recording.scopes[index].part == 1) {
      recording.close(index);
    } else {
      recordings_.carried.end([&](const carried_scope& one) { return one.is_open_at(recording, index); });
    }
    return true;
  }

  device_resources resources_;
  device& device_ = resources_.owner;
  recordings& recordings_ = resources_.recordings;
  submissions submissions_{resources_, report_path()};
  exit_drain exit_drain_{submissions_};
  flush_hook flush_hook_{flush, this};
};

// Any number of files may have it, and one that is asked to keeps it for the files that don't.
#if defined(TICKLINE_IMPLEMENTATION) && defined(_MSC_VER) && !defined(__clang__)
#define TICKLINE_DETAIL_VULKAN_ENTRY
#elif defined(TICKLINE_IMPLEMENTATION)
#define TICKLINE_DETAIL_VULKAN_ENTRY TICKLINE_DETAIL_USED inline
#else
#define TICKLINE_DETAIL_VULKAN_ENTRY inline
#endif

TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_VULKAN_ENTRY engine* start_timing_engine(const vulkan::device_info& device,
                                                                               const vulkan::options& settings) {
  engine* started = nullptr;
  if (!memory_suffices([&] { started = new timing_engine(device, settings); })) {
    warn("Vulkan: out of host memory; GPU work is not traced");
  }
  return started;
}

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu
