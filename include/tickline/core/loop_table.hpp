// A lane's loop totals. Most passes leave no record, so each loop keeps a node for every chain of spans that it has
// run under, and the chain's own nodes tell a report where that was.
#pragma once

#include <tickline/core/loop.hpp>
#include <tickline/core/slow_paths.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

/// How many bytes a lane needs after lane_bytes(). `capacity` is 0 or a power of two.
TICKLINE_DETAIL_INLINE constexpr size_t loop_table_bytes(uint32_t capacity) noexcept {
  return capacity * sizeof(loop_node);
}

/// Hosts only. It changes nothing if there is no memory.
TICKLINE_DETAIL_LOCAL void provide_loop_table(lane& owner) noexcept;

TICKLINE_DETAIL_INLINE constexpr bool is_placed(uint32_t parent) noexcept {
  return parent != loop_node::unplaced && parent != loop_node::repeated;
}

TICKLINE_DETAIL_INLINE uint32_t node_offset(const lane& owner, uint32_t index) noexcept {
  return load_own(owner.loop_offset) + index * uint32_t{sizeof(loop_node)};
}

/// FNV-1a. Never 0.
TICKLINE_DETAIL_NOINLINE inline uint64_t hash_of(text name) noexcept {
  uint64_t hash = 0xCBF29CE484222325;
  TICKLINE_DETAIL_ROLLED
  for (const char letter : name) hash = (hash ^ static_cast<uint8_t>(letter)) * 0x100000001B3;
  return hash | 1U;
}

/// Finds or adds a node; 0 if there is no room. A quarter of the table is kept for loops that can't be placed.
inline uint32_t find_node(lane& owner, uint32_t parent, uint32_t meta, uint64_t name_hash) noexcept {
  if constexpr (!TICKLINE_DETAIL_DSP) {
    if (load_own(owner.loop_capacity) == 0) provide_loop_table(owner);
  }
  const uint32_t capacity = load_own(owner.loop_capacity);
  if (capacity == 0) return 0;
  const uint32_t hash = ((meta + parent) * 0x9E3779B1 + high_half(name_hash)) >> 16U;
  uint32_t& bucket = node_at(owner, node_offset(owner, hash & (capacity - 1))).bucket;
  for (uint32_t offset = load_own(bucket); offset != 0; offset = load_own(node_at(owner, offset).next_in_bucket)) {
    const loop_node& node = node_at(owner, offset);
    if (load_own(node.meta) == meta && load_own(node.parent) == parent && load_own(node.name_hash) == name_hash) {
      return offset;
    }
  }
  const uint32_t count = load_own(owner.loop_count);
  if (count >= (is_placed(parent) ? capacity - capacity / 4 : capacity)) return 0;
  const uint32_t offset = node_offset(owner, count);
  loop_node& added = node_at(owner, offset);
  store_relaxed(added.meta, meta);
  store_relaxed(added.parent, parent);
  store_relaxed(added.name_hash, name_hash);
  store_relaxed(added.least_ticks, UINT64_MAX);
  store_relaxed(added.next_in_bucket, load_own(bucket));
  store_relaxed(bucket, offset);
  store_release(owner.loop_count, count + 1);
  return offset;
}

/// The node that stands for an open frame whose parent's node is `parent`; 0 if there is no room.
inline uint32_t node_of_frame(lane& owner, uint32_t parent, const frame& open) noexcept {
  const uint32_t meta = load_relaxed(open.meta);
  const frame_arguments held{load_relaxed(open.arguments)};
  // A signal handler may have interrupted the scope's beginning, and another thread may be setting the frame aside.
  if (meta == 0 || is_set_aside(meta)) return 0;
  if (is_pass(kind_of(meta))) return held.is_annexed() ? 0 : held.word;
  text name;
  const bool named = find_own_name(stacked_arguments(owner, meta), name);
  return find_node(owner, parent, meta & ~extended_bit, named ? hash_of(name) : 0);
}

/// The node for the frames above `top`. It starts from the last answer, so deep stacks cost no more than shallow ones.
inline uint32_t place_loop(lane& owner, uint32_t top) noexcept {
  uint32_t context = load_own(owner.loop_context);
  uint32_t next = outermost_top(owner.frame_count);
  for (; context > loop_node::repeated; context = load_own(node_at(owner, context).parent)) {
    const loop_node& node = node_at(owner, context);
    const uint32_t at = load_own(node.meta) & frame_mask;
    const frame& open = frame_at(owner, at);
    if (at > top && !is_set_aside(load_own(open.meta)) &&
        site_id_of(load_own(open.meta)) == site_id_of(load_own(node.meta)) &&
        own_begin_ticks(open) == load_own(node.seen_ticks)) {
      next = at - uint32_t{sizeof(frame)};
      break;
    }
  }
  if (context <= loop_node::repeated) context = loop_node::root;
  for (; next > top; next -= uint32_t{sizeof(frame)}) {
    const frame& open = frame_at(owner, next);
    if (is_set_aside(load_own(open.meta))) continue;
    context = node_of_frame(owner, context, open);
    if (context == 0 || !is_placed(load_own(node_at(owner, context).parent))) return loop_node::unplaced;
    store_relaxed(node_at(owner, context).seen_ticks, own_begin_ticks(open));
  }
  store_relaxed(owner.loop_context, context);
  return context;
}

/// Whether the newest loop to have been placed ran inside the open frame at `top`.
inline bool holds_newest_loop(const lane& owner, uint32_t top) noexcept {
  uint32_t context = load_own(owner.loop_context);
  while (context > loop_node::repeated && (load_own(node_at(owner, context).meta) & frame_mask) != top)
    context = load_own(node_at(owner, context).parent);
  return context > loop_node::repeated &&
         load_own(node_at(owner, context).seen_ticks) == own_begin_ticks(frame_at(owner, top));
}

/// The node for a pass that is about to take the frame at `top`, in a busy lane; 0 if there is no room.
inline uint32_t find_loop(lane& owner, uint32_t site_id, uint32_t top) noexcept {
  const uint32_t meta = meta_of(site_id, record_kind::hidden_pass);
  uint32_t parent = place_loop(owner, top);
  const uint32_t placed = parent != loop_node::unplaced ? find_node(owner, parent, meta | top, 0) : 0;
  if (placed != 0) return placed;
  parent = loop_node::unplaced;
  for (uint32_t outer = outermost_top(owner.frame_count); outer > top; outer -= uint32_t{sizeof(frame)}) {
    if (site_id_of(load_own(frame_at(owner, outer).meta)) == site_id) parent = loop_node::repeated;
  }
  return find_node(owner, parent, meta, 0);
}

TICKLINE_DETAIL_INLINE void widen_range(loop_node& node, uint64_t least_ticks, uint64_t most_ticks) noexcept {
  store_relaxed(node.least_ticks, smaller(load_own(node.least_ticks), least_ticks));
  store_relaxed(node.most_ticks, larger(load_own(node.most_ticks), most_ticks));
}

/// For a forked child, whose parent ran the passes. The nodes stay, because open passes name them.
inline void forget_passes(lane& owner) noexcept {
  for (uint32_t index = 0; index < owner.loop_count; ++index) {
    loop_node& node = node_at(owner, node_offset(owner, index));
    node.count = node.total_ticks = node.most_ticks = node.cycles = 0;
    node.least_ticks = UINT64_MAX;
  }
}

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
