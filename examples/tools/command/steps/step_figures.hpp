// What the log of a trace tells about its run and its steps.
#pragma once

#include <map>
#include <optional>

#include "sampling/activity_items.hpp"
#include "segment_log.hpp"

namespace tickline::command {

/// Nanoseconds by the id of a row, and for the kinds of time that have no row.
class row_times {
 public:
  static constexpr uint32_t idle_device = track_work::lost - 1;

  void add(uint32_t row, uint64_t ns) {
    const uint32_t index = row + rowless_count;
    if (index >= ns_.size()) ns_.resize(index + 1);
    ns_[index] += ns;
  }
  void add(const row_times& more) {
    more.each([&](uint32_t row, uint64_t ns) { add(row, ns); });
  }
  /// As much of `ns` as there is.
  void move(uint32_t from, uint32_t to, uint64_t ns) {
    ns = smaller(ns, of(from));
    if (ns == 0) return;
    ns_[from + rowless_count] -= ns;
    add(to, ns);
  }
  [[nodiscard]] uint64_t of(uint32_t row) const {
    return row + rowless_count < ns_.size() ? ns_[row + rowless_count] : 0;
  }

  /// Calls `take(row, ns)` for each that has any.
  template <class Take>
  void each(Take take) const {
    for (uint32_t index = 0; index < ns_.size(); ++index) {
      if (ns_[index] != 0) take(index - rowless_count, ns_[index]);
    }
  }

 private:
  static constexpr uint32_t rowless_count = 3;

  std::vector<uint64_t> ns_;
};

/// The meetings at one barrier to which one thread came last.
struct lateness {
  uint64_t count = 0;
  uint64_t delay_ns = 0;                 // From the first thread's arrival to its own.
  std::map<uint32_t, uint64_t> work_ns;  // By row, during that delay.
  state_times states;
};

using lateness_map = std::map<std::pair<uint32_t, uint32_t>, lateness>;  // By the wait's name and the track.

struct plotted_steps {
  uint64_t least_ns;
  uint64_t most_ns;
};

/// What thread states tell of the steps, along their critical path.
struct step_states {
  uint64_t runnable_ns = 0;  // Over all steps.
  uint64_t p50_ns = 0;       // These two are of the steps' times without their wait for a processor.
  uint64_t p99_ns = 0;
  std::array<int64_t, 3> slow_extra_ns{};  // Running, runnable and sleeping.
};

/// Where there is no step, the name is empty and each whole run stands for one.
struct step_summary {
  std::string name;
  uint64_t count = 0;
  uint64_t total_ns = 0;
  uint64_t p50_ns = 0;
  uint64_t p99_ns = 0;
  uint64_t max_ns = 0;
  uint64_t elapsed_ns = 0;  // In each run, from the first one's begin to where one after the last would begin.
  uint64_t covered_ns = 0;  // Steps that overlap in one process count once. It is known only if a thread was late.
  uint64_t slow_count = 0;
  uint64_t slow_extra_ns = 0;  // The mean of the slowest tenth, less that of the steps around the median.
  std::optional<step_states> states;
  std::vector<plotted_steps> plot;  // In the order of their ends, one or more a point.
};

struct step_figures {
  step_summary summary;
  row_times slow_extra;  // A loop that lacks passes has its part in the row around it.
  row_times critical_path;
  bool has_estimated_loops = false;  // On that path.
  row_times outside_steps;           // Self time before the first and after the last.
  lateness_map late;
  std::vector<std::string> notes;
};

using activity_list = std::vector<std::shared_ptr<const activity>>;

class missing_passes;

/// `name` is the id of the step's name, or 0 if there is no step, and `count` the number of such spans.
step_figures examine_steps(const segment_log& log, uint32_t name, uint64_t count, const activity_list& activities,
                           const missing_passes& passes);

/// By process that has such spans: when the first after `skipped` of them begins, if there is one.
std::map<size_t, std::optional<uint64_t>> begins_after(const segment_log& log, uint32_t name, uint64_t skipped);

}  // namespace tickline::command
