// Walks a step backward from its end, and bills each nanosecond to the one row that the step was waiting for then.
//
// The walk stays on a track while that works. Where the track was blocked, it crosses to whatever released it: the
// start of an arrow, the last thread to reach a barrier, or the work that ended last on another thread or a device.
#pragma once

#include "track_readers.hpp"

namespace tickline::command {

/// Some threads were in the same wait.
struct meeting {
  uint32_t wait;
  uint32_t late_track;
  uint64_t first_ns;  // These two are the threads' arrivals.
  uint64_t last_ns;
  uint64_t tracks;  // A name_bit() for each.

  void add_to(lateness_map& sums, track_readers& readers) const {
    lateness& late = sums[{wait, late_track}];
    late.count += 1;
    late.delay_ns += last_ns - first_ns;
    late.states += readers.states(late_track, first_ns, last_ns);
    readers.segments(late_track).each_between(first_ns, last_ns, [&](const segment& part, uint64_t ns) {
      late.work_ns[part.row] += ns;
    });
  }
};

/// What the critical paths of some steps add up to.
struct path_sums {
  row_times rows;
  lateness_map late;
  bool steps_share_meetings = false;  // Then they wait in the list, where one may stand several times.
  std::vector<meeting> meetings;
};

class critical_path {
 public:
  /// `home` is the track on which the step ends.
  critical_path(track_readers& tracks, path_sums& found, const logged_span& step, uint32_t home)
      : tracks_(tracks), found_(found), step_(step), home_(home), at_{home, step.end_ns}, entered_ns_(step.end_ns) {}

  /// Returns the states of the threads along the path.
  state_times walk() {
    while (at_.ns > step_.begin_ns) take(pass_plain_work());
    cross_to({home_, step_.begin_ns});
    return states_;
  }

 private:
  /// No thread is woken this fast, so a shorter gap between spans is only the code between them.
  static constexpr uint64_t short_gap_ns = 2000;

  struct place {
    uint32_t track;
    uint64_t ns;
  };

  [[nodiscard]] const logged_track& facts() const { return tracks_.log.tracks[at_.track]; }

  /// Bills what can't lead to another track, which is most of a trace. Returns the segment at which it stops.
  segment pass_plain_work() {
    segment_cursor& cursor = tracks_.segments(at_.track);
    const bool is_plain_track = at_.track == home_ && facts().arrivals.empty();
    const uint32_t may_join = step_.invocation != 0 ? step_.row : track_work::no_span;
    for (;;) {
      const segment& here = cursor.before(at_.ns);
      if (!is_plain_track || here.is_blocked() || here.row == may_join || here.begin_ns <= step_.begin_ns) return here;
      found_.rows.add(here.row, at_.ns - here.begin_ns);
      at_.ns = here.begin_ns;
    }
  }

  void take(const segment& here) {
    // Two tracks that release each other at one moment must not hand the walk back and forth.
    const bool may_cross = at_.ns != entered_ns_ || crossings_here_ < 2;
    note_arrows(here);
    const std::optional<place> cause = may_cross ? cause_of(here) : std::nullopt;
    bill(here, cause ? cause->ns : here.begin_ns);
    if (cause) return cross_to({cause->track, at_.ns});
    if (!is_blocked(here) && here.end_ns - here.begin_ns > short_gap_ns) arrow_.reset();
  }

  void bill(const segment& here, uint64_t from_ns) {
    from_ns = smaller(larger(from_ns, step_.begin_ns), at_.ns);
    const uint32_t row =
        here.row == track_work::no_span && facts().os_thread_id == 0 ? row_times::idle_device : here.row;
    found_.rows.add(row, at_.ns - from_ns);
    at_.ns = from_ns;
  }

  void cross_to(place next) {
    states_ += tracks_.states(at_.track, at_.ns, entered_ns_);
    crossings_here_ = next.ns == entered_ns_ ? crossings_here_ + 1 : 1;
    at_ = next;
    entered_ns_ = next.ns;
    arrow_.reset();
    came_for_invocation_ = step_.invocation != 0 && facts().adopts;
  }

  [[nodiscard]] bool is_blocked(const segment& here) const {
    if (at_.track == home_) return here.wait != 0;
    return here.is_blocked() || (came_for_invocation_ && here.invocation == 0 && facts().os_thread_id != 0);
  }

  /// Keeps the arrow that started last among those that have just arrived.
  void note_arrows(const segment& here) {
    const std::vector<logged_arrow>& all = facts().arrivals;
    auto next = std::partition_point(all.begin(), all.end(), [&](const auto& each) { return each.to_ns <= at_.ns; });
    while (next != all.begin() && (--next)->to_ns > larger(here.begin_ns, step_.begin_ns)) {
      if (!arrow_ || next->from_ns > arrow_->from_ns) arrow_ = *next;
    }
  }

  std::optional<place> cause_of(const segment& here) {
    if (arrow_ && arrow_->from_ns > here.begin_ns) {
      // A span that is not marked as a wait was one if the arrow came just before it went on.
      const uint64_t sent_ns = smaller(arrow_->from_ns, at_.ns);
      const bool was_other_work = here.ends_span && arrow_->to_ns >= here.end_ns;
      if (is_blocked(here) || here.row == track_work::no_span ||
          (!was_other_work && at_.ns - sent_ns < sent_ns - here.begin_ns))
        return place{arrow_->from_track, sent_ns};
    }
    if (here.wait != 0) {
      if (const std::optional<place> last = last_at_barrier(here))
        return last->track != at_.track ? last : std::nullopt;
    }
    const uint64_t length_ns = at_.ns - here.begin_ns;
    if (!is_blocked(here)) {
      // A join that is not marked as a wait shows as the step's own time, which ends with the adopted work.
      const bool may_join = at_.track == home_ && step_.invocation != 0 && here.row == step_.row;
      return may_join && length_ns > short_gap_ns ? last_release(here, at_.ns - length_ns / 10) : std::nullopt;
    }
    if (at_.track == home_) return last_release(here, here.begin_ns);
    return cause_away_from_home(here, length_ns);
  }

  std::optional<place> cause_away_from_home(const segment& here, uint64_t length_ns) {
    if (length_ns <= larger(short_gap_ns, (entered_ns_ - at_.ns) / 20) && here.wait == 0) return {};
    if (const std::optional<place> release = last_release(here, here.begin_ns)) return release;
    // Work that was queued in time was held up by its own track. Other work was handed out by the step's.
    if (arrow_ || length_ns <= short_gap_ns) return {};
    if (here.wait != 0 && tracks_.segments(home_).before(at_.ns).wait != 0) return {};
    return place{home_, at_.ns};
  }

  /// The wait of the same name on another track that goes with this one.
  std::optional<segment> peer_of(const segment& here, uint32_t track) {
    const auto distance = [&](const segment& other) {
      return larger(other.end_ns, here.end_ns) - smaller(other.end_ns, here.end_ns);
    };
    const bool is_barrier = tracks_.log.barriers[here.wait];
    std::optional<segment> peer;
    for (uint64_t ns = at_.ns + 1; !peer || peer->end_ns > here.end_ns;) {
      const std::optional<segment> other = tracks_.last_wait(track, here.wait, here.begin_ns, ns);
      if (!other) break;
      // A barrier's earlier wait can be of the last meeting only if this track was still at that when it began.
      if (!peer || distance(*other) < distance(*peer) ||
          (is_barrier && !tracks_.last_wait(at_.track, here.wait, other->begin_ns, here.begin_ns)))
        peer = other;
      ns = other->begin_ns;
    }
    // Threads with steps of their own may just be waiting for the same kind of thing. From a barrier, they wake up as
    // the processors allow.
    const uint64_t slack_ns = is_barrier ? UINT64_MAX : short_gap_ns + (here.end_ns - here.begin_ns) / 10;
    const bool is_independent = tracks_.has_steps[track] && tracks_.has_steps[at_.track];
    if (peer && is_independent && (distance(*peer) > slack_ns || peer->invocation != here.invocation)) return {};
    return peer;
  }

  /// Nothing unless other threads were in the same wait.
  std::optional<place> last_at_barrier(const segment& here) {
    place last{at_.track, here.begin_ns};
    uint64_t first_ns = here.begin_ns;
    bool has_peers = false;
    uint64_t present = name_bit(at_.track);
    for (const uint32_t track : tracks_.neighbours()) {
      if (track == at_.track || (tracks_.log.tracks[track].waits & name_bit(here.wait)) == 0) continue;
      const std::optional<segment> peer = peer_of(here, track);
      if (!peer) continue;
      has_peers = true;
      present |= name_bit(track);
      first_ns = smaller(first_ns, peer->begin_ns);
      if (peer->begin_ns > last.ns) last = {track, peer->begin_ns};
    }
    // The last to reach a barrier hardly waits. Threads that all wait long are a pool, which something else woke.
    if (!has_peers || at_.ns - last.ns > larger(last.ns - first_ns, 25 * short_gap_ns)) {
      if (!has_peers || last.track == at_.track || at_.track != home_) return {};
    }
    first_ns = larger(first_ns, step_.begin_ns);
    if (last.ns <= first_ns) return last;
    const meeting met{here.wait, last.track, first_ns, last.ns, present};
    found_.steps_share_meetings ? found_.meetings.push_back(met) : met.add_to(found_.late, tracks_);
    return last;
  }

  /// When the step's invocation last finished a span on that track.
  uint64_t end_of_adopted_work(uint32_t track, uint64_t from_ns, uint64_t to_ns) {
    segment_cursor& cursor = tracks_.segments(track);
    for (uint64_t ns = to_ns; ns > from_ns;) {
      const segment& other = cursor.before(ns);
      if (other.invocation == step_.invocation && other.wait == 0 && other.ends_span && other.end_ns <= to_ns)
        return other.end_ns;
      ns = other.begin_ns;
    }
    return 0;
  }

  /// When a device last finished a job, or a thread last ran out of work.
  uint64_t end_of_other_work(uint32_t track, uint64_t from_ns, uint64_t to_ns) {
    segment_cursor& cursor = tracks_.segments(track);
    const auto is_related = [&](const segment& work) {
      return work.invocation == 0 || step_.invocation == 0 || work.invocation == step_.invocation;
    };
    if (tracks_.log.tracks[track].os_thread_id == 0) {
      for (uint64_t ns = to_ns; ns > from_ns;) {
        const segment& other = cursor.before(ns);
        if (other.ends_job && other.end_ns <= to_ns && is_related(other)) return other.end_ns;
        ns = other.begin_ns;
      }
      return 0;
    }
    const segment idle = cursor.before(to_ns + 1);
    const bool is_cause = (track == home_ || !tracks_.has_steps[track]) && idle.is_blocked() &&
                          idle.end_ns - idle.begin_ns > short_gap_ns && idle.begin_ns > from_ns + (to_ns - from_ns) / 2;
    return is_cause && is_related(cursor.before(idle.begin_ns)) ? idle.begin_ns : 0;
  }

  std::optional<place> last_release(const segment& here, uint64_t from_ns) {
    from_ns = larger(from_ns, step_.begin_ns);
    // A worker may signal before its span ends, and a device's clock is a little off.
    const uint64_t to_ns = at_.ns + (at_.track == home_ ? (at_.ns - from_ns) / 16 : 0);
    place last{at_.track, from_ns};
    for (const uint32_t track : tracks_.neighbours()) {
      if (track == at_.track) continue;
      const bool adopts = step_.invocation != 0 && tracks_.log.tracks[track].adopts;
      uint64_t ns = adopts ? end_of_adopted_work(track, last.ns, to_ns) : 0;
      if (ns == 0 && is_blocked(here)) ns = end_of_other_work(track, from_ns, to_ns);
      if (ns > last.ns) last = {track, ns};
    }
    if (last.track == at_.track) return {};
    // A worker without an arrow got its job from the step's own track, unless that was waiting too.
    if (at_.track != home_ && tracks_.segments(home_).before(at_.ns).wait == 0 && !arrow_) return {};
    return place{last.track, smaller(last.ns, at_.ns)};
  }

  track_readers& tracks_;
  path_sums& found_;
  const logged_span step_;
  const uint32_t home_;
  place at_;
  uint64_t entered_ns_;  // When the walk came to this track.
  uint32_t crossings_here_ = 0;
  bool came_for_invocation_ = false;
  std::optional<logged_arrow> arrow_;
  state_times states_;
};

}  // namespace tickline::command
