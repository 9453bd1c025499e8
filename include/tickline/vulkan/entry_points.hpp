// The tracer's functions. Each takes a call of the program's to the recordings or the engine, and lets no lack of
// memory reach the program.
#pragma once

#include <bitset>
#include <tickline/vulkan/engine.hpp>

// Any number of files may have them, and one that is asked to keeps them for the files that don't.
#if !defined(TICKLINE_IMPLEMENTATION) && !defined(TICKLINE_DETAIL_HOLDS_VULKAN)
#define TICKLINE_DETAIL_ENTRY inline
#elif defined(_MSC_VER) && !defined(__clang__)
#define TICKLINE_DETAIL_ENTRY
#else
#define TICKLINE_DETAIL_ENTRY TICKLINE_DETAIL_USED inline
#endif

namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu {

// False if there is no engine, or memory ran out.
template <class Work>
bool enter(engine* self, Work work) {
  return self != nullptr && self->owner.problems.memory_allows([&] { work(*self); });
}

inline command_recording* recording_of(engine* self, VkCommandBuffer commands) {
  return self != nullptr ? self->recordings.find(commands) : nullptr;
}

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu

namespace tickline::TICKLINE_DETAIL_RELEASE::vulkan {

TICKLINE_DETAIL_ENTRY void tracer::start(const options& settings, detail::gpu::layer_policy* layer) {
  using detail::gpu::read_choice;
  // The words are in the enumerators' order. The last two levels are the layer's, which shares the variable.
  options chosen = settings;
  const auto named_level = read_choice("TICKLINE_VULKAN_LEVEL", "off, batch, dispatch, barrier, sampled");
  if (named_level && level{*named_level} <= level::dispatch) chosen.level = level{*named_level};
  const auto named_boundaries = read_choice("TICKLINE_VULKAN_BOUNDARIES", "separate, shared, isolated");
  if (named_boundaries && layer == nullptr) chosen.boundaries = boundaries{*named_boundaries};
  if (!detail::memory_suffices([&] { engine_ = new detail::gpu::engine(info_, chosen, layer); }))
    return detail::warn("Vulkan: out of host memory; GPU work is not traced");
  // Only Tickline's layer has this function. It then leaves the device to the program, so nothing is timed twice.
  tell_layer_.store(detail::gpu::device_function(info_, "vkTicklineProgramTraces"), std::memory_order_relaxed);
  set_level(chosen.level);
  graph_operators_ = chosen.graph_operators;
}

TICKLINE_DETAIL_ENTRY void tracer::stop() {
  close();
  delete engine_;
}

TICKLINE_DETAIL_ENTRY void tracer::close() {
  tell_layer_.store(nullptr, std::memory_order_relaxed);
  if (engine_ != nullptr) engine_->close();
}

TICKLINE_DETAIL_ENTRY void tracer::name_queue(VkQueue queue, detail::text name) {
  enter(engine_, [&](auto& self) { self.name_queue(queue, name); });
}

TICKLINE_DETAIL_ENTRY void tracer::begin(VkCommandBuffer commands, std::uint32_t queue_family, detail::text name) {
  begin_primary(commands, queue_family, VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT, name);
}

TICKLINE_DETAIL_ENTRY void tracer::begin_primary(VkCommandBuffer commands, std::uint32_t queue_family,
                                                 std::uint32_t usage, detail::text name) {
  enter(engine_, [&](auto& self) {
    auto& begun = self.recordings.begin(commands, queue_family, name);
    const level now = self.active() ? level_.load(std::memory_order_relaxed) : level::off;
    begun.runs_alone = (usage & VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT) == 0;
    begun.owes_closing = begun.runs_alone && self.owner.reads_from_host && now != level::off;
    if (begun.owes_closing) begun.write_bound(begun.opening);
    if (now == level::dispatch) self.recordings.carried.resume(begun);
  });
}

TICKLINE_DETAIL_ENTRY void tracer::end(VkCommandBuffer commands) {
  if (auto* recording = recording_of(engine_, commands)) engine_->recordings.finish(*recording, !engine_->closed());
}

TICKLINE_DETAIL_ENTRY void tracer::forget(VkCommandBuffer commands) {
  if (engine_ != nullptr) engine_->recordings.forget(commands);
}

TICKLINE_DETAIL_ENTRY void tracer::set_view_mask(VkCommandBuffer commands, std::uint32_t view_mask) {
  const auto views = static_cast<std::uint32_t>(std::bitset<32>(view_mask).count());
  if (auto* recording = recording_of(engine_, commands)) recording->set_views(detail::larger(views, 1U));
}

TICKLINE_DETAIL_ENTRY void tracer::set_render_pass(VkCommandBuffer commands, bool inside) {
  if (auto* recording = recording_of(engine_, commands)) recording->set_render_pass(inside);
}

[[gnu::flatten]] TICKLINE_DETAIL_ENTRY void tracer::open(VkCommandBuffer commands, const request& wanted) {
  auto* const recording = recording_of(engine_, commands);
  const bool begun = recording != nullptr && !recording->sealed();
  // A scope in a buffer that has run shows that it is being recorded again.
  const bool is_new = recording != nullptr && !begun && (recording->recorded_again |= recording->runs != 0);
  if (engine_ == nullptr || !engine_->active()) return;
  if (!begun) {
    if (wanted.timed || is_new) {
      engine_->owner.problems.tell(
          detail::gpu::problem::not_begun, "a scope is in a command buffer that ",
          "tracer.begin() was not called for since it was last begun; such scopes are dropped");
    }
    return engine_->owner.problems.lose(wanted.timed ? 1 : 0);
  }
  const bool opened = wanted.timed && enter(engine_, [&](auto& self) {
                        self.recordings.carried.resume(*recording);
                        auto& made = recording->next_scope();
                        made.assign(wanted);
                        const std::uint32_t index = recording->open(made, wanted.guard != nullptr);
                        if (wanted.guard != nullptr) *wanted.guard = {recording, recording->serial(), index};
                      });
  if (opened) return;
  recording->dropped_scopes += wanted.timed ? 1 : 0;
  if (wanted.guard == nullptr) enter(engine_, [&](auto& /*self*/) { recording->unended.emplace_back(); });
}

[[gnu::flatten]] TICKLINE_DETAIL_ENTRY void tracer::end_guarded(const detail::gpu::scope_origin& opened) {
  enter(engine_, [&](auto& self) {
    if (self.closed()) return;
    if (opened.recording->serial() == opened.serial) return opened.recording->close(opened.index);
    self.recordings.carried.end_by_origin(opened);
  });
}

TICKLINE_DETAIL_ENTRY void tracer::end_scope(VkCommandBuffer commands) {
  enter(engine_, [&](auto& self) {
    auto* recording = self.recordings.find(commands);
    if (recording != nullptr && recording->sealed()) recording = nullptr;
    if (!self.active() || self.recordings.carried.end_unguarded(recording)) return;
    if (recording != nullptr && level_.load(std::memory_order_relaxed) == level::dispatch) {
      self.owner.problems.tell(detail::gpu::problem::unbalanced, "end_scope() in \"", recording->name,
                               "\" has no begin_scope()");
    }
  });
}

TICKLINE_DETAIL_ENTRY void tracer::execute(VkCommandBuffer primary, std::uint32_t count,
                                           const VkCommandBuffer* secondaries) {
  auto* outer = recording_of(engine_, primary);
  const auto is_invalid = [&](VkCommandBuffer one) { return engine_->is_invalid(recording_of(engine_, one)); };
  if (engine_ != nullptr && std::any_of(secondaries, secondaries + count, is_invalid)) {
    if (outer != nullptr) outer->needs_closed_queries = true;
    return;
  }
  if (execute_ != nullptr) execute_(primary, count, secondaries);
  for (std::uint32_t index = 0; index < count; ++index) {
    auto* inner = recording_of(engine_, secondaries[index]);
    if (inner == nullptr || inner->scope_count == 0) continue;
    const bool executed = enter(engine_, [&](auto& self) {
      self.recordings.finish(*inner, false);
      // Only a traced primary buffer gets the queries reset.
      if (outer == nullptr || outer->sealed())
        outer = &self.recordings.begin(primary, inner->family_index, detail::gpu::batch::unknown_name);
      outer->execute(*inner);
    });
    if (!executed) engine_->owner.problems.lose(inner->scope_count);
  }
}

TICKLINE_DETAIL_ENTRY VkResult tracer::submit(VkQueue queue, std::uint32_t count, const VkSubmitInfo* infos,
                                              VkFence fence) {
  if (engine_ == nullptr) return pass_on(submit_, queue, count, infos, fence);
  return engine_->submit(submit_, queue, count, infos, fence, level_.load(std::memory_order_relaxed));
}

TICKLINE_DETAIL_ENTRY VkResult tracer::submit2(VkQueue queue, std::uint32_t count, const VkSubmitInfo2* infos,
                                               VkFence fence) {
#ifdef VK_VERSION_1_3
  if (engine_ != nullptr)
    return engine_->submit(submit2_, queue, count, infos, fence, level_.load(std::memory_order_relaxed));
#endif
  return pass_on(submit2_, queue, count, infos, fence);
}

TICKLINE_DETAIL_ENTRY void tracer::collect(const std::vector<graph_operator>& operators) {
  if (engine_ != nullptr) engine_->collect(operators);
}

TICKLINE_DETAIL_ENTRY std::vector<batch_result> tracer::take_results() {
  std::vector<batch_result> taken;
  enter(engine_, [&](auto& self) { taken = self.take_results(); });
  return taken;
}

TICKLINE_DETAIL_ENTRY pipeline_description tracer::describe(VkPipeline pipeline) {
  pipeline_description description;
  enter(engine_, [&](auto& self) {
    if (self.owner.has_pipeline_statistics) description = detail::gpu::read_pipeline_statistics(info_, pipeline);
  });
  return description;
}

TICKLINE_DETAIL_ENTRY std::uint64_t tracer::lost_spans() const {
  return engine_ != nullptr ? engine_->owner.problems.lost() : 0;
}

TICKLINE_DETAIL_ENTRY std::optional<std::uint32_t> tracer::family_of(VkCommandBuffer commands) {
  const auto* recording = recording_of(engine_, commands);
  if (recording == nullptr || !engine_->active() || level_.load(std::memory_order_relaxed) != level::dispatch)
    return {};
  return recording->family_index;
}

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::vulkan
