// The last stage of reading a lane. It is given nested events in time order, works out where each is drawn and which
// invocation it works for, and tells the sinks. It also joins a batch to the one before.
#pragma once

#include <tickline/read/links.hpp>
#include <tickline/read/record_decoder.hpp>
#include <tickline/read/spacing.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

/// What stays the same for a batch's lanes. `sinks` and `links` may be null.
struct read_settings {
  event_sink* sinks;
  link_table* links;
  uint64_t origin_ns;
  uint32_t gap_ns;
  bool with_arrows;
  bool last;
};

/// A level of the stack of spans around the present record. A lane's events are numbered in the order of their ends.
struct stack_level {
  event span;
  uint64_t begin_ticks;
  uint64_t first_number;  // Of the first event inside it.
  uint64_t number;        // Of the event at which it ends: its own, if it is known.
  uint64_t ceiling;       // See `spacing`.
  uint32_t open_spans;    // The known levels up to this one, itself included.
  bool known;             // Otherwise its scope has left no record, and the sinks don't hear of it.
  bool resumed;           // An earlier batch has begun it.
};

class track_output : immovable {
 public:
  explicit track_output(progress_table& progress) noexcept : all_progress_(progress) {}

  /// `earlier` is how far the last batch has read the lane.
  void begin_lane(const cut_lane& source, const lane_progress& earlier, const read_settings& settings) noexcept {
    lane_ = &source;
    earlier_ = &earlier;
    settings_ = settings;
    track_.id = 0;
    has_gap_ = false;
  }

  TICKLINE_DETAIL_NOINLINE void begin_track(const track_identity& identity) noexcept {
    resuming_ = identity.id == earlier_->track;
    if (identity.id != track_.id || identity.id == 0) {
      spacing_.start(larger(settings_.origin_ns, resuming_ ? earlier_->floor_ns : 0), settings_.gap_ns);
      observed_ns_ = resuming_ ? earlier_->observed_ns : 0;
      shown_ = resuming_ && earlier_->shown;
    }
    track_ = {identity, observed_ns_, shown_ && (settings_.last || identity.id != lane_->track.id)};
    tell(settings_.sinks, &event_sink::begin_track, track_);
  }

  [[nodiscard]] uint32_t track_id() const noexcept { return track_.id; }
  [[nodiscard]] uint64_t reached_ns() const noexcept { return larger(observed_ns_, spacing_.last_ns()); }
  [[nodiscard]] TICKLINE_DETAIL_INLINE const read_settings& settings() const noexcept { return settings_; }

  /// `own` is the stack's new top. The level below the outermost stands for the track itself.
  TICKLINE_DETAIL_INLINE void begin_span(stack_level& own) noexcept {
    const stack_level& outer = (&own)[-1];
    own.open_spans = outer.open_spans + (own.known ? 1 : 0);
    own.ceiling = outer.ceiling;
    own.span.invocation = outer.span.invocation;
    if (!own.known) return;
    const step_range steps = steps_of(own.first_number, own.number, outer);
    own.resumed = place(own.span, own.begin_ticks, steps, outer);
    if (!own.span.goes_on) own.ceiling = spacing_.ceiling_inside(own.span.drawn_end_ns, steps.last);
    tell(settings_.sinks, &event_sink::begin_span, own.span);
  }

  TICKLINE_DETAIL_INLINE void end_span(const stack_level& own) noexcept {
    if (!own.known) return;
    const event& span = own.span;
    resuming_ = false;
    if (!span.goes_on) spacing_.end(span.drawn_end_ns);
    observed_ns_ = larger(observed_ns_, span.unfinished ? span.begin_ns : span.end_ns);
    shown_ = shown_ || !(span.goes_on || is_hidden(span.kind));
    tell(settings_.sinks, &event_sink::end_span, span);
  }

  /// Spans with nothing inside them, one after another inside `outer`. The first is event `number`.
  TICKLINE_DETAIL_INLINE void add_leaves(event* leaves, size_t count, uint64_t number, uint64_t first_ticks,
                                         const stack_level& outer) noexcept {
    place(leaves[0], first_ticks, steps_of(number, number, outer), outer);
    resuming_ = false;
    // Copies, which stay in registers.
    spacing places = spacing_;
    uint64_t observed_ns = observed_ns_;
    bool shown = shown_;
    for (event* leaf = leaves;;) {
      places.end(leaf->drawn_end_ns);
      observed_ns = larger(observed_ns, leaf->end_ns);
      shown = shown || !is_hidden(leaf->kind);
      if (++leaf == leaves + count) break;
      ++number;
      find_invocation(*leaf, outer);
      places.place(leaf->drawn_begin_ns, leaf->drawn_end_ns, steps_of(number, number, outer), outer.ceiling);
    }
    spacing_ = places;
    observed_ns_ = observed_ns;
    shown_ = shown;
    tell(settings_.sinks, &event_sink::add_leaves, leaves, count);
  }

  /// `stack` holds the `depth` spans around the mark. The value of an async_span is its begin.
  TICKLINE_DETAIL_INLINE void add_mark(event& mark, uint64_t number, const stack_level* stack,
                                       uint32_t depth) noexcept {
    const stack_level& outer = stack[int64_t{depth} - 1];
    place(mark, 0, steps_of(number, number, outer), outer);
    mark.drawn_end_ns = spacing_.last_ns();
    shown_ = true;
    if (mark.kind <= record_kind::flow_in || settings_.links == nullptr)
      tell(settings_.sinks, &event_sink::add_mark, mark);
    if (mark.kind < record_kind::async_begin || mark.kind > record_kind::async_span || settings_.links == nullptr)
      return;
    if (mark.kind == record_kind::flow_out || mark.kind == record_kind::flow_in) {
      if (settings_.with_arrows) add_arrow_end(mark, number, stack, depth);
    } else if (link_end* const end = settings_.links->add(mark, track_.id);
               end != nullptr && mark.kind == record_kind::async_span) {
      end->id = uint64_t{track_.id} << 32U ^ number;
      end->ns = mark.end_ns;
      end->host_begin_ns = mark.value.bits;
    }
  }

  /// The loss is marked at the track's next event.
  void add_loss(uint64_t events) noexcept { unmarked_losses_ += events; }

  /// Events are missing between the last one and `end_ns`.
  TICKLINE_DETAIL_COLD void add_gap(uint64_t end_ns) noexcept {
    has_gap_ = true;
    const uint64_t begin_ns = larger(observed_ns_, settings_.origin_ns);
    if (begin_ns < end_ns) tell(settings_.sinks, &event_sink::add_gap, begin_ns, end_ns);
  }

  /// The `depth` spans on the stack are left for the next batch, unless this is the last.
  TICKLINE_DETAIL_COLD void carry(const stack_level* stack, uint32_t depth) noexcept {
    if (unmarked_losses_ != 0) mark_loss(larger(lane_->cut_ns, spacing_.last_ns()));
    for (uint32_t level = 0; level < depth && lane_->progress_id != 0; ++level) {
      key_table& table = all_progress_.carried;
      auto& carried = table.at<carried_scope>(table.find_or_add(lane_->progress_id, level));
      carried = {carried.key, stack[level].begin_ticks, stack[level].span.begin_ns, stack[level].span.drawn_begin_ns};
    }
  }

  void end_lane(lane_progress& reached) const noexcept {
    reached.floor_ns = spacing_.last_ns();
    reached.observed_ns = observed_ns_;
    reached.track = track_.id;
    reached.shown = shown_;
  }

 private:
  /// Before an event come two steps for each one that has ended, and one for each span around it.
  TICKLINE_DETAIL_INLINE static step_range steps_of(uint64_t first_number, uint64_t number,
                                                    const stack_level& outer) noexcept {
    return {2 * first_number + outer.open_spans, 2 * number + outer.open_spans + 1};
  }

  /// An event works for its parent's invocation, unless it names one. That stands before the user's arguments.
  TICKLINE_DETAIL_INLINE static void find_invocation(event& next, const stack_level& outer) noexcept {
    next.invocation = outer.span.invocation;
    if (!next.arguments.empty() && next.arguments.signature.size == 0) find_own_invocation(next);
  }

  TICKLINE_DETAIL_HOT static void find_own_invocation(event& next) noexcept {
    argument_reader reader(next.arguments);
    argument found;
    while (found.type != value_type::invocation) {
      if (!reader.next_inline(found) || found.key.size != 0) return;
    }
    next.invocation = found.bits;
  }

  /// Returns true if an earlier batch has begun the event.
  TICKLINE_DETAIL_INLINE bool place(event& next, uint64_t begin_ticks, step_range steps,
                                    const stack_level& outer) noexcept {
    find_invocation(next, outer);
    if (TICKLINE_DETAIL_UNLIKELY(resuming_) && resume(next, begin_ticks, steps, outer.ceiling)) return true;
    spacing_.place(next.drawn_begin_ns, next.drawn_end_ns, steps, outer.ceiling);
    if (TICKLINE_DETAIL_UNLIKELY(unmarked_losses_ != 0)) mark_loss(next.drawn_begin_ns + 1);
    return false;
  }

  /// The first spans of a batch may be those that the last one left open. Their children are written, so they keep
  /// their begins, unless the trace has been cleared since.
  TICKLINE_DETAIL_COLD bool resume(event& span, uint64_t begin_ticks, step_range steps, uint64_t ceiling) noexcept {
    const carried_scope* const carried = all_progress_.find_carried(lane_->progress_id, span.depth);
    resuming_ = carried != nullptr && carried->begin_ticks == begin_ticks &&
                !(span.begin_ns == lane_->cleared_ns && carried->begin_ns < lane_->cleared_ns);
    // The record of the span that was carried lies in the gap, so all of its time is missing.
    if (!resuming_ && carried != nullptr && has_gap_ && carried->begin_ns >= lane_->cleared_ns)
      tell(settings_.sinks, &event_sink::add_gap, carried->begin_ns, observed_ns_);
    if (!resuming_) return false;
    // Only the steps that are still to come need room, and the begin is not one of them.
    const uint64_t last_ns = span.drawn_begin_ns = spacing_.last_ns();
    spacing_.end(last_ns - spacing_.gap_ns());
    spacing_.place(span.drawn_begin_ns, span.drawn_end_ns, steps, ceiling);
    span.begin_ns = carried->begin_ns;
    span.end_ns = larger(span.begin_ns, span.end_ns);
    span.drawn_begin_ns = carried->drawn_begin_ns;
    if (!span.goes_on && settings_.links != nullptr) settings_.links->close_host(track_.id, span.drawn_begin_ns);
    return true;
  }

  /// An arrow ends in the innermost span that is drawn.
  TICKLINE_DETAIL_INLINE void add_arrow_end(const event& mark, uint64_t number, const stack_level* stack,
                                            uint32_t depth) const noexcept {
    while (depth > 0 && (!stack[depth - 1].known || is_hidden(stack[depth - 1].span.kind))) --depth;
    if (depth == 0) return settings_.links->count_unmatched();
    link_end* const end = settings_.links->add(mark, track_.id);
    if (end == nullptr) return;
    const stack_level& host = stack[depth - 1];
    end->site_id = 0;
    end->host_begin_ns = host.span.drawn_begin_ns;
    end->follows_child = host.resumed || host.first_number != number;
    if (host.span.goes_on) settings_.links->open_host(track_.id, host.span.drawn_begin_ns);
  }

  TICKLINE_DETAIL_COLD void mark_loss(uint64_t ns) noexcept {
    tell(settings_.sinks, &event_sink::add_loss, unmarked_losses_, ns, true);
    unmarked_losses_ = 0;
    shown_ = true;
  }

  progress_table& all_progress_;
  const cut_lane* lane_ = nullptr;
  const lane_progress* earlier_ = nullptr;
  read_settings settings_{};
  track_facts track_;
  spacing spacing_;
  uint64_t observed_ns_ = 0;  // The latest measured end of a span on the track, or begin of one that is open.
  uint64_t unmarked_losses_ = 0;
  bool has_gap_ = false;
  bool resuming_ = false;  // All spans of the track in this batch so far were carried over.
  bool shown_ = false;     // Something has been drawn on the track.
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
