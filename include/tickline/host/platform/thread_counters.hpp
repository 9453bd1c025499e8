// What the operating system counts for a thread: its processor time, and on Linux the perf_event counters.
#pragma once

#include <tickline/core/scope.hpp>
#include <tickline/host/api.hpp>

#if TICKLINE_DETAIL_HOST
#include <tickline/host/messages.hpp>
#endif
#if TICKLINE_DETAIL_HOST && defined(__linux__)
#include <linux/perf_event.h>
#include <sys/resource.h>
#endif

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

enum class counter { cycles, instructions, cache_misses };

#if TICKLINE_DETAIL_HOST && defined(__linux__)

/// One thread's counter of one event, in user mode, which is all that an unprivileged process may count.
class perf_counter {
 public:
  /// Returns true if it has just been opened.
  bool prepare(counter counted, const char* name, bool& warned) noexcept {
    // In a forked child the descriptor still counts the parent's thread, and a daemon may have closed it.
    const uint32_t thread = load_own(current_lane().os_thread_id);
    if (tried_ && thread == thread_ && (descriptor_ < 0 || is_open())) return false;
    open_counter(counted);
    thread_ = thread;
    if (descriptor_ < 0 && replace(warned, false, true)) {
      warn("the metric ", name,
           " is unavailable: ", errno == ENOENT ? "this machine has no such counter" : "perf_event_open: ",
           errno == ENOENT ? "" : describe_error(errno));
    }
    return descriptor_ >= 0;
  }

  [[nodiscard]] uint64_t read(counter counted) const noexcept {
    struct {
      uint64_t value;
      uint64_t enabled_ns;
      uint64_t running_ns;
    } reading{};
    if (descriptor_ < 0 || ::read(descriptor_, &reading, sizeof reading) != sizeof reading) return no_reading;
    // A counter that had to take turns has missed events, and some virtual machines open counters that never count.
    const bool stuck = reading.value == 0 && counted <= counter::instructions;
    return reading.running_ns != reading.enabled_ns || stuck ? no_reading : reading.value;
  }

  void close_counter() noexcept {
    if (is_open()) ::close(descriptor_);
    descriptor_ = -1;
  }

 private:
  [[nodiscard]] uint64_t read_id() const noexcept {
    uint64_t id = 0;
    syscall(SYS_ioctl, descriptor_, PERF_EVENT_IOC_ID, &id);
    return id;
  }

  [[nodiscard]] bool is_open() const noexcept { return descriptor_ >= 0 && read_id() == id_; }

  void open_counter(counter counted) noexcept {
    close_counter();
    tried_ = true;
    const uint64_t events[] = {PERF_COUNT_HW_CPU_CYCLES, PERF_COUNT_HW_INSTRUCTIONS, PERF_COUNT_HW_CACHE_MISSES};
    perf_event_attr attributes{};
    attributes.size = sizeof attributes;
    attributes.type = PERF_TYPE_HARDWARE;
    attributes.config = events[static_cast<size_t>(counted)];
    attributes.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    attributes.pinned = 1;
    attributes.exclude_kernel = 1;
    attributes.exclude_hv = 1;
    descriptor_ = above_standard_streams(
        static_cast<int>(syscall(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC)));
    if (descriptor_ >= 0) id_ = read_id();
  }

  uint64_t id_ = 0;
  int descriptor_ = -1;
  uint32_t thread_ = 0;
  bool tried_ = false;
};

/// Closes a thread's counter when the thread ends. A thread_local with a destructor would call the loader, whose lock
/// may be held by a constructor that waits for the thread.
class TICKLINE_DETAIL_LOCAL counter_closer : immovable {
 public:
  counter_closer() noexcept
      : has_key_(create_thread_key(key_, [](void* own) { static_cast<perf_counter*>(own)->close_counter(); })) {}
  ~counter_closer() {
    if (replace(has_key_, true, false)) pthread_key_delete(key_);
  }

  void watch(perf_counter& own) const noexcept {
    if (load_relaxed(has_key_)) write_thread_key(key_, &own);
  }

 private:
  thread_key key_{};
  bool has_key_;
};

template <counter Counted>
TICKLINE_DETAIL_LOCAL uint64_t read_counter(const char* name) noexcept {
  const caller_protection protection;
  static bool warned = false;
  static counter_closer closer;
  thread_local perf_counter own;
  if (own.prepare(Counted, name, warned)) closer.watch(own);
  return own.read(Counted);
}

/// A perf counter in user mode would miss the faults that the kernel takes for the thread, as in read().
inline uint64_t read_page_faults() noexcept {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return static_cast<uint64_t>(usage.ru_minflt) + static_cast<uint64_t>(usage.ru_majflt);
}

#else

template <counter>
uint64_t read_counter(const char* /*name*/) noexcept {
  return no_reading;
}

inline uint64_t read_page_faults() noexcept { return no_reading; }

#endif

inline uint64_t read_thread_cpu_ns() noexcept {
#if TICKLINE_DETAIL_HOST && \
    !defined(_WIN32)  // On Windows it moves in steps of 16 ms, so nearly every span would be given 0.
  const caller_protection protection;
  timespec used{};
  if (clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used) == 0) {
    return static_cast<uint64_t>(used.tv_sec) * 1'000'000'000 + static_cast<uint64_t>(used.tv_nsec);
  }
#endif
  return no_reading;
}

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
