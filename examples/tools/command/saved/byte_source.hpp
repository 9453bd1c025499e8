// The bytes of a file or a pipe, unpacked if they are gzipped.
#pragma once

#include <zlib.h>

#include <cstdio>
#include <memory>
#include <vector>

#include "consumer.hpp"
#include "messages.hpp"

namespace tickline::command {

/// Real traces shrink 5 to 40 times.
constexpr bool is_too_much_unpacked(uint64_t packed_bytes, uint64_t unpacked_bytes) noexcept {
  return unpacked_bytes > larger(uint64_t{128} << 20U, 200 * packed_bytes);
}
constexpr const char* too_much_unpacked =
    "it unpacks to more than the limit of 200 times its size; if it is a real trace, unpack it first";

class byte_source : immovable {
 public:
  /// `-` is the standard input. Throws if the file can't be opened.
  explicit byte_source(const std::string& path);
  ~byte_source();

  /// The first bytes, which read() will give again.
  [[nodiscard]] text head() const noexcept { return head_; }
  /// Fills the room, unless the bytes end or something goes wrong.
  size_t read(char* target, size_t room);

  /// Whether opening the path again gives the same bytes.
  [[nodiscard]] bool is_plain_file() const noexcept { return is_regular_ && !gzipped_; }
  /// The size of a regular file, and otherwise UINT64_MAX.
  [[nodiscard]] static uint64_t size_of(const std::string& path) noexcept;
  /// For a format that is mostly zeros and has a limit of its own.
  void allow_any_expansion() noexcept { limits_expansion_ = false; }

  /// Ends the bytes here. The first cause stays.
  void fail(const std::string& cause);
  /// Empty unless the bytes have ended because something went wrong.
  [[nodiscard]] const std::string& failure() const noexcept { return failure_; }
  /// Whether they ended in the middle of a gzip stream.
  [[nodiscard]] bool is_cut_short() const noexcept { return is_cut_short_; }

 private:
  size_t read_file(char* target, size_t room);
  size_t unpack(char* target, size_t room);

  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  bool is_regular_;
  progress_line progress_;
  uint64_t file_bytes_ = 0;
  uint64_t unpacked_bytes_ = 0;
  std::string head_;
  size_t head_given_ = 0;
  std::string packed_;
  z_stream stream_{};
  bool gzipped_ = false;
  bool in_member_ = false;
  bool limits_expansion_ = true;
  bool is_cut_short_ = false;
  std::string failure_;
};

}  // namespace tickline::command
