// Finds where a latency curve jumps. One detector serves the register curve and the concurrency curves.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "sweep.hpp"
#include "text.hpp"

namespace gpu_probe {

// A rise of less than a fifth is as likely to be instruction scheduling or a cache as an exhausted resource.
constexpr double smallest_jump = 1.2;
// A jump has to stand this many standard deviations clear of the curve's own noise.
constexpr double noise_margin = 6;
// The points on each side of a gap that give the slope there.
constexpr size_t slope_points = 5;

struct load_axis {
  const char* unit;
  uint32_t smallest_answer;
  bool time_follows_load;  // whether the time grows with the load even while nothing is exhausted
  double major_share;      // of the largest jump, in logarithms, that an earlier one needs to be taken instead
};

// With a handful of variables the time is mostly loop overhead, which compilers change in steps.
constexpr load_axis variables_axis{"variables", 8, true, 0.5};
// The first wait for a free slot doubles the time. Contention before it and further rounds after it add less.
constexpr load_axis groups_axis{"groups", 2, false, 1};

struct jump {
  uint32_t last_fast = 0;
  uint32_t first_slow = 0;
  double ratio = 0;       // of the two times
  double excess = 0;      // the part of the ratio that the slopes on either side don't explain
  bool repeated = false;  // both sides were measured more than once

  static jump between(const point& fast, const point& slow, double excess) {
    const bool repeated = fast.samples_ns.size() > 1 && slow.samples_ns.size() > 1;
    return {fast.load, slow.load, slow.time_ns / fast.time_ns, excess, repeated};
  }

  [[nodiscard]] bool gradual() const { return excess < smallest_jump; }
};

struct finding {
  std::optional<uint32_t> answer;  // the last load before the jump
  std::string reason;              // why there is no answer
  std::optional<jump> candidate;   // the jump that gave the answer, or that failed to
  std::vector<jump> earlier_jumps;
  std::optional<uint32_t> bend;  // where the slope steepens without a jump
  std::vector<uint32_t> outliers;
};

// The relative standard deviation of the first `count` points about the line through their neighbours. A median,
// so that jumps, bends and outliers don't count.
inline double noise_of(const curve& points, size_t count) {
  std::vector<double> residuals;
  for (size_t index = 1; index + 1 < std::min(count, points.size()); ++index) {
    const point& left = points[index - 1];
    const point& right = points[index + 1];
    const double share = static_cast<double>(points[index].load - left.load) / (right.load - left.load);
    const double expected_ns = left.time_ns + share * (right.time_ns - left.time_ns);
    residuals.push_back(std::abs(std::log(points[index].time_ns / expected_ns)));
  }
  // For normal noise the median deviation is 0.6745 sigma, and the two neighbours add half a variance.
  return residuals.empty() ? 0 : median(residuals) / (0.6745 * std::sqrt(1.5));
}

// A second view of the noise, for where there are too few points before a gap to tell: only noise makes a curve fall.
inline double noise_from_falls(const curve& points) {
  double squares = 0;
  size_t falls = 0;
  for (size_t index = 1; index < points.size(); ++index) {
    const double step = std::log(points[index].time_ns / points[index - 1].time_ns);
    squares += step < 0 ? step * step : 0;
    falls += step < 0 ? 1 : 0;
  }
  return falls == 0 ? 0 : std::sqrt(squares / static_cast<double>(2 * falls));
}

// More load can't take less time, so the fewest points that contradict this are outliers. Where that leaves a
// choice, the slower points go.
inline curve without_outliers(const curve& points) {
  struct chain {
    size_t length;
    double total_ns;
    size_t previous;
    [[nodiscard]] bool beats(const chain& other) const {
      return length != other.length ? length > other.length : total_ns < other.total_ns;
    }
  };
  const double allowed_fall = std::max(std::sqrt(smallest_jump), std::exp(noise_margin * noise_of(points, SIZE_MAX)));
  std::vector<chain> ending_at;
  size_t last = 0;
  for (size_t index = 0; index < points.size(); ++index) {
    const double time_ns = points[index].time_ns;
    chain best{1, time_ns, SIZE_MAX};
    for (size_t earlier = 0; earlier < index; ++earlier) {
      const chain longer{ending_at[earlier].length + 1, ending_at[earlier].total_ns + time_ns, earlier};
      if (points[earlier].time_ns <= time_ns * allowed_fall && longer.beats(best)) best = longer;
    }
    ending_at.push_back(best);
    if (best.beats(ending_at[last])) last = index;
  }
  curve kept;
  for (size_t index = last; index < points.size(); index = ending_at[index].previous) kept.push_back(points[index]);
  std::reverse(kept.begin(), kept.end());
  return kept;
}

// The slope that three quarters of the pairs in [first, end) reach: noise alone can't make it steep.
inline double slope_of(const curve& points, size_t first, size_t end) {
  std::vector<double> slopes;
  for (size_t left = first; left < end; ++left) {
    for (size_t right = left + 1; right < end; ++right) {
      slopes.push_back((points[right].time_ns - points[left].time_ns) / (points[right].load - points[left].load));
    }
  }
  std::sort(slopes.begin(), slopes.end());
  return slopes.empty() ? 0 : slopes[slopes.size() / 4];
}

// How many times slower the curve is after points[index] than the steeper of its two sides predicts. A change of
// slope scores 1. The next points out must agree with the nearest pair, so that one noisy value makes no jump.
inline double excess_after(const curve& points, size_t index) {
  const size_t first = index + 1 - std::min(index + 1, slope_points);
  const size_t end = std::min(points.size(), index + 1 + slope_points);
  const double in_proportion = points[index].time_ns / points[index].load;
  const double inside_a_ramp = std::min(slope_of(points, std::max<size_t>(index, 1) - 1, index + 1),
                                        slope_of(points, index + 1, std::min(end, index + 3)));
  const double slope =
      std::max({slope_of(points, first, index + 1), slope_of(points, index + 1, end), in_proportion, inside_a_ramp});
  const double expected_ns = points[index].time_ns + slope * (points[index + 1].load - points[index].load);
  const double nearest = points[index + 1].time_ns / expected_ns;
  std::vector<double> pairs{nearest};
  for (size_t out = 1; out <= 2 && out <= index && index + 1 + out < points.size(); ++out) {
    // Far apart, the slopes say little about the levels: all that can be asked is that the rise is still there.
    pairs.push_back(points[index + 1 + out].time_ns / points[index - out].time_ns);
  }
  return std::min(nearest, median(pairs));
}

inline std::vector<jump> jumps_in(const curve& points, const load_axis& axis) {
  const double overall_noise = noise_from_falls(points);
  std::vector<jump> jumps;
  for (size_t index = 1; index + 1 < points.size(); ++index) {
    const point& fast = points[index];
    const point& slow = points[index + 1];
    const double excess = excess_after(points, index);
    if (fast.load < axis.smallest_answer || excess < smallest_jump) continue;
    // Times repeat badly once a kernel spills, so the noise before the gap weighs more.
    if (std::log(excess) < noise_margin * std::max(noise_of(points, index + 1), 0.75 * overall_noise)) continue;
    jumps.push_back(jump::between(fast, slow, excess));
  }
  return jumps;
}

// A resource runs out once, and what follows is aftermath; but a small early step must not hide the real one.
inline std::optional<jump> first_major(const std::vector<jump>& jumps, const load_axis& axis) {
  double largest = 1;
  for (const jump& each : jumps) largest = std::max(largest, each.excess);
  for (const jump& each : jumps) {
    if (std::log(each.excess) >= axis.major_share * std::log(largest)) return each;
  }
  return {};
}

inline double cost_of(const point& each, const load_axis& axis) {
  return axis.time_follows_load ? each.time_ns / each.load : each.time_ns;
}

// The first load, up to `limit`, from which the cost stays well above its best although it never jumped.
inline std::optional<uint32_t> bend_in(const curve& points, const load_axis& axis, uint32_t limit, double noise) {
  const double threshold = std::max(smallest_jump, std::exp(noise_margin * noise));
  double best = HUGE_VAL;
  std::optional<uint32_t> bend;
  for (const point& each : points) {
    if (each.load > limit) break;
    if (each.load < axis.smallest_answer / 2) continue;
    const double cost = cost_of(each, axis);
    best = std::min(best, cost);
    if (cost < best * threshold)
      bend.reset();
    else if (!bend)
      bend = each.load;
  }
  return bend;
}

// Where spilled values stay in a fast cache, each costs only a little, and the curve bends without jumping. A bend
// alone proves nothing. It is the spill if the driver's count has risen to the highest value that it ever reports,
// and the curve was straight until then.
inline std::optional<jump> bend_at_register_limit(const curve& points) {
  constexpr double smallest_departure = 1.02;
  const auto fewer_registers = [](const point& left, const point& right) {
    return left.driver_registers < right.driver_registers;
  };
  const auto limit = std::max_element(points.begin(), points.end(), fewer_registers);
  const auto at_limit = [&](const point& each) { return each.driver_registers == limit->driver_registers; };
  if (limit == points.begin() || std::count_if(limit, points.end(), at_limit) < 2) return {};

  const auto cost = [](const point& each) { return cost_of(each, variables_axis); };
  const auto before_limit = static_cast<size_t>(limit - points.begin());
  std::vector<double> last_costs;
  for (size_t index = before_limit - std::min<size_t>(before_limit, 3); index < before_limit; ++index) {
    last_costs.push_back(cost(points[index]));
  }
  const double allowed = median(last_costs) * smallest_departure;
  const double noise = noise_of(points, before_limit);
  if (bend_in(points, variables_axis, points[before_limit - 1].load, noise)) return {};
  // The noise decides whether the curve bends, but not where: the answer would move from run to run.
  if (cost(points.back()) < allowed * smallest_jump * std::exp(noise_margin * noise)) return {};
  size_t last_fast = points.size() - 1;
  while (cost(points[last_fast]) > allowed) --last_fast;
  if (!at_limit(points[last_fast + 1])) return {};
  return jump::between(points[last_fast], points[last_fast + 1], excess_after(points, last_fast));
}

// A jump on a slope that is still steepening, and that has already cost far more than the jump does, may only be the
// aftermath of a gradual spill.
inline bool dwarfed_by_slope(const jump& found, const curve& kept, const load_axis& axis) {
  double best = HUGE_VAL;
  size_t end = 0;
  for (; kept[end].load <= found.last_fast; ++end) best = std::min(best, cost_of(kept[end], axis));
  const point& fast = kept[end - 1];
  const bool steepening = slope_of(kept, end - std::min(end, slope_points), end) > fast.time_ns / fast.load;
  return steepening && cost_of(fast, axis) / best > found.ratio * found.ratio;
}

// Why a jump can't be trusted, or nothing. `points` still has its outliers.
inline std::string doubt_about(const jump& found, const curve& points, const load_axis& axis) {
  const auto at = [&](uint32_t load) {
    return std::find_if(points.begin(), points.end(), [&](const point& each) { return each.load == load; });
  };
  const auto fast = at(found.last_fast);
  const auto slow = at(found.first_slow);
  const double midway_ns = std::sqrt(fast->time_ns * slow->time_ns);
  const std::string rise = "the time rises " + fixed(found.ratio, 2) + "x between " + std::to_string(found.last_fast) +
                           " and " + std::to_string(found.first_slow) + " " + axis.unit;

  if (found.first_slow - found.last_fast > std::max(2U, found.last_fast / 8)) {
    return rise + ", too wide a gap to tell a jump from a slope";
  }
  size_t strays = 0;
  for (const double time_ns : fast->samples_ns) strays += time_ns > midway_ns ? 1 : 0;
  for (const double time_ns : slow->samples_ns) strays += time_ns < midway_ns ? 1 : 0;
  if (4 * strays > fast->samples_ns.size() + slow->samples_ns.size()) return rise + ", but not when measured again";

  const auto fallen = std::count_if(slow, points.end(), [&](const point& each) { return each.time_ns < midway_ns; });
  if (3 * fallen >= points.end() - slow) return rise + ", but falls back afterwards";
  return {};
}

inline std::string why_no_jump(const curve& points, const load_axis& axis, const std::optional<uint32_t>& bend) {
  const std::string range = "up to " + std::to_string(points.back().load) + " " + axis.unit;
  const double noise = noise_of(points, SIZE_MAX);
  if (bend)
    return "no jump " + range + ": the time rises gradually, and the slope has steepened by " + std::to_string(*bend);
  if (std::exp(noise_margin * noise) > smallest_jump) {
    return "no jump " + range + " stands out from the noise of " + fixed(100 * noise, 0) + "%";
  }
  return "no jump " + range;
}

inline finding find_jump(const curve& points, const load_axis& axis) {
  finding result;
  if (points.size() < 3) {
    result.reason = "too few measurements: a curve needs at least three counts of " + std::string(axis.unit);
    return result;
  }
  const curve kept = without_outliers(points);
  auto next_kept = kept.begin();
  for (const point& each : points) {
    if (next_kept != kept.end() && next_kept->load == each.load)
      ++next_kept;
    else
      result.outliers.push_back(each.load);
  }

  const std::vector<jump> jumps = jumps_in(kept, axis);
  result.candidate = bend_at_register_limit(kept);
  if (!result.candidate) result.candidate = first_major(jumps, axis);
  uint32_t smooth_up_to = result.candidate ? result.candidate->last_fast : UINT32_MAX;
  if (!jumps.empty()) smooth_up_to = std::min(smooth_up_to, jumps.front().last_fast);
  result.bend = bend_in(kept, axis, smooth_up_to, noise_of(kept, SIZE_MAX));
  if (!result.candidate) {
    result.reason = why_no_jump(points, axis, result.bend);
    return result;
  }
  for (const jump& each : jumps) {
    if (each.last_fast < result.candidate->last_fast) result.earlier_jumps.push_back(each);
  }
  result.reason = doubt_about(*result.candidate, points, axis);
  if (result.reason.empty() && result.bend && dwarfed_by_slope(*result.candidate, kept, axis)) {
    result.reason = "the time rises far more on a slope from " + std::to_string(*result.bend) + " " + axis.unit +
                    " than in the jump after " + std::to_string(result.candidate->last_fast) +
                    "; either may be the limit";
  }
  if (result.reason.empty()) result.answer = result.candidate->last_fast;
  return result;
}

}  // namespace gpu_probe
