// Gives call sites their ids, and switches them on and off.
#pragma once

#include <tickline/core/invocation.hpp>
#include <tickline/core/set_aside.hpp>
#include <tickline/host/clocks.hpp>
#include <tickline/host/image_memory.hpp>
#include <tickline/host/settings.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

/// For events that no lane counts.
TICKLINE_DETAIL_COLD inline void count_dropped(process_state& process, drop_cause cause, uint64_t events = 1) noexcept {
  add_relaxed(process.image->dropped, events);
  if (events != 0) note_drop_cause(process.image->chunks, cause);
}

/// Of the name, and of the source's end, which has its line. It takes eight bytes at a time, as hash_of() does not.
inline uint32_t hash_of(const site_texts& texts) noexcept {
  uint64_t hash = texts.name.size;
  const auto mix = [&hash](text bytes) {
    uint64_t word = 0;
    if (bytes.size >= sizeof word) {
      copy_bytes(&word, bytes.data, sizeof word);
    } else {
      for (const char byte : bytes) word = word << 8U | static_cast<uint8_t>(byte);
    }
    hash = (hash ^ hash >> 32U ^ word) * 0x9E3779B97F4A7C15;
  };
  for (text rest = texts.name; rest.size != 0; rest = rest.after(8)) mix(rest);
  mix(texts.source.after(larger<size_t>(texts.source.size, 8) - 8));
  mix(texts.category);
  return high_half(hash);
}

/// Needs no lock. Returns 0 if there is no such site.
TICKLINE_DETAIL_NOINLINE inline uint32_t find_site(process_state& process, const site_texts& texts, uint32_t clock,
                                                   uint32_t hash) noexcept {
  uint32_t id = load_acquire(process.site_index->buckets[hash % site_lookup::bucket_count]);
  while (id != 0 && (process.site_index->entries[id].hash_tag != hash >> 16U ||
                     entry_of(*process.sites, id).clock != clock || !(texts_of(*process.sites, id) == texts))) {
    id = process.site_index->entries[id].next_in_bucket;
  }
  return id;
}

/// With the process's lock. Makes room for one more site's entries and texts, if it can. The tables start small,
/// because mlockall() counts even untouched address space. An outgrown table stays mapped for those still reading it.
TICKLINE_DETAIL_NOINLINE inline bool reserve_site(process_state& process) noexcept {
  constexpr uint32_t block_size = site_lookup::entry_blocks::block_size;
  constexpr uint32_t text_byte_limit = 16U << 20U;
  const site_table& table = *process.sites;
  site_lookup::entry*& block = process.site_index->entries.blocks[smaller(table.count, site_limit - 1) / block_size];
  if (block == nullptr) block = static_cast<site_lookup::entry*>(map_pages(block_size * sizeof *block));
  const uint32_t capacity = table.count == table.capacity ? smaller(4 * table.capacity, site_limit) : table.capacity;
  const uint32_t text_capacity = table.text_capacity - table.text_size < largest_site_bytes
                                     ? smaller(4 * table.text_capacity, text_byte_limit)
                                     : table.text_capacity;
  const bool grows = capacity != table.capacity || text_capacity != table.text_capacity;
  if (process.ring_file.header != nullptr) return block != nullptr && prepare_sites(table, table, false);
  if (!grows) return block != nullptr;
  auto* const grown = static_cast<site_table*>(map_pages(site_table_bytes(capacity, text_capacity)));
  if (grown == nullptr) return false;
  *grown = {table.count, capacity, table.text_size, text_capacity};
  copy_bytes(&entry_of(*grown, 0), &entry_of(table, 0), table.count * sizeof(site_entry));
  copy_bytes(site_text(*grown), site_text(table), table.text_size);
  store_release(process.image->sites, offset_between(process.image, grown));
  process.sites.move_to(grown);
  return block != nullptr;
}

/// With the process's lock. Equal sites share an id, so reloading a library uses none up. Returns 0 when there is no
/// room.
TICKLINE_DETAIL_NOINLINE inline uint32_t intern_site(process_state& process, const site_texts& texts, uint32_t clock,
                                                     bool named_by_function = false) noexcept {
  const uint32_t hash = hash_of(texts);
  uint32_t id = find_site(process, texts, clock, hash);
  if (id != 0) return id;
  if (clock < clock_limit && reserve_site(process))
    id = add_site(*process.sites, texts, static_cast<uint8_t>(clock), named_by_function);
  if (id == 0) {
    if (!process.warned_of_sites) warn("too many distinct names or clocks; events of further ones are counted as lost");
    process.warned_of_sites = true;
    return 0;
  }
  uint32_t& bucket = process.site_index->buckets[hash % site_lookup::bucket_count];
  process.site_index->entries[id].hash_tag = static_cast<uint16_t>(hash >> 16U);
  process.site_index->entries[id].next_in_bucket = load_relaxed(bucket);
  store_relaxed(process.site_index->entries[id].selected, selects(process.settings.categories.value, texts.category));
  store_release(bucket, id);
  return id;
}

/// Locks only the first time. Returns 0 when there is no room.
TICKLINE_DETAIL_LOCAL inline uint32_t site_with(process_state& process, const site_texts& texts,
                                                uint32_t clock) noexcept {
  const uint32_t id = find_site(process, texts, clock, hash_of(texts));
  if (id != 0) return id;
  const word_lock lock(process.lock);
  return lock.held() ? intern_site(process, texts, clock) : 0;
}

/// With the process's lock. Makes every site ask again at its next use.
TICKLINE_DETAIL_COLD inline void reset_sites(process_state& process) noexcept {
  for (const module_entry* module = process.modules; module != nullptr; module = module->next) {
    for (site* known = module->sites; known != nullptr; known = known->next) {
      store_release(known->word, process.enabled ? site::unresolved : site::off);
    }
  }
}

/// With the process's lock, after `enabled` or the categories have changed.
TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_COLD inline void select_sites(process_state& process, bool enabled) noexcept {
  if (enabled && !process.enabled) {
    for (uint32_t index = 0; index < process.image->clock_count; ++index) {
      process.clocks[index].resumed_ticks = update_anchor(process, index).ticks;
    }
  }
  store_relaxed(process.enabled, enabled);
  reset_sites(process);
}

TICKLINE_DETAIL_COLD inline void select_categories(process_state& process) noexcept {
  for (uint32_t id = 1; id < load_relaxed(process.sites->count); ++id) {
    const bool selected = selects(process.settings.categories.value, texts_of(*process.sites, id).category);
    store_relaxed(process.site_index->entries[id].selected, selected);
  }
}

TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_NOINLINE inline uint32_t resolve_site(
    site& unresolved, const site_description& description) noexcept {
  process_state* const process = started_process();
  if (process == nullptr) {
    store_relaxed(unresolved.word, site::off);
    return site::off;
  }
  // Asking the system for the thread's id would take a fifth of the time.
  const word_lock lock(process->lock, word_lock::no_limit, load_own(current_lane().os_thread_id));
  if (lock.held() && unresolved.id == 0) {
    const uint32_t clock = find_clock(*process, description.clock);
    if (clock < clock_limit) renew_pairs(*process, clock);
    char qualified[text_limit];
    const site_texts texts = texts_of(unresolved, description, qualified);
    unresolved.id = intern_site(*process, texts, clock, description.declaration != nullptr);
    if (unresolved.id != 0) {
      unresolved.next = this_module.sites;
      store_release(this_module.sites, &unresolved);  // A fork may copy the list at any moment.
    }
  }
  if (!lock.held() || unresolved.id == 0) {
    if (load_relaxed(process->enabled))
      count_dropped(*process, lock.held() ? drop_cause::table_full : drop_cause::interrupted);
    return site::unresolved;
  }
  uint32_t word = site::off;
  if (process->enabled && load_relaxed(process->site_index->entries[unresolved.id].selected)) {
    word = meta_of(unresolved.id, description.kind);
    if (description.clock.origin == clock_origin::os_instead || has_overlapped(unresolved.id)) word |= site::slow_bit;
  }
  store_relaxed(unresolved.resumed_ticks,
                process->clocks[entry_of(*process->sites, unresolved.id).clock].resumed_ticks);
  store_release(unresolved.word, word);
  return word;
}

TICKLINE_DETAIL_LOCAL void join_process() noexcept;  // host/lifecycle.hpp defines it.

TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_NOINLINE inline uint64_t find_thread_invocation() noexcept {
  join_process();
  const process_state* const process = load_acquire(joined_process);
  const lane_entry* const entry = process != nullptr ? own_lane(*process) : nullptr;
  return entry != nullptr ? load_relaxed(entry->recorder.invocation) : 0;
}

TICKLINE_DETAIL_LOCAL inline text signature_of(uint32_t site_id) noexcept {
  return texts_of(*load_acquire(joined_process)->sites, site_id).signature;
}

TICKLINE_DETAIL_LOCAL inline uint32_t async_site(uint32_t site_id, const text* name) noexcept {
  process_state& process = *load_acquire(joined_process);
  site_texts texts = texts_of(*process.sites, site_id);
  const uint32_t clock = entry_of(*process.sites, site_id).clock;
  texts.signature = {};
  texts.name = name != nullptr ? *name : (texts.name.size != 0 ? texts.name : "(other names)");
  // Names that are given at run time may be endless, and must leave room for the program's call sites.
  const bool may_add =
      name == nullptr || (load_relaxed(process.sites->count) < site_limit / 2 && name->size <= 2 * key_limit);
  return may_add ? site_with(process, texts, clock) : find_site(process, texts, clock, hash_of(texts));
}

TICKLINE_DETAIL_LOCAL inline bool has_overlapped(uint32_t site_id) noexcept {
  return load_relaxed(load_acquire(joined_process)->site_index->entries[site_id].has_overlapped);
}

TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_COLD inline void note_overlap(uint32_t site_id) noexcept {
  if (site_id == 0 || has_overlapped(site_id)) return;
  process_state& process = *load_acquire(joined_process);
  const word_lock lock(process.lock);
  if (!lock.held()) return;
  store_relaxed(process.site_index->entries[site_id].has_overlapped, true);
  store_relaxed(process.site_index->entries[any_site].has_overlapped, true);
  reset_sites(process);
}

TICKLINE_DETAIL_LOCAL inline bool share_function(uint32_t site_id, uint32_t other_site_id) noexcept {
  const site_table& sites = *load_acquire(joined_process)->sites;
  return texts_of(sites, site_id).function == texts_of(sites, other_site_id).function;
}

TICKLINE_DETAIL_LOCAL inline uint64_t new_invocation(const lane& owner) noexcept {
  return load_acquire(joined_process)->invocations.take(load_own(owner.track));
}

/// Null if there is no room for it.
TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_COLD inline pool_bytes* provide_pool(process_state& process,
                                                                           pool_bytes** entry) noexcept {
  const caller_protection protection;
  if (entry == nullptr) {
    if (replace(process.warned_of_pools, false, true))
      warn("more than ", size_t{pool_limit}, " memory pools; the marks of further ones are counted as lost");
    return nullptr;
  }
  auto* const made = static_cast<pool_bytes*>(map_pages(sizeof(pool_bytes)));
  if (made != nullptr && !replace(*entry, nullptr, made)) unmap_pages(made, sizeof(pool_bytes));
  return load_acquire(*entry);
}

TICKLINE_DETAIL_LOCAL inline int64_t change_pool(const lane& owner, uint64_t name_hash, uint64_t change_bytes,
                                                 uint64_t ticks, uint64_t ticks_per_second) noexcept {
  process_state& process = *load_acquire(joined_process);
  pool_bytes* pool = &process.heap;
  if (name_hash != 0) {
    pool_bytes** const entry = process.pools.find(name_hash);
    pool = entry != nullptr ? load_acquire(*entry) : nullptr;
    if (pool == nullptr) pool = provide_pool(process, entry);
    if (pool == nullptr) return no_pool_left;
  }
  // About 30 us. A counter that doesn't state its rate runs at some GHz.
  const uint64_t lag_ticks = ticks_per_second != 0 ? ticks_per_second >> 15U : 65536;
  return pool->change(load_own(owner.track), static_cast<int64_t>(change_bytes), ticks, lag_ticks);
}

TICKLINE_DETAIL_LOCAL inline bool share_clock(uint32_t site_id, uint32_t other_site_id) noexcept {
  const site_table& sites = *load_acquire(joined_process)->sites;
  return entry_of(sites, site_id).clock == entry_of(sites, other_site_id).clock;
}

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
