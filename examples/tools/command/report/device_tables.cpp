#include "device_tables.hpp"

#include <cmath>
#include <tickline/output/json_list.hpp>
#include <tickline/report/median.hpp>

#include "../../vulkan_layer/statistic_names.hpp"
#include "row_table.hpp"

namespace tickline::command {
namespace {

using role = table_column::role;

double real(uint64_t value) { return static_cast<double>(value); }

cell percent_cell(std::optional<double> part, double whole) {
  return part && whole > 0 ? cell::of_percent(100 * *part / whole) : cell();
}

/// A shader can't have moved all of its bound bytes if that would take more than the device's bandwidth.
std::optional<double> bound_rate(const device_work& work, const ceilings& peak) {
  const std::optional<double> rate = work.bound_bytes.rate();
  return peak.gb_per_second == 0 || rate <= peak.gb_per_second ? rate : std::nullopt;
}

struct shader_column {
  std::string key;
  std::string heading;
  std::function<cell(const device_work&)> cell_of;
};

std::vector<shader_column> shader_columns(const ceilings& peak) {
  std::vector<shader_column> columns;
  constexpr const char* headings[] = {"registers", "shared", "spilled", "spills"};
  for (size_t place = 0; place < layer::common_statistics.size(); ++place) {
    const std::string key(layer::common_statistics[place]);
    columns.push_back({key, headings[place], [place, measure = unit_of_metric(key)](const device_work& work) {
                         return work.statistics[place] ? cell::of(*work.statistics[place], measure) : cell();
                       }});
  }
  columns.insert(
      columns.end(),
      {{"bound_bytes", "bound",
        [](const device_work& work) {
          const device_work::amount& bound = work.bound_bytes;
          return bound.spans != 0 ? cell::of(static_cast<uint64_t>(bound.sum / real(bound.spans)), unit::bytes)
                                  : cell();
        }},
       {"bound_gb_per_second", "GB/s at most",
        [peak](const device_work& work) {
          const std::optional<double> rate = bound_rate(work, peak);
          return rate ? cell::of(static_cast<uint64_t>(smaller(1000 * *rate, 1e18)), unit::thousandths) : cell();
        }},
       {"bandwidth_percent", "of bandwidth",
        [peak](const device_work& work) {
          return percent_cell(work.bytes.rate() ? work.bytes.rate() : bound_rate(work, peak), peak.gb_per_second);
        }},
       {"arithmetic_percent", "of arithmetic",
        [peak](const device_work& work) { return percent_cell(work.flops.rate(), peak.gflop_per_second); }},
       {"estimated_percent", "estimated",
        [](const device_work& work) {
          return work.estimated_ns != 0 ? percent_cell(real(work.estimated_ns), real(work.total_ns)) : cell();
        }},
       {"error_percent", "error", [](const device_work& work) {
          return work.estimated_ns != 0 ? percent_cell(real(work.error_ns), real(work.total_ns)) : cell();
        }}});
  return columns;
}

}  // namespace

uint64_t median_of(const std::vector<uint64_t>& values) {
  if (values.empty()) return 0;
  const auto [lower, upper] = middle_values({values.begin(), values.end()});
  return static_cast<uint64_t>((lower + upper) / 2);
}

table table_of(table made, const std::vector<std::vector<cell>>& rows) {
  const auto cells = std::make_shared<std::vector<std::vector<cell>>>(rows);
  made.row_count = rows.size();
  for (size_t index = 0; index < made.columns.size(); ++index)
    made.columns[index].cell_at = [cells, index](size_t row) { return (*cells)[row][index]; };
  return made;
}

bool is_shader_column(const std::string& key) {
  const std::vector<shader_column> columns = shader_columns({});
  return std::any_of(columns.begin(), columns.end(), [&](const shader_column& each) { return each.key == key; });
}

void add_shader_columns(row_table& target, const ceilings& peak) {
  for (const shader_column& each : shader_columns(peak)) {
    const auto cell_of = [of_work = each.cell_of](const found_row& row) {
      return row.work ? of_work(*row.work) : cell();
    };
    if (target.any([&](const found_row& row) { return !cell_of(row).stored.empty(); }))
      target.add(each.key, each.heading, cell_of, role::figure, each.key == "estimated_percent" ? 3 : 0);
  }
}

table shader_table(const findings& found, const row_choice& choice) {
  const std::vector<shader_column> columns = shader_columns(choice.peak);
  row_list rows;
  size_t left_out = 0;
  for (const found_row* row : chosen_spans(found, choice, true)) {
    const auto has_figure = [&](const shader_column& each) { return !each.cell_of(*row->work).stored.empty(); };
    if (!row->work || std::none_of(columns.begin(), columns.end(), has_figure)) continue;
    rows.size() < choice.top ? rows.push_back(row) : void(++left_out);
  }
  row_table shaders(found, 0, rows);
  shaders.made.key = "shaders";
  shaders.made.title = "What limits them";
  if (shaders.any([](const found_row& row) { return row.work->bound_bytes.spans != 0; }))
    shaders.made.title += "; a shader moves at most its bound bytes";
  shaders.made.left_out = left_out;
  shaders.add_keys();
  shaders.add_figure(column::mean_ns, 0);
  add_shader_columns(shaders, choice.peak);
  shaders.add_label();
  return shaders.made;
}

table idle_table(const findings& found) {
  constexpr const char* causes[] = {"the host had not submitted", "the driver or the device", "a semaphore",
                                    "the tracer"};
  std::vector<std::vector<cell>> rows;
  for (const found_queue& queue : found.queues) {
    for (size_t cause = 0; cause < idle_times::cause_count; ++cause) {
      const uint64_t total_ns = queue.idle.total_ns[cause];
      std::vector<uint64_t> steps_ns;
      steps_ns.reserve(queue.idle.steps.size());
      for (const idle_times::by_cause& step : queue.idle.steps) steps_ns.push_back(step[cause]);
      const auto if_steps = [&](uint64_t ns) { return steps_ns.empty() ? cell() : cell::of(ns, unit::ns); };
      if (total_ns == 0) continue;
      rows.push_back({cell::of_text(causes[cause]), if_steps(median_of(steps_ns)),
                      if_steps(steps_ns.empty() ? 0 : *std::max_element(steps_ns.begin(), steps_ns.end())),
                      cell::of(total_ns, unit::ns), percent_cell(real(total_ns), real(queue.elapsed_ns)),
                      cell::of_text(queue.name)});
    }
  }
  return table_of({"idle_causes",
                   "Idle time by cause",
                   0,
                   {{"cause", "cause", {}, role::name},
                    {"step_p50_ns", "median step", {}},
                    {"step_max_ns", "worst step", {}},
                    {"total_ns", "total", {}, role::figure, 0, true},
                    {"percent", "share", {}},
                    {"track", "track", {}, role::words}}},
                  rows);
}

void add_device_notes(findings& found) {
  device_work sum;
  for (const found_row& row : found.spans()) {
    if (!row.work || !row.work->states_dispatches) continue;
    sum.total_ns += row.work->total_ns;
    sum.estimated_ns += row.work->estimated_ns;
    sum.error_ns += row.work->error_ns;
  }
  if (sum.estimated_ns != 0) {
    found.notes.push_back("shader times are partly estimates: " + percent_of(sum.estimated_ns, sum.total_ns) +
                          " of their total is measured batch time that was divided as in the timed steps, to within " +
                          "about " + cell::of_percent(100 * real(sum.error_ns) / real(sum.total_ns)).shown +
                          " a shader. Counts are exact; TICKLINE_VULKAN_LEVEL=barrier times every step");
  }
  uint64_t timestamps_ns = 0;
  for (const found_queue& queue : found.queues) timestamps_ns += queue.idle.timestamps_ns;
  if (timestamps_ns != 0)
    found.notes.push_back("the tracer's timestamps are part of the batches' self time: " + rounded(timestamps_ns));
}

std::vector<std::string> describe_resources(const device_resources& used) {
  std::vector<std::string> lines;
  if (used.compile_ns != 0) {
    lines.push_back("Compiling " + counted(used.pipelines, "pipeline") + " took " + rounded(used.compile_ns) +
                    ", over all threads.");
  }
  for (const auto& [heap, bytes] : used.heap_peaks)
    lines.push_back("The peak of " + printable(heap) + " was " + rounded(bytes, unit::bytes) + '.');
  return lines;
}

std::string resource_json_members(const device_resources& used) {
  json_list peaks;
  for (const auto& [heap, bytes] : used.heap_peaks) peaks.add(heap, bytes);
  return (used.heap_peaks.empty() ? "" : ",\"peak_bytes_by_heap\":" + peaks.object()) +
         (used.compile_ns == 0 ? "" : ",\"pipeline_compile_ns\":" + std::to_string(used.compile_ns));
}

}  // namespace tickline::command
