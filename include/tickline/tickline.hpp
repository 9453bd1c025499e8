// Tickline: wrap code in scope macros, and find a Chrome trace at exit. docs/instrument.md is the reference.
//
//     void decode(const std::string& file) {
//       TICKLINE_FUNCTION();
//       TICKLINE_SCOPE("read", "file", file);
//     }
#ifndef TICKLINE_DETAIL_INCLUDED

#include <tickline/core/config.hpp>

// -finstrument-functions must not reach the recorder, and the DSP's hooks have no time to sort its calls out.
#if TICKLINE_DETAIL_DSP
#pragma clang attribute push(__attribute__((no_instrument_function)), apply_to = function)
#endif

#include <tickline/core/macros.hpp>
#include <tickline/core/profile_macros.hpp>

#if TICKLINE_DETAIL_DSP
#include <tickline/hexagon/dsp/api.hpp>
#pragma clang attribute pop
#else
#include <tickline/clock/default.hpp>
#include <tickline/host/api.hpp>
#if !defined(TICKLINE_DISABLE) && !defined(TICKLINE_SEPARATE_RUNTIME) && !defined(TICKLINE_DETAIL_LINKS_RUNTIME)
#include <tickline/host/runtime.hpp>
#endif
#endif
#define TICKLINE_DETAIL_INCLUDED
#endif

// Outside the guard, because a precompiled header or a unity build may have included this file before the define.
#if defined(TICKLINE_IMPLEMENTATION) && !defined(TICKLINE_DISABLE) && !TICKLINE_DETAIL_DSP
#include <tickline/host/implementation.hpp>
#endif
