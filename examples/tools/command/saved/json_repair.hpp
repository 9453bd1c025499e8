// simdjson refuses a whole block for one flaw. These find the single values of such a block, and mend the flaws that
// cost no meaning.
#pragma once

#include "consumer.hpp"

namespace tickline::command {

struct json_extent {
  enum class state { whole, unfinished, broken };

  state found;
  size_t size;  // If it is broken, up to the mistake.
};

/// Of the value at the start of `bytes`, by its brackets and quotes alone. Throws past_limit.
json_extent measure_json_value(std::string_view bytes);

/// Goes on inside a string from `at`. Stops at its closing quote, at a line's end, or where `bytes` can't tell.
size_t skip_json_text(std::string_view bytes, size_t at) noexcept;

/// Drops trailing commas, replaces lone surrogates, and takes bytes that are not UTF-8 for Latin-1.
std::string repair_json(std::string_view value);

constexpr std::string_view json_spaces = " \t\r\n";

}  // namespace tickline::command
