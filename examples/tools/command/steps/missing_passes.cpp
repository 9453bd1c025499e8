#include "missing_passes.hpp"

#include <algorithm>
#include <set>

namespace tickline::command {

void missing_passes::add_total(uint32_t outer, uint32_t loop, uint32_t depth, const loop_total& total) {
  passes& own = by_rows_[join_halves(outer, loop)];
  own.depth = larger(own.depth, depth);
  own.count += total.count;
  own.ns += total.total_ns;
}

void missing_passes::finish(row_times self_times, bool has_lost_events) {
  has_lost_events_ = has_lost_events;
  self_times_ = std::move(self_times);
  std::map<uint32_t, uint32_t> depths;
  for (auto [rows, own] : std::map(by_rows_.begin(), by_rows_.end())) {
    const uint32_t outer = high_half(rows);
    own.loop = low_half(rows);
    logged_times_.add(own.loop, own.logged_ns);
    if (own.count <= own.logged_count || own.ns <= own.logged_ns || outer == own.loop) continue;
    by_outer_[outer].push_back(own);
    depths[outer] = larger(depths[outer], own.depth);
  }
  for (const auto& [outer, depth] : depths) outers_.push_back(outer);
  std::stable_sort(outers_.begin(), outers_.end(),
                   [&](uint32_t left, uint32_t right) { return depths[left] < depths[right]; });
}

bool missing_passes::share_out(row_times& times, bool takes_bare) const {
  if (has_lost_events_) return false;
  bool has_moved = false;
  for (const uint32_t outer : outers_) {
    const uint64_t given_ns = times.of(outer);
    if (given_ns == 0 || (outer == track_work::no_span && !takes_bare)) continue;
    uint64_t whole_ns = self_times_.of(outer);
    for (const passes& each : by_outer_.at(outer)) whole_ns += each.missing_ns();
    for (const passes& each : by_outer_.at(outer))
      times.move(outer, each.loop, scaled(each.missing_ns(), smaller(given_ns, whole_ns), whole_ns));
    has_moved = true;
  }
  return has_moved;
}

void missing_passes::fold_in(row_times& times) const {
  row_times left_ns = logged_times_;
  for (auto outer = outers_.rbegin(); outer != outers_.rend(); ++outer) {
    if (*outer == track_work::no_span) continue;
    for (const passes& each : by_outer_.at(*outer)) {
      times.move(each.loop, *outer, scaled(times.of(each.loop), each.logged_ns, left_ns.of(each.loop)));
      left_ns.move(each.loop, track_work::no_span, each.logged_ns);
    }
  }
}

std::vector<uint32_t> missing_passes::suspects(uint32_t row, uint64_t ns) const {
  std::vector<uint32_t> rows{row};
  std::set<uint32_t> known{row};
  for (size_t index = 0; index < rows.size(); ++index) {
    const auto inner = by_outer_.find(rows[index]);
    if (inner == by_outer_.end()) continue;
    for (const passes& each : inner->second) {
      if (known.insert(each.loop).second) rows.push_back(each.loop);
    }
  }
  std::stable_sort(rows.begin(), rows.end(),
                   [&](uint32_t left, uint32_t right) { return self_times_.of(left) > self_times_.of(right); });
  if (has_lost_events_) return rows;
  // A row can't have spent more there than it did in the whole run.
  for (uint64_t cleared_ns = 0; rows.size() > 1 && (cleared_ns += self_times_.of(rows.back())) <= ns / 10;)
    rows.pop_back();
  return rows;
}

}  // namespace tickline::command
