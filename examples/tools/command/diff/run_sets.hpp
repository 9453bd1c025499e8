// The old runs and the new ones, read on all cores, and all with the same step.
#pragma once

#include <algorithm>

#include "report/findings.hpp"

namespace tickline::command {

/// What a diff needs of a row.
struct run_row {
  std::string name;
  std::string category;
  std::vector<std::string> values;
  bool on_device;
  bool is_wait;
  uint64_t count;
  uint64_t total_ns;
  uint64_t self_ns;
  uint64_t p50_ns;  // These and the rest may be report_row::absent.
  uint64_t p99_ns;
  uint64_t max_ns;
  uint64_t outside_steps_ns;
  uint64_t running_ns;
  uint64_t runnable_ns;
  uint64_t sleeping_ns;
};

struct run_figures {
  std::string path;
  std::string name;  // For messages.
  bool is_summary = false;
  std::vector<run_row> rows;
  findings found;  // Without its tables.

  [[nodiscard]] bool has_spans() const {
    return std::any_of(rows.begin(), rows.end(), [](const run_row& row) { return row.category != untraced_category; });
  }
};

class run_sets {
 public:
  explicit run_sets(question asked);

  void add(size_t side, const std::string& path, const std::string& name);
  /// Reads those that have been added since the last call. Throws if one can't be read, or lacks a step that was named.
  void read();

  [[nodiscard]] const question& asked() const { return asked_; }
  /// Empty unless every run has it.
  [[nodiscard]] const std::string& step_name() const { return step_name_; }

  std::array<std::vector<run_figures>, 2> sides;

 private:
  void refuse_two_kinds() const;
  void choose_step();

  question asked_;
  const bool step_was_named_;
  std::array<size_t, 2> read_counts_{};
  std::string step_name_;
};

/// The sentence, with the run's name before it unless it has that.
std::string in_run(const std::string& name, const std::string& sentence);

}  // namespace tickline::command
