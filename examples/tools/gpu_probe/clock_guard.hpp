// A GPU with little to do lowers its clock, an H200 to a sixth, and a curve measured across that shows a jump which
// has nothing to do with registers. So each measurement stands between two runs of a reference kernel, and counts
// only if both ran at full speed.
#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <utility>

#include "sweep.hpp"

namespace gpu_probe {

// Runs the ring kernel as asked and fills in the rest. It lowers `iterations` if the driver cut the loop short.
using ring_timer = std::function<measurement(measurement)>;

inline sweep repeat(const ring_timer& timer, const measurement& request, uint32_t runs) {
  sweep rows;
  for (uint32_t run = 0; run < runs; ++run) rows.push_back(timer(request));
  return rows;
}

class clock_guard {
 public:
  // Spends at most `patience_us` of device time on waiting and on repeating; a hot phone may never speed up again.
  clock_guard(ring_timer timer, const measurement& reference, double patience_us)
      : timer_(std::move(timer)), reference_(reference), patience_us_(patience_us) {}

  void warm_up(double time_us) {
    for (double spent_us = 0; spent_us < time_us; spent_us += recent_us_.back()) at_full_speed();
  }

  sweep measure(const measurement& request, uint32_t runs) {
    for (;;) {
      while (!gave_up() && !at_full_speed()) patience_us_ -= recent_us_.back();
      sweep rows = repeat(timer_, request, runs);
      if (gave_up() || at_full_speed()) return rows;
      for (const measurement& row : rows) patience_us_ -= row.time_us;
    }
  }

  [[nodiscard]] bool gave_up() const { return patience_us_ <= 0; }

 private:
  bool at_full_speed() {
    constexpr double tolerance = 1.03;
    std::rotate(recent_us_.begin(), recent_us_.begin() + 1, recent_us_.end());
    recent_us_.back() = timer_(reference_).time_us;
    // Full speed is the best that several runs in a row have reached, so that one lucky run sets no standard.
    full_speed_us_ = std::min(full_speed_us_, *std::max_element(recent_us_.begin(), recent_us_.end()));
    return recent_us_.back() <= full_speed_us_ * tolerance;
  }

  static constexpr double unknown_us = 1e300;
  ring_timer timer_;
  measurement reference_;
  double patience_us_;
  double full_speed_us_ = unknown_us;
  std::array<double, 4> recent_us_{unknown_us, unknown_us, unknown_us, unknown_us};
};

}  // namespace gpu_probe
