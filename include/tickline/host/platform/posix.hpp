// Memory, threads and the process on POSIX systems. Unless a comment says otherwise, a signal handler may call these.
#pragma once

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include <tickline/host/platform/common.hpp>

#ifdef __APPLE__
extern "C" char** environ;
#endif

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

/// Whether a thread can be stopped for good, perhaps with a lock held, before the last module has written the trace.
constexpr bool exit_kills_threads_first = false;

/// Every entry into the runtime holds one. The traced program never sees errno or its floating-point state change, and
/// a thread is never cancelled in one of the runtime's system calls, which would end the process.
class caller_protection : immovable {
 public:
  TICKLINE_DETAIL_NOINLINE caller_protection() noexcept { allow_cancellation(false); }
  TICKLINE_DETAIL_NOINLINE ~caller_protection() {
    allow_cancellation(true);
    errno = error_;
  }

 private:
  void allow_cancellation([[maybe_unused]] bool as_before) noexcept {
#ifndef __ANDROID__  // Bionic has no cancellation.
    pthread_setcancelstate(as_before ? cancellation_ : PTHREAD_CANCEL_DISABLE, &cancellation_);
#endif
  }

  default_float_environment floats_;
  int error_ = errno;
  [[maybe_unused]] int cancellation_ = 0;
};

/// Not for signal handlers.
inline text describe_error(int error) noexcept { return strerror(error); }  // NOLINT(concurrency-mt-unsafe)

inline void* map_zeros(void* place, size_t bytes, int access, int flags) noexcept {
  void* const pages = mmap(place, bytes, access, MAP_ANON | MAP_NORESERVE | flags, -1, 0);
  return pages != MAP_FAILED ? pages : nullptr;  // NOLINT(performance-no-int-to-ptr): inside MAP_FAILED.
}

/// After mlockall(MCL_FUTURE) a plain mapping would be filled at once, and use up the program's allowance.
TICKLINE_DETAIL_COLD inline void* map_pages(size_t bytes) noexcept {
  void* pages = map_zeros(nullptr, bytes, PROT_NONE, MAP_PRIVATE);
  if (pages != nullptr) munlock(pages, bytes);
#ifdef MREMAP_MAYMOVE
  // Past the allowance, only a mapping that is no longer locked can grow.
  if (void* seed = nullptr; pages == nullptr && (seed = map_zeros(nullptr, 1, PROT_NONE, MAP_PRIVATE)) != nullptr) {
    munlock(seed, 1);
    pages = mremap(seed, 1, bytes, MREMAP_MAYMOVE);  // NOLINT(cppcoreguidelines-pro-type-vararg)
    if (pages == MAP_FAILED) {                       // NOLINT(performance-no-int-to-ptr)
      munmap(seed, 1);
      return nullptr;
    }
  }
#endif
  if (pages == nullptr || mprotect(pages, bytes, PROT_READ | PROT_WRITE) == 0) return pages;
  munmap(pages, bytes);
  return nullptr;
}
inline void unmap_pages(void* pages, size_t bytes) noexcept { munmap(pages, bytes); }
/// Turns mapped pages back into untouched zeros.
inline void clear_pages(void* pages, size_t bytes) noexcept {
  map_zeros(pages, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_FIXED);
}
inline void* map_pages_shared_with_children(size_t bytes) noexcept {
  return map_zeros(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED);
}

inline uint32_t process_id() noexcept { return static_cast<uint32_t>(getpid()); }

/// A child that has not been waited for is left for the program to collect.
TICKLINE_DETAIL_COLD inline bool process_has_ended(uint32_t id) noexcept {
  siginfo_t ended{};
  if (waitid(P_PID, static_cast<id_t>(id), &ended, WEXITED | WNOHANG | WNOWAIT) == 0) return ended.si_pid != 0;
  return kill(static_cast<pid_t>(id), 0) != 0 && errno == ESRCH;
}

/// Returns false if the variable is not set, nor on Android the property that stands for it.
TICKLINE_DETAIL_COLD inline bool read_variable(const char* name, path_text& value) noexcept {
  const char* const found = getenv(name);  // NOLINT(concurrency-mt-unsafe): there is no other way to read it.
  if (found != nullptr) value.assign(found);
  return found != nullptr || read_property(name, value);
}

inline char** environment_entries() noexcept { return environ; }

inline uint64_t calendar_ns() noexcept { return posix_clock_ns(CLOCK_REALTIME); }

inline void sleep_us(uint32_t microseconds) noexcept {
  timespec wait{};
  wait.tv_sec = static_cast<time_t>(microseconds / 1'000'000);
  wait.tv_nsec = static_cast<long>(microseconds % 1'000'000) * 1000;
  nanosleep(&wait, nullptr);
}

/// While one lives, no handler interrupts this thread, so none can meet a lock that it holds.
class interruptions_blocked : immovable {
 public:
  TICKLINE_DETAIL_NOINLINE interruptions_blocked() noexcept {
    sigset_t all;
    sigfillset(&all);
    // A fault that is blocked kills the process at once, without the program's handler.
    const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS};
    for (const int fault : faults) sigdelset(&all, fault);
    pthread_sigmask(SIG_BLOCK, &all, &before_);
  }
  ~interruptions_blocked() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

/// A thread-local pointer that all modules share.
using thread_key = pthread_key_t;

inline bool create_thread_key(thread_key& key, void (*at_thread_exit)(void*)) noexcept {
  return pthread_key_create(&key, at_thread_exit) == 0;
}
inline void* read_thread_key(thread_key key) noexcept { return pthread_getspecific(key); }
inline void write_thread_key(thread_key key, void* value) noexcept { pthread_setspecific(key, value); }

// Each system's file defines these.
TICKLINE_DETAIL_LOCAL uint32_t thread_id() noexcept;
TICKLINE_DETAIL_LOCAL bool has_other_threads() noexcept;
TICKLINE_DETAIL_LOCAL bool has_python() noexcept;
TICKLINE_DETAIL_LOCAL void allow_processors(pthread_t thread, const processor_set& allowed) noexcept;

using background_thread = pthread_t;
constexpr bool joins_threads_at_unload = true;

/// The thread takes none of the program's signals, nor its creator's processors or real-time priority. It calls the
/// program's allocator, so it is not for signal handlers. Unless `joinable` is null, it gets the thread.
TICKLINE_DETAIL_COLD inline bool start_background_thread(void* (*run)(void*), void* context,
                                                         const processor_set& allowed,
                                                         background_thread* joinable) noexcept {
  const interruptions_blocked inherited;
  pthread_attr_t small_stack;  // The default may be all the memory that the program may lock.
  pthread_attr_init(&small_stack);
  pthread_attr_setstacksize(&small_stack, size_t{1} << 20U);
  pthread_t thread{};
  const bool started =
      pthread_create(&thread, &small_stack, run, context) == 0 || pthread_create(&thread, nullptr, run, context) == 0;
  pthread_attr_destroy(&small_stack);
  if (!started) return false;
  // Not left to the thread, which may never get a turn on the processor of a real-time creator.
  allow_processors(thread, allowed);
  sched_param ordinary{};
  ordinary.sched_priority = (sched_get_priority_min(SCHED_OTHER) + sched_get_priority_max(SCHED_OTHER)) / 2;
  pthread_setschedparam(thread, SCHED_OTHER, &ordinary);
  if (joinable != nullptr) *joinable = thread;
  return joinable != nullptr || pthread_detach(thread) == 0;
}

inline void join_background_thread(background_thread thread) noexcept { pthread_join(thread, nullptr); }

/// The C library forgets the handlers when this module is unloaded.
TICKLINE_DETAIL_LOCAL inline void call_at_fork(void (*before)(), void (*in_parent)(), void (*in_child)()) noexcept {
  pthread_atfork(before, in_parent, in_child);
}

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
