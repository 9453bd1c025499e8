// How a thread finds its lane: one thread-local pointer a module, with no constructor or destructor.
#pragma once

#include <limits.h>  // Any header of the C library tells which one it is.

#include <tickline/host/platform/unattached_lane.hpp>

#define TICKLINE_DETAIL_SLOT TICKLINE_DETAIL_JOIN(tickline_thread_slot_, TICKLINE_DETAIL_ABI)

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

#if defined(__x86_64__) && !defined(__ILP32__) && defined(__GLIBC__) && !defined(__ANDROID__)

// In a shared library the default model calls __tls_get_addr, which doubles a scope's instructions, and initial-exec
// can make dlopen fail. A TLS descriptor has the loader use static storage where it can, and shows whether it did.
extern "C" {
TICKLINE_DETAIL_LOCAL __attribute__((used)) inline thread_local lane* TICKLINE_DETAIL_SLOT = &unattached_lane;
}

/// The slot's distance from the thread pointer, if that is the same on every thread; otherwise 0.
TICKLINE_DETAIL_LOCAL inline intptr_t static_slot_offset = 0;

// A function of its own: older loaders change the vector registers here, as only an ordinary call may.
#if defined(__clang__)
TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_COLD
#else
TICKLINE_DETAIL_LOCAL __attribute__((cold, noipa))
#endif
    inline void
    locate_thread_slot(uint32_t& /*shared_word*/) noexcept {
  const intptr_t* descriptor = nullptr;
  intptr_t offset = 0;
  __asm__ __volatile__(
      "mov {%%rsp, %%rbx|rbx, rsp}\n\t"
      "sub {$128, %%rsp|rsp, 128}\n\t"
      "and {$-16, %%rsp|rsp, -16}\n\t"
      "{|.att_syntax\n\t}"
      "lea " TICKLINE_DETAIL_STRING(TICKLINE_DETAIL_SLOT) "@tlsdesc(%%rip), %%rax\n\t"
      "mov %%rax, %%rdx\n\t"
      "call *" TICKLINE_DETAIL_STRING(TICKLINE_DETAIL_SLOT) "@tlscall(%%rax)\n\t"
      "mov %%rbx, %%rsp"
      "{|\n\t.intel_syntax noprefix}"
      : "=a"(offset), "=d"(descriptor)
      :
      : "rbx", "cc", "memory");
  // In an executable the linker has replaced the descriptor by the offset itself.
  if (offset == reinterpret_cast<intptr_t>(descriptor) || offset == descriptor[1]) {
    store_relaxed(static_slot_offset, offset);
  }
}

#if defined(__PIC__) && !defined(__PIE__)
#define TICKLINE_DETAIL_SLOT_BY_OFFSET
#endif

#else

TICKLINE_DETAIL_LOCAL inline thread_local lane* TICKLINE_DETAIL_SLOT = &unattached_lane;
inline void locate_thread_slot(uint32_t& /*shared_word*/) noexcept {}

#endif

/// 0 where it can't be read.
TICKLINE_DETAIL_INLINE uintptr_t thread_pointer() noexcept {
  uintptr_t pointer = 0;
#if defined(__linux__) && defined(__x86_64__) && !defined(__ILP32__)
  __asm__ __volatile__("mov {%%fs:0, %0|%0, fs:[0]}" : "=r"(pointer));
#elif defined(__ANDROID__) && defined(__i386__)
  __asm__ __volatile__("mov {%%gs:0, %0|%0, gs:[0]}" : "=r"(pointer));
#elif defined(__ELF__) && defined(__aarch64__)
  __asm__ __volatile__("mrs %0, tpidr_el0" : "=r"(pointer));
#elif defined(__ELF__) && defined(__arm__) && __ARM_ARCH >= 7
  __asm__ __volatile__("mrc p15, 0, %0, c13, c0, 3" : "=r"(pointer));
#elif defined(__ANDROID__)
  pointer = reinterpret_cast<uintptr_t>(__builtin_thread_pointer());
#endif
  return pointer;
}

/// lane_entry::thread_pointer.
TICKLINE_DETAIL_INLINE uintptr_t& thread_pointer_of(const lane& owner) noexcept {
  return *at_offset<uintptr_t>(&owner, -64);
}

TICKLINE_DETAIL_INLINE void set_current_lane(lane& attached) noexcept {
  store_relaxed(thread_pointer_of(attached), thread_pointer());
  TICKLINE_DETAIL_SLOT = &attached;
}

TICKLINE_DETAIL_INLINE bool is_current_lane(const lane& owner) noexcept {
#if defined(TICKLINE_DETAIL_SLOT_BY_OFFSET) || defined(__ANDROID__)
  // Shorter than finding the slot again, which is a library call where TLS is emulated.
  return thread_pointer() == load_own(thread_pointer_of(owner));
#else
  return &owner == &current_lane();
#endif
}

/// The compiler may find the slot once for a whole function, but a fiber can move to another thread inside one.
TICKLINE_DETAIL_INLINE bool has_left_thread() noexcept {
#if defined(__ELF__) && (defined(__aarch64__) || (defined(__arm__) && __ARM_ARCH >= 7))
  return thread_pointer() != reinterpret_cast<uintptr_t>(__builtin_thread_pointer());
#else
  return false;
#endif
}

TICKLINE_DETAIL_INLINE lane& current_lane() noexcept {
#ifdef TICKLINE_DETAIL_SLOT_BY_OFFSET
  const intptr_t offset = load_relaxed(static_slot_offset);
  if (TICKLINE_DETAIL_UNLIKELY(offset == 0)) return *TICKLINE_DETAIL_SLOT;
  lane* found = nullptr;
  __asm__ __volatile__("mov {%%fs:(%1), %0|%0, fs:[%1]}" : "=r"(found) : "r"(offset));
  return *found;
#else
  return TICKLINE_DETAIL_UNLIKELY(has_left_thread()) ? unattached_lane : *TICKLINE_DETAIL_SLOT;
#endif
}

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
