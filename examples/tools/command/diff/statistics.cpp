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
/// So few runs can't show whether one side varies more than the other, so both are taken to vary alike.
constexpr size_t pooled_limit = 5;

using students_t =
    boost::math::students_t_distribution<double,
                                         boost::math::policies::policy<boost::math::policies::promote_double<false>>>;

struct side_estimate {
  double mean;
  double squares;  // Of the deviations, with the trimmed runs taken for the slowest that is left.
  double count;    // Of the runs that are left.

  [[nodiscard]] double variance_of_mean() const {
    return std::max(squares / (count - 1), std::pow(least_deviation, 2)) / count;
  }
};

side_estimate estimate_of(std::vector<double> values, double floor) {
  for (double& value : values) value = std::log(value + floor);
  std::sort(values.begin(), values.end());
  const auto past = values.end() - static_cast<std::ptrdiff_t>(values.size() / 5);
  side_estimate made{0, 0, static_cast<double>(past - values.begin())};
  made.mean = std::accumulate(values.begin(), past, 0.0) / made.count;
  std::fill(past, values.end(), past[-1]);
  const double clamped_mean = std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
  for (const double value : values) made.squares += std::pow(value - clamped_mean, 2);
  return made;
}

}  // namespace

double median_of(const std::vector<double>& values) {
  const auto [lower, upper] = detail::middle_values(values);
  return (lower + upper) / 2;
}

std::optional<change_test> change_test::of(const std::vector<double>& before, const std::vector<double>& after,
                                           double floor) {
  if (before.size() + after.size() < 3) return {};
  const side_estimate old_side = estimate_of(before, floor);
  const side_estimate new_side = estimate_of(after, floor);
  change_test made;
  made.difference_ = new_side.mean - old_side.mean;
  if (std::min(before.size(), after.size()) <= pooled_limit) {
    made.degrees_of_freedom_ = old_side.count + new_side.count - 2;
    const double deviation = std::sqrt((old_side.squares + new_side.squares) / made.degrees_of_freedom_);
    made.standard_error_ = std::max(deviation, least_deviation) * std::sqrt(1 / old_side.count + 1 / new_side.count);
  } else {
    const auto part = [](const side_estimate& side) { return std::pow(side.variance_of_mean(), 2) / (side.count - 1); };
    made.standard_error_ = std::sqrt(old_side.variance_of_mean() + new_side.variance_of_mean());
    made.degrees_of_freedom_ = std::pow(made.standard_error_, 4) / (part(old_side) + part(new_side));
  }
  made.chance_ = 2 * cdf(students_t(made.degrees_of_freedom_), -std::abs(made.difference_) / made.standard_error_);
  return made;
}

std::pair<double, double> change_test::interval(double level) const {
  const double reach = -quantile(students_t(degrees_of_freedom_), level / 2) * standard_error_;
  return {100 * std::expm1(difference_ - reach), 100 * std::expm1(difference_ + reach)};
}

}  // namespace tickline::command
