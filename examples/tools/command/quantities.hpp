// Numbers with units, as options take them.
#pragma once

#include <charconv>
#include <cmath>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>

namespace tickline::command {

/// A number that is not negative, and what follows it. Throws `complaint` if there is none.
inline std::pair<double, std::string> number_and_unit(const std::string& given, const std::string& complaint) {
  double value = 0;
  const auto [rest, error] = std::from_chars(given.data(), given.data() + given.size(), value);
  if (error != std::errc() || !(value >= 0 && value < 1e18)) throw std::runtime_error(complaint);
  return {value, rest + (*rest == ' ' ? 1 : 0)};
}

/// The nanoseconds that the option `name` was given; empty if it was not.
inline std::optional<uint64_t> time_in(const std::string& name, const std::string& given) {
  if (given.empty()) return {};
  const std::string complaint = name + " takes a time in s, ms, us or ns, such as 1.5s; not " + given;
  const auto [value, suffix] = number_and_unit(given, complaint);
  const std::pair<const char*, double> units[] = {{"s", 1e9}, {"ms", 1e6}, {"us", 1e3}, {"\xC2\xB5s", 1e3}, {"ns", 1}};
  for (const auto& [known, ns] : units) {
    if ((suffix == known || (suffix.empty() && value == 0)) && value * ns < 1e18)
      return static_cast<uint64_t>(std::llround(value * ns));
  }
  throw std::runtime_error(complaint);
}

}  // namespace tickline::command
