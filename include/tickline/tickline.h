// Tickline for C11, and plain functions for other languages. docs/languages.md is the manual. Compile
// tickline/runtime.cpp beside the files that include this; the CMake target does that.
//
//     void decode(const char* file) {
//       TICKLINE_FUNCTION();
//       TICKLINE_SCOPE("read", "file", file);
//     }
#pragma once

#include <tickline/c/types.h>

// In C++17 the macros are those of tickline.hpp, and a file may include both headers.
#if TICKLINE_DETAIL_C_IN_CXX17
extern "C++" {
#include <tickline/tickline.hpp>
}
#endif

#include <tickline/c/macros.h>

#ifdef TICKLINE_DISABLE
#if TICKLINE_DETAIL_C_GNU
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"
#endif
#define TICKLINE_DETAIL_API static inline
#define TICKLINE_DETAIL_OR(result) \
  { return result; }
#else
#define TICKLINE_DETAIL_API TICKLINE_DETAIL_C_EXPORTED
#define TICKLINE_DETAIL_OR(result) TICKLINE_DETAIL_C_NOEXCEPT;
#endif

// NOLINTBEGIN(misc-unused-parameters,modernize-*): this is C, and under TICKLINE_DISABLE the functions are empty.
// clang-format off
// Each TICKLINE_DETAIL_OR gives a function's result under TICKLINE_DISABLE. All text is copied. `arguments` may be null
// if `count` is 0.

/// Begins a span on the calling thread. Returns 0 if it is not recorded.
///
///     tickline_span span = tickline_begin(node->name);
///     compute(node);
///     tickline_end(span);
TICKLINE_DETAIL_API tickline_span tickline_begin(const char* name) TICKLINE_DETAIL_OR(0)

/// The same with arguments.
///
///     tickline_span span = tickline_begin_span(node->name, TICKLINE_ARGUMENTS("rows", rows));
TICKLINE_DETAIL_API tickline_span tickline_begin_span(const char* name, const tickline_argument* arguments,
                                                      size_t count) TICKLINE_DETAIL_OR(0)

/// A span whose time is not work.
TICKLINE_DETAIL_API tickline_span tickline_begin_wait(const char* name, const tickline_argument* arguments,
                                                      size_t count) TICKLINE_DETAIL_OR(0)

/// One run of a pipeline. Inside it, tickline_current_invocation() gives its token.
TICKLINE_DETAIL_API tickline_span tickline_begin_invocation(const char* name, const tickline_argument* arguments,
                                                            size_t count) TICKLINE_DETAIL_OR(0)

/// This thread works for the token's invocation until the span ends; with 0, for none.
TICKLINE_DETAIL_API tickline_span tickline_adopt(uint64_t token) TICKLINE_DETAIL_OR(0)

/// Ends the calling thread's innermost span, from any function. With 0 it does nothing.
TICKLINE_DETAIL_API void tickline_end(tickline_span span) TICKLINE_DETAIL_OR()

/// The token that the calling thread works for, or 0.
TICKLINE_DETAIL_API uint64_t tickline_current_invocation(void) TICKLINE_DETAIL_OR(0)

/// A mark on this thread's track.
TICKLINE_DETAIL_API void tickline_instant(const char* name, const tickline_argument* arguments,
                                          size_t count) TICKLINE_DETAIL_OR()

/// A plotted value.
TICKLINE_DETAIL_API void tickline_counter(const char* name, double value) TICKLINE_DETAIL_OR()

/// An arrow to the span around tickline_flow_in, from the span around the latest tickline_flow_out with that id.
TICKLINE_DETAIL_API void tickline_flow_out(uint64_t id) TICKLINE_DETAIL_OR()
TICKLINE_DETAIL_API void tickline_flow_in(uint64_t id) TICKLINE_DETAIL_OR()

/// Names the calling thread's track.
TICKLINE_DETAIL_API void tickline_set_thread_name(const char* name) TICKLINE_DETAIL_OR()

/// Starts or, with 0, stops recording on all threads.
TICKLINE_DETAIL_API void tickline_set_enabled(int enabled) TICKLINE_DETAIL_OR()

#if TICKLINE_DETAIL_DSP

/// As tickline::hexagon::start() with the default options. `flush` may be null. Returns 0, or -1 if it is refused.
TICKLINE_DETAIL_API int tickline_hexagon_start(void* buffer, size_t bytes,
                                               void (*flush)(void* bytes, size_t size)) TICKLINE_DETAIL_OR(0)
TICKLINE_DETAIL_API void tickline_hexagon_flush(void) TICKLINE_DETAIL_OR()
TICKLINE_DETAIL_API void tickline_hexagon_stop(void) TICKLINE_DETAIL_OR()

#else

/// A span that may end on another thread. The name and the id pair its ends.
TICKLINE_DETAIL_API void tickline_async_begin(const char* name, uint64_t id) TICKLINE_DETAIL_OR()
TICKLINE_DETAIL_API void tickline_async_end(const char* name, uint64_t id) TICKLINE_DETAIL_OR()

/// A span that has ended already, as tickline::add_span() describes it. The times are those of tickline_now_ns().
TICKLINE_DETAIL_API void tickline_add_span(const char* name, uint64_t begin_ns, uint64_t end_ns,
                                           const tickline_argument* arguments, size_t count) TICKLINE_DETAIL_OR()

/// Sets a field of tickline::options, to a value as its environment variable takes it. Returns 0, or -1 after a line
/// on stderr.
///
///     tickline_configure("buffer_mb", "8");
TICKLINE_DETAIL_API int tickline_configure(const char* option, const char* value) TICKLINE_DETAIL_OR(0)

/// Writes what the ring holds now. Returns 0, or -1 after a line on stderr.
TICKLINE_DETAIL_API int tickline_dump(const char* path) TICKLINE_DETAIL_OR(-1)

/// Drops all that has been recorded so far, as tickline::clear() does.
TICKLINE_DETAIL_API void tickline_clear(void) TICKLINE_DETAIL_OR()

// A device's track, as tickline::device_track of <tickline/device.hpp> describes it. A null track is ignored.

/// The host's clock: tickline::os_clock::now().
TICKLINE_DETAIL_API uint64_t tickline_now_ns(void) TICKLINE_DETAIL_OR(0)

/// With a null `category` it is "gpu".
TICKLINE_DETAIL_API tickline_device_track* tickline_device_track_create(const char* name, double ticks_per_second,
                                                                        const char* category) TICKLINE_DETAIL_OR(NULL)
TICKLINE_DETAIL_API void tickline_device_track_destroy(tickline_device_track* track) TICKLINE_DETAIL_OR()

/// Fills `call`, just before work is sent to the device.
TICKLINE_DETAIL_API void tickline_device_track_call(tickline_device_track* track,
                                                    tickline_device_call* call) TICKLINE_DETAIL_OR()

/// The device's counter showed `ticks` at some moment between these two times.
TICKLINE_DETAIL_API void tickline_device_track_align(tickline_device_track* track, uint64_t ticks, uint64_t earliest_ns,
                                                     uint64_t latest_ns) TICKLINE_DETAIL_OR()

/// Adds a span that has finished. `call` may be null.
TICKLINE_DETAIL_API void tickline_device_track_add(tickline_device_track* track, const tickline_device_call* call,
                                                   const char* name, uint64_t begin_ticks, uint64_t end_ticks,
                                                   const tickline_argument* arguments,
                                                   size_t count) TICKLINE_DETAIL_OR()
TICKLINE_DETAIL_API void tickline_device_track_flush(tickline_device_track* track) TICKLINE_DETAIL_OR()

#endif
// clang-format on
// NOLINTEND(misc-unused-parameters,modernize-*)

#if defined(TICKLINE_DISABLE) && TICKLINE_DETAIL_C_GNU
#pragma GCC diagnostic pop
#endif
