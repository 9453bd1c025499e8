// The three steps of a plain scope.
#pragma once

#include <tickline/core/lane.hpp>

#if defined(__x86_64__) && !defined(__ILP32__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__) && \
    !defined(__SANITIZE_ADDRESS__) && defined(__SSE__)
#include <tickline/core/frame_steps_x86.hpp>
#else

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

/// Takes the next free frame and adds its offset to `meta`. Fails if the site or the lane asks for the slow path.
TICKLINE_DETAIL_INLINE bool try_take_frame(lane& owner, uint32_t& meta, uintptr_t& top) noexcept {
  top = static_cast<uint32_t>(load_own(owner.top));
  meta |= static_cast<uint32_t>(top);
  if (TICKLINE_DETAIL_UNLIKELY(static_cast<int32_t>(meta) < 0)) return false;
  reserve_frame(owner, top);
  return true;
}

TICKLINE_DETAIL_INLINE void begin_frame(lane& owner, uintptr_t top, uint32_t meta, split_ticks begin) noexcept {
  fill_frame(frame_at(owner, top), meta, begin);
}

/// Records the frame and frees it, or fails as try_record_frame() does.
TICKLINE_DETAIL_INLINE bool try_end_frame(lane& owner, uintptr_t top, uint32_t end_low, uint32_t end_high) noexcept {
  if (TICKLINE_DETAIL_UNLIKELY(!try_record_frame(owner, top, {end_low, end_high}))) return false;
  free_frame(owner, top);
  return true;
}

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail

#endif
