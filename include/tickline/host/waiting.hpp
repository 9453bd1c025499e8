// With when_full=wait, a thread that finds no chunk waits for the stream, or for a ring file's follower. It gives up if
// that makes no progress, whatever the reason, so it can't hang the program.
#pragma once

#include <tickline/core/lane_writer.hpp>
#include <tickline/host/process.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

constexpr const char* wait_span_name = "tickline: waiting for the writer";

/// The writer may need any of these locks, and a device's results may be collected under one of its adapter's.
inline bool may_wait(const process_state& process, const lane& owner) noexcept {
  const uint32_t self = thread_id();
  return load_own(owner.os_thread_id) == self && load_relaxed(process.lock) != self &&
         load_relaxed(process.flush_lock) != self && load_relaxed(process.stream.lock) != self &&
         load_relaxed(process.signal_lock) != self;
}

/// With more threads than chunks, no batch would ever free one.
TICKLINE_DETAIL_COLD inline bool are_all_chunks_in_use(const ring& chunks) noexcept {
  for (uint32_t index = 0; index < load_acquire(chunks.chunk_count); ++index) {
    if ((load_relaxed(chunk_at(chunks, index).state) & (chunk_owned_bit | chunk_left_bit)) != chunk_owned_bit)
      return false;
  }
  return true;
}

inline uint32_t readers_progress(const process_state& process) noexcept {
  const ring_file_header* const file = load_acquire(process.ring_file.header);
  return load_relaxed(process.stream.progress) + (file != nullptr ? load_relaxed(file->follower_progress) : 0);
}

inline bool has_lost_follower(const process_state& process) noexcept {
  const ring_file_header* const file = load_acquire(process.ring_file.header);
  return file != nullptr && load_relaxed(file->waits_for_follower) != 0 && !is_locked(process.ring_file.follower_path);
}

TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_COLD inline chunk* wait_for_chunk(lane& owner, uint64_t events) noexcept {
  ring& chunks = ring_of(owner);
  process_state& process = *load_acquire(joined_process);
  if (load_relaxed(process.ring_file.is_owed)) {  // A forked child ends a scope of its parent's.
    if (may_wait(process, owner)) started_process();
    return load_relaxed(process.ring_file.is_owed) ? nullptr : claim_chunk<false>(chunks);
  }
  if (chunk* const unneeded = claim_chunk<true>(chunks)) return unneeded;
  const caller_protection protection;
  if (!may_wait(process, owner)) return claim_chunk<false>(chunks);
  lane_pace& pace = pace_of(owner);
  const uint64_t begin_ns = monotonic_ns();
  // Naps are counted, not timed, so that a stopped process doesn't take that for a stall. A batch may be the whole
  // ring.
  const uint32_t most_naps = 5000 + load_relaxed(chunks.chunk_count) / 8;
  uint32_t progress = readers_progress(process);
  chunk* fresh = nullptr;
  for (uint32_t naps = 0; fresh == nullptr && load_acquire(pace.read_events) < events; ++naps) {
    if (load_relaxed(chunks.held) || (events == UINT64_MAX && are_all_chunks_in_use(chunks))) return nullptr;
    const uint32_t site_id = load_relaxed(chunks.wait_site);
    if (site_id == 0) return claim_chunk<false>(chunks);
    if (progress != readers_progress(process)) naps = 0;
    progress = readers_progress(process);
    if ((naps == most_naps || (naps % 32 == 31 && has_lost_follower(process))) && replace(chunks.wait_site, site_id, 0))
      write_message(
          "the trace's writer has stalled or gone, so threads no longer wait for it; events are counted as lost");
    store_relaxed(process.stream.is_awaited, true);
    sleep_us(1000);
    fresh = claim_chunk<true>(chunks);
  }
  if (load_own(pace.wait_begin_ns) == 0) store_relaxed(pace.wait_begin_ns, begin_ns);
  store_relaxed(pace.wait_end_ns, monotonic_ns());
  return fresh;
}

TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_COLD inline void record_wait_slowly(lane& owner) noexcept {
  lane_pace& pace = pace_of(owner);
  const uint64_t begin_ns = load_own(pace.wait_begin_ns);
  store_relaxed(pace.wait_begin_ns, 0);
  const uint32_t site_id = load_relaxed(ring_of(owner).wait_site);
  if (site_id != 0)
    write_mark(owner, meta_of(site_id, record_kind::wait), begin_ns, {value_type::padding, load_own(pace.wait_end_ns)},
               {});
}

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
