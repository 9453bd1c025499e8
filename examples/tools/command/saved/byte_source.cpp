#include "byte_source.hpp"

#include <unistd.h>

#include <filesystem>
#include <system_error>

namespace tickline::command {
namespace {

constexpr size_t head_bytes = size_t{256} * 1024;

std::FILE* open_file(const std::string& path) {
  std::FILE* const file = path == "-" ? fdopen(dup(STDIN_FILENO), "rb") : std::fopen(path.c_str(), "rbe");
  if (file == nullptr) throw std::runtime_error(std::generic_category().message(errno));
  return file;
}

}  // namespace

byte_source::byte_source(const std::string& path)
    : file_(open_file(path), &std::fclose),
      is_regular_(size_of(path) != UINT64_MAX),
      progress_("of " + path + " read", is_regular_ ? size_of(path) : 0),
      head_(head_bytes, '\0') {
  head_.resize(read_file(head_.data(), head_.size()));
  gzipped_ = head().first(2) == "\x1F\x8B";
  if (!gzipped_) return;
  constexpr int gzip_window = MAX_WBITS + 16;
  if (inflateInit2(&stream_, gzip_window) != Z_OK) throw std::bad_alloc();
  packed_.swap(head_);
  stream_.next_in = reinterpret_cast<Bytef*>(packed_.data());
  stream_.avail_in = static_cast<uInt>(packed_.size());
  head_.resize(head_bytes);
  head_.resize(unpack(head_.data(), head_.size()));
}

byte_source::~byte_source() { inflateEnd(&stream_); }

uint64_t byte_source::size_of(const std::string& path) noexcept {
  std::error_code not_regular;
  return path != "-" ? std::filesystem::file_size(path, not_regular) : UINT64_MAX;
}

size_t byte_source::read(char* target, size_t room) {
  const size_t again = head_.copy(target, room, head_given_);
  head_given_ += again;
  if (again == room || !failure_.empty()) return again;
  return again + (gzipped_ ? unpack(target + again, room - again) : read_file(target + again, room - again));
}

void byte_source::fail(const std::string& cause) {
  if (failure_.empty()) failure_ = cause;
}

size_t byte_source::read_file(char* target, size_t room) {
  const size_t count = std::fread(target, 1, room, file_.get());
  if (std::ferror(file_.get()) != 0) fail(std::generic_category().message(errno));
  file_bytes_ += count;
  progress_.show(file_bytes_);
  return count;
}

size_t byte_source::unpack(char* target, size_t room) {
  stream_.next_out = reinterpret_cast<Bytef*>(target);
  stream_.avail_out = static_cast<uInt>(room);
  while (stream_.avail_out != 0 && failure_.empty()) {
    if (stream_.avail_in == 0) {
      stream_.next_in = reinterpret_cast<Bytef*>(packed_.data());
      stream_.avail_in = static_cast<uInt>(read_file(packed_.data(), packed_.size()));
    }
    // As for gzip itself, zeros may follow the last member.
    if (!in_member_ && (stream_.avail_in == 0 || *stream_.next_in == 0)) break;
    const int status = inflate(&stream_, Z_NO_FLUSH);
    in_member_ = status != Z_STREAM_END;
    is_cut_short_ = status == Z_BUF_ERROR;
    if (is_cut_short_) break;
    if (status == Z_STREAM_END) {
      inflateReset(&stream_);
    } else if (status != Z_OK) {
      fail(std::string("its gzip data is corrupt: ") + (stream_.msg != nullptr ? stream_.msg : zError(status)));
    }
  }
  const size_t count = room - stream_.avail_out;
  unpacked_bytes_ += count;
  if (limits_expansion_ && is_too_much_unpacked(file_bytes_, unpacked_bytes_)) fail(too_much_unpacked);
  return count;
}

}  // namespace tickline::command
