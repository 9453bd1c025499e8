// A user's text in a CSV cell or on a terminal, written as output/json_text.hpp writes JSON's.
#pragma once

#include <tickline/output/json_text.hpp>

TICKLINE_DETAIL_BEGIN_COLD_CODE

/// The most that either function writes for `size` bytes.
constexpr size_t plain_text_limit(size_t size) noexcept { return 4 * size + 3; }

/// The bytes of a control character, and those that aren't UTF-8, are spelled out.
inline char* write_printable(char* target, text rest, bool doubles_quotes = false) noexcept {
  while (rest.size != 0) {
    const auto byte = static_cast<uint8_t>(rest.data[0]);
    const size_t length = character_length(rest);
    if (length == 0 || byte < 0x20 || byte == 0x7F || (byte == 0xC2 && static_cast<uint8_t>(rest.data[1]) < 0xA0)) {
      target = write_hexadecimal(write_literal(target, "\\x"), byte, 2);
      rest = rest.after(1);
      continue;
    }
    if (doubles_quotes && byte == '"') *target++ = '"';
    copy_bytes(target, rest.data, length);
    target += length;
    rest = rest.after(length);
  }
  return target;
}

/// No formula gets to a spreadsheet.
inline char* write_csv_cell(char* target, text value) noexcept {
  bool quoted = false;
  for (const char letter : value) quoted = quoted || text(",;\"").find(letter) < 3;
  size_t first = 0;
  while (first < value.size && value.data[first] == ' ') ++first;
  if (quoted) *target++ = '"';
  if (first < value.size && text("=+-@").find(value.data[first]) < 4) *target++ = '\'';
  target = write_printable(target, value, quoted);
  if (quoted) *target++ = '"';
  return target;
}

TICKLINE_DETAIL_END_COLD_CODE
