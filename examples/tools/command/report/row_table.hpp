// The columns that a table of spans, call paths or invocations can have.
#pragma once

#include <algorithm>

#include "sampling/activity_tables.hpp"
#include "tables.hpp"
#include "words.hpp"

namespace tickline::command {

inline constexpr column::id orders[] = {column::self_ns, column::total_ns, column::count,  column::mean_ns,
                                        column::min_ns,  column::p50_ns,   column::p99_ns, column::max_ns};

inline std::optional<uint32_t> column_to_order_by(const std::string& order) {
  for (const column::id id : orders) {
    if (order == column_formats[id].heading) return id;
  }
  return {};
}

/// What a narrow terminal gives up first is highest.
inline int need_of(uint32_t id) {
  constexpr column::id last_to_first[] = {column::mean_ns,
                                          column::work_ns,
                                          column::wait_ns,
                                          column::max_ns,
                                          column::p50_ns,
                                          column::corrected_self_ns,
                                          column::corrected_total_ns,
                                          column::p99_ns,
                                          column::unfinished,
                                          column::peak_heap_bytes,
                                          column::mhz,
                                          column::first_metric,
                                          column::allocations,
                                          column::mean_allocation_bytes,
                                          column::min_ns};
  const auto* const place =
      std::find(std::begin(last_to_first), std::end(last_to_first), smaller<uint32_t>(id, column::first_metric));
  return place != std::end(last_to_first) ? 2 * static_cast<int>(place - last_to_first) + 4 : 0;
}

/// A metric's name ends in its unit.
inline unit unit_of_metric(const std::string& name) {
  const auto ends_in = [&](const std::string& end) {
    return name.size() >= end.size() && name.rfind(end) == name.size() - end.size();
  };
  return ends_in("_ns") ? unit::ns : (ends_in("bytes") ? unit::bytes : unit::plain);
}

/// Builds a table of rows, a column at a time.
class row_table {
  using role = table_column::role;

 public:
  row_table(const findings& found, size_t index, row_list rows)
      : found_(found), format_(table_formats[index]), rows_(std::make_shared<row_list>(std::move(rows))) {
    made = {format_.key, format_.title, rows_->size()};
    made.depth_at = [all = rows_](size_t row) { return (*all)[row]->depth; };
    made.has_stages = static_cast<report_table>(index) >= report_table::pipelines;
  }

  void add(const std::string& key, const std::string& heading, const std::function<cell(const found_row&)>& cell_of,
           role kind = role::figure, int need = 0) {
    made.columns.push_back(
        {key, heading, [cell_of, all = rows_](size_t row) { return cell_of(*(*all)[row]); }, kind, need});
  }

  void add_stored_figures() {
    for (const uint32_t id : listed(format_.stored)) add_figure(id, 0);
  }

  void add_shown_figures(bool brief, const std::string& order) {
    for (const uint32_t id : listed(format_.shown)) {
      if (!any([&](const found_row& row) { return is_worth_showing(row.cells.data(), id, brief); })) continue;
      const bool orders_rows = id == column_to_order_by(order);
      add_figure(id, orders_rows ? 0 : need_of(id), brief);
      made.columns.back().always_shown = orders_rows || id == column::total_ns || id == column::time_ns;
    }
  }

  void add_figure(uint32_t id, int need, bool brief = false) {
    const column_format& format = column_formats[smaller<uint32_t>(id, column::first_metric)];
    const bool is_metric = id >= column::first_metric;
    const std::string name = is_metric ? found_.metrics[id - column::first_metric] : format.heading;
    const unit measure = is_metric ? unit_of_metric(name) : format.measure;
    add(
        is_metric ? string_of(metric_key(name)) : format.key,
        is_metric && measure == unit::ns ? name.substr(0, name.size() - 3) : name,
        [id, brief, measure](const found_row& row) {
          return !brief || is_worth_showing(row.cells.data(), id, true) ? cell::of(row.cells[id], measure) : cell();
        },
        role::figure, need);
  }

  /// Of all the self time on the host, or on devices, chosen or not. The host's has the time outside every span too.
  void add_share(bool on_device) {
    const activity_findings& activity = found_.activity;
    const bool is_split = activity.splits_rows && !on_device;
    double whole_ns = on_device || is_split ? 0 : static_cast<double>(found_.outside_spans_ns);
    for (const found_row& row : found_.spans())
      whole_ns += row.on_device == on_device ? static_cast<double>(shared_ns_of(row, activity).value_or(0)) : 0;
    add("", "share", [whole_ns, &activity](const found_row& row) {
      const std::optional<uint64_t> ns = shared_ns_of(row, activity);
      return ns ? cell::of_percent(100 * static_cast<double>(*ns) / whole_ns) : cell();
    });
    made.columns.back().always_shown = true;
  }

  void add_states(bool for_reader) {
    if (for_reader && (found_.activity.splits_rows || !do_states_matter(*rows_))) return;
    add_if_any("running_ns", "running", &found_row::running_ns, unit::ns, 1);
    add_if_any("runnable_ns", "runnable", &found_row::runnable_ns, unit::ns, 1);
    add_if_any("sleeping_ns", "sleeping", &found_row::sleeping_ns, unit::ns, 2);
  }

  void add_if_any(const std::string& key, const std::string& heading, uint64_t found_row::*figure, unit measure,
                  int need = 5) {
    if (any([&](const found_row& row) { return row.*figure != report_row::absent; }))
      add(
          key, heading, [=](const found_row& row) { return cell::of(row.*figure, measure); }, role::figure, need);
  }

  /// An argument or a metric of that name keeps its column.
  void add_sample_counts() {
    const auto has_it = [](const std::vector<std::string>& names) {
      return std::count(names.begin(), names.end(), "samples") != 0;
    };
    if (!has_it(found_.keys) && !has_it(found_.metrics)) add_if_any("samples", "", &found_row::samples, unit::plain);
  }

  void add_throughput() {
    add_if_any("gb_per_second", "GB/s", &found_row::megabytes_per_second, unit::thousandths);
    add_if_any("gflop_per_second", "GFLOP/s", &found_row::megaflops_per_second, unit::thousandths);
  }

  void add_category() {
    add(
        "category", "category", [](const found_row& row) { return cell::of_text(row.category); }, role::words, 9);
  }

  void add_keys() {
    for (size_t index = 0; index < found_.keys.size(); ++index) {
      const auto value_of = [index, key = found_.keys[index]](const found_row& row) {
        return cell::of_value(key, row.values[index]);
      };
      add(column_for_key(found_.keys[index], found_.metrics), found_.keys[index], value_of, role::words);
    }
  }

  void add_source(const std::string& heading) {
    add(
        "source", heading, [](const found_row& row) { return cell::of_any_text(row.sources); }, role::words);
    made.columns.back().always_shown = true;
  }

  void add_label() {
    add(
        "name", "name", [](const found_row& row) { return cell::of_text(row.label()); }, role::name);
  }

  [[nodiscard]] bool any(const std::function<bool(const found_row&)>& holds) const {
    return std::any_of(rows_->begin(), rows_->end(), [&](const found_row* row) { return holds(*row); });
  }

  table made;

 private:
  [[nodiscard]] std::vector<uint32_t> listed(const uint8_t* list) const {
    std::vector<uint32_t> ids;
    for (; *list != column::none; ++list) {
      const size_t count = *list == column::first_metric ? found_.metrics.size() : 1;
      for (uint32_t index = 0; index < count; ++index) ids.push_back(*list + index);
    }
    return ids;
  }

  const findings& found_;
  const table_format& format_;
  std::shared_ptr<row_list> rows_;
};

}  // namespace tickline::command
