// What the layer notes of each command. Each function is given the buffer, the command's name and its other arguments,
// before the command is passed on.
#pragma once

#include "command_buffer.hpp"
#include "newer_vulkan.hpp"

namespace tickline::layer::on_command {

constexpr VkPipelineStageFlags2 any_stage = ~(VK_PIPELINE_STAGE_2_TOP_OF_PIPE_BIT | VK_PIPELINE_STAGE_2_HOST_BIT);
constexpr VkPipelineStageFlags2 transfer_stages = VK_PIPELINE_STAGE_2_ALL_TRANSFER_BIT | VK_PIPELINE_STAGE_2_COPY_BIT |
                                                  VK_PIPELINE_STAGE_2_BLIT_BIT | VK_PIPELINE_STAGE_2_RESOLVE_BIT |
                                                  VK_PIPELINE_STAGE_2_CLEAR_BIT;

inline void bind_pipeline(command_buffer& self, std::string_view, VkPipelineBindPoint point, VkPipeline pipeline) {
  if (point == VK_PIPELINE_BIND_POINT_COMPUTE) self.compute_shader = &self.owner.shaders.of(pipeline);
  if (point == newer::data_graph_bind_point) self.graph_shader = &self.owner.shaders.of(pipeline);
}

inline void bind_shaders(command_buffer& self, std::string_view, std::uint32_t count,
                         const VkShaderStageFlagBits* stages, const void*) {
  if (std::count(stages, stages + count, VK_SHADER_STAGE_COMPUTE_BIT) != 0) self.compute_shader = &shaders::unknown();
}

inline void dispatch(command_buffer& self, std::string_view, std::uint32_t x, std::uint32_t y, std::uint32_t z) {
  self.add_dispatch({x, y, z});
}

inline void dispatch_base(command_buffer& self, std::string_view name, std::uint32_t, std::uint32_t, std::uint32_t,
                          std::uint32_t x, std::uint32_t y, std::uint32_t z) {
  dispatch(self, name, x, y, z);
}

inline void dispatch_indirect(command_buffer& self, std::string_view name, VkBuffer, VkDeviceSize) {
  dispatch(self, name, 0, 0, 0);
}

inline void dispatch_graph(command_buffer& self, std::string_view, std::uint64_t, const void*) {
  self.add_graph({self.graph_shader->name, any_stage, self.graph_shader});
}

inline constexpr auto other_work = [](command_buffer& self, std::string_view name, auto...) {
  self.add({name, any_stage});
};

inline constexpr auto other_transfer = [](command_buffer& self, std::string_view name, auto...) {
  self.add({name, transfer_stages});
};

inline void move_bytes(command_buffer& self, std::string_view name, std::uint64_t bytes) {
  self.add({name, transfer_stages, nullptr, {}, bytes});
}

inline constexpr auto copy_buffer = [](command_buffer& self, std::string_view name, VkBuffer, VkBuffer,
                                       std::uint32_t count, const auto* regions) {
  std::uint64_t bytes = 0;
  for (std::uint32_t index = 0; index < count; ++index) bytes += regions[index].size;
  move_bytes(self, name, bytes);
};

inline void copy_buffer2(command_buffer& self, std::string_view name, const VkCopyBufferInfo2* info) {
  copy_buffer(self, name, info->srcBuffer, info->dstBuffer, info->regionCount, info->pRegions);
}

inline void update_buffer(command_buffer& self, std::string_view name, VkBuffer, VkDeviceSize, VkDeviceSize bytes,
                          const void*) {
  move_bytes(self, name, bytes);
}

inline void fill_buffer(command_buffer& self, std::string_view name, VkBuffer buffer, VkDeviceSize offset,
                        VkDeviceSize bytes, std::uint32_t) {
  if (bytes == VK_WHOLE_SIZE) {
    const VkDeviceSize* size = self.owner.descriptors.buffer_sizes.find(buffer);
    bytes = size != nullptr ? (*size - offset) / 4 * 4 : 0;
  }
  move_bytes(self, name, bytes);
}

template <class Region>
void move_texels(command_buffer& self, std::string_view name, VkImage image, std::uint32_t count, const Region* regions,
                 VkImageSubresourceLayers Region::*part, VkExtent3D Region::*extent) {
  const image_shape* shape = self.owner.images.find(image);
  std::uint64_t bytes = 0;
  for (std::uint32_t index = 0; shape != nullptr && index < count; ++index) {
    bytes += image_bytes(*shape, regions[index].*part, regions[index].*extent);
  }
  move_bytes(self, name, bytes);
}

template <class Region>
void move_texels(command_buffer& self, std::string_view name, VkImage image, std::uint32_t count,
                 const Region* regions) {
  move_texels(self, name, image, count, regions, &Region::imageSubresource, &Region::imageExtent);
}

inline void copy_to_image(command_buffer& self, std::string_view name, VkBuffer, VkImage image, VkImageLayout,
                          std::uint32_t count, const VkBufferImageCopy* regions) {
  move_texels(self, name, image, count, regions);
}

inline void copy_to_image2(command_buffer& self, std::string_view name, const VkCopyBufferToImageInfo2* info) {
  move_texels(self, name, info->dstImage, info->regionCount, info->pRegions);
}

inline void copy_from_image(command_buffer& self, std::string_view name, VkImage image, VkImageLayout, VkBuffer,
                            std::uint32_t count, const VkBufferImageCopy* regions) {
  move_texels(self, name, image, count, regions);
}

inline void copy_from_image2(command_buffer& self, std::string_view name, const VkCopyImageToBufferInfo2* info) {
  move_texels(self, name, info->srcImage, info->regionCount, info->pRegions);
}

inline void copy_image(command_buffer& self, std::string_view name, VkImage source, VkImageLayout, VkImage,
                       VkImageLayout, std::uint32_t count, const VkImageCopy* regions) {
  move_texels(self, name, source, count, regions, &VkImageCopy::srcSubresource, &VkImageCopy::extent);
}

inline void copy_image2(command_buffer& self, std::string_view name, const VkCopyImageInfo2* info) {
  move_texels(self, name, info->srcImage, info->regionCount, info->pRegions, &VkImageCopy2::srcSubresource,
              &VkImageCopy2::extent);
}

inline VkPipelineStageFlags2 source_stages(const VkDependencyInfo& info) {
  VkPipelineStageFlags2 stages = 0;
  const auto add = [&](std::uint32_t count, const auto* barriers) {
    for (std::uint32_t index = 0; index < count; ++index) stages |= barriers[index].srcStageMask;
  };
  add(info.memoryBarrierCount, info.pMemoryBarriers);
  add(info.bufferMemoryBarrierCount, info.pBufferMemoryBarriers);
  add(info.imageMemoryBarrierCount, info.pImageMemoryBarriers);
  // An extension's barriers, such as those of tensors, are in the chain.
  return info.pNext != nullptr ? any_stage : stages;
}

inline constexpr auto barrier = [](command_buffer& self, std::string_view, VkPipelineStageFlags waits_for, auto...) {
  self.barrier(waits_for);
};

inline void barrier2(command_buffer& self, std::string_view, const VkDependencyInfo* info) {
  self.barrier(source_stages(*info));
}

inline constexpr auto set_event = [](command_buffer& self, auto...) { self.set_event(); };

inline constexpr auto wait_for_events = [](command_buffer& self, std::string_view, std::uint32_t, const VkEvent*,
                                           VkPipelineStageFlags waits_for, auto...) { self.wait_for_event(waits_for); };

inline void wait_for_events2(command_buffer& self, std::string_view, std::uint32_t count, const VkEvent*,
                             const VkDependencyInfo* infos) {
  for (std::uint32_t index = 0; index < count; ++index) self.wait_for_event(source_stages(infos[index]));
}

inline constexpr command render_pass{command_buffer::pass_name, any_stage};

inline constexpr auto begin_pass = [](command_buffer& self, auto...) { self.begin_pass(render_pass, true, 0); };

inline void begin_rendering(command_buffer& self, std::string_view, const VkRenderingInfo* info) {
  self.begin_pass(render_pass, false, info->flags);
}

inline constexpr auto end_pass = [](command_buffer& self, auto...) { self.end_pass(); };

inline void begin_label(command_buffer& self, std::string_view, const VkDebugUtilsLabelEXT* label) {
  self.begin_label(label->pLabelName);
}

inline void begin_marker(command_buffer& self, std::string_view, const VkDebugMarkerMarkerInfoEXT* marker) {
  self.begin_label(marker->pMarkerName);
}

inline void end_label(command_buffer& self, std::string_view) { self.end_label(); }

}  // namespace tickline::layer::on_command
