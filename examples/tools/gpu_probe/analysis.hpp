// From a sweep to the probe's answers. A live run and a replay both end here, so they can't disagree.
#pragma once

#include <optional>
#include <string>
#include <utility>

#include "jump.hpp"
#include "sweep.hpp"

namespace gpu_probe {

// Half the registers must allow more than this many times the groups for the file to count as pooled.
constexpr double pooled_ratio = 1.5;

struct analysed_curve {
  uint32_t variables = 0;  // that a concurrency curve holds live; 0 if there is no such curve
  curve points;
  finding found;
};

struct analysis {
  analysed_curve registers;
  analysed_curve at_full;
  analysed_curve at_half;
  std::optional<std::string> register_file;
  std::string register_file_reason;
  std::optional<uint32_t> driver_registers_at_full;
  std::optional<uint32_t> driver_registers_at_half;
  size_t ignored_rows = 0;  // with more than one thread in a group
};

// The shares of the register count at which a concurrency sweep stands for full or for half use. Half use may lie
// well under half the variables, because a kernel needs some registers for itself.
struct register_use {
  double least;
  double wanted;
  double most;
};
constexpr register_use full_use{0.95, 1, 1};
constexpr register_use half_use{0.4, 0.5, 0.55};

inline analysed_curve analyse_concurrency(const sweep& rows, const std::optional<uint32_t>& registers,
                                          const register_use& use) {
  analysed_curve result;
  if (!registers) {
    result.found.reason = "needs the register count";
    return result;
  }
  const auto wanted = static_cast<uint32_t>(*registers * use.wanted);
  const auto distance = [&](uint32_t variables) {
    return std::pair(std::max(variables, wanted) - std::min(variables, wanted), variables);
  };
  for (const measurement& row : rows) {
    const double share = static_cast<double>(row.variables) / *registers;
    if (row.threads != 1 || row.groups == 1 || share < use.least || share > use.most) continue;
    if (distance(row.variables) < distance(result.variables)) result.variables = row.variables;
  }
  if (result.variables == 0) {
    result.found.reason = "the sweep has no rows with several groups at about " + std::to_string(wanted) + " variables";
    return result;
  }
  result.points = concurrency_curve(rows, result.variables);
  result.found = find_jump(result.points, groups_axis);
  return result;
}

inline std::optional<uint32_t> driver_registers_at(const curve& points, uint32_t variables) {
  for (const point& each : points) {
    if (each.load == variables && each.driver_registers != 0) return each.driver_registers;
  }
  return {};
}

inline analysis analyse(const sweep& rows) {
  analysis result;
  for (const measurement& row : rows) result.ignored_rows += row.threads != 1 ? 1 : 0;
  result.registers.points = register_curve(rows);
  result.registers.found = find_jump(result.registers.points, variables_axis);
  result.at_full = analyse_concurrency(rows, result.registers.found.answer, full_use);
  result.at_half = analyse_concurrency(rows, result.registers.found.answer, half_use);
  result.driver_registers_at_full =
      driver_registers_at(result.registers.points, result.registers.found.answer.value_or(0));
  result.driver_registers_at_half = driver_registers_at(result.registers.points, result.at_half.variables);

  const std::optional<uint32_t>& full = result.at_full.found.answer;
  const std::optional<uint32_t>& half = result.at_half.found.answer;
  if (!full || !half) {
    result.register_file_reason = "needs the concurrency at both full and half use";
  } else if (*half * pooled_ratio < *full) {
    result.register_file_reason = "fewer registers allowed far fewer groups, which neither kind of file explains";
  } else {
    result.register_file = *half > *full * pooled_ratio ? "pooled" : "dedicated";
  }
  return result;
}

}  // namespace gpu_probe
