#include "json_repair.hpp"

#include <charconv>
#include <utility>

#include "json_values.hpp"

namespace tickline::command {
namespace {

using state = json_extent::state;

constexpr size_t escape_size = 6;  // Of \uXXXX.

/// 0 unless the bytes start with such an escape.
uint32_t escaped_unit(std::string_view bytes) noexcept {
  uint32_t unit = 0;
  if (bytes.size() >= escape_size && bytes.substr(0, 2) == "\\u")
    std::from_chars(bytes.data() + 2, bytes.data() + escape_size, unit, 16);
  return unit;
}

/// Copies the escape at the start of `rest`, and returns its size.
size_t repair_escape(std::string_view rest, std::string& mended) {
  const uint32_t unit = escaped_unit(rest);
  const bool is_surrogate = unit >> 11U == 0xD800 >> 11U;
  const bool is_pair = is_surrogate && unit < 0xDC00 && escaped_unit(rest.substr(escape_size)) >> 10U == 0xDC00 >> 10U;
  const size_t size = !is_surrogate ? 2 : (is_pair ? 2 * escape_size : escape_size);
  mended.append(is_surrogate && !is_pair ? "\\ufffd" : rest.substr(0, size));
  return size;
}

/// The same for a character that is not ASCII.
size_t repair_character(std::string_view rest, std::string& mended) {
  for (size_t size = 2; size <= 4; ++size) {
    if (!is_utf8(rest.substr(0, size))) continue;
    mended.append(rest.substr(0, size));
    return size;
  }
  const auto byte = static_cast<uint8_t>(rest[0]);
  mended += static_cast<char>(0xC0U | byte >> 6U);
  mended += static_cast<char>(byte & 0xBFU);
  return 1;
}

/// Follows the brackets of a value. It notices the mistakes that would make it run on into the next events.
class bracket_stack {
 public:
  /// For a byte outside strings that is no space. Fails if it can't stand there.
  bool take(char next) {
    const char previous = std::exchange(previous_, next);
    if (previous == '"' && std::string_view(":,]}").find(next) == std::string_view::npos) return false;
    if (next == '{' || next == '[') {
      if (closers_.size() == json_nesting_limit) refuse_deep_nesting();
      if (!closers_.empty() && closers_.back() == '}' && previous != ':') return false;
      closers_ += next == '{' ? '}' : ']';
    } else if (next == '}' || next == ']') {
      if (closers_.empty() || closers_.back() != next) return false;
      closers_.pop_back();
    }
    return true;
  }

  [[nodiscard]] bool empty() const noexcept { return closers_.empty(); }

 private:
  std::string closers_;
  char previous_ = 0;
};

}  // namespace

size_t skip_json_text(std::string_view bytes, size_t at) noexcept {
  for (; at < bytes.size() && bytes[at] != '"' && bytes[at] != '\n'; ++at) {
    if (bytes[at] == '\\' && ++at == bytes.size()) return at - 1;
  }
  return at;
}

json_extent measure_json_value(std::string_view bytes) {
  if (bytes.empty()) return {state::unfinished, 0};
  if (bytes[0] != '{' && bytes[0] != '[' && bytes[0] != '"') {
    const size_t size = bytes.find_first_of(" \t\r\n,]}{\"");
    if (size == std::string_view::npos) return {state::unfinished, bytes.size()};
    return {size != 0 ? state::whole : state::broken, size};
  }
  bracket_stack brackets;
  for (size_t at = 0; at < bytes.size(); ++at) {
    if (static_cast<uint8_t>(bytes[at]) <= ' ') continue;
    if (!brackets.take(bytes[at])) return {state::broken, at};
    if (bytes[at] == '"') {
      at = skip_json_text(bytes, at + 1);
      if (at == bytes.size() || bytes[at] == '\\') break;
      if (bytes[at] == '\n') return {state::broken, at};
    }
    if (brackets.empty()) return {state::whole, at + 1};
  }
  return {state::unfinished, bytes.size()};
}

std::string repair_json(std::string_view value) {
  std::string mended;
  bool is_in_string = false;
  for (size_t at = 0; at < value.size();) {
    const char next = value[at];
    if (is_in_string && next == '\\') {
      at += repair_escape(value.substr(at), mended);
    } else if (static_cast<uint8_t>(next) >= 0x80) {
      at += repair_character(value.substr(at), mended);
    } else {
      const size_t last =
          is_in_string || (next != '}' && next != ']') ? std::string::npos : mended.find_last_not_of(json_spaces);
      if (last != std::string::npos && mended[last] == ',') mended[last] = ' ';
      is_in_string = is_in_string != (next == '"');
      mended += value[at++];
    }
  }
  return mended;
}

}  // namespace tickline::command
