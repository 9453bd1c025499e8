// Turns a lane's records into nested events, in one pass from the newest to the oldest.
//
// Read that way, a parent comes before its children, so a stack is all the memory it takes. Every begin, end and mark
// is met in reverse time order, and is placed at least 1 ns before the one met last: viewers mis-nest spans that touch.
#pragma once

#include <tickline/timeline/links.hpp>
#include <tickline/timeline/timeline.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

/// Where the events go. `events` and `links` go together; they, or `observer`, may be null.
struct decoder_outputs {
  timeline* events = nullptr;
  link_table* links = nullptr;
  event_observer* observer = nullptr;
};

/// Several MiB large, of which it touches little: give it pages of its own.
// NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): the arrays are written before they are read.
class lane_decoder : immovable {
 public:
  lane_decoder(ring_view ring, const record_context& context, decoder_outputs outputs) noexcept
      : reader_(ring), context_(context), outputs_(outputs) {}

  void set_outputs(decoder_outputs outputs) noexcept { outputs_ = outputs; }

  /// Fixes the moment up to which decode() reads. Fails if the lane can't be read at all.
  bool cut(const lane_view& view) noexcept { return cut_.take(view, reader_); }

  /// Decodes what the lane recorded between `progress` and the cut, and advances that. Scopes that are open go on the
  /// timeline only in the last batch.
  TICKLINE_DETAIL_COLD void decode(const lane_view& view, lane_progress& progress, bool last_batch) noexcept {
    const uint64_t dropped = load_relaxed(view.source->dropped);
    progress_ = &progress;
    last_batch_ = last_batch;
    site_count_ = load_acquire(context_.sites->count);
    const uint64_t events = larger(reader_.events_before(), progress.events);
    // Two nanoseconds an event are kept free above the floor. No ring holds 2^32 events.
    room_ns_ = 2 * (smaller(events - progress.events, uint64_t{UINT32_MAX}) + cut_.open_count) + 2;
    next_floor_ns_ = 0;
    newest_track_ = true;
    observed_ns_ = progress.track == cut_.track.id ? progress.observed_ns : 0;
    begin_track(cut_.track);
    for (uint32_t level = 0; level < cut_.open_count; ++level) push_open(level);

    const uint64_t overwritten = read_records(view, progress.events);
    const uint64_t lost = overwritten + (dropped - progress.dropped);
    end_track(lost);
    if (progress.track != cut_.track.id || next_floor_ns_ != 0) progress.floor_ns = next_floor_ns_;
    progress.observed_ns = observed_ns_;
    progress.track = cut_.track.id;
    progress.events = events;
    progress.dropped = dropped;
    progress.lost += lost;
    progress.carried_count = last_batch ? 0 : cut_.open_count;
    for (uint32_t level = 0; level < progress.carried_count; ++level) progress.carried[level] = carried_[level];
  }

 private:
  struct pending_span {
    event span;
    uint64_t begin_ticks;
    uint64_t placed_end_ns;
    size_t arrow_ends;  // A chain in the link table.
    uint32_t depth;
  };

  /// Returns how many events it found overwritten.
  TICKLINE_DETAIL_HOT uint64_t read_records(const lane_view& view, uint64_t first_wanted) noexcept {
    while (const slot* const record = reader_.previous()) {
      const record_kind kind = kind_of(record->meta);
      if (TICKLINE_DETAIL_UNLIKELY(kind == record_kind::track_end)) {
        change_track(record);
        continue;
      }
      if (TICKLINE_DETAIL_UNLIKELY(reader_.events_before() < first_wanted)) return 0;
      const uint32_t depth = view.depth_of(record->meta);
      while (size_ > 0 && stack_[size_ - 1].depth >= depth) pop(false);
      if (TICKLINE_DETAIL_UNLIKELY((record->meta & (extended_bit | kind_mask)) != 0)) {
        push_unusual(record, depth);
      } else {
        push(record->meta, depth, record->wide, join_halves(high_half(record->wide), record->tail));
        announce();
      }
    }
    return reader_.events_before() - smaller(reader_.events_before(), first_wanted);
  }

  TICKLINE_DETAIL_INLINE event& push(uint32_t meta, uint32_t depth, uint64_t begin_ticks, uint64_t end_ticks) noexcept {
    const uint32_t site_id = site_id_of(meta) < site_count_ ? site_id_of(meta) : 0;
    const tick_scale& scale = context_.clocks[entry_of(*context_.sites, site_id).clock].scale;
    const carried_scope* const carried = progress_->find_carried(size_, begin_ticks);
    const uint64_t begin_ns = carried != nullptr ? carried->measured_begin_ns : scale.to_ns(begin_ticks);
    const uint64_t end_ns = larger(begin_ns, scale.to_ns(end_ticks));
    const uint64_t instance = size_ > 0 ? stack_[size_ - 1].span.instance : 0;
    pending_span& top = stack_[size_++];
    top.span = {begin_ns, end_ns, instance, {}, {}, site_id, kind_of(meta), false};
    top.begin_ticks = begin_ticks;
    top.arrow_ends = 0;
    top.depth = depth;
    return top.span;
  }

  TICKLINE_DETAIL_INLINE void announce() noexcept {
    if (outputs_.observer == nullptr) return;
    const event& entered = stack_[size_ - 1].span;
    if (newest_track_ && !is_mark(entered.kind)) {
      observed_ns_ = larger(observed_ns_, entered.unfinished ? entered.begin_ns : entered.end_ns);
    }
    outputs_.observer->enter(entered, !entered.unfinished && reader_.at_new_page());
  }

  TICKLINE_DETAIL_NOINLINE void push_unusual(const slot* record, uint32_t depth) noexcept {
    const bool extended = (record->meta & extended_bit) != 0;
    const uint64_t second = extended ? record[1].wide : join_halves(high_half(record->wide), record->tail);
    const bool mark = is_mark(kind_of(record->meta));
    event& pushed = push(record->meta, depth, record->wide, mark ? record->wide : second);
    if (extended) {
      pushed.value = {static_cast<value_type>(record[1].meta), second};
      keep_arguments(pushed, {record + 2, record->tail - 2});
    }
    announce();
  }

  TICKLINE_DETAIL_COLD void push_open(uint32_t level) noexcept {
    const open_frame& open = cut_.open[level];
    event& pushed = push(open.meta, level, open.begin_ticks, open.begin_ticks);
    const uint64_t now_ns = context_.clocks[entry_of(*context_.sites, pushed.site_id).clock].now_ns;
    if (level == 0) live_now_ns_ = context_.live_now_ns != nullptr ? context_.live_now_ns() : 0;
    pushed.end_ns = larger(pushed.begin_ns, now_ns != 0 ? now_ns : live_now_ns_);
    pushed.unfinished = true;
    keep_arguments(pushed, {open.arguments, open.argument_count});
    announce();
  }

  TICKLINE_DETAIL_NOINLINE void keep_arguments(event& pushed, slot_range arguments) noexcept {
    slot* const kept = arguments_[size_ - 1];
    copy_slots(kept, arguments.data, arguments.count);
    pushed.arguments = {kept, arguments.count};
    argument_reader reader(pushed.arguments);
    // An instance stands before the user's arguments.
    for (argument next; reader.next(next) && next.key.size == 0;) {
      if (next.type == value_type::instance) pushed.instance = next.bits;
    }
  }

  TICKLINE_DETAIL_INLINE uint64_t place(uint64_t ns) noexcept {
    room_ns_ -= room_ns_ > 1 ? 1 : 0;
    placed_ns_ = smaller(larger(ns, floor_ns_ + room_ns_), placed_ns_ - 1);
    return placed_ns_;
  }

  /// Ends are placed late, so that a parent can grow around a child that a signal handler began after its clock read.
  TICKLINE_DETAIL_INLINE void place_ends() noexcept {
    uint64_t end_ns = 0;
    for (uint32_t level = size_; level > placed_; --level) {
      end_ns = stack_[level - 1].placed_end_ns = larger(end_ns, stack_[level - 1].span.end_ns);
    }
    for (; placed_ < size_; ++placed_) stack_[placed_].placed_end_ns = place(stack_[placed_].placed_end_ns);
  }

  /// `oldest`: no record is left before this span, so it may be one that the last batch carried over.
  TICKLINE_DETAIL_HOT void pop(bool oldest) noexcept {
    pending_span& top = stack_[size_ - 1];
    event& span = top.span;
    if (outputs_.observer != nullptr && !is_mark(span.kind)) outputs_.observer->leave(span);
    place_ends();
    placed_ = --size_;
    if (TICKLINE_DETAIL_UNLIKELY(oldest || span.unfinished || span.kind != record_kind::span || top.arrow_ends != 0)) {
      return finish_unusual(top, oldest);
    }
    span.end_ns = top.placed_end_ns;
    span.begin_ns = place(span.begin_ns);
    emit(span);
  }

  TICKLINE_DETAIL_INLINE void emit(const event& finished) noexcept {
    raise_floor(finished.end_ns);
    track_has_events_ = true;
    if (outputs_.events != nullptr) outputs_.events->prepend(finished);
  }

  TICKLINE_DETAIL_INLINE void raise_floor(uint64_t ns) noexcept {
    if (newest_track_) next_floor_ns_ = larger(next_floor_ns_, ns);
  }

  TICKLINE_DETAIL_NOINLINE void finish_unusual(pending_span& top, bool oldest) noexcept {
    event& finished = top.span;
    const uint64_t measured_begin_ns = finished.begin_ns;
    finished.begin_ns = finished.end_ns = top.placed_end_ns;
    if (!is_mark(finished.kind)) {
      const bool continues = oldest && track_.id == progress_->track;
      const carried_scope* const carried = continues ? progress_->find_carried(size_, top.begin_ticks) : nullptr;
      const uint64_t first_inside_ns = carried != nullptr ? 0 : placed_ns_;
      finished.begin_ns = carried != nullptr ? carried->placed_begin_ns : place(measured_begin_ns);
      if (top.arrow_ends != 0) outputs_.links->tell_host(top.arrow_ends, finished.begin_ns, first_inside_ns);
    }
    if (finished.unfinished && !last_batch_) {
      carried_[size_] = {top.begin_ticks, measured_begin_ns, finished.begin_ns};
      raise_floor(larger(finished.begin_ns, floor_ns_));
    } else if (finished.kind >= record_kind::async_begin && finished.kind <= record_kind::flow_in) {
      add_link(finished);
    } else if (!is_hidden(finished.kind) && finished.kind < record_kind::loss) {
      emit(finished);
    }
  }

  void add_link(const event& mark) noexcept {
    if (outputs_.links == nullptr) return;
    raise_floor(mark.end_ns);
    track_has_events_ = true;
    link_end end{};
    end.id = mark.value.bits;
    end.ns = mark.begin_ns;
    end.track = track_.id;
    end.kind = mark.kind;
    if (mark.kind < record_kind::flow_out) {
      end.site_id = mark.site_id;
      outputs_.links->add(end);
      return;
    }
    uint32_t level = size_;
    while (level > 0 && is_hidden(stack_[level - 1].span.kind)) --level;
    if (level == 0) return outputs_.links->count_unmatched();
    pending_span& host = stack_[level - 1];
    if (host.span.unfinished && !last_batch_) {
      end.host_lane = progress_;
      end.host_lane_lost = progress_->lost;
      end.host_level = level - 1;
      end.host_begin_ticks = host.begin_ticks;
    }
    end.later_in_host = host.arrow_ends;
    host.arrow_ends = outputs_.links->add(end);
  }

  TICKLINE_DETAIL_COLD void begin_track(const track_identity& track) noexcept {
    track_ = track;
    track_has_events_ = false;
    placed_ns_ = UINT64_MAX;
    floor_ns_ = larger(context_.origin_ns, track.id == progress_->track ? progress_->floor_ns : 0);
    if (outputs_.observer == nullptr) return;
    outputs_.observer->begin_track(track, track.id == progress_->track ? progress_->observed_ns : 0);
  }

  TICKLINE_DETAIL_COLD void end_track(uint64_t lost) noexcept {
    while (size_ > 0) pop(true);
    if (outputs_.events == nullptr) return;
    if (lost != 0) {
      const bool timed = placed_ns_ != UINT64_MAX || context_.live_now_ns == nullptr;
      const uint64_t ns = larger(floor_ns_, timed ? placed_ns_ + 1 : context_.live_now_ns());
      outputs_.events->prepend({ns, ns, 0, {value_type::unsigned_integer, lost}, {}, 0, record_kind::loss, false});
    }
    // A track that earlier batches wrote to may have been renamed since.
    const bool ended = !newest_track_ || last_batch_;
    if (track_has_events_ || lost != 0 || (ended && track_.id == progress_->track && progress_->floor_ns != 0)) {
      outputs_.events->prepend_track(track_);
    }
  }

  TICKLINE_DETAIL_COLD void change_track(const slot* record) noexcept {
    if ((record->meta & extended_bit) == 0 || low_half(record[1].wide) == track_.id) return;
    end_track(0);
    newest_track_ = false;
    track_identity earlier{low_half(record[1].wide), high_half(record[1].wide), {}};
    copy_slots(earlier.name_slots, record + 2, smaller(record->tail - 2, track_name_slots));
    begin_track(earlier);
  }

  record_reader reader_;
  record_context context_;
  decoder_outputs outputs_;
  lane_progress* progress_ = nullptr;
  track_identity track_;
  uint64_t placed_ns_ = 0;
  uint64_t floor_ns_ = 0;
  uint64_t room_ns_ = 0;
  uint64_t next_floor_ns_ = 0;
  uint64_t live_now_ns_ = 0;
  uint64_t observed_ns_ = 0;
  uint32_t site_count_ = 0;
  uint32_t size_ = 0;
  uint32_t placed_ = 0;  // The stack's entries below this have their ends placed.
  bool last_batch_ = true;
  bool newest_track_ = true;
  bool track_has_events_ = false;
  lane_cut cut_;
  pending_span stack_[depth_limit];
  carried_scope carried_[depth_limit];
  slot arguments_[depth_limit][chunk_slots];
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
