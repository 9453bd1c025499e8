// Commands that may run together, since no barrier parts them, and the name and the listing of their one span.
#pragma once

#include <charconv>

#include "shaders.hpp"

namespace tickline::layer {

struct command {
  bool operator==(const command& other) const {
    return name.data() == other.name.data() && bytes == other.bytes && groups[0] == other.groups[0] &&
           groups[1] == other.groups[1] && groups[2] == other.groups[2];
  }

  std::string_view name;  // a literal, or the shader's
  VkPipelineStageFlags2 stages = 0;
  const layer::shader* shader = nullptr;  // of a dispatch
  sizes groups{};                         // zeros for an indirect dispatch or a data graph
  std::uint64_t bytes = 0;                // that it moves, or for a dispatch that are bound; 0 if that is not known
};

class command_group {
 public:
  /// Most groups are one command, or repeats of it, and touch no list.
  [[gnu::always_inline]] void add(const command& added, std::uint64_t times = 1) {
    if (count == 0) {
      first_ = added;
    } else if (!runs_.empty() || !(added == first_)) {
      list(added, times);
    }
    count += times;
    dispatches += added.shader != nullptr ? times : 0;
    bytes += added.bytes * times;
    stages |= added.stages;
    all_have_bytes &= added.bytes != 0;
    has_one_shader &= added.shader == first_.shader;
  }

  void add(const command_group& other) {
    if (other.doubt != nullptr) doubt = other.doubt;
    if (const command* repeated = other.only()) return add(*repeated, other.count);
    const std::uint64_t all_dispatches = dispatches + other.dispatches;
    const std::uint64_t all_bytes = bytes + other.bytes;
    for (const run& one : other.runs_) add(one.what, one.times);
    for (const std::string_view name : other.names_) add_name(name);
    count += other.unlisted_;
    unlisted_ += other.unlisted_;
    dispatches = all_dispatches;
    bytes = all_bytes;
    stages |= other.stages;
    all_have_bytes &= other.all_have_bytes;
    has_one_shader &= other.has_one_shader;
  }

  void clear() {
    count = dispatches = bytes = stages = unlisted_ = 0;
    all_have_bytes = has_one_shader = true;
    doubt = nullptr;
    runs_.clear();
    names_.clear();
  }

  /// The command that all of them repeat, or null.
  [[nodiscard]] const command* only() const { return runs_.empty() ? &first_ : nullptr; }

  [[nodiscard]] const command& first() const { return first_; }

  /// "a + b": each name once, in order.
  const std::string& name() {
    name_.clear();
    for (const std::string_view one : names_) name_.append(name_.empty() ? "" : " + ").append(one);
    return name_;
  }

  /// "a 64x1x1 of 256x1x1 (3 times), vkCmdFillBuffer 4096 B"
  const std::string& listing() {
    listing_.clear();
    for (const auto& [what, times] : runs_) {
      listing_.append(listing_.empty() ? "" : ", ").append(what.name);
      if (what.shader != nullptr) {
        write_sizes(" ", what.groups);
        write_sizes(" of ", what.shader->local_size);
      }
      if (what.bytes != 0 && what.shader == nullptr) write(" ", what.bytes).append(" B");
      if (times != 1) write(" (", times).append(" times)");
    }
    if (unlisted_ != 0) write(", and ", unlisted_).append(" more");
    return listing_;
  }

  std::uint64_t count = 0;
  std::uint64_t dispatches = 0;
  std::uint64_t bytes = 0;
  bool all_have_bytes = true;
  bool has_one_shader = true;  // or none has one
  VkPipelineStageFlags2 stages = 0;
  const char* doubt = nullptr;  // why its timestamps can't be trusted

 private:
  struct run {
    command what;
    std::uint64_t times;
  };

  // Both are about what fits in one text of a trace, which marks a longer one as cut.
  static constexpr std::size_t max_runs = 24;
  static constexpr std::size_t max_names = 256;

  [[gnu::noinline]] void list(const command& added, std::uint64_t times) {
    if (runs_.empty()) {
      runs_.push_back({first_, count});
      add_name(first_.name);
    }
    if (unlisted_ == 0 && runs_.back().what == added) {
      runs_.back().times += times;
      return;
    }
    add_name(added.name);
    if (runs_.size() < max_runs) {
      runs_.push_back({added, times});
    } else {
      unlisted_ += times;
    }
  }

  void add_name(std::string_view name) {
    if (names_.size() < max_names && std::find(names_.begin(), names_.end(), name) == names_.end()) {
      names_.push_back(name);
    }
  }

  std::string& write(std::string_view before, std::uint64_t number) {
    char digits[20];
    return listing_.append(before).append(digits, std::to_chars(std::begin(digits), std::end(digits), number).ptr);
  }

  void write_sizes(std::string_view before, const sizes& all) {
    if (all == sizes{}) return;
    write(before, all[0]);
    write("x", all[1]);
    write("x", all[2]);
  }

  command first_;
  std::vector<run> runs_;  // empty until a command differs from the first
  std::vector<std::string_view> names_;
  std::uint64_t unlisted_ = 0;
  std::string name_;
  std::string listing_;
};

}  // namespace tickline::layer
