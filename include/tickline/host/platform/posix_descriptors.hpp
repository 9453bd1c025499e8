// Descriptors on POSIX systems: writing to one without harm to the program, and keeping clear of the program's own.
#pragma once

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include <tickline/core/atomic.hpp>
#include <tickline/host/platform/posix.hpp>

// NOLINTBEGIN(cppcoreguidelines-pro-type-vararg): fcntl() is variadic.
namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

inline int duplicate(int descriptor) noexcept { return fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1); }

/// A new descriptor gets the number of a standard stream that is closed, and would receive what is printed there.
TICKLINE_DETAIL_COLD inline int above_standard_streams(int descriptor) noexcept {
  if (descriptor < 0 || descriptor > STDERR_FILENO) return descriptor;
  const int moved = duplicate(descriptor);
  close(descriptor);
  return moved;
}

/// Gives up on a reader that takes nothing for three seconds, unless `*patient` is set.
TICKLINE_DETAIL_COLD inline bool wait_for_room(int descriptor, const bool* patient) noexcept {
  pollfd wanted{descriptor, POLLOUT, 0};
  for (const uint64_t due_ns = monotonic_ns() + 3'000'000'000; poll(&wanted, 1, 100) <= 0;) {
    if (monotonic_ns() > due_ns && (patient == nullptr || !load_relaxed(*patient))) return false;
  }
  return true;
}

/// Returns 0 or an error number. A closed pipe or a file size limit is an error here, not the signal that would kill.
TICKLINE_DETAIL_COLD inline int write_all(int descriptor, text bytes, const bool* patient = nullptr) noexcept {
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

TICKLINE_DETAIL_LOCAL inline bool stderr_is_lost = false;

/// Once standard error has been closed, its number may be that of any file of the program's.
TICKLINE_DETAIL_LOCAL inline void note_closed_stderr() noexcept {
  if (fcntl(STDERR_FILENO, F_GETFD) < 0) store_relaxed(stderr_is_lost, true);
}

TICKLINE_DETAIL_LOCAL inline void write_to_stderr(text bytes) noexcept {
  if (!write_to_logcat(bytes) && !load_relaxed(stderr_is_lost) && write_all(STDERR_FILENO, bytes) == ETIMEDOUT)
    store_relaxed(stderr_is_lost, true);
}

/// The program's descriptor for the file at `path`: the one that it names, as /dev/fd/5 does, or a standard stream
/// that leads to that file. -1 if there is none.
TICKLINE_DETAIL_COLD inline int descriptor_behind(text path, const struct stat& file) noexcept {
  int named = -1;
  if (path.first(8) == "/dev/fd/" || path.first(6) == "/proc/") {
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

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
// NOLINTEND(cppcoreguidelines-pro-type-vararg)
