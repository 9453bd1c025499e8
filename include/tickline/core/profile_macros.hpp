// The macros for loops, invocations and the heap. docs/analyse.md says what the reports make of them.
#pragma once

#include <tickline/core/invocation.hpp>
#include <tickline/core/loop.hpp>
#include <tickline/core/macros.hpp>

/// How many passes of a loop go on the timeline, for each thread and each place in the call tree.
///
///     #define TICKLINE_LOOP_SPANS 1000
#ifndef TICKLINE_LOOP_SPANS
#define TICKLINE_LOOP_SPANS 50
#endif

// NOLINTBEGIN(bugprone-macro-parentheses): these arguments are types and names.
#if TICKLINE_DETAIL_MACROS_ARE_OFF

#define TICKLINE_DETAIL_LOOP(id, name) TICKLINE_DETAIL_CHECK_AND_IGNORE(TICKLINE_DETAIL_HAS_LITERAL(name), name)
#define TICKLINE_DETAIL_ADOPT(id, token) TICKLINE_DETAIL_IGNORE(token)
#define TICKLINE_DETAIL_INVOCATION(id, token, ...) \
  [[maybe_unused]] const uint64_t token = (TICKLINE_DETAIL_IGNORE(__VA_ARGS__), 0)

#else

#define TICKLINE_DETAIL_LOOP(id, name)                                                                               \
  const ::tickline::detail::loop_guard<TICKLINE_CLOCK> TICKLINE_DETAIL_JOIN(tickline_pass_, id)(                     \
      TICKLINE_DETAIL_USE_SITE(TICKLINE_DETAIL_CPU, TICKLINE_DETAIL_HAS_LITERAL(name), TICKLINE_DETAIL_PLACE(name)), \
      __builtin_FUNCTION(), TICKLINE_LOOP_SPANS)

// One declaration, as TICKLINE_DETAIL_SCOPE is: the site's address, and a reference that keeps the guard alive.
#define TICKLINE_DETAIL_WORK_FOR(id, place, begin, ...)                                                        \
  [[maybe_unused]] const uint64_t TICKLINE_DETAIL_JOIN(                                                        \
      tickline_site_, id) =                                                                                    \
      ::tickline::detail::address_if_on(TICKLINE_DETAIL_USE_SITE(TICKLINE_DETAIL_CPU, true, place)),           \
                      &TICKLINE_DETAIL_GUARD(tickline_invocation_, id) =                                       \
                          ::tickline::detail::invocation_guard<TICKLINE_CLOCK>(                                \
                              TICKLINE_DETAIL_JOIN(tickline_site_, id) == 0                                    \
                                  ? ::tickline::detail::open_invocation{}                                      \
                                  : ::tickline::detail::begin<TICKLINE_CLOCK>(                                 \
                                        ::tickline::detail::site_at(TICKLINE_DETAIL_JOIN(tickline_site_, id)), \
                                        __builtin_FUNCTION(), __VA_ARGS__))                                    \
                              .invocation

#define TICKLINE_DETAIL_ADOPT(id, token) TICKLINE_DETAIL_WORK_FOR(id, "\0", begin_adoption, token)
#define TICKLINE_DETAIL_INVOCATION(id, token, ...)                                        \
  TICKLINE_DETAIL_WORK_FOR(id, TICKLINE_DETAIL_PLACE(""), begin_invocation, __VA_ARGS__), \
      token [[maybe_unused]] = TICKLINE_DETAIL_JOIN(tickline_invocation_, id)

#endif

#define TICKLINE_DETAIL_HEAP_MARK(sign, address, bytes, pool, ...)                                               \
  TICKLINE_DETAIL_MARK(true, "\0heap bytes",                                                                     \
                       ::tickline::detail::mark_heap<TICKLINE_CLOCK>(*tickline_mark.where, address,              \
                                                                     0 sign static_cast<uint64_t>(bytes), pool), \
                       address, static_cast<uint64_t>(bytes), pool)
// NOLINTEND(bugprone-macro-parentheses)

/// One pass of a hot loop, to the end of the block. Every pass is counted; only the first few go on the timeline.
///
///     for (int row = 0; row < rows; ++row) { TICKLINE_LOOP("row"); filter(row); }
#define TICKLINE_LOOP(name) TICKLINE_DETAIL_WITH_ID(TICKLINE_DETAIL_LOOP, name)

/// One run of a pipeline, to the end of the block. It declares `token`, a uint64_t that is 0 while tracing is off. The
/// name is copied, and pairs may follow as for TICKLINE_SCOPE.
///
///     TICKLINE_INVOCATION(token, "denoise", "frame", index);
///     pool.run([token] { TICKLINE_ADOPT(token); blur(); });
#define TICKLINE_INVOCATION(token, ...) TICKLINE_DETAIL_WITH_ID(TICKLINE_DETAIL_INVOCATION, token, __VA_ARGS__)

/// This thread works for the token's invocation to the end of the block; with 0, for none.
///
///     TICKLINE_ADOPT(job.token);
#define TICKLINE_ADOPT(token) TICKLINE_DETAIL_WITH_ID(TICKLINE_DETAIL_ADOPT, token)

/// A span whose time is not work, with arguments as for TICKLINE_SCOPE.
///
///     { TICKLINE_WAIT("workers"); pool.join(); }
#define TICKLINE_WAIT(...) \
  TICKLINE_DETAIL_WITH_ID(TICKLINE_DETAIL_SCOPE_IN, ::tickline::detail::wait_category, wait, __VA_ARGS__)

/// Heap use. A block is billed to the stage that allocated it, wherever it is freed. Its address is a pointer, which is
/// ignored if it is null, or an integer such as an offset.
///
///     void* block = malloc(size); TICKLINE_ALLOCATE(block, size);
///     TICKLINE_FREE(block, size); free(block);
///
/// A third argument, any text, names a pool, which is plotted apart from the heap and billed to no stage.
///
///     TICKLINE_ALLOCATE(offset, size, "device");
#define TICKLINE_ALLOCATE(address, ...) TICKLINE_DETAIL_HEAP_MARK(+, address, __VA_ARGS__, "", ~)
#define TICKLINE_FREE(address, ...) TICKLINE_DETAIL_HEAP_MARK(-, address, __VA_ARGS__, "", ~)

namespace tickline::TICKLINE_DETAIL_RELEASE {
#ifdef TICKLINE_DISABLE
inline namespace disabled {
inline uint64_t current_invocation() noexcept { return 0; }
}  // namespace disabled
#else
/// The token that the calling thread works for, or 0. A thread pool can take it when a job is queued.
///
///     queue.push({work, tickline::current_invocation()});
TICKLINE_DETAIL_INLINE uint64_t current_invocation() noexcept { return detail::thread_invocation(); }
#endif
}  // namespace tickline::TICKLINE_DETAIL_RELEASE
