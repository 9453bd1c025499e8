// The runtime, for files that hold only the macros, and the functions of tickline.h. The CMake target adds this file to
// whatever links it.
#include <tickline/tickline.hpp>

#ifdef TICKLINE_DISABLE
#elif !TICKLINE_DETAIL_DSP
#include <tickline/c/host_functions.hpp>
#include <tickline/host/implementation.hpp>
// A DSP's module gets this code only if it asks: its other files may have chosen a clock or a thread id that this one
// doesn't know of.
#elif !defined(TICKLINE_DETAIL_LINKS_RUNTIME) || defined(TICKLINE_IMPLEMENTATION)
#pragma clang attribute push(__attribute__((no_instrument_function)), apply_to = function)
#include <tickline/c/functions.hpp>
#pragma clang attribute pop
#endif
