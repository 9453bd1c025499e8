// Copies a ring file's image without its events, for a forked child.
//
// The mapping is shared, so the parent goes on changing what the child sees. The names only grow, and the other
// threads' lanes are of no use to the child. The forking thread's lane is saved before the fork.
#pragma once

#include <tickline/host/image_memory.hpp>

TICKLINE_DETAIL_BEGIN_COLD_CODE

/// In private pages, followed by the lane's entry and by its loop table.
struct saved_lane {
  static constexpr size_t bytes = chunk_bytes + host_lane_bytes + host_loop_bytes;

  bool is_current;
};

inline lane_entry& entry_in(const saved_lane& saved) noexcept { return *at_offset<lane_entry>(&saved, chunk_bytes); }
inline loop_node* loops_in(const saved_lane& saved) noexcept {
  return at_offset<loop_node>(&saved, chunk_bytes + host_lane_bytes);
}

TICKLINE_DETAIL_LOCAL inline void save_own_lane() noexcept {
  const process_state& process = *load_acquire(joined_process);
  lane_entry* const own = load_acquire(process.ring_file.header) != nullptr ? own_lane(process) : nullptr;
  if (own == nullptr) return;
  const caller_protection protection;
  if (own->saved == nullptr) own->saved = static_cast<saved_lane*>(map_pages(saved_lane::bytes));
  if (own->saved == nullptr) return;
  copy_shared(&entry_in(*own->saved), own, host_lane_bytes);
  if (const loop_node* const loops = loop_table_of(own->recorder))
    copy_shared(loops_in(*own->saved), loops, host_loop_bytes);
  own->saved->is_current = true;
}

TICKLINE_DETAIL_LOCAL inline void forget_saved_lane() noexcept {
  const lane_entry* const own = own_lane(*load_acquire(joined_process));
  if (own != nullptr && own->saved != nullptr) own->saved->is_current = false;
}

/// Copies an image's header and names into zeros, where a table with `text_capacity` follows the header.
inline void copy_names(const image_header& source, image_header& target, uint32_t text_capacity) noexcept {
  copy_shared(&target, &source, sizeof target);
  const site_table& table = *at_offset<site_table>(&source, source.sites);
  target.sites = sizeof target;
  site_table& copy = *at_offset<site_table>(&target, target.sites);
  copy = {load_acquire(table.count), site_limit, 0, text_capacity};
  copy_shared(&entry_of(copy, 0), &entry_of(table, 0), copy.count * sizeof(site_entry));
  copy.text_size = smaller(load_acquire(table.text_size), text_capacity);
  copy_shared(site_text(copy), site_text(table), copy.text_size);
}

/// Into zeros, with the lanes from `newest_lane` on. `kept` is the one whose stack and loops are copied, from `saved`
/// if that is not null.
inline void copy_image(const ring_file_header& source, ring_file_header& target, intptr_t newest_lane,
                       const lane_entry* kept, const saved_lane* saved) noexcept {
  const image_header& image = image_in(source);
  image_header& copy = image_in(target);
  copy_names(image, copy, at_offset<site_table>(&image, image.sites)->text_capacity);
  copy.newest_lane = newest_lane;
  for (intptr_t offset = copy.newest_lane; offset != 0; offset = at_offset<lane_entry>(&copy, offset)->older) {
    const lane_entry& entry = *at_offset<lane_entry>(&image, offset);
    lane_entry& new_entry = *at_offset<lane_entry>(&copy, offset);
    if (kept != nullptr && &entry == kept) {
      copy_shared(&new_entry, saved != nullptr ? &entry_in(*saved) : kept, host_lane_bytes);
      if (loop_node* const loops = loop_table_of(new_entry.recorder))
        copy_shared(loops, saved != nullptr ? loops_in(*saved) : loop_table_of(entry.recorder), host_loop_bytes);
      continue;
    }
    // The parent may have given up a device track that the child still has, so no lane here is ever handed on.
    new_entry.use = lane_use::device_track;
    new_entry.older = entry.older;
    start_lane(new_entry.recorder, copy.chunks, depth_limit, host_argument_slots);
    new_entry.recorder.track = load_relaxed(entry.recorder.track);
    copy_slots(new_entry.recorder.name, entry.recorder.name, track_name_slots);
  }
  acquire_fence();  // The sizes cover all that has been copied.
  copy_shared(&target.version, &source.version, sizeof target - sizeof target.magic);
  target.has_exited = target.waits_for_follower = copy.chunks.extents[0].ready_count = 0;
  target.follower_key = 0;
  copy.chunks.has_second_reader = false;
}

/// In a forked child: puts a private copy where the parent's file was. Its first event moves that into a file, so a
/// child that only calls exec leaves none. Fails if there is no memory.
TICKLINE_DETAIL_LOCAL inline bool leave_parents_ring_file(process_state& process) noexcept {
  ring_file_state& state = process.ring_file;
  state.file.close();  // Another thread may have had it open, and its lock would make the parent seem alive.
  state.file.drop_lock();
  state.has_told_follower = false;
  if (state.header == nullptr) {
    process.image->chunks.extents[0].ready_count = 0;
    return true;
  }
  image_header& image = image_in(*state.header);
  const lane_entry* const own = own_lane(process);
  const saved_lane* const saved =
      own != nullptr && own->saved != nullptr && own->saved->is_current ? own->saved : nullptr;
  const intptr_t newest = load_acquire(image.newest_lane);
  const loop_node* const loops = own != nullptr ? loop_table_of(own->recorder) : nullptr;
  const auto last_part = static_cast<size_t>(larger(newest, loops != nullptr ? offset_between(&image, loops) : 0));
  const size_t held_bytes = larger(ring_file_header::image_offset + last_part + host_loop_bytes, ring_file_names_end);
  auto* const held = static_cast<ring_file_header*>(map_pages(held_bytes));
  if (held == nullptr) {
    // Recording would now ruin the parent's trace.
    process.lock = process.flush_lock = process.signal_lock = 0;
    store_relaxed(process.enabled, false);
    write_message("no memory for a forked child's own ring; it records nothing");
    return false;
  }
  copy_image(*state.header, *held, newest, own, saved);
  mapped_file::disown(state.header, static_cast<size_t>(held->size), static_cast<size_t>(held->size_limit));
  copy_image(*held, *state.header, newest,
             own != nullptr ? at_offset<lane_entry>(held, offset_between(state.header, own)) : nullptr, nullptr);
  unmap_pages(held, held_bytes);
  use_image_in_file(process);
  forget_saved_lane();
  process.lanes.spares = process.lanes.next_to_examine = nullptr;
  // The parent may have given out tracks since the fork.
  for (const lane_entry* entry = newest_lane(process); entry != nullptr; entry = older_lane(process, *entry))
    process.track_count = larger(process.track_count, entry->recorder.track);
  state.forking_lane = own;
  state.is_owed = true;
  return true;
}

TICKLINE_DETAIL_END_COLD_CODE
