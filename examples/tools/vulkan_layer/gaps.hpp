// What the layer passes through without timing or understanding it. Each kind is told once, and counted in the trace.
#pragma once

#include <array>
#include <mutex>
#include <new>
#include <set>
#include <string>
#include <tickline/host/adapter_api.hpp>

#include "handle_table.hpp"

namespace tickline::layer {

enum class gap : std::uint8_t {
  none,
  protected_work,
  device_group,
  simultaneous,
  label,
  spirv,
  creation,
  memory,
  count
};

inline void count_gap(gap kind) {
  constexpr std::pair<const char*, const char*> texts[] = {
      {"", ""},
      {"Vulkan layer, protected work", "protected command buffers ran untimed"},
      {"Vulkan layer, device groups", "command buffers ran untimed on a device group"},
      {"Vulkan layer, simultaneous use",
       "command buffers that may run on several queues at once have one span for all their commands"},
      {"Vulkan layer, cut labels", "command buffers ended inside a debug label, whose span ends there too"},
      {"Vulkan layer, unread shaders", "pipelines have no local_size, since it can't be read from their SPIR-V"},
      {"Vulkan layer, pipeline creation", "creations of pipelines have no span, since over 64 ran at once"},
      {"Vulkan layer, memory", "calls were not traced for lack of host memory"}};
  struct totals {
    std::mutex mutex;
    std::array<std::uint64_t, static_cast<std::size_t>(gap::count)> of{};
  };
  const auto [key, text] = texts[static_cast<std::size_t>(kind)];
  auto& all = lasting<totals>();
  const std::lock_guard lock(all.mutex);
  std::uint64_t& total = all.of[static_cast<std::size_t>(kind)];
  if (total == 0) detail::warn("Vulkan layer: some ", text, "; the trace has their count");
  ++total;
  detail::set_trace_note(key, detail::message_text().append(total, " ", text));
}

/// No layer can count the calls of a function whose parameters it doesn't know, but it sees the function looked up.
inline void note_unknown_command(std::string_view name) {
  struct commands {
    std::mutex mutex;
    std::set<std::string> names;
  };
  auto& all = lasting<commands>();
  const std::lock_guard lock(all.mutex);
  if (!all.names.emplace(name).second) return;
  std::string text = std::to_string(all.names.size()) + " enabled; if used, their time is in the span beside them:";
  for (const std::string& one : all.names) text.append(" ").append(one);
  detail::set_trace_note("Vulkan layer, unknown commands", text);
}

/// Runs the layer's own part of a call. No exception may reach the program.
template <class Work>
[[gnu::always_inline]] inline bool guarded(Work&& work) {
  try {
    work();
    return true;
  } catch (const std::bad_alloc&) {
    count_gap(gap::memory);
    return false;
  }
}

}  // namespace tickline::layer
