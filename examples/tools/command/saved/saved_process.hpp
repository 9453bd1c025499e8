// What a saved trace holds, between its file and a sink. A reader fills it, prepare() nests its spans and pairs its
// links, and replay() gives it to any number of consumers.
#pragma once

#include <deque>
#include <optional>

#include "saved_links.hpp"
#include "saved_sites.hpp"

namespace tickline::command {

/// For processes whose ids viewers can't take.
constexpr uint32_t first_spare_process_id = 1U << 23U;

struct saved_loss {
  uint64_t events;
  uint64_t ns;
};

/// Between two saved times.
struct saved_range {
  uint64_t begin_ns = UINT64_MAX;
  uint64_t end_ns = 0;

  [[nodiscard]] bool empty() const noexcept { return begin_ns > end_ns; }
  void include(uint64_t from_ns, uint64_t to_ns) noexcept {
    begin_ns = smaller(begin_ns, from_ns);
    end_ns = larger(end_ns, to_ns);
  }
};

/// What the sort keys of a track's records are. A step is a begin, a mark or an end, so steps tell how spans nest even
/// where their times tie.
enum class placing { by_time, by_step };

struct saved_track {
  saved_track(saved_process& owner, spool& shared, uint32_t given_id)
      : process(&owner), id(given_id), events(shared), arrow_ends(shared) {}

  [[nodiscard]] bool is_device() const noexcept { return os_thread_id == 0; }

  saved_process* process;
  uint32_t id;
  uint32_t os_thread_id = 0;
  std::string name;

  event_queue events;
  placing event_placing = placing::by_time;
  bool has_halves = false;  // Some events are only a begin or only an end.
  sorted_queue<arrow_end> arrow_ends;
  placing arrow_placing = placing::by_time;
  std::vector<uint64_t> wait_begins_ns;  // Sorted. Arrows that end at these times lead to no work.

  std::vector<saved_loss> losses;
  std::vector<saved_range> gaps;  // In which events are missing.
  std::vector<std::vector<loop_total>> loops;
};

/// Those of its process_facts that don't follow from its notes.
struct saved_facts {
  std::string program;
  uint32_t process_id = 0;
  timeline start;
};

/// The keys of a process's otherData.
struct saved_notes {
  /// Takes in those that have a meaning for the reader, and keeps the others for the sink.
  void set(text key, text value, memory_allowance& memory);

  std::vector<trace_note> kept;
  uint64_t lost_events = 0;
  uint64_t unmatched_link_ends = 0;
};

class saved_process : immovable {
 public:
  /// One in so many spans of invocations is sampled.
  static constexpr uint64_t invocation_sample_step = 16384;

  saved_process(spool& shared, memory_allowance& allowance, uint32_t id);

  /// Adds it if it is new, under another id if viewers can't take this one.
  saved_track& track(uint32_t id);
  saved_track& add_track();
  /// Takes over a track of another process. The caller translates the ids of its sites.
  void adopt_track(std::unique_ptr<saved_track> adopted);

  uint32_t site_named(const site_name& wanted) { return sites.find_or_add(wanted, written_by); }
  [[nodiscard]] bool is_ours() const noexcept { return written_by != writer::other_tool; }

  /// Every span and mark goes through this.
  void note_times(const saved_event& added) {
    times.include(added.begin_ns, added.end_ns);
    if (added.invocation != 0 && ++invocation_spans_ % invocation_sample_step == 0)
      invocation_samples_ns.push_back(added.begin_ns);
  }

  /// `on_track` is null for a loss of the whole process.
  void add_loss(saved_track* on_track, uint64_t events, uint64_t ns);
  [[nodiscard]] uint64_t lost_events() const noexcept { return larger(notes.lost_events, marked_lost_events_); }
  [[nodiscard]] bool has_invocations() const noexcept { return invocation_spans_ != 0; }
  /// Whether it has nothing to tell a consumer.
  [[nodiscard]] bool is_empty() const noexcept { return times.empty() && notes.lost_events == 0; }

  spool& storage;
  memory_allowance& memory;

  saved_facts facts;
  std::string label;  // Chrome's `process_labels`.
  writer written_by = writer::other_tool;
  saved_notes notes;

  saved_sites sites;
  std::vector<std::unique_ptr<saved_track>> tracks;
  std::vector<loop_total> loops_without_track;  // A file names their track after them.
  std::vector<saved_loss> losses;
  sorted_queue<async_span> async_spans;
  std::vector<size_t> crossing_arrows;  // Those of the file's that have an end here.

  saved_range times;
  uint64_t saved_origin_ns = saved_zero_ns;     // The saved time of `facts.start.origin_ns`.
  std::vector<uint64_t> invocation_samples_ns;  // When the sampled spans began.

 private:
  uint32_t spare_track_id();

  std::unordered_map<uint32_t, saved_track*> tracks_by_id_;
  uint32_t next_spare_track_ = 1U << 30U;
  uint64_t marked_lost_events_ = 0;
  uint64_t invocation_spans_ = 0;
};

/// Why some of a file's events are missing.
struct read_outcome {
  std::string damage;  // The first that was found.
  uint64_t mistakes = 0;
  bool cut_short = false;
  bool has_given_up = false;

  void note(const std::string& cause) {
    if (mistakes++ == 0) damage = cause;
  }
  /// The rest of the file is not read, which matters more than any mistake before.
  void give_up(const std::string& cause) {
    damage = cause;
    mistakes = 1;
    has_given_up = true;
  }
};

/// Arrows and async spans may join two processes, so their ends are gathered for the whole file.
struct saved_file : immovable {
  saved_file(spool& shared, memory_allowance& allowance)
      : storage(shared), memory(allowance), flow_points(shared), async_ends(shared) {}

  saved_process& add_process(uint32_t id) {
    return *processes.emplace_back(std::make_unique<saved_process>(storage, memory, id));
  }
  /// `key` is the same for all points of a flow. They may come in any order.
  void add_flow_point(uint64_t key, flow_point point);
  /// The two ends of a span have the same `key`.
  void add_async_end(async_end end);

  spool& storage;
  memory_allowance& memory;

  std::string path;
  std::vector<std::unique_ptr<saved_process>> processes;
  sorted_queue<flow_point> flow_points;
  sorted_queue<async_end> async_ends;
  std::deque<crossing_arrow> crossing_arrows;
  std::shared_ptr<activity> thread_activity;

  std::optional<int64_t> calendar_zero_ns;  // In another tool's trace: the calendar time at which its times are 0.
  bool is_capture = false;
  read_outcome outcome;
  std::vector<std::string> notices;
};

}  // namespace tickline::command
