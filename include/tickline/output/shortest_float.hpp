// What std::to_chars writes for a float or a double, for a standard library that lacks it, such as NDK r25's.
// It is Steele and White's exact method, so it needs no tables, heap or locale.
#pragma once

#include <tickline/core/text.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

/// Wide enough for ten times the ratio of any double to the smallest.
class wide_number {
 public:
  explicit wide_number(uint64_t value) noexcept
      : words_{static_cast<uint32_t>(value), static_cast<uint32_t>(value >> 32U)} {}

  void multiply(uint32_t factor) noexcept {
    uint64_t carry = 0;
    for (uint32_t index = 0; index < size_; ++index, carry >>= 32U) {
      carry += uint64_t{words_[index]} * factor;
      words_[index] = static_cast<uint32_t>(carry);
    }
    if (carry != 0) words_[size_++] = static_cast<uint32_t>(carry);
  }

  /// Does nothing if `bits` is negative.
  void shift_left(int bits) noexcept {
    for (; bits > 0; bits -= 31) multiply(uint32_t{1} << static_cast<uint32_t>(smaller(bits, 31)));
  }

  /// `other` is no greater.
  void subtract(const wide_number& other) noexcept {
    uint64_t borrow = 0;
    for (uint32_t index = 0; index < size_; ++index) {
      const uint64_t difference = uint64_t{words_[index]} - other.words_[index] - borrow;
      words_[index] = static_cast<uint32_t>(difference);
      borrow = difference >> 63U;
    }
  }

  /// The sign of this + `added` - `other`.
  [[nodiscard]] int compare_sum(const wide_number& added, const wide_number& other) const noexcept {
    uint64_t carry = 0;
    int sign = 0;
    for (uint32_t index = 0; index <= larger(size_, larger(added.size_, other.size_)); ++index, carry >>= 32U) {
      carry += uint64_t{words_[index]} + added.words_[index];
      const auto word = static_cast<uint32_t>(carry);
      if (word != other.words_[index]) sign = word > other.words_[index] ? 1 : -1;
    }
    return sign;
  }

 private:
  uint32_t words_[37];
  uint32_t size_ = 2;
};

/// The fewest digits that read back as mantissa * 2^exponent, and the nearest of those.
struct shortest_digits {
  /// `narrow_below` is for a power of two, whose lower neighbour is half as far away.
  TICKLINE_DETAIL_NOINLINE shortest_digits(uint64_t mantissa, int exponent, bool narrow_below) noexcept {
    // The value is rest / unit, and whatever lies within `below` and `above` of that rounds to it.
    const wide_number zero(0);
    wide_number rest(4 * mantissa);
    wide_number above(2);
    wide_number below(narrow_below ? 1 : 2);
    wide_number unit(4);
    wide_number* const scaled[] = {&rest, &above, &below};
    for (wide_number* each : scaled) each->shift_left(exponent);
    unit.shift_left(-exponent);
    const int margin = mantissa % 2 == 0 ? 0 : 1;  // A tie rounds to an even mantissa.
    for (; rest.compare_sum(above, unit) >= margin; ++power) unit.multiply(10);
    for (bool last = false; !last;) {
      for (wide_number* each : scaled) each->multiply(10);
      char digit = '0';
      for (; rest.compare_sum(zero, unit) >= 0; ++digit) rest.subtract(unit);
      const bool may_stay = below.compare_sum(zero, rest) >= margin;
      const bool may_rise = rest.compare_sum(above, unit) >= margin;
      last = may_stay || may_rise;
      if (may_rise && (!may_stay || rest.compare_sum(rest, unit) >= (digit % 2 == 0 ? 1 : 0))) ++digit;
      if (count == 0 && digit == '0') {
        --power;
      } else {
        digits[count++] = digit;
      }
    }
  }

  char digits[17] = {};
  int count = 0;
  int power = -1;  // Of ten, at the first digit.
};

/// As printf's %g chooses between its two forms.
inline char* write_digits(char* target, const shortest_digits& value) noexcept {
  const bool scientific = value.power < -4 || value.power >= 6;
  const int last_whole = scientific ? 0 : value.power;
  for (int index = smaller(last_whole, 0); index < larger(value.count, last_whole + 1); ++index) {
    if (index == last_whole + 1) *target++ = '.';
    *target++ = index >= 0 && index < value.count ? value.digits[index] : '0';
  }
  if (!scientific) return target;
  const int size = value.power < 0 ? -value.power : value.power;
  *target++ = 'e';
  *target++ = value.power < 0 ? '-' : '+';
  if (size >= 100) *target++ = static_cast<char>('0' + size / 100);
  *target++ = static_cast<char>('0' + size / 10 % 10);
  *target++ = static_cast<char>('0' + size % 10);
  return target;
}

/// `bits` are those of a float if `single`, and of a double if not. Writes at most 24 bytes, and returns their end.
inline char* write_shortest_float(char* target, uint64_t bits, bool single) noexcept {
  const uint32_t fraction_bits = single ? 23 : 52;
  const uint32_t highest_exponent = single ? 0xFF : 0x7FF;
  const uint64_t leading_one = uint64_t{1} << fraction_bits;
  const uint64_t fraction = bits % leading_one;
  const auto biased = static_cast<uint32_t>(bits >> fraction_bits) & highest_exponent;
  if ((bits >> (single ? 31U : 63U) & 1U) != 0) *target++ = '-';
  if (biased == highest_exponent) return target + copy_cut(target, 3, fraction != 0 ? "nan" : "inf");
  if (biased == 0 && fraction == 0) return target + copy_cut(target, 1, "0");
  const int exponent = static_cast<int>(larger(biased, 1U)) - static_cast<int>(highest_exponent / 2 + fraction_bits);
  return write_digits(target, {biased != 0 ? leading_one + fraction : fraction, exponent, fraction == 0 && biased > 1});
}

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
