// Measures what recording a scope costs on this machine, with the scope's own code on a lane that no trace reads.
#pragma once

#include <tickline/host/clocks.hpp>
#include <tickline/read/clock_scales.hpp>
#include <tickline/report/name_totals.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

class cost_meter : immovable {
 public:
  /// `now` is null for the processor's counter. Only with `thorough` are overlap and page faults measured.
  TICKLINE_DETAIL_COLD scope_cost measure(uint64_t (*now)(), const tick_scale& scale, bool thorough) noexcept {
    now_ = now;
    // The least of a few batches, since any one may be interrupted.
    uint64_t least_ticks[4] = {UINT32_MAX, UINT32_MAX, UINT32_MAX, UINT32_MAX};
    for (int batch = 0; batch < 9; ++batch) {
      uint64_t ticks[4] = {time_batch(0, true), 0, 0, 0};
      for (const slot& record : records_) ticks[1] += record.tail - low_half(record.wide);
      ticks[2] = thorough ? time_batch(work_steps, true) : ticks[0];
      ticks[3] = thorough ? time_batch(work_steps, false) : 0;
      for (size_t index = 0; index < 4; ++index) least_ticks[index] = smaller(least_ticks[index], ticks[index]);
    }
    if (least_ticks[0] == UINT32_MAX) return {};
    const uint64_t whole = least_ticks[0];
    const uint64_t with_work = least_ticks[2] - smaller(least_ticks[2], least_ticks[3]);
    constexpr uint64_t to_ps = 1000 / batch_scopes;
    return {scale.duration_ns(whole * to_ps), scale.duration_ns(smaller(whole, least_ticks[1]) * to_ps),
            scale.duration_ns((whole - smaller(whole, with_work)) * to_ps), thorough ? measure_page_ps() : 0};
  }

 private:
  static constexpr uint32_t batch_scopes = 125;
  static constexpr uint32_t work_steps = 64;

  TICKLINE_DETAIL_INLINE static split_ticks read(uint64_t (*now)()) noexcept {
    return TICKLINE_DETAIL_UNLIKELY(now != nullptr) ? split(now()) : clock_traits<default_clock>::fast_now();
  }

  /// Stands for a user's work. Each step waits for the last, so its speed doesn't depend on how the code is aligned.
  TICKLINE_DETAIL_HOT void work(uint32_t steps) noexcept {
    uint64_t hash = load_relaxed(seed_);
    for (uint32_t step = 0; step < steps; ++step) hash = (hash ^ hash >> 31U) * 0x100000001B3;
    store_relaxed(hash_, hash);
  }

  /// From the first scope's clock read to the one that a next scope would make.
  TICKLINE_DETAIL_HOT uint64_t time_batch(uint32_t steps, bool traced) noexcept {
    const auto now = now_;
    lane_.cursor = offset_between(&lane_, records_);
    lane_.limit = INTPTR_MAX;
    const uint32_t begin = read(now).low;
    for (uint32_t index = 0; index < batch_scopes; ++index) {
      const auto top = static_cast<uint32_t>(load_own(lane_.top));
      if (traced) {
        reserve_frame(lane_, top);
        fill_frame(frame_at(lane_, top), top, read(now));
      }
      if (steps != 0) work(steps);
      if (traced) {
        try_record_frame(lane_, top,
                         read(now));  // It fails so seldom that the batch can be left to be the odd one out.
        free_frame(lane_, top);
      }
    }
    return read(now).low - (traced ? low_half(records_[0].wide) : begin);
  }

  TICKLINE_DETAIL_COLD static uint64_t measure_page_ps() noexcept {
    constexpr size_t batch_chunks = prepared_chunks;
    constexpr size_t batch_count = 3;
    auto* const chunks = static_cast<chunk*>(map_pages(batch_count * batch_chunks * chunk_bytes));
    if (chunks == nullptr) return 0;
    uint64_t least_ns = UINT32_MAX;
    for (size_t batch = 0; batch < batch_count; ++batch) {
      const uint64_t begin_ns = monotonic_ns();
      prepare_pages(chunks + batch * batch_chunks, batch_chunks * chunk_bytes);
      least_ns = smaller(least_ns, monotonic_ns() - begin_ns);
    }
    unmap_pages(chunks, batch_count * batch_chunks * chunk_bytes);
    return least_ns * 1000 / batch_chunks;
  }

  lane lane_{};
  [[maybe_unused]] frame frame_{};  // The lane's only one.
  slot records_[batch_scopes] = {};
  uint64_t seed_ = 1;
  uint64_t hash_ = 0;
  uint64_t (*now_)() = nullptr;
};

/// In nanoseconds, to one decimal.
TICKLINE_DETAIL_COLD inline fixed_text<31> describe_whole_cost(const scope_cost& cost) noexcept {
  const uint64_t tenths = (cost.whole_ps + 50) / 100;
  return fixed_text<31>().append(tenths / 10, ".", tenths % 10);
}

/// "clock:whole,inside,hidden,page"
TICKLINE_DETAIL_COLD inline fixed_text<95> describe_cost(uint32_t clock, const scope_cost& cost) noexcept {
  return fixed_text<95>().append(clock, ":", cost.whole_ps, ",", cost.inside_ps, ",", cost.hidden_ps, ",",
                                 cost.page_ps);
}

class scope_costs {
 public:
  /// With the process's lock, which keeps a user's clock from being unloaded. Each clock is measured once.
  TICKLINE_DETAIL_COLD void measure(const process_state& process, const clock_scales& clocks, bool all) noexcept {
    default_ = process.image->clocks[native_clock_index].first.ns != 0 ? native_clock_index : os_clock_index;
    for (uint32_t index = 0; index < process.image->clock_count; ++index) {
      auto now = index == os_clock_index ? &monotonic_ns : process.clocks[index].source.now;
      if (measured_[index] || (index != default_ && (!all || now == nullptr))) continue;
      by_clock[index] = meter_.measure(index == native_clock_index ? nullptr : now, clocks[static_cast<uint8_t>(index)],
                                       all && index <= native_clock_index);
      measured_[index] = true;
    }
  }

  [[nodiscard]] scope_cost of_default() const noexcept { return by_clock[default_]; }

  /// Each clock that has a cost, the default one first.
  [[nodiscard]] TICKLINE_DETAIL_COLD fixed_text<511> describe_all() const noexcept {
    fixed_text<511> all;
    for (uint32_t turn = 0; turn < clock_limit; ++turn) {
      const uint32_t index = turn ^ default_;
      const scope_cost& cost = by_clock[index];
      if (cost.whole_ps == 0 && turn != 0) continue;
      all.append(turn != 0 ? " " : "", describe_cost(index, cost));
    }
    return all;
  }

  scope_cost by_clock[clock_limit] = {};

 private:
  uint32_t default_ = 0;
  bool measured_[clock_limit] = {};
  cost_meter meter_;
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
