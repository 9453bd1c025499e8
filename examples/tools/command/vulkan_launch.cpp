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
  for (const char* folder : {"vulkan_layer/share/vulkan/explicit_layer.d", "share/vulkan/explicit_layer.d"}) {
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
  // A folder that the loader also finds among the data folders counts once, but a file would count twice.
  const std::string place =
      std::getenv("VK_LAYER_PATH") != nullptr ? manifest : fs::path(manifest).parent_path().string();
  // Ours goes on top, unless the user has placed it. Some loaders order layers as they find them.
  const std::string layers = variable("VK_INSTANCE_LAYERS");
  std::vector<std::pair<std::string, std::string>> changes;
  if (layers.find(layer_name) == std::string::npos) {
    changes = {{path, joined(place, variable(path))}, {"VK_INSTANCE_LAYERS", joined(layer_name, layers)}};
  } else {
    changes = {{path, joined(variable(path), place)}};
  }
  // Loaders before 1.3.207, as in Ubuntu 22.04, lack VK_ADD_LAYER_PATH. All search the data folders.
  const fs::path share = fs::path(manifest).parent_path().parent_path().parent_path();
  const std::string data_folders = variable("XDG_DATA_DIRS");
  changes.emplace_back("XDG_DATA_DIRS",
                       joined(data_folders.empty() ? "/usr/local/share:/usr/share" : data_folders, share.string()));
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
  std::ifstream arguments("/proc/" + std::to_string(pid) + "/cmdline");
  for (std::string option, next; ggml_ && std::getline(arguments, next, '\0'); option = next) {
    const bool counts_layers = option == "-ngl" || option == "--gpu-layers" || option == "--n-gpu-layers";
    wants_cpu_ |= (counts_layers && next == "0") || ((option == "-dev" || option == "--device") && next == "none");
  }
}

std::string vulkan_watch::why_no_work() const {
  if ((!loader_ && !driver_ && !layer_) || wants_cpu_) return {};
  const std::string start = "the program loaded Vulkan, but no GPU work was traced: ";
  if (find_manifest().empty()) {
    return start + "the Vulkan layer was not built with this command. Install Vulkan-Headers and build again";
  }
  if (layer_ && ggml_) {
    return start + "ggml ran on the CPU. It uses a software device only under GGML_VK_VISIBLE_DEVICES=0";
  }
  if (layer_) return start + "the layer was loaded, and saw no work finish";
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
