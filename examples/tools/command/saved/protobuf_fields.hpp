// Protobuf's wire format, read from bytes that may be damaged.
#pragma once

#include "consumer.hpp"

namespace tickline::command {

/// Takes one off the front. Fails if it is not all there.
TICKLINE_DETAIL_INLINE bool take_varint(text& rest, uint64_t& value) noexcept {
  if (rest.size != 0 && static_cast<uint8_t>(*rest.data) < 0x80) {
    value = static_cast<uint8_t>(*rest.data++);
    --rest.size;
    return true;
  }
  value = 0;
  for (size_t index = 0; index < smaller<size_t>(rest.size, 10); ++index) {
    const auto byte = static_cast<uint8_t>(rest.data[index]);
    value |= uint64_t{byte & 0x7FU} << (7 * index);
    if (byte >= 0x80) continue;
    rest = rest.after(index + 1);
    return true;
  }
  return false;
}

/// Steps through a message: `for (field_reader field(message, is_corrupt); field.next();)`.
class field_reader {
 public:
  field_reader(text message, bool& is_corrupt) noexcept : rest_(message), is_corrupt_(is_corrupt) {}

  TICKLINE_DETAIL_INLINE bool next() noexcept {
    if (rest_.size == 0) return false;
    const bool is_whole = take_field();
    is_corrupt_ = is_corrupt_ || !is_whole;
    return is_whole;
  }

  uint64_t id = 0;
  uint64_t value = 0;  // A varint, or the bits of a fixed number.
  text bytes;          // A string or a message.

 private:
  TICKLINE_DETAIL_INLINE bool take_field() noexcept {
    enum : uint64_t { varint = 0, fixed_64 = 1, sized = 2, fixed_32 = 5 };
    uint64_t key = 0;
    if (!take_varint(rest_, key)) return false;
    id = key / 8;
    bytes = {};
    const uint64_t type = key % 8;
    if (type == varint) return take_varint(rest_, value);
    uint64_t size = type == fixed_64 ? 8 : 4;
    if (type == sized ? !take_varint(rest_, size) : type != fixed_64 && type != fixed_32) return false;
    if (size > rest_.size) return false;
    value = 0;
    if (type == sized) bytes = rest_.first(size);
    if (type != sized) copy_bytes(&value, rest_.data, size);
    rest_ = rest_.after(size);
    return true;
  }

  text rest_;
  bool& is_corrupt_;
};

/// The fields of a message that matter, by number.
template <size_t Count>
struct message {
  message(text bytes, bool& is_corrupt) noexcept {
    for (field_reader field(bytes, is_corrupt); field.next();) {
      has_others = has_others || field.id >= Count;
      if (field.id >= Count) continue;
      present |= uint64_t{1} << field.id;
      fields[field.id] = {field.value, field.bytes.data, field.bytes.size};
    }
  }

  [[nodiscard]] bool has(uint32_t id) const noexcept { return (present >> id & 1U) != 0; }
  [[nodiscard]] uint64_t number_at(uint32_t id) const noexcept { return has(id) ? fields[id].value : 0; }
  [[nodiscard]] text text_at(uint32_t id) const noexcept {
    return has(id) ? text(fields[id].data, fields[id].size) : text();
  }

  uint64_t present = 0;
  bool has_others = false;
  struct {
    uint64_t value;
    const char* data;
    size_t size;
  } fields[Count];  // NOLINT(cppcoreguidelines-pro-type-member-init): only those that are present are read.
};

using small_message = message<16>;

}  // namespace tickline::command
