#include "findings.hpp"

#include "device_tables.hpp"
#include "gap_causes.hpp"
#include "input.hpp"
#include "trace_totals.hpp"

namespace tickline::command {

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

input_options options_for(const question& asked) {
  input_options options;
  options.renames = asked.renames;
  options.merges_changing_names = true;
  std::vector<std::string> keys = asked.keys;
  keys.insert(keys.end(), asked.name_key.begin(), asked.name_key.end());
  for (const condition& each : asked.conditions) keys.push_back(each.key);
  options.names_launchers = std::count(keys.begin(), keys.end(), "launched_by") != 0;
  return options;
}

/// Reads the inputs as often as the question takes. Most take one reading.
class examination {
 public:
  struct lost_part {};

  examination(trace_inputs& inputs, const question& asked, bool allows_parts) : asked_(asked), inputs_(inputs) {
    known_.allows_parts = allows_parts;
  }

  findings make() {
    if (asked_.cuts_timeline()) survey();
    findings found = add_up();
    if (groups_.settle_shapes() || known_.needs_second_reading) found = add_up();
    add_device_notes(found);
    add_problems(found, inputs_.problems());
    found.warm_up_name = warm_up_name_;
    found.warm_up = warm_up_;
    const bool has_gaps = std::any_of(found.queues.begin(), found.queues.end(),
                                      [](const found_queue& queue) { return !queue.gaps.empty(); });
    if (asked_.explains_gaps && has_gaps) {
      gap_causes causes(found.queues);
      inputs_.give(causes);
    }
    return found;
  }

 private:
  void read(trace_totals& sums) {
    inputs_.give(sums);
    if (sums.has_lost_part()) throw lost_part();
    for (const input_problem& problem : inputs_.problems()) {
      if (problem.severity == input_problem::level::unreadable) throw std::runtime_error(problem.message());
    }
    sums.find_repeats();
  }

  void survey() {
    trace_totals sums(asked_, groups_, names_, known_, trace_totals::purpose::survey);
    read(sums);
    known_.needs_second_reading = false;
    if (asked_.warm_up_steps == 0) return;
    const span_name& counted_span = sums.find_warm_up();
    const bool was_found = asked_.warm_up_name.empty() && asked_.step_name.empty();
    warm_up_name_ = counted_span.name;
    warm_up_ = "--warmup leaves out all before " + warm_up_name_ + " number " +
               std::to_string(asked_.warm_up_steps + 1) + " of " + std::to_string(counted_span.count) +
               (was_found ? "; --warmup SPAN:N chooses another span" : "");
  }

  findings add_up() {
    trace_totals sums(asked_, groups_, names_, known_);
    read(sums);
    sums.refuse_unknown_keys();
    return sums.finish();
  }

  const question& asked_;
  trace_inputs& inputs_;
  row_groups groups_{asked_.keys, asked_.conditions};
  row_groups names_{asked_.name_key};
  hindsight known_;
  std::string warm_up_name_;
  std::string warm_up_;
};

}  // namespace

findings examine(const std::vector<std::string>& inputs, const question& asked) {
  trace_inputs loaded(inputs, options_for(asked));
  try {
    return examination(loaded, asked, true).make();
  } catch (const examination::lost_part&) {
    return examination(loaded, asked, false).make();
  }
}

}  // namespace tickline::command
