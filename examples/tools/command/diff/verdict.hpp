// Whether the new runs are faster or slower than the old, as a whole and row by row.
#pragma once

#include "comparison.hpp"
#include "report/document.hpp"

namespace tickline::command {

/// One of the figures that stand for the whole.
struct whole_figure {
  std::string subject;  // Such as "The median step".
  const measured_time* time;
};

struct verdict {
  enum class answer { faster, slower, unchanged, undecided };

  /// The chance of a false alarm that is taken for the whole.
  static constexpr double usual_level = 0.01;

  /// `margin_percent` is the largest change that may hide in a verdict of "unchanged".
  verdict(const comparison& compared, double margin_percent, double chance);

  [[nodiscard]] const char* word() const;
  [[nodiscard]] tone mood() const;
  /// The verdict, by how much and with what confidence.
  [[nodiscard]] std::string headline() const;
  /// The other figures for the whole, and the rows that explain a change.
  [[nodiscard]] std::vector<std::string> details(const std::vector<std::string>& keys) const;
  /// How many runs it would take to tell a change of that figure from noise.
  [[nodiscard]] std::string remedy(const measured& time) const;

  const comparison& runs;
  double level;
  std::vector<whole_figure> wholes;  // The most telling first.
  size_t deciding = 0;               // Of those.
  answer found = answer::undecided;
};

/// Empty for a row that can't be told from an unchanged one.
cell verdict_on(const compared_row& row, const comparison& compared);

uint64_t whole_of(double value);
/// "from 1.00 ms to 1.50 ms (+50.0%)".
std::string from_and_to(const measured& time);
std::string label_of(const compared_row& row, const std::vector<std::string>& keys);

}  // namespace tickline::command
