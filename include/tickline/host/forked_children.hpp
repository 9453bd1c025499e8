// Lets a process say that its children's events were lost: one that leaves by _exit runs no code that could.
#pragma once

#include <tickline/host/process.hpp>

TICKLINE_DETAIL_BEGIN_COLD_CODE

/// The forked processes that have recorded and not yet written, in a page that a fork shares.
struct unwritten_children {
  uint32_t ids[1024];
};

/// Swaps one id for another; 0 stands for a free place.
inline void replace_child(const process_state& process, uint32_t before, uint32_t after) noexcept {
  if (!process.forked || process.children == nullptr) return;
  for (uint32_t& id : process.children->ids) {
    if (load_relaxed(id) == before && replace(id, before, after)) return;
  }
}

inline void note_unwritten_events(const process_state& process) noexcept { replace_child(process, 0, process_id()); }
inline void note_written_events(const process_state& process) noexcept { replace_child(process, process_id(), 0); }

inline void report_unwritten_children(const process_state& process) noexcept {
  if (process.children == nullptr) return;
  uint32_t count = 0;
  for (uint32_t& place : process.children->ids) {
    const uint32_t id = load_relaxed(place);
    if (id != 0 && process_has_ended(id) && replace(place, id, 0)) ++count;
  }
  if (count == 0) return;
  warn(
      count == sizeof(unwritten_children) / sizeof(uint32_t) ? "at least " : "", count,
      " forked process(es) ended without writing their events (by _exit, exec or a signal); call tickline::dump first");
}

TICKLINE_DETAIL_END_COLD_CODE
