// The layer's versions of the calls that submit work and wait for it.
#pragma once

#include "on_object.hpp"

namespace tickline::layer::on_queue {

/// What the buffers of one submit call hold. It counts those that run untimed.
struct submitted_work {
  void add(VkCommandBuffer handle) {
    const command_buffer* buffer = command_buffer::all().find(handle);
    if (buffer == nullptr) return;
    is_traced |= buffer->is_traced;
    if (buffer->signature != 0) signature = mixed(signature, buffer->signature);
    if (buffer->untimed != gap::none) count_gap(buffer->untimed);
  }

  bool is_traced = false;
  std::uint64_t signature = 0;
};

/// The tracer can add no buffer to a submission that has a device mask for each. On a single device the masks say
/// nothing, so this leaves them out.
class without_masks {
 public:
  const VkSubmitInfo* of(std::uint32_t count, const VkSubmitInfo* infos) {
    const auto has_masks = [](const VkSubmitInfo& info) { return find_in_chain<void>(info.pNext, masks) != nullptr; };
    if (std::none_of(infos, infos + count, has_masks)) return infos;
    infos_.assign(infos, infos + count);
    links_.resize(count);
    for (std::uint32_t index = 0; index < count; ++index) {
      if (has_masks(infos[index])) unlink(infos_[index].pNext, links_[index]);
    }
    return infos_.data();
  }

 private:
  static constexpr VkStructureType masks = VK_STRUCTURE_TYPE_DEVICE_GROUP_SUBMIT_INFO;

  // The chain is the program's, so the links before that one are copied.
  struct copied_links {
    VkTimelineSemaphoreSubmitInfo timeline;
    VkProtectedSubmitInfo protection;
    VkPerformanceQuerySubmitInfoKHR performance;
  };

  template <class Link>
  static void copy_and_unlink(const void*& chain, Link& copy, copied_links& copies) {
    copy = *static_cast<const Link*>(std::exchange(chain, &copy));
    unlink(copy.pNext, copies);
  }

  static void unlink(const void*& chain, copied_links& copies) {
    const auto& first = *static_cast<const VkBaseInStructure*>(chain);
    if (first.sType == masks) {
      chain = first.pNext;
    } else if (first.sType == VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO) {
      copy_and_unlink(chain, copies.timeline, copies);
    } else if (first.sType == VK_STRUCTURE_TYPE_PROTECTED_SUBMIT_INFO) {
      copy_and_unlink(chain, copies.protection, copies);
    } else if (first.sType == VK_STRUCTURE_TYPE_PERFORMANCE_QUERY_SUBMIT_INFO_KHR) {
      copy_and_unlink(chain, copies.performance, copies);
    }
  }

  std::vector<VkSubmitInfo> infos_;
  std::vector<copied_links> links_;
};

/// A thread that polls again and again, with next to nothing in between, is waiting. That gets one span.
class polling {
 public:
  void note(std::uint64_t called_ns, bool has_finished) {
    constexpr std::uint64_t max_pause_ns = 20'000;
    const bool goes_on = called_ns - last_ns_ < max_pause_ns;
    if (!goes_on) first_ns_ = called_ns;
    last_ns_ = detail::monotonic_ns();
    if (has_finished && goes_on) add_span("vkGetFenceStatus", first_ns_, last_ns_);
    if (has_finished) interrupt();
  }

  void interrupt() { last_ns_ = 0; }

 private:
  std::uint64_t first_ns_ = 0;
  std::uint64_t last_ns_ = 0;
};

inline thread_local polling thread_polling;

template <class Traced, class Plain>
VkResult submit_either(device& self, VkQueue queue, const submitted_work& work, Traced traced, Plain plain) {
  thread_drives_device = true;
  thread_polling.interrupt();
  if (work.signature != 0) guarded([&] { self.policy->steps.note_submit(work.signature); });
  // A program that has a tracer records its submits itself.
  if (!work.is_traced && self.program_traces.load(std::memory_order_relaxed)) return plain();
  const auto submit = [&] {
    // Even with no traced buffer, its semaphores and its other buffers explain the time before the next batch.
    if (self.level != level::off) return traced();
    TICKLINE_SCOPE_IN(vulkan_category, "vkQueueSubmit");
    return plain();
  };
  return self.labels.around(queue, submit);
}

inline VkResult submit(device& self, PFN_vkQueueSubmit next, VkQueue queue, std::uint32_t count,
                       const VkSubmitInfo* infos, VkFence fence) {
  submitted_work work;
  for (const VkSubmitInfo* info = infos; info != infos + count; ++info) {
    for (std::uint32_t index = 0; index < info->commandBufferCount; ++index) work.add(info->pCommandBuffers[index]);
  }
  without_masks unmasked;
  if (work.is_traced) guarded([&] { infos = unmasked.of(count, infos); });
  return submit_either(
      self, queue, work, [&] { return self.tracer->submit(queue, count, infos, fence); },
      [&] { return next(queue, count, infos, fence); });
}

inline VkResult submit2(device& self, PFN_vkQueueSubmit2 next, VkQueue queue, std::uint32_t count,
                        const VkSubmitInfo2* infos, VkFence fence) {
  submitted_work work;
  for (const VkSubmitInfo2* info = infos; info != infos + count; ++info) {
    for (std::uint32_t index = 0; index < info->commandBufferInfoCount; ++index) {
      work.add(info->pCommandBufferInfos[index].commandBuffer);
    }
  }
  return submit_either(
      self, queue, work, [&] { return self.tracer->submit2(queue, count, infos, fence); },
      [&] { return next(queue, count, infos, fence); });
}

// Collecting first leaves only unfinished work pending, if the program dies in the wait.
template <class Wait>
VkResult between_collections(device& self, Wait wait) {
  thread_polling.interrupt();
  self.tracer->collect();
  const VkResult result = wait();
  if (result == VK_SUCCESS) self.policy->steps.note_wait();
  self.tracer->collect();
  return result;
}

// One that fails collects too: the program has nothing better to do then, and less is left for the one that succeeds.
inline constexpr auto poll = [](device& self, auto next, auto... arguments) {
  const VkResult result = next(arguments...);
  if (result == VK_SUCCESS) self.policy->steps.note_wait();
  self.tracer->collect();
  return result;
};

inline VkResult poll_fence(device& self, PFN_vkGetFenceStatus next, VkDevice handle, VkFence fence) {
  const std::uint64_t called_ns = detail::monotonic_ns();
  const VkResult result = poll(self, next, handle, fence);
  thread_polling.note(called_ns, result != VK_NOT_READY);
  return result;
}

// Some programs learn only in this way that their work has finished.
inline constexpr auto read_counter = [](device& self, auto next, auto... arguments) {
  self.policy->steps.note_wait();
  return next(arguments...);
};

inline VkResult wait_for_fences(device& self, PFN_vkWaitForFences next, VkDevice handle, std::uint32_t count,
                                const VkFence* fences, VkBool32 all, std::uint64_t timeout_ns) {
  if (timeout_ns == 0) return poll(self, next, handle, count, fences, all, timeout_ns);
  return between_collections(self, [&] {
    TICKLINE_WAIT("vkWaitForFences");
    return next(handle, count, fences, all, timeout_ns);
  });
}

inline VkResult wait_for_semaphores(device& self, PFN_vkWaitSemaphores next, VkDevice handle,
                                    const VkSemaphoreWaitInfo* info, std::uint64_t timeout_ns) {
  if (timeout_ns == 0) return poll(self, next, handle, info, timeout_ns);
  return between_collections(self, [&] {
    TICKLINE_WAIT("vkWaitSemaphores");
    return next(handle, info, timeout_ns);
  });
}

inline VkResult wait_for_queue(device& self, PFN_vkQueueWaitIdle next, VkQueue queue) {
  return between_collections(self, [&] {
    TICKLINE_WAIT("vkQueueWaitIdle");
    return next(queue);
  });
}

inline VkResult wait_for_device(device& self, PFN_vkDeviceWaitIdle next, VkDevice handle) {
  return between_collections(self, [&] {
    TICKLINE_WAIT("vkDeviceWaitIdle");
    return next(handle);
  });
}

inline constexpr auto acquire_image = [](device&, auto next, auto... arguments) {
  TICKLINE_WAIT("vkAcquireNextImageKHR");
  return next(arguments...);
};

inline VkResult present(device& self, PFN_vkQueuePresentKHR next, VkQueue queue, const VkPresentInfoKHR* info) {
  TICKLINE_SCOPE_IN(vulkan_category, "vkQueuePresentKHR");
  const VkResult result = next(queue, info);
  guarded([&] { self.policy->steps.note_present(); });
  return result;
}

inline void begin_label(device& self, PFN_vkQueueBeginDebugUtilsLabelEXT next, VkQueue queue,
                        const VkDebugUtilsLabelEXT* label) {
  TICKLINE_INSTANT("queue label", "text", label->pLabelName);
  guarded([&] {
    if (self.labels.begin(queue, label->pLabelName)) self.policy->steps.note_label(label->pLabelName);
  });
  next(queue, label);
}

inline void end_label(device& self, PFN_vkQueueEndDebugUtilsLabelEXT next, VkQueue queue) {
  self.labels.end(queue);
  next(queue);
}

}  // namespace tickline::layer::on_queue
