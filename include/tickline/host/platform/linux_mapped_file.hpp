// A file that a process keeps mapped and locked, so that anyone can tell whether the process still runs. On most file
// systems the lock lasts as long as the mapping, and no descriptor is kept for the program to close or inherit.
#pragma once

#include <sys/resource.h>
#include <sys/syscall.h>

#include <tickline/host/platform/posix_file.hpp>

// NOLINTBEGIN(cppcoreguidelines-pro-type-vararg): open() is variadic.

TICKLINE_DETAIL_BEGIN_COLD_CODE

inline bool is_folder(const path_text& path) noexcept {
  struct stat status {};
  return stat(path.data(), &status) == 0 && S_ISDIR(status.st_mode);
}

inline void make_folder(const path_text& path) noexcept { mkdir(path.data(), 0755); }

/// Its inode; 0 if that can't be found.
inline uint64_t own_pid_namespace() noexcept {
  struct stat status {};
  return stat("/proc/self/ns/pid", &status) == 0 ? status.st_ino : 0;
}

/// Fails if a store to one of the pages would be a SIGBUS.
inline bool prepare_file_pages(void* pages, size_t bytes) noexcept {
  constexpr int populate_write = 23;                    // MADV_POPULATE_WRITE, from Linux 5.14 on.
  constexpr int wake_op = 5 | 128, add_zero = 1 << 28;  // FUTEX_WAKE_OP_PRIVATE, and its operation.
  const int error_before = errno;
  const auto page_bytes = static_cast<size_t>(getpagesize());
  const size_t lead = reinterpret_cast<uintptr_t>(pages) % page_bytes;
  char* const start = static_cast<char*>(pages) - lead;
  int error = madvise(start, lead + bytes, populate_write) == 0 ? 0 : errno;
  // Otherwise the kernel adds zero to a word of each page, which fails where a store would raise a signal.
  for (size_t offset = 0; error != 0 && error != EFAULT && offset < lead + bytes; offset += page_bytes) {
    uint32_t unused = 0;
    if (syscall(SYS_futex, &unused, wake_op, 0, nullptr, start + offset, add_zero) < 0 && errno == EFAULT)
      error = EFAULT;
  }
  errno = error_before;
  return error != EFAULT;
}

/// Its functions return 0 or an error number. All zeros is a valid state.
class mapped_file {
 public:
  /// A file that a live process uses is EBUSY. Any other with contents is moved to `aside`, unless that is empty.
  int create(const path_text& aside) noexcept {
    if (path.cut() || aside.cut()) return ENAMETOOLONG;
    for (int attempt = 0; attempt < 8; ++attempt) {
      struct stat status {};
      if (const int error = open_path(O_CREAT, status)) return error;
      if (!S_ISREG(status.st_mode)) return give_up(EINVAL);
      if (flock(descriptor_, LOCK_EX | LOCK_NB) != 0) return give_up(errno == EWOULDBLOCK ? EBUSY : errno);
      identity_ = status.st_ino;
      // Another process may have moved it aside before the lock was ours.
      if (stat(path.data(), &status) == 0 && status.st_ino == identity_) {
        if (status.st_size == 0 && fchmod(descriptor_, static_cast<mode_t>(ring_file_mode())) == 0) return 0;
        if (aside.size() == 0) return give_up(EBUSY);
        if (rename(path.data(), aside.data()) != 0) return give_up(errno);
      }
      close();
    }
    return EBUSY;
  }

  int reopen() noexcept {
    struct stat status {};
    if (const int error = open_path(0, status)) return error;
    return status.st_ino == identity_ ? 0 : give_up(ENOENT);
  }

  /// A store to a page that the disk has no room for would be a SIGBUS, so each part needs prepare_file_pages().
  [[nodiscard]] int extend(uint64_t new_size) const noexcept {
    rlimit limit{};  // Past it, the call would raise a signal that kills.
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && new_size > limit.rlim_cur) return EFBIG;
    return ftruncate(descriptor_, static_cast<off_t>(new_size)) == 0 ? 0 : errno;
  }

  /// At `place`, unless that is null. `bytes` includes the room to grow. Null, with errno, on a failure.
  [[nodiscard]] void* map(void* place, size_t bytes) const noexcept {
    void* const room = place != nullptr ? place : map_zeros(nullptr, bytes, PROT_NONE, MAP_PRIVATE);
    if (room == nullptr) return nullptr;
    if (mmap(room, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, descriptor_, 0) == room) {
      madvise(room, bytes, MADV_RANDOM);  // Reading ahead would stall one scope for milliseconds.
      return room;
    }
    if (place == nullptr) munmap(room, bytes);
    return nullptr;
  }

  void close() noexcept {
    const int open = descriptor_;
    store_release(descriptor_, 0);  // First, since a forked child closes what it finds here.
    if (open > STDERR_FILENO) ::close(open);
  }

  /// After close(). On overlayfs a mapping holds the file below, and the lock has gone with the descriptor.
  void keep_lock() noexcept {
    if (is_locked(path) || reopen() != 0) return;
    flock(descriptor_, LOCK_EX | LOCK_NB);
    lock_descriptor_ = descriptor_;
    descriptor_ = 0;
  }

  /// For a forked child. The program may have closed the descriptor, and given its number to another file.
  void drop_lock() noexcept {
    struct stat status {};
    if (lock_descriptor_ != 0 && fstat(lock_descriptor_, &status) == 0 && status.st_ino == identity_)
      ::close(lock_descriptor_);
    lock_descriptor_ = 0;
  }

  void remove() const noexcept { unlink(path.data()); }

  /// For a forked child: lets go of its parent's file, and leaves `used` bytes of private zeros in its place.
  static void disown(void* place, size_t used, size_t bytes) noexcept {
    map_zeros(place, bytes, PROT_NONE, MAP_PRIVATE | MAP_FIXED);
    clear_pages(place, used);
  }

  path_text path;

 private:
  int open_path(int flags, struct stat& status) noexcept {
    descriptor_ = above_standard_streams(
        open(path.data(), flags | O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY, 0600));
    if (descriptor_ < 0) return errno;
    return fstat(descriptor_, &status) == 0 ? 0 : give_up(errno);
  }

  [[nodiscard]] int give_up(int error) noexcept {
    close();
    return error;
  }

  uint64_t identity_;
  int descriptor_;
  int lock_descriptor_;
};

TICKLINE_DETAIL_END_COLD_CODE

// NOLINTEND(cppcoreguidelines-pro-type-vararg)
