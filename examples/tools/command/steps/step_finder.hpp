// Finds the step: the span that stands for one unit of the program's repeated work.
#pragma once

#include <map>
#include <set>
#include <unordered_map>
#include <utility>
#include <vector>

#include "consumer.hpp"

namespace tickline::command {

/// Other tools have no kind of span for a wait, and a barrier is often an ordinary scope.
bool is_named_like_wait(const std::string& name, text category);

/// All spans of one name on threads, or all on other tracks.
struct span_name {
  std::string name;
  bool on_thread = false;
  bool is_wait = false;
  bool is_barrier = false;  // Its name says so.
  bool is_invocation = false;
  bool is_layer_step = false;  // The Vulkan layer has marked it as the step.
  bool is_pass = false;
  uint64_t pass_count = 0;  // Of a loop that lacks some of its passes on the timeline, which is then no step.
  bool has_inner = false;
  bool recurs = false;
  uint32_t open_count = 0;
  uint64_t count = 0;
  uint64_t most_track_count = 0;  // On any one track.
  uint64_t most_track_ns = 0;
  uint64_t track_count = 0;  // On the present track, in this batch.
  uint64_t track_ns = 0;
};

class step_finder {
 public:
  /// It has no spans, and stands for the names beyond the limit.
  static constexpr uint32_t none = 0;

  /// The two names that a user has given have room however many others there are. Either may be empty.
  step_finder(const std::string& step, const std::string& warm_up) : asked_{step, warm_up} {}

  /// `span` is the first of its name, or any other.
  uint32_t id_of(text name, text category, const event& span, bool on_thread);
  span_name& operator[](uint32_t id) { return names_[id]; }
  const span_name& operator[](uint32_t id) const { return names_[id]; }

  /// By id.
  [[nodiscard]] std::vector<bool> barriers() const;

  /// A whole span that has no other of its name around it.
  void count(uint32_t id, uint64_t ns) {
    if (names_[id].track_count++ == 0) counted_.push_back(id);
    names_[id].track_ns += ns;
  }
  void note_async_span(text name) {
    if (is_asked(view_of(name))) async_names_.emplace(view_of(name));
  }
  /// `comes_again` if a later batch may have more of it.
  void end_track(size_t track, bool comes_again);

  /// Adds what another has seen on other tracks. Returns this one's id for each of its names.
  std::vector<uint32_t> add(const step_finder& part);

  /// `counts` has, by name, the number of all passes of each loop that lacks some.
  void note_partial_loops(const std::map<std::string, uint64_t>& counts);

  /// `none` if no span is clearly the step.
  [[nodiscard]] uint32_t find() const;
  /// `none` if no span has that name.
  [[nodiscard]] uint32_t find_named(const std::string& name) const;
  /// Why find_named() has found nothing.
  [[nodiscard]] std::string cause_of_absence(const std::string& name) const;
  /// For --warmup. Throws if no span ran over `skipped` times, or if none can be told for the step.
  [[nodiscard]] uint32_t find_for_warm_up(uint64_t skipped) const;

 private:
  struct track_sums {
    uint64_t count;
    uint64_t ns;
  };

  /// Those that ran that often, the likeliest first.
  [[nodiscard]] std::vector<uint32_t> candidates(uint64_t least_count) const;
  [[nodiscard]] bool holds_others(const std::vector<uint32_t>& ranked) const;

  [[nodiscard]] bool is_asked(std::string_view name) const { return name == asked_[0] || name == asked_[1]; }

  std::array<std::string, 2> asked_;
  std::set<std::string> async_names_;  // Of those.
  std::vector<span_name> names_{1};
  std::unordered_map<uint64_t, uint32_t> ids_;  // By the hash of the name.
  std::vector<uint32_t> counted_;
  std::unordered_map<uint64_t, track_sums> earlier_;  // By track and name.
};

}  // namespace tickline::command
