// The Vulkan part of `tickline run`: switches the layer on, and explains a run in which no work reached it.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace tickline::command {

/// The variables to set for the program, as names and values. None if the layer was not built.
std::vector<std::pair<std::string, std::string>> vulkan_environment();

/// Remembers which parts of Vulkan the traced processes have loaded.
class vulkan_watch {
 public:
  /// Call it now and then while the process lives. One that has ended is ignored.
  void look_at(std::int64_t pid);

  /// What to tell the user if the trace has no span in the category `gpu`. Empty unless Vulkan was loaded.
  [[nodiscard]] std::string why_no_work() const;

 private:
  bool loader_ = false;
  bool driver_ = false;
  bool layer_ = false;
  bool ggml_ = false;
  bool wants_cpu_ = false;
};

}  // namespace tickline::command
