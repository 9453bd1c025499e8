// Goes through JSON that is in memory and may be cut short or damaged, a value at a time.
#pragma once

#include "json_repair.hpp"
#include "json_values.hpp"

namespace tickline::command {

/// Each call fails where the JSON ends or is wrong, and leaves the cursor there.
class json_cursor {
 public:
  explicit json_cursor(std::string_view bytes) noexcept : bytes_(bytes) {}

  /// `take(key)` must pass over the member's value, or return false to stop.
  template <class Take>
  bool each_member(Take take) {
    return each_part('{', '}', [&] {
      const size_t start = at_;
      if (bytes_[at_] != '"' || !skip_value()) return false;
      const std::string_view key = bytes_.substr(start + 1, at_ - start - 2);
      return take_byte(':') && skip_spaces() && take(key);
    });
  }

  template <class Take>
  bool each_element(Take take) {
    return each_part('[', ']', take);
  }

  bool skip_value() {
    const json_extent value = measure_json_value(bytes_.substr(at_));
    if (value.found == json_extent::state::whole) at_ += value.size;
    return value.found == json_extent::state::whole;
  }

  bool parse_value(const std::function<void(const json_value&)>& take) {
    const size_t start = at_;
    return skip_value() &&
           parser_.parse_list(padded_list(repair_json(bytes_.substr(start, at_ - start)), list_), take) == nullptr;
  }

  [[nodiscard]] bool is_at_array() const noexcept { return bytes_.substr(at_, 1) == "["; }
  [[nodiscard]] size_t offset() const noexcept { return at_; }

 private:
  bool skip_spaces() noexcept {
    at_ = smaller(bytes_.find_first_not_of(json_spaces, at_), bytes_.size());
    return at_ != bytes_.size();
  }

  bool take_byte(char expected) noexcept {
    const bool is_there = skip_spaces() && bytes_[at_] == expected;
    at_ += is_there ? 1 : 0;
    return is_there;
  }

  template <class Take>
  bool each_part(char opener, char closer, Take take) {
    if (!take_byte(opener)) return false;
    for (; !take_byte(closer); take_byte(',')) {
      if (!skip_spaces() || !take()) return false;
    }
    return true;
  }

  std::string_view bytes_;
  size_t at_ = 0;
  json_parser parser_;
  std::string list_;
};

}  // namespace tickline::command
