// What is asked of traces, and what is found in them, before any of it is chosen, ordered or written.
#pragma once

#include <array>
#include <optional>
#include <stdexcept>
#include <string>
#include <tickline/report/report_row.hpp>
#include <vector>

#include "consumer.hpp"
#include "device_work.hpp"
#include "name_filter.hpp"
#include "sampling/activity_findings.hpp"
#include "steps/step_figures.hpp"

namespace tickline::command {

/// --where KEY=VALUE.
struct condition {
  std::string key;
  std::string value;
};

struct question {
  std::vector<std::string> keys;  // That split the rows.
  std::vector<condition> conditions;
  std::vector<std::string> name_key;  // The argument whose value stands for a span's name, if there is one.
  std::vector<std::string> renames;   // Each is PATTERN=NAME.
  name_filter match;
  std::optional<uint64_t> from_ns;  // These two count from the trace's start.
  std::optional<uint64_t> to_ns;
  uint64_t warm_up_steps = 0;
  std::string warm_up_name;  // Of the span that it counts. If it is empty, that is the step.
  std::string step_name;     // If it is empty, the step is found.
  bool examines_steps = false;
  bool explains_gaps = false;
  uint64_t slowest = 0;
  size_t listed_invocations = 0;  // Each takes a kilobyte, and there may be a million.
  std::string invocation_order;   // As --sort has it. If it is empty, they keep the order of their tokens.

  [[nodiscard]] bool cuts_timeline() const { return from_ns || to_ns || warm_up_steps != 0; }
  [[nodiscard]] bool leaves_out_spans() const { return cuts_timeline() || !conditions.empty(); }
};

constexpr size_t spread_steps = 48;

/// A summary's row, and what the command has gathered beside it.
struct found_row {
  std::string name;
  std::string category;
  std::string sources;
  std::string overload;             // Its source, if another function has the same name.
  std::vector<std::string> values;  // One for each key; empty where the spans have none.
  uint32_t row_id = 0;              // In the totals.
  uint32_t depth = 0;
  bool on_device = false;
  bool is_wait = false;
  std::array<uint64_t, column_limit> cells{};
  uint64_t outside_steps_ns = report_row::absent;  // Of its self time, before the first step or after the last.
  uint64_t running_ns = report_row::absent;        // These three split its self time, where there are thread states.
  uint64_t runnable_ns = report_row::absent;
  uint64_t sleeping_ns = report_row::absent;
  uint64_t samples = report_row::absent;
  uint64_t dispatches = report_row::absent;  // Where a span says how many it holds.
  uint64_t megabytes_per_second = report_row::absent;
  uint64_t megaflops_per_second = report_row::absent;
  std::shared_ptr<const device_work> work;  // Null unless it has spans of a device's queue.
  std::vector<uint64_t> spread;  // How many durations fall in each step of a logarithmic scale from min to max.

  [[nodiscard]] std::string label() const { return name + (overload.empty() ? "" : " at " + overload); }
};

struct found_span {
  std::string name;
  std::string category;
  std::string track;
  std::string arguments;
  uint64_t begin_ns = 0;
  uint64_t duration_ns = 0;
};

struct idle_gap {
  uint64_t begin_ns = 0;
  uint64_t duration_ns = 0;
  std::string cause;
};

struct found_queue {
  std::string name;
  size_t process = 0;  // In the order of reading.
  std::vector<uint32_t> tracks;
  uint64_t start_ns = 0;    // The trace's first event, on its process's clock.
  uint64_t busy_ns = 0;     // While any of its tracks had a span.
  uint64_t elapsed_ns = 0;  // From its first span's begin to its last one's end.
  std::vector<idle_gap> gaps;
  idle_times idle{};
};

/// A thread that was the last to reach a barrier on the critical path.
struct late_thread {
  std::string barrier;
  std::string thread;
  uint64_t count = 0;
  uint64_t meetings = 0;  // Of that barrier, whichever thread was last.
  uint64_t delay_ns = 0;
  std::string work;  // The row in which it spent the most of that delay.
  uint64_t work_ns = 0;
  state_times states;
};

struct findings {
  std::vector<std::string> keys;
  std::vector<std::string> metrics;
  std::array<std::vector<found_row>, 4> tables;  // By report_table.
  size_t unlisted_invocations = 0;               // That match.
  std::vector<found_span> slowest;
  std::vector<found_queue> queues;
  device_resources resources;
  uint64_t wall_ns = 0;            // From each run's first span to the end of its last. A process's summary has none.
  uint64_t outside_spans_ns = 0;   // Of that, while no track had a span.
  bool lacks_bare_passes = false;  // Of loops with no span around them. The wall time is then a lower bound.
  step_summary step;
  std::string step_refusal;           // Why the span that the question names can't be the step.
  std::vector<found_row> slow_steps;  // These two have their figure as `time_ns`, the largest first.
  std::vector<found_row> critical_path;
  std::vector<late_thread> late_threads;
  activity_findings activity;
  std::vector<found_row> flame_tree;  // With activity, it stands for the call tree in a flame graph.
  uint64_t lost_events = 0;
  uint64_t scope_cost_ps = 0;
  std::vector<std::string> faults;  // Why the figures are incomplete.
  std::string distortion;           // By a warm-up that has not been left out.
  std::string remedy;
  std::vector<std::string> notes;
  std::string warm_up_name;  // Of the span that --warmup counted.
  std::string warm_up;       // What that left out, for a reader.

  [[nodiscard]] const std::vector<found_row>& spans() const { return tables[0]; }
  [[nodiscard]] const std::vector<found_row>& call_tree() const { return tables[1]; }

  [[nodiscard]] std::string advice() const { return distortion + ". " + remedy; }

  /// Whether the wall time leaves out more of the program's time than it takes to start and end a process.
  [[nodiscard]] bool outlasts_spans() const { return activity.elapsed_ns > wall_ns + wall_ns / 10 + 50'000'000; }

  /// Adds to the faults what the rows and the notes tell.
  void find_faults();
};

/// Throws if an input can't be read, or if no span has one of the keys.
findings examine(const std::vector<std::string>& inputs, const question& asked);

}  // namespace tickline::command
