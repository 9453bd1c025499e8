#include "saved_arguments.hpp"

#include <cstdlib>

namespace tickline::command {
namespace {

constexpr size_t range_byte_limit = 4096;
constexpr size_t element_limit = 3600;  // Of all of an event's ranges.

struct element_form {
  value_type type;
  uint32_t size_logarithm;
};

element_form form_of(const std::vector<number>& elements) noexcept {
  const auto has = [&](value_type type) {
    return std::any_of(elements.begin(), elements.end(), [&](number each) { return each.type == type; });
  };
  if (has(value_type::double_precision)) return {value_type::double_precision, 3};
  if (has(value_type::unsigned_integer)) {
    const bool is_mixed =
        std::any_of(elements.begin(), elements.end(), [](number each) { return to_double(each) < 0; });
    return {is_mixed ? value_type::double_precision : value_type::unsigned_integer, 3};
  }
  if (!has(value_type::signed_integer)) return {value_type::boolean, 0};
  uint64_t magnitudes = 0;
  for (const number each : elements) magnitudes |= each.bits >> 63U != 0 ? ~each.bits : each.bits;
  uint32_t logarithm = 0;
  while (magnitudes >> ((8U << logarithm) - 1) != 0) ++logarithm;
  return {value_type::signed_integer, logarithm};
}

}  // namespace

number parse_any_number(text digits) noexcept {
  const auto parse = [&](auto& value) {
    const std::from_chars_result parsed = std::from_chars(digits.begin(), digits.end(), value);
    return parsed.ptr == digits.end() ? parsed.ec : std::errc::invalid_argument;
  };
  if (int64_t whole = 0; parse(whole) == std::errc()) return number_of(whole);
  if (uint64_t large = 0; parse(large) == std::errc()) return number_of(large);
  double real = 0;
  const std::errc error = parse(real);
  // For a number such as 1e400, strtod gives the infinity or the zero that it rounds to.
  if (error == std::errc::result_out_of_range) real = std::strtod(std::string(view_of(digits)).c_str(), nullptr);
  return error != std::errc::invalid_argument ? number_of(real) : number{};
}

void saved_arguments::add_range(text key, const std::vector<number>& elements, bool is_cut) noexcept {
  const element_form form = form_of(elements);
  const size_t width = size_t{1} << form.size_logarithm;
  const size_t count = smaller(elements.size(), range_byte_limit / width);
  char bytes[range_byte_limit];
  for (size_t index = 0; index < count; ++index) {
    const bool converts = form.type == value_type::double_precision;
    const uint64_t bits = converts ? number_of(to_double(elements[index])).bits : elements[index].bits;
    copy_bytes(bytes + index * width, &bits, width);
  }
  const uint32_t type =
      static_cast<uint32_t>(value_type::first_range) + 4 * static_cast<uint32_t>(form.type) + form.size_logarithm;
  add({static_cast<value_type>(type), key, {&bytes[0], count * width}, is_cut || count < elements.size() ? 1U : 0U});
}

void saved_arguments::add_packed_range(argument range) noexcept {
  const size_t width = size_t{1} << static_cast<uint32_t>(range.type) % 4;
  const size_t count = smaller(range.string.size / width, element_limit - element_count_);
  element_count_ += count;
  range.bits |= count * width < range.string.size ? 1 : 0;
  range.string = range.string.first(count * width);
  list_.add(range);
}

}  // namespace tickline::command
