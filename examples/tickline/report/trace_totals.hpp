// Adds up any number of processes in one `totals`, the summary's own sink. On the way it narrows and splits their
// spans, and gathers what only the command shows.
#pragma once

#include <deque>
#include <tickline/report/totals.hpp>

#include "queue_use.hpp"
#include "row_groups.hpp"
#include "warm_up.hpp"

namespace tickline::command {

/// What a reading finds out too late, for the next.
struct hindsight {
  int64_t start_ns = INT64_MAX;  // From the timeline's origin to the first event, where a viewer's ruler begins.
  std::unordered_map<uint64_t, uint32_t> invocation_groups;  // By token, for the work that inherits from them.
  bool needs_second_reading = false;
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
    queue_use* queue = nullptr;                       // Null for a thread.
    std::unordered_map<uint64_t, uint64_t> warmed{};  // How many spans of each row it has had.
    std::vector<uint16_t> earlier{};                  // The same by a row's id, up to a limit.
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
    bool on_thread = false;
    bool on_device = false;
    std::optional<bool> matches;
    uint64_t dispatches = 0;
    amount bytes;
    amount flops;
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
  std::vector<slow_span> slowest_;  // A heap, with the shortest on top.
  std::set<uint64_t> awaited_tokens_;
  bool narrowed_loops_ = false;
};

}  // namespace tickline::command
