// Ties each clock that a site uses to the timeline. Calibration needs no sleep: one reading is taken at a clock's first
// use and another when the trace is written, and every event lies between the two.
//
// The OS clock stands still while the machine is suspended, and a counter may run on. Nothing tells which events came
// before that, so the timeline keeps to the default clock, and is ahead of the OS clock from then on.
#pragma once

#include <tickline/clock/default.hpp>
#include <tickline/clock/kernel_verdict.hpp>
#include <tickline/clock/tick_scale.hpp>
#include <tickline/host/notes.hpp>
#include <tickline/host/process.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

/// Less than this is the error of reading two clocks in turn.
constexpr int64_t shortest_suspend_ns = 1'000'000;

struct clock_reading {
  uint64_t ticks = 0;
  uint64_t ns = 0;
  int64_t suspended_ns = 0;
};

/// The narrowest of a few readings, since any one may be interrupted.
TICKLINE_DETAIL_COLD inline clock_reading read_clock(const clock_source& source) noexcept {
  clock_reading best;
  uint64_t best_width_ns = UINT64_MAX;
  for (int attempt = source.ticks_per_second != 0 ? 1 : 5; attempt > 0; --attempt) {
    const uint64_t outer_ns = monotonic_ns();
    const uint64_t with_suspends_ns = monotonic_with_suspends_ns();
    const uint64_t before_ns = monotonic_ns();
    const uint64_t ticks = source.now();
    const uint64_t after_ns = monotonic_ns();
    if (after_ns - outer_ns >= best_width_ns) continue;
    best = {ticks, before_ns + (after_ns - before_ns) / 2, static_cast<int64_t>(with_suspends_ns - before_ns)};
    best_width_ns = after_ns - outer_ns;
  }
  return best;
}

/// Even in a module that was loaded too late to trust it.
TICKLINE_DETAIL_LOCAL inline uint64_t read_native_counter() noexcept {
  const split_ticks ticks = clock_traits<default_clock>::fast_now();
  return join_halves(ticks.high, ticks.low);
}

/// Finds how much of a suspend the counter has counted, from its rate now. Returns a later reading.
TICKLINE_DETAIL_COLD inline clock_reading bridge_suspend(image_header& image, clock_pairs& pairs, clock_entry& entry,
                                                         const clock_source& source, clock_reading woken) noexcept {
  sleep_us(10'000);
  const clock_reading later = read_clock(source);
  const int64_t slept_ns = later.suspended_ns - entry.suspended_ns;
  const uint64_t ticks = later.ticks - pairs.latest.ticks;
  int64_t counted_ns = slept_ns;
  if (ticks >> 63U != 0) {
    counted_ns = INT64_MIN / 2;
  } else if (later.suspended_ns - woken.suspended_ns < shortest_suspend_ns) {
    const uint64_t by_ticks_ns =
        tick_scale::through({woken.ticks, woken.ns}, {later.ticks, later.ns}).duration_ns(ticks);
    counted_ns = static_cast<int64_t>(by_ticks_ns - (later.ns + entry.ahead_ns - pairs.latest.ns));
    // It has most likely counted all or nothing, which the OS knows better than so brief a measurement.
    const int64_t nearest_ns = counted_ns > slept_ns / 2 ? slept_ns : 0;
    const auto error_ns = static_cast<int64_t>(by_ticks_ns / 1000);
    if (counted_ns >= nearest_ns - error_ns && counted_ns <= nearest_ns + error_ns) counted_ns = nearest_ns;
  }
  entry.suspended_ns = later.suspended_ns;
  if (counted_ns >= 0) {
    entry.ahead_ns += static_cast<uint64_t>(counted_ns);
  } else {
    pairs.first = {woken.ticks, woken.ns + entry.ahead_ns};
    set_note(image, "clock reset",
             "a counter started again during a suspend; earlier events are misplaced, and may displace later ones");
  }
  return later;
}

/// With the process's lock. Every module can read the native clock, so it doesn't depend on the one that used it first.
TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_COLD inline clock_anchor update_anchor(process_state& process,
                                                                             uint32_t index) noexcept {
  image_header& image = *process.image;
  clock_pairs& pairs = image.clocks[index];
  clock_entry& entry = process.clocks[index];
  if (index == os_clock_index) {
    const uint64_t now_ns = monotonic_ns();
    set_latest(pairs, {now_ns, now_ns + entry.ahead_ns});
    return pairs.latest;
  }
  const bool is_native = index == native_clock_index;
  const clock_source source = {is_native ? &read_native_counter : entry.source.now, pairs.ticks_per_second, {}};
  if (pairs.first.ns == 0 || source.now == nullptr) return pairs.latest;
  clock_reading now = read_clock(source);
  if (source.ticks_per_second == 0 && now.suspended_ns - entry.suspended_ns >= shortest_suspend_ns) {
    now = bridge_suspend(image, pairs, entry, source, now);
  }
  now.ns += entry.ahead_ns;
  uint64_t& timeline_ahead_ns = process.clocks[os_clock_index].ahead_ns;
  if (is_native && entry.ahead_ns != timeline_ahead_ns) {
    timeline_ahead_ns = entry.ahead_ns;
    update_anchor(process, os_clock_index);
    set_note(image, "suspend",
             fixed_text<191>().append("the timeline includes ", entry.ahead_ns / 1'000'000,
                                      " ms in which the machine was suspended; GPU and DSP tracks and other clocks' "
                                      "spans may be displaced by that much"));
  }
  // Not at every call: a program may switch tracing on and off often.
  if (is_native && now.ns - pairs.latest.ns >= 10'000'000 && kernel_rejects_counter()) {
    set_note(image, "clock unstable", "the kernel has rejected the counter during the run, so times may be wrong");
  }
  set_latest(pairs, {now.ticks, now.ns});
  return pairs.latest;
}

/// With the process's lock. Nothing reads a clock when the process is killed, so a ring file's pairs must do at any
/// moment.
TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_COLD inline void renew_pairs(process_state& process, uint32_t index) noexcept {
  if (process.ring_file.header == nullptr) return;
  constexpr uint64_t baseline_ns = 2'000'000;  // A reading is good to about 50 ns.
  const clock_pairs& pairs = process.image->clocks[index];
  const uint64_t since_ns = update_anchor(process, index).ns - pairs.first.ns;
  const bool follower_reads_it = index == native_clock_index && process.ring_file.header->is_followed != 0;
  if (pairs.first.ns != 0 && pairs.ticks_per_second == 0 && since_ns < baseline_ns && !follower_reads_it) {
    sleep_us(static_cast<uint32_t>((baseline_ns - since_ns) / 1000));
    update_anchor(process, index);
  }
  update_anchor(process, os_clock_index);
}

/// With the process's lock. Returns clock_limit when the table is full.
TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_COLD inline uint32_t find_clock(process_state& process,
                                                                      const clock_source& source) noexcept {
  if (source.origin == clock_origin::os || source.origin == clock_origin::os_instead) return os_clock_index;
  image_header& image = *process.image;
  uint32_t index = native_clock_index;
  if (source.origin == clock_origin::user) {
    ++index;
    while (index < image.clock_count && process.clocks[index].source.now != source.now) ++index;
    if (index == clock_limit) return index;
  }
  if (image.clocks[index].first.ns == 0) {
    update_anchor(process, native_clock_index);
    const uint64_t ahead_ns = process.clocks[os_clock_index].ahead_ns;
    const clock_reading now = read_clock(source);
    const clock_anchor anchor{now.ticks, now.ns + ahead_ns};
    process.clocks[index] = {source, &this_module, 0, now.suspended_ns, ahead_ns};
    image.clocks[index] = {source.ticks_per_second, anchor, anchor, anchor};
    image.clock_count = larger(image.clock_count, index + 1);
  }
  return index;
}

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
