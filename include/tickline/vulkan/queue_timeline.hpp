// What a queue keeps from one batch to the next.
#pragma once

#include <tickline/device/track_group.hpp>
#include <tickline/vulkan/device_clock.hpp>
#include <tickline/vulkan/span_head.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu {

struct queue_timeline {
  void note_clock(const placement& placed) {
    if (placed.error_ns <= worst_error_ns && (placed.calibrated || ever_estimated)) return;
    worst_error_ns = larger(worst_error_ns, placed.error_ns);
    ever_estimated |= !placed.calibrated;
    set_trace_note(message_text().append(tracks.name, " clock"),
                   message_text().append(method_name(!ever_estimated), ", to within ", worst_error_ns, " ns"));
  }

  static const char* method_name(bool calibrated) {
    return calibrated ? "calibrated" : "estimated from submit and completion";
  }

  queue_family family;
  queue_clock clock;
  track_group tracks{};
  span_head::site_list sites{};
  std::uint64_t submissions = 0;
  std::uint64_t idle_since_ns = 0;  // 0 if that is not known
  std::uint64_t worst_error_ns = 0;
  bool ever_estimated = false;
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu
