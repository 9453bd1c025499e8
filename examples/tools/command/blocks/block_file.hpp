// The blocks of a .tickline file as bytes: how they are compressed, found and checked.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <tickline/read/block_writer.hpp>
#include <vector>

#include "consumer.hpp"

struct ZSTD_CCtx_s;

namespace tickline::command {

/// Takes a whole block.
using block_sink = std::function<void(text)>;

/// One for each thread that writes.
class block_packer : immovable {
 public:
  block_packer();
  ~block_packer();

  /// The body follows the header. Returns the sealed block, which lasts until the next call.
  text pack(block_header& plain, bool compresses = true);
  text pack(block_kind kind, std::string_view body);
  /// Throws std::bad_alloc if the entries are not complete.
  text pack(const entry_writer& entries, block_kind kind, uint16_t flags, uint64_t process_key);

 private:
  ZSTD_CCtx_s* context_;
  std::vector<uint64_t> plain_;
  std::vector<uint64_t> packed_;
};

/// Any number of threads may read it at once.
class block_source : immovable {
 public:
  /// Throws std::runtime_error if it can't be opened, or is of a later version.
  explicit block_source(const std::string& path);
  ~block_source();

  struct scan_result {
    uint64_t damaged_places = 0;
    bool cut_short = false;
  };
  /// Gives each header that is intact, with its offset. After damage it searches for the next.
  scan_result scan(const std::function<void(const block_header&, uint64_t)>& take) const;

  /// These two take an offset from scan().
  [[nodiscard]] block_header header_at(uint64_t offset) const;
  /// Returns false if the body is damaged.
  bool load(uint64_t offset, const block_header& header, std::string& body) const;

 private:
  size_t read(uint64_t offset, void* target, size_t size) const;
  [[nodiscard]] uint64_t find_header(uint64_t from) const;

  int descriptor_;
  uint64_t size_;
};

/// Reads what put_number() has written. Past the end it gives zeros, and is no longer `sound`.
struct number_reader {
  explicit number_reader(std::string_view bytes) noexcept : at(bytes.data()), end(at + bytes.size()) {}

  TICKLINE_DETAIL_INLINE uint64_t number() noexcept {
    uint16_t both = 1;
    if (end - at >= 2) copy_bytes(&both, at, sizeof both);
    if (TICKLINE_DETAIL_UNLIKELY((both & 0xFF01U) == 1)) return long_number();
    const uint32_t second = both & 1U;
    at += 1 + second;
    return (both & (0xFFU | (0 - second))) >> 1U;
  }

  TICKLINE_DETAIL_INLINE std::string_view bytes(uint64_t count) noexcept {
    sound = sound && count <= static_cast<uint64_t>(end - at);
    const std::string_view taken(at, sound ? static_cast<size_t>(count) : 0);
    at += taken.size();
    return taken;
  }

  TICKLINE_DETAIL_INLINE uint8_t byte() noexcept {
    sound = sound && at != end;
    return at != end ? static_cast<uint8_t>(*at++) : 0;
  }

  /// Or the last byte of all.
  TICKLINE_DETAIL_INLINE uint64_t long_number() noexcept {
    uint64_t value = byte();
    if (value % 2 == 0) return value / 2;
    value /= 2;
    byte();
    for (uint32_t shift = 7; shift < 64; shift += 7) {
      const uint8_t next = byte();
      value |= uint64_t{next & 0x7FU} << shift;
      if (next < 0x80) break;
    }
    return value;
  }

  const char* at;
  const char* end;
  bool sound = true;
};

TICKLINE_DETAIL_INLINE uint64_t unzigzag(uint64_t number) noexcept { return number >> 1U ^ (0 - (number & 1U)); }

/// Steps through what an entry_writer has written. Numbers and texts that an entry lacks are zeros, or empty.
class entry_reader {
 public:
  static constexpr size_t number_limit = 16;
  static constexpr size_t text_count_limit = 5;

  explicit entry_reader(std::string_view body) noexcept : in_(body) {}

  bool next() noexcept {
    if (in_.at == in_.end) return false;
    tag = static_cast<entry_tag>(smaller<uint64_t>(in_.number(), UINT8_MAX));
    number_count_ = in_.number();
    text_count_ = in_.number();
    for (uint64_t index = 0; index < number_count_ && in_.sound; ++index)
      numbers_[smaller<uint64_t>(index, number_limit)] = in_.number();
    for (uint64_t index = 0; index < text_count_ && in_.sound; ++index)
      texts_[smaller<uint64_t>(index, text_count_limit)] = in_.bytes(in_.number());
    return in_.sound;
  }

  [[nodiscard]] uint64_t operator[](size_t index) const noexcept { return index < number_count_ ? numbers_[index] : 0; }
  [[nodiscard]] std::string_view text_at(size_t index) const noexcept {
    return index < text_count_ ? texts_[index] : std::string_view();
  }
  [[nodiscard]] bool is_sound() const noexcept { return in_.sound; }

  entry_tag tag{};

 private:
  number_reader in_;
  uint64_t number_count_ = 0;
  uint64_t text_count_ = 0;
  uint64_t numbers_[number_limit + 1] = {};  // The last of each takes what a later release has added.
  std::string_view texts_[text_count_limit + 1];
};

}  // namespace tickline::command
