// Drops what has been recorded so far. Threads go on undisturbed: it only notes how far each had got, and readers start
// from there.
#pragma once

#include <tickline/host/live_reader.hpp>

TICKLINE_DETAIL_BEGIN_COLD_CODE

/// A pass that ends just now may be counted on either side.
inline void clear_loops(const lane& owner) noexcept {
  loop_node* const table = loop_table_of(owner);
  const uint32_t count = table != nullptr ? load_acquire(owner.loop_count) : 0;
  for (uint32_t index = 0; index < count; ++index) {
    loop_node& node = table[index];
    cleared_passes& cleared = cleared_passes_of(table)[index];
    store_relaxed(cleared.count, load_relaxed(node.count));
    store_relaxed(cleared.total_ticks, load_relaxed(node.total_ticks));
    store_relaxed(cleared.cycles, load_relaxed(node.cycles));
    store_relaxed(node.least_ticks, UINT64_MAX);
    store_relaxed(node.most_ticks, 0);
  }
}

TICKLINE_DETAIL_LOCAL inline void clear_trace() noexcept {
  const caller_protection protection;
  process_state* const process = started_process();
  if (process == nullptr) return;
  call_flush_hooks(*process);
  const word_lock lock(process->lock);
  image_header& image = *process->image;
  const trace_image live = live_image(*process);
  const paged<lane_cut> cut(live);
  if (!cut || !lock.held()) return write_message("cannot clear the trace just now");
  // The time is taken before the cuts, so that no scope that is kept has ended before it.
  const uint64_t cleared_ns = update_anchor(*process, os_clock_index).ns;
  store_relaxed(image.dropped, 0);
  for (lane_entry* entry = newest_lane(*process); entry != nullptr; entry = older_lane(*process, *entry)) {
    if (cut->take(entry->recorder)) store_relaxed(entry->cleared_events, cut->events);
    store_relaxed(entry->cleared_dropped, load_relaxed(entry->recorder.dropped));
    clear_loops(entry->recorder);
  }
  store_release(image.cleared_ns, cleared_ns);
  process->parting.must_rewrite = true;
  set_note(image, "cleared",
           fixed_text<191>().append(
               "at ", (image.cleared_ns - image.origin_ns) / 1000,
               " us the program dropped its earlier events; only what had been streamed by then is older"));
}

TICKLINE_DETAIL_END_COLD_CODE
