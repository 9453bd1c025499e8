// The hooks of -finstrument-functions on the DSP. A function is known by its place in the capture's table of addresses,
// so its span is as small as any other, and the host gives it a name.
#pragma once

#include <tickline/hexagon/dsp/api.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

/// The function's part of a meta word; 0 if the table has no room near its place.
TICKLINE_DETAIL_INLINE uint32_t function_word(uint32_t address) noexcept {
  const uint32_t count = tickline_anchor.function_count;
  const uint32_t hash = address * thread_table::multiplier >> 16U;
  TICKLINE_DETAIL_ROLLED
  for (uint32_t step = 0; step < smaller(count, uint32_t{64}); ++step) {
    const uint32_t index = (hash + step) & (count - 1);
    uint32_t& entry = tickline_anchor.functions[index];
    if (TICKLINE_DETAIL_UNLIKELY(entry == 0)) replace(entry, 0, address);
    if (load_relaxed(entry) == address) return meta_of(first_function_site + index, record_kind::span);
  }
  return 0;
}

/// The frame of the innermost open scope, given the lane's `top`; null if there is none.
TICKLINE_DETAIL_INLINE frame* innermost_frame(found_lane found) noexcept {
  const uint32_t top = found.top + uint32_t{sizeof(frame)};
  return top % sizeof(frame) == 0 && top <= outermost_top(capture_frame_count) ? &frame_at(*found.owner, top) : nullptr;
}

template <class Clock>
TICKLINE_DETAIL_INLINE void enter_function(uint32_t address) noexcept {
  found_lane found = find_lane();
  const bool paused = load_relaxed(this_dsp_module.paused) != 0;
  if (TICKLINE_DETAIL_UNLIKELY(static_cast<int32_t>(found.top) == lane::unattached)) {
    if (paused || attach_lane() == nullptr) return;
    found = find_lane();
  }
  const uint32_t word = !paused && static_cast<int32_t>(found.top) >= 0 ? function_word(address) : 0;
  if (TICKLINE_DETAIL_UNLIKELY(word == 0)) {
    if (!paused) count_dropped(*found.owner, drop_cause::too_deep);
    if (frame* const outer = innermost_frame(found)) ++annex_of(*outer).unrecorded_calls;
    return;
  }
  annex_of(frame_at(*found.owner, found.top)).function = address;
  open_dsp_frame<reads_in_place<Clock>>(*found.owner, found.top, word | found.top, read_ahead<Clock>());
}

template <class Clock>
TICKLINE_DETAIL_INLINE void leave_function(uint32_t address) noexcept {
  const found_lane found = find_lane();
  frame* const open = innermost_frame(found);
  if (open == nullptr) return;
  frame_annex& annex = annex_of(*open);
  if (TICKLINE_DETAIL_UNLIKELY(annex.unrecorded_calls != 0)) {
    --annex.unrecorded_calls;
  } else if (annex.function == address) {
    annex.function = 0;
    end_scope<Clock>({found.owner, found.top + uint32_t{sizeof(frame)}});
  }
}

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
// The compiler chose these names.
#define TICKLINE_DETAIL_HOOK extern "C" TICKLINE_DETAIL_LOCAL __attribute__((used, no_instrument_function)) inline
#ifdef TICKLINE_DISABLE
TICKLINE_DETAIL_HOOK void __cyg_profile_func_enter(void* /*function*/, void* /*caller*/) {}
TICKLINE_DETAIL_HOOK void __cyg_profile_func_exit(void* /*function*/, void* /*caller*/) {}
#else
TICKLINE_DETAIL_HOOK void __cyg_profile_func_enter(void* function, void* /*caller*/) {
  tickline::detail::enter_function<TICKLINE_CLOCK>(reinterpret_cast<uintptr_t>(function));
}
TICKLINE_DETAIL_HOOK void __cyg_profile_func_exit(void* function, void* /*caller*/) {
  tickline::detail::leave_function<TICKLINE_CLOCK>(reinterpret_cast<uintptr_t>(function));
}
#endif
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
