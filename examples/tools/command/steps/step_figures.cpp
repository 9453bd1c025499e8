#include "step_figures.hpp"

#include <numeric>
#include <queue>

#include "critical_path.hpp"
#include "report/words.hpp"

namespace tickline::command {
namespace {

/// Of more steps than this, a sample is examined.
constexpr size_t step_limit = size_t{1} << 20U;

enum class pace : uint8_t { other, typical, slow };

uint64_t duration_of(const logged_span& step) { return step.end_ns - step.begin_ns; }

/// By nearest rank, as in a summary.
uint64_t percentile(std::vector<uint64_t>& values, size_t percent) {
  const auto place = values.begin() + static_cast<std::ptrdiff_t>((values.size() * percent + 99) / 100 - 1);
  std::nth_element(values.begin(), place, values.end());
  return *place;
}

/// The sums of the slow steps, or of those around the median.
struct pace_sums {
  uint64_t count = 0;
  uint64_t total_ns = 0;
  row_times rows;
  state_times states;
};

class step_examiner {
 public:
  step_examiner(const segment_log& log, const activity_list& activities) : log_(log), tracks_(log, activities) {}

  step_figures examine(uint32_t name) {
    name != 0 ? list_steps(name) : list_whole_run();
    if (steps_.empty()) return {};
    sum_up_durations();
    walk_steps(name != 0 ? paces() : std::vector<pace>(1));
    compare_paces();
    if (name != 0) add_time_outside();
    add_notes();
    return std::move(found_);
  }

 private:
  void add(const logged_span& step) {
    summary_.count += 1;
    summary_.total_ns += duration_of(step);
    summary_.max_ns = larger(summary_.max_ns, duration_of(step));
    begin_ns_ = smaller(begin_ns_, step.begin_ns);
    end_ns_ = larger(end_ns_, step.end_ns);
    tracks_.has_steps[step.track] = true;
    // A hash chooses the sample, since every n-th step could fall in with a pattern of the program's.
    const auto is_left_out = [&](const logged_span& each) {
      return (high_half(each.begin_ns * 0x9E3779B97F4A7C15 + each.track) & thinning_mask_) != 0;
    };
    if (steps_.size() == step_limit && thinning_mask_ != UINT32_MAX) {
      thinning_mask_ = 2 * thinning_mask_ + 1;
      steps_.erase(std::remove_if(steps_.begin(), steps_.end(), is_left_out), steps_.end());
    }
    if (steps_.size() < step_limit && !is_left_out(step)) steps_.push_back(step);
  }

  void list_steps(uint32_t name) {
    log_.each_span(name, [&](const logged_span& step) { add(step); });
  }

  /// On the thread that is there for the longest.
  void list_whole_run() {
    const auto longest = std::max_element(log_.tracks.begin(), log_.tracks.end(), [](auto& left, auto& right) {
      return std::tuple(left.os_thread_id != 0 && !left.chunks.empty(), left.end_ns() - left.begin_ns()) <
             std::tuple(right.os_thread_id != 0 && !right.chunks.empty(), right.end_ns() - right.begin_ns());
    });
    if (longest == log_.tracks.end() || longest->chunks.empty()) return;
    add({longest->begin_ns(), longest->end_ns(), 0, static_cast<uint32_t>(longest - log_.tracks.begin()), 0});
  }

  void sum_up_durations() {
    constexpr size_t point_limit = 600;
    const auto begins_earlier = [](const logged_span& left, const logged_span& right) {
      return std::tie(left.begin_ns, left.track) < std::tie(right.begin_ns, right.track);
    };
    if (!std::is_sorted(steps_.begin(), steps_.end(), begins_earlier))
      std::sort(steps_.begin(), steps_.end(), begins_earlier);
    summary_.plot.assign(smaller(steps_.size(), point_limit), {UINT64_MAX, 0});
    std::vector<uint64_t> durations_ns;
    for (const logged_span& step : steps_) {
      plotted_steps& point = summary_.plot[durations_ns.size() * summary_.plot.size() / steps_.size()];
      point = {smaller(point.least_ns, duration_of(step)), larger(point.most_ns, duration_of(step))};
      durations_ns.push_back(duration_of(step));
    }
    summary_.p50_ns = percentile(durations_ns, 50);
    summary_.p99_ns = percentile(durations_ns, 99);
    const uint64_t extent_ns = end_ns_ - begin_ns_;
    const uint64_t between_ns = extent_ns - smaller(extent_ns, summary_.total_ns);
    summary_.elapsed_ns = extent_ns + between_ns / larger<uint64_t>(summary_.count - 1, 1);

    const auto order = [&](const logged_span& step) { return std::pair(log_.tracks[step.track].process, step.end_ns); };
    const auto ends_earlier = [&](const auto& left, const auto& right) { return order(left) < order(right); };
    if (!std::is_sorted(steps_.begin(), steps_.end(), ends_earlier))
      std::stable_sort(steps_.begin(), steps_.end(), ends_earlier);
  }

  /// The slowest tenth, and the fifth around the median.
  [[nodiscard]] std::vector<pace> paces() const {
    const size_t count = steps_.size();
    std::vector<pace> found(count);
    if (count < 2) return found;
    std::vector<std::pair<uint64_t, size_t>> ranked;
    for (const logged_span& step : steps_) ranked.emplace_back(duration_of(step), ranked.size());
    const auto at = [&](size_t rank) { return ranked.begin() + static_cast<std::ptrdiff_t>(rank); };
    const size_t typical_begin = count * 2 / 5;
    const size_t typical_end = larger(typical_begin + 1, count * 3 / 5);
    const size_t slow_begin = count - (count + 9) / 10;
    std::nth_element(at(0), at(typical_begin), at(count));
    std::nth_element(at(typical_begin), at(typical_end), at(count));
    std::nth_element(at(typical_end), at(slow_begin), at(count));
    for (size_t rank = typical_begin; rank < typical_end; ++rank) found[ranked[rank].second] = pace::typical;
    for (size_t rank = slow_begin; rank < count; ++rank) found[ranked[rank].second] = pace::slow;
    return found;
  }

  /// The Vulkan layer's steps have a track of their own, and their work starts on the thread that submits.
  uint32_t home_of(const logged_span& step) {
    if (log_.tracks[step.track].os_thread_id != 0 || log_.tracks[step.track].has_device_work) return step.track;
    uint32_t home = step.track;
    for (const uint32_t track : tracks_.neighbours()) {
      if (log_.tracks[track].arrows_sent > log_.tracks[home].arrows_sent) home = track;
    }
    return home;
  }

  void walk_steps(const std::vector<pace>& paces) {
    std::vector<uint64_t> unqueued_ns;
    step_states states;
    for (size_t index = steps_.size(); index-- > 0;) {
      const logged_span& step = steps_[index];
      tracks_.begin_step(step);
      const state_times along = critical_path(tracks_, found_, step, home_of(step)).walk();
      states.runnable_ns += along.runnable_ns;
      unqueued_ns.push_back(duration_of(step) - smaller(duration_of(step), along.runnable_ns));
      if (paces[index] == pace::other) continue;
      pace_sums& sums = paces[index] == pace::slow ? slow_ : typical_;
      sums.count += 1;
      sums.total_ns += duration_of(step);
      sums.states += along;
      add_self_times(step, sums.rows);
    }
    row_times whole_path;
    found_.critical_path.each([&](uint32_t row, uint64_t ns) { whole_path.add(row, for_all_steps(ns)); });
    found_.critical_path = whole_path;
    if (!tracks_.has_states) return;
    states.runnable_ns = for_all_steps(states.runnable_ns);
    states.p50_ns = percentile(unqueued_ns, 50);
    states.p99_ns = percentile(unqueued_ns, 99);
    summary_.states = states;
  }

  [[nodiscard]] uint64_t for_all_steps(uint64_t ns) const { return scaled(ns, summary_.count, steps_.size()); }

  /// A step has its own track, its invocation's work anywhere, and the tracks that have no steps unless steps overlap.
  void add_self_times(const logged_span& step, row_times& rows) {
    const bool runs_alone = summary_.total_ns <= end_ns_ - begin_ns_;
    for (const uint32_t track : tracks_.neighbours()) {
      const bool is_own = track == step.track;
      const bool is_shared = runs_alone && !tracks_.has_steps[track];
      const bool adopts = step.invocation != 0 && log_.tracks[track].adopts;
      if (!is_own && !is_shared && !adopts) continue;
      tracks_.segments(track).each_between(step.begin_ns, step.end_ns, [&](const segment& part, uint64_t ns) {
        const bool belongs =
            part.invocation != 0 && step.invocation != 0 ? part.invocation == step.invocation : is_shared;
        if (part.row != track_work::no_span && (is_own || belongs)) rows.add(part.row, ns);
      });
    }
  }

  void compare_paces() {
    if (slow_.count == 0) return;
    const auto extra = [&](uint64_t slow_ns, uint64_t typical_ns) {
      return static_cast<int64_t>(slow_ns / slow_.count - typical_ns / typical_.count);
    };
    summary_.slow_count = (summary_.count + 9) / 10;
    summary_.slow_extra_ns = static_cast<uint64_t>(extra(slow_.total_ns, typical_.total_ns));
    slow_.rows.each([&](uint32_t row, uint64_t ns) {
      const int64_t extra_ns = extra(ns, typical_.rows.of(row));
      if (extra_ns > 0) found_.slow_extra.add(row, static_cast<uint64_t>(extra_ns));
    });
    if (!summary_.states) return;
    summary_.states->slow_extra_ns = {extra(slow_.states.running_ns, typical_.states.running_ns),
                                      extra(slow_.states.runnable_ns, typical_.states.runnable_ns),
                                      extra(slow_.states.sleeping_ns, typical_.states.sleeping_ns)};
  }

  void add_time_outside() {
    const auto add = [&](const segment& part, uint64_t ns) { found_.outside_steps.add(part.row, ns); };
    for (size_t track = 0; track < log_.tracks.size(); ++track) {
      segment_cursor cursor(log_, track);
      cursor.each_between(begin_ns_ + summary_.elapsed_ns, log_.tracks[track].end_ns(), add);
      cursor.each_between(log_.tracks[track].begin_ns(), begin_ns_, add);
    }
  }

  void add_notes() {
    if (steps_.size() < summary_.count) {
      found_.notes.push_back("the steps' percentiles, the slow steps and the critical path are estimates from " +
                             counted(steps_.size(), "step"));
    }
    if (log_.lacks_arrows())
      found_.notes.push_back("the critical path follows only the first " + counted(segment_log::arrow_limit, "arrow"));
    if (tracks_.lacks_tracks) {
      found_.notes.push_back("the slow steps and the critical path look at only " +
                             counted(track_readers::neighbour_limit, "track") + " at a time");
    }
  }

  const segment_log& log_;
  track_readers tracks_;
  step_figures found_;
  step_summary& summary_ = found_.summary;
  std::vector<logged_span> steps_;
  uint32_t thinning_mask_ = 0;
  uint64_t begin_ns_ = UINT64_MAX;
  uint64_t end_ns_ = 0;
  pace_sums slow_;
  pace_sums typical_;
};

}  // namespace

step_figures examine_steps(const segment_log& log, uint32_t name, const activity_list& activities) {
  return step_examiner(log, activities).examine(name);
}

std::map<size_t, std::optional<uint64_t>> begins_after(const segment_log& log, uint32_t name, uint64_t skipped) {
  std::map<size_t, std::priority_queue<uint64_t>> first_begins_ns;
  log.each_span(name, [&](const logged_span& step) {
    std::priority_queue<uint64_t>& own = first_begins_ns[log.tracks[step.track].process];
    if (own.size() > skipped && step.begin_ns >= own.top()) return;
    own.push(step.begin_ns);
    if (own.size() - 1 > skipped) own.pop();
  });
  std::map<size_t, std::optional<uint64_t>> found;
  for (const auto& [process, begins_ns] : first_begins_ns)
    found[process] = begins_ns.size() > skipped ? std::optional(begins_ns.top()) : std::nullopt;
  return found;
}

}  // namespace tickline::command
