// Measures what recording a scope costs on this machine, with the scope's own code on a lane that no trace reads.
#pragma once

#include <tickline/host/clocks.hpp>
#include <tickline/timeline/span_totals.hpp>

namespace tickline::detail {

class cost_meter : immovable {
 public:
  /// `now` is null for the processor's counter. The median of a few batches, since any one may be interrupted.
  TICKLINE_DETAIL_COLD scope_cost measure(uint64_t (*now)(), const tick_scale& scale) noexcept {
    uint64_t whole_ticks[batch_count] = {};
    uint64_t inside_ticks[batch_count] = {};
    for (uint32_t batch = 0; batch < batch_count; ++batch) {
      record_scopes(now);
      uint64_t inside = 0;
      for (uint32_t index = 0; index < batch_scopes; ++index) {
        inside += records_[index].tail - low_half(records_[index].wide);
      }
      insert(whole_ticks, batch, records_[batch_scopes].wide - records_[0].wide);
      insert(inside_ticks, batch, inside);
    }
    const uint64_t whole = whole_ticks[batch_count / 2] >> 48U == 0 ? whole_ticks[batch_count / 2] : 0;
    const uint64_t inside = smaller(whole, inside_ticks[batch_count / 2]);
    return {scale.duration_ns(whole * (1000 / batch_scopes)), scale.duration_ns(inside * (1000 / batch_scopes))};
  }

 private:
  static constexpr uint32_t batch_count = 9;
  static constexpr uint32_t batch_scopes = 125;

  static void insert(uint64_t* sorted, uint32_t count, uint64_t value) noexcept {
    for (; count > 0 && sorted[count - 1] > value; --count) sorted[count] = sorted[count - 1];
    sorted[count] = value;
  }

  TICKLINE_DETAIL_INLINE static split_ticks read(uint64_t (*now)()) noexcept {
    return TICKLINE_DETAIL_UNLIKELY(now != nullptr) ? split(now()) : clock_traits<default_clock>::fast_now();
  }

  TICKLINE_DETAIL_HOT void record_scopes(uint64_t (*now)()) noexcept {
    lane_.cursor = offset_between(&lane_, records_);
    lane_.limit = INTPTR_MAX;
    for (uint32_t index = 0; index <= batch_scopes; ++index) {
      const auto top = static_cast<uint32_t>(load_own(lane_.top));
      reserve_frame(lane_, top);
      fill_frame(frame_at(lane_, top), top, read(now));
      // The clock's high half changes so seldom that the batch can be left to be the odd one out.
      try_record_frame(lane_, top, read(now));
      free_frame(lane_, top);
    }
  }

  lane lane_{};
  [[maybe_unused]] frame frame_{};  // The lane's only one.
  slot records_[batch_scopes + 1] = {};
};

class scope_costs {
 public:
  /// With the process's lock, which keeps a user's clock from being unloaded. Each clock is measured once.
  TICKLINE_DETAIL_COLD void measure(const process_state& process, const clock_reading* clocks, bool all) noexcept {
    default_ = process.clocks[native_clock_index].first.ns != 0 ? native_clock_index : os_clock_index;
    for (uint32_t index = 0; index < process.clock_count; ++index) {
      auto now = index == os_clock_index ? &monotonic_ns : process.clocks[index].source.now;
      if (measured_[index] || (index != default_ && (!all || now == nullptr))) continue;
      by_clock[index] = meter_.measure(index == native_clock_index ? nullptr : now, clocks[index].scale);
      measured_[index] = true;
    }
  }

  [[nodiscard]] scope_cost of_default() const noexcept { return by_clock[default_]; }

  /// In nanoseconds, to one decimal.
  [[nodiscard]] fixed_text<31> describe_default() const noexcept {
    const uint64_t tenths = (of_default().whole_ps + 50) / 100;
    return fixed_text<31>().append(tenths / 10, ".", tenths % 10);
  }

  scope_cost by_clock[clock_limit] = {};

 private:
  uint32_t default_ = 0;
  bool measured_[clock_limit] = {};
  cost_meter meter_;
};

}  // namespace tickline::detail
