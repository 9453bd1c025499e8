// Text of bounded length that is built without the heap or a locale, so a signal handler may use it.
#pragma once

#include <tickline/core/arguments.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

// These serve a fixed_text of any capacity.

TICKLINE_DETAIL_NOINLINE inline void append_cut(char* bytes, size_t capacity, size_t& size, bool& cut,
                                                text part) noexcept {
  cut = cut || part.size > capacity - size;
  size += copy_cut(bytes + size, capacity - size, part);
  bytes[size] = '\0';
}

TICKLINE_DETAIL_COLD inline void append_digits(char* bytes, size_t capacity, size_t& size, bool& cut,
                                               uint64_t value) noexcept {
  char digits[20];
  size_t first = sizeof digits;
  do {
    digits[--first] = static_cast<char>('0' + value % 10);
    value /= 10;
  } while (value != 0);
  append_cut(bytes, capacity, size, cut, {digits + first, sizeof digits - first});
}

/// All zeros is a valid, empty value. What does not fit is cut and marked.
template <size_t Capacity>
class fixed_text {
 public:
  /// Each part is text or a whole number that is not negative.
  template <class... Parts>
  TICKLINE_DETAIL_INLINE fixed_text& append(const Parts&... parts) noexcept {
    (append_part(parts), ...);
    return *this;
  }

  template <class... Parts>
  TICKLINE_DETAIL_INLINE fixed_text& assign(const Parts&... parts) noexcept {
    size_ = 0;
    cut_ = false;
    bytes_[0] = '\0';
    return append(parts...);
  }

  [[nodiscard]] TICKLINE_DETAIL_INLINE const char* data() const noexcept { return bytes_; }  // Ends with a zero.
  [[nodiscard]] TICKLINE_DETAIL_INLINE size_t size() const noexcept { return size_; }
  [[nodiscard]] TICKLINE_DETAIL_INLINE bool cut() const noexcept { return cut_; }

 private:
  // Overloads, because a template would be instantiated for each length of a literal.
  TICKLINE_DETAIL_INLINE void append_part(text part) noexcept { append_cut(bytes_, Capacity, size_, cut_, part); }
  TICKLINE_DETAIL_COLD void append_part(const char* part) noexcept { append_part(text(part)); }
  template <class Number, class = decltype(static_cast<uint64_t>(*static_cast<Number*>(nullptr)))>
  TICKLINE_DETAIL_INLINE void append_part(Number part) noexcept {
    append_digits(bytes_, Capacity, size_, cut_, static_cast<uint64_t>(part));
  }

  char bytes_[Capacity + 1] = {};
  size_t size_ = 0;
  bool cut_ = false;
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
