// Buffers a trace's bytes. A streamed file gets only whole events.
#pragma once

#include <tickline/timeline/buffer.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

struct byte_sink {
  void (*write)(void* context, text bytes) = nullptr;
  void* context = nullptr;
};

// NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): bytes_ is written before it is read.
class event_stream : immovable {
 public:
  /// More than any event takes: a chunk full of arguments, each byte escaped.
  static constexpr size_t event_limit = size_t{48} * 1024;

  /// SIGKILL can stop a write between two pages of the file. With `whole_pages`, no event spans such a place.
  event_stream(byte_sink sink, bool whole_pages) noexcept : sink_(sink), whole_pages_(whole_pages) {}

  /// Where the next event goes. There is room for event_limit bytes.
  [[nodiscard]] TICKLINE_DETAIL_INLINE char* next() noexcept { return bytes_ + size_; }

  TICKLINE_DETAIL_INLINE void commit(const char* end) noexcept {
    auto size = static_cast<size_t>(end - bytes_);
    if (TICKLINE_DETAIL_UNLIKELY(size > check_at_)) size = pass_check(size);
    size_ = size;
  }

  TICKLINE_DETAIL_NOINLINE void flush() noexcept {
    if (size_ != 0) sink_.write(sink_.context, {bytes_, size_});
    page_offset_ = (page_offset_ + size_) % page_bytes;
    size_ = check_at_ = 0;
  }

 private:
  static constexpr size_t page_bytes = 4096;
  static constexpr size_t flush_bytes = size_t{256} * 1024;

  TICKLINE_DETAIL_NOINLINE size_t pass_check(size_t size) noexcept {
    const size_t page_left = page_bytes - (page_offset_ + size_) % page_bytes;
    if (whole_pages_ && page_left < page_bytes && size - size_ > page_left) {
      __builtin_memmove(next() + page_left, next(), size - size_);
      __builtin_memset(next(), ' ', page_left);
      size += page_left;
    }
    size_ = size;
    if (size_ >= flush_bytes && !whole_pages_) {
      // The kernel takes aligned blocks much faster, and nobody reads this file before it is complete.
      sink_.write(sink_.context, {bytes_, flush_bytes});
      size_ -= flush_bytes;
      __builtin_memmove(bytes_, bytes_ + flush_bytes, size_);
    }
    if (size_ >= flush_bytes) flush();
    check_at_ = whole_pages_ ? size_ + page_bytes - (page_offset_ + size_) % page_bytes : flush_bytes;
    return size_;
  }

  byte_sink sink_;
  bool whole_pages_;
  size_t size_ = 0;
  size_t check_at_ = 0;
  size_t page_offset_ = 0;  // Of bytes_[0] in the file.
  char bytes_[flush_bytes + 2 * page_bytes + event_limit];
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
