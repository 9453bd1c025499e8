// Gives threads their lanes.
//
// No destructor gives a lane back: a thread may record in its very last destructor, and the module that would own one
// may be unloaded first. Instead a new thread looks for a lane whose thread the operating system says has ended.
#pragma once

#include <tickline/host/api.hpp>
#include <tickline/host/image_memory.hpp>
#include <tickline/host/left_chunks.hpp>
#include <tickline/host/sites.hpp>

TICKLINE_DETAIL_BEGIN_COLD_CODE

inline lane_entry& entry_of(const lane& recorder) noexcept {
  return *at_offset<lane_entry>(&recorder, -static_cast<intptr_t>(offsetof(lane_entry, recorder)));
}

/// With the process's lock. Sparing the chunks of very many lanes would rush the hand on to newer events.
inline void rest_lane(const process_state& process, lane_entry& entry) noexcept {
  const bool few_lanes = process.lanes.count < load_relaxed(process.image->chunks.chunk_count) / 8;
  entry.has_left_chunk = entry.has_left_chunk || leave_chunk(entry.recorder, few_lanes);
}

/// With the process's lock. Returns false if the lane can't be written to yet.
inline bool resume_lane(lane_entry& entry) noexcept {
  entry.has_left_chunk = entry.has_left_chunk && !resume_chunk(entry.recorder);
  return !entry.has_left_chunk;
}

/// With the process's lock.
inline void make_spare_if_unowned(process_state& process, lane_entry& entry) noexcept {
  if (entry.is_spare || entry.use == lane_use::device_track) return;
  if (entry.use != lane_use::free && !thread_has_ended(load_relaxed(entry.recorder.os_thread_id))) return;
  entry.use = lane_use::free;
  rest_lane(process, entry);
  entry.is_spare = true;
  entry.next_spare = process.lanes.spares;
  store_release(process.lanes.spares, &entry);  // A fork may copy the list at any moment.
}

/// Runs once a lap of the ring. Only an executable is told when a thread ends, so without one this asks the system.
TICKLINE_DETAIL_LOCAL inline void release_ended_threads() noexcept {
  process_state* const process = load_acquire(joined_process);
  if (process == nullptr || load_relaxed(process->has_exit_key)) return;
  const word_lock lock(process->lock, 0);
  // A ring whose chunks are all in use laps at every attempt. So at most 1% of the time goes into asking.
  if (!lock.held() || monotonic_ns() - process->lanes_swept_ns < uint64_t{process->lanes.count} * 30'000) return;
  for (lane_entry* entry = newest_lane(*process); entry != nullptr; entry = older_lane(*process, *entry))
    make_spare_if_unowned(*process, *entry);
  process->lanes_swept_ns = monotonic_ns();
}

/// With the process's lock. Asking about a thread is a system call, so each new thread examines only the next eight
/// lanes in turn. About an eighth of the lanes are then surplus.
inline lane_entry* find_reusable_lane(process_state& process, uint32_t own_thread_id) noexcept {
  lane_pool& pool = process.lanes;
  const lane_entry* first = nullptr;
  for (int examined = 0; examined < 8; ++examined) {
    lane_entry* const entry = pool.next_to_examine != nullptr ? pool.next_to_examine : newest_lane(process);
    if (entry == first) break;
    if (first == nullptr) first = entry;
    pool.next_to_examine = older_lane(process, *entry);
    // The system has given this id out again, or this thread's key has been cleared on its way out.
    const bool has_own_id = own_thread_id != 0 && load_relaxed(entry->recorder.os_thread_id) == own_thread_id;
    if (has_own_id && !entry->is_spare && resume_lane(*entry)) return entry;
    make_spare_if_unowned(process, *entry);
  }
  lane_entry* const spare = pool.spares;
  if (spare == nullptr || !resume_lane(*spare)) return nullptr;
  pool.spares = spare->next_spare;
  store_release(spare->is_spare, false);
  return spare;
}

TICKLINE_DETAIL_LOCAL void start_ring_file(process_state& process) noexcept;  // host/ring_file.hpp defines it.

/// With the process's lock. `own_thread_id` is 0 for a device track. Returns null, and says so, if memory has run out.
inline lane_entry* take_lane(process_state& process, uint32_t own_thread_id) noexcept {
  if constexpr (has_apps) {
    if (process.lanes.count == 0)
      run_on_spare_stack([](void* state) { start_ring_file(*static_cast<process_state*>(state)); }, &process);
  }
  if (load_relaxed(process.image->chunks.chunk_count) == 0 && !size_ring(process, process.settings.buffer_mb.value)) {
    warn_of_memory(process, "the event buffer (lower TICKLINE_BUFFER_MB)");
    return nullptr;
  }
  lane_entry* entry = find_reusable_lane(process, own_thread_id);
  if (entry == nullptr) {
    entry = static_cast<lane_entry*>(map_image_pages(process, host_lane_bytes));
    if (entry == nullptr) {
      warn_of_memory(process, "another track");
      return nullptr;
    }
    start_lane(entry->recorder, process.image->chunks, depth_limit, host_argument_slots);
    ++process.lanes.count;
    entry->older = process.image->newest_lane;
    store_release(process.image->newest_lane, offset_between(process.image, entry));
  }
  process.track_count = process.track_count % INT32_MAX + 1;
  hand_over_lane(entry->recorder, process.track_count, own_thread_id);
  entry->use = own_thread_id != 0 ? lane_use::thread : lane_use::device_track;
  entry->named_by_user = false;
  return entry;
}

/// With the process's lock, on the lane's own thread.
inline void take_own_thread_name(lane_entry& entry) noexcept {
  thread_name_text name;
  read_own_thread_name(name);
  if (!entry.named_by_user) set_track_name(entry.recorder, name);
}

/// Only an executable registers this, since only its code is sure to be there when a thread ends.
TICKLINE_DETAIL_LOCAL inline void note_thread_exit(void* lane_of_thread) noexcept {
  process_state& process = *load_acquire(joined_process);
  const word_lock lock(process.lock);
  auto& entry = *static_cast<lane_entry*>(lane_of_thread);
  if (load_relaxed(entry.recorder.os_thread_id) != thread_id()) return;  // On Windows, a fiber that another deletes.
  take_own_thread_name(entry);
  entry.use = lane_use::ended_thread;
  // A later destructor may still record, and `top` then sends it to attach_lane(). An open scope would not go there.
  if (load_own(entry.recorder.top) != static_cast<int32_t>(outermost_top(entry.recorder.frame_count))) return;
  rest_lane(process, entry);
  if (entry.has_left_chunk) store_release(entry.recorder.top, lane::unattached);
}

/// A thread is often named after its first event. One that has no name any more may have ended unnoticed.
inline void refresh_thread_name(process_state& process, lane_entry& entry, uint32_t patience_ms) noexcept {
  const word_lock lock(process.lock, patience_ms);
  if (!lock.held() || entry.use != lane_use::thread || entry.named_by_user) return;
  thread_name_text name;
  if (read_thread_name(load_relaxed(entry.recorder.os_thread_id), name)) {
    set_track_name(entry.recorder, name);
  } else {
    make_spare_if_unowned(process, entry);
  }
}

/// With the process's lock. Null if there is no room.
TICKLINE_DETAIL_LOCAL inline lane_entry* find_own_lane(process_state& process) noexcept {
  auto* entry = static_cast<lane_entry*>(read_thread_key(process.lane_key));
  // The key is cleared while the thread ends.
  if (entry == nullptr && &current_lane() != &unattached_lane) entry = &entry_of(current_lane());
  if (entry == nullptr) {
    entry = take_lane(process, thread_id());
    if (entry == nullptr) return nullptr;
    take_own_thread_name(*entry);
  } else if (entry->has_left_chunk) {
    if (!resume_lane(*entry)) return nullptr;
    store_release(entry->recorder.top, static_cast<int32_t>(outermost_top(entry->recorder.frame_count)));
  } else {
    return entry;
  }
  write_thread_key(process.lane_key, entry);
  if (process.has_exit_key) write_thread_key(process.exit_key, entry);
  return entry;
}

TICKLINE_DETAIL_LOCAL inline lane* attach_lane() noexcept {
  process_state* const process = started_process();
  if (process == nullptr) return nullptr;
  const word_lock lock(process->lock);
  lane_entry* const entry = lock.held() && process->has_lane_key ? find_own_lane(*process) : nullptr;
  if (entry == nullptr) {
    count_dropped(*process, drop_cause::table_full);
    return nullptr;
  }
  if (process->settings.crash_dump.value || process->default_signals.catches_overflows)
    provide_signal_stack(entry->signal_stack);
  set_current_lane(entry->recorder);
  return &entry->recorder;
}

TICKLINE_DETAIL_LOCAL inline void name_thread(text name) noexcept {
  lane* const recorder = attach_lane();
  if (recorder == nullptr) return;
  const word_lock lock(load_acquire(joined_process)->lock);
  entry_of(*recorder).named_by_user = true;
  set_track_name(*recorder, name);
}

TICKLINE_DETAIL_END_COLD_CODE
