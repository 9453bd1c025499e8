// Small operations on text.
#pragma once

#include <array>
#include <cstdio>
#include <string>
#include <string_view>

namespace gpu_probe {

inline std::string fixed(double value, int decimals) {
  std::array<char, 400> digits{};  // the largest double has 309 digits
  static_cast<void>(std::snprintf(digits.data(), digits.size(), "%.*f", decimals, value));
  return digits.data();
}

inline std::string lower_case(std::string text) {
  for (char& letter : text) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return text;
}

inline std::string replaced(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (size_t at = text.find(from); at != std::string_view::npos; at = text.find(from)) {
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return result.append(text);
}

}  // namespace gpu_probe
