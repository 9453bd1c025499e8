// A process in a .tickline file: where its blocks lie, and what its states say of the whole run.
#pragma once

#include <atomic>
#include <map>

#include "block_file.hpp"

namespace tickline::command {

struct block_place {
  const block_source* source;
  uint64_t offset;
};

struct stored_process {
  std::vector<block_place> blocks;  // In the order of the file.
  uint64_t slots = 0;
  timeline start;
  uint64_t first_ns = UINT64_MAX;  // No event is earlier, but a device's.
  bool is_nested = false;          // It has blocks of events, not of records.
  bool is_closed = false;
  bool has_hole = false;  // Its file has bytes that are no block.
};

/// Loads blocks, from any thread, and counts those that are damaged.
class block_loader : immovable {
 public:
  bool load(const block_place& place, const block_header& header, std::string& body) {
    return note(place.source->load(place.offset, header, body));
  }
  bool note(bool is_sound) {
    if (!is_sound) ++damaged_blocks;
    return is_sound;
  }

  std::atomic<uint64_t> damaged_blocks{0};
};

/// The names and notes of all of a process's states, so that a state that is damaged costs none of them.
class process_outline : immovable {
 public:
  process_outline(const stored_process& process, const std::string& shown_path);

  /// A process's image with these sites, and no lane or clock.
  [[nodiscard]] trace_image image() const {
    return trace_image::of_process({at_offset<char>(memory_.data(), 0), memory_.size() * sizeof memory_[0]});
  }

  process_facts facts;
  std::vector<trace_note> notes;

 private:
  struct site {
    std::string texts[site_texts::count] = {"(name lost)"};
    uint8_t clock = native_clock_index;
    bool named_by_function = false;
  };

  void take(const entry_reader& entry, std::vector<site>& sites);
  void make_table(const std::vector<site>& sites);

  std::vector<uint64_t> memory_;
};

/// These two give an open process all its batches, and close it.
void play_records(const stored_process& process, const process_outline& outline, block_loader& loader,
                  trace_consumer& consumer, event_sink& sink);
void play_events(const stored_process& process, const process_outline& outline, block_loader& loader,
                 trace_consumer& consumer, event_sink& sink);

}  // namespace tickline::command
