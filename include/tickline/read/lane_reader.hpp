// Nests a cut lane's records, and hands them to a track_output in time order.
//
// A span is recorded when it ends, so its record follows its children's, and a sink wants it first. The reader keeps a
// stack of the spans around the present record. When a record lies deeper than that stack, it looks ahead for the
// records of the missing parents, or takes them from the scopes that were open at the cut.
#pragma once

#include <tickline/read/record_cursor.hpp>
#include <tickline/read/track_output.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

struct lane_outcome {
  uint64_t overwritten;  // Events that were recorded, and were gone before they were read.
  uint64_t dropped;      // Events that never reached the ring.
  size_t chunks;         // That had anything new.
  bool paused;           // It has stopped before the cut.
  uint64_t never_ended;  // Scopes that are still set aside at the last cut.
};

/// Several MiB large, of which it touches little: give it pages of its own.
// NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): the arrays are written before they are read.
class lane_reader : immovable {
 public:
  TICKLINE_DETAIL_COLD lane_reader(const trace_image& image, snapshot& cuts, clock_scales& clocks,
                                   progress_table& progress) noexcept
      : image_(image),
        cuts_(cuts),
        clocks_(clocks),
        all_progress_(progress),
        cursor_(image),
        decoder_(image, clocks),
        output_(progress) {}

  /// Reads from the lane's progress to its cut, or for about `chunk_limit` chunks, and advances that progress.
  TICKLINE_DETAIL_HOT lane_outcome read(const cut_lane& source, const read_settings& settings,
                                        size_t chunk_limit = SIZE_MAX) noexcept {
    begin_lane(source, settings);
    listed_chunk* const chunks = cuts_.chunks.begin() + source.chunks.first;
    cursor_.start(chunks, source.chunks.count, source.events);
    for (size_t index = 0; index < source.chunks.count && !outcome_.paused; ++index) {
      const bool is_last = index + 1 == source.chunks.count;
      if (!is_last && chunks[index + 1].first_event < next_number_) continue;
      const uint64_t before = next_number_;
      if (const chunk_records* const records = cursor_.move_to(index)) read_chunk(*records, chunks[index]);
      if (next_number_ != before) outcome_.paused = ++outcome_.chunks >= chunk_limit && in_track_ && !is_last;
    }
    outcome_.paused ? pause() : reach_cut();
    end_lane();
    return outcome_;
  }

 private:
  static constexpr uint32_t leaf_run_limit = 64;

  void begin_lane(const cut_lane& source, const read_settings& settings) noexcept {
    lane_ = &source;
    progress_ = source.progress_id != 0 ? all_progress_.at(source.progress_id) : lane_progress{};
    next_number_ = larger(progress_.events, source.cleared_events);
    const uint64_t known_dropped = larger(progress_.dropped, source.cleared_dropped);
    progress_.dropped = larger(source.dropped, known_dropped);
    outcome_ = {0, progress_.dropped - known_dropped, 0, false, 0};
    decoder_.cleared_ns = source.cleared_ns;
    in_track_ = follows_gap_ = false;
    output_.begin_lane(source, progress_, settings);
    output_.add_loss(outcome_.dropped);
  }

  TICKLINE_DETAIL_INLINE void read_chunk(const chunk_records& records, const listed_chunk& listed) noexcept {
    skip_to(listed.first_event);
    for (uint32_t index = first_unread(records, next_number_ - listed.first_event); index < records.count;) {
      if (TICKLINE_DETAIL_UNLIKELY(!in_track_ || follows_gap_ || records.ends_track(index)) &&
          !prepare(records, index)) {
        ++index;
        continue;
      }
      const uint32_t count = read_events(records, index, index == 0 && listed.generation == 1);
      index += count;
      next_number_ += count;
    }
  }

  /// The index of the record that follows the chunk's first `events`.
  TICKLINE_DETAIL_INLINE static uint32_t first_unread(const chunk_records& records, uint64_t events) noexcept {
    uint32_t index = 0;
    for (; index < records.count && events != 0; ++index) events -= records.ends_track(index) ? 0U : 1U;
    return index;
  }

  /// For a record at either end of a track, or after a gap. Returns false if it is no event.
  TICKLINE_DETAIL_NOINLINE bool prepare(const chunk_records& records, uint32_t index) noexcept {
    if (!in_track_) begin_track(find_owner(index));
    if (records.ends_track(index)) end_track();
    if (in_track_ && follows_gap_) {
      // Nothing in a span's record says whether it had children, but other spans of its site are a good guide.
      const slot* const first = records.at(index);
      output_.add_gap(decoder_.to_ns(first->meta, records.has_leaf_like(index) ? first->wide : end_ticks_of(first)));
    }
    follows_gap_ = false;
    return in_track_;
  }

  /// Reads the event at `index`, and perhaps some that follow it. Returns how many. With `new_page`, recording the
  /// first has cost a page fault.
  TICKLINE_DETAIL_INLINE uint32_t read_events(const chunk_records& records, uint32_t index, bool new_page) noexcept {
    while (innermost().number <= next_number_) {
      const bool is_own_record = innermost().known && innermost().number == next_number_;
      innermost().span.new_page = is_own_record && new_page;
      pop();
      if (is_own_record) return 1;
    }
    const slot* const record = records.at(index);
    if (records.depth_at(index) > depth_) {
      cursor_.look_from(index, next_number_);
      push_parents(records.depth_at(index), decoder_.to_ns(record->meta, record->wide));
    }
    if (!is_mark(kind_of(record->meta))) return read_leaves(records, index, new_page);
    event& mark = leaves_[0];
    decoder_.decode(mark, record, records.depth_at(index));
    mark.new_page = new_page;
    if (mark.kind == record_kind::async_span)
      mark.value.bits =
          smaller(larger(decoder_.to_ns(record->meta, mark.value.bits), decoder_.cleared_ns), mark.end_ns);
    output_.add_mark(mark, next_number_, stack_, depth_);
    return 1;
  }

  /// A run of spans that have nothing inside them. Most events come this way, and a sink takes a run in one call.
  TICKLINE_DETAIL_INLINE uint32_t read_leaves(const chunk_records& records, uint32_t first, bool new_page) noexcept {
    const stack_level& outer = innermost();
    const uint32_t depth = records.depth_at(first);
    const auto limit =
        low_half(smaller<uint64_t>(smaller(records.count - first, leaf_run_limit), outer.number - next_number_));
    uint32_t count = 1;
    while (count < limit && records.depth_at(first + count) == depth &&
           !is_mark(kind_of(records.at(first + count)->meta)))
      ++count;
    decoder_.decode(leaves_, records, first, count);
    leaves_[0].new_page = new_page;
    clocks_.watch(leaves_, count);
    output_.add_leaves(leaves_, count, next_number_, records.at(first)->wide, outer);
    return count;
  }

  /// Begins the spans that lie around the present event and have not begun yet. It is at `depth` and `begin_ns`.
  TICKLINE_DETAIL_HOT void push_parents(uint32_t depth, uint64_t begin_ns) noexcept {
    time_range inside{begin_ns, 0};
    uint32_t missing = depth;  // The levels from the stack's top up to this one are still to be filled.
    while (missing > depth_ && cursor_.look_below(missing + 1)) {
      // The first shallower record ends them all. Those that are deeper than it have left no record.
      const uint32_t found = larger(cursor_.seen_level(), 1U) - 1;
      for (; missing > larger(found, depth_); stack_[missing].known = false)
        stack_[--missing].number = cursor_.seen_number();
      if (found != missing || is_mark(kind_of(cursor_.seen()->meta))) continue;
      stack_level& parent = stack_[found];
      decoder_.decode(parent.span, cursor_.seen(), found);
      parent.begin_ticks = cursor_.seen()->wide;
      parent.number = cursor_.seen_number();
      parent.known = true;
      text& arguments = parent.span.arguments.bytes;  // Their chunk may leave the cursor before the span ends.
      if (arguments.size != 0) copy_bytes(arguments_[found], arguments.data, arguments.size);
      arguments.data = arguments_[found];
      inside.end_ns = larger(inside.end_ns, decoder_.end_ns_of(cursor_.before_seen()));
      widen(parent.span, inside);
    }
    if (missing > depth_) take_open_scopes(missing, inside);
    while (depth_ < depth) push(next_number_);
  }

  /// Fills the levels below `depth` from the scopes that were open at the cut.
  TICKLINE_DETAIL_COLD void take_open_scopes(uint32_t depth, time_range inside) noexcept {
    const open_frame* const frames = cuts_.frames.begin() + lane_->open.first;
    const size_t count = open_count();
    if (count != 0) inside.end_ns = larger(inside.end_ns, decoder_.end_ns_of(cursor_.last()));
    if (count != 0 && kind_of(frames[count - 1].meta) != record_kind::set_aside)
      inside.end_ns = larger(inside.end_ns, decoder_.to_ns(frames[count - 1].meta, frames[count - 1].begin_ticks));
    while (depth-- > depth_) {
      stack_level& open = stack_[depth];
      open.known = depth < count && kind_of(frames[depth].meta) != record_kind::set_aside;
      open.number = lane_->events;
      if (!open.known) continue;
      decoder_.decode(open.span, frames[depth], depth, cuts_.arguments.begin() + lane_->first_argument, lane_->cut_ns);
      open.begin_ticks = frames[depth].begin_ticks;
      open.number += count - 1 - depth;
      open.span.goes_on = !output_.settings().last;
      widen(open.span, inside);
    }
  }

  /// A queue takes the frames of its track "... pending" back when their batches finish, so only the end shows them.
  [[nodiscard]] TICKLINE_DETAIL_COLD uint32_t open_count() const noexcept {
    const text name = lane_->track.name();
    const bool is_pending = lane_->track.os_thread_id == 0 && name.after(name.size - 8) == " pending";
    return holds_previews() || (is_pending && !output_.settings().last) ? 0 : static_cast<uint32_t>(lane_->open.count);
  }

  /// Whether the lane's frames are a device's spans that have ended, and wait to be placed on its other tracks.
  [[nodiscard]] bool holds_previews() const noexcept {
    return lane_->track.os_thread_id == 0 && lane_->open.count != 0 &&
           kind_of(cuts_.frames[lane_->open.first].meta) >= record_kind::set_aside;
  }

  /// They come in any order and may overlap. Each round puts as many as follow each other on a track of its own.
  TICKLINE_DETAIL_COLD void read_previews() noexcept {
    open_frame* const frames = previews_;
    size_t count = 0;
    for (size_t index = 0; index < lane_->open.count; ++index) {
      const open_frame& next = cuts_.frames[lane_->open.first + index];
      if (kind_of(next.meta) == record_kind::async_span && next.argument_count != 0) frames[count++] = next;
    }
    sort(frames, count, [](auto& left, auto& right) { return left.begin_ticks < right.begin_ticks; });
    const slot* const arguments = cuts_.arguments.begin() + lane_->first_argument;
    for (track_identity track = lane_->track; count != 0; begin_track(track)) {
      size_t left = 0;
      uint64_t reached_ticks = 0;
      for (size_t index = 0; index < count; ++index) {
        const open_frame next = frames[index];
        if (next.begin_ticks < reached_ticks) {
          frames[left++] = next;
          continue;
        }
        reached_ticks = arguments[next.first_argument].wide;
        event& span = leaves_[0];
        decoder_.decode(span, next, 0, arguments, lane_->cut_ns);
        span.kind = record_kind::span;
        span.unfinished = false;
        span.drawn_end_ns = span.end_ns = larger(span.begin_ns, decoder_.to_ns(next.meta, reached_ticks));
        output_.add_leaves(&span, 1, next_number_ + index, next.begin_ticks, innermost());
      }
      if ((count = left) == 0) break;
      track.id += 1U << 20U;
    }
  }

  /// Draws a parent around what is inside it: a signal handler's scope can lie outside its parent's clock reads.
  TICKLINE_DETAIL_INLINE void widen(event& parent, time_range& inside) const noexcept {
    inside = {smaller(parent.begin_ns, inside.begin_ns - smaller<uint64_t>(inside.begin_ns, output_.settings().gap_ns)),
              larger(parent.end_ns, inside.end_ns)};
    parent.drawn_begin_ns = larger(inside.begin_ns, smaller(parent.begin_ns, decoder_.cleared_ns));
    parent.drawn_end_ns = inside.end_ns;
  }

  [[nodiscard]] TICKLINE_DETAIL_INLINE stack_level& innermost() const noexcept { return stack_[int64_t{depth_} - 1]; }

  TICKLINE_DETAIL_INLINE void push(uint64_t first_number) noexcept {
    stack_[depth_].first_number = first_number;
    output_.begin_span(stack_[depth_]);
    ++depth_;
  }

  TICKLINE_DETAIL_INLINE void pop() noexcept { output_.end_span(stack_[--depth_]); }

  /// The records before `number` are gone. Spans among them that have begun are not lost.
  TICKLINE_DETAIL_NOINLINE void skip_to(uint64_t number) noexcept {
    if (number <= next_number_) return;
    uint64_t missing = number - next_number_;
    for (; innermost().number < number; pop()) {
      if (!innermost().known) continue;
      missing -= missing != 0 ? 1 : 0;
      output_.add_gap(innermost().span.end_ns);
    }
    outcome_.overwritten += missing;
    output_.add_loss(missing);
    next_number_ = number;
    follows_gap_ = true;
  }

  /// Who recorded the record at `index`. A lane's earlier owner has left its identity after its last event.
  TICKLINE_DETAIL_INLINE track_identity find_owner(uint32_t index) noexcept {
    cursor_.look_from(index, next_number_);
    if (image_.is_capture() || progress_.track == lane_->track.id ||
        !cursor_.look_below(chunk_records::track_end_level + 1)) {
      return lane_->track;
    }
    const slot* const record = cursor_.seen();
    track_identity earlier{low_half(record[1].wide), high_half(record[1].wide), {}};
    copy_slots(earlier.name_slots, record + 2, smaller(record->tail - 2, track_name_slots));
    return earlier;
  }

  void begin_track(const track_identity& identity) noexcept {
    in_track_ = true;
    output_.begin_track(identity);
  }

  TICKLINE_DETAIL_NOINLINE void end_track() noexcept {
    while (depth_ != 0) pop();
    in_track_ = false;
  }

  /// Leaves on the stack the scopes that were open at the cut.
  TICKLINE_DETAIL_COLD void reach_cut() noexcept {
    if (lane_->events != UINT64_MAX) skip_to(lane_->events);
    if (!in_track_ || output_.track_id() != lane_->track.id) {
      end_track();
      begin_track(lane_->track);
    }
    if (follows_gap_) output_.add_gap(decoder_.cut_time_ns(*lane_));
    for (size_t index = 0; output_.settings().last && index < lane_->open.count; ++index) {
      const uint32_t meta = cuts_.frames[lane_->open.first + index].meta;
      outcome_.never_ended += kind_of(meta) == record_kind::set_aside && (meta & extended_bit) != 0 ? 1U : 0U;
    }
    output_.add_loss(outcome_.never_ended);
    while (depth_ != 0 && !(innermost().known && innermost().span.unfinished)) pop();
    if (holds_previews() && output_.settings().last) read_previews();
    if (depth_ < open_count()) take_open_scopes(open_count(), {UINT64_MAX, 0});
    while (depth_ < open_count()) push(lane_->events);
    progress_.carried_count = output_.settings().last ? 0 : depth_;
  }

  /// To the sinks, the spans on the stack now look like those that are open at the end of a streamed batch.
  TICKLINE_DETAIL_COLD void pause() noexcept {
    for (uint32_t level = 0; level < depth_; ++level) {
      event& span = stack_[level].span;
      span.unfinished = span.goes_on = true;
      span.end_ns = larger(span.begin_ns, output_.reached_ns());
    }
    progress_.carried_count = depth_;
  }

  TICKLINE_DETAIL_COLD void end_lane() noexcept {
    output_.carry(stack_, depth_);
    end_track();
    output_.end_lane(progress_);
    progress_.events = next_number_;
    if (lane_->progress_id != 0) all_progress_.at(lane_->progress_id) = progress_;
  }

  const trace_image& image_;
  snapshot& cuts_;
  clock_scales& clocks_;
  progress_table& all_progress_;
  const cut_lane* lane_ = nullptr;
  lane_progress progress_{};
  lane_outcome outcome_{};
  uint64_t next_number_ = 0;  // Of the first event that has not been read.
  uint32_t depth_ = 0;        // Of the stack.
  bool in_track_ = false;
  bool follows_gap_ = false;  // Events are missing just before the next one.
  record_cursor cursor_;
  record_decoder decoder_;
  track_output output_;
  event leaves_[leaf_run_limit];
  open_frame previews_[depth_limit];
  stack_level track_and_stack_[depth_limit + 1];
  stack_level* const stack_ = &(track_and_stack_[0] = {{}, 0, 0, UINT64_MAX, spacing::no_ceiling, 0, false, false}) + 1;
  char arguments_[depth_limit][chunk_bytes];
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
