// Protobuf's wire format, written straight into a buffer that the caller has made room in.
#pragma once

#include <tickline/core/text.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

TICKLINE_DETAIL_INLINE char* write_varint(char* target, uint64_t value) noexcept {
  for (; value >= 0x80; value >>= 7U) *target++ = static_cast<char>(value | 0x80U);
  *target = static_cast<char>(value);
  return target + 1;
}

/// The same without a loop, for a value that may well be long. It may overwrite seven bytes beyond what it returns.
TICKLINE_DETAIL_INLINE char* write_long_varint(char* target, uint64_t value) noexcept {
  if (value >> 56U != 0) return write_varint(target, value);
  // Halves, quarters and eighths move apart until each byte has seven bits.
  value = (value & 0x0FFFFFFF) | (value & 0x00FFFFFFF0000000) << 4U;
  value = (value & 0x00003FFF00003FFF) | (value & 0x0FFFC0000FFFC000) << 2U;
  value = (value & 0x007F007F007F007F) | (value & 0x3F803F803F803F80) << 1U;
  // A byte gets its top bit if any later one is not zero.
  uint64_t more = ((value + 0x7F7F7F7F7F7F7F7F) & 0x8080808080808080) >> 8U;
  more |= more >> 8U;
  more |= more >> 16U;
  more |= more >> 32U;
  value |= more;
  copy_bytes(target, &value, sizeof value);
  return target + 1 + ((more >> 7U) * 0x0101010101010101 >> 56U);
}

class message_writer {
 public:
  explicit message_writer(char*& at) noexcept : at_(at) {}

  TICKLINE_DETAIL_INLINE void put(uint32_t field, uint64_t value) noexcept {
    at_ = write_varint(write_varint(at_, uint64_t{field} * 8), value);
  }

  TICKLINE_DETAIL_NOINLINE void put_double(uint32_t field, double value) noexcept {
    at_ = write_varint(at_, field * 8 + 1);
    copy_bytes(at_, &value, sizeof value);
    at_ += sizeof value;
  }

  TICKLINE_DETAIL_NOINLINE void put_text(uint32_t field, text value) noexcept {
    put_length(field, value.size);
    if (value.size != 0) copy_bytes(at_, value.data, value.size);
    at_ += value.size;
  }

  /// Begins a message. Returns what close() takes.
  TICKLINE_DETAIL_INLINE char* open(uint32_t field) noexcept {
    put_length(field, 0);
    return at_;
  }

  TICKLINE_DETAIL_INLINE void close(char* start) noexcept {
    start[-1] = static_cast<char>(at_ - start);
    if (TICKLINE_DETAIL_UNLIKELY(at_ - start >= 0x80)) at_ = lengthen(start, static_cast<size_t>(at_ - start));
  }

 private:
  TICKLINE_DETAIL_INLINE void put_length(uint32_t field, size_t size) noexcept {
    at_ = write_varint(write_varint(at_, field * 8 + 2), size);
  }

  /// Makes room for a length of several bytes, and returns the message's new end.
  TICKLINE_DETAIL_NOINLINE static char* lengthen(char* start, size_t size) noexcept {
    __builtin_memmove(start + (size >= 1U << 14U ? 2 : 1), start, size);
    return write_varint(start - 1, size) + size;
  }

  char*& at_;
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
