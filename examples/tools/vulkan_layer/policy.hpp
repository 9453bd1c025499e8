// What the layer adds to each batch that its tracer has read: the step, and estimates for the shaders.
#pragma once

#include <map>

#include "creations.hpp"
#include "estimates.hpp"
#include "joined_spans.hpp"
#include "settings.hpp"
#include "steps.hpp"

namespace tickline::layer {

// NOLINTNEXTLINE(cppcoreguidelines-virtual-class-destructor): nothing destroys it as a layer_policy.
class policy final : public detail::gpu::layer_policy {
 public:
  policy(const std::string& model, layer::level chosen) : steps(model), samples_(chosen == level::sampled) {
    level_name = levels[static_cast<std::size_t>(chosen)].first;
  }

  void revise(const detail::gpu::batch& ran, finished_batch& result, detail::argument_list& arguments) override {
    joined_.join(result);
    const double cost_ns = samples_ && !result.host_timed ? estimates.revise(result) : 0;
    if (cost_ns != 0) arguments.add("timestamps_ns", static_cast<std::uint64_t>(cost_ns));
    mark_doubts(ran, result);

    const std::optional<std::uint64_t> step = steps.step_at(ran.window.submit_ns);
    if (step) arguments.add("step", *step);
    queue_place& place = places_[result.queue];
    if (!step || place.step != step) place = {step, 0};
    for (finished_scope& run : result.runs) {
      run.dispatch_index = std::exchange(place.dispatches, place.dispatches + run.recorded->dispatches);
      if (run.recorded->doubt != nullptr) run.timing = run.recorded->doubt;
    }
    last_end_ns_ = std::max(last_end_ns_, result.place_of(result.whole, 0).end_ns);
    if (step.value_or(0) != 0) creations.draw();
  }

  void finish() override {
    steps.finish(last_end_ns_);
    creations.draw();
  }

  [[nodiscard]] bool program_reports() const override { return program_has_tracer.load(std::memory_order_relaxed); }

  // On any device, since the program's reports and the layer's would take the same names.
  static inline std::atomic<bool> program_has_tracer{false};

  step_finder steps;
  estimator estimates;
  pipeline_creations creations;

 private:
  // A span that has no timestamp of its own on one side may reach across a buffer that the layer does not follow.
  static void mark_doubts(const detail::gpu::batch& ran, finished_batch& result) {
    const auto follows_unknown = [](const detail::gpu::batch::part& one) { return one.follows_unknown; };
    if (!ran.ends_with_unknown && std::none_of(ran.parts.begin(), ran.parts.end(), follows_unknown)) return;
    for (finished_scope& run : result.runs) {
      if (!run.recorded->begin.is_own() || !run.recorded->end.is_own())
        run.timing = "unverified: may include a buffer that was not traced";
    }
  }

  struct queue_place {
    std::optional<std::uint64_t> step;
    std::uint32_t dispatches = 0;
  };

  const bool samples_;
  joined_spans joined_;
  std::map<std::string, queue_place> places_;
  std::uint64_t last_end_ns_ = 0;
};

}  // namespace tickline::layer
