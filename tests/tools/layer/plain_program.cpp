// plain_program SCENARIO: Vulkan with no tracer, in the ways that the layer must cope with. Prints the sum of its
// results.
#include <common/vulkan_compute.hpp>
#include <csignal>
#include <list>
#include <map>
#include <mutex>
#include <numeric>
#include <thread>
#include <utility>

#include "endless_spirv.h"
#include "increment_spirv.h"
#include "shaped_spirv.h"
#include "sized_spirv.h"

namespace {

using example::barrier;
using example::check;
using example::command_buffer;
using example::structure;

class program {
 public:
  explicit program(const example::device_options& options) : gpu_(options) {
    for (const example::buffer& one : values_) std::fill_n(one.data<std::uint32_t>(), value_count, 0);
  }

  void print_sum() const {
    std::uint64_t sum = 0;
    for (const example::buffer& one : values_) {
      sum = std::accumulate(one.data<std::uint32_t>(), one.data<std::uint32_t>() + value_count, sum);
    }
    std::printf("sum %llu\n", static_cast<unsigned long long>(sum));
  }

  void replay() {
    commands_.begin(VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT);
    step(commands_, 0, 4);
    step(commands_, 1, 2);
    commands_.end();
    const VkSubmitInfo info = commands_.submit_info();
    for (int run = 0; run < 3; ++run) check(vkQueueSubmit(gpu_.queue, 1, &info, VK_NULL_HANDLE), "vkQueueSubmit");
    check(vkDeviceWaitIdle(gpu_.device), "vkDeviceWaitIdle");
  }

  void names() {
    name(VK_OBJECT_TYPE_PIPELINE, shaders_[0].handle, "named \"late\"");
    name(VK_OBJECT_TYPE_QUEUE, gpu_.queue, "main queue");
    name(VK_OBJECT_TYPE_COMMAND_BUFFER, commands_.handle, "frame");
    commands_.begin();
    step(commands_, 0, 4);
    step(commands_, 1, 2);
    vkCmdBindPipeline(commands_.handle, VK_PIPELINE_BIND_POINT_COMPUTE, specialized());
    vkCmdDispatch(commands_.handle, 3, 1, 1);
    barrier(commands_.handle);
    run({&commands_});
  }

  void overlap() {
    name_shaders();
    commands_.begin();
    dispatch(commands_, 0, 4);
    // Neither waits for a shader.
    barrier(commands_.handle, VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT);
    barrier(commands_.handle, VK_PIPELINE_STAGE_TRANSFER_BIT);
    dispatch(commands_, 1, 2);
    dispatch(commands_, 2, 1);
    run({&commands_});
  }

  void several_buffers() {
    name_shaders();
    for (int round = 0; round < 2; ++round) {
      const command_buffer second(gpu_);
      const command_buffer third(gpu_);
      const std::vector all{&std::as_const(commands_), &second, &third};
      for (std::size_t index = 0; index < all.size(); ++index) {
        all[index]->begin();
        dispatch(*all[index], index, 1);
      }
      run(all);
    }
  }

  void transfers() {
    name_shaders();
    const auto then = [&] {
      barrier(commands_.handle, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT);
    };
    const example::buffer counts(gpu_, 12, example::host_memory, VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT);
    const VkDispatchIndirectCommand groups{2, 1, 1};
    const VkBufferCopy regions[] = {{0, 0, 100}, {512, 512, 28}};
    commands_.begin();
    vkCmdFillBuffer(commands_.handle, values_[0].handle, 24, VK_WHOLE_SIZE, 5);
    then();
    vkCmdCopyBuffer(commands_.handle, values_[0].handle, values_[1].handle, 2, regions);
    vkCmdUpdateBuffer(commands_.handle, counts.handle, 0, sizeof groups, &groups);
    then();
    shaders_[0].bind(commands_.handle);
    vkCmdDispatchIndirect(commands_.handle, counts.handle, 0);
    run({&commands_});
  }

  void labels() {
    name_shaders();
    const auto label = [&](const char* text) {
      const VkDebugUtilsLabelEXT info{VK_STRUCTURE_TYPE_DEBUG_UTILS_LABEL_EXT, nullptr, text, {}};
      find<PFN_vkCmdBeginDebugUtilsLabelEXT>("vkCmdBeginDebugUtilsLabelEXT")(commands_.handle, &info);
    };
    const auto end = [&] { find<PFN_vkCmdEndDebugUtilsLabelEXT>("vkCmdEndDebugUtilsLabelEXT")(commands_.handle); };
    commands_.begin();
    label("network");
    label("first");
    step(commands_, 0, 1);
    dispatch(commands_, 1, 1);
    end();
    label("second");
    barrier(commands_.handle);
    step(commands_, 0, 1);
    end();
    for (const std::size_t index : {1U, 2U}) {
      label(index == 1 ? "left" : "right");
      dispatch(commands_, index, 1);
      end();
    }
    end();
    const VkDebugUtilsLabelEXT info{VK_STRUCTURE_TYPE_DEBUG_UTILS_LABEL_EXT, nullptr, "token", {}};
    for (int graph = 0; graph < 2000; ++graph) {  // as ggml does
      find<PFN_vkQueueBeginDebugUtilsLabelEXT>("vkQueueBeginDebugUtilsLabelEXT")(gpu_.queue, &info);
    }
    run({&commands_});
    find<PFN_vkQueueEndDebugUtilsLabelEXT>("vkQueueEndDebugUtilsLabelEXT")(gpu_.queue);
  }

  void secondaries() {
    name_shaders();
    const command_buffer once(gpu_, VK_COMMAND_BUFFER_LEVEL_SECONDARY);
    const command_buffer repeated(gpu_, VK_COMMAND_BUFFER_LEVEL_SECONDARY);
    const auto inheritance =
        structure<VkCommandBufferInheritanceInfo>(VK_STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_INFO);
    once.begin(0, &inheritance);
    step(once, 1, 1);
    step(once, 1, 2);
    once.end();
    repeated.begin(VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT, &inheritance);
    step(repeated, 2, 1);
    repeated.end();
    commands_.begin();
    step(commands_, 0, 1);
    const VkCommandBuffer all[] = {once.handle, repeated.handle, repeated.handle};
    vkCmdExecuteCommands(commands_.handle, 3, all);
    run({&commands_});
  }

  void render_passes() {
    name_shaders();
    const command_buffer second(gpu_);
    commands_.begin();
    render(commands_, VK_RENDERING_SUSPENDING_BIT);
    render(commands_, VK_RENDERING_RESUMING_BIT);
    barrier(commands_.handle, VK_PIPELINE_STAGE_ALL_GRAPHICS_BIT);
    dispatch(commands_, 0, 1);
    render(commands_, VK_RENDERING_SUSPENDING_BIT);
    second.begin();
    render(second, VK_RENDERING_RESUMING_BIT);
    barrier(second.handle, VK_PIPELINE_STAGE_ALL_GRAPHICS_BIT);
    step(second, 1, 1);

    // This one is suspended in a primary buffer and resumed in a secondary one.
    const command_buffer inner(gpu_, VK_COMMAND_BUFFER_LEVEL_SECONDARY);
    const auto inheritance =
        structure<VkCommandBufferInheritanceInfo>(VK_STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_INFO);
    inner.begin(0, &inheritance);
    render(inner, VK_RENDERING_RESUMING_BIT);
    inner.end();
    render(second, VK_RENDERING_SUSPENDING_BIT);
    vkCmdExecuteCommands(second.handle, 1, &inner.handle);
    step(second, 2, 1);
    run({&commands_, &second});
  }

  void renames() {
    name_shaders();
    for (const std::string_view text : {"shadow", "", "upload"}) {
      if (text != "upload") name(VK_OBJECT_TYPE_COMMAND_BUFFER, commands_.handle, text.data());
      commands_.begin();
      if (text == "upload") name(VK_OBJECT_TYPE_COMMAND_BUFFER, commands_.handle, text.data());
      step(commands_, 0, 1);
      run({&commands_});
    }
    name(VK_OBJECT_TYPE_COMMAND_BUFFER, commands_.handle, "replay");
    const VkSubmitInfo info = commands_.submit_info();
    check(vkQueueSubmit(gpu_.queue, 1, &info, done_.handle), "vkQueueSubmit");
    name(VK_OBJECT_TYPE_COMMAND_BUFFER, commands_.handle, "too late");
    done_.wait_and_reset();
  }

  void device_masks() {
    const std::uint32_t mask = 1;
    const VkDeviceGroupSubmitInfo masks{
        VK_STRUCTURE_TYPE_DEVICE_GROUP_SUBMIT_INFO, nullptr, 0, nullptr, 1, &mask, 0, nullptr};
    const VkProtectedSubmitInfo unprotected{VK_STRUCTURE_TYPE_PROTECTED_SUBMIT_INFO, &masks, VK_FALSE};
    commands_.begin();
    step(commands_, 0, 1);
    step(commands_, 1, 1);
    run({&commands_}, &unprotected);
  }

  // Pools come and go on several threads, as in ncnn.
  void threads() {
    std::mutex queue_mutex;
    std::list<std::thread> workers;
    for (std::size_t index = 0; index < shaders_.size(); ++index) {
      workers.emplace_back([&, index] {
        for (int round = 0; round < 20; ++round) {
          const command_buffer own(gpu_);
          own.begin();
          for (int count = 0; count < 5; ++count) step(own, index, 1);
          const std::lock_guard lock(queue_mutex);
          run({&own});
        }
      });
    }
    for (std::thread& one : workers) one.join();
  }

  // Each token is three like submits and a wait. A push constant has two values, and another counts.
  template <bool HasLabel>
  void tokens() {
    const example::compute_pipeline product(gpu_, example::words(shaped_spirv),
                                            {values_.data(), values_.data(), &values_[1]}, 8);
    name(VK_OBJECT_TYPE_PIPELINE, product.handle, "product");
    const std::array buffers{command_buffer(gpu_), command_buffer(gpu_), command_buffer(gpu_)};
    const VkDebugUtilsLabelEXT label{VK_STRUCTURE_TYPE_DEBUG_UTILS_LABEL_EXT, nullptr, "layer", {}};
    for (std::uint32_t token = 0; token < 16; ++token) {
      if (HasLabel) find<PFN_vkQueueBeginDebugUtilsLabelEXT>("vkQueueBeginDebugUtilsLabelEXT")(gpu_.queue, &label);
      for (const command_buffer& one : buffers) {
        one.begin(VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT);
        find<PFN_vkCmdBeginDebugUtilsLabelEXT>("vkCmdBeginDebugUtilsLabelEXT")(one.handle, &label);
        product.bind(one.handle);
        for (std::uint32_t index = 0; index < 60; ++index) {
          product.push(one.handle, std::array{index % 2 == 0 ? 10U : 40U, token});
          vkCmdDispatch(one.handle, 1, 1, 1);
          barrier(one.handle);
        }
        find<PFN_vkCmdEndDebugUtilsLabelEXT>("vkCmdEndDebugUtilsLabelEXT")(one.handle);
        one.end();
        const VkSubmitInfo info = one.submit_info();
        check(vkQueueSubmit(gpu_.queue, 1, &info, VK_NULL_HANDLE), "vkQueueSubmit");
        if (HasLabel) check(vkQueueWaitIdle(gpu_.queue), "vkQueueWaitIdle");
      }
      check(vkQueueWaitIdle(gpu_.queue), "vkQueueWaitIdle");
    }
  }

  void polls() {
    commands_.begin();
    for (int count = 0; count < 200; ++count) step(commands_, 0, 4);
    commands_.end();
    const VkSubmitInfo info = commands_.submit_info();
    for (int run = 0; run < 5; ++run) {
      check(vkQueueSubmit(gpu_.queue, 1, &info, done_.handle), "vkQueueSubmit");
      while (vkGetFenceStatus(gpu_.device, done_.handle) == VK_NOT_READY) continue;
      check(vkResetFences(gpu_.device, 1, &done_.handle), "vkResetFences");
    }
  }

  void compiling_threads() {
    for (int count = 0; count < 3; ++count) std::thread([this] { new_shader(0); }).join();
    overlap();
    for (const char* function : {"vkGetCalibratedTimestampsEXT", "vkResetQueryPoolEXT"}) {
      if (vkGetDeviceProcAddr(gpu_.device, function) != nullptr) std::puts(function);
    }
  }

  // The middle buffer resumes a pass, has a barrier and suspends another, and runs twice in a row.
  void suspended_twice() {
    const std::array buffers{command_buffer(gpu_), command_buffer(gpu_), command_buffer(gpu_)};
    for (const command_buffer& one : buffers) {
      one.begin(VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT);
      if (&one != &buffers.front()) render(one, VK_RENDERING_RESUMING_BIT);
      barrier(one.handle, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT);
      if (&one != &buffers.back()) render(one, VK_RENDERING_SUSPENDING_BIT);
      one.end();
    }
    const std::array handles{buffers[0].handle, buffers[1].handle, buffers[1].handle, buffers[2].handle};
    VkSubmitInfo info = buffers[0].submit_info();
    info.commandBufferCount = handles.size();
    info.pCommandBuffers = handles.data();
    check(vkQueueSubmit(gpu_.queue, 1, &info, done_.handle), "vkQueueSubmit");
    done_.wait_and_reset();
  }

  // A secondary buffer that may hold no timestamp dispatches and suspends a pass. Each kind of buffer resumes it.
  void suspended_after_work() {
    name_shaders();
    const auto inheritance =
        structure<VkCommandBufferInheritanceInfo>(VK_STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_INFO);
    const command_buffer suspends(gpu_, VK_COMMAND_BUFFER_LEVEL_SECONDARY);
    suspends.begin(VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT, &inheritance);
    step(suspends, 0, 1);
    render(suspends, VK_RENDERING_SUSPENDING_BIT);
    suspends.end();
    const command_buffer next(gpu_);
    const command_buffer inner(gpu_, VK_COMMAND_BUFFER_LEVEL_SECONDARY);
    for (const command_buffer* resumes : {&std::as_const(commands_), &next, &inner}) {
      commands_.begin();
      vkCmdExecuteCommands(commands_.handle, 1, &suspends.handle);
      if (resumes != &commands_) resumes->begin(0, &inheritance);
      render(*resumes, VK_RENDERING_RESUMING_BIT);
      dispatch(*resumes, 1, 1);
      if (resumes == &inner) {
        inner.end();
        vkCmdExecuteCommands(commands_.handle, 1, &inner.handle);
      }
      resumes == &next ? run({&commands_, &next}) : run({&commands_});
    }
  }

  // One write fills three bindings, as in ggml, and one copy takes them to another set.
  void rolled_over() {
    const example::compute_pipeline product(gpu_, example::words(shaped_spirv),
                                            {values_.data(), &values_[1], &values_[2]}, 8);
    name(VK_OBJECT_TYPE_PIPELINE, product.handle, "product");
    const example::bindings written(gpu_.device, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 3, VK_SHADER_STAGE_COMPUTE_BIT, 8);
    const example::bindings copied(gpu_.device, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 3, VK_SHADER_STAGE_COMPUTE_BIT, 8);
    const VkDescriptorBufferInfo ranges[] = {
        {values_[0].handle, 0, 64}, {values_[0].handle, 0, 64}, {values_[1].handle, 0, 256}};
    const VkWriteDescriptorSet write{VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET, nullptr, written.set, 0,      0, 3,
                                     VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,      nullptr, ranges,      nullptr};
    const VkCopyDescriptorSet copy{
        VK_STRUCTURE_TYPE_COPY_DESCRIPTOR_SET, nullptr, written.set, 0, 0, copied.set, 0, 0, 3};
    vkUpdateDescriptorSets(gpu_.device, 1, &write, 1, &copy);
    commands_.begin();
    product.bind(commands_.handle);
    product.push(commands_.handle, std::array{0U, 0U});
    for (const example::bindings* one : {&written, &copied}) {
      vkCmdBindDescriptorSets(commands_.handle, VK_PIPELINE_BIND_POINT_COMPUTE, one->layout, 0, 1, &one->set, 0,
                              nullptr);
      vkCmdDispatch(commands_.handle, 1, 1, 1);
      barrier(commands_.handle);
    }
    run({&commands_});
  }

  // The signal, the wait and the work are a submit each.
  void bare_semaphores() {
    name(VK_OBJECT_TYPE_QUEUE, gpu_.queue, "main queue");
    const auto create = structure<VkSemaphoreCreateInfo>(VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO);
    VkSemaphore semaphore = VK_NULL_HANDLE;
    check(vkCreateSemaphore(gpu_.device, &create, nullptr, &semaphore), "vkCreateSemaphore");
    cleanup_.defer(vkDestroySemaphore, gpu_.device, semaphore);
    const VkPipelineStageFlags stage = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    for (const std::uint32_t waits : {0U, 1U}) {
      const VkSubmitInfo info{
          VK_STRUCTURE_TYPE_SUBMIT_INFO, nullptr, waits, &semaphore, &stage, 0, nullptr, 1 - waits, &semaphore};
      check(vkQueueSubmit(gpu_.queue, 1, &info, VK_NULL_HANDLE), "vkQueueSubmit");
    }
    overlap();
  }

  void endless() {
    name_shaders();
    const example::compute_pipeline slow(gpu_, example::words(endless_spirv), {values_.data()});
    commands_.begin();
    step(commands_, 0, 1);
    run({&commands_});
    name(VK_OBJECT_TYPE_COMMAND_BUFFER, commands_.handle, "the long one");
    commands_.begin();
    slow.bind(commands_.handle);
    vkCmdDispatch(commands_.handle, 60000, 100, 1);
    std::thread([] {
      std::this_thread::sleep_for(std::chrono::milliseconds(500));
      std::raise(SIGKILL);
    }).detach();
    run({&commands_});
  }

 private:
  static constexpr std::size_t value_count = 256;

  static void render(const command_buffer& into, VkRenderingFlags flags) {
    auto info = structure<VkRenderingInfo>(VK_STRUCTURE_TYPE_RENDERING_INFO);
    info.flags = flags;
    info.renderArea.extent = {8, 8};
    info.layerCount = 1;
    vkCmdBeginRendering(into.handle, &info);
    vkCmdEndRendering(into.handle);
  }

  template <class Function>
  Function find(const char* function) const {
    return reinterpret_cast<Function>(vkGetInstanceProcAddr(gpu_.instance, function));
  }

  template <class Handle>
  void name(VkObjectType type, Handle handle, const char* text) const {
    const VkDebugUtilsObjectNameInfoEXT info{VK_STRUCTURE_TYPE_DEBUG_UTILS_OBJECT_NAME_INFO_EXT, nullptr, type,
                                             reinterpret_cast<std::uint64_t>(handle), text};
    check(find<PFN_vkSetDebugUtilsObjectNameEXT>("vkSetDebugUtilsObjectNameEXT")(gpu_.device, &info), "naming");
  }

  void name_shaders() const {
    name(VK_OBJECT_TYPE_PIPELINE, shaders_[0].handle, "a");
    name(VK_OBJECT_TYPE_PIPELINE, shaders_[1].handle, "b");
    name(VK_OBJECT_TYPE_PIPELINE, shaders_[2].handle, "c");
  }

  VkPipeline specialized() {
    const struct {
      std::uint32_t width = 16, height = 2;
      std::int32_t addend = -4;
      float scale = -0.5F;
    } data;
    const VkSpecializationMapEntry entries[] = {{3, 12, 4}, {0, 0, 4}, {1, 4, 4}, {2, 8, 4}, {9, 0, 4}};
    const VkSpecializationInfo constants{5, entries, sizeof data, &data};
    auto create = structure<VkComputePipelineCreateInfo>(VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO);
    create.stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                    nullptr,
                    0,
                    VK_SHADER_STAGE_COMPUTE_BIT,
                    example::create_shader(gpu_.device, example::words(sized_spirv), cleanup_),
                    "main",
                    &constants};
    const VkDebugUtilsObjectNameInfoEXT chained{VK_STRUCTURE_TYPE_DEBUG_UTILS_OBJECT_NAME_INFO_EXT, nullptr,
                                                VK_OBJECT_TYPE_UNKNOWN, 0, "chained"};
    name(VK_OBJECT_TYPE_SHADER_MODULE, create.stage.module, "sized");
    if (std::getenv("CHAINED_NAME") != nullptr) create.stage.pNext = &chained;
    create.layout = same_layout_.layout;
    VkPipeline pipeline = VK_NULL_HANDLE;
    check(vkCreateComputePipelines(gpu_.device, VK_NULL_HANDLE, 1, &create, nullptr, &pipeline), "a pipeline");
    cleanup_.defer(vkDestroyPipeline, gpu_.device, pipeline);
    return pipeline;
  }

  void dispatch(const command_buffer& into, std::size_t shader, std::uint32_t groups) const {
    shaders_[shader].bind(into.handle);
    vkCmdDispatch(into.handle, groups, 1, 1);
  }

  void step(const command_buffer& into, std::size_t shader, std::uint32_t groups) const {
    dispatch(into, shader, groups);
    barrier(into.handle);
  }

  void run(const std::vector<const command_buffer*>& buffers, const void* chain = nullptr) const {
    std::vector<VkCommandBuffer> handles;
    for (const command_buffer* one : buffers) {
      one->end();
      handles.push_back(one->handle);
    }
    VkSubmitInfo info = buffers.front()->submit_info();
    info.pNext = chain;
    info.commandBufferCount = static_cast<std::uint32_t>(handles.size());
    info.pCommandBuffers = handles.data();
    check(vkQueueSubmit(gpu_.queue, 1, &info, done_.handle), "vkQueueSubmit");
    done_.wait_and_reset();
  }

  example::buffer new_values() const { return {gpu_, value_count * 4, example::host_memory}; }
  example::compute_pipeline new_shader(std::size_t index) const {
    return {gpu_, example::words(increment_spirv), {&values_[index]}};
  }

  example::gpu gpu_;
  std::array<example::buffer, 3> values_{new_values(), new_values(), new_values()};
  std::array<example::compute_pipeline, 3> shaders_{new_shader(0), new_shader(1), new_shader(2)};
  example::bindings same_layout_{gpu_.device, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1, VK_SHADER_STAGE_COMPUTE_BIT};
  command_buffer commands_{gpu_};
  example::fence done_{gpu_};
  example::cleanup cleanup_;
};

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, void (program::*)()> scenarios{{"replay", &program::replay},
                                                             {"names", &program::names},
                                                             {"overlap", &program::overlap},
                                                             {"several_buffers", &program::several_buffers},
                                                             {"transfers", &program::transfers},
                                                             {"labels", &program::labels},
                                                             {"secondaries", &program::secondaries},
                                                             {"render_passes", &program::render_passes},
                                                             {"device_masks", &program::device_masks},
                                                             {"threads", &program::threads},
                                                             {"renames", &program::renames},
                                                             {"polls", &program::polls},
                                                             {"known_chain", &program::overlap},
                                                             {"unknown_chain", &program::overlap},
                                                             {"tokens", &program::tokens<false>},
                                                             {"labelled_tokens", &program::tokens<true>},
                                                             {"compiling_threads", &program::compiling_threads},
                                                             {"suspended_twice", &program::suspended_twice},
                                                             {"bare_semaphores", &program::bare_semaphores},
                                                             {"suspended_after_work", &program::suspended_after_work},
                                                             {"rolled_over", &program::rolled_over},
                                                             {"endless", &program::endless}};
  VkPhysicalDeviceDynamicRenderingFeatures rendering{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DYNAMIC_RENDERING_FEATURES,
                                                     nullptr, VK_TRUE};
  // It leaves hostQueryReset off. The layer can copy a chain up to it only if it knows the links before it.
  auto core = structure<VkPhysicalDeviceVulkan12Features>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES);
  VkPhysicalDeviceMultiviewFeatures before_core{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MULTIVIEW_FEATURES, &core, 0, 0, 0};
  // Each scenario has an instance of its own.
  for (const std::string& scenario : std::vector<std::string>(argv + 1, argv + argc)) {
    example::device_options options;
    options.validate = true;
    options.optional_features = false;
    options.queue_flags = VK_QUEUE_COMPUTE_BIT | VK_QUEUE_GRAPHICS_BIT;
    options.api_version = scenario == "replay" ? VK_API_VERSION_1_0 : VK_API_VERSION_1_3;
    if (scenario == "render_passes" || scenario.find("suspended") == 0) options.features = &rendering;
    if (scenario == "known_chain") options.features = &core;
    if (scenario == "unknown_chain") options.features = &before_core;
    program running(options);
    if (scenario != "nothing") (running.*scenarios.at(scenario))();
    running.print_sum();
  }
  return example::validation_messages == 0 && core.hostQueryReset == VK_FALSE ? 0 : 1;
}
