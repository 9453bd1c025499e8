// Fits a device's clock to the host's, from all that is known about the offset between them: readings of both clocks,
// and that work begins after its call and ends before it is reported.
//
// Each fact is a *knot*: bounds on the offset at one moment. The clocks drift slowly, so every knot narrows the others.
// The offset stays constant for as long as the bounds allow, which keeps durations as the device measured them.
//
// For each batch of work: add the facts, settle(), place() its times, and keep_latest().
#pragma once

#include <tickline/memory/buffer.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

/// What is known of an offset between the clocks.
struct clock_bounds {
  double least_ns;
  double most_ns;

  /// Takes in bounds from another moment, since which the clocks may have drifted apart by `drift_ns`. Fails, changing
  /// nothing, if the two can't both be right: the host has slept between them, say.
  bool narrow(const clock_bounds& other, double drift_ns) noexcept {
    const clock_bounds both{larger(least_ns, other.least_ns - drift_ns), smaller(most_ns, other.most_ns + drift_ns)};
    if (both.least_ns > both.most_ns) return false;
    *this = both;
    return true;
  }
};

/// Times are nanoseconds, each side's from an origin of its own. An offset is the host's time less the device's.
class clock_fit : immovable {
 public:
  static constexpr double unbounded = 1e30;  // Not infinity, which -ffast-math would break.

  /// What holds from one knot to the next.
  struct ramp {
    double until_ns;
    double slope;
    double base_ns;
    double error_growth;
    double rising_error_ns;  // At the device's time 0, as the next is.
    double falling_error_ns;

    [[nodiscard]] TICKLINE_DETAIL_INLINE double offset_ns(double device_ns) const noexcept {
      return device_ns * slope + base_ns;
    }
    [[nodiscard]] TICKLINE_DETAIL_INLINE double to_host(double device_ns) const noexcept {
      return device_ns + offset_ns(device_ns);
    }
    /// How far that may be from the truth; about `unbounded` if nothing limits it.
    [[nodiscard]] TICKLINE_DETAIL_INLINE double error_ns(double device_ns) const noexcept {
      return smaller(rising_error_ns + error_growth * device_ns, falling_error_ns - error_growth * device_ns);
    }
  };

  /// The clocks drift apart by at most `drift`, unless readings show more. settle() takes time for each kept reading.
  explicit clock_fit(double drift = 100e-6, size_t kept_readings = 256) noexcept
      : usual_drift_(drift), kept_readings_(kept_readings) {}

  /// The device's clock showed `device_ns` at some moment between two of the host's.
  void add_reading(double device_ns, double earliest_ns, double latest_ns) noexcept {
    add({{earliest_ns - device_ns, latest_ns - device_ns}, device_ns, fact::reading});
    has_readings_ = true;
  }

  /// A call and an end with about as much overhead on either side, so the middle of the bounds is the best guess. The
  /// offset is constant until the next round trip that doesn't overlap this one. Don't mix these with other facts.
  void add_round_trip(double begin_ns, double end_ns, double called_ns, double seen_ns) noexcept {
    add({{called_ns - begin_ns, seen_ns - end_ns}, begin_ns, fact::round_trip, end_ns - begin_ns});
    has_readings_ = true;
  }

  /// Work that ended at `end_ns` was found finished at `seen_ns`.
  void add_end(double end_ns, double seen_ns) noexcept { add({{-unbounded, seen_ns - end_ns}, end_ns}); }

  /// Of many calls that say much the same, only the tightest becomes a knot.
  TICKLINE_DETAIL_INLINE void add_call(double begin_ns, double called_ns) noexcept {
    const double least_ns = called_ns - begin_ns;
    if (TICKLINE_DETAIL_UNLIKELY(begin_ns > window_.until_ns || begin_ns < window_.from_ns ||
                                 least_ns > window_.alike_ns))
      return start_window({least_ns, begin_ns, begin_ns - window_ns, begin_ns + window_ns, least_ns + 10'000});
    if (least_ns <= window_.least_ns) return;
    window_.least_ns = least_ns;
    window_.at_ns = begin_ns;
  }

  [[nodiscard]] size_t knot_count() const noexcept { return knots_.size(); }
  [[nodiscard]] bool has_readings() const noexcept { return has_readings_; }

  /// Fits the clocks for the device's times from `first_ns` to `last_ns`. Fails if there is no memory.
  TICKLINE_DETAIL_NOINLINE bool settle(double first_ns, double last_ns) noexcept {
    start_window({});
    const bool has_ends = add({{-unbounded, unbounded}, first_ns}) &&
                          add({{-unbounded, unbounded}, last_ns + 1 + larger(last_ns, -last_ns) * 1e-15});
    if (!has_ends) return false;
    sort(knots_.begin(), knots_.size(), [](const knot& left, const knot& right) { return left.at_ns < right.at_ns; });
    join_round_trips();
    drift_ = find_drift();
    for (knot* next = knots_.begin() + 1; next != knots_.end(); ++next) learn(*next, next[-1]);
    for (knot* next = knots_.end() - 1; next != knots_.begin(); --next) learn(next[-1], *next);
    place_readings(first_offset());
    place_the_rest();
    for (knot* next = knots_.begin(); next != knots_.end(); ++next)
      finish(*next, next + 1 != knots_.end() ? next[1] : *next);
    return true;
  }

  /// The ramp for a time that settle() has just covered.
  [[nodiscard]] ramp place(double device_ns) const noexcept {
    const knot* own = knots_.begin();
    for (size_t count = knots_.size() - 1; count > 1; count -= count / 2) {
      if (own[count / 2].at_ns <= device_ns) own += count / 2;
    }
    const double growth = 2 * drift_;
    const double own_step_ns = own->kind == fact::round_trip ? 0 : own->step_ns;  // It comes after the round trip.
    return {own[1].at_ns,
            own->slope,
            own->offset_ns - own->slope * own->at_ns,
            growth,
            own_step_ns + own->error_ns - growth * own->at_ns,
            own->step_ns + own[1].error_ns + growth * own[1].at_ns};
  }

  /// Times up to `last_ns` have been placed. Later ones need only the knot that ends these, and the latest readings.
  void keep_latest(double last_ns) noexcept {
    size_t readings = 0;
    for (const knot& each : knots_) readings += each.at_ns <= last_ns && each.has_both_bounds() ? 1U : 0U;
    size_t kept = 0;
    for (const knot& each : knots_) {
      const bool is_needed = each.has_both_bounds()
                                 ? each.at_ns > last_ns || readings-- <= kept_readings_
                                 : each.at_ns > last_ns && (kept == 0 || knots_[kept - 1].kind != fact::round_trip);
      if (is_needed) knots_[kept++] = each;
    }
    knots_.truncate(kept);
    if (kept != 0) offset_ns_ = knots_[kept - 1].offset_ns;
    keeps_offset_ = has_readings_;
    placed_ns_ = last_ns;
  }

  /// After the device's counter has started again.
  void forget() noexcept {
    knots_.truncate(0);
    window_ = {};
    has_readings_ = keeps_offset_ = false;
  }

 private:
  static constexpr double rate_tolerance = 0.02;  // Some drivers round their counter's period.
  static constexpr double window_ns = 4e6;

  enum class fact : uint8_t { bound, reading, round_trip };

  struct knot : clock_bounds {
    double at_ns;
    fact kind = fact::bound;
    double length_ns = 0;  // For how long a round trip's bounds hold.
    double offset_ns = 0;
    double slope = 0;    // Of the offset, up to the next knot.
    double step_ns = 0;  // By how much it jumps instead, at some moment before the next knot.
    double error_ns = 0;

    [[nodiscard]] bool has_both_bounds() const noexcept { return kind != fact::bound; }
    [[nodiscard]] double end_ns() const noexcept { return at_ns + length_ns; }
  };

  struct window {
    double least_ns = 0;
    double at_ns = 0;
    double from_ns = unbounded;  // So it is empty.
    double until_ns = 0;
    double alike_ns = 0;  // A tighter bound than this may mean that the counter has stood still.
  };

  static double clamped(double offset_ns, const clock_bounds& bounds) noexcept {
    return larger(bounds.least_ns, smaller(offset_ns, bounds.most_ns));
  }

  /// No work starts at the very moment of its call, and an arrow must not point backwards.
  static double soon_after_call(const clock_bounds& bounds) noexcept {
    return bounds.least_ns + smaller(2000.0, (bounds.most_ns - bounds.least_ns) / 2);
  }

  bool add(const knot& added) noexcept { return knots_.append(&added, 1); }

  TICKLINE_DETAIL_NOINLINE void start_window(const window& next) noexcept {
    if (window_.from_ns < unbounded) add({{window_.least_ns, unbounded}, window_.at_ns});
    window_ = next;
  }

  /// Round trips that overlap share one offset, unless they contradict each other.
  void join_round_trips() noexcept {
    knot* last = knots_.begin();
    for (const knot* next = last + 1; next != knots_.end(); ++next) {
      if (last->kind == fact::round_trip && next->kind == fact::round_trip && next->at_ns <= last->end_ns() &&
          last->narrow(*next, 0)) {
        last->length_ns = larger(last->end_ns(), next->end_ns()) - last->at_ns;
      } else {
        *++last = *next;
      }
    }
    knots_.truncate(static_cast<size_t>(last + 1 - knots_.begin()));
  }

  /// Readings may show that the stated rate is further off than usual.
  [[nodiscard]] double find_drift() const noexcept {
    double drift = usual_drift_;
    const knot* earlier = nullptr;
    for (const knot& each : knots_) {
      if (each.kind != fact::reading) continue;
      if (earlier != nullptr && each.at_ns > earlier->at_ns) {
        const double apart_ns = larger(each.least_ns - earlier->most_ns, earlier->least_ns - each.most_ns);
        const double shown = apart_ns / (each.at_ns - earlier->at_ns);
        if (shown <= rate_tolerance) drift = larger(drift, 2 * shown);
      }
      earlier = &each;
    }
    return drift;
  }

  void learn(knot& learner, const knot& other) const noexcept {
    learner.narrow(other, drift_ * (larger(learner.end_ns(), other.end_ns()) - smaller(learner.at_ns, other.at_ns)));
  }

  /// Without readings it is the least, since work starts soon after its call but may be reported much later.
  [[nodiscard]] double first_offset() const noexcept {
    if (keeps_offset_) return offset_ns_;
    clock_bounds common{-unbounded, unbounded};
    for (const knot& each : knots_) {
      if ((each.has_both_bounds() || !has_readings_) && !common.narrow(each, 0)) break;
    }
    if (has_readings_) return (common.least_ns + common.most_ns) / 2;
    return common.least_ns > -unbounded / 2 ? soon_after_call(common) : common.most_ns;
  }

  void place_readings(double offset_ns) noexcept {
    const double kept_offset_ns = offset_ns_ = offset_ns;
    bool is_first = true;
    for (knot& each : knots_) {
      if (!each.has_both_bounds()) continue;
      if (each.kind == fact::round_trip) {
        // A span that began in an earlier batch keeps its length if the offset can stay.
        const bool stays = keeps_offset_ && each.at_ns <= placed_ns_ && each.least_ns <= kept_offset_ns &&
                           kept_offset_ns <= each.most_ns;
        offset_ns = stays ? kept_offset_ns : (each.least_ns + each.most_ns) / 2;
      }
      each.offset_ns = offset_ns = clamped(offset_ns, each);
      if (is_first) offset_ns_ = offset_ns;
      is_first = false;
    }
  }

  /// Between two readings they lie on the line that joins those, as far as their own bounds allow.
  void place_the_rest() noexcept {
    const knot* reading = knots_.begin();  // The next.
    const knot* before = nullptr;
    bool follows_reading = false;
    for (knot& each : knots_) {
      while (reading != knots_.end() && (reading < &each || !reading->has_both_bounds())) ++reading;
      if (!each.has_both_bounds()) {
        double wanted_ns = before != nullptr ? before->offset_ns : offset_ns_;
        const double gap_ns = before != nullptr ? each.at_ns - before->at_ns : 0;
        if (follows_reading && reading != knots_.end() && gap_ns > 0)
          wanted_ns += (reading->offset_ns - wanted_ns) * gap_ns / (reading->at_ns - before->at_ns);
        each.offset_ns = wanted_ns < each.least_ns ? soon_after_call(each) : smaller(wanted_ns, each.most_ns);
        // A span that is reported before it can have ended doesn't overrule a reading. Its error shows the difference.
        if (has_readings_) each.offset_ns = larger(each.offset_ns, wanted_ns - steepest() * gap_ns);
      }
      follows_reading = follows_reading || each.has_both_bounds();
      before = &each;
    }
  }

  [[nodiscard]] double steepest() const noexcept { return larger(5 * usual_drift_, drift_); }

  /// A steeper change is a step, as when the device's counter has stood still, and stretches no span.
  void finish(knot& own, const knot& next) const noexcept {
    const double change_ns = next.offset_ns - own.offset_ns;
    const double gap_ns = next.at_ns - own.at_ns;
    const bool is_step = own.kind == fact::round_trip || larger(change_ns, -change_ns) >= steepest() * gap_ns;
    own.slope = is_step ? 0 : change_ns / gap_ns;
    own.step_ns = is_step ? larger(change_ns, -change_ns) : 0;
    own.error_ns = larger(own.offset_ns - own.least_ns, own.most_ns - own.offset_ns) + drift_ * own.length_ns;
  }

  double usual_drift_;
  size_t kept_readings_;
  buffer<knot> knots_;
  window window_;
  double drift_ = 0;
  double offset_ns_ = 0;
  double placed_ns_ = 0;
  bool has_readings_ = false;
  bool keeps_offset_ = false;
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
