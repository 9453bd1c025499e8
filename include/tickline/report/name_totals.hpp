// What is kept about all spans of one name, and the tracer's own cost, by which those figures are corrected.
#pragma once

#include <tickline/report/call_paths.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

struct scope_cost {
  uint64_t whole_ps;   // What an empty scope adds to the spans around it.
  uint64_t inside_ps;  // How much of that falls inside the scope itself.
  uint64_t hidden_ps;  // How much of it the processor overlaps with the scope's work, if there is that much.
  uint64_t page_ps;    // What a chunk's first use adds.

  /// For spans that took `ns` together. What is overlapped goes first from the inside, which the work displaces.
  TICKLINE_DETAIL_INLINE void scale_to(uint64_t count, uint64_t ns) noexcept {
    const uint64_t work_ps = 1000 * ns - smaller(1000 * ns, count * inside_ps);
    const uint64_t overlap_ps = smaller(count * hidden_ps, work_ps);
    whole_ps = count * whole_ps - overlap_ps;
    inside_ps = count * inside_ps - smaller(count * inside_ps, overlap_ps);
  }
};

constexpr uint32_t metric_limit = 16;
constexpr uint32_t listed_site_limit = 4;

/// All spans of one name and category.
struct name_totals {
  keyed key;
  tally sums;
  uint64_t every_call_ns;  // Unlike the total, it takes in recursive calls.
  uint64_t least_ns;       // With its bits inverted, so that zero stands for none yet.
  uint64_t most_ns;
  uint64_t unfinished;
  uint32_t open_count;
  uint32_t group;
  uint32_t text_offset;  // The name, then the category.
  uint32_t name_size;
  uint32_t category_size;
  uint32_t site_ids[listed_site_limit];  // The first that have a source.
  uint32_t measured_metrics;             // One bit a metric.
  uint32_t missing_metrics;
  bool named;
  bool loop;
  bool overloaded;  // Another function has the same name, and totals of its own.
  bool rounded;     // Some of its durations.
  uint64_t metrics[metric_limit];
};

/// Its keys are a name's id and a duration.
struct duration_count {
  keyed key;
  uint64_t count;
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
