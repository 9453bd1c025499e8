#pragma once

#include <cstdint>
#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace tickline::test {

// A file is not strict JSON, breaks the trace contract, or lacks what a test asked of it.
struct breach : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// A JSON value. Asking it for what it doesn't hold throws `breach`.
struct json {
  enum class kind { null, boolean, number, string, array, object };

  kind type = kind::null;
  std::string literal;            // a string's decoded bytes; a number or a boolean as it was written
  std::vector<json> items;        // of an array, or an object's values
  std::vector<std::string> keys;  // of an object, in step with `items`

  bool contains(std::string_view key) const;
  const json& operator[](std::string_view key) const;
  const std::string& string() const;
  std::int64_t integer() const;
  double number() const;
  bool boolean() const;
};

// Parses RFC 8259 in UTF-8. Also refuses lone surrogates, repeated keys and integers that a double would round.
json parse_json(std::string_view text);

// The same, but gives `take` the items of the outermost array, or of the one under the outermost `key`, and keeps none.
json parse_json(std::string_view text, std::string_view key, const std::function<void(json&)>& take);

}  // namespace tickline::test
