// The public functions on the DSP. docs/devices.md is the manual.
#pragma once

#include <tickline/clock/hexagon.hpp>
#include <tickline/core/macros.hpp>
#include <tickline/hexagon/dsp/backend.hpp>
#include <tickline/hexagon/dsp/bare_values.hpp>
#include <tickline/hexagon/dsp/loop_guard.hpp>

#if __clang_major__ >= 11
#define TICKLINE_DETAIL_COPY_INLINE __builtin_memcpy_inline
#else
#define TICKLINE_DETAIL_COPY_INLINE copy_bytes  // Hexagon tools 8.4 are Clang 10.
#endif

namespace tickline::TICKLINE_DETAIL_RELEASE {
namespace hexagon {

/// How start() divides the buffer. What is left holds the events, the oldest of which go when it is full.
///
///     tickline::hexagon::options options;
///     options.threads = 4;
struct options {
  uint32_t threads = 8;        ///< At most 32. Events of further threads are counted as lost.
  uint32_t name_bytes = 8192;  ///< For the names of all call sites; a multiple of 8.
  uint32_t loop_nodes = 32;   ///< For each thread: one for each TICKLINE_LOOP and each span around one. A power of two.
  uint32_t functions = 1024;  ///< How many functions -finstrument-functions can tell apart. A power of two.
  uint32_t lwp_ids = 0;       ///< For <tickline/lwp_handler.hpp>: one more than the highest id. TVM's own is 5000.
  uint32_t lwp_spans = 4096;  ///< How many of the handler's spans each thread keeps for the timeline,
  uint32_t lwp_spans_per_id = 256;                    ///< and how many of one id. The totals cover every pass.
  void (*flush)(void* bytes, size_t size) = nullptr;  ///< Writes the data cache back; flush() and stop() call it.
};

/// Makes all that has been recorded visible to the host, through options::flush. Call it before a call returns.
///
///     { TICKLINE_SCOPE("blur"); blur(); }
///     tickline::hexagon::flush();
TICKLINE_DETAIL_INLINE void flush() noexcept {
  const detail::dsp_state& state = detail::tickline_anchor;
  if (state.flush != nullptr) state.flush(state.capture, state.capture_bytes);
}

}  // namespace hexagon

namespace detail {

TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_NOINLINE inline void clear_words(void* first, uint32_t bytes) noexcept {
  // Volatile, or the compiler would call a memset that may not be there.
  auto* const words = static_cast<volatile any_word*>(first);
  TICKLINE_DETAIL_ROLLED
  for (uint32_t index = 0; index < bytes / sizeof(uint64_t); ++index) words[index] = 0;
}

TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_NOINLINE inline void stop_capture() noexcept {
  hexagon::flush();
  clear_words(&tickline_anchor, sizeof tickline_anchor);
  reset_sites(true);
}

TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_NOINLINE inline bool start_capture(void* buffer, size_t bytes,
                                                                         const hexagon::options& given,
                                                                         const clock_source& clock,
                                                                         uint64_t (*cycles)()) noexcept {
  capture_shape shape{
      given.threads, given.loop_nodes, given.name_bytes, given.functions, given.lwp_ids, given.lwp_spans, 0};
  capture_layout layout(shape);
  bytes = smaller(bytes, size_t{capture_byte_limit});
  if (tickline_anchor.capture != nullptr || buffer == nullptr || reinterpret_cast<uintptr_t>(buffer) % 8 != 0 ||
      !within_limits(shape) || bytes < layout.chunks_offset + shape.threads * chunk_bytes) {
    return false;
  }
  // Keys and sources lie among the names. They get the padding before the chunks, and more if the buffer can spare it.
  const uint32_t spare_bytes = (bytes - layout.chunks_offset - shape.threads * chunk_bytes) / 8;
  const uint32_t padding_bytes = layout.chunks_offset - layout.lwp_offset - shape.threads * layout.lwp_thread_bytes;
  const uint32_t more_bytes = smaller(spare_bytes, 3 * shape.name_bytes) / chunk_bytes * chunk_bytes;
  shape.name_bytes = smaller(shape.name_bytes + padding_bytes + more_bytes, first_function_site * name_unit_bytes);
  const capture_layout layout_with_keys(shape);
  TICKLINE_DETAIL_COPY_INLINE(&layout, &layout_with_keys, sizeof layout);
  shape.chunks = (bytes - layout.chunks_offset) / chunk_bytes;
  clear_words(buffer, layout.chunks_offset);
  chunk* const chunks = at_offset<chunk>(buffer, static_cast<intptr_t>(layout.chunks_offset));
  TICKLINE_DETAIL_ROLLED
  for (uint32_t index = 0; index < shape.chunks; ++index) clear_words(chunks + index, offsetof(chunk, records));
  ring& events = *at_offset<ring>(buffer, capture_layout::ring_offset);
  events.extents[0].offset = offset_between(&events, chunks);
  events.extents[0].chunk_count = shape.chunks;
  events.chunk_count = shape.chunks;

  auto* const capture = static_cast<capture_header*>(buffer);
  capture->version = capture_version;
  capture->serial = ++this_dsp_module.serial;
  capture->ticks_per_second = clock.ticks_per_second;
  capture->start_ticks = clock.now();
  TICKLINE_DETAIL_COPY_INLINE(&capture->shape, &shape, sizeof shape);  // An assignment could call memcpy.
  capture->anchor_address = reinterpret_cast<uintptr_t>(&tickline_anchor);
  // Above the host's tokens, below 2^53, and unlike those of most other captures.
  const uint32_t token_range = (low_half(capture->start_ticks) ^ capture->anchor_address) + capture->serial;
  events.last_invocation = join_halves(0x100000U | (token_range & 0xFFFFFU), 0);
  capture->name_bytes_used = name_unit_bytes;  // Id 0 stays empty.
  // After a tick, a time that still equals start_ticks can only come from a clock that stands still.
  for (int reads = 0; reads < 1000 && clock.now() == capture->start_ticks; ++reads) {
  }
  store_release(capture->magic, capture_magic);

  dsp_state& state = tickline_anchor;
  state.capture_bytes = layout.chunks_offset + shape.chunks * chunk_bytes;
  state.thread_bytes = layout.thread_bytes;
  state.name_bytes = given.name_bytes;
  state.name_bytes_used = name_unit_bytes;
  state.names = at_offset<char>(buffer, static_cast<intptr_t>(layout.names_offset));
  state.functions = at_offset<uint32_t>(buffer, static_cast<intptr_t>(layout.functions_offset));
  state.function_count = shape.functions;
  state.now = clock.now;
  state.cycles = cycles;
  state.flush = given.flush;
  state.lwp.ids = shape.lwp_ids;
  state.lwp.spans_per_id = given.lwp_spans_per_id;
  state.lwp.thread_bytes = layout.lwp_thread_bytes;
  state.lwp.threads = shape.lwp_ids != 0 ? shape.threads : 0;
  state.lwp.first_thread = at_offset<lwp_thread>(buffer, static_cast<intptr_t>(layout.lwp_offset));
  store_release(state.lwp.capture, capture);
  store_release(state.capture, capture);
  reset_sites(true);
  return true;
}

}  // namespace detail

namespace hexagon {

/// Starts a capture in `buffer`, which is 8-byte aligned and stays valid until stop(). Returns false if it is too small
/// for the options, if an option is past its limit, or if a capture is running. 128 KiB suit the default options.
///
///     if (!tickline::hexagon::start(buffer, bytes)) return AEE_EBADPARM;
template <class Clock = TICKLINE_CLOCK>
TICKLINE_DETAIL_INLINE bool start(void* buffer, size_t bytes, const options& given = {}) noexcept {
  static_assert(Clock::ticks_per_second != 0, "Tickline: a clock on the DSP must state its ticks_per_second");
  return detail::start_capture(buffer, bytes, given, detail::clock_traits<Clock>::source(),
                               &detail::cycle_counter<Clock>::read);
}

/// Flushes the capture and lets go of its buffer. No thread may be inside a scope or a function that lwp_handler times.
///
///     tickline::hexagon::stop();
TICKLINE_DETAIL_INLINE void stop() noexcept { detail::stop_capture(); }

}  // namespace hexagon

/// Starts or stops recording on all of the DSP's threads. A scope that is open is recorded whole, or not at all.
///
///     tickline::set_enabled(false);
TICKLINE_DETAIL_LOCAL inline void set_enabled(bool enabled) noexcept {
  detail::dsp_state& state = detail::tickline_anchor;
  if (!detail::replace(detail::this_dsp_module.paused, enabled ? 1 : 0, enabled ? 0 : 1)) return;
  if (state.now != nullptr) state.resumed_ticks = state.now();
  detail::reset_sites(false);
}

/// Names the calling thread's track in the capture that is running. The name is copied.
///
///     tickline::set_thread_name("hvx 0");
TICKLINE_DETAIL_LOCAL inline void set_thread_name(detail::text name) noexcept {
  detail::lane* owner = &detail::current_lane();
  if (owner == &detail::unattached_lane) owner = detail::attach_lane();
  if (owner != nullptr) detail::set_track_name(*owner, name);
}

}  // namespace tickline::TICKLINE_DETAIL_RELEASE
