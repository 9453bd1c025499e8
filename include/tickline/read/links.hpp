// Pairs the two ends of arrows and of async spans. They lie on different lanes, an id may be used again, and either end
// may have been overwritten; a viewer accepts none of that.
//
// The ends are merged into time order. Each then takes the latest start of its id, from a table of those that are open.
#pragma once

#include <tickline/memory/key_table.hpp>
#include <tickline/memory/time_queue.hpp>
#include <tickline/read/event_sink.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

struct link_end : link_place {
  record_kind kind;
  uint32_t arguments;  // An async begin's, as link_table keeps them; 0 for none.

  [[nodiscard]] TICKLINE_DETAIL_INLINE bool is_start() const noexcept {
    return kind == record_kind::flow_out || kind == record_kind::async_begin;
  }
  /// With a coarse clock, an end on one track may share its time with its start on another.
  [[nodiscard]] TICKLINE_DETAIL_INLINE bool before(const link_end& other) const noexcept {
    return ns < other.ns || (ns == other.ns && track != other.track && is_start() && !other.is_start());
  }
};

class link_table : immovable {
 public:
  [[nodiscard]] bool usable() const noexcept { return starts_.usable() && open_hosts_.usable() && pieces_.usable(); }

  /// For a trace of `events` that can be read twice. If it has many ends, the first reading only surveys them, and
  /// is_surveying() then asks for a second in slices, which needs little memory.
  void allow_survey(size_t events) noexcept { survey_bytes_ = events | 1U; }
  [[nodiscard]] bool is_surveying() const noexcept { return survey_bytes_ != 0 && ends_.size() == survey_threshold; }

  TICKLINE_DETAIL_COLD void end_survey() noexcept {
    ends_.drain(UINT64_MAX, [this](const link_end& end) {
      survey(end.kind, end.id);
      take_arguments(end);
    });
    survey_bytes_ = 0;
    unmatched_ = 0;
  }

  /// Returns the end, whose site is its mark's and which has no host yet; null during a survey.
  TICKLINE_DETAIL_INLINE link_end* add(const event& mark, uint32_t track) noexcept {
    if (is_surveying()) {
      survey(mark.kind, mark.value.bits);
      return nullptr;
    }
    link_end& added = ends_.push();
    added.id = mark.value.bits;
    added.ns = mark.drawn_begin_ns;
    added.site_id = mark.site_id;
    added.track = track;
    added.kind = mark.kind;
    const bool keeps_arguments = mark.kind == record_kind::async_begin || mark.kind == record_kind::async_span;
    added.arguments = keeps_arguments && !mark.arguments.empty() ? keep_arguments(mark.arguments.bytes) : 0;
    latest_ns_ = larger(latest_ns_, mark.drawn_begin_ns);
    return &added;
  }

  /// The span around an arrow's end is still open at the end of a batch. The arrow waits until that has been written.
  TICKLINE_DETAIL_NOINLINE void open_host(uint32_t track, uint64_t begin_ns) noexcept {
    open_hosts_.find_or_add(track, begin_ns);
  }
  TICKLINE_DETAIL_COLD void close_host(uint32_t track, uint64_t begin_ns) noexcept {
    if (const uint32_t id = open_hosts_.find(track, begin_ns)) open_hosts_.erase(id);
  }

  /// For an arrow's end that has no span around it.
  void count_unmatched() noexcept { ++unmatched_; }
  /// Ends that were left out of the trace because they have no partner, or no span around them.
  [[nodiscard]] uint64_t unmatched() const noexcept { return unmatched_ + ends_.refused; }

  /// Hands over the pairs that are complete before `limit_ns`. No end from before then may be added later.
  TICKLINE_DETAIL_HOT void pair_until(uint64_t limit_ns, event_sink* sinks) noexcept {
    sinks_ = sinks;
    ends_.drain(limit_ns, [this](const link_end& end) {
      if (end.is_start()) return push_start(end);
      if (end.kind == record_kind::async_span) return add_whole_span(end);
      end.kind == record_kind::flow_in ? end_arrow(end) : end_async_span(end);
    });
  }

  /// Lanes are cut one after another, so an end's true start may only turn up in the next batch. Each waits for that.
  TICKLINE_DETAIL_COLD void end_batch(event_sink* sinks) noexcept {
    pair_until(earlier_batch_ns_ + 1, sinks);
    earlier_batch_ns_ = latest_ns_;
    release_waiting_arrows();
  }

  /// After the last batch, or with no sinks when the trace is cleared. An async span that is open ends at `now_ns`.
  TICKLINE_DETAIL_COLD void finish(event_sink* sinks, uint64_t now_ns) noexcept {
    pair_until(UINT64_MAX, sinks);
    release_waiting_arrows();
    unmatched_ += 2 * waiting_.size();  // The spans around them have been lost.
    waiting_.truncate(0);
    for (uint32_t id = 1; id < starts_.end(); ++id) {
      const open_start& start = starts_.at<open_start>(id);
      if (!start.key.live) continue;
      link_end end = start.place;
      end.ns = larger(now_ns, end.ns + 1);
      if (end.site_id != 0)
        tell(sinks, &event_sink::add_async_span, start.place, end, true, take_arguments(start.place));
      unmatched_ += end.site_id == 0 && start.last_use == 0 ? 1 : 0;
      starts_.erase(id);
    }
  }

  /// Hands over what was complete when the trace was cleared, and forgets the rest.
  TICKLINE_DETAIL_COLD void clear(event_sink* sinks) noexcept {
    pair_until(UINT64_MAX, sinks);
    const uint64_t earlier = unmatched_;
    finish(nullptr, 0);
    unmatched_ = earlier;
  }

  /// Takes over the async spans that another table has open.
  TICKLINE_DETAIL_COLD bool copy(const link_table& source) noexcept {
    return starts_.copy(source.starts_) && ends_.copy(source.ends_);
  }

 private:
  static constexpr size_t survey_threshold = 65536;
  static constexpr uint32_t remembered_arrows = 1U << 17U;
  static constexpr size_t waiting_limit = size_t{1} << 18U;

  /// Its keys are the link's id, and its site with a rank. The latest start of an id has rank 0, and those under it
  /// have the ranks from 1, the oldest first.
  struct open_start {
    keyed key;
    link_end place;
    uint32_t earlier_count;  // For rank 0: how many lie under it.
    uint64_t last_use;       // The count of arrows when it last had an end; 0 if it has had none.
  };

  /// Of an async begin's arguments. Its keys are their number and its index.
  struct piece {
    keyed key;
    char bytes[72];
  };

  struct arrow {
    link_place from;
    link_place to;
  };

  [[nodiscard]] TICKLINE_DETAIL_INLINE uint32_t find_start(const link_place& end, uint32_t rank) const noexcept {
    return starts_.find(end.id, join_halves(rank, end.site_id));
  }
  [[nodiscard]] TICKLINE_DETAIL_INLINE open_start& start_at(uint32_t id) const noexcept {
    return starts_.at<open_start>(id);
  }

  TICKLINE_DETAIL_NOINLINE uint32_t keep_arguments(text rest) noexcept {
    argument_count_ = larger(argument_count_ + 1, 1U);
    for (uint32_t index = 0; rest.size != 0; ++index, rest = rest.after(sizeof piece::bytes)) {
      auto& kept = pieces_.at<piece>(pieces_.find_or_add(argument_count_, index));
      copy_bytes(kept.bytes, rest.data, smaller(rest.size, sizeof kept.bytes));
    }
    return argument_count_;
  }

  /// They last until the next call.
  TICKLINE_DETAIL_INLINE packed_arguments take_arguments(const link_end& begin) noexcept {
    size_t size = 0;
    for (uint32_t id = 0; begin.arguments != 0 && (id = pieces_.find(begin.arguments, size / sizeof piece::bytes)) != 0;
         size += sizeof piece::bytes) {
      copy_bytes(arguments_ + size, pieces_.at<piece>(id).bytes, sizeof piece::bytes);
      pieces_.erase(id);
    }
    return {{arguments_, size}, {}};
  }

  /// Counts each id's ends, up to two. Ids may share a counter, which only keeps a start for longer.
  TICKLINE_DETAIL_INLINE void survey(record_kind kind, uint64_t id) noexcept {
    if (kind != record_kind::flow_in || (end_counts_.size() == 0 && end_counts_.extend(survey_bytes_) == nullptr))
      return;
    uint8_t& counters = end_counts_[static_cast<size_t>(id / 4 % end_counts_.size())];
    const uint32_t once = 1U << 2 * (id % 4);
    counters = static_cast<uint8_t>(counters | once | (counters & once) << 1U);
  }
  [[nodiscard]] TICKLINE_DETAIL_INLINE bool has_one_end(uint64_t id) const noexcept {
    return (end_counts_[static_cast<size_t>(id / 4 % end_counts_.size())] & 2U << 2 * (id % 4)) == 0;
  }

  TICKLINE_DETAIL_INLINE void push_start(const link_end& start) noexcept {
    const uint32_t id = starts_.find_or_add(start.id, start.site_id);
    if (id == 0) return count_unmatched();
    if (start_at(id).place.track != 0 && start_at(id).last_use == 0) cover_start(id);
    start_at(id).place = start;
    start_at(id).last_use = 0;
  }

  TICKLINE_DETAIL_NOINLINE void cover_start(uint32_t id) noexcept {
    const link_end covered = start_at(id).place;
    const uint32_t under =
        starts_.find_or_add(covered.id, join_halves(start_at(id).earlier_count + 1, covered.site_id));
    start_at(under).place = covered;
    under != 0 ? void(++start_at(id).earlier_count) : count_unmatched();
  }

  /// It needs no partner: its `host_begin_ns` is its own begin.
  TICKLINE_DETAIL_INLINE void add_whole_span(const link_end& end) noexcept {
    link_place begin = static_cast<const link_place&>(end);
    begin.ns = end.host_begin_ns;
    tell(sinks_, &event_sink::add_async_span, begin, end, false, take_arguments(end));
  }

  TICKLINE_DETAIL_INLINE void end_async_span(const link_place& end) noexcept {
    const uint32_t id = find_start(end, 0);
    open_start& start = start_at(id);
    if (id == 0 || start.place.ns > end.ns) return count_unmatched();
    tell(sinks_, &event_sink::add_async_span, start.place, end, false, take_arguments(start.place));
    if (start.earlier_count == 0) return starts_.erase(id);
    const uint32_t under = find_start(end, start.earlier_count--);
    start.place = start_at(under).place;
    starts_.erase(under);
  }

  /// An arrow's start may have many ends.
  TICKLINE_DETAIL_INLINE void end_arrow(const link_place& end) noexcept {
    uint32_t id = find_start(end, 0);
    if (TICKLINE_DETAIL_UNLIKELY(id != 0 && start_at(id).place.ns > end.ns)) id = find_earlier_start(end, id);
    if (id == 0) return count_unmatched();
    open_start& start = start_at(id);
    start.last_use = ++arrow_count_;
    const link_place& from = start.place;
    open_hosts_.end() == 1 ? tell(sinks_, &event_sink::add_arrow, from, end) : add_or_keep({from, end});
    if (end_counts_.size() != 0 && start.earlier_count == 0 && has_one_end(end.id)) starts_.erase(id);
    if (arrow_count_ % remembered_arrows == 0 && end_counts_.size() == 0) forget_used_starts();
  }

  /// For an end that a device has delivered late, when its id had been used again.
  [[nodiscard]] TICKLINE_DETAIL_COLD uint32_t find_earlier_start(const link_place& end, uint32_t id) const noexcept {
    uint32_t rank = 0;
    for (uint32_t step = 1U << 30U; step != 0; step /= 2) {
      if (rank + step <= start_at(id).earlier_count && start_at(find_start(end, rank + step)).place.ns <= end.ns)
        rank += step;
    }
    return rank != 0 ? find_start(end, rank) : 0;
  }

  /// Keeps a stream's memory bounded. Only starts that have their arrow already are forgotten.
  TICKLINE_DETAIL_COLD void forget_used_starts() noexcept {
    for (uint32_t id = 1; id < starts_.end(); ++id) {
      const open_start& start = start_at(id);
      const bool stands_alone = start.key.second_key == 0 && start.earlier_count == 0;
      if (start.last_use != 0 && stands_alone && arrow_count_ - start.last_use >= remembered_arrows) starts_.erase(id);
    }
  }

  TICKLINE_DETAIL_NOINLINE void add_or_keep(arrow found) noexcept {
    const bool waits = open_hosts_.find(found.from.track, found.from.host_begin_ns) != 0 ||
                       open_hosts_.find(found.to.track, found.to.host_begin_ns) != 0;
    if (waits && waiting_.size() < waiting_limit && waiting_.append(&found, 1)) return;
    // An end that is written before its span must not share that span's begin.
    if (waits) found.from.follows_child = found.to.follows_child = false;
    tell(sinks_, &event_sink::add_arrow, found.from, found.to);
  }

  TICKLINE_DETAIL_COLD void release_waiting_arrows() noexcept {
    const size_t count = waiting_.size();
    waiting_.truncate(0);  // The items stay where they are, and those that wait again move to the front.
    for (size_t index = 0; index < count; ++index) add_or_keep(waiting_[index]);
  }

  time_queue<link_end> ends_;
  key_table starts_{sizeof(open_start), 1U << 24U};
  key_table open_hosts_{sizeof(keyed), UINT32_MAX / 2};
  key_table pieces_{sizeof(piece), 1U << 24U};
  buffer<arrow> waiting_;
  buffer<uint8_t> end_counts_;
  event_sink* sinks_ = nullptr;
  size_t survey_bytes_ = 0;
  uint64_t latest_ns_ = 0;
  uint64_t earlier_batch_ns_ = 0;
  uint64_t arrow_count_ = 0;
  uint64_t unmatched_ = 0;
  uint32_t argument_count_ = 0;
  char arguments_[chunk_bytes + sizeof(piece)] = {};
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
