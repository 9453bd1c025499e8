// Turns a finished batch's query results into spans, and into results for the program.
#pragma once

#include <optional>
#include <tickline/device/track_group.hpp>
#include <tickline/vulkan/batch.hpp>
#include <tickline/vulkan/dispatch_details.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu {

// What a queue keeps from one batch to the next.
struct queue_timeline {
  queue_family family;
  queue_clock clock;
  track_group tracks{};
  std::uint64_t submissions = 0;
  std::uint64_t worst_error_ns = 0;
  bool ever_estimated = false;
};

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
    const query_result* bounds = batch_.results.results;
    if (bounds == nullptr) {
      return false;
    }
    whole_ = {bounds[0].value, bounds[1].value, 0, queue_.clock.ticks_between(bounds[0].value, bounds[1].value)};
    std::optional<placement> placed;
    if (written(bounds[0]) && written(bounds[1])) {
      placed = queue_.clock.place(whole_.begin_ticks, whole_.end_ticks, batch_.window);
    }
    if (!placed) {
      tell_nonsense(name(), bounds[0], bounds[1]);
      return false;
    }
    if (!placed->calibrated && device_.vk.GetCalibratedTimestamps != nullptr) {
      device_.problems.tell(problem::calibration, "calibrated timestamps on ", queue_.tracks.name,
                            " fail or disagree with the submit and completion times, which are used instead");
    }
    placement_ = *placed;
    if (batch_.wanted.gpu_spans || batch_.wanted.graph_spans) note_clock();
    return true;
  }

  void note_clock() {
    if (placement_.error_ns <= queue_.worst_error_ns && (placement_.calibrated || queue_.ever_estimated)) return;
    queue_.worst_error_ns = larger(queue_.worst_error_ns, placement_.error_ns);
    queue_.ever_estimated |= !placement_.calibrated;
    set_trace_note(
        message_text().append(queue_.tracks.name, " clock"),
        message_text().append(method_name(!queue_.ever_estimated), ", to within ", queue_.worst_error_ns, " ns"));
  }

  static const char* method_name(bool calibrated) {
    return calibrated ? "calibrated" : "estimated from submit and completion";
  }

  void tell_nonsense(const std::string& span_name, const query_result& begin, const query_result& end) {
    if (begin.available == 0 || end.available == 0) {
      device_.problems.tell(
          problem::nonsense, "a timestamp of \"", span_name, "\" was never written; such spans are ",
          "dropped. Was its command buffer recorded again without tracer.begin(), or freed without forget()?");
    } else {
      device_.problems.tell(problem::nonsense, "the driver gave impossible timestamps for \"", span_name, "\" (",
                            begin.value, " to ", end.value, "); such spans are dropped");
    }
  }

  [[nodiscard]] const std::string& name() const { return batch_.parts.front().recording->name; }

  void read_spans() {
    read_batch();
    std::uint64_t first_result = batch::bound_queries;
    for (const batch::part& part : batch_.parts) {
      command_recording& recording = *part.recording;
      for (std::uint32_t index = 0; batch_.wanted.scopes && index < recording.scope_count; ++index) {
        recorded_scope& scope = recording.scopes[index];
        const bool is_leaf = index + 1 == recording.scope_count || recording.scopes[index + 1].depth <= scope.depth;
        read_scope(scope, is_leaf, part, first_result);
      }
      first_result += recording.timestamps.size() + recording.invocations.size();
    }
  }

  void read_batch() {
    const std::uint64_t submission = queue_.submissions++;
    if (result_ != nullptr) {
      *result_ = {name(),
                  queue_.tracks.name,
                  submission,
                  host_timed(),
                  batch_.has_timestamps() ? vulkan::level::dispatch : vulkan::level::batch,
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
      arguments.add("clock", method_name(placement_.calibrated));
      arguments.add("clock_error_ns", placement_.error_ns);
      arguments.add("period_ns", static_cast<double>(device_.period_ns));
      arguments.add("valid_bits", queue_.family.valid_bits);
      if (batch_.has_timestamps()) arguments.add("boundaries", boundaries_name(device_.options.boundaries));
    }
    device_span span = span_of(whole_, gpu_category, name(), 0, batch_.invocation);
    span.flow = batch_.flow;
    spans_read_ += add_span(span, arguments) ? 1U : 0U;
  }

  void read_scope(recorded_scope& scope, bool is_leaf, const batch::part& part, std::uint64_t first_result) {
    const std::uint32_t dispatch_index = dispatches_;
    const std::size_t graph_index = graphs_;
    dispatches_ += scope.is_dispatch ? 1U : 0U;
    graphs_ += scope.is_graph() ? 1U : 0U;

    std::optional<interval> ticks;
    std::optional<std::uint64_t> invocations;
    if (!host_timed()) {
      const query_result* timestamps = batch_.results.results + first_result;
      const query_result* counts = timestamps + part.recording->timestamps.size();
      ticks = measure(scope, timestamps);
      if (scope.invocations_place != query_list::no_place && counts[scope.invocations_place].available != 0) {
        invocations = counts[scope.invocations_place].value;
      }
    } else if (scope.is_graph()) {
      ticks = whole_;
    }
    if (!ticks) {
      return;
    }

    const std::optional<std::uint32_t> index = scope.is_dispatch ? std::optional(dispatch_index) : std::nullopt;
    if (result_ != nullptr) {
      const double measured_ns = host_timed() ? 0 : duration_ns(*ticks);
      result_->scopes.push_back({scope.name, scope.depth, index, ticks->begin_ticks, ticks->end_ticks,
                                 duration_ns(*ticks), scope.work, invocations,
                                 billions_per_second(scope.bytes, measured_ns),
                                 billions_per_second(scope.work.operations, measured_ns)});
    }
    if (!(scope.is_graph() ? batch_.wanted.graph_spans : batch_.wanted.gpu_spans)) {
      ++spans_read_;
      return;
    }

    device_span span = span_of(*ticks, gpu_category, scope.name, scope.depth + 1, invocation_of(scope, part));
    if (scope.is_graph()) {
      span.category = graph_category;
      span.flow = batch_.graph_flows[graph_index];
      // From the host, a batch's graphs cannot be told apart: each takes the whole batch, inside the one before.
      if (host_timed()) span.depth = static_cast<std::uint32_t>(graphs_);
    }
    argument_list arguments;
    if (is_leaf && !scope.is_graph() && scope.name.size() <= device_track::leaf_name_limit) {
      span.site_id = category_site(*adapter_process(), gpu_category);
      span.more_arguments = packed_description(scope);
      span.is_leaf = true;
      arguments.add_text({}, scope.name, value_type::name);
      if (span.invocation != 0) arguments.add_number({}, {value_type::invocation, span.invocation});
    }
    add_measurements(arguments, scope, *ticks, index, invocations);
    if (!span.is_leaf) add_description(arguments, scope.work);
    spans_read_ += add_span(span, arguments) ? 1U : 0U;
    if (scope.is_graph()) add_operators(*ticks, span);
  }

  slot_range packed_description(scope_subject& subject) {
    if (subject.packed.empty()) {
      argument_list arguments;
      add_description(arguments, subject.work);
      const slot_range packed = arguments.packed();
      subject.packed.assign(packed.data, packed.data + packed.count);
    }
    return {subject.packed.data(), static_cast<std::uint32_t>(subject.packed.size())};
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

  std::optional<interval> measure(const recorded_scope& scope, const query_result* timestamps) {
    if (scope.end.place == query_list::no_place) {
      return std::nullopt;  // the cause was told when it was recorded
    }
    const query_result* begin = timestamps + scope.begin.place;
    const query_result* end = timestamps + scope.end.place;
    std::optional<interval> ticks = within(whole_, begin->value, end->value);
    if (!ticks || !written(*begin) || !written(*end)) {
      tell_nonsense(scope.name, *begin, *end);
      return std::nullopt;
    }
    // A driver writes the first view's query alone, or one for each view. The views' times add up, but for their
    // overlap.
    std::uint64_t covered_ticks = ticks->offset_ticks + ticks->length_ticks;
    for (std::uint32_t view = 1; view < smaller(scope.begin.views, scope.end.views); ++view) {
      const std::optional<interval> further = within(whole_, begin[view].value, end[view].value);
      if (!further || !written(begin[view]) || !written(end[view])) continue;
      const std::uint64_t from_ticks = larger(covered_ticks, further->offset_ticks);
      covered_ticks = larger(covered_ticks, further->offset_ticks + further->length_ticks);
      ticks->length_ticks += covered_ticks - from_ticks;
    }
    return ticks;
  }

  [[nodiscard]] double duration_ns(const interval& ticks) const {
    return static_cast<double>(ticks.length_ticks) * (host_timed() ? 1 : static_cast<double>(device_.period_ns));
  }

  void add_timing(argument_list& arguments, const interval& ticks) const {
    if (host_timed()) {
      arguments.add("clock", text("host: from submit until seen finished"));
    } else {
      arguments.add("begin_ticks", ticks.begin_ticks);
      arguments.add("end_ticks", ticks.end_ticks);
    }
  }

  // Flattened, so that each key is copied as the constant that it is.
  [[gnu::flatten]] void add_measurements(argument_list& arguments, const scope_subject& subject, const interval& ticks,
                                         std::optional<std::uint32_t> dispatch_index,
                                         std::optional<std::uint64_t> invocations) const {
    add_timing(arguments, ticks);
    if (dispatch_index) arguments.add("dispatch_index", *dispatch_index);
    if (invocations) arguments.add("invocations", *invocations);
    if (host_timed() || ticks.length_ticks == 0) return;
    const auto rate_of = [&](std::uint64_t amount) { return billions_per_second(amount, duration_ns(ticks)); };
    if (subject.bytes != 0) arguments.add("gb_per_second", rate_of(subject.bytes));
    if (subject.work.operations != 0) arguments.add("gflop_per_second", rate_of(subject.work.operations));
  }

  // The list may cover other runs and other graphs; an operator belongs to the graph that it ran within.
  void add_operators(const interval& graph, const device_span& parent) {
    for (const vulkan::graph_operator& one : operators_) {
      if (const auto ticks = host_timed() ? std::nullopt : within(graph, one.begin_ticks, one.end_ticks)) {
        argument_list arguments;
        add_timing(arguments, *ticks);
        const device_span span = span_of(*ticks, graph_category, one.name, parent.depth + 1, parent.invocation);
        if (!add_span(span, arguments)) device_.problems.lose(1);
      }
    }
  }

  [[nodiscard]] device_span span_of(const interval& ticks, text category, text span_name, std::uint32_t depth,
                                    std::uint64_t invocation) const {
    const auto to_ns = [&](std::uint64_t offset_ticks) {
      return placement_.begin_ns +
             static_cast<std::uint64_t>(static_cast<double>(offset_ticks) * placement_.ns_per_tick);
    };
    return {category,
            span_name,
            to_ns(ticks.offset_ticks),
            to_ns(ticks.offset_ticks + ticks.length_ticks),
            depth,
            invocation,
            0};
  }

  bool add_span(const device_span& span, const argument_list& arguments) {
    const bool fits = queue_.tracks.add(span, arguments.packed());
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
  std::uint64_t spans_read_ = 0;
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu
