#include "comparison.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "report/document.hpp"
#include "saved_summary.hpp"

namespace tickline::command {
namespace {

std::string as_in_csv(const std::string& words) { return trimmed(printable(words)); }

std::vector<std::string> key_of(const run_row& row) {
  std::vector<std::string> texts = {as_in_csv(row.name), as_in_csv(row.category)};
  for (const std::string& value : row.values) texts.push_back(as_in_csv(value));
  return texts;
}

double real(uint64_t value) { return value != report_row::absent ? static_cast<double>(value) : 0; }

void add(measured& figure, size_t side, size_t run, double value) {
  figure.runs[side].resize(larger(figure.runs[side].size(), run + 1));
  figure.runs[side][run] += larger(value, 0.0);
}

/// How much of a row's self time lies among the steps. A summary doesn't say, but a rarer row can't be in each step.
double share_in_steps(const run_row& row, const step_summary& steps) {
  if (row.outside_steps_ns == report_row::absent || row.self_ns == 0) return row.count >= steps.count ? 1 : 0;
  return 1 - smaller(real(row.outside_steps_ns) / real(row.self_ns), 1.0);
}

/// How long other programs held this one up, if no critical path tells. Its own threads may also wait for each other's
/// processors, so this is at most one thread's wait, and at most the time that a single processor would have had left.
double held_up_ns(const activity_findings& activity) {
  uint64_t longest_ns = 0;
  for (const found_thread& thread : activity.threads) longest_ns = larger(longest_ns, thread.times.runnable_ns);
  return real(smaller(longest_ns, activity.elapsed_ns - smaller(activity.elapsed_ns, activity.times.running_ns)));
}

/// The wait for a processor before the first step and after the last, as a mean over the threads that worked then.
double waited_outside_steps_ns(const run_figures& run) {
  double self_ns = 0;
  double runnable_ns = 0;
  for (const run_row& row : run.rows) {
    if (row.is_wait || row.on_device || row.category == untraced_category || row.self_ns == 0) continue;
    self_ns += real(row.outside_steps_ns);
    runnable_ns += real(row.runnable_ns) * real(row.outside_steps_ns) / real(row.self_ns);
  }
  const double elapsed_ns = larger(real(run.found.wall_ns) - real(run.found.step.elapsed_ns), 0.0);
  return self_ns > elapsed_ns ? runnable_ns * elapsed_ns / self_ns : runnable_ns;
}

bool waited_much(const measured_time& time) {
  for (size_t side = 0; side < 2; ++side) {
    for (size_t run = 0; run < time.own.runs[side].size(); ++run) {
      if (time.own.runs[side][run] < 0.95 * time.by_clock.runs[side][run]) return true;
    }
  }
  return false;
}

}  // namespace

bool measured::always_rose_by_more_than(double threshold_percent) const {
  return *std::min_element(runs[1].begin(), runs[1].end()) >
         *std::max_element(runs[0].begin(), runs[0].end()) * (1 + threshold_percent / 100);
}

bool measured::fastest_rose_by_more_than(double threshold_percent) const {
  const auto fastest = [&](size_t side) { return *std::min_element(runs[side].begin(), runs[side].end()); };
  return fastest(1) > fastest(0) * (1 + threshold_percent / 100);
}

comparison::comparison(const run_sets& runs)
    : run_counts{runs.sides[0].size(), runs.sides[1].size()},
      step_name(runs.step_name()),
      step_count(step_name.empty() ? 0 : runs.sides[0][0].found.step.count),
      is_narrowed(!runs.asked().match.pattern().empty()) {
  survey(runs);
  std::map<std::vector<std::string>, size_t> indexes;
  for (size_t side = 0; side < 2; ++side) {
    for (size_t run = 0; run < run_counts[side]; ++run) {
      const run_figures& figures = runs.sides[side][run];
      const run_place place{side, run, step_count != 0 ? real(step_count) / real(figures.found.step.count) : 1};
      is_scaled = is_scaled || place.scale != 1;
      add_whole(figures, place);
      for (const run_row& row : figures.rows) {
        if (!runs.asked().match.accepts(row.name, row.category)) continue;
        const auto [known, is_new] = indexes.emplace(key_of(row), rows.size());
        if (is_new) rows.emplace_back();
        add_row(rows[known->second], row, figures.found.step, place);
      }
    }
  }
  conclude_all(runs.asked());
}

void comparison::survey(const run_sets& runs) {
  const auto has_states = [](const run_row& row) { return row.runnable_ns != report_row::absent; };
  bool knows_some_waits = false;
  for (const std::vector<run_figures>& side : runs.sides) {
    for (const run_figures& run : side) {
      has_spans = has_spans || run.has_spans();
      knows_all_waits = knows_all_waits && run.found.activity.has_states;
      knows_rows_waits = knows_rows_waits && std::any_of(run.rows.begin(), run.rows.end(), has_states);
      knows_some_waits = knows_some_waits || run.found.activity.has_states;
      has_estimated_states = has_estimated_states || run.found.activity.has_estimated_states;
    }
  }
  ignores_known_waits = knows_some_waits && !knows_all_waits;
}

void comparison::conclude_all(const question& asked) {
  // Polling finds a thread's end too late to tell small changes, and --where asks about some spans only.
  if ((has_estimated_states && !outlasts_spans) || !asked.conditions.empty())
    lifetime.by_clock.is_known = lifetime.own.is_known = false;
  for (measured_time* time : {&step, &step_p99, &period, &wall, &lifetime, sums.data(), &sums[1]}) {
    conclude(time->by_clock);
    conclude(time->own);
  }
  was_preempted = was_preempted || waited_much(sums[0]);
  conclude(unscaled_wall);
  conclude(unscaled_step_count);
  for (compared_row& row : rows) conclude_row(row);
  std::stable_sort(rows.begin(), rows.end(), [](const compared_row& left, const compared_row& right) {
    if (left.is_aside != right.is_aside) return right.is_aside;
    return std::abs(left.own_self.change()) > std::abs(right.own_self.change());
  });
}

void comparison::conclude_row(compared_row& row) const {
  conclude(row.count);
  for (const std::vector<double>& counts : row.count.runs) {
    if (std::count(counts.begin(), counts.end(), 0.0) != 0) row.p50.is_known = row.p99.is_known = false;
  }
  for (measured* time :
       {&row.total, &row.self, &row.own_self, &row.p50, &row.p99, &row.running, &row.runnable, &row.sleeping})
    conclude(*time);
  // A row that most runs lack neither came nor went.
  if (row.count.before + row.count.after == 0) row.present = {true, true};
}

void comparison::add_whole(const run_figures& run, run_place place) {
  const findings& found = run.found;
  add(unscaled_wall, place.side, place.run, real(found.wall_ns));
  add(unscaled_step_count, place.side, place.run, real(found.step.count));
  const auto add_time = [&](measured_time& time, bool is_known, double by_clock_ns, double own_ns) {
    add(time.by_clock, place.side, place.run, by_clock_ns);
    add(time.own, place.side, place.run, knows_all_waits ? own_ns : by_clock_ns);
    time.by_clock.is_known = time.own.is_known = time.own.is_known && is_known;
  };
  const step_summary& steps = found.step;
  const step_states states = steps.states.value_or(step_states{0, steps.p50_ns, steps.p99_ns});
  // Steps that overlap also wait at the same time.
  const double runnable_ns =
      real(states.runnable_ns) / larger(1.0, real(steps.total_ns) / (real(steps.elapsed_ns) + 1));
  was_preempted = was_preempted || (knows_rows_waits && real(states.runnable_ns) > 0.05 * real(steps.total_ns));
  add_time(step, step_count != 0, real(steps.p50_ns), real(states.p50_ns));
  add_time(step_p99, step_count != 0 && steps.p99_ns != 0, real(steps.p99_ns), real(states.p99_ns));
  const double count = real(larger<uint64_t>(steps.count, 1));
  add_time(period, step_count != 0 && steps.elapsed_ns != 0, real(steps.elapsed_ns) / count,
           (real(steps.elapsed_ns) - runnable_ns) / count);
  const activity_findings& activity = found.activity;
  const auto add_scaled = [&](measured_time& time, uint64_t ns, double wait_ns) {
    const double by_clock_ns = real(ns) + (place.scale - 1) * real(steps.elapsed_ns);
    add_time(time, ns != 0 && (place.scale == 1 || steps.elapsed_ns != 0), by_clock_ns,
             by_clock_ns - wait_ns - (place.scale - 1) * runnable_ns);
  };
  const double waited_ns = runnable_ns + waited_outside_steps_ns(run);
  add_scaled(wall, found.wall_ns, activity.has_spans ? waited_ns : held_up_ns(activity));
  add_scaled(lifetime, activity.has_spans ? activity.elapsed_ns : 0, larger(waited_ns, held_up_ns(activity)));
  outlasts_spans = outlasts_spans || found.outlasts_spans();
}

void comparison::add_row(compared_row& target, const run_row& row, const step_summary& steps, run_place place) {
  if (!target.present[0] && !target.present[1]) {
    target.name = row.name;
    target.category = row.category;
    target.values = row.values;
  }
  target.on_device = target.on_device || row.on_device;
  target.is_wait = target.is_wait || row.is_wait;
  target.present[place.side] = true;
  const bool joins = target.count.runs[place.side].size() > place.run;
  target.p50.is_known = target.p50.is_known && !joins && row.p50_ns != report_row::absent;
  target.p99.is_known = target.p99.is_known && !joins && row.p99_ns != report_row::absent;

  const double share = share_in_steps(row, steps);
  const double scale = 1 + (place.scale - 1) * share;
  target.is_in_steps = target.is_in_steps || share > 0.5;
  const double steps_ns = real(steps.elapsed_ns != 0 ? steps.elapsed_ns : steps.count * steps.p50_ns);
  const bool holds_steps =
      row.count < steps.count && real(row.max_ns) > 0.9 * steps_ns && row.total_ns / 2 > row.self_ns;
  if (holds_steps && place.scale != 1 && row.outside_steps_ns == report_row::absent) target.is_comparable = false;
  const double held_ns = smaller(real(row.total_ns), real(row.count) * steps_ns);
  const double own_ns = scale * (real(row.self_ns) - (knows_rows_waits ? real(row.runnable_ns) : 0));
  const auto add_here = [&](measured& figure, double value) { add(figure, place.side, place.run, value); };
  add_here(target.count, real(row.count) * (holds_steps ? 1 : scale));
  add_here(target.total, holds_steps ? real(row.total_ns) + (place.scale - 1) * held_ns : scale * real(row.total_ns));
  add_here(target.self, scale * real(row.self_ns));
  add_here(target.own_self, own_ns);
  add_here(target.p50, real(row.p50_ns));
  add_here(target.p99, real(row.p99_ns));
  for (const auto& [state, ns] : {std::pair(&target.running, row.running_ns),
                                  {&target.runnable, row.runnable_ns},
                                  {&target.sleeping, row.sleeping_ns}}) {
    state->is_known = state->is_known && ns != report_row::absent;
    add_here(*state, scale * real(ns));
  }
  target.is_aside = has_spans && row.category == untraced_category;
  if (target.is_aside) return;
  add_here(sums[row.on_device ? 1 : 0].by_clock, scale * real(row.self_ns));
  add_here(sums[row.on_device ? 1 : 0].own, own_ns);
}

void comparison::conclude(measured& figure) const {
  figure.runs[0].resize(run_counts[0]);
  figure.runs[1].resize(run_counts[1]);
  if (!figure.is_known) return;
  figure.before = median_of(figure.runs[0]);
  figure.after = median_of(figure.runs[1]);
  // Beside a time that is a thousand times as long, it doesn't matter how much a short one varies.
  figure.test = change_test::of(figure.runs[0], figure.runs[1], 1 + larger(figure.before, figure.after) / 1000);
}

bool comparison::matters(const compared_row& row, const measured& time) const {
  const measured& whole = sums[row.on_device ? 1 : 0].by_clock;
  if (row.is_aside) return false;
  return row.present[1] ? time.after >= least_share * whole.after : time.before >= least_share * whole.before;
}

double comparison::share_of_change(const compared_row& row) const {
  const measured& whole = sums[row.on_device ? 1 : 0].own;
  const bool changed = std::abs(whole.change()) > least_share * whole.before;
  return changed && !row.is_aside ? 100 * row.own_self.change() / whole.change() : std::nan("");
}

}  // namespace tickline::command
