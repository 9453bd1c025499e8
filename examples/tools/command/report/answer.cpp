#include "answer.hpp"

#include <cmath>
#include <tickline/output/json_list.hpp>

#include "row_table.hpp"

namespace tickline::command {
namespace {

constexpr size_t named_limit = 3;

uint64_t time_of(const found_row& row) { return row.cells[column::time_ns]; }

/// What the critical path's parts are shares of.
uint64_t whole_path_ns(const findings& found) { return found.step.name.empty() ? found.wall_ns : found.step.total_ns; }

std::string label_of(const found_row& row, const findings& found) {
  const std::string pairs = pairs_of(found.keys, row.values);
  return row.label() + (pairs.empty() ? "" : " [" + pairs + ']') +
         (row.on_device && row.row_id != 0 ? " on the device" : "");
}

/// With three digits, or with all that stand before the point.
std::string rate_of(uint64_t count, uint64_t ns) {
  const double rate = 1e9 * static_cast<double>(count) / static_cast<double>(larger<uint64_t>(ns, 1));
  uint32_t decimals = 0;
  while (decimals < 9 && rate * std::pow(10, decimals) < 99.95) ++decimals;
  return decimal(static_cast<uint64_t>(std::llround(rate * std::pow(10, decimals))), decimals);
}

std::string wall_sentence(const findings& found) {
  const bool is_noticeable = found.outside_spans_ns >= found.wall_ns / 200;
  const bool is_bound = found.lacks_bare_passes;
  const std::string whole = "The program ran for " + rounded(found.activity.elapsed_ns) +
                            (is_bound ? ". The spans stretch over " : ". The spans lie within ");
  return (found.outlasts_spans() ? whole : "The run took ") + (is_bound ? "at least " : "") + rounded(found.wall_ns) +
         (is_noticeable ? (is_bound ? ", of which about " : ", of which ") + rounded(found.outside_spans_ns) + " (" +
                              percent_of(found.outside_spans_ns, found.wall_ns) + ") was outside every span."
                        : ".");
}

std::string step_sentence(const step_summary& step) {
  if (step.name.empty()) return "No span is clearly the step that repeats; --step SPAN names one.";
  return "Each " + step.name + " span is a step. There were " + std::to_string(step.count) + ", at " +
         rate_of(step.count, step.elapsed_ns) + " a second, with a median of " + rounded(step.p50_ns) + ", a p99 of " +
         rounded(step.p99_ns) + " and a maximum of " + rounded(step.max_ns) + '.';
}

/// A wait only passes on the delay of other work, so waits are named only if no such work shows.
std::vector<std::string> slow_rows(const findings& found) {
  const uint64_t extra_ns = found.step.slow_extra_ns;
  uint64_t work_ns = 0;
  for (const found_row& row : found.slow_steps) work_ns += row.is_wait ? 0 : time_of(row);
  std::vector<std::string> named;
  for (const found_row& row : found.slow_steps) {
    if (named.size() == named_limit || (!named.empty() && time_of(row) < extra_ns / 10)) break;
    if (!row.is_wait || work_ns < extra_ns / 2)
      named.push_back(label_of(row, found) + " (+" + rounded(time_of(row)) + ')');
  }
  return named;
}

std::string slow_states(const step_summary& step) {
  const char* const states[] = {"running", "waiting for a processor", "asleep"};
  std::vector<std::string> named;
  for (size_t index = 0; step.states && index < std::size(states); ++index) {
    const int64_t ns = step.states->slow_extra_ns[index];
    if (ns > static_cast<int64_t>(step.slow_extra_ns / 10))
      named.push_back(rounded(static_cast<uint64_t>(ns)) + " more " + states[index]);
  }
  return named.empty() ? "" : " Their critical path spent " + listed_in_words(named) + '.';
}

std::string slow_sentence(const findings& found) {
  const step_summary& step = found.step;
  if (step.slow_count == 0) return {};
  const std::string slowest =
      step.slow_count == 1 ? "The slowest step" : "The slowest " + counted(step.slow_count, "step");
  if (step.slow_extra_ns < step.p50_ns / 50) return slowest + " took less than 2% longer than the median step.";
  std::string rows = listed_in_words(slow_rows(found));
  if (!rows.empty() && time_of(found.slow_steps[0]) > step.slow_extra_ns / 10 * 11) rows += ", and less elsewhere";
  return slowest + (step.slow_count == 1 ? " took " : " took an average of ") + rounded(step.slow_extra_ns) +
         " more than the median step" + (rows.empty() ? "" : ", with more time in " + rows) + '.' + slow_states(step);
}

std::string path_sentence(const findings& found) {
  std::vector<std::string> named;
  for (const found_row& row : found.critical_path) {
    if (named.size() == named_limit || (!named.empty() && time_of(row) < whole_path_ns(found) / 20)) break;
    named.push_back((row.is_wait ? "the wait in " : "") + label_of(row, found) + " (" +
                    percent_of(time_of(row), whole_path_ns(found)) + ')');
  }
  if (named.empty()) return {};
  return std::string(found.step.name.empty() ? "To shorten the run" : "To shorten a step") +
         ", speed up the largest parts of its critical path: " + listed_in_words(named) + '.';
}

std::string late_sentence(const late_thread& late, const step_summary& step) {
  const bool was_preempted = late.states.runnable_ns > late.delay_ns / 10;
  return "At " + late.barrier + ", thread " + late.thread + " came last in " + std::to_string(late.count) + " of " +
         counted(late.meetings, "meeting") + ", and kept others waiting for " + rounded(late.delay_ns) + " (" +
         percent_of(late.delay_ns, step.covered_ns) + " of the " + (step.name.empty() ? "run)." : "steps' time).") +
         (late.work.empty()
              ? ""
              : " It was in " + late.work + " for " + percent_of(late.work_ns, late.delay_ns) + " of that") +
         (was_preempted ? ", and waiting for a processor for " + percent_of(late.states.runnable_ns, late.delay_ns)
                        : "") +
         (late.work.empty() ? "" : ".");
}

table table_of(const findings& found, const std::vector<found_row>& all, const row_choice& choice, bool stored,
               bool is_path) {
  const size_t shown_limit = is_path ? 10 : 5;
  const uint64_t whole_ns = is_path ? whole_path_ns(found) : found.step.slow_extra_ns;
  row_list rows;
  for (const found_row& row : all) {
    if (choice.match.accepts(row.name, row.category) && (stored || time_of(row) >= whole_ns / 200))
      rows.push_back(&row);
  }
  const size_t count = rows.size();
  rows.resize(smaller(count, stored ? choice.top : smaller(choice.top, shown_limit)));
  row_table listed(found, 0, rows);
  listed.made.left_out = count - rows.size();
  listed.add_label();
  const auto add_time = [&](const std::string& key, const std::string& heading, uint64_t divisor) {
    listed.add(key, heading, [divisor](const found_row& row) { return cell::of(time_of(row) / divisor, unit::ns); });
    listed.made.columns.back().always_shown = true;
  };
  if (is_path && !stored) {
    listed.add("", "share", [whole_ns](const found_row& row) {
      return cell::of_percent(100 * static_cast<double>(time_of(row)) / static_cast<double>(whole_ns));
    });
    listed.made.columns.back().always_shown = listed.made.columns.back().has_bars = true;
    if (!found.step.name.empty() && found.step.count > 1) add_time("", "a step", found.step.count);
  }
  add_time(is_path ? "time_ns" : "extra_ns", is_path ? "in all" : "extra self time", 1);
  listed.add_category();
  listed.add_keys();
  listed.made.key = is_path ? "critical_path" : "slow_steps";
  return listed.made;
}

}  // namespace

std::vector<std::string> answer_of(const findings& found) {
  constexpr size_t late_limit = 2;
  if (found.wall_ns == 0) return {};
  if (found.step.count == 0) return {wall_sentence(found)};
  std::vector<std::string> lines = {wall_sentence(found), step_sentence(found.step), slow_sentence(found),
                                    path_sentence(found)};
  for (size_t index = 0; index < smaller(found.late_threads.size(), late_limit); ++index) {
    const late_thread& late = found.late_threads[index];
    if (late.delay_ns >= found.step.covered_ns / 100) lines.push_back(late_sentence(late, found.step));
  }
  lines.erase(std::remove(lines.begin(), lines.end(), ""), lines.end());
  return lines;
}

std::vector<table> step_tables(const findings& found, const row_choice& choice, bool stored) {
  table path = table_of(found, found.critical_path, choice, stored, true);
  path.title = found.step.name.empty() ? "Critical path of the run" : "Critical path of the steps";
  table slow = table_of(found, found.slow_steps, choice, stored, false);
  slow.title = "Where slow steps spent their extra time";
  if (stored) return {slow, path};
  // On one thread the run's path would repeat the spans, and steps that are even have nothing to explain.
  const auto is_self_time = [](const found_row& row) {
    return row.row_id == 0 || time_of(row) == row.cells[column::self_ns];
  };
  if (found.step.name.empty() && found.critical_path.size() >= found.spans().size() &&
      std::all_of(found.critical_path.begin(), found.critical_path.end(), is_self_time))
    path.row_count = 0;
  if (found.step.slow_extra_ns < found.step.p50_ns / 50) slow.row_count = 0;
  return {path, slow};
}

std::string step_json_members(const findings& found) {
  const auto member = [](const char* key, uint64_t value) {
    return ",\"" + std::string(key) + "\":" + std::to_string(value);
  };
  const step_summary& step = found.step;
  std::string run = member("wall_ns", found.wall_ns) + member("outside_spans_ns", found.outside_spans_ns);
  if (step.name.empty()) return run;
  return run + R"(,"step":{"name":)" + json_list::quoted(step.name) + member("count", step.count) +
         member("p50_ns", step.p50_ns) + member("p99_ns", step.p99_ns) + member("max_ns", step.max_ns) +
         member("elapsed_ns", step.elapsed_ns) + '}';
}

}  // namespace tickline::command
