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
  start_loop_table(fresh, capture->shape.loop_nodes);
  tickline_anchor.lanes.add(id, &fresh);
  return &fresh;
}

/// Returns the site's id, or 0 if there is no room. Of two threads that race for one site, one wastes its room.
TICKLINE_DETAIL_INLINE uint32_t add_name(capture_header& capture, text name, text category) noexcept {
  const uint32_t size = 2 + smaller(name.size, text_limit) + smaller(category.size, key_limit);
  const uint32_t offset = take_room(capture.name_bytes_used, (size + name_unit_bytes - 1) & ~(name_unit_bytes - 1),
                                    capture.shape.name_bytes);
  if (offset == capture.shape.name_bytes) return 0;
  char* const entry = tickline_anchor.names + offset;
  const size_t name_size = copy_cut(entry + 2, text_limit, name);
  entry[0] = static_cast<char>(name_size);
  entry[1] = static_cast<char>(copy_cut(entry + 2 + name_size, key_limit, category));
  return offset / name_unit_bytes;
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
        replace(unresolved.id, 0, add_name(*capture, description.name, description.category));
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

inline void report_misplaced_end() noexcept {}  // The events are counted as lost, and a DSP has nowhere to say more.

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
