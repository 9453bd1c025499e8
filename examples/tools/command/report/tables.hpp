// Chooses and orders the rows that were found, and lays them out.
#pragma once

#include "document.hpp"
#include "findings.hpp"

namespace tickline::command {

/// The rows point into the findings, which must outlive them and any table that is made of them.
using row_list = std::vector<const found_row*>;

struct row_choice {
  name_filter match;
  std::string order = "self";
  size_t top = SIZE_MAX;
  bool shows_sources = false;
  ceilings peak{};

  /// Throws if the order is not one that there is.
  void check() const;
};

/// The members that a report's JSON and a diff's have alike.
std::string json_lists(const std::vector<std::string>& keys, const std::vector<std::string>& faults,
                       const std::vector<std::string>& notes);

/// A key's column in CSV and JSON, which must not be taken for another.
std::string column_for_key(const std::string& key, const std::vector<std::string>& metrics);

/// The call tree's rows that match, with all inside them and the way to them. `is_way` marks the last.
row_list matching_paths(const std::vector<found_row>& tree, const name_filter& match,
                        std::vector<bool>* is_way = nullptr);

/// What stands between the warnings and the figures.
std::vector<std::string> remarks_on(const findings& found);

/// For a reader. `brief` leaves out corrected times that say nothing.
document shown_report(const findings& found, const row_choice& choice, bool brief);
/// For a program: a summary, with further columns and keys. A CSV takes the first table.
document stored_report(const findings& found, const row_choice& choice, bool for_csv);
/// What `tickline run` ends with.
document device_report(const findings& found);

/// The rows of spans that are chosen, in order.
row_list chosen_spans(const findings& found, const row_choice& choice, std::optional<bool> on_device = {});

}  // namespace tickline::command
