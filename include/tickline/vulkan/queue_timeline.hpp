// A queue's place in the trace: draws each finished batch, and says why the queue was idle before it.
#pragma once

#include <tickline/vulkan/batch_reader.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu {

// What Tickline's Vulkan layer adds to its tracer. It is called under the engine's lock.
class layer_policy : immovable {
 public:
  // May change a result before it is drawn, and add to its batch's arguments.
  virtual void revise(const batch& ran, finished_batch& result, argument_list& arguments) = 0;
  // At the exit or at close(), after the last batch.
  virtual void finish() = 0;
  // Whether TICKLINE_VULKAN_REPORT names the report of a tracer that the program has made.
  [[nodiscard]] virtual bool program_reports() const = 0;

  const char* level_name = "";
  class recordings* recordings = nullptr;  // The engine sets it.

 protected:
  ~layer_policy() = default;
};

class queue_timeline {
 public:
  queue_timeline(device& owner, const queue_family& its_family, std::string track_name)
      : name(std::move(track_name)), family(its_family), device_(owner) {}

  // Something ran that was not timed, so the next batch can't tell how long the queue was idle.
  void forget_last_batch() { idle_since_ns_ = 0; }

  // Returns how many of the result's spans reached neither the trace nor the program.
  std::uint64_t draw(const batch& ran, const finished_batch& result, argument_list& arguments,
                     const std::vector<vulkan::graph_operator>& operators) {
    left_out_ = 0;
    tracks_.rename(name);
    if (ran.wanted.gpu_spans || ran.wanted.graph_spans) note_clock(result);
    if (ran.wanted.gpu_spans) draw_batch(ran, result, arguments);
    std::uint32_t graphs = 0;
    for (const finished_scope& run : result.runs) {
      const bool is_graph = run.recorded->is_graph();
      if (!(is_graph ? ran.wanted.graph_spans : ran.wanted.gpu_spans)) continue;
      track_place place = result.place_of(run.ticks, run.recorded->depth + 1);
      place.is_leaf = run.is_leaf && !is_graph;
      if (is_graph) place.flow = ran.graph_flows[graphs++];
      // From the host, a batch's graphs cannot be told apart: each takes the whole batch, inside the one before.
      if (result.host_timed) place.depth = graphs;
      draw_scope(result, run, place);
      if (is_graph && !result.host_timed) draw_operators(result, run, operators);
    }
    tracks_.end_all();
    idle_since_ns_ = result.host_timed ? 0 : result.place_of(result.whole, 0).end_ns;
    was_wrapped_ = ran.is_wrapped;
    collected_ns_ = {ran.window.seen_finished_ns, monotonic_ns()};
    return left_out_;
  }

  std::string name;
  const queue_family family;
  queue_clock clock{family};
  std::uint64_t submissions = 0;

 private:
  static const char* method_name(bool calibrated) {
    return calibrated ? "calibrated" : "estimated from submit and completion";
  }

  void note_clock(const finished_batch& result) {
    if (result.host_timed ||
        (result.clock_error_ns <= worst_error_ns_ && (result.placed.calibrated || ever_estimated_)))
      return;
    worst_error_ns_ = larger(worst_error_ns_, result.clock_error_ns);
    ever_estimated_ |= !result.placed.calibrated;
    set_trace_note(message_text().append(name, " clock"),
                   message_text().append(method_name(!ever_estimated_), ", to within ", worst_error_ns_, " ns"));
    if (!result.placed.calibrated && device_.vk.GetCalibratedTimestamps != nullptr) {
      device_.problems.tell(problem::calibration, "calibrated timestamps on ", name,
                            " fail or disagree with the submit and completion times, which are used instead");
    }
  }

  TICKLINE_DETAIL_INLINE static void add_ticks(argument_list& to, const finished_batch& result, const interval& ticks) {
    if (result.host_timed) return to.add("clock", "host: from submit until seen finished");
    to.add_pairs("begin_ticks", ticks.begin_ticks, "end_ticks", ticks.end_ticks);
  }

  void draw_batch(const batch& ran, const finished_batch& result, argument_list& arguments) {
    add_ticks(arguments, result, result.whole);
    arguments.add("submission", result.submission);
    if (!result.host_timed) {
      arguments.add_pairs("clock", method_name(result.placed.calibrated), "clock_error_ns", result.clock_error_ns,
                          "period_ns", double{result.period_ns}, "valid_bits", result.valid_bits);
      if (result.level == vulkan::level::dispatch) arguments.add("boundaries", boundaries_name(result.boundaries));
      if (device_.is_on_metal) arguments.add("timing", on_metal);
      if (idle_since_ns_ != 0 && result.begin_ns > idle_since_ns_) add_idle_time(ran, result.begin_ns, arguments);
    }
    if (!ran.waits.empty()) arguments.add("waited_for", describe_waits(ran.waits));
    track_place place = result.place_of(result.whole, 0);
    place.flow = ran.flow;
    add(place, gpu_category, result.name, ran.invocation, arguments);
  }

  // The tracer's own share is its work on the host before the submit, and all after it where its buffers ran.
  void add_idle_time(const batch& ran, std::uint64_t begin_ns, argument_list& arguments) const {
    const auto idle_in = [&](std::uint64_t from_ns, std::uint64_t to_ns) {
      return larger(to_ns, idle_since_ns_) - larger(smaller(from_ns, to_ns), idle_since_ns_);
    };
    const std::uint64_t idle_ns = begin_ns - idle_since_ns_;
    const std::uint64_t after_submit_ns = idle_in(ran.window.submit_ns, begin_ns);
    const std::uint64_t own_ns = idle_in(ran.window.called_ns, ran.window.submit_ns) +
                                 idle_in(collected_ns_.first, smaller(collected_ns_.second, ran.window.called_ns));
    const bool has_own_buffers = ran.waits.empty() && (ran.is_wrapped || was_wrapped_);
    const char* cause = after_submit_ns <= idle_ns / 2 ? "host" : (ran.waits.empty() ? "driver" : "semaphore");
    if (own_ns + (has_own_buffers ? after_submit_ns : 0) > idle_ns / 2) cause = "tracer";
    arguments.add_pairs("idle_ns", idle_ns, "idle_after_submit_ns", after_submit_ns, "idle_in_tracer_ns", own_ns,
                        "idle_cause", cause);
    if (has_own_buffers) arguments.add("idle_with_tracer_buffers", true);
  }

  [[gnu::flatten]] void draw_scope(const finished_batch& result, const finished_scope& run, const track_place& place) {
    const recorded_scope& scope = *run.recorded;
    const bool has_rates = !result.host_timed && run.ticks.length_ticks != 0;
    argument_list own;
    if (run.error_ns == 0) add_ticks(own, result, run.ticks);
    if (run.error_ns != 0) own.add("error_ns", run.error_ns);
    if (scope.kind == scope_kind::dispatch) own.add("dispatch_index", run.dispatch_index);
    if (run.invocations != nullptr) own.add("invocations", *run.invocations);
    if (scope.kind == scope_kind::copy && scope.bytes != 0) own.add("bytes", scope.bytes);
    if (scope.bytes != 0 && has_rates) own.add("gb_per_second", result.rate(scope.bytes, run.ticks));
    if (scope.work.operations != 0 && has_rates)
      own.add("gflop_per_second", result.rate(scope.work.operations, run.ticks));
    if (scope.part != 1) own.add("part", scope.part);
    if (run.timing != nullptr) own.add("timing", run.timing);
    add(place, scope.is_graph() ? graph_category : gpu_category, scope.name, run.invocation, own, scope.packed());
  }

  // The list may cover other runs and other graphs; an operator belongs to the graph that it ran within.
  void draw_operators(const finished_batch& result, const finished_scope& graph,
                      const std::vector<vulkan::graph_operator>& operators) {
    for (const vulkan::graph_operator& one : operators) {
      if (const auto ticks = clock.within(graph.ticks, one.begin_ticks, one.end_ticks)) {
        argument_list own;
        add_ticks(own, result, *ticks);
        add(result.place_of(*ticks, graph.recorded->depth + 2), graph_category, one.name, graph.invocation, own);
      }
    }
  }

  void add(const track_place& place, text category, text span_name, std::uint64_t invocation, const argument_list& own,
           slot_range more = {}) {
    if (tracks_.add(place, category, span_name, invocation, own.packed(), more)) return;
    ++left_out_;
    device_.problems.tell(problem::overlap, "more than ", track_set::max_tracks, " spans overlap on ", name,
                          "; the rest are dropped");
  }

  device& device_;
  track_set tracks_;
  std::uint64_t left_out_ = 0;
  std::uint64_t idle_since_ns_ = 0;                       // 0 if that is not known
  std::pair<std::uint64_t, std::uint64_t> collected_ns_;  // When the tracer collected the last batch.
  bool was_wrapped_ = false;
  std::uint64_t worst_error_ns_ = 0;
  bool ever_estimated_ = false;
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu
