// core/frame_steps_x86.hpp's steps for a scope whose two ends are calls. Those cost ten instructions, so here a frame
// is addressed from its lane, and no register is spent on it.
#pragma once

#include <tickline/core/frame_steps.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

#ifdef TICKLINE_DETAIL_ATT

TICKLINE_DETAIL_INLINE void begin_called_frame(lane& owner, uintptr_t top, uint32_t meta, split_ticks begin) noexcept {
  __asm__ __volatile__(TICKLINE_DETAIL_ATT("mov %[low], %c[at](%[lane],%[top])\n\t"
                                           "mov %[high], 4+%c[at](%[lane],%[top])\n\t"
                                           "mov %[meta], 8+%c[at](%[lane],%[top])")
                       :
                       : [lane] "r"(&owner), [top] "r"(top), [at] "i"(sizeof(lane)), [low] "r"(begin.low),
                         [high] "r"(begin.high), [meta] "r"(meta)
                       : "memory");
}

TICKLINE_DETAIL_INLINE bool try_end_called_frame(lane& owner, uintptr_t top, uint32_t end_low,
                                                 uint32_t end_high) noexcept {
  __asm__ goto(TICKLINE_DETAIL_END_STEPS("%c[at](%[lane],%[top])", "%%r11")
               :
               : [lane] "r"(&owner), [top] "r"(top), [at] "i"(sizeof(lane)), [low] "r"(end_low), [high] "r"(end_high)
               : "r11", "xmm7", "cc", "memory"
               : slow);
  return true;
slow:
  __attribute__((cold));
  return false;
}

#else

TICKLINE_DETAIL_INLINE void begin_called_frame(lane& owner, uintptr_t top, uint32_t meta, split_ticks begin) noexcept {
  begin_frame(owner, top, meta, begin);
}

TICKLINE_DETAIL_INLINE bool try_end_called_frame(lane& owner, uintptr_t top, uint32_t end_low,
                                                 uint32_t end_high) noexcept {
  return try_end_frame(owner, top, end_low, end_high);
}

#endif

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
