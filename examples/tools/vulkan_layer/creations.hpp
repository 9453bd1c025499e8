// Runtimes start a thread for each pipeline that they compile. A track for each would push the device's queues off a
// viewer's first screen, so those threads share tracks, which are made after the queues'.
#pragma once

#include <algorithm>
#include <mutex>
#include <tickline/vulkan.hpp>

#include "gaps.hpp"

namespace tickline::layer {

using detail::gpu::vulkan_category;

/// Whether this thread has made a device or submitted work.
inline thread_local bool thread_drives_device = false;

class pipeline_creations {
 public:
  /// Runs `create`, which makes `count` pipelines, in a span. `first` is the first one's shader, if that is known.
  template <class Create>
  VkResult timed(const char* function, std::uint32_t count, std::string_view first, Create create) {
    if (thread_drives_device) {
      TICKLINE_DETAIL_WITH_ID(TICKLINE_DETAIL_SCOPE, vulkan_category, span, true, own_name, "", function, "pipelines",
                              count, "first", first);
      return create();
    }
    const std::uint64_t begin_ns = detail::monotonic_ns();
    const VkResult result = create();
    const std::uint64_t end_ns = detail::monotonic_ns();
    if (!detail::recording(vulkan_category::name)) return result;
    const std::lock_guard lock(mutex_);
    guarded([&] { waiting_.push_back({begin_ns, end_ns, function, count, std::string(first)}); });
    if (waiting_.size() == max_waiting) draw_waiting();
    return result;
  }

  void draw() {
    const std::lock_guard lock(mutex_);
    draw_waiting();
  }

 private:
  static constexpr std::size_t max_waiting = 256;

  struct creation {
    std::uint64_t begin_ns;
    std::uint64_t end_ns;
    const char* function;
    std::uint32_t count;
    std::string first;
  };

  void draw_waiting() {
    std::sort(waiting_.begin(), waiting_.end(), [](auto& left, auto& right) { return left.begin_ns < right.begin_ns; });
    for (const creation& one : waiting_) {
      detail::argument_list arguments;
      arguments.add_pairs("pipelines", one.count, "first", one.first);
      if (!tracks_.add({one.begin_ns, one.end_ns, 0, 0, true}, vulkan_category::name, one.function, 0,
                       arguments.packed()))
        count_gap(gap::creation);
    }
    waiting_.clear();
  }

  std::mutex mutex_;
  std::vector<creation> waiting_;
  detail::track_set tracks_{"pipeline creation"};
};

}  // namespace tickline::layer
