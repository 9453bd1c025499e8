// What all parts of the Vulkan tracer use: helpers for Vulkan's structures, and the telling of problems.
#pragma once

#include <algorithm>
#include <tickline/host/memory_guard.hpp>
#include <tickline/vulkan_api.hpp>
#ifndef TICKLINE_DISABLE
#include <tickline/host/adapter_api.hpp>
#endif

namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu {

TICKLINE_DETAIL_LOCAL inline constexpr const char* gpu_category = "gpu";
TICKLINE_DETAIL_LOCAL inline constexpr const char* graph_category = "data_graph";

template <class Structure>
Structure structure(VkStructureType type) {
  Structure value{};
  value.sType = type;
  return value;
}

template <class Structure>
const Structure* find_in_chain(const void* chain, VkStructureType type) {
  const auto* link = static_cast<const VkBaseInStructure*>(chain);
  while (link != nullptr && link->sType != type) link = link->pNext;
  return reinterpret_cast<const Structure*>(link);
}

// Whether the chain has a structure of this type, with the feature on.
template <class Features>
bool enables(const void* chain, VkStructureType type, VkBool32 Features::*feature) {
  const auto* found = find_in_chain<Features>(chain, type);
  return found != nullptr && found->*feature != VK_FALSE;
}

// Runs a count-then-fill call, whose items start as `blank`. False if it is missing or fails.
template <class Item, class Function, class... Arguments>
bool enumerate(std::vector<Item>& items, const Item& blank, Function function, Arguments... arguments) {
  std::uint32_t count = 0;
  if (function == nullptr || function(arguments..., &count, nullptr) < VK_SUCCESS) return false;
  items.assign(count, blank);
  const bool filled = count == 0 || function(arguments..., &count, items.data()) >= VK_SUCCESS;
  items.resize(filled ? count : 0);
  return filled;
}

// clang-format off
enum class problem : std::uint8_t {
  no_timestamps, no_feature, not_begun, unbalanced, cut, repeated_secondary, unsupported_submit, query_cap, result_cap,
  allocation, nonsense, calibration, overlap, device_lost, unfinished, never_submitted, closed, no_graphs, graph_query,
};
// clang-format on

// A fault on a device repeats with every submission, so each kind is told once and its losses are counted.
class problems {
 public:
  template <class... Parts>
  void tell([[maybe_unused]] problem kind, [[maybe_unused]] const Parts&... parts) {
#ifndef TICKLINE_DISABLE
    const std::uint32_t bit = 1U << static_cast<unsigned>(kind);
    if ((told_.fetch_or(bit, std::memory_order_relaxed) & bit) == 0) warn("Vulkan: ", parts...);
#endif
  }

  void lose(std::uint64_t spans) { lost_.fetch_add(spans, std::memory_order_relaxed); }
  [[nodiscard]] std::uint64_t lost() const { return lost_.load(std::memory_order_relaxed); }

  // Each entry point runs its work through this. What it calls is left in order when memory runs out.
  template <class Work>
  bool memory_allows(Work&& work) {
    const bool done = memory_suffices(work);
    if (!done) tell(problem::allocation, "out of host memory; GPU spans are dropped");
    return done;
  }

 private:
  std::atomic<std::uint32_t> told_{0};
  std::atomic<std::uint64_t> lost_{0};
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu
