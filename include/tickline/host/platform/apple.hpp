// What macOS does in its own way: thread ids and names, and how modules find each other.
#pragma once

#include <dlfcn.h>
#include <mach-o/loader.h>
#include <mach/mach.h>

#include <tickline/host/platform/posix_file.hpp>
#include <tickline/host/platform/posix_signals.hpp>

TICKLINE_DETAIL_BEGIN_COLD_CODE

inline uint32_t thread_id() noexcept { return pthread_mach_thread_np(pthread_self()); }

inline bool thread_has_ended(uint32_t id) noexcept { return pthread_from_mach_thread_np(id) == nullptr; }

/// Fails if the thread has ended.
inline bool read_thread_name(uint32_t id, thread_name_text& name) noexcept {
  char bytes[64] = {};
  const pthread_t thread = pthread_from_mach_thread_np(id);
  if (thread == nullptr || pthread_getname_np(thread, bytes, sizeof bytes) != 0) return false;
  name.assign(bytes);
  return true;
}

inline void read_own_thread_name(thread_name_text& name) noexcept { read_thread_name(thread_id(), name); }

/// Whether main() has ended in pthread_exit, and every thread but the caller has ended since.
inline bool is_last_thread() noexcept {
  thread_act_array_t threads = nullptr;
  mach_msg_type_number_t count = 0;
  if (task_threads(mach_task_self(), &threads, &count) != KERN_SUCCESS) return false;
  for (mach_msg_type_number_t index = 0; index < count; ++index) mach_port_deallocate(mach_task_self(), threads[index]);
  vm_deallocate(mach_task_self(), reinterpret_cast<vm_address_t>(threads), count * sizeof *threads);
  return count == 1;
}
inline bool has_other_threads() noexcept { return !is_last_thread(); }

// No thread can be pinned here.
inline void read_allowed_processors(processor_set& /*allowed*/) noexcept {}
inline void allow_processors(pthread_t /*thread*/, const processor_set& /*allowed*/) noexcept {}

// Exit handlers are not used here.
inline void add_exit_handler(void (* /*handler*/)(void*), void* /*owner*/) noexcept {}
inline void run_exit_handlers(void* /*owner*/) noexcept {}

/// Starting a thread doesn't call the allocator here.
inline bool may_run_inside_allocator() noexcept { return false; }

inline bool has_python() noexcept { return dlsym(RTLD_DEFAULT, "Py_IsInitialized") != nullptr; }

inline text program_name() noexcept { return getprogname(); }

TICKLINE_DETAIL_LOCAL inline Dl_info own_module() noexcept {
  Dl_info module{};
  dladdr(reinterpret_cast<const void*>(&own_module), &module);
  return module;
}

TICKLINE_DETAIL_LOCAL inline bool is_executable() noexcept {
  return static_cast<const mach_header*>(own_module().dli_fbase)->filetype == MH_EXECUTE;
}

/// Keeps this module loaded for good, because a thread or a signal handler runs its code. Not for signal handlers.
TICKLINE_DETAIL_LOCAL inline void pin_module() noexcept {
  if (!is_executable()) dlopen(own_module().dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

// No symbol is visible to every module, and the state must outlive them all. So its address is published on a page
// with a tag of the kind that is left to applications. A fork copies the page and an exec removes it.
struct state_notice {
  static constexpr unsigned tag = VM_MEMORY_APPLICATION_SPECIFIC_1 + 11;
  static constexpr uint64_t expected_mark = 0x656E696C6B636974;  // "tickline"

  uint64_t mark;
  uint64_t abi;
  void* state;
};

/// The system joins neighbouring pages that have the same tag, and the program may use the tag too.
inline void examine_region(vm_address_t address, vm_size_t size, shared_state_search& search) noexcept {
  for (vm_size_t offset = 0; offset < smaller(size, 16 * vm_page_size); offset += vm_page_size) {
    state_notice notice{};
    vm_size_t copied = 0;
    vm_read_overwrite(mach_task_self(), address + offset, sizeof notice, reinterpret_cast<vm_address_t>(&notice),
                      &copied);
    if (notice.mark != state_notice::expected_mark) continue;
    if (notice.abi == TICKLINE_DETAIL_ABI) search.state = notice.state;
    if (notice.abi != TICKLINE_DETAIL_ABI) search.found_other_version = true;
  }
}

/// The loader's lock keeps two modules from searching at once.
inline shared_state_search find_shared_state() noexcept {
  shared_state_search search;
  search.searched = true;
  vm_size_t size = 0;
  for (vm_address_t address = 0; search.state == nullptr; address += size) {
    vm_region_submap_short_info_data_64_t region{};
    mach_msg_type_number_t count = VM_REGION_SUBMAP_SHORT_INFO_COUNT_64;
    natural_t depth = 0;
    auto* const answer = reinterpret_cast<vm_region_recurse_info_t>(&region);
    if (vm_region_recurse_64(mach_task_self(), &address, &size, &depth, answer, &count) != KERN_SUCCESS) break;
    if (region.user_tag == state_notice::tag) examine_region(address, size, search);
  }
  return search;
}

inline bool publish_shared_state(void* state) noexcept {
  const auto tag = static_cast<int>(VM_MAKE_TAG(state_notice::tag));
  void* const page = mmap(nullptr, sizeof(state_notice), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, tag, 0);
  if (page == MAP_FAILED) return false;
  *static_cast<state_notice*>(page) = {state_notice::expected_mark, TICKLINE_DETAIL_ABI, state};
  return true;
}

TICKLINE_DETAIL_END_COLD_CODE
