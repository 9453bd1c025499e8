// The .tickline file that `tickline run` appends to while the program runs.
#pragma once

#include <atomic>
#include <mutex>
#include <string>

#include "blocks/block_file.hpp"

namespace tickline::command {

/// It keeps some of the disk in reserve. When the rest is full, each process can still say how much it has lost.
class run_file : immovable {
 public:
  /// The file names the rings' folder, so that a reader finds the newest events there if the run is killed.
  run_file(std::string path, const std::string& ring_folder);
  ~run_file();

  /// Any thread may call these. They return false if the block has not been written.
  bool append(text block, bool may_use_reserve = false);
  bool add_activity_block(std::string_view body);

  /// Says in the file that the run has ended.
  void finish();

  [[nodiscard]] const std::string& path() const noexcept { return path_; }
  /// Why blocks have been left out; 0 if none has.
  [[nodiscard]] int error() const noexcept { return error_; }
  [[nodiscard]] bool has_activity() const noexcept { return has_activity_; }

 private:
  [[nodiscard]] int reserve(uint64_t bytes);

  std::string path_;
  int descriptor_;
  uint64_t size_limit_ = UINT64_MAX;
  std::mutex mutex_;
  uint64_t size_ = 0;
  uint64_t reserved_size_ = 0;
  std::atomic<int> error_{0};
  std::atomic<bool> has_activity_{false};
  bool lacks_process_ = false;
};

}  // namespace tickline::command
