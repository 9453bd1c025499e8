// Pairs the two ends of arrows and of async spans. They lie on different lanes, an id may be used again, and either end
// may have been overwritten; a viewer accepts none of that.
#pragma once

#include <tickline/timeline/buffer.hpp>
#include <tickline/timeline/lane_progress.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

struct link_end {
  uint64_t id;
  uint64_t ns;
  uint32_t site_id;  // 0 for an arrow, whose ends are matched by id alone.
  uint32_t track;
  uint32_t age;  // In batches.
  record_kind kind;
  bool used;
  // Set while the span around an arrow's end is still open: it has to be written first.
  const lane_progress* host_lane;
  uint64_t host_begin_ticks;
  uint64_t host_lane_lost;
  uint32_t host_level;
  // An arrow's end learns these when the span around it has been read to its begin.
  bool follows_child;
  uint64_t host_begin_ns;
  size_t later_in_host;  // As add() returned it.
};

struct arrow_times {
  uint64_t start_ns;
  uint64_t end_ns;
};

/// Perfetto ties an arrow to the span that began last, even if that is a child which has ended. So an end that follows
/// a child goes to the begin of its own span, as long as the arrow still points forward.
inline arrow_times place_arrow(const link_end& start, const link_end& end) noexcept {
  const uint64_t end_ns = end.follows_child && end.host_begin_ns >= start.host_begin_ns ? end.host_begin_ns : end.ns;
  return {start.follows_child || start.ns > end_ns ? start.host_begin_ns : start.ns, end_ns};
}

class link_table {
 public:
  /// `end` is null for an async span that is unfinished.
  using consumer = void (*)(void* context, const link_end& begin, const link_end* end);

  /// Returns a number, valid until resolve(), for this end and the chain of `later_in_host`. 0 is an empty chain.
  TICKLINE_DETAIL_COLD size_t add(const link_end& added) noexcept {
    link_end* const room = ends_.extend(1);
    if (room == nullptr) {
      ++unmatched_;
      return added.later_in_host;
    }
    *room = added;
    return ends_.size();
  }

  /// `first_inside_ns` is the earliest time of anything in the span.
  TICKLINE_DETAIL_COLD void tell_host(size_t chain, uint64_t begin_ns, uint64_t first_inside_ns) noexcept {
    for (; chain != 0; chain = ends_[chain - 1].later_in_host) {
      ends_[chain - 1].host_begin_ns = begin_ns;
      ends_[chain - 1].follows_child = first_inside_ns < ends_[chain - 1].ns;
    }
  }

  void count_unmatched() noexcept { ++unmatched_; }
  /// Ends that were left out of the trace because they have no partner, or no span around them.
  [[nodiscard]] uint64_t unmatched() const noexcept { return unmatched_; }
  [[nodiscard]] bool empty() const noexcept { return ends_.size() == 0; }

  /// Hands over each pair that is complete. Unless this is the last batch, the rest wait for the next.
  TICKLINE_DETAIL_COLD void resolve(bool last, consumer consume, void* context) noexcept {
    sort(ends_.begin(), ends_.size(), [](const link_end& left, const link_end& right) {
      if (left.id != right.id) return left.id < right.id;
      if (left.site_id != right.site_id) return left.site_id < right.site_id;
      return left.ns != right.ns ? left.ns < right.ns : left.kind < right.kind;
    });
    size_t kept = 0;
    // The group's starts are stacked at the front of the array, behind what earlier groups have kept.
    size_t group = 0;
    for (const link_end& stored : ends_) {
      const link_end next = stored;  // Its place may be written below.
      if (kept > group && !same_link(ends_[group], next)) group = kept;
      if (is_start(next)) {
        ends_[kept++] = next;
        continue;
      }
      const size_t start = past_partner(next, group, kept);
      link_end* const partner = start > group && is_start(ends_[start - 1]) ? &ends_[start - 1] : nullptr;
      if (!last && must_wait(next, partner, start > group)) {
        ends_[kept++] = next;
      } else if (partner == nullptr || lost_host(next) || lost_host(*partner)) {
        ++unmatched_;
      } else {
        consume(context, *partner, &next);
        partner->used = true;
        if (next.kind == record_kind::async_end && start == kept) --kept;
      }
    }
    ends_.truncate(kept);
    retire(last, consume, context);
  }

 private:
  static constexpr size_t waiting_limit = 65536;
  static constexpr uint32_t fan_out_batches = 10;

  static bool is_start(const link_end& end) noexcept {
    return end.kind == record_kind::flow_out || end.kind == record_kind::async_begin;
  }
  static bool same_link(const link_end& left, const link_end& right) noexcept {
    return left.id == right.id && left.site_id == right.site_id;
  }
  static bool waits(const link_end& end) noexcept {
    return end.host_lane != nullptr && end.host_lane->find_carried(end.host_level, end.host_begin_ticks) != nullptr;
  }
  static bool lost_host(const link_end& end) noexcept {
    return end.host_lane != nullptr && end.host_lane->lost != end.host_lane_lost;
  }

  /// An arrow's start may have many ends, but an async span's only one.
  [[nodiscard]] size_t past_partner(const link_end& end, size_t group, size_t kept) const noexcept {
    while (kept > group && ends_[kept - 1].used && end.kind == record_kind::async_end) --kept;
    return kept;
  }

  /// Lanes are read one after another, so an end's true start may only turn up in the next batch. An end also waits
  /// behind an earlier one that does.
  static bool must_wait(const link_end& end, const link_end* partner, bool follows_another) noexcept {
    return end.age == 0 || waits(end) || (partner != nullptr ? waits(*partner) : follows_another);
  }

  /// Keeps a streamed trace's memory bounded: past the limit, whatever has had its chance goes. Arrows that are drawn
  /// already go first, and ends that only wait for the next batch don't count, or a busy program would lose long spans.
  void retire(bool last, consumer consume, void* context) noexcept {
    size_t stuck = 0;
    for (const link_end& end : ends_) stuck += !end.used && end.age > 0 ? 1 : 0;
    size_t kept = 0;
    for (link_end& end : ends_) {
      ++end.age;
      if (!waits(end) && !lost_host(end)) end.host_lane = nullptr;
      const bool spent = end.used && (end.kind == record_kind::async_begin || end.age > fan_out_batches);
      const bool crowded = (end.used ? ends_.size() : stuck) > waiting_limit;
      if (!last && !spent && !(crowded && end.age > 1)) {
        ends_[kept++] = end;
      } else if (!end.used && end.kind == record_kind::async_begin) {
        consume(context, end, nullptr);
      } else if (!end.used) {
        ++unmatched_;
      }
    }
    ends_.truncate(kept);
  }

  buffer<link_end> ends_;
  uint64_t unmatched_ = 0;
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
