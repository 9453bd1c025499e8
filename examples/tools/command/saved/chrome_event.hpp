// The events of Chrome trace JSON, decoded as far as that needs no knowledge of the events before them.
#pragma once

#include "json_values.hpp"
#include "saved_arguments.hpp"

namespace tickline::command {

inline uint64_t whole_number(const json_value& value) noexcept { return whole_bits(parse_number(value.spelled)); }
/// An id is hexadecimal text, a number, or anything.
uint64_t id_in(text spelled) noexcept;
/// 0 unless it is a number that a viewer takes for the id of a process or a thread.
uint32_t small_id_in(text spelled) noexcept;

struct chrome_event {
  static constexpr uint32_t not_kept = UINT32_MAX;
  static constexpr int64_t no_number = INT64_MAX;  // No saved time lies that far on.

  site_name site;
  text process;  // These two as they are spelled.
  text thread;
  int64_t time_ns = no_number;
  int64_t duration_ns = -1;  // Also negative for a span that never ended.
  uint64_t site_in_file = 0;
  size_t arguments_offset = 0;
  uint32_t arguments_size = 0;
  uint32_t kept_index = not_kept;
  char phase = 0;
};

class chrome_events : immovable {
 public:
  /// Takes the place of the events that it had, and refers to the bytes. Returns what json_parser::parse_list() does.
  const char* decode(text list);

  [[nodiscard]] const std::vector<chrome_event>& all() const noexcept { return events_; }
  [[nodiscard]] text arguments_of(const chrome_event& event) const noexcept {
    return {argument_bytes_.data() + event.arguments_offset, event.arguments_size};
  }
  /// All of its members. Absent for a span that has only the common ones.
  [[nodiscard]] const json_value& json_of(const chrome_event& event) const noexcept {
    return event.kept_index != chrome_event::not_kept ? kept_values_[event.kept_index] : absent;
  }

 private:
  void add(const json_value& whole);
  void pack_arguments(const json_value& members, chrome_event& target);
  /// Fails unless it holds only numbers.
  bool add_range(const json_value& array);

  json_parser parser_;
  std::vector<chrome_event> events_;
  std::vector<json_value> kept_values_;
  std::string argument_bytes_;
  saved_arguments arguments_;
  std::vector<number> elements_;
  std::string nested_;
};

}  // namespace tickline::command
