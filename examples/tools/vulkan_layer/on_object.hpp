// The layer's versions of the calls that make, name and destroy objects. Each is given the device and the next layer's
// function before the call's own arguments.
#pragma once

#include "command_buffer.hpp"
#include "newer_vulkan.hpp"

namespace tickline::layer::on_object {

using allocator = const VkAllocationCallbacks*;

template <class Note>
VkResult if_made(VkResult result, Note note) {
  if (result >= VK_SUCCESS) guarded(note);
  return result;
}

inline VkResult create_pool(device& self, PFN_vkCreateCommandPool next, VkDevice handle,
                            const VkCommandPoolCreateInfo* info, allocator memory, VkCommandPool* pool) {
  const bool is_protected = (info->flags & VK_COMMAND_POOL_CREATE_PROTECTED_BIT) != 0;
  return if_made(next(handle, info, memory, pool), [&] {
    self.pools.emplace(*pool, command_pool{info->queueFamilyIndex, is_protected, {}});
  });
}

inline void forget_buffer(device& self, VkCommandBuffer buffer) {
  if (const auto ended = command_buffer::all().take(buffer); ended && ended->is_traced) self.tracer->forget(buffer);
}

inline void destroy_pool(device& self, PFN_vkDestroyCommandPool next, VkDevice handle, VkCommandPool pool,
                         allocator memory) {
  if (const auto ended = self.pools.take(pool)) {
    for (VkCommandBuffer buffer : ended->buffers) forget_buffer(self, buffer);
  }
  next(handle, pool, memory);
}

inline VkResult allocate_buffers(device& self, PFN_vkAllocateCommandBuffers next, VkDevice handle,
                                 const VkCommandBufferAllocateInfo* info, VkCommandBuffer* buffers) {
  return if_made(next(handle, info, buffers), [&] {
    command_pool* pool = self.pools.find(info->commandPool);
    for (std::uint32_t index = 0; pool != nullptr && index < info->commandBufferCount; ++index) {
      pool->buffers.insert(buffers[index]);
      command_buffer::all().emplace(buffers[index], self, buffers[index], *pool, info->level);
    }
  });
}

inline void free_buffers(device& self, PFN_vkFreeCommandBuffers next, VkDevice handle, VkCommandPool pool,
                         std::uint32_t count, const VkCommandBuffer* buffers) {
  command_pool* known = self.pools.find(pool);
  for (std::uint32_t index = 0; known != nullptr && index < count; ++index) {
    known->buffers.erase(buffers[index]);
    forget_buffer(self, buffers[index]);
  }
  next(handle, pool, count, buffers);
}

inline VkResult begin_buffer(device&, PFN_vkBeginCommandBuffer next, VkCommandBuffer handle,
                             const VkCommandBufferBeginInfo* info) {
  return if_made(next(handle, info), [&] {
    if (command_buffer* buffer = command_buffer::all().find(handle)) buffer->begin(info->flags);
  });
}

inline VkResult end_buffer(device&, PFN_vkEndCommandBuffer next, VkCommandBuffer handle) {
  if (command_buffer* buffer = command_buffer::all().find(handle)) guarded([&] { buffer->end(); });
  return next(handle);
}

// Timestamps may have to go between them. Otherwise they stay in one call, within which they may inherit state.
inline void execute(device& self, PFN_vkCmdExecuteCommands next, VkCommandBuffer handle, std::uint32_t count,
                    const VkCommandBuffer* secondaries) {
  const auto& known = command_buffer::all();
  command_buffer* primary = known.find(handle);
  const bool apart = std::any_of(secondaries, secondaries + count, [&](VkCommandBuffer one) {
    const command_buffer* secondary = known.find(one);
    return secondary != nullptr && secondary->is_boundary();
  });
  for (const VkCommandBuffer* one = secondaries; one != secondaries + count; ++one) {
    const command_buffer* secondary = known.find(*one);
    if (primary != nullptr && secondary != nullptr) guarded([&] { primary->take_over(*secondary); });
    if (secondary != nullptr && secondary->has_scopes()) {
      self.tracer->execute(handle, 1, one);
    } else if (apart) {
      next(handle, 1, one);
    }
  }
  if (!apart) next(handle, count, secondaries);
}

inline VkResult create_module(device& self, PFN_vkCreateShaderModule next, VkDevice handle,
                              const VkShaderModuleCreateInfo* info, allocator memory, VkShaderModule* module) {
  return if_made(next(handle, info, memory, module), [&] { self.shaders.add_module(*module, *info); });
}

inline void destroy_module(device& self, PFN_vkDestroyShaderModule next, VkDevice handle, VkShaderModule module,
                           allocator memory) {
  self.shaders.remove_module(module);
  next(handle, module, memory);
}

inline const VkShaderModuleCreateInfo* code_in(const void* chain, VkShaderModule module) {
  if (module != VK_NULL_HANDLE) return nullptr;
  return find_in_chain<VkShaderModuleCreateInfo>(chain, VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO);
}

inline shader_stage stage_of(const VkComputePipelineCreateInfo& info) {
  const VkPipelineShaderStageCreateInfo& stage = info.stage;
  const auto* named =
      find_in_chain<VkDebugUtilsObjectNameInfoEXT>(stage.pNext, VK_STRUCTURE_TYPE_DEBUG_UTILS_OBJECT_NAME_INFO_EXT);
  return {stage.module, code_in(stage.pNext, stage.module),
          stage.pName,  stage.pSpecializationInfo,
          false,        named != nullptr ? named->pObjectName : nullptr};
}

inline shader_stage stage_of(const newer::data_graph_create_info& info) {
  const auto* stage = find_in_chain<newer::data_graph_module_info>(
      info.next, static_cast<VkStructureType>(newer::data_graph_module_type));
  const auto* chosen = find_in_chain<newer::data_graph_engines_info>(
      info.next, static_cast<VkStructureType>(newer::data_graph_engines_type));
  bool is_foreign = false;
  for (std::uint32_t index = 0; chosen != nullptr && index < chosen->count; ++index)
    is_foreign |= chosen->engines[index].is_foreign != VK_FALSE;
  if (stage == nullptr) return {VK_NULL_HANDLE, nullptr, nullptr, nullptr, true, nullptr, is_foreign};
  return {stage->module, code_in(info.next, stage->module), stage->entry, stage->constants, true, nullptr, is_foreign};
}

// Flags in the chain replace the structure's own. A pipeline that must come from a cache has to be asked for as it is.
// So has one that may: a driver may key the program's cache on the flag, and then compiles everything again.
inline VkPipelineCreateFlags flags_for_statistics(const VkComputePipelineCreateInfo& info, VkPipelineCache cache) {
  if ((info.flags & VK_PIPELINE_CREATE_LIBRARY_BIT_KHR) != 0 ||
      find_in_chain<void>(info.pNext, static_cast<VkStructureType>(newer::pipeline_flags_type)) != nullptr)
    return 0;
  const bool is_cached =
      cache != VK_NULL_HANDLE || (info.flags & VK_PIPELINE_CREATE_FAIL_ON_PIPELINE_COMPILE_REQUIRED_BIT) != 0 ||
      find_in_chain<void>(info.pNext, static_cast<VkStructureType>(newer::pipeline_binary_type)) != nullptr;
  constexpr VkPipelineCreateFlags capture = VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR;
  return is_cached ? info.flags & capture : capture;
}

// A failed call may still have made some of the pipelines.
template <class Info, class HasStatistics, class Create>
VkResult create_described(device& self, const char* function, std::uint32_t count, const Info* infos,
                          const VkPipeline* pipelines, HasStatistics has_statistics, Create create) {
  std::vector<shader> described;
  guarded([&] {
    for (const Info* info = infos; info != infos + count; ++info) {
      described.push_back(self.shaders.describe(stage_of(*info)));
    }
  });
  const shader& first = described.empty() ? shaders::unknown() : described.front();
  const VkResult result = self.policy->creations.timed(function, count, first.name, create);
  guarded([&] {
    for (std::size_t index = 0; result != VK_OPERATION_DEFERRED_KHR && index < described.size(); ++index) {
      if (pipelines[index] == VK_NULL_HANDLE) continue;
      self.shaders.add_pipeline(pipelines[index], described[index],
                                has_statistics(infos[index]) ? self.tracer->describe(pipelines[index]) : nullptr);
    }
  });
  return result;
}

inline VkResult create_compute(device& self, PFN_vkCreateComputePipelines next, VkDevice handle, VkPipelineCache cache,
                               std::uint32_t count, const VkComputePipelineCreateInfo* infos, allocator memory,
                               VkPipeline* pipelines) {
  std::vector<VkComputePipelineCreateInfo> capturing;
  const bool captures =
      self.has_statistics && self.level > level::batch && guarded([&] { capturing.assign(infos, infos + count); });
  for (VkComputePipelineCreateInfo& info : capturing) info.flags |= flags_for_statistics(info, cache);
  return create_described(
      self, "vkCreateComputePipelines", count, infos, pipelines,
      [&](const auto& info) { return captures && flags_for_statistics(info, cache) != 0; },
      [&] { return next(handle, cache, count, captures ? capturing.data() : infos, memory, pipelines); });
}

inline VkResult create_graphs(device& self, newer::create_data_graphs next, VkDevice handle,
                              VkDeferredOperationKHR deferred, VkPipelineCache cache, std::uint32_t count,
                              const newer::data_graph_create_info* infos, allocator memory, VkPipeline* pipelines) {
  return create_described(
      self, "vkCreateDataGraphPipelinesARM", count, infos, pipelines, [](const auto&) { return false; },
      [&] { return next(handle, deferred, cache, count, infos, memory, pipelines); });
}

inline constexpr auto create_graphics = [](device& self, auto next, VkDevice handle, VkPipelineCache cache,
                                           std::uint32_t count, auto... rest) {
  return self.policy->creations.timed("vkCreateGraphicsPipelines", count, "",
                                      [&] { return next(handle, cache, count, rest...); });
};

inline constexpr auto create_ray_tracing = [](device& self, auto next, VkDevice handle, VkDeferredOperationKHR deferred,
                                              VkPipelineCache cache, std::uint32_t count, auto... rest) {
  return self.policy->creations.timed("vkCreateRayTracingPipelinesKHR", count, "",
                                      [&] { return next(handle, deferred, cache, count, rest...); });
};

inline void destroy_pipeline(device& self, PFN_vkDestroyPipeline next, VkDevice handle, VkPipeline pipeline,
                             allocator memory) {
  self.shaders.remove_pipeline(pipeline);
  next(handle, pipeline, memory);
}

inline VkResult create_buffer(device& self, PFN_vkCreateBuffer next, VkDevice handle, const VkBufferCreateInfo* info,
                              allocator memory, VkBuffer* buffer) {
  return if_made(next(handle, info, memory, buffer),
                 [&] { self.descriptors.buffer_sizes.emplace(*buffer, info->size); });
}

inline void destroy_buffer(device& self, PFN_vkDestroyBuffer next, VkDevice handle, VkBuffer buffer, allocator memory) {
  self.descriptors.buffer_sizes.take(buffer);
  next(handle, buffer, memory);
}

inline VkResult create_image(device& self, PFN_vkCreateImage next, VkDevice handle, const VkImageCreateInfo* info,
                             allocator memory, VkImage* image) {
  return if_made(next(handle, info, memory, image), [&] {
    self.images.emplace(*image, image_shape{info->format, info->arrayLayers});
  });
}

inline void destroy_image(device& self, PFN_vkDestroyImage next, VkDevice handle, VkImage image, allocator memory) {
  self.images.take(image);
  next(handle, image, memory);
}

inline VkResult allocate_memory(device& self, PFN_vkAllocateMemory next, VkDevice handle,
                                const VkMemoryAllocateInfo* info, allocator memory, VkDeviceMemory* block) {
  TICKLINE_SCOPE_IN(vulkan_category, "vkAllocateMemory", "bytes", info->allocationSize);
  return if_made(next(handle, info, memory, block), [&] {
    if (info->memoryTypeIndex >= self.heap_names.size()) return;
    const std::string& heap = self.heap_names[info->memoryTypeIndex];
    self.allocations.emplace(*block, allocation{info->allocationSize, heap});
    TICKLINE_ALLOCATE(number_of(*block), info->allocationSize, heap);
  });
}

inline void free_memory(device& self, PFN_vkFreeMemory next, VkDevice handle, VkDeviceMemory block, allocator memory) {
  if (const auto freed = self.allocations.take(block)) TICKLINE_FREE(number_of(block), freed->bytes, freed->heap);
  next(handle, block, memory);
}

// The two extensions that give names number these types alike.
inline void name_object(device& self, std::int32_t type, std::uint64_t object, const char* name) {
  if (name == nullptr) name = "";
  guarded([&] {
    if (type == VK_OBJECT_TYPE_PIPELINE) self.shaders.name_pipeline(object, name);
    if (type == VK_OBJECT_TYPE_SHADER_MODULE) self.shaders.name_module(object, name);
    if (type == VK_OBJECT_TYPE_QUEUE && *name != 0) self.tracer->name_queue(reinterpret_cast<VkQueue>(object), name);
    if (command_buffer* buffer = type == VK_OBJECT_TYPE_COMMAND_BUFFER ? command_buffer::all().find(object) : nullptr) {
      buffer->rename(name);
    }
  });
}

inline VkResult set_name(device& self, PFN_vkSetDebugUtilsObjectNameEXT next, VkDevice handle,
                         const VkDebugUtilsObjectNameInfoEXT* info) {
  name_object(self, info->objectType, info->objectHandle, info->pObjectName);
  return next(handle, info);
}

inline VkResult set_marker_name(device& self, PFN_vkDebugMarkerSetObjectNameEXT next, VkDevice handle,
                                const VkDebugMarkerObjectNameInfoEXT* info) {
  name_object(self, info->objectType, info->object, info->pObjectName);
  return next(handle, info);
}

}  // namespace tickline::layer::on_object
