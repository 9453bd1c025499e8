// Output files on POSIX systems, through calls that a signal handler may make.
#pragma once

#include <stdio.h>
#include <sys/file.h>

#include <tickline/host/platform/posix_descriptors.hpp>

// NOLINTBEGIN(cppcoreguidelines-pro-type-vararg): open() is variadic.
TICKLINE_DETAIL_BEGIN_COLD_CODE

struct path_bytes {
  char bytes[path_limit + 1];
};

/// Makes a relative path absolute, so that a later change of directory doesn't move the file.
inline void anchor_path(text path, path_text& anchored) noexcept {
  anchored.assign();
  const bool relative = path.size != 0 && path.data[0] != '/';
  if (relative && app_folder().size != 0) {
    append_as_pattern(anchored, app_folder());
    anchored.append("/");
  } else if (relative) {
    const paged<path_bytes> folder;  // The first event may be on a small stack.
    if (folder && getcwd(folder->bytes, sizeof folder->bytes) != nullptr) {
      append_as_pattern(anchored, static_cast<const char*>(folder->bytes));
      anchored.append("/");
    }
  }
  anchored.append(path);
}

inline text folder_of(text path) noexcept {
  while (path.size != 0 && path.data[path.size - 1] != '/') --path.size;
  return path;
}

inline bool is_missing(const path_text& path) noexcept { return access(path.data(), F_OK) != 0 && errno == ENOENT; }

/// A stream locks its file, and so does a process whose ring is in one.
inline bool is_locked(const path_text& path) noexcept {
  const int file = open(path.data(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0) return false;
  const bool locked = flock(file, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  close(file);
  return locked;
}

inline bool is_pipe_or_device(const path_text& path) noexcept {
  struct stat status {};
  return stat(path.data(), &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode);
}

/// The right to write to an output's plain name. A lock on one byte of the folder, chosen by the file's name, keeps out
/// processes that run at the same time. A variable keeps out descendants, which may start after this one has ended.
class path_claim : public claim_outcome {
 public:
  /// Changes `path`. With a `variable` it may call the allocator.
  void take(path_text& path, const char* variable) noexcept {
    const size_t folder_size = folder_of(path).size;
    const uint64_t name_hash = hash_of(text(path).after(folder_size));
    *at_offset<char>(path.data(), static_cast<intptr_t>(folder_size)) = '\0';
    folder_ = above_standard_streams(open(path.data(), O_RDONLY | O_CLOEXEC | O_DIRECTORY));
    identity_ = identity_of(folder_);
    // The variable holds "FILE,PROCESS". A process that has called exec is still the owner. An owner that started
    // before the folder was made knew only the file's name.
    const text inherited = variable != nullptr ? getenv(variable) : nullptr;  // NOLINT(concurrency-mt-unsafe)
    const text file = inherited.first(inherited.find(','));
    const bool is_same_file =
        file == fixed_text<31>().append(identity_ ^ name_hash) || file == fixed_text<31>().append(name_hash);
    is_taken = (is_same_file && parse_whole_number(inherited.after(file.size + 1)) != process_id()) ||
               !lock(name_hash % INT32_MAX);
    const auto own = fixed_text<47>().append(identity_ ^ name_hash, ",", process_id());
    if (identity_ == 0 && !is_taken) pattern_hash = 0;  // The folder may be there at the next attempt.
    if (is_taken) close_folder();
    // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread exists.
    if (!is_taken && variable != nullptr && !has_other_threads()) setenv(variable, own.data(), 1);
  }

  /// In a forked child this leaves the parent's lock as it is.
  void release() noexcept {
    close_folder();
    is_taken = false;
  }

 private:
  void close_folder() noexcept {
    if (identity_ != 0 && identity_of(folder_) == identity_) close(folder_);
    identity_ = 0;
  }

  /// A folder takes only shared locks, so this sets one and then looks for another's. Two that meet both try again.
  /// Returns true too where locks don't work.
  [[nodiscard]] bool lock([[maybe_unused]] uint64_t byte) const noexcept {
#ifdef F_OFD_SETLK
    const auto ask = [&](int command, short type) {
      struct flock range {};
      range.l_type = type;
      range.l_start = static_cast<int32_t>(byte);
      range.l_len = 1;
      return fcntl(folder_, command, &range) == 0 && range.l_type != F_UNLCK;
    };
    while (!ask(F_OFD_GETLK, F_WRLCK)) {
      ask(F_OFD_SETLK, F_RDLCK);
      if (!ask(F_OFD_GETLK, F_WRLCK)) return true;
      ask(F_OFD_SETLK, F_UNLCK);
      sleep_us(static_cast<uint32_t>(monotonic_ns() % 499));
    }
    return false;
#else
    return true;
#endif
  }

  uint64_t identity_;  // Of the folder; 0 while none is open.
  int folder_;
};

class output_file : immovable {
 public:
  output_file() = default;
  ~output_file() { discard(); }

  /// `serial` tells apart the files that one process writes at once.
  void open(const path_text& path, file_mode mode, uint32_t serial) noexcept {
    path_ = path;
    if (app_folder().size != 0 && path.data()[0] != '/') path_.assign(app_folder(), "/", path);
    if (path_.cut()) return fail(ENAMETOOLONG);
    struct stat earlier {};
    const bool exists = stat(path_.data(), &earlier) == 0;
    const int shared = exists ? descriptor_behind(path_, earlier) : -1;
    if (shared == STDERR_FILENO && names_a_descriptor(path_) && !has_original_stderr()) return fail(EBADF);
    in_order_ = shared >= 0 || (exists && !S_ISREG(earlier.st_mode));
    // Opened anew, a file would have a second position, and the two would write over each other. A socket can't be.
    if (shared >= 0 && (S_ISREG(earlier.st_mode) || S_ISSOCK(earlier.st_mode))) return adopt(duplicate(shared));
    if (mode == file_mode::stream || in_order_) return open_in_place();
    if (exists && access(path_.data(), W_OK) != 0) return fail(errno);
    follow_links();
    open_temporary(serial);
    if (exists && error_ == 0) fchmod(descriptor_, earlier.st_mode & 0777U);
  }

  /// Opens a file that has been committed, to write from `offset` on. Returns false if it has changed since.
  bool resume(const output_file& earlier, uint64_t offset) noexcept {
    if (earlier.in_order_) return false;
    path_ = earlier.path_;
    adopt(::open(path_.data(), flags | O_NONBLOCK));
    const off_t size = lseek(descriptor_, 0, SEEK_END);
    const bool same = error_ == 0 && identity_ == earlier.identity_ && static_cast<uint64_t>(size) == earlier.size_;
    resumed_ = same && lseek(descriptor_, static_cast<off_t>(offset), SEEK_SET) >= 0;
    if (!resumed_) disown();
    size_ = resumed_ ? offset : 0;
    error_ = 0;
    return resumed_;
  }

  [[nodiscard]] uint64_t size() const noexcept { return size_; }

  /// With null, or once the flag is cleared, a reader that has stalled is a failure.
  void wait_for_reader_while(const bool* patient) noexcept { patient_ = patient; }

  void write(text bytes) noexcept {
    if (!usable()) return;
    error_ = write_all(descriptor_, bytes, patient_);
    if (error_ == 0) {
      size_ += bytes.size;
    } else if (!in_order_ && size_ >> (8 * sizeof(off_t) - 1) == 0) {
      fail(ftruncate(descriptor_, static_cast<off_t>(size_)) != 0 ? errno : 0);
    }
  }

  /// False for a pipe or a terminal.
  [[nodiscard]] bool can_rewrite() const noexcept { return !in_order_; }

  void rewrite_start(text bytes) noexcept {
    if (usable()) error_ = lseek(descriptor_, 0, SEEK_SET) == 0 ? write_all(descriptor_, bytes) : errno;
  }

  /// Closes the file and, if all went well, puts it in place.
  void commit() noexcept {
    if (resumed_ && usable() && ftruncate(descriptor_, static_cast<off_t>(size_)) != 0) fail(errno);
    if (nameless_ && usable()) {
      // /proc/self/fd is empty once main() has ended in pthread_exit.
      const auto link = fixed_text<31>().append("/proc/thread-self/fd/", descriptor_);
      if (linkat(AT_FDCWD, link.data(), AT_FDCWD, temporary_.data(), AT_SYMLINK_FOLLOW) != 0) fail(errno);
    }
    if (is_open() && ::close(descriptor_) != 0 && errno != EINTR) fail(errno);
    descriptor_ = -1;
    if (temporary_.size() != 0 && is_locked(path_)) fail(EBUSY);
    if (temporary_.size() != 0 && error_ == 0 && rename(temporary_.data(), path_.data()) != 0) fail(errno);
    discard();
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
  static constexpr int flags = O_WRONLY | O_CLOEXEC | O_NOCTTY | O_LARGEFILE;
#else
  static constexpr int flags = O_WRONLY | O_CLOEXEC | O_NOCTTY;
#endif

  void adopt(int descriptor) noexcept {
    descriptor_ = above_standard_streams(descriptor);
    if (descriptor_ < 0) return fail(errno);
    identity_ = identity_of(descriptor_);
  }

  /// A new file too: the program may have printed to it while it had a standard stream's number.
  void make_empty() noexcept {
    const off_t size = error_ == 0 ? lseek(descriptor_, 0, SEEK_END) : 0;
    if (size != 0 && (ftruncate(descriptor_, 0) != 0 || lseek(descriptor_, 0, SEEK_SET) != 0)) fail(errno);
  }

  void open_temporary(uint32_t serial) noexcept {
#ifdef O_TMPFILE
    // A file that gets its name last leaves nothing behind when the process is killed.
    temporary_.assign(folder_of(path_), ".");
    if (may_link_files && access("/proc/thread-self/fd", X_OK) == 0)
      descriptor_ = ::open(temporary_.data(), flags | O_TMPFILE, 0666);
    nameless_ = descriptor_ >= 0;
#endif
    temporary_.assign(folder_of(path_), ".tickline-", process_id(), "-", serial, ".tmp");
    unlink(temporary_.data());  // Left by an earlier process with this id.
    adopt(nameless_ ? descriptor_ : ::open(temporary_.data(), flags | O_CREAT | O_EXCL, 0666));
    make_empty();
  }

  void open_in_place() noexcept {
    // Without O_NONBLOCK, a pipe that nobody reads would hang the program.
    adopt(::open(path_.data(), flags | O_CREAT | O_NONBLOCK, 0666));
    if (error_ != 0 || in_order_) return;
    // Two streams in one file would ruin both.
    if (flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) fail(EBUSY);
    make_empty();
  }

  void discard() noexcept {
    disown();
    if (temporary_.size() != 0) unlink(temporary_.data());
    temporary_.assign();
  }

  /// A daemon closes every descriptor, and this one's number may be a file of its own by now.
  [[nodiscard]] bool is_open() const noexcept { return descriptor_ >= 0 && identity_of(descriptor_) == identity_; }

  bool usable() noexcept {
    if (!is_open()) fail(EBADF);
    return error_ == 0;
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
  const bool* patient_ = nullptr;
  int descriptor_ = -1;
  int error_ = 0;
  bool in_order_ = false;
  bool nameless_ = false;
  bool resumed_ = false;
};

TICKLINE_DETAIL_END_COLD_CODE
// NOLINTEND(cppcoreguidelines-pro-type-vararg)
