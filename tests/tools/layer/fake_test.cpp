// The layer's hooks on the fake driver, for failures, features and extensions that lavapipe lacks.
#include <vulkan/fake_driver.hpp>
#include <vulkan/observer.hpp>

// The other tests have a macro of this name.
#pragma push_macro("COMMAND")
#undef COMMAND
#include <vulkan_layer/hooks.hpp>
#pragma pop_macro("COMMAND")

namespace tickline::test {
namespace {

class layer_rig : public observer {
 public:
  layer_rig() = default;
  layer_rig(const layer_rig&) = delete;
  layer_rig& operator=(const layer_rig&) = delete;
  ~layer_rig() {
    for (VkCommandBuffer commands : buffers_) layer::command_buffer::all().take(commands);
    device->tracer.reset();
    layer::device::all().take(layer::dispatch_key(&driver));
    layer::instance::all().take(layer::dispatch_key(&driver));
  }

  void start(layer::level level = layer::level::barrier) {
    const vulkan::device_info info = driver.info();
    const PFN_vkGetDeviceProcAddr look_up = detail::gpu::instance_function(info, "vkGetDeviceProcAddr");
    const void* const key = layer::dispatch_key(&driver);
    const layer::instance& parent =
        layer::instance::all().emplace(key, info.instance, info.get_instance_proc_addr, true);
    device = &layer::device::all().emplace(key, info.device, look_up, [](VkDevice, void*) { return VK_SUCCESS; });
    for (const layer::hook& one : layer::hooks) device->next.push_back(look_up(info.device, one.name.data()));
    device->start(parent, info.physical_device, *info.create_info);
    device->level = level;
  }

  template <class Function>
  static Function hook(const char* name) {
    const PFN_vkVoidFunction found = layer::find_hook(name);
    REQUIRE_MESSAGE((found != nullptr), std::string(name));
    return reinterpret_cast<Function>(found);
  }

  static layer::command_buffer& state_of(VkCommandBuffer commands) {
    return *layer::command_buffer::all().find(commands);
  }

  VkCommandBuffer begin(const char* name, VkCommandBufferUsageFlags usage = 0,
                        VkCommandBufferLevel kind = VK_COMMAND_BUFFER_LEVEL_PRIMARY) {
    VkCommandBuffer commands = buffers_.emplace_back(driver.command_buffer());
    layer::command_buffer& made = layer::command_buffer::all().emplace(commands, *device, commands, pool_, kind);
    made.rename(name);
    made.begin(usage);
    return commands;
  }

  static void step(VkCommandBuffer commands, std::string_view name, std::uint64_t duration_ns) {
    state_of(commands).add({name, layer::on_command::any_stage});
    fake_driver::work(commands, duration_ns);
    state_of(commands).barrier(VK_PIPELINE_STAGE_2_ALL_COMMANDS_BIT);
  }

  void run(const std::vector<VkCommandBuffer>& all) {
    CHECK(submit(*device->tracer, driver.queue(), all) == VK_SUCCESS);
    driver.run();
    device->tracer->collect();
  }

  void end_and_run(const std::vector<VkCommandBuffer>& all) {
    for (VkCommandBuffer commands : all) state_of(commands).end();
    run(all);
  }

  // "NAME=NS" for each span in the last batch of this name.
  [[nodiscard]] std::string times_in(const char* batch) const {
    const trace written = dump_trace();
    std::string times;
    for (const span* one : written.children(*written.named(batch).back())) {
      const std::uint64_t ticks = ticks_of(*one, "end_ticks") - ticks_of(*one, "begin_ticks");
      times += (times.empty() ? "" : " ") + one->name + "=" + std::to_string(ticks);
    }
    return times;
  }

  fake_driver driver;
  layer::device* device = nullptr;

 private:
  layer::command_pool pool_{0, false, {}};
  std::vector<VkCommandBuffer> buffers_;
};

TEST_CASE_FIXTURE(layer_rig, "no timestamp lies between a pass and the secondary buffer that resumes it") {
  start(layer::level::dispatch);
  VkCommandBuffer inner = begin("", VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT, VK_COMMAND_BUFFER_LEVEL_SECONDARY);
  VkCommandBuffer outer = begin("suspends");
  for (VkCommandBuffer commands : {inner, outer}) {
    state_of(commands).begin_pass(layer::on_command::render_pass, false,
                                  commands == inner ? VK_RENDERING_RESUMING_BIT : VK_RENDERING_SUSPENDING_BIT);
    state_of(commands).end_pass();
  }
  state_of(inner).end();
  state_of(outer).take_over(state_of(inner));
  CHECK(fake_driver::commands_of(outer).empty());
}

TEST_CASE_FIXTURE(layer_rig, "a timestamp that could not be taken loses the spans on both sides, and bills no other") {
  start();
  VkCommandBuffer first = begin("short of queries");
  driver.calls_until_failure = 0;
  step(first, "ends at it", 1000);
  std::vector all{first};
  SUBCASE("in one buffer") {}
  SUBCASE("in the next buffer") { all.push_back(begin("")); }
  step(all.back(), "begins at it", 200);
  step(all.back(), "whole", 30);
  end_and_run(all);
  CHECK(times_in("short of queries") == "whole=30");
  CHECK(device->tracer->lost_spans() == 2);
  check_one_message("a query pool");
}

TEST_CASE_FIXTURE(layer_rig, "a scope that was to end at a missing timestamp does not end at a later one") {
  start();
  VkCommandBuffer commands = begin("deferred");
  detail::gpu::command_recording& recording = *device->policy->recordings->find(commands);
  device->tracer->begin_scope(commands, "left open");
  fake_driver::work(commands, 4);
  recording.defers_ends = true;
  device->tracer->end_scope(commands);
  driver.calls_until_failure = 0;
  step(commands, "ends at it", 1000);
  step(commands, "begins at it", 200);
  end_and_run({commands});
  CHECK(times_in("deferred").empty());
  check_one_message("a query pool");
}

TEST_CASE_FIXTURE(layer_rig, "the layer times any number of recorded buffers") {
  start();
  for (int count = 0; count < 16'400; ++count) step(begin("kept"), "unused", 1);
  VkCommandBuffer commands = begin("one more");
  step(commands, "timed", 10);
  end_and_run({commands});
  CHECK(times_in("one more") == "timed=10");
}

// The fake has none of these calls, so the layer's own parts of them are given a driver that only makes handles.
struct binding_rig : layer_rig {
  void make_layouts() {
    // Binding 1 is empty, and binding 2 is an array.
    const VkDescriptorSetLayoutBinding slots[] = {{2, storage, 2, VK_SHADER_STAGE_COMPUTE_BIT, nullptr},
                                                  {0, storage, 1, VK_SHADER_STAGE_COMPUTE_BIT, nullptr}};
    const VkDescriptorSetLayoutCreateInfo set_info{{}, nullptr, 0, 2, slots};
    layer::on_descriptor::create_set_layout(*device, make_handle, {}, &set_info, nullptr, &set_layout);
    const VkPipelineLayoutCreateInfo info{{}, nullptr, 0, 1, &set_layout, 0, nullptr};
    layer::on_descriptor::create_pipeline_layout(*device, make_handle, {}, &info, nullptr, &layout);
  }

  VkDescriptorSet make_set() {
    const VkDescriptorSetAllocateInfo info{{}, nullptr, reinterpret_cast<VkDescriptorPool>(this), 1, &set_layout};
    VkDescriptorSet set = VK_NULL_HANDLE;
    const PFN_vkAllocateDescriptorSets next = [](auto, auto* given, auto* made) {
      return make_handle({}, given, nullptr, made);
    };
    layer::on_descriptor::allocate_sets(*device, next, {}, &info, &set);
    return set;
  }

  template <class Info, class Handle>
  static VkResult make_handle(VkDevice, const Info*, const VkAllocationCallbacks*, Handle* made) {
    static std::uintptr_t count = 0;
    *made = reinterpret_cast<Handle>(++count);
    return VK_SUCCESS;
  }

  // "BYTES: RANGE ...; CONSTANT ..."
  std::string inputs_of(VkCommandBuffer commands) {
    layer::dispatch_inputs inputs;
    std::string text = std::to_string(state_of(commands).bound.measure(device->descriptors,
                                                                       {{{0, 0}, {0, 2}}, true, false}, &inputs)) +
                       ":";
    for (const std::uint64_t bytes : inputs.ranges) text += " " + std::to_string(bytes);
    text += ";";
    for (const std::uint32_t word : inputs.push_constants) text += " " + std::to_string(word);
    return text;
  }

  static constexpr VkDescriptorType storage = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
  const std::array<VkDescriptorBufferInfo, 3> ranges{{{{}, 0, 1}, {{}, 0, 20}, {{}, 0, 300}}};
  VkWriteDescriptorSet write{{}, nullptr, {}, 0, 0, 3, storage, nullptr, ranges.data(), nullptr};
  VkDescriptorSetLayout set_layout = VK_NULL_HANDLE;
  VkPipelineLayout layout = VK_NULL_HANDLE;
};

TEST_CASE_FIXTURE(binding_rig, "a push rolls over an empty binding and into an array") {
  start();
  make_layouts();
  VkCommandBuffer commands = begin("pushes");
  hook<PFN_vkCmdPushDescriptorSetKHR>("vkCmdPushDescriptorSet")(commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout, 0, 1,
                                                                &write);
  CHECK(inputs_of(commands) == "321: 1 320;");
}

TEST_CASE_FIXTURE(binding_rig, "no descriptor set is followed at a level that has no spans of shaders") {
  start(layer::level::batch);
  make_layouts();
  CHECK(device->descriptors.sets.find(make_set()) == nullptr);
}

TEST_CASE_FIXTURE(binding_rig, "the second forms of the binding commands are followed") {
  namespace newer = layer::newer;
  start();
  make_layouts();
  write.dstSet = make_set();
  layer::on_descriptor::update_sets(
      *device, [](auto...) {}, {}, 1, &write, 0, nullptr);
  const VkDescriptorUpdateTemplateEntry entry{0, 0, 3, storage, 0, 0};  // It repeats the first range.
  auto* const update = reinterpret_cast<VkDescriptorUpdateTemplate>(this);
  device->descriptors.templates.emplace(update, layer::update_template{{entry}, true});
  for (const std::string suffix : {"2", "2KHR"}) {
    VkCommandBuffer commands = begin("second forms");
    const auto after = [&](const std::string& name, const auto& info) {
      hook<newer::with_info<std::decay_t<decltype(info)>>>(name.c_str())(commands, &info);
      return inputs_of(commands);
    };
    constexpr VkShaderStageFlags compute = VK_SHADER_STAGE_COMPUTE_BIT;
    const std::uint32_t word = 7;
    newer::bind_sets_info bind{{}, nullptr, VK_SHADER_STAGE_VERTEX_BIT, layout, 0, 1, &write.dstSet};
    CHECK(after("vkCmdBindDescriptorSets" + suffix, bind) == "0:;");
    bind.stages |= compute;
    CHECK(after("vkCmdBindDescriptorSets" + suffix, bind) == "321: 1 320;");
    CHECK(after("vkCmdPushDescriptorSetWithTemplate" + suffix,
                newer::push_by_template_info{{}, nullptr, update, layout, 0, ranges.data()}) == "3: 1 2;");
    CHECK(after("vkCmdPushDescriptorSet" + suffix, newer::push_set_info{{}, nullptr, compute, layout, 0, 1, &write}) ==
          "321: 1 320;");
    CHECK(after("vkCmdSetDescriptorBufferOffsets2EXT", newer::set_offsets_info{{}, nullptr, compute, layout, 0, 1}) ==
          "0:;");
    CHECK(after("vkCmdPushConstants" + suffix, newer::push_constants_info{{}, nullptr, layout, compute, 0, 4, &word}) ==
          "0:; 7");
  }
}

struct graph_rig : layer_rig {
  void dispatch_graph(VkCommandBuffer commands, const char* name, VkBool32 is_foreign) {
    namespace newer = layer::newer;
    const newer::data_graph_engine engine{0, is_foreign};
    const newer::data_graph_engines_info engines{static_cast<VkStructureType>(newer::data_graph_engines_type), nullptr,
                                                 1, &engine};
    const newer::data_graph_create_info info{{}, &engines, 0, {}, 0, nullptr};
    auto* pipeline = reinterpret_cast<VkPipeline>(this);
    layer::on_object::create_graphs(
        *device, [](auto...) { return VK_SUCCESS; }, {}, {}, {}, 1, &info, nullptr, &pipeline);
    device->shaders.name_pipeline(layer::number_of(pipeline), name);
    state_of(commands).graph_shader = &device->shaders.of(pipeline);
    hook<newer::dispatch_data_graph>("vkCmdDispatchDataGraphARM")(commands, 0, nullptr);
    fake_driver::work(commands, 10);
    state_of(commands).barrier(VK_PIPELINE_STAGE_2_ALL_COMMANDS_BIT);
  }
};

TEST_CASE_FIXTURE(graph_rig, "the layer marks a foreign engine's times as unverified") {
  start();
  VkCommandBuffer commands = begin("graphs");
  dispatch_graph(commands, "foreign graph", VK_TRUE);
  dispatch_graph(commands, "native graph", VK_FALSE);
  end_and_run({commands});
  const trace written = dump_trace();
  CHECK(written.only("foreign graph").args["timing"].string() == "unverified: foreign engine");
  CHECK_FALSE(written.only("native graph").args.contains("timing"));
}

TEST_CASE_FIXTURE(graph_rig, "on a queue for graphs alone the layer times them from the host") {
  driver.families[0].queueFlags = layer::newer::data_graph_queue_bit;
  start();
  VkCommandBuffer commands = begin("only graphs");
  dispatch_graph(commands, "graph from the host", VK_FALSE);
  end_and_run({commands});
  CHECK(contains(dump_trace().only("graph from the host").args["clock"].string(), "host"));
  CHECK(device->tracer->lost_spans() == 0);

  commands = begin("labelled graphs");
  state_of(commands).begin_label("lost");
  dispatch_graph(commands, "graph in a label", VK_FALSE);
  state_of(commands).end_label();
  end_and_run({commands});
  check_one_message("has no usable timestamps");
}

TEST_CASE_FIXTURE(layer_rig, "a pipeline that may be in the program's cache is asked for as it is") {
  start();
  device->has_statistics = true;
  take_messages();
  const auto flags_with = [&](VkPipelineCache cache) {
    static VkPipelineCreateFlags seen = 0;
    const VkComputePipelineCreateInfo info{};
    VkPipeline pipeline = VK_NULL_HANDLE;
    const PFN_vkCreateComputePipelines next = [](auto, auto, auto, auto* infos, auto...) {
      seen = infos->flags;
      return VK_SUCCESS;
    };
    layer::on_object::create_compute(*device, next, {}, cache, 1, &info, nullptr, &pipeline);
    return seen;
  };
  CHECK(flags_with(VK_NULL_HANDLE) == VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR);
  CHECK(flags_with(reinterpret_cast<VkPipelineCache>(this)) == 0);
}

}  // namespace
}  // namespace tickline::test
