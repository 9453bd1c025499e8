// Follows every thread through the records of perf events, and writes its states and samples.
#pragma once

#include <set>

#include "perf_events.hpp"
#include "switch_history.hpp"

namespace tickline::command {

class perf_follower {
 public:
  /// `stacks` and `writer` outlive it. Only with `reads_proc` does it look threads up in /proc.
  perf_follower(const activity_method& method, stack_table& stacks, block_writer& writer, bool reads_proc);

  /// In time order.
  void take(const perf_record& record);
  /// All records from before `ns` have been taken.
  void end_round(uint64_t ns);
  /// Writes how far the running threads have come, so that a block shows it.
  void cut(uint64_t ns);
  void finish(uint64_t ns);

 private:
  struct followed_thread {
    explicit followed_thread(uint64_t period_ns) : ticks(period_ns) {}

    thread_identity identity;
    stretch open;
    wake_up_delays waits;
    missing_ticks ticks;
    polled_file schedstat_file;
    uint64_t reading_ns = 0;  // 0 unless a reading of schedstat awaits the records from before it.
    schedstat reading;
  };

  struct followed_process {
    std::string program;
    std::set<uint32_t> threads;
    std::optional<bool> has_own_ids;
  };

  followed_thread& thread_of(uint32_t process_id, uint32_t thread_id, uint64_t ns);
  void enter(followed_thread& thread, thread_state state, uint64_t ns, uint32_t processor = no_processor);
  void close_stretch(followed_thread& thread, uint64_t ns);
  void settle_reading(followed_thread& thread, uint64_t ns);
  void end_thread(uint32_t thread_id, uint64_t ns);
  void add_kernel_sample(const followed_thread& thread, uint64_t ns);

  void take_gap(const perf_record& record);
  void take_fork(const followed_thread& parent, const perf_record& record);
  void take_name(const perf_record& record);

  activity_method method_;
  block_writer& writer_;
  bool reads_proc_;
  code_maps code_;
  uint32_t kernel_frame_;
  std::unordered_map<uint32_t, followed_thread> threads_;
  std::unordered_map<uint32_t, followed_process> processes_;
  std::set<uint32_t> throttled_processors_;
  uint64_t gap_end_ns_ = 0;
};

}  // namespace tickline::command
