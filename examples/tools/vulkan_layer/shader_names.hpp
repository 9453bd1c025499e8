// The file that TICKLINE_VULKAN_NAMES names: a hash and a name on each line.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace tickline::layer {

struct shader_names {
  std::map<std::uint32_t, std::string> by_hash;
  std::size_t first_bad_line = 0;  // from 1; 0 if there is none
};

inline std::string_view trimmed(std::string_view text, std::string_view unwanted) {
  const std::size_t first = text.find_first_not_of(unwanted);
  return first == std::string_view::npos ? "" : text.substr(first, text.find_last_not_of(unwanted) + 1 - first);
}

inline std::string_view without_prefix(std::string_view text, std::string_view prefix) {
  return text.substr(text.substr(0, prefix.size()) == prefix ? prefix.size() : 0);
}

/// Reads the output of `crc32 *.spv`, and two columns as a spreadsheet saves them.
inline shader_names parse_shader_names(std::string_view text) {
  constexpr std::string_view separators = " \t\r,;=:\"";
  shader_names names;
  text = without_prefix(text, "\xEF\xBB\xBF");
  for (std::size_t number = 1; !text.empty(); ++number) {
    const std::size_t length = std::min(text.find('\n'), text.size());
    const std::string_view line = trimmed(text.substr(0, length), separators);
    text.remove_prefix(std::min(length + 1, text.size()));
    if (line.empty() || line.front() == '#') continue;

    const std::size_t gap = std::min(line.find_first_of(separators), line.size());
    const std::string_view digits = without_prefix(without_prefix(line.substr(0, gap), "shader_"), "0x");
    const std::string_view name = trimmed(line.substr(gap), separators);
    std::uint32_t hash = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), hash, 16);
    if (error == std::errc{} && end == digits.data() + digits.size() && !name.empty()) {
      names.by_hash[hash] = name;
    } else if (names.first_bad_line == 0) {
      names.first_bad_line = number;
    }
  }
  return names;
}

}  // namespace tickline::layer
