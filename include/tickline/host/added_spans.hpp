// Spans that are reported after their end. A lane's records must be in time order, and a child inside its parent, so
// each span is first checked against what the lane holds.
#pragma once

#include <tickline/core/guard.hpp>
#include <tickline/core/slow_paths.hpp>
#include <tickline/host/sites.hpp>
#include <tickline/read/chunk_copy.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

/// How far a scope's time, converted here, may be from what the OS's clock showed at that moment.
constexpr uint64_t conversion_error_ns = 250;

/// The earliest time of the OS's clock that `ticks` of this site's clock may stand for; 0 for a user's clock.
TICKLINE_DETAIL_LOCAL inline uint64_t earliest_os_ns(const process_state& process, uint32_t meta,
                                                     uint64_t ticks) noexcept {
  const uint32_t clock = entry_of(*process.sites, site_id_of(meta)).clock;
  if (clock != native_clock_index) return clock == os_clock_index ? ticks : 0;
  // In this order, an interruption between the two reads makes the answer earlier, and so refuses no span.
  const uint64_t now_ns = monotonic_ns();
  const uint64_t now_ticks = read_native_counter();
  const clock_anchor first = process.image->clocks[clock].first;
  const uint64_t timeline_ns = now_ns + process.clocks[clock].ahead_ns;
  const uint64_t ago_ns =
      tick_scale::through(first, {now_ticks, timeline_ns}).duration_ns(now_ticks - smaller(now_ticks, ticks));
  // The OS may have slewed its clock meanwhile, by up to 500 parts in a million.
  return now_ns - smaller(now_ns, ago_ns + ago_ns / 2000 + conversion_error_ns);
}

/// When the lane's innermost scope began, or else the trace.
inline uint64_t parent_begin_ns(const process_state& process, const lane& owner, uint32_t top) noexcept {
  while ((top += frame_size) <= outermost_top(owner.frame_count)) {
    const frame& open = frame_at(owner, top);
    const uint32_t meta = load_own(open.meta);
    if (meta != 0 && !is_set_aside(meta))
      return earliest_os_ns(process, meta, begin_ticks_of(load_own(open.begin_low), load_own(open.begin_high), meta));
  }
  return process.image->origin_ns;
}

/// When the latest event on the lane's track ended.
inline uint64_t latest_end_ns(const process_state& process, const lane& owner) noexcept {
  const slot* const latest = latest_record(owner, true);
  if (latest == nullptr || is_track_end(latest)) return 0;
  return earliest_os_ns(process, load_relaxed(latest->meta), end_ticks_of(latest));
}

TICKLINE_DETAIL_LOCAL inline bool warned_of_added_span = false;

TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_COLD inline void refuse_added_span(lane& owner, slot_range arguments,
                                                                         const char* fault) noexcept {
  count_dropped(owner, drop_cause::misuse);
  text name;
  find_own_name({bytes_of(arguments, lead_bytes), {}}, name);
  if (replace(warned_of_added_span, false, true))
    warn("add_span was given \"", name.first(key_limit), "\", which ", fault,
         "; its times must be those of tickline::os_clock, and such spans are counted as lost");
}

TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_NOINLINE inline void add_packed_span(uint64_t begin_ns, uint64_t end_ns,
                                                                           slot_range arguments) noexcept {
  const uint32_t word = word_of(added_span_site, describe<os_clock, cpu_category>(record_kind::span));
  lane* const owner = lane_for(word);
  if (owner == nullptr) return;
  const int32_t top = load_own(owner->top);
  if (top < 0) return count_dropped(*owner, cause_of_refusal(top));
  if (end_ns < begin_ns) return refuse_added_span(*owner, arguments, "ends before it begins");
  if (end_ns > monotonic_ns()) return refuse_added_span(*owner, arguments, "ends in the future");
  const process_state& process = *load_acquire(joined_process);
  // The free frame's annex remembers the cursor after the last added span, and the track's latest end. That spares a
  // run of spans the checks, and outlasts a chunk that async spans have filled.
  slot* const last = has_annex(static_cast<uint32_t>(top)) ? annex_at(*owner, static_cast<uint32_t>(top)) + 1 : nullptr;
  const bool follows_last = last != nullptr && load_own(last[0].wide) == position_of(*owner);
  const uint64_t latest_ns = follows_last ? load_own(last[1].wide) : latest_end_ns(process, *owner);
  const bool overlaps = begin_ns < latest_ns;
  if ((!follows_last || overlaps) && begin_ns < parent_begin_ns(process, *owner, static_cast<uint32_t>(top)))
    return refuse_added_span(*owner, arguments, "begins before the scope that is open");
  if (overlaps) {
    write_async_span(*owner, site_id_of(word), begin_ns, end_ns, {bytes_of(arguments, lead_bytes), {}});
  } else {
    write_finished_span(*owner, meta_of(site_id_of(word), record_kind::span), begin_ns, end_ns, arguments);
  }
  if (last != nullptr) {
    store_relaxed(last[1].wide, overlaps ? latest_ns : end_ns);
    store_relaxed(last[0].wide, position_of(*owner));
  }
  record_wait(*owner);
}

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
