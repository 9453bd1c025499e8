// The layer's environment variables.
#pragma once

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>
#include <tickline/host/adapter_api.hpp>

#include "shader_names.hpp"

namespace tickline::layer {

enum class level : std::uint8_t { off, batch, sampled, barrier, dispatch };

inline constexpr std::pair<const char*, const char*> levels[] = {
    {"off", "no GPU work is timed"},
    {"batch", "only whole submissions are timed"},
    {"sampled", "as barrier, but a long run times shaders in some steps and estimates them in the others"},
    {"barrier", "commands with no barrier between them share a span"},
    {"dispatch", "each command is timed alone, so none overlap"}};

/// Also says in the trace which it is.
inline level read_level(bool has_performance_queries) {
  detail::path_text given;
  detail::read_variable("TICKLINE_VULKAN_LEVEL", given);
  const auto word = detail::lowered(detail::trimmed(given));
  const auto* found = std::find_if(std::begin(levels), std::end(levels),
                                   [&](const auto& one) { return word == detail::text(one.first); });
  // The tracer reads the same variable, and tells of a bad value.
  if (found == std::end(levels)) found = levels + static_cast<std::size_t>(level::sampled);
  // Such a query may have to end with a buffer's last command, where a timestamp would follow it.
  if (const auto* batch = levels + static_cast<std::size_t>(level::batch); has_performance_queries && found > batch) {
    detail::warn("Vulkan layer: the program enables VK_KHR_performance_query, so only whole submissions are timed");
    found = batch;
  }
  detail::set_trace_note("Vulkan layer level", detail::message_text().append(found->first, ": ", found->second));
  return static_cast<level>(found - levels);
}

inline shader_names read_names() {
  detail::path_text given;
  if (!detail::read_variable("TICKLINE_VULKAN_NAMES", given) || given.size() == 0) return {};
  const char* path = given.data();
  const auto tell = [&](const auto&... parts) {
    detail::warn("TICKLINE_VULKAN_NAMES: ", detail::shortened(path), ": ", parts...);
    return shader_names{};
  };
  constexpr std::size_t max_bytes = std::size_t{4} << 20;
  std::string text(max_bytes + 1, '\0');
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path, "rbe"), std::fclose);
  if (file != nullptr) text.resize(std::fread(text.data(), 1, text.size(), file.get()));
  if (file == nullptr || std::ferror(file.get()) != 0) return tell(std::strerror(errno));
  if (text.size() > max_bytes) return tell("it is larger than 4 MiB, and is ignored");
  if (text.find('\0') != std::string::npos) return tell("it is not UTF-8 text, and is ignored");
  shader_names names = parse_shader_names(text);
  if (names.first_bad_line != 0) {
    tell("line ", names.first_bad_line, " is not a hexadecimal hash and a name; such lines are skipped");
  }
  return names;
}

}  // namespace tickline::layer
