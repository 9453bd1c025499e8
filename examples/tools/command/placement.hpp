// Where each input lies on the one timeline, by what ties its clock to those of the others.
#pragma once

#include <functional>
#include <vector>

#include "input.hpp"

namespace tickline::command {

/// What an input's times count from. The last kind that is among the inputs gives the timeline.
enum class epoch { nothing, capture, unknown, calendar, machine };

/// What a file says about the time of one of its processes.
struct process_clock {
  timeline start;
  uint64_t first_ns;  // Its first event on its own clock; UINT64_MAX if it has none.
  const std::vector<trace_note>* notes;
};

struct input_clock {
  input_clock() = default;
  /// Of a file of ours, whose notes say whether its times are a machine's.
  explicit input_clock(const std::vector<process_clock>& processes);
  /// Of an input whose origin lies at `given_origin_ns` on a clock that is not a machine's.
  void set_foreign(int64_t given_origin_ns) noexcept;

  epoch kind = epoch::nothing;
  timeline start;
  int64_t lead_ns = 0;  // From its origin to its first event.
  /// Its origin on the calendar, or on its unknown clock. Traces of releases before 1.2 don't have it.
  std::optional<int64_t> origin_ns;
  std::string boot_id;  // Empty if it is not known.
};

struct input_place {
  int64_t origin_ns = 0;  // From the timeline's origin to the input's.
  bool is_moved = false;  // Its times are on another clock than the timeline's.
  bool is_apart = false;  // Nothing ties it to the others, so it is put where they begin.
};

struct placement {
  /// From an input's origin to the begin of its first span of that name.
  using span_finder = std::function<std::optional<int64_t>(size_t input, const std::string& name)>;

  /// Throws std::runtime_error if the alignments can't be followed.
  placement(const std::vector<input_clock>& clocks, const std::vector<alignment>& alignments,
            const span_finder& find_span);

  timeline start;
  int64_t first_ns = 0;                 // From its origin to the first event.
  std::vector<trace_note> clock_notes;  // For the inputs that are moved.
  std::vector<input_place> inputs;
};

/// Whether it says what a process's times count from.
bool is_clock_note(const trace_note& note) noexcept;

}  // namespace tickline::command
