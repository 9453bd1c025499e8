// A fault on a device repeats with every submission, so each kind is told once and its losses are counted.
#pragma once

#include <atomic>
#include <cstdint>
#include <tickline/host/adapter_api.hpp>
#include <tickline/host/memory_guard.hpp>
#include <tickline/tickline.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu {

enum class problem : std::uint8_t {
  no_timestamps,
  no_feature,
  not_begun,
  unbalanced,
  cut,
  repeated_secondary,
  unsupported_submit,
  query_cap,
  result_cap,
  allocation,
  nonsense,
  calibration,
  overlap,
  device_lost,
  unfinished,
  never_submitted,
  closed,
  no_graphs,
  graph_query,
};

class problems {
 public:
  template <class... Parts>
  void tell(problem kind, const Parts&... parts) {
    const std::uint32_t bit = 1U << static_cast<unsigned>(kind);
    if ((told_.fetch_or(bit, std::memory_order_relaxed) & bit) == 0) {
      warn("Vulkan: ", parts...);
    }
  }

  void lose(std::uint64_t spans) { lost_.fetch_add(spans, std::memory_order_relaxed); }
  [[nodiscard]] std::uint64_t lost() const { return lost_.load(std::memory_order_relaxed); }

  template <class Work>
  bool memory_allows(Work&& work) {
    const bool done = memory_suffices(work);
    if (!done) tell(problem::allocation, "out of host memory; GPU spans are dropped");
    return done;
  }

 private:
  std::atomic<std::uint32_t> told_{0};
  std::atomic<std::uint64_t> lost_{0};
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu
