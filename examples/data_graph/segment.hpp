// The Vulkan objects of network.spvasm: tensors, a data-graph pipeline and its session. Failures throw.
#pragma once

#include <common/vulkan_compute.hpp>
#include <numeric>
#include <tickline/vulkan.hpp>

#include "network_spirv.h"

// The loader exports no extension's functions.
#define EXAMPLE_FUNCTION(owner, name) reinterpret_cast<PFN_##name>(vkGetDeviceProcAddr((owner).device, #name))

namespace example {

/// The features that data graphs need.
class graph_features {
 public:
  device_options device(bool validate) {
    graphs_.dataGraph = graphs_.dataGraphShaderModule = VK_TRUE;
    tensors_.tensors = tensors_.shaderTensorAccess = VK_TRUE;
    vulkan12_.vulkanMemoryModel = vulkan13_.synchronization2 = maintenance5_.maintenance5 = VK_TRUE;
    graphs_.pNext = &tensors_;
    tensors_.pNext = &vulkan12_;
    vulkan12_.pNext = &vulkan13_;
    vulkan13_.pNext = &maintenance5_;

    device_options options;
    options.validate = validate;
    options.api_version = VK_API_VERSION_1_3;
    options.queue_flags = VK_QUEUE_DATA_GRAPH_BIT_ARM;
    options.extensions = {VK_ARM_DATA_GRAPH_EXTENSION_NAME, VK_ARM_TENSORS_EXTENSION_NAME,
                          VK_KHR_MAINTENANCE_5_EXTENSION_NAME, VK_KHR_DEFERRED_HOST_OPERATIONS_EXTENSION_NAME};
    options.features = &graphs_;
    return options;
  }

 private:
  VkPhysicalDeviceDataGraphFeaturesARM graphs_ =
      structure<VkPhysicalDeviceDataGraphFeaturesARM>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DATA_GRAPH_FEATURES_ARM);
  VkPhysicalDeviceTensorFeaturesARM tensors_ =
      structure<VkPhysicalDeviceTensorFeaturesARM>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_TENSOR_FEATURES_ARM);
  VkPhysicalDeviceVulkan12Features vulkan12_ =
      structure<VkPhysicalDeviceVulkan12Features>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES);
  VkPhysicalDeviceVulkan13Features vulkan13_ =
      structure<VkPhysicalDeviceVulkan13Features>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES);
  VkPhysicalDeviceMaintenance5Features maintenance5_ =
      structure<VkPhysicalDeviceMaintenance5Features>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_5_FEATURES);
};

/// A packed tensor of floats in mapped memory.
class tensor {
 public:
  tensor(const gpu& owner, std::vector<std::int64_t> sizes) : shape_(std::move(sizes)) {
    description = {VK_STRUCTURE_TYPE_TENSOR_DESCRIPTION_ARM,
                   nullptr,
                   VK_TENSOR_TILING_LINEAR_ARM,
                   VK_FORMAT_R32_SFLOAT,
                   static_cast<std::uint32_t>(shape_.size()),
                   shape_.data(),
                   nullptr,
                   VK_TENSOR_USAGE_DATA_GRAPH_BIT_ARM};
    auto create = structure<VkTensorCreateInfoARM>(VK_STRUCTURE_TYPE_TENSOR_CREATE_INFO_ARM);
    create.pDescription = &description;
    VkTensorARM handle = VK_NULL_HANDLE;
    check(EXAMPLE_FUNCTION(owner, vkCreateTensorARM)(owner.device, &create, nullptr, &handle), "vkCreateTensorARM");
    cleanup_.defer(EXAMPLE_FUNCTION(owner, vkDestroyTensorARM), owner.device, handle);

    const VkTensorMemoryRequirementsInfoARM query{VK_STRUCTURE_TYPE_TENSOR_MEMORY_REQUIREMENTS_INFO_ARM, nullptr,
                                                  handle};
    auto needs = structure<VkMemoryRequirements2>(VK_STRUCTURE_TYPE_MEMORY_REQUIREMENTS_2);
    EXAMPLE_FUNCTION(owner, vkGetTensorMemoryRequirementsARM)(owner.device, &query, &needs);
    VkDeviceMemory memory = owner.allocate(needs.memoryRequirements, host_memory);
    cleanup_.defer(vkFreeMemory, owner.device, memory);
    const VkBindTensorMemoryInfoARM bind{VK_STRUCTURE_TYPE_BIND_TENSOR_MEMORY_INFO_ARM, nullptr, handle, memory, 0};
    check(EXAMPLE_FUNCTION(owner, vkBindTensorMemoryARM)(owner.device, 1, &bind), "vkBindTensorMemoryARM");
    check(vkMapMemory(owner.device, memory, 0, VK_WHOLE_SIZE, 0, &mapped_), "vkMapMemory");

    const VkTensorViewCreateInfoARM whole{VK_STRUCTURE_TYPE_TENSOR_VIEW_CREATE_INFO_ARM, nullptr, 0, handle,
                                          description.format};
    check(EXAMPLE_FUNCTION(owner, vkCreateTensorViewARM)(owner.device, &whole, nullptr, &view),
          "vkCreateTensorViewARM");
    cleanup_.defer(EXAMPLE_FUNCTION(owner, vkDestroyTensorViewARM), owner.device, view);
  }

  [[nodiscard]] std::size_t size() const {
    return static_cast<std::size_t>(std::accumulate(shape_.begin(), shape_.end(), std::int64_t{1}, std::multiplies()));
  }
  [[nodiscard]] float* begin() const { return static_cast<float*>(mapped_); }
  [[nodiscard]] float* end() const { return begin() + size(); }

  VkTensorDescriptionARM description{};
  VkTensorViewARM view = VK_NULL_HANDLE;

 private:
  std::vector<std::int64_t> shape_;
  void* mapped_ = nullptr;
  cleanup cleanup_;
};

/// Made in steps, so that the caller can time each.
class segment {
 public:
  static constexpr int side = 32;
  static constexpr int channels = 8;

  segment(const gpu& owner, tickline::vulkan::tracer& tracer)
      : input(owner, {1, side, side, channels}),
        weights(owner, {channels, 3, 3, channels}),
        bias(owner, {channels}),
        output(owner, {1, side / 2, side / 2, channels}),
        traced(tracer),
        gpu_(owner),
        bindings_(owner.device, VK_DESCRIPTOR_TYPE_TENSOR_ARM, 4, VK_SHADER_STAGE_ALL) {}

  void create_pipeline(const char* span_name) {
    std::vector<VkDataGraphPipelineResourceInfoARM> resources;
    for (const tensor* one : {&input, &weights, &bias, &output}) {
      const auto binding = static_cast<std::uint32_t>(resources.size());
      resources.push_back({VK_STRUCTURE_TYPE_DATA_GRAPH_PIPELINE_RESOURCE_INFO_ARM, &one->description, 0, binding, 0});
    }
    auto code = structure<VkDataGraphPipelineShaderModuleCreateInfoARM>(
        VK_STRUCTURE_TYPE_DATA_GRAPH_PIPELINE_SHADER_MODULE_CREATE_INFO_ARM);
    code.module = create_shader(gpu_.device, words(network_spirv), cleanup_);
    code.pName = "main";
    const VkDataGraphPipelineCreateInfoARM create{
        VK_STRUCTURE_TYPE_DATA_GRAPH_PIPELINE_CREATE_INFO_ARM, &code, 0, bindings_.layout, 4, resources.data()};
    check(traced.create_pipeline(span_name, create, &pipeline_), "vkCreateDataGraphPipelinesARM");
    cleanup_.defer(vkDestroyPipeline, gpu_.device, pipeline_);
  }

  void create_session() {
    const VkDataGraphPipelineSessionCreateInfoARM create{VK_STRUCTURE_TYPE_DATA_GRAPH_PIPELINE_SESSION_CREATE_INFO_ARM,
                                                         nullptr, 0, pipeline_};
    check(EXAMPLE_FUNCTION(gpu_, vkCreateDataGraphPipelineSessionARM)(gpu_.device, &create, nullptr, &session_),
          "vkCreateDataGraphPipelineSessionARM");
    cleanup_.defer(EXAMPLE_FUNCTION(gpu_, vkDestroyDataGraphPipelineSessionARM), gpu_.device, session_);

    const VkDataGraphPipelineSessionBindPointRequirementsInfoARM query{
        VK_STRUCTURE_TYPE_DATA_GRAPH_PIPELINE_SESSION_BIND_POINT_REQUIREMENTS_INFO_ARM, nullptr, session_};
    const auto get_points = EXAMPLE_FUNCTION(gpu_, vkGetDataGraphPipelineSessionBindPointRequirementsARM);
    std::uint32_t count = 0;
    check(get_points(gpu_.device, &query, &count, nullptr), "counting bind points");
    std::vector points(count, structure<VkDataGraphPipelineSessionBindPointRequirementARM>(
                                  VK_STRUCTURE_TYPE_DATA_GRAPH_PIPELINE_SESSION_BIND_POINT_REQUIREMENT_ARM));
    check(get_points(gpu_.device, &query, &count, points.data()), "reading bind points");
    for (const auto& point : points) {
      for (std::uint32_t index = 0; index < point.numObjects; ++index) bind_session_memory(point.bindPoint, index);
    }
  }

  void update_descriptors() const {
    std::uint32_t binding = 0;
    for (const tensor* one : {&input, &weights, &bias, &output}) {
      const VkWriteDescriptorSetTensorARM view{VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET_TENSOR_ARM, nullptr, 1,
                                               &one->view};
      auto write = structure<VkWriteDescriptorSet>(VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET);
      write.pNext = &view;
      write.dstSet = bindings_.set;
      write.dstBinding = binding++;
      write.descriptorCount = 1;
      write.descriptorType = VK_DESCRIPTOR_TYPE_TENSOR_ARM;
      vkUpdateDescriptorSets(gpu_.device, 1, &write, 0, nullptr);
    }
  }

  void record(VkCommandBuffer commands, const char* span_name) {
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_DATA_GRAPH_ARM, pipeline_);
    vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_DATA_GRAPH_ARM, bindings_.layout, 0, 1, &bindings_.set, 0,
                            nullptr);
    traced.dispatch(commands, span_name, session_);
  }

  tensor input;
  tensor weights;
  tensor bias;
  tensor output;
  tickline::vulkan::data_graph traced;
  VkDeviceSize session_bytes = 0;

 private:
  void bind_session_memory(VkDataGraphPipelineSessionBindPointARM point, std::uint32_t index) {
    const VkDataGraphPipelineSessionMemoryRequirementsInfoARM query{
        VK_STRUCTURE_TYPE_DATA_GRAPH_PIPELINE_SESSION_MEMORY_REQUIREMENTS_INFO_ARM, nullptr, session_, point, index};
    auto needs = structure<VkMemoryRequirements2>(VK_STRUCTURE_TYPE_MEMORY_REQUIREMENTS_2);
    EXAMPLE_FUNCTION(gpu_, vkGetDataGraphPipelineSessionMemoryRequirementsARM)(gpu_.device, &query, &needs);
    VkDeviceMemory memory = gpu_.allocate(needs.memoryRequirements, 0);
    cleanup_.defer(vkFreeMemory, gpu_.device, memory);
    session_bytes += needs.memoryRequirements.size;
    const VkBindDataGraphPipelineSessionMemoryInfoARM bind{
        VK_STRUCTURE_TYPE_BIND_DATA_GRAPH_PIPELINE_SESSION_MEMORY_INFO_ARM, nullptr, session_, point, index, memory, 0};
    check(EXAMPLE_FUNCTION(gpu_, vkBindDataGraphPipelineSessionMemoryARM)(gpu_.device, 1, &bind),
          "vkBindDataGraphPipelineSessionMemoryARM");
  }

  const gpu& gpu_;
  bindings bindings_;
  VkPipeline pipeline_ = VK_NULL_HANDLE;
  VkDataGraphPipelineSessionARM session_ = VK_NULL_HANDLE;
  cleanup cleanup_;
};

}  // namespace example
