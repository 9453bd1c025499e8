// The steps and the rows of two sets of runs, side by side.
#pragma once

#include <cmath>

#include "run_sets.hpp"
#include "statistics.hpp"

namespace tickline::command {

/// One figure in every old run and every new one. It is 0 in a run that lacks its row.
struct measured {
  std::array<std::vector<double>, 2> runs;
  double before = 0;  // These two are medians.
  double after = 0;
  std::optional<change_test> test;  // If there are enough runs.
  bool is_known = true;             // In every run.

  [[nodiscard]] double change() const { return after - before; }
  [[nodiscard]] double percent() const { return after != before ? 100 * change() / before : 0; }
  [[nodiscard]] bool rose_by_more_than(double threshold_percent) const {
    return is_known && after > before * (1 + threshold_percent / 100);
  }

  /// `level` is the chance of a false alarm that is taken.
  [[nodiscard]] bool is_beyond_noise(double level) const {
    return test && test->chance() <= level && (test->rose() ? after > before : after < before);
  }
  /// Other work on a machine only ever adds time, so the fastest runs are the least disturbed.
  [[nodiscard]] bool fastest_rose_by_more_than(double threshold_percent) const;
  /// Even from the slowest old run to the fastest new one.
  [[nodiscard]] bool always_rose_by_more_than(double threshold_percent) const;
};

/// A time by the clock, and what is left of it without the wait for a processor.
struct measured_time {
  measured by_clock;
  measured own;
};

struct compared_row {
  std::string name;
  std::string category;
  std::vector<std::string> values;
  bool on_device = false;
  bool is_wait = false;
  bool is_in_steps = false;  // For most of its self time, in some run.
  bool is_aside = false;  // The time outside spans, where there are spans. Idle threads fill it, so it is in no whole.
  bool is_comparable =
      true;  // Not if it holds the steps, their numbers differ, and a summary can't scale its self time.
  std::array<bool, 2> present{};
  measured count;
  measured total;
  measured self;
  measured own_self;  // Without the wait for a processor.
  measured running;   // These three are known if every run has thread states.
  measured runnable;
  measured sleeping;
  measured p50;
  measured p99;

  [[nodiscard]] bool is_on_both_sides() const { return present[0] && present[1]; }
};

/// Where the runs have different numbers of steps, what each did during its steps is scaled to the same number.
class comparison {
 public:
  /// A figure matters from this share of its whole on.
  static constexpr double least_share = 0.01;

  /// It puts the largest changes of self time first.
  explicit comparison(const run_sets& runs);

  [[nodiscard]] bool matters(const compared_row& row, const measured& time) const;
  /// Whether it is time outside the spans that says nothing, such as the sleep of a shell around the program.
  [[nodiscard]] bool is_only_idle(const compared_row& row) const {
    return row.is_aside && row.running.is_known && std::abs(row.running.change()) < least_share * sums[0].own.before;
  }
  /// Not a number if the whole has hardly changed. With several runs each figure is a median, so the shares may not
  /// add up to 100%.
  [[nodiscard]] double share_of_change(const compared_row& row) const;

  std::array<size_t, 2> run_counts{};
  std::string step_name;
  uint64_t step_count = 0;  // That all runs are scaled to.
  bool is_scaled = false;
  bool has_spans = false;
  bool outlasts_spans = false;
  bool has_estimated_states = false;
  // The wait for a processor is left out of all runs or of none. A saved report knows it only for its rows.
  bool knows_all_waits = true;
  bool knows_rows_waits = true;
  bool ignores_known_waits = false;
  bool is_narrowed = false;    // By --match, which makes the whole the rows that match.
  bool was_preempted = false;  // So much that totals and percentiles, which can't leave that out, say little.
  measured_time step;
  measured_time step_p99;
  measured_time period;  // The wall time for each step.
  measured_time wall;
  measured unscaled_wall;
  measured unscaled_step_count;
  measured_time lifetime;             // The wall time, with the time before the first span and after the last.
  std::array<measured_time, 2> sums;  // The self time of the host, and of the devices.
  std::vector<compared_row> rows;

 private:
  struct run_place {
    size_t side;
    size_t run;
    double scale;
  };

  /// Finds out what all runs have in common.
  void survey(const run_sets& runs);
  void conclude_all(const question& asked);
  void conclude_row(compared_row& row) const;
  void add_whole(const run_figures& run, run_place place);
  void add_row(compared_row& target, const run_row& row, const step_summary& steps, run_place place);
  void conclude(measured& figure) const;
};

}  // namespace tickline::command
