// Puts any device that reports times on the timeline: OpenCL, CUDA, an NPU. docs/devices.md is the manual.
//
//     tickline::device_track npu("NPU", 19.2e6);
//     const auto call = npu.call();
//     const times took = run(network);
//     npu.add(call, "network", took.begin_ticks, took.end_ticks, "batch", batch);
#pragma once

#include <tickline/device/call.hpp>
#include <tickline/tickline.hpp>

#ifndef TICKLINE_DISABLE
#include <tickline/device/timeline.hpp>
#endif

namespace tickline::TICKLINE_DETAIL_RELEASE {

// Files that are built with and without TICKLINE_DISABLE can be linked together.
#ifdef TICKLINE_DISABLE
inline namespace disabled {

class device_track : detail::immovable {
 public:
  device_track(detail::text /*name*/, double /*ticks_per_second*/, detail::text /*category*/ = {}) noexcept {}
  [[nodiscard]] device_call call() const noexcept { return {}; }
  void align(uint64_t /*ticks*/, uint64_t /*earliest_ns*/, uint64_t /*latest_ns*/) noexcept {}
  template <class... Arguments>
  void add(const Arguments&... /*unused*/) noexcept {}
  void flush() noexcept {}
};

}  // namespace disabled
#else

/// One queue or engine of a device, with a counter of its own. Any thread may call it, outside a signal handler.
class device_track {
 public:
  device_track(detail::text name, double ticks_per_second, detail::text category = "gpu") noexcept
      : timeline_(name, ticks_per_second, category) {}

  /// Call it just before work is sent to the device. That work's spans then get an arrow from the scope that is open,
  /// are billed to this thread's invocation, and are known to begin later.
  [[nodiscard]] device_call call() const noexcept { return timeline_.call(); }

  /// The device's counter showed `ticks` at some moment between these two times of tickline::os_clock.
  ///
  ///     const uint64_t before_ns = tickline::os_clock::now();
  ///     const uint64_t ticks = read_counter();
  ///     track.align(ticks, before_ns, tickline::os_clock::now());
  void align(uint64_t ticks, uint64_t earliest_ns, uint64_t latest_ns) noexcept {
    timeline_.align(ticks, earliest_ns, latest_ns);
  }

  /// Adds a span that has finished, with pairs as for TICKLINE_SCOPE. Spans may come in any order.
  template <class... Pairs>
  TICKLINE_DETAIL_INLINE void add(const device_call& call, detail::text name, uint64_t begin_ticks, uint64_t end_ticks,
                                  const Pairs&... pairs) noexcept {
    if (!timeline_.is_recording()) return;
    if constexpr (sizeof...(Pairs) == 0) {
      add_packed(call, name, begin_ticks, end_ticks, {});
    } else {
      detail::argument_list arguments;
      arguments.add_pairs(pairs...);
      add_packed(call, name, begin_ticks, end_ticks, arguments.packed());
    }
  }

  template <class... Pairs>
  TICKLINE_DETAIL_INLINE void add(detail::text name, uint64_t begin_ticks, uint64_t end_ticks,
                                  const Pairs&... pairs) noexcept {
    add(device_call{}, name, begin_ticks, end_ticks, pairs...);
  }

  /// Places the spans that have been added, so that a crash would keep them. Every other reading of the trace does that
  /// by itself.
  void flush() noexcept { timeline_.flush(); }

 private:
  TICKLINE_DETAIL_HOT void add_packed(const device_call& call, detail::text name, uint64_t begin_ticks,
                                      uint64_t end_ticks, detail::slot_range arguments) noexcept {
    timeline_.add(&call, name, begin_ticks, end_ticks, arguments);
  }

  detail::device_timeline timeline_;
};

#endif

}  // namespace tickline::TICKLINE_DETAIL_RELEASE
