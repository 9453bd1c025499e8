// Shares the time between two timestamps among the groups of commands that lie there, by what they took when they were
// timed alone. The difference between the two kinds of run is the timestamps' own cost.
#pragma once

#include <algorithm>
#include <cmath>
#include <tickline/vulkan.hpp>
#include <unordered_map>

#include "handle_table.hpp"

namespace tickline::layer {

using detail::gpu::finished_batch;
using detail::gpu::finished_scope;

class estimator {
 public:
  /// Whether the group with this key has been timed often enough. Any thread may ask, without a lock.
  [[nodiscard]] bool knows(std::uint64_t key) const { return known_keys_.contains(key); }

  /// Learns from the groups that were timed alone and takes the timestamps' cost out of them, and estimates the others.
  /// Returns the time that it took out.
  double revise(finished_batch& result) {
    ns_per_tick_ = result.period_ns;
    if (recent_.size() >= generation_groups) forget_older();
    leaves_.clear();
    for (finished_scope& run : result.runs) {
      if (run.is_leaf) leaves_.push_back(&run);
    }
    limit_cut();
    double cost_ns = 0;
    for (auto first = leaves_.begin(); first != leaves_.end();) {
      const detail::gpu::interval shared = (*first)->ticks;
      const auto end =
          std::find_if(first + 1, leaves_.end(), [&](const finished_scope* one) { return !same_ticks(*one, **first); });
      if (end - first > 1 && shared.length_ticks != 0) {
        divide(first, end);
      } else if (end - first == 1) {
        cost_ns += learn(**first, first == leaves_.begin());
      }
      first = end;
    }
    fit_labels(result.runs);
    return cost_ns;
  }

 private:
  static constexpr std::uint32_t least_samples = 3;
  static constexpr std::size_t generation_groups = 32768;
  using leaf = std::vector<finished_scope*>::iterator;

  // The median of the latest few forgets a slow first run, and follows a device that changes its clock.
  struct group_times {
    static constexpr double none = 1e30;  // It sorts last.

    void add(double ns) {
      latest_ns[count++ % latest_ns.size()] = ns;
      std::array<double, 5> sorted = latest_ns;
      const auto size = static_cast<std::size_t>(std::min<std::uint64_t>(count, sorted.size()));
      std::sort(sorted.begin(), sorted.end());
      median_ns = sorted[size / 2];
      spread_ns = (sorted[(size - 1) * 3 / 4] - sorted[(size - 1) / 4]) / 2;
    }

    std::uint64_t count = 0;
    std::array<double, 5> latest_ns{none, none, none, none, none};
    double median_ns = 0;
    double spread_ns = 0;
    double estimate_ns = 0;  // in its latest run that was not timed
  };

  // A program may make new groups for ever, so those that have not run for a whole generation are forgotten.
  void forget_older() {
    for (const auto& [key, times] : older_) known_keys_.take(key);
    older_ = std::exchange(recent_, {});
  }

  // Null for a group that has not been timed, or is forgotten.
  group_times* find(const finished_scope& run) {
    if (const auto found = recent_.find(run.recorded->key); found != recent_.end()) return &found->second;
    auto old = older_.extract(run.recorded->key);
    return old ? &recent_.insert(std::move(old)).position->second : nullptr;
  }

  [[nodiscard]] double cost_ns() const {
    constexpr double least_timestamps = 64;
    return saved_timestamps_ >= least_timestamps ? std::max(0.0, saved_ns_ / saved_timestamps_) : 0;
  }

  // A timestamp delays the group after it. That before the first is written in every run, so its cost is not known. No
  // span is cut to less than a fifth.
  [[nodiscard]] static double without_cost(double ns, double cost_ns, bool is_first) {
    return is_first ? ns : std::max(ns - cost_ns, ns / 5);
  }

  // Work that has become faster since it was timed looks like a cost of the timestamps. So timed groups are never cut
  // to less, together, than they took in their latest run without them.
  void limit_cut() {
    double added_ns = 0;
    double timestamps = 0;
    for (auto one = leaves_.begin(); one != leaves_.end(); ++one) {
      const auto shares_with = [&](leaf other) { return same_ticks(**one, **other); };
      if ((one != leaves_.begin() && shares_with(one - 1)) || (one + 1 != leaves_.end() && shares_with(one + 1)))
        continue;
      const group_times* times = find(**one);
      if (times == nullptr || times->estimate_ns == 0) continue;
      added_ns += static_cast<double>((*one)->ticks.length_ticks) * ns_per_tick_ - times->estimate_ns;
      timestamps += one != leaves_.begin() ? 1 : 0;
    }
    cut_ns_ = timestamps != 0 ? std::clamp(added_ns / timestamps, 0.0, cost_ns()) : cost_ns();
  }

  static bool same_ticks(const finished_scope& one, const finished_scope& other) {
    return one.ticks.offset_ticks == other.ticks.offset_ticks && one.ticks.length_ticks == other.ticks.length_ticks;
  }

  double learn(finished_scope& run, bool is_first) {
    const double ns = static_cast<double>(run.ticks.length_ticks) * ns_per_tick_;
    if (const std::uint64_t key = run.recorded->key; key != 0) {
      group_times* times = find(run);
      if (times == nullptr) times = &recent_[key];
      times->add(ns);
      if (times->count == least_samples) known_keys_.emplace(key, true);
    }
    const auto cut_ticks = static_cast<std::uint64_t>((ns - without_cost(ns, cut_ns_, is_first)) / ns_per_tick_);
    run.ticks.offset_ticks += cut_ticks;
    run.ticks.length_ticks -= cut_ticks;
    return static_cast<double>(cut_ticks) * ns_per_tick_;
  }

  // A new group gets a timestamp, so it is the last, and takes what the others leave. Groups that were forgotten after
  // they were recorded share that with it, and any one of them may have taken it all.
  void divide(leaf first, leaf end) {
    const detail::gpu::interval shared = (*first)->ticks;
    const double whole_ns = static_cast<double>(shared.length_ticks) * ns_per_tick_;
    const double each_ns = cost_ns();
    known_.clear();
    double alone_ns = 0;
    double expected_ns = 0;
    double spread_ns = 0;
    for (leaf one = first; one != end; ++one) {
      const group_times* times = known_.emplace_back(find(**one));
      alone_ns += times != nullptr ? times->median_ns : 0;
      expected_ns += times != nullptr ? without_cost(times->median_ns, each_ns, one == first) : 0;
      spread_ns += times != nullptr ? times->spread_ns : 0;
    }
    const auto unknown = static_cast<double>(std::count(known_.begin(), known_.end(), nullptr));
    const double rest_ns = unknown != 0 ? std::max(whole_ns - expected_ns, 1.0) / unknown : 0;
    const double scale = whole_ns / std::max(expected_ns + rest_ns * unknown, 1.0);
    if (unknown > 1) spread_ns += rest_ns * (unknown - 1);
    double done_ns = 0;
    std::uint64_t done_ticks = 0;
    for (leaf one = first; one != end; ++one) {
      group_times* times = known_[static_cast<std::size_t>(one - first)];
      const double own_ns = times != nullptr ? without_cost(times->median_ns, each_ns, one == first) : rest_ns;
      done_ns += own_ns * scale;
      if (times != nullptr) times->estimate_ns = own_ns * scale;
      const std::uint64_t until_ticks =
          one + 1 == end ? shared.length_ticks
                         : std::min(static_cast<std::uint64_t>(done_ns / ns_per_tick_), shared.length_ticks);
      (*one)->ticks.offset_ticks += done_ticks;
      (*one)->ticks.length_ticks = until_ticks - std::exchange(done_ticks, until_ticks);
      (*one)->timing = "estimated";
      (*one)->error_ns = 1 + static_cast<std::uint64_t>((times != nullptr ? times->spread_ns : spread_ns) +
                                                        std::abs(scale - 1) * own_ns);
    }
    if (unknown == 0) note_saving(alone_ns - whole_ns, static_cast<double>(end - first - 1));
  }

  // A batch that something else has held up must not outweigh the others.
  void note_saving(double ns, double timestamps) {
    constexpr double max_cost_ns = 10'000;
    constexpr double kept_share = 0.998;
    saved_ns_ = saved_ns_ * kept_share + std::clamp(ns, -max_cost_ns * timestamps, max_cost_ns * timestamps);
    saved_timestamps_ = saved_timestamps_ * kept_share + timestamps;
  }

  // A label reaches from its first group to its last.
  static void fit_labels(std::vector<finished_scope>& runs) {
    for (auto label = runs.rbegin(); label != runs.rend(); ++label) {
      const auto inner = label.base();
      const auto end = std::find_if(inner, runs.end(), [&](const finished_scope& one) {
        return label->is_leaf || one.recorded->depth <= label->recorded->depth;
      });
      if (inner == end) continue;
      const finished_scope& last = end[-1];
      label->ticks.offset_ticks = inner->ticks.offset_ticks;
      label->ticks.length_ticks = last.ticks.offset_ticks + last.ticks.length_ticks - inner->ticks.offset_ticks;
      label->error_ns = inner->error_ns + last.error_ns;
      if (label->error_ns != 0) label->timing = "estimated";
    }
  }

  std::unordered_map<std::uint64_t, group_times> recent_;
  std::unordered_map<std::uint64_t, group_times> older_;
  handle_table<bool> known_keys_;
  double ns_per_tick_ = 1;
  double cut_ns_ = 0;    // from each timed group of this batch
  double saved_ns_ = 0;  // by so many timestamps that were left out
  double saved_timestamps_ = 0;
  std::vector<finished_scope*> leaves_;
  std::vector<group_times*> known_;
};

}  // namespace tickline::layer
