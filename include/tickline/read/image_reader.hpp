// The one way from an image to a sink: cut the lanes, take the clocks and the notes, and read.
//
//     reader.cut_all(true, 0, nullptr);
//     reader.take_header();
//     reader.read(&sink);
#pragma once

#include <tickline/read/lane_reader.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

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
    cuts.complete = cuts.complete && progress.usable();
  }

  /// Adds a lane to the batch. Returns null, and says why in damage() or complete(), if it can't.
  TICKLINE_DETAIL_COLD cut_lane* cut(intptr_t offset, bool with_loops) noexcept {
    const lane* const source = image.lane_at(offset);
    if (source == nullptr) note_damage("a track lies outside it");
    if (source == nullptr || !cuts.complete) return nullptr;
    const uint32_t id = in_batches_ ? progress.lanes.find_or_add(static_cast<uint64_t>(offset), 0) : 0;
    cut_lane* const added = cuts.add(*source, progress.at(id).events, with_loops);
    if (added == nullptr && cuts.complete) note_damage("a track's position can't be read");
    if (added != nullptr) added->progress_id = id;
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
      if (link == nullptr || lanes_left-- == 0) return note_damage("its list of tracks is corrupt");
      cut_lane* const added = cut(offset + intptr_t{offsetof(lane_link, recorder)}, last);
      if (added != nullptr) {
        added->cut_ns = now_ns != nullptr ? now_ns() : facts_.read_ns;
        added->cleared_events = smaller(load_relaxed(link->cleared_events), added->events);
        added->cleared_dropped = load_relaxed(link->cleared_dropped);
        added->cleared_ns = added->track.os_thread_id != 0 ? load_relaxed(header->cleared_ns) : 0;
      }
      offset = link->older;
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
    if (header->cleared_ns != cleared_ns_) reported_dropped_ = 0;
    cleared_ns_ = header->cleared_ns;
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
    lane_reader::batch batch{sinks, image.is_capture() ? nullptr : &links_, facts_.origin_ns, 0, facts_.last};
    for (const event_sink* sink = sinks; sink != nullptr; sink = sink->next_sink) batch.gap_ns |= sink->gap_ns();
    // The ends that are kept at once take an eighth of the memory that the events do, or 4 MiB.
    if (!in_batches_)
      links_.limit_to(larger<size_t>(cuts.chunks.size() * chunk_bytes / 8, 4U << 20U) / sizeof(link_end));
    tell(sinks, &event_sink::begin_batch, facts_);
    facts_.lost_by_devices = 0;
    for (size_t index = cuts.lanes.size(); index-- != 0;) {
      const cut_lane& next = cuts.lanes[index];
      read_loops(next.loops, sinks);
      facts_.lost_events += lanes_.read(next, batch);
      if (next.track.os_thread_id == 0)
        facts_.lost_by_devices += next.dropped - smaller(next.dropped, next.cleared_dropped);
    }
    for (batch.sinks = nullptr; links_.resolve(facts_.last, sinks, facts_.read_ns);) {
      for (size_t index = cuts.lanes.size(); index-- != 0;) lanes_.read(cuts.lanes[index], batch);
    }
    if (dropped_ > reported_dropped_)
      tell(sinks, &event_sink::add_loss, dropped_ - reported_dropped_, facts_.read_ns, false);
    facts_.lost_events += dropped_ - reported_dropped_;
    reported_dropped_ = dropped_;
    facts_.unmatched_link_ends = links_.unmatched();
    facts_.notes = notes_.begin();
    facts_.note_count = notes_.size();
    tell(sinks, &event_sink::end_batch, facts_);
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
    cleared_ns_ = other.cleared_ns_;
    return progress.copy(other.progress);
  }

  /// Whether the program has cleared its trace since the last batch.
  [[nodiscard]] bool was_cleared() const noexcept { return load_relaxed(image.header()->cleared_ns) != cleared_ns_; }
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

 private:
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
      const auto clock = static_cast<uint8_t>(site.clock);
      const tick_scale& scale = clocks[clock];
      const loop_total total{node.parent,
                             site_id_of(node.meta),
                             kind_of(node.meta),
                             clock,
                             (node.meta & extended_bit) != 0,
                             node.name_hash,
                             node.count,
                             scale.duration_ns(node.total_ticks),
                             scale.duration_ns(node.least_ticks),
                             scale.duration_ns(node.most_ticks),
                             node.cycles};
      if (!totals.append(&total, 1)) break;
    }
    if (totals.size() != 0) tell(sinks, &event_sink::add_loops, totals.begin(), totals.size());
  }

  bool in_batches_;
  const char* damage_ = nullptr;
  uint64_t dropped_ = 0;
  uint64_t reported_dropped_ = 0;
  uint64_t cleared_ns_ = 0;
  batch_facts facts_;
  buffer<trace_note> notes_;
  link_table links_{progress};
  lane_reader lanes_{image, cuts, clocks, progress};
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
