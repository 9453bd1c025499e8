// The sink that writes Chrome trace JSON. docs/internals/formats.md has the contract.
//
// Nearly every event is a plain span, and nearly all of its text repeats: the part up to "ts" is rendered once a site,
// and the leading digits of the time once a millisecond.
#pragma once

#include <tickline/core/fixed_text.hpp>
#include <tickline/core/loop_table.hpp>
#include <tickline/output/trace_writer.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

// NOLINTNEXTLINE(cppcoreguidelines-virtual-class-destructor): nothing destroys it as an event_sink.
class chrome_json_writer final : public trace_writer {
 public:
  chrome_json_writer(byte_sink sink, bool streamed) noexcept : trace_writer(sink, streamed, streamed) {
    for (uint32_t ns = 0; ns < 1000; ++ns) {
      write_integer(decimals_[ns], 1000 + ns);
      decimals_[ns][0] = '.';
    }
  }

  [[nodiscard]] uint32_t gap_ns() const noexcept override { return 1; }

  /// A streamed file starts as a bare array, which loads wherever it is cut; this, written over it, makes it an object.
  [[nodiscard]] text final_opening() const noexcept override { return "{\"traceEvents\":["; }

  void begin_track(const track_facts& track) noexcept override {
    note_track(track);
    track_ = &track;
    if (track.renames) name_track();
  }

  void begin_span(const event& span) noexcept override { add_leaves(&span, 1); }
  void add_leaf(const event& span) noexcept override { add_leaves(&span, 1); }

  void end_span(const event& span) noexcept override {
    if (span.new_page) note_end(detail_tag::new_page, span);
  }

  TICKLINE_DETAIL_HOT void add_leaves(const event* spans, size_t count) noexcept override {
    for (const event *span = spans, *const end = spans + count; span != end; ++span) {
      if (track_ == nullptr && !has_details()) span = write_plain_spans(span, end);
      if (span == end) return;
      write_other_span(*span);
    }
  }

  TICKLINE_DETAIL_HOT void add_mark(const event& mark) noexcept override {
    if (mark.kind < record_kind::async_begin) return write_event(mark);
    note_hidden(mark);
    if (track_ != nullptr) name_track();
  }

  TICKLINE_DETAIL_COLD void add_loss(uint64_t events, uint64_t ns, bool on_track) noexcept override {
    if (on_track) name_track();
    if (!on_track) set_track(0);
    out_.put(",\n{\"ph\":\"i\",\"name\":\"tickline: events lost\",\"cat\":\"tickline\",\"s\":");
    out_.put(on_track ? "\"t\"" : "\"p\"");
    put_place(ns);
    out_.put(",\"args\":{\"lost_events\":");
    out_.put_number(number_of(events));
    out_.end_record("}}");
  }

  TICKLINE_DETAIL_HOT void add_async_span(const link_place& begin, const link_place& end, bool unfinished,
                                          const packed_arguments& arguments) noexcept override {
    // Viewers pair the ends by their id alone, so under any name but the first it is changed, and given as an argument.
    if (first_async_site_ == 0) first_async_site_ = begin.site_id;
    const uint64_t id = begin.site_id == first_async_site_ ? begin.id : begin.id + (uint64_t{begin.site_id} << 47U);
    put_link_end('b', begin, begin.ns, id);
    char* const opening = open_arguments();
    if (id != begin.id)
      out_.at = write_literal(write_hexadecimal(write_literal(out_.at, ",\"id\":\"0x"), begin.id), "\"");
    argument_reader reader(arguments);
    uint32_t position = 0;
    for (argument next; !arguments.empty() && reader.next(next);) {
      if (is_shown(next.type)) put_argument(next, opening, ++position);
    }
    close_arguments(opening);
    out_.commit(write_literal(out_.at, "}"));
    put_link_end('e', end, end.ns, id);
    out_.commit(unfinished ? write_literal(out_.at, ",\"args\":{\"unfinished\":true}}") : write_literal(out_.at, "}"));
  }

 private:
  static constexpr uint64_t cached_digits_ns = 1'000'000;
  static constexpr size_t cached_site_count = 1024;

  /// Text that has been rendered before.
  template <size_t Capacity>
  struct cached_text {
    bool keep(const char* start, const char* end) noexcept {
      size = end - start <= intptr_t{Capacity} ? static_cast<uint32_t>(end - start) : 0;
      copy_bytes(bytes, start, size);
      return size != 0;
    }
    TICKLINE_DETAIL_INLINE char* write(char* target) const noexcept {
      copy_bytes(target, bytes, Capacity / 2);  // A fixed size compiles to a few moves.
      if (size > Capacity / 2) copy_bytes(target + Capacity / 2, bytes + Capacity / 2, Capacity / 2);
      return target + size;
    }

    char bytes[Capacity];
    uint32_t size;
  };

  /// What a site's spans repeat: all up to "pid", and the keys of a few numbers.
  struct cached_site {
    static constexpr uint32_t key_limit = 4;

    [[nodiscard]] TICKLINE_DETAIL_INLINE bool is_of(uint32_t id) const noexcept {
      return site_id == id && head.size != 0;
    }
    [[nodiscard]] TICKLINE_DETAIL_INLINE bool has_keys_of(const packed_arguments& arguments) const noexcept {
      return arguments.empty() || (key_count != 0 && has_only_numbers(arguments));
    }
    TICKLINE_DETAIL_INLINE char* write_numbers(char* target, const char* values) const noexcept {
      char* const opening = target = write_literal(target, ",\"args\":");
      for (uint32_t index = 0; index < key_count; ++index) {
        number value{types[index], 0};
        copy_bytes(&value.bits, values + index * sizeof value.bits, sizeof value.bits);
        target = write_json_number(keys[index].write(target), value);
      }
      *opening = '{';
      return write_literal(target, "}");
    }

    uint32_t site_id;
    uint32_t key_count;
    cached_text<128> head;
    value_type types[key_limit];
    cached_text<32> keys[key_limit];
  };

  /// Returns the first span that takes more than cached text and numbers.
  TICKLINE_DETAIL_INLINE const event* write_plain_spans(const event* first, const event* end) noexcept {
    const event* span = first;
    for (char* at = out_.at; span != end; ++span) {
      const cached_site& site = sites_[span->site_id % cached_site_count];
      if (TICKLINE_DETAIL_UNLIKELY(!is_plain_span(*span) || !site.is_of(span->site_id) ||
                                   !site.has_keys_of(span->arguments)))
        break;
      const uint64_t begin_ns = span->drawn_begin_ns;
      const uint64_t duration_ns = span->drawn_end_ns - begin_ns;
      at = write_microseconds(write_literal(write_place(site.head.write(at), begin_ns), ",\"dur\":"), duration_ns);
      if (!span->arguments.empty()) at = site.write_numbers(at, span->arguments.bytes.data);
      if (TICKLINE_DETAIL_UNLIKELY(is_nudged(*span))) {
        note_event(*span, record_kind::span, false);
        at = write_details(at);
      }
      at = out_.commit(write_literal(at, "}"));
    }
    event_count_ += static_cast<size_t>(span - first);
    return span;
  }

  TICKLINE_DETAIL_INLINE char* write_decimals(char* target, uint32_t ns) const noexcept {
    copy_bytes(target, decimals_[ns], sizeof decimals_[ns]);
    return target + sizeof decimals_[ns];
  }

  TICKLINE_DETAIL_INLINE char* write_microseconds(char* target, uint64_t ns) const noexcept {
    if (ns < 1000) return write_decimals(write_literal(target, "0"), static_cast<uint32_t>(ns));
    return write_decimals(write_integer(target, ns / 1000), static_cast<uint32_t>(ns % 1000));
  }

  TICKLINE_DETAIL_NOINLINE void write_other_span(const event& span) noexcept {
    if (span.goes_on) return;
    is_hidden(span.kind) ? note_hidden(span) : write_event(span);
    end_span(span);
  }

  /// Perfetto ties an arrow to the span that began last, even if that is a child which has ended. So an end that
  /// follows a child goes to the begin of its own span, as long as the arrow still points forward.
  TICKLINE_DETAIL_HOT void write_arrow(const link_place& from, const link_place& to, uint64_t id,
                                       arrow_part part) noexcept override {
    const uint64_t to_ns = to.follows_child && to.host_begin_ns >= from.host_begin_ns ? to.host_begin_ns : to.ns;
    if (part != arrow_part::end) {
      put_link_end('s', from, from.follows_child || from.ns > to_ns ? from.host_begin_ns : from.ns, id);
      out_.commit(write_literal(out_.at, "}"));
    }
    if (part == arrow_part::start) return;
    put_link_end('f', to, to_ns, id);
    out_.commit(write_literal(out_.at, ",\"bp\":\"e\"}"));
  }

  TICKLINE_DETAIL_COLD void write_opening() noexcept override {
    out_.put(share_.number != 0 ? "," : (streamed_ ? "[               " : final_opening()));
    name_process();
  }

  /// In a shared file it may lie below zero.
  TICKLINE_DETAIL_COLD void put_origin() noexcept {
    const bool negative = batch_.origin_ns >> 63U != 0;
    out_.put(negative ? "-" : "");
    out_.put_integer(negative ? 0 - batch_.origin_ns : batch_.origin_ns);
  }

  TICKLINE_DETAIL_COLD void write_carrier() noexcept override {
    out_.put(",");
    name_process();
  }

  TICKLINE_DETAIL_COLD void name_process() noexcept {
    out_.put("\n{\"ph\":\"M\",\"name\":\"process_name\",\"tid\":0");
    out_.put_field("pid", batch_.process_id);
    out_.put(",\"args\":{\"name\":");
    out_.put_string(batch_.program);
    out_.put(",\"origin_ns\":\"");
    put_origin();
    out_.put("\"}");
    end_with_details();
  }

  TICKLINE_DETAIL_HOT void encode_detail(const trace_detail& added) noexcept override {
    char* end = write_integer(write_literal(details_end_, ",["), static_cast<uint32_t>(added.tag));
    for (size_t index = 0; index < added.text_count; ++index) {
      char* const start = write_literal(end, ",");
      end = write_json_string(start, added.texts[index]);
      if (index == 0) detailed_name_ = {start, static_cast<size_t>(end - start)};
    }
    for (size_t index = 0; index < added.number_count; ++index)
      end = write_json_number(write_literal(end, ","), {value_type::signed_integer, added.numbers[index]});
    details_end_ = write_literal(end, "]");
  }

  /// A site's detail doesn't repeat the name of the event that carries it, so that a search finds each span once.
  TICKLINE_DETAIL_COLD void leave_out_detailed_name() noexcept {
    const char* const rest = detailed_name_.end();
    char* const start = details_end_ - (details_end_ - detailed_name_.data);
    __builtin_memmove(write_literal(start, "0"), rest, static_cast<size_t>(details_end_ - rest));
    details_end_ -= detailed_name_.size - 1;
  }

  TICKLINE_DETAIL_COLD bool claim_name(const site_facts& site) noexcept override {
    bool& claimed = claimed_names_[(hash_of(site.name) + 3 * hash_of(site.category)) / 2 % sizeof claimed_names_];
    const bool is_first = !claimed;
    claimed = true;
    return is_first;
  }

  /// Perfetto refuses a file in which an event has an array among its own members.
  TICKLINE_DETAIL_HOT char* write_details(char* target) noexcept {
    const text details = take_details().after(1);
    target = write_literal(target, ",\"tickline\":{\"v1\":[");
    copy_bytes(target, details.data, details.size);
    return write_literal(target + details.size, "]}");
  }

  TICKLINE_DETAIL_INLINE void end_with_details() noexcept {
    if (has_details()) out_.at = write_details(out_.at);
    out_.end_record("}");
  }

  /// If a streamed file's opening can't be rewritten, the keys of otherData go into a last metadata event. In a shared
  /// file the ending is that object alone.
  TICKLINE_DETAIL_COLD void write_ending(bool as_object) noexcept override {
    if (share_.number == 0)
      out_.put(as_object ? "\n],\"displayTimeUnit\":\"ns\",\"otherData\":"
                         : ",\n{\"ph\":\"M\",\"name\":\"other_data\",\"pid\":0,\"tid\":0,\"args\":");
    out_.put("{\"origin_ns\":\"");
    put_origin();
    out_.put("\"");
    out_.put_field("lost_events", batch_.lost_events);
    out_.put_field("unmatched_link_ends", batch_.unmatched_link_ends);
    for (size_t index = 0; index < batch_.note_count; ++index) {
      out_.put_field(text_in(batch_.notes[index].key), text_in(batch_.notes[index].value));
      out_.end_record("");
    }
    if (has_details()) out_.at = write_details(out_.at);
    put_sources();
    out_.end_record(share_.number != 0 ? "}" : (as_object ? "}}\n" : "}}\n]\n"));
  }

  /// The process, the track and the time.
  TICKLINE_DETAIL_INLINE char* write_place(char* target, uint64_t ns) noexcept {
    const uint64_t since_cached_ns = ns - cached_from_ns_;
    if (TICKLINE_DETAIL_UNLIKELY(since_cached_ns >= cached_span_ns_)) return render_place(target, ns);
    const auto microseconds = static_cast<uint32_t>(since_cached_ns) / 1000;
    target = place_.write(target);
    copy_bytes(target, decimals_[microseconds] + 1, sizeof decimals_[0] - 1);
    return write_decimals(target + 3, static_cast<uint32_t>(since_cached_ns) % 1000);
  }

  TICKLINE_DETAIL_INLINE void put_span_head(uint32_t site_id) noexcept {
    cached_site& site = sites_[site_id % cached_site_count];
    const char* const start = out_.at;
    if (site.is_of(site_id)) {
      out_.at = site.head.write(out_.at);
      return;
    }
    put_head("X", site_id, nullptr);
    site.head.keep(start, out_.at);
    site.site_id = site_id;
    site.key_count = 0;
  }

  TICKLINE_DETAIL_NOINLINE char* render_place(char* target, uint64_t ns) noexcept {
    const uint64_t since_origin_ns =
        static_cast<uint64_t>(larger(static_cast<int64_t>(ns - batch_.origin_ns), int64_t{0}));
    out_.at = target;
    out_.put_field("pid", batch_.process_id);
    out_.put_field("tid", track_id_);
    out_.put(",\"ts\":");
    put_microseconds(since_origin_ns);
    if (since_origin_ns >= cached_digits_ns) {
      cached_from_ns_ = ns - since_origin_ns % cached_digits_ns;
      cached_span_ns_ = cached_digits_ns;
      place_.keep(target, out_.at - 7);
    }
    return out_.at;
  }

  TICKLINE_DETAIL_INLINE void set_track(uint32_t id) noexcept {
    if (id != track_id_) cached_span_ns_ = 0;
    track_id_ = id;
    has_content_ = true;
  }

  /// Once a batch, before the track's first event.
  TICKLINE_DETAIL_NOINLINE void name_track() noexcept {
    if (track_ == nullptr) return;
    set_track(track_->id);
    out_.put(",\n{\"ph\":\"M\",\"name\":\"thread_name\"");
    out_.put_field("pid", batch_.process_id);
    out_.put_field("tid", track_id_);
    out_.put(",\"args\":{\"name\":");
    out_.put_string(track_->name().size != 0 ? track_->name() : "thread");
    if (track_->os_thread_id != 0) out_.put_field("os_thread_id", track_->os_thread_id);
    out_.put("}");
    end_with_details();
    track_ = nullptr;
  }

  TICKLINE_DETAIL_HOT void write_event(const event& written) noexcept {
    if (track_ != nullptr) name_track();
    const bool is_first = (site_flags_[written.site_id] & site_flag::declared) == 0;
    declare_site(written.site_id);
    // A counter takes numbers only, so a NaN or an infinity is shown as a mark.
    const bool counter = written.kind == record_kind::counter && is_finite(written.value);
    const bool mark = is_mark(written.kind);
    text name;
    const bool named = find_own_name(written.arguments, name);
    if (is_first && !named && has_details()) leave_out_detailed_name();
    if (mark || named) {
      put_head(counter ? "C" : (mark ? "i" : "X"), written.site_id, named ? &name : nullptr);
    } else {
      put_span_head(written.site_id);
    }
    put_place(written.drawn_begin_ns);
    if (!mark) {
      out_.put(",\"dur\":");
      put_microseconds(written.drawn_end_ns - written.drawn_begin_ns);
    } else if (!counter) {
      out_.put(",\"s\":\"t\"");
    }
    put_arguments(written, counter);
    note_event(written, counter ? record_kind::counter : (mark ? record_kind::instant : record_kind::span), false);
    end_with_details();
    ++event_count_;
  }

  TICKLINE_DETAIL_INLINE void put_arguments(const event& written, bool counter) noexcept {
    char* const opening = open_arguments();
    if (written.kind == record_kind::counter) {
      out_.put_key("value");
      const bool exact =
          written.value.type != value_type::boolean &&
          (written.value.bits <= exact_integer_limit ||
           (written.value.type == value_type::signed_integer && 0 - written.value.bits <= exact_integer_limit));
      out_.put_number(!counter || exact ? written.value : number_of(to_double(written.value)));
    }
    if (written.invocation != 0 && !counter) out_.put_field("instance", written.invocation);
    if (written.unfinished) out_.put(",\"unfinished\":true");
    argument_reader reader(written.arguments);
    uint32_t position = 0;
    cached_site& site = sites_[written.site_id % cached_site_count];
    bool learns =
        site.is_of(written.site_id) && site.key_count == 0 && out_.at == opening && has_only_numbers(written.arguments);
    for (argument next; reader.next(next);) {
      const bool has_detail = note_argument(next, is_shown(next.type) ? ++position : 0);
      if (!is_shown(next.type)) continue;
      const char* const key = out_.at;
      const char* const value = put_argument(next, opening, position);
      learns = learns && !has_detail && position <= cached_site::key_limit && site.keys[position - 1].keep(key, value);
      if (learns) site.types[position - 1] = next.type;
    }
    if (learns) site.key_count = position;
    close_arguments(opening);
  }

  TICKLINE_DETAIL_INLINE char* open_arguments() noexcept { return out_.at = write_literal(out_.at, ",\"args\":"); }

  /// Returns where its value starts.
  TICKLINE_DETAIL_HOT const char* put_argument(const argument& next, const char* opening, uint32_t position) noexcept {
    put_distinct_key(out_, next.key, opening, position);
    const char* const value = out_.at;
    put_json_value(out_, next);
    return value;
  }

  TICKLINE_DETAIL_INLINE void close_arguments(char* opening) noexcept {
    *opening = '{';  // In place of the first field's comma.
    out_.at = out_.at != opening ? write_literal(out_.at, "}") : opening - length_of(",\"args\":");
  }

  /// Where each site that the trace shows stands in the program.
  TICKLINE_DETAIL_COLD void put_sources() noexcept {
    const char* separator = ",\"sources\":[\n{\"source\":";
    for (uint32_t id = 1; id < batch_.sites.end(); ++id) {
      const site_facts site = (site_flags_[id] & site_flag::shown) != 0 ? batch_.sites.find(id) : site_facts{};
      if (site.source.size == 0) continue;
      out_.put(separator);
      out_.put_string(site.source);
      out_.put_field("function", site.function);
      out_.put_field("shown_as", fixed_text<1151>().append(site.category, ": ", site.name));
      out_.end_record("}");
      separator = ",\n{\"source\":";
    }
    if (separator[1] == '\n') out_.put("]");
  }

  TICKLINE_DETAIL_HOT void put_link_end(char phase, const link_place& end, uint64_t ns, uint64_t id) noexcept {
    const bool is_arrow = end.site_id == 0;
    char* const start = out_.at;
    if (end.site_id == link_site_id_) {
      out_.at = link_head_.write(start);
    } else {
      const text flow = "flow";
      put_head("b", end.site_id, is_arrow ? &flow : nullptr);
      link_site_id_ = link_head_.keep(start, out_.at) ? end.site_id : UINT32_MAX;
    }
    start[length_of(",\n{\"ph\":\"")] = phase;
    set_track(end.track);
    char* const key = write_place(out_.at, ns);
    char* const digits = is_arrow ? write_literal(key, ",\"id\":\"0x") : write_literal(key, ",\"id2\":{\"local\":\"0x");
    out_.at = write_literal(write_hexadecimal(digits, id), "\"}") - (is_arrow ? 1 : 0);
    ++event_count_;
  }

  TICKLINE_DETAIL_NOINLINE void put_head(text phase, uint32_t site_id, const text* own_name) noexcept {
    const site_facts site = batch_.sites.find(site_id);
    site_flags_[site_id] |= site_flag::shown;
    out_.put(",\n{\"ph\":\"");
    out_.put(phase);
    out_.put("\",\"name\":");
    out_.put_string(own_name != nullptr ? *own_name : site.name);
    out_.put(",\"cat\":");
    out_.put_string(site.known ? site.category : "tickline");
    const bool is_link = phase.data[0] != 'i' && phase.data[0] >= 'a';
    if (!is_link && (own_name != nullptr || (site_flags_[site_id] & site_flag::owns_name) == 0))
      out_.put_field("site", site_id);
  }

  TICKLINE_DETAIL_HOT void put_place(uint64_t ns) noexcept { out_.at = write_place(out_.at, ns); }
  TICKLINE_DETAIL_HOT void put_microseconds(uint64_t ns) noexcept { out_.at = write_microseconds(out_.at, ns); }

  const track_facts* track_ = nullptr;  // Until it has been named.
  text detailed_name_;                  // In the last detail that has one.
  uint32_t track_id_ = 0;
  uint32_t first_async_site_ = 0;
  uint64_t cached_from_ns_ = 0;
  uint64_t cached_span_ns_ = 0;
  cached_text<96> place_{};
  cached_text<128> link_head_{};
  uint32_t link_site_id_ = UINT32_MAX;
  char decimals_[1000][4] = {};  // ".000" to ".999"
  bool claimed_names_[4096] = {};
  cached_site sites_[cached_site_count] = {};
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
