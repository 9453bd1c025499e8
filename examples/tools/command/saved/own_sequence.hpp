// Reads what output/perfetto.hpp writes, where each process is one sequence of packets.
#pragma once

#include <map>

#include "open_track.hpp"
#include "own_details.hpp"
#include "perfetto_packet.hpp"

namespace tickline::command {

class own_sequence : immovable {
 public:
  /// What all sequences of a file share.
  struct workspace {
    saved_arguments arguments;
    event_restorer restorer;
    bool is_corrupt = false;  // The packet that is being read.
  };

  /// Whether a sequence of ours starts with this packet.
  static bool starts_with(const packet& first);

  own_sequence(saved_file& file, workspace& shared);

  void read(const packet& next, const decoded_packets& block);
  /// Most spans hold nothing, and are two plain packets. This takes both at once, or else fails and takes neither.
  bool read_leaf(const packet& begin, const packet& end, const decoded_packets& block);
  /// Spans that are open end where their track does. Returns whether the process's trace had its ending.
  bool finish();

 private:
  open_track& track_of(uint32_t id);
  open_track* track_with(uint64_t uuid);
  void read_rare_fields(text bytes);
  void read_descriptor(const message& described);
  void read_detail(text bytes);
  void read_event(const packet& next, const decoded_packets& block);
  text find_site(const packet& next, saved_event& target);
  void read_end(const packet& next, const decoded_packets& block, open_track& open);
  void read_counter(const packet& next, uint64_t uuid);
  void read_arrow_end(const packet& next, open_track& open);
  void read_async_end(const packet& next, const decoded_packets& block, uint64_t uuid);
  bool read_own_instant(const packet& next, const decoded_packets& block, open_track& open);
  void restore(saved_event& target, text name);
  void note_corruption(bool is_corrupt) noexcept { shared_.is_corrupt = shared_.is_corrupt || is_corrupt; }

  saved_file& file_;
  workspace& shared_;
  const uint64_t number_;  // In the file, where two processes may have one id.
  saved_process& process_;
  interned_texts texts_;
  uint64_t now_ns_ = saved_zero_ns;
  uint64_t default_uuid_ = 0;
  open_track* default_track_ = nullptr;  // Once it has been looked up.
  bool has_ending_ = false;
  std::map<uint32_t, open_track> tracks_;
  std::unordered_map<uint64_t, uint32_t> deep_tracks_;
  std::unordered_map<uint64_t, std::string> counters_;
  saved_detail details_;
  saved_detail event_details_;
};

}  // namespace tickline::command
