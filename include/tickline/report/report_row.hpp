// The rows and columns of a summary, in a form that every writer can take.
#pragma once

#include <tickline/report/span_totals.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

enum class report_table : uint8_t { spans, call_tree, pipelines, invocations };

/// output/summary_columns.hpp has their names, in this order.
struct column {
  enum id : uint8_t {
    none,
    count,
    total_ns,
    self_ns,
    mean_ns,
    min_ns,
    p50_ns,
    p99_ns,
    max_ns,
    corrected_total_ns,
    corrected_self_ns,
    unfinished,
    lost_events,
    depth,
    token,
    runs,
    time_ns,
    time_per_run_ns,
    work_ns,
    wait_ns,
    share_percent,  // This and the next two are in thousandths.
    threads,
    mhz,
    allocations,
    mean_allocation_bytes,
    peak_heap_bytes,
    first_metric,
  };
};

constexpr uint32_t column_limit = column::first_metric + metric_limit;

struct report_row {
  static constexpr uint64_t absent = UINT64_MAX;  // The column doesn't apply.
  static constexpr uint64_t unavailable = UINT64_MAX - 1;

  TICKLINE_DETAIL_INLINE report_row() noexcept { __builtin_memset(cells, 0xFF, sizeof cells); }

  text name;
  text category;
  text sources[listed_site_limit];  // In the table of spans.
  bool overloaded = false;
  uint32_t name_id = 0;
  uint32_t depth = 0;  // A stage is at depth 1, after its pipeline or invocation.
  uint64_t cells[column_limit];
};

using row_consumer = void (*)(void* context, const report_row& row);

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
