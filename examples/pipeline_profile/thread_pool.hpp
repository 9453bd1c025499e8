// A pool that several pipelines share. Each job carries the token of the invocation that queued it.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include <tickline/tickline.hpp>

class thread_pool {
 public:
  explicit thread_pool(int size) {
    for (int index = 0; index < size; ++index) {
      workers_.emplace_back([this, index] {
        tickline::set_thread_name("worker " + std::to_string(index));
        for (std::packaged_task<void()> job = take(); job.valid(); job = take()) job();
      });
    }
  }

  ~thread_pool() {
    for (std::size_t index = 0; index < workers_.size(); ++index) give({});  // An empty job stops a worker.
    for (std::thread& worker : workers_) worker.join();
  }

  // Runs work(0) to work(count - 1), and waits for them all.
  void run(int count, const std::function<void(int)>& work) {
    std::vector<std::future<void>> done;
    for (int index = 0; index < count; ++index) {
      std::packaged_task<void()> job([&work, index, token = tickline::current_invocation()] {
        TICKLINE_ADOPT(token);
        work(index);
      });
      done.push_back(job.get_future());
      give(std::move(job));
    }
    TICKLINE_WAIT("wait for the pool");
    for (std::future<void>& job : done) job.get();
  }

 private:
  void give(std::packaged_task<void()> job) {
    const std::lock_guard<std::mutex> lock(mutex_);
    jobs_.push_back(std::move(job));
    changed_.notify_one();
  }

  std::packaged_task<void()> take() {
    std::unique_lock<std::mutex> lock(mutex_);
    changed_.wait(lock, [this] { return !jobs_.empty(); });
    std::packaged_task<void()> job = std::move(jobs_.front());
    jobs_.pop_front();
    return job;
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::packaged_task<void()>> jobs_;
  std::vector<std::thread> workers_;
};
