// Gives each instrumented function a site at its first call, and the site a readable name when a trace is written.
#pragma once

#include <tickline/functions/demangle.hpp>
#include <tickline/functions/filter.hpp>
#include <tickline/functions/symbols.hpp>
#include <tickline/host/runtime.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

constexpr const char* function_category = "function";
constexpr uint32_t function_slot_count = 1U << 17U;
constexpr uint32_t function_limit = function_slot_count / 2;

struct function_slot {
  uintptr_t address;  // 0 while the slot is free.
  const char* symbol;
  uint64_t module;  // Which module held the address, and where, when `symbol` was looked up.
  bool has_site;    // For that symbol.
  alignas(site) char site_bytes[sizeof(site)];  // A site doesn't start as zeros, and the table must.

  [[nodiscard]] TICKLINE_DETAIL_INLINE site& where() noexcept {
    return *static_cast<site*>(static_cast<void*>(site_bytes));
  }
};

/// Starts as zeros, and is touched only where it is used.
struct function_registry {
  int32_t lowest_top;  // A call whose frame would lie below this is too deep.
  uint64_t least_ticks;
  lock_word lock;  // Guards what follows, but for lookups. It is taken before the process's.
  uint32_t count;
  uint32_t process_id;
  uint32_t noted_process_id;  // Whose trace has the note on the filters.
  uint32_t unload_count;
  bool started;
  bool by_name;
  symbol_index* symbols;
  path_text filter;
  fixed_text<400> filters_used;
  function_slot entries[function_slot_count];
  function_slot* used_entries[function_limit];
  uintptr_t address_of_site[site_limit];
  const char* symbol_of_site[site_limit];
};

TICKLINE_DETAIL_LOCAL inline function_registry functions{};

/// The function's slot, or the free one that it would take. Neighbours in memory stay neighbours here.
TICKLINE_DETAIL_INLINE function_slot& slot_of(uintptr_t address, bool& found) noexcept {
  for (uintptr_t index = address >> 4U;; index += 61) {
    function_slot& slot = functions.entries[index % function_slot_count];
    const uintptr_t held = load_acquire(slot.address);
    found = held == address;
    if (!TICKLINE_DETAIL_UNLIKELY(!found) || held == 0) return slot;
  }
}

/// With the process's flush lock. Nothing else writes to the entry of a site that has been added.
TICKLINE_DETAIL_LOCAL inline void demangle_new_sites(void* state) noexcept {
  auto& process = *static_cast<process_state*>(state);
  const uint32_t count = load_acquire(process.sites->count);
  for (uint32_t id = load_relaxed(process.named_site_count); id < count; ++id) {
    const char* const symbol = load_relaxed(functions.symbol_of_site[id]);
    if (symbol == nullptr) continue;
    const demangled_name name(symbol);
    const word_lock lock(process.lock);
    if (name.data() != symbol && reserve_site(process)) name_site(*process.sites, id, name, function_category);
  }
  store_release(process.named_site_count, count);
}

/// The demangler takes tens of kilobytes of stack for a template's name.
TICKLINE_DETAIL_LOCAL inline void demangle_sites(process_state& process) noexcept {
  if (load_relaxed(process.named_site_count) < load_acquire(process.sites->count))
    run_on_spare_stack(&demangle_new_sites, &process);
}

/// With the process's lock. How many ticks of the default clock make `ns`. A counter needs 1 ms to show its rate.
TICKLINE_DETAIL_LOCAL inline uint64_t ticks_in(process_state& process, uint64_t ns) noexcept {
  if (ns == 0 || clock_traits<default_clock>::source().origin != clock_origin::native) return ns;
  const clock_pairs& pairs = process.image->clocks[native_clock_index];
  if (update_anchor(process, native_clock_index).ns - pairs.first.ns < 1'000'000) sleep_us(1000);
  const clock_anchor now = update_anchor(process, native_clock_index);
  return tick_scale({}, now.ticks - pairs.first.ticks, now.ns - pairs.first.ns).duration_ns(ns);
}

/// With the registry's lock. Returns false, and changes nothing, if the list is not a filter.
TICKLINE_DETAIL_LOCAL inline bool apply_function_filter(process_state& process, text list) noexcept {
  function_limits limits;
  if (list.size > path_limit || !parse_function_filter(list, limits)) return false;
  if (list.size != 0 && list != functions.filter) {
    functions.filters_used.append(functions.filters_used.size() != 0 ? ", then " : "", list);
    functions.noted_process_id = 0;
  }
  functions.filter.assign(list);
  functions.by_name = limits.by_name;
  const auto depth = static_cast<int32_t>(smaller<int64_t>(limits.max_depth, int64_t{2} * depth_limit));
  store_relaxed(functions.lowest_top, (int32_t{depth_limit} - depth) * int32_t{sizeof(frame)});
  const word_lock lock(process.lock);
  store_relaxed(functions.least_ticks, ticks_in(process, static_cast<uint64_t>(limits.min_ns)));
  reset_sites(process);
  return true;
}

/// With the registry's lock.
TICKLINE_DETAIL_LOCAL inline void start_functions(process_state& process) noexcept {
  if (functions.started) return;
  functions.started = true;
  const paged<path_text> list;  // The first call may be on a small stack.
  if (list && read_variable("TICKLINE_FUNCTIONS", *list)) {
    if (!list->cut() && apply_function_filter(process, *list)) return;
    refuse_variable("TICKLINE_FUNCTIONS", *list, function_filter_choices);
  }
  apply_function_filter(process, {});
}

/// With both locks.
TICKLINE_DETAIL_LOCAL inline void note_filters(process_state& process) noexcept {
  if (functions.filters_used.size() == 0 || functions.noted_process_id == process.image->process_id) return;
  functions.noted_process_id = process.image->process_id;
  set_note(*process.image, "function filter",
           fixed_text<511>().append(functions.filters_used,
                                    ": other calls are left out, and count in their callers' self times"));
}

/// A library can't name its functions once it is gone.
TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_COLD inline void stop_naming_functions() noexcept {
  process_state* const process = load_acquire(joined_process);
  if (process == nullptr || load_acquire(process->name_sites) != &demangle_sites) return;
  const word_lock lock(process->flush_lock);
  demangle_sites(*process);
  store_release(process->name_sites, nullptr);
}

/// A forked child has a copy of the lock, but not the thread that may have held it.
TICKLINE_DETAIL_LOCAL inline lock_word& function_lock() noexcept {
  const uint32_t earlier = load_acquire(functions.process_id);
  if (earlier != process_id() && replace(functions.process_id, earlier, process_id()) && earlier != 0) {
    store_release(functions.lock, 0);
  }
  return functions.lock;
}

/// Tickline's own functions are instrumented too when the flag is given to a file that includes it.
inline bool is_own_symbol(text symbol) noexcept {
  size_t prefix = 0;
  while (prefix < symbol.size && text("_ZNK").find(symbol.data[prefix]) < 4) ++prefix;
  return symbol.after(prefix).first(9) == "8tickline" || symbol.first(9) == "tickline_";
}

/// Another library may take an unloaded one's addresses, so each function is looked up again at its next call.
TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_COLD inline void notice_unloads() noexcept {
  const uint32_t unload_count = count_unloads();
  if (unload_count == load_relaxed(functions.unload_count)) return;
  const word_lock lock(function_lock());
  if (!lock.held()) return;
  store_relaxed(functions.unload_count, unload_count);
  for (uint32_t index = 0; index < functions.count; ++index) {
    store_release(functions.used_entries[index]->where().word, site::unresolved);
  }
}

/// Null if there is no room. Gives the symbol too, since the slot's may be read only with the lock.
TICKLINE_DETAIL_LOCAL inline function_slot* add_function(const code_module& module, const char*& symbol) noexcept {
  const word_lock lock(function_lock());
  if (functions.symbols == nullptr) {
    void* const pages = map_pages(sizeof(symbol_index));
    functions.symbols = pages != nullptr ? new (pages) symbol_index : nullptr;
  }
  bool found = false;
  function_slot& slot = slot_of(module.address, found);
  if (!lock.held() || functions.symbols == nullptr || (!found && functions.count == function_limit)) return nullptr;
  if (!found) {
    new (slot.site_bytes) site;
    functions.used_entries[functions.count] = &slot;
    store_release(functions.count, functions.count + 1);
  }
  symbol = functions.symbols->find(module, functions.unload_count);
  slot.has_site = slot.has_site && slot.symbol == symbol && slot.module == module.identity + module.base;
  slot.symbol = symbol;
  slot.module = module.identity + module.base;
  if (symbol != nullptr && is_own_symbol(symbol)) store_relaxed(slot.where().word, site::off);
  store_release(slot.address, module.address);
  return &slot;
}

/// With both locks. The site is not shared with others of its name, because that name is still to change.
TICKLINE_DETAIL_LOCAL inline void add_function_site(process_state& process, function_slot& slot,
                                                    const code_module& module) noexcept {
  text file = module.path == nullptr || module.path[0] != '\0' ? module.path : program_name();
  while (file.find('/') < file.size) file = file.after(file.find('/') + 1);
  fixed_text<95> place;
  char digits[2 * sizeof(uint64_t)];
  const char* const digits_end = write_hexadecimal(digits, slot.address - module.base);
  place.append(file.first(70), "+0x", text(digits, static_cast<size_t>(digits_end - digits)));

  const uint32_t clock = find_clock(process, clock_traits<default_clock>::source());
  const uint32_t next_id = load_relaxed(process.sites->count);
  if (next_id == site_limit || !reserve_site(process)) return;
  store_relaxed(functions.address_of_site[next_id], slot.address);
  store_relaxed(functions.symbol_of_site[next_id], slot.symbol);
  const uint32_t id = add_site(
      *process.sites, {slot.symbol != nullptr ? text(slot.symbol) : text(place), function_category, {}, {}, {}},
      static_cast<uint8_t>(clock));
  if (id == 0) {
    store_relaxed(functions.symbol_of_site[next_id], nullptr);
    return store_relaxed(functions.address_of_site[next_id], 0);
  }
  store_relaxed(process.site_index->entries[id].selected,
                selects(process.settings.categories.value, function_category));
  store_release(process.name_sites, &demangle_sites);
  site& where = slot.where();
  if (where.id == 0) {
    where.next = this_module.sites;
    store_release(this_module.sites, &where);
  }
  where.id = id;
  slot.has_site = true;
}

/// The function's site, resolved; null if the call is not to be recorded.
TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_COLD inline site* resolve_function(uintptr_t address) noexcept {
  const caller_protection protection;
  const process_state* const joined = load_acquire(joined_process);
  if (joined != nullptr && load_relaxed(joined->lock) == thread_id()) return nullptr;  // The runtime made this call.
  notice_unloads();
  const code_module module = find_module(address);
  const char* symbol = nullptr;
  function_slot* const slot = add_function(module, symbol);
  if (slot != nullptr && load_relaxed(slot->where().word) == site::off) return nullptr;
  process_state* const process = started_process();
  if (process == nullptr) return nullptr;
  // Outside the locks, because the heap's own lock may be held by a thread that is waiting for them.
  const bool by_name = [&] {
    const word_lock lock(function_lock());
    start_functions(*process);
    return functions.by_name;
  }();
  const demangled_name name(by_name && symbol != nullptr ? symbol : "", &run_on_spare_stack);
  const word_lock lock(function_lock());
  if (slot != nullptr) {
    const word_lock process_lock(process->lock);
    note_filters(*process);
    if (!slot->has_site) add_function_site(*process, *slot, module);
  }
  if (slot == nullptr || !slot->has_site) {
    count_dropped(*process, drop_cause::table_full);
    return nullptr;
  }
  if (by_name && !keeps_function(functions.filter, name)) {
    store_relaxed(slot->where().word, site::off);
    return nullptr;
  }
  resolve_site(slot->where(), describe<default_clock, cpu_category>(record_kind::call));
  return &slot->where();
}

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
