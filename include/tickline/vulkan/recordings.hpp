// Finds a command buffer's recording. A buffer can be recorded again before its last run is collected, so a recording
// lives until its last holder lets go, and is then reused with all its memory.
#pragma once

#include <atomic>
#include <list>
#include <mutex>
#include <tickline/vulkan/recording.hpp>
#include <unordered_map>
#include <utility>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu {

class recordings {
 public:
  explicit recordings(device& owner)
      : device_(owner),
        timestamp_pools_(owner, VK_QUERY_TYPE_TIMESTAMP),
        invocation_pools_(owner, VK_QUERY_TYPE_PIPELINE_STATISTICS) {}

  void begin(VkCommandBuffer commands, std::uint32_t queue_family, text name) {
    const std::lock_guard lock(mutex_);
    command_recording*& current = by_buffer_[commands];
    const std::uint64_t serial = detach(current);
    if (idle_.empty()) {
      idle_.reserve(2 * all_.size() + 1);  // so that releasing cannot fail
      idle_.push_back(&all_.emplace_back(device_, timestamp_pools_, invocation_pools_));
    }
    idle_.back()->start(commands, queue_family, name, serial);
    current = idle_.back();
    current->holders = 1;
    idle_.pop_back();
  }

  void forget(VkCommandBuffer commands) {
    const std::lock_guard lock(mutex_);
    if (const auto found = by_buffer_.find(commands); found != by_buffer_.end()) {
      detach(found->second);
      by_buffer_.erase(found);
    }
  }

  // Null for a buffer that was not begun. Each thread remembers its last answer, so recording threads share no lock.
  TICKLINE_DETAIL_LOCAL command_recording* find(VkCommandBuffer commands) {
    struct answer {
      const recordings* from;
      std::uint64_t version;
      VkCommandBuffer commands;
      command_recording* recording;
    };
    static thread_local answer last{};
    if (last.from != this || last.commands != commands || last.version != version_.load(std::memory_order_relaxed)) {
      const std::lock_guard lock(mutex_);
      const auto found = by_buffer_.find(commands);
      last = {this, version_.load(std::memory_order_relaxed), commands,
              found != by_buffer_.end() ? found->second : nullptr};
    }
    return last.recording;
  }

  void hold(command_recording& recording) {
    const std::lock_guard lock(mutex_);
    ++recording.holders;
  }

  void release(command_recording& recording) {
    const std::lock_guard lock(mutex_);
    release_locked(recording);
  }

  [[nodiscard]] bool lent_queries() { return timestamp_pools_.has_grown(); }

  void destroy_pools() {
    timestamp_pools_.destroy();
    invocation_pools_.destroy();
  }

 private:
  // Returns the new version.
  std::uint64_t detach(command_recording*& current) {
    if (current != nullptr) {
      current->seal();
      release_locked(*std::exchange(current, nullptr));
    }
    return version_.fetch_add(1, std::memory_order_relaxed) + 1;
  }

  void release_locked(command_recording& recording) {
    if (--recording.holders == 0) {
      recording.timestamps.clear();
      recording.invocations.clear();
      idle_.push_back(&recording);
    }
  }

  device& device_;
  query_pools timestamp_pools_;
  query_pools invocation_pools_;
  std::mutex mutex_;
  std::list<command_recording> all_;
  std::vector<command_recording*> idle_;
  std::unordered_map<VkCommandBuffer, command_recording*> by_buffer_;
  // Starts from the clock, so that a later tracer at the same address matches no remembered answer.
  std::atomic<std::uint64_t> version_{monotonic_ns()};
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu
