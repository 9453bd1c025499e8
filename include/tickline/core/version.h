// The version and the target, for C as well as C++.
#pragma once

#include <stddef.h>  // The C names: a freestanding toolchain may have no C++ headers at all.
#include <stdint.h>

/// The release, as major * 10000 + minor * 100 + patch.
///
///     #if TICKLINE_VERSION >= 10000
#define TICKLINE_VERSION 10200

// Only modules with the same number share a trace. The tests define another, to stand for another release.
#ifndef TICKLINE_DETAIL_ABI
#define TICKLINE_DETAIL_ABI TICKLINE_VERSION
#endif

// Qualcomm's toolchain calls itself hosted, but under QuRT much of what the host's runtime needs is missing.
#if defined(__hexagon__) && !(__STDC_HOSTED__ && defined(__linux__))
#define TICKLINE_DETAIL_DSP 1
#else
#define TICKLINE_DETAIL_DSP 0
#endif

// Anywhere else only a build with TICKLINE_DISABLE works, and it uses nothing of the system's.
#if (defined(__linux__) || defined(__APPLE__) || defined(_WIN64)) && \
    !(defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__)
#define TICKLINE_DETAIL_HOST 1
#else
#define TICKLINE_DETAIL_HOST 0
#endif

#if !TICKLINE_DETAIL_HOST && !TICKLINE_DETAIL_DSP && !defined(TICKLINE_DISABLE)
#error \
    "Tickline traces on little-endian Linux, Android, macOS, 64-bit Windows and Hexagon; elsewhere define TICKLINE_DISABLE"
#endif

#define TICKLINE_DETAIL_PASTE(left, right) left##right
#define TICKLINE_DETAIL_JOIN(left, right) TICKLINE_DETAIL_PASTE(left, right)
#define TICKLINE_DETAIL_QUOTE(...) #__VA_ARGS__
#define TICKLINE_DETAIL_STRING(...) TICKLINE_DETAIL_QUOTE(__VA_ARGS__)

// Calls `macro` with a number that no other call has. Clang 22 calls __COUNTER__ an extension under -Wpedantic.
#if defined(__clang_major__) && __clang_major__ >= 22
#define TICKLINE_DETAIL_WITH_ID(macro, ...)                                                 \
  _Pragma("clang diagnostic push") _Pragma("clang diagnostic ignored \"-Wc2y-extensions\"") \
      macro(__COUNTER__, __VA_ARGS__) _Pragma("clang diagnostic pop")
#elif defined(__GNUC__) || defined(_MSC_VER) || defined(__clang__)
#define TICKLINE_DETAIL_WITH_ID(macro, ...) macro(__COUNTER__, __VA_ARGS__)
#else
#define TICKLINE_DETAIL_WITH_ID(macro, ...) macro(__LINE__, __VA_ARGS__)
#endif

#define TICKLINE_DETAIL_FIRST_OF(first, ...) first
#define TICKLINE_DETAIL_FIRST(...) TICKLINE_DETAIL_FIRST_OF(__VA_ARGS__, ~)

// A site's `place`.
#if TICKLINE_DETAIL_DSP
#define TICKLINE_DETAIL_PLACE(name) __FILE_NAME__ ":" TICKLINE_DETAIL_STRING(__LINE__) "\0" name
#else
#define TICKLINE_DETAIL_PLACE(name) __FILE__ ":" TICKLINE_DETAIL_STRING(__LINE__) "\0" name
#endif
