// A thread's stretches as the scheduler's events in a kernel trace, from which viewers draw the states.
#pragma once

#include "activity.hpp"

namespace tickline::command {

class kernel_event_writer {
 public:
  /// As sched_switch has them.
  enum class task_state { runnable = 0, sleeping = 1, ended = 16 };

  virtual void switch_in(uint64_t ns, uint32_t processor) = 0;
  virtual void switch_out(uint64_t ns, uint32_t processor, task_state state) = 0;
  virtual void wake(uint64_t ns, uint32_t processor) = 0;
  /// A slice on the thread's track.
  virtual void add_slice(uint64_t begin_ns, uint64_t end_ns, std::string_view name) = 0;

  /// What the scheduler's events can't express becomes slices: estimates, and time that is unknown.
  void add_states(const activity& source, const activity_thread& thread);

  kernel_event_writer() = default;
  kernel_event_writer(const kernel_event_writer&) = delete;
  kernel_event_writer& operator=(const kernel_event_writer&) = delete;
  virtual ~kernel_event_writer() = default;

 protected:
  /// Joins it to the last, if that has the same name and ends where this begins. The name must last.
  void extend_slice(uint64_t begin_ns, uint64_t end_ns, std::string_view name);
  void end_slice() { extend_slice(0, 1, {}); }

 private:
  void add_switches(const stretch& last, const stretch& next);
  void add_estimate(const stretch& next);

  uint64_t slice_begin_ns_ = 0;
  uint64_t slice_end_ns_ = 0;
  std::string_view slice_name_;
  uint32_t processor_ = 0;  // Where the thread ran last.
};

inline void kernel_event_writer::extend_slice(uint64_t begin_ns, uint64_t end_ns, std::string_view name) {
  if (end_ns == begin_ns) return;
  if (name != slice_name_ || begin_ns != slice_end_ns_) {
    // Without the gap, a viewer may take the next slice's begin before this one's end.
    if (!slice_name_.empty() && slice_end_ns_ - slice_begin_ns_ > 1)
      add_slice(slice_begin_ns_, slice_end_ns_ - 1, slice_name_);
    slice_begin_ns_ = begin_ns;
    slice_name_ = name;
  }
  slice_end_ns_ = end_ns;
}

inline void kernel_event_writer::add_switches(const stretch& last, const stretch& next) {
  const auto is_waiting = [](const stretch& each) {
    return each.state == thread_state::runnable || each.state == thread_state::waking;
  };
  if (last.state == next.state && last.processor == next.processor) return;
  if (last.state == thread_state::running) {
    const bool is_asleep = next.state == thread_state::sleeping;
    const task_state awake = next.state == thread_state::unknown ? task_state::ended : task_state::runnable;
    switch_out(last.end_ns, processor_, is_asleep ? task_state::sleeping : awake);
  } else if (is_waiting(next) && !is_waiting(last)) {
    wake(next.begin_ns, processor_);
  }
  if (next.state != thread_state::running) return;
  processor_ = next.processor;
  switch_in(next.begin_ns, processor_);
}

/// The order of its parts is not known, so the state that came last goes on first.
inline void kernel_event_writer::add_estimate(const stretch& next) {
  const state_times times = next.times_in(next.end_ns - next.begin_ns);
  std::pair<std::string_view, uint64_t> parts[] = {{"Sleeping (estimate)", times.sleeping_ns},
                                                   {"Runnable (estimate)", times.runnable_ns},
                                                   {"Running (estimate)", times.running_ns}};
  if (parts[1].first == slice_name_) std::swap(parts[0], parts[1]);
  if (parts[2].first == slice_name_) std::swap(parts[0], parts[2]);
  uint64_t ns = next.begin_ns;
  for (const auto& [name, part_ns] : parts) {
    extend_slice(ns, ns + part_ns, name);
    ns += part_ns;
  }
}

inline void kernel_event_writer::add_states(const activity& source, const activity_thread& thread) {
  if (!source.has_states()) return;
  stretch last{thread.begin_ns, thread.begin_ns};
  state_cursor(source, thread).each_between(0, UINT64_MAX, [&](const stretch& next, uint64_t, uint64_t) {
    if (thread.method.states == activity_method::source::schedstat) return add_estimate(next);
    if (next.begin_ns != last.end_ns) {
      add_switches(last, {});
      last = {};
    }
    if (next.state == thread_state::unknown) extend_slice(next.begin_ns, next.end_ns, "(state unknown)");
    add_switches(last, next);
    last = next;
  });
  add_switches(last, {});
  end_slice();
}

}  // namespace tickline::command
