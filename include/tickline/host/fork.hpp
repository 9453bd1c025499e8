// What a forked child does with its copy of the state. The parent takes no lock around a fork, so it can't deadlock.
#pragma once

#include <tickline/host/image_copy.hpp>
#include <tickline/host/sites.hpp>
#include <tickline/host/threads.hpp>

TICKLINE_DETAIL_BEGIN_COLD_CODE

/// The lane's events are the parent's. Scopes that are open still have to end, but are not drawn.
inline void disown_events(lane_entry& entry) noexcept {
  lane& recorder = entry.recorder;
  entry.cleared_events = entry.cleared_dropped = 0;
  recorder.cursor = recorder.limit = 0;
  recorder.dropped = 0;
  pace_of(recorder) = {};
  for (uint32_t level = 0; level < recorder.frame_count; ++level) {
    frame& open = frame_at(recorder, outermost_top(recorder.frame_count - level));
    if (open.meta == 0) break;
    const record_kind kind = is_pass(kind_of(open.meta)) ? record_kind::hidden_pass : record_kind::hidden_span;
    open.meta = (open.meta & ~kind_mask) | static_cast<uint32_t>(kind);
  }
  forget_passes(recorder);
  for (uint32_t index = 0; index < recorder.loop_count; ++index) cleared_passes_of(loop_table_of(recorder))[index] = {};
}

/// Every module registers this; the first to run does the work.
TICKLINE_DETAIL_LOCAL inline void restart_in_child() noexcept {
  const caller_protection protection;
  const interruptions_blocked blocked;
  process_state& process = *load_acquire(joined_process);
  if (process.image->process_id == process_id()) return;
  if (!leave_parents_ring_file(process)) return reset_sites(process);
  process.image->process_id = process_id();
  process.forked = true;
  process.lock = process.flush_lock = process.signal_lock = 0;
  process.image->dropped = process.image->cleared_ns = 0;
  process.image->note_count = 0;
  process.hooks = nullptr;
  if (process.stream.job != nullptr) process.stream.disown(process.stream.job);
  process.stream = {};
  process.stream_started = process.finished = process.image->chunks.held = false;
  process.has_services = false;
  process.output_claim.release();
  process.summary_claim.release();
  process.exiting_thread = process.dying_thread = 0;
  process.owes_trace = process.has_stream_thread = process.exit_is_being_written = process.exit_is_written = false;
  process.parting = {};

  process.image->chunks.hand = 0;
  process.image->chunks.wait_site = process.ring_file.is_owed ? 1 : 0;  // No chunk is taken before the file is there.
  for (const ring::extent& extent : process.image->chunks.extents) {
    if (extent.chunk_count == 0 || process.ring_file.is_owed) break;
    clear_pages(at_offset<chunk>(&process.image->chunks, extent.offset), size_t{extent.chunk_count} * chunk_bytes);
  }
  const lane_entry* const own = own_lane(process);
  for (lane_entry* entry = newest_lane(process); entry != nullptr; entry = older_lane(process, *entry)) {
    disown_events(*entry);
    entry->recorder.os_thread_id = entry == own ? thread_id() : 0;
    if (entry == own || entry->use == lane_use::device_track) continue;
    abandon_frames(entry->recorder);
    entry->use = lane_use::free;
  }
  reset_sites(process);  // So that the child's first event starts its own stream.
}

TICKLINE_DETAIL_END_COLD_CODE
