// What the emulation layer lacks: a family for graphs alone, a foreign engine, and queries that fail.
#include <cstring>
#include <vulkan/fake_rig.hpp>

namespace tickline::test {
namespace {

constexpr VkPhysicalDeviceDataGraphProcessingEngineARM foreign_engine{
    VK_PHYSICAL_DEVICE_DATA_GRAPH_PROCESSING_ENGINE_TYPE_NEURAL_QCOM, VK_TRUE};

// What the fake answers. Its functions can capture nothing.
struct {
  VkResult creation;
  VkResult engines;
  VkResult bind_points;
  VkResult property;
  std::string profile;
} answers;

class graph_rig : public fake_rig {
 public:
  graph_rig() {
    answers = {};
    driver.more_functions = {
        TICKLINE_FAKE(vkCreateDataGraphPipelinesARM,
                      [](auto, auto, auto, auto, auto* info, auto, auto* pipeline) {
                        const auto* request = detail::gpu::find_in_chain<VkPipelineCreationFeedbackCreateInfo>(
                            info->pNext, VK_STRUCTURE_TYPE_PIPELINE_CREATION_FEEDBACK_CREATE_INFO);
                        *request->pPipelineCreationFeedback = {
                            VK_PIPELINE_CREATION_FEEDBACK_VALID_BIT |
                                VK_PIPELINE_CREATION_FEEDBACK_APPLICATION_PIPELINE_CACHE_HIT_BIT,
                            77};
                        *pipeline = reinterpret_cast<VkPipeline>(&answers);
                        return answers.creation;
                      }),
        TICKLINE_FAKE(vkCmdDispatchDataGraphARM,
                      [](auto commands, auto, auto) { fake_driver::work(commands, 50'000); }),
        TICKLINE_FAKE(vkGetPhysicalDeviceQueueFamilyDataGraphPropertiesARM,
                      [](auto, auto, auto* count, auto* offers) {
                        *count = 2;
                        if (offers != nullptr) {
                          std::strcpy(offers[0].operation.name, "TOSA");
                          std::strcpy(offers[1].operation.name, "vendor model");
                          offers[1].engine = foreign_engine;
                        }
                        return answers.engines;
                      }),
        TICKLINE_FAKE(vkGetDataGraphPipelineSessionBindPointRequirementsARM,
                      [](auto, auto, auto* count, auto* points) {
                        *count = 2;
                        for (std::uint32_t index = 0; points != nullptr && index < 2; ++index) {
                          points[index].bindPoint = static_cast<VkDataGraphPipelineSessionBindPointARM>(7 * index);
                          points[index].numObjects = 1 + index;
                        }
                        return answers.bind_points;
                      }),
        TICKLINE_FAKE(vkGetDataGraphPipelineSessionMemoryRequirementsARM,
                      [](auto, auto* info, auto* needs) { needs->memoryRequirements.size = 100 + info->objectIndex; }),
        TICKLINE_FAKE(vkGetDataGraphPipelineAvailablePropertiesARM,
                      [](auto, auto, auto* count, auto* properties) {
                        *count = 2;
                        if (properties != nullptr)
                          properties[1] = static_cast<VkDataGraphPipelinePropertyARM>(0x7ffffffe);
                        return VK_SUCCESS;
                      }),
        TICKLINE_FAKE(vkGetDataGraphPipelinePropertiesARM,
                      [](auto, auto, auto, auto* query) {
                        query->isText = VK_TRUE;
                        if (query->pData != nullptr)
                          std::memcpy(query->pData, answers.profile.c_str(), query->dataSize);
                        query->dataSize = answers.profile.size() + 1;
                        return answers.property;
                      }),
    };
  }

  void create(const std::string& name, const void* chain = nullptr,
              const vulkan::options& options = keeping_results()) {
    start(options);
    graph.emplace(*tracer);
    const VkDataGraphPipelineCreateInfoARM info{
        VK_STRUCTURE_TYPE_DATA_GRAPH_PIPELINE_CREATE_INFO_ARM, chain, 0, VK_NULL_HANDLE, 0, nullptr};
    VkPipeline pipeline = VK_NULL_HANDLE;
    CHECK(graph->create_pipeline("compile " + name, info, &pipeline) == answers.creation);
  }

  VkCommandBuffer record_graph(const std::string& name) {
    VkCommandBuffer commands = begin("holds " + name);
    graph->dispatch(commands, name, VK_NULL_HANDLE);
    return commands;
  }

  std::optional<vulkan::data_graph> graph;
};

}  // namespace

TEST_CASE_FIXTURE(graph_rig, "a family for graphs alone gets no command of the tracer's, and is timed from the host") {
  driver.families[0] = {VK_QUEUE_DATA_GRAPH_BIT_ARM, 1, 64, {}};
  create("alone");
  VkCommandBuffer commands = record_graph("alone");
  graph->dispatch(commands, "alone too", VK_NULL_HANDLE);
  CHECK(fake_driver::commands_of(commands) == "ww");
  CHECK(run_one(commands).host_timed);
  CHECK(driver.submitted_buffers == 1);
  CHECK(tracer->lost_spans() == 0);

  const trace written = dump_trace();
  for (const span* timed : {&written.only("alone"), &written.only("alone too")}) {
    CHECK(timed->category == "data_graph");
    CHECK(timed->duration_ns() >= 100'000);
    CHECK(timed->args["clock"].string() == "host: from submit until seen finished");
    CHECK(!timed->args.contains("begin_ticks"));
    CHECK(timed->args["transient_bytes"].integer() == 100);
    CHECK(timed->args["bind_point_7_bytes"].integer() == 201);
  }
}

TEST_CASE_FIXTURE(graph_rig, "only a foreign engine's times are marked as unverified") {
  VkPhysicalDeviceDataGraphProcessingEngineARM engine = foreign_engine;
  const VkDataGraphProcessingEngineCreateInfoARM chosen{VK_STRUCTURE_TYPE_DATA_GRAPH_PROCESSING_ENGINE_CREATE_INFO_ARM,
                                                        nullptr, 1, &engine};
  create("foreign", &chosen);
  CHECK(run_one(record_graph("foreign")).scopes.at(0).timing == "unverified: foreign engine");
  create("native");
  CHECK(run_one(record_graph("native")).scopes.at(0).timing.empty());
  graph.emplace(*tracer);
  run_one(record_graph("made elsewhere"));

  const trace written = dump_trace();
  CHECK(written.only("foreign").args["timing"].string() == "unverified: foreign engine");
  CHECK(written.only("foreign").args["engine"].string() == "neural");
  CHECK(written.only("foreign").args["operation_set"].string() == "vendor model");
  CHECK(!written.only("native").args.contains("timing"));
  CHECK(written.only("native").args["operation_set"].string() == "TOSA");
  CHECK(written.only("made elsewhere").args["engine"].string() == "default, neural");
  CHECK(written.only("made elsewhere").args.contains("timing"));
}

TEST_CASE_FIXTURE(graph_rig, "a query that fails leaves its facts out, and the graph is still timed") {
  std::string what;
  SUBCASE("engines") { what = "engines", answers.engines = VK_ERROR_OUT_OF_HOST_MEMORY; }
  SUBCASE("bind points") { what = "memory needs", answers.bind_points = VK_ERROR_OUT_OF_HOST_MEMORY; }
  SUBCASE("properties") { what = "properties", answers.property = VK_ERROR_UNKNOWN; }
  vulkan::options options = keeping_results();
  options.graph_operators = true;
  create(what, nullptr, options);
  CHECK(run_one(record_graph(what)).scopes.at(0).duration_ns == 50'000);
  CHECK(graph->take_operators().empty());
  check_one_message("did not tell a data graph's " + what);
  const trace written = dump_trace();
  CHECK(written.only(what).args.contains("operation_set") == (what != "engines"));
  CHECK(written.only(what).args.contains("transient_bytes") == (what != "memory needs"));
}

TEST_CASE_FIXTURE(graph_rig, "the caller's own creation feedback is used and still filled; a failure is passed on") {
  VkPipelineCreationFeedback feedback{};
  const VkPipelineCreationFeedbackCreateInfo request{VK_STRUCTURE_TYPE_PIPELINE_CREATION_FEEDBACK_CREATE_INFO, nullptr,
                                                     &feedback, 0, nullptr};
  create("cached", &request);
  answers.creation = VK_PIPELINE_COMPILE_REQUIRED;
  create("refused");
  CHECK(feedback.duration == 77);
  const trace written = dump_trace();
  CHECK(written.only("compile cached").args["feedback_duration_ns"].integer() == 77);
  CHECK(written.only("compile cached").args["cache_hit"].boolean());
  CHECK(written.only("compile refused").args["result"].integer() == VK_PIPELINE_COMPILE_REQUIRED);
}

TEST_CASE_FIXTURE(graph_rig, "below the dispatch level a graph only runs") {
  create("levels");
  tracer->set_level(vulkan::level::batch);
  CHECK(fake_driver::commands_of(record_graph("unscoped")) == "w");
}

TEST_CASE_FIXTURE(graph_rig, "a profile cut at any byte gives whole operators or none") {
  vulkan::options options;
  options.graph_operators = true;
  const std::string whole =
      R"({"samples":[{"operator_name":"a\"b","cycle_count_before":18446744073709551614,"cycle_count_after" : 5}],"by_operator":[{"operator_name": "a"}]})";
  create("profile", nullptr, options);
  std::size_t whole_operators = 0;
  for (std::size_t size = 0; size <= whole.size(); ++size) {
    answers.profile = whole.substr(0, size);
    graph.emplace(*tracer, reinterpret_cast<VkPipeline>(&answers));
    const auto operators = graph->take_operators();
    REQUIRE(operators.size() == (size > whole.find("5}") ? 1 : 0));
    for (const vulkan::graph_operator& one : operators) {
      CHECK(one.name == "a\"b");
      CHECK(one.begin_ticks == UINT64_MAX - 1);
      CHECK(one.end_ticks == 5);
      ++whole_operators;
    }
  }
  CHECK(whole_operators == whole.size() - whole.find("5}"));
}

TEST_CASE_FIXTURE(graph_rig, "a device without the extension") {
  driver.more_functions.clear();
  answers.creation = VK_ERROR_EXTENSION_NOT_PRESENT;
  create("absent");
  CHECK(fake_driver::commands_of(record_graph("absent")).empty());
  check_one_message("VK_ARM_data_graph is not enabled");
}

}  // namespace tickline::test
