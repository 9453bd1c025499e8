// Estimates the states of all descendants' threads by reading their schedstat often, which needs no privilege.
#pragma once

#include <deque>

#include "activity_blocks.hpp"
#include "system_files.hpp"

namespace tickline::command {

/// Turns readings of one thread's sums into stretches. The sums lag, so what doesn't fit between two readings happened
/// before them, where it had looked like sleep.
class schedstat_history {
 public:
  /// The thread began after `ns`.
  explicit schedstat_history(uint64_t ns) noexcept : last_ns_(ns) {}

  void add(uint64_t ns, const schedstat& sums, uint32_t processor);
  /// Writes what ended before `ns`, which no later reading can change then.
  void release(uint64_t ns, const thread_identity& thread, block_writer& writer);

 private:
  void fill(uint64_t stretch::*part, uint64_t ns, uint32_t processor);

  std::deque<stretch> held_;
  schedstat last_;
  uint64_t last_ns_;
  bool has_begun_ = false;
};

class schedstat_follower {
 public:
  /// Before there is any child. `writer` outlives it.
  explicit schedstat_follower(block_writer& writer);

  /// Whether this system has what it reads.
  static bool is_possible();

  void read_all();
  /// Writes what is old enough to be final.
  void cut(uint64_t ns);
  void finish() { cut(UINT64_MAX); }

 private:
  struct followed_thread {
    explicit followed_thread(uint64_t ns) : history(ns) {}

    thread_identity identity;
    schedstat_history history;
    polled_file schedstat_file;
    polled_file stat_file;
    uint64_t running_ns = UINT64_MAX;
    uint32_t processor = no_processor;
  };

  void find_threads();
  void add_thread(uint32_t process_id, uint32_t thread_id);
  bool read(followed_thread& thread);

  block_writer& writer_;
  std::map<uint64_t, followed_thread> threads_;  // By thread_identity::key(), so a process's are together.
  owned_descriptor load_file_;
  std::string newest_id_;
  uint64_t start_ns_ = clock_ns();
  uint64_t searched_ns_ = start_ns_;
  uint64_t next_search_ns_ = 0;
  int searches_due_ = 0;
};

}  // namespace tickline::command
