// Reads the rows of spans back from a summary or a report, in JSON or CSV.
#pragma once

#include "report/findings.hpp"

namespace tickline::command {

/// Without the spaces around it, which a CSV doesn't keep.
inline std::string trimmed(const std::string& cell) {
  const size_t first = cell.find_first_not_of(" \t");
  return first != std::string::npos ? cell.substr(first, cell.find_last_not_of(" \t") - first + 1) : "";
}

/// Nothing if the file is no summary. The rows have only their counts, totals, self times and percentiles. Throws if
/// one is malformed, or if the summary can't answer what is asked.
std::optional<findings> read_summary(const std::string& path, const question& asked);

}  // namespace tickline::command
