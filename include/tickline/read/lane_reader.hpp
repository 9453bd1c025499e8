// Turns a cut lane's records into nested calls on a sink, in time order.
#pragma once

#include <tickline/read/links.hpp>
#include <tickline/read/record_cursor.hpp>
#include <tickline/read/record_decoder.hpp>
#include <tickline/read/spacing.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

/// Several MiB large, of which it touches little: give it pages of its own.
// NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): the arrays are written before they are read.
class lane_reader : immovable {
 public:
  TICKLINE_DETAIL_COLD lane_reader(const trace_image& image, snapshot& cuts, const clock_scales& clocks,
                                   progress_table& progress) noexcept
      : image_(image), cuts_(cuts), clocks_(clocks), all_progress_(progress), cursor_(image), decoder_(image, clocks) {}

  /// What stays the same for a batch's lanes. `sinks` and `links` may be null.
  struct batch {
    event_sink* sinks;
    link_table* links;
    uint64_t origin_ns;
    uint32_t gap_ns;
    bool last;
  };

  /// Reads from the lane's progress to its cut, and advances that. Returns how many events it found lost.
  TICKLINE_DETAIL_HOT uint64_t read(const cut_lane& source, const batch& settings) noexcept {
    batch_ = settings;
    lane_ = &source;
    before_ = source.progress_id != 0 ? all_progress_.at(source.progress_id) : lane_progress{};
    before_.events = larger(before_.events, source.cleared_events);
    before_.dropped = larger(before_.dropped, source.cleared_dropped);
    decoder_.cleared_ns = source.cleared_ns;
    track_.id = 0;
    in_track_ = false;
    lost_ = 0;
    next_number_ = before_.events;
    lose(source.dropped - smaller(source.dropped, before_.dropped));
    listed_chunk* const chunks = cuts_.chunks.begin() + source.chunks.first;
    cursor_.start(chunks, source.chunks.count, source.events);
    for (size_t index = 0; index < source.chunks.count; ++index) {
      const bool is_read = index + 1 < source.chunks.count && chunks[index + 1].first_event < next_number_;
      const chunk_records* const records = is_read ? nullptr : cursor_.move_to(index);
      if (records != nullptr) read_chunk(*records, chunks[index]);
    }
    if (source.events != UINT64_MAX) skip_to(source.events);
    finish();
    return lost_;
  }

 private:
  /// A level of the stack.
  struct level {
    event span;
    uint64_t begin_ticks;
    uint64_t first_number;  // Of the first event inside it.
    uint64_t number;        // Of the event at which it ends: its own, if it is present.
    uint64_t ceiling;       // For the events inside it.
    bool present;           // Otherwise its scope has left no record.
  };

  TICKLINE_DETAIL_INLINE void read_chunk(const chunk_records& records, const listed_chunk& listed) noexcept {
    uint64_t number = listed.first_event;
    skip_to(number);
    for (uint32_t index = 0; index < records.count; ++index) {
      const uint32_t record_level = records.levels[index];
      if (TICKLINE_DETAIL_UNLIKELY(number < next_number_ || !in_track_ ||
                                   record_level == chunk_records::track_end_level)) {
        if (number >= next_number_ && !in_track_) find_track(index, number);
        if (record_level == chunk_records::track_end_level && in_track_) end_track();
        if (!in_track_ || number < next_number_) {
          number += record_level != chunk_records::track_end_level ? 1 : 0;
          continue;
        }
      }
      read_record(records.at(index), record_level - 1, index, number, index == 0 && listed.generation == 1);
      const uint32_t leaves = read_leaves(records, index + 1, ++number);
      index += leaves;
      next_number_ = number += leaves;
    }
  }

  /// What read_record() does, for the commonest case: a run of plain spans with nothing inside. Returns its length.
  TICKLINE_DETAIL_INLINE uint32_t read_leaves(const chunk_records& records, uint32_t first, uint64_t number) noexcept {
    const auto is_leaf = [&records, wanted = size_ + 1](uint32_t index) {
      return records.levels[index] == wanted && (records.at(index)->meta & (extended_bit | kind_mask)) == 0;
    };
    const level& outer = stack_[int64_t{size_} - 1];
    const uint64_t inside = outer.number - smaller(outer.number, number);
    const uint32_t limit = first + static_cast<uint32_t>(smaller<uint64_t>(records.count - first, inside));
    if (first == limit || !is_leaf(first) || fresh_levels_ != UINT32_MAX) return 0;
    event leaf{};
    leaf.invocation = outer.span.invocation;
    leaf.depth = size_;
    spacing places = spacing_;
    uint32_t index = first;
    for (; index < limit && is_leaf(index); ++index, ++number) {
      const slot record = *records.at(index);
      leaf.site_id = site_id_of(record.meta);
      const auto& scale = clocks_[leaf.clock = decoder_.clock_of(leaf.site_id)];
      uint64_t begin_ns = leaf.begin_ns = scale.to_ns(record.wide);
      uint64_t end_ns = leaf.end_ns = larger(begin_ns, scale.to_ns(join_halves(high_half(record.wide), record.tail)));
      observed_ns_ = larger(observed_ns_, end_ns);
      places.begin(begin_ns, end_ns, number, number, outer.ceiling);
      places.end(end_ns);
      leaf.drawn_begin_ns = begin_ns;
      leaf.drawn_end_ns = end_ns;
      tell(batch_.sinks, &event_sink::add_leaf, leaf);
    }
    spacing_ = places;
    shown_ = true;
    return index - first;
  }

  TICKLINE_DETAIL_INLINE void read_record(const slot* record, uint32_t depth, uint32_t index, uint64_t number,
                                          bool new_page) noexcept {
    while (size_ != 0 && stack_[size_ - 1].number <= number) {
      level& top = stack_[size_ - 1];
      const bool own = top.present && top.number == number;
      top.span.new_page = own && new_page;
      pop();
      if (own) return;
    }
    level leaf;
    decode(leaf, record, depth, number);
    leaf.span.new_page = new_page;
    if (depth > size_) {
      cursor_.look_from(index, number);
      push_parents(depth, number, leaf.span.begin_ns);
    }
    begin(leaf, number);
    if (TICKLINE_DETAIL_UNLIKELY(is_mark(leaf.span.kind))) return add_mark(leaf.span, number);
    tell(batch_.sinks, &event_sink::add_leaf, leaf.span);
    note_end(leaf.span);
  }

  TICKLINE_DETAIL_INLINE void decode(level& target, const slot* record, uint32_t depth, uint64_t number) noexcept {
    decoder_.decode(target.span, record, depth);
    target.begin_ticks = record->wide;
    target.number = number;
    target.present = true;
  }

  /// Begins the spans that lie around the event at `depth` and have not begun yet.
  TICKLINE_DETAIL_HOT void push_parents(uint32_t depth, uint64_t first_number, uint64_t first_ns) noexcept {
    uint64_t last_ns = 0;
    uint32_t wanted = depth;
    while (wanted > size_ && cursor_.look_below(wanted + 1)) {
      const uint32_t found = larger(cursor_.seen_level(), 1U) - 1;
      for (; wanted > larger(found, size_); stack_[wanted].present = false)
        stack_[--wanted].number = cursor_.seen_number();
      if (found != wanted || is_mark(kind_of(cursor_.seen()->meta))) continue;
      level& parent = stack_[found];
      decode(parent, cursor_.seen(), found, cursor_.seen_number());
      text& arguments = parent.span.arguments.bytes;
      if (arguments.size != 0) copy_bytes(arguments_[found], arguments.data, arguments.size);
      arguments.data = arguments_[found];
      last_ns = larger(last_ns, decoder_.end_ns_of(cursor_.before_seen()));
      widen(parent.span, first_ns, last_ns);
    }
    if (wanted > size_) decode_open(wanted, first_ns, last_ns);
    while (size_ < depth) push(first_number);
  }

  /// A signal handler's scope can lie outside its parent's clock reads.
  TICKLINE_DETAIL_INLINE void widen(event& parent, uint64_t& first_ns, uint64_t& last_ns) const noexcept {
    parent.drawn_begin_ns = first_ns = smaller(parent.begin_ns, first_ns - smaller(first_ns, spacing_.gap_ns()));
    parent.drawn_end_ns = last_ns = larger(parent.end_ns, last_ns);
  }

  /// Fills the levels below `depth` from the scopes that were open at the cut.
  TICKLINE_DETAIL_COLD void decode_open(uint32_t depth, uint64_t first_ns, uint64_t last_ns) noexcept {
    const open_frame* const frames = cuts_.frames.begin() + lane_->open.first;
    const size_t count = lane_->open.count;
    if (count != 0) {
      const open_frame& innermost = frames[count - 1];
      last_ns = larger(larger(last_ns, decoder_.end_ns_of(cursor_.last())),
                       decoder_.to_ns(innermost.meta, innermost.begin_ticks));
    }
    while (depth-- > size_) {
      level& open = stack_[depth];
      open.present = depth < count;
      open.number = lane_->events;
      if (!open.present) continue;
      decoder_.decode(open.span, frames[depth], depth, cuts_.arguments.begin() + lane_->first_argument, lane_->cut_ns);
      open.begin_ticks = frames[depth].begin_ticks;
      open.number += count - 1 - depth;
      open.span.goes_on = !batch_.last;
      widen(open.span, first_ns, last_ns);
    }
  }

  /// Gives an event inside the stack's top its invocation and its place.
  TICKLINE_DETAIL_INLINE void begin(level& next, uint64_t first_number) noexcept {
    event& span = next.span;
    const level* const outer = stack_ + size_ - 1;
    span.invocation = outer->span.invocation;
    if (!span.arguments.empty() && span.arguments.signature.size == 0) record_decoder::find_invocation(span);
    next.first_number = first_number;
    if (TICKLINE_DETAIL_UNLIKELY(fresh_levels_ <= size_ && continue_span(next))) return;
    spacing_.begin(span.drawn_begin_ns, span.drawn_end_ns, first_number, next.number, outer->ceiling);
    if (TICKLINE_DETAIL_UNLIKELY(unreported_ != 0)) report_loss(span.drawn_begin_ns + 1);
  }

  /// The first spans of a batch may be those that the last one left open.
  TICKLINE_DETAIL_COLD bool continue_span(level& next) noexcept {
    const carried_scope* const carried = all_progress_.find_carried(lane_->progress_id, size_);
    if (carried == nullptr || carried->begin_ticks != next.begin_ticks || is_mark(next.span.kind)) {
      fresh_levels_ = UINT32_MAX;
      return false;
    }
    fresh_levels_ = size_ + 1;
    event& span = next.span;
    span.drawn_begin_ns = spacing_.last_ns();
    spacing_.begin(span.drawn_begin_ns, span.drawn_end_ns, next.first_number, next.number,
                   stack_[int64_t{size_} - 1].ceiling);
    span.begin_ns = carried->begin_ns;
    span.end_ns = larger(span.begin_ns, span.end_ns);
    span.drawn_begin_ns = carried->drawn_begin_ns;
    next.first_number = UINT64_MAX;
    return true;
  }

  TICKLINE_DETAIL_INLINE void push(uint64_t first_number) noexcept {
    level& next = stack_[size_];
    const level& outer = (&next)[-1];
    next.ceiling = outer.ceiling;
    next.span.invocation = outer.span.invocation;
    if (next.present) {
      begin(next, first_number);
      if (!next.span.goes_on) next.ceiling = spacing_.ceiling_inside(next.span.drawn_end_ns, next.number);
      tell(batch_.sinks, &event_sink::begin_span, next.span);
    }
    ++size_;
  }

  TICKLINE_DETAIL_INLINE void pop() noexcept {
    if (!stack_[--size_].present) return;
    note_end(stack_[size_].span);
    tell(batch_.sinks, &event_sink::end_span, stack_[size_].span);
  }

  TICKLINE_DETAIL_INLINE void note_end(const event& span) noexcept {
    fresh_levels_ = UINT32_MAX;
    if (!span.goes_on) spacing_.end(span.drawn_end_ns);
    observed_ns_ = larger(observed_ns_, span.unfinished ? span.begin_ns : span.end_ns);
    shown_ = shown_ || !(span.goes_on || is_hidden(span.kind));
  }

  TICKLINE_DETAIL_NOINLINE void add_mark(event& mark, uint64_t number) noexcept {
    mark.drawn_end_ns = mark.drawn_begin_ns;
    shown_ = true;
    if (mark.kind > record_kind::flow_in && !image_.is_capture()) return;
    tell(batch_.sinks, &event_sink::add_mark, mark);
    if (mark.kind < record_kind::async_begin || batch_.links == nullptr) return;
    link_end added{
        {mark.value.bits, mark.drawn_begin_ns, 0, mark.site_id, track_.id, false}, 0, false, mark.kind, 0, 0, 0, 0};
    if (mark.kind >= record_kind::flow_out) {
      uint32_t depth = size_;
      while (depth > 0 && (!stack_[depth - 1].present || is_hidden(stack_[depth - 1].span.kind))) --depth;
      if (depth == 0) return batch_.links->count_unmatched();
      const level& host = stack_[depth - 1];
      added.site_id = 0;
      added.host_begin_ns = host.span.drawn_begin_ns;
      added.follows_child = host.first_number != number;
      added.host_lane = host.span.goes_on ? lane_->progress_id : 0;
      added.host_lane_lost = low_half(before_.lost + lost_);
      added.host_depth = depth - 1;
    }
    batch_.links->add(added);
  }

  void lose(uint64_t events) noexcept {
    lost_ += events;
    unreported_ += events;
  }

  /// The records before `number` are gone. Spans among them that have begun are not lost.
  TICKLINE_DETAIL_NOINLINE void skip_to(uint64_t number) noexcept {
    if (number <= next_number_) return;
    uint64_t missing = number - next_number_;
    for (; size_ != 0 && stack_[size_ - 1].number < number; pop())
      missing -= stack_[size_ - 1].present && missing != 0 ? 1 : 0;
    lose(missing);
    next_number_ = number;
  }

  TICKLINE_DETAIL_COLD void report_loss(uint64_t ns) noexcept {
    tell(batch_.sinks, &event_sink::add_loss, unreported_, ns, true);
    unreported_ = 0;
    shown_ = true;
  }

  /// A lane's earlier owner has left its identity after its last event.
  TICKLINE_DETAIL_NOINLINE void find_track(uint32_t index, uint64_t number) noexcept {
    cursor_.look_from(index, number);
    if (image_.is_capture() || before_.track == lane_->track.id ||
        !cursor_.look_below(chunk_records::track_end_level + 1)) {
      return begin_track(lane_->track);
    }
    const slot* const record = cursor_.seen();
    track_identity earlier{low_half(record[1].wide), high_half(record[1].wide), {}};
    copy_slots(earlier.name_slots, record + 2, smaller(record->tail - 2, track_name_slots));
    begin_track(earlier);
  }

  TICKLINE_DETAIL_NOINLINE void begin_track(const track_identity& identity) noexcept {
    const bool continues = identity.id == before_.track;
    if (identity.id != track_.id || identity.id == 0) {
      spacing_.start(larger(batch_.origin_ns, continues ? before_.floor_ns : 0), batch_.gap_ns);
      observed_ns_ = continues ? before_.observed_ns : 0;
      shown_ = continues && before_.shown;
    }
    fresh_levels_ = continues ? 0 : UINT32_MAX;
    track_ = {identity, observed_ns_, shown_ && (batch_.last || identity.id != lane_->track.id)};
    in_track_ = true;
    tell(batch_.sinks, &event_sink::begin_track, track_);
  }

  TICKLINE_DETAIL_NOINLINE void end_track() noexcept {
    while (size_ != 0) pop();
    in_track_ = false;
  }

  TICKLINE_DETAIL_COLD void finish() noexcept {
    if (!in_track_ || track_.id != lane_->track.id) {
      end_track();
      begin_track(lane_->track);
    }
    while (size_ != 0 && !(stack_[size_ - 1].present && stack_[size_ - 1].span.unfinished)) pop();
    const auto open_count = static_cast<uint32_t>(lane_->open.count);
    if (size_ < open_count) decode_open(open_count, UINT64_MAX, 0);
    while (size_ < open_count) push(lane_->events);
    if (unreported_ != 0) report_loss(larger(lane_->cut_ns, spacing_.last_ns()));
    const uint32_t id = lane_->progress_id;
    for (uint32_t depth = 0; depth < open_count && id != 0; ++depth) {
      auto& carried = all_progress_.carried.at<carried_scope>(all_progress_.carried.find_or_add(id, depth));
      carried = {carried.key, stack_[depth].begin_ticks, stack_[depth].span.begin_ns,
                 stack_[depth].span.drawn_begin_ns};
    }
    end_track();
    if (id == 0) return;
    all_progress_.at(id) = {before_.key,
                            next_number_,
                            larger(lane_->dropped, before_.dropped),
                            before_.lost + lost_,
                            spacing_.last_ns(),
                            observed_ns_,
                            track_.id,
                            batch_.last ? 0 : open_count,
                            shown_};
  }

  const trace_image& image_;
  snapshot& cuts_;
  const clock_scales& clocks_;
  progress_table& all_progress_;
  batch batch_{};
  const cut_lane* lane_ = nullptr;
  lane_progress before_{};
  track_facts track_;
  spacing spacing_;
  uint64_t next_number_ = 0;
  uint64_t lost_ = 0;
  uint64_t unreported_ = 0;
  uint64_t observed_ns_ = 0;
  uint32_t size_ = 0;
  uint32_t fresh_levels_ = 0;  // From this level on, a span may be one that was carried over.
  bool in_track_ = false;
  bool shown_ = false;
  record_cursor cursor_;
  record_decoder decoder_;
  level root_and_stack_[depth_limit + 1];
  level* const stack_ = &(root_and_stack_[0] = {{}, 0, 0, UINT64_MAX, spacing::no_ceiling, false}) + 1;
  char arguments_[depth_limit][chunk_bytes];
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
