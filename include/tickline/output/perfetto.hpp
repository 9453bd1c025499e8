// The sink that writes Perfetto's protobuf. docs/internals/formats.md says how it differs from the JSON.
#pragma once

#include <tickline/core/fixed_text.hpp>
#include <tickline/output/perfetto_annotations.hpp>
#include <tickline/output/trace_writer.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

// NOLINTNEXTLINE(cppcoreguidelines-virtual-class-destructor): nothing destroys it as an event_sink.
class perfetto_writer final : public trace_writer {
 public:
  TICKLINE_DETAIL_COLD perfetto_writer(byte_sink sink, bool streamed) noexcept : trace_writer(sink, streamed, false) {}

  TICKLINE_DETAIL_COLD void begin_track(const track_facts& track) noexcept override {
    end_carried_spans(0);
    note_track(track);
    track_ = &track;
    track_id_ = track.id;
    carried_count_ = 0;
    while (tracks_.usable() && tracks_.find(track.id, carried_count_) != 0) ++carried_count_;
    carried_end_ns_ = track.observed_ns;
    if (track.renames || carried_count_ != 0) describe_thread();
  }

  void add_leaf(const event& span) noexcept override { add_leaves(&span, 1); }

  TICKLINE_DETAIL_HOT void add_leaves(const event* spans, size_t count) noexcept override {
    for (const event* span = spans; span != spans + count; ++span) {
      uint64_t integers[plain_site::key_limit + 1];
      if (const plain_site* const site = find_plain_site(*span, integers)) {
        packets_.put_plain_begin(span->drawn_begin_ns, *site, integers);
        packets_.put_plain_end(span->drawn_end_ns);
        ++event_count_;
      } else {
        event_sink::add_leaf(*span);
      }
    }
  }

  /// A span that is still open is begun at once, since its children may share its time and must follow it.
  TICKLINE_DETAIL_HOT void begin_span(const event& span) noexcept override {
    if (is_hidden(span.kind)) return note_hidden(span);
    const bool continues = depth_ < carried_count_ && continues_carried_span(span);
    has_late_arguments_[depth_] = continues || span.goes_on;
    uint64_t integers[plain_site::key_limit + 1];
    if (const plain_site* const site = find_plain_site(span, integers)) {
      packets_.put_plain_begin(span.drawn_begin_ns, *site, integers);
    } else if (!continues) {
      describe_thread();
      declare_site(span.site_id);
      packets_.open_event(span.drawn_begin_ns, event_type::begin, deep_track());
      const bool is_new = put_name(span);
      if (!span.goes_on) put_arguments(span);
      note_event(span, record_kind::span, is_new);
      close_event();
      if (span.goes_on && tracks_.usable()) {
        auto& carried = tracks_.at<carried_span>(tracks_.find_or_add(track_id_, depth_));
        carried = {carried.key, span.begin_ns, span.site_id};
      }
    }
    ++depth_;
  }

  TICKLINE_DETAIL_HOT void end_span(const event& span) noexcept override {
    if (is_hidden(span.kind)) return end_hidden_span(span);
    if (carried_count_ > depth_) end_carried_spans(depth_);
    --depth_;
    carried_count_ = smaller(carried_count_, depth_);
    if (span.goes_on) return;
    if (span.new_page) note_end(detail_tag::new_page, span);
    ++event_count_;
    if (!has_late_arguments_[depth_] && !has_details() && depth_ < track_depth_limit)
      return packets_.put_plain_end(span.drawn_end_ns);
    packets_.open_event(span.drawn_end_ns, event_type::end, deep_track());
    named_site_ = nullptr;
    if (has_late_arguments_[depth_]) {
      put_arguments(span);
      note_event(span, record_kind::span, true);
    }
    close_event();
    if (has_late_arguments_[depth_]) forget_carried_span(depth_);
  }

  TICKLINE_DETAIL_HOT void add_mark(const event& mark) noexcept override {
    if (carried_count_ > depth_) end_carried_spans(depth_);
    if (track_ != nullptr) describe_thread();
    if (mark.kind >= record_kind::async_begin) return note_hidden(mark);
    ++event_count_;
    declare_site(mark.site_id);
    if (mark.kind == record_kind::counter && is_finite(mark.value)) return put_counter(mark);
    packets_.open_event(mark.drawn_begin_ns, event_type::instant, deep_track());
    const bool is_new = put_name(mark);
    put_arguments(mark);
    note_event(mark, record_kind::instant, is_new);
    close_event();
  }

  TICKLINE_DETAIL_COLD void add_loss(uint64_t events, uint64_t ns, bool on_track) noexcept override {
    if (on_track) describe_thread();
    has_content_ = true;
    open_own_instant(ns, on_track ? 0 : uuid_of(0), "tickline: events lost");
    annotations_.put({value_type::unsigned_integer, "lost_events", {}, events});
    close_event();
  }

  TICKLINE_DETAIL_HOT void add_async_span(const link_place& begin, const link_place& end, bool unfinished,
                                          const packed_arguments& arguments) noexcept override {
    const uint64_t uuid = find_async_track(begin, end.ns);
    has_content_ = true;
    event_count_ += 2;
    if (begin.site_id == async_site_.site_id && async_site_.name_iid != 0 && !unfinished && arguments.empty() &&
        !has_details())
      return packets_.put_async_span({begin.ns, end.ns}, uuid, async_site_, begin.id);
    event span{};
    span.site_id = begin.site_id;
    packets_.open_event(begin.ns, event_type::begin, uuid);
    put_name(span);
    async_site_ = *named_site_;
    async_site_.key_iids[0] = annotations_.put({value_type::pointer, "id", {}, begin.id});
    if (async_site_.key_iids[0] == 0) async_site_.name_iid = 0;
    if (unfinished) annotations_.put({value_type::boolean, "unfinished", {}, 1});
    argument_reader reader(arguments);
    uint32_t position = 0;
    for (argument next; reader.next(next);) {
      if (is_shown(next.type)) annotations_.put(next, ++position);
    }
    close_event();
    packets_.open_event(end.ns, event_type::end, uuid);
    close_event();
  }

 private:
  static constexpr size_t cached_site_count = 1024;
  static constexpr uint32_t async_row_count = 16;
  static constexpr uint32_t track_depth_limit = 250;  // Past 255 levels the importer goes wrong in silence.
  static constexpr uint64_t described = UINT64_MAX;   // In place of a depth, among the keys of `tracks_`.

  enum class track_kind : uint8_t { async, counter, deep };

  /// Its keys are a track's id and a depth.
  struct carried_span {
    keyed key;
    uint64_t begin_ns;
    uint32_t site_id;
  };

  /// Null unless the span's begin needs only a name and a few integers, which it then reads.
  TICKLINE_DETAIL_INLINE const plain_site* find_plain_site(const event& span, uint64_t* integers) const noexcept {
    const plain_site& site = sites_[span.site_id % cached_site_count];
    if (TICKLINE_DETAIL_UNLIKELY(site.site_id != span.site_id || site.name_iid == 0 || track_ != nullptr ||
                                 !is_plain_span(span) || is_nudged(span) || has_details() || carried_count_ > depth_ ||
                                 depth_ >= track_depth_limit)) {
      return nullptr;
    }
    const bool has_none = (span.arguments.bytes.size | site.key_count) == 0;
    return has_none || read_integers(span.arguments.bytes, site.key_count, integers) ? &site : nullptr;
  }

  /// Arrows are known after their spans have been written, so each end is tied to the span that is innermost at its
  /// time.
  TICKLINE_DETAIL_HOT void write_arrow(const link_place& from, const link_place& to, uint64_t id,
                                       arrow_part part) noexcept override {
    // An instant counts as innermost after its time, so an end that follows anything goes to its span's begin if it
    // can.
    const uint64_t from_ns = from.follows_child ? from.host_begin_ns : larger(from.ns - 1, from.host_begin_ns);
    const bool early = !to.follows_child && to.ns > from_ns;
    const uint64_t to_ns = to.follows_child && to.host_begin_ns >= from_ns ? to.host_begin_ns : to.ns - (early ? 1 : 0);
    if (part != arrow_part::end) packets_.put_arrow_end(from_ns, uuid_of(from.track), 's', id, true);
    if (part != arrow_part::start) packets_.put_arrow_end(to_ns, uuid_of(to.track), 'f', id, to_ns >= to.host_begin_ns);
    event_count_ += part == arrow_part::both ? 2 : 1;
  }

  /// Spans on one track must nest. Those of a name share a few tracks where they don't overlap, and otherwise one for
  /// each id.
  TICKLINE_DETAIL_INLINE uint64_t find_async_track(const link_place& begin, uint64_t end_ns) noexcept {
    uint64_t* const busy_until_ns = async_rows_ns_[begin.site_id % 64];
    uint32_t row = 0;
    while (row < async_row_count && busy_until_ns[row] > begin.ns) ++row;
    if (row < async_row_count) busy_until_ns[row] = end_ns;
    const uint64_t uuid = row < async_row_count
                              ? hashed_uuid(join_halves(row, begin.site_id), 4)
                              : hashed_uuid(begin.id * site_limit + begin.site_id + (begin.id >> 47U), 1);
    if (!is_described(uuid)) describe_track(uuid, uuid_of(0), batch_.sites.find(begin.site_id).name, track_kind::async);
    return uuid;
  }

  /// Fails if the bytes hold anything but so many integers that are the same signed and unsigned, and padding.
  TICKLINE_DETAIL_INLINE static bool read_integers(text bytes, uint32_t count, uint64_t* integers) noexcept {
    if (bytes.size != 8 * size_t{count | 1U}) return false;
    uint64_t all = 0;
    for (uint32_t index = 0; index < (count | 1U); ++index) {
      copy_bytes(integers + index, bytes.data + size_t{8} * index, 8);
      all |= index < count ? integers[index] : uint64_t{integers[index] != 0} << 63U;
    }
    return all >> 63U == 0;
  }

  TICKLINE_DETAIL_COLD void write_opening() noexcept override {
    const uint32_t sequence = batch_.process_id % packet_writer::short_sequence_count;
    packets_.start(share_.number != 0 ? share_.number : sequence, batch_.origin_ns,
                   batch_.origin_ns + batch_.boot_ahead_ns);
    char* const descriptor = open_descriptor(uuid_of(0));
    char* const process = packets_.open(track_field::process);
    packets_.put(track_field::pid, batch_.process_id);
    packets_.put_text(track_field::process_name, batch_.program);
    packets_.close(process);
    close_descriptor(descriptor);
  }

  TICKLINE_DETAIL_COLD void write_ending(bool /*has_final_opening*/) noexcept override {
    end_carried_spans(0);
    open_own_instant(batch_.read_ns, uuid_of(0), "tickline: notes");
    annotations_.put({value_type::unsigned_integer, "lost_events", {}, batch_.lost_events});
    annotations_.put({value_type::unsigned_integer, "unmatched_link_ends", {}, batch_.unmatched_link_ends});
    for (size_t index = 0; index < batch_.note_count; ++index)
      annotations_.put({value_type::string, text_in(batch_.notes[index].key), text_in(batch_.notes[index].value), 0});
    close_event();
    if (batch_.lost_events == 0) return;
    packets_.open_packet();  // It lights the viewer's warning, and would hide a system trace's own count.
    char* const stats = packets_.open(packet_field::trace_stats);
    char* const buffer = packets_.open(stats_field::buffer_stats);
    packets_.put(stats_field::packet_loss, batch_.lost_events);
    packets_.close(buffer);
    packets_.close(stats);
    packets_.close_packet();
  }

  TICKLINE_DETAIL_HOT void encode_detail(const trace_detail& added) noexcept override {
    char* end = details_end_;
    message_writer fields(end);
    char* const whole = fields.open(packet_field::detail);
    char* const numbers = fields.open(detail_field::numbers);
    end = write_varint(end, static_cast<uint32_t>(added.tag));
    for (size_t index = 0; index < added.number_count; ++index)
      end = added.numbers[index] < 0x80 ? write_varint(end, added.numbers[index])
                                        : write_long_varint(end, added.numbers[index]);
    fields.close(numbers);
    for (size_t index = 0; index < added.text_count; ++index) fields.put_text(detail_field::string, added.texts[index]);
    fields.close(whole);
    details_end_ = end;
  }

  TICKLINE_DETAIL_COLD void write_carrier() noexcept override {
    packets_.open_packet();
    packets_.close_packet(take_details());
  }

  TICKLINE_DETAIL_INLINE void close_event() noexcept { packets_.close_event(take_details()); }

  TICKLINE_DETAIL_NOINLINE void end_hidden_span(const event& span) noexcept {
    if (span.new_page) note_end(detail_tag::new_page, span);
    note_end(detail_tag::hidden_end, span);
  }

  [[nodiscard]] uint64_t uuid_of(uint32_t track_id) const noexcept { return join_halves(batch_.process_id, track_id); }
  [[nodiscard]] uint64_t hashed_uuid(uint64_t key, uint32_t family) const noexcept {
    return (key * 0x9E3779B97F4A7C15 + uuid_of(family)) | uint64_t{1} << 63U;
  }

  TICKLINE_DETAIL_INLINE char* open_descriptor(uint64_t uuid) noexcept {
    packets_.open_packet();
    char* const descriptor = packets_.open(packet_field::track_descriptor);
    packets_.put(track_field::uuid, uuid);
    return descriptor;
  }

  TICKLINE_DETAIL_INLINE void close_descriptor(char* descriptor) noexcept {
    packets_.close(descriptor);
    packets_.close_packet(take_details());
  }

  [[nodiscard]] TICKLINE_DETAIL_INLINE bool is_described(uint64_t uuid) const noexcept {
    return tracks_.usable() && tracks_.find(uuid, described) != 0;
  }

  /// The importer takes the same description any number of times.
  TICKLINE_DETAIL_HOT void describe_track(uint64_t uuid, uint64_t parent_uuid, text name, track_kind kind) noexcept {
    if (is_described(uuid)) return;
    if (tracks_.usable() && tracks_.end() < 65536) tracks_.find_or_add(uuid, described);
    char* const descriptor = open_descriptor(uuid);
    packets_.put(track_field::parent_uuid, parent_uuid);
    packets_.put_text(track_field::name, name);
    if (kind == track_kind::counter) packets_.put_text(track_field::counter, {});
    if (kind == track_kind::deep) keep_apart();
    close_descriptor(descriptor);
  }

  /// Perfetto v52 merges tracks of one name unless it is told not to, and then finds no span for an arrow's end.
  void keep_apart() noexcept { packets_.put(track_field::sibling_merge_behavior, 2); }

  /// Once a batch, before the track's first event.
  TICKLINE_DETAIL_NOINLINE void describe_thread() noexcept {
    if (track_ == nullptr) return;
    const text name = track_->name().size != 0 ? track_->name() : "thread";
    char* const descriptor = open_descriptor(uuid_of(track_id_));
    if (track_->os_thread_id != 0) {
      char* const thread = packets_.open(track_field::thread);
      packets_.put(track_field::pid, batch_.process_id);
      packets_.put(track_field::tid, track_->os_thread_id);
      packets_.put_text(track_field::thread_name, name);
      packets_.close(thread);
      packets_.put(track_field::apart_from_system, 1);  // Its spans need not nest with ours.
    } else {
      packets_.put(track_field::parent_uuid, uuid_of(0));
      packets_.put_text(track_field::name, name);
      keep_apart();
    }
    close_descriptor(descriptor);
    packets_.set_default_track(uuid_of(track_id_));
    track_ = nullptr;
    has_content_ = true;
  }

  /// 0 for the thread's own.
  TICKLINE_DETAIL_NOINLINE uint64_t deep_track() noexcept {
    if (depth_ < track_depth_limit) return 0;
    const uint32_t first_depth = depth_ - depth_ % track_depth_limit;
    const uint64_t uuid = hashed_uuid(join_halves(first_depth, track_id_), 2);
    describe_track(uuid, uuid_of(track_id_), fixed_text<31>().append("from depth ", first_depth), track_kind::deep);
    return uuid;
  }

  TICKLINE_DETAIL_COLD bool continues_carried_span(const event& span) noexcept {
    const bool same = tracks_.at<carried_span>(tracks_.find(track_id_, depth_)).begin_ns == span.begin_ns;
    if (!same) end_carried_spans(depth_);
    return same;
  }

  /// Earlier batches have begun spans from `depth` on, whose ends have been lost or cleared.
  TICKLINE_DETAIL_NOINLINE void end_carried_spans(uint32_t depth) noexcept {
    const uint32_t own_depth = depth_;
    while (carried_count_ > depth) {
      depth_ = --carried_count_;
      packets_.open_event(carried_end_ns_, event_type::end, deep_track());
      annotations_.put({value_type::boolean, is_newly_cleared_ ? "cleared" : "unfinished", {}, 1});
      if (is_newly_cleared_) note_uncounted(tracks_.at<carried_span>(tracks_.find(track_id_, depth_)).site_id);
      close_event();
      forget_carried_span(depth_);
    }
    depth_ = own_depth;
  }

  TICKLINE_DETAIL_COLD void forget_carried_span(uint32_t depth) noexcept {
    if (const uint32_t id = tracks_.usable() ? tracks_.find(track_id_, depth) : 0) tracks_.erase(id);
  }

  TICKLINE_DETAIL_COLD void open_own_instant(uint64_t ns, uint64_t track_uuid, text name) noexcept {
    packets_.open_event(ns, event_type::instant, track_uuid);
    packets_.put_text(event_field::name, name);
    packets_.put_text(event_field::category, "tickline");
    annotations_.begin_event();
  }

  /// The default category goes without saying, and only a site's first span gives its source. A name's id stands for
  /// one site: returns true unless a reader has been told which.
  TICKLINE_DETAIL_HOT bool put_name(const event& named) noexcept {
    site_facts site = batch_.sites.find(named.site_id);
    const bool has_own_name = find_own_name(named.arguments, site.name);
    const uint32_t iid = packets_.put_interned(interned_field::names, event_field::name_iid, event_field::name,
                                               site.name, named.site_id);
    const bool is_new = iid == 0 || packets_.has_new_texts();
    const bool is_default = site.category == cpu_category::name;
    if (!is_default)
      packets_.put_interned(interned_field::categories, event_field::category_iid, event_field::category,
                            site.category);
    if ((site_flags_[named.site_id] & site_flag::shown) == 0 && site.source.size != 0) put_source(site);
    site_flags_[named.site_id] |= site_flag::shown;
    const bool is_plain =
        is_default && !has_own_name && !named.goes_on && (site.signature.size != 0 || named.arguments.empty());
    named_site_ = &(sites_[named.site_id % cached_site_count] = {named.site_id, is_plain ? iid : 0, 0, {}});
    annotations_.begin_event();
    return is_new;
  }

  TICKLINE_DETAIL_COLD void put_source(const site_facts& site) noexcept {
    size_t colon = site.source.size - 1;
    while (colon != 0 && site.source.data[colon] != ':') --colon;
    uint64_t line = 0;
    for (const char digit : site.source.after(colon + 1)) line = line * 10 + static_cast<uint8_t>(digit - '0');
    char* const location = packets_.open(event_field::source_location);
    packets_.put_text(source_field::file, site.source.first(colon));
    packets_.put_text(source_field::function, site.function);
    packets_.put(source_field::line, line);
    packets_.close(location);
  }

  TICKLINE_DETAIL_HOT void put_arguments(const event& written) noexcept {
    annotations_.begin_event();
    if (written.kind == record_kind::counter) annotations_.put({written.value.type, "value", {}, written.value.bits});
    if (written.invocation != 0) annotations_.put({value_type::unsigned_integer, "instance", {}, written.invocation});
    if (written.unfinished) annotations_.put({value_type::boolean, "unfinished", {}, 1});
    argument_reader reader(written.arguments);
    uint32_t position = 0;
    plain_site late{};
    plain_site& site = named_site_ != nullptr ? *named_site_ : late;
    for (argument next; reader.next(next);) {
      const uint32_t iid = is_shown(next.type) ? annotations_.put(next, ++position) : 0;
      if (note_argument(next, is_shown(next.type) ? position : 0) || iid == 0 ||
          next.type > value_type::unsigned_integer || site.key_count == plain_site::key_limit)
        site.name_iid = 0;
      if (site.name_iid != 0) site.key_iids[site.key_count++] = iid;
    }
  }

  TICKLINE_DETAIL_NOINLINE void put_counter(const event& mark) noexcept {
    text name = batch_.sites.find(mark.site_id).name;
    find_own_name(mark.arguments, name);
    open_sample(name, mark.drawn_begin_ns, mark.value);
    argument next;
    for (argument_reader reader(mark.arguments); reader.next(next);) {
      if (!is_shown(next.type)) note_argument(next, 0);
    }
    note_event(mark, record_kind::counter, true);
    close_event();
    for (argument_reader reader(mark.arguments); reader.next(next);) {
      if (!is_shown(next.type) || is_sized(next.type)) continue;
      open_sample(fixed_text<1151>().append(name, " ", next.key), mark.drawn_begin_ns, {next.type, next.bits});
      close_event();
    }
  }

  TICKLINE_DETAIL_NOINLINE void open_sample(text name, uint64_t ns, number value) noexcept {
    const uint64_t uuid = hashed_uuid(hash_of(name), 3);
    describe_track(uuid, uuid_of(0), name, track_kind::counter);
    packets_.open_event(ns, event_type::counter, uuid);
    packets_.put_double(event_field::double_counter_value, to_double(value));
  }

  packet_writer packets_{out_};
  annotation_writer annotations_{packets_};
  key_table tracks_{sizeof(carried_span), UINT32_MAX / 2};
  const track_facts* track_ = nullptr;  // Until it has been described.
  plain_site* named_site_ = nullptr;    // That of the event which is being written, if that has a name.
  uint32_t track_id_ = 0;
  uint32_t depth_ = 0;
  uint32_t carried_count_ = 0;  // So many levels hold spans that earlier batches have begun.
  uint64_t carried_end_ns_ = 0;
  uint64_t async_rows_ns_[64][async_row_count] = {};  // When each is free again. Sites may share an entry.
  plain_site async_site_{};                           // That of the last async span.
  bool has_late_arguments_[depth_limit + 1] = {};
  plain_site sites_[cached_site_count] = {};
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
