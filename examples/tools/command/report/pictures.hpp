// The call tree as stacks and as a flame graph, and the spread of durations.
#pragma once

#include "tables.hpp"

namespace tickline::command {

/// A line for each call path: its names joined by ";", and its self time in nanoseconds.
std::string folded_stacks(const findings& found, const name_filter& match);

/// For document::html_opening. It is empty if there are no steps.
std::string step_plot(const step_summary& step);

/// For document::html_figures.
std::string html_figures(const findings& found, const row_choice& choice);

}  // namespace tickline::command
