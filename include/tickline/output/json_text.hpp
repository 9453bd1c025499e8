// JSON's strings and numbers, written straight into a buffer that the caller has made room in. Each function returns
// the end of what it wrote.
#pragma once

#include <charconv>

#include <tickline/core/arguments.hpp>

// Before 14, and so in NDK r25 and older, libc++ has no std::to_chars for floats.
#if defined(_LIBCPP_VERSION) && _LIBCPP_VERSION < 14000
#include <tickline/output/shortest_float.hpp>
#define TICKLINE_DETAIL_LACKS_FLOAT_TO_CHARS
#endif

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

constexpr size_t json_number_limit = 32;

/// The most that write_json_string() writes for `size` bytes.
constexpr size_t json_string_limit(size_t size) noexcept { return 6 * size + 2; }

template <size_t Size>
TICKLINE_DETAIL_INLINE char* write_literal(char* target, const char (&literal)[Size]) noexcept {
  copy_bytes(target, literal, Size - 1);
  return target + Size - 1;
}

/// The length of the well-formed UTF-8 character that `bytes` starts with, or 0 (Unicode, table 3-7).
inline size_t character_length(text bytes) noexcept {
  const auto lead = static_cast<uint8_t>(bytes.data[0]);
  if (lead < 0x80) return 1;
  const size_t length = size_t{2} + (lead >= 0xE0 ? 1U : 0U) + (lead >= 0xF0 ? 1U : 0U);
  if (lead < 0xC2 || lead > 0xF4 || bytes.size < length) return 0;
  for (size_t index = 1; index < length; ++index) {
    if ((bytes.data[index] & 0xC0) != 0x80) return 0;
  }
  const auto second = static_cast<uint8_t>(bytes.data[1]);
  const bool overlong = (lead == 0xE0 && second < 0xA0) || (lead == 0xF0 && second < 0x90);
  const bool no_character = (lead == 0xED && second > 0x9F) || (lead == 0xF4 && second > 0x8F);
  return overlong || no_character ? 0 : length;
}

inline char* write_hexadecimal(char* target, uint64_t value, uint32_t least_digits = 1) noexcept {
  while (least_digits < 16 && value >> (4 * least_digits) != 0) ++least_digits;
  while (least_digits != 0) *target++ = "0123456789abcdef"[value >> (4 * --least_digits) & 0xFU];
  return target;
}

/// Quoted and escaped. A byte that is not UTF-8 becomes U+FFFD.
TICKLINE_DETAIL_HOT inline char* write_json_string(char* target, text value) noexcept {
  *target++ = '"';
  for (size_t index = 0; index < value.size;) {
    const auto byte = static_cast<uint8_t>(value.data[index]);
    size_t length = character_length({value.data + index, value.size - index});
    if (length == 0 || byte < 0x20) {
      target = length == 0 ? write_literal(target, "\xEF\xBF\xBD")
                           : write_hexadecimal(write_literal(target, "\\u"), byte, 4);
      ++index;
      continue;
    }
    if (byte == '"' || byte == '\\') *target++ = '\\';
    for (; length > 0; --length) *target++ = value.data[index++];
  }
  *target++ = '"';
  return target;
}

TICKLINE_DETAIL_INLINE char* write_digit_pair(char* target, uint32_t value) noexcept {
  const char* const pairs =
      "0001020304050607080910111213141516171819202122232425262728293031323334353637383940414243444546474849"
      "5051525354555657585960616263646566676869707172737475767778798081828384858687888990919293949596979899";
  copy_bytes(target, pairs + size_t{2} * value, 2);
  return target + 2;
}

/// Not std::to_chars: GCC makes its digit tables "unique" symbols, and a library that has one can never be unloaded.
TICKLINE_DETAIL_HOT inline char* write_integer(char* target, uint64_t value) noexcept {
  char* end = target + 1;
  for (uint64_t power = 10; value >= power && end != target + 20; power *= 10) ++end;
  for (char* rest = end; value >= 10; value /= 100) write_digit_pair(rest -= 2, static_cast<uint32_t>(value % 100));
  if ((end - target) % 2 != 0) *target = static_cast<char>('0' + value);
  return end;
}

constexpr uint64_t exact_integer_limit = uint64_t{1} << 53U;

inline bool is_float(number value) noexcept {
  return value.type == value_type::single_precision || value.type == value_type::double_precision;
}

inline double to_double(number value) noexcept {
  if (value.type == value_type::single_precision) {
    return static_cast<double>(__builtin_bit_cast(float, low_half(value.bits)));
  }
  if (value.type == value_type::double_precision) return __builtin_bit_cast(double, value.bits);
  if (value.type == value_type::signed_integer) return static_cast<double>(static_cast<int64_t>(value.bits));
  return static_cast<double>(value.bits);
}

/// By its bits, because -ffast-math lets the compiler assume the answer.
inline bool is_finite(number value) noexcept {
  if (value.type == value_type::single_precision) return (value.bits >> 23U & 0xFFU) != 0xFFU;
  return value.type != value_type::double_precision || (value.bits >> 52U & 0x7FFU) != 0x7FFU;
}

/// What a JSON reader would round or refuse is written as a string: integers beyond 2^53, NaN and the infinities.
TICKLINE_DETAIL_HOT inline char* write_json_number(char* target, number value) noexcept {
  if (value.type <= value_type::unsigned_integer && value.bits <= exact_integer_limit)
    return write_integer(target, value.bits);
  if (value.type == value_type::boolean) {
    return value.bits != 0 ? write_literal(target, "true") : write_literal(target, "false");
  }
  const bool negative = value.type == value_type::signed_integer && value.bits >> 63U != 0;
  const uint64_t magnitude = negative ? 0 - value.bits : value.bits;
  const bool quoted = is_float(value) ? !is_finite(value) : magnitude > exact_integer_limit;
  if (quoted) *target++ = '"';
  if (is_float(value)) {
#ifdef TICKLINE_DETAIL_LACKS_FLOAT_TO_CHARS
    target = write_shortest_float(target, value.bits, value.type == value_type::single_precision);
#else
    const double real = to_double(value);
    // Without an exponent, a large float would be taken for an integer beyond 2^53.
    const auto format = real > 1e15 || real < -1e15 ? std::chars_format::scientific : std::chars_format::general;
    char* const limit = target + json_number_limit - 2;
    target = value.type == value_type::single_precision
                 ? std::to_chars(target, limit, static_cast<float>(real), format).ptr
                 : std::to_chars(target, limit, real, format).ptr;
#endif
  } else {
    if (negative) *target++ = '-';
    target = write_integer(target, magnitude);
  }
  if (quoted) *target++ = '"';
  return target;
}

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
