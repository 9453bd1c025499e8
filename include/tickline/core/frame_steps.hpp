// The three steps of a plain scope.
#pragma once

#include <tickline/core/lane.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

#if !(defined(__x86_64__) && !defined(__ILP32__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__) && \
      !defined(__SANITIZE_ADDRESS__) && defined(__SSE__))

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

#else

// The same for GCC on x86-64, store for store. GCC folds no atomic access into another instruction, which makes the
// portable steps a quarter longer. On this processor every store is a release. The sanitizers can't see into assembly,
// so tests/library/interleavings interrupts it at every instruction instead.

// Also right under -masm=intel, where registers are given without their prefix.
#define TICKLINE_DETAIL_ATT(instructions) "{|.att_syntax noprefix\n\t}" instructions "{|\n\t.intel_syntax noprefix}"

static_assert(offsetof(lane, cursor) == 0 && offsetof(lane, limit) == 8 && offsetof(lane, top) == 24 &&
                  offsetof(frame, begin_high) == 4 && offsetof(frame, meta) == 8 && offsetof(slot, tail) == 12,
              "the instructions below spell these offsets out");

TICKLINE_DETAIL_INLINE bool try_take_frame(lane& owner, uint32_t& meta, uintptr_t& top) noexcept {
  bool slow = false;
  __asm__ __volatile__(TICKLINE_DETAIL_ATT("mov 24(%[lane]), %k[top]\n\t"
                                           "or %k[top], %[meta]")
                       : [top] "=&r"(top), [meta] "+D"(meta), "=@ccs"(slow)
                       : [lane] "r"(&owner), "m"(owner.top));
  if (TICKLINE_DETAIL_UNLIKELY(slow)) return false;
  __asm__ __volatile__(TICKLINE_DETAIL_ATT("subl $16, 24(%[lane])") : : [lane] "r"(&owner) : "cc", "memory");
  return true;
}

TICKLINE_DETAIL_INLINE void begin_frame(lane& owner, uintptr_t top, uint32_t meta, split_ticks begin) noexcept {
  frame& opened = frame_at(owner, top);
  __asm__ __volatile__(TICKLINE_DETAIL_ATT("mov %[low], (%[frame])\n\t"
                                           "mov %[high], 4(%[frame])\n\t"
                                           "mov %[meta], 8(%[frame])")
                       :
                       : [frame] "R"(&opened), [low] "r"(begin.low), [high] "r"(begin.high), [meta] "r"(meta)
                       : "memory");
}

TICKLINE_DETAIL_INLINE bool try_end_frame(lane& owner, uintptr_t top, uint32_t end_low, uint32_t end_high) noexcept {
  // %v picks the AVX encoding where the function around it uses that: mixing the two stalls some processors.
  // One store of `top` clears the meta word and spoils begin_high, in four bytes less than free_begin_high would take.
  __asm__ goto(
      TICKLINE_DETAIL_ATT("cmp %[high], 4(%[frame])\n\t"
                          "jne %l[slow]\n\t"
                          "orl $-1, 24(%[lane])\n\t"
                          "mov (%[lane]), %%rdi\n\t"
                          "cmp 8(%[lane]), %%rdi\n\t"
                          "jge %l[slow]\n\t"
                          "%vmovups (%[frame]), %%xmm7\n\t"
                          "%vmovups %%xmm7, (%[lane],%%rdi)\n\t"
                          "mov %[low], 12(%[lane],%%rdi)\n\t"
                          "addq $16, (%[lane])\n\t"
                          "mov %q[top], 4(%[frame])\n\t"
                          "mov %k[top], 24(%[lane])")
      :
      : [lane] "r"(&owner), [frame] "R"(&frame_at(owner, top)), [top] "r"(top), [low] "r"(end_low), [high] "r"(end_high)
      : "rdi", "xmm7", "cc", "memory"
      : slow);
  return true;
slow:
  __attribute__((cold));
  return false;
}

#endif

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
