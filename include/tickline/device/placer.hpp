// Puts a sorted batch of a device's spans on the host's clock, and on tracks.
#pragma once

#include <tickline/device/clock_fit.hpp>
#include <tickline/device/track_set.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

struct waiting_span {
  double begin_ns;  // On the device's clock.
  double end_ns;
  uint64_t flow;
  uint32_t first_slot;  // Of its name and arguments.
  uint32_t slot_count;
};

class span_placer : immovable {
 public:
  /// The host's times count from here, so that they are positive and exact in a double.
  const uint64_t origin_ns = monotonic_ns() - 86'400'000'000'000;
  fixed_text<112> name;  // It leaves room for an overlap's number.
  uint32_t site_id = 0;
  uint32_t flow_site_id = 0;
  double ns_per_tick = 0;
  double worst_error_ns = 0;

  static constexpr double error_limit_ns = 1e18;

  /// After `end` lies one more span, which begins after all others. Returns how many found no track.
  TICKLINE_DETAIL_HOT uint64_t place(const clock_fit& fit, const clock_fit::knot* knot, const waiting_span* span,
                                     const waiting_span* end, const slot* slots) noexcept {
    uint64_t lost = 0;
    uint32_t order = 0;
    const waiting_span* pointed_at = nullptr;  // The last that got an arrow.
    lift_ns_ = 0;
    while (span != end) {
      while (knot[1].at_ns <= span->begin_ns) ++knot;
      if (const waiting_span* const next = write_run(fit.ramp_after(knot), span, slots); next != span) {
        span = next;
        continue;
      }
      const bool is_part =
          pointed_at != nullptr && pointed_at->flow == span->flow && pointed_at->end_ns >= span->end_ns;
      if (span->flow != 0 && !is_part) pointed_at = span;
      lost += write_one(fit.ramp_after(knot), *span, is_part ? 0 : span->flow, ++order, slots) ? 0U : 1U;
      ++span;
    }
    tracks_.end_all();
    return lost;
  }

  void prepare() noexcept { tracks_.prepare(name); }

  /// After the device's counter has started again.
  void forget() noexcept { latest_end_ns_ = latest_host_end_ns_ = -clock_fit::unbounded; }

 private:
  /// With its type and length, either key fills a slot.
  TICKLINE_DETAIL_INLINE static void describe_error(slot (&target)[2], double error_ns) noexcept {
    const bool is_bounded = error_ns < error_limit_ns;
    static_assert(value_type::unsigned_integer == value_type{2} && value_type::boolean == value_type{3});
    copy_bytes(target, is_bounded ? "\2\16clock_error_ns" : "\3\16time_estimated", sizeof(slot));
    target[1] = {is_bounded ? static_cast<uint64_t>(static_cast<int64_t>(error_ns)) : 1, 0, 0};
  }

  [[nodiscard]] uint64_t timeline_ns(double ns) const noexcept {
    const auto whole_ns = static_cast<int64_t>(larger(0.0, smaller(ns, error_limit_ns)));
    return static_cast<uint64_t>(larger<int64_t>(static_cast<int64_t>(origin_ns) + whole_ns, 0));
  }

  TICKLINE_DETAIL_NOINLINE bool write_one(const clock_fit::ramp& ramp, const waiting_span& span, uint64_t flow,
                                          uint32_t order, const slot* slots) noexcept {
    // The clocks' error must not make spans overlap that ran one after the other.
    if (span.begin_ns >= latest_end_ns_) lift_ns_ = larger(0.0, latest_host_end_ns_ - ramp.to_host(span.begin_ns));
    const double begin_ns = ramp.to_host(span.begin_ns) + lift_ns_;
    const double end_ns = ramp.to_host(span.end_ns) + lift_ns_;
    if (span.end_ns > latest_end_ns_) {
      latest_end_ns_ = span.end_ns;
      latest_host_end_ns_ = end_ns;
    }
    const double error_ns = ramp.error_ns(span.begin_ns) + lift_ns_ + ns_per_tick + 2;
    worst_error_ns = larger(worst_error_ns, error_ns);
    slot error[2];
    describe_error(error, error_ns);
    const bool is_leaf = flow == 0 && (&span)[1].begin_ns >= span.end_ns;
    return tracks_.add({{},
                        {},
                        timeline_ns(begin_ns),
                        timeline_ns(end_ns),
                        order,
                        0,
                        flow,
                        site_id,
                        {&error[0], 2},
                        is_leaf,
                        span.flow},
                       {slots + span.first_slot, span.slot_count}, name);
  }

  /// What write_one() does, for the commonest case: spans that follow each other on the first track, up to the next
  /// knot or the end of the chunk. Returns the first that it has left.
  TICKLINE_DETAIL_HOT const waiting_span* write_run(const clock_fit::ramp ramp, const waiting_span* span,
                                                    const slot* slots) noexcept {
    double previous_end_ns = latest_host_end_ns_;
    const double first_ns = larger(ramp.to_host(span->begin_ns), previous_end_ns);
    if (span->begin_ns < latest_end_ns_ || timeline_ns(first_ns) == 0 || first_ns < 0 ||
        ramp.to_host(ramp.until_ns) > error_limit_ns / 2)
      return span;
    lane* const owner = tracks_.free_lane(timeline_ns(first_ns));
    if (owner == nullptr) return span;
    constexpr uint32_t top = outermost_top(depth_limit);
    const uint32_t meta = meta_of(site_id, record_kind::span) | top | extended_bit;
    const uint32_t flow_meta =
        meta_of(flow_site_id, record_kind::flow_in) | (top - uint32_t{sizeof(frame)}) | extended_bit;
    const uint64_t from_ns = origin_ns;
    const double rounding_ns = ns_per_tick + 2;
    slot error[2];
    describe_error(error, ramp.error_ns(span->begin_ns));
    const bool is_bounded = ramp.error_ns(span->begin_ns) < error_limit_ns;
    double worst_ns = is_bounded ? worst_error_ns : error_limit_ns;

    slot* const first = at_offset<slot>(owner, load_own(owner->cursor));
    slot* next = first;
    intptr_t room = (load_own(owner->limit) - load_own(owner->cursor)) / intptr_t{sizeof(slot)} - 2;  // For an arrow.
    uint32_t events = 0;
    double lift_ns = 0;
    for (; span->begin_ns < ramp.until_ns && span[1].begin_ns >= span->end_ns; ++span, ++events) {
      const uint32_t count = span->slot_count + 3;
      if ((room -= count) < 0) break;
      const double mapped_ns = ramp.to_host(span->begin_ns);
      const double lifted_ns = larger(mapped_ns, previous_end_ns);
      lift_ns = lifted_ns - mapped_ns;
      previous_end_ns = ramp.to_host(span->end_ns) + lift_ns;
      const uint64_t begin_ns = from_ns + static_cast<uint64_t>(static_cast<int64_t>(lifted_ns));
      if (TICKLINE_DETAIL_UNLIKELY(span->flow != 0)) {
        store_slot(*next++, begin_ns + 1, flow_meta, 2);  // Or the reader would move the span to make room.
        store_slot(*next++, span->flow, static_cast<uint32_t>(value_type::unsigned_integer), 0);
        room -= 2;
        ++events;
      }
      slot* const record = next;
      next = copy_few_slots(record + 1, {slots + span->first_slot, count - 3}) + 2;
      copy_shared(next - 2, &error[0], sizeof error);
      store_slot(*record, begin_ns, meta, count);
      store_relaxed(record[1].wide, from_ns + static_cast<uint64_t>(static_cast<int64_t>(previous_end_ns)));
      if (!is_bounded) continue;
      const double error_ns = ramp.error_ns(span->begin_ns) + lift_ns + rounding_ns;
      worst_ns = larger(worst_ns, error_ns);
      store_relaxed(next[-1].wide, static_cast<uint64_t>(static_cast<int64_t>(error_ns)));
    }
    if (events == 0) return span;
    publish_slots(*owner, first, static_cast<uint32_t>(next - first), events);
    worst_error_ns = larger(worst_error_ns, worst_ns);
    lift_ns_ = lift_ns;
    latest_end_ns_ = span[-1].end_ns;
    latest_host_end_ns_ = previous_end_ns;
    tracks_.note_leaves(timeline_ns(latest_host_end_ns_));
    return span;
  }

  track_set tracks_;
  double latest_end_ns_ = -clock_fit::unbounded;  // Of the span that ends last so far.
  double latest_host_end_ns_ = -clock_fit::unbounded;
  double lift_ns_ = 0;  // By how much that was moved to follow the one before.
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
