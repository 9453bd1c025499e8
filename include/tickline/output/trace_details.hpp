// What a trace holds for `tickline report` beyond what viewers show. A detail is a tag, texts and numbers, and travels
// in a field of the next event that viewers ignore. docs/internals/formats.md lists them.
#pragma once

#include <tickline/core/arguments.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

enum class detail_tag : uint32_t { process = 1, site, track, loop, event, hidden, hidden_end, new_page, gap };

/// Beside an event's kind.
struct detail_flag {
  enum : uint32_t { has_invocation = 16, unfinished = 32, new_page = 64 };
};

struct trace_detail {
  detail_tag tag;
  const uint64_t* numbers;
  size_t number_count;  // Zeros at the end are left out.
  const text* texts;
  size_t text_count;
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
