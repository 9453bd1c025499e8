// The members of an event in Chrome trace JSON, however a tool spells them.
#pragma once

#include "argument_packer.hpp"
#include "json_values.hpp"

namespace tickline::command {

inline constexpr json_value absent;

/// All at once, since a time has a dozen. Fails unless the text starts with that many.
inline bool take_eight_digits(text digits, uint64_t& value) noexcept {
  constexpr uint64_t ones = 0x0101010101010101;
  if (digits.size < 8) return false;
  uint64_t word = 0;
  copy_bytes(&word, digits.data, 8);
  word ^= '0' * ones;
  if (((word | (word + 6 * ones)) & (0xF0 * ones)) != 0) return false;
  word = (word * 10 + (word >> 8U)) & 0x00FF00FF00FF00FF;
  word = (word * 100 + (word >> 16U)) & 0x0000FFFF0000FFFF;
  value = low_half(word * 10000 + (word >> 32U));
  return true;
}

/// From microseconds. Plain decimals are exact, as a double would not be for a time since 1970.
inline std::optional<int64_t> to_ns(text digits) noexcept {
  const size_t point = digits.size > 4 && digits.end()[-4] == '.' ? digits.size - 4 : digits.find('.');
  uint64_t ns = 0;
  bool is_plain = point - 1 < 16;
  const auto add_digit = [&](char digit) {
    const auto value = static_cast<uint8_t>(digit - '0');
    is_plain &= value < 10;
    ns = ns * 10 + value;
  };
  const bool has_eight = take_eight_digits(digits.first(point), ns);
  for (const char digit : digits.first(point).after(has_eight ? 8 : 0)) add_digit(digit);
  for (size_t index = point + 1; index < point + 4; ++index) add_digit(index < digits.size ? digits.data[index] : '0');
  const text finer = digits.after(point + 4);
  is_plain = is_plain && view_of(finer).find_first_not_of("0123456789") == std::string_view::npos;
  if (is_plain && is_saved_time(ns))
    return static_cast<int64_t>(ns) + (finer.size != 0 && finer.data[0] >= '5' ? 1 : 0);
  const number parsed = parse_number(digits);
  const double real = to_double(parsed) * 1000;
  if (parsed.type == value_type::padding || !(std::abs(real) < static_cast<double>(saved_time_limit_ns))) return {};
  return std::llround(real);
}

inline uint64_t whole_number(const json_value& value) noexcept { return whole_bits(parse_number(value.spelled)); }

/// An id is hexadecimal text, a number, or anything.
inline uint64_t id_in(text spelled) noexcept {
  uint64_t id = 0;
  const text digits = spelled.after(spelled.first(2) == "0x" ? 2 : 0);
  const auto parsed = std::from_chars(digits.begin(), digits.end(), id, digits.size != spelled.size ? 16 : 10);
  return parsed.ec == std::errc() && parsed.ptr == digits.end() ? id : hash_of(spelled);
}

/// 0 unless it is a number that a viewer takes for the id of a process or a thread.
inline uint32_t small_id_in(text spelled) noexcept {
  const uint64_t id = spelled.first(2) == "0x" ? id_in(spelled) : whole_bits(parse_number(spelled));
  return id <= INT32_MAX ? low_half(id) : 0;
}

/// The members of an event that matter.
struct event_fields {
  explicit event_fields(const json_value& whole) noexcept : all(whole) {
    for (const json_value& member : whole) {
      const std::string_view key = view_of(member.key);
      if (key == "ph") {
        phase = member.spelled.size != 0 ? member.spelled.data[0] : '\0';
      } else if (key == "ts") {
        time = member.spelled;
      } else if (key == "dur") {
        duration = member.spelled;
      } else if (key == "name") {
        name = member.spelled;
      } else if (key == "cat") {
        category = member.spelled;
      } else if (key == "pid") {
        process = member.spelled;
      } else if (key == "tid") {
        thread = member.spelled;
      } else if (key == "args") {
        arguments = &member;
      } else if (key == "site") {
        site = &member;
      } else if (key == "tickline") {
        details = &member;
      } else if (key == "bind_id") {
        binding = member.spelled;
      }
    }
  }

  [[nodiscard]] text id() const noexcept {
    const json_value& scoped = all["id2"];
    return scoped.extent > 1 ? (*scoped.begin()).spelled : all["id"].spelled;
  }

  const json_value& all;
  char phase = 0;
  text time;
  text duration;
  text name;
  text category;
  text process;
  text thread;
  text binding;
  const json_value* arguments = &absent;
  const json_value* site = &absent;
  const json_value* details = &absent;
};

}  // namespace tickline::command
