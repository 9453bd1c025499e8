// What a report tells of states and samples beside its rows.
#pragma once

#include "activity_items.hpp"

namespace tickline::command {

constexpr std::string_view untraced_name = "(no span)";
constexpr std::string_view untraced_category = "untraced";
constexpr std::string_view not_running = "(not running)";  // In place of a function or a processor.
constexpr std::string_view sampled_category = "sampled";   // Of a function in the flame graph.

struct found_function {
  std::string name;
  std::string module;
  uint64_t ns = 0;
  uint64_t samples = 0;
};

struct found_thread {
  std::string name;
  uint64_t life_ns = 0;
  state_times times;
};

struct activity_findings {
  bool is_present = false;
  bool has_states = false;
  bool has_estimated_states = false;
  bool has_spans = false;
  bool shows_samples = false;  // In the rows or the flame graph.
  bool splits_rows = false;    // By function or by processor.
  uint64_t samples = 0;
  uint64_t elapsed_ns = 0;                // From the first thread's begin to the last one's end.
  state_times times;                      // Of all threads.
  std::vector<found_function> functions;  // These two have the busiest first.
  std::vector<found_thread> threads;
};

}  // namespace tickline::command
