// Programs call exit() in signal handlers. The exit must then not wait for a lock that its own thread has.
#pragma once

#include <mutex>
#include <tickline/core/config.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu {

class noted_mutex {
 public:
  // Where a call enters the tracer, this means that the thread has interrupted another such call.
  static bool any_held_here() { return held_here() != 0; }

  void lock() {
    int& held = ++held_here();
    mutex_.lock();
    held_ = &held;
  }

  void unlock() {
    int& held = *held_;
    mutex_.unlock();
    --held;
  }

 private:
  TICKLINE_DETAIL_LOCAL static int& held_here() {
    static thread_local int held = 0;
    return held;
  }

  std::mutex mutex_;
  int* held_ = nullptr;  // Each module has its own count, and another's code may unlock.
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu
