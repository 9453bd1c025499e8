// Goes through a run of steps, from the last to the first, and adds up their critical paths and their self times.
#pragma once

#include "critical_path.hpp"

namespace tickline::command {

enum class pace : uint8_t { other, typical, slow };

/// The sums of the slow steps, or of those around the median.
struct pace_sums {
  uint64_t count = 0;
  uint64_t total_ns = 0;
  row_times rows;
  state_times states;

  void add(const pace_sums& more) {
    count += more.count;
    total_ns += more.total_ns;
    rows.add(more.rows);
    states += more.states;
  }
};

struct walk_sums {
  path_sums path;
  pace_sums slow;
  pace_sums typical;
  uint64_t runnable_ns = 0;
  std::vector<uint64_t> unqueued_ns;  // Each step's time without its wait for a processor, if there is any activity.
  bool has_states = false;
  bool lacks_tracks = false;

  void add(const walk_sums& more) {
    path.rows.add(more.path.rows);
    for (const auto& [place, late] : more.path.late) {
      lateness& own = path.late[place];
      own.count += late.count;
      own.delay_ns += late.delay_ns;
      own.states += late.states;
      for (const auto& [row, ns] : late.work_ns) own.work_ns[row] += ns;
    }
    path.meetings.insert(path.meetings.end(), more.path.meetings.begin(), more.path.meetings.end());
    slow.add(more.slow);
    typical.add(more.typical);
    runnable_ns += more.runnable_ns;
    unqueued_ns.insert(unqueued_ns.end(), more.unqueued_ns.begin(), more.unqueued_ns.end());
    has_states = has_states || more.has_states;
    lacks_tracks = lacks_tracks || more.lacks_tracks;
  }
};

class step_walk {
 public:
  step_walk(const segment_log& log, const std::vector<bool>& tracks_with_steps, const activity_list& activities,
            bool steps_overlap)
      : log_(log),
        tracks_(log, tracks_with_steps, activities),
        has_activity_(!activities.empty()),
        steps_overlap_(steps_overlap) {}

  void add(const logged_span& step, pace kind) {
    const uint64_t duration_ns = step.end_ns - step.begin_ns;
    tracks_.begin_step(step);
    const state_times along = critical_path(tracks_, sums.path, step, home_of(step)).walk();
    sums.runnable_ns += along.runnable_ns;
    if (has_activity_) sums.unqueued_ns.push_back(duration_ns - smaller(duration_ns, along.runnable_ns));
    if (kind != pace::other) {
      pace_sums& own = kind == pace::slow ? sums.slow : sums.typical;
      own.count += 1;
      own.total_ns += duration_ns;
      own.states += along;
      add_self_times(step, own.rows);
    }
    sums.has_states = tracks_.has_states;
    sums.lacks_tracks = tracks_.lacks_tracks;
  }

  walk_sums sums;

 private:
  /// The Vulkan layer's steps have a track of their own, and their work starts on the thread that submits.
  uint32_t home_of(const logged_span& step) {
    if (log_.tracks[step.track].os_thread_id != 0 || log_.tracks[step.track].has_device_work) return step.track;
    uint32_t home = step.track;
    for (const uint32_t track : tracks_.neighbours()) {
      if (log_.tracks[track].arrows_sent > log_.tracks[home].arrows_sent) home = track;
    }
    return home;
  }

  /// A step has its own track, its invocation's work anywhere, and the tracks that have no steps unless steps overlap.
  void add_self_times(const logged_span& step, row_times& rows) {
    tracks_.segments(step.track).each_between(step.begin_ns, step.end_ns, [&](const segment& part, uint64_t ns) {
      if (part.row != track_work::no_span) rows.add(part.row, ns);
    });
    if (steps_overlap_ && step.invocation == 0) return;
    for (const uint32_t track : tracks_.neighbours()) {
      const bool is_shared = !steps_overlap_ && !tracks_.has_steps[track];
      const bool adopts = step.invocation != 0 && log_.tracks[track].adopts;
      if (track == step.track || (!is_shared && !adopts)) continue;
      tracks_.segments(track).each_between(step.begin_ns, step.end_ns, [&](const segment& part, uint64_t ns) {
        const bool belongs =
            part.invocation != 0 && step.invocation != 0 ? part.invocation == step.invocation : is_shared;
        if (part.row != track_work::no_span && belongs) rows.add(part.row, ns);
      });
    }
  }

  const segment_log& log_;
  track_readers tracks_;
  bool has_activity_;
  bool steps_overlap_;
};

}  // namespace tickline::command
