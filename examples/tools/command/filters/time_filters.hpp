// Filters that move a trace in time, and that keep a part of it.
#pragma once

#include <vector>

#include "trace_filter.hpp"

namespace tickline::command {

/// Puts an input on the clock of the timeline. Thread states and samples can't be moved, and are left out.
class moved_trace final : public trace_filter {
 public:
  /// The input's origin, `own_start`, comes to lie `origin_ns` after that of the timeline, `start`. `clock_notes` take
  /// the place of the input's notes on its clock. All three outlive it.
  moved_trace(trace_consumer& next, const timeline& own_start, const timeline& start, int64_t origin_ns,
              const std::vector<trace_note>& clock_notes) noexcept
      : trace_filter(next), own_start_(own_start), start_(start), origin_ns_(origin_ns), clock_notes_(clock_notes) {}

  void add_activity(const std::shared_ptr<const activity>& /*added*/) override {}

 private:
  [[nodiscard]] process_facts filter_facts(const process_facts& process) const override;
  std::unique_ptr<sink_filter> make_filter(event_sink& next, const filtered_process& process) override;

  const timeline& own_start_;
  const timeline& start_;
  int64_t origin_ns_;
  const std::vector<trace_note>& clock_notes_;
};

/// Keeps what lies between two times since the timeline's origin. A span that reaches past either is cut there and
/// loses its metrics, which were measured over all of it. The totals of loops have no times, and are left out.
class trace_window final : public trace_filter {
 public:
  trace_window(trace_consumer& next, uint64_t from_ns, uint64_t to_ns) noexcept
      : trace_filter(next), from_ns_(from_ns), to_ns_(to_ns) {}

  void begin(const timeline& start) override { next_.begin(start_ = start); }
  void add_activity(const std::shared_ptr<const activity>& added) override;
  [[nodiscard]] time_range wanted_times(const process_facts& process) const override;

 private:
  std::unique_ptr<sink_filter> make_filter(event_sink& next, const filtered_process& process) override;

  timeline start_;
  uint64_t from_ns_;
  uint64_t to_ns_;
};

}  // namespace tickline::command
