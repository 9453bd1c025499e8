// The DSP's guard for TICKLINE_LOOP. It keeps the protocol of core/loop.hpp and adds the cycles.
#pragma once

#include <tickline/core/loop.hpp>
#include <tickline/hexagon/dsp/fast_paths.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

template <class Clock>
class loop_guard : immovable {
 public:
  TICKLINE_DETAIL_INLINE loop_guard(const site_use& use, const char* function, uint32_t drawn_passes) noexcept {
    const uint32_t word = use.word;
    if (TICKLINE_DETAIL_UNLIKELY(word == site::off)) return;
    if (TICKLINE_DETAIL_UNLIKELY(!try_begin(word))) {
      const open_pass begun = begin_unusual_pass<Clock>(*use.where, function, drawn_passes);
      pass_.owner = begun.owner;
      pass_.cursor = begun.cursor;
      pass_.top = begun.top;
    }
  }

  // C keeps a pass between its two ends.
  TICKLINE_DETAIL_INLINE explicit loop_guard(const open_pass& begun) noexcept : pass_(begun) {}
  TICKLINE_DETAIL_INLINE open_pass release() noexcept {
    const open_pass begun = pass_;
    pass_.owner = nullptr;
    return begun;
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
  TICKLINE_DETAIL_INLINE bool try_begin(uint32_t word) noexcept {
    const found_lane found = find_lane();
    const uint32_t meta = word | found.top;
    if (TICKLINE_DETAIL_UNLIKELY(static_cast<int32_t>(meta) < 0)) return false;
    lane* const owner = found.owner;
    __builtin_assume(owner != nullptr);
    uint32_t open = 0;
    uint32_t recent = 0;
    uint32_t stamp = 0;
    intptr_t cursor = 0;
    uint64_t parent = 0;  // Its meta word and its `arguments`.
    uint64_t metas = 0;   // The recent_loop's two halves.
    uint64_t place = 0;
    // Compares the lane's recent_loop_of() with this pass, its parent, and the parent's stamp_of().
    static_assert(recent_loop_count == 32 && sizeof(recent_loop) == 16 && offsetof(recent_loop, parent_meta) == 4 &&
                  offsetof(recent_loop, parent_stamp) == 8 && offsetof(recent_loop, node) == 12);
    // clang-format off
    __asm__ __volatile__(
        "{ %[recent] = extractu(%[meta],#5,#%[site_shift]); %[open] = add(%[owner],%[top])\n"
        "  %[cursor] = memw(%[owner]+#%[cursor_at]) }\n"
        "{ %[recent] = addasl(%[owner],%[recent],#4); %[parent] = memd(%[open]+#%[meta_at]+16)\n"
        "  %[stamp] = memw(%[open]+#%[frame_at]+16) }\n"
        "{ %[metas] = memd(%[recent]+#%[recent_at]); %[place] = memd(%[recent]+#%[recent_at]+8)\n"
        "  %[recent] = and(%L[parent],#14) }\n"
        "{ p0 = cmp.eq(%[recent],#%[pass]); if (p0.new) %[stamp] = %H[parent]\n"
        "  %L[metas] = xor(%L[metas],%[meta]); %H[metas] = xor(%H[metas],%L[parent]) }\n"
        "{ %[recent] = or(%L[metas],%H[metas]); %[stamp] = xor(%[stamp],%L[place]) }"
        : [open] "=&r"(open), [recent] "=&r"(recent), [stamp] "=&r"(stamp), [cursor] "=&r"(cursor),
          [parent] "=&r"(parent), [metas] "=&r"(metas), [place] "=&r"(place)
        : [owner] "r"(owner), [top] "r"(found.top), [meta] "r"(meta), [site_shift] "i"(site_shift),
          [pass] "i"(record_kind::pass), [frame_at] "i"(frame_at_top), [meta_at] "i"(meta_at_top),
          [cursor_at] "i"(offsetof(lane, cursor)), [recent_at] "i"(offsetof(lane, recent_loops))
        : "p0", "memory");
    if (TICKLINE_DETAIL_UNLIKELY((recent | stamp) != 0)) return false;
    const dsp_reading given = read_ahead<Clock>();
    dsp_reading now{};
    __asm__ __volatile__(
        "{ %L[place] = setbit(%[meta],#31); %[next] = add(%[top],#-16)" TICKLINE_DETAIL_READ_TICKS "}\n"
        "{ memw(%[owner]+#%[top_at]) = %[next]; %H[ticks] = togglebit(%H[ticks],#31)" TICKLINE_DETAIL_READ_CYCLES "}\n"
        "{ memd(%[open]+#%[frame_at]) = %[ticks]; memd(%[open]+#%[cycles_at]) = %[cycles] }\n"
        "{ memd(%[open]+#%[meta_at]) = %[place] }"
        : [place] "+&r"(place), [next] "=&r"(stamp), [ticks] "=&r"(now.ticks), [cycles] "=&r"(now.cycles)
        : [owner] "r"(owner), [top] "r"(found.top), [open] "r"(open), [meta] "r"(meta), [frame_at] "i"(frame_at_top),
          [meta_at] "i"(meta_at_top), [cycles_at] "i"(cycles_at_top), [top_at] "i"(offsetof(lane, top)),
          TICKLINE_DETAIL_READ_OPERANDS(reads_in_place<Clock>, given)
        : "memory");
    // clang-format on
    pass_.owner = owner;
    pass_.cursor = cursor;
    pass_.top = found.top;
    return true;
  }

  open_pass pass_{};  // Braces, or -finstrument-functions would see a constructor.
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
