// All that a reader needs, as bytes and offsets: a process's memory as it runs, a copy of that, or a DSP's capture.
#pragma once

#include <tickline/image/site_names.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

constexpr uint32_t clock_limit = 256;
constexpr uint32_t os_clock_index = 0;
constexpr uint32_t native_clock_index = 1;
constexpr uint32_t note_limit = 64;
constexpr uint32_t loop_node_limit = 4096;

/// What ties a clock to the timeline. `first.ns` is 0 until the clock is used. The OS clock has only `latest`.
struct clock_pairs {
  uint64_t ticks_per_second;  // 0: the pairs give the rate.
  clock_anchor first;
  clock_anchor latest;  // Its `ns` is 0 while it changes.
  clock_anchor before_latest;
};

/// The process may be killed, or be read from outside, between any two of these stores.
inline void set_latest(clock_pairs& pairs, clock_anchor now) noexcept {
  store_relaxed(pairs.before_latest.ticks, pairs.latest.ticks);
  store_relaxed(pairs.before_latest.ns, pairs.latest.ns);
  store_release(pairs.latest.ns, 0);
  store_release(pairs.latest.ticks, now.ticks);
  store_release(pairs.latest.ns, now.ns);
}

/// What a loop's node had counted when the trace was cleared. One for each follows a process's loop table.
struct cleared_passes {
  uint64_t count;
  uint64_t total_ticks;
  uint64_t cycles;
};

/// A key and a value of the trace's own. Each ends at a zero, or with its array.
struct trace_note {
  char key[96];
  char value[512];
};

/// Starts a process's image. Offsets count from here.
struct image_header {
  ring chunks;
  uint64_t origin_ns;
  uint64_t boot_ahead_ns;           // From the timeline to the time since the machine started, sleep included.
  uint64_t dropped;                 // Events that reached no lane.
  uint64_t cleared_ns;              // When the program last cleared its trace; 0 if it never has.
  alignas(8) intptr_t newest_lane;  // A lane_link; 0 for none.
  alignas(8) intptr_t sites;        // A site_table.
  alignas(8) uint32_t process_id;
  uint32_t clock_count;
  uint32_t note_count;
  char program[260];
  clock_pairs clocks[clock_limit];
  trace_note notes[note_limit];
};

/// A process's lanes make a list, to which one is only ever added at the front.
struct lane_link {
  alignas(8) char stand_in[64];  // See lane_after_stand_in. A link lies a multiple of chunk_bytes from the ring.
  alignas(8) char host_bytes[32];
  alignas(8) intptr_t older;
  alignas(16) uint64_t cleared_events;  // So many of its first events are no part of the trace,
  uint64_t cleared_dropped;             // nor so many of those that it has dropped.
  alignas(64) lane recorder;            // Last, because its frames follow it.
};

template <size_t Size>
text text_in(const char (&padded)[Size]) noexcept {
  return {padded, text(padded, Size).find('\0')};
}

template <size_t Size>
TICKLINE_DETAIL_COLD void set_text(char (&padded)[Size], text value) noexcept {
  padded[copy_cut(padded, Size - 1, value)] = '\0';
}

/// Whether more than one in `parts` of the ring has been filled since its hand stood at `hand`.
inline bool has_filled(const ring& chunks, uint32_t hand, uint32_t parts) noexcept {
  const uint32_t count = larger(load_relaxed(chunks.chunk_count), 1U);
  return (load_relaxed(chunks.hand) + count - hand % count) % count > count / parts;
}

/// Depth 0 is outermost. A damaged record can give any depth up to depth_limit.
TICKLINE_DETAIL_INLINE uint32_t depth_in(uint32_t frame_count, uint32_t meta) noexcept {
  return (frame_count - 1 - (meta & frame_mask) / uint32_t{sizeof(frame)}) % depth_limit;
}

struct trace_image {
  /// `memory` starts with an image_header.
  static trace_image of_process(byte_view memory) noexcept {
    trace_image image{memory, depth_limit, host_argument_slots, loop_node_limit, {}, {}};
    const image_header* const header = image.header();
    if (header == nullptr) return image;
    if (memory.size == byte_view::unbounded) {
      image.sites = site_names(memory, &header->sites);
    } else if (const char* const table = memory.find<char>(header->sites)) {
      image.sites = site_names({table, memory.size - static_cast<size_t>(header->sites)});
    }
    return image;
  }

  /// `shape` is within its limits.
  static trace_image of_capture(byte_view memory, const capture_shape& shape, uint32_t version) noexcept {
    const capture_layout layout(shape);
    const auto part = [&](uint64_t begin, uint64_t end) {
      const text found = memory.part(begin, end - begin);
      return byte_view{found.data, found.size};
    };
    const site_names sites(part(layout.names_offset, layout.functions_offset),
                           part(layout.functions_offset, layout.lwp_offset), version);
    return {part(capture_layout::ring_offset, layout.bytes),
            capture_frame_count,
            capture_argument_slots,
            shape.loop_nodes,
            sites,
            shape};
  }

  [[nodiscard]] bool is_capture() const noexcept { return capture.threads != 0; }

  /// The spare bytes before a frame's arguments.
  [[nodiscard]] size_t argument_lead() const noexcept { return is_capture() ? 0 : lead_bytes; }

  /// Null for a capture, and if the bytes are too few.
  [[nodiscard]] const image_header* header() const noexcept {
    return is_capture() ? nullptr : bytes.find<image_header>(0);
  }

  /// Null unless the lane is there with all that follows it.
  [[nodiscard]] const lane* lane_at(intptr_t offset) const noexcept {
    return bytes.find<lane>(offset, lane_bytes(frame_count, argument_capacity) + loop_table_bytes(capture.loop_nodes));
  }

  byte_view bytes;  // From the ring on.
  uint32_t frame_count;
  uint32_t argument_capacity;
  uint32_t loop_capacity;
  site_names sites;
  capture_shape capture;                // All zeros for a process.
  uintptr_t offset_mask = UINTPTR_MAX;  // A 32-bit process leaves out the high half of a negative offset.
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
