// The summary from code, as data or written out. TICKLINE_SUMMARY needs no more than <tickline/tickline.hpp>.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <tickline/tickline.hpp>

#ifndef TICKLINE_DISABLE
#include <tickline/host/memory_guard.hpp>
#include <tickline/host/platform.hpp>
#include <tickline/output/summary_writer.hpp>
#endif

namespace tickline::TICKLINE_DETAIL_RELEASE {

/// One place in the call tree. docs/analyse.md defines each figure.
struct call_summary {
  std::string name;
  std::string category;
  std::uint32_t depth = 0;
  std::uint64_t count = 0;
  std::uint64_t total_ns = 0;
  std::uint64_t self_ns = 0;
  std::uint64_t mean_ns = 0;
  std::uint64_t corrected_total_ns = 0;
  std::uint64_t corrected_self_ns = 0;
};

/// All spans of one name and category.
struct span_summary : call_summary {
  std::uint64_t min_ns = 0;
  std::optional<std::uint64_t> p50_ns;  ///< A loop has no percentiles.
  std::optional<std::uint64_t> p99_ns;
  std::uint64_t max_ns = 0;
  std::uint64_t unfinished = 0;
  std::map<std::string, std::optional<std::uint64_t>> metrics;  ///< One that was unavailable has no value.
};

/// The spans of one name within a pipeline or an invocation.
struct stage_summary {
  std::string name;
  std::string category;
  std::uint64_t count = 0;
  std::uint64_t time_ns = 0;
  std::uint64_t time_per_run_ns = 0;
  std::uint64_t work_ns = 0;
  double share_percent = 0;
  double threads = 0;
  std::uint64_t allocations = 0;
  std::uint64_t mean_allocation_bytes = 0;
  std::uint64_t peak_heap_bytes = 0;
};

/// All runs of a pipeline, or one invocation.
struct pipeline_summary {
  std::string name;
  std::uint64_t token = 0;  ///< Of an invocation.
  std::uint64_t runs = 0;
  std::uint64_t time_ns = 0;
  std::uint64_t time_per_run_ns = 0;
  std::uint64_t work_ns = 0;
  std::uint64_t wait_ns = 0;
  double threads = 0;
  std::uint64_t allocations = 0;
  std::uint64_t mean_allocation_bytes = 0;
  std::uint64_t peak_heap_bytes = 0;
  std::uint64_t unfinished = 0;
  std::vector<stage_summary> stages;
};

struct summary {
  result status;  ///< If it is a failure, the rest is empty.
  std::vector<span_summary> spans;
  std::vector<call_summary> call_tree;  ///< Each call is followed by those inside it.
  std::vector<pipeline_summary> pipelines;
  std::vector<pipeline_summary> invocations;
  std::uint64_t lost_events = 0;  ///< Unless it is 0, the summary covers only what the ring kept.
  double scope_cost_ns = 0;
  std::vector<std::string> notes;  ///< Where the figures are rounded or incomplete.
  std::string text;                ///< The tables as a terminal gets them.
};

#ifndef TICKLINE_DISABLE
namespace detail {

class summary_builder {
 public:
  static void build(void* target, summary_rows& source) noexcept {
    summary_builder builder(*static_cast<summary*>(target), source);
    builder.guarded([&] {
      builder.made_.lost_events = source.facts.lost_events;
      builder.made_.scope_cost_ns = static_cast<double>(source.facts.cost.whole_ps) / 1000;
      for (uint32_t index = 0; const char* const note = source.next_note(index);)
        builder.made_.notes.emplace_back(note);
      std::make_unique<summary_writer>(byte_sink{&take_text, &builder}, source)->write(summary_format::terminal);
    });
    for (const report_table table :
         {report_table::spans, report_table::call_tree, report_table::pipelines, report_table::invocations}) {
      builder.table_ = table;
      source.each_row(table, &take_row, &builder);
    }
    if (!builder.failed_ && source.complete()) return;
    builder.made_ = {};
    builder.made_.status = failure("no memory for the summary");
  }

 private:
  summary_builder(summary& made, const summary_rows& source) noexcept : made_(made), source_(source) {}

  template <class Work>
  void guarded(Work work) noexcept {
    if (!failed_ && !memory_suffices(work)) failed_ = true;
  }

  static void take_text(void* context, text bytes) noexcept {
    auto& self = *static_cast<summary_builder*>(context);
    self.guarded([&] { self.made_.text.append(bytes.data, bytes.size); });
  }

  static void take_row(void* context, const report_row& row) noexcept {
    auto& self = *static_cast<summary_builder*>(context);
    self.row_ = &row;
    self.guarded([&] { self.add_row(); });
  }

  [[nodiscard]] std::optional<uint64_t> optional_cell(uint32_t id) const noexcept {
    return row_->cells[id] < report_row::unavailable ? std::optional<uint64_t>(row_->cells[id]) : std::nullopt;
  }
  [[nodiscard]] uint64_t cell(uint32_t id) const noexcept { return optional_cell(id).value_or(0); }
  [[nodiscard]] double fraction(uint32_t id) const noexcept { return static_cast<double>(cell(id)) / 1000; }
  static std::string copy_of(text view) { return {view.data, view.size}; }

  void add_row() {
    if (table_ == report_table::spans) return fill_span(made_.spans.emplace_back());
    if (table_ == report_table::call_tree) return fill_call(made_.call_tree.emplace_back());
    auto& wholes = table_ == report_table::pipelines ? made_.pipelines : made_.invocations;
    if (row_->depth == 0) return fill_pipeline(wholes.emplace_back());
    stage_summary& stage = wholes.back().stages.emplace_back();
    fill_bill(stage);
    stage.category = copy_of(row_->category);
    stage.count = cell(column::count);
    stage.share_percent = fraction(column::share_percent);
  }

  void fill_call(call_summary& call) const {
    call = {copy_of(row_->name),   copy_of(row_->category),          row_->depth,
            cell(column::count),   cell(column::total_ns),           cell(column::self_ns),
            cell(column::mean_ns), cell(column::corrected_total_ns), cell(column::corrected_self_ns)};
  }

  void fill_span(span_summary& span) const {
    fill_call(span);
    span.min_ns = cell(column::min_ns);
    span.p50_ns = optional_cell(column::p50_ns);
    span.p99_ns = optional_cell(column::p99_ns);
    span.max_ns = cell(column::max_ns);
    span.unfinished = cell(column::unfinished);
    for (uint32_t index = 0; index < source_.metric_count(); ++index) {
      if (row_->cells[column::first_metric + index] == report_row::absent) continue;
      span.metrics[copy_of(source_.metric_name(index))] = optional_cell(column::first_metric + index);
    }
  }

  void fill_pipeline(pipeline_summary& pipeline) const {
    fill_bill(pipeline);
    pipeline.token = cell(column::token);
    pipeline.runs = cell(column::runs);
    pipeline.wait_ns = cell(column::wait_ns);
    pipeline.unfinished = cell(column::unfinished);
  }

  template <class Bill>
  void fill_bill(Bill& bill) const {
    bill.name = copy_of(row_->name);
    bill.time_ns = cell(column::time_ns);
    bill.time_per_run_ns = cell(column::time_per_run_ns);
    bill.work_ns = cell(column::work_ns);
    bill.threads = fraction(column::threads);
    bill.allocations = cell(column::allocations);
    bill.mean_allocation_bytes = cell(column::mean_allocation_bytes);
    bill.peak_heap_bytes = cell(column::peak_heap_bytes);
  }

  summary& made_;
  const summary_rows& source_;
  const report_row* row_ = nullptr;
  report_table table_ = report_table::spans;
  bool failed_ = false;
};

}  // namespace detail
#endif

#ifdef TICKLINE_DISABLE
inline namespace disabled {

inline result write_summary(detail::text /*target*/, detail::text /*filter*/ = {}) noexcept {
  return detail::failure("built with TICKLINE_DISABLE");
}
inline summary summarize(detail::text /*filter*/ = {}) noexcept {
  summary made;
  made.status = write_summary({});
  return made;
}

}  // namespace disabled
#else

/// Writes the summary so far. `target` and `filter` are as TICKLINE_SUMMARY and TICKLINE_SUMMARY_FILTER.
///
///     tickline::write_summary("stderr", "max_depth=1");
TICKLINE_DETAIL_INLINE result write_summary(detail::text target, detail::text filter = {}) noexcept {
  return detail::summarize_to(target, filter, nullptr, nullptr);
}

/// The summary so far. Recording goes on.
///
///     const tickline::summary summary = tickline::summarize();
///     std::cout << summary.text << "The most time went to " << summary.spans.at(0).name;
TICKLINE_DETAIL_LOCAL inline summary summarize(detail::text filter = {}) noexcept {
  summary made;
  const result outcome = detail::summarize_to({}, filter, &detail::summary_builder::build, &made);
  if (!outcome) made.status = outcome;
  return made;
}

#endif

}  // namespace tickline::TICKLINE_DETAIL_RELEASE
