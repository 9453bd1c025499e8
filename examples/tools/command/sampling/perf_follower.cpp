#include "perf_follower.hpp"

namespace tickline::command {

perf_follower::perf_follower(const activity_method& method, stack_table& stacks, block_writer& writer, bool reads_proc)
    : method_(method),
      writer_(writer),
      reads_proc_(reads_proc),
      code_(stacks, writer),
      kernel_frame_(stacks.add_frame(stack_table::root, stacks.add_function(stack_table::kernel_name, ""))) {}

perf_follower::followed_thread& perf_follower::thread_of(uint32_t process_id, uint32_t thread_id, uint64_t ns) {
  if (const auto known = threads_.find(thread_id); known != threads_.end()) {
    if (known->second.identity.process_id == process_id) return known->second;
    end_thread(thread_id, ns);  // Its exit was lost.
  }
  followed_thread& thread = threads_.try_emplace(thread_id, method_.sample_period_ns).first->second;
  followed_process& process = processes_[process_id];
  process.threads.insert(thread_id);
  thread.identity = {process_id, thread_id, process_id, thread_id, process.program, process.program};
  thread.open.begin_ns = ns;
  if (reads_proc_) thread.schedstat_file = polled_file(folder_of(thread.identity) + "schedstat");
  if (reads_proc_ && process.has_own_ids.value_or(true) && read_own_ids(thread.identity))
    process.has_own_ids = thread.identity.own_process_id != process_id || thread.identity.own_thread_id != thread_id;
  return thread;
}

void perf_follower::settle_reading(followed_thread& thread, uint64_t ns) {
  if (thread.reading_ns == 0 || ns < thread.reading_ns) return;
  thread.open.end_ns = std::exchange(thread.reading_ns, 0);
  thread.waits.settle(thread.reading, thread.open, thread.identity, writer_);
}

void perf_follower::close_stretch(followed_thread& thread, uint64_t ns) {
  settle_reading(thread, ns);
  if (ns <= thread.open.begin_ns) return;
  thread.open.end_ns = ns;
  thread.waits.add(thread.open, thread.identity, writer_);
  thread.open.begin_ns = ns;
}

void perf_follower::add_kernel_sample(const followed_thread& thread, uint64_t ns) {
  if (throttled_processors_.count(thread.open.processor) == 0)
    writer_.add(thread.identity, sample{ns, kernel_frame_, thread.open.processor});
}

void perf_follower::enter(followed_thread& thread, thread_state state, uint64_t ns, uint32_t processor) {
  // During a gap, a thread that is not seen running may be running where records are dropped.
  if (state != thread_state::running && ns < gap_end_ns_) state = thread_state::unknown;
  if (method_.states == activity_method::source::none) return;
  if (state == thread.open.state && processor == thread.open.processor) return;
  if (thread.open.state == thread_state::running && method_.sample_period_ns != 0)
    thread.ticks.end_running(ns, [&](uint64_t tick_ns) { add_kernel_sample(thread, tick_ns); });
  close_stretch(thread, ns);
  thread.open.state = state;
  thread.open.processor = processor;
  if (state == thread_state::running) thread.ticks.begin_running(ns, processor);
}

void perf_follower::end_thread(uint32_t thread_id, uint64_t ns) {
  const auto found = threads_.find(thread_id);
  if (found == threads_.end()) return;
  followed_thread& thread = found->second;
  enter(thread, thread_state::unknown, ns);
  if (method_.states == activity_method::source::none) close_stretch(thread, ns);
  thread.waits.release({}, no_processor, thread.identity, writer_);
  const uint32_t process_id = thread.identity.process_id;
  threads_.erase(found);
  std::set<uint32_t>& others = processes_[process_id].threads;
  others.erase(thread_id);
  if (!others.empty()) return;
  processes_.erase(process_id);
  code_.forget(process_id);
}

void perf_follower::take_gap(const perf_record& record) {
  gap_end_ns_ = std::max(gap_end_ns_, record.gap_end_ns);
  code_.note_loss();
  for (auto& [id, thread] : threads_) {
    if (thread.open.state != thread_state::running || thread.open.processor == record.processor)
      enter(thread, thread_state::unknown, record.ns);
  }
}

void perf_follower::take_fork(const followed_thread& parent, const perf_record& record) {
  const auto process_id = record.at<uint32_t>(0);
  const auto thread_id = record.at<uint32_t>(8);
  if (thread_id == parent.identity.thread_id) return;
  end_thread(thread_id, record.ns);
  if (process_id != parent.identity.process_id) {
    processes_[process_id].program = parent.identity.program;
    code_.add_child(parent.identity.process_id, process_id);
  }
  followed_thread& child = thread_of(process_id, thread_id, record.ns);
  child.identity.name = parent.identity.name;
  child.waits.start_from_fork();
  enter(child, thread_state::runnable, record.ns);
}

void perf_follower::take_name(const perf_record& record) {
  followed_thread& named = thread_of(record.at<uint32_t>(0), record.at<uint32_t>(4), record.ns);
  named.identity.name = record.text_at(8);
  if ((record.flags & PERF_RECORD_MISC_COMM_EXEC) != 0) {
    followed_process& process = processes_[named.identity.process_id];
    process.program = named.identity.program = named.identity.name;
    // A thread that calls exec takes over the main thread's id, and no record ends its old one.
    for (const uint32_t other : std::set(process.threads)) {
      if (other != named.identity.thread_id) end_thread(other, record.ns);
    }
    code_.forget(named.identity.process_id);
  }
  writer_.rename(named.identity);
}

void perf_follower::take(const perf_record& record) {
  if (record.type == perf_record::gap) return take_gap(record);
  if (record.type == PERF_RECORD_THROTTLE) throttled_processors_.insert(record.processor);
  if (record.type == PERF_RECORD_EXIT) return end_thread(record.at<uint32_t>(8), record.ns);
  // A thread that has ended has no id, and a record of a loss may be written for any thread.
  if (static_cast<int32_t>(record.thread_id) <= 0 || record.type == PERF_RECORD_LOST) return;
  followed_thread& thread = thread_of(record.process_id, record.thread_id, record.ns);
  if (record.type == PERF_RECORD_SWITCH && (record.flags & PERF_RECORD_MISC_SWITCH_OUT) != 0) {
    const bool is_preempted = (record.flags & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) != 0;
    return enter(thread, is_preempted ? thread_state::runnable : thread_state::sleeping, record.ns);
  }
  enter(thread, thread_state::running, record.ns, record.processor);
  if (record.type == PERF_RECORD_FORK) take_fork(thread, record);
  if (record.type == PERF_RECORD_COMM) take_name(record);
  if (record.type == PERF_RECORD_MMAP2) code_.add_mapping(record.process_id, record.mapping(), record.ns);
  if (record.type != PERF_RECORD_SAMPLE) return;
  if (thread.open.state == thread_state::running)
    thread.ticks.add_sample(record.ns, [&](uint64_t tick_ns) { add_kernel_sample(thread, tick_ns); });
  throttled_processors_.erase(record.processor);
  writer_.add(thread.identity, sample{record.ns, code_.frame_of(thread.identity, record.context()), record.processor});
}

void perf_follower::end_round(uint64_t ns) {
  code_.begin_round();
  for (auto& [id, thread] : threads_) {
    settle_reading(thread, ns);
    if (!thread.waits.wants_reading() || thread.reading_ns != 0) continue;
    if (const std::optional<schedstat> sums = schedstat::read(thread.schedstat_file)) {
      thread.reading_ns = clock_ns();
      thread.reading = *sums;
    } else {
      thread.waits.release({}, no_processor, thread.identity, writer_);
    }
  }
}

void perf_follower::cut(uint64_t ns) {
  for (auto& [id, thread] : threads_) {
    if (thread.open.state == thread_state::running || method_.states == activity_method::source::none)
      close_stretch(thread, ns);
  }
}

void perf_follower::finish(uint64_t ns) {
  while (!threads_.empty()) end_thread(threads_.begin()->first, ns);
  code_.forget_all();
}

}  // namespace tickline::command
