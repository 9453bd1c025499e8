// A loop's totals have no arguments. They can still be split by --by if, on their track, the loop and each span around
// it had one combination of values throughout, as they do for the keys `thread` and `process`.
#pragma once

#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "consumer.hpp"

namespace tickline::command {

class loop_groups {
 public:
  static constexpr uint32_t mixed = UINT32_MAX;

  struct lane {
    std::vector<loop_total> totals;
    uint32_t track = UINT32_MAX;  // The first that came after them.
    uint32_t track_group = 0;
  };

  void add(std::vector<loop_total> totals) { lanes.push_back({std::move(totals)}); }

  void begin_track(size_t track, uint32_t group) {
    track_ = low_half(track);
    for (; placed_ < lanes.size(); ++placed_) {
      lanes[placed_].track = track_;
      lanes[placed_].track_group = group;
    }
  }

  void note(const event& span, uint32_t group) {
    if (span.site_id >= latest_.size()) latest_.resize(span.site_id + 1, {UINT32_MAX, 0});
    auto& [track, known] = latest_[span.site_id];
    if (track == track_ && (known == group || known == mixed)) return;
    uint32_t& stored = groups_.emplace(join_halves(track_, span.site_id), group).first->second;
    if (stored != group) stored = mixed;
    track = track_;
    known = stored;
    if (is_pass(span.kind)) tracks_with_passes_.insert(track_);
  }

  /// Gives each total its group. Returns false if one has several.
  bool find_groups() {
    if (lanes.empty()) return true;
    for (lane& each : lanes) {
      tracks_with_passes_.erase(each.track);
      for (loop_total& total : each.totals) {
        const bool is_nested = total.parent >= loop_total::first_parent;
        const auto seen = groups_.find(join_halves(each.track, total.site_id));
        total.group = is_nested ? each.totals[total.parent - loop_total::first_parent].group : each.track_group;
        if (seen != groups_.end() && total.kind != record_kind::hidden_span) total.group = seen->second;
        if (total.group == mixed) return false;
      }
    }
    // A thread that takes over an ended thread's memory continues its totals.
    return tracks_with_passes_.empty() && placed_ == lanes.size();
  }

  std::vector<lane> lanes;

 private:
  uint32_t track_ = 0;
  size_t placed_ = 0;
  std::vector<std::pair<uint32_t, uint32_t>> latest_;  // By site: a track, and the site's group there.
  std::unordered_map<uint64_t, uint32_t> groups_;      // By track and site.
  std::unordered_set<uint32_t> tracks_with_passes_;
};

}  // namespace tickline::command
