// Pairs the two ends of arrows and of async spans. They lie on different lanes, an id may be used again, and either end
// may have been overwritten; a viewer accepts none of that.
#pragma once

#include <tickline/read/event_sink.hpp>
#include <tickline/read/progress.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

struct link_end : link_place {
  uint8_t age;  // In batches.
  bool used;
  record_kind kind;
  uint32_t order;  // Of its adding, which tells apart ends that are otherwise alike.
  // Set while the span around an arrow's end is still open: it has to be written first.
  uint32_t host_lane;
  uint32_t host_lane_lost;
  uint32_t host_depth;
};

class link_table : immovable {
 public:
  explicit link_table(const progress_table& progress) noexcept : progress_(progress) {}

  /// Keeps at most so many ends at once. The lanes must then be read again for as long as resolve() asks for it, and
  /// each round takes the next ends in sorted order.
  void limit_to(size_t count) noexcept { limit_ = count; }

  TICKLINE_DETAIL_NOINLINE void add(link_end added) noexcept {
    added.order = next_order_++;
    if (has_lower_ && before(added, lower_)) return;
    if (ends_.size() >= limit_ && !(has_upper_ && !before(added, upper_))) {
      sort_ends();
      upper_ = ends_[limit_ / 2];
      has_upper_ = true;
      ends_.truncate(limit_ / 2);
    }
    if (has_upper_ && !before(added, upper_)) return;
    if (!ends_.append(&added, 1)) ++unmatched_;
    sorted_ = false;
  }

  /// For an arrow's end that has no span around it.
  void count_unmatched() noexcept { unmatched_ += has_lower_ ? 0 : 1; }
  /// Ends that were left out of the trace because they have no partner, or no span around them.
  [[nodiscard]] uint64_t unmatched() const noexcept { return unmatched_; }

  /// Hands over each pair that is complete. Unless this is the last batch, the rest wait for the next. An async span
  /// that is unfinished ends at `now_ns`. Returns true if it needs another round.
  TICKLINE_DETAIL_COLD bool resolve(bool last, event_sink* sinks, uint64_t now_ns) noexcept {
    sort_ends();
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
      } else if (next.kind == record_kind::flow_in) {
        tell(sinks, &event_sink::add_arrow, *partner, next);
        partner->used = true;
      } else {
        tell(sinks, &event_sink::add_async_span, *partner, next, false);
        partner->used = true;
        if (start == kept) --kept;
      }
    }
    ends_.truncate(kept);
    retire(last, sinks, now_ns);
    lower_ = upper_;
    has_lower_ = has_upper_;
    has_upper_ = false;
    if (last) next_order_ = 0;
    return has_lower_;
  }

 private:
  static constexpr size_t waiting_limit = 65536;

  TICKLINE_DETAIL_INLINE static bool before(const link_end& left, const link_end& right) noexcept {
    if (left.id != right.id) return left.id < right.id;
    if (left.site_id != right.site_id) return left.site_id < right.site_id;
    if (left.ns != right.ns) return left.ns < right.ns;
    return left.kind != right.kind ? left.kind < right.kind : left.order < right.order;
  }

  TICKLINE_DETAIL_HOT void sort_ends() noexcept {
    if (!sorted_) sort(ends_.begin(), ends_.size(), [](auto& left, auto& right) { return before(left, right); });
    sorted_ = true;
  }

  static bool is_start(const link_end& end) noexcept {
    return end.kind == record_kind::flow_out || end.kind == record_kind::async_begin;
  }
  static bool same_link(const link_end& left, const link_end& right) noexcept {
    return left.id == right.id && left.site_id == right.site_id;
  }
  [[nodiscard]] bool waits(const link_end& end) const noexcept {
    const carried_scope* const host = progress_.find_carried(end.host_lane, end.host_depth);
    return host != nullptr && host->drawn_begin_ns == end.host_begin_ns;
  }
  [[nodiscard]] bool lost_host(const link_end& end) const noexcept {
    return end.host_lane != 0 && low_half(progress_.at(end.host_lane).lost) != end.host_lane_lost;
  }

  /// An arrow's start may have many ends, but an async span's only one.
  [[nodiscard]] size_t past_partner(const link_end& end, size_t group, size_t kept) const noexcept {
    while (kept > group && ends_[kept - 1].used && end.kind == record_kind::async_end) --kept;
    return kept;
  }

  /// Lanes are read one after another, so an end's true start may only turn up in the next batch. An end also waits
  /// behind an earlier one that does.
  bool must_wait(const link_end& end, const link_end* partner, bool follows_another) const noexcept {
    return end.age == 0 || waits(end) || (partner != nullptr ? waits(*partner) : follows_another);
  }

  /// Keeps memory bounded: past the limit, whatever has had its chance goes. Arrows that are drawn already go first,
  /// and ends that only wait for the next batch don't count, or a busy program would lose long spans.
  TICKLINE_DETAIL_COLD void retire(bool last, event_sink* sinks, uint64_t now_ns) noexcept {
    size_t stuck = 0;
    for (const link_end& end : ends_) stuck += !end.used && end.age > 0 ? 1 : 0;
    size_t kept = 0;
    for (link_end& end : ends_) {
      if (end.age < 2) ++end.age;
      if (!waits(end) && !lost_host(end)) end.host_lane = 0;
      const link_end* const later = &end + 1;
      const bool replaced = later != ends_.end() && same_link(end, *later) && later->used && later->age == 2;
      const bool spent = end.used && (end.kind == record_kind::async_begin || replaced);
      const bool crowded = (end.used ? ends_.size() : stuck) > waiting_limit && end.age > 1;
      const bool next_round =
          has_upper_ && same_link(end, upper_) && static_cast<size_t>(ends_.end() - &end) < limit_ / 4;
      if (!spent && (last ? next_round : !crowded)) {
        ends_[kept++] = end;
      } else if (!end.used && end.kind == record_kind::async_begin) {
        link_place open_end = static_cast<const link_place&>(end);
        open_end.ns = larger(now_ns, end.ns + 1);
        tell(sinks, &event_sink::add_async_span, end, open_end, true);
      } else if (!end.used) {
        ++unmatched_;
      }
    }
    ends_.truncate(kept);
  }

  const progress_table& progress_;
  buffer<link_end> ends_;
  size_t limit_ = SIZE_MAX;
  link_end lower_{};  // This round's ends lie from here to `upper_`.
  link_end upper_{};
  bool has_lower_ = false;
  bool has_upper_ = false;
  bool sorted_ = true;
  uint32_t next_order_ = 0;
  uint64_t unmatched_ = 0;
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
