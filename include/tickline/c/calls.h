// What the C macros call. c/recording.hpp defines it.
#pragma once

#include <tickline/c/arguments.h>

// NOLINTBEGIN(modernize-use-using)

/// It starts as core/site.hpp's does. In C++17 it is that, and has no `function`.
typedef struct tickline_detail_site {
  uint32_t word;
  uint32_t id;
  void* next;
  uint64_t resumed_ticks;
  const char* place;
  const char* function;
} tickline_detail_site;

/// The numbers of core/record.hpp's kinds.
typedef enum tickline_detail_kind {
  tickline_detail_span = 0,
  tickline_detail_adoption = 1,
  tickline_detail_wait = 4,
  tickline_detail_invocation = 5,
  tickline_detail_instant = 8,
  tickline_detail_counter,
  tickline_detail_async_begin,
  tickline_detail_async_end,
  tickline_detail_flow_out,
  tickline_detail_flow_in
} tickline_detail_kind;

/// The compiler knows `end`, so the cleanup becomes a direct call.
typedef struct tickline_detail_scope {
  uint64_t handle;  // 0 while the site is off.
  void (*end)(uint64_t handle);
} tickline_detail_scope;

/// As core/loop.hpp's open_pass.
typedef struct tickline_detail_pass {
  void* owner;
  intptr_t cursor;
  uint32_t top;
  uint32_t node;
} tickline_detail_pass;

// NOLINTEND(modernize-use-using)

/// In a site's place it stands for the name of the function around it, which is no literal in C.
#define TICKLINE_DETAIL_C_FUNCTION_NAME "\1"

#ifndef TICKLINE_DISABLE

TICKLINE_DETAIL_C_LOCAL uint64_t tickline_detail_begin_plain(uint32_t word,
                                                             tickline_detail_site* site) TICKLINE_DETAIL_C_NOEXCEPT;
TICKLINE_DETAIL_C_LOCAL uint64_t tickline_detail_begin_number(uint32_t word, uint64_t bits, tickline_detail_site* site,
                                                              const char* key,
                                                              uint32_t type) TICKLINE_DETAIL_C_NOEXCEPT;
TICKLINE_DETAIL_C_LOCAL tickline_span tickline_detail_begin_span(tickline_detail_site* site, const char* function,
                                                                 int literal_keys, const tickline_argument* arguments,
                                                                 size_t count) TICKLINE_DETAIL_C_NOEXCEPT;
/// Any event. The handle is never 0.
TICKLINE_DETAIL_C_LOCAL uint64_t tickline_detail_record(tickline_detail_site* site, const char* function,
                                                        tickline_detail_kind kind, int literal_keys,
                                                        const tickline_argument* arguments,
                                                        size_t count) TICKLINE_DETAIL_C_NOEXCEPT;
TICKLINE_DETAIL_C_LOCAL void tickline_detail_end_plain(uint64_t handle) TICKLINE_DETAIL_C_NOEXCEPT;
TICKLINE_DETAIL_C_LOCAL void tickline_detail_end_number(uint64_t handle) TICKLINE_DETAIL_C_NOEXCEPT;
TICKLINE_DETAIL_C_LOCAL void tickline_detail_end_any(uint64_t handle) TICKLINE_DETAIL_C_NOEXCEPT;
TICKLINE_DETAIL_C_LOCAL void tickline_detail_end_work(uint64_t handle) TICKLINE_DETAIL_C_NOEXCEPT;

TICKLINE_DETAIL_C_LOCAL uint64_t tickline_detail_token_of(uint64_t handle) TICKLINE_DETAIL_C_NOEXCEPT;
TICKLINE_DETAIL_C_LOCAL void tickline_detail_mark(tickline_detail_site* site, const char* function,
                                                  tickline_detail_kind kind, uint32_t type,
                                                  uint64_t bits) TICKLINE_DETAIL_C_NOEXCEPT;
TICKLINE_DETAIL_C_LOCAL void tickline_detail_named_counter(tickline_detail_site* site, const char* name,
                                                           tickline_argument value) TICKLINE_DETAIL_C_NOEXCEPT;
TICKLINE_DETAIL_C_LOCAL void tickline_detail_next(tickline_detail_site* site,
                                                  const char* function) TICKLINE_DETAIL_C_NOEXCEPT;
TICKLINE_DETAIL_C_LOCAL void tickline_detail_heap(tickline_detail_site* site, tickline_argument address,
                                                  uint64_t change_bytes, const char* pool) TICKLINE_DETAIL_C_NOEXCEPT;
TICKLINE_DETAIL_C_LOCAL tickline_detail_pass tickline_detail_begin_pass(
    tickline_detail_site* site, const char* function, uint32_t drawn_passes) TICKLINE_DETAIL_C_NOEXCEPT;
TICKLINE_DETAIL_C_LOCAL void tickline_detail_end_pass(const tickline_detail_pass* pass) TICKLINE_DETAIL_C_NOEXCEPT;

TICKLINE_DETAIL_C_INLINE uint32_t tickline_detail_word(const tickline_detail_site* site) {
#if TICKLINE_DETAIL_C_GNU && !TICKLINE_DETAIL_DSP  // There, Clang 10 would call a library.
  return __atomic_load_n(&site->word, __ATOMIC_ACQUIRE);
#else
  return *TICKLINE_DETAIL_C_CAST(const volatile uint32_t*, &site->word);
#endif
}

TICKLINE_DETAIL_C_INLINE tickline_detail_scope tickline_detail_scope_of(uint64_t handle, void (*end)(uint64_t)) {
  const tickline_detail_scope made = {handle, end};
  return made;
}

/// All but `word` and the values are constants, so one branch is left. Only the last needs the values in memory.
TICKLINE_DETAIL_C_INLINE tickline_detail_scope tickline_detail_open(tickline_detail_site* site, uint32_t word,
                                                                    const char* function, tickline_detail_kind kind,
                                                                    int literal_keys,
                                                                    const tickline_argument* arguments, size_t count) {
  tickline_detail_scope opened = {0, tickline_detail_end_any};
  if (kind == tickline_detail_span && count == 0) {
    opened.end = tickline_detail_end_plain;
    opened.handle = tickline_detail_begin_plain(word, site);
  } else if (kind == tickline_detail_span && count == 1 && literal_keys != 0 && arguments->type <= tickline_type_real) {
    opened.end = tickline_detail_end_number;
    opened.handle = tickline_detail_begin_number(word, TICKLINE_DETAIL_C_CAST(uint64_t, arguments->integer), site,
                                                 arguments->key, arguments->type);
  } else {
    if (kind == tickline_detail_invocation || kind == tickline_detail_adoption) opened.end = tickline_detail_end_work;
    opened.handle = tickline_detail_record(site, function, kind, literal_keys, arguments, count);
  }
#if TICKLINE_DETAIL_C_GNU
  if (opened.handle == 0) __builtin_unreachable();
#endif
  return opened;
}

TICKLINE_DETAIL_C_INLINE void tickline_detail_close(const tickline_detail_scope* scope) {
  if (scope->handle != 0) scope->end(scope->handle);
}

TICKLINE_DETAIL_C_INLINE tickline_detail_pass tickline_detail_no_pass(void) {  // NOLINT(modernize-redundant-void-arg)
  const tickline_detail_pass none = {NULL, 0, 0, 0};                           // NOLINT(modernize-use-nullptr)
  return none;
}

TICKLINE_DETAIL_C_INLINE void tickline_detail_close_pass(const tickline_detail_pass* pass) {
  if (pass->owner) tickline_detail_end_pass(pass);
}

TICKLINE_DETAIL_C_INLINE void tickline_detail_mark_value(tickline_detail_site* site, tickline_detail_kind kind,
                                                         tickline_argument value) {
  tickline_detail_mark(
      site, "", kind,
      value.type != tickline_detail_pointer ? value.type : TICKLINE_DETAIL_C_CAST(uint32_t, tickline_type_unsigned),
      TICKLINE_DETAIL_C_CAST(uint64_t, value.integer));
}

#endif
