// The rows of two sets of runs, side by side.
#pragma once

#include <map>

#include "report/findings.hpp"
#include "statistics.hpp"

namespace tickline::command {

/// One figure in every old run and every new one. It is 0 in a run that lacks its row.
struct measured {
  std::array<std::vector<double>, 2> runs;
  double before = 0;  // These two are medians.
  double after = 0;
  std::optional<double> chance;  // That noise alone gives such a difference.

  void conclude(const std::array<size_t, 2>& run_counts) {
    runs[0].resize(run_counts[0]);
    runs[1].resize(run_counts[1]);
    before = median_of(runs[0]);
    after = median_of(runs[1]);
    chance = chance_of_noise(runs[0], runs[1]);
  }

  void add(size_t side, size_t run, uint64_t value) {
    runs[side].resize(larger(runs[side].size(), run + 1));
    runs[side][run] += static_cast<double>(value);
  }

  [[nodiscard]] double change() const { return after - before; }
  [[nodiscard]] double percent() const { return after != before ? 100 * change() / before : 0; }
  [[nodiscard]] bool is_beyond_noise() const { return chance.value_or(1) <= rare_enough && after != before; }

  [[nodiscard]] bool rose_by_more_than(double threshold_percent) const {
    return before > 0 && percent() > threshold_percent;
  }

  /// Two disturbed old runs can defeat the test, but not a rise that every new run shows. Where the noise is unknown,
  /// the medians decide alone.
  [[nodiscard]] bool surely_rose_by_more_than(double threshold_percent) const {
    const double fastest = *std::min_element(runs[1].begin(), runs[1].end());
    return rose_by_more_than(threshold_percent) &&
           (!chance || is_beyond_noise() || fastest > before * (1 + threshold_percent / 100));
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
};

class comparison {
 public:
  /// A figure matters from this share of its whole on.
  static constexpr double least_share = 0.01;

  void add_run(size_t side, const findings& found, const name_filter& match) {
    const size_t run = run_counts[side]++;
    for (const found_row& row : found.spans()) {
      if (!match.accepts(row.name, row.category)) continue;
      const auto [place, is_new] = indexes_.emplace(std::tuple(row.name, row.category, row.values), rows.size());
      if (is_new) rows.push_back({row.name, row.category, row.values, false, {}, {}, {}, {}});
      compared_row& own = rows[place->second];
      own.on_device = own.on_device || row.on_device;
      own.present[side] = true;
      own.count.add(side, run, row.cells[column::count]);
      own.total.add(side, run, row.cells[column::total_ns]);
      own.self.add(side, run, row.cells[column::self_ns]);
    }
  }

  /// After the last run. It puts the largest changes of self time first.
  void conclude() {
    for (compared_row& row : rows) {
      for (measured* figure : {&row.count, &row.total, &row.self}) figure->conclude(run_counts);
      // A row that most runs lack neither came nor went.
      if (row.count.before + row.count.after == 0) row.present = {true, true};
      const size_t whole = row.on_device ? 1 : 0;
      for (size_t side = 0; side < 2; ++side) {
        for (size_t run = 0; run < run_counts[side]; ++run)
          wholes[whole].add(side, run, static_cast<uint64_t>(row.self.runs[side][run]));
      }
      net_changes_[whole] += row.self.change();
    }
    for (measured& whole : wholes) whole.conclude(run_counts);
    std::stable_sort(rows.begin(), rows.end(), [](const compared_row& left, const compared_row& right) {
      return std::abs(left.self.change()) > std::abs(right.self.change());
    });
  }

  [[nodiscard]] bool matters(const compared_row& row, const measured& time) const {
    return time.after >= least_share * wholes[row.on_device ? 1 : 0].after;
  }

  /// Not a number if the whole has hardly changed.
  [[nodiscard]] double percent_of_change(const compared_row& row) const {
    const size_t whole = row.on_device ? 1 : 0;
    const bool changed = std::abs(net_changes_[whole]) > least_share * wholes[whole].before;
    return changed ? 100 * row.self.change() / net_changes_[whole] : std::nan("");
  }

  std::array<size_t, 2> run_counts{};
  std::vector<compared_row> rows;
  std::array<measured, 2> wholes;  // The self time of the host, and of the devices.

 private:
  std::map<std::tuple<std::string, std::string, std::vector<std::string>>, size_t> indexes_;
  std::array<double, 2> net_changes_{};
};

}  // namespace tickline::command
