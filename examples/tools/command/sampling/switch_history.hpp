// Turns one thread's context switches and samples into stretches, and adds the two things that the kernel leaves out.
#pragma once

#include <algorithm>
#include <bitset>

#include "activity_blocks.hpp"
#include "system_files.hpp"

namespace tickline::command {

/// No record marks a wake-up, so the time from there to the switch looks like sleep. schedstat has it in its sums, as
/// waiting or as running. What the switches don't explain of those is shared equally among the sleeps since the last
/// reading, at their ends.
class wake_up_delays {
 public:
  void add(const stretch& ended, const thread_identity& thread, block_writer& writer) {
    const state_times times = ended.times_in(ended.end_ns - ended.begin_ns);
    explained_.running_ns += times.running_ns;
    explained_.runnable_ns += times.runnable_ns;
    if (ended.state == thread_state::unknown) knows_running_ = knows_runnable_ = false;
    if (held_.empty() && ended.state != thread_state::sleeping) return writer.add(thread, ended);
    held_.push_back(ended);
  }

  [[nodiscard]] bool wants_reading() const noexcept { return !held_.empty(); }
  /// A thread's sums start from zero at its fork.
  void start_from_fork() noexcept { knows_running_ = knows_runnable_ = true; }

  /// All that came before `open`, in which the sums were read, has been added.
  void settle(const schedstat& sums, const stretch& open, const thread_identity& thread, block_writer& writer) {
    const auto excess = [](uint64_t sum_ns, uint64_t explained_ns) { return sum_ns - std::min(sum_ns, explained_ns); };
    const bool is_running = open.state == thread_state::running;
    const uint64_t open_ns = is_running ? excess(open.end_ns, open.begin_ns) : 0;
    const schedstat delays{knows_running_ ? excess(sums.running_ns, explained_.running_ns + open_ns) : 0,
                           knows_runnable_ ? excess(sums.runnable_ns, explained_.runnable_ns) : 0};
    // The running time is exact only while the thread is off its processor.
    explained_ = {is_running ? explained_.running_ns + delays.running_ns : sums.running_ns, sums.runnable_ns};
    knows_running_ = knows_running_ || !is_running;
    knows_runnable_ = true;
    release(delays, open.processor, thread, writer);
  }

  void release(const schedstat& delays, uint32_t last_processor, const thread_identity& thread, block_writer& writer) {
    const uint64_t all_ns = delays.running_ns + delays.runnable_ns;
    const uint64_t share_ns = share_of(all_ns);
    for (size_t index = 0; index < held_.size(); ++index) {
      stretch next = held_[index];
      const uint64_t end_ns = next.end_ns;
      if (next.state == thread_state::sleeping) next.end_ns -= std::min(share_ns, end_ns - next.begin_ns);
      writer.add(thread, next);
      if (next.end_ns == end_ns) continue;
      const uint64_t waking_ns = end_ns - scaled(end_ns - next.end_ns, delays.running_ns, all_ns);
      const uint32_t processor = index + 1 < held_.size() ? held_[index + 1].processor : last_processor;
      writer.add(thread, stretch{next.end_ns, waking_ns, thread_state::runnable});
      writer.add(thread, stretch{waking_ns, end_ns, thread_state::waking, processor});
    }
    held_.clear();
  }

 private:
  /// A sleep that is shorter than its share leaves the rest to the others.
  [[nodiscard]] uint64_t share_of(uint64_t whole_ns) const {
    std::vector<uint64_t> sleeps_ns;
    for (const stretch& next : held_) {
      if (next.state == thread_state::sleeping) sleeps_ns.push_back(next.end_ns - next.begin_ns);
    }
    std::sort(sleeps_ns.begin(), sleeps_ns.end());
    for (size_t index = 0; index < sleeps_ns.size(); whole_ns -= sleeps_ns[index++]) {
      const uint64_t share_ns = whole_ns / (sleeps_ns.size() - index);
      if (share_ns <= sleeps_ns[index]) return share_ns;
    }
    return UINT64_MAX;
  }

  std::vector<stretch> held_;  // From the first sleep since the last reading.
  schedstat explained_;
  bool knows_running_ = false;
  bool knows_runnable_ = false;
};

/// An ordinary user gets no sample while a thread is in the kernel. The timer ticks once a period of running time all
/// the same, so the ticks that are missing are the kernel's.
class missing_ticks {
 public:
  explicit missing_ticks(uint64_t period_ns) noexcept : period_ns_(period_ns) {}

  void begin_running(uint64_t ns, uint32_t processor) noexcept {
    last_ns_ = ns;
    follows_tick_ = false;
    processors_.set(processor % processors_.size());
  }

  /// Calls `take(ns)` for each since the thread's last sample or switch.
  template <class Take>
  void add_sample(uint64_t ns, Take take) {
    const uint64_t elapsed_ns = advance(ns);
    // A tick may come a little late.
    const uint64_t count = whole_periods(elapsed_ns, follows_tick_ ? period_ns_ / 2 : period_ns_ / 8);
    for (uint64_t before = count; before != 0; --before) take(ns - before * period_ns_);
    unsampled_ns_ -= static_cast<int64_t>((count + 1) * period_ns_);
    follows_tick_ = true;
  }

  template <class Take>
  void end_running(uint64_t ns, Take take) {
    const uint64_t elapsed_ns = advance(ns);
    uint64_t count = whole_periods(elapsed_ns, period_ns_ / 8);
    // Turns that are shorter than a period show only in the sum, of which each processor's timer may hold one period.
    const int64_t owed = unsampled_ns_ / static_cast<int64_t>(period_ns_) - static_cast<int64_t>(processors_.count());
    if (!follows_tick_ && owed > static_cast<int64_t>(count) && elapsed_ns > count + 1) ++count;
    for (uint64_t tick = 1; tick <= count; ++tick)
      take(ns - elapsed_ns + (follows_tick_ ? tick * period_ns_ : elapsed_ns / count * tick - elapsed_ns / count / 2));
    unsampled_ns_ -= static_cast<int64_t>(count * period_ns_);
  }

 private:
  uint64_t advance(uint64_t ns) noexcept {
    const uint64_t elapsed_ns = ns - std::min(ns, std::exchange(last_ns_, ns));
    unsampled_ns_ += static_cast<int64_t>(elapsed_ns);
    return elapsed_ns;
  }

  [[nodiscard]] uint64_t whole_periods(uint64_t ns, uint64_t margin_ns) const noexcept {
    return (ns - std::min(ns, margin_ns)) / period_ns_;
  }

  uint64_t period_ns_;
  uint64_t last_ns_ = 0;
  int64_t unsampled_ns_ = 0;  // Its running time, less a period for each tick.
  bool follows_tick_ = false;
  std::bitset<256> processors_;
};

}  // namespace tickline::command
