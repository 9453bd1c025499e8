// A process of a saved trace, between its file and a sink.
#pragma once

#include <map>
#include <optional>
#include <stdexcept>
#include <tickline/output/trace_details.hpp>
#include <unordered_map>
#include <utility>

#include "spool.hpp"

namespace tickline::command {

/// A saved time is this plus the nanoseconds since its process's origin, which may be negative.
constexpr uint64_t saved_zero_ns = uint64_t{1} << 60U;
constexpr uint64_t saved_time_limit_ns = uint64_t{1} << 62U;
constexpr bool is_saved_time(uint64_t ns) noexcept { return ns < saved_time_limit_ns; }
/// An origin lies below zero if its file began with another process, and the machine then slept.
constexpr bool is_origin(uint64_t ns) noexcept { return is_saved_time(ns + saved_zero_ns / 2); }

/// Kinds that only a queue holds.
constexpr auto begin_only = static_cast<record_kind>(7);  // One half of a span, to be paired in time order.
constexpr auto end_only = static_cast<record_kind>(14);
constexpr auto page_cost = record_kind::track_end;  // The span that ends at its time has `new_page`.

/// A reader throws it to give up on the rest of its file.
struct past_limit : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// What all of a reading's processes share.
struct saved_store {
  spool events;
  size_t table_bytes = 0;

  /// For memory that can't go to a file. Throws past the limit.
  void charge(size_t bytes);
};

struct saved_site {
  std::string name;
  std::string category;
  std::string source;
  std::string function;
  uint8_t clock = 0;
  bool named_by_function = false;
  record_kind kind = record_kind::span;  // Of its spans, unless their details say.
};

struct saved_loss {
  uint64_t events;
  uint64_t ns;
};

struct saved_track {
  saved_track(spool& shared, uint32_t given_id) : id(given_id), events(shared), arrow_ends(shared) {}

  uint32_t id;
  uint32_t os_thread_id = 0;
  std::string name;
  bool is_counted = false;         // Its events' places are counts, not times.
  bool counts_arrow_ends = false;  // So are those of its arrows' ends.
  bool has_halves = false;
  event_queue events;
  event_queue arrow_ends;  // Each has its arrow's number as its value, and is `unfinished` if it awaits a span.
  std::vector<saved_loss> losses;
  std::vector<std::vector<loop_total>> loops;
};

struct flow_point {
  enum class role : uint32_t { start, step, end };

  role what;
  uint32_t track;
  uint64_t ns;
  uint64_t count = 0;        // Its place, if the track counts them.
  bool awaits_span = false;  // It belongs to the next span that begins, not to the one around it.
};

/// A trace_detail, as it was read.
struct saved_detail {
  std::vector<uint64_t> numbers;  // From the tag on.
  std::vector<text> texts;

  [[nodiscard]] detail_tag tag() const noexcept { return static_cast<detail_tag>(numbers.empty() ? 0 : numbers[0]); }
  [[nodiscard]] uint64_t operator[](size_t index) const noexcept {
    return index + 1 < numbers.size() ? numbers[index + 1] : 0;
  }
  [[nodiscard]] text text_at(size_t index) const noexcept { return index < texts.size() ? texts[index] : text(); }
  void clear() noexcept {
    numbers.clear();
    texts.clear();
  }
};

class saved_process : immovable {
 public:
  /// The clock of what the process did not record itself.
  static constexpr uint8_t costless_clock = clock_limit - 1;
  /// The note `clock` of a trace that was made only of captures and other tools' traces.
  static constexpr const char* foreign_clock = "foreign";

  saved_process(saved_store& shared, uint32_t id);

  /// Adds it if it is new, under another id if viewers can't take this one.
  saved_track& track(uint32_t id);
  saved_track& add_track();

  /// The site that has this name; or once there are too many, one that has none.
  uint32_t site_named(text name, text category);
  /// From an id in the file. Returns 0 if it has not been declared.
  [[nodiscard]] uint32_t declared_site(uint64_t id) const;

  /// Takes those that are about the process, a site, a track or a loop. Returns false if it is corrupt.
  bool take_detail(const saved_detail& found);
  /// From a detail of that tag, placed by its times. Empty if it is corrupt.
  [[nodiscard]] std::optional<saved_event> hidden_event(const saved_detail& found) const;

  /// A key of otherData.
  void set_note(text key, text value);
  void add_note(text key, text value);
  void add_loss(saved_track* on_track, uint64_t events, uint64_t ns);
  /// `key` is the same for all points of a flow. They may come in any order.
  void add_flow_point(uint64_t key, const flow_point& point);
  /// Makes an arrow to each point from the latest start or step with its key, and gives the tracks its ends.
  void pair_flow_points();
  void add_async_end(uint64_t key, bool is_start, const link_place& end, bool unfinished);
  /// Every span goes through this.
  void note_times(const saved_event& added);
  [[nodiscard]] bool is_empty() const noexcept { return earliest_ns > latest_ns; }

  saved_store& store;
  process_facts facts;
  bool is_ours = false;
  bool has_foreign_clock = false;  // Nothing ties its times to the timeline then, or if it is not ours.
  bool has_details = false;
  std::vector<saved_site> sites{1};  // By id.
  std::vector<std::unique_ptr<saved_track>> tracks;
  event_queue async_ends;  // Their key stands in `invocation`, and their track in `begin_shift_ns`.
  std::vector<saved_loss> losses;
  std::vector<trace_note> notes;
  uint64_t marked_lost_events = 0;
  uint64_t stated_lost_events = 0;
  uint64_t overlapping_spans = 0;    // That have been moved to further tracks.
  uint64_t unmatched_link_ends = 0;  // An arrow's ends count until they have been placed.
  uint64_t earliest_ns = UINT64_MAX;
  uint64_t latest_ns = 0;
  std::vector<uint64_t> invocation_samples_ns;  // When every so many spans of invocations began.

  static constexpr uint64_t invocation_sample_step = 16384;

 private:
  void note_time(uint64_t ns) noexcept {
    earliest_ns = smaller(earliest_ns, ns);
    latest_ns = larger(latest_ns, ns);
  }
  uint32_t add_site(saved_site added);
  bool take_loop(const saved_detail& found);

  std::unordered_map<uint32_t, saved_track*> tracks_by_id_;
  std::unordered_map<uint64_t, uint32_t> sites_by_name_;  // By a hash.
  std::unordered_map<uint64_t, uint32_t> declared_sites_;
  event_queue flow_points_;        // By key and time.
  std::vector<loop_total> loops_;  // Until their track comes.
  size_t site_bytes_ = 0;
  uint32_t next_spare_track_ = 1U << 30U;
  uint64_t invocation_spans_ = 0;
};

using saved_processes = std::vector<std::unique_ptr<saved_process>>;

inline uint64_t hash_of_pair(text first, text second) noexcept {
  const std::hash<std::string_view> hash;
  return hash(view_of(first)) * 0x9E3779B97F4A7C15 + hash(view_of(second));
}

/// Places the events of a track that come in time order, properly nested, by counting them.
class counted_track {
 public:
  struct open_span {
    saved_event event;
    std::string arguments;
    bool is_paused = false;
  };

  explicit counted_track(event_queue& target) noexcept : target_(&target) {}

  [[nodiscard]] uint64_t count() const noexcept { return count_; }
  [[nodiscard]] size_t depth() const noexcept { return depth_; }
  [[nodiscard]] open_span& at(size_t depth) noexcept { return stack_[depth]; }
  [[nodiscard]] open_span& top() noexcept { return stack_[depth_ - 1]; }

  void add_mark(saved_event mark) {
    mark.first = mark.last = ++count_;
    target_->add(mark);
  }

  open_span& begin(const saved_event& span) {
    if (depth_++ == stack_.size()) stack_.emplace_back();
    top().event = span;
    top().event.first = ++count_;
    top().arguments.assign(view_of(span.arguments));
    top().is_paused = false;
    return top();
  }

  /// For a span in which nothing lies.
  void drop() noexcept { count_ = stack_[--depth_].event.first - 1; }

  void end() {
    open_span& ended = stack_[--depth_];
    ended.event.last = ++count_;
    ended.event.arguments = ended.arguments;
    target_->add(ended.event);
  }

 private:
  event_queue* target_;
  std::vector<open_span> stack_;
  size_t depth_ = 0;
  uint64_t count_ = 0;
};

}  // namespace tickline::command
