// Programs for release 1.0 may depend on its exact types, and on members that have no overloads.
#define TICKLINE_SEPARATE_RUNTIME
#include <algorithm>
#include <tickline/vulkan_api.hpp>

#include "fields.hpp"

namespace {

template <class Value>
struct converts_to {
  operator Value() { return {}; }  // NOLINT(google-explicit-constructor)
};

}  // namespace

void use_exact_vulkan_types(tickline::vulkan::device_info info, VkQueue queue, VkCommandBuffer commands) {
  namespace vulkan = tickline::vulkan;
  using vulkan::tracer;
  auto& [instance_function, instance, card, device, create_info, device_function] = info;
  are<const VkDeviceCreateInfo*>(create_info);
  info.create_info = converts_to<const VkDeviceCreateInfo*>();

  are<VkResult (tracer::*)(VkQueue, std::uint32_t, const VkSubmitInfo*, VkFence)>(&tracer::submit);
  are<VkResult (tracer::*)(VkQueue, std::uint32_t, const VkSubmitInfo2*, VkFence)>(&tracer::submit2);
  are<void (tracer::*)(VkCommandBuffer, std::uint32_t, const VkCommandBuffer*)>(&tracer::execute);
  are<void (tracer::*)(VkCommandBuffer)>(&tracer::end, &tracer::forget);
  are<void (tracer::*)(VkCommandBuffer, std::uint32_t)>(&tracer::set_view_mask);
  are<void (tracer::*)(const std::vector<vulkan::graph_operator>&)>(&tracer::collect);
  are<void (tracer::*)()>(&tracer::close);

  tracer traced(info, {});
  traced.submit(queue, 0, converts_to<const VkSubmitInfo*>());
  traced.execute(commands, 0, converts_to<const VkCommandBuffer*>());
  const vulkan::scope braced(traced, commands, "a token in braces", {info.device != VK_NULL_HANDLE ? 1U : 2U});
  TICKLINE_VULKAN_SCOPE(traced, commands, "a token of the program's type", converts_to<std::uint64_t>());
  TICKLINE_VULKAN_DISPATCH(traced, commands, "work of the program's type", converts_to<vulkan::dispatch>());

  // New fields come last, and need no initialiser.
  const vulkan::scope_result scope{"scope", 0, {}, 1, 2, 1.0, {}, {}, 0.0, 0.0};
  const vulkan::batch_result batch{"batch", "queue", 0, false, {}, {}, 1, 2, 1.0F, 64, 1.0, 0, 0, {scope}};
}

// A type of the same name would hide a function that is found through its arguments.
void copy_beside_vulkan_names(const std::vector<int>& from, std::vector<int>& to) {
  using namespace tickline::vulkan;
  copy(from.begin(), from.end(), to.begin());
}

// Stays free of warnings only while no enumerator is added.
#pragma GCC diagnostic error "-Wswitch"
bool shares_timestamps(tickline::vulkan::boundaries chosen) {
  switch (chosen) {
    case tickline::vulkan::boundaries::shared:
      return true;
    case tickline::vulkan::boundaries::separate:
    case tickline::vulkan::boundaries::isolated:
      break;
  }
  return false;
}
