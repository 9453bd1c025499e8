// Reads a capture, which the DSP may still be writing and which may be damaged.
//
// A thread's chunks are found by their tags, not by following their chain, so a chunk that is cut off or corrupt costs
// only its own events. Events are numbered, which tells exactly how many are missing and which have been read before.
#pragma once

#include <algorithm>
#include <memory>
#include <tickline/hexagon/dsp_events.hpp>
#include <tickline/timeline/lane_cut.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

/// How far a thread has been read.
struct thread_progress {
  uint64_t events = 0;
  uint64_t dropped = 0;
};

struct dsp_site {
  std::string name;
  std::string category;
  uint32_t address = 0;  // Of an instrumented function.
};

/// Why the bytes are no capture that can be read; empty if they are one.
inline std::string refuse_capture(byte_view bytes, capture_header& header) {
  const uint64_t magic = capture_magic;
  const text start = bytes.part(0, sizeof magic);
  if (bytes.size == 0) return "it is empty";
  if (start != text(reinterpret_cast<const char*>(&magic), start.size)) {
    return "it is neither an lwp.json nor a Tickline capture; on the DSP, has tickline::hexagon::start() succeeded and "
           "been flushed?";
  }
  uint32_t version = capture_version;
  if (bytes.read(offsetof(capture_header, version), version) && version > capture_version) {
    return "it is a capture of version " + std::to_string(version) + ", and this Tickline reads up to version " +
           std::to_string(capture_version);
  }
  if (!bytes.read(0, header))
    return "it is truncated inside its header, after " + std::to_string(bytes.size) + " bytes";
  if (version == 0 || !within_limits(header.shape) || header.ticks_per_second == 0 ||
      header.ticks_per_second >> 40U != 0) {
    return "its header is corrupt";
  }
  const uint64_t stated_bytes = capture_layout(header.shape).bytes;
  if (stated_bytes <= capture_byte_limit) return {};
  return "it states a size of " + std::to_string(stated_bytes) + " bytes, and the limit is 256 MiB";
}

class capture_reader {
 public:
  /// `header` is one that refuse_capture() has accepted.
  capture_reader(byte_view bytes, const capture_header& header, damage_report& damage)
      : header_(header), layout_(header.shape), bytes_(bytes), damage_(damage) {
    bytes_.size = static_cast<size_t>(smaller<uint64_t>(bytes.size, layout_.bytes));
    if (bytes_.size < layout_.bytes) {
      damage_.note("it is truncated: " + std::to_string(bytes_.size) + " of " + std::to_string(layout_.bytes) +
                   " bytes");
    }
    if (larger(header.threads_used, header.lwp_threads_used) > header.shape.threads)
      damage_.note("its header is corrupt");
    if (reinterpret_cast<uintptr_t>(bytes.data) % alignof(slot) != 0) {
      aligned_.resize(bytes_.size / sizeof(slot) + 1);
      copy_bytes(aligned_.data(), bytes.data, bytes_.size);
      bytes_.data = reinterpret_cast<const char*>(aligned_.data());
    }
  }

  [[nodiscard]] const capture_header& header() const noexcept { return header_; }
  [[nodiscard]] const capture_layout& layout() const noexcept { return layout_; }
  [[nodiscard]] byte_view bytes() const noexcept { return bytes_; }
  [[nodiscard]] dsp_clock clock() const noexcept { return {header_.ticks_per_second, header_.start_ticks, false}; }

  /// The threads whose state is all there.
  [[nodiscard]] uint32_t thread_count() const noexcept {
    uint32_t count = smaller(header_.threads_used, header_.shape.threads);
    while (count > 0 && !bytes_.holds(thread_offset(count), 0)) --count;
    return count;
  }

  /// False if the capture has no such site.
  bool find_site(uint32_t id, dsp_site* found) const {
    uint32_t address = 0;
    uint8_t sizes[2] = {};
    const uint32_t offset = layout_.names_offset + id * name_unit_bytes;
    if (id >= first_function_site) {
      const uint32_t index = id - first_function_site;
      if (index < header_.shape.functions) bytes_.read(layout_.functions_offset + index * sizeof address, address);
      if (address == 0) return false;
    } else if (!bytes_.read(offset, sizes) || sizes[0] + sizes[1] == 0 ||
               offset + 2 + sizes[0] + sizes[1] > layout_.functions_offset) {
      return false;
    }
    if (found == nullptr) return true;
    const text name = bytes_.part(offset + 2, sizes[0]);
    const text category = bytes_.part(offset + 2 + sizes[0], sizes[1]);
    *found = {{name.data, name.size}, {category.data, category.size}, address};
    return true;
  }

  /// The thread's name and open scopes. Returns how many events came before them; UINT64_MAX if it can't tell.
  uint64_t read_open_scopes(uint32_t index, dsp_thread& thread) {
    const lane& source = lane_of(index);
    record_reader reader({bytes_.data + capture_layout::ring_offset, bytes_.size - capture_layout::ring_offset});
    const bool whole = cut_->take({&source, capture_frame_count, capture_argument_slots}, reader);
    track_identity track;
    copy_slots(track.name_slots, source.name, track_name_slots);
    thread.key = index;
    thread.name = track.name().size != 0 ? std::string(track.name().data, track.name().size)
                                         : "thread " + std::to_string(index + 1);
    if (!whole) note_corruption(index, "the position");
    for (uint32_t level = 0; whole && level < cut_->open_count; ++level) {
      const open_frame& open = cut_->open[level];
      dsp_event event = event_of(open.meta, open.begin_ticks, open.begin_ticks);
      if (is_mark(event.kind) || event.depth != level || !is_sound(event)) {
        note_corruption(index, "an open scope");
        break;
      }
      if (!is_pass(event.kind)) keep_arguments(thread, event, {open.arguments, open.argument_count});
      thread.open.push_back(event);
    }
    return whole ? reader.events_before() : UINT64_MAX;
  }

  /// All that the thread has recorded since `progress`, which it advances.
  dsp_thread read_thread(uint32_t index, thread_progress& progress) {
    dsp_thread thread;
    const uint64_t recorded = read_open_scopes(index, thread);
    const std::vector<found_chunk> chunks = find_chunks(index, recorded);
    const uint64_t read_before = progress.events;
    for (size_t next = 0; next < chunks.size(); ++next) {
      const uint64_t until = next + 1 < chunks.size() ? chunks[next + 1].first_event : recorded;
      if (until > progress.events) read_chunk(chunks[next], until, thread, progress);
    }
    if (recorded != UINT64_MAX) progress.events = larger(progress.events, recorded);
    drop_stray_times(thread);
    const uint64_t missing = progress.events - read_before - thread.ended.size();
    if (missing != 0 && !wrapped_) note_corruption(index, "a record");
    const uint64_t dropped = larger(load_relaxed(lane_of(index).dropped), progress.dropped);
    thread.lost = believable(index, missing) + believable(index, dropped - progress.dropped);
    progress.dropped = dropped;
    read_loops(index, thread);
    return thread;
  }

 private:
  struct found_chunk {
    uint64_t first_event;
    uint64_t offset;
    uint32_t state;
  };

  [[nodiscard]] uint32_t thread_offset(uint32_t index) const noexcept {
    return capture_layout::threads_offset + index * layout_.thread_bytes;
  }
  [[nodiscard]] const lane& lane_of(uint32_t index) const noexcept {
    return at_offset<capture_thread>(bytes_.data, static_cast<intptr_t>(thread_offset(index)))->recorder;
  }
  [[nodiscard]] const chunk& chunk_from(uint64_t offset) const noexcept {
    return *at_offset<chunk>(bytes_.data, static_cast<intptr_t>(offset));
  }

  void note_corruption(uint32_t index, const char* part) {
    damage_.note(std::string(part) + " of thread " + std::to_string(index + 1) + " is corrupt");
  }

  uint64_t believable(uint32_t index, uint64_t lost) {
    if (lost >> 48U == 0) return lost;
    note_corruption(index, "a count");
    return 0;
  }

  static dsp_event event_of(uint32_t meta, uint64_t begin_ticks, uint64_t end_ticks) noexcept {
    dsp_event event;
    event.begin_ticks = begin_ticks;
    event.end_ticks = larger(begin_ticks, end_ticks);
    event.site_id = site_id_of(meta);
    event.depth = lane_view{nullptr, capture_frame_count, 0}.depth_of(meta);
    event.kind = kind_of(meta);
    return event;
  }

  [[nodiscard]] bool is_sound(const dsp_event& event) const {
    const bool known_kind =
        event.kind <= record_kind::invocation || (is_mark(event.kind) && event.kind < record_kind::loss);
    const bool has_number = event.value.type != value_type::padding && event.value.type <= value_type::double_precision;
    return known_kind && (event.kind <= record_kind::instant || has_number) && event.depth < capture_frame_count &&
           clock().holds(event.begin_ticks) && clock().holds(event.end_ticks) && find_site(event.site_id, nullptr);
  }

  static void keep_arguments(dsp_thread& thread, dsp_event& event, slot_range arguments) {
    event.first_argument = static_cast<uint32_t>(thread.arguments.size());
    event.argument_count = arguments.count;
    thread.arguments.insert(thread.arguments.end(), arguments.data, arguments.data + arguments.count);
  }

  /// The thread's chunks that begin before event `recorded`, oldest first.
  std::vector<found_chunk> find_chunks(uint32_t index, uint64_t recorded) {
    std::vector<found_chunk> found;
    for (uint64_t offset = layout_.chunks_offset; bytes_.holds(offset, offsetof(chunk, slots)); offset += chunk_bytes) {
      const chunk& candidate = chunk_from(offset);
      const uint32_t state = load_acquire(candidate.state);
      wrapped_ = wrapped_ || generation_of(state) > 1;
      if (load_acquire(candidate.writer) != writer_tag(state, index + 1)) continue;
      const uint64_t first_event = load_relaxed(candidate.first_event);
      if (first_event < recorded) found.push_back({first_event, offset, state});
    }
    std::sort(found.begin(), found.end(),
              [](const found_chunk& left, const found_chunk& right) { return left.first_event < right.first_event; });
    return found;
  }

  /// The chunk holds the events up to `until`, unless the chunk after it is missing.
  void read_chunk(const found_chunk& found, uint64_t until, dsp_thread& thread, thread_progress& progress) {
    slot slots[chunk_slots];
    const auto present =
        static_cast<uint32_t>(bytes_.part(found.offset + offsetof(chunk, slots), sizeof slots).size / sizeof(slot));
    copy_slots(slots, chunk_from(found.offset).slots, present);
    acquire_fence();
    if (generation_of(load_relaxed(chunk_from(found.offset).state)) != generation_of(found.state)) {
      wrapped_ = true;
      return;
    }
    std::vector<const slot*> records;
    for (uint32_t at = 0; at < present && records.size() < until - found.first_event; at += slots[at].tail) {
      if ((slots[at].meta & extended_bit) == 0 || slots[at].tail < 2 || slots[at].tail > present - at) break;
      records.push_back(slots + at);
    }
    const bool counted = records.size() == until - found.first_event;
    uint64_t latest_ticks = 0;
    for (size_t index = 0; index < records.size(); ++index) {
      const slot* const record = records[index];
      const bool mark = is_mark(kind_of(record->meta));
      dsp_event event = event_of(record->meta, record[0].wide, record[mark ? 0 : 1].wide);
      if (mark) event.value = {static_cast<value_type>(record[1].meta), record[1].wide};
      if (!mark) event.cycles = join_halves(record[1].tail, record[1].meta);
      // With no count to go by, the chunk's records end where older ones show through.
      if (!counted && (event.end_ticks < latest_ticks || !is_sound(event))) return;
      latest_ticks = event.end_ticks;
      if (found.first_event + index < progress.events) continue;
      progress.events = found.first_event + index + 1;
      if (!is_sound(event)) {
        note_corruption(thread.key, "a record");
        continue;
      }
      keep_arguments(thread, event, {record + 2, record->tail - 2});
      thread.ended.push_back(event);
    }
  }

  /// Events are recorded as they end. One that ends long after its neighbours would drag all later ones along.
  void drop_stray_times(dsp_thread& thread) {
    std::vector<dsp_event>& events = thread.ended;
    size_t kept = 0;
    for (size_t index = 0; index < events.size(); ++index) {
      const uint64_t next_ticks = index + 1 < events.size() ? events[index + 1].end_ticks : UINT64_MAX;
      if (events[index].end_ticks > next_ticks && (kept == 0 || events[kept - 1].end_ticks <= next_ticks)) {
        note_corruption(thread.key, "a time");
      } else {
        events[kept++] = events[index];
      }
    }
    events.resize(kept);
  }

  void read_loops(uint32_t index, dsp_thread& thread) {
    constexpr uint32_t first_node = sizeof(capture_thread) - offsetof(capture_thread, recorder);
    const uint32_t count = smaller(load_acquire(lane_of(index).loop_count), header_.shape.loop_nodes);
    for (uint32_t next = 0; next < count; ++next) {
      loop_node node{};
      bytes_.read(thread_offset(index) + sizeof(capture_thread) + next * sizeof node, node);
      const bool has_parent = node.parent > loop_node::repeated;
      const uint32_t parent = (node.parent - first_node) / uint32_t{sizeof node};
      if ((has_parent && parent >= next) || kind_of(node.meta) > record_kind::invocation ||
          !find_site(site_id_of(node.meta), nullptr)) {
        return note_corruption(index, "a loop's total");
      }
      if (has_parent) node.parent = parent + dsp_thread::first_loop_parent;
      thread.loops.push_back(node);
    }
  }

  capture_header header_;
  capture_layout layout_;
  byte_view bytes_;
  damage_report& damage_;
  std::vector<slot> aligned_;
  std::unique_ptr<lane_cut> cut_{new lane_cut};  // Not make_unique, which would zero all 150 KiB.
  bool wrapped_ = false;
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
