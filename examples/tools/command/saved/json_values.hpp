// Parses a list of JSON values with simdjson, and keeps each number as it is spelled.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <vector>

#include "consumer.hpp"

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

inline constexpr json_value absent;

class json_parser : immovable {
 public:
  /// So many bytes after a list must be readable.
  static constexpr size_t padding = 64;

  json_parser();
  ~json_parser();

  /// Gives `take` each element of an array. An element lasts for the call, and its texts until the next parse. Returns
  /// null, or what is wrong with the JSON. Throws past_limit.
  const char* parse_list(text list, const std::function<void(const json_value&)>& take);

 private:
  class walker;

  std::unique_ptr<walker> walker_;
};

/// Makes a list of one value, in `memory`.
inline text padded_list(std::string_view value, std::string& memory) {
  memory.assign("[").append(value).append("]").append(json_parser::padding, ' ');
  return {memory.data(), value.size() + 2};
}

constexpr size_t json_nesting_limit = 128;
[[noreturn]] void refuse_deep_nesting();
bool is_utf8(text bytes) noexcept;

}  // namespace tickline::command
