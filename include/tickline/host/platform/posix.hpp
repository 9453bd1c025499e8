// Memory, threads and the process on POSIX systems. Unless a comment says otherwise, a signal handler may call these.
#pragma once

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include <tickline/host/platform/common.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

/// Whether a thread can be stopped for good, perhaps with a lock held, before the last module has written the trace.
constexpr bool exit_kills_threads_first = false;

/// Every entry into the runtime holds one. The traced program never sees errno change, and a thread is never cancelled
/// in one of the runtime's system calls, which would end the process.
class caller_protection : immovable {
 public:
  TICKLINE_DETAIL_COLD caller_protection() noexcept { allow_cancellation(false); }
  TICKLINE_DETAIL_COLD ~caller_protection() {
    allow_cancellation(true);
    errno = error_;
  }

 private:
  void allow_cancellation([[maybe_unused]] bool as_before) noexcept {
#ifndef __ANDROID__  // Bionic has no cancellation.
    pthread_setcancelstate(as_before ? cancellation_ : PTHREAD_CANCEL_DISABLE, &cancellation_);
#endif
  }

  int error_ = errno;
  [[maybe_unused]] int cancellation_ = 0;
};

/// Not for signal handlers.
inline text describe_error(int error) noexcept { return strerror(error); }  // NOLINT(concurrency-mt-unsafe)

inline void* map_zeros(void* place, size_t bytes, int flags) noexcept {
  void* const pages = mmap(place, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON | MAP_NORESERVE | flags, -1, 0);
  return pages != MAP_FAILED ? pages : nullptr;  // NOLINT(performance-no-int-to-ptr): inside MAP_FAILED.
}

inline void* map_pages(size_t bytes) noexcept { return map_zeros(nullptr, bytes, 0); }
inline void unmap_pages(void* pages, size_t bytes) noexcept { munmap(pages, bytes); }
/// Turns mapped pages back into untouched zeros.
inline void clear_pages(void* pages, size_t bytes) noexcept { map_zeros(pages, bytes, MAP_FIXED); }

inline uint32_t process_id() noexcept { return static_cast<uint32_t>(getpid()); }

/// Returns false if the variable is not set.
inline bool read_variable(const char* name, path_text& value) noexcept {
  const char* const found = getenv(name);  // NOLINT(concurrency-mt-unsafe): there is no other way to read it.
  if (found != nullptr) value.assign(found);
  return found != nullptr;
}

inline void sleep_us(uint32_t microseconds) noexcept {
  timespec wait{};
  wait.tv_sec = static_cast<time_t>(microseconds / 1'000'000);
  wait.tv_nsec = static_cast<long>(microseconds % 1'000'000) * 1000;
  nanosleep(&wait, nullptr);
}

/// While one lives, no handler interrupts this thread, so none can meet a lock that it holds.
class interruptions_blocked : immovable {
 public:
  interruptions_blocked() noexcept {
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

/// The thread takes none of the program's signals. Not for signal handlers.
inline bool start_background_thread(void* (*run)(void*), void* context) noexcept {
  const interruptions_blocked inherited;
  pthread_t thread{};
  return pthread_create(&thread, nullptr, run, context) == 0 && pthread_detach(thread) == 0;
}

/// The C library forgets the handler when this module is unloaded.
TICKLINE_DETAIL_LOCAL inline void call_in_forked_child(void (*handler)()) noexcept {
  pthread_atfork(nullptr, nullptr, handler);
}

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
