// The layer's versions of the calls that submit work and wait for it.
#pragma once

#include "on_object.hpp"

namespace tickline::layer::on_queue {

// Counts what runs untimed. Returns whether the tracer has anything to do with the batch.
template <class Entry, class BufferOf>
bool inspect(device& self, std::uint32_t count, const Entry* entries, BufferOf buffer_of) {
  if (count > 1) self.batches_hold_several.store(true, std::memory_order_relaxed);
  bool traced = false;
  for (const Entry* entry = entries; entry != entries + count; ++entry) {
    if (const command_buffer* buffer = command_buffer::all().find(buffer_of(*entry))) {
      traced |= buffer->is_traced;
      if (buffer->untimed != gap::none) count_gap(buffer->untimed);
    }
  }
  return traced;
}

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

template <class Traced, class Plain>
VkResult submit_either(device& self, VkQueue queue, bool is_traced, Traced traced, Plain plain) {
  // A program that has a tracer records its submits itself.
  if (!is_traced && self.program_traces.load(std::memory_order_relaxed)) return plain();
  const auto submit = [&] {
    if (is_traced) return traced();
    TICKLINE_SCOPE_IN(vulkan_category, "vkQueueSubmit");
    return plain();
  };
  return self.labels.around(queue, submit);
}

inline VkResult submit(device& self, PFN_vkQueueSubmit next, VkQueue queue, std::uint32_t count,
                       const VkSubmitInfo* infos, VkFence fence) {
  bool is_traced = false;
  for (const VkSubmitInfo* info = infos; info != infos + count; ++info) {
    is_traced |=
        inspect(self, info->commandBufferCount, info->pCommandBuffers, [](VkCommandBuffer one) { return one; });
  }
  without_masks unmasked;
  if (is_traced) guarded([&] { infos = unmasked.of(count, infos); });
  return submit_either(
      self, queue, is_traced, [&] { return self.tracer->submit(queue, count, infos, fence); },
      [&] { return next(queue, count, infos, fence); });
}

inline VkResult submit2(device& self, PFN_vkQueueSubmit2 next, VkQueue queue, std::uint32_t count,
                        const VkSubmitInfo2* infos, VkFence fence) {
  bool is_traced = false;
  for (const VkSubmitInfo2* info = infos; info != infos + count; ++info) {
    is_traced |= inspect(self, info->commandBufferInfoCount, info->pCommandBufferInfos,
                         [](const VkCommandBufferSubmitInfo& one) { return one.commandBuffer; });
  }
  return submit_either(
      self, queue, is_traced, [&] { return self.tracer->submit2(queue, count, infos, fence); },
      [&] { return next(queue, count, infos, fence); });
}

// Collecting first leaves only unfinished work pending, if the program dies in the wait.
template <class Wait>
VkResult between_collections(device& self, Wait wait) {
  self.tracer->collect();
  const VkResult result = wait();
  self.tracer->collect();
  return result;
}

// One that fails collects too: the program has nothing better to do then, and less is left for the one that succeeds.
inline constexpr auto poll = [](device& self, auto next, auto... arguments) {
  const VkResult result = next(arguments...);
  self.tracer->collect();
  return result;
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

inline VkResult present(device&, PFN_vkQueuePresentKHR next, VkQueue queue, const VkPresentInfoKHR* info) {
  TICKLINE_SCOPE_IN(vulkan_category, "vkQueuePresentKHR");
  return next(queue, info);
}

inline void begin_label(device& self, PFN_vkQueueBeginDebugUtilsLabelEXT next, VkQueue queue,
                        const VkDebugUtilsLabelEXT* label) {
  TICKLINE_INSTANT("queue label", "text", label->pLabelName);
  guarded([&] { self.labels.begin(queue, label->pLabelName); });
  next(queue, label);
}

inline void end_label(device& self, PFN_vkQueueEndDebugUtilsLabelEXT next, VkQueue queue) {
  self.labels.end(queue);
  next(queue);
}

}  // namespace tickline::layer::on_queue
