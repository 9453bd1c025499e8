// The macros. Each gives its call site a word of its own and declares a guard or records a mark.
#pragma once

#include <tickline/core/guard.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

/// Judges a name by its spelling: a `const char[]` variable has a literal's type, but its contents may change.
template <size_t Size>
constexpr bool is_literal(const char (&spelling)[Size]) noexcept {
  return Size > 2 && spelling[Size - 2] == '"' && (spelling[0] == '"' || (spelling[0] == 'R' && spelling[1] == '"'));
}

template <class... Values>
constexpr void ignore(const Values&... /*unused*/) noexcept {}

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail

/// The clock policy of every macro in this file. Define it before the include to use your own.
#ifndef TICKLINE_CLOCK
#define TICKLINE_CLOCK ::tickline::default_clock
#endif

#define TICKLINE_DETAIL_FIRST(first, ...) first
#define TICKLINE_DETAIL_REQUIRE_LITERAL(...)                                                                   \
  static_assert(::tickline::detail::is_literal(TICKLINE_DETAIL_STRING(TICKLINE_DETAIL_FIRST(__VA_ARGS__, ~))), \
                "Tickline: this name must be a string literal; for a run-time name use TICKLINE_SCOPE_DYNAMIC")
#define TICKLINE_DETAIL_IGNORE(...) (false ? ::tickline::detail::ignore(__VA_ARGS__) : void())

// NOLINTBEGIN(bugprone-macro-parentheses): these arguments are types and names.
#ifdef TICKLINE_DISABLE

#define TICKLINE_DETAIL_SCOPE(id, begin, ...) TICKLINE_DETAIL_IGNORE(__VA_ARGS__)
#define TICKLINE_DETAIL_SCOPE_IN(id, Category, ...) TICKLINE_DETAIL_IGNORE(sizeof(Category), __VA_ARGS__)
#define TICKLINE_DETAIL_NEXT(name) static_cast<void>(0)
#define TICKLINE_DETAIL_MARK(record, ...) TICKLINE_DETAIL_IGNORE(__VA_ARGS__)

#else

#define TICKLINE_DETAIL_SITE(id) ::tickline::detail::site_of<TICKLINE_DETAIL_JOIN(tickline_site_, id)>
#define TICKLINE_DETAIL_WORD(id) TICKLINE_DETAIL_JOIN(tickline_word_, id)

// The arguments are evaluated only while the site is recording.
#define TICKLINE_DETAIL_GUARD(id, begin, Category, ...)                               \
  const ::tickline::basic_scope<TICKLINE_CLOCK> TICKLINE_DETAIL_JOIN(                 \
      tickline_scope_, id)(TICKLINE_DETAIL_WORD(id) == ::tickline::detail::site::off  \
                               ? ::tickline::detail::open_scope{}                     \
                               : ::tickline::detail::begin<TICKLINE_CLOCK, Category>( \
                                     TICKLINE_DETAIL_SITE(id), TICKLINE_DETAIL_WORD(id), __VA_ARGS__))

#define TICKLINE_DETAIL_SCOPE(id, begin, ...)                                                                \
  struct TICKLINE_DETAIL_JOIN(tickline_site_, id);                                                           \
  const uint32_t TICKLINE_DETAIL_WORD(id) = ::tickline::detail::load_acquire(TICKLINE_DETAIL_SITE(id).word); \
  TICKLINE_DETAIL_GUARD(id, begin, ::tickline::detail::cpu_category, __VA_ARGS__)

#define TICKLINE_DETAIL_SCOPE_IN(id, Category, ...)                                                               \
  struct TICKLINE_DETAIL_JOIN(tickline_site_, id);                                                                \
  const uint32_t TICKLINE_DETAIL_WORD(id) = ::tickline::detail::is_compiled_in<Category>                          \
                                                ? ::tickline::detail::load_acquire(TICKLINE_DETAIL_SITE(id).word) \
                                                : ::tickline::detail::site::off;                                  \
  TICKLINE_DETAIL_GUARD(id, begin_scope, Category, __VA_ARGS__);                                                  \
  const ::tickline::detail::skipped_scope TICKLINE_DETAIL_JOIN(                                                   \
      tickline_skipped_, id)(::tickline::detail::is_compiled_in<Category> &&                                      \
                             (TICKLINE_DETAIL_WORD(id) == ::tickline::detail::site::unresolved                    \
                                  ? ::tickline::detail::load_relaxed(TICKLINE_DETAIL_SITE(id).word)               \
                                  : TICKLINE_DETAIL_WORD(id)) == ::tickline::detail::site::off)

#define TICKLINE_DETAIL_NEXT(name)                                                    \
  do {                                                                                \
    struct tickline_site_next;                                                        \
    ::tickline::detail::next_scope<TICKLINE_CLOCK>(TICKLINE_DETAIL_SITE(next), name); \
  } while (false)

#define TICKLINE_DETAIL_MARK(record, ...)                                                                     \
  do {                                                                                                        \
    struct tickline_site_mark;                                                                                \
    if (::tickline::detail::load_relaxed(TICKLINE_DETAIL_SITE(mark).word) != ::tickline::detail::site::off) { \
      ::tickline::detail::record<TICKLINE_CLOCK>(TICKLINE_DETAIL_SITE(mark), __VA_ARGS__);                    \
    }                                                                                                         \
  } while (false)

#endif
// NOLINTEND(bugprone-macro-parentheses)

// One statement, so that a mark can follow a bare `if`.
#define TICKLINE_DETAIL_VALUE_MARK(kind, name, value)                                     \
  do {                                                                                    \
    TICKLINE_DETAIL_REQUIRE_LITERAL(name);                                                \
    TICKLINE_DETAIL_MARK(mark_value, ::tickline::detail::record_kind::kind, name, value); \
  } while (false)

/// A span to the end of the block: a literal name, then pairs of a key and an integer, float, bool or text.
///
///     TICKLINE_SCOPE("read", "file", path, "rows", rows);
#define TICKLINE_SCOPE(...)                     \
  TICKLINE_DETAIL_REQUIRE_LITERAL(__VA_ARGS__); \
  TICKLINE_DETAIL_SCOPE(__COUNTER__, begin_scope, __VA_ARGS__)

/// The same with a name that is known only at run time. The name is copied.
///
///     TICKLINE_SCOPE_DYNAMIC(layer.name(), "channels", layer.channels());
#define TICKLINE_SCOPE_DYNAMIC(...) TICKLINE_DETAIL_SCOPE(__COUNTER__, begin_named_scope, __VA_ARGS__)

/// The same in a category. `static constexpr bool enabled = false;` in the category compiles its scopes out.
///
///     struct io { static constexpr const char* name = "io"; };
///     TICKLINE_SCOPE_IN(io, "read", "bytes", size);
#define TICKLINE_SCOPE_IN(Category, ...)        \
  TICKLINE_DETAIL_REQUIRE_LITERAL(__VA_ARGS__); \
  TICKLINE_DETAIL_SCOPE_IN(__COUNTER__, Category, __VA_ARGS__)

/// A span named after the function.
///
///     void decode() { TICKLINE_FUNCTION(); }
#define TICKLINE_FUNCTION() TICKLINE_DETAIL_SCOPE(__COUNTER__, begin_scope, __func__)

/// Ends the innermost open span and starts its sibling, on one clock read.
///
///     TICKLINE_SCOPE("read"); read();
///     TICKLINE_NEXT("parse"); parse();
#define TICKLINE_NEXT(name)                \
  do {                                     \
    TICKLINE_DETAIL_REQUIRE_LITERAL(name); \
    TICKLINE_DETAIL_NEXT(name);            \
  } while (false)

/// A mark on this thread's track, with arguments as for TICKLINE_SCOPE.
///
///     TICKLINE_INSTANT("cache miss", "key", key);
#define TICKLINE_INSTANT(...)                        \
  do {                                               \
    TICKLINE_DETAIL_REQUIRE_LITERAL(__VA_ARGS__);    \
    TICKLINE_DETAIL_MARK(mark_instant, __VA_ARGS__); \
  } while (false)

/// A plotted value.
///
///     TICKLINE_COUNTER("queue length", queue.size());
#define TICKLINE_COUNTER(name, value) TICKLINE_DETAIL_VALUE_MARK(counter, name, ::tickline::detail::number_of(value))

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
