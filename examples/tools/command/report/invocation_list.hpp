// Chooses the invocations that a report lists, without holding the others.
#pragma once

#include <algorithm>

#include "findings.hpp"

namespace tickline::command {

class invocation_list {
 public:
  explicit invocation_list(const question& asked) : asked_(asked) {}

  /// Takes each row in turn: an invocation, and then its stages.
  bool wants(const report_row& row) {
    if (row.depth != 0) return is_open_;
    end_invocation();
    // Without a pattern, one that comes too late to be listed needs only to be counted.
    is_open_ = !asked_.match.pattern().empty() || listed_.size() < asked_.listed_invocations ||
               (!asked_.invocation_order.empty() && asked_.listed_invocations != 0);
    if (is_open_) listed_.emplace_back();
    count_ += is_open_ ? 0 : 1;
    return is_open_;
  }

  found_row& add() { return listed_.back().emplace_back(); }

  void finish(findings& found) {
    end_invocation();
    keep_first();
    found.unlisted_invocations += count_ - listed_.size();
    std::vector<found_row>& rows = found.tables[static_cast<size_t>(report_table::invocations)];
    for (std::vector<found_row>& each : listed_) std::move(each.begin(), each.end(), std::back_inserter(rows));
  }

 private:
  using invocation = std::vector<found_row>;

  void end_invocation() {
    if (!std::exchange(is_open_, false)) return;
    const auto matches = [&](const found_row& row) { return asked_.match.accepts(row.name, row.category); };
    if (std::none_of(listed_.back().begin(), listed_.back().end(), matches)) return listed_.pop_back();
    ++count_;
    if (listed_.size() / 2 > asked_.listed_invocations) keep_first();
  }

  /// An invocation ran once, so all the orders by a duration are one. Its work stands for its self time.
  void keep_first() {
    const std::string& order = asked_.invocation_order;
    const column::id figure = order == "self" ? column::work_ns : column::time_ns;
    if (!order.empty() && order != "count") {
      std::stable_sort(listed_.begin(), listed_.end(), [&](const invocation& left, const invocation& right) {
        return order == "name" ? left[0].name < right[0].name : left[0].cells[figure] > right[0].cells[figure];
      });
    }
    listed_.resize(smaller(listed_.size(), asked_.listed_invocations));
  }

  const question& asked_;
  std::vector<invocation> listed_;
  size_t count_ = 0;  // Of those that match.
  bool is_open_ = false;
};

}  // namespace tickline::command
