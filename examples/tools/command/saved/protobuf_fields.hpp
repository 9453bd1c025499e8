// Protobuf messages whose bytes may be damaged. What is corrupt throws protozero::exception.
#pragma once

// Every read here follows a test of the wire type, which protozero would repeat.
#define protozero_assert(condition) static_cast<void>(0)  // NOLINT(readability-identifier-naming)
#include <protozero/pbf_reader.hpp>

#include "consumer.hpp"

namespace tickline::command {

/// Steps through a message: `for (field_reader field(bytes); field.next();)`. A field may have any wire type.
class field_reader {
 public:
  explicit field_reader(text fields) noexcept : reader_(fields.data, fields.size) {}

  TICKLINE_DETAIL_INLINE bool next() {
    using protozero::pbf_wire_type;
    if (!reader_.next()) return false;
    id = reader_.tag();
    value = 0;
    bytes = {};
    if (reader_.wire_type() == pbf_wire_type::varint) {
      value = reader_.get_uint64();
    } else if (reader_.wire_type() == pbf_wire_type::length_delimited) {
      const protozero::data_view view = reader_.get_view();
      bytes = {view.data(), view.size()};
    } else {
      value = reader_.wire_type() == pbf_wire_type::fixed64 ? reader_.get_fixed64() : reader_.get_fixed32();
    }
    return true;
  }

  uint32_t id = 0;
  uint64_t value = 0;  // A varint, or the bits of a fixed number.
  text bytes;          // A string or a message.

 private:
  protozero::pbf_reader reader_;
};

/// Looks fields up by number, each with a pass over the message.
class message {
 public:
  explicit message(text bytes) noexcept : bytes_(bytes) {}

  [[nodiscard]] bool has(uint32_t id) const { return find(id).id == id; }
  [[nodiscard]] uint64_t number_at(uint32_t id) const { return find(id).value; }
  [[nodiscard]] text text_at(uint32_t id) const { return find(id).bytes; }
  [[nodiscard]] message message_at(uint32_t id) const { return message(text_at(id)); }

  template <class Take>
  void each(uint32_t id, Take take) const {
    for (field_reader field(bytes_); field.next();) {
      if (field.id == id) take(field);
    }
  }

 private:
  [[nodiscard]] field_reader find(uint32_t id) const {
    for (field_reader field(bytes_); field.next();) {
      if (field.id == id) return field;
    }
    return field_reader({});
  }

  text bytes_;
};

}  // namespace tickline::command
