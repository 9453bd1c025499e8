// The guard of TICKLINE_LOOP. A pass takes a frame like any scope, but ends by adding to a total. It is also recorded
// if it is one of the first few, or if anything was recorded inside it, which would otherwise have no parent.
#pragma once

#include <tickline/core/call_site.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

/// Nodes are named by their byte offset from the lane. `meta`, `parent` and `name_hash` never change.
struct loop_node {
  static constexpr uint32_t root = 0;
  static constexpr uint32_t unplaced = 1;  // The table was too full to say under which spans the passes ran.
  static constexpr uint32_t repeated = 2;  // The same, for passes that ran inside another pass of their own loop.

  uint32_t meta;  // Of a loop's hidden pass, or of a span around a loop.
  uint32_t parent;
  uint32_t next_in_bucket;
  uint32_t bucket;      // The first node whose hash is this node's index.
  uint64_t name_hash;   // Of a span's run-time name; 0 if it has none.
  uint64_t seen_ticks;  // When the frame began that this node last stood for.
  uint64_t count;
  uint64_t total_ticks;
  uint64_t least_ticks;
  uint64_t most_ticks;
  uint64_t cycles;  // In total, where an adapter counts them.
};

TICKLINE_DETAIL_INLINE loop_node& node_at(const lane& owner, uint32_t offset) noexcept {
  const intptr_t pages = TICKLINE_DETAIL_DSP ? 0 : load_own(owner.loop_pages);
  return *at_offset<loop_node>(&owner, pages * 4096 + static_cast<intptr_t>(offset));
}

TICKLINE_DETAIL_INLINE void add_passes(loop_node& node, uint64_t count, uint64_t total_ticks) noexcept {
  store_relaxed(node.total_ticks, load_own(node.total_ticks) + total_ticks);
  store_relaxed(node.count, load_own(node.count) + count);
}

struct loop_category {
  static constexpr const char* name = "loop";
};

struct open_pass {
  static constexpr intptr_t slow_bit = 1;

  lane* owner = nullptr;  // Null when nothing is counted.
  intptr_t cursor = 0;    // The lane's when the pass began. With slow_bit it differs from every cursor.
  uint32_t top = 0;
  uint32_t node = 0;  // The frame has it too, but may belong to another scope by the time that this pass ends.
};

// core/profile_paths.hpp defines these.
TICKLINE_DETAIL_LOCAL open_pass begin_pass_slowly(site& where, const site_description& description,
                                                  uint32_t drawn_passes) noexcept;
TICKLINE_DETAIL_LOCAL void end_pass_slowly(lane& owner, uint32_t top, intptr_t cursor, uint64_t end_ticks) noexcept;

/// Tells a frame from the others that have had the same meta word: a span by its time, a pass by its node.
TICKLINE_DETAIL_INLINE uint32_t stamp_of(const frame& open, uint32_t meta) noexcept {
  return is_pass(kind_of(meta)) ? load_own(open.arguments) : load_own(open.begin_low);
}

TICKLINE_DETAIL_INLINE recent_loop& recent_loop_of(lane& owner, uint32_t word) noexcept {
  return owner.recent_loops[word >> site_shift & (recent_loop_count - 1)];
}

TICKLINE_DETAIL_INLINE uint64_t ticks_in_pass(const frame& open, uint64_t end_ticks) noexcept {
  return (end_ticks - own_begin_ticks(open)) ^ flipped_ticks;
}

template <class Clock>
TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_NOINLINE open_pass begin_unusual_pass(site& where, const char* function,
                                                                            uint32_t drawn_passes) noexcept {
  return begin_pass_slowly(where, describe<Clock, loop_category>(record_kind::hidden_pass, function), drawn_passes);
}

template <class Clock>
TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_NOINLINE void end_unusual_pass(lane& owner, uint32_t top, intptr_t cursor,
                                                                     uint64_t ticks) noexcept {
  end_pass_slowly(owner, top, cursor, clock_traits<Clock>::confirm(split(ticks)));
}

#if TICKLINE_DETAIL_DSP

template <class Clock>
class loop_guard;  // hexagon/dsp/loop_guard.hpp defines it.

#else

template <class Clock>
class loop_guard : immovable {
 public:
  TICKLINE_DETAIL_INLINE loop_guard(const site_use& use, const char* function, uint32_t drawn_passes) noexcept {
    const uint32_t word = use.word;
    if (word == site::off) return;
    lane& owner = current_lane();
    const auto top = static_cast<uint32_t>(load_own(owner.top));
    const uint32_t meta = word | top;
    const recent_loop& recent = recent_loop_of(owner, word);
    // No entry holds a negative meta word, so this also catches all that sends a scope to its slow path.
    if (TICKLINE_DETAIL_UNLIKELY(load_own(recent.meta) != meta || !try_begin(owner, top, meta, recent))) {
      const open_pass begun = begin_unusual_pass<Clock>(*use.where, function, drawn_passes);
      pass_.owner = begun.owner;
      pass_.cursor = begun.cursor;
      pass_.top = static_cast<uint32_t>(begun.top);
      pass_.node = begun.node;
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
    const split_ticks now = clock_traits<Clock>::fast_now();
    const uint64_t end_ticks = join_halves(now.high, now.low);
    lane& owner = *pass_.owner;
    if (TICKLINE_DETAIL_UNLIKELY(!is_current_lane(owner) || !try_end(owner, end_ticks))) {
      end_unusual_pass<Clock>(owner, pass_.top, pass_.cursor, end_ticks);
    }
  }

 private:
  TICKLINE_DETAIL_INLINE bool try_begin(lane& owner, uint32_t top, uint32_t meta, const recent_loop& recent) noexcept {
    frame& opened = frame_at(owner, top);
    const frame& parent = (&opened)[1];  // Past the outermost frame lie other bytes of the lane's, which do as well.
    const uint32_t parent_meta = load_own(parent.meta);
    if (parent_meta != load_own(recent.parent_meta)) return false;
    if (stamp_of(parent, parent_meta) != load_own(recent.parent_stamp)) return false;
    const uint32_t node = load_own(recent.node);
    signal_fence();  // A handler's loop may have taken the entry meanwhile.
    if (load_own(recent.meta) != meta) return false;
    pass_.node = node;
    pass_.owner = &owner;
    pass_.cursor = load_own(owner.cursor);
    pass_.top = top;
    reserve_frame(owner, top);
    store_relaxed(opened.arguments, node);
    fill_flipped_frame(opened, meta, clock_traits<Clock>::fast_now());
    return true;
  }

  TICKLINE_DETAIL_INLINE bool try_end(lane& owner, uint64_t end_ticks) const noexcept {
    if (static_cast<uint32_t>(load_own(owner.top)) != pass_.top - uint32_t{sizeof(frame)}) return false;
    loop_node& node = node_at(owner, pass_.node);
    const uint64_t ticks = ticks_in_pass(frame_at(owner, pass_.top), end_ticks);
    mark_busy(owner);
    if (TICKLINE_DETAIL_UNLIKELY(load_own(owner.cursor) != pass_.cursor || ticks < load_own(node.least_ticks) ||
                                 ticks > load_own(node.most_ticks))) {
      reserve_frame(owner, pass_.top);
      return false;
    }
    add_passes(node, 1, ticks);
    free_frame(owner, pass_.top);
    return true;
  }

  open_pass pass_;
};

#endif

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
