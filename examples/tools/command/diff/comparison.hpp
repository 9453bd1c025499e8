// The rows of two sets of runs, side by side.
#pragma once

#include <map>

#include "report/document.hpp"
#include "report/findings.hpp"
#include "statistics.hpp"

namespace tickline::command {

/// One figure in every old run and every new one. It is 0 in a run that lacks its row.
struct measured {
  std::array<std::vector<double>, 2> runs;
  double before = 0;  // These two are medians.
  double after = 0;
  std::optional<rank_test> test;  // Of a time, if there are enough runs.

  void conclude(const std::array<size_t, 2>& run_counts) {
    runs[0].resize(run_counts[0]);
    runs[1].resize(run_counts[1]);
    before = median_of(runs[0]);
    after = median_of(runs[1]);
  }

  void conclude_time(const std::array<size_t, 2>& run_counts) {
    conclude(run_counts);
    test = test_ranks(runs[0], runs[1]);
  }

  void add(size_t side, size_t run, uint64_t value) {
    runs[side].resize(larger(runs[side].size(), run + 1));
    runs[side][run] += static_cast<double>(value);
  }

  [[nodiscard]] double change() const { return after - before; }
  [[nodiscard]] double percent() const { return after != before ? 100 * change() / before : 0; }

  /// If the runs only spread more widely, their ranks may fall while their median rises.
  [[nodiscard]] bool is_beyond_noise() const {
    return test && test->chance <= rare_enough && (test->rose ? after > before : after < before);
  }

  [[nodiscard]] bool rose_by_more_than(double threshold_percent) const {
    return before > 0 && percent() > threshold_percent;
  }

  /// Two disturbed old runs can defeat the test, but not a rise that every new run shows. Where the noise is unknown,
  /// the medians decide alone.
  [[nodiscard]] bool surely_rose_by_more_than(double threshold_percent) const {
    const double fastest = *std::min_element(runs[1].begin(), runs[1].end());
    return rose_by_more_than(threshold_percent) &&
           (!test || is_beyond_noise() || fastest > before * (1 + threshold_percent / 100));
  }
};

struct compared_row {
  std::string name;
  std::string category;
  std::vector<std::string> values;
  bool on_device = false;
  std::array<bool, 2> present{};
  measured count;
  measured total;
  measured self;
  measured p50;  // Of no use unless every run has one.
  bool has_p50 = true;

  /// On a busy machine a few interrupted spans swamp a row's sums, but leave its typical span alone.
  [[nodiscard]] bool p50_bears_out(const measured& time) const {
    return has_p50 && p50.is_beyond_noise() && p50.change() * time.change() > 0;
  }

  [[nodiscard]] bool is_on_both_sides() const { return present[0] && present[1]; }
};

class comparison {
 public:
  /// A figure matters from this share of its whole on.
  static constexpr double least_share = 0.01;

  void add_run(size_t side, const findings& found, const name_filter& match) {
    const size_t run = run_counts[side]++;
    for (const found_row& row : found.spans()) {
      if (!match.accepts(row.name, row.category)) continue;
      // As a CSV spells them.
      std::vector<std::string> texts = {printable(row.name), printable(row.category)};
      for (const std::string& value : row.values) texts.push_back(printable(value));
      const auto [place, is_new] = indexes_.emplace(std::move(texts), rows.size());
      if (is_new) rows.push_back({row.name, row.category, row.values, false, {}, {}, {}, {}, {}});
      compared_row& own = rows[place->second];
      own.on_device = own.on_device || row.on_device;
      own.present[side] = true;
      const bool joins = own.count.runs[side].size() > run;
      own.has_p50 = own.has_p50 && !joins && row.cells[column::p50_ns] != report_row::absent;
      own.p50.add(side, run, row.cells[column::p50_ns]);
      own.count.add(side, run, row.cells[column::count]);
      own.total.add(side, run, row.cells[column::total_ns]);
      own.self.add(side, run, row.cells[column::self_ns]);
    }
  }

  /// After the last run. It puts the largest changes of self time first.
  void conclude() {
    for (compared_row& row : rows) {
      row.count.conclude(run_counts);
      row.total.conclude_time(run_counts);
      row.self.conclude_time(run_counts);
      for (const std::vector<double>& counts : row.count.runs)
        row.has_p50 = row.has_p50 && std::count(counts.begin(), counts.end(), 0.0) == 0;
      if (row.has_p50) row.p50.conclude_time(run_counts);
      // A row that most runs lack neither came nor went.
      if (row.count.before + row.count.after == 0) row.present = {true, true};
      const size_t whole = row.on_device ? 1 : 0;
      for (size_t side = 0; side < 2; ++side) {
        for (size_t run = 0; run < run_counts[side]; ++run)
          wholes[whole].add(side, run, static_cast<uint64_t>(row.self.runs[side][run]));
      }
    }
    for (measured& whole : wholes) whole.conclude_time(run_counts);
    std::stable_sort(rows.begin(), rows.end(), [](const compared_row& left, const compared_row& right) {
      return std::abs(left.self.change()) > std::abs(right.self.change());
    });
  }

  [[nodiscard]] bool matters(const compared_row& row, const measured& time) const {
    const measured& whole = wholes[row.on_device ? 1 : 0];
    return row.present[1] ? time.after >= least_share * whole.after : time.before >= least_share * whole.before;
  }

  /// Not a number if the whole has hardly changed. Medians don't add up, so neither need the shares.
  [[nodiscard]] double share_of_change(const compared_row& row) const {
    const measured& whole = wholes[row.on_device ? 1 : 0];
    const bool changed = std::abs(whole.change()) > least_share * whole.before;
    return changed ? 100 * row.self.change() / whole.change() : std::nan("");
  }

  std::array<size_t, 2> run_counts{};
  std::vector<compared_row> rows;
  std::array<measured, 2> wholes;  // The self time of the host, and of the devices.

 private:
  std::map<std::vector<std::string>, size_t> indexes_;
};

}  // namespace tickline::command
