// What diff and compare share: their options, and all that follows once the runs have been read.
#pragma once

#include <set>

#include "gate.hpp"
#include "report/narrowing.hpp"

namespace tickline::command {

struct diff_options {
  /// No command line can hold it. An empty threshold is rather a script's unset variable, and must not open the gate.
  static constexpr std::string_view not_given{"\0", 1};

  std::array<std::string, 2> sides;
  std::vector<std::string> outputs;
  narrowing narrowed;
  std::string threshold{not_given};
  std::string gated;
  bool allows_incomplete = false;

  /// All but the two sides.
  void add_options(std::vector<option>& options);
  /// Throws if an option is wrong, so that no work is done in vain.
  void check(const std::vector<std::string>& inputs) const;
  [[nodiscard]] std::optional<gate_rule> rule() const;
};

class outcome : immovable {
 public:
  /// `level` is the chance of a false alarm that is taken. Throws if there is nothing to compare.
  outcome(const run_sets& runs, const diff_options& given, double level);

  /// Whether more runs would hardly change the verdict or the status.
  [[nodiscard]] bool is_clear() const;
  /// In a few words, for a progress line.
  [[nodiscard]] std::string so_far() const;
  /// Prints or saves it, and returns the exit status.
  [[nodiscard]] int write() const;

  std::string remark;  // It follows the number of runs.

 private:
  void add_remarks(const run_figures& run, std::set<std::string>& topics);
  [[nodiscard]] std::vector<std::string> opening() const;
  [[nodiscard]] std::string json_members() const;
  [[nodiscard]] std::string written_as(const std::string& format) const;

  const diff_options& given_;
  const question& asked_;
  comparison compared_;
  verdict whole_;
  judgement judged_;
  std::vector<std::string> faults_;
  std::string warm_up_;
  table resources_;
  std::vector<std::string> notes_;
};

}  // namespace tickline::command
