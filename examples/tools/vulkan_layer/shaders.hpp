// A device's pipelines, and the names and sizes that their dispatches get.
#pragma once

#include <set>
#include <tickline/vulkan.hpp>
#include <tuple>

#include "gaps.hpp"
#include "settings.hpp"
#include "spirv.hpp"
#include "statistic_names.hpp"

namespace tickline::layer {

/// Lives as long as its device, so a command buffer may point to it whatever becomes of the pipeline.
struct shader {
  bool operator<(const shader& other) const {
    return std::tie(name, hash, constants, local_size, has_statistics, is_foreign) <
           std::tie(other.name, other.hash, other.constants, other.local_size, other.has_statistics, other.is_foreign);
  }

  std::string name;
  std::string hash;
  std::string constants;
  sizes local_size{};
  bool named_by_file = false;
  shader_interface interface;
  bool has_statistics = false;
  bool is_foreign = false;              // It is a data graph that may run on an engine foreign to Vulkan.
  std::vector<detail::slot> arguments;  // the hash, the constants and the statistics, packed for its spans
};

struct shader_stage {
  VkShaderModule module = VK_NULL_HANDLE;
  const VkShaderModuleCreateInfo* code = nullptr;  // in place of a module
  const char* entry = nullptr;
  const VkSpecializationInfo* constants = nullptr;
  bool is_graph = false;
  const char* name = nullptr;  // one that is chained to the stage
  bool is_foreign = false;
};

class shaders {
 public:
  void add_module(VkShaderModule handle, const VkShaderModuleCreateInfo& info) {
    modules_.emplace(handle, named_module{{info.pCode, info.codeSize}, {}});
  }
  void remove_module(VkShaderModule handle) { modules_.take(handle); }

  void name_module(std::uint64_t handle, const char* name) {
    const std::lock_guard lock(mutex_);
    if (named_module* found = modules_.find(handle)) found->name = name;
  }

  /// What a pipeline of this stage is called, until it is given a name.
  shader describe(const shader_stage& stage) {
    std::optional<named_module> own;
    if (stage.code != nullptr) own.emplace(named_module{{stage.code->pCode, stage.code->codeSize}, {}});
    const named_module* source = own ? &*own : modules_.find(stage.module);
    const std::string_view entry = stage.entry != nullptr ? stage.entry : "main";
    shader made;
    made.is_foreign = stage.is_foreign;
    if (entry != "main") made.name = entry;
    const auto local_size = source != nullptr ? source->spirv.local_size(entry, stage.constants) : std::nullopt;
    if (!local_size && !stage.is_graph) count_gap(gap::spirv);
    made.local_size = local_size.value_or(sizes{});

    const std::lock_guard lock(mutex_);
    if (source != nullptr) add_module_facts(made, *source, stage);
    if (made.name.empty()) made.name = unknown().name;
    return made;
  }

  /// Of the driver's statistics, which may be null, each span gets only the few that all drivers have.
  void add_pipeline(VkPipeline handle, shader described, const vulkan::pipeline_description& statistics) {
    detail::gpu::pipeline_facts common;
    if (!described.hash.empty()) common.add("shader", described.hash);
    if (!described.constants.empty()) common.add("constants", described.constants);
    if (statistics != nullptr) {
      for (const auto& [name, value] : statistics->facts) {
        if (const auto place = common_statistic(name)) common.add(std::string(common_statistics[*place]), value);
      }
    }
    detail::argument_list packed;
    common.add_to(packed);
    described.has_statistics = statistics != nullptr;
    described.arguments.assign(packed.packed().data, packed.packed().data + packed.packed().count);
    const std::lock_guard lock(mutex_);
    pipelines_.emplace(handle, &*all_.insert(std::move(described)).first);
  }

  void remove_pipeline(VkPipeline handle) { pipelines_.take(handle); }

  void name_pipeline(std::uint64_t handle, const char* name) {
    std::atomic<const shader*>* current = pipelines_.find(handle);
    if (current == nullptr || *name == 0) return;
    shader renamed = *current->load(std::memory_order_acquire);
    if (renamed.named_by_file) return;
    renamed.name = name;
    const std::lock_guard lock(mutex_);
    current->store(&*all_.insert(std::move(renamed)).first, std::memory_order_release);
  }

  [[nodiscard]] const shader& of(VkPipeline handle) const {
    const std::atomic<const shader*>* found = pipelines_.find(handle);
    return found != nullptr ? *found->load(std::memory_order_acquire) : unknown();
  }

  static const shader& unknown() {
    struct unknown_shader : shader {
      unknown_shader() { name = "unknown shader"; }
    };
    return lasting<unknown_shader>();
  }

 private:
  struct named_module {
    spirv_module spirv;
    std::string name;
  };

  void add_module_facts(shader& made, const named_module& source, const shader_stage& stage) const {
    char digits[9];
    std::snprintf(digits, sizeof digits, "%08x", source.spirv.hash);
    made.hash = digits;
    made.interface = source.spirv.interface;
    made.constants = source.spirv.constants_text(stage.constants);

    const auto found = listed_.by_hash.find(source.spirv.hash);
    made.named_by_file = found != listed_.by_hash.end();
    const std::string given_name = stage.name != nullptr ? stage.name : source.name;
    const std::string& module_name = made.named_by_file ? found->second : given_name;
    // One module may hold many entry points, so its name alone would not tell them apart.
    if (!module_name.empty()) made.name = made.name.empty() ? module_name : module_name + ": " + made.name;
    if (made.name.empty()) made.name = (stage.is_graph ? "graph_" : "shader_") + made.hash;
  }

  const shader_names listed_ = read_names();
  handle_table<named_module> modules_;
  handle_table<std::atomic<const shader*>> pipelines_;
  std::mutex mutex_;
  std::set<shader> all_;
};

}  // namespace tickline::layer
