// The few sentences that a report opens with, and the two tables behind them.
#pragma once

#include "tables.hpp"

namespace tickline::command {

std::vector<std::string> answer_of(const findings& found);

/// The critical path, and what the slow steps did more of. `stored` gives every row, and the columns for a program.
std::vector<table> step_tables(const findings& found, const row_choice& choice, bool stored);

/// `wall_ns` and `step`, each after a comma.
std::string step_json_members(const findings& found);

}  // namespace tickline::command
