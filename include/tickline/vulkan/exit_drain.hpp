// Collects for a tracer that is still alive at exit. The trace's own exit write is too late for that: it was
// registered before the driver was loaded, so it runs after the driver's static objects are gone.
#pragma once

#include <cstdlib>
#include <mutex>
#include <tickline/vulkan/living.hpp>
#include <tickline/vulkan/submissions.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu {

class exit_drain : immovable {
 public:
  explicit exit_drain(submissions& work) : work_(work), list_(living<exit_drain>::all()) {
    list_.add(*this);
    // Once a tracer, because each may bring a driver of its own. A second run finds nothing to do.
    std::atexit(drain_all);
  }

  ~exit_drain() { list_.remove(*this); }

  // A forked child has a copy of the tracer, but not the driver's threads: it must leave Vulkan alone.
  [[nodiscard]] bool in_forked_child() const { return process_id() != process_; }

 private:
  friend struct living<exit_drain>;

  TICKLINE_DETAIL_LOCAL static void drain_all() {
    const std::lock_guard lock(living<exit_drain>::all().mutex);
    for (exit_drain* one = living<exit_drain>::all().first; one != nullptr; one = one->next_) {
      if (!one->in_forked_child()) {
        one->work_.drain_at_exit();
      }
    }
  }

  submissions& work_;
  living<exit_drain>& list_;
  exit_drain* next_ = nullptr;
  decltype(process_id()) process_ = process_id();
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu
