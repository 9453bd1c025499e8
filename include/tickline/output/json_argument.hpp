// An event's argument as a member of a JSON object.
#pragma once

#include <tickline/core/argument_reader.hpp>
#include <tickline/output/text_writer.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

/// A reader keeps only one value a key, so a key that stands among `fields` already gets its position: "size#2".
TICKLINE_DETAIL_NOINLINE inline void put_distinct_key(text_writer& out, text key, const char* fields,
                                                      uint32_t position) noexcept {
  char* const start = out.at;
  out.put_key(key);
  for (const char* earlier = fields; earlier != start; ++earlier) {
    if (*earlier != ',' || __builtin_memcmp(earlier, start, static_cast<size_t>(out.at - start)) != 0) continue;
    out.at[-2] = '#';
    out.at = write_literal(write_integer(out.at - 1, position), "\":");
    return;
  }
}

TICKLINE_DETAIL_COLD inline void put_json_range(text_writer& out, argument range) noexcept {
  char* const opening = out.at;
  for (number element{}; take_element(range, element); out.put_number(element)) out.put(",");
  if (range.bits != 0) out.put(",\"\xE2\x80\xA6\"");
  if (out.at == opening) ++out.at;
  *opening = '[';
  out.put("]");
}

TICKLINE_DETAIL_INLINE void put_json_value(text_writer& out, const argument& next) noexcept {
  if (next.type == value_type::string || next.type == value_type::missing_metric) {
    out.put_string(next.type == value_type::string ? next.string : "unavailable");
  } else if (next.type == value_type::pointer) {
    out.at = write_literal(write_hexadecimal(write_literal(out.at, "\"0x"), next.bits), "\"");
  } else if (next.type == value_type::cut_short) {
    out.put("true");
  } else if (is_range(next.type)) {
    put_json_range(out, next);
  } else {
    out.put_number({next.type, next.bits});
  }
}

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
