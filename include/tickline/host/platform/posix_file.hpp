// Output files on POSIX systems, through calls that a signal handler may make.
#pragma once

#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <tickline/host/platform/posix.hpp>

// NOLINTBEGIN(cppcoreguidelines-pro-type-vararg): open() is variadic.
namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

/// Returns 0 or an error number. A closed pipe or a file size limit is an error here, not the signal that would kill.
TICKLINE_DETAIL_COLD inline int write_all(int descriptor, text bytes) noexcept {
  sigset_t fatal;
  sigset_t before;
  sigemptyset(&fatal);
  sigaddset(&fatal, SIGPIPE);
  sigaddset(&fatal, SIGXFSZ);
  pthread_sigmask(SIG_BLOCK, &fatal, &before);
  int error = 0;
  while (bytes.size != 0 && error == 0) {
    const ssize_t written = ::write(descriptor, bytes.data, bytes.size);
    if (written > 0) {
      bytes = bytes.after(static_cast<size_t>(written));
    } else if (written == 0 || errno != EINTR) {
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

inline void write_to_stderr(text bytes) noexcept { write_all(STDERR_FILENO, bytes); }

/// Makes a relative path absolute, so that a later change of directory doesn't move the file.
TICKLINE_DETAIL_COLD inline void anchor_path(text path, path_text& anchored) noexcept {
  char folder[path_limit + 1];
  const bool relative = path.size != 0 && path.data[0] != '/' && getcwd(folder, sizeof folder) != nullptr;
  anchored.assign();
  append_as_pattern(anchored, relative ? folder : "");
  anchored.append(relative ? "/" : "", path);
}

class output_file : immovable {
 public:
  output_file() = default;
  ~output_file() {
    disown();
    if (temporary_.size() != 0) unlink(temporary_.data());
  }

  /// `serial` tells apart the files that one process writes at once.
  TICKLINE_DETAIL_COLD void open(const path_text& path, file_mode mode, uint32_t serial) noexcept {
    if (path.cut()) return fail(ENAMETOOLONG);
    path_ = path;
    struct stat earlier {};
    const bool exists = stat(path_.data(), &earlier) == 0;
    const bool standard_stream = text(path_).first(8) == "/dev/std" || text(path_).first(8) == "/dev/fd/";
    in_order_ = standard_stream || (exists && !S_ISREG(earlier.st_mode));
    if (mode == file_mode::stream || in_order_) return open_in_place();
    if (exists && access(path_.data(), W_OK) != 0) return fail(errno);
    follow_links();
    temporary_.assign(folder_of(path_), ".tickline-", process_id(), "-", serial, ".tmp");
    unlink(temporary_.data());  // Left by an earlier process with this id.
    descriptor_ = ::open(temporary_.data(), flags | O_EXCL, 0666);
    if (descriptor_ < 0) return fail(errno);
    identity_ = identify();
    if (exists) fchmod(descriptor_, earlier.st_mode & 0777U);
  }

  TICKLINE_DETAIL_COLD void write(text bytes) noexcept {
    if (!usable()) return;
    error_ = write_all(descriptor_, bytes);
    if (error_ == 0) {
      size_ += bytes.size;
    } else if (!in_order_ && size_ >> (8 * sizeof(off_t) - 1) == 0) {
      fail(ftruncate(descriptor_, static_cast<off_t>(size_)) != 0 ? errno : 0);
    }
  }

  /// False for a pipe or a terminal.
  [[nodiscard]] bool can_rewrite() const noexcept { return !in_order_; }

  TICKLINE_DETAIL_COLD void rewrite_start(text bytes) noexcept {
    if (usable()) error_ = lseek(descriptor_, 0, SEEK_SET) == 0 ? write_all(descriptor_, bytes) : errno;
  }

  /// Closes the file and, if all went well, puts it in place.
  TICKLINE_DETAIL_COLD void commit() noexcept {
    if (is_open() && ::close(descriptor_) != 0 && errno != EINTR) fail(errno);
    descriptor_ = -1;
    if (error_ != 0 || temporary_.size() == 0) return;
    if (rename(temporary_.data(), path_.data()) != 0) return fail(errno);
    temporary_.assign();
  }

  /// For a forked child: lets go of the parent's file.
  void disown() noexcept {
    if (is_open()) ::close(descriptor_);
    descriptor_ = -1;
  }

  /// The first failure's error number, or 0.
  [[nodiscard]] int error() const noexcept { return error_; }
  void fail(int error) noexcept { error_ = error_ != 0 ? error_ : error; }

 private:
#ifdef O_LARGEFILE
  static constexpr int flags = O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY | O_LARGEFILE;
#else
  static constexpr int flags = O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY;
#endif

  TICKLINE_DETAIL_COLD void open_in_place() noexcept {
    // Without O_NONBLOCK, a pipe that nobody reads would hang the program.
    descriptor_ = ::open(path_.data(), flags | O_NONBLOCK, 0666);
    if (descriptor_ < 0) return fail(errno);
    identity_ = identify();
    if (fcntl(descriptor_, F_SETFL, in_order_ ? O_APPEND : 0) != 0) return fail(errno);
    if (in_order_) return;
    // A program that this one has started inherits the output path, and two streams in one file would ruin both.
    if (flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) return fail(EBUSY);
    if (ftruncate(descriptor_, 0) != 0) fail(errno);
  }

  /// Tells files apart; 0 if the descriptor is closed.
  [[nodiscard]] TICKLINE_DETAIL_COLD uint64_t identify() const noexcept {
    struct stat status {};
    if (fstat(descriptor_, &status) != 0) return errno == EOVERFLOW ? identity_ : 0;  // Past 2 GiB, on 32 bits.
    return static_cast<uint64_t>(status.st_dev) << 44U ^ status.st_ino;
  }

  /// A daemon closes every descriptor, and this one's number may be a file of its own by now.
  [[nodiscard]] bool is_open() const noexcept { return descriptor_ >= 0 && identify() == identity_; }

  bool usable() noexcept {
    if (!is_open()) fail(EBADF);
    return error_ == 0;
  }

  static text folder_of(text path) noexcept {
    while (path.size != 0 && path.data[path.size - 1] != '/') --path.size;
    return path;
  }

  /// Renaming onto a symbolic link would replace the link, not the file that it names.
  void follow_links() noexcept {
    for (int depth = 0; depth < 16; ++depth) {
      const ssize_t size = readlink(path_.data(), link_, sizeof link_);
      if (size <= 0) return;
      temporary_.assign(link_[0] == '/' ? "" : folder_of(path_), text(link_, static_cast<size_t>(size)));
      path_ = temporary_;
    }
  }

  path_text path_;
  path_text temporary_;
  char link_[path_limit] = {};
  uint64_t size_ = 0;  // Not an off_t, whose width may differ between modules.
  uint64_t identity_ = 0;
  int descriptor_ = -1;
  int error_ = 0;
  bool in_order_ = false;
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
// NOLINTEND(cppcoreguidelines-pro-type-vararg)
