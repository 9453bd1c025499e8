// Replays a DSP's events on tracks of the host's trace, one reading after another. A scope that is open stays open on
// its track until a later reading ends it.
#pragma once

#include <cmath>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <tickline/core/invocation.hpp>
#include <tickline/device/clock_fit.hpp>
#include <tickline/device/track.hpp>
#include <tickline/hexagon/capture_reader.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

constexpr const char* dsp_category = "dsp";

struct host_call {
  uint64_t begin_ns = 0;
  uint64_t end_ns = 0;                   // 0 while it runs.
  uint64_t answered_ticks = UINT64_MAX;  // The DSP's first TICKLINE_FLOW_IN with its id. Later ones are workers'.
};

/// By id. The ids count up, so the first is the oldest.
using host_calls = std::map<uint64_t, host_call>;

/// Where an import goes: this process's trace. The tickline command has another such class, which needs no ring.
struct own_trace {
  static track_writer new_track() noexcept { return track_writer(""); }
  static bool records() noexcept { return recording(dsp_category); }
  static uint64_t origin_ns() noexcept {
    const process_state* const process = adapter_process();
    return process != nullptr ? process->image->origin_ns : 0;
  }
  static uint64_t now_ns() noexcept { return monotonic_ns(); }
  static void note(text key, text value) noexcept { set_trace_note(key, value); }
  static void say(text source, text statement) noexcept { warn(source, ": ", statement); }
};

template <class Target>
class dsp_replay : immovable {
 public:
  using site_finder = std::function<const dsp_site&(uint32_t id)>;

  dsp_replay(Target target, std::string name) noexcept : target_(target), name_(std::move(name)) {}
  ~dsp_replay() { restart({}); }

  /// Goes on to another capture. The tracks stay, since a DSP may start one for every call.
  void restart(dsp_clock clock) noexcept {
    for (auto& [key, track] : tracks_) {
      close_unfinished(track, 0);
      track.open.clear();
      track.loops.clear();
    }
    clock_ = clock;
    scale_ = tick_scale({}, os_clock::ticks_per_second, clock.ticks_per_second);
    fit_.forget();
    is_aligned_ = false;
    assumed_offset_ns_.reset();
    found_ = {};
    earliest_ticks_ = UINT64_MAX;
    latest_ticks_ = 0;
  }

  /// Its rate is 0 until a capture has been started on.
  [[nodiscard]] const dsp_clock& clock() const noexcept { return clock_; }

  /// What the readings so far have shown.
  struct findings {
    uint64_t spans = 0;
    uint64_t lost = 0;
    int64_t error_ns = -1;  // The largest; negative if the clocks are not aligned.
    bool lacks_memory = false;
    bool has_events = false;
    bool clock_advances = false;
    bool cycles_advance = false;
  };
  [[nodiscard]] const findings& found() const noexcept { return found_; }

  void add(const std::vector<dsp_thread>& threads, const site_finder& site_of_id, host_calls& calls, uint64_t now_ns) {
    if (is_aligned_) fit_.keep_latest(static_cast<double>(dsp_ns(latest_ticks_)));
    for (const dsp_thread& thread : threads) survey(thread);
    std::vector<std::vector<step>> steps;
    std::vector<answer> answers;
    for (const dsp_thread& thread : threads) {
      track_state& track = tracks_.try_emplace(thread.key, target_).first->second;
      track.events.rename(name_ + " " + thread.name);
      track.events.count_lost(thread.lost);
      found_.lacks_memory = found_.lacks_memory || !track.events.usable();
      steps.push_back(steps_of(thread.ended, thread.open));
      if (found_.clock_advances) find_answers(track, steps.back(), calls, answers);
    }
    for (const answer& each : answers) add_round_trip(each, calls, now_ns);
    if (found_.clock_advances) align(now_ns);
    for (size_t index = 0; index < threads.size(); ++index) {
      track_state& track = tracks_.at(threads[index].key);
      for (const step& next : steps[index]) play(track, threads[index], next, site_of_id, !calls.empty());
      add_loops(track, threads[index], site_of_id);
    }
  }

 private:
  using step = dsp_step;

  struct open_span {
    dsp_event event;
    uint64_t call_id = 0;
    uint64_t answered_ticks = 0;
  };

  struct answer {
    open_span span;
    uint64_t end_ticks;
  };

  struct track_state {
    explicit track_state(const Target& target) : events(target.new_track()) {}

    decltype(std::declval<Target>().new_track()) events;
    std::vector<open_span> open;
    std::vector<loop_total> loops;  // As they were at the last reading.
    uint32_t depth = 0;             // Spans that have been begun on the track.
    uint64_t floor_ns = 0;
  };

  [[nodiscard]] int64_t dsp_ns(uint64_t ticks) const noexcept {
    return static_cast<int64_t>(scale_.duration_ns(ticks - smaller(ticks, clock_.start_ticks)));
  }

  void survey(const dsp_thread& thread) {
    found_.lost += thread.lost;
    found_.has_events = found_.has_events || !thread.ended.empty();
    for (const loop_total& loop : thread.loops) found_.clock_advances = found_.clock_advances || loop.total_ns != 0;
    for (const std::vector<dsp_event>* events : {&thread.ended, &thread.open}) {
      for (const dsp_event& event : *events) {
        found_.clock_advances = found_.clock_advances || event.end_ticks != clock_.start_ticks;
        found_.cycles_advance = found_.cycles_advance || event.cycles != 0;
        found_.spans += events == &thread.ended && !is_mark(event.kind) ? 1U : 0U;
        earliest_ticks_ = smaller(earliest_ticks_, event.begin_ticks);
        latest_ticks_ = larger(latest_ticks_, event.end_ticks);
      }
    }
  }

  /// Takes out the begins that an earlier reading has played, and abandons the spans that no longer appear.
  static void continue_open_spans(const track_state& track, std::vector<step>& steps) {
    size_t kept = 0;
    for (; kept < track.open.size() && kept < steps.size() && steps[kept].what == step::action::begin; ++kept) {
      const dsp_event& before = track.open[kept].event;
      if (steps[kept].event->begin_ticks != before.begin_ticks || steps[kept].event->site_id != before.site_id) break;
    }
    steps.erase(steps.begin(), steps.begin() + static_cast<ptrdiff_t>(kept));
    steps.insert(steps.begin(), track.open.size() - kept, {step::action::abandon, nullptr});
  }

  /// Follows the track's stack through the steps, to find the spans that answer a host's call.
  static void find_answers(track_state& track, std::vector<step>& steps, host_calls& calls,
                           std::vector<answer>& answers) {
    continue_open_spans(track, steps);
    uint64_t ticks = 0;
    for (const step& next : steps) {
      if (next.event != nullptr)
        ticks = next.what == step::action::end ? next.event->end_ticks : next.event->begin_ticks;
      if (next.what == step::action::begin) {
        track.open.push_back({*next.event});
      } else if (next.what != step::action::mark) {
        if (track.open.back().call_id != 0) answers.push_back({track.open.back(), ticks});
        track.open.pop_back();
      } else if (next.event->kind == record_kind::flow_in) {
        const auto call = calls.find(next.event->value.bits);
        const auto around = std::find_if(track.open.rbegin(), track.open.rend(),
                                         [](const open_span& span) { return !is_hidden(span.event.kind); });
        if (call == calls.end() || around == track.open.rend() || ticks >= call->second.answered_ticks) continue;
        around->call_id = call->first;
        around->answered_ticks = call->second.answered_ticks = ticks;
      }
    }
    for (const open_span& span : track.open) {
      if (span.call_id != 0) answers.push_back({span, ticks});
    }
  }

  /// The host's times count from the trace's origin, which keeps them exact in a double.
  [[nodiscard]] double host_ns(uint64_t ns) const noexcept {
    return static_cast<double>(static_cast<int64_t>(ns - target_.origin_ns()));
  }

  void add_round_trip(const answer& given, const host_calls& calls, uint64_t now_ns) {
    const open_span& span = given.span;
    const auto call = calls.find(span.call_id);
    if (call == calls.end() || call->second.answered_ticks != span.answered_ticks) return;
    const double called_ns = host_ns(call->second.begin_ns);
    const double seen_ns = host_ns(call->second.end_ns != 0 ? call->second.end_ns : now_ns);
    auto begin_ns = static_cast<double>(dsp_ns(span.event.begin_ticks));
    auto end_ns = static_cast<double>(dsp_ns(larger(given.end_ticks, span.answered_ticks)));
    // A span that outlasts the call is a server's loop or the like. The mark itself still lies inside the call.
    if (end_ns - begin_ns > seen_ns - called_ns) begin_ns = end_ns = static_cast<double>(dsp_ns(span.answered_ticks));
    fit_.add_round_trip(begin_ns, end_ns, called_ns, seen_ns);
  }

  void align(uint64_t now_ns) noexcept {
    const int64_t first_ns = dsp_ns(smaller(earliest_ticks_, latest_ticks_));
    const int64_t last_ns = dsp_ns(latest_ticks_);
    is_aligned_ = fit_.has_readings() && fit_.settle(static_cast<double>(first_ns - 1), static_cast<double>(last_ns));
    if (is_aligned_ || assumed_offset_ns_) return;
    // The newest event is put at the present, unless the oldest would then come too early to be shown.
    uint64_t floor_ns = target_.origin_ns();
    for (const auto& [key, track] : tracks_) floor_ns = larger(floor_ns, track.floor_ns);
    assumed_offset_ns_ =
        larger(static_cast<int64_t>(now_ns) - last_ns, static_cast<int64_t>(floor_ns) + 1'000'000 - first_ns);
  }

  /// A whole number, so that durations stay as the DSP measured them.
  [[nodiscard]] int64_t offset_ns(uint64_t ticks) const noexcept {
    if (!is_aligned_) return assumed_offset_ns_.value_or(0);
    const auto ns = static_cast<double>(dsp_ns(ticks));
    return static_cast<int64_t>(target_.origin_ns()) + std::llround(fit_.place(ns).offset_ns(ns));
  }

  /// Negative if the clocks are not aligned.
  [[nodiscard]] int64_t clock_error_ns(uint64_t ticks) const noexcept {
    const auto ns = static_cast<double>(dsp_ns(ticks));
    return is_aligned_ ? std::llround(fit_.place(ns).error_ns(ns)) + 1 : -1;
  }

  /// Never before the track's last time.
  uint64_t place(track_state& track, uint64_t ticks) const noexcept {
    const int64_t ns =
        found_.clock_advances ? dsp_ns(ticks) + offset_ns(ticks) : static_cast<int64_t>(target_.now_ns());
    track.floor_ns = larger(track.floor_ns, static_cast<uint64_t>(larger(ns, int64_t{0})));
    return track.floor_ns;
  }

  void close_unfinished(track_state& track, uint32_t depth, uint64_t ticks = UINT64_MAX) const noexcept {
    argument_list arguments;
    arguments.add_number("unfinished", {value_type::cut_short, 1});
    for (; track.depth > depth; --track.depth) {
      track.events.end(place(track, smaller(ticks, latest_ticks_)), arguments.packed());
    }
  }

  /// A summary works out a frequency from `cycles`, which against an assumed time would only be the assumption.
  void add_cycles(argument_list& arguments, uint64_t cycles) const noexcept {
    arguments.add_number(clock_.estimated ? "pcycles" : "cycles",
                         {cycles != 0 ? value_type::metric : value_type::missing_metric, cycles});
  }

  void play(track_state& track, const dsp_thread& thread, const step& next, const site_finder& site_of_id,
            bool host_called) {
    if (next.what == step::action::abandon) return close_unfinished(track, track.depth - 1, 0);
    const dsp_event& event = *next.event;
    if (found_.clock_advances && next.what == step::action::end) return end_span(track, event);
    const dsp_site& site = site_of_id(event.site_id);
    argument_list arguments;
    text name = site.name;
    uint64_t invocation = 0;
    unpack_arguments(thread.arguments_of(event), arguments, name, invocation);
    if (!found_.clock_advances) {
      // With no time to show, whatever has ended becomes a mark that says so.
      if (next.what == step::action::begin || is_hidden(event.kind) || event.kind > record_kind::counter) return;
      if (!is_mark(event.kind)) add_cycles(arguments, event.cycles);
      if (event.kind == record_kind::counter) arguments.add_number("value", event.value);
      return mark_untimed(track, name, arguments);
    }
    if (next.what == step::action::mark) return add_mark(track, event, name, site, arguments, host_called);
    if (event.kind == record_kind::span && !site.category.empty() && site.category != cpu_category::name) {
      arguments.add("category", site.category);
    }
    const int64_t error_ns = clock_error_ns(event.begin_ticks);
    found_.error_ns = larger(found_.error_ns, error_ns);
    if (error_ns >= 0) arguments.add("clock_error_ns", error_ns);
    if (clock_.estimated) arguments.add("time_estimated", true);
    arguments.add("begin_ticks", event.begin_ticks);
    track.events.begin(dsp_category, name, place(track, event.begin_ticks), arguments.packed(), invocation, event.kind,
                       site.name.empty() ? text() : text(site.source), site.function);
    ++track.depth;
  }

  void end_span(track_state& track, const dsp_event& event) noexcept {
    argument_list arguments;
    arguments.add("end_ticks", event.end_ticks);
    add_cycles(arguments, event.cycles);
    // In a span of a few ticks, the rounding of its ends would swamp the frequency.
    const uint64_t ticks = event.end_ticks - event.begin_ticks;
    if (event.cycles != 0 && ticks >= 20 && !clock_.estimated) {
      const double seconds = static_cast<double>(ticks) / static_cast<double>(clock_.ticks_per_second);
      arguments.add("mhz", std::round(static_cast<double>(event.cycles) / seconds / 1e5) / 10);
    }
    track.events.end(place(track, event.end_ticks), arguments.packed());
    --track.depth;
  }

  void add_mark(track_state& track, const dsp_event& event, text name, const dsp_site& site,
                const argument_list& arguments, bool host_called) {
    const uint64_t ns = place(track, event.begin_ticks);
    if (event.kind >= record_kind::flow_out) {
      // A capture that is read on its own has no host call for such an arrow to start from.
      if (!host_called && event.value.bits >> 48U == adapter_flow_prefix) return;
      return track.events.mark(event.kind, "flow", {}, ns, event.value, {});
    }
    if (event.kind >= record_kind::async_begin)
      return track.events.async_end(event.kind, dsp_category, site.name, ns, event.value);
    // The host has a counter of the same name.
    const bool heap = event.kind == record_kind::counter && site.category == heap_category::name;
    track.events.mark(event.kind, dsp_category, (heap ? name_ + " " : "").append(name.data, name.size), ns, event.value,
                      arguments.packed());
  }

  void mark_untimed(track_state& track, text name, argument_list& arguments) noexcept {
    arguments.add("clock_stopped", true);
    track.events.mark(record_kind::instant, dsp_category, name, place(track, 0), {}, arguments.packed());
  }

  void add_loops(track_state& track, const dsp_thread& thread, const site_finder& site_of_id) {
    track.loops.resize(larger(track.loops.size(), thread.loops.size()));
    std::vector<uint32_t> parents{loop_node::root, loop_node::unplaced, loop_node::repeated};
    for (size_t index = 0; index < thread.loops.size(); ++index) {
      const loop_total& node = thread.loops[index];
      loop_total& before = track.loops[index];
      imported_loop added{parents[node.parent], node.kind, dsp_category, site_of_id(node.site_id).name, node.name_hash};
      if (node.count > before.count) {
        added.count = node.count - before.count;
        added.total_ns = scale_.duration_ns(node.total_ns) - scale_.duration_ns(before.total_ns);
        added.least_ns = scale_.duration_ns(node.least_ns);
        added.most_ns = scale_.duration_ns(node.most_ns);
        added.cycles = node.cycles - before.cycles;
        before = node;
      }
      parents.push_back(found_.clock_advances ? import_loop(track.events, added) : loop_node::root);
      if (found_.clock_advances || added.count == 0) continue;
      argument_list arguments;
      arguments.add("passes", added.count);
      add_cycles(arguments, added.cycles);
      mark_untimed(track, added.name, arguments);
    }
  }

  Target target_;
  std::string name_;
  dsp_clock clock_;
  tick_scale scale_;
  // Linux slews its clock by at most 500 parts in a million, which is far more than two crystals differ by.
  clock_fit fit_{500e-6};
  bool is_aligned_ = false;
  std::optional<int64_t> assumed_offset_ns_;  // For want of round trips: any offset, with no claim that it is right.
  std::map<uint32_t, track_state> tracks_;
  findings found_;
  uint64_t earliest_ticks_ = UINT64_MAX;
  uint64_t latest_ticks_ = 0;
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
