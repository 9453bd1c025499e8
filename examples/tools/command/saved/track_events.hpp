// Reads the track events of other tools' Perfetto traces. There a track's events may come on any sequence, in any order
// and on any clock.
#pragma once

#include <map>

#include "own_details.hpp"
#include "perfetto_packet.hpp"

namespace tickline::command {

class track_events : immovable {
 public:
  explicit track_events(saved_file& file) noexcept : file_(file) {}

  void read(const packet& next, const decoded_packets& block);
  /// Says what has been left out. Until then, saved times count from the machine's start.
  void finish();

 private:
  struct clock {
    uint64_t to_boot_ns = 0;  // What to add. It wraps below zero.
    uint64_t unit_ns = 1;
    uint64_t latest_ns = 0;  // If it is incremental.
    bool is_incremental = false;
  };

  struct described_track {
    uint64_t parent_uuid = 0;
    std::optional<uint32_t> process_id;
    std::optional<uint32_t> thread_id;
    std::string name;
    double counter_unit = 1;
    double counter_sum = 0;
    bool is_counter = false;
    bool is_incremental = false;
    saved_track* saved = nullptr;  // From its first event on.
  };

  struct sequence {
    explicit sequence(memory_allowance& memory) noexcept : texts(memory) {}

    interned_texts texts;
    std::map<uint64_t, clock> own_clocks;
    uint64_t default_clock = 0;
    uint64_t default_uuid = 0;
    described_track thread;  // Chrome's early traces describe a sequence's thread, and count its time in microseconds.
    uint64_t thread_ns = 0;
  };

  /// The event that is being read.
  struct full_event {
    const packet& fields;
    saved_track& track;
    text name;
    text category;
    text arguments;
    uint64_t ns;
  };

  void read_rare_fields(const packet& next, sequence& own);
  void read_snapshot(const message& snapshot, sequence& own);
  void read_descriptor(const message& fields);
  void describe_process(const message& fields, described_track& target);
  void describe_thread(const message& fields, described_track& target);
  std::optional<uint64_t> time_of(const packet& next, sequence& own);
  saved_process& process_with(uint32_t id);
  described_track& track_with(uint64_t uuid);
  uint32_t process_id_of(const described_track& track) const;
  saved_track& saved_track_of(described_track& track);
  void read_event(const packet& next, const decoded_packets& block, sequence& own, uint64_t ns);
  void read_counter(const full_event& event, described_track& track);
  void read_legacy_event(const full_event& event, const message& legacy);
  void read_flows(const full_event& event);
  void add(const full_event& event, saved_event added);
  void add_half(const full_event& event, saved_event::piece part);

  saved_file& file_;
  std::map<uint32_t, sequence> sequences_;
  std::map<uint64_t, clock> clocks_;
  std::unordered_map<uint64_t, described_track> tracks_;
  std::unordered_map<uint32_t, saved_process*> processes_;
  std::map<std::pair<uint32_t, uint32_t>, std::string> thread_names_;
  std::map<std::string_view, uint64_t> left_out_;
  saved_arguments arguments_;
  event_restorer restorer_;
};

}  // namespace tickline::command
