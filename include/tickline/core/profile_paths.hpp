// What loops, invocations and heap marks do out of line.
#pragma once

#include <tickline/core/invocation.hpp>
#include <tickline/core/loop_table.hpp>
#include <tickline/core/slow_paths.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

/// In place of the `top` of a pass that is an async span from the start. Its `cursor` is then that span's handle.
constexpr uint32_t frameless_top = 3;

TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_NOINLINE inline open_pass begin_pass_slowly(site& where,
                                                                                  const site_description& description,
                                                                                  uint32_t drawn_passes) noexcept {
  const uint32_t word = word_of(where, description);
  lane* const owner = lane_for(word);
  if (owner == nullptr) return {};
  if constexpr (!TICKLINE_DETAIL_DSP) {
    if (is_crowded(*owner, site_id_of(word), description.clock.now)) {
      const uintptr_t handle = begin_async(*owner, site_id_of(word), description.clock.now, {});
      return {handle != 0 ? owner : nullptr, static_cast<intptr_t>(handle), frameless_top, 0};
    }
  }
  const int32_t free_top = load_own(owner->top);
  const auto top = static_cast<uint32_t>(free_top);
  uint32_t node = 0;
  if (free_top >= 0) {
    mark_busy(*owner);
    node = find_loop(*owner, site_id_of(word), top);
  }
  if (node == 0) {
    store_release(owner->top, free_top);
    count_dropped(*owner, free_top < 0 ? cause_of_refusal(free_top) : drop_cause::table_full);
    return {};
  }
  frame& opened = frame_at(*owner, top);
  const bool drawn = load_own(node_at(*owner, node).count) < drawn_passes;
  const bool slow = drawn || (word & site::slow_bit) != 0;
  if (!slow) {
    const frame& parent = (&opened)[1];
    recent_loop& recent = recent_loop_of(*owner, word);
    store_relaxed(recent.meta, word | top);
    store_relaxed(recent.parent_meta, load_own(parent.meta));
    store_relaxed(recent.parent_stamp, stamp_of(parent, load_own(parent.meta)));
    store_relaxed(recent.node, node);
  }
  const intptr_t cursor = load_own(owner->cursor) | (slow ? open_pass::slow_bit : 0);
  reserve_frame(*owner, top);
  store_relaxed(opened.arguments, node);
  const uint32_t meta = meta_of(site_id_of(word), drawn ? record_kind::pass : record_kind::hidden_pass);
  fill_flipped_frame(opened, meta | top, split(description.clock.now()));
  start_cycles(opened);
  return {owner, cursor, top, node};
}

TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_NOINLINE inline void end_pass_slowly(lane& owner, uint32_t top, intptr_t cursor,
                                                                           uint64_t end_ticks) noexcept {
#if !TICKLINE_DETAIL_DSP
  if (top == frameless_top) return end_handle_slowly(static_cast<uintptr_t>(cursor), end_ticks);
#endif
  if (!prepare_end(owner, top, true, end_ticks)) return;
  frame& open = frame_at(owner, top);
  loop_node& node = node_at(owner, load_own(open.arguments));
  uint64_t ticks = ticks_in_pass(open, end_ticks);
  if (ticks >> 63U != 0) ticks = 0;  // The clock has stepped back.
  if constexpr (TICKLINE_DETAIL_DSP) node.cycles += cycles_in(open);
  widen_range(node, ticks, ticks);
  add_passes(node, 1, ticks);
  if (kind_of(load_own(open.meta)) == record_kind::pass || load_own(owner.cursor) != (cursor & ~open_pass::slow_bit)) {
    store_relaxed(open.arguments, frame_arguments::stacked(load_own(owner.argument_top)));
    record_frame(owner, top, end_ticks, {});
  }
  leave_frame(owner, top, end_ticks);
  record_wait(owner);
}

TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_NOINLINE inline uint64_t take_invocation(
    site& where, const site_description& description) noexcept {
  const uint32_t word = word_of(where, description);
  lane* const owner = lane_for(word);
  return owner != nullptr ? new_invocation(*owner) : 0;
}

/// The mark is a counter of the bytes in use, so the track is right however many marks have been overwritten.
TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_NOINLINE inline void record_heap_change(site& where,
                                                                              const site_description& description,
                                                                              uint64_t address, uint64_t change_bytes,
                                                                              text pool) noexcept {
  const uint32_t word = word_of(where, description);
  lane* const owner = lane_for(word);
  if (owner == nullptr) return;
  basic_argument_list<12> arguments;
  uint64_t pool_hash = 0;
  if (pool.size == 0 || pool == text("heap", 4)) {
    arguments.add_number({}, {value_type::address, address});
    arguments.add_number({}, {value_type::heap_change, change_bytes});
  } else {
    constexpr size_t ending_size = 6;
    char name[key_limit + ending_size];
    const size_t size = copy_cut(&name[0], key_limit, pool);
    copy_bytes(&name[size], " bytes", ending_size);
    arguments.add_name({&name[0], size + ending_size});
    pool_hash = hash_of({&name[0], size});
  }
  const uint64_t ticks = description.clock.now();
  const int64_t in_use = change_pool(*owner, pool_hash, change_bytes, ticks, description.clock.ticks_per_second);
  if (in_use == no_pool_left) return count_dropped(*owner, drop_cause::table_full);
  // A block that was allocated while recording was off may be freed while it is on.
  if (in_use < 0) arguments.add("untracked", 0 - static_cast<uint64_t>(in_use));
  write_mark(*owner, word, ticks, number_of(larger<int64_t>(in_use, 0)), arguments.packed());
  record_wait(*owner);
}

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
