// Arm's emulation layer on lavapipe, under the Khronos validation layer.
#include <data_graph/segment.hpp>
#include <set>
#include <vulkan/counter.hpp>
#include <vulkan/observer.hpp>

namespace tickline::test {
namespace {

constexpr std::size_t runs = 12;

trace run_example(std::vector<std::string> command, std::vector<std::string> environment = {}) {
  const temporary_folder folder;
  command.insert(command.begin(), {DATA_GRAPH, "--validate"});
  environment.insert(environment.end(), {"TICKLINE_OUTPUT=trace.json", "TICKLINE_QUIET=1"});
  const run_result ran = run(command, {environment, folder.path()});
  INFO(ran.err);
  REQUIRE(ran.exit_status == 0);
  CHECK(!contains(ran.err, "validation"));
  CHECK(contains(ran.out, "12 runs match the CPU"));
  return load_trace(folder / "trace.json");
}

std::string check_operators(const trace& written, const span& graph) {
  std::string names;
  for (const span* one : written.children(graph)) {
    names += one->name + " ";
    CHECK(one->category == "data_graph");
    CHECK(ticks_of(*one, "begin_ticks") >= ticks_of(graph, "begin_ticks"));
    CHECK(ticks_of(*one, "end_ticks") <= ticks_of(graph, "end_ticks"));
  }
  return names;
}

}  // namespace

TEST_CASE("the example: each replay has its own device span, inside its host phase and around the layer's ticks") {
  const trace written = run_example({});
  CHECK(written.lost_events() == 0);
  const span& creation = written.only("VGF_INIT_CREATE_DATA_GRAPH_PIPELINE");
  CHECK(creation.parent == &written.only("VGF_INIT_TOTAL"));
  CHECK(creation.args["feedback_duration_ns"].integer() > 0);
  CHECK(creation.args["feedback_duration_ns"].integer() <= creation.duration_ns() * 101 / 100);
  CHECK(creation.args["creation_log"].string() == "Graph pipeline created");
  for (const char* name :
       {"VGF_COPY_INPUTS", "VGF_TIMESTAMP_QUERY_READBACK", "VGF_COPY_OUTPUTS", "VGF_DATA_GRAPH_DEVICE_TIME"}) {
    REQUIRE(written.named(name).size() == runs);
  }

  std::set<std::uint64_t> ticks;
  for (std::size_t index = 0; index < runs; ++index) {
    const span& host = *written.named("VGF_DISPATCH_AND_WAIT").at(index);
    const span& submit = *written.named("VGF_QUEUE_SUBMIT").at(index);
    const span& graph = *written.named("VGF_DATA_GRAPH_DEVICE_TIME")[index];
    CHECK(submit.parent == &host);
    CHECK(written.named("VGF_QUEUE_WAIT_IDLE").at(index)->parent == &host);
    CHECK(graph.category == "data_graph");
    CHECK(graph.tid != host.tid);
    CHECK(graph.begin_ns > host.begin_ns);
    CHECK(graph.end_ns < host.end_ns);
    CHECK(graph.args["engine"].string() == "default");
    CHECK(graph.args["operation_set"].string() == "TOSA.001000.1");
    CHECK(!graph.args.contains("timing"));
    CHECK(check_operators(written, graph) == "CONV2D CLAMP ADD MAX_POOL2D ");
    const auto joins = [&](const arrow& one) { return one.from->parent == &submit && one.to == &graph; };
    CHECK(std::count_if(written.arrows.begin(), written.arrows.end(), joins) == 1);
    ticks.insert({ticks_of(graph, "begin_ticks"), ticks_of(graph, "end_ticks")});
  }
  CHECK(ticks.size() == 2 * runs);
}

// The usual order validates what the emulation makes of the graph; this one validates the data-graph calls themselves.
TEST_CASE("the example without operators, with the validation layer above the emulation") {
  const trace written = run_example(
      {"--no-operators"},
      {"VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation:VK_LAYER_ML_Graph_Emulation:VK_LAYER_ML_Tensor_Emulation"});
  CHECK(written.in_category("data_graph").size() == runs);
}

TEST_CASE_FIXTURE(observer, "two segments and a shader in one buffer, with the operators read after the last run") {
  setenv("VMEL_GRAPH_PROFILING", "1", 1);
  example::graph_features features;
  const example::gpu gpu(features.device(true));
  vulkan::options options = keeping_results(vulkan::boundaries::shared);
  options.graph_operators = true;
  vulkan::tracer tracer(gpu.info(), options);
  const counter shader(gpu);
  example::segment first(gpu, tracer);
  example::segment second(gpu, tracer);
  for (example::segment* one : {&first, &second}) {
    one->create_pipeline("compile");
    one->create_session();
    one->update_descriptors();
  }
  const example::command_buffer commands(gpu);
  commands.begin();
  tracer.begin(commands.handle, gpu.queue_family, "segments");
  first.record(commands.handle, "first");
  shader.record(tracer, commands.handle, "between");
  second.record(commands.handle, "second");
  commands.end();
  for (int replay = 0; replay < 3; ++replay) {
    REQUIRE(submit(tracer, gpu.queue, {commands.handle}) == VK_SUCCESS);
    REQUIRE(vkQueueWaitIdle(gpu.queue) == VK_SUCCESS);
  }
  std::vector<vulkan::graph_operator> operators = first.traced.take_operators();
  for (const vulkan::graph_operator& one : second.traced.take_operators()) operators.push_back(one);
  CHECK(first.traced.take_operators().empty());
  tracer.collect(operators);

  const trace written = dump_trace();
  CHECK(shader.value() == 3);
  for (std::size_t replay = 0; replay < 3; ++replay) {
    const std::vector<const span*> parts = written.children(*written.named("segments").at(replay));
    REQUIRE(parts.size() == 3);
    CHECK(parts[1]->category == "gpu");
    for (const span* graph : {parts[0], parts[2]}) {
      CHECK(graph->args["transient_bytes"].integer() == first.session_bytes);
      CHECK(check_operators(written, *graph) == "CONV2D CLAMP ADD MAX_POOL2D ");
    }
  }
}

}  // namespace tickline::test
