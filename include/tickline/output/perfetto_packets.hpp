// One sequence of Perfetto's packets, in which times are differences and each name is spelled once.
#pragma once

#include <tickline/core/loop_table.hpp>
#include <tickline/memory/key_table.hpp>
#include <tickline/output/perfetto_fields.hpp>
#include <tickline/output/protobuf.hpp>
#include <tickline/output/text_writer.hpp>
#include <tickline/read/event_sink.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

/// A site whose texts have been interned, and whose spans need no more than this.
struct plain_site {
  static constexpr uint32_t key_limit = 4;  // A packet's length still takes one byte.

  uint32_t site_id;
  uint32_t name_iid;  // 0 if they do need more.
  uint32_t key_count;
  uint32_t key_iids[key_limit];
};

// NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): `new_texts_` is written before it is read.
class packet_writer : public message_writer {
 public:
  explicit packet_writer(text_writer& out) noexcept : message_writer(out.at), out_(out) {}

  static constexpr uint32_t short_sequence_count = 126;  // These take one byte.

  /// Times that are `ns` on the timeline are `boot_ns` since the machine started, which a system trace counts in.
  TICKLINE_DETAIL_COLD void start(uint32_t sequence, uint64_t ns, uint64_t boot_ns) noexcept {
    constexpr uint32_t boot_clock = 6;
    sequence_ = 2 + sequence;  // The system's own is 1.
    last_ns_ = ns;
    open_packet();
    put(packet_field::sequence_flags, 1);
    put(packet_field::first_on_sequence, 1);
    char* const snapshot = open(packet_field::clock_snapshot);
    for (uint32_t id = boot_clock; id <= own_clock; id += own_clock - boot_clock) {
      char* const clock = open(clock_field::clock);
      put(clock_field::id, id);
      put(clock_field::timestamp, boot_ns);
      put(clock_field::is_incremental, id == own_clock ? 1 : 0);
      close(clock);
    }
    close(snapshot);
    close_packet();
    set_default_track(0);
  }

  TICKLINE_DETAIL_COLD void set_default_track(uint64_t uuid) noexcept {
    open_packet();
    char* const defaults = open(packet_field::defaults);
    put(packet_field::timestamp_clock_id, own_clock);
    char* const for_events = open(packet_field::track_event);
    put(event_field::track_uuid, uuid);
    close(for_events);
    close(defaults);
    close_packet();
  }

  TICKLINE_DETAIL_HOT void open_packet() noexcept {
    packet_ = open(packet_field::packet);
    put(packet_field::sequence_id, sequence_);
  }

  /// `fields` are further ones, already encoded.
  TICKLINE_DETAIL_HOT void close_packet(text fields = {}) noexcept {
    if (fields.size != 0) out_.put(fields);
    close(packet_);
    out_.commit(out_.at);
  }

  /// On the default track if `track_uuid` is 0.
  TICKLINE_DETAIL_HOT void open_event(uint64_t ns, uint32_t type, uint64_t track_uuid) noexcept {
    open_packet();
    put(packet_field::timestamp, ns - last_ns_);
    last_ns_ = ns;
    event_ = open(packet_field::track_event);
    if (type != event_type::none) put(event_field::type, type);
    if (track_uuid != 0) put(event_field::track_uuid, track_uuid);
  }

  TICKLINE_DETAIL_HOT void close_event(text packet_fields) noexcept {
    close(event_);
    if (new_text_count_ != 0) put_new_texts();
    close_packet(packet_fields);
  }

  // These write what open_event() and the rest would for the commonest events, with the keys and lengths spelled out.
  // A `?` stands for a length or a small value, which is filled in afterwards.

  /// A span's begin with only a name and a few integers, on the default track.
  TICKLINE_DETAIL_INLINE void put_plain_begin(uint64_t ns, const plain_site& site, const uint64_t* integers) noexcept {
    char* const event = start_short_event(ns);
    char* end = write_varint(write_literal(event, "\x48\x01\x50"), site.name_iid);
    for (uint32_t index = 0; index < site.key_count; ++index) {
      char* const annotation = end;
      end = write_varint(write_literal(write_varint(write_literal(end, "\x22?\x08"), site.key_iids[index]), "\x20"),
                         integers[index]);
      annotation[1] = static_cast<char>(end - annotation - 2);
    }
    end_short_event(event, end);
  }

  TICKLINE_DETAIL_INLINE void put_plain_end(uint64_t ns) noexcept {
    char* const event = start_short_event(ns);
    end_short_event(event, write_literal(event, "\x48\x02"));
  }

  /// Both ends of an async span with only a name and its id, whose key is the site's first.
  TICKLINE_DETAIL_INLINE void put_async_span(time_range times, uint64_t track_uuid, const plain_site& site,
                                             uint64_t id) noexcept {
    char* event = start_short_event(times.begin_ns);
    char* const track_end = write_long_varint(write_literal(event, "\x48\x01\x58"), track_uuid);
    char* const annotation = write_varint(write_literal(track_end, "\x50"), site.name_iid);
    char* const value = write_varint(write_literal(annotation, "\x22?\x08"), site.key_iids[0]);
    char* const end = write_hexadecimal(write_literal(value, "\x32?0x"), id);
    annotation[1] = static_cast<char>(end - annotation - 2);
    value[1] = static_cast<char>(end - value - 2);
    end_short_event(event, end);
    event = start_short_event(times.end_ns);
    end_short_event(event, write_long_varint(write_literal(event, "\x48\x02\x58"), track_uuid));
  }

  /// Unless it is `enclosed`, the end belongs to the next span that begins.
  TICKLINE_DETAIL_INLINE void put_arrow_end(uint64_t ns, uint64_t track_uuid, char phase, uint64_t id,
                                            bool enclosed) noexcept {
    char* const event = start_short_event(ns);
    char* const legacy = write_literal(write_long_varint(write_literal(event, "\x58"), track_uuid),
                                       "\xBA\x01\x04"
                                       "flow");
    char* const end = write_literal(write_long_varint(write_literal(legacy, "\x32?\x10?\x30"), id), "\x60?");
    legacy[1] = static_cast<char>(end - legacy - 2);
    legacy[3] = phase;
    end[-1] = enclosed ? 1 : 0;
    end_short_event(event, end);
  }

  /// Puts the text's id, which it returns; or when there are too many, the text itself, and returns 0. The text must
  /// last until the event is closed. The same text has another id under another `owner`.
  TICKLINE_DETAIL_HOT uint32_t put_interned(uint32_t table, uint32_t iid_field, uint32_t text_field, text value,
                                            uint32_t owner = 0) noexcept {
    const uint32_t known_end = texts_.end();
    const bool has_room = texts_.usable() && new_text_count_ < new_text_limit;
    const uint32_t iid = has_room ? texts_.find_or_add(hash_of(value), join_halves(owner, table)) : 0;
    if (iid == known_end) new_texts_[new_text_count_++] = {value, table, iid};
    iid != 0 ? put(iid_field, iid) : put_text(text_field, value);
    return iid;
  }

  [[nodiscard]] bool has_new_texts() const noexcept { return new_text_count_ != 0; }

 private:
  static constexpr uint32_t own_clock = 64;
  static constexpr uint32_t new_text_limit = 64;

  struct new_text {
    text value;
    uint32_t table;
    uint32_t iid;
  };

  /// Returns where the event's fields go.
  TICKLINE_DETAIL_INLINE char* start_short_event(uint64_t ns) noexcept {
    char* const time_end = write_varint(write_literal(out_.at, "\x0A?\x40"), ns - last_ns_);
    last_ns_ = ns;
    return write_literal(write_varint(write_literal(time_end, "\x50"), sequence_), "\x5A?");
  }

  TICKLINE_DETAIL_INLINE void end_short_event(char* event, const char* end) noexcept {
    char* const packet = out_.at;
    packet[1] = static_cast<char>(end - packet - 2);
    event[-1] = static_cast<char>(end - event);
    out_.commit(end);
  }

  TICKLINE_DETAIL_COLD void put_new_texts() noexcept {
    char* const interned = open(packet_field::interned_data);
    for (; new_text_count_ != 0; --new_text_count_) {
      const new_text& next = new_texts_[new_text_count_ - 1];
      char* const entry = open(next.table);
      put(interned_field::iid, next.iid);
      put_text(interned_field::value, next.value);
      close(entry);
    }
    close(interned);
  }

  text_writer& out_;
  char* packet_ = nullptr;
  char* event_ = nullptr;
  uint64_t last_ns_ = 0;
  uint32_t sequence_ = 0;
  uint32_t new_text_count_ = 0;
  key_table texts_{sizeof(keyed), 65536};
  new_text new_texts_[new_text_limit];
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
