#include "vulkan_launch.hpp"

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string_view>

namespace tickline::command {
namespace {

namespace fs = std::filesystem;

constexpr const char* layer_name = "VK_LAYER_TICKLINE_trace";

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

// Empty if there is none. The first place is the build tree's, and the second an installation's.
std::string find_manifest() {
  std::error_code ignored;
  const fs::path above_command = fs::read_symlink("/proc/self/exe", ignored).parent_path().parent_path();
  for (const char* folder : {"vulkan_layer", "share/vulkan/explicit_layer.d"}) {
    const fs::path manifest = above_command / folder / "VkLayer_tickline.json";
    if (manifest.is_absolute() && fs::exists(manifest, ignored)) return manifest.string();
  }
  return {};
}

std::string joined(const std::string& first, const std::string& second) {
  return first.empty() || second.empty() ? first + second : first + ':' + second;
}

}  // namespace

std::vector<std::pair<std::string, std::string>> vulkan_environment() {
  const std::string manifest = find_manifest();
  if (manifest.empty()) return {};
  // The loader ignores VK_ADD_LAYER_PATH where VK_LAYER_PATH is set.
  const char* path = std::getenv("VK_LAYER_PATH") != nullptr ? "VK_LAYER_PATH" : "VK_ADD_LAYER_PATH";
  // Ours goes on top, unless the user has placed it. Some loaders order layers as they find them.
  const std::string layers = variable("VK_INSTANCE_LAYERS");
  std::vector<std::pair<std::string, std::string>> changes;
  if (layers.find(layer_name) == std::string::npos) {
    changes = {{path, joined(manifest, variable(path))}, {"VK_INSTANCE_LAYERS", joined(layer_name, layers)}};
  } else {
    changes = {{path, joined(variable(path), manifest)}};
  }
  if (std::getenv("GGML_VK_DEBUG_MARKERS") == nullptr) changes.emplace_back("GGML_VK_DEBUG_MARKERS", "1");
  return changes;
}

void vulkan_watch::look_at(std::int64_t pid) {
  std::ifstream maps("/proc/" + std::to_string(pid) + "/maps");
  for (std::string line; std::getline(maps, line);) {
    const auto has = [&](std::string_view part) { return line.find(part) != std::string::npos; };
    loader_ |= has("/libvulkan.so");
    driver_ |= has("/libvulkan_") || has("/libnvidia-glvkspirv") || has("/amdvlk") || has("/libvk_swiftshader");
    layer_ |= has("/libVkLayer_tickline");
    ggml_ |= has("/libggml");
  }
}

std::string vulkan_watch::why_no_work() const {
  if (!loader_ && !driver_ && !layer_) return {};
  const std::string start = "the program loaded Vulkan, but no GPU work was traced: ";
  if (find_manifest().empty()) {
    return start + "the Vulkan layer was not built with this command. Install Vulkan-Headers and build again";
  }
  if (layer_ && ggml_) {
    return start + "ggml has probably fallen back to the CPU. Give llama.cpp -ngl 99, and set " +
           "GGML_VK_VISIBLE_DEVICES=0 if the device is a software one";
  }
  if (layer_) return start + "the layer was loaded and saw no work finish. The program may have fallen back to the CPU";
  for (const char* name : {"VK_DRIVER_FILES", "VK_ICD_FILENAMES"}) {
    if (driver_ && !variable(name).empty()) {
      return start + name + " is set, and ncnn for one then opens the driver itself, which skips every layer. " +
             "Choose the driver with VK_ADD_DRIVER_FILES and VK_LOADER_DRIVERS_SELECT instead";
    }
  }
  if (!loader_) return start + "it opened a driver without the Vulkan loader, which skips every layer";
  return start + "the layer was never loaded. Either the program made no Vulkan instance, or its loader refused " +
         "the layer; VK_LOADER_DEBUG=layer shows which";
}

}  // namespace tickline::command
