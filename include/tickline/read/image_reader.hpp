// The one way from an image to a sink: cut the lanes, take the clocks and the notes, and read.
//
//     reader.cut_all(true, 0, nullptr);
//     reader.take_header();
//     reader.read(&sink);
#pragma once

#include <tickline/core/fixed_text.hpp>
#include <tickline/read/lane_reader.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

/// The causes of a trace's losses, for its note.
TICKLINE_DETAIL_COLD inline fixed_text<511> describe_loss(bool overwritten, uint32_t drop_causes) noexcept {
  // In the order of drop_cause's bits.
  const char* const dropped[] = {"scopes never ended, as after a longjmp or a thread's sudden end",
                                 "scopes were nested too deeply",
                                 "signal handlers interrupted recording",
                                 "threads found no free part of the ring (see TICKLINE_BUFFER_MB)",
                                 "there were too many names, loops, functions or threads",
                                 "a device's work could not be timed",
                                 "a function was given a bad handle, name or time"};
  fixed_text<511> causes;
  if (overwritten) causes.append("the ring was full (see TICKLINE_BUFFER_MB and TICKLINE_STREAM)");
  for (const char* const cause : dropped) {
    if (drop_causes % 2 != 0) causes.append(causes.size() != 0 ? "; " : "", cause);
    drop_causes /= 2;
  }
  return causes.size() != 0 ? causes : causes.append("they could not be recorded");
}

/// Several MiB large, of which it touches little: give it pages of its own.
class image_reader : immovable {
 public:
  /// With `in_batches`, each reading goes on from the last.
  TICKLINE_DETAIL_COLD image_reader(const trace_image& source, bool in_batches) noexcept
      : image(source), in_batches_(in_batches) {}

  /// Begins a batch, with no lane in it. `held_chunks` is how many to copy at once, if writers may overwrite them.
  TICKLINE_DETAIL_COLD void begin(bool last, size_t held_chunks) noexcept {
    facts_.last = last;
    cuts.clear(held_chunks);
    cuts.complete = cuts.complete && progress.usable() && links_.usable();
  }

  /// Adds a lane to the batch. Returns null, and says why in damage() or complete(), if it can't.
  TICKLINE_DETAIL_COLD cut_lane* cut(intptr_t offset, bool with_loops) noexcept {
    const lane* const source = image.lane_at(offset);
    if (source == nullptr) note_damage("a track lies outside it");
    if (source == nullptr || !cuts.complete) return nullptr;
    const uint32_t id = in_batches_ ? progress.lanes.find_or_add(static_cast<uint64_t>(offset), 0) : 0;
    cut_lane* const added = cuts.add(*source, progress.at(id).events, with_loops);
    if (added == nullptr && cuts.complete) note_damage("a track's position can't be read");
    if (added == nullptr) return nullptr;
    added->progress_id = id;
    added->offset = offset;
    return added;
  }

  /// A batch of all the lanes of a process's image. `now_ns` is null if the process is not running.
  TICKLINE_DETAIL_COLD void cut_all(bool last, size_t held_chunks, uint64_t (*now_ns)()) noexcept {
    begin(last, held_chunks);
    damage_ = nullptr;
    const image_header* const header = image.header();
    if (header == nullptr) return note_damage("it ends inside its header");
    facts_.read_ns = now_ns != nullptr ? now_ns() : header->clocks[os_clock_index].latest.ticks;
    size_t lanes_left = image.bytes.size / lane_bytes(image.frame_count, 0);
    for (intptr_t offset = load_acquire(header->newest_lane); offset != 0 && cuts.complete;) {
      const auto* const link = image.bytes.find<lane_link>(offset);
      if (link == nullptr || lanes_left-- == 0) {
        note_damage("its list of tracks is corrupt");
        break;
      }
      cut_lane* const added = cut(offset + intptr_t{offsetof(lane_link, recorder)}, last);
      if (added != nullptr) added->cut_ns = now_ns != nullptr ? now_ns() : facts_.read_ns;
      offset = link->older;
    }
    take_clear();
  }

  /// Notes where the program's last clear() lies in each lane. A live process repeats this under its lock.
  TICKLINE_DETAIL_COLD void take_clear() noexcept {
    const uint64_t cleared_ns = load_acquire(image.header()->cleared_ns);
    for (cut_lane& next : cuts.lanes) {
      const auto& link = *at_offset<lane_link>(image.bytes.data, next.offset - intptr_t{offsetof(lane_link, recorder)});
      next.cleared_events = smaller(load_relaxed(link.cleared_events), next.events);
      next.cleared_dropped = load_relaxed(link.cleared_dropped);
      next.cleared_ns = next.track.os_thread_id != 0 ? cleared_ns : 0;
    }
  }

  /// After the cut, so that every event lies between two clock pairs. A live process holds its lock meanwhile.
  void take_header() noexcept { take_header(image.header()); }

  /// The same, from a steady copy of the header.
  TICKLINE_DETAIL_COLD void take_header(const image_header* header) noexcept {
    if (header == nullptr) return;
    clocks.update(*header);
    facts_.read_ns = clocks[os_clock_index].to_ns(facts_.read_ns);
    facts_.program = text_in(header->program);
    facts_.process_id = header->process_id;
    facts_.origin_ns = header->origin_ns;
    facts_.boot_ahead_ns = header->boot_ahead_ns;
    dropped_ = load_relaxed(header->dropped);
    drop_causes_ = load_relaxed(header->chunks.drop_causes);
    is_newly_cleared_ = header->cleared_ns != facts_.cleared_ns;
    facts_.cleared_ns = header->cleared_ns;
    if (is_newly_cleared_) facts_.lost_before_clear = facts_.lost_events;
    if (is_newly_cleared_) reported_dropped_ = 0;
    reported_dropped_ = smaller(reported_dropped_, dropped_);
    if (facts_.last) notes_.append(header->notes, smaller(header->note_count, note_limit));
  }

  /// A note of this reading's own.
  TICKLINE_DETAIL_COLD void add_note(text key, text value) noexcept {
    trace_note* const added = notes_.extend(1);
    if (added == nullptr) return;
    set_text(added->key, key);
    set_text(added->value, value);
  }

  TICKLINE_DETAIL_COLD void read(event_sink* sinks) noexcept {
    if (!cuts.complete) return;
    facts_.sites = image.sites;
    read_settings settings{sinks, image.is_capture() ? nullptr : &links_, facts_.origin_ns, 0, false, facts_.last};
    for (const event_sink* sink = sinks; sink != nullptr; sink = sink->next_sink) {
      settings.gap_ns |= sink->gap_ns();
      settings.with_arrows = settings.with_arrows || !sink->only_adds_up();
    }
    tell(sinks, &event_sink::begin_batch, facts_);
    if (is_newly_cleared_) links_.clear(sinks);
    settings.with_arrows || cuts.chunks.size() <= least_slice_chunks ? read_lanes(settings)
                                                                     : read_slices(settings, sinks);
    facts_.last ? links_.finish(sinks, facts_.read_ns) : links_.end_batch(sinks);
    end_batch(sinks);
  }

  /// In place of read(), for a batch that has been saved as it was cut.
  void skip() noexcept {
    for (const cut_lane& saved : cuts.lanes) progress.at(saved.progress_id).events = saved.events;
  }

  /// Lets a ring that waits for this reader overwrite what the batch has read. See lane_pace for `is_second_reader`.
  TICKLINE_DETAIL_COLD void release_read_events(bool is_second_reader) const noexcept {
    for (const cut_lane& read : cuts.lanes) {
      if (read.progress_id == 0) continue;
      const auto offset = static_cast<intptr_t>(progress.at(read.progress_id).key.first_key);
      lane_pace& pace = pace_of(*at_offset<lane>(image.bytes.data, offset));
      if (read.chunks.count != 0 && !is_second_reader)
        store_release(pace.read_chunks_end, cuts.chunks[read.chunks.first + read.chunks.count - 1].first_event);
      store_release(is_second_reader ? pace.streamed_events : pace.read_events, read.events);
    }
  }

  /// Goes on from where another reader of the same image is, without disturbing it.
  TICKLINE_DETAIL_COLD bool continue_from(const image_reader& other) noexcept {
    in_batches_ = true;
    facts_.lost_events = other.facts_.lost_events;
    reported_dropped_ = other.reported_dropped_;
    facts_.lost_before_clear = other.facts_.lost_before_clear;
    facts_.cleared_ns = other.facts_.cleared_ns;
    overwritten_ = other.overwritten_;
    clocks.coarsest_step_met_ns = other.clocks.coarsest_step_met_ns;
    return progress.copy(other.progress) && links_.copy(other.links_);
  }

  /// Whether the program has cleared its trace since the last batch.
  [[nodiscard]] bool was_cleared() const noexcept {
    return load_relaxed(image.header()->cleared_ns) != facts_.cleared_ns;
  }
  /// Whether it had done so when the present batch was cut.
  [[nodiscard]] bool is_newly_cleared() const noexcept { return is_newly_cleared_; }
  [[nodiscard]] const batch_facts& facts() const noexcept { return facts_; }
  [[nodiscard]] const buffer<trace_note>& notes() const noexcept { return notes_; }
  /// False if memory has run out. Nothing is read then.
  [[nodiscard]] bool complete() const noexcept { return cuts.complete; }
  /// The first thing that was found wrong with the image; null if nothing was.
  [[nodiscard]] const char* damage() const noexcept { return damage_; }

  trace_image image;
  snapshot cuts{image};
  clock_scales clocks;
  progress_table progress;
  text loss_cause;  // If events are missing for a reason that the image doesn't know, such as a full disk.

 private:
  static constexpr size_t least_slice_chunks = 64;

  /// One lane after another.
  TICKLINE_DETAIL_COLD void read_lanes(read_settings settings) noexcept {
    event_sink* const sinks = settings.sinks;
    if (!in_batches_) links_.allow_survey(cuts.chunks.size() * chunk_slots);
    for (size_t index = cuts.lanes.size(); index-- != 0;) {
      read_loops(cuts.lanes[index].loops, sinks);
      count_losses(lanes_.read(cuts.lanes[index], settings));
    }
    if (!links_.is_surveying()) return;
    links_.end_survey();
    settings.sinks = nullptr;
    read_slices(settings, sinks);
  }

  /// Reads a little at a time from the lane that lags behind, so that whatever waits for other lanes stays small. Each
  /// slice is a batch to `settings.sinks`, and its links go to `link_sinks`.
  TICKLINE_DETAIL_COLD void read_slices(const read_settings& settings, event_sink* link_sinks) noexcept {
    const size_t slice_chunks = larger(least_slice_chunks, cuts.chunks.size() / 256);
    for (cut_lane& next : cuts.lanes) {
      if (next.progress_id == 0)
        next.progress_id = progress.lanes.find_or_add(static_cast<size_t>(&next - cuts.lanes.begin()), 1);
      next.reached_ns = 0;
      read_loops(next.loops, settings.sinks);
    }
    cuts.complete = !progress.lanes.overflowed();
    batch_facts slice = facts_;
    slice.last = false;
    const size_t turn_chunks = slice_chunks / smaller<size_t>(cuts.lanes.size(), 16);
    size_t chunks = 0;
    for (cut_lane* next = find_laggard(); next != nullptr && cuts.complete; next = find_laggard()) {
      if (chunks >= slice_chunks) {
        chunks = 0;
        slice.read_ns = facts_.last ? next->reached_ns : smaller(next->reached_ns, facts_.read_ns);
        links_.pair_until(slice.read_ns, link_sinks);
        tell(settings.sinks, &event_sink::end_batch, slice);
        tell(settings.sinks, &event_sink::begin_batch, facts_);
      }
      const lane_outcome outcome = lanes_.read(*next, settings, turn_chunks);
      if (settings.sinks != nullptr) count_losses(outcome);
      chunks += outcome.chunks;
      next->reached_ns = outcome.paused ? smaller(progress.at(next->progress_id).floor_ns, UINT64_MAX - 1) : UINT64_MAX;
    }
  }

  /// Null when all lanes have been read.
  [[nodiscard]] TICKLINE_DETAIL_HOT cut_lane* find_laggard() const noexcept {
    cut_lane* found = cuts.lanes.begin();
    for (cut_lane& next : cuts.lanes) found = next.reached_ns <= found->reached_ns ? &next : found;
    return found->reached_ns != UINT64_MAX ? found : nullptr;
  }

  TICKLINE_DETAIL_COLD void count_losses(const lane_outcome& outcome) noexcept {
    facts_.lost_events += outcome.overwritten + outcome.dropped + outcome.never_ended;
    if (outcome.never_ended != 0) drop_causes_ |= static_cast<uint32_t>(drop_cause::never_ended);
    overwritten_ += outcome.overwritten;
  }

  TICKLINE_DETAIL_COLD void add_own_notes() noexcept {
    if (image.is_capture()) return;
    if (facts_.lost_events != 0)
      add_note(loss_note_key,
               loss_cause.size != 0
                   ? loss_cause
                   : describe_loss(overwritten_ != 0, overwritten_ != facts_.lost_events ? drop_causes_ : 0));
    if (clocks.coarsest_step_met_ns != 0) {
      add_note("clock resolution",
               fixed_text<191>().append("the clock moves in steps of ", clocks.coarsest_step_met_ns,
                                        " ns, and some spans last under ten steps; their totals and means hold, but "
                                        "not their minima and percentiles"));
    }
  }

  TICKLINE_DETAIL_COLD void end_batch(event_sink* sinks) noexcept {
    if (dropped_ > reported_dropped_)
      tell(sinks, &event_sink::add_loss, dropped_ - reported_dropped_, facts_.read_ns, false);
    facts_.lost_events += dropped_ - reported_dropped_;
    reported_dropped_ = dropped_;
    facts_.unmatched_link_ends = links_.unmatched();
    if (facts_.last) add_own_notes();
    facts_.notes = notes_.begin();
    facts_.note_count = notes_.size();
    tell(sinks, &event_sink::end_batch, facts_);
  }

  void note_damage(const char* cause) noexcept { damage_ = damage_ != nullptr ? damage_ : cause; }

  TICKLINE_DETAIL_COLD void read_loops(item_range range, event_sink* sinks) noexcept {
    buffer<loop_total> totals;
    for (size_t index = 0; index < range.count; ++index) {
      const loop_node& node = cuts.loops[range.first + index];
      const site_facts site = image.sites.find(site_id_of(node.meta));
      if (node.parent >= loop_total::first_parent + index || is_mark(kind_of(node.meta)) || !site.known) {
        note_damage("a loop's total is corrupt");
        break;
      }
      loop_total total{node.parent,
                       site_id_of(node.meta),
                       kind_of(node.meta),
                       static_cast<uint8_t>(site.clock),
                       (node.meta & extended_bit) != 0,
                       node.name_hash,
                       node.count,
                       0,
                       0,
                       0,
                       node.cycles};
      total.total_ns = clocks[total.clock].duration_ns(node.total_ticks);
      total.least_ns = clocks[total.clock].duration_ns(node.least_ticks);
      total.most_ns = clocks[total.clock].duration_ns(node.most_ticks);
      if (!totals.append(&total, 1)) break;
    }
    if (totals.size() != 0) tell(sinks, &event_sink::add_loops, totals.begin(), totals.size());
  }

  bool in_batches_;
  const char* damage_ = nullptr;
  uint64_t dropped_ = 0;
  uint64_t reported_dropped_ = 0;
  uint64_t overwritten_ = 0;
  uint32_t drop_causes_ = 0;
  bool is_newly_cleared_ = false;
  batch_facts facts_;
  buffer<trace_note> notes_;
  link_table links_;
  lane_reader lanes_{image, cuts, clocks, progress};
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
