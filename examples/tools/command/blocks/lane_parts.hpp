// Divides a process's lanes into parts that can be read at the same time, each into a sink of its own.
#pragma once

#include <unordered_map>

#include "stored_process.hpp"

namespace tickline::command {

/// The parts follow from the file alone, so no result depends on the number of threads. Part 0 has every lane whose
/// events have to do with another's, and whatever is said of the whole process.
class lane_parts {
 public:
  static constexpr size_t limit = 16;

  /// One part.
  lane_parts() = default;
  explicit lane_parts(const stored_process& process);

  [[nodiscard]] size_t count() const noexcept { return count_; }
  [[nodiscard]] size_t part_of(uint64_t lane_key) const {
    const auto found = parts_.find(lane_key);
    return found != parts_.end() ? found->second : 0;
  }

 private:
  std::unordered_map<uint64_t, size_t> parts_;
  size_t count_ = 1;
};

}  // namespace tickline::command
