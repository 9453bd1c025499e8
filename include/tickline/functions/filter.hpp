// Which calls are recorded.
#pragma once

#include <tickline/host/settings.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

constexpr const char* function_filter_choices =
    "a comma-separated list of max_depth=N, min_ns=N, names to keep and -names to leave out";

struct function_limits {
  int64_t max_depth = INT32_MAX;
  int64_t min_ns = 0;
  bool by_name = false;
};

/// Returns false if the list has a limit that is no whole number, or one that is unknown.
inline bool parse_function_filter(text list, function_limits& limits) noexcept {
  limits = {};
  while (list.size != 0) {
    const text item = take_item(list);
    const text key = item.first(item.find('='));
    if (key.size == item.size || key.find(':') < key.size || key.find('*') < key.size || ends_with(key, "operator")) {
      limits.by_name = limits.by_name || item.size != 0;
      continue;
    }
    const int64_t value = parse_whole_number(item.after(key.size + 1));
    if (value < 0 || (key != "max_depth" && key != "min_ns")) return false;
    (key == "max_depth" ? limits.max_depth : limits.min_ns) = value;
  }
  return true;
}

/// `*` stands for any run of characters.
inline bool matches(text pattern, text name) noexcept {
  text after_star;
  text retry;
  bool starred = false;
  while (name.size != 0) {
    if (pattern.first(1) == "*") {
      starred = true;
      after_star = pattern = pattern.after(1);
      retry = name;
    } else if (pattern.first(1) == name.first(1)) {
      pattern = pattern.after(1);
      name = name.after(1);
    } else if (starred) {
      pattern = after_star;
      name = retry = retry.after(1);
    } else {
      return false;
    }
  }
  while (pattern.first(1) == "*") pattern = pattern.after(1);
  return pattern.size == 0;
}

inline bool is_in_word(text letter) noexcept {
  const char own = letter.size != 0 ? letter.data[0] : ' ';
  return own == '_' || (own >= '0' && own <= '9') || (own >= 'a' && own <= 'z') || (own >= 'A' && own <= 'Z');
}

/// A demangled name without its parameters and its ABI tag, or the return type that a template's has.
inline text qualified_name(text name) noexcept {
  constexpr text anonymous("(anonymous namespace)", 21);
  size_t first = 0;
  int nesting = 0;
  for (size_t index = 0; index < name.size; ++index) {
    const text rest = name.after(index);
    if (rest.first(anonymous.size) == anonymous) {
      index += anonymous.size - 1;
    } else if (nesting == 0 && rest.first(8) == "operator" && !is_in_word(rest.after(8)) &&
               (index == 0 || !is_in_word(name.after(index - 1)))) {
      return name.first(index + 9 + rest.after(9).find('(')).after(first);
    } else if (nesting == 0 &&
               (rest.data[0] == '(' || (rest.first(5) == "[abi:" && rest.after(rest.find(']')).first(2) == "]("))) {
      return name.first(index).after(first);
    } else if (nesting == 0 && rest.data[0] == ' ') {
      first = index + 1;
    } else {
      nesting += (rest.data[0] == '<' ? 1 : 0) - (rest.data[0] == '>' ? 1 : 0);
    }
  }
  return name.after(first);
}

/// A list that only leaves names out keeps all the others.
inline bool keeps_function(text list, text demangled) noexcept {
  const text name = qualified_name(demangled);
  bool names_some = false;
  bool named = false;
  while (list.size != 0) {
    const text item = take_item(list);
    if (item.size == 0 || item.first(10) == "max_depth=" || item.first(7) == "min_ns=") continue;
    const bool left_out = item.first(1) == "-";
    if (left_out && matches(item.after(1), name)) return false;
    names_some = names_some || !left_out;
    named = named || matches(item, name);
  }
  return named || !names_some;
}

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
