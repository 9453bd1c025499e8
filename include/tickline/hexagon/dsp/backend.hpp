// The DSP's side of core/backend.hpp. Nothing here waits for another thread: on a real-time system, a thread that spins
// can keep the one that it waits for from ever running.
#pragma once

#include <tickline/core/profile_paths.hpp>
#include <tickline/hexagon/dsp/state.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

/// Takes `amount` more of `capacity`, and returns how much was used before; `capacity` if there is no room.
TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_NOINLINE inline uint32_t take_room(uint32_t& used, uint32_t amount,
                                                                         uint32_t capacity) noexcept {
  for (;;) {
    const uint32_t before = load_relaxed(used);
    if (before + amount > capacity) return capacity;
    if (replace(used, before, before + amount)) return before;
  }
}

TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_NOINLINE inline lane* attach_lane() noexcept {
  capture_header* const capture = load_acquire(tickline_anchor.capture);
  if (capture == nullptr) return nullptr;
  const uint32_t index = take_room(capture->threads_used, 1, capture->shape.threads);
  if (index == capture->shape.threads) {
    add_relaxed(capture->dropped, 1);
    return nullptr;
  }
  const auto offset = static_cast<intptr_t>(capture_layout::threads_offset + index * tickline_anchor.thread_bytes);
  lane& fresh = at_offset<capture_thread>(capture, offset)->recorder;
  const auto id = static_cast<uint32_t>(TICKLINE_HEXAGON_THREAD_ID());
  fresh.track = index + 1;
  fresh.os_thread_id = id;
  start_lane(fresh, *at_offset<ring>(capture, capture_layout::ring_offset), capture_frame_count,
             capture_argument_slots);
  fresh.loop_offset = static_cast<uint32_t>(lane_bytes(capture_frame_count, capture_argument_slots));
  fresh.loop_capacity = capture->shape.loop_nodes;
  tickline_anchor.lanes.add(id, &fresh);
  return &fresh;
}

TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_NOINLINE inline size_t terminated_size(const char* terminated) noexcept {
  return length_of(terminated);
}

TICKLINE_DETAIL_INLINE uint32_t whole_units(uint32_t bytes) noexcept {
  return (bytes + name_unit_bytes - 1) & ~(name_unit_bytes - 1);
}

/// Returns the site's id, or 0 if there is no room. Of two threads that race for one site, one wastes its room.
TICKLINE_DETAIL_INLINE uint32_t add_name(capture_header& capture, const site& where,
                                         const site_description& description) noexcept {
  // The host finds a function's class in its declaration. Names come first: sources take room only while there is
  // plenty.
  const text source(where.place, terminated_size(where.place));
  const bool has_source = load_relaxed(capture.name_bytes_used) <= capture.shape.name_bytes / 4;
  const bool by_function = description.declaration != nullptr;
  const char* const starts[] = {by_function ? description.function : source.end() + 1, description.category,
                                description.signature.data, source.data,
                                by_function ? description.declaration : description.function};
  const uint32_t count = has_source ? site_texts::count : 3;
  size_t full_sizes[site_texts::count];
  size_t cut_sizes[site_texts::count];
  uint32_t size = sizeof(uint16_t) * site_texts::count;
  TICKLINE_DETAIL_ROLLED
  for (uint32_t index = 0; index < count; ++index) {
    full_sizes[index] = index != 2 ? terminated_size(starts[index]) : description.signature.size;
    size += cut_sizes[index] = smaller(full_sizes[index], site_texts::limit(index));
  }
  // options::name_bytes is for names alone. The section has more, for the rest.
  const uint32_t charged = 2 + cut_sizes[0] + cut_sizes[1];
  if (take_room(tickline_anchor.name_bytes_used, whole_units(charged), tickline_anchor.name_bytes) ==
      tickline_anchor.name_bytes)
    return 0;
  const uint32_t offset = take_room(capture.name_bytes_used, whole_units(size), capture.shape.name_bytes);
  if (offset == capture.shape.name_bytes) return 0;
  auto* const sizes = at_offset<uint16_t>(tickline_anchor.names, static_cast<intptr_t>(offset));
  char* next = reinterpret_cast<char*>(sizes + site_texts::count);
  TICKLINE_DETAIL_ROLLED
  for (uint32_t index = 0; index < count; next += sizes[index++])
    sizes[index] = static_cast<uint16_t>(copy_cut(next, cut_sizes[index], {starts[index], full_sizes[index]}));
  return offset / name_unit_bytes;
}

inline text signature_of(uint32_t site_id) noexcept {
  const auto* const sizes =
      at_offset<uint16_t>(tickline_anchor.names, static_cast<intptr_t>(site_id * name_unit_bytes));
  return {at_offset<char>(sizes + site_texts::count, sizes[0] + sizes[1]), sizes[2]};
}

TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_NOINLINE inline uint32_t resolve_site(
    site& unresolved, const site_description& description) noexcept {
  // The last site points to itself, so that `next` also tells whether a site is listed.
  if (replace(unresolved.next, nullptr, &unresolved)) {
    site* first = nullptr;
    do {
      first = load_relaxed(this_dsp_module.sites);
      unresolved.next = first != nullptr ? first : &unresolved;
    } while (!replace(this_dsp_module.sites, first, &unresolved));
  }
  for (;;) {
    capture_header* const capture = load_acquire(tickline_anchor.capture);
    const uint32_t paused = load_acquire(this_dsp_module.paused);
    uint32_t word = site::off;
    if (capture != nullptr && paused == 0) {
      // A capture has one clock.
      if (unresolved.id == 0 && description.clock.now == tickline_anchor.now) {
        replace(unresolved.id, 0, add_name(*capture, unresolved, description));
      }
      word = meta_of(load_acquire(unresolved.id), description.kind);
      if (site_id_of(word) == 0) {
        add_relaxed(capture->dropped, 1);
        return site::unresolved;
      }
    }
    unresolved.resumed_ticks = tickline_anchor.resumed_ticks;
    store_release(unresolved.word, word);
    // Otherwise this word may have overwritten the reset that came with the change.
    if (load_acquire(tickline_anchor.capture) == capture && load_acquire(this_dsp_module.paused) == paused) return word;
  }
}

inline bool share_clock(uint32_t /*site_id*/, uint32_t /*other_site_id*/) noexcept { return true; }

inline uint64_t new_invocation(const lane& owner) noexcept {
  return add_relaxed(ring_of(owner).last_invocation, 1) + 1;
}

inline int64_t change_pool(const lane& owner, uint64_t name_hash, uint64_t change_bytes, uint64_t /*ticks*/,
                           uint64_t /*ticks_per_second*/) noexcept {
  uint64_t* const total = name_hash != 0 ? tickline_anchor.pools.find(name_hash) : &ring_of(owner).heap_bytes;
  if (total == nullptr) return no_pool_left;
  for (;;) {
    const uint64_t before = load_relaxed(*total);
    const auto in_use = static_cast<int64_t>(before + change_bytes);
    if (replace(*total, before, static_cast<uint64_t>(larger<int64_t>(in_use, 0)))) return in_use;
  }
}

inline void start_cycles(const frame& opened) noexcept { annex_of(opened).begin_cycles = tickline_anchor.cycles(); }

inline uint64_t cycles_in(const frame& open) noexcept { return tickline_anchor.cycles() - annex_of(open).begin_cycles; }

/// Makes every site ask again at its next use.
TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_NOINLINE inline void reset_sites(bool forget_names) noexcept {
  site* known = load_acquire(this_dsp_module.sites);
  for (; known != nullptr; known = known->next != known ? known->next : nullptr) {
    if (forget_names) known->id = 0;
    store_release(known->word, site::unresolved);
  }
}

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
