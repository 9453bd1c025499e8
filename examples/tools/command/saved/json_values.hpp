// Reads a JSON file a value at a time, so that only one of a long array's elements is in memory.
#pragma once

#include <deque>

#include "byte_source.hpp"

namespace tickline::command {

/// A value that has been read. A container's members follow it in the same array.
struct json_value {
  enum class kind : uint8_t { null, boolean, number, string, array, object };

  struct iterator {
    const json_value* at;

    const json_value& operator*() const noexcept { return *at; }
    void operator++() noexcept { at += at->extent; }
    bool operator!=(iterator other) const noexcept { return at != other.at; }
  };

  [[nodiscard]] iterator begin() const noexcept { return {this + 1}; }
  [[nodiscard]] iterator end() const noexcept { return {this + extent}; }
  [[nodiscard]] bool is_container() const noexcept { return type >= kind::array; }

  /// A null value if there is no such member.
  [[nodiscard]] const json_value& operator[](text wanted) const noexcept;
  /// Compact JSON, which may stop short once it is longer than `limit`.
  void write_to(std::string& json, size_t limit) const;

  text key;      // In an object.
  text spelled;  // A string's bytes, or any other scalar as it stands in the file.
  uint32_t extent = 1;
  kind type = kind::null;
};

/// A value that outlasts its reader.
class kept_json : immovable {
 public:
  void assign(const json_value& source);
  [[nodiscard]] const json_value& value() const noexcept { return values_[0]; }

 private:
  std::vector<json_value> values_{1};
  std::deque<std::string> texts_;
};

class json_reader : immovable {
 public:
  explicit json_reader(byte_source& source);
  ~json_reader();

  /// The next byte that is not white space, or 0 at the end.
  char peek();
  /// Passes over it if it is the one expected.
  bool take(char expected);
  /// Null if it is not valid. It lasts until the reader is used again.
  const json_value* read_value();
  /// After a mistake: goes on to the next opening brace. Fails at a line that starts with `]`, and at the end.
  bool skip_to_object();

  [[nodiscard]] bool is_at_end();
  /// What read_value() found wrong, if anything, and where the reader is.
  [[nodiscard]] std::string describe_mistake() const;

 private:
  struct parser;

  /// Drops what has been read. Returns false at the end of the file.
  bool read_more();

  byte_source& source_;
  std::unique_ptr<parser> parser_;
  std::string window_;
  // Parsing in place is twice as fast, but spoils the bytes, and a value that the window cuts is parsed again.
  std::string scratch_;
  size_t at_ = 0;
  uint64_t offset_ = 0;        // Of the window in the file.
  uint64_t value_offset_ = 0;  // Where the last whole value ended.
};

}  // namespace tickline::command
