// Turns a finished batch's query results into spans, and into results for the program.
#pragma once

#include <optional>
#include <tickline/vulkan/batch.hpp>
#include <tickline/vulkan/queue_timeline.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu {

class batch_reader {
 public:
  // `result` is null unless the program wants one.
  batch_reader(device& owner, queue_timeline& queue, const batch& finished,
               const std::vector<vulkan::graph_operator>& operators, vulkan::batch_result* result)
      : device_(owner), queue_(queue), batch_(finished), operators_(operators), result_(result) {}

  // Counts every span that it cannot give as lost. False if there is no result.
  bool read() {
    const bool placed = host_timed() ? place_on_host() : place_on_device();
    const bool whole = placed && device_.problems.memory_allows([this] { read_spans(); });
    queue_.tracks.end_all();
    queue_.idle_since_ns = placed && !host_timed() ? to_ns(whole_.length_ticks) : 0;
    const bool has_result = whole && result_ != nullptr;
    const bool reached_anyone = has_result || batch_.wanted.gpu_spans || batch_.wanted.graph_spans;
    device_.problems.lose(batch_.span_count() - (reached_anyone ? spans_read_ : 0));
    return has_result;
  }

 private:
  struct interval {
    std::uint64_t begin_ticks;
    std::uint64_t end_ticks;
    std::uint64_t offset_ticks;  // from the batch's begin
    std::uint64_t length_ticks;
  };

  struct scope_run {
    interval ticks;
    std::uint32_t dispatch_index;
    const std::uint64_t* invocations;  // null if they were not counted
    const char* doubt;
  };

  TICKLINE_DETAIL_LOCAL static constexpr const char* host_clock = "host: from submit until seen finished";
  TICKLINE_DETAIL_LOCAL static constexpr const char* on_metal = "unverified: MoltenVK may defer timestamps";

  // A timestamp of 0 is what drivers give for one that they did not take.
  static bool written(const query_result& timestamp) { return timestamp.available != 0 && timestamp.value != 0; }

  [[nodiscard]] bool host_timed() const { return queue_.family.valid_bits == 0; }

  // One tick is one nanosecond of the host's window.
  bool place_on_host() {
    whole_ = {0, 0, 0, batch_.window.seen_finished_ns - batch_.window.submit_ns};
    placement_ = {batch_.window.submit_ns, 1, whole_.length_ticks, false};
    return true;
  }

  bool place_on_device() {
    const query_result* bounds = batch_.values();
    if (bounds == nullptr) {
      return false;
    }
    whole_ = {bounds[0].value, bounds[1].value, 0, queue_.clock.ticks_between(bounds[0].value, bounds[1].value)};
    std::optional<placement> placed;
    if (written(bounds[0]) && written(bounds[1])) {
      placed = queue_.clock.place(whole_.begin_ticks, whole_.end_ticks, batch_.window);
    }
    if (!placed) {
      tell_nonsense(batch_.name(), bounds[0], bounds[1]);
      return false;
    }
    if (!placed->calibrated && device_.vk.GetCalibratedTimestamps != nullptr) {
      device_.problems.tell(problem::calibration, "calibrated timestamps on ", queue_.tracks.name,
                            " fail or disagree with the submit and completion times, which are used instead");
    }
    placement_ = *placed;
    if (batch_.wanted.gpu_spans || batch_.wanted.graph_spans) queue_.note_clock(placement_);
    return true;
  }

  TICKLINE_DETAIL_COLD void tell_nonsense(text span_name, const query_result& begin, const query_result& end) {
    if (begin.available == 0 || end.available == 0) {
      device_.problems.tell(
          problem::nonsense, "a timestamp of \"", span_name, "\" was never written; such spans are ",
          "dropped. Was its command buffer recorded again without tracer.begin(), or freed without forget()?");
    } else {
      device_.problems.tell(problem::nonsense, "the driver gave impossible timestamps for \"", span_name, "\" (",
                            begin.value, " to ", end.value, "); such spans are dropped");
    }
  }

  // A buffer that writes none of its timestamps has been recorded again, and its work is not what its name says.
  [[nodiscard]] const char* name() const {
    const std::uint32_t count =
        batch_.wanted.scopes && !host_timed() ? batch_.parts.front().recording->timestamps.size() : 0;
    if (count == 0) return batch_.name();
    const query_result* first = batch_.values() + batch::bound_queries;
    return std::any_of(first, first + count, [](auto& one) { return one.available != 0; }) ? batch_.name()
                                                                                           : batch::unknown_name;
  }

  void read_spans() {
    read_batch();
    std::uint64_t first_result = batch::bound_queries;
    for (auto part = batch_.parts.begin(); batch_.wanted.scopes && part != batch_.parts.end(); ++part) {
      const command_recording& recording = *part->recording;
      unknown_since_latest_ |= part->follows_unknown || part->recorded_again;
      if (part->recorded_again) {
        spans_read_ += recording.scope_count + recording.dropped_scopes;  // They are not lost: they never ran.
      } else {
        read_scopes(*part, host_timed() ? nullptr : batch_.values() + first_result);
        if (recording.last_timestamp().is_own()) latest_result_ = first_result + recording.last_timestamp().place;
        unknown_since_latest_ &= !recording.last_timestamp().is_own();
      }
      first_result += recording.timestamps.size() + recording.invocations.size();
    }
  }

  [[gnu::flatten]] void read_scopes(const batch::part& part, const query_result* timestamps) {
    const recorded_scope* const end = part.recording->scopes.data() + part.recording->scope_count;
    for (const recorded_scope* scope = part.recording->scopes.data(); scope != end; ++scope) {
      read_scope(*scope, scope + 1 == end || scope[1].depth <= scope->depth, part, timestamps);
    }
  }

  void read_batch() {
    const std::uint64_t submission = queue_.submissions++;
    if (result_ != nullptr) {
      *result_ = {name(),
                  queue_.tracks.name,
                  submission,
                  host_timed(),
                  batch_.has_scopes() ? vulkan::level::dispatch : vulkan::level::batch,
                  device_.options.boundaries,
                  whole_.begin_ticks,
                  whole_.end_ticks,
                  device_.period_ns,
                  queue_.family.valid_bits,
                  duration_ns(whole_),
                  placement_.begin_ns,
                  placement_.error_ns,
                  {}};
    }
    if (!batch_.wanted.gpu_spans) {
      ++spans_read_;
      return;
    }
    argument_list arguments;
    add_timing(arguments, whole_);
    arguments.add("submission", submission);
    if (!host_timed()) {
      arguments.add("clock", queue_timeline::method_name(placement_.calibrated));
      arguments.add("clock_error_ns", placement_.error_ns);
      arguments.add("period_ns", static_cast<double>(device_.period_ns));
      arguments.add("valid_bits", queue_.family.valid_bits);
      if (batch_.has_scopes()) arguments.add("boundaries", boundaries_name(device_.options.boundaries));
      if (device_.is_on_metal) arguments.add("timing", on_metal);
      add_idle_time(arguments);
    }
    if (!batch_.waits.empty()) arguments.add("waited_for", describe_waits(batch_.waits));
    device_span span = span_of(whole_, gpu_category, name(), 0, batch_.invocation);
    span.flow = batch_.flow;
    spans_read_ += add_span(span, arguments.packed()) ? 1U : 0U;
  }

  void add_idle_time(argument_list& arguments) const {
    const std::uint64_t since_ns = queue_.idle_since_ns;
    if (since_ns == 0 || placement_.begin_ns <= since_ns) return;
    const std::uint64_t idle_ns = placement_.begin_ns - since_ns;
    const std::uint64_t after_submit_ns = smaller(idle_ns, placement_.begin_ns - batch_.window.submit_ns);
    const char* const held_back_by = batch_.waits.empty() ? "driver" : "semaphore";
    arguments.add("idle_ns", idle_ns);
    arguments.add("idle_after_submit_ns", after_submit_ns);
    arguments.add("idle_cause", after_submit_ns > idle_ns / 2 ? held_back_by : "host");
  }

  void read_scope(const recorded_scope& scope, bool is_leaf, const batch::part& part, const query_result* timestamps) {
    scope_run run{whole_, dispatches_, nullptr, doubt_about(scope, is_leaf)};
    const bool is_graph = scope.is_graph();
    dispatches_ += scope.kind == scope_kind::dispatch ? 1U : 0U;
    graphs_ += is_graph ? 1U : 0U;
    if (timestamps != nullptr) {
      if (!measure(scope, part, timestamps, run.ticks)) return;
      const query_result* counts = timestamps + part.recording->timestamps.size();
      if (scope.invocations_place != query_list::no_place && counts[scope.invocations_place].available != 0) {
        run.invocations = &counts[scope.invocations_place].value;
      }
    } else if (!is_graph) {
      return;
    }
    if (result_ != nullptr) add_result(scope, run);
    if (!(is_graph ? batch_.wanted.graph_spans : batch_.wanted.gpu_spans)) {
      ++spans_read_;
      return;
    }

    device_span span = span_of(run.ticks, {}, {}, scope.depth + 1, invocation_of(scope, part));
    span.is_leaf = is_leaf && !is_graph;
    if (is_graph) {
      span.flow = batch_.graph_flows[graphs_ - 1];
      // From the host, a batch's graphs cannot be told apart: each takes the whole batch, inside the one before.
      if (host_timed()) span.depth = static_cast<std::uint32_t>(graphs_);
    }
    spans_read_ += add_scope_span(scope, run, span) ? 1U : 0U;
    if (is_graph) add_operators(run.ticks, span);
  }

  // Null if there is none. A scope that holds others is taken to lie outside render passes, unless the program tells.
  [[nodiscard]] const char* doubt_about(const recorded_scope& scope, bool is_leaf) const {
    if ((unknown_since_latest_ && scope.begin.place == timestamp::of_batch) ||
        (batch_.ends_with_unknown && scope.end.place == timestamp::of_batch)) {
      return "unverified: includes a buffer that was not begun";
    }
    if (!(device_.is_on_metal || device_.is_tile_based) || scope.is_graph()) return nullptr;
    if (device_.is_on_metal) return on_metal;
    const render_pass pass = larger(scope.begin.pass, scope.end.pass);
    if (pass == render_pass::inside) return "unverified: in a render pass of a tile-based GPU";
    const bool may_draw =
        queue_.family.draws && pass == render_pass::unknown && is_leaf && scope.kind == scope_kind::plain;
    return may_draw ? "unverified: may be in a render pass of a tile-based GPU" : nullptr;
  }

  TICKLINE_DETAIL_NOINLINE void add_result(const recorded_scope& scope, const scope_run& run) {
    const double measured_ns = host_timed() ? 0 : duration_ns(run.ticks);
    const auto if_so = [](bool so, auto value) { return so ? std::optional(value) : std::nullopt; };
    const char* const graph_doubt = scope.is_graph() ? scope.work.pipeline->timing.c_str() : "";
    result_->scopes.push_back({scope.name, scope.depth, if_so(scope.kind == scope_kind::dispatch, run.dispatch_index),
                               run.ticks.begin_ticks, run.ticks.end_ticks, duration_ns(run.ticks), scope.work,
                               run.invocations != nullptr ? std::optional(*run.invocations) : std::nullopt,
                               billions_per_second(scope.bytes, measured_ns),
                               billions_per_second(scope.work.operations, measured_ns), scope.pairs_as_text(),
                               if_so(scope.kind == scope_kind::copy, scope.bytes), scope.part,
                               run.doubt != nullptr ? run.doubt : graph_doubt});
  }

  bool add_scope_span(const recorded_scope& scope, const scope_run& run, device_span& span) {
    span.more_arguments = scope.packed();
    argument_list cut;
    if (span.more_arguments.count > argument_slot_limit) span.more_arguments = cut_to_fit(span.more_arguments, cut);
    span_head head(scope.name, span.invocation, scope.is_graph(), span.more_arguments.count);
    const double measured_ns = host_timed() ? 0 : duration_ns(run.ticks);
    if (!host_timed()) {
      head.add(span_head::begin_ticks, run.ticks.begin_ticks);
      head.add(span_head::end_ticks, run.ticks.end_ticks);
    }
    if (scope.kind == scope_kind::dispatch) head.add(span_head::dispatch_index, run.dispatch_index);
    if (run.invocations != nullptr) head.add(span_head::invocations, *run.invocations);
    if (scope.kind == scope_kind::copy && scope.bytes != 0) head.add(span_head::bytes, scope.bytes);
    if (scope.bytes != 0 && measured_ns > 0)
      head.add(span_head::gb_per_second, billions_per_second(scope.bytes, measured_ns));
    if (scope.work.operations != 0 && measured_ns > 0) {
      head.add(span_head::gflop_per_second, billions_per_second(scope.work.operations, measured_ns));
    }
    if (scope.part != 1) head.add(span_head::part, scope.part);
    if (host_timed()) head.add(span_head::clock, host_clock);
    if (run.doubt != nullptr) head.add(span_head::timing, run.doubt);
    const slot_range packed = head.packed();
    span.site_id = head.site(queue_.sites);
    return span.site_id != 0 && add_span(span, packed);
  }

  // A replay belongs to whoever submits it, not to the invocation that happened to record it.
  [[nodiscard]] std::uint64_t invocation_of(const recorded_scope& scope, const batch::part& part) const {
    if (scope.work.token != 0) {
      return scope.work.token;
    }
    const bool recorder_wins = batch_.invocation == 0 || (part.first_run && scope.recording_invocation != 0);
    return recorder_wins ? scope.recording_invocation : batch_.invocation;
  }

  // Nothing unless the ticks lie in order within `outer`, which also rejects values left from an earlier run.
  [[nodiscard]] std::optional<interval> within(const interval& outer, std::uint64_t begin, std::uint64_t end) const {
    const std::uint64_t from = queue_.clock.ticks_between(outer.begin_ticks, begin);
    const std::uint64_t to = queue_.clock.ticks_between(outer.begin_ticks, end);
    if (from > to || to > outer.length_ticks) {
      return std::nullopt;
    }
    return interval{begin, end, outer.offset_ticks + from, to - from};
  }

  [[nodiscard]] bool ends_batch(const batch::part& part) const {
    return &part == &batch_.parts.back() &&
           (!batch_.ends_with_unknown || device_.options.boundaries == layer_boundaries);
  }

  bool measure(const recorded_scope& scope, const batch::part& part, const query_result* timestamps, interval& ticks) {
    if (!scope.begin.exists() || !scope.end.exists()) return false;  // the cause was told when it was recorded
    if (!scope.end.is_own() && !ends_batch(part)) {
      part.recording->tell_of_open_end(scope);
      return false;
    }
    const query_result* begin =
        scope.begin.is_own() ? timestamps + scope.begin.place : batch_.values() + latest_result_;
    const query_result* end = scope.end.is_own() ? timestamps + scope.end.place : batch_.values() + 1;
    const std::optional<interval> first_view = within(whole_, begin->value, end->value);
    if (!first_view || !written(*begin) || !written(*end)) {
      tell_nonsense(scope.name, *begin, *end);
      return false;
    }
    ticks = *first_view;
    // A driver writes the first view's query alone, or one for each view. The views' times add up, but for their
    // overlap.
    std::uint64_t covered_ticks = ticks.offset_ticks + ticks.length_ticks;
    for (std::uint32_t view = 1; view < smaller(scope.begin.views, scope.end.views); ++view) {
      const std::optional<interval> further = within(whole_, begin[view].value, end[view].value);
      if (!further || !written(begin[view]) || !written(end[view])) continue;
      const std::uint64_t from_ticks = larger(covered_ticks, further->offset_ticks);
      covered_ticks = larger(covered_ticks, further->offset_ticks + further->length_ticks);
      ticks.length_ticks += covered_ticks - from_ticks;
    }
    return true;
  }

  [[nodiscard]] double duration_ns(const interval& ticks) const {
    return static_cast<double>(static_cast<std::int64_t>(ticks.length_ticks)) *
           (host_timed() ? 1 : static_cast<double>(device_.period_ns));
  }

  void add_timing(argument_list& arguments, const interval& ticks) const {
    if (host_timed()) {
      arguments.add("clock", host_clock);
    } else {
      arguments.add("begin_ticks", ticks.begin_ticks);
      arguments.add("end_ticks", ticks.end_ticks);
    }
  }

  // The list may cover other runs and other graphs; an operator belongs to the graph that it ran within.
  TICKLINE_DETAIL_NOINLINE void add_operators(const interval& graph, const device_span& parent) {
    for (const vulkan::graph_operator& one : operators_) {
      if (const auto ticks = host_timed() ? std::nullopt : within(graph, one.begin_ticks, one.end_ticks)) {
        argument_list arguments;
        add_timing(arguments, *ticks);
        const device_span span = span_of(*ticks, graph_category, one.name, parent.depth + 1, parent.invocation);
        if (!add_span(span, arguments.packed())) device_.problems.lose(1);
      }
    }
  }

  // Through signed integers, which convert in one instruction.
  [[nodiscard]] std::uint64_t to_ns(std::uint64_t offset_ticks) const {
    const double offset_ns = static_cast<double>(static_cast<std::int64_t>(offset_ticks)) * placement_.ns_per_tick;
    return placement_.begin_ns + static_cast<std::uint64_t>(static_cast<std::int64_t>(offset_ns));
  }

  [[nodiscard]] device_span span_of(const interval& ticks, text category, text span_name, std::uint32_t depth,
                                    std::uint64_t invocation) const {
    return {category,   span_name, to_ns(ticks.offset_ticks), to_ns(ticks.offset_ticks + ticks.length_ticks), depth,
            invocation, 0};
  }

  bool add_span(const device_span& span, slot_range arguments) {
    const bool fits = queue_.tracks.add(span, arguments);
    if (!fits) {
      device_.problems.tell(problem::overlap, "more than ", track_group::max_tracks, " spans overlap on ",
                            queue_.tracks.name, "; the rest are dropped");
    }
    return fits;
  }

  device& device_;
  queue_timeline& queue_;
  const batch& batch_;
  const std::vector<vulkan::graph_operator>& operators_;
  vulkan::batch_result* result_;
  interval whole_{};
  placement placement_;
  std::uint32_t dispatches_ = 0;
  std::size_t graphs_ = 0;
  std::uint64_t latest_result_ = 0;  // the last timestamp before this part
  bool unknown_since_latest_ = false;
  std::uint64_t spans_read_ = 0;
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu
