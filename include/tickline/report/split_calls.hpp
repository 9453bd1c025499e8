// A GPU scope that carries on across command buffers is a span in each: one without a `part`, then parts 2, 3 and so
// on. They are one call, whose duration is not known until the next call begins.
#pragma once

#include <tickline/memory/key_table.hpp>
#include <tickline/read/event_sink.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

/// The newest call of a name, at one depth of one device track.
struct latest_call {
  keyed key;
  uint64_t ns;
  uint64_t invocation;
  uint64_t next_part;  // 0 if none may follow.
  uint32_t name;
  uint32_t path;
  bool waits;  // Its duration is yet to be counted.
};

/// 1 for a span that names none. 0 for one whose `part` is the program's own, or which is no GPU scope.
TICKLINE_DETAIL_NOINLINE inline uint64_t part_of(const event& span, const site_names& sites) noexcept {
  argument_reader reader(span.arguments);
  for (argument next; reader.next(next);) {
    if (next.key == "part") return next.bits >= 2 && sites.find(span.site_id).category == "gpu" ? next.bits : 0;
  }
  return 1;
}

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
