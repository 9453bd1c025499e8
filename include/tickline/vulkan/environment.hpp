// The variables that replace a tracer's options, so that they can be chosen without rebuilding.
#pragma once

#include <atomic>
#include <string>
#include <tickline/host/paths.hpp>
#include <tickline/vulkan/types.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu {

// `words` lists the enumerators in their order. `also` is accepted, and changes nothing.
template <class Choice>
void read_choice(const char* variable, text words, text also, Choice& chosen) {
  path_text value;
  if (!read_variable(variable, value) || trimmed(value).size == 0) return;
  const auto word = lowered(trimmed(value));
  int index = 0;
  for (text rest = words; rest.size != 0; ++index) {
    if (take_item(rest) != word) continue;
    chosen = static_cast<Choice>(index);
    return;
  }
  if (word == also) return;
  warn(source_of_option(variable), " is \"", text(value).first(80), "\", but accepts one of ", words,
       "; using the program's choice");
}

inline vulkan::options with_environment(vulkan::options settings) {
  read_choice("TICKLINE_VULKAN_LEVEL", "off, batch, dispatch", "barrier", settings.level);  // the layer's own level
  // A program that asks for these may begin its scopes after their commands.
  if (settings.boundaries == vulkan::boundaries::fewest) return settings;
  read_choice("TICKLINE_VULKAN_BOUNDARIES", "separate, shared, isolated, fewest", {}, settings.boundaries);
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
