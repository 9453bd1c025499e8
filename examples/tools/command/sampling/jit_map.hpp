// The names that a JIT compiler gives its code in /tmp/perf-PID.map. Each line is "START SIZE NAME", in hexadecimal.
#pragma once

#include <sys/stat.h>
#include <unistd.h>

#include <map>

#include "system_files.hpp"

namespace tickline::command {

class jit_map {
 public:
  /// A file from before `since_ns` of the calendar was left by another process with this id.
  jit_map(const thread_identity& process, uint64_t since_ns)
      : name_("perf-" + std::to_string(process.own_process_id) + ".map"),
        root_("/proc/" + std::to_string(process.process_id) + "/root"),
        since_ns_(since_ns) {}

  [[nodiscard]] const std::string& name() const noexcept { return name_; }

  /// Takes in the lines that have been added.
  void update() {
    constexpr size_t block_size = size_t{64} << 10U;
    if (!file_) open_file();
    while (file_) {
      const std::string block = file_.read(block_size, offset_);
      std::string_view lines(block.data(), block.rfind('\n') + 1);
      offset_ += lines.empty() && block.size() == block_size ? block_size : lines.size();
      for (; !lines.empty(); lines.remove_prefix(lines.find('\n') + 1)) add_line(lines.substr(0, lines.find('\n')));
      if (block.size() < block_size) return;
    }
  }

  /// Empty if it has none.
  [[nodiscard]] std::string_view function_at(uint64_t address) const {
    const auto found = by_end_.upper_bound(address);
    return found != by_end_.end() && found->second.begin <= address ? found->second.name : std::string_view();
  }

 private:
  struct entry {
    uint64_t begin;
    std::string name;
  };

  void open_file() {
    owned_descriptor file = owned_descriptor::for_reading(root_ + "/tmp/" + name_);
    if (!file) file = owned_descriptor::for_reading("/tmp/" + name_);
    struct stat status {};
    if (fstat(file.get(), &status) == 0 && S_ISREG(status.st_mode) && ns_of(status.st_mtim) >= since_ns_ &&
        (status.st_uid == geteuid() || geteuid() == 0))
      file_ = std::move(file);
  }

  /// A line replaces those whose code it overlaps.
  void add_line(std::string_view line) {
    constexpr size_t entry_limit = 200'000;
    const uint64_t begin = take_number(line, 16);
    const uint64_t end = begin + take_number(line, 16);
    if (end <= begin || line.size() < 2) return;
    for (auto old = by_end_.upper_bound(begin); old != by_end_.end() && old->second.begin < end;)
      old = by_end_.erase(old);
    if (by_end_.size() < entry_limit) by_end_[end] = {begin, std::string(line.substr(1, stack_table::name_limit))};
  }

  std::string name_;
  std::string root_;
  uint64_t since_ns_;
  owned_descriptor file_;
  uint64_t offset_ = 0;
  std::map<uint64_t, entry> by_end_;
};

}  // namespace tickline::command
