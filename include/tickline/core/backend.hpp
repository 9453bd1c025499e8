// The line between the macros and the code behind them. tickline.hpp picks who defines these: host/ or the DSP's side.
#pragma once

#include <tickline/core/arguments.hpp>
#include <tickline/core/site.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

/// A scope that was begun.
struct open_scope {
  lane* owner = nullptr;  // Null if `top` is a host's scope_handle instead, or 0 when nothing was recorded.
  uintptr_t top = 0;      // As wide as an address, which saves an instruction at each use.
};

#if TICKLINE_DETAIL_DSP
/// An open_scope in one word, which is never 0: the lane's address, and the frame's offset.
using scope_handle = uint64_t;
#else
/// An open_scope in one word, which is never 0: the frame's address, and the bits below.
using scope_handle = uintptr_t;
#endif

/// The scope began on a slow path, so it must end on one. By itself, this stands for a scope that is not recorded.
constexpr uintptr_t slow_handle_bit = 1;
/// The scope has no frame, and is an async span. Its site's id and a serial number follow in the higher bits.
constexpr uintptr_t async_handle_bit = 2;

/// Records a scope's span so far with its metrics, and renews their `readings`.
using split_function = void (*)(open_scope scope, slot* readings, uint64_t ticks);

// A backend supplies these.

/// The calling thread's lane; until it has one, a lane whose `top` is lane::unattached. Never blocks or allocates.
TICKLINE_DETAIL_LOCAL lane& current_lane() noexcept;
/// Whether a guard is still on its lane's thread. It may say no in a module that has not attached the lane. Hosts only.
TICKLINE_DETAIL_LOCAL bool is_current_lane(const lane& owner) noexcept;
/// The calling thread's lane, set up on first use. Returns null, having counted a lost event, if there is no room.
TICKLINE_DETAIL_LOCAL lane* attach_lane() noexcept;
/// Gives a site that is unresolved its word, and returns it. A word that stays unresolved has counted a lost event.
TICKLINE_DETAIL_LOCAL uint32_t resolve_site(site& unresolved, const site_description& description) noexcept;
TICKLINE_DETAIL_LOCAL text signature_of(uint32_t site_id) noexcept;
/// Whether two sites' times are in the same unit.
TICKLINE_DETAIL_LOCAL bool share_clock(uint32_t site_id, uint32_t other_site_id) noexcept;

// Only a host supplies these, for core/set_aside.hpp.

/// A site like this one with no signature, and with `name` unless that is null. 0 if there is no room for it.
TICKLINE_DETAIL_LOCAL uint32_t async_site(uint32_t site_id, const text* name) noexcept;
/// Notes that a scope of this site has not nested, and sends its later ones down the slow path.
TICKLINE_DETAIL_LOCAL void note_overlap(uint32_t site_id) noexcept;
constexpr uint32_t any_site = 0;
TICKLINE_DETAIL_LOCAL bool has_overlapped(uint32_t site_id) noexcept;
TICKLINE_DETAIL_LOCAL bool share_function(uint32_t site_id, uint32_t other_site_id) noexcept;

// core/slow_paths.hpp builds these on them.

TICKLINE_DETAIL_LOCAL open_scope begin_packed(uint32_t word, uint64_t (*now)(), slot_range arguments) noexcept;
/// Ends a scope that try_end_frame() has refused only because the chunk is full, and so has left the lane busy.
TICKLINE_DETAIL_LOCAL void end_plain_in_new_chunk(open_scope scope, uint32_t end_low) noexcept;
/// Ends a scope whose annex starts with its end ticks. The lane is busy.
TICKLINE_DETAIL_LOCAL void end_in_new_chunk(const slot& annex, lane& owner) noexcept;
TICKLINE_DETAIL_LOCAL void end_slowly(open_scope scope, uint64_t end_ticks, slot_range arguments) noexcept;
/// Ends any scope, on any thread. Hosts only.
TICKLINE_DETAIL_LOCAL void end_handle_slowly(scope_handle handle, uint64_t end_ticks) noexcept;
/// As end_slowly(), but the frame stays taken and the lane busy.
TICKLINE_DETAIL_LOCAL void split_slowly(open_scope scope, uint64_t end_ticks, slot_range arguments) noexcept;
/// A slot for each metric of a scope that has just begun; null if there is no room. They lie in the lane, because
/// TICKLINE_NEXT reads them, and by then a longjmp may have taken the guard away.
TICKLINE_DETAIL_LOCAL slot* reserve_readings(open_scope scope, uint32_t count, split_function split_span) noexcept;
TICKLINE_DETAIL_LOCAL void next_slowly(site& where, const site_description& description, uint64_t ticks) noexcept;
TICKLINE_DETAIL_LOCAL void mark_packed(uint32_t word, uint64_t (*now)(), number value, slot_range arguments) noexcept;

TICKLINE_DETAIL_INLINE uint32_t word_of(site& where, const site_description& description) noexcept {
  const uint32_t word = load_acquire(where.word);
  return word != site::unresolved ? word : resolve_site(where, description);
}

TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_COMPACT inline open_scope begin_slowly(site& where,
                                                                             const site_description& description,
                                                                             slot_range arguments) noexcept {
  return begin_packed(word_of(where, description), description.clock.now, arguments);
}

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
