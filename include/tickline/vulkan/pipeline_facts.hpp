// What a driver tells about a pipeline, kept as span arguments.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <tickline/vulkan/device.hpp>
#include <utility>
#include <variant>
#include <vector>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu {

struct pipeline_facts {
  using value = std::variant<bool, std::int64_t, std::uint64_t, double, std::string>;

  // A JSON object cannot repeat a key, so the first value of a name stays.
  void add(std::string name, value fact) {
    if (std::none_of(facts.begin(), facts.end(), [&](const auto& known) { return known.first == name; })) {
      facts.emplace_back(std::move(name), std::move(fact));
    }
  }

  template <class List>
  void add_to(List& arguments) const {
    for (const auto& fact : facts) {
      std::visit([&](const auto& held) { arguments.add(fact.first, held); }, fact.second);
    }
  }

  std::vector<std::pair<std::string, value>> facts;
  bool is_graph = false;
  std::string timing;  // of a graph, if it is unverified
};

inline pipeline_facts::value statistic_value(const VkPipelineExecutableStatisticKHR& statistic) {
  switch (statistic.format) {
    case VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_BOOL32_KHR:
      return statistic.value.b32 != VK_FALSE;
    case VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_INT64_KHR:
      return statistic.value.i64;
    case VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_FLOAT64_KHR:
      return statistic.value.f64;
    default:
      return statistic.value.u64;
  }
}

inline pipeline_facts read_pipeline_statistics(const device& owner, VkPipeline pipeline) {
  const PFN_vkGetPipelineExecutablePropertiesKHR get_executables =
      device_function(owner.info, "vkGetPipelineExecutablePropertiesKHR");
  const PFN_vkGetPipelineExecutableStatisticsKHR get_statistics =
      device_function(owner.info, "vkGetPipelineExecutableStatisticsKHR");

  const VkPipelineInfoKHR whole{VK_STRUCTURE_TYPE_PIPELINE_INFO_KHR, nullptr, pipeline};
  std::vector<VkPipelineExecutablePropertiesKHR> executables;
  enumerate(executables,
            structure<VkPipelineExecutablePropertiesKHR>(VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_PROPERTIES_KHR),
            get_executables, owner.handle, &whole);

  pipeline_facts found;
  for (std::uint32_t index = 0; index < executables.size(); ++index) {
    const VkPipelineExecutableInfoKHR part{VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INFO_KHR, nullptr, pipeline, index};
    std::vector<VkPipelineExecutableStatisticKHR> statistics;
    enumerate(statistics,
              structure<VkPipelineExecutableStatisticKHR>(VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_STATISTIC_KHR),
              get_statistics, owner.handle, &part);
    const std::string prefix = executables.size() > 1 ? std::string(executables[index].name) + ": " : "";
    for (const VkPipelineExecutableStatisticKHR& statistic : statistics) {
      found.add(prefix + statistic.name, statistic_value(statistic));
    }
  }
  return found;
}

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu

namespace tickline::TICKLINE_DETAIL_RELEASE::vulkan {

/// The numbers in a description, under the driver's own names.
///
///     for (const auto& [name, value] : tickline::vulkan::statistics(tracer.describe(pipeline))) {
///       std::printf("%s: %g\n", name.c_str(), value);
///     }
inline std::vector<std::pair<std::string, double>> statistics(const pipeline_description& description) {
  std::vector<std::pair<std::string, double>> numbers;
  if (description == nullptr) {
    return numbers;
  }
  for (const auto& fact : description->facts) {
    std::visit(
        [&](const auto& held) {
          if constexpr (std::is_arithmetic_v<std::decay_t<decltype(held)>>) {
            numbers.emplace_back(fact.first, static_cast<double>(held));
          }
        },
        fact.second);
  }
  return numbers;
}

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::vulkan
