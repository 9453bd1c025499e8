// The lock-free ring: equal chunks that threads claim in turn, so that the oldest is overwritten first.
//
// A chunk has one writer at a time. Readers never hold anything: they copy a chunk and then check that its generation
// has not moved, as with a sequence lock. docs/internals/architecture.md has the whole protocol.
#pragma once

#include <tickline/core/lane.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

constexpr uint32_t chunk_bytes = 4096;
constexpr uint32_t chunk_slots = chunk_bytes / sizeof(slot) - 2;

// Offsets take eight bytes on every target, so a 64-bit host reads a 32-bit DSP's (positive) offsets as they are.
struct chunk {
  uint32_t state;  // The generation times two, plus one while a lane writes here; and chunk_flags.
  uint32_t previous_generation;
  uint32_t previous_used_slots;
  uint32_t writer;                      // On a DSP a writer_tag(): it lets a damaged capture be read without the chain.
  alignas(8) intptr_t previous_offset;  // The same lane's chunk before this one, from the ring; 0 for none.
  alignas(8) uint64_t first_event;      // How many events the lane recorded before this chunk.
  slot records[chunk_slots];
};
static_assert(sizeof(chunk) == chunk_bytes, "a chunk's header must take exactly two slots");

constexpr uint64_t chunk_restarting_bit = uint64_t{1} << 63U;  // In `first_event`: the chunk counts as empty.
constexpr uint32_t chunk_owned_bit = 1;
constexpr uint32_t chunk_spared_bit = uint32_t{1} << 31U;  // The hand passes over the chunk once. Never set on a DSP.
// Its lane has no owner, so the hand may take it.
constexpr uint32_t chunk_left_bit = uint32_t{1} << 30U;
constexpr uint32_t chunk_flags = chunk_spared_bit | chunk_left_bit;

/// A host's lane lies this far after its stand-in: the header of a chunk with no records, which tells a reader how many
/// events the lane had recorded when its last chunk was taken.
constexpr intptr_t lane_after_stand_in = 128;

TICKLINE_DETAIL_INLINE constexpr uint32_t generation_of(uint32_t state) noexcept {
  return (state & ~chunk_flags) >> 1U;
}

/// Holds only for the generation that it names.
TICKLINE_DETAIL_INLINE constexpr uint32_t writer_tag(uint32_t state, uint32_t track) noexcept {
  return generation_of(state) << 8U | (track & 0xFFU);
}

/// Why an event never reached the ring.
enum class drop_cause : uint8_t {
  never_ended = 1,  // A longjmp left its scope, or its thread ended first.
  too_deep = 2,     // The stack of frames or of arguments was full.
  interrupted = 4,  // A signal handler met a lane that was busy.
  no_chunk = 8,
  table_full = 16,  // There was no room for its site, loop, pool, function or lane.
  device = 32,      // A device's span could not be timed or placed.
  misuse = 64,      // A function was given a bad handle, name, type or time.
};

/// Starts as all zeros, and so do its chunks. Each chunk lies a multiple of chunk_bytes from the ring.
struct ring {
  /// Contiguous chunks. A host adds an extent when its cap is raised after recording has begun.
  struct extent {
    alignas(8) intptr_t offset;
    alignas(8) uint32_t chunk_count;
    uint32_t ready_count;  // Only the first extent's: so many of the ring's chunks have their memory. Hosts only.
  };
  static constexpr uint32_t extent_limit = 8;

  uint32_t hand;         // The next chunk to offer.
  uint32_t chunk_count;  // In use, counted across the extents. Released after the extent that it needs.
  extent extents[extent_limit];
  alignas(8) uint64_t
      last_invocation;     // Another processor's ring starts it high, so that no two invocations share a token.
  uint64_t heap_bytes;     // Allocated and not yet freed.
  uint32_t wait_site;      // Not 0: only chunks that the stream has read may be claimed, and this site names the waits.
  bool held;               // The last trace is being read from the chunks themselves, so none may be overwritten.
  bool has_second_reader;  // See lane_pace.
  uint8_t drop_causes;     // Each drop_cause that has occurred. Hosts only.
};

inline chunk& chunk_at(const ring& chunks, uint32_t index) noexcept {
  const ring::extent* extent = chunks.extents;
  for (; index >= extent->chunk_count; ++extent) index -= extent->chunk_count;
  return at_offset<chunk>(&chunks, extent->offset)[index];
}

/// Starts the next generation of a chunk whose state was `state`. Fails if another thread got there first.
inline bool take_chunk(chunk& wanted, uint32_t state) noexcept {
  if (!replace(wanted.state, state, ((state | chunk_owned_bit) + 2) & ~chunk_flags)) return false;
  release_fence();  // A reader that sees any of the new contents also sees the new generation.
  return true;
}

/// Moves the lane that has left the chunk to its stand-in, and takes the chunk. Fails if another thread got there
/// first.
TICKLINE_DETAIL_COLD inline bool take_left_chunk(chunk& wanted, uint32_t state) noexcept {
  if (!replace(wanted.state, state, state & ~chunk_left_bit)) return false;
  const intptr_t distance = static_cast<int32_t>(load_relaxed(wanted.writer)) * intptr_t{chunk_bytes};
  lane& former = *at_offset<lane>(&wanted, distance + lane_after_stand_in);
  store_release(former.cursor, intptr_t{offsetof(chunk, records)} - lane_after_stand_in);
  return take_chunk(wanted, state & ~chunk_left_bit);
}

/// On a host, a chunk's `writer` is how many chunks away its lane's stand-in lies; 0 if that is too far.
TICKLINE_DETAIL_INLINE uint32_t distance_to_stand_in(const chunk& from, const lane& owner) noexcept {
  const intptr_t distance = offset_between(&from, &owner) >> 12U;
  static_assert(chunk_bytes == 1U << 12U);
  return distance == static_cast<int32_t>(distance) ? static_cast<uint32_t>(distance) : 0;
}

/// Between a host's lane and the reader that it may wait for. It follows the stand-in's header. A process that has both
/// a follower and a stream waits for both, and the stream is then the second reader.
struct lane_pace {
  uint64_t read_events;
  uint64_t read_chunks_end;  // The reader has read every chunk whose first event is before this.
  uint64_t wait_begin_ns;    // Not 0: a wait has still to be recorded.
  uint64_t streamed_events;  // The second reader's.
};

TICKLINE_DETAIL_INLINE lane_pace& pace_of(const lane& owner) noexcept {
  return *at_offset<lane_pace>(&owner, intptr_t{offsetof(chunk, records)} - lane_after_stand_in);
}

inline uint64_t events_read(const ring& chunks, const lane_pace& pace) noexcept {
  return smaller(load_acquire(pace.read_events),
                 load_relaxed(chunks.has_second_reader) ? load_acquire(pace.streamed_events) : UINT64_MAX);
}

/// The answer holds if the chunk's state is still `state` afterwards.
TICKLINE_DETAIL_NOINLINE inline bool has_been_read(const ring& chunks, const chunk& candidate,
                                                   uint32_t state) noexcept {
  acquire_fence();
  const intptr_t distance = static_cast<int32_t>(load_relaxed(candidate.writer)) * intptr_t{chunk_bytes};
  if (distance == 0) return true;
  const chunk& stand_in = *at_offset<chunk>(&candidate, distance);
  const lane_pace& pace = pace_of(*at_offset<lane>(&stand_in, lane_after_stand_in));
  if ((state & chunk_left_bit) != 0) return events_read(chunks, pace) >= load_relaxed(stand_in.first_event);
  const uint64_t first_event = load_relaxed(candidate.first_event);
  if (load_acquire(pace.read_chunks_end) <= first_event) return false;
  // The chunk's last event is not known here, but these two bound it.
  const uint64_t end_event = smaller(first_event + chunk_slots, load_acquire(pace.read_chunks_end));
  return !load_relaxed(chunks.has_second_reader) || load_acquire(pace.streamed_events) >= end_event;
}

/// Lets the ring have the chunks of threads that have ended unnoticed. host/threads.hpp defines it.
TICKLINE_DETAIL_LOCAL void release_ended_threads() noexcept;

/// Gives chunks their memory now, and leaves their contents. Fails if a store there would be a SIGBUS. Hosts only.
TICKLINE_DETAIL_LOCAL bool prepare_pages(void* pages, size_t bytes) noexcept;

/// Changes nothing, so other threads may be using them.
TICKLINE_DETAIL_HOT inline void touch_chunks(chunk* first, size_t count) noexcept {
  for (chunk* const end = first + count; first != end; ++first) add_relaxed(first->state, 0);
}

/// One page fault for each chunk would slow a scope in every few hundred. Many faults at once are rarer.
constexpr uint32_t prepared_chunks = 16;

/// Those from `first` to `end`, which may lie in several extents.
inline bool prepare_range(const ring& chunks, uint32_t first, uint32_t end) noexcept {
  for (uint32_t count = 0; first < end; first += count) {
    count = &chunk_at(chunks, end - 1) == &chunk_at(chunks, first) + (end - 1 - first) ? end - first : 1;
    if (!prepare_pages(&chunk_at(chunks, first), size_t{count} * chunk_bytes)) return false;
  }
  return true;
}

/// Whoever claims a group's first chunk prepares a group further on, far enough that other threads seldom catch up:
/// threads that fill the same pages at once slow each other badly. If the ring's disk is full, the ring stays as large
/// as it is, and this fails for a chunk beyond it.
TICKLINE_DETAIL_COLD inline bool prepare_chunks(ring& chunks, uint32_t index) noexcept {
  uint32_t& ready_count = chunks.extents[0].ready_count;
  const auto end_for = [count = load_acquire(chunks.chunk_count)](uint32_t first) {
    return smaller(first + prepared_chunks + smaller(first, 256U), count);
  };
  const bool leads = index % prepared_chunks == 0 && index != 0;
  const uint32_t end = leads ? end_for(index) : index + 1;
  const uint32_t first = leads ? end_for(index - prepared_chunks) : index;
  bool is_prepared = prepare_range(chunks, larger(first, load_acquire(ready_count)), end);
  if (is_prepared && !leads && index >= prepared_chunks) return true;
  // The count says that all chunks before it are ready, and another thread may still be at those.
  is_prepared = is_prepared && prepare_range(chunks, load_acquire(ready_count), first);
  for (uint32_t ready = 0; is_prepared && (ready = load_acquire(ready_count)) < end;) replace(ready_count, ready, end);
  if (!is_prepared) store_release(chunks.chunk_count, load_acquire(ready_count));
  return index < load_acquire(ready_count);
}

/// Returns false if the chunk that the hand has offered can get no memory.
TICKLINE_DETAIL_INLINE bool prepare_claim([[maybe_unused]] ring& chunks, [[maybe_unused]] uint32_t hand,
                                          [[maybe_unused]] uint32_t index, [[maybe_unused]] uint32_t count) noexcept {
#if TICKLINE_DETAIL_DSP
  return true;
#else
  if (TICKLINE_DETAIL_UNLIKELY(hand >= count)) release_ended_threads();
  const uint32_t ready = load_acquire(chunks.extents[0].ready_count);
  return ready >= count || (index < ready && index % prepared_chunks != 0) || prepare_chunks(chunks, index);
#endif
}

struct unread_chunks {
  uint32_t count;
  uint32_t first;

  /// Fails when there have been too many.
  TICKLINE_DETAIL_INLINE bool pass(uint32_t index) noexcept {
    if (count == 0) first = index;
    return ++count < 16;
  }
};

/// Returns the oldest chunk that no lane is writing, or null when it finds only chunks that are in use. With
/// `OnlyRead` it also passes over those that the stream has still to read, but not many: the rest are newer.
template <bool OnlyRead>
inline chunk* claim_chunk(ring& chunks) noexcept {
  [[maybe_unused]] unread_chunks unread{0, 0};
  for (uint32_t count = load_acquire(chunks.chunk_count), tried = 0; tried < count;) {
    const uint32_t hand = load_relaxed(chunks.hand);
    const uint32_t index = hand < count ? hand : 0;
    if (!replace(chunks.hand, hand, index + 1)) continue;
    if (!prepare_claim(chunks, hand, index, count)) {
      count = load_acquire(chunks.chunk_count);
      continue;
    }
    chunk& candidate = chunk_at(chunks, index);
    const uint32_t state = load_relaxed(candidate.state);
    if (!TICKLINE_DETAIL_DSP && (state & chunk_spared_bit) != 0) {
      replace(candidate.state, state, state & ~chunk_spared_bit);
      continue;
    }
    const bool is_free = (state & (chunk_owned_bit | chunk_left_bit)) != chunk_owned_bit;
    if (OnlyRead && is_free && !has_been_read(chunks, candidate, state)) {
      if (unread.pass(index)) continue;
      replace(chunks.hand, index + 1, unread.first);  // So that the oldest is still the first to go.
      break;
    }
    if ((state & chunk_owned_bit) == 0 && take_chunk(candidate, state)) return &candidate;
    if (!TICKLINE_DETAIL_DSP && (state & chunk_left_bit) != 0 && take_left_chunk(candidate, state)) return &candidate;
    ++tried;
  }
  return nullptr;
}

/// Whether the hand will reach the chunk within half a turn.
inline bool is_next_in_turn(const ring& chunks, const chunk& wanted) noexcept {
  const uint32_t count = load_acquire(chunks.chunk_count);
  uint32_t first = 0;
  for (const ring::extent* extent = chunks.extents; first < count; first += extent->chunk_count, ++extent) {
    const uintptr_t index =
        static_cast<uintptr_t>(offset_between(at_offset<chunk>(&chunks, extent->offset), &wanted)) / chunk_bytes;
    if (index >= extent->chunk_count) continue;
    const uint32_t ahead = first + static_cast<uint32_t>(index) - load_relaxed(chunks.hand);
    return smaller(ahead, ahead + count) < count / 2;
  }
  return false;
}

inline void release_chunk(chunk& owned, bool spared) noexcept {
  store_release(owned.state, (load_relaxed(owned.state) & ~chunk_owned_bit) | (spared ? chunk_spared_bit : 0));
}

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
