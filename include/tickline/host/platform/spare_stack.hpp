// Runs work on a stack of its own, because a thread's or a signal's may have little room.
#pragma once

#include <tickline/host/platform/posix.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

/// The clobbers are what a call may change. Vector registers need none: nothing else happens in this function, and
/// noipa keeps its callers from looking inside.
#ifdef __clang__
TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_COLD
#else
TICKLINE_DETAIL_LOCAL __attribute__((cold, noipa))
#endif
    inline void
    call_on_stack(void* context, void (*work)(void*), [[maybe_unused]] void* top) noexcept {
#if defined(__x86_64__) && !defined(__ILP32__)
  __asm__ __volatile__(
      "mov {%%rsp, %%rbx|rbx, rsp}\n\t"
      "mov {%%rdx, %%rsp|rsp, rdx}\n\t"
      "call {*%%rsi|rsi}\n\t"
      "mov {%%rbx, %%rsp|rsp, rbx}"
      : "+D"(context), "+S"(work), "+d"(top)
      :
      : "rax", "rbx", "rcx", "r8", "r9", "r10", "r11", "cc", "memory");
#elif defined(__aarch64__)
  __asm__ __volatile__("mov x19, sp\n\tmov sp, %2\n\tmov x0, %0\n\tblr %1\n\tmov sp, x19"
                       :
                       : "r"(context), "r"(work), "r"(top)
                       : "x0", "x1", "x2", "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11", "x12", "x13", "x14",
                         "x15", "x16", "x17", "x19", "x30", "cc", "memory");
#elif defined(__arm__) && __ARM_ARCH >= 7
  register void* first __asm__("r0") = context;
  register void (*second)(void*) __asm__("r1") = work;
  register void* third __asm__("r2") = top;
  __asm__ __volatile__("mov r4, sp\n\tmov sp, r2\n\tblx r1\n\tmov sp, r4"
                       : "+r"(first), "+r"(second), "+r"(third)
                       :
                       : "r3", "r4", "r12", "lr", "cc", "memory");
#else
  work(context);
#endif
}

/// Signals wait meanwhile: the kernel takes the signal stack for unused, and would put their frames over the caller's.
TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_COLD inline void run_on_spare_stack(void (*work)(void*), void* context) noexcept {
  constexpr size_t stack_bytes = size_t{1} << 20U;
  const caller_protection protection;
  const interruptions_blocked blocked;
  void* const stack = map_pages(stack_bytes);
  if (stack == nullptr) return work(context);
  call_on_stack(context, work, at_offset<void>(stack, stack_bytes));
  unmap_pages(stack, stack_bytes);
}

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
