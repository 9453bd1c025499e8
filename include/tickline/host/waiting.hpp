// With when_full=wait, a thread that finds no chunk waits for the stream, or for a ring file's follower. It gives up if
// that makes no progress, whatever the reason, so it can't hang the program.
#pragma once

#include <tickline/host/left_chunks.hpp>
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
  if (load_acquire(chunks.extents[0].ready_count) < load_relaxed(chunks.chunk_count)) return false;
  for (uint32_t index = 0; index < load_acquire(chunks.chunk_count); ++index) {
    if ((load_relaxed(chunk_at(chunks, index).state) & (chunk_owned_bit | chunk_left_bit)) != chunk_owned_bit)
      return false;
  }
  return true;
}

inline bool is_followed(const process_state& process) noexcept {
  const ring_file_header* const file = load_acquire(process.ring_file.header);
  return file != nullptr && is_locked(process.ring_file.follower_path);
}

/// host/stream.hpp defines it. Returns false if there was nothing to do.
TICKLINE_DETAIL_LOCAL bool help_stream(process_state& process) noexcept;

/// One thread's wait. Naps are counted, not timed, so that a stopped process doesn't take that for a stall.
class reader_wait {
 public:
  explicit reader_wait(process_state& process) noexcept : process_(process) {}

  TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_COLD void nap() noexcept {
    ring& chunks = process_.image->chunks;
    const ring_file_header* const file = load_acquire(process_.ring_file.header);
    const bool awaits_follower = file != nullptr && load_relaxed(file->waits_for_follower) != 0;
    const bool awaits_stream = !awaits_follower || load_relaxed(chunks.has_second_reader);
    // Each reader has its own count, so that one which goes on doesn't hide one which has stopped.
    const uint32_t naps = larger(awaits_follower ? follower_.naps_since(load_relaxed(file->follower_progress)) : 0,
                                 awaits_stream ? stream_.naps_since(load_relaxed(process_.stream.progress)) : 0);
    const uint32_t site_id = load_relaxed(chunks.wait_site);
    const bool has_stalled = naps > 5000 + load_relaxed(chunks.chunk_count) / 8;  // A batch may be the whole ring.
    const bool has_gone = awaits_follower && follower_.naps % 32 == 31 && !is_followed(process_);
    if ((has_stalled || has_gone) && site_id != 0 && replace(chunks.wait_site, site_id, 0))
      write_message(
          "the trace's writer has stalled or gone, so threads no longer wait for it; events are counted as lost");
    store_relaxed(process_.stream.is_awaited, true);
    if (!help_stream(process_)) sleep_us(naps < 64 ? 100 : 1000);
  }

 private:
  struct reader_watch {
    uint32_t progress;
    uint32_t naps;

    uint32_t naps_since(uint32_t latest) noexcept {
      *this = {latest, latest == progress ? naps + 1 : 0};
      return naps;
    }
  };

  caller_protection protection_;
  process_state& process_;
  reader_watch follower_{};
  reader_watch stream_{};
};

/// Whether the hand is within one in `parts` of a turn of what has still to be read.
inline bool is_nearly_full(const ring& chunks, uint32_t parts = 16) noexcept {
  const uint32_t count = load_acquire(chunks.chunk_count);
  const uint32_t index = (load_relaxed(chunks.hand) + count / parts) % larger(count, 1U);
  if (index >= load_acquire(chunks.extents[0].ready_count)) return false;
  const chunk& ahead = chunk_at(chunks, index);
  const uint32_t state = load_relaxed(ahead.state);
  return (state & chunk_owned_bit) == 0 && !has_been_read(chunks, ahead, state);
}

/// In `wait_begin_ns`. The lane is busy in the middle of a record, and a signal handler's events would be lost. So a
/// thread waits a little before the ring is full, once its record is complete.
constexpr uint64_t wait_is_due = 1;

TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_COLD inline chunk* wait_for_chunk(lane& owner, uint64_t events) noexcept {
  ring& chunks = ring_of(owner);
  process_state& process = *load_acquire(joined_process);
  if (load_relaxed(process.ring_file.is_owed)) {  // A forked child ends a scope of its parent's.
    if (may_wait(process, owner)) started_process();
    return load_relaxed(process.ring_file.is_owed) ? nullptr : claim_chunk<false>(chunks);
  }
  lane_pace& pace = pace_of(owner);
  chunk* fresh = claim_chunk<true>(chunks);
  if (fresh != nullptr) {
    const bool may_help = load_relaxed(process.stream.wants_help) &&
                          load_relaxed(process.stream.helper_locks[stream_service::helper_limit - 1]) == 0;
    if (load_own(pace.wait_begin_ns) == 0 && is_nearly_full(chunks, may_help ? 2 : 16))
      store_relaxed(pace.wait_begin_ns, wait_is_due);
    return fresh;
  }
  reader_wait wait(process);
  if (!may_wait(process, owner)) return claim_chunk<false>(chunks);
  if (load_own(pace.wait_begin_ns) <= wait_is_due) store_relaxed(pace.wait_begin_ns, monotonic_ns());
  for (; fresh == nullptr && events_read(chunks, pace) < events; fresh = claim_chunk<true>(chunks)) {
    if (load_relaxed(chunks.held) || (events == UINT64_MAX && are_all_chunks_in_use(chunks))) return nullptr;
    if (load_relaxed(chunks.wait_site) == 0) return claim_chunk<false>(chunks);
    wait.nap();
  }
  return fresh;
}

TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_COLD inline void record_wait_slowly(lane& owner) noexcept {
  const ring& chunks = ring_of(owner);
  process_state& process = *load_acquire(joined_process);
  lane_pace& pace = pace_of(owner);
  const uint64_t begin_ns = load_own(pace.wait_begin_ns);
  store_relaxed(pace.wait_begin_ns, 0);
  const uint32_t site_id = load_relaxed(chunks.wait_site);
  const chunk* const own = chunk_under_cursor(owner);
  if (site_id == 0 || own == nullptr || load_own(owner.top) < 0 || !may_wait(process, owner)) return;
  const auto top = static_cast<uint32_t>(reserve_extended_frame(owner, {}, {}));
  fill_extended_frame(owner, top, meta_of(site_id, record_kind::wait),
                      begin_ns != wait_is_due ? begin_ns : monotonic_ns());
  reader_wait wait(process);
  // A thread that helps early never has to sleep.
  while (is_nearly_full(chunks, 2) && help_stream(process)) continue;
  while (is_nearly_full(chunks) && events_read(chunks, pace) < load_relaxed(own->first_event) &&
         load_relaxed(chunks.wait_site) != 0 && !load_relaxed(chunks.held)) {
    wait.nap();
  }
  record_frame(owner, top, monotonic_ns(), {});
  free_frame(owner, top);
}

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
