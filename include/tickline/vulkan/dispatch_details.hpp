// What describes a dispatch: the driver's facts about its pipeline, its traffic, and its sizes as text.
#pragma once

#include <string_view>
#include <tickline/output/json_text.hpp>
#include <tickline/vulkan/support.hpp>
#include <variant>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu {

struct pipeline_facts {
  using value = std::variant<bool, std::int64_t, std::uint64_t, double, std::string>;

  // A JSON object cannot repeat a key, so the first value of a name stays.
  void add(std::string name, value fact) {
    if (std::none_of(facts.begin(), facts.end(), [&](const auto& known) { return known.first == name; }))
      facts.emplace_back(std::move(name), std::move(fact));
  }

  template <class List>
  void add_to(List& arguments) const {
    for (const auto& fact : facts) std::visit([&](const auto& held) { arguments.add(fact.first, held); }, fact.second);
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
    default:  // NVIDIA sets bit 36 of this one for every shader.
      return statistic.value.u64 & (text(statistic.name) == "Local Memory Size" ? UINT32_MAX : UINT64_MAX);
  }
}

inline vulkan::pipeline_description read_pipeline_statistics(const vulkan::device_info& info, VkPipeline pipeline) {
  const PFN_vkGetPipelineExecutablePropertiesKHR get_executables =
      device_function(info, "vkGetPipelineExecutablePropertiesKHR");
  const PFN_vkGetPipelineExecutableStatisticsKHR get_statistics =
      device_function(info, "vkGetPipelineExecutableStatisticsKHR");

  const VkPipelineInfoKHR whole{VK_STRUCTURE_TYPE_PIPELINE_INFO_KHR, nullptr, pipeline};
  std::vector<VkPipelineExecutablePropertiesKHR> executables;
  enumerate(executables,
            structure<VkPipelineExecutablePropertiesKHR>(VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_PROPERTIES_KHR),
            get_executables, info.device, &whole);

  pipeline_facts found;
  for (std::uint32_t index = 0; index < executables.size(); ++index) {
    const VkPipelineExecutableInfoKHR part{VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INFO_KHR, nullptr, pipeline, index};
    std::vector<VkPipelineExecutableStatisticKHR> statistics;
    enumerate(statistics,
              structure<VkPipelineExecutableStatisticKHR>(VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_STATISTIC_KHR),
              get_statistics, info.device, &part);
    const std::string prefix = executables.size() > 1 ? std::string(executables[index].name) + ": " : "";
    for (const VkPipelineExecutableStatisticKHR& statistic : statistics)
      found.add(prefix + statistic.name, statistic_value(statistic));
  }
  return std::make_shared<pipeline_facts>(std::move(found));
}

inline std::uint64_t bytes_moved(const vulkan::dispatch& work) {
  std::uint64_t bytes = 0;
  for (const vulkan::argument& argument : work.arguments)
    bytes += argument.access == vulkan::access::read_write ? 2 * argument.bytes : argument.bytes;
  return bytes;
}

// An amount a nanosecond is that many billions a second.
inline double billions_per_second(std::uint64_t amount, double duration_ns) {
  return duration_ns > 0 ? static_cast<double>(amount) / duration_ns : 0;
}

inline const char* access_name(vulkan::access access) {
  if (access == vulkan::access::read_write) return "read_write";
  return access == vulkan::access::read ? "read" : "write";
}

inline const char* boundaries_name(vulkan::boundaries boundaries) {
  if (boundaries == vulkan::boundaries::isolated) return "isolated";
  return boundaries == vulkan::boundaries::separate ? "separate" : "shared";
}

template <class Number, std::size_t Capacity>
std::size_t rank_of(const std::array<Number, Capacity>& sizes) {
  std::size_t rank = Capacity;
  while (rank != 0 && sizes[rank - 1] == 0) --rank;
  return rank;
}

template <class Number, std::size_t Capacity>
char* write_sizes(char* target, const std::array<Number, Capacity>& sizes) {
  for (std::size_t index = 0, rank = rank_of(sizes); index < rank; ++index) {
    if (index != 0) *target++ = 'x';
    const auto size = static_cast<std::int64_t>(sizes[index]);
    if (size >= 0 && size < 10) {
      *target++ = static_cast<char>('0' + size);
      continue;
    }
    if (size < 0) *target++ = '-';
    target = write_integer(target, size < 0 ? 0 - static_cast<std::uint64_t>(size) : static_cast<std::uint64_t>(size));
  }
  return target;
}

// "read 512x512 1048576 B"
inline char* write_argument(char* target, const vulkan::argument& argument) {
  const text access = access_name(argument.access);
  target = write_literal(std::copy(access.begin(), access.end(), target), " ");
  if (rank_of(argument.shape) != 0) target = write_literal(write_sizes(target, argument.shape), " ");
  return write_literal(write_integer(target, argument.bytes), " B");
}

// The span arguments that are the same for every run.
inline void add_description(argument_list& arguments, const vulkan::dispatch& work) {
  constexpr std::size_t longest_argument = 10 * json_number_limit;
  char letters[text_limit + longest_argument];
  const auto until = [&](const char* end) { return text(letters, static_cast<std::size_t>(end - letters)); };
  if (work.groups[0] != 0) arguments.add("groups", until(write_sizes(letters, work.groups)));
  if (work.local_size[0] != 0) arguments.add("local_size", until(write_sizes(letters, work.local_size)));
  if (work.pipeline != nullptr) work.pipeline->add_to(arguments);
  char* end = letters;
  for (const vulkan::argument& argument : work.arguments) {
    if (end > letters + text_limit) break;  // the list marks a text that is too long as cut
    end = write_argument(end != letters ? write_literal(end, ", ") : end, argument);
  }
  if (end != letters) arguments.add("arguments", until(end));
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
  if (description == nullptr) return numbers;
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
