// The states and samples of some part of the threads' time, such as one row's self time.
#pragma once

#include <algorithm>
#include <cmath>
#include <map>

#include "activity_items.hpp"

namespace tickline::command {

inline uint64_t whole_number(double value) { return static_cast<uint64_t>(std::llround(std::clamp(value, 0.0, 9e18))); }

/// Estimates are fractions, so it counts in doubles. Those hold whole nanoseconds exactly for 100 days.
struct activity_tally {
  struct processor_time {
    double running_ns = 0;
    double waking_ns = 0;  // A part of that.
  };
  struct sample_sum {
    double count = 0;
    double ns = 0;  // A period for each.
  };
  /// Running time with one processor and one stack.
  struct piece {
    uint32_t processor;
    uint32_t frame;  // The root if there was no sample to tell.
    double ns;
    double samples;
  };

  void add(const activity_tally& more, double factor = 1) {
    elapsed_ns += factor * more.elapsed_ns;
    running_ns += factor * more.running_ns;
    runnable_ns += factor * more.runnable_ns;
    sleeping_ns += factor * more.sleeping_ns;
    for (const auto& [processor, time] : more.processors) {
      processors[processor].running_ns += factor * time.running_ns;
      processors[processor].waking_ns += factor * time.waking_ns;
    }
    for (const auto& [place, sum] : more.samples) {
      samples[place].count += factor * sum.count;
      samples[place].ns += factor * sum.ns;
    }
  }

  [[nodiscard]] double known_ns() const { return running_ns + runnable_ns + sleeping_ns; }

  /// Rounded so that they add up.
  [[nodiscard]] state_times times() const {
    const uint64_t running = whole_number(running_ns);
    const uint64_t awake = whole_number(running_ns + runnable_ns);
    return {running, awake - running, whole_number(known_ns()) - awake};
  }

  [[nodiscard]] double sample_count() const {
    double count = 0;
    for (const auto& [place, sum] : samples) count += sum.count;
    return count;
  }

  /// The running time is measured, and the samples only share it out. Without states, each stands for its period.
  [[nodiscard]] std::vector<piece> pieces(uint32_t kernel_frame) const {
    std::map<uint32_t, double> sampled_ns;
    double all_sampled_ns = 0;
    for (const auto& [place, sum] : samples) {
      sampled_ns[place.first] += sum.ns;
      all_sampled_ns += sum.ns;
    }
    std::vector<piece> found;
    std::map<uint32_t, double> factors;
    for (const auto& [processor, time] : running_by_processor()) {
      const double ns = time.running_ns - time.waking_ns;
      if (time.waking_ns > 0) found.push_back({processor, kernel_frame, time.waking_ns, 0});
      if (sampled_ns[processor] > 0) factors[processor] = ns / sampled_ns[processor];
      if (sampled_ns[processor] == 0 && ns > 0) found.push_back({processor, stack_table::root, ns, 0});
    }
    for (const auto& [place, sum] : samples) {
      const double factor = known_ns() > 0 ? factors[place.first] : std::min(1.0, elapsed_ns / all_sampled_ns);
      if (sum.ns > 0) found.push_back({place.first, place.second, factor * sum.ns, sum.count});
    }
    return found;
  }

  double elapsed_ns = 0;
  double running_ns = 0;
  double runnable_ns = 0;
  double sleeping_ns = 0;
  // Unless processors are told apart, both have only `no_processor`, and the first only its waking time.
  std::map<uint32_t, processor_time> processors;
  std::map<std::pair<uint32_t, uint32_t>, sample_sum> samples;  // By processor and frame.

 private:
  [[nodiscard]] std::map<uint32_t, processor_time> running_by_processor() const {
    std::map<uint32_t, processor_time> all = processors;
    double rest_ns = running_ns;
    for (const auto& [processor, time] : all) rest_ns -= time.running_ns;
    if (rest_ns >= 1) all[no_processor].running_ns += rest_ns;
    return all;
  }
};

}  // namespace tickline::command
