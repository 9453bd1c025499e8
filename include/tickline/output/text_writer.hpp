// Buffers an output's bytes without the heap, a record at a time. A streamed file gets only whole records.
#pragma once

#include <tickline/core/argument_reader.hpp>
#include <tickline/output/json_text.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

struct byte_sink {
  void (*write)(void* context, text bytes) = nullptr;
  void* context = nullptr;
};

// NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): bytes_ is written before it is read.
class text_writer : immovable {
 public:
  /// More than any record takes: a chunk full of arguments, each byte escaped.
  static constexpr size_t record_limit = size_t{64} * 1024;

  /// SIGKILL can stop a write between two pages of the file. With `whole_pages`, no record spans such a place.
  text_writer(byte_sink sink, bool whole_pages) noexcept : sink_(sink), whole_pages_(whole_pages) {}

  TICKLINE_DETAIL_HOT void put(text raw) noexcept {
    copy_bytes(at, raw.data, raw.size);
    at += raw.size;
  }

  TICKLINE_DETAIL_INLINE void put_string(text value) noexcept { at = write_json_string(at, value); }
  TICKLINE_DETAIL_INLINE void put_number(number value) noexcept { at = write_json_number(at, value); }
  TICKLINE_DETAIL_INLINE void put_integer(uint64_t value) noexcept { at = write_integer(at, value); }

  /// With the comma before it.
  TICKLINE_DETAIL_NOINLINE void put_key(text key) noexcept {
    *at++ = ',';
    put_string(key);
    *at++ = ':';
  }

  TICKLINE_DETAIL_NOINLINE void put_field(text key, uint64_t value) noexcept {
    put_key(key);
    put_number({value_type::unsigned_integer, value});
  }

  TICKLINE_DETAIL_NOINLINE void put_field(text key, text value) noexcept {
    put_key(key);
    put_string(value);
  }

  TICKLINE_DETAIL_HOT void end_record(text ending) noexcept {
    put(ending);
    commit(at);
  }

  /// Ends a record, and returns where the next begins.
  TICKLINE_DETAIL_INLINE char* commit(const char* end) noexcept {
    auto size = static_cast<size_t>(end - bytes_);
    if (TICKLINE_DETAIL_UNLIKELY(size > check_at_)) size = pass_check(size);
    size_ = size;
    return at = bytes_ + size;
  }

  TICKLINE_DETAIL_NOINLINE void flush() noexcept {
    if (size_ != 0) sink_.write(sink_.context, {bytes_, size_});
    page_offset_ = (page_offset_ + size_) % page_bytes;
    size_ = check_at_ = 0;
    at = bytes_;
  }

  char* at = bytes_;  // Where the next byte goes. A record has room for record_limit of them.

 private:
  static constexpr size_t page_bytes = 4096;
  static constexpr size_t flush_bytes = size_t{256} * 1024;

  TICKLINE_DETAIL_NOINLINE size_t pass_check(size_t size) noexcept {
    const size_t page_left = page_bytes - (page_offset_ + size_) % page_bytes;
    if (whole_pages_ && page_left < page_bytes && size - size_ > page_left) {
      __builtin_memmove(bytes_ + size_ + page_left, bytes_ + size_, size - size_);
      __builtin_memset(bytes_ + size_, ' ', page_left);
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
  char bytes_[flush_bytes + 2 * page_bytes + record_limit];
};

/// A reader keeps only one value a key, so a key that stands among `fields` already gets its position: "size#2".
TICKLINE_DETAIL_NOINLINE inline void put_distinct_key(text_writer& out, text key, const char* fields,
                                                      uint32_t position) noexcept {
  char* const start = out.at;
  out.put_key(key);
  for (const char* earlier = fields; earlier != start; ++earlier) {
    if (*earlier != ',' || __builtin_memcmp(earlier, start, static_cast<size_t>(out.at - start)) != 0) continue;
    out.at[-2] = '#';
    out.at = write_literal(write_integer(out.at - 1, position), "\":");
    return;
  }
}

TICKLINE_DETAIL_COLD inline void put_json_range(text_writer& out, argument range) noexcept {
  char* const opening = out.at;
  for (number element{}; take_element(range, element); out.put_number(element)) out.put(",");
  if (range.bits != 0) out.put(",\"\xE2\x80\xA6\"");
  if (out.at == opening) ++out.at;
  *opening = '[';
  out.put("]");
}

TICKLINE_DETAIL_INLINE void put_json_value(text_writer& out, const argument& next) noexcept {
  if (next.type == value_type::string || next.type == value_type::missing_metric) {
    out.put_string(next.type == value_type::string ? next.string : "unavailable");
  } else if (next.type == value_type::pointer) {
    out.at = write_literal(write_hexadecimal(write_literal(out.at, "\"0x"), next.bits), "\"");
  } else if (next.type == value_type::cut_short) {
    out.put("true");
  } else if (is_range(next.type)) {
    put_json_range(out, next);
  } else {
    out.put_number({next.type, next.bits});
  }
}

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
