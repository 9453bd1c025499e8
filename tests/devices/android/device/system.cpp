// What the runtime meets on Android: properties, 16 KiB pages and no hard links. The linker's --wrap leads here.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/system_properties.h>

#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

namespace {

constexpr size_t page_bytes = 16384;

size_t whole_pages(size_t bytes) { return (bytes + page_bytes - 1) / page_bytes * page_bytes; }

void* aligned(void* place) {
  if (reinterpret_cast<uintptr_t>(place) % page_bytes != 0) std::abort();
  return place;
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" {

long thread_local_lookups = 0;

decltype(mmap) __real_mmap;
decltype(munmap) __real_munmap;
decltype(mprotect) __real_mprotect;
decltype(madvise) __real_madvise;
void* __real___emutls_get_address(void* variable);

// A property is the variable of the same name.
int __system_property_get(const char* name, char* value) {
  const char* const found = std::getenv(name);
  return std::snprintf(value, PROP_VALUE_MAX, "%s", found != nullptr ? found : "");
}

int __wrap_getpagesize() { return page_bytes; }

void* __wrap_mmap(void* place, size_t bytes, int access, int flags, int file, off_t offset) {
  if (static_cast<size_t>(offset) % page_bytes != 0) std::abort();
  if ((flags & MAP_FIXED) == 0) {
    void* const room = __real_mmap(nullptr, whole_pages(bytes) + page_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANON, -1, 0);
    if (room == MAP_FAILED) return room;
    place = reinterpret_cast<void*>(whole_pages(reinterpret_cast<uintptr_t>(room)));
  }
  return __real_mmap(aligned(place), whole_pages(bytes), access, flags | MAP_FIXED, file, offset);
}

int __wrap_munmap(void* place, size_t bytes) { return __real_munmap(aligned(place), whole_pages(bytes)); }

int __wrap_mprotect(void* place, size_t bytes, int access) {
  return __real_mprotect(aligned(place), whole_pages(bytes), access);
}

int __wrap_madvise(void* place, size_t bytes, int advice) {
  // A large page may hold the end of a file, but the small ones after that end can't be populated.
  return __real_madvise(aligned(place), advice == MADV_POPULATE_WRITE ? bytes : whole_pages(bytes), advice);
}

int __wrap_linkat(int /*folder*/, const char* /*path*/, int /*new_folder*/, const char* /*new_path*/, int /*flags*/) {
  errno = EACCES;
  return -1;
}

// Bionic's has no fallback for a file system that can't allocate.
int __wrap_posix_fallocate(int file, off_t offset, off_t bytes) {
  if (std::getenv("CANNOT_ALLOCATE") != nullptr) return EOPNOTSUPP;
  return fallocate(file, 0, offset, bytes) == 0 ? 0 : errno;
}

void* __wrap___emutls_get_address(void* variable) {
  __atomic_fetch_add(&thread_local_lookups, 1, __ATOMIC_RELAXED);
  return __real___emutls_get_address(variable);
}
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
