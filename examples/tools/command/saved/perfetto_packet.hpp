// The packets of a Perfetto trace, decoded as far as that needs no knowledge of the packets before them.
#pragma once

#include <tickline/output/perfetto_fields.hpp>

#include "protobuf_fields.hpp"
#include "saved_arguments.hpp"

namespace tickline::command {

/// The fields that only other tools write, from Perfetto's protos/perfetto/trace/.
struct other_packet_field {
  enum : uint32_t {
    trusted_uid = 3,
    state_cleared = 41,
    process_descriptor = 43,
    thread_descriptor = 44,
    zlib_packets = 50,
    trusted_pid = 79,
    zstd_packets = 133
  };
};

struct annotation {
  argument value;  // Its type is `padding` unless it is a plain number or text.
  uint64_t name_iid;
  text bytes;
};

/// What nearly every packet has. The rest is looked up in its bytes.
struct packet {
  explicit packet(text all) noexcept : bytes(all) {}

  /// Whether it is only such an event, on its sequence's default track.
  [[nodiscard]] bool is_plain(uint32_t type) const noexcept {
    return event_type == type && !has_track_uuid && !has_more && !is_corrupt;
  }

  text bytes;
  text event;
  uint64_t timestamp = 0;
  uint64_t track_uuid = 0;
  uint64_t name_iid = 0;
  uint32_t sequence = 0;
  uint32_t event_type = 0;
  uint32_t first_annotation = 0;
  uint32_t annotation_count = 0;
  bool has_timestamp = false;
  bool has_event = false;
  bool has_track_uuid = false;
  bool has_more = false;        // The packet has other fields.
  bool event_has_more = false;  // Its event has.
  bool is_corrupt = false;
};

class decoded_packets {
 public:
  void clear() noexcept {
    packets.clear();
    annotations.clear();
  }
  /// Refers to the bytes.
  void add(text bytes);

  std::vector<packet> packets;
  std::vector<annotation> annotations;
};

/// The texts that a sequence has given numbers.
class interned_texts {
 public:
  struct entry {
    std::string value;
    uint32_t site_id = 0;  // That a name stands for.
    bool is_known = false;
    bool is_site_name = false;  // Otherwise the name was given at run time.
  };

  explicit interned_texts(memory_allowance& memory) noexcept : memory_(memory) {}

  void read(text interned_data);
  void clear();

  entry& name(uint64_t iid) { return find(table::names, iid); }
  /// Of an event, whether it has the text or its number.
  text name_of(const packet& event);
  /// Several are joined by commas. It lasts until the next call.
  text category_of(const packet& event, text if_none);
  /// Packs them into `target`, and returns its bytes.
  text arguments_of(const packet& event, const decoded_packets& block, saved_arguments& target);

  /// Whether a number has been used that was never given a text, since the last call.
  bool take_missing() noexcept { return std::exchange(has_missed_, false); }

 private:
  enum class table { categories, names, annotation_names, annotation_texts, count };

  /// Writers count from 1, so most numbers are small.
  struct entries {
    std::vector<entry> small;
    std::unordered_map<uint64_t, entry> large;
  };

  entry& find(table which, uint64_t iid) {
    std::vector<entry>& small = tables_[static_cast<size_t>(which)].small;
    return iid < small.size() && small[iid].is_known ? small[iid] : find_large(which, iid);
  }
  entry& find_large(table which, uint64_t iid);
  void add(table which, const message& interned);
  text key_of(const annotation& given);
  void add_rare(text key, text bytes, saved_arguments& target);
  bool add_range(text key, text bytes, saved_arguments& target);
  void write_json(text bytes, std::string& json, size_t depth);

  memory_allowance& memory_;
  entries tables_[static_cast<size_t>(table::count)];
  size_t charged_bytes_ = 0;
  entry unknown_{"(unknown)"};
  bool has_missed_ = false;
  std::string categories_;
  std::vector<number> elements_;
};

}  // namespace tickline::command
