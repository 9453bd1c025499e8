#include "spool.hpp"

#include <filesystem>

namespace tickline::command {
namespace {

constexpr size_t segment_byte_limit = size_t{64} * 1024;

[[noreturn]] void fail_temporary(int error) {
  throw temporary_failure(error, std::generic_category(), "cannot use a temporary file (TMPDIR says where they go)");
}

}  // namespace

temporary_file::temporary_file() {
  std::error_code error;
  std::string path = std::filesystem::temp_directory_path(error) / "tickline-XXXXXX";
  if (error) fail_temporary(error.value());
  descriptor_ = mkostemp(path.data(), O_CLOEXEC);
  if (descriptor_ < 0) fail_temporary(errno);
  unlink(path.c_str());
}

temporary_file::~temporary_file() { close(descriptor_); }

void temporary_file::write(uint64_t offset, text bytes) const {
  while (bytes.size != 0) {
    const ssize_t count = pwrite(descriptor_, bytes.data, bytes.size, static_cast<off_t>(offset));
    if (count < 0) fail_temporary(errno);
    offset += static_cast<size_t>(count);
    bytes = bytes.after(static_cast<size_t>(count));
  }
}

void temporary_file::read(uint64_t offset, char* target, size_t size) const {
  const ssize_t count = pread(descriptor_, target, size, static_cast<off_t>(offset));
  if (count != static_cast<ssize_t>(size)) fail_temporary(count < 0 ? errno : EIO);
}

spool::segment spool::store(text bytes) {
  if (segment_bytes_ + bytes.size <= half_budget_bytes_) {
    segment_bytes_ += bytes.size;
    return {std::string(view_of(bytes)), 0, bytes.size};
  }
  if (!file_) file_ = std::make_unique<temporary_file>();
  file_->write(file_bytes_, bytes);
  return {{}, std::exchange(file_bytes_, file_bytes_ + bytes.size), bytes.size};
}

text spool::load(const segment& stored, std::string& window) const {
  if (!stored.held.empty()) return stored.held;
  window.resize(larger(window.size(), stored.size));
  file_->read(stored.offset, window.data(), stored.size);
  return {window.data(), stored.size};
}

void spool::seal_all() {
  for (queue_bytes* queue : unsealed_) {
    if (queue != nullptr) queue->seal();
  }
  unsealed_.clear();
}

queue_bytes::~queue_bytes() {
  note_sealed();
  const auto give_back = [&](const run& segments) {
    for (const spool::segment& each : segments) spool_.segment_bytes_ -= each.held.size();
  };
  give_back(in_order_.segments);
  std::for_each(late_runs_.begin(), late_runs_.end(), give_back);
}

void queue_bytes::grow(open_run& target, size_t size) {
  if (target.tail.size() >= segment_byte_limit)
    target.segments.push_back(spool_.store({target.tail.data(), std::exchange(target.used, 0)}));
  const size_t before = target.tail.size();
  if (before - target.used >= size) return;
  target.tail.resize(larger(target.used + size, smaller(2 * before, segment_byte_limit)));
  count_unsealed(target.tail.size() - before);
}

void queue_bytes::close_tail(open_run& target) {
  if (target.used != 0) target.segments.push_back(spool_.store({target.tail.data(), std::exchange(target.used, 0)}));
  std::string().swap(target.tail);
}

void queue_bytes::count_unsealed(size_t bytes) {
  if (unsealed_bytes_ == 0) {
    unsealed_index_ = spool_.unsealed_.size();
    spool_.unsealed_.push_back(this);
  }
  unsealed_bytes_ += bytes;
  spool_.unsealed_bytes_ += bytes;
}

void queue_bytes::note_sealed() noexcept {
  if (unsealed_bytes_ != 0) spool_.unsealed_[unsealed_index_] = nullptr;
  spool_.unsealed_bytes_ -= std::exchange(unsealed_bytes_, 0);
}

}  // namespace tickline::command
