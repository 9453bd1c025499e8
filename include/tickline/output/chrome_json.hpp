// Writes a timeline as Chrome trace JSON. docs/formats.md has the contract.
//
// Nearly every event is a plain span, and nearly all of its text repeats: the part up to "ts" is rendered once a site,
// and the leading digits of the time once every 10 ms.
#pragma once

#include <tickline/output/event_stream.hpp>
#include <tickline/output/json_text.hpp>
#include <tickline/timeline/links.hpp>
#include <tickline/timeline/timeline.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

struct trace_identity {
  const site_table* sites = nullptr;
  uint64_t origin_ns = 0;
  uint32_t process_id = 0;
};

// NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): the arrays are written before they are read.
class chrome_json_writer : immovable {
 public:
  /// A streamed file starts as a bare array, which loads wherever it is cut; this, written over it, makes it an object.
  static constexpr const char* object_opening = "{\"traceEvents\":[";

  chrome_json_writer(byte_sink sink, trace_identity trace, bool streamed) noexcept
      : out_(sink, streamed), trace_(trace), streamed_(streamed) {}

  TICKLINE_DETAIL_COLD void begin(text process_name) noexcept {
    put(streamed_ ? "[               " : object_opening);
    put("\n{\"ph\":\"M\",\"name\":\"process_name\",\"tid\":0");
    put_field("pid", trace_.process_id);
    put(",\"args\":{\"name\":");
    put_string(process_name);
    put(",\"origin_ns\":\"");
    put_integer(trace_.origin_ns);
    put("\"}}");
    end_event();
  }

  TICKLINE_DETAIL_HOT void write(const timeline& events) noexcept {
    timeline::reader reader(events);
    while (const slot* const entry = reader.next()) {
      if (TICKLINE_DETAIL_UNLIKELY((entry->meta & extended_bit) != 0)) {
        write_event(timeline::decode_extended(entry));
        continue;
      }
      char* end = write_span_head(out_.next(), site_id_of(entry->meta), entry->wide);
      end = write_microseconds(write_literal(end, ",\"dur\":"), entry->tail);
      *end++ = '}';
      out_.commit(end);
      ++event_count_;
    }
    at_ = out_.next();
  }

  /// After the spans, because a viewer looks for an arrow's span among those that it has read.
  TICKLINE_DETAIL_COLD void write(link_table& links, bool last_batch, uint64_t now_ns) noexcept {
    now_ns_ = now_ns;
    const link_table::consumer consume = [](void* writer, const link_end& start, const link_end* end) {
      static_cast<chrome_json_writer*>(writer)->write_link(start, end);
    };
    links.resolve(last_batch, consume, this);
  }

  /// Events that were lost before they reached any track.
  TICKLINE_DETAIL_COLD void write_process_loss(uint64_t lost, uint64_t now_ns) noexcept {
    set_track(0);
    write_event({now_ns, now_ns, 0, {value_type::unsigned_integer, lost}, {}, 0, record_kind::loss, false});
  }

  /// Ends the events and opens otherData; add_note() and end() follow. `as_object` is false for a streamed file whose
  /// opening can't be rewritten: the same keys then go into a last metadata event.
  TICKLINE_DETAIL_COLD void begin_notes(bool as_object, uint64_t lost_events, uint64_t unmatched_links) noexcept {
    out_.flush();
    at_ = out_.next();
    as_object_ = as_object;
    put(as_object ? "\n],\"displayTimeUnit\":\"ns\",\"otherData\":"
                  : ",\n{\"ph\":\"M\",\"name\":\"other_data\",\"pid\":0,\"tid\":0,\"args\":");
    put("{\"origin_ns\":\"");
    put_integer(trace_.origin_ns);
    put("\"");
    put_field("lost_events", lost_events);
    put_field("unmatched_link_ends", unmatched_links);
  }

  TICKLINE_DETAIL_COLD void add_note(text key, text value) noexcept {
    put_key(key);
    put_string(value);
    end_event();
  }

  TICKLINE_DETAIL_COLD void end() noexcept {
    put(as_object_ ? "}}\n" : "}}\n]\n");
    end_event();
    flush();
  }

  TICKLINE_DETAIL_COLD void flush() noexcept {
    out_.flush();
    at_ = out_.next();
  }

  [[nodiscard]] uint64_t event_count() const noexcept { return event_count_; }

 private:
  static constexpr uint64_t cached_digits_ns = 10'000'000;
  static constexpr size_t cached_site_count = 1024;

  struct cached_site {
    uint32_t site_id;
    uint32_t size;  // 0: not rendered yet.
    char bytes[120];
  };

  TICKLINE_DETAIL_INLINE static char* write_decimals(char* target, uint32_t ns) noexcept {
    target[0] = '.';
    target[1] = static_cast<char>('0' + ns / 100);
    return write_digit_pair(target + 2, ns % 100);
  }

  TICKLINE_DETAIL_INLINE static char* write_digit_pair(char* target, uint32_t value) noexcept {
    const char* const pairs =
        "0001020304050607080910111213141516171819202122232425262728293031323334353637383940414243444546474849"
        "5051525354555657585960616263646566676869707172737475767778798081828384858687888990919293949596979899";
    copy_bytes(target, pairs + size_t{2} * value, 2);
    return target + 2;
  }

  TICKLINE_DETAIL_INLINE static char* write_microseconds(char* target, uint64_t ns) noexcept {
    if (ns < 10'000) {
      *target++ = static_cast<char>('0' + ns / 1000);
    } else {
      target = write_integer(target, ns / 1000);
    }
    return write_decimals(target, static_cast<uint32_t>(ns % 1000));
  }

  TICKLINE_DETAIL_INLINE char* write_span_head(char* target, uint32_t site_id, uint64_t begin_ns) noexcept {
    const cached_site& site = sites_[site_id % cached_site_count];
    if (TICKLINE_DETAIL_UNLIKELY(site.site_id != site_id || site.size == 0)) {
      target = render_site(target, site_id);
    } else {
      copy_bytes(target, site.bytes, sizeof site.bytes);  // A fixed size compiles to a few moves.
      target += site.size;
    }
    return write_place(target, begin_ns);
  }

  /// The process, the track and the time.
  TICKLINE_DETAIL_INLINE char* write_place(char* target, uint64_t ns) noexcept {
    const uint64_t since_cached_ns = ns - cached_from_ns_;
    if (TICKLINE_DETAIL_UNLIKELY(since_cached_ns >= cached_span_ns_)) return render_place(target, ns);
    copy_bytes(target, place_, sizeof place_);
    const auto microseconds = static_cast<uint32_t>(since_cached_ns) / 1000;
    target = write_digit_pair(write_digit_pair(target + place_size_, microseconds / 100), microseconds % 100);
    return write_decimals(target, static_cast<uint32_t>(since_cached_ns) % 1000);
  }

  TICKLINE_DETAIL_COLD char* render_site(char* target, uint32_t site_id) noexcept {
    at_ = target;
    put_head("X", name_of(*trace_.sites, site_id), site_id);
    const auto size = static_cast<uint32_t>(at_ - target);
    cached_site& site = sites_[site_id % cached_site_count];
    if (size <= sizeof site.bytes) {
      site.site_id = site_id;
      site.size = size;
      copy_bytes(site.bytes, target, size);
    }
    return at_;
  }

  TICKLINE_DETAIL_COLD char* render_place(char* target, uint64_t ns) noexcept {
    const uint64_t since_origin_ns = ns - smaller(ns, trace_.origin_ns);
    at_ = target;
    put_field("pid", trace_.process_id);
    put_field("tid", track_);
    put(",\"ts\":");
    put_microseconds(since_origin_ns);
    if (since_origin_ns >= cached_digits_ns) {
      cached_from_ns_ = ns - since_origin_ns % cached_digits_ns;
      cached_span_ns_ = cached_digits_ns;
      place_size_ = static_cast<size_t>(at_ - target) - 8;
      copy_bytes(place_, target, place_size_);
    }
    return at_;
  }

  void set_track(uint32_t track) noexcept {
    if (track != track_) cached_span_ns_ = 0;
    track_ = track;
  }

  TICKLINE_DETAIL_NOINLINE void write_event(const event& written) noexcept {
    at_ = out_.next();
    if (written.kind == record_kind::track_end) return write_track(written);
    if (written.kind == record_kind::loss) {
      put(",\n{\"ph\":\"i\",\"name\":\"tickline: events lost\",\"cat\":\"tickline\",\"s\":");
      put(track_ != 0 ? "\"t\"" : "\"p\"");
      put_place(written.begin_ns);
      put(",\"args\":{\"lost_events\":");
      put_number(written.value);
      put("}}");
      return end_event();
    }
    // A counter takes numbers only, so a NaN or an infinity is shown as a mark.
    const bool counter = written.kind == record_kind::counter && is_finite(written.value);
    const bool mark = is_mark(written.kind);
    text name = name_of(*trace_.sites, written.site_id);
    find_own_name(written, name);
    put_head(counter ? "C" : (mark ? "i" : "X"), name, written.site_id);
    put_place(written.begin_ns);
    if (!mark) {
      put(",\"dur\":");
      put_microseconds(written.end_ns - written.begin_ns);
    } else if (!counter) {
      put(",\"s\":\"t\"");
    }
    put_arguments(written, counter);
    put("}");
    end_event();
    ++event_count_;
  }

  static bool is_shown(value_type type) noexcept {
    return type != value_type::name && type != value_type::instance && type != value_type::address &&
           type != value_type::heap_change;
  }

  void put_arguments(const event& written, bool counter) noexcept {
    char* const start = at_;
    put(",\"args\":");
    char* const opening = at_;
    if (written.kind == record_kind::counter) {
      put_key("value");
      const bool exact = written.value.type != value_type::boolean && written.value.bits <= exact_integer_limit;
      put_number(!counter || exact ? written.value : number_of(to_double(written.value)));
    }
    if (written.instance != 0 && !counter) put_field("instance", written.instance);
    if (written.unfinished) put(",\"unfinished\":true");
    argument_reader reader(written.arguments);
    uint32_t position = 0;
    for (argument next; reader.next(next);) {
      if (!is_shown(next.type)) continue;
      put_distinct_key(next.key, opening, ++position);
      if (next.type == value_type::string) {
        put_string(next.string);
      } else if (next.type == value_type::missing_metric) {
        put_string("unavailable");
      } else {
        put_number({next.type, next.bits});
      }
    }
    *opening = '{';  // In place of the first field's comma.
    if (at_ == opening) {
      at_ = start;
    } else {
      put("}");
    }
  }

  /// A reader keeps only one value a key, so a key that stands among `fields` already gets its position: "size#2".
  TICKLINE_DETAIL_NOINLINE void put_distinct_key(text key, const char* fields, uint32_t position) noexcept {
    char* const start = at_;
    put_key(key);
    for (const char* earlier = fields; earlier != start; ++earlier) {
      if (*earlier != ',' || __builtin_memcmp(earlier, start, static_cast<size_t>(at_ - start)) != 0) continue;
      at_[-2] = '#';
      at_ = write_literal(write_integer(at_ - 1, position), "\":");
      return;
    }
  }

  TICKLINE_DETAIL_COLD void write_track(const event& track) noexcept {
    set_track(low_half(track.value.bits));
    const text padded(reinterpret_cast<const char*>(track.arguments.data), track.arguments.count * sizeof(slot));
    put(",\n{\"ph\":\"M\",\"name\":\"thread_name\"");
    put_field("pid", trace_.process_id);
    put_field("tid", track_);
    put(",\"args\":{\"name\":");
    put_string(padded.size != 0 ? padded.first(padded.find('\0')) : "thread");
    if (high_half(track.value.bits) != 0) put_field("os_thread_id", high_half(track.value.bits));
    put("}}");
    end_event();
  }

  TICKLINE_DETAIL_COLD void write_link(const link_end& start, const link_end* end) noexcept {
    if (start.kind == record_kind::flow_out) {
      // An arrow needs an id of its own, also among the traces of several processes.
      const uint64_t id = join_halves(trace_.process_id, ++arrow_count_);
      const arrow_times times = place_arrow(start, *end);
      write_link_end("s", start, times.start_ns, id, "");
      return write_link_end("f", *end, times.end_ns, id, ",\"bp\":\"e\"");
    }
    write_link_end("b", start, start.ns, start.id, "");
    if (end != nullptr) return write_link_end("e", *end, end->ns, start.id, "");
    write_link_end("e", start, larger(now_ns_, start.ns + 1), start.id, ",\"args\":{\"unfinished\":true}");
  }

  TICKLINE_DETAIL_COLD void write_link_end(text phase, const link_end& end, uint64_t ns, uint64_t id,
                                           text extra) noexcept {
    const bool arrow = end.kind >= record_kind::flow_out;
    set_track(end.track);
    put_head(phase, arrow ? "flow" : name_of(*trace_.sites, end.site_id), end.site_id);
    put_place(ns);
    put(arrow ? ",\"id\":\"0x" : ",\"id2\":{\"local\":\"0x");
    bool leading = true;
    for (uint32_t shift = 64; shift != 0;) {
      shift -= 4;
      leading = leading && shift != 0 && id >> shift == 0;
      if (!leading) *at_++ = "0123456789abcdef"[id >> shift & 0xFU];
    }
    put(arrow ? "\"" : "\"}");
    put(extra);
    put("}");
    end_event();
    ++event_count_;
  }

  TICKLINE_DETAIL_NOINLINE void put_head(text phase, text name, uint32_t site_id) noexcept {
    put(",\n{\"ph\":\"");
    put(phase);
    put("\",\"name\":");
    put_string(name);
    put(",\"cat\":");
    put_string(site_id != 0 ? category_of(*trace_.sites, site_id) : "tickline");
  }

  TICKLINE_DETAIL_HOT void put(text raw) noexcept {
    copy_bytes(at_, raw.data, raw.size);
    at_ += raw.size;
  }
  TICKLINE_DETAIL_NOINLINE void put_key(text key) noexcept {
    *at_++ = ',';
    put_string(key);
    *at_++ = ':';
  }
  TICKLINE_DETAIL_NOINLINE void put_field(text key, uint64_t value) noexcept {
    put_key(key);
    put_number({value_type::unsigned_integer, value});
  }
  TICKLINE_DETAIL_HOT void put_place(uint64_t ns) noexcept { at_ = write_place(at_, ns); }
  TICKLINE_DETAIL_HOT void put_microseconds(uint64_t ns) noexcept { at_ = write_microseconds(at_, ns); }
  TICKLINE_DETAIL_INLINE void put_string(text value) noexcept { at_ = write_json_string(at_, value); }
  TICKLINE_DETAIL_INLINE void put_number(number value) noexcept { at_ = write_json_number(at_, value); }
  TICKLINE_DETAIL_INLINE void put_integer(uint64_t value) noexcept { at_ = write_integer(at_, value); }
  TICKLINE_DETAIL_NOINLINE void end_event() noexcept {
    out_.commit(at_);
    at_ = out_.next();
  }

  event_stream out_;
  char* at_ = out_.next();
  trace_identity trace_;
  bool streamed_;
  bool as_object_ = true;
  uint32_t track_ = 0;
  uint32_t arrow_count_ = 0;
  uint64_t event_count_ = 0;
  uint64_t now_ns_ = 0;
  uint64_t cached_from_ns_ = 0;
  uint64_t cached_span_ns_ = 0;
  size_t place_size_ = 0;
  char place_[64] = {};
  cached_site sites_[cached_site_count] = {};
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
