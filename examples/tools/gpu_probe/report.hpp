// The answers as a table for people and as JSON for programs.
#pragma once

#include <tickline/output/json_list.hpp>

#include <optional>
#include <string>
#include <vector>

#include "analysis.hpp"
#include "ceilings.hpp"
#include "text.hpp"

namespace gpu_probe {

// What only a live run knows.
struct device_facts {
  std::string name;
  ceilings peaks;
  double longest_dispatch_us = 0;
  bool steady_clock = true;
};

// Whatever a reader should know before relying on the answers.
inline std::vector<std::string> notes_on(const analysis& result, const std::optional<device_facts>& device) {
  std::vector<std::string> notes;
  if (device && !device->steady_clock) {
    notes.emplace_back(
        "the device's speed kept changing, which can hide a jump or imitate one; let it cool, stop other work and run "
        "again");
  }
  const auto add = [&](const std::string& name, const finding& found, const std::string& unit) {
    const auto note = [&](const std::string& text) { notes.push_back(name + ": " + text); };
    if (found.answer && found.candidate) {
      const jump& main = *found.candidate;
      if (main.first_slow - main.last_fast > 1) {
        note("no usable time between " + std::to_string(main.last_fast) + " and " + std::to_string(main.first_slow) +
             " " + unit + ", so the answer may be up to " + std::to_string(main.first_slow - 1));
      }
      if (main.gradual())
        note("the spill is gradual: from here the time steepens, and the driver's count is at its highest");
      if (!main.repeated) note("the sweep does not repeat its measurement on both sides of the jump");
      if (found.bend)
        note("the slope has steepened by " + std::to_string(*found.bend) + " " + unit + ", without a jump");
    }
    for (const jump& other : found.earlier_jumps) {
      note("a smaller jump, of " + fixed(other.ratio, 2) + "x, after " + std::to_string(other.last_fast) + " " + unit);
    }
    if (!found.outliers.empty()) note("outliers left out: " + std::to_string(found.outliers.size()));
  };
  add("registers", result.registers.found, variables_axis.unit);
  add("groups at full use", result.at_full.found, groups_axis.unit);
  add("groups at half use", result.at_half.found, groups_axis.unit);
  if (result.ignored_rows != 0)
    notes.push_back("rows left out because nthread is not 1: " + std::to_string(result.ignored_rows));
  return notes;
}

inline std::string report_table(const analysis& result, const std::optional<device_facts>& device) {
  std::string text;
  const auto row = [&](std::string name, std::string value, const std::string& detail) {
    name.resize(22, ' ');
    if (!detail.empty()) value.resize(std::max<size_t>(value.size() + 2, 18), ' ');
    text += name + value + detail + "\n";
  };
  const auto answer_row = [&](const char* name, const analysed_curve& shown) {
    const finding& found = shown.found;
    const std::string held = shown.variables != 0 ? "with " + std::to_string(shown.variables) + " variables, " : "";
    if (!found.answer || !found.candidate) return row(name, "inconclusive", held + found.reason);
    row(name, std::to_string(*found.answer),
        held + fixed(found.candidate->ratio, 2) + "x slower at " + std::to_string(found.candidate->first_slow));
  };

  if (device) row("device", device->name, "");
  answer_row("registers", result.registers);
  if (result.driver_registers_at_full) {
    const std::optional<uint32_t>& half = result.driver_registers_at_half;
    row("  by the driver", std::to_string(*result.driver_registers_at_full),
        "for that kernel" + (half ? ", and " + std::to_string(*half) + " at half use" : ""));
  }
  answer_row("groups at full use", result.at_full);
  answer_row("groups at half use", result.at_half);
  row("register file", result.register_file.value_or("inconclusive"), result.register_file_reason);
  if (device) {
    const ceilings& peaks = device->peaks;
    row("bandwidth", fixed(peaks.peak_gb_per_second(), 1) + " GB/s",
        "read " + fixed(peaks.read_gb_per_second, 1) + ", copy " + fixed(peaks.copy_gb_per_second, 1) + ", over " +
            std::to_string(peaks.range_bytes >> 20U) + " MiB");
    row("fp32 rate", fixed(peaks.fp32_gflop_per_second, 1) + " GFLOP/s", "a multiply-add counts as two");
    row("longest dispatch", fixed(device->longest_dispatch_us / 1000, 1) + " ms", "");
  }
  const std::vector<std::string> notes = notes_on(result, device);
  if (!notes.empty()) text += "\n";
  for (const std::string& note : notes) text += "note: " + note + "\n";
  return text;
}

inline std::string json_string(const std::string& text) { return tickline::detail::json_list::quoted(text); }

inline std::string report_json(const analysis& result, const std::optional<device_facts>& device) {
  std::string text;
  const auto field = [&](const char* key, const std::string& value) {
    text += (text.empty() ? "{\n  " : ",\n  ") + json_string(key) + ": " + value;
  };
  const auto count = [](const auto& value) { return value ? std::to_string(*value) : "null"; };
  const auto measured = [&](double value) { return device ? fixed(value, 3) : "null"; };
  const device_facts facts = device.value_or(device_facts{});

  field("device", device ? json_string(facts.name) : "null");
  std::string reasons;
  const auto answer = [&](const char* key, const std::string& value, const std::string& reason) {
    field(key, value);
    if (!reason.empty()) reasons += (reasons.empty() ? "" : ", ") + json_string(key) + ": " + json_string(reason);
  };
  answer("registers", count(result.registers.found.answer), result.registers.found.reason);
  answer("groups_at_full", count(result.at_full.found.answer), result.at_full.found.reason);
  answer("groups_at_half", count(result.at_half.found.answer), result.at_half.found.reason);
  answer("register_file", result.register_file ? json_string(*result.register_file) : "null",
         result.register_file_reason);
  field("driver_registers_at_full", count(result.driver_registers_at_full));
  field("driver_registers_at_half", count(result.driver_registers_at_half));
  field("bandwidth_gb_per_second", measured(facts.peaks.peak_gb_per_second()));
  field("read_gb_per_second", measured(facts.peaks.read_gb_per_second));
  field("copy_gb_per_second", measured(facts.peaks.copy_gb_per_second));
  field("fp32_gflop_per_second", measured(facts.peaks.fp32_gflop_per_second));
  field("longest_dispatch_us", measured(facts.longest_dispatch_us));
  field("inconclusive", "{" + reasons + "}");
  std::string notes;
  for (const std::string& note : notes_on(result, device)) notes += (notes.empty() ? "" : ", ") + json_string(note);
  field("notes", "[" + notes + "]");
  return text + "\n}\n";
}

}  // namespace gpu_probe
