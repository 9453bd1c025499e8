// A real driver, under the Khronos validation layer with synchronization validation. Any message fails the test.
#include <list>
#include <set>
#include <thread>

#include "counter.hpp"
#include "observer.hpp"

namespace tickline::test {
namespace {

class driver_rig : public observer {
 public:
  driver_rig() { wanted.validate = true; }

  void start(const vulkan::options& options = keeping_results()) {
    gpu.emplace(wanted);
    work.emplace(*gpu);
    tracer.emplace(gpu->info(), options);
  }

  VkCommandBuffer begin(const std::string& name, VkCommandBufferUsageFlags usage = 0,
                        const VkCommandBufferInheritanceInfo* inherited = nullptr) {
    const auto level = inherited != nullptr ? VK_COMMAND_BUFFER_LEVEL_SECONDARY : VK_COMMAND_BUFFER_LEVEL_PRIMARY;
    const example::command_buffer& commands = buffers.emplace_back(*gpu, level);
    commands.begin(usage, inherited);
    tracer->begin(commands.handle, gpu->queue_family, name);
    return commands.handle;
  }

  VkCommandBuffer record(const std::string& name, int dispatches, VkCommandBufferUsageFlags usage = 0) {
    VkCommandBuffer commands = begin(name, usage);
    for (int index = 0; index < dispatches; ++index)
      work->record(*tracer, commands, name + " " + std::to_string(index));
    return end(commands);
  }

  static VkCommandBuffer end(VkCommandBuffer commands) {
    REQUIRE(vkEndCommandBuffer(commands) == VK_SUCCESS);
    return commands;
  }

  // The results must be ready as soon as the caller's own fence is.
  std::vector<vulkan::batch_result> run(const std::vector<VkCommandBuffer>& commands) {
    const example::fence done(*gpu);
    REQUIRE(submit(*tracer, gpu->queue, commands, done.handle) == VK_SUCCESS);
    done.wait_and_reset();
    std::vector<vulkan::batch_result> batches = tracer->take_results();
    CHECK(tracer->lost_spans() == 0);
    return batches;
  }

  example::device_options wanted;
  std::optional<example::gpu> gpu;
  std::optional<counter> work;
  std::list<example::command_buffer> buffers;
  example::cleanup cleanup;
  std::optional<vulkan::tracer> tracer;
};

}  // namespace

TEST_CASE_FIXTURE(driver_rig, "the layer does report a missing barrier") {
  start();
  const example::buffer target(*gpu, 256, example::device_memory);
  VkCommandBuffer commands = begin("hazard");
  vkCmdFillBuffer(commands, target.handle, 0, 256, 1);
  vkCmdFillBuffer(commands, target.handle, 0, 256, 2);
  end(commands);
  CHECK(example::validation_messages.exchange(0) == 1);
  CHECK(contains(take_messages(), "WRITE"));
}

TEST_CASE_FIXTURE(driver_rig, "a layer that is submitted in three parts holds each of its dispatches") {
  start(keeping_results(vulkan::boundaries::shared));
  VkCommandBuffer commands = begin("graph");
  TICKLINE_VULKAN_SCOPE(*tracer, commands, "long layer", "index", 3);
  for (std::uint32_t part = 1; part <= 3; ++part) {
    work->record(*tracer, commands, "in the layer");
    tracer->end(commands);
    const vulkan::batch_result batch = run({end(commands)}).at(0);
    REQUIRE(names_of(batch) == "long layer >in the layer");
    CHECK(batch.scopes[0].part == part);
    CHECK(batch.scopes[0].duration_ns >= batch.scopes[1].duration_ns);
    if (part != 3) commands = begin("graph");
  }
  CHECK(work->value() == 3);
}

// Lavapipe has no transfer queue, so its only family is described to the tracer as one.
TEST_CASE_FIXTURE(driver_rig, "on a transfer queue the host resets and reads the queries") {
  VkPhysicalDeviceHostQueryResetFeatures reset{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_HOST_QUERY_RESET_FEATURES, nullptr,
                                               VK_TRUE};
  wanted.api_version = VK_API_VERSION_1_2;
  wanted.features = &reset;
  start();
  vulkan::device_info info = gpu->info();
  info.get_instance_proc_addr = [](VkInstance instance, const char* name) {
    const PFN_vkGetPhysicalDeviceQueueFamilyProperties only_transfers = [](auto card, auto* count, auto* families) {
      vkGetPhysicalDeviceQueueFamilyProperties(card, count, families);
      if (families != nullptr) families->queueFlags = VK_QUEUE_TRANSFER_BIT;
    };
    const bool replaced = std::strcmp(name, "vkGetPhysicalDeviceQueueFamilyProperties") == 0;
    return replaced ? reinterpret_cast<PFN_vkVoidFunction>(only_transfers) : vkGetInstanceProcAddr(instance, name);
  };
  tracer.emplace(info, keeping_results());
  const example::buffer target(*gpu, 1 << 20, example::device_memory);
  VkCommandBuffer commands = begin("transfer");
  {
    TICKLINE_VULKAN_SCOPE(*tracer, commands, "fill", vulkan::copied_bytes{target.bytes});
    vkCmdFillBuffer(commands, target.handle, 0, target.bytes, 1);
  }
  end(commands);
  const vulkan::batch_result first = run({commands}).at(0);
  const vulkan::batch_result second = run({commands}).at(0);
  CHECK(!second.host_timed);
  CHECK(second.scopes.at(0).begin_ticks > first.end_ticks);
  CHECK(second.scopes.at(0).gb_per_second > 0);
}

TEST_CASE_FIXTURE(driver_rig, "a buffer whose queries close() has destroyed is refused, and runs once recorded again") {
  start();
  VkCommandBuffer commands = record("closed", 1);
  run({commands});
  tracer->close();
  CHECK(submit(*tracer, gpu->queue, {commands}) == VK_ERROR_INITIALIZATION_FAILED);
  CHECK(submit(*tracer, gpu->queue, {record("after closing", 1)}) == VK_SUCCESS);
  CHECK(vkQueueWaitIdle(gpu->queue) == VK_SUCCESS);
  CHECK(work->value() == 2);
  check_one_message("\"closed\" is refused");
}

TEST_CASE_FIXTURE(driver_rig, "each level and boundary, replayed: work lies between its submit and its fence") {
  vulkan::options options = keeping_results();
  std::string name;
  SUBCASE("separate") { name = "separate"; }
  SUBCASE("shared") { name = "shared", options.boundaries = vulkan::boundaries::shared; }
  SUBCASE("isolated") { name = "isolated", options.boundaries = vulkan::boundaries::isolated; }
  SUBCASE("batch") { name = "whole", options.level = vulkan::level::batch; }
  SUBCASE("no optional feature") { name = "plain", wanted.optional_features = false; }
  options.count_invocations = wanted.optional_features;
  start(options);
  VkCommandBuffer commands = record(name, 3);
  std::uint64_t last_ticks = 0;
  for (int replay = 0; replay < 3; ++replay) {
    TICKLINE_SCOPE_DYNAMIC("run " + name);
    const vulkan::batch_result batch = run({commands}).at(0);
    CHECK(batch.scopes.size() == (options.level == vulkan::level::batch ? 0 : 3));
    CHECK(batch.begin_ticks > std::exchange(last_ticks, batch.end_ticks));
    for (const vulkan::scope_result& scope : batch.scopes) {
      CHECK(scope.duration_ns > 0);
      CHECK(scope.invocations ==
            (options.count_invocations ? std::optional<std::uint64_t>(counter::groups * 64) : std::nullopt));
    }
  }
  CHECK(work->value() == 9);

  const trace written = dump_trace();
  for (std::size_t replay = 0; replay < 3; ++replay) {
    const span& host = *written.named("run " + name).at(replay);
    const span& device = *written.named(name).at(replay);
    CHECK(host.begin_ns < device.begin_ns);
    CHECK(device.end_ns < host.end_ns);
    CHECK((device.args["clock"].string() == "calibrated") == wanted.optional_features);
    const auto joins = [&](const arrow& one) { return one.from->parent == &host && one.to == &device; };
    CHECK(std::count_if(written.arrows.begin(), written.arrows.end(), joins) == 1);
  }
}

TEST_CASE_FIXTURE(driver_rig, "a primary buffer holds its batch's timestamps, and the host resets and reads them") {
  VkPhysicalDeviceHostQueryResetFeatures feature{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_HOST_QUERY_RESET_FEATURES, nullptr,
                                                 VK_TRUE};
  wanted.api_version = VK_API_VERSION_1_2;
  wanted.features = &feature;
  vulkan::options options = keeping_results();
  options.count_invocations = true;
  setenv("TICKLINE_VULKAN_READBACK", "host", 1);
  start(options);
  unsetenv("TICKLINE_VULKAN_READBACK");
  const example::command_buffer& primary = buffers.emplace_back(*gpu);
  primary.begin();
  tracer->begin_primary(primary.handle, gpu->queue_family, 0, "primary");
  work->record(*tracer, primary.handle, "inside");
  tracer->end(primary.handle);
  end(primary.handle);
  VkCommandBuffer copied = record("copied", 1);
  std::uint64_t last_ticks = 0;
  for (const std::vector<VkCommandBuffer>& together :
       {std::vector{primary.handle}, {primary.handle}, {primary.handle, copied}, {primary.handle}}) {
    const vulkan::batch_result batch = run(together).at(0);
    CHECK(batch.begin_ticks > std::exchange(last_ticks, batch.end_ticks));
    REQUIRE(batch.scopes.size() == together.size());
    CHECK(batch.scopes[0].invocations == counter::groups * 64);
  }
  CHECK(work->value() == 5);
}

TEST_CASE_FIXTURE(driver_rig, "replays that wait for a semaphore block no collection, and each gives its own samples") {
  VkPhysicalDeviceTimelineSemaphoreFeatures feature{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_TIMELINE_SEMAPHORE_FEATURES,
                                                    nullptr, VK_TRUE};
  wanted.api_version = VK_API_VERSION_1_2;
  wanted.features = &feature;
  start();
  const VkSemaphoreTypeCreateInfo type{VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO, nullptr,
                                       VK_SEMAPHORE_TYPE_TIMELINE, 0};
  const VkSemaphoreCreateInfo create{VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &type, 0};
  VkSemaphore gate = VK_NULL_HANDLE;
  REQUIRE(vkCreateSemaphore(gpu->device, &create, nullptr, &gate) == VK_SUCCESS);
  cleanup.defer(vkDestroySemaphore, gpu->device, gate);

  VkCommandBuffer commands = record("gated", 2, VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT);
  std::uint64_t last_ticks = run({commands}).at(0).end_ticks;
  const std::uint64_t open = 1;
  const VkPipelineStageFlags stage = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
  const VkTimelineSemaphoreSubmitInfo values{
      VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO, nullptr, 1, &open, 0, nullptr};
  const VkSubmitInfo info{VK_STRUCTURE_TYPE_SUBMIT_INFO, &values, 1, &gate, &stage, 1, &commands, 0, nullptr};
  for (int replay = 0; replay < 4; ++replay) CHECK(tracer->submit(gpu->queue, 1, &info) == VK_SUCCESS);
  CHECK(tracer->take_results().empty());

  const VkSemaphoreSignalInfo signal{VK_STRUCTURE_TYPE_SEMAPHORE_SIGNAL_INFO, nullptr, gate, open};
  REQUIRE(vkSignalSemaphore(gpu->device, &signal) == VK_SUCCESS);
  REQUIRE(vkQueueWaitIdle(gpu->queue) == VK_SUCCESS);
  const auto batches = tracer->take_results();
  CHECK(batches.size() == 4);
  for (const vulkan::batch_result& batch : batches) {
    CHECK(batch.scopes.at(0).begin_ticks > std::exchange(last_ticks, batch.scopes.at(1).begin_ticks));
  }
  CHECK(work->value() == 10);
}

TEST_CASE_FIXTURE(driver_rig, "scopes in render passes, inline and in a secondary buffer") {
  std::uint32_t view_mask = 0;
  SUBCASE("one view") {}
  SUBCASE("multiview") { view_mask = 0b101; }
  VkPhysicalDeviceMultiviewFeatures feature{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MULTIVIEW_FEATURES, nullptr, VK_TRUE,
                                            VK_FALSE, VK_FALSE};
  wanted.features = &feature;
  wanted.queue_flags |= VK_QUEUE_GRAPHICS_BIT;
  start(keeping_results(vulkan::boundaries::isolated));

  const VkSubpassDescription subpass{};
  auto views = example::structure<VkRenderPassMultiviewCreateInfo>(VK_STRUCTURE_TYPE_RENDER_PASS_MULTIVIEW_CREATE_INFO);
  views.subpassCount = 1;
  views.pViewMasks = &view_mask;
  const VkRenderPassCreateInfo pass_info{
      VK_STRUCTURE_TYPE_RENDER_PASS_CREATE_INFO, &views, 0, 0, nullptr, 1, &subpass, 0, nullptr};
  auto pass = example::structure<VkRenderPassBeginInfo>(VK_STRUCTURE_TYPE_RENDER_PASS_BEGIN_INFO);
  pass.renderArea.extent = {8, 8};
  REQUIRE(vkCreateRenderPass(gpu->device, &pass_info, nullptr, &pass.renderPass) == VK_SUCCESS);
  cleanup.defer(vkDestroyRenderPass, gpu->device, pass.renderPass);
  const VkFramebufferCreateInfo target{
      VK_STRUCTURE_TYPE_FRAMEBUFFER_CREATE_INFO, nullptr, 0, pass.renderPass, 0, nullptr, 8, 8, 1};
  REQUIRE(vkCreateFramebuffer(gpu->device, &target, nullptr, &pass.framebuffer) == VK_SUCCESS);
  cleanup.defer(vkDestroyFramebuffer, gpu->device, pass.framebuffer);

  const auto record_scopes = [&](VkCommandBuffer commands, const char* name) {
    tracer->set_view_mask(commands, view_mask);
    for (int index = 0; index < 2; ++index) {
      TICKLINE_VULKAN_SCOPE(*tracer, commands, name);
      vkCmdSetLineWidth(commands, 1);
    }
    tracer->set_view_mask(commands, 0);
  };
  auto inherited =
      example::structure<VkCommandBufferInheritanceInfo>(VK_STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_INFO);
  inherited.renderPass = pass.renderPass;
  VkCommandBuffer secondary = begin("", VK_COMMAND_BUFFER_USAGE_RENDER_PASS_CONTINUE_BIT, &inherited);
  record_scopes(secondary, "secondary");
  end(secondary);

  VkCommandBuffer primary = begin("frame");
  {
    TICKLINE_VULKAN_SCOPE(*tracer, primary, "passes");
    vkCmdBeginRenderPass(primary, &pass, VK_SUBPASS_CONTENTS_INLINE);
    record_scopes(primary, "inline");
    vkCmdEndRenderPass(primary);
    vkCmdBeginRenderPass(primary, &pass, VK_SUBPASS_CONTENTS_SECONDARY_COMMAND_BUFFERS);
    tracer->execute(primary, 1, &secondary);
    vkCmdEndRenderPass(primary);
  }
  end(primary);
  for (int replay = 0; replay < 2; ++replay) {
    CHECK(names_of(run({primary}).at(0)) == "passes >inline >inline >secondary >secondary");
  }
}

TEST_CASE_FIXTURE(driver_rig, "threads record secondary buffers at once") {
  start();
  const auto inherited =
      example::structure<VkCommandBufferInheritanceInfo>(VK_STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_INFO);
  std::vector<VkCommandBuffer> secondaries(4);
  std::generate(secondaries.begin(), secondaries.end(), [&] { return begin("", 0, &inherited); });
  std::list<std::thread> threads;
  for (VkCommandBuffer commands : secondaries) {
    threads.emplace_back([this, commands] {
      for (int index = 0; index < 50; ++index) work->record(*tracer, commands, "threaded");
      end(commands);
    });
  }
  for (std::thread& thread : threads) thread.join();
  VkCommandBuffer primary = begin("gathered");
  tracer->execute(primary, 4, secondaries.data());

  const vulkan::batch_result batch = run({end(primary)}).at(0);
  std::set<std::uint64_t> ends;
  for (const vulkan::scope_result& scope : batch.scopes) ends.insert(scope.end_ticks);
  CHECK(ends.size() == 200);
  CHECK(work->value() == 200);
}

TEST_CASE_FIXTURE(driver_rig, "a buffer recorded anew for each frame reuses its queries, beside an abandoned one") {
  vulkan::options options = keeping_results();
  options.max_queries = 128;
  start(options);
  record("abandoned", 1);
  const example::command_buffer commands(*gpu);
  for (int frame = 0; frame < 20; ++frame) {
    const std::string name = "frame " + std::to_string(frame);
    commands.begin(VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT);
    tracer->begin(commands.handle, gpu->queue_family);
    work->record(*tracer, commands.handle, name);
    CHECK(names_of(run({end(commands.handle)}).at(0)) == name);
  }
}

TEST_CASE_FIXTURE(driver_rig, "vkQueueSubmit2, with two infos and a buffer that repeats") {
  VkPhysicalDeviceSynchronization2Features feature{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SYNCHRONIZATION_2_FEATURES,
                                                   nullptr, VK_TRUE};
  wanted.api_version = VK_API_VERSION_1_3;
  wanted.features = &feature;
  start();
  const VkCommandBufferSubmitInfo entry{VK_STRUCTURE_TYPE_COMMAND_BUFFER_SUBMIT_INFO, nullptr,
                                        record("second form", 1, VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT), 0};
  const std::vector entries(2, entry);
  const std::vector infos(
      2, VkSubmitInfo2{VK_STRUCTURE_TYPE_SUBMIT_INFO_2, nullptr, 0, 0, nullptr, 2, entries.data(), 0, nullptr});
  REQUIRE(tracer->submit2(gpu->queue, 2, infos.data()) == VK_SUCCESS);
  tracer->close();
  CHECK(work->value() == 4);
  CHECK(dump_trace().named("second form 0").size() == 4);
}

TEST_CASE_FIXTURE(driver_rig, "two devices at once") {
  start();
  driver_rig other;
  other.start();
  VkCommandBuffer commands = record("here", 1);
  REQUIRE(submit(*other.tracer, other.gpu->queue, {other.record("there", 1)}) == VK_SUCCESS);
  run({commands});
  other.tracer->close();
  const trace written = dump_trace();
  CHECK(written.only("here").tid != written.only("there").tid);
}

}  // namespace tickline::test
