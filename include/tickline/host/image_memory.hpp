// Where the image's parts get their memory: pages of their own, or the next bytes of the ring file.
#pragma once

#include <tickline/core/loop_table.hpp>
#include <tickline/host/process.hpp>

TICKLINE_DETAIL_BEGIN_COLD_CODE

constexpr size_t whole_chunks(size_t bytes) noexcept { return (bytes + chunk_bytes - 1) / chunk_bytes * chunk_bytes; }

constexpr size_t host_lane_bytes = whole_chunks(sizeof(lane_entry) + lane_bytes(depth_limit, host_argument_slots));
constexpr size_t host_loop_bytes = whole_chunks(loop_node_limit * (sizeof(loop_node) + sizeof(cleared_passes)));
constexpr uint32_t chunks_in_megabyte = (1U << 20U) / chunk_bytes;

constexpr uint32_t ring_file_text_bytes = 4U << 20U;
constexpr size_t ring_file_names_end = whole_chunks(ring_file_header::image_offset + sizeof(image_header) +
                                                    site_table_bytes(site_limit, ring_file_text_bytes));

inline image_header& image_in(const ring_file_header& file) noexcept {
  return *at_offset<image_header>(&file, ring_file_header::image_offset);
}

inline void use_image_in_file(process_state& process) noexcept {
  image_header& image = image_in(*process.ring_file.header);
  process.sites.move_to(at_offset<site_table>(&image, image.sites));
  process.image.move_to(&image);
}

constexpr uint32_t largest_site_bytes = 8192;

/// A ring file is sparse. This gives a table there the memory for one more site than `sizes` has, or for all of them.
inline bool prepare_sites(const site_table& table, const site_table& sizes, bool all) noexcept {
  const uint32_t first_site = all ? 0 : sizes.count;
  const uint32_t first_byte = all ? 0 : sizes.text_size;
  char* const texts = at_offset<char>(&table, static_cast<intptr_t>(site_table_bytes(site_limit, 0)));
  return prepare_file_pages(&entry_of(table, first_site), (sizes.count + 1 - first_site) * sizeof(site_entry)) &&
         prepare_file_pages(texts + first_byte, sizes.text_size + largest_site_bytes - first_byte);
}

/// A ring in ordinary memory needs no system call, which a sandbox might kill the program for.
TICKLINE_DETAIL_LOCAL inline bool prepare_pages(void* pages, size_t bytes) noexcept {
  const process_state* const process = load_acquire(joined_process);
  if (process == nullptr || load_acquire(process->ring_file.header) != nullptr) return prepare_file_pages(pages, bytes);
  touch_chunks(static_cast<chunk*>(pages), bytes / chunk_bytes);
  return true;
}

/// With the process's lock. Zeros, or null. `bytes` is a multiple of chunk_bytes. Chunks get their memory later.
inline void* map_image_pages(process_state& process, size_t bytes, bool are_chunks = false) noexcept {
  ring_file_header* const header = process.ring_file.header;
  if (header == nullptr) return map_pages(bytes);
  if (process.ring_file.is_owed) return nullptr;
  const bool is_early = bytes <= header->early_end - header->next_early_offset;
  const uint64_t offset = is_early ? header->next_early_offset : header->size;
  mapped_file& file = process.ring_file.file;
  int error = is_early ? 0 : (bytes <= header->size_limit - offset ? file.reopen() : EFBIG);
  if (error == 0 && !is_early) {
    error = file.extend(offset + bytes);
    file.close();
  }
  void* const pages = at_offset<char>(header, static_cast<intptr_t>(offset));
  if (error == 0 && !are_chunks && !prepare_file_pages(pages, bytes)) error = ENOSPC;
  if (error != 0) {
    if (!process.warned_of_memory)
      warn("cannot extend ", shortened(file.path), ": ", describe_error(error),
           "; new threads' events are counted as lost");
    process.warned_of_memory = true;
    return nullptr;
  }
  is_early ? store_relaxed(header->next_early_offset, low_half(offset + bytes))
           : store_release(header->size, offset + bytes);
  return pages;
}

/// With the process's lock. Lowering the cap keeps the memory that has been touched already.
inline bool size_ring(process_state& process, int64_t megabytes) noexcept {
  ring& chunks = process.image->chunks;
  const uint32_t wanted = static_cast<uint32_t>(megabytes) * chunks_in_megabyte;
  uint32_t mapped = 0;
  uint32_t used = 0;
  for (; used < ring::extent_limit && chunks.extents[used].chunk_count != 0; ++used) {
    mapped += chunks.extents[used].chunk_count;
  }
  if (wanted > mapped) {
    const size_t bytes = size_t{wanted - mapped} * chunk_bytes;
    void* const pages = used < ring::extent_limit ? map_image_pages(process, bytes, true) : nullptr;
    if (pages == nullptr) return false;
    chunks.extents[used] = {offset_between(&chunks, pages), wanted - mapped, 0};
  }
  store_release(chunks.chunk_count, wanted);
  return true;
}

TICKLINE_DETAIL_LOCAL inline void provide_loop_table(lane& owner) noexcept {
  process_state& process = *load_acquire(joined_process);
  // The first pass after a fork has resolved its site, so a child has its own file by now.
  const word_lock lock(process.lock);
  void* const table = lock.held() ? map_image_pages(process, host_loop_bytes) : nullptr;
  if (table == nullptr) return;
  const intptr_t distance = offset_between(&owner, table);
  const intptr_t pages = distance / 4096 - 2;  // It leaves an offset above loop_node's constants.
  if (pages != static_cast<int32_t>(pages)) return unmap_pages(table, host_loop_bytes);
  store_relaxed(owner.loop_pages, static_cast<int32_t>(pages));
  store_relaxed(owner.loop_offset, static_cast<uint32_t>(distance % 4096 + 8192));
  store_release(owner.loop_capacity, loop_node_limit);
}

/// Null until the lane's first loop.
inline loop_node* loop_table_of(const lane& owner) noexcept {
  return load_acquire(owner.loop_capacity) != 0 ? &node_at(owner, load_relaxed(owner.loop_offset)) : nullptr;
}

inline cleared_passes* cleared_passes_of(const loop_node* table) noexcept {
  return at_offset<cleared_passes>(table + loop_node_limit, 0);
}

TICKLINE_DETAIL_END_COLD_CODE
