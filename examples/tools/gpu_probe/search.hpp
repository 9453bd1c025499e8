// Decides what to measure next: coarse, then fine, then again. It knows the device only as a stopwatch.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "analysis.hpp"
#include "clock_guard.hpp"
#include "jump.hpp"
#include "sweep.hpp"

namespace gpu_probe {

struct search_options {
  uint32_t most_variables = 512;
  uint32_t most_groups = 65'535;  // the most that every Vulkan device can dispatch
  uint32_t repeats = 5;           // above pilot_runs, so that a point's commonest iteration count is its real one
  uint32_t most_refinements = 80;
  double calibration_us = 1'000;
  double longest_dispatch_us = 10'000;
  double warm_up_us = 1e6;
  double patience_us = 20e6;  // for the clock to come back up, over the whole search
};

constexpr search_options quick_search{320, 8'192, 3, 16, 1'000, 2'000, 5e4, 1e6};

using progress_sink = std::function<void(const std::string&)>;

class search {
 public:
  // Rows are appended to `rows` as they are measured, so that a lost device loses none of them.
  search(const search_options& options, ring_timer timer, progress_sink progress, sweep& rows)
      : options_(options), timer_(std::move(timer)), progress_(std::move(progress)), rows_(rows) {}

  // Returns whether the device's clock was steady throughout.
  bool run() {
    calibrate();
    clock_guard(timer_, reference(), 0).warm_up(options_.warm_up_us);
    calibrate();
    progress_("calibrated: " + std::to_string(calibrated_iterations_) + " iterations");
    guard_.emplace(timer_, reference(), options_.patience_us);

    const experiment one_thread{0, options_.most_variables};
    if (const std::optional<uint32_t> registers = explore(one_thread).answer) {
      explore({*registers, options_.most_groups});
      explore({variables_for_half_use(one_thread, *registers), options_.most_groups});
    }
    return !guard_->gave_up();
  }

 private:
  static constexpr uint32_t pilot_runs = 2;

  // The register curve, or a concurrency curve at a fixed count of variables.
  struct experiment {
    uint32_t variables;  // 0 for the register curve
    uint32_t most_load;

    [[nodiscard]] bool varies_groups() const { return variables != 0; }
    [[nodiscard]] const load_axis& axis() const { return varies_groups() ? groups_axis : variables_axis; }
    [[nodiscard]] measurement at(uint32_t load) const {
      return varies_groups() ? measurement{1, load, variables} : measurement{1, 1, load};
    }
  };

  [[nodiscard]] curve curve_of(const experiment& what) const {
    return what.varies_groups() ? concurrency_curve(rows_, what.variables) : register_curve(rows_);
  }

  [[nodiscard]] measurement reference() const { return {1, 1, 1, calibrated_iterations_}; }

  measurement fastest_of(uint32_t runs, const measurement& request) {
    const sweep timed = guard_ ? guard_->measure(request, runs) : repeat(timer_, request, runs);
    rows_.insert(rows_.end(), timed.begin(), timed.end());
    return *std::min_element(timed.begin(), timed.end(), [](const measurement& left, const measurement& right) {
      return left.time_us < right.time_us;
    });
  }

  void calibrate() {
    constexpr double most_growth = 16;
    constexpr double most_iterations = 1 << 30;
    constexpr int most_steps = 12;
    measurement request{1, 1, 1, 100};
    for (int step = 0; step < most_steps; ++step) {
      const measurement timed = fastest_of(pilot_runs, request);
      calibrated_iterations_ = timed.iterations;
      const double growth = options_.calibration_us / timed.time_us;
      if (timed.iterations < request.iterations || std::abs(growth - 1) < 0.05) break;
      request.iterations =
          static_cast<uint32_t>(std::clamp(timed.iterations * std::min(growth, most_growth), 1.0, most_iterations));
    }
  }

  // Halving keeps neighbouring points on the same count wherever the watchdog allows.
  [[nodiscard]] uint32_t iterations_within(double time_us, double iteration_us) const {
    uint32_t iterations = calibrated_iterations_;
    while (iterations > 1 && iterations * iteration_us > time_us) iterations /= 2;
    return iterations;
  }

  // A new point may lie past a jump of unknown size, so a short pilot runs first, sized from the point below.
  uint32_t choose_iterations(const experiment& what, uint32_t load) {
    constexpr double pilot_share = 1.0 / 16;
    measurement pilot = what.at(load);
    double expected_us = options_.calibration_us / calibrated_iterations_ * pilot.variables;
    for (const point& below : curve_of(what)) {
      if (below.load < load) expected_us = below.time_ns / 1000 * load / below.load;
    }
    pilot.iterations = iterations_within(options_.longest_dispatch_us * pilot_share, expected_us);
    pilot = fastest_of(pilot_runs, pilot);
    return iterations_within(options_.longest_dispatch_us, pilot.time_us / pilot.iterations);
  }

  void sample(const experiment& what, uint32_t load, uint32_t runs) {
    measurement request = what.at(load);
    uint32_t& iterations = chosen_iterations_[{request.groups, request.variables}];
    if (iterations == 0) iterations = choose_iterations(what, load);
    request.iterations = iterations;
    fastest_of(runs, request);
  }

  // 1, 2, 3, 4, 6, 8, 12, ... Groups stop once several rounds of them clearly run one after another.
  void climb(const experiment& what) {
    constexpr double saturated = 5;
    for (uint32_t load = 1;;) {
      sample(what, load, options_.repeats);
      if (load == what.most_load) return;
      const curve points = curve_of(what);
      if (what.varies_groups() && points.size() > 2 &&
          std::min(points.back().time_ns, points[points.size() - 2].time_ns) > saturated * points.front().time_ns) {
        return;
      }
      const bool power_of_two = (load & (load - 1)) == 0;
      load = std::min(what.most_load, load + std::max(1U, load / (power_of_two ? 2 : 3)));
    }
  }

  // Halves the steepest gap until none could hold a jump. A slope flattens out under this; a jump stays whole.
  void bisect(const experiment& what) {
    for (uint32_t step = 0; step < options_.most_refinements; ++step) {
      const curve points = curve_of(what);
      double steepest = 0;
      uint32_t middle = 0;
      for (size_t index = 0; index + 1 < points.size(); ++index) {
        const point& low = points[index];
        const point& high = points[index + 1];
        const double ratio = high.time_ns / low.time_ns;
        if (high.load - low.load < 2 || high.load <= what.axis().smallest_answer || ratio < smallest_jump) continue;
        const double beyond_proportion = ratio * low.load / high.load;
        if (beyond_proportion > steepest) {
          steepest = beyond_proportion;
          middle = low.load + (high.load - low.load) / 2;
        }
      }
      if (middle == 0) return;
      sample(what, middle, options_.repeats);
    }
  }

  // Takes both sides in turn, so that a change of clock speed or a busy spell falls on both alike, and takes more
  // samples than the first visit did, so that these decide the medians.
  void measure_around(const experiment& what, const jump& found) {
    constexpr uint32_t reach = 2;
    const uint32_t first = found.last_fast - std::min(found.last_fast - 1, reach);
    const uint32_t last = std::min(what.most_load, found.first_slow + reach);
    for (uint32_t round = 0; round < 2 * options_.repeats; ++round) {
      for (uint32_t load = first; load <= last; ++load) {
        if (load <= found.last_fast + reach || load + reach >= found.first_slow) sample(what, load, 1);
      }
    }
  }

  // The gap that holds the candidate, which `bisect` leaves open if the rise across it is small.
  void close_gap(const experiment& what) {
    for (uint32_t step = 0; step < options_.most_refinements; ++step) {
      const std::optional<jump> candidate = find_jump(curve_of(what), what.axis()).candidate;
      if (!candidate || candidate->first_slow - candidate->last_fast < 2) return;
      sample(what, candidate->last_fast + (candidate->first_slow - candidate->last_fast) / 2, options_.repeats);
    }
  }

  // Half the variables take more than half the registers, by what the kernel needs for itself. On an H200 that is
  // 143 of 255, and a quarter fewer groups. Where the driver tells, the variables are lowered to make up for it.
  uint32_t variables_for_half_use(const experiment& one_thread, uint32_t registers) {
    const auto driver_count = [&](uint32_t variables) {
      sample(one_thread, variables, options_.repeats);
      return rows_.back().driver_registers;
    };
    const uint32_t half_of_full = (driver_count(registers) + 1) / 2;
    const auto fewest = static_cast<uint32_t>(std::ceil(registers * half_use.least));
    uint32_t variables = registers / 2;
    while (variables > fewest) {
      const uint32_t used = driver_count(variables);
      if (used <= half_of_full) break;
      variables -= std::min(used - half_of_full, variables - fewest);
    }
    return variables;
  }

  // An outlier beside a jump would hide it from the bisection.
  void repeat_outliers(const experiment& what) {
    for (const uint32_t load : find_jump(curve_of(what), what.axis()).outliers)
      sample(what, load, 2 * options_.repeats);
  }

  finding explore(const experiment& what) {
    constexpr int most_confirmations = 6;
    const std::string name =
        what.varies_groups() ? "concurrency at " + std::to_string(what.variables) + " variables" : "registers";
    progress_(name + ": coarse sweep");
    climb(what);
    std::set<std::pair<uint32_t, uint32_t>> confirmed;
    for (int round = 0;; ++round) {
      progress_(name + ": refining " + std::to_string(curve_of(what).size()) + " points");
      bisect(what);
      repeat_outliers(what);
      bisect(what);
      close_gap(what);
      finding found = find_jump(curve_of(what), what.axis());
      if (!found.candidate || round == most_confirmations) return found;
      const jump& candidate = *found.candidate;
      if (!confirmed.insert({candidate.last_fast, candidate.first_slow}).second) return found;
      progress_(name + ": measuring the rise after " + std::to_string(candidate.last_fast) + " again");
      measure_around(what, candidate);
    }
  }

  search_options options_;
  ring_timer timer_;
  progress_sink progress_;
  sweep& rows_;
  std::optional<clock_guard> guard_;
  uint32_t calibrated_iterations_ = 1;
  std::map<std::pair<uint32_t, uint32_t>, uint32_t> chosen_iterations_;  // by groups and variables
};

}  // namespace gpu_probe
