// The public functions, and the part of the host's backend that is inlined into every scope.
#pragma once

#include <tickline/core/backend.hpp>
#include <tickline/host/options.hpp>

#if !TICKLINE_DETAIL_HOST
#elif defined(__MINGW64__) && defined(__x86_64__) && !defined(__clang__)
#include <tickline/host/platform/mingw_thread_slot.hpp>
#else
#include <tickline/host/platform/thread_slot.hpp>
#endif

namespace tickline::TICKLINE_DETAIL_RELEASE {
namespace detail {

class summary_rows;
using report_consumer = void (*)(void* context, summary_rows& made);

TICKLINE_DETAIL_LOCAL result apply_options(const options& given) noexcept;
TICKLINE_DETAIL_LOCAL result dump_to(text path) noexcept;
TICKLINE_DETAIL_LOCAL result summarize_to(text target, text filter, report_consumer consume, void* context) noexcept;
TICKLINE_DETAIL_LOCAL bool finish_trace() noexcept;
TICKLINE_DETAIL_LOCAL void switch_recording(bool enabled) noexcept;
TICKLINE_DETAIL_LOCAL void name_thread(text name) noexcept;
TICKLINE_DETAIL_LOCAL void clear_trace() noexcept;

}  // namespace detail

// Files that are built with and without TICKLINE_DISABLE can be linked together.
#ifdef TICKLINE_DISABLE
inline namespace disabled {

inline result configure(const options& /*unused*/) noexcept { return {}; }
inline result dump(detail::text /*path*/) noexcept { return detail::failure("built with TICKLINE_DISABLE"); }
inline void set_enabled(bool /*enabled*/) noexcept {}
inline void clear() noexcept {}
inline void set_thread_name(detail::text /*name*/) noexcept {}

}  // namespace disabled
#else

/// Applies the fields that are assigned, at any time. If one is refused, the result says why and none is applied.
///
///     tickline::options options;
///     options.stream = true;
///     tickline::configure(options);
TICKLINE_DETAIL_INLINE result configure(const options& given) noexcept { return detail::apply_options(given); }

/// Writes what the ring holds now. Recording goes on.
///
///     if (latency_ms > 100) tickline::dump("slow-%p.json");
TICKLINE_DETAIL_INLINE result dump(detail::text path) noexcept { return detail::dump_to(path); }

/// Starts or stops recording on all threads. A scope that is open is recorded whole, or not at all.
///
///     tickline::set_enabled(false);
///     warm_up();
///     tickline::set_enabled(true);
TICKLINE_DETAIL_INLINE void set_enabled(bool enabled) noexcept { detail::switch_recording(enabled); }

/// Drops what all threads have recorded so far, from the trace and from the totals. A scope that is open begins anew.
/// What a stream has written already stays in its file.
///
///     warm_up();
///     tickline::clear();
TICKLINE_DETAIL_INLINE void clear() noexcept { detail::clear_trace(); }

/// Names the calling thread's track. The name is copied.
///
///     tickline::set_thread_name("worker " + std::to_string(index));
TICKLINE_DETAIL_INLINE void set_thread_name(detail::text name) noexcept { detail::name_thread(name); }

#endif

}  // namespace tickline::TICKLINE_DETAIL_RELEASE
