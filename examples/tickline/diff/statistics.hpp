// Whether two sets of runs differ by more than the runs of each set do.
#pragma once

#include <bitset>
#include <cmath>
#include <numeric>
#include <optional>
#include <tickline/report/median.hpp>

namespace tickline::command {

/// With fewer on either side, no order of the runs is rare enough.
constexpr size_t least_runs = 4;
constexpr double rare_enough = 0.05;

inline double median_of(const std::vector<double>& values) {
  const auto [lower, upper] = detail::middle_values(values);
  return (lower + upper) / 2;
}

/// Equal values share their ranks.
inline std::vector<double> ranks_of(const std::vector<double>& values, double highest) {
  std::vector<double> sorted = values;
  std::sort(sorted.begin(), sorted.end());
  std::vector<double> ranks;
  for (const double value : values) {
    const auto [first, past] = std::equal_range(sorted.begin(), sorted.end(), value);
    ranks.push_back(std::min(highest, static_cast<double>((first - sorted.begin()) + (past - sorted.begin()) + 1) / 2));
  }
  return ranks;
}

/// The share of all ways to pick `count` ranks whose sum is as far to one side as that of the first `count`.
inline double tail_of(const std::vector<double>& ranks, size_t count) {
  constexpr size_t counted_limit = 12;
  const double sum = std::accumulate(ranks.begin(), ranks.begin() + static_cast<std::ptrdiff_t>(count), 0.0);
  if (ranks.size() > counted_limit) {
    const auto all = static_cast<double>(ranks.size());
    const auto picked = static_cast<double>(count);
    const double mean = std::accumulate(ranks.begin(), ranks.end(), 0.0) / all;
    double squares = 0;
    for (const double rank : ranks) squares += (rank - mean) * (rank - mean);
    const double variance = squares * picked * (all - picked) / all / (all - 1);
    return variance > 0 ? std::erfc((std::abs(sum - picked * mean) - 0.5) / std::sqrt(2 * variance)) / 2 : 1;
  }
  double ways = 0;
  double as_low = 0;
  double as_high = 0;
  for (unsigned picks = 0; picks < 1U << ranks.size(); ++picks) {
    if (std::bitset<counted_limit>(picks).count() != count) continue;
    double other = 0;
    for (size_t index = 0; index < ranks.size(); ++index) other += (picks >> index & 1U) != 0 ? ranks[index] : 0;
    ways += 1;
    as_low += other <= sum ? 1 : 0;
    as_high += other >= sum ? 1 : 0;
  }
  return std::min(as_low, as_high) / ways;
}

/// The two-sided p of a rank-sum test. Other work on a machine only ever adds time, so from five runs a side the
/// slowest runs share one rank: a single disturbed run then can't hide a change, as it does from Mann and Whitney's
/// test.
inline std::optional<double> chance_of_noise(const std::vector<double>& before, const std::vector<double>& after) {
  const size_t fewer = std::min(before.size(), after.size());
  if (fewer < least_runs) return {};
  std::vector<double> all = before;
  all.insert(all.end(), after.begin(), after.end());
  const auto highest = static_cast<double>(fewer > least_runs ? all.size() - fewer : all.size());
  return std::min(1.0, 2 * tail_of(ranks_of(all, highest), before.size()));
}

}  // namespace tickline::command
