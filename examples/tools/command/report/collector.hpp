// Turns what has been added up into findings. Only trace_totals.cpp includes this.
#pragma once

#include <cmath>

#include "invocation_list.hpp"
#include "sampling/activity_rows.hpp"
#include "trace_totals.hpp"
#include "words.hpp"

namespace tickline::command {

/// The second of a name becomes "name #2".
inline std::string told_apart(const std::string& name, std::map<std::string, size_t>& uses) {
  const size_t use = ++uses[name];
  return use > 1 ? name + " #" + std::to_string(use) : name;
}

/// Copies the rows out of the summary's report, with what has been gathered beside them.
class trace_totals::collector {
 public:
  explicit collector(trace_totals& owner) : all_(owner), spans_(owner.totals_->spans()) {
    std::map<std::string, size_t> programs;
    for (const process_state& process : all_.processes_) {
      const bool is_repeat = all_.known_.repeats.count(process_names_.size()) != 0;
      process_names_.push_back(is_repeat ? ""
                                         : told_apart(process.program.empty() ? "process" : process.program, programs));
    }
    // Unlike the order in which threads first record, that of their ids is the same in every run.
    std::multimap<std::pair<size_t, uint32_t>, size_t> by_id;
    for (const track_state& track : all_.tracks_)
      by_id.emplace(std::pair(track.process, track.os_thread_id), by_id.size());
    track_names_.resize(by_id.size());
    std::map<std::string, size_t> uses;
    for (const auto& [id, index] : by_id) {
      if (all_.known_.repeats.count(id.first) == 0)
        track_names_[index] = told_apart(in_process(id.first, all_.tracks_[index].name), uses);
    }
    all_.rows_.resize(spans_.names.end());
  }

  findings collect() {
    find_aliases();
    found_.keys = all_.asked_.keys;
    found_.lost_events = all_.totals_->facts.lost_events;
    found_.scope_cost_ps = all_.totals_->facts.cost.whole_ps;
    if (!all_.totals_->read([](void* self, summary_rows& made) { static_cast<collector*>(self)->add_report(made); },
                            this))
      throw std::bad_alloc();
    rows_.resize(spans_.names.end());
    for (found_row& row : found_.tables[0]) rows_[row.row_id] = &row;
    add_spreads();
    if (all_.asked_.examines_steps) add_steps();
    add_warm_up_advice();
    add_notes();
    add_activity();
    for (slow_span& slow : all_.slowest_) {
      if (slow.track != SIZE_MAX) slow.span.track = track_names_[slow.track];
      slow.span.begin_ns -= start_for(slow.process);
      found_.slowest.push_back(std::move(slow.span));
    }
    std::sort(found_.slowest.begin(), found_.slowest.end(), [](const found_span& left, const found_span& right) {
      return std::tie(right.duration_ns, left.begin_ns) < std::tie(left.duration_ns, right.begin_ns);
    });
    for (queue_use& queue : all_.queues_) {
      queue.finish(start_for(queue.found.process));
      queue.found.name = in_process(queue.found.process, queue.found.name);
      if (queue.found.elapsed_ns != 0) found_.queues.push_back(queue.found);
      if (!queue.is_exact)
        found_.notes.push_back(queue.found.name + " has too many spans to merge its tracks: it may have been busier");
    }
    found_.resources = all_.resources_;
    found_.find_faults();
    return std::move(found_);
  }

 private:
  [[nodiscard]] uint64_t start_for(size_t process) const {
    return all_.processes_[process].origin_ns + static_cast<uint64_t>(all_.known_.start_ns);
  }

  [[nodiscard]] std::string in_process(size_t process, const std::string& words) const {
    return process_names_.size() - all_.known_.repeats.size() > 1 ? process_names_[process] + ": " + words : words;
  }

  /// Names are told apart only at the end, so a condition on such a name takes a second reading.
  void find_aliases() {
    hindsight& known = all_.known_;
    for (const auto& [key, value] : all_.asked_.conditions) {
      for (size_t index = 0; key == "thread" && index < track_names_.size(); ++index) {
        const track_state& track = all_.tracks_[index];
        if (track_names_[index] == value && track.name != value) known.track_aliases[{track.process, track.id}] = value;
      }
      for (size_t index = 0; key == "process" && index < process_names_.size(); ++index) {
        if (process_names_[index] == value && all_.processes_[index].program != value)
          known.process_aliases[index] = value;
      }
    }
    if (known.track_aliases.empty() && known.process_aliases.empty()) return;
    known.needs_second_reading = true;
    known.allows_parts = false;  // A part has no hindsight.
  }

  void add_report(summary_rows& made) {
    for (uint32_t index = 0; index < made.metric_count(); ++index)
      found_.metrics.push_back(string_of(made.metric_name(index)));
    for (uint32_t index = 0; const char* const note = made.next_note(index);) found_.notes.emplace_back(note);
    found_.tables[0].reserve(spans_.names.end());
    found_.tables[1].reserve(spans_.paths.table.end());
    for (table_ = 0; table_ < found_.tables.size(); ++table_) {
      made.each_row(
          static_cast<report_table>(table_),
          [](void* self, const report_row& row) { static_cast<collector*>(self)->add_row(row); }, this);
    }
    found_.unlisted_invocations = all_.totals_->invocations().unlisted_runs;
    invocations_.finish(found_);
  }

  /// --where has entered the spans that it leaves out only to keep their time from the spans around them.
  bool is_left_out(const report_row& row) {
    if (all_.asked_.conditions.empty()) return false;
    if (row.depth > left_out_depth_) return true;
    const bool is_stage = table_ > 1 && row.depth != 0;
    const bool is_kept = is_stage || (row.name_id != 0 && all_.groups_.is_kept(spans_.name_at(row.name_id).group));
    left_out_depth_ = is_kept ? UINT32_MAX : row.depth;
    return !is_kept;
  }

  void add_row(const report_row& row) {
    const uint32_t group = spans_.name_at(row.name_id).group;
    const row_state& state = all_.rows_[row.name_id];
    // The Vulkan layer's steps hold no work of their own, and would count the whole run a second time.
    if (is_left_out(row) || (!state.on_thread && row.name == "step" && row.category == "vulkan")) return;
    const bool is_invocation = static_cast<report_table>(table_) == report_table::invocations;
    if (is_invocation && !invocations_.wants(row)) return;
    found_row& found = is_invocation ? invocations_.add() : found_.tables[table_].emplace_back();
    found.row_id = row.name_id;
    found.name = string_of(row.name);
    found.category = string_of(row.category);
    for (const text source : row.sources) {
      if (source.size != 0) found.sources.append(found.sources.empty() ? "" : "; ").append(view_of(source));
    }
    if (row.overloaded) found.overload = string_of(row.sources[0]);
    found.values = all_.groups_.values_of(group);
    spell_out(found.values, "thread", track_names_);
    spell_out(found.values, "process", process_names_);
    found.depth = row.depth;
    found.is_wait = state.is_wait;
    found.on_device = (state.on_device && (state.work || found.category != "vulkan")) ||
                      (!state.on_thread && found.category == "dsp");
    std::copy(std::begin(row.cells), std::end(row.cells), found.cells.begin());
    found.cells[column::token] = token_in_trace(found.cells[column::token]);
    if (table_ != 0) return;
    found.work = state.work;
    if (state.work) {
      if (state.work->states_dispatches) found.dispatches = state.work->dispatches;
      found.megabytes_per_second = millions_a_second(state.work->bytes);
      found.megaflops_per_second = millions_a_second(state.work->flops);
    }
    has_bare_passes_ = has_bare_passes_ || (found.category == "loop" && !spans_.name_at(row.name_id).loop &&
                                            all_.passes_[0].total + all_.passes_[1].total == 0);
  }

  static uint64_t millions_a_second(const device_work::amount& work) {
    if (work.ns == 0) return report_row::absent;
    return static_cast<uint64_t>(std::llround(smaller(1000 * work.sum / static_cast<double>(work.ns), 1e18)));
  }

  /// Names are final only at the end, so until then those keys have numbers for values.
  void spell_out(std::vector<std::string>& values, const std::string& key, const std::vector<std::string>& names) {
    const size_t index = all_.groups_.index_of(key);
    if (index < values.size() && values[index][0] >= '0') values[index] = names[std::stoul(values[index])];
  }

  void add_spreads() {
    for (uint32_t id = 1; id < spans_.durations.end(); ++id) {
      const auto& durations = spans_.durations.at<duration_count>(id);
      found_row* const row = rows_[durations.key.first_key];
      if (row == nullptr || row->cells[column::p50_ns] == report_row::absent) continue;
      const double least = static_cast<double>(row->cells[column::min_ns]) + 1;
      const double range = std::log((static_cast<double>(row->cells[column::max_ns]) + 1) / least);
      if (range == 0) continue;
      const double place = std::log((static_cast<double>(durations.key.second_key) + 1) / least) / range;
      row->spread.resize(spread_steps);
      row->spread[smaller(static_cast<size_t>(larger(place, 0.0) * spread_steps), spread_steps - 1)] += durations.count;
    }
  }

  /// The largest first. Past the limit, each has less than a ten-thousandth of the whole.
  [[nodiscard]] std::vector<found_row> rows_of(const row_times& times) const {
    constexpr size_t row_limit = 10'000;
    std::vector<std::pair<uint64_t, uint32_t>> ranked;
    times.each([&](uint32_t id, uint64_t ns) {
      if (id >= rows_.size() || rows_[id] != nullptr) ranked.emplace_back(ns, id);
    });
    const auto name_of_row = [&](uint32_t id) { return id < rows_.size() ? std::string_view(rows_[id]->name) : ""; };
    std::stable_sort(ranked.begin(), ranked.end(), [&](const auto& left, const auto& right) {
      return left.first != right.first ? left.first > right.first
                                       : name_of_row(left.second) < name_of_row(right.second);
    });
    ranked.resize(smaller(ranked.size(), row_limit));
    std::vector<found_row> rows;
    rows.reserve(ranked.size());
    for (const auto& [ns, id] : ranked) rows.emplace_back(row_named(id)).cells[column::time_ns] = ns;
    return rows;
  }

  [[nodiscard]] found_row row_named(uint32_t id) const {
    if (id < rows_.size() && rows_[id] != nullptr) return *rows_[id];
    found_row row;
    row.on_device = id == row_times::idle_device;
    row.name = row.on_device ? "(device idle)" : (id == track_work::lost ? "(lost events)" : "(no span)");
    row.values.resize(found_.keys.size());
    return row;
  }

  /// The inputs may be runs from different days, and the time between those is no part of any figure.
  std::vector<time_range> find_runs() {
    std::map<std::string, time_range> by_input;
    for (const process_state& process : all_.processes_)
      widen(by_input.emplace(process.path, no_times).first->second, process.extent);
    std::multimap<uint64_t, std::string> by_begin;
    for (const auto& [path, extent] : by_input) {
      if (extent.begin_ns <= extent.end_ns) by_begin.emplace(extent.begin_ns, path);
    }
    std::vector<time_range> runs;
    std::map<std::string, size_t> run_of;
    for (const auto& [begin_ns, path] : by_begin) {
      if (runs.empty() || begin_ns > runs.back().end_ns) runs.push_back(no_times);
      widen(runs.back(), by_input[path]);
      run_of[path] = runs.size() - 1;
    }
    for (logged_track& track : all_.log_.tracks) track.run = run_of[all_.processes_[track.process].path];
    if (runs.size() > 1)
      found_.notes.emplace_back("the figures leave out the time between one input's end and the next one's begin");
    return runs;
  }

  /// Loops with no span around them may go on after the timeline's end, but a track lasts at least as long as it is
  /// busy.
  void add_wall_time() {
    found_.lacks_bare_passes = all_.missing_passes_.has_bare();
    const size_t track_count = found_.lacks_bare_passes ? all_.tracks_.size() : 0;
    for (size_t index = 0; index < track_count; ++index) {
      const logged_track& track = all_.log_.tracks[index];
      if (!track.chunks.empty())
        widen(all_.processes_[track.process].extent,
              {track.begin_ns(), track.begin_ns() + all_.tracks_[index].busy_ns});
    }
    for (const time_range run : find_runs()) found_.wall_ns += length_of(run);
    std::map<size_t, uint64_t> busiest;
    for (size_t index = 0; index < track_count; ++index) {
      uint64_t& ns = busiest[all_.log_.tracks[index].run];
      ns = larger(ns, all_.tracks_[index].busy_ns);
    }
    uint64_t busy_ns = 0;
    for (const auto& [run, ns] : busiest) busy_ns += ns;
    found_.outside_spans_ns = found_.wall_ns - smaller(found_.wall_ns, larger(busy_ns, all_.log_.covered_ns()));
    if (!found_.lacks_bare_passes) return;
    found_.notes.emplace_back(
        "the timeline lacks passes of a loop with no span around it, so the wall time is a lower bound, "
        "and the time outside every span is an estimate");
  }

  uint32_t find_step() {
    std::map<std::string, uint64_t> partial_loops;
    for (const auto& [site, passes] : all_.site_passes_) {
      // Passes that the ring has overwritten are lost events like any others.
      if (passes.total > passes.logged && !(passes.has_later && found_.lost_events != 0))
        partial_loops[string_of(all_.sites_.find(site).name)] += passes.total;
    }
    step_finder& names = all_.span_names_;
    names.note_partial_loops(partial_loops);
    const std::string& named = all_.asked_.step_name;
    if (named.empty()) return names.find();
    const uint32_t name = names.find_named(named);
    if (name != step_finder::none && names[name].pass_count == 0) return name;
    found_.step_refusal = names.cause_of_absence(named);
    if (name != step_finder::none) {
      found_.step_refusal = "the timeline has only " + std::to_string(names[name].count) + " of the " +
                            std::to_string(names[name].pass_count) + " passes of the loop " + named +
                            "; a TICKLINE_SCOPE in its body can be the step";
    }
    return step_finder::none;
  }

  void add_steps() {
    all_.log_.finish();
    all_.log_.barriers = all_.span_names_.barriers();
    row_times self_times;
    for (const found_row& row : found_.spans()) self_times.add(row.row_id, row.cells[column::self_ns]);
    all_.missing_passes_.finish(std::move(self_times), found_.lost_events != 0);
    add_wall_time();
    const uint32_t name = find_step();
    step_figures figures =
        examine_steps(all_.log_, name, all_.span_names_[name].count, all_.activities_, all_.missing_passes_);
    found_.step = std::move(figures.summary);
    found_.step.name = all_.span_names_[name].name;
    add_slow_steps(figures.slow_extra);
    for (found_row& row : found_.tables[0]) row.outside_steps_ns = figures.outside_steps.of(row.row_id);
    // Without a step, the path is walked along one thread's life, and says nothing of the time around that.
    if (name != step_finder::none || found_.step.total_ns >= found_.wall_ns - found_.wall_ns / 10) {
      found_.critical_path = rows_of(figures.critical_path);
      for (found_row& row : found_.critical_path) name_unshared_loops(row.row_id, row);
      add_late_threads(figures);
      if (figures.has_estimated_loops) {
        found_.notes.emplace_back(
            "the timeline has only a loop's first passes, so the loop's part of the critical path is an estimate from "
            "its total");
      }
    } else if (found_.step.count != 0) {
      found_.notes.emplace_back("there is no critical path, since no thread's timeline lasts for the whole run");
    }
    found_.notes.insert(found_.notes.end(), figures.notes.begin(), figures.notes.end());
  }

  /// Names all the rows whose time that may be.
  void name_after(const std::vector<uint32_t>& suspects, found_row& row) const {
    constexpr size_t named_limit = 3;
    if (suspects.size() < 2) return;
    std::vector<std::string> names;
    names.reserve(suspects.size());
    for (const uint32_t id : suspects) names.push_back(row_named(id).label());
    row.name = names.size() > named_limit ? row.label() + " or a loop inside it" : joined(names, " or ");
    row.overload.clear();
  }

  void name_unshared_loops(uint32_t id, found_row& row) const {
    if (found_.lost_events != 0) name_after(all_.missing_passes_.suspects(id, 0), row);
  }

  /// A loop's totals don't tell in which step its passes were slow.
  void add_slow_steps(const row_times& logged_extra) {
    row_times extra;
    std::map<uint32_t, std::vector<uint32_t>> unsure;
    logged_extra.each([&](uint32_t row, uint64_t ns) {
      std::vector<uint32_t> suspects = all_.missing_passes_.suspects(row, ns * found_.step.slow_count);
      extra.add(suspects.size() == 1 ? suspects[0] : row, ns);
      if (suspects.size() > 1) unsure[row] = std::move(suspects);
    });
    found_.slow_steps = rows_of(extra);
    for (found_row& row : found_.slow_steps) name_after(unsure[row.row_id], row);
  }

  void add_late_threads(const step_figures& figures) {
    std::map<uint32_t, uint64_t> meetings;
    for (const auto& [place, late] : figures.late) meetings[place.first] += late.count;
    for (const auto& [place, late] : figures.late) {
      late_thread& made = found_.late_threads.emplace_back();
      made = {all_.span_names_[place.first].name,
              track_names_[place.second],
              late.count,
              meetings[place.first],
              late.delay_ns,
              {},
              0,
              late.states};
      for (const auto& [row, ns] : late.work_ns) {
        if (ns <= made.work_ns) continue;
        found_row work = row_named(row);
        name_unshared_loops(row, work);
        made.work = work.label();
        made.work_ns = ns;
      }
    }
    std::stable_sort(found_.late_threads.begin(), found_.late_threads.end(),
                     [](const late_thread& left, const late_thread& right) { return left.delay_ns > right.delay_ns; });
  }

  /// After all that looks rows up by their ids.
  void add_activity() {
    const question& asked = all_.asked_;
    const uint64_t start_ns = all_.start_.origin_ns + static_cast<uint64_t>(all_.known_.start_ns);
    row_context context;
    context.window.from_ns =
        larger(asked.from_ns ? start_ns + *asked.from_ns : 0, all_.known_.first_warm_ns.value_or(0));
    if (asked.to_ns) context.window.to_ns = start_ns + *asked.to_ns;
    context.lists_untraced_time = asked.conditions.empty();
    for (size_t index = 0; index < track_names_.size(); ++index)
      context.tracks.push_back({track_names_[index], process_names_[all_.tracks_[index].process]});
    add_activity_to_rows(all_.joined_, context, found_);
    if (found_.activity.is_present && !found_.activity.has_spans) found_.wall_ns = found_.activity.elapsed_ns;
  }

  void add_warm_up_advice() {
    constexpr size_t example_limit = 3;
    uint64_t whole_ns[2] = {};
    for (const found_row& row : found_.spans()) whole_ns[row.on_device ? 1 : 0] += row.cells[column::self_ns];
    std::vector<std::string> examples;
    size_t distorted = 0;
    uint64_t warm_ns = 0;
    for (const found_row& row : found_.spans()) {
      const auto slow = all_.rows_[row.row_id].warmth.find();
      const bool is_recursive = spans_.name_at(row.row_id).every_call_ns != row.cells[column::total_ns];
      if (!slow || is_recursive || row.cells[column::self_ns] < whole_ns[row.on_device ? 1 : 0] / 50 ||
          !all_.asked_.match.accepts(row.name, row.category))
        continue;
      warm_ns = larger(warm_ns, static_cast<uint64_t>(slow->end_ns - all_.known_.start_ns));
      if (++distorted > example_limit) continue;
      examples.push_back(joined({row.label(), pairs_of(found_.keys, row.values)}, " with ") + " took " +
                         rounded(slow->first_mean_ns) + " at first and " + rounded(slow->later_mean_ns) +
                         " on average after that");
    }
    if (distorted == 0) return;
    found_.distortion = "a warm-up may distort " + counted(distorted, "row") + ": " + joined(examples, "; ");
    found_.remedy =
        "--from " + decimal((warm_ns + 999) / 1000, 3) + "ms leaves it out, and --warmup N the first N steps";
  }

  void add_notes() {
    const bool lacks_passes =
        all_.passes_[0].total + all_.passes_[1].total > all_.passes_[0].drawn + all_.passes_[1].drawn;
    if (lacks_passes || has_bare_passes_) {
      found_.notes.push_back(std::string(lacks_passes ? "a loop's totals can't be split or narrowed"
                                                      : "this trace lacks its loops' totals") +
                             ", so only the passes on the timeline count; the others are self time of the span around");
    }
    if (const pass_counts& bare = all_.passes_[1]; bare.total > bare.drawn) {
      found_.faults.push_back("the figures lack " + std::to_string(bare.total - bare.drawn) + " of the " +
                              std::to_string(bare.total) + " passes of loops that have no span around them");
    }
    if (all_.has_cut_metrics_)
      found_.notes.emplace_back(
          "the metrics of a span that is cut are estimates, in proportion to the time that is left");
    if (all_.known_.invocations.overflowed())
      found_.faults.emplace_back("adopted work inherits no keys from invocations beyond the first 4194304");
    for (const auto& [process, note] : all_.known_.repeats) found_.notes.push_back(note);
    for (size_t process = 0; process < all_.processes_.size(); ++process) {
      for (const std::string& note : all_.processes_[process].notes) found_.notes.push_back(in_process(process, note));
    }
  }

  trace_totals& all_;
  const span_totals& spans_;
  std::vector<std::string> process_names_;
  std::vector<std::string> track_names_;
  findings found_;
  size_t table_ = 0;
  uint32_t left_out_depth_ = UINT32_MAX;
  std::vector<found_row*> rows_;  // The first table's, by id.
  invocation_list invocations_{all_.asked_};
  bool has_bare_passes_ = false;
};

}  // namespace tickline::command
