// The DSP's guard for TICKLINE_LOOP. It keeps the protocol of core/loop.hpp and adds the cycles, in plain accesses
// that the compiler may pair.
#pragma once

#include <tickline/core/loop.hpp>
#include <tickline/hexagon/dsp/fast_paths.hpp>

namespace tickline::detail {

template <class Clock>
class loop_guard : immovable {
 public:
  TICKLINE_DETAIL_INLINE loop_guard(site& where, const char* name, uint32_t drawn_passes) noexcept {
    const uint32_t word = load_acquire(where.word);
    if (TICKLINE_DETAIL_UNLIKELY(word == site::off)) return;
    if (TICKLINE_DETAIL_UNLIKELY(!try_begin(word))) {
      const open_pass begun = begin_unusual_pass<Clock>(where, name, drawn_passes);
      pass_.owner = begun.owner;
      pass_.cursor = begun.cursor;
      pass_.top = begun.top;
    }
  }

  TICKLINE_DETAIL_INLINE ~loop_guard() {
    if (pass_.owner == nullptr) return;
    const uint64_t end_cycles = cycle_counter<Clock>::read();
    const uint64_t end_ticks = Clock::now();
    lane& owner = *pass_.owner;
    frame& open = frame_at(owner, pass_.top);
    if (TICKLINE_DETAIL_UNLIKELY(owner.cursor != pass_.cursor)) {
      end_pass_slowly(owner, pass_.top, pass_.cursor, end_ticks);
      return;
    }
    loop_node& node = node_at(owner, open.arguments);
    const uint64_t ticks = end_ticks - (wide_begin(open) ^ flipped_ticks);
    const uint64_t cycles = end_cycles - annex_of(open).begin_cycles;
    node.count += 1;
    node.total_ticks += ticks;
    node.least_ticks = smaller(node.least_ticks, ticks);
    node.most_ticks = larger(node.most_ticks, ticks);
    node.cycles += cycles;
    open.meta = 0;
    owner.top = static_cast<int32_t>(pass_.top);
  }

 private:
  static constexpr uint64_t flipped_ticks = join_halves(flipped_bit, 0);

  TICKLINE_DETAIL_INLINE bool try_begin(uint32_t word) noexcept {
    const found_lane found = find_lane();
    const uint32_t meta = word | found.top;
    if (TICKLINE_DETAIL_UNLIKELY(static_cast<int32_t>(meta) < 0)) return false;
    lane* const owner = found.owner;
    __builtin_assume(owner != nullptr);
    frame& opened = frame_at(*owner, found.top);
    const frame& parent = (&opened)[1];
    const recent_loop& recent = recent_loop_of(*owner, word);
    if (((recent.meta ^ meta) | (recent.parent_meta ^ parent.meta) |
         (recent.parent_stamp ^ stamp_of(parent, parent.meta))) != 0) {
      return false;
    }
    pass_.owner = owner;
    pass_.cursor = owner->cursor;
    pass_.top = found.top;
    opened.arguments = recent.node;
    const uint64_t ticks = Clock::now();
    open_dsp_frame(*owner, found.top, meta | extended_bit, ticks ^ flipped_ticks, cycle_counter<Clock>::read());
    return true;
  }

  open_pass pass_;
};

}  // namespace tickline::detail
