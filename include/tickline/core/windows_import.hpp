// Declares a function of kernel32 without <windows.h>, whose macros (min, near, ERROR...) would reach every user's
// file. It gets a name of ours, so the declaration doesn't clash with that header's in a file that includes both.
#pragma once

#include <tickline/core/config.hpp>

#ifdef _MSC_VER
#define TICKLINE_DETAIL_LINK_TO(symbol) __pragma(comment(linker, "/alternatename:tickline_" #symbol "=" #symbol))
#else
#define TICKLINE_DETAIL_LINK_TO(symbol) __asm__(#symbol)
#endif

// NOLINTBEGIN(bugprone-macro-parentheses): these arguments are names and a type.
#define TICKLINE_DETAIL_IMPORT(name, symbol, ...)                               \
  using name##_function = __VA_ARGS__;                                          \
  extern "C" name##_function tickline_##symbol TICKLINE_DETAIL_LINK_TO(symbol); \
  static constexpr name##_function& name = tickline_##symbol
// NOLINTEND(bugprone-macro-parentheses)
