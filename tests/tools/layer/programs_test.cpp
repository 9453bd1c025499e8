// Other people's programs, unmodified, under `tickline run`.
#include <memory>
#include <regex>
#include <set>
#include <utility>

#include "traced_run.hpp"

namespace tickline::test {
namespace {

struct command_run {
  command_run(const texts& program, const texts& variables) {
    texts command{COMMAND, "run", "-o", "trace.json", "--"};
    command.insert(command.end(), program.begin(), program.end());
    result = run(command, {variables, folder.path()});
  }

  [[nodiscard]] trace recorded() const { return load_trace(folder / "trace.json"); }

  temporary_folder folder;
  run_result result;
};

std::set<std::string> matches(const std::string& text, const char* pattern) {
  const std::regex wanted(pattern);
  return {std::sregex_token_iterator(text.begin(), text.end(), wanted), {}};
}

std::set<std::string> checksums(const run_result& result) { return matches(result.out, "checksum \\w+|MD5=\\w+"); }

std::set<std::string> validation_messages(const run_result& result) {
  return matches(result.out + result.err, "(VUID|SYNC|UNASSIGNED)-[\\w.-]+");
}

// The loader prints the layers that it has stacked, from the top.
bool is_stacked(const std::string& log, const std::string& upper, const std::string& lower) {
  const std::size_t stack = log.find("vkCreateDevice layer callstack");
  return log.find(upper, stack) < log.find(lower, stack) && log.find(lower, stack) != std::string::npos;
}

// Returns the run with the validation layer below.
std::unique_ptr<command_run> check_unchanged(const texts& program, std::int64_t dispatches) {
  const texts common{"WGPU_BACKEND_TYPE=Vulkan", "VK_LOADER_DEBUG=layer"};
  texts variables = common;
  variables.push_back("VK_INSTANCE_LAYERS=" + validation_layer);
  const run_result alone = run(program, {variables, {}});
  REQUIRE(alone.exit_status == 0);
  REQUIRE(checksums(alone).size() == 1);

  variables.emplace_back("TICKLINE_VULKAN_READBACK=host");  // The other run has the results copied.
  auto below = std::make_unique<command_run>(program, variables);
  variables = layer_variables(validation::above);
  variables.insert(variables.end(), common.begin(), common.end());
  const command_run above(program, variables);
  CHECK(is_stacked(below->result.err, own_layer, validation_layer));
  CHECK(is_stacked(above.result.err, validation_layer, own_layer));

  for (const command_run* one : {&std::as_const(*below), &above}) {
    INFO(one->result.out);
    CHECK(one->result.exit_status == 0);
    CHECK(checksums(one->result) == checksums(alone));
    CHECK(validation_messages(one->result) == validation_messages(alone));
    CHECK_FALSE(contains(one->result.err, "tickline: Vulkan"));
    const trace recorded = one->recorded();
    CHECK(dispatch_count(recorded) == dispatches);
    CHECK(recorded.lost_events() == 0);
  }
  return below;
}

const texts ncnn{PYTHON, SCRIPTS "/ncnn_net.py"};

TEST_CASE("ncnn") {
  const auto traced = check_unchanged(ncnn, 15);
  const trace recorded = traced->recorded();
  int alone = 0;
  for (const span* one : recorded.in_category("gpu")) {
    if (!one->args.contains("shader")) continue;
    ++alone;
    CHECK(one->name == "shader_" + one->args["shader"].string());
    CHECK(one->args.contains("constants"));
    CHECK(one->args.contains("local_size"));
    CHECK(contains(traced->result.err, one->name));
  }
  CHECK(alone == 15);
}

TEST_CASE("wgpu") {
  const trace recorded = check_unchanged({PYTHON, SCRIPTS "/wgpu_passes.py"}, 7)->recorded();
  CHECK(recorded.named("add_one").size() == 5);
  REQUIRE(recorded.named("triple").size() == 2);
  CHECK(recorded.named("triple")[0]->args["groups"].string() == "8x1x1");
  CHECK(recorded.named("triple")[0]->args["local_size"].string() == "32x1x1");
}

TEST_CASE("ffmpeg") {
  const trace recorded =
      check_unchanged({"ffmpeg", "-nostdin", "-init_hw_device", "vulkan=v:0", "-filter_hw_device", "v", "-f", "lavfi",
                       "-i", "testsrc=s=128x128:r=5:d=1", "-vf",
                       "format=rgba,hwupload,avgblur_vulkan,hwdownload,format=rgba", "-f", "md5", "-"},
                      10)
          ->recorded();
  CHECK(recorded.named("vkQueueSubmit").size() == 20);
}

TEST_CASE("a program that skips the loader is told why nothing was traced") {
  const command_run skipping(ncnn, {"VK_DRIVER_FILES=" LAVAPIPE});
  CHECK(skipping.result.exit_status == 0);  // The trace has its threads' states.
  CHECK(contains(skipping.result.err, "no GPU work was traced: VK_DRIVER_FILES is set"));
  CHECK_FALSE(contains(command_run({"sleep", "0.1"}, {}).result.err, "Vulkan"));
}

TEST_CASE("run names ggml's pipelines, unless the user has decided") {
  const texts show{"sh", "-c", "echo $GGML_VK_DEBUG_MARKERS $VK_INSTANCE_LAYERS"};
  CHECK(command_run(show, {}).result.out == "1 " + own_layer + '\n');
  CHECK(command_run(show, {"GGML_VK_DEBUG_MARKERS=0", "VK_INSTANCE_LAYERS=mine"}).result.out ==
        "0 " + own_layer + ":mine\n");
}

TEST_CASE("a loader that lacks VK_ADD_LAYER_PATH finds the layer too") {
  CHECK(dispatch_count(command_run({"env", "-u", "VK_ADD_LAYER_PATH", PLAIN_PROGRAM, "replay"}, {}).recorded()) == 6);
}

TEST_CASE("an installed command finds its layer, also after a move") {
  const temporary_folder folder;
  REQUIRE(run({CMAKE, "--install", BUILD, "--prefix", folder / "installed"}).exit_status == 0);
  std::filesystem::rename(folder / "installed", folder / "moved here");
  const texts command{folder / "moved here/bin/tickline", "run", "-o", "trace.json", "--", PLAIN_PROGRAM, "replay"};
  REQUIRE(run(command, {{}, folder.path()}).exit_status == 0);
  CHECK(dispatch_count(load_trace(folder / "trace.json")) == 6);
}

TEST_CASE("a program that is killed in a long dispatch shows what was pending, and its wait") {
  const command_run killed({PLAIN_PROGRAM, "endless"}, {"LP_NUM_THREADS=1"});
  CHECK(killed.result.exit_status == 128 + 9);
  const trace recorded = killed.recorded();
  CHECK(work_paths(recorded) == texts{"a"});
  CHECK(recorded.only("pending: the long one").unfinished());
  const auto waits = recorded.named("vkWaitForFences");
  REQUIRE(waits.size() == 2);
  CHECK(waits[1]->unfinished());
}

}  // namespace
}  // namespace tickline::test
