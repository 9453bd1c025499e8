// The layer under plain_program.cpp, which fails on any message of the validation layer.
#include <vulkan_layer/spirv.hpp>

#include "increment_spirv.h"
#include "traced_run.hpp"

namespace tickline::test {
namespace {

traced_run scenario(const char* name, const texts& variables = {}, validation where = validation::below) {
  texts all = variables;
  all.emplace_back("TICKLINE_VULKAN_READBACK=host");  // as on a GPU
  return {{PLAIN_PROGRAM, name}, all, where};
}

std::string increment_hash() {
  char digits[9];
  std::snprintf(digits, sizeof digits, "%08x", layer::crc32(increment_spirv, sizeof increment_spirv));
  return digits;
}

const std::string& ticks(const span& one, const char* edge) { return one.args[edge].literal; }

TEST_CASE("a Vulkan 1.0 program's replays each give spans, on a calibrated clock") {
  const auto traced = scenario("replay");
  CHECK(traced.result.out == "sum 1152\n");
  const auto dispatches = traced.recorded.named("shader_" + increment_hash());
  REQUIRE(dispatches.size() == 6);
  CHECK(dispatches[0]->args["groups"].string() == "4x1x1");
  CHECK(dispatches[1]->args["groups"].string() == "2x1x1");
  CHECK(dispatches[0]->args["local_size"].string() == "64x1x1");
  CHECK(ticks(*dispatches[0], "end_ticks") == ticks(*dispatches[1], "begin_ticks"));
  CHECK(dispatches[0]->parent->args["clock"].string() == "calibrated");

  REQUIRE(traced.recorded.arrows.size() == 3);
  CHECK(traced.recorded.arrows[0].from->name == "vkQueueSubmit");
  CHECK(traced.recorded.arrows[0].to == dispatches[0]->parent);
  CHECK(traced.recorded.only("vkDeviceWaitIdle").category == "wait");
  CHECK(traced.recorded.named("vkCreateComputePipelines").size() == 3);

  std::vector<std::int64_t> heap_bytes;
  for (const json* sample : traced.recorded.with_phase("C")) {
    if (contains((*sample)["name"].string(), "heap 0 (device)"))
      heap_bytes.push_back((*sample)["args"].items[0].integer());
  }
  CHECK(heap_bytes == std::vector<std::int64_t>{1024, 2048, 3072, 2048, 1024, 0});
}

TEST_CASE("debug names name shaders, batches and queues, and constants give the local size") {
  const auto traced = scenario("names");
  CHECK(work_paths(traced.recorded) == texts{"named \"late\"", "shader_" + increment_hash(), "sized"});
  const span& sized = traced.recorded.only("sized");
  CHECK(sized.args["local_size"].string() == "16x2x1");
  CHECK(sized.args["constants"].string() == "0=16 1=2 2=-4 3=-0.5");
  CHECK(sized.parent->name == "frame");
  CHECK(traced.recorded.track_name(sized) == "main queue");
}

TEST_CASE("a file of names wins over debug names, and its faults are told") {
  const temporary_folder folder;
  write_file(folder / "names", "what\r\n" + increment_hash() + ",add one\r\n");
  const auto traced = scenario("names", {"TICKLINE_VULKAN_NAMES=" + folder / "names"});
  CHECK(work_paths(traced.recorded) == texts{"add one", "add one", "sized"});
  CHECK(contains(traced.result.err, "line 1 is not a hexadecimal hash and a name"));

  const auto without = scenario("overlap", {"TICKLINE_VULKAN_NAMES=" + folder / "none", "TICKLINE_VULKAN_LEVEL=most"});
  CHECK(contains(without.result.err, "none: No such file"));
  CHECK(contains(without.result.err, "TICKLINE_VULKAN_LEVEL is \"most\""));
  CHECK(work_paths(without.recorded) == texts{"a + b + c"});
}

TEST_CASE("dispatches that may overlap share a span, and get no timestamp") {
  const auto traced = scenario("overlap");
  CHECK(traced.result.out == "sum 448\n");
  const span& shared = traced.recorded.only("a + b + c");
  CHECK(shared.args["dispatches"].integer() == 3);
  CHECK(shared.args["listing"].string() == "a 4x1x1 of 64x1x1, b 2x1x1 of 64x1x1, c 1x1x1 of 64x1x1");
  CHECK(ticks(shared, "begin_ticks") == ticks(*shared.parent, "begin_ticks"));
  CHECK(ticks(shared, "end_ticks") == ticks(*shared.parent, "end_ticks"));
  CHECK(contains(traced.recorded.other_data["Vulkan layer level"].string(), "sampled:"));
}

TEST_CASE("the level chooses between each dispatch, none and no GPU work") {
  const std::map<std::string, texts> expected{{"dispatch", {"a", "b", "c"}}, {"batch", {}}, {"off", {}}};
  for (const auto& [level, paths] : expected) {
    const auto traced = scenario("overlap", {"TICKLINE_VULKAN_LEVEL=" + level});
    CHECK(work_paths(traced.recorded) == paths);
    CHECK(traced.recorded.named("batch").size() == (level == "off" ? 0 : 1));
    CHECK(contains(traced.recorded.other_data["Vulkan layer level"].string(), level + ':'));
  }
}

void check_in_sequence(const trace& recorded) {
  for (const span* one : recorded.in_category("gpu")) CHECK_FALSE(contains(recorded.track_name(*one), "overlap"));
}

TEST_CASE("the buffers of one submission get a span each") {
  const auto traced = scenario("several_buffers");
  CHECK(work_paths(traced.recorded) == texts{"a", "b", "c", "a", "b", "c"});
  check_in_sequence(traced.recorded);
}

TEST_CASE("copies and fills have their bytes, and an indirect dispatch its shader") {
  const auto traced = scenario("transfers");
  CHECK(traced.recorded.only("vkCmdFillBuffer").args["bytes"].integer() == 1000);
  const span& copies = traced.recorded.only("vkCmdCopyBuffer + vkCmdUpdateBuffer");
  CHECK(copies.args["bytes"].integer() == 140);
  CHECK(copies.args["commands"].integer() == 2);
  CHECK(copies.args["listing"].string() == "vkCmdCopyBuffer 128 B, vkCmdUpdateBuffer 12 B");
  CHECK(traced.recorded.only("a").args["local_size"].string() == "64x1x1");
  CHECK_FALSE(traced.recorded.only("a").args.contains("groups"));
}

TEST_CASE("labels hold their commands, and add no timestamp") {
  const auto traced = scenario("labels");
  CHECK(work_paths(traced.recorded) == texts{"network", "network/first", "network/first/a", "network/first/b",
                                             "network/second", "network/second/a", "network/b + c"});
  CHECK(traced.recorded.only("b + c").args["labels"].string() == "left, right");
  CHECK(ticks(traced.recorded.only("first"), "end_ticks") == ticks(traced.recorded.only("b"), "end_ticks"));
  CHECK(ticks(traced.recorded.only("second"), "begin_ticks") == ticks(traced.recorded.only("b"), "end_ticks"));
  CHECK(traced.recorded.only("vkQueueSubmit").path() == "token/vkQueueSubmit");
  CHECK(traced.recorded.with_phase("i", "queue label").size() == 2000);
}

TEST_CASE("a secondary buffer is timed inside, unless it may run twice") {
  const auto traced = scenario("secondaries");
  CHECK(traced.result.out == "sum 384\n");
  CHECK(work_paths(traced.recorded) == texts{"a", "b", "b", "c"});
  CHECK(dispatch_count(traced.recorded) == 5);
  check_in_sequence(traced.recorded);
}

TEST_CASE("a render pass is one span, also where it crosses buffers") {
  const auto traced = scenario("render_passes");
  CHECK(traced.result.out == "sum 192\n");
  CHECK(work_paths(traced.recorded) == texts{"render pass", "a", "render pass", "b", "render pass", "c"});
  CHECK(ticks(*traced.recorded.named("render pass")[1], "begin_ticks") ==
        ticks(traced.recorded.only("a"), "end_ticks"));
  check_in_sequence(traced.recorded);
}

TEST_CASE("a buffer that runs twice within suspended passes stays in one batch") {
  CHECK(scenario("suspended_twice").recorded.named("batch").size() == 1);
}

TEST_CASE("commands that no timestamp parts from a suspended pass share its span") {
  const auto traced = scenario("suspended_after_work");
  CHECK(work_paths(traced.recorded) == texts(3, "a + render pass + b"));
  for (const span* one : traced.recorded.named("a + render pass + b")) {
    CHECK(one->args["dispatches"].integer() == 2);
    CHECK(one->args["listing"].string() == "a 1x1x1 of 64x1x1, render pass, b 1x1x1 of 64x1x1");
  }
}

TEST_CASE("threads that only compile share a track, and the program finds no function that it did not enable") {
  const auto traced = scenario("compiling_threads");
  CHECK(traced.result.out == "sum 448\n");
  const auto creations = traced.recorded.named("vkCreateComputePipelines");
  REQUIRE(creations.size() == 6);
  CHECK(std::count_if(creations.begin(), creations.end(),
                      [&](const span* one) { return traced.recorded.track_name(*one) == "pipeline creation"; }) == 3);
}

TEST_CASE("host query reset is switched on in a copy of the program's features, or else the results are copied") {
  for (const std::string name : {"known_chain", "unknown_chain"}) {
    const auto traced = scenario(name.c_str());
    const span& work = traced.recorded.only("a + b + c");
    CHECK((ticks(work, "end_ticks") == ticks(*work.parent, "end_ticks")) == (name == "known_chain"));
  }
}

TEST_CASE("a name that is chained to a stage names its shader") {
  CHECK(scenario("names", {"CHAINED_NAME=1"}).recorded.named("chained").size() == 1);
}

TEST_CASE("polls that follow each other are one span, and end a step") {
  const traced_run traced({PLAIN_PROGRAM, "polls"}, {}, validation::below);
  const std::size_t waits = traced.recorded.named("vkGetFenceStatus").size();
  CHECK((waits >= 1 && waits <= 5));  // A thread that is held up between its last two polls gets none.
  CHECK(traced.recorded.named("step").size() == 5);
}

TEST_CASE("a batch has the name that its buffer has when it is submitted") {
  const auto traced = scenario("renames");
  texts names;
  for (const span* one : traced.recorded.named("a")) names.push_back(one->parent->name);
  CHECK(names == texts{"shadow", "batch", "upload", "replay"});
}

TEST_CASE("device masks on a single device cost no span") {
  CHECK(dispatch_count(scenario("device_masks").recorded) == 2);
}

TEST_CASE("threads record at once") {
  const auto traced = scenario("threads");
  CHECK(traced.result.out == "sum 19200\n");
  CHECK(dispatch_count(traced.recorded) == 300);
}

TEST_CASE("one instance after another share a trace, with the validation layer above") {
  const traced_run traced({PLAIN_PROGRAM, "replay", "names", "transfers", "labels", "secondaries"}, {},
                          validation::above);
  CHECK(dispatch_count(traced.recorded) == 6 + 3 + 1 + 5 + 5);
}

TEST_CASE("a program with a tracer of its own has nothing timed twice") {
  const temporary_folder folder;
  REQUIRE(run({VULKAN_COMPUTE}, {{"TICKLINE_OUTPUT=" + folder / "alone.json"}, folder.path()}).exit_status == 0);
  const trace alone = load_trace(folder / "alone.json");
  const traced_run both({VULKAN_COMPUTE}, {}, validation::below);
  REQUIRE_FALSE(work_paths(alone).empty());
  CHECK(work_paths(both.recorded) == work_paths(alone));
  CHECK(both.recorded.in_category("gpu").size() == alone.in_category("gpu").size());
  CHECK(both.recorded.named("vkQueueSubmit").size() == alone.named("vkQueueSubmit").size());
  CHECK_FALSE(both.recorded.named("vkCreateComputePipelines").empty());
}

TEST_CASE("a program with a tracer of its own keeps its report") {
  for (const std::string name : {"", "upload", "late"}) {
    CAPTURE(name);
    const traced_run traced({OWN_TRACER, name}, {"TICKLINE_VULKAN_REPORT=report.json"}, validation::below);
    CHECK(contains(read_file(traced.folder / "report.json"), "the program's batch"));
    CHECK_FALSE(contains(traced.result.err, "no report"));
    CHECK(traced.recorded.named("batch").size() == (name == "upload" ? 1 : 0));
  }
}

TEST_CASE("a submit that only waits or signals counts for the next batch") {
  const auto traced = scenario("bare_semaphores");
  CHECK(contains(traced.recorded.only("batch").args["waited_for"].string(), "from main queue"));
  CHECK(traced.recorded.named("vkQueueSubmit").size() == 3);
}

TEST_CASE("a write or a copy that rolls over into later bindings gives each its own range") {
  const auto traced = scenario("rolled_over");
  REQUIRE(traced.recorded.named("product").size() == 2);
  for (const span* one : traced.recorded.named("product")) {
    CHECK(one->args["bound_bytes"].integer() == 320);
    CHECK(one->args["bound_ranges"].items.size() == 3);
  }
}

}  // namespace
}  // namespace tickline::test
