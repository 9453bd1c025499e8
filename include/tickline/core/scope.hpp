// The scope guard, and the inline fast paths of the macros.
#pragma once

#include <tickline/core/backend.hpp>
#include <tickline/core/frame_steps.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

// These wrappers keep a call site's cold code down to a call. `function` is what describe() takes.

template <class Clock, class Category, class... Texts>
TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_NOINLINE open_scope begin_plain(site& where, Texts... function) noexcept {
  return begin_slowly(where, describe<Clock, Category>(record_kind::span, function...), {});
}

template <class Clock>
TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_NOINLINE void mark_value_slowly(uint32_t word, uint64_t bits,
                                                                      value_type type) noexcept {
  mark_packed(word, clock_traits<Clock>::source().now, {type, bits}, {});
}

template <class Clock, class... Stored>
TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_NOINLINE void mark_bare_slowly(uint32_t word, Stored... values) noexcept {
  mark_packed(word, clock_traits<Clock>::source().now, {}, bare_list(values...).packed());
}

template <class Clock>
TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_NOINLINE void end_plain(uint32_t low, const frame& open, uint32_t mixed,
                                                              lane& owner) noexcept {
  const auto top = static_cast<uintptr_t>(offset_between(&owner + 1, &open));
  if (is_current_lane(owner) && load_own(owner.top) == lane::busy && load_own(open.begin_high) == mixed)
    return end_plain_in_new_chunk({&owner, top}, low);
  end_slowly({&owner, top}, clock_traits<Clock>::confirm({low, mix_inner_frame(owner, top, mixed)}), {});
}

template <class Clock>
TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_NOINLINE void next_plain(site& where, const char* function,
                                                               split_ticks now) noexcept {
  const site_description description = describe<Clock, cpu_category>(record_kind::span, function);
  next_slowly(where, description, clock_traits<Clock>::confirm(now));
}

// On a host, a plain scope that begins slowly ends slowly, and its guard keeps only a handle. Since the two
// paths never join, a function whose only calls are the slow path's needs no stack frame on the fast one.

/// For a scope that has begun on a slow path.
TICKLINE_DETAIL_INLINE scope_handle slow_handle_of(open_scope begun) noexcept {
#if TICKLINE_DETAIL_DSP
  return join_halves(reinterpret_cast<uintptr_t>(begun.owner), begun.owner != nullptr ? begun.top : 1);
#else
  return (begun.owner != nullptr ? reinterpret_cast<uintptr_t>(&frame_at(*begun.owner, begun.top)) : begun.top) |
         slow_handle_bit;
#endif
}

/// For a scope that has begun on a fast path.
TICKLINE_DETAIL_INLINE scope_handle handle_of(open_scope begun) noexcept {
#if TICKLINE_DETAIL_DSP
  return join_halves(reinterpret_cast<uintptr_t>(begun.owner), begun.top);
#else
  return reinterpret_cast<uintptr_t>(begun.owner + 1) + begun.top;  // A busy lane's top is no frame's.
#endif
}

/// Its `owner` is null unless the scope has a frame in the calling thread's lane.
TICKLINE_DETAIL_INLINE open_scope scope_of(scope_handle handle) noexcept {
#if TICKLINE_DETAIL_DSP
  return {at_offset<lane>(nullptr, static_cast<intptr_t>(high_half(handle))), low_half(handle)};
#else
  lane& owner = current_lane();
  const uintptr_t top = (handle & ~slow_handle_bit) - reinterpret_cast<uintptr_t>(&owner + 1);
  return (top & ~uintptr_t{frame_mask}) == 0 && owner.frame_count != 0 ? open_scope{&owner, top} : open_scope{};
#endif
}

template <class Clock, class Category, class... Texts>
TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_COLD uintptr_t begin_by_handle(site& where, Texts... function) noexcept {
  return slow_handle_of(begin_slowly(where, describe<Clock, Category>(record_kind::span, function...), {}));
}

template <class Clock>
TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_NOINLINE void end_by_handle(scope_handle handle) noexcept {
  if (handle > slow_handle_bit) end_handle_slowly(handle, Clock::now());
}

#if TICKLINE_DETAIL_DSP

// hexagon/dsp/fast_paths.hpp defines these.
template <class Clock>
TICKLINE_DETAIL_INLINE bool try_begin_scope(uint32_t word, open_scope& begun) noexcept;
template <class Clock, class Category, class... Texts>
TICKLINE_DETAIL_INLINE open_scope begin_scope(site& where, uint32_t word, Texts... function) noexcept;
template <class Clock>
TICKLINE_DETAIL_INLINE void end_scope(open_scope scope) noexcept;
template <class Clock>
TICKLINE_DETAIL_INLINE void next_scope(site& where, uint32_t word, const char* function) noexcept;

#else

/// Fails, having recorded nothing, if the site or the lane asks for the slow path.
template <class Clock>
TICKLINE_DETAIL_INLINE bool try_begin_scope(uint32_t word, open_scope& begun) noexcept {
  begun.owner = &current_lane();
  if (!try_take_frame(*begun.owner, word, begun.top)) return false;
  begin_frame(*begun.owner, begun.top, word, clock_traits<Clock>::fast_now());
  if (begun.owner == nullptr) __builtin_unreachable();
  return true;
}

template <class Clock, class Category, class... Texts>
TICKLINE_DETAIL_INLINE open_scope begin_scope(site& where, uint32_t word, Texts... function) noexcept {
  open_scope begun{};
  if (try_begin_scope<Clock>(word, begun)) return begun;
  const scope_handle handle = begin_by_handle<Clock, Category>(where, function...);
  if (handle == 0) __builtin_unreachable();
  return {nullptr, handle};
}

template <class Clock>
TICKLINE_DETAIL_INLINE void end_scope(open_scope scope) noexcept {
  const split_ticks now = clock_traits<Clock>::fast_now();
  const uint32_t low = now.low;
  const uint32_t mixed = mix_inner_frame(*scope.owner, scope.top, now.high);
  if (TICKLINE_DETAIL_UNLIKELY(!is_current_lane(*scope.owner) || !try_end_frame(*scope.owner, scope.top, low, mixed)))
    end_plain<Clock>(low, frame_at(*scope.owner, scope.top), mixed, *scope.owner);
}

template <class Clock>
TICKLINE_DETAIL_INLINE void next_scope(site& where, uint32_t word, const char* function) noexcept {
  const split_ticks now = clock_traits<Clock>::fast_now();
  lane& owner = current_lane();
  const int32_t free_top = load_own(owner.top);
  const uint32_t top = static_cast<uint32_t>(free_top) + uint32_t{sizeof(frame)};
  if (static_cast<int32_t>(word | static_cast<uint32_t>(free_top)) >= 0 && free_top != load_own(owner.skipped_top) &&
      top <= outermost_top(owner.frame_count)) {
    frame& open = frame_at(owner, top);
    if (load_own(open.meta) != 0 && own_begin_ticks(open) >= load_relaxed(where.resumed_ticks)) {
      if (try_record_frame(owner, top, now)) {
        store_release(open.meta, 0);
        fill_frame(open, word | top, now);
        return store_release(owner.top, free_top);
      }
      store_release(owner.top, free_top);
    }
  }
  next_plain<Clock>(where, function, now);
}

#endif

/// Ends a scope with no values, of which only the handle has been kept.
template <class Clock>
TICKLINE_DETAIL_INLINE void end_plain_handle(scope_handle handle) noexcept {
#if TICKLINE_DETAIL_DSP
  if (high_half(handle) != 0) end_scope<Clock>(scope_of(handle));
#else
  lane& owner = current_lane();
  const uintptr_t top = handle - handle_of({&owner, 0});
  if (TICKLINE_DETAIL_UNLIKELY((top & ~uintptr_t{frame_mask}) != 0)) return end_by_handle<Clock>(handle);
  end_scope<Clock>({&owner, top});
#endif
}

constexpr uint64_t no_reading = UINT64_MAX;

/// Reads each metric when the scope begins, and records the differences when it ends. Its frame must be extended.
template <class Clock, class... Metrics>
class scope_guard : public immovable {
 public:
  TICKLINE_DETAIL_NOINLINE explicit scope_guard(open_scope begun) noexcept
      : scope_(begun), last_(begun.owner != nullptr ? reserve_readings(begun, count, &split_span) : nullptr) {
    if (last_ == nullptr) return;
    slot* next = last_;
    (store_relaxed((next++)->wide, Metrics::read()), ...);
  }

  TICKLINE_DETAIL_NOINLINE ~scope_guard() {
    if (scope_.owner == nullptr) {
      if constexpr (!TICKLINE_DETAIL_DSP) end_by_handle<Clock>(scope_.top);
      return;
    }
    const uint64_t readings[] = {Metrics::read()...};
    argument_list arguments;
    add_differences(arguments, readings, last_);
    end_slowly(scope_, Clock::now(), arguments.packed());
  }

 private:
  static constexpr uint32_t count = sizeof...(Metrics);

  TICKLINE_DETAIL_LOCAL static void split_span(open_scope scope, slot* last, uint64_t ticks) noexcept {
    const uint64_t readings[] = {Metrics::read()...};
    argument_list arguments;
    add_differences(arguments, readings, last);
    for (uint32_t index = 0; index < count; ++index) store_relaxed(last[index].wide, readings[index]);
    split_slowly(scope, ticks, arguments.packed());
  }

  static void add_differences(argument_list& arguments, const uint64_t* readings, const slot* last) noexcept {
    const char* const names[] = {Metrics::name...};
    for (uint32_t index = 0; index < count; ++index) {
      const uint64_t before = last != nullptr ? load_relaxed(last[index].wide) : no_reading;
      const bool known = readings[index] != no_reading && readings[index] >= before;
      arguments.add_number(names[index], known ? number{value_type::metric, readings[index] - before}
                                               : number{value_type::missing_metric, 0});
    }
  }

  open_scope scope_;
  slot* last_;
};

template <class Clock>
class scope_guard<Clock> : public immovable {
 public:
  TICKLINE_DETAIL_INLINE explicit scope_guard(open_scope scope) noexcept : scope_(scope) {}
  TICKLINE_DETAIL_INLINE ~scope_guard() {
    if (scope_.owner != nullptr) {
      end_scope<Clock>(scope_);
    } else if constexpr (!TICKLINE_DETAIL_DSP) {
      if (scope_.top != 0) end_by_handle<Clock>(scope_.top);
    }
  }

 private:
  open_scope scope_;
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
