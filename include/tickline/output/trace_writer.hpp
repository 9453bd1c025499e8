// What the formats of a trace have in common: a file with an opening and an ending, which stays unwritten while there
// is nothing to show.
#pragma once

#include <tickline/output/text_writer.hpp>
#include <tickline/output/trace_details.hpp>
#include <tickline/read/event_sink.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

/// A process's place in a file that holds several.
struct file_share {
  uint32_t number;  // From 1.
  uint32_t process_id;
  uint64_t origin_ns;
};

// Nothing destroys it as one, and `details_` is written before it is read.
// NOLINTNEXTLINE(cppcoreguidelines-virtual-class-destructor)
class trace_writer : public event_sink {
 public:
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init)
  TICKLINE_DETAIL_COLD trace_writer(byte_sink sink, bool streamed, bool whole_pages) noexcept
      : out_(sink, whole_pages), streamed_(streamed) {}

  /// Before the first batch. The caller then writes what the file has only once.
  void share_file(const file_share& share) noexcept { share_ = share; }

  TICKLINE_DETAIL_COLD void begin_batch(const batch_facts& batch) noexcept final {
    is_newly_cleared_ = batch.cleared_ns != batch_.cleared_ns;
    take_facts(batch);
    if (has_opening_) return;
    has_opening_ = true;
    add_detail(detail_tag::process, {batch_.origin_ns, batch_.boot_ahead_ns});
    write_opening();
  }

  TICKLINE_DETAIL_COLD void add_loops(const loop_total* totals, size_t count) noexcept final {
    for (const loop_total* loop = totals; loop != totals + count; ++loop) {
      declare_site(loop->site_id);
      add_detail(detail_tag::loop,
                 {loop->parent, loop->site_id, static_cast<uint32_t>(loop->kind), loop->imported, loop->name_hash,
                  loop->count, loop->total_ns, loop->least_ns, loop->most_ns, loop->cycles});
    }
    has_loops_ = true;
  }

  TICKLINE_DETAIL_COLD void add_gap(uint64_t begin_ns, uint64_t end_ns) noexcept final {
    declare_track();
    add_detail(detail_tag::gap, {detailed_track_->id, begin_ns - batch_.origin_ns, end_ns - begin_ns});
  }

  /// An arrow needs an id of its own, also among the traces of several processes.
  void add_arrow(const link_place& from, const link_place& to) noexcept final {
    write_arrow(from, to, join_halves(batch_.process_id, ++arrow_count_), arrow_part::both);
  }

  void add_crossing_arrow(const link_place& from, const link_place& to, bool owns_start) noexcept final {
    write_arrow(from, to, from.id, owns_start ? arrow_part::start : arrow_part::end);
  }

  TICKLINE_DETAIL_COLD void end_batch(const batch_facts& batch) noexcept final {
    take_facts(batch);
    if (has_content_) out_.flush();
  }

  /// After the last batch. `rewritten`: the caller will write final_opening() over a streamed file's start.
  TICKLINE_DETAIL_COLD void finish(bool rewritten) noexcept {
    write_ending(!streamed_ || rewritten);
    out_.flush();
  }

  [[nodiscard]] virtual text final_opening() const noexcept { return {}; }
  [[nodiscard]] bool has_content() const noexcept { return has_content_; }
  [[nodiscard]] uint64_t event_count() const noexcept { return event_count_; }
  [[nodiscard]] const batch_facts& batch() const noexcept { return batch_; }

 protected:
  enum class arrow_part : uint8_t { both, start, end };

  virtual void write_arrow(const link_place& from, const link_place& to, uint64_t id, arrow_part part) noexcept = 0;
  virtual void write_opening() noexcept = 0;
  virtual void write_ending(bool has_final_opening) noexcept = 0;
  /// Appends to the waiting details.
  virtual void encode_detail(const trace_detail& added) noexcept = 0;
  /// Writes something that shows nothing, to take the waiting details along.
  virtual void write_carrier() noexcept = 0;
  /// Whether the events of a site that is being declared will be known by their name alone.
  virtual bool claim_name(const site_facts& /*site*/) noexcept { return false; }

  struct site_flag {
    enum : uint8_t { declared = 1, owns_name = 2, shown = 4 };
  };

  [[nodiscard]] TICKLINE_DETAIL_INLINE bool has_details() const noexcept { return details_end_ != details_; }

  TICKLINE_DETAIL_INLINE text take_details() noexcept {
    const text taken(&details_[0], static_cast<size_t>(details_end_ - details_));
    details_end_ = details_;
    return taken;
  }

  /// Whether it has no detail but those that its arguments or its nudging cause.
  TICKLINE_DETAIL_INLINE static bool is_plain_span(const event& span) noexcept {
    return (span.kind == record_kind::span || span.kind == record_kind::call) && !span.unfinished && !span.new_page &&
           span.invocation == 0;
  }

  TICKLINE_DETAIL_INLINE static bool is_nudged(const event& span) noexcept {
    return span.begin_ns != span.drawn_begin_ns || span.end_ns != span.drawn_end_ns;
  }

  TICKLINE_DETAIL_COLD void note_track(const track_facts& track) noexcept {
    detailed_track_ = &track;
    is_track_declared_ = false;
    if (has_loops_) declare_track();
    has_loops_ = false;
  }

  /// Between events, as is all that adds a detail but note_event().
  TICKLINE_DETAIL_INLINE void declare_site(uint32_t id) noexcept {
    if (TICKLINE_DETAIL_UNLIKELY((site_flags_[id] & site_flag::declared) == 0)) add_site_detail(id);
  }

  /// For an event that viewers are not given.
  TICKLINE_DETAIL_HOT void note_hidden(const event& hidden) noexcept {
    declare_site(hidden.site_id);
    if (!is_track_declared_) declare_track();
    add_detail(detail_tag::hidden,
               {detailed_track_->id, hidden.site_id, flags_of(hidden), hidden.drawn_begin_ns - batch_.origin_ns,
                hidden.drawn_end_ns - hidden.drawn_begin_ns, hidden.invocation, hidden.begin_ns - hidden.drawn_begin_ns,
                end_shift_of(hidden)});
  }

  /// A span's `new_page` is known only at its end.
  TICKLINE_DETAIL_NOINLINE void note_end(detail_tag tag, const event& span) noexcept {
    add_detail(tag, {detailed_track_->id, span.drawn_end_ns - batch_.origin_ns, span.goes_on});
  }

  /// While the end of a span is being written, of which a report is to count nothing.
  TICKLINE_DETAIL_COLD void note_uncounted(uint32_t site_id) noexcept {
    const uint64_t numbers[] = {site_id, static_cast<uint32_t>(record_kind::hidden_span)};
    encode_detail({detail_tag::event, numbers, 2, nullptr, 0});
  }

  /// `position` counts the arguments that are shown. Returns true if the event now needs a detail.
  TICKLINE_DETAIL_INLINE bool note_argument(const argument& next, uint32_t position) noexcept {
    const bool typed =
        (next.type >= value_type::metric && next.type <= value_type::heap_change) || next.type == value_type::cut_short;
    const bool like_ours = position == 1 && (next.key == text("instance", 8) || next.key == text("unfinished", 10));
    if (TICKLINE_DETAIL_UNLIKELY((typed || like_ours) && event_number_count_ < event_number_limit)) {
      event_numbers_[event_number_count_++] = position;
      event_numbers_[event_number_count_++] = static_cast<uint64_t>(next.type);
      event_numbers_[event_number_count_++] = is_shown(next.type) ? 0 : next.bits;
    }
    return typed || like_ours;
  }

  /// While the event is being written, after its arguments. A reader takes it for one of `shown_kind` otherwise.
  TICKLINE_DETAIL_HOT void note_event(const event& written, record_kind shown_kind, bool always) noexcept {
    event_numbers_[2] = written.begin_ns - written.drawn_begin_ns;
    event_numbers_[3] = end_shift_of(written);
    if (!always && event_number_count_ == event_head_count && (event_numbers_[2] | event_numbers_[3]) == 0 &&
        (written.kind == shown_kind || written.kind == record_kind::call) && !(written.new_page && is_mark(shown_kind)))
      return;
    event_numbers_[0] = written.site_id;
    event_numbers_[1] = flags_of(written);
    while (event_number_count_ != 0 && event_numbers_[event_number_count_ - 1] == 0) --event_number_count_;
    encode_detail({detail_tag::event, event_numbers_, event_number_count_, nullptr, 0});
    event_number_count_ = event_head_count;
  }

  static bool is_shown(value_type type) noexcept {
    return type != value_type::name && type != value_type::invocation && type != value_type::address &&
           type != value_type::heap_change;
  }

  text_writer out_;
  batch_facts batch_;
  file_share share_{};
  uint64_t event_count_ = 0;
  bool streamed_;
  bool has_content_ = false;
  bool is_newly_cleared_ = false;  // Since the last batch.
  char* details_end_ = details_;
  uint8_t site_flags_[site_limit] = {};

 private:
  static constexpr size_t waiting_detail_limit = 2048;
  static constexpr uint32_t event_head_count = 4;
  static constexpr uint32_t event_number_limit = event_head_count + 3 * 40;

  TICKLINE_DETAIL_INLINE static uint64_t end_shift_of(const event& drawn) noexcept {
    return is_mark(drawn.kind) ? 0 : drawn.end_ns - drawn.drawn_end_ns;
  }

  TICKLINE_DETAIL_INLINE static uint32_t flags_of(const event& flagged) noexcept {
    return static_cast<uint32_t>(flagged.kind) | (flagged.invocation != 0 ? detail_flag::has_invocation : 0U) |
           (flagged.unfinished ? detail_flag::unfinished : 0U) | (flagged.new_page ? detail_flag::new_page : 0U);
  }

  template <size_t Count>
  TICKLINE_DETAIL_INLINE void add_detail(detail_tag tag, const uint64_t (&numbers)[Count], const text* texts = nullptr,
                                         size_t text_count = 0) noexcept {
    size_t count = Count;
    while (count != 0 && numbers[count - 1] == 0) --count;
    encode_detail({tag, numbers, count, texts, text_count});
    if (details_end_ <= details_ + waiting_detail_limit) return;
    has_content_ = true;
    write_carrier();
  }

  TICKLINE_DETAIL_COLD void add_site_detail(uint32_t id) noexcept {
    const site_facts site = batch_.sites.find(id);
    const text texts[] = {site.name, site.category, site.source, site.function};
    const bool owns_name = claim_name(site);
    site_flags_[id] |= owns_name ? site_flag::declared | site_flag::owns_name : site_flag::declared;
    add_detail(detail_tag::site, {id, site.clock, owns_name, site.named_by_function}, texts, 4);
  }

  TICKLINE_DETAIL_COLD void declare_track() noexcept {
    if (is_track_declared_) return;
    is_track_declared_ = true;
    const text name = detailed_track_->name();
    add_detail(detail_tag::track, {detailed_track_->id, detailed_track_->os_thread_id}, &name, 1);
  }

  TICKLINE_DETAIL_COLD void take_facts(const batch_facts& batch) noexcept {
    batch_ = batch;
    if (share_.number == 0) return;
    batch_.process_id = share_.process_id;
    batch_.origin_ns = share_.origin_ns;
  }

  bool has_opening_ = false;
  bool has_loops_ = false;  // They belong to the next track.
  bool is_track_declared_ = false;
  uint32_t arrow_count_ = 0;
  const track_facts* detailed_track_ = nullptr;
  uint32_t event_number_count_ = event_head_count;
  uint64_t event_numbers_[event_number_limit] = {};
  char details_[waiting_detail_limit + 4 * json_string_limit(text_limit)];
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
