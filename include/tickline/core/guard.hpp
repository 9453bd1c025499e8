// Spans without a macro: a guard with a clock or metrics of the user's choice, and spans that have ended already.
#pragma once

#include <tickline/core/call_site.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE {
namespace detail {

TICKLINE_DETAIL_LOCAL inline site added_span_site;
/// host/added_spans.hpp defines it. `arguments` start with the name.
TICKLINE_DETAIL_LOCAL void add_packed_span(uint64_t begin_ns, uint64_t end_ns, slot_range arguments) noexcept;

}  // namespace detail

// Files that are built with and without TICKLINE_DISABLE can be linked together.
#ifdef TICKLINE_DISABLE
inline namespace disabled {

template <class Clock, class... Metrics>
class basic_scope : detail::immovable {
 public:
  template <class... Arguments>
  explicit basic_scope(const Arguments&... /*unused*/) noexcept {}
};

template <class... Pairs>
void add_span(detail::text /*name*/, uint64_t /*begin_ns*/, uint64_t /*end_ns*/, const Pairs&... /*pairs*/) noexcept {}

}  // namespace disabled
#else

/// A span from its construction to its destruction, timed by `Clock` and measured by each of `Metrics`.
///
///     struct board_clock { static uint64_t now(); static constexpr uint64_t ticks_per_second = 24'000'000; };
///     tickline::basic_scope<board_clock> scope("transfer", "bytes", size);
template <class Clock, class... Metrics>
class basic_scope {
 public:
  /// The name is copied, as with TICKLINE_SCOPE_DYNAMIC.
  template <class... Pairs>
  TICKLINE_DETAIL_INLINE explicit basic_scope(detail::text name, const Pairs&... pairs) noexcept
      : guard_(detail::load_relaxed(detail::site_of<basic_scope>.word) == detail::site::off
                   ? detail::open_scope{}
                   : detail::recorder<Clock, detail::cpu_category, detail::record_kind::span>::with_own_keys(
                         detail::site_of<basic_scope>, "", &name, pairs...)) {}
  TICKLINE_DETAIL_INLINE explicit basic_scope(detail::open_scope begun) noexcept : guard_(begun) {}
  TICKLINE_DETAIL_INLINE ~basic_scope() = default;

  basic_scope(const basic_scope&) = delete;
  basic_scope(basic_scope&&) = delete;
  basic_scope& operator=(const basic_scope&) = delete;
  basic_scope& operator=(basic_scope&&) = delete;
  static void* operator new(size_t) = delete;
  static void* operator new[](size_t) = delete;

 private:
  detail::scope_guard<Clock, Metrics...> guard_;
};

#if !TICKLINE_DETAIL_DSP
/// Adds a span that has ended already, as a child of the calling thread's innermost scope. The times are those of
/// tickline::os_clock::now(). The name is copied, and pairs may follow as for TICKLINE_SCOPE.
///
///     TICKLINE_SCOPE("delegate");
///     for (const auto& op : delegate.run()) tickline::add_span(op.name, op.begin_ns, op.end_ns, "index", op.index);
template <class... Pairs>
void add_span(detail::text name, uint64_t begin_ns, uint64_t end_ns, const Pairs&... pairs) noexcept {
  if (detail::load_relaxed(detail::added_span_site.word) == detail::site::off) return;
  detail::argument_list arguments;
  arguments.add_name(name);
  arguments.add_pairs(pairs...);
  detail::add_packed_span(begin_ns, end_ns, arguments.packed());
}
#endif

#endif

}  // namespace tickline::TICKLINE_DETAIL_RELEASE
