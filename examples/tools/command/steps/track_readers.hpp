// The cursors of all tracks, for a pass that goes through the steps from the last to the first.
#pragma once

#include <algorithm>

#include "sampling/activity.hpp"
#include "step_figures.hpp"

namespace tickline::command {

class track_readers {
 public:
  /// Each wait looks at all other tracks, so their number is what keeps the work linear.
  static constexpr size_t neighbour_limit = 256;

  track_readers(const segment_log& source, const std::vector<bool>& tracks_with_steps, const activity_list& activities)
      : log(source), has_steps(tracks_with_steps), activities_(activities), readers_(source.tracks.size()) {
    for (uint32_t track = 0; track < log.tracks.size(); ++track) {
      if (log.tracks[track].os_thread_id != 0 || log.tracks[track].has_device_work) unmet_.push_back(track);
    }
    std::sort(unmet_.begin(), unmet_.end(),
              [&](uint32_t left, uint32_t right) { return end_of(left) < end_of(right); });
  }

  /// The steps come by falling process, and then by falling end. No reference to a cursor outlasts this call.
  void begin_step(const logged_span& step) {
    step_ = step;
    has_neighbours_ = false;
    close_if_many();
  }

  /// Each cursor holds an unpacked chunk, so their number is bounded.
  void close_if_many() {
    constexpr size_t open_limit = 4 * neighbour_limit;
    if (opened_.size() <= open_limit) return;
    for (const uint32_t track : std::exchange(opened_, {})) readers_[track].reset();
  }

  /// The threads and device queues of the step's process that were there during it.
  const std::vector<uint32_t>& neighbours() {
    if (std::exchange(has_neighbours_, true)) return neighbours_;
    const size_t process = log.tracks[step_.track].process;
    for (; !unmet_.empty() && end_of(unmet_.back()) > std::pair(process, step_.begin_ns); unmet_.pop_back())
      met_.push_back(unmet_.back());
    neighbours_.clear();
    while (neighbours_.size() < smaller(met_.size(), neighbour_limit)) {
      uint32_t& next = met_[neighbours_.size()];
      if (log.tracks[next].process == process && log.tracks[next].begin_ns() < step_.end_ns) {
        neighbours_.push_back(next);
      } else {
        next = met_.back();
        met_.pop_back();
      }
    }
    lacks_tracks = lacks_tracks || met_.size() > neighbour_limit;
    return neighbours_;
  }

  segment_cursor& segments(uint32_t track) { return reader_of(track).segments; }

  /// The track's last part of that wait between the two times.
  std::optional<segment> last_wait(uint32_t track, uint32_t wait, uint64_t from_ns, uint64_t to_ns) {
    reader& own = reader_of(track);
    // Many steps may lead into one long wait, and each would search the same stretch again.
    time_range& searched = own.without_wait[wait];
    std::optional<segment> found;
    uint64_t ns = to_ns;
    while (ns > from_ns && !found) {
      if (ns > searched.begin_ns && ns <= searched.end_ns) {
        ns = searched.begin_ns;
      } else if (const segment& next = own.segments.before(ns); next.wait == wait) {
        found = next;
      } else {
        ns = next.begin_ns;
      }
    }
    if (ns != to_ns) searched = {ns, to_ns};
    return found;
  }

  /// Zeros where the trace has no thread states.
  state_times states(uint32_t track, uint64_t from_ns, uint64_t to_ns) {
    std::optional<state_cursor>& cursor = reader_of(track).states;
    has_states = has_states || cursor;
    return cursor ? cursor->between(from_ns, to_ns) : state_times{};
  }

  const segment_log& log;
  const std::vector<bool>& has_steps;  // By track.
  bool has_states = false;
  bool lacks_tracks = false;

 private:
  struct reader {
    segment_cursor segments;
    std::optional<state_cursor> states;
    std::map<uint32_t, time_range> without_wait;  // By the wait's name.
  };

  [[nodiscard]] std::pair<size_t, uint64_t> end_of(uint32_t track) const {
    return {log.tracks[track].process, log.tracks[track].end_ns()};
  }

  reader& reader_of(uint32_t track) {
    std::unique_ptr<reader>& own = readers_[track];
    if (own) return *own;
    own = std::make_unique<reader>(reader{{log, track}, {}, {}});
    opened_.push_back(track);
    const logged_track& facts = log.tracks[track];
    for (const auto& each : activities_) {
      if (facts.os_thread_id == 0 || !each->has_states()) continue;
      if (const activity_thread* const thread = each->find(facts.process_id, facts.os_thread_id, facts.begin_ns()))
        own->states.emplace(*each, *thread);
    }
    return *own;
  }

  const activity_list& activities_;
  std::vector<std::unique_ptr<reader>> readers_;
  std::vector<uint32_t> opened_;
  std::vector<uint32_t> unmet_;  // These ended before the steps so far.
  std::vector<uint32_t> met_;
  std::vector<uint32_t> neighbours_;
  bool has_neighbours_ = false;
  logged_span step_{};
};

}  // namespace tickline::command
