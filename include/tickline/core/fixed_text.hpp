// Text of bounded length that is built without the heap or a locale, so a signal handler may use it.
#pragma once

#include <tickline/core/arguments.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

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
  template <class Part>
  TICKLINE_DETAIL_INLINE void append_part(const Part& part) noexcept {
    if constexpr (is_number<Part>) {
      append_number(static_cast<uint64_t>(part));
    } else {
      append_text(part);
    }
  }

  TICKLINE_DETAIL_NOINLINE void append_text(text part) noexcept {
    cut_ = cut_ || part.size > Capacity - size_;
    size_ += copy_cut(bytes_ + size_, Capacity - size_, part);
    bytes_[size_] = '\0';
  }

  TICKLINE_DETAIL_NOINLINE void append_number(uint64_t value) noexcept {
    char digits[20];
    size_t first = sizeof digits;
    do {
      digits[--first] = static_cast<char>('0' + value % 10);
      value /= 10;
    } while (value != 0);
    append_text({digits + first, sizeof digits - first});
  }

  char bytes_[Capacity + 1] = {};
  size_t size_ = 0;
  bool cut_ = false;
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
