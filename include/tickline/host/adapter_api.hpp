// What an adapter needs from the host, besides device tracks.
#pragma once

#include <tickline/host/api.hpp>
#include <tickline/host/flush_hook.hpp>
#include <tickline/host/sites.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

/// A site on the timeline's clock; 0 if there is no room. Locks only the first time.
TICKLINE_DETAIL_LOCAL inline uint32_t named_site(process_state& process, text name, text category, text source = {},
                                                 text function = {}, text signature = {}) noexcept {
  return site_with(process, {name, category, signature, source, function}, os_clock_index);
}

/// The site that stands for a category of events with run-time names.
TICKLINE_DETAIL_LOCAL inline uint32_t category_site(process_state& process, text category) noexcept {
  return named_site(process, {}, category);
}

/// Whether tracing is on and the category is selected.
TICKLINE_DETAIL_LOCAL inline bool recording(text category) noexcept {
  process_state* const process = adapter_process();
  return process != nullptr && load_relaxed(process->enabled) &&
         load_relaxed(process->site_index->entries[category_site(*process, category)].selected);
}

constexpr uint64_t adapter_flow_prefix = 0xA5F1;

/// An id for TICKLINE_FLOW_OUT that no counter or address of the program's will equal.
/// Ids that are taken with the same `track` count up.
TICKLINE_DETAIL_LOCAL inline uint64_t new_flow_id(uint32_t track = 0) noexcept {
  process_state* const process = adapter_process();
  return adapter_flow_prefix << 48U | (process != nullptr ? process->flows.take(track) : 0);
}

/// Puts a string into the trace's otherData, or replaces it. Keys beyond the first 64 are left out, with a message.
TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_COLD inline void set_trace_note(text key, text value) noexcept {
  process_state* const process = adapter_process();
  if (process == nullptr) return;
  const word_lock lock(process->lock);
  set_note(*process->image, key, value);
}

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
