// Puts what was joined into a report's rows.
#pragma once

#include "report/findings.hpp"
#include "span_activity.hpp"

namespace tickline::command {

struct row_context {
  struct track_names {
    std::string thread;  // As --by gives them.
    std::string process;
  };

  std::vector<track_names> tracks;  // By the report's index.
  time_window window;               // For the threads of processes that have no spans.
  bool lists_untraced_time = true;
};

/// Gives the rows their states, adds those of `(no span)`, and splits them by the keys `function` and `processor`.
void add_activity_to_rows(const span_activity& joined, const row_context& context, findings& found);

/// The keys that the activity gives to rows whose spans have no argument of that name.
std::vector<std::string> keys_of(const span_activity& joined);

}  // namespace tickline::command
