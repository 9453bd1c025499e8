// The macros. Each gives its call site a word of its own and declares a guard or records a mark.
#pragma once

#include <tickline/core/guard.hpp>

#define TICKLINE_DETAIL_LITERAL_ADVICE \
  "Tickline: this name must be a string literal; for a run-time name use TICKLINE_SCOPE_DYNAMIC"

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

// A macro learns from the spelling of its arguments which are literals. Their types can't tell: a `const char[]`
// variable has a literal's type, but its contents may change.

template <size_t Size>
TICKLINE_DETAIL_ALSO_ON_GPU constexpr bool is_literal(const char (&spelling)[Size]) noexcept {
  return Size > 2 && spelling[Size - 2] == '"' && (spelling[0] == '"' || (spelling[0] == 'R' && spelling[1] == '"'));
}

TICKLINE_DETAIL_ALSO_ON_GPU constexpr int change_of_depth(char letter) noexcept {
  if (letter == '(' || letter == '[' || letter == '{') return 1;
  return letter == ')' || letter == ']' || letter == '}' ? -1 : 0;
}

/// How many arguments follow the name, if every key among them is a plain literal; otherwise -1. A comma between a
/// template's arguments counts as well, so the caller compares the answer with the true number.
TICKLINE_DETAIL_ALSO_ON_GPU constexpr int count_after_literal_keys(const char* spelling) noexcept {
  int index = 0;
  for (int depth = 0; *spelling != '\0'; ++spelling) {
    const char letter = *spelling;
    if (letter == ',' && depth == 0) {
      ++index;
    } else if ((index % 2 == 1 && letter != '"' && letter != ' ') || (letter == 'R' && spelling[1] == '"')) {
      return -1;
    } else if (letter == '"' || (letter == '\'' && (spelling[1] == '\\' || spelling[2] == '\''))) {
      while (*++spelling != letter) spelling += *spelling == '\\' ? 1 : 0;
    } else {
      depth += change_of_depth(letter);
    }
  }
  return index;
}

template <bool LiteralName, class... Values>
TICKLINE_DETAIL_ALSO_ON_GPU constexpr void ignore(const Values&... /*unused*/) noexcept {
  static_assert(LiteralName, TICKLINE_DETAIL_LITERAL_ADVICE);
}

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail

/// The clock policy of every macro in this file. Define it before the include to use your own.
#ifndef TICKLINE_CLOCK
#define TICKLINE_CLOCK ::tickline::default_clock
#endif

#define TICKLINE_DETAIL_HAS_LITERAL(...) \
  ::tickline::detail::is_literal(TICKLINE_DETAIL_STRING(TICKLINE_DETAIL_FIRST(__VA_ARGS__)))
#define TICKLINE_DETAIL_CHECK_AND_IGNORE(literal, ...) \
  (false ? ::tickline::detail::ignore<literal>(__VA_ARGS__) : void())
#define TICKLINE_DETAIL_IGNORE(...) TICKLINE_DETAIL_CHECK_AND_IGNORE(true, __VA_ARGS__)

#define TICKLINE_DETAIL_RECORDER(Category, kind, ...)                                           \
  ::tickline::detail::recorder<TICKLINE_CLOCK, Category, ::tickline::detail::record_kind::kind, \
                               ::tickline::detail::count_after_literal_keys(TICKLINE_DETAIL_STRING(__VA_ARGS__))>

// NOLINTBEGIN(bugprone-macro-parentheses): these arguments are types and names.
#if TICKLINE_DETAIL_MACROS_ARE_OFF

#define TICKLINE_DETAIL_SCOPE(id, Category, kind, literal, way, name, ...) \
  TICKLINE_DETAIL_CHECK_AND_IGNORE(literal, sizeof(Category), __VA_ARGS__)
#define TICKLINE_DETAIL_SCOPE_IN(id, Category, kind, ...) \
  TICKLINE_DETAIL_CHECK_AND_IGNORE(TICKLINE_DETAIL_HAS_LITERAL(__VA_ARGS__), sizeof(Category), __VA_ARGS__)
#define TICKLINE_DETAIL_MARK(literal, place, record, ...) TICKLINE_DETAIL_CHECK_AND_IGNORE(literal, __VA_ARGS__)

#else

#define TICKLINE_DETAIL_USE_SITE(Category, literal, its_place)                   \
  ::tickline::detail::use_site<TICKLINE_DETAIL_JOIN(__LINE__, U), Category>([] { \
    static_assert(literal, TICKLINE_DETAIL_LITERAL_ADVICE);                      \
    struct tickline_tag {                                                        \
      static constexpr const char* place() { return its_place; }                 \
    };                                                                           \
    return tickline_tag{};                                                       \
  })
#define TICKLINE_DETAIL_USE(id) \
  static_cast<const ::tickline::detail::site_use&>(TICKLINE_DETAIL_JOIN(tickline_site_, id))

// Microsoft's compiler applies an attribute before a declaration only to its first variable.
#define TICKLINE_DETAIL_GUARD(kind, id) TICKLINE_DETAIL_JOIN(kind, id) [[maybe_unused]]

// One declaration, so that it can follow a bare `if`: its references keep objects of different types alive. The
// arguments are evaluated only while the site is recording.
#define TICKLINE_DETAIL_SCOPE(id, Category, kind, literal, way, name, ...)                                        \
  [[maybe_unused]] const ::tickline::detail::immovable &TICKLINE_DETAIL_JOIN(                                     \
      tickline_site_, id) = TICKLINE_DETAIL_USE_SITE(Category, literal, TICKLINE_DETAIL_PLACE(name)),             \
                      &TICKLINE_DETAIL_GUARD(tickline_scope_, id) = ::tickline::detail::guard_of<TICKLINE_CLOCK>( \
                          TICKLINE_DETAIL_USE(id).word == ::tickline::detail::site::off                           \
                              ? ::tickline::detail::open_scope{}                                                  \
                              : TICKLINE_DETAIL_RECORDER(Category, kind, __VA_ARGS__)::way(                       \
                                    TICKLINE_DETAIL_USE(id), __builtin_FUNCTION(), __VA_ARGS__))

#define TICKLINE_DETAIL_SCOPE_IN(id, Category, kind, ...)       \
  TICKLINE_DETAIL_NAMED_SCOPE(id, Category, kind, __VA_ARGS__), \
      &TICKLINE_DETAIL_GUARD(tickline_skipped_, id) =           \
          ::tickline::detail::skipped_scope<Category>(TICKLINE_DETAIL_USE(id))

#define TICKLINE_DETAIL_MARK(literal, place, record, ...)                                                             \
  do {                                                                                                                \
    const ::tickline::detail::site_use tickline_mark = TICKLINE_DETAIL_USE_SITE(TICKLINE_DETAIL_CPU, literal, place); \
    if (tickline_mark.word != ::tickline::detail::site::off) record;                                                  \
  } while (false)

#endif

#define TICKLINE_DETAIL_CPU ::tickline::detail::cpu_category
#define TICKLINE_DETAIL_NAMED_SCOPE(id, Category, kind, ...)                                        \
  TICKLINE_DETAIL_SCOPE(id, Category, kind, TICKLINE_DETAIL_HAS_LITERAL(__VA_ARGS__), literal_name, \
                        TICKLINE_DETAIL_FIRST(__VA_ARGS__), __VA_ARGS__)

// These have no source, because the two ends of an async span must share their site's id.
#define TICKLINE_DETAIL_VALUE_MARK(kind, name, given)                \
  TICKLINE_DETAIL_MARK(TICKLINE_DETAIL_HAS_LITERAL(name), "\0" name, \
                       TICKLINE_DETAIL_RECORDER(TICKLINE_DETAIL_CPU, kind, ~)::value(tickline_mark, given), given)
// NOLINTEND(bugprone-macro-parentheses)

/// A span to the end of the block: a literal name, then pairs of a key and a value. A value is a number, a bool, text,
/// a pointer, or a contiguous range of numbers.
///
///     TICKLINE_SCOPE("read", "file", path, "rows", rows);
#define TICKLINE_SCOPE(...) TICKLINE_DETAIL_WITH_ID(TICKLINE_DETAIL_NAMED_SCOPE, TICKLINE_DETAIL_CPU, span, __VA_ARGS__)

/// The same with a name that is known only at run time. The name is copied.
///
///     TICKLINE_SCOPE_DYNAMIC(layer.name(), "channels", layer.channels());
#define TICKLINE_SCOPE_DYNAMIC(...) \
  TICKLINE_DETAIL_WITH_ID(TICKLINE_DETAIL_SCOPE, TICKLINE_DETAIL_CPU, span, true, own_name, "", __VA_ARGS__)

/// The same in a category. `static constexpr bool enabled = false;` in the category compiles its scopes out.
///
///     struct io { static constexpr const char* name = "io"; };
///     TICKLINE_SCOPE_IN(io, "read", "bytes", size);
#define TICKLINE_SCOPE_IN(Category, ...) TICKLINE_DETAIL_WITH_ID(TICKLINE_DETAIL_SCOPE_IN, Category, span, __VA_ARGS__)

/// A span named after the function, with its class or namespace.
///
///     void decode() { TICKLINE_FUNCTION(); }
#define TICKLINE_FUNCTION()                                                                                    \
  TICKLINE_DETAIL_WITH_ID(TICKLINE_DETAIL_SCOPE, TICKLINE_DETAIL_CPU, span, true, function_name, "", __func__, \
                          TICKLINE_DETAIL_DECLARATION)

/// Ends the innermost open span and starts its sibling, on one clock read.
///
///     TICKLINE_SCOPE("read"); read();
///     TICKLINE_NEXT("parse"); parse();
#define TICKLINE_NEXT(name)                                                                                      \
  TICKLINE_DETAIL_MARK(TICKLINE_DETAIL_HAS_LITERAL(name), TICKLINE_DETAIL_PLACE(name),                           \
                       (static_cast<void>(sizeof(::tickline::detail::use_of_next<void>)),                        \
                        ::tickline::detail::next_scope<TICKLINE_CLOCK>(*tickline_mark.where, tickline_mark.word, \
                                                                       __builtin_FUNCTION())),                   \
                       name)

/// A mark on this thread's track, with arguments as for TICKLINE_SCOPE.
///
///     TICKLINE_INSTANT("cache miss", "key", key);
#define TICKLINE_INSTANT(...)                                                                             \
  TICKLINE_DETAIL_MARK(TICKLINE_DETAIL_HAS_LITERAL(__VA_ARGS__),                                          \
                       TICKLINE_DETAIL_PLACE(TICKLINE_DETAIL_FIRST(__VA_ARGS__)),                         \
                       TICKLINE_DETAIL_RECORDER(TICKLINE_DETAIL_CPU, instant, __VA_ARGS__)::literal_name( \
                           tickline_mark, __builtin_FUNCTION(), __VA_ARGS__),                             \
                       __VA_ARGS__)

/// A plotted value.
///
///     TICKLINE_COUNTER("queue length", queue.size());
#define TICKLINE_COUNTER(name, value) TICKLINE_DETAIL_VALUE_MARK(counter, name, value)

/// The same with a name that is known only at run time. The name is copied.
///
///     TICKLINE_COUNTER_DYNAMIC(queue.name(), queue.size());
#define TICKLINE_COUNTER_DYNAMIC(name, value)                                                                        \
  TICKLINE_DETAIL_MARK(true, "\0",                                                                                   \
                       ::tickline::detail::mark_named_counter<TICKLINE_CLOCK>(*tickline_mark.where, name,            \
                                                                              ::tickline::detail::number_of(value)), \
                       name, value)

/// A span that may end on another thread. The name and the id, an integer or a pointer, pair its ends.
///
///     TICKLINE_ASYNC_BEGIN("request", request.id);
///     TICKLINE_ASYNC_END("request", request.id);
#define TICKLINE_ASYNC_BEGIN(name, id) TICKLINE_DETAIL_VALUE_MARK(async_begin, name, ::tickline::detail::id_of(id))
#define TICKLINE_ASYNC_END(name, id) TICKLINE_DETAIL_VALUE_MARK(async_end, name, ::tickline::detail::id_of(id))

/// An arrow to the span that encloses TICKLINE_FLOW_IN, from the span of the latest TICKLINE_FLOW_OUT with that id.
///
///     { TICKLINE_SCOPE("submit"); TICKLINE_FLOW_OUT(job.id); }
///     { TICKLINE_SCOPE("run"); TICKLINE_FLOW_IN(job.id); }
#define TICKLINE_FLOW_OUT(id) TICKLINE_DETAIL_VALUE_MARK(flow_out, "flow", ::tickline::detail::id_of(id))
#define TICKLINE_FLOW_IN(id) TICKLINE_DETAIL_VALUE_MARK(flow_in, "flow", ::tickline::detail::id_of(id))
