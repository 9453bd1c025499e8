// The arguments of a saved event, packed as a recorder packs them.
#pragma once

#include <charconv>
#include <cmath>
#include <tickline/output/json_text.hpp>

#include "saved_process.hpp"

namespace tickline::command {

/// A number as write_json_number() spells it, without the quotes. Its type is `padding` if it is none.
number parse_any_number(text digits) noexcept;
/// The same, but quicker for the small whole numbers that most are.
inline number parse_number(text digits) noexcept {
  constexpr size_t digit_limit = 18;
  if (digits.size == 0 || digits.size > digit_limit) return parse_any_number(digits);
  uint64_t whole = 0;
  for (const char each : digits) {
    if (each < '0' || each > '9') return parse_any_number(digits);
    whole = whole * 10 + static_cast<uint64_t>(each - '0');
  }
  return {value_type::signed_integer, whole};
}

/// A tool that keeps all numbers as floats writes 12 as 12.0, or 1.2e1. Gives 0 for a number that is not whole.
inline uint64_t whole_bits(number value) noexcept {
  if (!is_float(value)) return value.bits;
  const double real = to_double(value);
  return std::abs(real) < 0x1p63 && real == std::trunc(real) ? static_cast<uint64_t>(static_cast<int64_t>(real)) : 0;
}

/// The writers have room for an event that is within its limits. What it returns lasts until it is changed.
class saved_arguments {
 public:
  void clear() noexcept {
    list_.clear();
    element_count_ = 0;
  }

  void add(const argument& next) noexcept {
    if (TICKLINE_DETAIL_UNLIKELY(is_range(next.type))) return add_packed_range(next);
    list_.add(next);
  }
  /// Of whole numbers, floats or bools, of which the most general decides.
  void add_range(text key, const std::vector<number>& elements, bool is_cut) noexcept;

  /// Adds those of a list for which `keep(argument)` holds.
  template <class Keep>
  void add_each(const packed_arguments& source, Keep keep) {
    argument_reader reader(source);
    for (argument next; reader.next(next);) {
      if (keep(next)) add(next);
    }
  }
  void add_all(const packed_arguments& source) noexcept {
    add_each(source, [](const argument& /*next*/) { return true; });
  }

  /// Those of a span's begin, and then those of its end.
  text join(text first, text second) noexcept {
    if (second.size == 0) return first;
    clear();
    add_all({first, {}});
    add_all({second, {}});
    return bytes();
  }

  [[nodiscard]] text bytes() const noexcept { return list_.unpadded(); }

 private:
  void add_packed_range(argument range) noexcept;

  basic_argument_list<6144 / sizeof(slot)> list_;
  size_t element_count_ = 0;
};

}  // namespace tickline::command
