// The device functions that the layer intercepts. Each name keeps its own next function, aliases too: the layers below
// may have one and not the other.
#pragma once

#include "on_command.hpp"
#include "on_descriptor.hpp"
#include "on_queue.hpp"

namespace tickline::layer {

struct hook {
  std::string_view name;
  PFN_vkVoidFunction function;
};

inline const hook& hook_at(std::size_t index);

template <class Function, auto& Action, std::size_t Index>
struct thunk;

template <class Result, class Handle, class... Arguments, auto& Action, std::size_t Index>
struct thunk<Result(VKAPI_PTR*)(Handle, Arguments...), Action, Index> {
  using function = Result(VKAPI_PTR*)(Handle, Arguments...);

  /// The action stands in for the call.
  static VKAPI_ATTR Result VKAPI_CALL replace(Handle handle, Arguments... arguments) {
    device& owner = *device::of(handle);
    // An instance's look-up can give a function that this device lacks.
    const auto next = reinterpret_cast<function>(owner.next[Index]);
    return next != nullptr ? Action(owner, next, handle, arguments...) : Result();
  }

  /// The action notes a command, which then goes on as it is.
  static VKAPI_ATTR void VKAPI_CALL observe(Handle handle, Arguments... arguments) {
    command_buffer* buffer = command_buffer::all().find(handle);
    if (buffer != nullptr && buffer->takes_commands() &&
        !guarded([&] { Action(*buffer, hook_at(Index).name, arguments...); })) {
      buffer->stop_timing();
    }
    const device& owner = buffer != nullptr ? buffer->owner : *device::of(handle);
    if (const auto next = reinterpret_cast<function>(owner.next[Index])) next(handle, arguments...);
  }
};

constexpr std::size_t first_hook = __COUNTER__ + 1;

// clang-format off
#define HOOK(how, name, type, action) \
  hook{"vk" #name, reinterpret_cast<PFN_vkVoidFunction>(thunk<type, action, __COUNTER__ - first_hook>::how)}
#define CALL(name, action) HOOK(replace, name, PFN_vk##name, action)
#define CALL_AND_KHR(name, action) CALL(name, action), CALL(name##KHR, action)
#define COMMAND_AS(name, type, action) HOOK(observe, Cmd##name, type, on_command::action)
#define COMMAND(name, action) COMMAND_AS(name, PFN_vkCmd##name, action)
#define COMMAND_AND_KHR(name, action) COMMAND(name, action), COMMAND(name##KHR, action)
#define SECOND_FORM(name, action) \
  COMMAND_AS(name##2, newer::with_info<newer::action##_info>, action##2), \
  COMMAND_AS(name##2KHR, newer::with_info<newer::action##_info>, action##2)

inline const hook hooks[] = {
    CALL(CreateCommandPool, on_object::create_pool), CALL(DestroyCommandPool, on_object::destroy_pool),
    CALL(AllocateCommandBuffers, on_object::allocate_buffers), CALL(FreeCommandBuffers, on_object::free_buffers),
    CALL(BeginCommandBuffer, on_object::begin_buffer), CALL(EndCommandBuffer, on_object::end_buffer),
    CALL(CmdExecuteCommands, on_object::execute),
    CALL(CreateShaderModule, on_object::create_module), CALL(DestroyShaderModule, on_object::destroy_module),
    CALL(CreateComputePipelines, on_object::create_compute), CALL(CreateGraphicsPipelines, on_object::create_graphics),
    CALL(CreateRayTracingPipelinesKHR, on_object::create_ray_tracing),
    HOOK(replace, CreateDataGraphPipelinesARM, newer::create_data_graphs, on_object::create_graphs),
    CALL(DestroyPipeline, on_object::destroy_pipeline),
    CALL(CreateBuffer, on_object::create_buffer), CALL(DestroyBuffer, on_object::destroy_buffer),
    CALL(CreateImage, on_object::create_image), CALL(DestroyImage, on_object::destroy_image),
    CALL(AllocateMemory, on_object::allocate_memory), CALL(FreeMemory, on_object::free_memory),
    CALL(SetDebugUtilsObjectNameEXT, on_object::set_name), CALL(DebugMarkerSetObjectNameEXT, on_object::set_marker_name),

    CALL(CreateDescriptorSetLayout, on_descriptor::create_set_layout),
    CALL(DestroyDescriptorSetLayout, on_descriptor::destroy_set_layout),
    CALL(CreatePipelineLayout, on_descriptor::create_pipeline_layout),
    CALL(DestroyPipelineLayout, on_descriptor::destroy_pipeline_layout),
    CALL(AllocateDescriptorSets, on_descriptor::allocate_sets), CALL(FreeDescriptorSets, on_descriptor::free_sets),
    CALL(ResetDescriptorPool, on_descriptor::empty_pool), CALL(DestroyDescriptorPool, on_descriptor::empty_pool),
    CALL(UpdateDescriptorSets, on_descriptor::update_sets),
    CALL_AND_KHR(CreateDescriptorUpdateTemplate, on_descriptor::create_template),
    CALL_AND_KHR(DestroyDescriptorUpdateTemplate, on_descriptor::destroy_template),
    CALL_AND_KHR(UpdateDescriptorSetWithTemplate, on_descriptor::update_by_template),
    CALL_AND_KHR(GetBufferDeviceAddress, on_descriptor::buffer_address),
    COMMAND(BindDescriptorSets, bind_sets), COMMAND(PushConstants, push_constants),
    COMMAND(PushDescriptorSetKHR, push_set), COMMAND_AS(PushDescriptorSet, PFN_vkCmdPushDescriptorSetKHR, push_set),
    COMMAND(PushDescriptorSetWithTemplateKHR, push_by_template),
    COMMAND_AS(PushDescriptorSetWithTemplate, PFN_vkCmdPushDescriptorSetWithTemplateKHR, push_by_template),
    SECOND_FORM(BindDescriptorSets, bind_sets), SECOND_FORM(PushConstants, push_constants),
    SECOND_FORM(PushDescriptorSet, push_set), SECOND_FORM(PushDescriptorSetWithTemplate, push_by_template),
    COMMAND_AS(SetDescriptorBufferOffsetsEXT, newer::set_offsets, set_offsets),
    COMMAND_AS(SetDescriptorBufferOffsets2EXT, newer::with_info<newer::set_offsets_info>, set_offsets2),

    CALL(QueueSubmit, on_queue::submit), CALL_AND_KHR(QueueSubmit2, on_queue::submit2),
    CALL(WaitForFences, on_queue::wait_for_fences), CALL(GetFenceStatus, on_queue::poll_fence),
    CALL_AND_KHR(WaitSemaphores, on_queue::wait_for_semaphores), CALL_AND_KHR(GetSemaphoreCounterValue, on_queue::read_counter),
    CALL(QueueWaitIdle, on_queue::wait_for_queue), CALL(DeviceWaitIdle, on_queue::wait_for_device),
    CALL(AcquireNextImageKHR, on_queue::acquire_image), CALL(AcquireNextImage2KHR, on_queue::acquire_image),
    CALL(QueuePresentKHR, on_queue::present),
    CALL(QueueBeginDebugUtilsLabelEXT, on_queue::begin_label), CALL(QueueEndDebugUtilsLabelEXT, on_queue::end_label),

    COMMAND(BindPipeline, bind_pipeline), COMMAND_AS(BindShadersEXT, newer::bind_shaders, bind_shaders),
    COMMAND(Dispatch, dispatch), COMMAND_AND_KHR(DispatchBase, dispatch_base),
    COMMAND(DispatchIndirect, dispatch_indirect),
    COMMAND_AS(DispatchDataGraphARM, newer::dispatch_data_graph, dispatch_graph),

    COMMAND(CopyBuffer, copy_buffer), COMMAND_AND_KHR(CopyBuffer2, copy_buffer2),
    COMMAND(UpdateBuffer, update_buffer), COMMAND(FillBuffer, fill_buffer),
    COMMAND(CopyBufferToImage, copy_to_image), COMMAND_AND_KHR(CopyBufferToImage2, copy_to_image2),
    COMMAND(CopyImageToBuffer, copy_from_image), COMMAND_AND_KHR(CopyImageToBuffer2, copy_from_image2),
    COMMAND(CopyImage, copy_image), COMMAND_AND_KHR(CopyImage2, copy_image2),
    COMMAND(BlitImage, other_transfer), COMMAND_AND_KHR(BlitImage2, other_transfer),
    COMMAND(ResolveImage, other_transfer), COMMAND_AND_KHR(ResolveImage2, other_transfer),
    COMMAND(ClearColorImage, other_transfer), COMMAND(ClearDepthStencilImage, other_transfer),
    COMMAND(CopyQueryPoolResults, other_transfer), COMMAND_AS(CopyTensorARM, newer::with_info<>, other_transfer),

    COMMAND(TraceRaysKHR, other_work), COMMAND(TraceRaysIndirectKHR, other_work),
    COMMAND(BuildAccelerationStructuresKHR, other_work), COMMAND(CopyAccelerationStructureKHR, other_work),
    COMMAND(CuLaunchKernelNVX, other_work),

    COMMAND(PipelineBarrier, barrier), COMMAND_AND_KHR(PipelineBarrier2, barrier2),
    COMMAND(SetEvent, set_event), COMMAND_AND_KHR(SetEvent2, set_event),
    COMMAND(WaitEvents, wait_for_events), COMMAND_AND_KHR(WaitEvents2, wait_for_events2),

    COMMAND(BeginRenderPass, begin_pass), COMMAND_AND_KHR(BeginRenderPass2, begin_pass),
    COMMAND(EndRenderPass, end_pass), COMMAND_AND_KHR(EndRenderPass2, end_pass),
    COMMAND_AND_KHR(BeginRendering, begin_rendering), COMMAND_AND_KHR(EndRendering, end_pass),
    COMMAND_AS(EndRendering2EXT, newer::with_info<>, end_pass),
    COMMAND_AS(EndRendering2KHR, newer::with_info<>, end_pass),

    COMMAND(BeginDebugUtilsLabelEXT, begin_label), COMMAND(EndDebugUtilsLabelEXT, end_label),
    COMMAND(DebugMarkerBeginEXT, begin_marker), COMMAND(DebugMarkerEndEXT, end_label),
};
// clang-format on

#undef SECOND_FORM
#undef COMMAND_AND_KHR
#undef COMMAND
#undef COMMAND_AS
#undef CALL_AND_KHR
#undef CALL
#undef HOOK

inline const hook& hook_at(std::size_t index) { return hooks[index]; }

inline PFN_vkVoidFunction find_hook(std::string_view name) {
  const hook* found =
      std::find_if(std::begin(hooks), std::end(hooks), [&](const hook& one) { return one.name == name; });
  return found != std::end(hooks) ? found->function : nullptr;
}

/// Whether a function that has no hook may record work outside a render pass.
inline bool may_be_unknown_work(std::string_view name) {
  const auto starts_with = [&](std::string_view start) { return name.substr(0, start.size()) == start; };
  const auto harmless = {"vkCmdBegin", "vkCmdBind",        "vkCmdClearAttachments", "vkCmdDebugMarker", "vkCmdDraw",
                         "vkCmdEnd",   "vkCmdInsertDebug", "vkCmdNextSubpass",      "vkCmdPush",        "vkCmdReset",
                         "vkCmdSet",   "vkCmdWrite"};
  return starts_with("vkCmd") && std::none_of(harmless.begin(), harmless.end(), starts_with);
}

}  // namespace tickline::layer
