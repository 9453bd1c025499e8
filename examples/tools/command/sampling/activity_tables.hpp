// The sentences and tables in which a report tells of states and samples.
#pragma once

#include "report/document.hpp"
#include "report/findings.hpp"

namespace tickline::command {

/// Whether the rows spent enough of their self time off a processor for the three states to be worth their columns.
bool do_states_matter(const std::vector<const found_row*>& rows);

/// What a row counts for in a table's shares. Idle threads would take most of those, so the time outside spans has none
/// beside spans, and nor has time that is not running beside functions or processors.
std::optional<uint64_t> shared_ns_of(const found_row& row, const activity_findings& found);

/// Empty unless much of the run was spent waiting for a processor.
std::string remark_on_waiting(const findings& found);
/// Which of the figures are estimates, and from what.
std::vector<std::string> remarks_on_estimates(const findings& found, bool stored = false);

/// The hottest functions and the busiest threads, as far as the trace has them. They refer to `found`.
std::vector<table> activity_tables(const activity_findings& found, const name_filter& match, size_t row_limit);

/// On stderr, for a trace that has no spans.
void print_activity_overview(const std::string& path);

}  // namespace tickline::command
