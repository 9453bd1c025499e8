// The measurements of one run, and the curves that are drawn through them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <stdexcept>
#include <string>
#include <tickline/report/median.hpp>
#include <vector>

namespace gpu_probe {

// One timed dispatch of the ring kernel: a row of a saved sweep.
struct measurement {
  uint32_t threads = 1;
  uint32_t groups = 1;
  uint32_t variables = 1;
  uint32_t iterations = 1;
  double time_us = 0;
  uint32_t driver_registers = 0;  // what the driver says that the kernel uses; 0 if it does not say
};

using sweep = std::vector<measurement>;

// Every sample at one load, which is a count of variables or of groups. Times are for one loop iteration, because
// heavy kernels run fewer iterations to stay clear of the watchdog.
struct point {
  uint32_t load = 0;
  double time_ns = 0;
  std::vector<double> samples_ns;
  uint32_t driver_registers = 0;
};

using curve = std::vector<point>;  // by rising load

// The search for outliers is quadratic in this.
constexpr size_t most_curve_points = 10'000;

// The lower of two middle values, since a disturbance makes a dispatch slower and never faster.
inline double median(const std::vector<double>& values) { return tickline::detail::middle_values(values).first; }

// Calibration and pilot runs are too short to compare with the rest, so only the commonest iteration count is used.
inline point summarise(uint32_t load, const std::map<uint32_t, std::vector<double>>& samples_by_iterations) {
  point summary{load, 0, {}};
  for (const auto& entry : samples_by_iterations) {
    if (entry.second.size() >= summary.samples_ns.size()) summary.samples_ns = entry.second;
  }
  summary.time_ns = median(summary.samples_ns);
  return summary;
}

inline curve curve_along(const sweep& rows, uint32_t measurement::*varied, uint32_t measurement::*held,
                         uint32_t held_at) {
  std::map<uint32_t, std::map<uint32_t, std::vector<double>>> samples;
  std::map<uint32_t, uint32_t> driver_registers;
  for (const measurement& row : rows) {
    if (row.threads != 1 || row.*held != held_at) continue;
    samples[row.*varied][row.iterations].push_back(row.time_us * 1000 / row.iterations);
    driver_registers[row.*varied] = std::max(driver_registers[row.*varied], row.driver_registers);
  }
  if (samples.size() > most_curve_points) {
    throw std::runtime_error("a curve has " + std::to_string(samples.size()) + " points; the limit is " +
                             std::to_string(most_curve_points));
  }
  curve points;
  for (const auto& entry : samples) points.push_back(summarise(entry.first, entry.second));
  for (point& each : points) each.driver_registers = driver_registers[each.load];
  return points;
}

inline curve register_curve(const sweep& rows) {
  return curve_along(rows, &measurement::variables, &measurement::groups, 1);
}

inline curve concurrency_curve(const sweep& rows, uint32_t variables) {
  return curve_along(rows, &measurement::groups, &measurement::variables, variables);
}

}  // namespace gpu_probe
