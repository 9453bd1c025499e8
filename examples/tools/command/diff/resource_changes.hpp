// How the heaps' peaks and the time for compiling pipelines have changed.
#pragma once

#include "report/device_tables.hpp"
#include "run_sets.hpp"

namespace tickline::command {

/// The medians of the old runs and of the new ones.
inline table resource_changes(const run_sets& all) {
  using role = table_column::role;
  std::map<std::pair<unit, std::string>, std::array<std::vector<uint64_t>, 2>> figures;
  for (size_t side = 0; side < 2; ++side) {
    for (const run_figures& run : all.sides[side]) {
      const device_resources& used = run.found.resources;
      if (used.compile_ns != 0) figures[{unit::ns, "compiling pipelines"}][side].push_back(used.compile_ns);
      for (const auto& [heap, bytes] : used.heap_peaks)
        figures[{unit::bytes, "peak of " + heap}][side].push_back(bytes);
    }
  }
  std::vector<std::vector<cell>> rows;
  for (const auto& [figure, runs] : figures) {
    const uint64_t before = median_of(runs[0]);
    const uint64_t after = median_of(runs[1]);
    // A summary has neither figure.
    const auto of_side = [&, measure = figure.first](bool is_known, uint64_t value) {
      return is_known ? cell::of(value, measure) : cell();
    };
    rows.push_back({cell::of_text(figure.second), of_side(before != 0, before), of_side(after != 0, after),
                    before != 0 && after != 0
                        ? cell::of_percent(100 * (static_cast<double>(after) / static_cast<double>(before) - 1), true)
                        : cell()});
  }
  return table_of({"resources",
                   "Memory and compiling, over the whole run",
                   0,
                   {{"name", "name", {}, role::name},
                    {"old", "old", {}, role::figure, 0, true},
                    {"new", "new", {}, role::figure, 0, true},
                    {"change_percent", "change", {}, role::figure, 0, true}}},
                  rows);
}

}  // namespace tickline::command
