// Places device ticks on the host's clock. Ticks are subtracted as masked integers before they are scaled: they wrap,
// and can be too large for a double.
#pragma once

#include <tickline/device/clock_fit.hpp>
#include <tickline/vulkan/device.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu {

// The device's counter at a moment of the host's clock.
struct calibration {
  std::uint64_t ticks = 0;
  std::uint64_t host_ns = 0;  // 0 if there is no calibration
  std::uint64_t error_ns = 0;
};

// Reads the device's time domain between two readings of the host's clock, which works alike on every platform.
class calibrator {
 public:
  explicit calibrator(const device& owner) : device_(owner) {}

  const calibration& latest(std::uint64_t now_ns, std::uint64_t max_age_ns) {
    const bool is_fresh = latest_.host_ns != 0 && now_ns < latest_.host_ns + max_age_ns;
    if (is_fresh || device_.vk.GetCalibratedTimestamps == nullptr) return latest_;
    // A reading much slower than the best so far was interrupted.
    const std::uint64_t good_error_ns = 2 * best_error_ns_;
    latest_ = read();
    for (int retry = 0; retry < 2 && latest_.error_ns > good_error_ns; ++retry) {
      const calibration again = read();
      latest_ = again.error_ns < latest_.error_ns ? again : latest_;
    }
    best_error_ns_ = best_error_ns_ == 0 ? latest_.error_ns : smaller(best_error_ns_, latest_.error_ns);
    return latest_;
  }

 private:
  [[nodiscard]] calibration read() const {
    const VkCalibratedTimestampInfoEXT domain{VK_STRUCTURE_TYPE_CALIBRATED_TIMESTAMP_INFO_EXT, nullptr,
                                              VK_TIME_DOMAIN_DEVICE_EXT};
    std::uint64_t ticks = 0;
    std::uint64_t deviation_ns = 0;
    const std::uint64_t before_ns = monotonic_ns();
    const VkResult result = device_.vk.GetCalibratedTimestamps(device_.handle, 1, &domain, &ticks, &deviation_ns);
    const std::uint64_t half_ns = (monotonic_ns() - before_ns + 1) / 2;
    return result == VK_SUCCESS ? calibration{ticks, before_ns + half_ns, half_ns} : calibration{};
  }

  const device& device_;
  calibration latest_;
  std::uint64_t best_error_ns_ = 0;
};

// What the host knows of a batch: it ran between these two moments.
struct host_window {
  std::uint64_t submit_ns = 0;
  std::uint64_t seen_finished_ns = 0;
  calibration before;
  calibration after;
  std::uint64_t called_ns = 0;  // The tracer's own work lies between this and the submit.
};

struct interval {
  std::uint64_t begin_ticks;  // as the device wrote them
  std::uint64_t end_ticks;
  std::uint64_t offset_ticks;  // from the batch's begin
  std::uint64_t length_ticks;
};

struct placement {
  std::uint64_t begin_ns = 0;
  double ns_per_tick = 0;  // the period, corrected for drift
  std::uint64_t error_ns = 0;
  bool calibrated = false;
};

// The counter of one queue. It unwraps the ticks, and clock_fit does the rest.
class queue_clock {
 public:
  explicit queue_clock(const queue_family& family)
      : mask_(UINT64_MAX >> (64 - family.valid_bits) % 64), period_ns_(family.period_ns) {}

  [[nodiscard]] std::uint64_t ticks_between(std::uint64_t from, std::uint64_t to) const { return (to - from) & mask_; }

  // Nothing unless the ticks lie in order within `outer`, which also rejects values left from an earlier run.
  [[nodiscard]] std::optional<interval> within(const interval& outer, std::uint64_t begin, std::uint64_t end) const {
    const std::uint64_t from = ticks_between(outer.begin_ticks, begin);
    const std::uint64_t to = ticks_between(outer.begin_ticks, end);
    if (from > to || to > outer.length_ticks) return std::nullopt;
    return interval{begin, end, outer.offset_ticks + from, to - from};
  }

  // Nothing if the ticks cannot be true: they go backwards, or span more time than the host saw pass.
  std::optional<placement> place(std::uint64_t begin_ticks, std::uint64_t end_ticks, const host_window& window) {
    const double duration_ns = ns_between(begin_ticks, end_ticks, 0);
    const double called_ns = host_time(window.submit_ns);
    const double seen_ns = host_time(window.seen_finished_ns);
    if (duration_ns < 0 || duration_ns > seen_ns - called_ns + tolerance_ns(seen_ns - called_ns)) return std::nullopt;

    // Without calibration Vulkan does not promise that submissions share a counter.
    const double gap_ns = ns_between(last_.ticks, begin_ticks, called_ns - last_.host_ns);
    const bool follows = last_.ticks != 0 && gap_ns >= 0 && gap_ns < 2 * (seen_ns - last_.host_ns);
    if (!follows) fit_.forget();
    const double begin_ns = follows ? last_.device_ns + gap_ns : 0;
    bool calibrated = false;
    for (const calibration& one : {window.before, window.after}) {
      const double read_ns = host_time(one.host_ns);
      const double since_ns = ns_between(one.ticks, begin_ticks, called_ns - read_ns);
      const auto error_ns = static_cast<double>(one.error_ns);
      const double slack_ns = error_ns + tolerance_ns(std::abs(since_ns));
      const double shown_ns = read_ns + since_ns;
      if (one.host_ns == 0 || shown_ns < called_ns - slack_ns || shown_ns + duration_ns > seen_ns + slack_ns) continue;
      fit_.add_reading(begin_ns - since_ns, read_ns - error_ns, read_ns + error_ns);
      calibrated = true;
    }
    fit_.add_call(begin_ns, called_ns);
    fit_.add_end(begin_ns + duration_ns, seen_ns);
    if (!fit_.settle(begin_ns, begin_ns + duration_ns)) return std::nullopt;
    const clock_fit::ramp ramp = fit_.place(begin_ns);
    const double scale = 1 + ramp.slope;
    calibrated ? fit_.forget() : fit_.keep_latest(begin_ns + duration_ns);

    const double latest_ns = larger(called_ns, seen_ns - duration_ns * scale);
    double host_ns = std::clamp(ramp.to_host(begin_ns), called_ns, latest_ns);
    const bool may_have_wrapped = latest_ns - called_ns > static_cast<double>(mask_) * period_ns_;
    const double error_ns = (may_have_wrapped ? latest_ns - called_ns : ramp.error_ns(begin_ns)) + period_ns_;
    // The clocks' error must not make batches overlap that ran one after the other.
    if (follows && gap_ns + period_ns_ / 2 >= last_.duration_ns) host_ns = larger(host_ns, last_.host_end_ns);
    host_ns = std::ceil(host_ns);
    last_ = {begin_ticks, begin_ns, host_ns, duration_ns, host_ns + duration_ns * scale};
    return placement{origin_ns_ + static_cast<std::uint64_t>(host_ns), period_ns_ * scale,
                     static_cast<std::uint64_t>(std::ceil(error_ns)), calibrated};
  }

 private:
  [[nodiscard]] double host_time(std::uint64_t ns) const {
    return static_cast<double>(static_cast<std::int64_t>(ns - origin_ns_));
  }

  // Some drivers round the period.
  [[nodiscard]] double tolerance_ns(double over_ns) const { return 0.01 * over_ns + 2 * period_ns_ + 1000; }

  // Of the times that the counter's wrapping allows, the first that is not well before `expected_ns`.
  [[nodiscard]] double ns_between(std::uint64_t from, std::uint64_t to, double expected_ns) const {
    const std::uint64_t least = static_cast<std::uint64_t>(std::llround(expected_ns / period_ns_)) - mask_ / 8;
    return static_cast<double>(static_cast<std::int64_t>(least + ticks_between(from + least, to))) * period_ns_;
  }

  const std::uint64_t origin_ns_ = monotonic_ns();
  std::uint64_t mask_;
  double period_ns_;
  clock_fit fit_;
  struct {  // The last batch, from its begin.
    std::uint64_t ticks;
    double device_ns, host_ns, duration_ns, host_end_ns;
  } last_{};
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu
