#include "trace_totals.hpp"

#include <cmath>
#include <filesystem>

#include "input.hpp"
#include "process_sink.hpp"

namespace tickline::command {
namespace {

/// The second of a name becomes "name #2".
std::string told_apart(const std::string& name, std::map<std::string, size_t>& uses) {
  const size_t use = ++uses[name];
  return use > 1 ? name + " #" + std::to_string(use) : name;
}

}  // namespace

/// Copies the rows out of the summary's report, with what has been gathered beside them.
class trace_totals::collector {
 public:
  explicit collector(trace_totals& owner) : all_(owner), spans_(owner.totals_->spans()) {
    std::map<std::string, size_t> programs;
    for (const process_state& process : all_.processes_)
      process_names_.push_back(told_apart(process.program.empty() ? "process" : process.program, programs));
    // Unlike the order in which threads first record, that of their ids is the same in every run.
    std::multimap<std::pair<size_t, uint32_t>, size_t> by_id;
    for (const track_state& track : all_.tracks_)
      by_id.emplace(std::pair(track.process, track.os_thread_id), by_id.size());
    track_names_.resize(by_id.size());
    std::map<std::string, size_t> uses;
    for (const auto& [id, index] : by_id)
      track_names_[index] = told_apart(in_process(id.first, all_.tracks_[index].name), uses);
    all_.rows_.resize(spans_.names.end());
  }

  findings collect() {
    found_.keys = all_.asked_.keys;
    found_.lost_events = all_.totals_->facts.lost_events;
    found_.scope_cost_ps = all_.totals_->facts.cost.whole_ps;
    if (!all_.totals_->read([](void* self, summary_rows& made) { static_cast<collector*>(self)->add_report(made); },
                            this))
      throw std::bad_alloc();
    add_spreads();
    add_warm_up_advice();
    add_notes();
    for (slow_span& slow : all_.slowest_) {
      slow.span.track = track_names_[slow.track];
      slow.span.begin_ns -= start_for(all_.tracks_[slow.track].process);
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
    found_.find_faults();
    return std::move(found_);
  }

 private:
  [[nodiscard]] uint64_t start_for(size_t process) const {
    return all_.processes_[process].origin_ns + static_cast<uint64_t>(all_.known_.start_ns);
  }

  [[nodiscard]] std::string in_process(size_t process, const std::string& words) const {
    return process_names_.size() > 1 ? process_names_[process] + ": " + words : words;
  }

  void add_report(summary_rows& made) {
    for (uint32_t index = 0; index < made.metric_count(); ++index)
      found_.metrics.push_back(string_of(made.metric_name(index)));
    for (uint32_t index = 0; const char* const note = made.next_note(index);) found_.notes.emplace_back(note);
    for (table_ = 0; table_ < found_.tables.size(); ++table_) {
      made.each_row(
          static_cast<report_table>(table_),
          [](void* self, const report_row& row) { static_cast<collector*>(self)->add_row(row); }, this);
    }
    end_invocation();
  }

  /// Takes back the rows of the latest one, unless it is to be listed.
  void end_invocation() {
    std::vector<found_row>& rows = found_.tables[static_cast<size_t>(report_table::invocations)];
    const bool matches =
        std::any_of(rows.begin() + static_cast<std::ptrdiff_t>(invocation_rows_), rows.end(),
                    [&](const found_row& row) { return all_.asked_.match.accepts(row.name, row.category); });
    if (matches && invocations_++ < all_.asked_.listed_invocations) invocation_rows_ = rows.size();
    found_.unlisted_invocations = invocations_ - smaller(invocations_, all_.asked_.listed_invocations);
    rows.resize(invocation_rows_);
  }

  void add_row(const report_row& row) {
    const uint32_t group = spans_.name_at(row.name_id).group;
    const row_state& state = all_.rows_[row.name_id];
    if (static_cast<report_table>(table_) == report_table::invocations && row.depth == 0) end_invocation();
    found_row& found = found_.tables[table_].emplace_back();
    found.name = string_of(row.name);
    found.category = string_of(row.category);
    for (const text source : row.sources) found.sources = joined({found.sources, string_of(source)}, "; ");
    if (row.overloaded) found.overload = string_of(row.sources[0]);
    found.values = all_.groups_.values_of(group);
    spell_out(found.values, "thread", track_names_);
    spell_out(found.values, "process", process_names_);
    found.depth = row.depth;
    found.on_device = state.on_device || (!state.on_thread && found.category == "dsp");
    std::copy(std::begin(row.cells), std::end(row.cells), found.cells.begin());
    found.cells[column::token] = token_in_trace(found.cells[column::token]);
    if (table_ != 0) return;
    if (state.states_dispatches) found.dispatches = state.dispatches;
    found.megabytes_per_second = millions_a_second(state.bytes);
    found.megaflops_per_second = millions_a_second(state.flops);
    has_bare_passes_ = has_bare_passes_ || (found.category == "loop" && !spans_.name_at(row.name_id).loop &&
                                            all_.passes_[0].total + all_.passes_[1].total == 0);
    span_ids_.push_back(row.name_id);
  }

  static uint64_t millions_a_second(const amount& work) {
    if (work.ns == 0) return report_row::absent;
    return static_cast<uint64_t>(std::llround(smaller(1000 * work.sum / static_cast<double>(work.ns), 1e18)));
  }

  /// Names are final only at the end, so until then those keys have numbers for values.
  void spell_out(std::vector<std::string>& values, const std::string& key, const std::vector<std::string>& names) {
    const size_t index = all_.groups_.index_of(key);
    if (index < values.size() && values[index][0] >= '0') values[index] = names[std::stoul(values[index])];
  }

  void add_spreads() {
    std::vector<found_row*> rows(spans_.names.end());
    for (size_t index = 0; index < span_ids_.size(); ++index) rows[span_ids_[index]] = &found_.tables[0][index];
    for (uint32_t id = 1; id < spans_.durations.end(); ++id) {
      const auto& durations = spans_.durations.at<duration_count>(id);
      found_row* const row = rows[durations.key.first_key];
      if (row == nullptr || row->cells[column::p50_ns] == report_row::absent) continue;
      const double least = static_cast<double>(row->cells[column::min_ns]) + 1;
      const double range = std::log((static_cast<double>(row->cells[column::max_ns]) + 1) / least);
      if (range == 0) continue;
      const double place = std::log((static_cast<double>(durations.key.second_key) + 1) / least) / range;
      row->spread.resize(spread_steps);
      row->spread[smaller(static_cast<size_t>(larger(place, 0.0) * spread_steps), spread_steps - 1)] += durations.count;
    }
  }

  void add_warm_up_advice() {
    constexpr size_t example_limit = 3;
    uint64_t whole_ns[2] = {};
    for (const found_row& row : found_.spans()) whole_ns[row.on_device ? 1 : 0] += row.cells[column::self_ns];
    std::vector<std::string> examples;
    size_t distorted = 0;
    uint64_t warm_ns = 0;
    for (size_t index = 0; index < span_ids_.size(); ++index) {
      const found_row& row = found_.spans()[index];
      const auto slow = all_.rows_[span_ids_[index]].warmth.find();
      const bool is_recursive = spans_.name_at(span_ids_[index]).every_call_ns != row.cells[column::total_ns];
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
        "--from " + decimal((warm_ns + 999) / 1000, 3) + "ms leaves it out, and --warmup N the first N runs";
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
  std::vector<uint32_t> span_ids_;  // Of the first table's rows.
  size_t invocations_ = 0;          // That match.
  size_t invocation_rows_ = 0;      // That are kept.
  bool has_bare_passes_ = false;
};

trace_totals::trace_totals(const question& asked, row_groups& groups, row_groups& names, hindsight& known)
    : asked_(asked), groups_(groups), names_(names), known_(known) {
  if (!totals_ || !totals_->usable() || !site_memory_) throw std::bad_alloc();
  start_site_table(site_memory_->table, site_limit, site_memory::text_capacity);
  sites_ = site_names({reinterpret_cast<const char*>(site_memory_.get()), sizeof(site_memory)});
}

trace_totals::~trace_totals() = default;

event_sink& trace_totals::open_process(const process_facts& process) {
  if (totals_->facts.cost.whole_ps == 0) totals_->facts.cost = process.default_cost;
  return *sinks_.emplace_back(std::make_unique<process_sink>(*this, process));
}

uint32_t trace_totals::shared_site(const site_facts& site) {
  const std::string key = string_of(site.name) + '\0' + string_of(site.category) + '\0' + string_of(site.source);
  const auto known = site_ids_.find(key);
  if (known != site_ids_.end()) return known->second;
  const uint32_t id =
      add_site(site_memory_->table, {site.name, site.category, {}, site.source, {}}, 0, site.named_by_function);
  if (id != 0) site_ids_.emplace(key, id);
  return id;
}

void trace_totals::end_batches(bool last) {
  batch_facts batch;
  batch.sites = sites_;
  batch.read_ns = UINT64_MAX;
  batch.last = last;
  for (const process_state& process : processes_) {
    batch.lost_events += process.lost_events;
    batch.lost_by_devices += process.lost_by_devices;
  }
  totals_->begin_batch(batch);
  totals_->end_batch(batch);
  batch_is_open_ = false;
}

findings trace_totals::finish() {
  end_batches(true);
  return collector(*this).collect();
}

void findings::find_faults() {
  uint64_t unfinished = 0;
  for (const found_row& row : spans()) unfinished += row.cells[column::unfinished];
  if (lost_events != 0)
    faults.push_back("the trace lost " + counted(lost_events, "event") + ", so the figures cover only the rest");
  if (unfinished != 0)
    faults.push_back("the trace has " + counted(unfinished, "unfinished span") + ", counted up to its end");
  for (const std::string& note : notes) {
    const std::string keyed_note = ": " + note;  // It may have a process's name before it.
    if (keyed_note.find(": signal: ") == std::string::npos && keyed_note.find(": ending: ") == std::string::npos)
      continue;
    faults.push_back("a process did not reach its normal end (" + note + ')');
    break;
  }
}

namespace {

void add_problems(findings& found, const std::vector<input_problem>& problems) {
  std::vector<std::string> faults;
  const std::string own_notes = joined(found.notes);  // A DSP's importer states its notices in the trace too.
  for (const input_problem& problem : problems) {
    if (problem.severity != input_problem::level::notice) {
      faults.push_back(problem.message());
    } else if (own_notes.find(problem.cause) == std::string::npos) {
      found.notes.push_back(problem.message());
    }
  }
  found.faults.insert(found.faults.begin(), faults.begin(), faults.end());
}

}  // namespace

findings examine(const std::vector<std::string>& inputs, const question& asked) {
  row_groups groups(asked.keys);
  row_groups names(asked.name_key);
  hindsight known;
  const auto read = [&](const question& now) {
    trace_totals sums(now, groups, names, known);
    const std::vector<input_problem> problems = read_inputs(inputs, sums);
    for (const input_problem& problem : problems) {
      if (problem.severity == input_problem::level::unreadable) throw std::runtime_error(problem.message());
    }
    groups.refuse_unknown_keys();
    names.refuse_unknown_keys();
    findings found = sums.finish();
    add_problems(found, problems);
    return found;
  };
  const bool can_read_again = std::all_of(inputs.begin(), inputs.end(), [](const std::string& path) {
    std::error_code unreadable;
    return std::filesystem::is_regular_file(path, unreadable);
  });

  if (asked.cuts_timeline()) {
    question whole = asked;
    whole.from_ns = whole.to_ns = std::nullopt;
    whole.warm_up_runs = whole.listed_invocations = 0;
    if (asked.warm_up_runs != 0) known.runs.emplace(asked);
    read(whole);
    if (!can_read_again)
      throw std::runtime_error("--from, --to and --warmup take a second reading, which a pipe can't give");
    if (known.runs) known.runs->choose();
    known.needs_second_reading = false;
  }
  findings found = read(asked);
  if (known.needs_second_reading && can_read_again) found = read(asked);
  if (known.needs_second_reading && !can_read_again)
    found.faults.emplace_back(
        "adopted work lacks its invocation's keys: that takes a second reading, which a pipe can't give");
  if (known.runs) {
    found.run_name = known.runs->name();
    found.warm_up = "--warmup leaves out all before run " + std::to_string(asked.warm_up_runs + 1) + " of the " +
                    std::to_string(known.runs->most_runs()) + " of " + found.run_name +
                    (asked.run_name.empty() ? "; --warmup SPAN:N chooses another span" : "");
  }
  const bool has_gaps = std::any_of(found.queues.begin(), found.queues.end(),
                                    [](const found_queue& queue) { return !queue.gaps.empty(); });
  if (asked.explains_gaps && has_gaps && can_read_again) {
    gap_causes causes(found.queues);
    read_inputs(inputs, causes);
  }
  return found;
}

}  // namespace tickline::command
