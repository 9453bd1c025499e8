// One view of VkSubmitInfo and VkSubmitInfo2, and the semaphores that they wait for.
#pragma once

#include <tickline/output/json_text.hpp>
#include <tickline/vulkan/support.hpp>
#include <tuple>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu {

template <class Info>
struct submit_form;

template <>
struct submit_form<VkSubmitInfo> {
  using entry = VkCommandBuffer;
  static constexpr auto count = &VkSubmitInfo::commandBufferCount;
  static constexpr auto entries = &VkSubmitInfo::pCommandBuffers;

  static VkCommandBuffer buffer_of(entry one) { return one; }
  static entry entry_for(VkCommandBuffer commands, entry /*like*/) { return commands; }

  template <class Visit>
  static void for_each_semaphore(const VkSubmitInfo& info, bool waits, Visit visit) {
    const std::uint64_t* values = nullptr;
    std::uint32_t value_count = 0;
#ifdef VK_VERSION_1_2
    if (const auto* timeline = find_in_chain<VkTimelineSemaphoreSubmitInfo>(
            info.pNext, VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO)) {
      values = waits ? timeline->pWaitSemaphoreValues : timeline->pSignalSemaphoreValues;
      value_count = waits ? timeline->waitSemaphoreValueCount : timeline->signalSemaphoreValueCount;
    }
#endif
    for (std::uint32_t index = 0; index < (waits ? info.waitSemaphoreCount : info.signalSemaphoreCount); ++index) {
      visit((waits ? info.pWaitSemaphores : info.pSignalSemaphores)[index],
            values != nullptr && index < value_count ? values[index] : 0);
    }
  }

  // Protected work allows no queries, and a device group's masks go one to a command buffer.
  static bool allows_more_buffers(const VkSubmitInfo& info) {
    const auto* secret = find_in_chain<VkProtectedSubmitInfo>(info.pNext, VK_STRUCTURE_TYPE_PROTECTED_SUBMIT_INFO);
    return (secret == nullptr || secret->protectedSubmit == VK_FALSE) &&
           find_in_chain<VkDeviceGroupSubmitInfo>(info.pNext, VK_STRUCTURE_TYPE_DEVICE_GROUP_SUBMIT_INFO) == nullptr;
  }
};

#ifdef VK_VERSION_1_3
template <>
struct submit_form<VkSubmitInfo2> {
  using entry = VkCommandBufferSubmitInfo;
  static constexpr auto count = &VkSubmitInfo2::commandBufferInfoCount;
  static constexpr auto entries = &VkSubmitInfo2::pCommandBufferInfos;

  static VkCommandBuffer buffer_of(const entry& one) { return one.commandBuffer; }
  static entry entry_for(VkCommandBuffer commands, const entry& like) {
    return {VK_STRUCTURE_TYPE_COMMAND_BUFFER_SUBMIT_INFO, nullptr, commands, like.deviceMask};
  }
  static bool allows_more_buffers(const VkSubmitInfo2& info) { return (info.flags & VK_SUBMIT_PROTECTED_BIT) == 0; }

  template <class Visit>
  static void for_each_semaphore(const VkSubmitInfo2& info, bool waits, Visit visit) {
    const VkSemaphoreSubmitInfo* first = waits ? info.pWaitSemaphoreInfos : info.pSignalSemaphoreInfos;
    std::for_each(first, first + (waits ? info.waitSemaphoreInfoCount : info.signalSemaphoreInfoCount),
                  [&](const VkSemaphoreSubmitInfo& one) { visit(one.semaphore, one.value); });
  }
};
#endif

// A submit call's infos, with the tracer's command buffers put in.
template <class Info>
struct submit_copy {
  std::vector<Info> infos;
  std::vector<typename submit_form<Info>::entry> entries;
};

#ifdef VK_VERSION_1_3
using submit_copies = std::tuple<submit_copy<VkSubmitInfo>, submit_copy<VkSubmitInfo2>>;
#else
using submit_copies = std::tuple<submit_copy<VkSubmitInfo>>;
#endif

struct semaphore_point {
  std::uint64_t handle = 0;
  std::uint64_t value = 0;                 // 0 for a binary semaphore
  const std::string* signaller = nullptr;  // its queue's name
};

// Remembers recent signals only: the tracer never learns that a semaphore is destroyed.
class semaphore_signals {
 public:
  void note(const semaphore_point& signal) { recent_[place_of(signal)] = signal; }

  // A timeline semaphore's signal may be submitted after its wait, so this is tried at the submit and at collection.
  void find_signaller(semaphore_point& wait) const {
    const semaphore_point& signal = recent_[place_of(wait)];
    if (wait.signaller == nullptr && signal.handle == wait.handle && signal.value == wait.value) wait = signal;
  }

 private:
  static std::size_t place_of(const semaphore_point& point) {
    return static_cast<std::uint8_t>((point.handle * 0x9E3779B97F4A7C15 >> 56U) + point.value);
  }

  std::array<semaphore_point, 256> recent_{};
};

// "semaphore 0x55d0 value 5 from NAME queue 1, ..."
inline message_text describe_waits(const std::vector<semaphore_point>& waits) {
  message_text words;
  for (const semaphore_point& wait : waits) {
    char digits[json_number_limit];
    const auto size = static_cast<std::size_t>(write_hexadecimal(digits, wait.handle) - digits);
    words.append(words.size() != 0 ? ", " : "", "semaphore 0x", text(digits, size));
    if (wait.value != 0) words.append(" value ", wait.value);
    if (wait.signaller != nullptr) words.append(" from ", *wait.signaller);
  }
  return words;
}

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu
