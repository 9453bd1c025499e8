// The capture: the buffer that a DSP records into and a host reads. docs/internals/formats.md describes versions 1 and
// 2, which every later release must read. If an assertion at the end of this file fails, the shared layout that it
// names has changed: raise capture_version, and give the importer its own copy of the old layout.
#pragma once

#include <tickline/core/loop_table.hpp>
#include <tickline/image/site_texts.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

constexpr uint64_t capture_magic = 0x0A5053444B434954;  // "TICKDSP\n"
constexpr uint32_t capture_version = 2;
constexpr uint32_t capture_byte_limit = uint32_t{256} << 20U;
constexpr uint32_t capture_thread_limit = 32;
constexpr uint32_t capture_frame_count = 128;
constexpr uint32_t capture_argument_slots = 128;
constexpr uint32_t capture_loop_limit = 4096;
constexpr uint32_t lwp_id_limit = uint32_t{1} << 20U;
constexpr uint64_t utimer_ticks_per_second = 19'200'000;

/// A site's id is where its name lies, in these units. There: the sizes of its site_texts, and those texts.
constexpr uint32_t name_unit_bytes = 8;
/// From this id on, a site is a function: an index into a table of addresses.
constexpr uint32_t first_function_site = site_limit / 2;

/// The sizes from which every offset follows.
struct capture_shape {
  uint32_t threads;
  uint32_t loop_nodes;
  uint32_t name_bytes;
  uint32_t functions;
  uint32_t lwp_ids;  // 0: there is no section for lwp_handler.
  uint32_t lwp_spans;
  uint32_t chunks;
};

struct capture_header {
  uint64_t magic;
  uint32_t version;
  uint32_t serial;  // Tells apart the captures that one module starts.
  uint64_t ticks_per_second;
  uint64_t start_ticks;
  capture_shape shape;
  uint32_t anchor_address;  // Where the symbol tickline_anchor was loaded.
  uint32_t threads_used;
  uint32_t name_bytes_used;
  uint32_t lwp_threads_used;
  uint32_t lwp_unrecorded;  // Not 0 once the handler has been called on a thread for which there was no room.
  uint64_t dropped;         // Events that had no thread or no name.
  uint64_t reserved[5];
};

/// What a frame has no room for. It lies a fixed distance before its frame.
struct frame_annex {
  uint64_t begin_cycles;
  uint32_t function;          // The address of the instrumented function whose frame this is, or 0.
  uint32_t unrecorded_calls;  // Instrumented calls that are open inside it and have no frame.
};

/// Followed by its loop_node table.
struct capture_thread {
  frame_annex annexes[capture_frame_count];
  lane recorder;
  frame frames[capture_frame_count];
  slot arguments[capture_argument_slots];
};

/// Followed by an lwp_totals for each id, then the lwp_span log.
struct lwp_thread {
  uint32_t cursor;  // From the lwp_thread to the next free lwp_span.
  uint32_t limit;
  uint32_t innermost;  // The open id plus one, or 0.
  uint32_t thread_pointer;
  uint64_t calls_out_of_range;
};

struct lwp_totals {
  uint64_t count;
  uint64_t cycles;
  uint64_t begin_cycles;
  uint32_t parent;  // Its id plus one, or 0.
  uint32_t begin_address;
  uint32_t end_address;
  uint32_t open;  // 0: closed. 1: open. Otherwise open, and the offset of its lwp_span.
};

/// Written when the pass begins, and completed when it ends.
struct lwp_span {
  uint64_t begin_cycles;
  uint64_t begin_ticks;
  uint64_t end_cycles;
  uint64_t end_ticks;
  uint32_t id;
  uint32_t end_cursor;  // The log's cursor at its end, so the spans before that are inside it; 0 while it is open.
};

/// Offsets from the start of the capture. Within the limits above, nothing here overflows.
struct capture_layout {
  static constexpr uint32_t ring_offset = sizeof(capture_header);
  static constexpr uint32_t threads_offset = 384;

  TICKLINE_DETAIL_INLINE explicit constexpr capture_layout(const capture_shape& shape) noexcept
      : thread_bytes(uint32_t{sizeof(capture_thread)} + shape.loop_nodes * uint32_t{sizeof(loop_node)}),
        names_offset(threads_offset + shape.threads * thread_bytes),
        functions_offset(names_offset + shape.name_bytes),
        lwp_offset(functions_offset + shape.functions * uint32_t{sizeof(uint32_t)}),
        lwp_log_offset(uint32_t{sizeof(lwp_thread)} + shape.lwp_ids * uint32_t{sizeof(lwp_totals)}),
        lwp_thread_bytes(shape.lwp_ids != 0 ? lwp_log_offset + shape.lwp_spans * uint32_t{sizeof(lwp_span)} : 0),
        chunks_offset(ring_offset + ((lwp_offset + shape.threads * lwp_thread_bytes - ring_offset - 1) | 0xFFFU) + 1),
        bytes(chunks_offset + uint64_t{shape.chunks} * chunk_bytes) {}

  uint32_t thread_bytes;
  uint32_t names_offset;
  uint32_t functions_offset;
  uint32_t lwp_offset;
  uint32_t lwp_log_offset;  // From an lwp_thread.
  uint32_t lwp_thread_bytes;
  uint32_t chunks_offset;
  uint64_t bytes;
};

TICKLINE_DETAIL_INLINE constexpr bool within_limits(const capture_shape& shape) noexcept {
  const uint32_t stray_bits = (shape.loop_nodes & (shape.loop_nodes - 1)) | (shape.functions & (shape.functions - 1)) |
                              shape.functions % 2 | shape.name_bytes % name_unit_bytes;
  return stray_bits == 0 && shape.threads - 1 < capture_thread_limit && shape.loop_nodes <= capture_loop_limit &&
         shape.name_bytes <= first_function_site * name_unit_bytes && shape.functions <= first_function_site &&
         shape.lwp_ids <= lwp_id_limit && shape.lwp_spans <= lwp_id_limit;
}

/// From the ring to a thread's lane.
constexpr intptr_t capture_lane_offset(const capture_shape& shape, uint32_t index) noexcept {
  const uint32_t thread_offset = capture_layout::threads_offset + index * capture_layout(shape).thread_bytes;
  return static_cast<intptr_t>(thread_offset + offsetof(capture_thread, recorder) - capture_layout::ring_offset);
}

constexpr intptr_t annex_offset = -intptr_t{offsetof(capture_thread, frames)};

TICKLINE_DETAIL_INLINE frame_annex& annex_of(const frame& open) noexcept {
  return *at_offset<frame_annex>(&open, annex_offset);
}

static_assert(sizeof(capture_header) == 128 && offsetof(capture_header, shape) == 32 &&
              offsetof(capture_header, anchor_address) == 60 && offsetof(capture_header, dropped) == 80);
static_assert(capture_layout::ring_offset + sizeof(ring) <= capture_layout::threads_offset);
static_assert(sizeof(lwp_thread) == 24 && sizeof(lwp_totals) == 40 && sizeof(lwp_span) == 40);
static_assert(sizeof(frame_annex) == sizeof(frame) &&
                  offsetof(capture_thread, frames) == offsetof(capture_thread, recorder) + sizeof(lane) &&
                  offsetof(capture_thread, frames) == 2784 && sizeof(capture_thread) == 6880,
              "a capture: a thread");
static_assert(offsetof(slot, meta) == 8 && offsetof(slot, tail) == 12 && kind_mask == 0xF && frame_mask == 0x3FF0 &&
                  site_shift == 14 && extended_bit == 0x80000000,
              "a capture: a slot");
static_assert(offsetof(frame, begin_high) == 4 && offsetof(frame, meta) == 8 && offsetof(frame, arguments) == 12 &&
                  flipped_bit == 0x80000000,
              "a capture: a frame");
static_assert(offsetof(lane, cursor) == 0 && offsetof(lane, top) == 24 && offsetof(lane, dropped) == 48 &&
                  offsetof(lane, track) == 64 && offsetof(lane, os_thread_id) == 68 && offsetof(lane, name) == 72 &&
                  track_name_slots == 8 && offsetof(lane, loop_count) == 208 && lane::busy == -1,
              "a capture: a lane");
static_assert(sizeof(loop_node) == 72 && offsetof(loop_node, parent) == 4 && offsetof(loop_node, name_hash) == 16 &&
                  offsetof(loop_node, count) == 32 && offsetof(loop_node, total_ticks) == 40 &&
                  offsetof(loop_node, least_ticks) == 48 && offsetof(loop_node, most_ticks) == 56 &&
                  offsetof(loop_node, cycles) == 64 && loop_node::root == 0 && loop_node::unplaced == 1 &&
                  loop_node::repeated == 2,
              "a capture: a loop's node");
static_assert(chunk_bytes == 4096 && offsetof(chunk, previous_generation) == 4 &&
                  offsetof(chunk, previous_used_slots) == 8 && offsetof(chunk, writer) == 12 &&
                  offsetof(chunk, previous_offset) == 16 && offsetof(chunk, first_event) == 24 &&
                  generation_of(7) == 3 && writer_tag(7, 2) == 0x302,
              "a capture: a chunk");

/// Whether the enumerators count up from `first`.
template <class... Enumerators>
constexpr bool numbered_from(uint32_t first, Enumerators... enumerators) noexcept {
  return ((static_cast<uint32_t>(enumerators) == first++) && ...);
}
static_assert(numbered_from(0, record_kind::span, record_kind::hidden_span, record_kind::pass, record_kind::hidden_pass,
                            record_kind::wait, record_kind::invocation) &&
                  numbered_from(8, record_kind::instant, record_kind::counter, record_kind::async_begin,
                                record_kind::async_end, record_kind::flow_out, record_kind::flow_in),
              "a capture: the kinds of record");
static_assert(numbered_from(0, value_type::padding, value_type::signed_integer, value_type::unsigned_integer,
                            value_type::boolean, value_type::single_precision, value_type::double_precision,
                            value_type::invocation, value_type::metric, value_type::missing_metric, value_type::address,
                            value_type::heap_change, value_type::string, value_type::name, value_type::pointer) &&
                  numbered_from(0x20, value_type::first_range),
              "a capture: the types of argument");

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
