// An output that other threads compress and write, while the caller makes the next bytes.
#pragma once

#include <deque>
#include <future>
#include <string>

#include "consumer.hpp"

namespace tickline::command {

/// It is gzipped if its path ends in .gz. The bytes don't depend on the number of threads.
class background_file : immovable {
 public:
  /// Throws if it can't be written. "-" is the standard output.
  explicit background_file(const std::string& path);
  ~background_file();

  void write(text bytes) noexcept;
  /// Puts the file in its place, or throws.
  void commit();

 private:
  struct piece_in_flight {
    std::string bytes;
    std::shared_future<void> done;
  };

  struct gzip_trailer {
    uint32_t checksum;
    uint32_t plain_bytes;
  };

  void submit(bool is_last);
  void write_piece(const std::string& bytes, bool is_first, bool is_last, std::shared_future<void> earlier);
  void check() const;

  std::string path_;
  bool gzipped_;
  bool patient_ = true;
  bool lacks_memory_ = false;
  size_t piece_limit_;
  std::string filling_;
  std::deque<piece_in_flight> pieces_;
  // Each piece uses these once the piece before it is done.
  output_file file_;
  gzip_trailer trailer_{};
};

}  // namespace tickline::command
