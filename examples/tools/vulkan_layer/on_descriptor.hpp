// The layer's versions of the calls that fill descriptor sets, and what it notes of the commands that bind them.
#pragma once

#include "on_object.hpp"

namespace tickline::layer::on_descriptor {

using on_object::allocator;
using on_object::if_made;

// Only a shader's span tells what is bound. A set whose layout is not known is not followed.
inline VkResult create_set_layout(device& self, PFN_vkCreateDescriptorSetLayout next, VkDevice handle,
                                  const VkDescriptorSetLayoutCreateInfo* info, allocator memory,
                                  VkDescriptorSetLayout* made) {
  return if_made(next(handle, info, memory, made), [&] {
    if (self.level > level::batch) self.descriptors.add_layout(*made, *info);
  });
}

inline void destroy_set_layout(device& self, PFN_vkDestroyDescriptorSetLayout next, VkDevice handle,
                               VkDescriptorSetLayout ended, allocator memory) {
  self.descriptors.set_layouts.take(ended);
  next(handle, ended, memory);
}

inline VkResult create_pipeline_layout(device& self, PFN_vkCreatePipelineLayout next, VkDevice handle,
                                       const VkPipelineLayoutCreateInfo* info, allocator memory,
                                       VkPipelineLayout* made) {
  return if_made(next(handle, info, memory, made), [&] {
    auto& layouts = self.descriptors.pipeline_layouts.emplace(*made);
    for (std::uint32_t index = 0; index < std::min(info->setLayoutCount, max_sets); ++index) {
      if (const auto* known = self.descriptors.set_layouts.find(info->pSetLayouts[index])) layouts[index] = *known;
    }
  });
}

inline void destroy_pipeline_layout(device& self, PFN_vkDestroyPipelineLayout next, VkDevice handle,
                                    VkPipelineLayout ended, allocator memory) {
  self.descriptors.pipeline_layouts.take(ended);
  next(handle, ended, memory);
}

inline VkResult allocate_sets(device& self, PFN_vkAllocateDescriptorSets next, VkDevice handle,
                              const VkDescriptorSetAllocateInfo* info, VkDescriptorSet* sets) {
  return if_made(next(handle, info, sets), [&] {
    auto* pool = self.descriptors.pools.find(info->descriptorPool);
    if (pool == nullptr) pool = &self.descriptors.pools.emplace(info->descriptorPool);
    for (std::uint32_t index = 0; index < info->descriptorSetCount; ++index) {
      const auto* layout = self.descriptors.set_layouts.find(info->pSetLayouts[index]);
      if (layout == nullptr) continue;
      pool->insert(sets[index]);
      self.descriptors.sets.emplace(sets[index], **layout);
    }
  });
}

inline VkResult free_sets(device& self, PFN_vkFreeDescriptorSets next, VkDevice handle, VkDescriptorPool pool,
                          std::uint32_t count, const VkDescriptorSet* sets) {
  auto* known = self.descriptors.pools.find(pool);
  for (const VkDescriptorSet* set = sets; known != nullptr && set != sets + count; ++set) {
    known->erase(*set);
    self.descriptors.sets.take(*set);
  }
  return next(handle, pool, count, sets);
}

/// For a reset and a destruction alike.
inline constexpr auto empty_pool = [](device& self, auto next, VkDevice handle, VkDescriptorPool pool, auto last) {
  if (const auto known = self.descriptors.pools.take(pool)) {
    for (VkDescriptorSet set : *known) self.descriptors.sets.take(set);
  }
  return next(handle, pool, last);
};

inline void update_sets(device& self, PFN_vkUpdateDescriptorSets next, VkDevice handle, std::uint32_t write_count,
                        const VkWriteDescriptorSet* writes, std::uint32_t copy_count,
                        const VkCopyDescriptorSet* copies) {
  for (const VkWriteDescriptorSet* one = writes; one != writes + write_count; ++one) {
    if (descriptor_set* target = self.descriptors.sets.find(one->dstSet))
      self.descriptors.write(target->layout, target->ranges.data(), *one);
  }
  for (const VkCopyDescriptorSet* one = copies; one != copies + copy_count; ++one) self.descriptors.copy(*one);
  next(handle, write_count, writes, copy_count, copies);
}

inline VkResult create_template(device& self, PFN_vkCreateDescriptorUpdateTemplate next, VkDevice handle,
                                const VkDescriptorUpdateTemplateCreateInfo* info, allocator memory,
                                VkDescriptorUpdateTemplate* made) {
  return if_made(next(handle, info, memory, made), [&] {
    const VkDescriptorUpdateTemplateEntry* first = info->pDescriptorUpdateEntries;
    self.descriptors.templates.emplace(*made,
                                       update_template{{first, first + info->descriptorUpdateEntryCount},
                                                       info->pipelineBindPoint == VK_PIPELINE_BIND_POINT_COMPUTE});
  });
}

inline void destroy_template(device& self, PFN_vkDestroyDescriptorUpdateTemplate next, VkDevice handle,
                             VkDescriptorUpdateTemplate ended, allocator memory) {
  self.descriptors.templates.take(ended);
  next(handle, ended, memory);
}

inline void update_by_template(device& self, PFN_vkUpdateDescriptorSetWithTemplate next, VkDevice handle,
                               VkDescriptorSet set, VkDescriptorUpdateTemplate used, const void* data) {
  descriptor_set* target = self.descriptors.sets.find(set);
  if (const update_template* known = self.descriptors.templates.find(used); known != nullptr && target != nullptr) {
    for (const VkDescriptorUpdateTemplateEntry& entry : known->entries)
      self.descriptors.write(target->layout, target->ranges.data(), entry, data);
  }
  next(handle, set, used, data);
}

inline VkDeviceAddress buffer_address(device& self, PFN_vkGetBufferDeviceAddress next, VkDevice handle,
                                      const VkBufferDeviceAddressInfo* info) {
  const VkDeviceAddress address = next(handle, info);
  guarded([&] { self.descriptors.note_address(info->buffer, address); });
  return address;
}

}  // namespace tickline::layer::on_descriptor

namespace tickline::layer::on_command {

inline void bind_sets(command_buffer& self, std::string_view, VkPipelineBindPoint point, VkPipelineLayout,
                      std::uint32_t first, std::uint32_t count, const VkDescriptorSet* sets, std::uint32_t,
                      const std::uint32_t*) {
  for (std::uint32_t index = 0; point == VK_PIPELINE_BIND_POINT_COMPUTE && index < count; ++index) {
    self.bound.bind(first + index, sets[index]);
  }
}

inline void push_set(command_buffer& self, std::string_view, VkPipelineBindPoint point, VkPipelineLayout layout,
                     std::uint32_t set, std::uint32_t count, const VkWriteDescriptorSet* writes) {
  if (point == VK_PIPELINE_BIND_POINT_COMPUTE) self.bound.push_set(self.owner.descriptors, layout, set, writes, count);
}

inline void push_by_template(command_buffer& self, std::string_view, VkDescriptorUpdateTemplate used,
                             VkPipelineLayout layout, std::uint32_t set, const void* data) {
  const update_template* known = self.owner.descriptors.templates.find(used);
  if (known == nullptr || !known->pushes_for_compute) return;
  self.bound.push_set(self.owner.descriptors, layout, set, known->entries.data(), known->entries.size(), data);
}

inline void push_constants(command_buffer& self, std::string_view, VkPipelineLayout, VkShaderStageFlags stages,
                           std::uint32_t offset, std::uint32_t size, const void* values) {
  if ((stages & VK_SHADER_STAGE_COMPUTE_BIT) != 0) self.bound.push_constants(offset, size, values);
}

// What a descriptor buffer holds is not known, but it replaces the sets that were bound.
inline void set_offsets(command_buffer& self, std::string_view, VkPipelineBindPoint point, VkPipelineLayout,
                        std::uint32_t first, std::uint32_t count, const std::uint32_t*, const VkDeviceSize*) {
  for (std::uint32_t index = 0; point == VK_PIPELINE_BIND_POINT_COMPUTE && index < count; ++index) {
    self.bound.bind(first + index, VK_NULL_HANDLE);
  }
}

// The second forms name stages in place of a bind point, and only that of compute shaders is followed.
inline VkPipelineBindPoint point_of(VkShaderStageFlags stages) {
  return (stages & VK_SHADER_STAGE_COMPUTE_BIT) != 0 ? VK_PIPELINE_BIND_POINT_COMPUTE : VK_PIPELINE_BIND_POINT_GRAPHICS;
}

inline void bind_sets2(command_buffer& self, std::string_view name, const newer::bind_sets_info* info) {
  bind_sets(self, name, point_of(info->stages), info->layout, info->first, info->count, info->sets, 0, nullptr);
}

inline void push_set2(command_buffer& self, std::string_view name, const newer::push_set_info* info) {
  push_set(self, name, point_of(info->stages), info->layout, info->set, info->count, info->writes);
}

inline void push_by_template2(command_buffer& self, std::string_view name, const newer::push_by_template_info* info) {
  push_by_template(self, name, info->used, info->layout, info->set, info->data);
}

inline void push_constants2(command_buffer& self, std::string_view name, const newer::push_constants_info* info) {
  push_constants(self, name, info->layout, info->stages, info->offset, info->size, info->values);
}

inline void set_offsets2(command_buffer& self, std::string_view name, const newer::set_offsets_info* info) {
  set_offsets(self, name, point_of(info->stages), info->layout, info->first, info->count, nullptr, nullptr);
}

}  // namespace tickline::layer::on_command
