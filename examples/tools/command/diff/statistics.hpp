// Whether two sets of runs differ by more than the runs of each set do.
#pragma once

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

/// Twice each value's rank, which is whole even where equal values share theirs.
inline std::vector<size_t> doubled_ranks_of(const std::vector<double>& values, size_t highest) {
  std::vector<double> sorted = values;
  std::sort(sorted.begin(), sorted.end());
  std::vector<size_t> ranks;
  for (const double value : values) {
    const auto [first, past] = std::equal_range(sorted.begin(), sorted.end(), value);
    ranks.push_back(std::min(2 * highest, static_cast<size_t>((first - sorted.begin()) + (past - sorted.begin()) + 1)));
  }
  return ranks;
}

/// The share of all ways to pick `count` ranks whose sum is as far to one side as `sum`.
inline double counted_tail(const std::vector<size_t>& ranks, size_t count, size_t sum, size_t largest_sum) {
  std::vector<std::vector<double>> ways(count + 1, std::vector<double>(largest_sum + 1));  // By picks and their sum.
  ways[0][0] = 1;
  for (const size_t rank : ranks) {
    for (size_t picks = count; picks > 0; --picks) {
      for (size_t total = rank; total <= largest_sum / count * picks; ++total)
        ways[picks][total] += ways[picks - 1][total - rank];
    }
  }
  const auto own = ways[count].begin() + static_cast<std::ptrdiff_t>(sum);
  const double lower = std::accumulate(ways[count].begin(), own, 0.0);
  const double higher = std::accumulate(own + 1, ways[count].end(), 0.0);
  return (std::min(lower, higher) + *own) / (lower + *own + higher);
}

/// The same, if the sums were normally distributed.
inline double estimated_tail(const std::vector<size_t>& ranks, size_t count, size_t sum) {
  const auto all = static_cast<double>(ranks.size());
  const auto picked = static_cast<double>(count);
  const double mean = static_cast<double>(std::accumulate(ranks.begin(), ranks.end(), size_t{0})) / all;
  double squares = 0;
  for (const size_t rank : ranks) squares += std::pow(static_cast<double>(rank) - mean, 2);
  const double variance = squares * picked * (all - picked) / all / (all - 1);
  const double distance = std::abs(static_cast<double>(sum) - picked * mean) - 1;
  return variance > 0 ? std::erfc(distance / std::sqrt(2 * variance)) / 2 : 1;
}

struct rank_test {
  double chance;  // That noise alone gives such a difference, to either side.
  bool rose;
};

/// Other work on a machine only ever adds time, so from five runs a side the slowest runs share one rank: a single
/// disturbed run then can't hide a change, as it does from Mann and Whitney's test.
inline std::optional<rank_test> test_ranks(const std::vector<double>& before, const std::vector<double>& after) {
  constexpr double step_limit = 4e6;
  const bool picks_old = before.size() <= after.size();
  std::vector<double> all = picks_old ? before : after;
  const size_t fewer = all.size();
  if (fewer < least_runs) return {};
  for (const double value : picks_old ? after : before) all.push_back(value);
  const size_t highest = fewer > least_runs ? all.size() - fewer : all.size();
  const std::vector<size_t> ranks = doubled_ranks_of(all, highest);
  const size_t sum = std::accumulate(ranks.begin(), ranks.begin() + static_cast<std::ptrdiff_t>(fewer), size_t{0});
  const size_t largest_sum = 2 * highest * fewer;
  const double steps = static_cast<double>(all.size() * fewer) * static_cast<double>(largest_sum);
  const double tail =
      steps <= step_limit ? counted_tail(ranks, fewer, sum, largest_sum) : estimated_tail(ranks, fewer, sum);
  const bool picked_are_low = sum * all.size() < fewer * std::accumulate(ranks.begin(), ranks.end(), size_t{0});
  return rank_test{std::min(1.0, 2 * tail), picked_are_low == picks_old};
}

}  // namespace tickline::command
