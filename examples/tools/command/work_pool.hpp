// Spreads numbered tasks over threads, which it keeps from one job to the next.
#pragma once

#include <sched.h>

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <system_error>
#include <thread>
#include <tickline/core/config.hpp>
#include <utility>
#include <vector>

namespace tickline::command {

class work_pool : detail::immovable {
 public:
  /// Its arguments are the task's number and the thread's, which is 0 for the caller's and below `thread_limit`.
  using task = std::function<void(size_t, size_t)>;

  work_pool() = default;
  ~work_pool() {
    {
      const std::lock_guard lock(mutex_);
      stops_ = true;
    }
    has_work_.notify_all();
    for (std::thread& thread : threads_) thread.join();
  }

  /// Returns when all are done, and throws what a task has thrown.
  void run(size_t count, const task& work, size_t thread_count = SIZE_MAX) {
    const size_t helpers =
        detail::larger<size_t>(detail::smaller(detail::smaller(thread_count, thread_limit), count), 1) - 1;
    add_threads(helpers);
    std::unique_lock lock(mutex_);
    work_ = &work;
    count_ = count;
    next_ = 0;
    invitations_ = helpers;
    for (size_t index = 0; index < helpers; ++index) has_work_.notify_one();
    take_tasks(lock, 0);
    invitations_ = 0;  // A thread that has not woken yet is not waited for.
    is_idle_.wait(lock, [this] { return busy_count_ == 0; });
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  }

  const size_t thread_limit = allowed_processors();

 private:
  static size_t allowed_processors() {
    cpu_set_t allowed;
    const bool known = sched_getaffinity(0, sizeof allowed, &allowed) == 0;
    return known ? static_cast<size_t>(CPU_COUNT(&allowed)) : detail::larger(std::thread::hardware_concurrency(), 1U);
  }

  void add_threads(size_t count) {
    try {
      while (threads_.size() < count) threads_.emplace_back([this, number = threads_.size() + 1] { serve(number); });
    } catch (const std::system_error&) {
      return;  // Fewer threads do the same work.
    }
  }

  void serve(size_t thread) {
    for (std::unique_lock lock(mutex_);;) {
      has_work_.wait(lock, [this] { return stops_ || invitations_ != 0; });
      if (stops_) return;
      --invitations_;
      take_tasks(lock, thread);
      if (busy_count_ == 0) is_idle_.notify_one();
    }
  }

  void take_tasks(std::unique_lock<std::mutex>& lock, size_t thread) {
    ++busy_count_;
    lock.unlock();
    std::exception_ptr failure;
    try {
      for (size_t index = 0; (index = next_++) < count_;) (*work_)(index, thread);
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    if (failure) failure_ = failure;
    --busy_count_;
  }

  std::mutex mutex_;
  std::condition_variable has_work_;
  std::condition_variable is_idle_;
  std::vector<std::thread> threads_;
  const task* work_ = nullptr;
  size_t count_ = 0;
  std::atomic<size_t> next_{0};
  size_t invitations_ = 0;
  size_t busy_count_ = 0;
  bool stops_ = false;
  std::exception_ptr failure_;
};

}  // namespace tickline::command
