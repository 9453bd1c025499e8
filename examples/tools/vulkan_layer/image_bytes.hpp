// How many bytes a copy to or from an image moves.
#pragma once

#include <vulkan/vulkan_core.h>

#include <cstdint>

namespace tickline::layer {

struct texel_block {
  std::uint32_t bytes = 0;  // 0 for a format that is not known here
  std::uint32_t width = 1;
  std::uint32_t height = 1;
};

inline texel_block core_block(VkFormat format) {
  struct run {
    VkFormat last;
    texel_block block;
  };
  // The core formats are numbered so that those of one size lie together.
  // clang-format off
  static constexpr run runs[] = {
      {VK_FORMAT_UNDEFINED, {}}, {VK_FORMAT_R4G4_UNORM_PACK8, {1}}, {VK_FORMAT_A1R5G5B5_UNORM_PACK16, {2}},
      {VK_FORMAT_R8_SRGB, {1}}, {VK_FORMAT_R8G8_SRGB, {2}}, {VK_FORMAT_B8G8R8_SRGB, {3}},
      {VK_FORMAT_A2B10G10R10_SINT_PACK32, {4}}, {VK_FORMAT_R16_SFLOAT, {2}}, {VK_FORMAT_R16G16_SFLOAT, {4}},
      {VK_FORMAT_R16G16B16_SFLOAT, {6}}, {VK_FORMAT_R16G16B16A16_SFLOAT, {8}}, {VK_FORMAT_R32_SFLOAT, {4}},
      {VK_FORMAT_R32G32_SFLOAT, {8}}, {VK_FORMAT_R32G32B32_SFLOAT, {12}}, {VK_FORMAT_R32G32B32A32_SFLOAT, {16}},
      {VK_FORMAT_R64_SFLOAT, {8}}, {VK_FORMAT_R64G64_SFLOAT, {16}}, {VK_FORMAT_R64G64B64_SFLOAT, {24}},
      {VK_FORMAT_R64G64B64A64_SFLOAT, {32}}, {VK_FORMAT_E5B9G9R9_UFLOAT_PACK32, {4}}, {VK_FORMAT_D16_UNORM, {2}},
      {VK_FORMAT_D32_SFLOAT, {4}}, {VK_FORMAT_S8_UINT, {1}}, {VK_FORMAT_D16_UNORM_S8_UINT, {2}},
      {VK_FORMAT_D32_SFLOAT_S8_UINT, {4}}, {VK_FORMAT_BC1_RGBA_SRGB_BLOCK, {8, 4, 4}},
      {VK_FORMAT_BC3_SRGB_BLOCK, {16, 4, 4}}, {VK_FORMAT_BC4_SNORM_BLOCK, {8, 4, 4}},
      {VK_FORMAT_BC7_SRGB_BLOCK, {16, 4, 4}}, {VK_FORMAT_ETC2_R8G8B8A1_SRGB_BLOCK, {8, 4, 4}},
      {VK_FORMAT_ETC2_R8G8B8A8_SRGB_BLOCK, {16, 4, 4}}, {VK_FORMAT_EAC_R11_SNORM_BLOCK, {8, 4, 4}},
      {VK_FORMAT_EAC_R11G11_SNORM_BLOCK, {16, 4, 4}}};
  static constexpr std::uint8_t astc_sides[][2] = {{4, 4}, {5, 4}, {5, 5}, {6, 5}, {6, 6}, {8, 5}, {8, 6}, {8, 8},
                                                   {10, 5}, {10, 6}, {10, 8}, {10, 10}, {12, 10}, {12, 12}};
  // clang-format on
  for (const run& one : runs) {
    if (format <= one.last) return one.block;
  }
  if (format > VK_FORMAT_ASTC_12x12_SRGB_BLOCK) return {};
  const auto& sides = astc_sides[(format - VK_FORMAT_ASTC_4x4_UNORM_BLOCK) / 2];
  return {16, sides[0], sides[1]};
}

/// A texel of one plane of a video format.
inline texel_block plane_block(VkFormat format, VkImageAspectFlags plane) {
  if (format < VK_FORMAT_G8_B8_R8_3PLANE_420_UNORM || format > VK_FORMAT_G16_B16_R16_3PLANE_444_UNORM) return {};
  // Each depth has five such formats, of which the second and fourth have two planes. They start at 0, 10, 20, 27.
  const int place = format - VK_FORMAT_G8_B8_R8_3PLANE_420_UNORM;
  const bool holds_two = plane == VK_IMAGE_ASPECT_PLANE_1_BIT && (place < 27 ? place : place - 27) % 2 == 1;
  return {(place < 10 ? 1U : 2U) * (holds_two ? 2 : 1)};
}

struct image_shape {
  VkFormat format;
  std::uint32_t layers;
};

/// 0 if the format is not known.
inline std::uint64_t image_bytes(const image_shape& image, const VkImageSubresourceLayers& part, VkExtent3D extent) {
  constexpr VkImageAspectFlags planes =
      VK_IMAGE_ASPECT_PLANE_0_BIT | VK_IMAGE_ASPECT_PLANE_1_BIT | VK_IMAGE_ASPECT_PLANE_2_BIT;
  texel_block block =
      (part.aspectMask & planes) != 0 ? plane_block(image.format, part.aspectMask) : core_block(image.format);
  if ((part.aspectMask & VK_IMAGE_ASPECT_STENCIL_BIT) != 0) {
    block.bytes = 1 + ((part.aspectMask & VK_IMAGE_ASPECT_DEPTH_BIT) != 0 ? block.bytes : 0);
  }
  const auto blocks = [](std::uint64_t texels, std::uint32_t side) { return (texels + side - 1) / side; };
  const std::uint32_t layers =
      part.layerCount == VK_REMAINING_ARRAY_LAYERS ? image.layers - part.baseArrayLayer : part.layerCount;
  // A copy from layers into a 3D image counts its slices both ways.
  const std::uint32_t slices = extent.depth > 1 ? extent.depth : layers;
  return blocks(extent.width, block.width) * blocks(extent.height, block.height) * slices * block.bytes;
}

}  // namespace tickline::layer
