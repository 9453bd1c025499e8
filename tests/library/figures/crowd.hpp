#pragma once

#include <future>
#include <thread>
#include <vector>

#include <tickline/tickline.hpp>

// Threads that have each recorded one span, and stay alive as long as this does.
class crowd {
 public:
  explicit crowd(int count) {
    const std::shared_future<void> dismissed = dismissal_.get_future();
    for (int index = 0; index < count; ++index) {
      std::promise<void> recorded;
      const std::future<void> has_recorded = recorded.get_future();
      threads_.emplace_back([dismissed, recorded = std::move(recorded)]() mutable {
        { TICKLINE_SCOPE("crowd"); }
        recorded.set_value();
        dismissed.wait();
      });
      has_recorded.wait();
    }
  }
  crowd(const crowd&) = delete;
  crowd& operator=(const crowd&) = delete;
  ~crowd() {
    dismissal_.set_value();
    for (std::thread& thread : threads_) thread.join();
  }

 private:
  std::promise<void> dismissal_;
  std::vector<std::thread> threads_;
};
