// A queue's debug labels. They need not nest with any thread's spans, or ever end, so each becomes a span around every
// submit that is made within it.
#pragma once

#include <vulkan/vulkan_core.h>

#include <cstdint>
#include <map>
#include <string>
#include <tickline/tickline.hpp>
#include <vector>

#include "gaps.hpp"

namespace tickline::layer {

/// Threads may share a queue that the driver synchronizes, so this has a lock.
class queue_labels {
 public:
  /// ggml begins the same label for each graph and ends none, so repeats are one span. Returns whether the label lies
  /// in no other.
  bool begin(VkQueue queue, const char* text) {
    const std::lock_guard lock(mutex_);
    std::vector<label>& open = open_[queue];
    if (!open.empty() && (open.back().text == text || open.size() == max_depth)) {
      ++open.back().begins;
    } else {
      open.push_back({text, 1});
    }
    return open.size() == 1;
  }

  void end(VkQueue queue) {
    const std::lock_guard lock(mutex_);
    const auto found = open_.find(queue);
    if (found != open_.end() && !found->second.empty() && --found->second.back().begins == 0) found->second.pop_back();
  }

  template <class Submit>
  VkResult around(VkQueue queue, const Submit& submit) {
    std::vector<label> open;
    guarded([&] {
      const std::lock_guard lock(mutex_);
      if (const auto found = open_.find(queue); found != open_.end()) open = found->second;
    });
    return within(open, 0, submit);
  }

 private:
  static constexpr std::size_t max_depth = 16;

  struct label {
    std::string text;
    std::uint64_t begins;
  };

  template <class Submit>
  static VkResult within(const std::vector<label>& open, std::size_t depth, const Submit& submit) {
    if (depth == open.size()) return submit();
    TICKLINE_SCOPE_DYNAMIC(open[depth].text);
    return within(open, depth + 1, submit);
  }

  std::mutex mutex_;
  std::map<VkQueue, std::vector<label>> open_;
};

}  // namespace tickline::layer
