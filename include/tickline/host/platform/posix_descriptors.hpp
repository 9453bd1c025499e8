// Descriptors on POSIX systems: writing to one without harm to the program, and keeping clear of the program's own.
#pragma once

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include <tickline/core/atomic.hpp>
#include <tickline/host/platform/posix.hpp>

// NOLINTBEGIN(cppcoreguidelines-pro-type-vararg): fcntl() is variadic.
TICKLINE_DETAIL_BEGIN_COLD_CODE

inline int duplicate(int descriptor) noexcept { return fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1); }

/// A new descriptor gets the number of a standard stream that is closed, and would receive what is printed there.
inline int above_standard_streams(int descriptor) noexcept {
  if (descriptor < 0 || descriptor > STDERR_FILENO) return descriptor;
  const int moved = duplicate(descriptor);
  close(descriptor);
  return moved;
}

/// Gives up on a reader that takes nothing for three seconds, unless `*patient` is set.
inline bool wait_for_room(int descriptor, const bool* patient) noexcept {
  pollfd wanted{descriptor, POLLOUT, 0};
  for (const uint64_t due_ns = monotonic_ns() + 3'000'000'000; poll(&wanted, 1, 100) <= 0;) {
    if (monotonic_ns() > due_ns && (patient == nullptr || !load_relaxed(*patient))) return false;
  }
  return true;
}

/// Returns 0 or an error number. A closed pipe or a file size limit is an error here, not the signal that would kill.
inline int write_all(int descriptor, text bytes, const bool* patient = nullptr) noexcept {
  sigset_t fatal;
  sigset_t before;
  sigemptyset(&fatal);
  sigaddset(&fatal, SIGPIPE);
  sigaddset(&fatal, SIGXFSZ);
  pthread_sigmask(SIG_BLOCK, &fatal, &before);
  // One of the program's descriptors may block, and only so much is sure to fit once it has room.
  struct stat status {};
  const bool may_block =
      fstat(descriptor, &status) == 0 && !S_ISREG(status.st_mode) && (fcntl(descriptor, F_GETFL) & O_NONBLOCK) == 0;
  const size_t piece_bytes = may_block ? PIPE_BUF : bytes.size;
  int error = 0;
  while (bytes.size != 0 && error == 0) {
    if (!wait_for_room(descriptor, patient)) {
      error = ETIMEDOUT;
    } else if (const ssize_t written = ::write(descriptor, bytes.data, smaller(bytes.size, piece_bytes)); written > 0) {
      bytes = bytes.after(static_cast<size_t>(written));
    } else if (written == 0 || (errno != EINTR && errno != EAGAIN)) {
      error = written == 0 ? EIO : errno;
    }
  }
  int raised = error == EPIPE ? SIGPIPE : SIGXFSZ;
  if ((error == EPIPE || error == EFBIG) && sigpending(&fatal) == 0 && sigismember(&fatal, raised) == 1) {
    sigemptyset(&fatal);
    sigaddset(&fatal, raised);
    sigwait(&fatal, &raised);
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return error;
}

/// Tells files apart; 0 if the descriptor is closed. A program may close any, and its number then goes to another file.
inline uint64_t identity_of(int descriptor) noexcept {
#if defined(__GLIBC__) && !defined(__LP64__)
  struct stat64 status {};  // The plain call fails past 2 GiB.
  if (fstat64(descriptor, &status) != 0) return 0;
#else
  struct stat status {};
  if (fstat(descriptor, &status) != 0) return 0;
#endif
  return (static_cast<uint64_t>(status.st_dev) << 44U ^ status.st_ino) | uint64_t{1} << 63U;
}

constexpr uint64_t no_stderr = 1;

/// The only file that messages go to. It is 0 until this module has looked.
TICKLINE_DETAIL_LOCAL inline uint64_t stderr_identity = 0;

/// A library may be loaded after another file has taken descriptor 2. What a process inherits as stderr is not closed
/// on exec. If it is a socket or a named file that can be read too, it is stdout as well.
inline uint64_t identify_stderr(bool at_start) noexcept {
  struct stat status {};
  if (fstat(STDERR_FILENO, &status) != 0 && errno == EBADF) return no_stderr;
  const bool holds_data = S_ISSOCK(status.st_mode) || (S_ISREG(status.st_mode) && status.st_nlink != 0);
  const bool is_programs = (fcntl(STDERR_FILENO, F_GETFD) & FD_CLOEXEC) != 0 ||
                           (holds_data && (fcntl(STDERR_FILENO, F_GETFL) & O_ACCMODE) != O_WRONLY &&
                            identity_of(STDERR_FILENO) != identity_of(STDOUT_FILENO));
  return is_programs && !at_start ? no_stderr : identity_of(STDERR_FILENO);
}

TICKLINE_DETAIL_LOCAL inline bool has_original_stderr() noexcept {
  if (load_relaxed(stderr_identity) == 0) store_relaxed(stderr_identity, identify_stderr(true));
  return identity_of(STDERR_FILENO) == load_relaxed(stderr_identity);
}

TICKLINE_DETAIL_LOCAL inline void write_to_stderr(text bytes) noexcept {
  if (!write_to_logcat(bytes) && has_original_stderr() && write_all(STDERR_FILENO, bytes) == ETIMEDOUT)
    store_relaxed(stderr_identity, no_stderr);
}

inline bool names_a_descriptor(text path) noexcept {
  return path == "/dev/stderr" || path.first(8) == "/dev/fd/" || path.first(6) == "/proc/";
}

/// The program's descriptor for the file at `path`: the one that it names, as /dev/fd/5 does, or a standard stream
/// that leads to that file. -1 if there is none.
inline int descriptor_behind(text path, const struct stat& file) noexcept {
  int named = -1;
  if (names_a_descriptor(path)) {
    for (const char letter : path) named = letter >= '0' && letter <= '9' ? named % 100'000 * 10 + (letter - '0') : 0;
  }
  const int candidates[] = {named, path == "/dev/stderr" ? STDERR_FILENO : STDOUT_FILENO, STDERR_FILENO};
  for (const int candidate : candidates) {
    struct stat status {};
    if (fstat(candidate, &status) == 0 && status.st_dev == file.st_dev && status.st_ino == file.st_ino)
      return candidate;
  }
  return -1;
}

TICKLINE_DETAIL_END_COLD_CODE
// NOLINTEND(cppcoreguidelines-pro-type-vararg)
