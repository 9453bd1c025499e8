// Traces every function that is compiled with -finstrument-functions. Include it in the executable; with
// TICKLINE_SEPARATE_RUNTIME, in the file that holds the runtime.
//
//     cc -O2 -finstrument-functions -c library.c && c++ -O2 main.cpp library.o
#pragma once

#include <tickline/tickline.hpp>

#if TICKLINE_DETAIL_DSP
#include <tickline/hexagon/dsp/function_hooks.hpp>
#elif defined(TICKLINE_DISABLE)

// Not every C library has hooks of its own.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" __attribute__((used, no_instrument_function)) inline void __cyg_profile_func_enter(void*, void*) {}
extern "C" __attribute__((used, no_instrument_function)) inline void __cyg_profile_func_exit(void*, void*) {}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace tickline::TICKLINE_DETAIL_RELEASE {
inline namespace disabled {
inline result filter_functions(detail::text /*filter*/) noexcept { return {}; }
}  // namespace disabled
}  // namespace tickline::TICKLINE_DETAIL_RELEASE

#else

#ifndef __linux__
#error "Tickline: automatic function tracing needs Linux or Android; define TICKLINE_DISABLE to build without it"
#endif

namespace tickline::TICKLINE_DETAIL_RELEASE {
namespace detail {

TICKLINE_DETAIL_LOCAL result set_function_filter(text list) noexcept;

// The C library has hooks that do nothing. This makes it a link error if no file has compiled the real ones.
__attribute__((used)) static constexpr auto* function_hooks_are_linked = &set_function_filter;

}  // namespace detail

/// Replaces TICKLINE_FUNCTIONS: which calls are recorded, by depth, by least duration and by name.
///
///     tickline::filter_functions("max_depth=6,min_ns=500,-std::*");
TICKLINE_DETAIL_INLINE result filter_functions(detail::text filter) noexcept {
  return detail::set_function_filter(filter);
}

}  // namespace tickline::TICKLINE_DETAIL_RELEASE

#if !defined(TICKLINE_SEPARATE_RUNTIME) || defined(TICKLINE_IMPLEMENTATION)
#include <tickline/functions/hooks.hpp>
#endif

#endif
