// The line between the macros and the code behind them. tickline.hpp picks who defines these: host/ or the DSP's side.
#pragma once

#include <tickline/core/arguments.hpp>
#include <tickline/core/site.hpp>

namespace tickline::detail {

/// A scope that was begun. It remembers its lane, so ending it needs no thread-local lookup.
struct open_scope {
  lane* owner = nullptr;  // Null when nothing was recorded.
  uintptr_t top = 0;      // As wide as an address, which saves an instruction at each use.
};

/// What TICKLINE_NEXT knows of a guard with metrics: how to record its span and start its metrics again.
struct measured_scope {
  void (*split)(measured_scope& guard, uint64_t ticks) = nullptr;
  open_scope scope;
};

// A backend supplies these four.

/// The calling thread's lane; until it has one, a lane whose `top` is lane::unattached. Never blocks or allocates.
TICKLINE_DETAIL_LOCAL lane& current_lane() noexcept;
/// The calling thread's lane, set up on first use. Returns null, having counted a lost event, if there is no room.
TICKLINE_DETAIL_LOCAL lane* attach_lane() noexcept;
/// Gives a site that is unresolved its word, and returns it. A word that stays unresolved has counted a lost event.
TICKLINE_DETAIL_LOCAL uint32_t resolve_site(site& unresolved, const site_description& description) noexcept;
/// Whether two sites' times are in the same unit.
TICKLINE_DETAIL_LOCAL bool share_clock(uint32_t site_id, uint32_t other_site_id) noexcept;

// core/slow_paths.hpp builds these on them.

TICKLINE_DETAIL_LOCAL open_scope begin_slowly(site& where, const site_description& description,
                                              slot_range arguments) noexcept;
TICKLINE_DETAIL_LOCAL void end_slowly(open_scope scope, uint64_t end_ticks, slot_range arguments) noexcept;
/// The same, but the frame stays taken and the lane busy.
TICKLINE_DETAIL_LOCAL void split_slowly(open_scope scope, uint64_t end_ticks, slot_range arguments) noexcept;
TICKLINE_DETAIL_LOCAL void next_slowly(site& where, const site_description& description, uint64_t ticks) noexcept;
TICKLINE_DETAIL_LOCAL void record_mark(site& where, const site_description& description, number value,
                                       slot_range arguments) noexcept;

}  // namespace tickline::detail
