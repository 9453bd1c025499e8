// Figures and arguments as text.
#pragma once

#include <string>
#include <tickline/output/summary_columns.hpp>
#include <vector>

#include "consumer.hpp"

namespace tickline::command {

inline std::string string_of(text bytes) { return {bytes.data, bytes.size}; }

/// A column pads a unit of one letter.
inline std::string with_one_space(std::string figure) {
  const size_t padding = figure.find("  ");
  return padding != std::string::npos ? figure.erase(padding, 1) : figure;
}

/// As a summary's columns have it, but with one space before the unit.
inline std::string rounded(uint64_t value, unit measure = unit::ns) {
  char letters[json_number_limit];
  return with_one_space({letters, write_rounded(letters, value, measure)});
}

inline std::string decimal(uint64_t digits, uint32_t decimals) {
  char letters[json_number_limit];
  return {letters, write_decimal(letters, digits, decimals)};
}

/// "1 span", "2 spans".
inline std::string counted(uint64_t count, const std::string& noun) {
  return std::to_string(count) + ' ' + noun + (count != 1 ? "s" : "");
}

inline std::string percent_of(uint64_t part, uint64_t whole) {
  return std::to_string((200 * part / larger<uint64_t>(whole, 1) + 1) / 2) + '%';
}

inline std::string joined(const std::vector<std::string>& parts, const std::string& separator = ", ") {
  std::string all;
  for (const std::string& part : parts) {
    if (!part.empty()) all.append(all.empty() ? "" : separator).append(part);
  }
  return all;
}

/// "a", "a and b", "a, b and c".
inline std::string listed_in_words(const std::vector<std::string>& parts) {
  if (parts.size() < 2) return joined(parts);
  return joined({parts.begin(), parts.end() - 1}) + " and " + parts.back();
}

inline bool is_plain_number(value_type type) {
  return (type >= value_type::signed_integer && type <= value_type::double_precision) || type == value_type::metric;
}

/// Whether a viewer would list it.
inline bool is_listed(const argument& given) { return given.key.size != 0; }

inline void append_number(std::string& target, number value) {
  char letters[json_number_limit];
  const char* const end = write_json_number(letters, value);
  const std::ptrdiff_t quotes = letters[0] == '"' ? 1 : 0;
  target.append(letters + quotes, static_cast<size_t>(end - letters - 2 * quotes));
}

inline void append_value(std::string& target, argument given) {
  if (given.type == value_type::string) {
    target.append(view_of(given.string));
  } else if (given.type == value_type::missing_metric || given.type == value_type::cut_short) {
    target.append(given.type == value_type::cut_short ? "true" : "unavailable");
  } else if (given.type == value_type::pointer) {
    char letters[json_number_limit];
    target.append("0x").append(letters, write_hexadecimal(letters, given.bits));
  } else if (is_range(given.type)) {
    target += '[';
    const char* separator = "";
    for (number element{}; take_element(given, element); separator = ",") append_number(target += separator, element);
    target.append(given.bits != 0 ? ",\xE2\x80\xA6]" : "]");
  } else {
    append_number(target, {given.type, given.bits});
  }
}

/// "m=4, type=q4_0", without those that have no value.
inline std::string pairs_of(const std::vector<std::string>& keys, std::vector<std::string> values) {
  for (size_t index = 0; index < values.size(); ++index) {
    if (!values[index].empty()) values[index] = keys[index] + '=' + values[index];
  }
  return joined(values);
}

}  // namespace tickline::command
