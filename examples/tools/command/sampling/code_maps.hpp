// Which code each process has at which address, and from that the functions of a sample.
#pragma once

#include <array>
#include <map>
#include <memory>

#include "activity_blocks.hpp"
#include "system_files.hpp"

namespace tickline::command {

/// Executable memory.
struct code_mapping {
  uint64_t begin = 0;
  uint64_t end = 0;
  uint64_t file_offset = 0;
  uint64_t inode = 0;
  std::string_view path;
};

/// What a sample holds of its thread. Without stacks there is only the address.
struct sampled_context {
  uint64_t address = 0;
  const char* registers = nullptr;
  std::string_view stack;
};

class code_maps {
 public:
  /// Both outlive it.
  code_maps(stack_table& stacks, block_writer& writer);
  ~code_maps();

  /// `ns` is when the process mapped it.
  void add_mapping(uint32_t process_id, const code_mapping& added, uint64_t ns);
  void add_child(uint32_t parent_id, uint32_t child_id);
  /// At its exec or its end.
  void forget(uint32_t process_id);
  void forget_all();
  /// From now on a process may have mappings that were never added.
  void note_loss() noexcept { has_lost_records_ = true; }
  /// Files that change are read at most once between two calls.
  void begin_round() noexcept { ++round_; }

  /// The id of its innermost frame.
  uint32_t frame_of(const thread_identity& thread, const sampled_context& context);

 private:
  struct module;
  struct place;
  struct process;

  std::shared_ptr<module> module_for(uint32_t process_id, const code_mapping& added, uint64_t ns);
  void read_mappings(uint32_t process_id);
  const place* place_at(process& owner, const thread_identity& thread, uint64_t address);
  uint32_t jit_function_at(process& owner, const thread_identity& thread, uint64_t address);

  stack_table& stacks_;
  block_writer& writer_;
  uint64_t start_calendar_ns_ = clock_ns(CLOCK_REALTIME_COARSE);
  std::unordered_map<uint32_t, std::unique_ptr<process>> processes_;
  std::map<std::array<uint64_t, 4>, std::shared_ptr<module>> modules_;  // By device, inode, size and time.
  std::shared_ptr<module> vdso_;
  std::unique_ptr<place> jit_place_;
  std::vector<uint32_t> functions_;  // Of the stack that is being unwound.
  uint64_t round_ = 1;
  bool has_lost_records_ = false;
};

}  // namespace tickline::command
