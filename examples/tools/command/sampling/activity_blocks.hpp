// The blocks in which every format stores an activity. Each can be read alone; docs/internals/formats.md has the
// layout.
#pragma once

#include <functional>
#include <map>
#include <optional>

#include "activity_items.hpp"

namespace tickline::command {

using block_callback = std::function<void(std::string_view block)>;

/// A thread's stretches or samples, in time order. Each time is stored as a difference from the last.
struct packed_items {
  void add(const stretch& item);
  void add(const sample& item);

  std::string bytes;
  uint64_t last_ns = 0;
};

/// Both append to `items`, and return false if the bytes are corrupt.
bool unpack_items(std::string_view bytes, std::vector<stretch>& items);
bool unpack_items(std::string_view bytes, std::vector<sample>& items);

class block_writer {
 public:
  /// No block is larger.
  static constexpr size_t size_limit = size_t{512} << 10U;

  /// `stacks` outlives it, and may grow.
  block_writer(const activity_method& method, const stack_table& stacks, block_callback take_block)
      : method_(method), stacks_(stacks), take_block_(std::move(take_block)) {}

  /// A thread's stretches come in time order, and so do its samples.
  void add(const thread_identity& thread, const stretch& item);
  void add(const thread_identity& thread, sample item);
  void rename(const thread_identity& thread);
  /// Also in the blocks before this one.
  void rename(const stack_table::function& function, std::string_view new_name);
  void add_lost_records(uint64_t count) { lost_records_ += count; }
  /// Ends the block, if anything is in it.
  void flush();
  /// A block states one method, so this ends it too.
  void change_method(const activity_method& method) {
    flush();
    method_ = method;
  }
  [[nodiscard]] const activity_method& method() const noexcept { return method_; }

  /// Of the stretches and samples so far.
  [[nodiscard]] uint64_t item_count() const noexcept { return item_count_; }

 private:
  struct thread_part {
    thread_identity identity;
    packed_items stretches;
    packed_items samples;
  };

  void flush_if_full();
  thread_part& part_of(const thread_identity& thread);
  uint32_t own_frame(uint32_t frame);

  activity_method method_;
  const stack_table& stacks_;
  block_callback take_block_;
  std::map<uint64_t, thread_part> threads_;
  std::unordered_map<uint32_t, uint32_t> own_functions_;
  std::unordered_map<uint32_t, uint32_t> own_frames_;
  std::string function_bytes_;
  std::string frame_bytes_;
  std::string renaming_bytes_;
  size_t thread_bytes_ = 0;
  uint64_t item_count_ = 0;
  uint64_t lost_records_ = 0;
};

struct unpacked_block {
  struct thread_part {
    thread_identity identity;
    std::vector<stretch> stretches;
    std::vector<sample> samples;
  };

  activity_method method;
  uint64_t lost_records = 0;
  std::vector<thread_part> threads;
};

/// Adds the block's frames to `stacks`, to which its samples then refer. Empty if it is corrupt, or of a later version.
std::optional<unpacked_block> unpack_block(std::string_view bytes, stack_table& stacks);

}  // namespace tickline::command
