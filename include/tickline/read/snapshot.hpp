// Cuts every lane before anything is written, because writing is slow and the threads go on recording. It lists each
// lane's chunks, and copies them if they may be overwritten before they are read.
#pragma once

#include <tickline/memory/key_table.hpp>
#include <tickline/read/lane_cut.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

struct listed_chunk : chunk_part {
  const slot* copy;      // Null: it is read from the image.
  uint32_t least_level;  // 0 until its records have been found.
};

struct item_range {
  size_t first;
  size_t count;
};

struct cut_lane {
  track_identity track;
  uint64_t events;  // UINT64_MAX: the cut failed, and the chunks hold as many as they do.
  uint64_t dropped;
  uint64_t cut_ns;
  uint64_t cleared_events;
  uint64_t cleared_dropped;
  uint64_t cleared_ns;  // 0 for a track that is no thread.
  uint32_t progress_id;
  size_t first_argument;
  item_range open;
  item_range chunks;  // Oldest first.
  item_range loops;
  intptr_t offset = 0;      // Of the lane in the image, if it was cut from there.
  uint64_t reached_ns = 0;  // While it is read in slices.
};

/// How far a lane has been read, for the next batch. Its first key is the lane's offset. It starts as zeros.
struct lane_progress {
  keyed key;
  uint64_t events;       // Read or found overwritten.
  uint64_t dropped;      // The lane's count of dropped events, as far as it has been reported.
  uint64_t floor_ns;     // The latest time that has been drawn on `track`.
  uint64_t observed_ns;  // The latest end or begin of a span that has been measured there.
  uint32_t track;
  uint32_t carried_count;
  bool shown;  // Something has been drawn there.
};

/// A scope that was open at the end of the last batch. Its children are written, so its begin must not move. Its keys
/// are the id of its lane's progress, and its depth.
struct carried_scope {
  keyed key;
  uint64_t begin_ticks;
  uint64_t begin_ns;
  uint64_t drawn_begin_ns;
};

struct progress_table {
  [[nodiscard]] lane_progress& at(uint32_t id) const noexcept { return lanes.at<lane_progress>(id); }

  [[nodiscard]] TICKLINE_DETAIL_NOINLINE const carried_scope* find_carried(uint32_t id, uint32_t depth) const noexcept {
    return id != 0 && depth < at(id).carried_count ? &carried.at<carried_scope>(carried.find(id, depth)) : nullptr;
  }

  [[nodiscard]] bool usable() const noexcept { return lanes.usable() && carried.usable(); }
  bool copy(const progress_table& source) noexcept { return lanes.copy(source.lanes) && carried.copy(source.carried); }

  key_table lanes{sizeof(lane_progress), UINT32_MAX / 2};
  key_table carried{sizeof(carried_scope), UINT32_MAX / 2};
};

class snapshot : immovable {
 public:
  TICKLINE_DETAIL_COLD explicit snapshot(const trace_image& image) noexcept : image_(image), cut_(image) {}
  ~snapshot() {
    if (held_ != nullptr) unmap_pages(held_, held_capacity_ * sizeof(slot));
  }

  /// Begins another, which copies up to `held_chunks`. Without memory for that it copies none.
  TICKLINE_DETAIL_COLD void clear(size_t held_chunks) noexcept {
    lanes.truncate(0);
    frames.truncate(0);
    arguments.truncate(0);
    chunks.truncate(0);
    loops.truncate(0);
    chunks_left_ = image_.bytes.size / chunk_bytes;
    held_chunks *= 2;  // The ring turns on while one lane after another is copied.
    if (held_chunks * chunk_slots > held_capacity_) {
      if (held_ != nullptr) unmap_pages(held_, held_capacity_ * sizeof(slot));
      held_ = static_cast<slot*>(map_pages(held_chunks * chunk_slots * sizeof(slot)));
      held_capacity_ = held_ != nullptr ? held_chunks * chunk_slots : 0;
    }
    holds_ = held_chunks != 0 && held_ != nullptr;
    held_size_ = holds_ ? 0 : held_capacity_;
  }

  /// Adds what follows the lane's first `events_read`. Returns null if there is no memory, or the lane can't be cut.
  TICKLINE_DETAIL_COLD cut_lane* add(const lane& source, uint64_t events_read, bool with_loops) noexcept {
    const bool whole = cut_.take(source);
    if (!whole && !image_.is_capture()) return nullptr;
    cut_lane added{cut_.track, whole ? cut_.events : UINT64_MAX, load_relaxed(source.dropped), 0, 0, 0, 0, 0, 0, {}, {},
                   {}};
    added.first_argument = append(arguments, cut_.arguments, whole ? cut_.argument_count : 0).first;
    added.open = append(frames, cut_.open, whole ? cut_.open_count : 0);
    if (with_loops) added.loops = copy_loops(source);
    added.chunks.first = chunks.size();
    if (!(whole && list_by_chain(events_read)) && image_.is_capture()) {
      chunks.truncate(added.chunks.first);
      list_by_tags(source, added.events);
    }
    added.chunks.count = chunks.size() - added.chunks.first;
    return append(lanes, &added, 1).count != 0 ? lanes.end() - 1 : nullptr;
  }

  /// Whether a capture has overwritten any chunk by now. A slow thread may still own its first.
  [[nodiscard]] bool has_wrapped() const noexcept {
    for (intptr_t offset = first_capture_chunk();; offset += chunk_bytes) {
      const auto* const next = image_.bytes.find<chunk>(offset, offsetof(chunk, records));
      if (next == nullptr || generation_of(load_acquire(next->state)) > 1) return next != nullptr;
    }
  }

  bool complete = true;  // Until memory runs out.
  buffer<cut_lane> lanes;
  buffer<open_frame> frames;
  buffer<slot> arguments;
  buffer<listed_chunk> chunks;
  buffer<loop_node> loops;

 private:
  template <class Item>
  TICKLINE_DETAIL_COLD item_range append(buffer<Item>& target, const Item* items, size_t count) noexcept {
    const item_range range{target.size(), count};
    const bool added = count == 0 || target.append(items, count);
    complete = complete && added;
    return added ? range : item_range{};
  }

  [[nodiscard]] intptr_t first_capture_chunk() const noexcept {
    return static_cast<intptr_t>(capture_layout(image_.capture).chunks_offset - capture_layout::ring_offset);
  }

  TICKLINE_DETAIL_COLD item_range copy_loops(const lane& source) noexcept {
    const size_t first = loops.size();
    const uint32_t count = smaller(load_acquire(source.loop_count), image_.loop_capacity);
    const bool follows = image_.is_capture();
    const auto first_node = follows ? static_cast<uint32_t>(lane_bytes(image_.frame_count, image_.argument_capacity))
                                    : load_relaxed(source.loop_offset);
    const int64_t from_lane = (follows ? 0 : int64_t{load_relaxed(source.loop_pages)} * 4096) + first_node;
    const auto offset = static_cast<intptr_t>(offset_between(image_.bytes.data, &source) + from_lane);
    const auto* const nodes = image_.bytes.find<loop_node>(offset, loop_table_bytes(count));
    const bool was_cleared = image_.header() != nullptr && load_relaxed(image_.header()->cleared_ns) != 0;
    const auto* const cleared =
        was_cleared ? image_.bytes.find<cleared_passes>(offset + intptr_t{loop_table_bytes(loop_node_limit)},
                                                        count * sizeof(cleared_passes))
                    : nullptr;
    for (uint32_t index = 0; index < count && nodes != nullptr; ++index) {
      const loop_node& live = nodes[index];
      loop_node copy{load_relaxed(live.meta),
                     load_relaxed(live.parent),
                     0,
                     0,
                     load_relaxed(live.name_hash),
                     0,
                     load_relaxed(live.count),
                     load_relaxed(live.total_ticks),
                     load_relaxed(live.least_ticks),
                     load_relaxed(live.most_ticks),
                     load_relaxed(live.cycles)};
      if (cleared != nullptr) {
        copy.count -= smaller(copy.count, load_relaxed(cleared[index].count));
        copy.total_ticks -= smaller(copy.total_ticks, load_relaxed(cleared[index].total_ticks));
        copy.cycles -= smaller(copy.cycles, load_relaxed(cleared[index].cycles));
      }
      if (copy.parent > loop_node::repeated) {
        copy.parent = (copy.parent - first_node) / uint32_t{sizeof copy} + loop_total::first_parent;
      }
      append(loops, &copy, 1);
    }
    return {first, loops.size() - first};
  }

  /// Newest first, so that the hand, which takes the oldest, meets the copying as late as it can. Returns false if the
  /// chain is broken by anything but the hand.
  TICKLINE_DETAIL_COLD bool list_by_chain(uint64_t events_read) noexcept {
    bool sound = true;
    const size_t first = chunks.size();
    uint64_t later_event = UINT64_MAX;
    // The count ends a chain that damage has closed into a loop.
    for (lane_position next = cut_.end; next.chunk_offset != 0 && chunks_left_ != 0; --chunks_left_) {
      slot* const copy = held_capacity_ - held_size_ >= chunk_slots ? held_ + held_size_ : nullptr;
      // Read later, the oldest chunks might be gone in part, and leave a hole.
      if (copy == nullptr && holds_) break;
      listed_chunk found{{next}, copy, 0};
      if (!copy_chunk(image_, found, next, copy) || found.first_event > later_event) {
        sound = is_overwritten(found);
        break;
      }
      later_event = found.first_event;
      if (found.first_event > cut_.events) continue;
      if (copy != nullptr) held_size_ += found.used_slots;
      if (append(chunks, &found, 1).count == 0 || found.first_event < events_read) break;
    }
    for (listed_chunk *older = chunks.end(), *newer = chunks.begin() + first; older - newer > 1; ++newer) {
      const listed_chunk moved = *--older;
      *older = *newer;
      *newer = moved;
    }
    return sound && chunks_left_ != 0;
  }

  /// In a capture, where a chunk's tag has its generation, or the one before while it is being claimed.
  [[nodiscard]] TICKLINE_DETAIL_COLD bool is_overwritten(const lane_position& position) const noexcept {
    const auto* const found = image_.bytes.find<chunk>(position.chunk_offset, offsetof(chunk, records));
    if (found == nullptr) return false;
    const uint32_t tag = load_acquire(found->writer);
    const uint32_t generation = generation_of(load_acquire(found->state));
    return generation > position.generation && ((generation - (tag >> 8U)) & 0xFFFFFFU) <= 1;
  }

  /// A capture is often cut short or damaged. Without the chain, such a chunk costs only its own events.
  TICKLINE_DETAIL_COLD void list_by_tags(const lane& source, uint64_t events) noexcept {
    const capture_layout layout(image_.capture);
    const size_t first = chunks.size();
    const auto from_start =
        static_cast<size_t>(offset_between(image_.bytes.data, &source)) + capture_layout::ring_offset;
    const auto track = static_cast<uint32_t>((from_start - capture_layout::threads_offset) / layout.thread_bytes + 1);
    for (intptr_t offset = first_capture_chunk();; offset += chunk_bytes) {
      const auto* const candidate = image_.bytes.find<chunk>(offset, offsetof(chunk, records));
      if (candidate == nullptr) break;
      const uint32_t state = load_acquire(candidate->state);
      if (load_acquire(candidate->writer) != writer_tag(state, track)) continue;
      const listed_chunk found{
          {{offset, generation_of(state), chunk_slots}, load_relaxed(candidate->first_event)}, nullptr, 0};
      if (found.first_event < events) append(chunks, &found, 1);
    }
    sort(chunks.begin() + first, chunks.size() - first,
         [](const listed_chunk& left, const listed_chunk& right) { return left.first_event < right.first_event; });
  }

  const trace_image& image_;
  slot* held_ = nullptr;
  size_t held_capacity_ = 0;
  size_t held_size_ = 0;
  size_t chunks_left_ = 0;
  bool holds_ = false;
  lane_cut cut_;
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
