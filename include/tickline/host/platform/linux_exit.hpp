// The end of a process on Linux: where in exit() the last trace can be written, and how other threads are kept still
// meanwhile. Untraced they would be gone by then, and what they use may have been destroyed.
#pragma once

#include <tickline/host/platform/linux.hpp>

// NOLINTBEGIN(cppcoreguidelines-pro-type-vararg): syscall() and open() are variadic.
TICKLINE_DETAIL_BEGIN_COLD_CODE

#if defined(__GLIBC__) && !defined(__ANDROID__)
constexpr bool is_glibc = true;
#else
constexpr bool is_glibc = false;
#endif

extern "C" void* tickline_stack_end __asm__("__libc_stack_end");

/// For a module's first constructor, with its frame's address. The loader calls those of the libraries that a program
/// is linked with from the very top of the stack, and dlopen from kilobytes below.
inline bool is_linked_with_program([[maybe_unused]] const void* frame) noexcept {
  if constexpr (is_glibc) return static_cast<uintptr_t>(offset_between(frame, tickline_stack_end)) < 512;
  return false;
}

/// Only glibc forgets the handler when its module is unloaded.
TICKLINE_DETAIL_LOCAL inline void call_at_quick_exit(void (*handler)()) noexcept {
  if (is_glibc || is_executable()) at_quick_exit(handler);
}

/// With glibc, exit() calls the handler before any module's destructor functions, and dlclose() after this one's.
TICKLINE_DETAIL_LOCAL inline void call_at_exit_or_unload(void (*handler)(void*)) noexcept {
  // ThreadSanitizer's atexit() would keep the handler after an unload.
  if constexpr (is_glibc || leaves_by_exit_handler) add_exit_handler(handler, &tickline_module_handle);
}

/// From a destructor function in exit(). Returns false where no handler that is added so late would be called.
inline bool call_after_all_destructors(void (*handler)(void*)) noexcept {
  return is_glibc && tickline_add_exit_handler(handler, nullptr, nullptr) == 0;
}

/// The C library keeps this signal for itself, so a thread that blocks all signals still takes it.
constexpr int pause_signal = 33;

struct thread_pause {
  bool (*is_spared)();
  uint64_t until_ns;  // A pause always ends, since a paused thread may hold a lock that the rest of the exit needs.
};
TICKLINE_DETAIL_LOCAL inline thread_pause current_pause{};

TICKLINE_DETAIL_LOCAL inline void wait_out_pause(int /*number*/) noexcept {
  const int error = errno;
  while (monotonic_ns() < load_relaxed(current_pause.until_ns) && !current_pause.is_spared()) sleep_us(50'000);
  errno = error;
}

/// sigaction() refuses the pause signal, so it prepares the kernel's record for another, and that is copied.
TICKLINE_DETAIL_LOCAL inline bool catch_pause_signal() noexcept {
  constexpr size_t mask_bytes = 8;
  struct sigaction action {};
  action.sa_handler = &wait_out_pause;
  action.sa_flags = SA_RESTART | SA_ONSTACK;
  sigfillset(&action.sa_mask);
  uint64_t borrowed[8] = {};
  uint64_t prepared[8] = {};
  return syscall(SYS_rt_sigaction, SIGWINCH, nullptr, borrowed, mask_bytes) == 0 &&
         sigaction(SIGWINCH, &action, nullptr) == 0 &&
         syscall(SYS_rt_sigaction, SIGWINCH, borrowed, prepared, mask_bytes) == 0 &&
         syscall(SYS_rt_sigaction, pause_signal, prepared, nullptr, mask_bytes) == 0;
}

static void weak_thread_sanitizer() __attribute__((weakref("__tsan_init")));
TICKLINE_DETAIL_LOCAL inline bool has_thread_sanitizer() noexcept { return weak_thread_sanitizer != nullptr; }

/// Only for a process that is about to end. A thread for which `is_spared` holds goes on.
TICKLINE_DETAIL_LOCAL inline void pause_other_threads(bool (*is_spared)()) noexcept {
  // ThreadSanitizer can't run a handler that it has not installed.
  if (has_thread_sanitizer() || !has_other_threads()) return;
  current_pause.is_spared = is_spared;
  store_relaxed(current_pause.until_ns, monotonic_ns() + 20'000'000'000);
  sleep_us(0);  // The loader needs kilobytes of stack to bind a first call, which a paused thread may not have.
  const int folder = catch_pause_signal() ? open("/proc/self/task", O_RDONLY | O_CLOEXEC | O_DIRECTORY) : -1;
  if (folder < 0) return;
  struct folder_entry {
    uint64_t inode_and_position[2];
    uint16_t size;
    char type;
    char name[1];
  };
  alignas(folder_entry) char entries[2048];
  for (long size = 0; (size = syscall(SYS_getdents64, folder, entries, sizeof entries)) > 0;) {
    for (long offset = 0; offset < size; offset += at_offset<folder_entry>(entries, offset)->size) {
      const int64_t id = parse_whole_number(&entries[static_cast<size_t>(offset) + offsetof(folder_entry, name)]);
      if (id > 0 && id != thread_id()) syscall(SYS_tgkill, getpid(), static_cast<pid_t>(id), pause_signal);
    }
  }
  close(folder);
  sleep_us(100);  // A thread on another processor takes a moment to notice.
}

/// exit() flushes it after the pause has ended, and a slow reader would let the other threads run again by then.
inline void flush_standard_output() noexcept {
  if (ftrylockfile(stdout) != 0) return;
  fflush(stdout);
  funlockfile(stdout);
}

/// Leaves the process time to end first.
TICKLINE_DETAIL_LOCAL inline void resume_other_threads_soon() noexcept {
  store_relaxed(current_pause.until_ns, monotonic_ns() + 250'000'000);
}

TICKLINE_DETAIL_END_COLD_CODE
// NOLINTEND(cppcoreguidelines-pro-type-vararg)
