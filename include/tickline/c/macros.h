// The macros of tickline.h. Those that tickline.hpp has too mean the same, and core/macros.hpp describes them.
#pragma once

#include <tickline/c/calls.h>

#define TICKLINE_DETAIL_C_PLACE_OF(...) TICKLINE_DETAIL_PLACE(TICKLINE_DETAIL_FIRST(__VA_ARGS__))

// `id` makes the names of a macro's variables. `skip` is 1 where the name is in the site, and so no argument.
#ifdef TICKLINE_DISABLE

#define TICKLINE_DETAIL_C_IGNORE(value) (0 ? (void)(value) : (void)0)
#define TICKLINE_DETAIL_C_BEGIN(id, span, ...) \
  tickline_span span = (TICKLINE_DETAIL_C_IGNORE(TICKLINE_DETAIL_C_LIST(__VA_ARGS__)), 0)
#define TICKLINE_DETAIL_C_SCOPE(id, place, kind, skip, ...) \
  TICKLINE_DETAIL_C_IGNORE(TICKLINE_DETAIL_C_LIST(__VA_ARGS__))
#define TICKLINE_DETAIL_C_INVOCATION(id, token, ...) \
  TICKLINE_DETAIL_C_UNUSED const uint64_t token = (TICKLINE_DETAIL_C_IGNORE(TICKLINE_DETAIL_C_LIST(__VA_ARGS__)), 0)
#define TICKLINE_DETAIL_C_LOOP(id, name) (void)0
#define TICKLINE_DETAIL_C_MARK(place, record, values) TICKLINE_DETAIL_C_IGNORE(values)

#else

#if TICKLINE_DETAIL_C_IN_CXX17
// A static local of an inline function could not be hidden from other modules.
#define TICKLINE_DETAIL_C_SITE(site, place) \
  auto* const site =                        \
      reinterpret_cast<tickline_detail_site*>(TICKLINE_DETAIL_USE_SITE(TICKLINE_DETAIL_CPU, true, place).where)
#else
#define TICKLINE_DETAIL_C_SITE(site, place) \
  static tickline_detail_site site[1] = {{0x80000000U, 0, NULL, 0, place, __func__}}
#endif

#define TICKLINE_DETAIL_C_SITE_AND_WORD(id, place)                         \
  TICKLINE_DETAIL_C_SITE(TICKLINE_DETAIL_JOIN(tickline_site_, id), place); \
  const uint32_t TICKLINE_DETAIL_JOIN(tickline_word_, id) =                \
      tickline_detail_word(TICKLINE_DETAIL_JOIN(tickline_site_, id))
#define TICKLINE_DETAIL_C_IS_OFF(id) (TICKLINE_DETAIL_JOIN(tickline_word_, id) == 0)
#define TICKLINE_DETAIL_C_VALUES(skip, ...)                                                                     \
  TICKLINE_DETAIL_C_HAS_LITERAL_KEYS(__VA_ARGS__),                                                              \
      TICKLINE_DETAIL_C_COUNT(__VA_ARGS__) + 1 == (skip) ? NULL : TICKLINE_DETAIL_C_LIST(__VA_ARGS__) + (skip), \
      TICKLINE_DETAIL_C_COUNT(__VA_ARGS__) + 1 - (skip)

#define TICKLINE_DETAIL_C_BEGIN(id, span, ...)                                                              \
  TICKLINE_DETAIL_C_SITE_AND_WORD(id, TICKLINE_DETAIL_C_PLACE_OF(__VA_ARGS__));                             \
  tickline_span span = TICKLINE_DETAIL_C_IS_OFF(id)                                                         \
                           ? 0                                                                              \
                           : tickline_detail_begin_span(TICKLINE_DETAIL_JOIN(tickline_site_, id), __func__, \
                                                        TICKLINE_DETAIL_C_VALUES(1, __VA_ARGS__))

#define TICKLINE_DETAIL_C_SCOPE(id, place, kind, skip, ...)                                                          \
  TICKLINE_DETAIL_C_SITE_AND_WORD(id, place);                                                                        \
  TICKLINE_DETAIL_C_CLEANUP(tickline_detail_close)                                                                   \
  const tickline_detail_scope TICKLINE_DETAIL_JOIN(tickline_scope_, id) =                                            \
      TICKLINE_DETAIL_C_IS_OFF(id)                                                                                   \
          ? tickline_detail_scope_of(0, NULL)                                                                        \
          : tickline_detail_open(TICKLINE_DETAIL_JOIN(tickline_site_, id), TICKLINE_DETAIL_JOIN(tickline_word_, id), \
                                 __func__, kind, TICKLINE_DETAIL_C_VALUES(skip, __VA_ARGS__))

#define TICKLINE_DETAIL_C_INVOCATION(id, token, ...)                                                  \
  TICKLINE_DETAIL_C_SCOPE(id, TICKLINE_DETAIL_PLACE(""), tickline_detail_invocation, 0, __VA_ARGS__); \
  TICKLINE_DETAIL_C_UNUSED const uint64_t token =                                                     \
      tickline_detail_token_of(TICKLINE_DETAIL_JOIN(tickline_scope_, id).handle)

#define TICKLINE_DETAIL_C_LOOP(id, name)                                \
  TICKLINE_DETAIL_C_SITE_AND_WORD(id, TICKLINE_DETAIL_PLACE(name));     \
  TICKLINE_DETAIL_C_CLEANUP(tickline_detail_close_pass)                 \
  const tickline_detail_pass TICKLINE_DETAIL_JOIN(tickline_pass_, id) = \
      TICKLINE_DETAIL_C_IS_OFF(id)                                      \
          ? tickline_detail_no_pass()                                   \
          : tickline_detail_begin_pass(TICKLINE_DETAIL_JOIN(tickline_site_, id), __func__, TICKLINE_LOOP_SPANS)

#define TICKLINE_DETAIL_C_MARK(place, record, values)     \
  do {                                                    \
    TICKLINE_DETAIL_C_SITE(tickline_mark, place);         \
    if (tickline_detail_word(tickline_mark) != 0) record; \
  } while (0)

#endif

#if TICKLINE_DETAIL_C_GNU
#define TICKLINE_DETAIL_C_UNUSED __attribute__((unused))
#define TICKLINE_DETAIL_C_CLEANUP(function) __attribute__((cleanup(function), unused))
#else
#define TICKLINE_DETAIL_C_UNUSED
#define TICKLINE_DETAIL_C_CLEANUP(function) tickline_scopes_need_the_cleanup_attribute_so_use_TICKLINE_BEGIN
#endif

/// Declares `span`, a tickline_span that tickline_end() ends. The rest is as for TICKLINE_SCOPE. Any compiler will do.
///
///     TICKLINE_BEGIN(span, "decode", "frame", index);
///     job->span = span;
#define TICKLINE_BEGIN(span, ...) TICKLINE_DETAIL_WITH_ID(TICKLINE_DETAIL_C_BEGIN, span, __VA_ARGS__)

#if !TICKLINE_DETAIL_C_IN_CXX17

#ifndef TICKLINE_LOOP_SPANS
#define TICKLINE_LOOP_SPANS 50
#endif

#define TICKLINE_SCOPE(...)                                                                                          \
  TICKLINE_DETAIL_WITH_ID(TICKLINE_DETAIL_C_SCOPE, TICKLINE_DETAIL_C_PLACE_OF(__VA_ARGS__), tickline_detail_span, 1, \
                          __VA_ARGS__)
#define TICKLINE_SCOPE_DYNAMIC(...) \
  TICKLINE_DETAIL_WITH_ID(TICKLINE_DETAIL_C_SCOPE, TICKLINE_DETAIL_PLACE(""), tickline_detail_span, 0, __VA_ARGS__)
#define TICKLINE_FUNCTION()                                                                                \
  TICKLINE_DETAIL_WITH_ID(TICKLINE_DETAIL_C_SCOPE, TICKLINE_DETAIL_PLACE(TICKLINE_DETAIL_C_FUNCTION_NAME), \
                          tickline_detail_span, 1, "")
#define TICKLINE_WAIT(...)                                                                                           \
  TICKLINE_DETAIL_WITH_ID(TICKLINE_DETAIL_C_SCOPE, TICKLINE_DETAIL_C_PLACE_OF(__VA_ARGS__), tickline_detail_wait, 1, \
                          __VA_ARGS__)
#define TICKLINE_INVOCATION(token, ...) TICKLINE_DETAIL_WITH_ID(TICKLINE_DETAIL_C_INVOCATION, token, __VA_ARGS__)
#define TICKLINE_ADOPT(token)                                                                 \
  TICKLINE_DETAIL_WITH_ID(TICKLINE_DETAIL_C_SCOPE, "\0", tickline_detail_adoption, 1, "", "", \
                          TICKLINE_DETAIL_C_CAST(uint64_t, token))
#define TICKLINE_LOOP(name) TICKLINE_DETAIL_WITH_ID(TICKLINE_DETAIL_C_LOOP, name)
#define TICKLINE_NEXT(name) \
  TICKLINE_DETAIL_C_MARK(TICKLINE_DETAIL_PLACE(name), tickline_detail_next(tickline_mark, __func__), name)

#define TICKLINE_INSTANT(...)                                                                                \
  TICKLINE_DETAIL_C_MARK(                                                                                    \
      TICKLINE_DETAIL_C_PLACE_OF(__VA_ARGS__),                                                               \
      TICKLINE_DETAIL_C_COUNT(__VA_ARGS__) == 0                                                              \
          ? tickline_detail_mark(tickline_mark, __func__, tickline_detail_instant, tickline_type_integer, 0) \
          : (void)tickline_detail_record(tickline_mark, __func__, tickline_detail_instant,                   \
                                         TICKLINE_DETAIL_C_VALUES(1, __VA_ARGS__)),                          \
      TICKLINE_DETAIL_C_LIST(__VA_ARGS__))

#define TICKLINE_DETAIL_C_VALUE_MARK(kind, name, value) \
  TICKLINE_DETAIL_C_MARK("\0" name, tickline_detail_mark_value(tickline_mark, kind, value), value)
// The sign refuses all but numbers.
#define TICKLINE_COUNTER(name, value) \
  TICKLINE_DETAIL_C_VALUE_MARK(tickline_detail_counter, name, TICKLINE_DETAIL_C_VALUE("", +(value)))
#define TICKLINE_COUNTER_DYNAMIC(name, value)                                                                       \
  TICKLINE_DETAIL_C_MARK("\0",                                                                                      \
                         tickline_detail_named_counter(tickline_mark, name, TICKLINE_DETAIL_C_VALUE("", +(value))), \
                         TICKLINE_DETAIL_C_VALUE(name, +(value)))
#define TICKLINE_ASYNC_BEGIN(name, id) \
  TICKLINE_DETAIL_C_VALUE_MARK(tickline_detail_async_begin, name, TICKLINE_DETAIL_C_ID(id))
#define TICKLINE_ASYNC_END(name, id) \
  TICKLINE_DETAIL_C_VALUE_MARK(tickline_detail_async_end, name, TICKLINE_DETAIL_C_ID(id))
#define TICKLINE_FLOW_OUT(id) TICKLINE_DETAIL_C_VALUE_MARK(tickline_detail_flow_out, "flow", TICKLINE_DETAIL_C_ID(id))
#define TICKLINE_FLOW_IN(id) TICKLINE_DETAIL_C_VALUE_MARK(tickline_detail_flow_in, "flow", TICKLINE_DETAIL_C_ID(id))

#define TICKLINE_DETAIL_C_HEAP(sign, address, bytes, pool, ...)                                      \
  TICKLINE_DETAIL_C_MARK("\0heap bytes",                                                             \
                         tickline_detail_heap(tickline_mark, TICKLINE_DETAIL_C_ID(address),          \
                                              0 sign TICKLINE_DETAIL_C_CAST(uint64_t, bytes), pool), \
                         ((void)(address), (void)(bytes), pool))
#define TICKLINE_ALLOCATE(address, ...) TICKLINE_DETAIL_C_HEAP(+, address, __VA_ARGS__, "", ~)
#define TICKLINE_FREE(address, ...) TICKLINE_DETAIL_C_HEAP(-, address, __VA_ARGS__, "", ~)

#endif
