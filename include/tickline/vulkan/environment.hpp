// The variables that replace a tracer's options, so that they can be chosen without rebuilding.
#pragma once

#include <atomic>
#include <string>
#include <tickline/host/paths.hpp>
#include <tickline/vulkan/engine.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu {

// The variable's place among `words`; nothing if it is not set, or is none of them.
inline std::optional<std::uint8_t> read_choice(const char* variable, text words) {
  path_text value;
  if (!read_variable(variable, value) || trimmed(value).size == 0) return std::nullopt;
  const auto word = lowered(trimmed(value));
  std::uint8_t place = 0;
  for (text rest = words; rest.size != 0; ++place) {
    if (take_item(rest) == word) return place;
  }
  warn(source_of_option(variable), " is \"", text(value).first(80), "\", but accepts one of ", words,
       "; it is ignored");
  return std::nullopt;
}

// The words are in the enumerators' order. `barrier` is the layer's, which shares the variable.
inline vulkan::options with_environment(vulkan::options settings) {
  const auto level = read_choice("TICKLINE_VULKAN_LEVEL", "off, batch, dispatch, barrier");
  if (level && vulkan::level{*level} <= vulkan::level::dispatch) settings.level = vulkan::level{*level};
  if (settings.boundaries == layer_boundaries) return settings;
  const auto boundaries = read_choice("TICKLINE_VULKAN_BOUNDARIES", "separate, shared, isolated");
  if (boundaries) settings.boundaries = vulkan::boundaries{*boundaries};
  return settings;
}

// Empty for none. A module's second tracer writes to NAME-2.json, and so on.
TICKLINE_DETAIL_LOCAL inline std::string report_path() {
  path_text pattern;
  if (!read_variable("TICKLINE_VULKAN_REPORT", pattern) || pattern.size() == 0) return {};
  static std::atomic<std::uint32_t> tracers{0};
  const std::uint32_t rank = tracers.fetch_add(1, std::memory_order_relaxed) + 1;
  path_text anchored;
  anchor_path(pattern, anchored);
  path_text path;
  expand_path(anchored, false, rank == 1 ? fixed_text<15>() : fixed_text<15>().append("-", rank), path);
  return path.data();
}

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu
