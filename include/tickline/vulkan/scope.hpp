// The guard that times commands.
#pragma once

#include <tickline/vulkan/tracer.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::vulkan {

/// Times the commands that are recorded into a buffer during its life. The name is copied.
///
///     tickline::vulkan::scope scope(tracer, commands, "shadow pass");
///     vkCmdDraw(commands, 3, 1, 0, 0);
class scope : detail::immovable {
 public:
  /// Any commands, also within a render pass. `token` is an invocation's, in place of the thread's.
  scope(tracer& owner, VkCommandBuffer commands, detail::text name, std::uint64_t token = 0) : tracer_(owner) {
    dispatch none;
    none.token = token;
    open(commands, name, none, false);
  }

  /// One dispatch, outside any render pass.
  scope(tracer& owner, VkCommandBuffer commands, detail::text name, const dispatch& work) : tracer_(owner) {
    open(commands, name, work, true);
  }

  ~scope() {
    if (recording_ != nullptr && recording_->serial() == serial_ && !tracer_.submissions_.destroyed()) {
      tracer_.problems().memory_allows([this] { recording_->close(index_); });
    }
  }

 private:
  void open(VkCommandBuffer commands, detail::text name, const dispatch& work, bool is_dispatch) {
    if (!tracer_.takes_scopes()) {
      return;
    }
    detail::gpu::command_recording* recording = tracer_.begun_recording(commands);
    if (recording == nullptr) {
      tracer_.problems().lose(1);
    } else if (tracer_.problems().memory_allows([&] { index_ = recording->open(name, work, is_dispatch); })) {
      recording_ = recording;
      serial_ = recording->serial();
    } else {
      ++recording->dropped_scopes;
    }
  }

  tracer& tracer_;
  detail::gpu::command_recording* recording_ = nullptr;
  std::uint64_t serial_ = 0;
  std::uint32_t index_ = 0;
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::vulkan
