// What Linux, and so Android, does in its own way: thread ids and names, and how modules find each other.
#pragma once

#include <dlfcn.h>
#include <sched.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <tickline/host/platform/posix_file.hpp>
#include <tickline/host/platform/posix_signals.hpp>

// NOLINTBEGIN(cppcoreguidelines-pro-type-vararg): syscall(), prctl() and open() are variadic.
TICKLINE_DETAIL_BEGIN_COLD_CODE

inline uint32_t thread_id() noexcept { return static_cast<uint32_t>(syscall(SYS_gettid)); }

inline bool thread_has_ended(uint32_t id) noexcept {
  return syscall(SYS_tgkill, getpid(), id, 0) != 0 && errno == ESRCH;
}

inline void read_own_thread_name(thread_name_text& name) noexcept {
  char bytes[17] = {};
  prctl(PR_GET_NAME, bytes);
  name.assign(bytes);
}

/// The first line of a file of the kernel's, without its newline. Returns false if it can't be read.
inline bool read_short_file(const char* path, fixed_text<63>& line) noexcept {
  const int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return false;
  char bytes[64];
  const ssize_t size = ::read(file, bytes, sizeof bytes);
  close(file);
  if (size > 0) line.assign(text(bytes, static_cast<size_t>(size) - 1));
  return size > 0;
}

/// Fails if the thread has ended.
inline bool read_thread_name(uint32_t id, thread_name_text& name) noexcept {
  return read_short_file(name.assign("/proc/self/task/", id, "/comm").data(), name);
}

/// Tells one start of the machine from another; empty if it is unknown.
inline fixed_text<63> boot_id() noexcept {
  fixed_text<63> id;
  read_short_file("/proc/sys/kernel/random/boot_id", id);
  return id;
}

/// With a main thread that has ended; 0 without /proc. A folder has two links, and one for each folder in it.
inline size_t thread_count() noexcept {
  struct stat threads {};
  return stat("/proc/self/task", &threads) == 0 ? threads.st_nlink - 2 : 0;
}

inline bool has_other_threads() noexcept { return thread_count() > 1; }

/// Whether main() has ended in pthread_exit, which takes away /proc/self/exe, and every thread but the caller has ended
/// since. It opens nothing, since a descriptor could take a number that the program is about to use.
inline bool is_last_thread() noexcept {
  char letter = 0;
  return thread_count() == 2 && readlink("/proc/self/exe", &letter, 1) < 0 && errno == ENOENT;
}

/// Those of the main thread.
inline void read_allowed_processors(processor_set& allowed) noexcept {
  sched_getaffinity(getpid(), sizeof allowed, static_cast<cpu_set_t*>(static_cast<void*>(&allowed)));
}

inline void allow_processors(pthread_t thread, const processor_set& allowed) noexcept {
  const auto* const set = static_cast<const cpu_set_t*>(static_cast<const void*>(&allowed));
#ifdef __BIONIC__
  sched_setaffinity(pthread_gettid_np(thread), sizeof allowed, set);
#else
  pthread_setaffinity_np(thread, sizeof allowed, set);
#endif
}

inline text program_name() noexcept {
  if (app_name().size != 0) return app_name();
  text path(reinterpret_cast<const char*>(getauxval(AT_EXECFN)));  // NOLINT(performance-no-int-to-ptr)
  while (path.find('/') < path.size) path = path.after(path.find('/') + 1);
  return path;
}

// The linker defines the first; weak references to the others keep them out of a static link and need no -ldl.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" TICKLINE_DETAIL_LOCAL const char tickline_module_header[] __asm__("__ehdr_start");
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
static void* weak_dlsym(void*, const char*) __attribute__((weakref("dlsym")));
static int weak_dladdr(const void*, Dl_info*) __attribute__((weakref("dladdr")));

// Unlike atexit, these leave it to the caller when a module's handlers are taken off the list.
extern "C" int tickline_add_exit_handler(void (*)(void*), void*, void* owner) __asm__("__cxa_atexit");
extern "C" void tickline_run_exit_handlers(void* owner) __asm__("__cxa_finalize");
extern "C" TICKLINE_DETAIL_LOCAL char tickline_module_handle __asm__("__dso_handle");

inline void add_exit_handler(void (*handler)(void*), void* owner) noexcept {
  tickline_add_exit_handler(handler, owner, owner);
}
/// Runs those that are left, and takes them off the list.
inline void run_exit_handlers(void* owner) noexcept { tickline_run_exit_handlers(owner); }

TICKLINE_DETAIL_LOCAL inline bool is_executable() noexcept {
  // The executable's program headers follow its file header closely.
  return getauxval(AT_PHDR) - reinterpret_cast<uintptr_t>(tickline_module_header) < 4096;
}

/// The header of the module that defines a function; null in a static program.
TICKLINE_DETAIL_LOCAL inline const void* module_with(const char* function) noexcept {
  Dl_info module{};
  if (weak_dlsym == nullptr || weak_dladdr == nullptr) return nullptr;
  return weak_dladdr(weak_dlsym(RTLD_DEFAULT, function), &module) != 0 ? module.dli_fbase : nullptr;
}

/// Whether this module is the allocator, or the executable of a program that may have replaced the C library's. Neither
/// is ever unloaded.
TICKLINE_DETAIL_LOCAL inline bool may_run_inside_allocator() noexcept {
  const void* const allocator = module_with("malloc");
  if (allocator == tickline_module_header) return true;
  return is_executable() && (allocator == nullptr || allocator != module_with("getauxval"));
}

/// Keeps this module loaded for good, because a thread or a signal handler runs its code. Not for signal handlers.
TICKLINE_DETAIL_LOCAL inline void pin_module() noexcept {
  Dl_info module{};
  if (is_executable() || weak_dlsym == nullptr || weak_dladdr == nullptr || may_run_inside_allocator()) return;
  // By name, because any reference to dlopen makes a static link warn.
  auto* const open_module = reinterpret_cast<void* (*)(const char*, int)>(weak_dlsym(RTLD_DEFAULT, "dlopen"));
  if (open_module != nullptr && weak_dladdr(tickline_module_header, &module) != 0) {
    open_module(module.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
  }
}

// No symbol is visible to every module, and the state must outlive them all. So its address is published as the name of
// an empty mapping, which a fork copies and an exec removes.
constexpr const char* mapping_prefix = "/memfd:tickline-";

inline void examine_mapping(text line, shared_state_search& search) noexcept {
  const text prefix(mapping_prefix);
  line = line.after(line.find('/'));
  if (line.first(prefix.size) != prefix) return;
  line = line.after(prefix.size);
  if (line.first(line.find('-')) != TICKLINE_DETAIL_STRING(TICKLINE_DETAIL_ABI)) {
    search.found_other_version = true;
    return;
  }
  uintptr_t address = 0;
  line = line.after(line.find('-') + 1);
  for (const char digit : line.first(line.find(' '))) address = address * 10 + static_cast<uintptr_t>(digit - '0');
  search.state = reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
}

/// Calls `visit` with each line of the process's memory map. Returns false if that can't be read.
template <class Visit>
bool for_each_mapping(Visit visit) noexcept {
  int file = open("/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);  // The main thread's is empty after pthread_exit.
  if (file < 0) file = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
  if (file < 0) return false;
  char bytes[1024];
  char line[512];
  size_t line_size = 0;
  for (ssize_t size = 0; (size = ::read(file, bytes, sizeof bytes)) > 0;) {
    for (const char letter : text(bytes, static_cast<size_t>(size))) {
      if (letter == '\n') visit(text(line, line_size));
      if (line_size < sizeof line) line[line_size++] = letter;
      if (letter == '\n') line_size = 0;
    }
  }
  close(file);
  return true;
}

/// The loader's lock keeps two modules from searching at once.
inline shared_state_search find_shared_state() noexcept {
  shared_state_search search;
  search.searched = for_each_mapping([&](text line) { examine_mapping(line, search); });
  return search;
}

static int weak_python_function() __attribute__((weakref("Py_IsInitialized")));

/// It doesn't ask the loader, whose lock may be held by a constructor that waits for this thread.
TICKLINE_DETAIL_LOCAL inline bool has_python() noexcept {
  bool found = weak_python_function != nullptr;
  for_each_mapping([&](text line) { found = found || line.after(folder_of(line).size).first(9) == "libpython"; });
  return found;
}

inline bool publish_shared_state(void* state) noexcept {
  thread_name_text name;
  name.append("tickline-" TICKLINE_DETAIL_STRING(TICKLINE_DETAIL_ABI) "-", reinterpret_cast<uintptr_t>(state));
  const auto file = static_cast<int>(syscall(SYS_memfd_create, name.data(), 1U /* MFD_CLOEXEC */));
  if (file < 0) return false;
  const bool mapped =
      mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE, file, 0) != MAP_FAILED;  // NOLINT(performance-no-int-to-ptr)
  close(file);
  return mapped;
}

TICKLINE_DETAIL_END_COLD_CODE
// NOLINTEND(cppcoreguidelines-pro-type-vararg)
