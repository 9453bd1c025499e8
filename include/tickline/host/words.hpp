// The words, numbers and lists that options are written in.
#pragma once

#include <tickline/core/fixed_text.hpp>

TICKLINE_DETAIL_BEGIN_COLD_CODE

inline text trimmed(text value) noexcept {
  while (value.size != 0 && static_cast<uint8_t>(value.data[0]) <= ' ') value = value.after(1);
  while (value.size != 0 && static_cast<uint8_t>(value.data[value.size - 1]) <= ' ') --value.size;
  return value;
}

inline fixed_text<15> lowered(text word) noexcept {
  fixed_text<15> lower;
  for (const char letter : word.first(16)) {
    const char changed = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
    lower.append(text(&changed, 1));
  }
  return lower;
}

/// In any letter case; `ending` is in lower case.
inline bool ends_with(text value, text ending) noexcept {
  return value.size >= ending.size && lowered(value.after(value.size - ending.size)) == ending;
}

/// Returns -1 for anything else.
inline int64_t parse_whole_number(text digits) noexcept {
  int64_t value = digits.size != 0 && digits.size <= 18 ? 0 : -1;
  for (const char digit : digits) value = value >= 0 && digit >= '0' && digit <= '9' ? value * 10 + (digit - '0') : -1;
  return value;
}

/// Takes the first item off a comma-separated list.
inline text take_item(text& list) noexcept {
  const text item = list.first(list.find(','));
  list = list.after(item.size + 1);
  return trimmed(item);
}

/// Returns 0, 1, or -1 for a word that is neither.
inline int parse_switch(text word) noexcept {
  text spellings = "0,1,off,on,false,true,no,yes";
  for (int meaning = 0; spellings.size != 0; meaning = 1 - meaning) {
    if (take_item(spellings) == lowered(word)) return meaning;
  }
  return -1;
}

/// A list that only leaves categories out selects all the others.
inline bool selects(text list, text category) noexcept {
  bool names_some = false;
  bool named = false;
  while (list.size != 0) {
    const text item = take_item(list);
    const bool left_out = item.first(1) == "-";
    if (left_out && item.after(1) == category) return false;
    names_some = names_some || (!left_out && item.size != 0);
    named = named || item == category || item == "all";
  }
  return named || !names_some;
}

TICKLINE_DETAIL_END_COLD_CODE
