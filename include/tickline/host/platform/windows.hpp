// Memory, threads and the process on Windows. posix.hpp and linux.hpp say what each function is for.
#pragma once

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <tickline/host/platform/common.hpp>
#include <tickline/host/platform/windows_api.hpp>

TICKLINE_DETAIL_BEGIN_COLD_CODE

/// ExitProcess ends the other threads, wherever they are, before it unloads the libraries.
constexpr bool exit_kills_threads_first = true;

class caller_protection : immovable {
 public:
  caller_protection() = default;
  ~caller_protection() {
    errno = error_;
    windows::set_last_error(system_error_);
  }

 private:
  windows::dword system_error_ = windows::last_error();
  int error_ = errno;
  default_float_environment floats_;
};

constexpr windows::dword utf8_code_page = 65001;

/// Returns the length, or 0 if it does not fit.
template <size_t Size>
size_t widen(text utf8, wchar_t (&wide)[Size]) noexcept {
  const auto size = static_cast<size_t>(
      windows::to_wide(utf8_code_page, 0, utf8.data, static_cast<int>(utf8.size), wide, static_cast<int>(Size - 1)));
  wide[size] = 0;
  return size;
}

/// A character at a time, so that the target's own limit applies.
template <size_t Capacity>
void append_wide(fixed_text<Capacity>& target, const wchar_t* wide) noexcept {
  while (*wide != 0) {
    const int units = *wide >= 0xD800 && *wide < 0xDC00 && wide[1] != 0 ? 2 : 1;
    char bytes[8];
    const int size = windows::from_wide(utf8_code_page, 0, wide, units, bytes, sizeof bytes, nullptr, nullptr);
    target.append(text(bytes, static_cast<size_t>(size)));
    wide += units;
  }
}

/// An error number is an errno value, or the system's own code with this bit.
constexpr int system_error_bit = 1 << 29;

inline int last_system_error() noexcept { return static_cast<int>(windows::last_error()) | system_error_bit; }

inline fixed_text<255> describe_error(int error) noexcept {
  constexpr windows::dword from_system_on_one_line = 0x1000 | 0x200 | 0xFF;
  constexpr windows::dword length_limit = 256;
  fixed_text<255> description;
  if (error == ENOMEM) error = 8 | system_error_bit;  // ERROR_NOT_ENOUGH_MEMORY
  const auto code = static_cast<windows::dword>(error & ~system_error_bit);
  wchar_t wide[length_limit] = {};
  if (windows::format_message(from_system_on_one_line, nullptr, code, 0, wide, length_limit, nullptr) == 0) {
    return description.append("error ", code);
  }
  append_wide(description, wide);
  return description;
}

constexpr windows::dword page_read_write = 4;

inline void* map_pages(size_t bytes) noexcept {
  constexpr windows::dword reserve_and_commit = 0x3000;
  return windows::allocate_pages(nullptr, bytes, reserve_and_commit, page_read_write);
}
inline void unmap_pages(void* pages, size_t /*bytes*/) noexcept { windows::free_pages(pages, 0, 0x8000 /* release */); }
inline void clear_pages(void* pages, size_t bytes) noexcept { memset(pages, 0, bytes); }

inline uint32_t process_id() noexcept { return windows::own_process_id(); }

inline bool read_variable(const char* name, path_text& value) noexcept {
  wchar_t wide_name[64];
  wchar_t wide[path_limit + 1] = {};
  widen(name, wide_name);
  windows::set_last_error(0);
  const windows::dword size = windows::environment_variable(wide_name, wide, path_limit + 1);
  if (size == 0 && windows::last_error() != 0) return false;
  value.assign();
  append_wide(value, wide);
  while (size > path_limit && !value.cut()) value.append("?");  // None of it was copied.
  return true;
}

inline char** environment_entries() noexcept { return _environ; }

inline uint64_t calendar_ns() noexcept {
  constexpr uint64_t units_from_1601_to_1970 = 116'444'736'000'000'000;
  uint64_t units_of_100_ns = 0;
  windows::calendar_time(&units_of_100_ns);
  return (units_of_100_ns - units_from_1601_to_1970) * 100;
}

inline void sleep_us(uint32_t microseconds) noexcept { windows::sleep_ms((microseconds + 999) / 1000); }

/// Nothing interrupts a thread here: a console's events arrive on a new one.
struct interruptions_blocked : immovable {
  interruptions_blocked() noexcept {}  // NOLINT(modernize-use-equals-default): a trivial one would count as unused.
};

/// No thread has less than 64 KiB here.
inline void run_on_spare_stack(void (*work)(void*), void* context) noexcept {
  const caller_protection protection;
  work(context);
}

/// Only a fiber's slot has a destructor. Such a key is written, never read.
struct thread_key {
  windows::dword index;
  bool has_destructor;
};

inline bool create_thread_key(thread_key& key, void (*at_thread_exit)(void*)) noexcept {
  key.has_destructor = at_thread_exit != nullptr;
  key.index = key.has_destructor ? windows::create_fiber_slot(at_thread_exit) : windows::create_thread_slot();
  return key.index != UINT32_MAX;
}
inline void* read_thread_key(thread_key key) noexcept { return windows::read_thread_slot(key.index); }
inline void write_thread_key(thread_key key, void* value) noexcept {
  (key.has_destructor ? windows::write_fiber_slot : windows::write_thread_slot)(key.index, value);
}

// A new thread takes its processors and its priority from the process, and its memory from the system.
inline void read_allowed_processors(processor_set& /*allowed*/) noexcept {}
inline bool may_run_inside_allocator() noexcept { return false; }

// A thread can't end while a library is being unloaded, so one that has started a thread stays loaded.
using background_thread = int;
constexpr bool joins_threads_at_unload = false;
inline void join_background_thread(background_thread /*thread*/) noexcept {}

inline bool start_background_thread(void* (*run)(void*), void* context, const processor_set& /*allowed*/,
                                    background_thread* /*joinable*/) noexcept {
  const windows::handle thread = windows::create_thread(nullptr, 0, run, context, 0, nullptr);
  return thread != nullptr && windows::close_handle(thread) != 0;
}

// The C library lets one thread into exit() at a time.
inline void add_exit_handler(void (* /*handler*/)(void*), void* /*owner*/) noexcept {}
inline void run_exit_handlers(void* /*owner*/) noexcept {}

// There is no fork.
inline void call_at_fork(void (* /*before*/)(), void (* /*in_parent*/)(), void (* /*in_child*/)()) noexcept {}
inline bool is_locked(const path_text& /*path*/) noexcept { return false; }
inline void* map_pages_shared_with_children(size_t /*bytes*/) noexcept { return nullptr; }
inline bool process_has_ended(uint32_t /*id*/) noexcept { return false; }

inline uint32_t thread_id() noexcept { return windows::own_thread_id(); }

/// Ids are soon used again, by any process.
class opened_thread : immovable {
 public:
  explicit opened_thread(uint32_t id) noexcept : thread(windows::open_thread(wait_and_query, 0, id)) {
    ended = thread == nullptr
                ? windows::last_error() == no_such_thread
                : windows::process_id_of_thread(thread) != process_id() || windows::wait_for(thread, 0) == 0;
  }
  ~opened_thread() {
    if (thread != nullptr) windows::close_handle(thread);
  }

  windows::handle thread;
  bool ended;

 private:
  static constexpr windows::dword wait_and_query = 0x100000 | 0x800;
  static constexpr windows::dword no_such_thread = 87;  // ERROR_INVALID_PARAMETER
};

inline bool thread_has_ended(uint32_t id) noexcept { return opened_thread(id).ended; }

inline bool read_thread_name(uint32_t id, thread_name_text& name) noexcept {
  const opened_thread opened(id);
  wchar_t* description = nullptr;
  if (opened.ended || windows::thread_description(opened.thread, &description) < 0) return false;
  append_wide(name.assign(), description);
  windows::local_free(description);
  return true;
}

inline void read_own_thread_name(thread_name_text& name) noexcept { read_thread_name(thread_id(), name); }

/// No program can wait for its last thread to end here: the system keeps threads of its own in it.
inline bool is_last_thread() noexcept { return false; }
inline bool has_other_threads() noexcept { return true; }

inline bool is_separator(wchar_t letter) noexcept { return letter == L'\\' || letter == L'/'; }

/// Where the last part of a path begins.
inline wchar_t* file_name_of(wchar_t* path) noexcept {
  wchar_t* name = path;
  for (; *path != 0; ++path) name = is_separator(*path) ? path + 1 : name;
  return name;
}

inline fixed_text<255> program_name() noexcept {
  wchar_t path[1024] = {};
  windows::module_path(nullptr, path, 1023);
  fixed_text<255> name;
  append_wide(name, file_name_of(path));
  return name;
}

inline const char module_marker = 0;

inline windows::handle find_module(const void* address, bool pin) noexcept {
  const windows::dword flags = (address != nullptr ? 4U /* by address */ : 0U) | (pin ? 1U : 2U /* count unchanged */);
  windows::handle module = nullptr;
  windows::find_module(flags, address, &module);
  return module;
}

inline bool is_executable() noexcept { return find_module(&module_marker, false) == find_module(nullptr, false); }
inline void pin_module() noexcept { find_module(&module_marker, true); }

// No symbol is visible to every module, and the state must outlive them all. So its address is published in a mapping
// that is named after this process and when it began. Each version has a slot there, and the handle is never closed.
struct state_notices {
  static constexpr size_t limit = 256;

  uint64_t count;
  uint64_t abis[limit];
  void* states[limit];
};

/// Null on failure. Unmap it after use.
inline state_notices* map_state_notices() noexcept {
  uint64_t times[4] = {};
  windows::process_times(windows::own_process(), times, times + 1, times + 2, times + 3);
  thread_name_text name;
  name.append("Local\\tickline-", process_id(), "-", times[0]);
  const windows::handle mapping =
      windows::create_mapping(-1, nullptr, page_read_write, 0, sizeof(state_notices), name.data());
  if (mapping == nullptr) return nullptr;
  const bool existed = windows::last_error() == 183;  // ERROR_ALREADY_EXISTS
  void* const view = windows::map_view(mapping, 2 /* to write */, 0, 0, sizeof(state_notices));
  if (existed) windows::close_handle(mapping);
  return static_cast<state_notices*>(view);
}

/// The loader's lock keeps two libraries from searching at once.
inline shared_state_search find_shared_state() noexcept {
  shared_state_search search;
  const state_notices* const notices = map_state_notices();
  if (notices == nullptr) return search;
  search.searched = true;
  for (size_t index = 0; index < notices->count; ++index) {
    if (notices->abis[index] == TICKLINE_DETAIL_ABI) search.state = notices->states[index];
  }
  search.found_other_version = notices->count != 0 && search.state == nullptr;
  windows::unmap_view(notices);
  return search;
}

inline bool publish_shared_state(void* state) noexcept {
  state_notices* const notices = map_state_notices();
  if (notices == nullptr) return false;
  const bool fits = notices->count < state_notices::limit;
  if (fits) {
    notices->abis[notices->count] = TICKLINE_DETAIL_ABI;
    notices->states[notices->count++] = state;
  }
  windows::unmap_view(notices);
  return fits;
}

TICKLINE_DETAIL_END_COLD_CODE
