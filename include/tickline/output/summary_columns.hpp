// What a summary's columns are called, which of them each table has, and how their figures are written.
// docs/analyse.md says what they mean.
#pragma once

#include <tickline/output/json_text.hpp>
#include <tickline/report/report_row.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

enum class unit : uint8_t { plain, ns, bytes, thousandths };

struct column_format {
  char key[22];
  char heading[13];
  unit measure;
};

TICKLINE_DETAIL_LOCAL inline constexpr column_format column_formats[column::first_metric + 1] = {
    {"", "", unit::plain},
    {"count", "count", unit::plain},
    {"total_ns", "total", unit::ns},
    {"self_ns", "self", unit::ns},
    {"mean_ns", "mean", unit::ns},
    {"min_ns", "min", unit::ns},
    {"p50_ns", "p50", unit::ns},
    {"p99_ns", "p99", unit::ns},
    {"max_ns", "max", unit::ns},
    {"corrected_total_ns", "corrected", unit::ns},
    {"corrected_self_ns", "corrected", unit::ns},
    {"unfinished", "unfinished", unit::plain},
    {"lost_events", "", unit::plain},
    {"depth", "", unit::plain},
    {"token", "token", unit::plain},
    {"runs", "runs", unit::plain},
    {"time_ns", "time", unit::ns},
    {"time_per_run_ns", "time a run", unit::ns},
    {"work_ns", "work", unit::ns},
    {"wait_ns", "wait", unit::ns},
    {"share_percent", "share %", unit::thousandths},
    {"threads", "threads", unit::thousandths},
    {"mhz", "MHz", unit::thousandths},
    {"allocations", "allocations", unit::plain},
    {"mean_allocation_bytes", "mean size", unit::bytes},
    {"peak_heap_bytes", "peak heap", unit::bytes},
    {"", "", unit::plain},  // Every metric.
};

/// Each list of columns ends with column::none. column::first_metric stands for all the metrics.
struct table_format {
  char key[12];
  char title[20];
  uint8_t stored[16];
  uint8_t shown[16];
};

TICKLINE_DETAIL_LOCAL inline constexpr table_format table_formats[] = {
    {"spans",
     "Spans, by self time",
     {column::count, column::total_ns, column::self_ns, column::mean_ns, column::min_ns, column::p50_ns, column::p99_ns,
      column::max_ns, column::corrected_total_ns, column::corrected_self_ns, column::unfinished, column::lost_events,
      column::mhz, column::first_metric},
     {column::count, column::total_ns, column::corrected_total_ns, column::self_ns, column::corrected_self_ns,
      column::mean_ns, column::min_ns, column::p50_ns, column::p99_ns, column::max_ns, column::unfinished, column::mhz,
      column::first_metric}},
    {"call_tree",
     "Call tree",
     {column::depth, column::count, column::total_ns, column::self_ns, column::mean_ns, column::corrected_total_ns,
      column::corrected_self_ns},
     {column::count, column::total_ns, column::corrected_total_ns, column::self_ns, column::corrected_self_ns,
      column::mean_ns}},
    {"pipelines",
     "Pipelines",
     {column::runs, column::count, column::time_ns, column::time_per_run_ns, column::work_ns, column::wait_ns,
      column::share_percent, column::threads, column::allocations, column::mean_allocation_bytes,
      column::peak_heap_bytes, column::unfinished},
     {column::runs, column::time_per_run_ns, column::work_ns, column::wait_ns, column::share_percent, column::threads,
      column::allocations, column::mean_allocation_bytes, column::peak_heap_bytes, column::unfinished}},
    {"invocations",
     "Invocations",
     {column::token, column::count, column::time_ns, column::work_ns, column::wait_ns, column::share_percent,
      column::threads, column::allocations, column::mean_allocation_bytes, column::peak_heap_bytes, column::unfinished},
     {column::token, column::time_ns, column::work_ns, column::wait_ns, column::threads, column::allocations,
      column::mean_allocation_bytes, column::peak_heap_bytes, column::unfinished}},
};

/// A metric's column, which must not be taken for another.
TICKLINE_DETAIL_COLD inline fixed_text<95> metric_key(text name) noexcept {
  bool taken = name == "name" || name == "category" || name.first(7) == "metric_";
  for (const column_format& other : column_formats) taken = taken || name == other.key;
  return fixed_text<95>().append(taken ? "metric_" : "", name);
}

/// Whether a row's cell says anything to a reader. A corrected time is itself off by about 5%.
TICKLINE_DETAIL_COLD inline bool is_worth_showing(const uint64_t* cells, uint32_t id, bool on_terminal) noexcept {
  if (cells[id] == report_row::absent || (id == column::unfinished && cells[id] == 0)) return false;
  if (!on_terminal || (id != column::corrected_total_ns && id != column::corrected_self_ns)) return true;
  const uint64_t measured = cells[id == column::corrected_total_ns ? column::total_ns : column::self_ns];
  return measured - cells[id] > measured / 20;
}

TICKLINE_DETAIL_COLD inline char* write_decimal(char* target, uint64_t digits, uint32_t decimals) noexcept {
  uint64_t one = 1;
  for (uint32_t index = 0; index < decimals; ++index) one *= 10;
  char* const point = write_integer(target, digits / one);
  if (decimals == 0) return point;
  char* const end = write_integer(point, one + digits % one);
  *point = '.';
  return end;
}

/// For a reader. Times and sizes get three digits and a unit.
TICKLINE_DETAIL_COLD inline char* write_rounded(char* target, uint64_t value, unit measure) noexcept {
  if (measure == unit::plain) return write_integer(target, value);
  if (measure == unit::thousandths) return write_decimal(target, (value + 5) / 10, 2);
  uint32_t power = 0;
  uint64_t step = 1;
  for (; power < 9 && (value + step / 2) / step >= 1000; ++power) step *= 10;
  const uint32_t prefix = (power + 2) / 3;
  target = write_decimal(target, (value + step / 2) / step, 3 * prefix - power);
  copy_bytes(target, (measure == unit::ns ? " ns us ms  s" : "  B kB MB GB") + size_t{3} * prefix, 3);
  return target + 3;
}

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
