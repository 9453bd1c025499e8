// Runs a program under the layer and the validation layer, and reads its trace.
#pragma once

#include <doctest/doctest.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <support/process.hpp>
#include <support/trace.hpp>

namespace tickline::test {

using texts = std::vector<std::string>;

inline const std::string own_layer = "VK_LAYER_TICKLINE_trace";
inline const std::string validation_layer = "VK_LAYER_KHRONOS_validation";
inline const std::string layer_folder = std::filesystem::path(LAYER).parent_path();
inline const std::string validation_folder = "/usr/share/vulkan/explicit_layer.d";

enum class validation { below, above };

// Some loaders order layers as they find them, and others as they are listed.
inline texts layer_variables(validation where) {
  const bool below = where == validation::below;
  return {"VK_LAYER_PATH=" + (below ? layer_folder + ':' + validation_folder : validation_folder + ':' + layer_folder),
          "VK_INSTANCE_LAYERS=" + (below ? own_layer + ':' + validation_layer : validation_layer + ':' + own_layer)};
}

struct traced_run {
  traced_run(texts command, texts variables, validation where) {
    for (const std::string& one : layer_variables(where)) variables.push_back(one);
    variables.push_back("TICKLINE_OUTPUT=" + folder / "trace.json");
    result = run(std::move(command), {variables, folder.path()});
    INFO(result.out, result.err);
    REQUIRE(result.exit_status == 0);
    recorded = load_trace(folder / "trace.json");
    CHECK(recorded.lost_events() == 0);
  }

  temporary_folder folder;
  run_result result;
  trace recorded;
};

/// The paths of the spans within batches, in time order.
inline texts work_paths(const trace& recorded) {
  std::vector<const span*> spans = recorded.in_category("gpu");
  std::stable_sort(spans.begin(), spans.end(),
                   [](auto* left, auto* right) { return left->begin_ns < right->begin_ns; });
  texts paths;
  for (const span* one : spans) {
    if (one->parent != nullptr) paths.push_back(one->path().substr(one->path().find('/') + 1));
  }
  return paths;
}

inline std::int64_t dispatch_count(const trace& recorded) {
  std::int64_t count = 0;
  for (const span* one : recorded.in_category("gpu")) {
    if (one->args.contains("dispatches")) count += one->args["dispatches"].integer();
  }
  return count;
}

}  // namespace tickline::test
