// Adds up any number of processes in one `totals`, the summary's own sink. On the way it narrows and splits their
// spans, and gathers what only the command shows.
#pragma once

#include <atomic>
#include <deque>
#include <tickline/report/totals.hpp>

#include "queue_use.hpp"
#include "repeats.hpp"
#include "row_groups.hpp"
#include "sampling/span_activity.hpp"
#include "steps/missing_passes.hpp"
#include "steps/step_finder.hpp"
#include "warm_up.hpp"
#include "words.hpp"

namespace tickline::command {

/// What a reading finds out too late, for the next. Processes are numbered in the order of reading.
struct hindsight {
  /// Its first key is an invocation's token.
  struct inheritance {
    keyed key;
    uint32_t group;
    bool is_known;  // Otherwise, work for it has come first.
  };

  int64_t start_ns = INT64_MAX;  // From the timeline's origin to the first event, where a viewer's ruler begins.
  key_table invocations{sizeof(inheritance), 1U << 22U};
  std::map<size_t, std::optional<uint64_t>> warm_ns;  // When each process that has steps is past its warm-up, if ever.
  std::optional<uint64_t> first_warm_ns;              // The others may work for those, and follow the earliest.
  std::map<size_t, std::string> repeats;              // Processes that another input has too, with a note on each.
  std::set<size_t> split_loops;                       // Processes whose loops' totals belong to several rows.
  // Those that --where asks for by a name which only --by gives them, such as "worker #2".
  std::map<std::pair<size_t, uint32_t>, std::string> track_aliases;  // By process and the track's id.
  std::map<size_t, std::string> process_aliases;
  bool needs_second_reading = false;
  bool allows_parts = false;
};

class trace_totals final : public trace_consumer {
 public:
  /// A survey adds nothing up. It only finds where the timeline begins, and where a warm-up ends.
  enum class purpose { report, survey };

  /// The first four outlive it. `whole` is given if this adds up only a part of that.
  trace_totals(const question& asked, row_groups& groups, row_groups& names, hindsight& known,
               purpose aim = purpose::report, trace_totals* whole = nullptr);
  ~trace_totals() override;

  void begin(const timeline& start) override { start_ = start; }
  event_sink& open_process(const process_facts& process) override;
  void add_activity(const std::shared_ptr<const activity>& added) override;
  event_sink* open_part(event_sink& process) override;
  void close_process(event_sink& sink) override;

  /// Whether a part had more rows than it could keep. A row might then lack that part's spans, so the figures are of
  /// no use, and the inputs must be read again without parts.
  [[nodiscard]] bool has_lost_part() const { return has_lost_part_; }

  /// After the last batch: marks the processes that came twice, as a ring file and its trace do.
  void find_repeats();
  /// Throws if neither the spans nor the activity have one of the keys.
  void refuse_unknown_keys();
  /// Ends a survey for --warmup, and returns the span that it counts. Throws if there is none, or too few of it.
  const span_name& find_warm_up();
  /// Once, after the last batch.
  findings finish();

 private:
  class process_sink;  // NOLINT(cppcoreguidelines-virtual-class-destructor): nothing destroys it as an event_sink.
  class collector;
  class part;

  struct track_state {
    size_t process = 0;
    std::string name;
    queue_use* queue = nullptr;  // Null unless it has a device's timed work.
    uint32_t os_thread_id = 0;   // 0 for a device.
    span_activity::track* states = nullptr;
    uint32_t id = 0;       // In its process.
    uint64_t busy_ns = 0;  // In its outermost spans, and in all passes of loops that have no span around them.
  };

  struct process_state : process_identity {
    using process_identity::process_identity;

    std::string program;
    uint64_t origin_ns = 0;
    time_range extent = no_times;  // Of the spans that count.
    uint64_t lost_events = 0;
    std::vector<std::string> notes;
  };

  struct row_state {
    warm_up_watch warmth;
    size_t track = 0;      // Of its latest span.
    uint16_t earlier = 0;  // How many spans it has had there, up to a limit.
    bool on_thread = false;
    bool is_wait = false;
    bool on_device = false;
    std::optional<bool> matches;
    std::shared_ptr<device_work> work;
  };

  struct pass_counts {
    uint64_t total;
    uint64_t drawn;
  };

  struct site_passes {
    uint64_t total = 0;
    uint64_t logged = 0;
    bool has_later = false;  // Some are there although they are not drawn, since they hold other events.
  };

  struct slow_span {
    found_span span;
    size_t process;
    size_t track;  // SIZE_MAX for an async span whose first track is not known.
  };

  uint32_t shared_site(const site_facts& site);
  [[nodiscard]] time_range window_of(size_t process, uint64_t origin_ns) const;
  void keep_if_slow(slow_span added);
  void end_batches(bool last);

  const question& asked_;
  row_groups& groups_;
  row_groups& names_;  // By the question's name_key.
  hindsight& known_;
  const bool surveys_;
  const bool logs_;
  timeline start_;
  activity_list activities_;
  span_activity joined_{std::count(asked_.keys.begin(), asked_.keys.end(), "processor") != 0};
  paged<totals> totals_;
  byte_buffer site_memory_;  // Processes number their sites each in its own way, and take them along when they close.
  site_table* site_table_ = nullptr;
  bool lacks_sites_ = false;
  site_names sites_;
  std::unordered_map<std::string, uint32_t> site_ids_;
  std::unordered_map<const event_sink*, std::unique_ptr<process_sink>> sinks_;
  std::vector<std::unique_ptr<part>> parts_;  // Of the one process that has any.
  const event_sink* divided_sink_ = nullptr;
  trace_totals& whole_;
  std::atomic<bool> has_lost_part_ = false;
  const process_sink* latest_sink_ = nullptr;
  bool batch_is_open_ = false;  // The totals take one last batch, so a process's last stays open until more comes.
  uint64_t batch_spans_ = 0;
  std::deque<process_state> processes_;
  std::deque<track_state> tracks_;
  std::deque<queue_use> queues_;
  device_resources resources_;
  std::vector<row_state> rows_;
  std::unordered_map<uint64_t, uint16_t> earlier_;  // By row, for the other tracks that it has been on.
  std::vector<slow_span> slowest_;                  // A heap, with the shortest on top.
  step_finder span_names_{asked_.step_name, asked_.warm_up_name};
  std::vector<uint32_t> site_name_ids_;  // Two for each site: on other tracks, and on threads.
  segment_log log_;                      // Its tracks are numbered like `tracks_`.
  missing_passes missing_passes_;
  std::unordered_map<uint32_t, site_passes> site_passes_;
  bool has_cut_metrics_ = false;
  std::array<pass_counts, 2> passes_{};  // Of loops whose totals are left out: inside a span, and outside all.
};

}  // namespace tickline::command
