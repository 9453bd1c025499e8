// The library's lines on stderr, or in an Android app's log.
#pragma once

#include <tickline/host/platform.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

/// One line, in one write. Control characters in a user's text don't reach the terminal.
TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_COLD inline void write_message(text message) noexcept {
  const caller_protection protection;
  char line[1040];
  size_t size = copy_cut(line, 10, "tickline: ");
  for (const char letter : message.first(sizeof line - size - 1)) {
    line[size++] = static_cast<uint8_t>(letter) < 0x20 || letter == 0x7F ? '?' : letter;
  }
  line[size++] = '\n';
  write_to_stderr({line, size});
}

/// Each part is text or a whole number. Not inlined, so that the line takes stack only when there is one.
template <class... Parts>
TICKLINE_DETAIL_COLD void warn(const Parts&... parts) noexcept {
  write_message(message_text().append(parts...));
}

/// A user's text, short enough to leave room for the rest of a message.
TICKLINE_DETAIL_COLD inline fixed_text<600> shortened(text value) noexcept { return fixed_text<600>().append(value); }

/// As failure(), for a caller whose stack is deep and may be small.
TICKLINE_DETAIL_COLD inline result refusal(text start, text given = {}, text ending = {}) noexcept {
  return failure(start, given.first(600), ending);
}

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
