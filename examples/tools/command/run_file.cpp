#include "run_file.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <system_error>

namespace tickline::command {

run_file::run_file(std::string path, const std::string& ring_folder)
    : path_(std::move(path)),
      descriptor_(open(path_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666)) {  // NOLINT(*-vararg)
  if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) == 0) size_limit_ = limit.rlim_cur;
  int error = descriptor_ < 0 ? errno : 0;
  // Two runs in one file would ruin both.
  if (error == 0 && flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) error = EBUSY;
  if (error == 0 && ftruncate(descriptor_, 0) != 0) error = errno;
  if (error == 0 &&
      !(append(block_file_opening, true) && append(block_packer().pack(block_kind::ring_folder, ring_folder), true))) {
    error = error_;
  }
  if (error == 0) return;
  if (descriptor_ >= 0) close(descriptor_);
  throw std::system_error(error, std::generic_category(), "cannot write " + path_);
}

run_file::~run_file() { close(descriptor_); }

/// Returns 0 or an error number. Where a file system can't allocate ahead, a full disk leaves the file cut short.
int run_file::reserve(uint64_t bytes) {
  constexpr uint64_t megabyte = uint64_t{1} << 20U;
  const uint64_t wanted = size_ + bytes + uint64_t{16} * 1024 + smaller(size_ / 8, megabyte);
  if (wanted > size_limit_) return EFBIG;
  for (const uint64_t size : {wanted + smaller(size_, 8 * megabyte), wanted}) {
    if (wanted <= reserved_size_) return 0;
    if (fallocate(descriptor_, FALLOC_FL_KEEP_SIZE, static_cast<off_t>(reserved_size_),
                  static_cast<off_t>(size - reserved_size_)) == 0) {
      reserved_size_ = size;
    } else if (errno != ENOSPC && errno != EDQUOT && errno != EFBIG) {
      reserved_size_ = UINT64_MAX;
    }
  }
  return wanted <= reserved_size_ ? 0 : errno;
}

bool run_file::append(text block, bool may_use_reserve) {
  const std::lock_guard lock(mutex_);
  int error = may_use_reserve ? 0 : (error_ != 0 ? error_.load() : reserve(block.size));
  for (text rest = block; rest.size != 0 && error == 0;) {
    const ssize_t count = pwrite(descriptor_, rest.data, rest.size, static_cast<off_t>(size_ + block.size - rest.size));
    if (count < 0 && errno != EINTR) error = errno;
    rest = rest.after(static_cast<size_t>(larger<ssize_t>(count, 0)));
  }
  if (error == 0) size_ += block.size;
  if (error_ == 0) error_ = error;
  lacks_process_ = lacks_process_ || (error != 0 && may_use_reserve);
  return error == 0;
}

bool run_file::add_activity_block(std::string_view body) {
  thread_local block_packer packer;
  has_activity_ = true;
  return append(packer.pack(block_kind::activity, body));
}

void run_file::finish() {
  // Without this block the file reads as cut short, which it is if a whole process is missing.
  if (!lacks_process_) append(block_packer().pack(block_kind::ring_folder, {}), true);
  if (ftruncate(descriptor_, static_cast<off_t>(size_)) != 0 && error_ == 0) error_ = errno;
}

}  // namespace tickline::command
