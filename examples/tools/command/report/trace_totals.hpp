// Adds up any number of processes in one `totals`, the summary's own sink. On the way it narrows and splits their
// spans, and gathers what only the command shows.
#pragma once

#include <deque>
#include <tickline/report/totals.hpp>

#include "queue_use.hpp"
#include "row_groups.hpp"
#include "run_finder.hpp"
#include "warm_up.hpp"

namespace tickline::command {

/// What a reading finds out too late, for the next.
struct hindsight {
  int64_t start_ns = INT64_MAX;  // From the timeline's origin to the first event, where a viewer's ruler begins.
  std::unordered_map<uint64_t, uint32_t> invocation_groups;  // By token, for the work that inherits from them.
  bool needs_second_reading = false;
  std::optional<run_finder> runs;  // With --warmup. The reading of the whole timeline fills it.
};

class trace_totals final : public trace_consumer {
 public:
  /// All four outlive it.
  trace_totals(const question& asked, row_groups& groups, row_groups& names, hindsight& known);
  ~trace_totals() override;

  void begin(const timeline& start) override { start_ = start; }
  event_sink& open_process(const process_facts& process) override;
  void close_process(event_sink& /*sink*/) override {}

  /// Once, after the last batch.
  findings finish();

 private:
  class process_sink;  // NOLINT(cppcoreguidelines-virtual-class-destructor): nothing destroys it as an event_sink.
  class collector;

  struct track_state {
    size_t process = 0;
    std::string name;
    queue_use* queue = nullptr;  // Null unless it has a device's timed work.
    uint32_t os_thread_id = 0;   // 0 for a device.
  };

  struct process_state {
    std::string program;
    uint64_t origin_ns = 0;
    uint64_t lost_events = 0;
    uint64_t lost_by_devices = 0;
    std::vector<std::string> notes;
  };

  struct amount {
    double sum = 0;
    uint64_t ns = 0;  // Of the spans that carry it.
  };

  struct row_state {
    warm_up_watch warmth;
    size_t track = 0;      // Of its latest span.
    uint16_t earlier = 0;  // How many spans it has had there, up to a limit.
    bool on_thread = false;
    bool on_device = false;
    std::optional<bool> matches;
    bool states_dispatches = false;
    uint64_t dispatches = 0;
    amount bytes;
    amount flops;
  };

  struct pass_counts {
    uint64_t total;
    uint64_t drawn;
  };

  struct slow_span {
    found_span span;
    size_t track;
  };

  /// Processes number their sites each in its own way, and take them along when they close.
  struct site_memory {
    static constexpr uint32_t text_capacity = 64U << 20U;

    site_table table;
    char rest[site_table_bytes(site_limit, text_capacity)];
  };

  uint32_t shared_site(const site_facts& site);
  void end_batches(bool last);

  const question& asked_;
  row_groups& groups_;
  row_groups& names_;  // By the question's name_key.
  hindsight& known_;
  timeline start_;
  paged<totals> totals_;
  paged<site_memory> site_memory_;
  site_names sites_;
  std::unordered_map<std::string, uint32_t> site_ids_;
  std::vector<std::unique_ptr<process_sink>> sinks_;
  const process_sink* latest_sink_ = nullptr;
  bool batch_is_open_ = false;  // The totals take one last batch, so a process's last stays open until more comes.
  std::deque<process_state> processes_;
  std::deque<track_state> tracks_;
  std::deque<queue_use> queues_;
  std::vector<row_state> rows_;
  std::map<std::pair<uint32_t, size_t>, uint16_t> earlier_;  // By row, for the other tracks that it has been on.
  std::vector<slow_span> slowest_;                           // A heap, with the shortest on top.
  std::set<uint64_t> awaited_tokens_;
  std::array<pass_counts, 2> passes_{};  // Of loops whose totals are left out: inside a span, and outside all.
};

}  // namespace tickline::command
