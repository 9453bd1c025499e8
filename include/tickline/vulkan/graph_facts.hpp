// What a driver tells about a data graph. Empty with Vulkan headers that predate VK_ARM_data_graph.
#pragma once

#include <charconv>
#include <tickline/vulkan/dispatch_details.hpp>

#ifdef VK_ARM_data_graph
namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu {

using graph_engine = VkPhysicalDeviceDataGraphProcessingEngineARM;

// What a pipeline's create info says of where it runs. With no engines nothing is known, and any may run it.
struct graph_target {
  graph_target() = default;

  explicit graph_target(const VkDataGraphPipelineCreateInfoARM& create)
      : engines{{VK_PHYSICAL_DEVICE_DATA_GRAPH_PROCESSING_ENGINE_TYPE_DEFAULT_ARM, VK_FALSE}},
        from_spirv(find_in_chain<VkBaseInStructure>(
                       create.pNext, VK_STRUCTURE_TYPE_DATA_GRAPH_PIPELINE_SHADER_MODULE_CREATE_INFO_ARM) != nullptr) {
    if (const auto* chosen = find_in_chain<VkDataGraphProcessingEngineCreateInfoARM>(
            create.pNext, VK_STRUCTURE_TYPE_DATA_GRAPH_PROCESSING_ENGINE_CREATE_INFO_ARM)) {
      engines.assign(chosen->pProcessingEngines, chosen->pProcessingEngines + chosen->processingEngineCount);
    }
  }

  [[nodiscard]] bool can_use(const VkQueueFamilyDataGraphPropertiesARM& offer) const {
    const auto is_offered = [&](const graph_engine& one) {
      return one.type == offer.engine.type && one.isForeign == offer.engine.isForeign;
    };
    const bool takes_spirv = offer.operation.operationType ==
                             VK_PHYSICAL_DEVICE_DATA_GRAPH_OPERATION_TYPE_SPIRV_EXTENDED_INSTRUCTION_SET_ARM;
    return (engines.empty() || std::any_of(engines.begin(), engines.end(), is_offered)) && (takes_spirv || !from_spirv);
  }

  std::vector<graph_engine> engines;
  bool from_spirv = false;
};

// By number, because the first headers with the extension lack Qualcomm's names.
inline std::string engine_name(const graph_engine& engine) {
  const auto type = static_cast<std::uint32_t>(engine.type);
  if (type == 1000629000 || type == 1000629001) return type == 1000629000 ? "neural" : "compute";
  return type == 0 ? "default" : "type " + std::to_string(type);
}

inline void append_once(std::string& list, const std::string& item) {
  if ((", " + list + ", ").find(", " + item + ", ") == std::string::npos)
    list.append(list.empty() ? "" : ", ").append(item);
}

class graph_queries {
 public:
  graph_queries(const vulkan::device_info& info, problems& told) : info_(info), problems_(told) {}

  pipeline_facts describe(const graph_target& target, std::uint32_t family, VkDataGraphPipelineSessionARM session) {
    pipeline_facts facts;
    facts.is_graph = true;
    add_engines(facts, target, family);
    add_memory(facts, session);
    return facts;
  }

  // Empty if the pipeline has no such property.
  std::string text_property(VkPipeline pipeline, std::uint32_t property) {
    const PFN_vkGetDataGraphPipelineAvailablePropertiesARM get_available =
        device_function(info_, "vkGetDataGraphPipelineAvailablePropertiesARM");
    const PFN_vkGetDataGraphPipelinePropertiesARM get = device_function(info_, "vkGetDataGraphPipelinePropertiesARM");
    const VkDataGraphPipelineInfoARM info{VK_STRUCTURE_TYPE_DATA_GRAPH_PIPELINE_INFO_ARM, nullptr, pipeline};
    auto query = structure<VkDataGraphPipelinePropertyQueryResultARM>(
        VK_STRUCTURE_TYPE_DATA_GRAPH_PIPELINE_PROPERTY_QUERY_RESULT_ARM);
    query.property = static_cast<VkDataGraphPipelinePropertyARM>(property);

    std::vector<VkDataGraphPipelinePropertyARM> available;
    if (!answered(get != nullptr && enumerate(available, {}, get_available, info_.device, &info), "properties") ||
        std::count(available.begin(), available.end(), query.property) == 0 ||
        !answered(get(info_.device, &info, 1, &query) >= VK_SUCCESS, "properties")) {
      return {};
    }
    std::string value(query.dataSize, '\0');
    query.pData = value.data();
    const bool read = answered(get(info_.device, &info, 1, &query) >= VK_SUCCESS, "properties");
    value.resize(read && query.isText != VK_FALSE ? smaller(value.find('\0'), value.size()) : 0);
    return value;
  }

 private:
  bool answered(bool worked, const char* what) {
    if (!worked) {
      problems_.tell(problem::graph_query, "the driver did not tell a data graph's ", what,
                     "; the graph is timed without them");
    }
    return worked;
  }

  void add_engines(pipeline_facts& facts, const graph_target& target, std::uint32_t family) {
    const PFN_vkGetPhysicalDeviceQueueFamilyDataGraphPropertiesARM get_offers =
        instance_function(info_, "vkGetPhysicalDeviceQueueFamilyDataGraphPropertiesARM");
    const auto blank =
        structure<VkQueueFamilyDataGraphPropertiesARM>(VK_STRUCTURE_TYPE_QUEUE_FAMILY_DATA_GRAPH_PROPERTIES_ARM);
    std::vector<VkQueueFamilyDataGraphPropertiesARM> offers;
    answered(enumerate(offers, blank, get_offers, info_.physical_device, family), "engines");

    std::vector<graph_engine> engines = target.engines;
    std::string operation_sets;
    for (const VkQueueFamilyDataGraphPropertiesARM& offer : offers) {
      if (!target.can_use(offer)) continue;
      engines.push_back(offer.engine);
      append_once(operation_sets, offer.operation.name);
    }
    std::string names;
    bool foreign = false;
    for (const graph_engine& engine : engines) {
      append_once(names, engine_name(engine));
      foreign |= engine.isForeign != VK_FALSE;
    }
    if (!engines.empty()) {
      facts.add("engine", names);
      facts.add("foreign_engine", foreign);
    }
    // Vulkan promises nothing about timestamps around a foreign engine.
    if (foreign || engines.empty()) {
      facts.timing = foreign ? "unverified: foreign engine" : "unverified: unknown engine";
      facts.add("timing", facts.timing);
    }
    if (!operation_sets.empty()) facts.add("operation_set", operation_sets);
  }

  void add_memory(pipeline_facts& facts, VkDataGraphPipelineSessionARM session) {
    const PFN_vkGetDataGraphPipelineSessionBindPointRequirementsARM get_points =
        device_function(info_, "vkGetDataGraphPipelineSessionBindPointRequirementsARM");
    const PFN_vkGetDataGraphPipelineSessionMemoryRequirementsARM get_needs =
        device_function(info_, "vkGetDataGraphPipelineSessionMemoryRequirementsARM");
    const VkDataGraphPipelineSessionBindPointRequirementsInfoARM whole{
        VK_STRUCTURE_TYPE_DATA_GRAPH_PIPELINE_SESSION_BIND_POINT_REQUIREMENTS_INFO_ARM, nullptr, session};
    const auto blank = structure<VkDataGraphPipelineSessionBindPointRequirementARM>(
        VK_STRUCTURE_TYPE_DATA_GRAPH_PIPELINE_SESSION_BIND_POINT_REQUIREMENT_ARM);
    std::vector<VkDataGraphPipelineSessionBindPointRequirementARM> points;
    answered(get_needs != nullptr && enumerate(points, blank, get_points, info_.device, &whole), "memory needs");

    for (const VkDataGraphPipelineSessionBindPointRequirementARM& point : points) {
      if (point.bindPointType != VK_DATA_GRAPH_PIPELINE_SESSION_BIND_POINT_TYPE_MEMORY_ARM) continue;
      std::uint64_t bytes = 0;
      for (std::uint32_t index = 0; index < point.numObjects; ++index) {
        const VkDataGraphPipelineSessionMemoryRequirementsInfoARM object{
            VK_STRUCTURE_TYPE_DATA_GRAPH_PIPELINE_SESSION_MEMORY_REQUIREMENTS_INFO_ARM, nullptr, session,
            point.bindPoint, index};
        auto needs = structure<VkMemoryRequirements2>(VK_STRUCTURE_TYPE_MEMORY_REQUIREMENTS_2);
        get_needs(info_.device, &object, &needs);
        bytes += needs.memoryRequirements.size;
      }
      const bool transient = point.bindPoint == VK_DATA_GRAPH_PIPELINE_SESSION_BIND_POINT_TRANSIENT_ARM;
      const std::string name = transient ? "transient" : "bind_point_" + std::to_string(point.bindPoint);
      facts.add(name + "_bytes", bytes);
    }
  }

  const vulkan::device_info& info_;
  problems& problems_;
};

// The pipeline property in which Arm's emulation layer gives each operator's ticks, as JSON.
constexpr std::uint32_t emulation_profile_property = 0x7ffffffe;

// Each sample is a flat object with an "operator_name", and then the ticks. The summary after them has no ticks.
inline std::vector<vulkan::graph_operator> parse_emulation_profile(std::string_view json) {
  const auto skip_past = [&json](std::string_view key) {
    const std::size_t found = json.find(key);
    json.remove_prefix(found == std::string_view::npos ? json.size() : found + key.size());
    json.remove_prefix(smaller(json.find_first_not_of(": \t\r\n"), json.size()));
    return !json.empty();
  };
  const auto read_ticks = [&](std::string_view key, std::uint64_t& ticks) {
    return skip_past(key) && std::from_chars(json.data(), json.data() + json.size(), ticks).ec == std::errc{};
  };
  std::vector<vulkan::graph_operator> operators;
  while (skip_past("\"operator_name\"")) {
    vulkan::graph_operator one;
    for (std::size_t index = 1; index + 1 < json.size() && json[index] != '"'; ++index) {
      const bool escapes = json[index] == '\\' && (json[index + 1] == '"' || json[index + 1] == '\\');
      one.name += json[escapes ? ++index : index];
    }
    if (read_ticks("\"cycle_count_before\"", one.begin_ticks) && read_ticks("\"cycle_count_after\"", one.end_ticks))
      operators.push_back(std::move(one));
  }
  return operators;
}

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu
#endif
