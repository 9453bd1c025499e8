// Finds a command buffer's recording. A buffer can be recorded again before its last run is collected, so a recording
// lives until its last holder lets go, and is then reused with all its memory.
#pragma once

#include <tickline/vulkan/carried_scopes.hpp>
#include <unordered_map>
#include <utility>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu {

class recordings {
 public:
  explicit recordings(device& owner)
      : carried(owner.problems),
        device_(owner),
        timestamp_pools_(owner, VK_QUERY_TYPE_TIMESTAMP),
        invocation_pools_(owner, VK_QUERY_TYPE_PIPELINE_STATISTICS) {}

  command_recording& begin(VkCommandBuffer commands, std::uint32_t queue_family, text name) {
    abandon_scopes(commands);
    const std::lock_guard lock(mutex_);
    command_recording*& current = by_buffer_[commands];
    detach(current);
    if (idle_.empty()) {
      idle_.reserve(2 * all_.size() + 1);  // so that releasing cannot fail
      idle_.push_back(&all_.emplace_back(device_, timestamp_pools_, invocation_pools_));
    }
    idle_.back()->start(commands, queue_family, name, ++last_serial_);
    current = idle_.back();
    current->holders = 1;
    current->seen_suspensions = 0;
    idle_.pop_back();
    return *current;
  }

  // The command buffer is about to be ended, if it is `writable`, or has been.
  void finish(command_recording& recording, bool writable) {
    if (recording.sealed()) return;
    if (recording.finishing.exchange(true, std::memory_order_relaxed)) {
      // Another thread executes the same secondary buffer, and the caller goes on to read what that thread writes.
      while (!recording.sealed()) std::this_thread::yield();
      return;
    }
    const bool closed = device_.problems.memory_allows([&] {
      carried.suspend(recording);
      recording.close_all(writable);
    });
    if (!closed) recording.close_all(false);
    recording.seal();
  }

  void forget(VkCommandBuffer commands) {
    abandon_scopes(commands);
    const std::lock_guard lock(mutex_);
    if (const auto found = by_buffer_.find(commands); found != by_buffer_.end()) {
      detach(found->second);
      by_buffer_.erase(found);
    }
  }

  // Null for a buffer that was not begun. Each thread remembers its last answers, so recording threads share no lock.
  TICKLINE_DETAIL_LOCAL command_recording* find(VkCommandBuffer commands) {
    static thread_local std::array<std::pair<std::uint64_t, command_recording*>, 8> answers{};
    auto& [from, found] = answers[reinterpret_cast<std::uintptr_t>(commands) * UINT64_C(0x9E3779B97F4A7C15) >> 61U];
    if (from == identity_ && found != nullptr && found->commands() == commands && commands != VK_NULL_HANDLE)
      return found;
    command_recording* const looked_up = find_slowly(commands);
    from = identity_;
    return found = looked_up;
  }

  // Returns whether an earlier run holds it too.
  bool hold(command_recording& recording) {
    const std::lock_guard lock(mutex_);
    return ++recording.holders > 2;
  }

  // A run that is not collected yet keeps the name that it was submitted with.
  void rename(command_recording& recording, const std::string& name) {
    const std::lock_guard lock(mutex_);
    if (recording.holders == 1) recording.name = name;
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

  carried_scopes carried;

 private:
  TICKLINE_DETAIL_NOINLINE command_recording* find_slowly(VkCommandBuffer commands) {
    const std::lock_guard lock(mutex_);
    const auto found = by_buffer_.find(commands);
    return found != by_buffer_.end() ? found->second : nullptr;
  }

  // Not under the lock, which is taken inside that of the carried scopes.
  void abandon_scopes(VkCommandBuffer commands) {
    const command_recording* old = find(commands);
    if (old != nullptr && !old->sealed() && !old->unended.empty()) carried.drop_open_in(*old);
  }

  void detach(command_recording*& current) {
    if (current == nullptr) return;
    current->seal();
    current->leave_buffer();
    release_locked(*std::exchange(current, nullptr));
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
  noted_mutex mutex_;
  std::list<command_recording> all_;
  std::vector<command_recording*> idle_;
  std::unordered_map<VkCommandBuffer, command_recording*> by_buffer_;
  std::uint64_t last_serial_ = 0;
  // Differs between tracers that live at once, and from that of an earlier one at this address.
  const std::uint64_t identity_ = (monotonic_ns() * 0x9E3779B97F4A7C15 + reinterpret_cast<std::uintptr_t>(this)) | 1U;
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu
