// The plain functions of tickline.h that a host and the DSP have in common. Only runtime.cpp includes it.
//
// A tickline_span comes back from code that may get it wrong, so it is no scope_handle. It names a frame of the calling
// thread's lane, and holds enough of that frame's beginning to tell it from the frame's other uses.
#pragma once

#include <tickline/c/recording.hpp>

#if !TICKLINE_DETAIL_DSP
#include <tickline/host/adapter_api.hpp>
#endif

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

enum class c_mistake { span, name, type };

TICKLINE_DETAIL_LOCAL inline bool warned_of_mistake[3];

/// Counts an event as lost, and says why once. The DSP has nowhere to say it.
TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_COLD inline void refuse_event([[maybe_unused]] c_mistake mistake) noexcept {
#if TICKLINE_DETAIL_DSP
  if (tickline_anchor.capture != nullptr) add_relaxed(tickline_anchor.capture->dropped, 1);
#else
  process_state* const process = started_process();
  if (process == nullptr) return;
  count_dropped(*process, drop_cause::misuse);
  const auto index = static_cast<size_t>(mistake);
  if (!replace(warned_of_mistake[index], false, true)) return;
  const char* const causes[] = {
      "tickline_end was given a span that has ended already, began on another thread or is made up",
      "a function of tickline.h was given a null name", "a tickline_argument has a type that is no tickline_type"};
  warn(causes[index], "; such events are counted as lost");
#endif
}

TICKLINE_DETAIL_INLINE bool is_name(const char* name) noexcept {
  if (TICKLINE_DETAIL_UNLIKELY(name == nullptr)) refuse_event(c_mistake::name);
  return name != nullptr;
}

/// Returns false, having refused the event, if one has a type that TICKLINE_ARGUMENTS could not have given it.
TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_NOINLINE inline bool add_checked(argument_list& list,
                                                                       const tickline_argument* arguments,
                                                                       size_t count) noexcept {
  for (size_t index = 0; arguments != nullptr && index < count; ++index) {
    const uint32_t type = arguments[index].type;
    const uint32_t kind = type < tickline_detail_first_range ? type : (type - tickline_detail_first_range) / 4;
    if (kind - 1 >= tickline_type_real && type != tickline_type_text && type != tickline_detail_pointer) {
      refuse_event(c_mistake::type);
      return false;
    }
    add_keyed(list, arguments[index]);
  }
  return true;
}

/// A span is never 0. Two spans may begin in one tick, but then the first has moved the cursor.
TICKLINE_DETAIL_INLINE tickline_span stamp_span(const lane& owner, uintptr_t top) noexcept {
  const uint32_t begin_low = load_own(frame_at(owner, top).begin_low);
  if (TICKLINE_DETAIL_UNLIKELY(!has_annex(top)))
    return join_halves(begin_low, load_own(owner.track) << site_shift | static_cast<uint32_t>(top) | 1U);
  const tickline_span span = (uint64_t{begin_low} + static_cast<uint64_t>(load_own(owner.cursor))) << 32U | (top + 1);
  store_relaxed(annex_at(owner, top)->wide, span);
  return span;
}

/// A span that is async from the start is its handle, under bits that a made-up span is unlikely to have.
constexpr uint64_t async_span_mask = uint64_t{0xFFF} << 52U | async_handle_bit;
constexpr uint64_t async_span_tag = uint64_t{0xA5C} << 52U | async_handle_bit;

TICKLINE_DETAIL_INLINE tickline_span span_of(uint64_t handle) noexcept {
  const open_scope scope = scope_of(static_cast<scope_handle>(handle));
  if (scope.owner != nullptr) return stamp_span(*scope.owner, scope.top);
  return !TICKLINE_DETAIL_DSP && (handle & async_handle_bit) != 0 ? handle | async_span_tag : 0;
}

TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_NOINLINE inline void end_span_slowly(tickline_span span) noexcept {
  // The span may have begun in another module, and this one may not know the thread's lane yet.
  lane* const owner = span != 0 ? attached_lane() : nullptr;
  if (owner == nullptr) return;
#if !TICKLINE_DETAIL_DSP
  if ((span & async_span_mask) == async_span_tag && has_overlapped(any_site))
    return end_handle_slowly(static_cast<scope_handle>((span & ~async_span_mask) | async_handle_bit), c_clock::now());
#endif
  const uint32_t top = low_half(span) & frame_mask;
  if (top > outermost_top(owner->frame_count) || load_own(owner->top) == lane::busy)
    return refuse_event(c_mistake::span);
  const tickline_span expected = has_annex(top) ? load_own(annex_at(*owner, top)->wide) : stamp_span(*owner, top);
  const bool is_given_up = (span & 1U) != 0 && span != expected && expected == (span | given_up_bit);
  const uint32_t meta = load_own(frame_at(*owner, top).meta);
  if (!is_given_up && (span != expected || meta == 0 || is_spent(meta))) return refuse_event(c_mistake::span);
  if (has_annex(top)) store_relaxed(annex_at(*owner, top)->wide, 0);
  if (is_given_up) return;  // It was counted as lost then.
  if constexpr (TICKLINE_DETAIL_DSP) {
    for (uint32_t inner = top; inner_meta(*owner, inner) != 0;) give_up_frame(*owner, inner -= frame_size);
  }
  tickline_detail_end_work(slow_handle_of({owner, top}));
}

/// One for each function. They have no source.
// NOLINTBEGIN(google-readability-casting): it sees a cast in the template's argument.
template <record_kind Kind, bool BareName = false>
TICKLINE_DETAIL_LOCAL inline site c_site{site::unresolved, 0, nullptr, 0,
                                         Kind >= record_kind::flow_out ? "\0flow" : "\0"};
// NOLINTEND(google-readability-casting)

/// Returns the handle of a scope, or 0.
TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_NOINLINE inline scope_handle record_named(site& where, record_kind kind,
                                                                                const char* name,
                                                                                const tickline_argument* arguments,
                                                                                size_t count) noexcept {
  const uint32_t word = word_of_c(where, "", kind);
  if (site_id_of(word) == 0 || !is_name(name)) return 0;
  argument_list list;
  if (kind == record_kind::invocation) {
    const uint64_t invocation = start_invocation(where, list, name);
    return invocation != 0 && add_checked(list, arguments, count) ? begin_work(word, list, invocation) : 0;
  }
  list.add_name(name);
  return add_checked(list, arguments, count) ? record_list(word, list) : 0;
}

TICKLINE_DETAIL_FOR_MACROS tickline_span tickline_detail_begin_span(tickline_detail_site* site, const char* function,
                                                                    int literal_keys,
                                                                    const tickline_argument* arguments,
                                                                    size_t count) noexcept {
  const uint32_t word = load_acquire(site->word);
  if (open_scope begun{}; count == 0 && word != site::off && try_begin_scope<c_clock>(word, begun))
    return stamp_span(*begun.owner, begun.top);
  return span_of(tickline_detail_record(site, function, tickline_detail_span, literal_keys, arguments, count));
}

TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_NOINLINE inline tickline_span begin_named_slowly(const char* name) noexcept {
  const tickline_argument own_name = tickline_detail_own_name(name);
  const uint32_t word = word_of_c(c_site<record_kind::span, true>, "", record_kind::span, &own_name, 1);
  return site_id_of(word) != 0 && is_name(name) ? span_of(begin_bare_slowly<c_clock>(word, text(name))) : 0;
}

TICKLINE_DETAIL_FOR_EXPORT tickline_span tickline_begin(const char* name) noexcept {
#if !TICKLINE_DETAIL_DSP
  if (!TICKLINE_DETAIL_UNLIKELY(name == nullptr)) {
    const text own_name(name, length_of(name));
    const uint32_t word = load_acquire(c_site<record_kind::span, true>.word);
    lane& owner = current_lane();
    const uintptr_t top = static_cast<uint32_t>(load_own(owner.top));
    if (static_cast<int32_t>(word) > 0 && try_begin_bare<c_clock>(owner, top, word, own_name) != 0)
      return stamp_span(owner, top);
    if (word == site::off) return 0;
  }
#endif
  return begin_named_slowly(name);
}

TICKLINE_DETAIL_FOR_EXPORT void tickline_end(tickline_span span) noexcept {
#if !TICKLINE_DETAIL_DSP
  lane& owner = current_lane();
  const uintptr_t top = low_half(span) - 1;
  if (!TICKLINE_DETAIL_UNLIKELY(top - least_annexed_top >= annex_count * sizeof(frame) ||
                                static_cast<uint32_t>(load_own(owner.top)) != top - sizeof(frame) ||
                                load_own(annex_at(owner, top)->wide) != span)) {
    // It is the innermost scope. With values in its annex, the end's time takes the span's place there.
    const frame& open = frame_at(owner, top);
    if (load_own(open.arguments) - frame_arguments::in_annex < annex_slots)
      return end_annexed<c_clock, varying_count>(owner, top, handle_of({&owner, top}));
    if ((load_own(open.meta) & (extended_bit | kind_mask)) == 0) {
      store_relaxed(annex_at(owner, top)->wide, 0);
      return tickline_detail_end_plain(handle_of({&owner, top}));
    }
  }
#endif
  end_span_slowly(span);
}

TICKLINE_DETAIL_FOR_EXPORT tickline_span tickline_begin_span(const char* name, const tickline_argument* arguments,
                                                             size_t count) noexcept {
  return span_of(record_named(c_site<record_kind::span>, record_kind::span, name, arguments, count));
}

TICKLINE_DETAIL_FOR_EXPORT tickline_span tickline_begin_wait(const char* name, const tickline_argument* arguments,
                                                             size_t count) noexcept {
  return span_of(record_named(c_site<record_kind::wait>, record_kind::wait, name, arguments, count));
}

TICKLINE_DETAIL_FOR_EXPORT tickline_span tickline_begin_invocation(const char* name, const tickline_argument* arguments,
                                                                   size_t count) noexcept {
  return span_of(record_named(c_site<record_kind::invocation>, record_kind::invocation, name, arguments, count));
}

TICKLINE_DETAIL_FOR_EXPORT tickline_span tickline_adopt(uint64_t token) noexcept {
  site& where = c_site<record_kind::hidden_span>;
  const tickline_argument given = tickline_detail_bits("", tickline_type_unsigned, token);
  return span_of(record_work(where, word_of_c(where, "", record_kind::hidden_span), &given, 1));
}

TICKLINE_DETAIL_FOR_EXPORT uint64_t tickline_current_invocation() noexcept { return thread_invocation(); }

TICKLINE_DETAIL_FOR_EXPORT void tickline_instant(const char* name, const tickline_argument* arguments,
                                                 size_t count) noexcept {
  record_named(c_site<record_kind::instant>, record_kind::instant, name, arguments, count);
}

TICKLINE_DETAIL_FOR_EXPORT void tickline_counter(const char* name, double value) noexcept {
  site& where = c_site<record_kind::counter>;
  if (site_id_of(word_of_c(where, "", record_kind::counter)) != 0 && is_name(name))
    mark_named_counter<c_clock>(where, name, number_of(value));
}

TICKLINE_DETAIL_FOR_EXPORT void tickline_flow_out(uint64_t id) noexcept {
  mark_unresolved<c_clock>(c_site<record_kind::flow_out>, "", id, record_kind::flow_out, value_type::unsigned_integer);
}

TICKLINE_DETAIL_FOR_EXPORT void tickline_flow_in(uint64_t id) noexcept {
  mark_unresolved<c_clock>(c_site<record_kind::flow_in>, "", id, record_kind::flow_in, value_type::unsigned_integer);
}

TICKLINE_DETAIL_FOR_EXPORT void tickline_set_thread_name(const char* name) noexcept {
  if (is_name(name)) set_thread_name(name);
}

TICKLINE_DETAIL_FOR_EXPORT void tickline_set_enabled(int enabled) noexcept { set_enabled(enabled != 0); }

#if TICKLINE_DETAIL_DSP

TICKLINE_DETAIL_FOR_EXPORT int tickline_hexagon_start(void* buffer, size_t bytes,
                                                      void (*flush)(void* bytes, size_t size)) noexcept {
  hexagon::options given;
  given.flush = flush;
  return hexagon::start<c_clock>(buffer, bytes, given) ? 0 : -1;
}

TICKLINE_DETAIL_FOR_EXPORT void tickline_hexagon_flush() noexcept { hexagon::flush(); }

TICKLINE_DETAIL_FOR_EXPORT void tickline_hexagon_stop() noexcept { hexagon::stop(); }

#endif

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
