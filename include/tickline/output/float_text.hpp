// The shortest text that reads back as a float or a double, by whatever means the standard library has.
#pragma once

#include <new>  // Any header of the C++ library tells which one it is.
#include <tickline/core/record.hpp>

#if defined(_LIBCPP_VERSION) && _LIBCPP_VERSION < 14000  // NDK r25 and older have no std::to_chars for floats.
#include <tickline/output/shortest_float.hpp>
#define TICKLINE_DETAIL_LACKS_FLOAT_TO_CHARS
#elif defined(__GLIBCXX__) && defined(__ELF__) && !_GLIBCXX_INLINE_VERSION
namespace tickline::TICKLINE_DETAIL_RELEASE::detail::standard {

// Under names of our own, because <charconv> would be a tenth of the header's compile time.
enum class chars_format { scientific = 1, general = 3 };
struct to_chars_result {
  char* ptr;
  int ec;
};
__attribute__((visibility("default"))) to_chars_result to_chars(char* first, char* last, float value,
                                                                chars_format format) noexcept
    __asm__("_ZSt8to_charsPcS_fSt12chars_format");
__attribute__((visibility("default"))) to_chars_result to_chars(char* first, char* last, double value,
                                                                chars_format format) noexcept
    __asm__("_ZSt8to_charsPcS_dSt12chars_format");

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail::standard
#else
#include <charconv>
namespace tickline::TICKLINE_DETAIL_RELEASE::detail {
namespace standard = std;
}
#endif

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

/// `bits` are those of a float if `single`, and of a double if not. Writes at most 24 bytes, and returns their end.
TICKLINE_DETAIL_INLINE char* write_float(char* target, uint64_t bits, bool single) noexcept {
#ifdef TICKLINE_DETAIL_LACKS_FLOAT_TO_CHARS
  return write_shortest_float(target, bits, single);
#else
  using standard::chars_format;
  const auto narrow = __builtin_bit_cast(float, low_half(bits));
  const double real = single ? static_cast<double>(narrow) : __builtin_bit_cast(double, bits);
  // Without an exponent, a large float would be taken for an integer beyond 2^53.
  const auto format = real > 1e15 || real < -1e15 ? chars_format::scientific : chars_format::general;
  return single ? standard::to_chars(target, target + 24, narrow, format).ptr
                : standard::to_chars(target, target + 24, real, format).ptr;
#endif
}

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
