#include "statistics.hpp"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <numeric>
#include <tickline/report/median.hpp>

namespace tickline::command {
namespace {

/// Runs that agree more closely than this do so by luck, or because the clock is coarse.
constexpr double least_deviation = 0.002;
/// Trimming leaves out one run in so many at each end.
constexpr size_t trimmed_one_in = 5;

using students_t =
    boost::math::students_t_distribution<double,
                                         boost::math::policies::policy<boost::math::policies::promote_double<false>>>;

struct side_estimate {
  double mean;
  double variance;  // Of that mean.
  double count;     // Of the runs that are left.
};

side_estimate estimate_of(std::vector<double> values, double floor, bool trims) {
  for (double& value : values) value = std::log(value + floor);
  std::sort(values.begin(), values.end());
  const auto trimmed = static_cast<std::ptrdiff_t>(trims ? values.size() / trimmed_one_in : 0);
  const auto first = values.begin() + trimmed;
  const auto past = values.end() - trimmed;
  const auto count = static_cast<double>(past - first);
  const double mean = std::accumulate(first, past, 0.0) / count;
  if (values.size() == 1) return {mean, 0, 1};
  std::fill(values.begin(), first, *first);
  std::fill(past, values.end(), past[-1]);
  const double clamped_mean = std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
  double squares = 0;
  for (const double value : values) squares += std::pow(value - clamped_mean, 2);
  return {mean, std::max(squares / (count - 1), std::pow(least_deviation, 2)) / count, count};
}

log_difference difference_of(const side_estimate& before, const side_estimate& after) {
  const double variance = before.variance + after.variance;
  const double runs = before.count + after.count;
  // A single run is taken to vary as much as those of the other side.
  if (std::min(before.count, after.count) == 1) return {after.mean - before.mean, std::sqrt(variance * runs), runs - 2};
  const auto part = [](const side_estimate& side) { return std::pow(side.variance, 2) / (side.count - 1); };
  return {after.mean - before.mean, std::sqrt(variance), std::pow(variance, 2) / (part(before) + part(after))};
}

}  // namespace

double median_of(const std::vector<double>& values) {
  const auto [lower, upper] = detail::middle_values(values);
  return (lower + upper) / 2;
}

std::optional<change_test> change_test::of(const std::vector<double>& before, const std::vector<double>& after,
                                           double floor) {
  if (before.size() + after.size() < 3) return {};
  change_test made;
  for (const bool trims : {false, true}) {
    if (trims && std::min(before.size(), after.size()) < trimmed_one_in) break;
    made.estimates_.push_back(difference_of(estimate_of(before, floor, trims), estimate_of(after, floor, trims)));
  }
  for (const log_difference& each : made.estimates_) {
    const double tail = cdf(students_t(each.degrees_of_freedom), -std::abs(each.difference) / each.standard_error);
    const double chance = 2 * tail * static_cast<double>(made.estimates_.size());
    if (chance >= made.chance_) continue;
    made.chance_ = chance;
    made.rose_ = each.difference > 0;
  }
  return made;
}

std::pair<double, double> change_test::interval(double level) const {
  std::pair<double, double> all(-HUGE_VAL, HUGE_VAL);
  for (const log_difference& each : estimates_) {
    const double tail = level / 2 / static_cast<double>(estimates_.size());
    const double reach = -quantile(students_t(each.degrees_of_freedom), tail) * each.standard_error;
    all = {std::max(all.first, each.difference - reach), std::min(all.second, each.difference + reach)};
  }
  return {100 * std::expm1(std::min(all.first, all.second)), 100 * std::expm1(std::max(all.first, all.second))};
}

}  // namespace tickline::command
