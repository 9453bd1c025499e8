// Whether two sets of runs differ by more than the runs of each set do.
#pragma once

#include <optional>
#include <vector>

namespace tickline::command {

double median_of(const std::vector<double>& values);

/// The difference between the mean logarithms of two sets of times.
struct log_difference {
  double difference;
  double standard_error;
  double degrees_of_freedom;
};

class change_test {
 public:
  /// Nothing with one run a side. `floor` is added to each time, so that a time of 0 has a logarithm.
  static std::optional<change_test> of(const std::vector<double>& before, const std::vector<double>& after,
                                       double floor);

  /// That noise alone gives such a difference, to either side.
  [[nodiscard]] double chance() const { return chance_; }
  [[nodiscard]] bool rose() const { return rose_; }
  /// The changes in percent that the runs can't rule out, if a chance of `level` is to be taken.
  [[nodiscard]] std::pair<double, double> interval(double level) const;

 private:
  /// Welch's test has the most power where noise is even, and Yuen's, which trims the extremes, where some runs were
  /// disturbed. From five runs a side both are made, and each gets half of the chance.
  std::vector<log_difference> estimates_;
  double chance_ = 1;
  bool rose_ = false;
};

}  // namespace tickline::command
