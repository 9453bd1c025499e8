#include "step_figures.hpp"

#include <functional>
#include <queue>
#include <set>

#include "missing_passes.hpp"
#include "report/words.hpp"
#include "step_walk.hpp"
#include "work_pool.hpp"

namespace tickline::command {
namespace {

/// Of more steps than this, a sample is examined.
constexpr size_t step_limit = size_t{1} << 20U;

uint64_t duration_of(const logged_span& step) { return step.end_ns - step.begin_ns; }

/// By nearest rank, as in a summary.
uint64_t percentile(std::vector<uint64_t>& values, size_t percent) {
  const auto place = values.begin() + static_cast<std::ptrdiff_t>((values.size() * percent + 99) / 100 - 1);
  std::nth_element(values.begin(), place, values.end());
  return *place;
}

/// The sums are of all steps, and the list may be a sample.
struct step_list {
  void add(const logged_span& step, bool is_listed) {
    add_sums(1, duration_of(step), duration_of(step), {step.begin_ns, step.end_ns});
    if (is_listed) steps.push_back(step);
  }

  void add(const step_list& more) {
    add_sums(more.count, more.total_ns, more.max_ns, more.times);
    steps.insert(steps.end(), more.steps.begin(), more.steps.end());
  }

  void add_sums(uint64_t more, uint64_t more_ns, uint64_t longest_ns, time_range range) {
    count += more;
    total_ns += more_ns;
    max_ns = larger(max_ns, longest_ns);
    widen(times, range);
  }

  uint64_t count = 0;
  uint64_t total_ns = 0;
  uint64_t max_ns = 0;
  time_range times = no_times;
  std::vector<logged_span> steps;
};

class step_examiner {
 public:
  step_examiner(const segment_log& log, const activity_list& activities, const missing_passes& passes)
      : log_(log),
        activities_(activities),
        passes_(passes),
        piece_count_(log.piece_count()),
        has_steps_(log.tracks.size()) {}

  step_figures examine(uint32_t name, uint64_t count) {
    name != 0 ? list_steps(name, count) : list_whole_runs();
    if (steps_.empty()) return {};
    sum_up_durations();
    if (name == 0) paces_.assign(steps_.size(), pace::other);
    walk_steps();
    if (!found_.late.empty()) find_covered_time();
    compare_paces();
    if (name != 0) add_time_outside();
    share_with_loops(name == 0);
    add_notes();
    return std::move(found_);
  }

 private:
  void list_steps(uint32_t name, uint64_t count) {
    // A hash chooses the sample, since every n-th step could fall in with a pattern of the program's.
    uint32_t mask = 0;
    while (count / (uint64_t{mask} + 1) > step_limit) mask = 2 * mask + 1;
    std::vector<step_list> lists(log_.tracks.size());
    const auto list_track = [&](size_t track, size_t /*thread*/) {
      step_list own;
      log_.each_span(track, name, [&](const logged_span& step) {
        own.add(step, (high_half((own.count + track) * 0x9E3779B97F4A7C15 * (own.count | 1U)) & mask) == 0);
      });
      lists[track] = std::move(own);
    };
    pool_.run(lists.size(), list_track, piece_count_);
    steps_.reserve(count / (uint64_t{mask} + 1));
    for (size_t track = 0; track < lists.size(); ++track) {
      has_steps_[track] = lists[track].count != 0;
      if (has_steps_[track]) widen(runs_.emplace(log_.tracks[track].run, no_times).first->second, lists[track].times);
      all_.add(std::exchange(lists[track], {}));
    }
  }

  /// Each on the thread that is there for the longest.
  void list_whole_runs() {
    const auto rank = [&](uint32_t track) {
      return std::tuple(log_.tracks[track].os_thread_id != 0,
                        log_.tracks[track].end_ns() - log_.tracks[track].begin_ns());
    };
    std::map<size_t, uint32_t> longest;
    for (uint32_t track = 0; track < log_.tracks.size(); ++track) {
      if (log_.tracks[track].chunks.empty()) continue;
      uint32_t& best = longest.emplace(log_.tracks[track].run, track).first->second;
      if (rank(track) > rank(best)) best = track;
    }
    for (const auto& [run, track] : longest) {
      const time_range life = runs_[run] = {log_.tracks[track].begin_ns(), log_.tracks[track].end_ns()};
      all_.add({life.begin_ns, life.end_ns, 0, track, 0}, true);
    }
  }

  void sum_up_durations() {
    constexpr size_t point_limit = 600;
    const auto is_in_first = [&](const logged_track& track) { return track.process == log_.tracks[0].process; };
    const bool is_one_process = std::all_of(log_.tracks.begin(), log_.tracks.end(), is_in_first);
    const auto ends_earlier = [&](const logged_span& left, const logged_span& right) {
      if (is_one_process || log_.tracks[left.track].process == log_.tracks[right.track].process)
        return left.end_ns < right.end_ns;
      return log_.tracks[left.track].process < log_.tracks[right.track].process;
    };
    if (!std::is_sorted(steps_.begin(), steps_.end(), ends_earlier))
      std::stable_sort(steps_.begin(), steps_.end(), ends_earlier);
    summary_.plot.assign(smaller(steps_.size(), point_limit), {UINT64_MAX, 0});
    std::vector<uint64_t> durations_ns;
    for (const logged_span& step : steps_) {
      plotted_steps& point = summary_.plot[durations_ns.size() * summary_.plot.size() / steps_.size()];
      point = {smaller(point.least_ns, duration_of(step)), larger(point.most_ns, duration_of(step))};
      durations_ns.push_back(duration_of(step));
    }
    summary_.count = all_.count;
    summary_.total_ns = all_.total_ns;
    summary_.max_ns = all_.max_ns;
    summary_.p50_ns = percentile(durations_ns, 50);
    summary_.p99_ns = percentile(durations_ns, 99);
    for (const auto& [run, times] : runs_) extent_ns_ += length_of(times);
    between_ns_ = (extent_ns_ - smaller(extent_ns_, all_.total_ns)) / larger<uint64_t>(all_.count - runs_.size(), 1);
    summary_.elapsed_ns = extent_ns_ + runs_.size() * between_ns_;
    paces_.resize(steps_.size());
    if (steps_.size() < 2) return;
    const size_t typical_begin = steps_.size() * 2 / 5;
    mark_ranks(durations_ns, typical_begin, larger(typical_begin + 1, steps_.size() * 3 / 5), pace::typical);
    mark_ranks(durations_ns, steps_.size() - (steps_.size() + 9) / 10, steps_.size(), pace::slow);
  }

  /// Of steps that are equally long, the earlier has the lower rank.
  void mark_ranks(std::vector<uint64_t>& durations_ns, size_t first, size_t past, pace kind) {
    const auto at = [&](size_t rank) { return durations_ns.begin() + static_cast<std::ptrdiff_t>(rank); };
    std::nth_element(at(0), at(first), durations_ns.end());
    const uint64_t least_ns = *at(first);
    auto lower_ties = std::count(at(0), at(first), least_ns);
    std::nth_element(at(first), at(past - 1), durations_ns.end());
    const uint64_t most_ns = *at(past - 1);
    auto upper_ties = std::count(at(first), at(past), most_ns);
    for (size_t index = 0; index < steps_.size(); ++index) {
      const uint64_t ns = duration_of(steps_[index]);
      if (ns < least_ns || ns > most_ns || (ns == least_ns && lower_ties-- > 0)) continue;
      if (ns != most_ns || upper_ties-- > 0) paces_[index] = kind;
    }
  }

  /// Whether several tracks of one process have steps.
  [[nodiscard]] bool share_meetings() const {
    std::set<size_t> processes;
    for (size_t track = 0; track < has_steps_.size(); ++track) {
      if (has_steps_[track] && !processes.insert(log_.tracks[track].process).second) return true;
    }
    return false;
  }

  void walk_steps() {
    std::vector<walk_sums> pieces(smaller(piece_count_, steps_.size()));
    const bool shares = share_meetings();
    pool_.run(pieces.size(), [&](size_t piece, size_t /*thread*/) {
      step_walk walk(log_, has_steps_, activities_, all_.total_ns > extent_ns_);
      walk.sums.path.steps_share_meetings = shares;
      for (size_t index = steps_.size() * (piece + 1) / pieces.size(); index-- > steps_.size() * piece / pieces.size();)
        walk.add(steps_[index], paces_[index]);
      pieces[piece] = std::move(walk.sums);
    });
    for (walk_sums& piece : pieces) sums_.add(std::exchange(piece, {}));
    add_meetings();
    uint64_t walked_ns = 0;
    sums_.path.rows.each([&](uint32_t /*row*/, uint64_t ns) { walked_ns += ns; });
    const auto for_all_steps = [&](uint64_t ns) { return scaled(ns, all_.total_ns, walked_ns); };
    sums_.path.rows.each([&](uint32_t row, uint64_t ns) { found_.critical_path.add(row, for_all_steps(ns)); });
    found_.late = std::move(sums_.path.late);
    if (!sums_.has_states) return;
    summary_.states = {for_all_steps(sums_.runnable_ns), percentile(sums_.unqueued_ns, 50),
                       percentile(sums_.unqueued_ns, 99)};
  }

  /// The step of each thread that was at a meeting may have found it, and may have seen only some of the others there.
  void add_meetings() {
    std::vector<meeting>& all = sums_.path.meetings;
    const auto place_of = [&](const meeting& each) {
      return std::pair(log_.tracks[each.late_track].process, each.wait);
    };
    std::sort(all.begin(), all.end(), [&](const meeting& left, const meeting& right) {
      return std::tuple(place_of(left), left.last_ns, left.late_track, left.first_ns, left.tracks) >
             std::tuple(place_of(right), right.last_ns, right.late_track, right.first_ns, right.tracks);
    });
    track_readers readers(log_, has_steps_, activities_);
    std::vector<meeting> open;
    const auto close_if = [&](const auto& is_over) {
      const auto over = std::partition(open.begin(), open.end(), std::not_fn(is_over));
      readers.close_if_many();
      for (auto next = over; next != open.end(); ++next) next->add_to(sums_.path.late, readers);
      open.erase(over, open.end());
    };
    for (const meeting& next : all) {
      close_if([&](const meeting& each) { return place_of(each) != place_of(next) || each.first_ns >= next.last_ns; });
      const auto same =
          std::find_if(open.begin(), open.end(), [&](const meeting& each) { return (each.tracks & next.tracks) != 0; });
      meeting& whole = same != open.end() ? *same : open.emplace_back(next);
      whole.first_ns = smaller(whole.first_ns, next.first_ns);
      whole.tracks |= next.tracks;
    }
    close_if([](const meeting& /*each*/) { return true; });
  }

  /// The steps are in the order of their processes, and then of their ends.
  void find_covered_time() {
    uint64_t reached_ns = UINT64_MAX;
    for (size_t index = steps_.size(); index-- > 0;) {
      const logged_span& step = steps_[index];
      if (index + 1 < steps_.size() && log_.tracks[step.track].process != log_.tracks[steps_[index + 1].track].process)
        reached_ns = UINT64_MAX;
      summary_.covered_ns += smaller(reached_ns, step.end_ns) - smaller(reached_ns, step.begin_ns);
      reached_ns = smaller(reached_ns, step.begin_ns);
    }
  }

  void compare_paces() {
    if (sums_.slow.count == 0) return;
    const auto extra = [&](uint64_t slow_ns, uint64_t typical_ns) {
      return static_cast<int64_t>(slow_ns / sums_.slow.count - typical_ns / sums_.typical.count);
    };
    summary_.slow_count = (summary_.count + 9) / 10;
    summary_.slow_extra_ns = static_cast<uint64_t>(extra(sums_.slow.total_ns, sums_.typical.total_ns));
    passes_.fold_in(sums_.slow.rows);
    passes_.fold_in(sums_.typical.rows);
    sums_.slow.rows.each([&](uint32_t row, uint64_t ns) {
      const int64_t extra_ns = extra(ns, sums_.typical.rows.of(row));
      if (extra_ns > 0) found_.slow_extra.add(row, static_cast<uint64_t>(extra_ns));
    });
    if (!summary_.states) return;
    summary_.states->slow_extra_ns = {extra(sums_.slow.states.running_ns, sums_.typical.states.running_ns),
                                      extra(sums_.slow.states.runnable_ns, sums_.typical.states.runnable_ns),
                                      extra(sums_.slow.states.sleeping_ns, sums_.typical.states.sleeping_ns)};
  }

  void add_time_outside() {
    const auto add = [&](const segment& part, uint64_t ns) { found_.outside_steps.add(part.row, ns); };
    for (size_t track = 0; track < log_.tracks.size(); ++track) {
      segment_cursor cursor(log_, track);
      const auto run = runs_.find(log_.tracks[track].run);
      const time_range inside =
          run != runs_.end() ? time_range{run->second.begin_ns, run->second.end_ns + between_ns_} : time_range{0, 0};
      cursor.each_between(larger(inside.end_ns, log_.tracks[track].begin_ns()), log_.tracks[track].end_ns(), add);
      cursor.each_between(log_.tracks[track].begin_ns(), inside.begin_ns, add);
    }
  }

  /// A loop with no span around it lies in no step.
  void share_with_loops(bool is_whole_run) {
    found_.has_estimated_loops = passes_.share_out(found_.critical_path, is_whole_run);
    passes_.share_out(found_.outside_steps, true);
    for (auto& [place, late] : found_.late) {
      row_times work;
      for (const auto& [row, ns] : std::exchange(late.work_ns, {})) work.add(row, ns);
      passes_.share_out(work);
      work.each([&sums = late.work_ns](uint32_t row, uint64_t ns) { sums[row] = ns; });
    }
  }

  void add_notes() {
    if (steps_.size() < summary_.count) {
      found_.notes.push_back(
          "the steps' percentiles, the slow steps and the critical path are estimates from " +
          counted(steps_.size(), "step") +
          (found_.late.empty() ? "" : ", and the meetings of late threads are those of these steps only"));
    }
    if (!found_.late.empty() && share_meetings())
      found_.notes.emplace_back(
          "several threads have steps, so their meetings are inferred from times, and the figures of late threads are "
          "estimates");
    if (log_.lacks_arrows())
      found_.notes.push_back("the critical path follows only the first " + counted(segment_log::arrow_limit, "arrow"));
    if (sums_.lacks_tracks) {
      found_.notes.push_back("the slow steps and the critical path look at only " +
                             counted(track_readers::neighbour_limit, "track") + " at a time");
    }
  }

  const segment_log& log_;
  const activity_list& activities_;
  const missing_passes& passes_;
  const size_t piece_count_;
  work_pool pool_;
  step_figures found_;
  step_summary& summary_ = found_.summary;
  step_list all_;
  std::vector<logged_span>& steps_ = all_.steps;
  std::vector<bool> has_steps_;        // By track.
  std::vector<pace> paces_;            // By step.
  std::map<size_t, time_range> runs_;  // From the first step of each to the end of its last.
  uint64_t extent_ns_ = 0;             // Their sum.
  uint64_t between_ns_ = 0;            // The mean from one step's end to the next one's begin.
  walk_sums sums_;
};

}  // namespace

step_figures examine_steps(const segment_log& log, uint32_t name, uint64_t count, const activity_list& activities,
                           const missing_passes& passes) {
  return step_examiner(log, activities, passes).examine(name, count);
}

std::map<size_t, std::optional<uint64_t>> begins_after(const segment_log& log, uint32_t name, uint64_t skipped) {
  std::map<size_t, std::priority_queue<uint64_t>> first_begins_ns;
  const auto add = [&](const logged_span& step) {
    std::priority_queue<uint64_t>& own = first_begins_ns[log.tracks[step.track].process];
    if (own.size() > skipped && step.begin_ns >= own.top()) return;
    own.push(step.begin_ns);
    if (own.size() - 1 > skipped) own.pop();
  };
  for (size_t track = 0; track < log.tracks.size(); ++track) log.each_span(track, name, add);
  std::map<size_t, std::optional<uint64_t>> found;
  for (const auto& [process, begins_ns] : first_begins_ns)
    found[process] = begins_ns.size() > skipped ? std::optional(begins_ns.top()) : std::nullopt;
  return found;
}

}  // namespace tickline::command
