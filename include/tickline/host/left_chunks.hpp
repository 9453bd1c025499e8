// A lane with no owner leaves its chunk to the ring. The next owner goes on in it, unless the hand has come first.
//
// Both steps need the process's lock, and a lane that nobody is writing to.
#pragma once

#include <tickline/core/lane_writer.hpp>

TICKLINE_DETAIL_BEGIN_COLD_CODE

inline chunk& stand_in_of(const lane& owner) noexcept { return *at_offset<chunk>(&owner, -lane_after_stand_in); }

/// Once, until resume_chunk() has succeeded. With `may_be_spared` the chunk lasts at least half a turn.
inline bool leave_chunk(lane& owner, bool may_be_spared) noexcept {
  chunk* const own = chunk_under_cursor(owner);
  if (own == nullptr) return false;
  chunk& stand_in = stand_in_of(owner);
  const uint64_t first_event = load_relaxed(own->first_event);
  if (load_relaxed(own->writer) == 0 || (first_event & chunk_restarting_bit) != 0) return false;
  const auto used_bytes = static_cast<uint32_t>(load_own(owner.cursor) - offset_between(&owner, own->records));
  take_chunk(stand_in, load_relaxed(stand_in.state));
  store_release(stand_in.first_event, first_event + used_bytes / sizeof(slot) - load_own(owner.extra_slots));
  const uint32_t spared = may_be_spared && is_next_in_turn(ring_of(owner), *own) ? chunk_spared_bit : 0;
  store_release(own->state, load_relaxed(own->state) | chunk_left_bit | spared);
  return true;
}

/// Fails if the hand is taking the chunk just now, or has taken it and there is no other.
inline bool resume_chunk(lane& owner) noexcept {
  chunk* own = chunk_under_cursor(owner);
  if (own == nullptr) return true;  // In a forked child.
  if (own == &stand_in_of(owner)) {
    ring& chunks = ring_of(owner);
    if (load_relaxed(chunks.held)) return false;
    own = load_relaxed(chunks.wait_site) != 0 ? claim_chunk<true>(chunks) : claim_chunk<false>(chunks);
    if (own == nullptr) return false;
    store_relaxed(own->previous_offset, 0);
    store_release(own->first_event, load_relaxed(stand_in_of(owner).first_event));
    store_relaxed(owner.extra_slots, 0);
    store_release(owner.cursor, offset_between(&owner, own->records));
    store_release(owner.limit, offset_between(&owner, own + 1));
  } else {
    for (uint32_t state = 0; !replace(own->state, state | chunk_left_bit, state & ~chunk_flags);) {
      state = load_relaxed(own->state);
      if ((state & chunk_left_bit) == 0) return false;
    }
  }
  store_release(own->writer, distance_to_stand_in(*own, owner));
  return true;
}

TICKLINE_DETAIL_END_COLD_CODE
