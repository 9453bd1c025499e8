// The loader's links in Vulkan's pNext chains.
#pragma once

#include <vulkan/vk_layer.h>

#include <tickline/vulkan.hpp>

namespace tickline::layer {

using detail::gpu::enables;
using detail::gpu::find_in_chain;

/// The loader's entry for `function`, which a layer may write to. Null if there is none.
template <class Entry>
Entry* loader_entry(const void* chain, VkStructureType type, VkLayerFunction function) {
  const auto* entry = find_in_chain<Entry>(chain, type);
  while (entry != nullptr && entry->function != function) entry = find_in_chain<Entry>(entry->pNext, type);
  return const_cast<Entry*>(entry);
}

/// An instance shares this with its physical devices, and a device with its queues and command buffers.
inline const void* dispatch_key(const void* handle) { return *static_cast<const void* const*>(handle); }

}  // namespace tickline::layer
