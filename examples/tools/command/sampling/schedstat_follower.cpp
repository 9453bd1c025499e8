#include "schedstat_follower.hpp"

#include <dirent.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <memory>
#include <set>

namespace tickline::command {
namespace {

uint64_t sleep_in(const stretch& held) { return held.end_ns - held.begin_ns - held.running_ns - held.runnable_ns; }
bool is_idle(const stretch& held) { return held.running_ns + held.runnable_ns == 0; }

std::vector<uint32_t> threads_of(uint32_t process_id) {
  std::vector<uint32_t> ids;
  DIR* const folder = opendir(("/proc/" + std::to_string(process_id) + "/task").c_str());
  if (folder == nullptr) return ids;
  while (const dirent* const entry = readdir(folder)) {
    std::string_view name = entry->d_name;
    if (const uint64_t id = take_number(name); id != 0) ids.push_back(static_cast<uint32_t>(id));
  }
  closedir(folder);
  return ids;
}

std::vector<uint32_t> children_of(uint32_t process_id, uint32_t thread_id) {
  std::vector<uint32_t> ids;
  std::ifstream list(folder_of({process_id, thread_id, 0, 0, {}, {}}) + "children");
  for (uint32_t id = 0; list >> id;) ids.push_back(id);
  return ids;
}

/// The command's own helper has no exit signal.
bool is_own_helper(uint32_t process_id) {
  polled_file file("/proc/" + std::to_string(process_id) + "/stat");
  const std::optional<thread_status> status = thread_status::read(file);
  return status && !status->has_exit_signal;
}

}  // namespace

void schedstat_history::add(uint64_t ns, const schedstat& sums, uint32_t processor) {
  const uint64_t running_ns = sums.running_ns - std::min(sums.running_ns, last_.running_ns);
  const uint64_t runnable_ns = sums.runnable_ns - std::min(sums.runnable_ns, last_.runnable_ns);
  // When it began is known only roughly, so it gets no sleep before its first reading.
  if (!std::exchange(has_begun_, true)) last_ns_ = ns - std::min(ns - last_ns_, running_ns + runnable_ns);
  if (ns > last_ns_) held_.push_back({last_ns_, ns, thread_state::mixed, processor});
  last_ns_ = std::max(last_ns_, ns);
  last_ = sums;
  fill(&stretch::running_ns, running_ns, processor);
  fill(&stretch::runnable_ns, runnable_ns, no_processor);
  const size_t count = held_.size();
  if (count < 2 || !is_idle(held_[count - 1]) || !is_idle(held_[count - 2])) return;
  held_[count - 2].end_ns = held_.back().end_ns;
  held_.pop_back();
}

/// From the newest stretch backwards. A long sleep gives up only its end.
void schedstat_history::fill(uint64_t stretch::*part, uint64_t ns, uint32_t processor) {
  for (size_t index = held_.size(); ns != 0 && index-- > 0;) {
    stretch& held = held_[index];
    const uint64_t taken_ns = std::min(ns, sleep_in(held));
    if (taken_ns != 0 && held.running_ns == 0 && processor != no_processor) held.processor = processor;
    ns -= taken_ns;
    if (is_idle(held) && index + 1 < held_.size() && taken_ns < sleep_in(held)) {
      stretch awake{held.end_ns - taken_ns, held.end_ns, thread_state::mixed, held.processor};
      awake.*part = taken_ns;
      held.end_ns = awake.begin_ns;
      held_.insert(held_.begin() + static_cast<std::ptrdiff_t>(index) + 1, awake);
    } else {
      held.*part += taken_ns;
    }
  }
}

void schedstat_history::release(uint64_t ns, const thread_identity& thread, block_writer& writer) {
  for (; !held_.empty() && held_.front().end_ns <= ns; held_.pop_front()) {
    stretch& next = held_.front();
    if (is_idle(next)) next.state = thread_state::sleeping;
    writer.add(thread, next);
  }
}

schedstat_follower::schedstat_follower(block_writer& writer)
    : writer_(writer), load_file_(owned_descriptor::for_reading("/proc/loadavg")) {}

bool schedstat_follower::is_possible() {
  const std::string folder = "/proc/thread-self/";
  // A kernel that keeps no such sums shows zeros.
  const std::string sums = owned_descriptor::for_reading(folder + "schedstat").read();
  return proc_shows_own_ids() && !sums.empty() && sums != "0 0 0\n" && access((folder + "children").c_str(), R_OK) == 0;
}

void schedstat_follower::add_thread(uint32_t process_id, uint32_t thread_id) {
  thread_identity identity{process_id, thread_id, process_id, thread_id, {}, {}};
  if (threads_.count(identity.key()) != 0) return;
  polled_file stat_file(folder_of(identity) + "stat");
  const std::optional<thread_status> status = thread_status::read(stat_file);
  if (!status || status->state == 'Z') return;
  read_own_ids(identity);
  const auto leader = threads_.find(uint64_t{process_id} << 32U | process_id);
  identity.program = leader != threads_.end() ? leader->second.identity.program : status->name;
  followed_thread& added = threads_.try_emplace(identity.key(), start_ns_).first->second;
  added.schedstat_file = polled_file(folder_of(identity) + "schedstat");
  added.stat_file = std::move(stat_file);
  added.identity = std::move(identity);
}

void schedstat_follower::find_threads() {
  const auto own_id = static_cast<uint32_t>(getpid());
  // Those that are known come too, since an orphan may have passed to a process outside the tree.
  std::set<uint32_t> seen{own_id};
  for (const auto& [key, thread] : threads_) seen.insert(thread.identity.process_id);
  std::vector<uint32_t> processes(seen.begin(), seen.end());
  for (size_t index = 0; index < processes.size(); ++index) {
    const uint32_t process_id = processes[index];
    for (const uint32_t thread_id : threads_of(process_id)) {
      if (process_id != own_id) add_thread(process_id, thread_id);
      for (const uint32_t child : children_of(process_id, thread_id)) {
        if (seen.insert(child).second && (process_id != own_id || !is_own_helper(child))) processes.push_back(child);
      }
    }
  }
}

/// Returns false once the thread has ended.
bool schedstat_follower::read(followed_thread& thread) {
  const std::optional<schedstat> sums = schedstat::read(thread.schedstat_file);
  const uint64_t ns = clock_ns();
  if (!sums) return false;
  std::optional<thread_status> status;
  if (std::exchange(thread.running_ns, sums->running_ns) != sums->running_ns)
    status = thread_status::read(thread.stat_file);
  if (status) thread.processor = status->processor;
  if (status && status->name != thread.identity.name) {
    thread.identity.name = status->name;
    if (thread.identity.thread_id == thread.identity.process_id) thread.identity.program = status->name;
    writer_.rename(thread.identity);
  }
  thread.history.add(ns, *sums, thread.processor);
  return !status || status->state != 'Z';
}

void schedstat_follower::read_all() {
  constexpr uint64_t search_period_ns = 200'000'000;
  constexpr uint64_t pause_factor = 100;
  const uint64_t begin_ns = clock_ns();
  // Searching is slow, so it waits until the system has given out a new id, which the end of loadavg shows. The id
  // comes a moment before its thread, hence the second search.
  std::string newest_id = load_file_.read(128);
  newest_id.erase(0, newest_id.rfind(' ') + 1);
  if (newest_id != std::exchange(newest_id_, newest_id) || begin_ns - searched_ns_ > search_period_ns)
    searches_due_ = 2;
  if (searches_due_ != 0 && begin_ns >= next_search_ns_) {
    const uint64_t used_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    find_threads();
    --searches_due_;
    searched_ns_ = begin_ns;
    next_search_ns_ =
        begin_ns + std::min(pause_factor * (clock_ns(CLOCK_THREAD_CPUTIME_ID) - used_ns), search_period_ns);
  }
  for (auto next = threads_.begin(); next != threads_.end();) {
    if (read(next->second)) {
      ++next;
      continue;
    }
    next->second.history.release(UINT64_MAX, next->second.identity, writer_);
    next = threads_.erase(next);
  }
}

void schedstat_follower::cut(uint64_t ns) {
  constexpr uint64_t longest_lag_ns = 1'000'000'000;
  for (auto& [key, thread] : threads_) thread.history.release(ns - longest_lag_ns, thread.identity, writer_);
}

}  // namespace tickline::command
