// Whether two sets of runs differ by more than the runs of each set do.
#pragma once

#include <optional>
#include <vector>

namespace tickline::command {

double median_of(const std::vector<double>& values);

/// A t-test of the times' logarithms. Other work on a machine only ever adds time, so the slowest fifth of each side is
/// trimmed, as in Yuen's test: a disturbed run then can't hide a change. Trimming the fastest too would raise false
/// alarms on a machine that has a fast and a slow state.
class change_test {
 public:
  /// Nothing with one run a side. `floor` is added to each time, so that a time of 0 has a logarithm.
  static std::optional<change_test> of(const std::vector<double>& before, const std::vector<double>& after,
                                       double floor);

  /// That noise alone gives such a difference, to either side.
  [[nodiscard]] double chance() const { return chance_; }
  [[nodiscard]] bool rose() const { return difference_ > 0; }
  /// The changes in percent that the runs can't rule out, if a chance of `level` is to be taken.
  [[nodiscard]] std::pair<double, double> interval(double level) const;

 private:
  double difference_ = 0;
  double standard_error_ = 0;
  double degrees_of_freedom_ = 0;
  double chance_ = 1;
};

}  // namespace tickline::command
