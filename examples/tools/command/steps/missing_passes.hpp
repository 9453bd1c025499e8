// Most passes of a loop are known only by their totals, so the log has their time as that of the span around them. This
// gives it back to the loops.
#pragma once

#include <unordered_map>

#include "step_figures.hpp"

namespace tickline::command {

class missing_passes {
 public:
  /// `outer` is the row around the loop, and `depth` the number of spans and loops around it.
  void add_total(uint32_t outer, uint32_t loop, uint32_t depth, const loop_total& total);
  void add_logged(uint32_t outer, uint32_t loop, uint64_t ns) {
    passes& own = by_rows_[join_halves(outer, loop)];
    own.logged_count += 1;
    own.logged_ns += ns;
  }
  /// Comes after those two and before all else. `self_times` are the rows' true ones. After a loss of events the totals
  /// also cover spans that the log lacks, so nothing is shared out and no suspect is cleared.
  void finish(row_times self_times, bool has_lost_events);

  /// Whether any are missing of a loop that has no span around it.
  [[nodiscard]] bool has_bare() const { return by_outer_.count(track_work::no_span) != 0; }

  /// Gives each loop its part of the time around it, as over the whole run. Returns whether any got some. Time outside
  /// every span stays where it is, unless `takes_bare`.
  bool share_out(row_times& times, bool takes_bare = false) const;
  /// Moves the time of those loops' first passes to where that of the others is, so that all steps are alike.
  void fold_in(row_times& times) const;
  /// The rows that may have spent most of `ns` which the log has as that row's, the likeliest first.
  [[nodiscard]] std::vector<uint32_t> suspects(uint32_t row, uint64_t ns) const;

 private:
  struct passes {
    uint32_t loop = 0;
    uint32_t depth = 0;
    uint64_t count = 0;
    uint64_t ns = 0;
    uint64_t logged_count = 0;
    uint64_t logged_ns = 0;

    [[nodiscard]] uint64_t missing_ns() const { return ns - logged_ns; }
  };

  std::unordered_map<uint64_t, passes> by_rows_;
  std::map<uint32_t, std::vector<passes>> by_outer_;  // Only those that lack some.
  std::vector<uint32_t> outers_;                      // The outermost first.
  row_times self_times_;
  bool has_lost_events_ = false;
  row_times logged_times_;  // Of each loop's passes, under whichever row.
};

}  // namespace tickline::command
