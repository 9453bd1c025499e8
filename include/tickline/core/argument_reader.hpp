// Reads the arguments that core/arguments.hpp has packed.
#pragma once

#include <tickline/core/arguments.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

struct packed_arguments {
  text bytes;
  text signature;

  [[nodiscard]] TICKLINE_DETAIL_INLINE bool empty() const noexcept { return bytes.size == 0; }
};

/// What follows the first `lead` bytes of the slots.
TICKLINE_DETAIL_INLINE text bytes_of(slot_range packed, size_t lead) noexcept {
  return text(reinterpret_cast<const char*>(packed.data), packed.count * sizeof(slot)).after(lead);
}

/// Stops at the first argument that is malformed: the bytes may come from a damaged capture.
class argument_reader {
 public:
  explicit argument_reader(const packed_arguments& packed) noexcept : values_(packed.bytes), keys_(packed.signature) {}

  TICKLINE_DETAIL_NOINLINE bool next(argument& found) noexcept { return next_inline(found); }

  /// For the few callers that run for every event, so that the reader stays in registers.
  TICKLINE_DETAIL_INLINE bool next_inline(argument& found) noexcept {
    for (;;) {
      if (keys_.size == 0 && left_out_) {
        left_out_ = false;
        found = {value_type::boolean, arguments_cut_key, {}, 1};
        return true;
      }
      while (keys_.size == 0 && values_.size != 0 && values_.data[0] == 0)
        values_ = {values_.data + 1, values_.size - 1};
      text& keys = keys_.size != 0 ? keys_ : values_;
      text head;
      if (!take(keys, 2, head) || !take(keys, static_cast<uint8_t>(head.data[1]), found.key)) return false;
      found.type = static_cast<value_type>(head.data[0]);
      if (found.type > value_type::cut_short && !is_range(found.type)) return false;
      if (!is_sized(found.type)) return take_number(found.bits);
      uint16_t length = 0;
      if (!take_number(length)) return false;
      found.bits = length / range_cut_bit;
      if (length != left_out_length) return take(values_, length % range_cut_bit, found.string);
      left_out_ = true;
    }
  }

 private:
  TICKLINE_DETAIL_INLINE static bool take(text& rest, size_t count, text& taken) noexcept {
    if (count > rest.size) return false;
    taken = {rest.data, count};
    rest = {rest.data + count, rest.size - count};
    return true;
  }

  template <class Number>
  TICKLINE_DETAIL_INLINE bool take_number(Number& found) noexcept {
    text bytes;
    if (!take(values_, sizeof found, bytes)) return false;
    copy_bytes(&found, bytes.data, sizeof found);
    return true;
  }

  text values_;
  text keys_;
  bool left_out_ = false;
};

/// Adds as much of another list as fits.
template <uint32_t Capacity>
TICKLINE_DETAIL_INLINE void add_packed(basic_argument_list<Capacity>& list, slot_range packed) noexcept {
  if (!TICKLINE_DETAIL_UNLIKELY(!list.try_add_packed(packed))) return;
  argument_reader reader({bytes_of(packed, lead_bytes), {}});
  for (argument next; reader.next(next);) list.add(next);
}

/// The name that was given at run time, if there is one.
TICKLINE_DETAIL_NOINLINE inline bool find_own_name(const packed_arguments& arguments, text& name) noexcept {
  argument first{};  // Braces, or -finstrument-functions would see a constructor.
  if (!argument_reader(arguments).next_inline(first) || first.type != value_type::name) return false;
  name = first.string;
  return true;
}

/// Takes the first element off a range. Fails at its end.
inline bool take_element(argument& range, number& element) noexcept {
  const uint32_t code = static_cast<uint32_t>(range.type) - static_cast<uint32_t>(value_type::first_range);
  const uint32_t size = 1U << code % 4;
  element = {static_cast<value_type>(code / 4), 0};
  if (range.string.size < size || element.type > value_type::double_precision) return false;
  copy_bytes(&element.bits, range.string.data, size);
  range.string = range.string.after(size);
  const uint64_t sign = uint64_t{1} << (8 * size - 1);
  if (element.type == value_type::signed_integer) element.bits = (element.bits ^ sign) - sign;
  if (element.type != value_type::single_precision || size != 2) return true;
  uint64_t magnitude = element.bits & 0x7FFFU;
  uint64_t exponent = magnitude >= 0x7C00 ? 224 : 112;
  for (; magnitude != 0 && magnitude < 0x400; magnitude *= 2) --exponent;
  element.bits = (element.bits & sign) << 16U | (magnitude != 0 ? (magnitude << 13U) + (exponent << 23U) : 0);
  return true;
}

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
