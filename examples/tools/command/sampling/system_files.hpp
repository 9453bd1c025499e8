// Descriptors, clocks, and what /proc tells about a thread.
#pragma once

#include <ctime>
#include <optional>
#include <utility>

#include "activity_items.hpp"

namespace tickline::command {

class owned_descriptor {
 public:
  explicit owned_descriptor(int number = -1) noexcept : number_(number) {}
  owned_descriptor(owned_descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  owned_descriptor& operator=(owned_descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~owned_descriptor();

  /// It never waits, whatever is at the path.
  static owned_descriptor for_reading(const std::string& path);

  [[nodiscard]] int get() const noexcept { return number_; }
  explicit operator bool() const noexcept { return number_ >= 0; }
  /// Up to `size` bytes; none after an error.
  [[nodiscard]] std::string read(size_t size = 4096, uint64_t offset = 0) const;

 private:
  int number_;
};

/// A file in /proc that is read again and again. It stays open only while descriptors are plentiful, since saving the
/// spans must not run out of them.
class polled_file {
 public:
  polled_file() = default;
  explicit polled_file(std::string path) : path_(std::move(path)) {}

  /// Empty once its thread has gone.
  std::string read(size_t size);

 private:
  std::string path_;
  owned_descriptor file_;
};

inline uint64_t ns_of(const timespec& time) noexcept {
  return static_cast<uint64_t>(time.tv_sec) * 1'000'000'000 + static_cast<uint64_t>(time.tv_nsec);
}

inline uint64_t clock_ns(clockid_t clock = CLOCK_MONOTONIC) noexcept {
  timespec now{};
  clock_gettime(clock, &now);
  return ns_of(now);
}

/// Takes the number at the front, and the spaces before it. Gives 0 if there is none.
uint64_t take_number(std::string_view& rest, int base = 10);

/// "/proc/PID/task/TID/".
std::string folder_of(const thread_identity& thread);

/// False if /proc is missing, or belongs to another PID namespace.
bool proc_shows_own_ids();

/// Sets the ids that the thread has in its own PID namespace. Returns false if it has gone.
bool read_own_ids(thread_identity& thread);

/// Since the thread began. A wait counts once it has ended, and running time lags by up to a scheduler's tick.
struct schedstat {
  uint64_t running_ns = 0;
  uint64_t runnable_ns = 0;

  /// Empty once the thread has gone.
  static std::optional<schedstat> read(polled_file& file);
};

/// From a thread's `stat`.
struct thread_status {
  std::string name;
  char state = 0;  // As ps shows it.
  uint32_t processor = no_processor;
  bool has_exit_signal = false;

  static std::optional<thread_status> read(polled_file& file);
};

}  // namespace tickline::command
