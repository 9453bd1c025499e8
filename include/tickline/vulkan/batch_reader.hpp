// Turns a finished batch's queries into its one result. Its spans, and what the program is given, come from that.
#pragma once

#include <tickline/device/track_set.hpp>
#include <tickline/vulkan/batch.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu {

TICKLINE_DETAIL_LOCAL inline constexpr const char* on_metal = "unverified: MoltenVK may defer timestamps";

struct finished_scope {
  const recorded_scope* recorded;
  interval ticks;
  std::uint64_t invocation;
  const std::uint64_t* invocations;  // null if they were not counted
  const char* timing;                // null if the timestamps can be trusted
  std::uint32_t dispatch_index;
  bool is_leaf;
  std::uint64_t error_ns = 0;  // If it is not 0, the times are the layer's estimate, and no ticks were written.
};

// Its scopes point into the recordings, so that a warm queue copies no name and allocates nothing.
struct finished_batch : vulkan::batch_result {
  // On a queue that the host times, one tick is one nanosecond of the host's window.
  [[nodiscard]] double ns_of(const interval& ticks) const {
    return static_cast<double>(static_cast<std::int64_t>(ticks.length_ticks)) * (host_timed ? 1 : double{period_ns});
  }
  [[nodiscard]] double rate(std::uint64_t amount, const interval& ticks) const {
    return host_timed ? 0 : billions_per_second(amount, ns_of(ticks));
  }

  // Through signed integers, which convert in one instruction.
  [[nodiscard]] track_place place_of(const interval& ticks, std::uint32_t depth) const {
    const auto to_ns = [this](std::uint64_t offset_ticks) {
      const double offset_ns = static_cast<double>(static_cast<std::int64_t>(offset_ticks)) * placed.ns_per_tick;
      return begin_ns + static_cast<std::uint64_t>(static_cast<std::int64_t>(offset_ns));
    };
    return {to_ns(ticks.offset_ticks), to_ns(ticks.offset_ticks + ticks.length_ticks), depth};
  }

  [[nodiscard]] vulkan::batch_result for_program() const {
    vulkan::batch_result result = static_cast<const batch_result&>(*this);
    const auto if_so = [](bool so, auto value) { return so ? std::optional(value) : std::nullopt; };
    for (const finished_scope& run : runs) {
      const recorded_scope& scope = *run.recorded;
      const char* const graph_timing = scope.is_graph() ? scope.work.pipeline->timing.c_str() : "";
      result.scopes.push_back({scope.name, scope.depth, if_so(scope.kind == scope_kind::dispatch, run.dispatch_index),
                               run.ticks.begin_ticks, run.ticks.end_ticks, ns_of(run.ticks), scope.work,
                               run.invocations != nullptr ? std::optional(*run.invocations) : std::nullopt,
                               rate(scope.bytes, run.ticks), rate(scope.work.operations, run.ticks),
                               scope.pairs_as_text(), if_so(scope.kind == scope_kind::copy, scope.bytes), scope.part,
                               run.timing != nullptr ? run.timing : graph_timing});
    }
    return result;
  }

  interval whole{};
  placement placed;
  std::vector<finished_scope> runs;
  std::uint64_t never_ran = 0;  // Not lost: scopes of buffers that were recorded again, or that joined another.
};

class batch_reader {
 public:
  batch_reader(device& owner, const queue_family& family, queue_clock& clock, const batch& ran, finished_batch& result)
      : device_(owner), family_(family), clock_(clock), batch_(ran), result_(result) {}

  // False if the batch's own timestamps are missing or impossible. A scope's are left out.
  bool read() {
    result_.runs.clear();
    result_.never_ran = 0;
    result_.host_timed = family_.valid_bits == 0;
    result_.whole = {0, 0, 0, batch_.window.seen_finished_ns - batch_.window.submit_ns};
    result_.placed = {batch_.window.submit_ns, 1, result_.whole.length_ticks, false};
    if (!result_.host_timed && !place_on_device()) return false;
    result_.name = name();
    result_.level = vulkan::level::batch;
    result_.boundaries = device_.options.boundaries;
    result_.begin_ticks = result_.whole.begin_ticks;
    result_.end_ticks = result_.whole.end_ticks;
    result_.period_ns = family_.period_ns;
    result_.valid_bits = family_.valid_bits;
    result_.duration_ns = result_.ns_of(result_.whole);
    result_.begin_ns = result_.placed.begin_ns;
    result_.clock_error_ns = result_.placed.error_ns;
    for (const batch::part& part : batch_.parts) {
      if (part.recording->scope_count != 0 && !result_.host_timed) result_.level = vulkan::level::dispatch;
      if (batch_.wanted.scopes) read_part(part);
    }
    return true;
  }

 private:
  // A timestamp of 0 is what drivers give for one that they did not take.
  static bool written(const query_result& timestamp) { return timestamp.available != 0 && timestamp.value != 0; }

  bool place_on_device() {
    if (values_ == nullptr) return false;
    const batch::part& first = batch_.parts.front();
    const batch::part& last = batch_.parts.back();
    latest_ = values_ + (batch_.holds_bounds ? first.first_result + first.recording->opening.place : 0);
    end_ = values_ + (batch_.holds_bounds ? last.first_result + last.recording->closing.place : 1);
    result_.whole = {latest_->value, end_->value, 0, clock_.ticks_between(latest_->value, end_->value)};
    const bool has_run = written(*latest_) && written(*end_) && (batch_.host_reads || written(values_[1]));
    const auto placed = has_run ? clock_.place(latest_->value, end_->value, batch_.window) : std::nullopt;
    placed ? void(result_.placed = *placed) : tell_nonsense(batch_.name(), *latest_, *end_);
    return placed.has_value();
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
    const std::uint32_t count = result_.host_timed ? 0 : batch_.parts.front().recording->timestamps.size();
    const auto exists = [](const query_result& one) { return one.available != 0; };
    const bool is_stale =
        count != 0 && std::none_of(values_ + batch::bound_queries, values_ + batch::bound_queries + count, exists);
    return is_stale ? batch::unknown_name : batch_.name();
  }

  [[gnu::flatten]] void read_part(const batch::part& part) {
    const command_recording& recording = *part.recording;
    if (part.recorded_again) return void(result_.never_ran += recording.scope_count + recording.dropped_scopes);
    const query_result* const timestamps = result_.host_timed ? nullptr : values_ + part.first_result;
    const recorded_scope* const end = recording.scopes.data() + recording.scope_count;
    for (const recorded_scope* scope = recording.scopes.data(); scope != end; ++scope) {
      const bool is_leaf = scope + 1 == end || scope[1].depth <= scope->depth;
      finished_scope run{scope,       result_.whole, invocation_of(*scope, part), nullptr, doubt_about(*scope, is_leaf),
                         dispatches_, is_leaf};
      dispatches_ += scope->kind == scope_kind::dispatch ? 1U : 0U;
      if (timestamps != nullptr ? !measure(*scope, part, timestamps, run.ticks) : !scope->is_graph()) {
        if (timestamps == nullptr || !scope->joins_next) continue;
      }
      if (scope->invocations_place != query_list::no_place) {
        const query_result& count = timestamps[recording.timestamps.size() + scope->invocations_place];
        if (count.available != 0) run.invocations = &count.value;
      }
      result_.runs.push_back(run);
    }
    const timestamp& last = recording.last_timestamp();
    if (last.place != timestamp::of_batch) latest_ = last.is_own() ? timestamps + last.place : nullptr;
  }

  // Null if there is none. A scope that holds others is taken to lie outside render passes, unless the program tells.
  [[nodiscard]] const char* doubt_about(const recorded_scope& scope, bool is_leaf) const {
    if (!(device_.is_on_metal || device_.is_tile_based) || scope.is_graph()) return nullptr;
    if (device_.is_on_metal) return on_metal;
    const render_pass pass = larger(scope.begin.pass, scope.end.pass);
    if (pass == render_pass::inside) return "unverified: in a render pass of a tile-based GPU";
    const bool may_draw = family_.draws && pass == render_pass::unknown && is_leaf && scope.kind == scope_kind::plain;
    return may_draw ? "unverified: may be in a render pass of a tile-based GPU" : nullptr;
  }

  // A replay belongs to whoever submits it, not to the invocation that happened to record it.
  [[nodiscard]] std::uint64_t invocation_of(const recorded_scope& scope, const batch::part& part) const {
    if (scope.work.token != 0) return scope.work.token;
    const bool recorder_wins = batch_.invocation == 0 || (part.first_run && scope.recording_invocation != 0);
    return recorder_wins ? scope.recording_invocation : batch_.invocation;
  }

  bool measure(const recorded_scope& scope, const batch::part& part, const query_result* timestamps, interval& ticks) {
    // The cause of a missing timestamp was told when the scope was recorded.
    if (!(scope.begin.is_own() || (scope.begin.exists() && latest_ != nullptr)) ||
        (scope.end.place >= part.recording->timestamps.size() && scope.end.place != timestamp::of_batch))
      return false;
    const bool ends_batch = &part == &batch_.parts.back() && (!batch_.ends_with_unknown || part.recording->ends_batch);
    if (!scope.end.is_own() && !ends_batch) {
      part.recording->tell_of_open_end(scope);
      return false;
    }
    const query_result* begin = scope.begin.is_own() ? timestamps + scope.begin.place : latest_;
    const query_result* end = scope.end.is_own() ? timestamps + scope.end.place : end_;
    const std::optional<interval> first_view = clock_.within(result_.whole, begin->value, end->value);
    if (!first_view || !written(*begin) || !written(*end)) {
      tell_nonsense(scope.name, *begin, *end);
      return false;
    }
    ticks = *first_view;
    // A driver writes the first view's query alone, or one for each view. The views' times add up, but for their
    // overlap.
    std::uint64_t covered_ticks = ticks.offset_ticks + ticks.length_ticks;
    for (std::uint32_t view = 1; view < smaller(scope.begin.views, scope.end.views); ++view) {
      const std::optional<interval> further = clock_.within(result_.whole, begin[view].value, end[view].value);
      if (!further || !written(begin[view]) || !written(end[view])) continue;
      const std::uint64_t from_ticks = larger(covered_ticks, further->offset_ticks);
      covered_ticks = larger(covered_ticks, further->offset_ticks + further->length_ticks);
      ticks.length_ticks += covered_ticks - from_ticks;
    }
    return true;
  }

  device& device_;
  const queue_family& family_;
  queue_clock& clock_;
  const batch& batch_;
  finished_batch& result_;
  const query_result* const values_ = batch_.values();
  const query_result* latest_ = nullptr;  // the last timestamp before this part; null if it is missing
  const query_result* end_ = nullptr;
  std::uint32_t dispatches_ = 0;
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu
