// Puts a sorted batch of a device's spans on the host's clock, and on tracks.
#pragma once

#include <tickline/device/clock_fit.hpp>
#include <tickline/device/track_set.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

/// A span that has been reported, and waits for its place.
struct waiting_span {
  double begin_ns;  // On the device's clock.
  double end_ns;
  uint64_t flow;         // Identifies the host's call that caused it; 0 for none.
  slot_range arguments;  // As pack_span() makes them.
  frame* preview;        // Null, or where a reader finds the span if the process is killed before it is placed.
};

class span_placer : immovable {
 public:
  /// A larger error means that nothing limits it.
  static constexpr double error_limit_ns = 1e18;

  /// `resolution_ns` is the length of one of the device's ticks.
  span_placer(text name, uint32_t site_id, double resolution_ns) noexcept
      : tracks_(name), site_id_(site_id), rounding_ns_(resolution_ns + 2) {}

  /// A time of the OS's clock, as the clock_fit must be given it.
  [[nodiscard]] TICKLINE_DETAIL_INLINE double host_ns(uint64_t os_ns) const noexcept {
    return static_cast<double>(static_cast<int64_t>(os_ns - origin_ns_));
  }

  /// `fit` has been settled for these spans. Returns how many of them found no track.
  TICKLINE_DETAIL_HOT uint64_t place(const clock_fit& fit, const waiting_span* first,
                                     const waiting_span* end) noexcept {
    uint64_t lost = 0;
    clock_fit::ramp ramp = fit.place(first->begin_ns);
    const waiting_span* pointed_at = nullptr;  // The last span that got an arrow.
    lift_ns_ = 0;
    for (const waiting_span* span = first; span != end; ++span) {
      if (TICKLINE_DETAIL_UNLIKELY(span->begin_ns >= ramp.until_ns)) ramp = fit.place(span->begin_ns);
      track_place place = place_in_time(*span, ramp);
      place.depth = static_cast<uint32_t>(span - first);  // So it may nest in any earlier one.
      place.is_leaf = span + 1 == end || span[1].begin_ns >= span->end_ns;
      place.family = span->flow;
      // Of a call's spans, only the outermost get its arrow.
      if (span->flow != 0 &&
          (pointed_at == nullptr || pointed_at->flow != span->flow || pointed_at->end_ns < span->end_ns)) {
        place.flow = span->flow;
        pointed_at = span;
      }
      basic_argument_list<4> error;
      describe_error(error, ramp.error_ns(span->begin_ns) + lift_ns_ + rounding_ns_);
      lost += tracks_.add_packed(place, site_id_, span->arguments, error.packed()) ? 0U : 1U;
      if (span->preview != nullptr) withdraw_finished_span(*span->preview);
    }
    tracks_.end_all();
    if (previews_) previews_->discard_open();
    preview_offset_ns_ = clock_fit::unbounded;
    return lost;
  }

  /// Shows the span at a rough place until it is placed. The offset from its clock to the host's lies in `offset`.
  /// Fails if too many spans wait.
  TICKLINE_DETAIL_NOINLINE bool preview(waiting_span& span, const clock_bounds& offset) noexcept {
    if (!previews_) {
      const caller_protection protection;
      const text track_name = name();
      previews_.create(track_name);
    }
    if (!previews_ || !previews_->usable()) return true;
    // Work starts soon after its call, and one offset for the whole batch keeps its spans apart.
    if (preview_offset_ns_ > offset.most_ns)
      preview_offset_ns_ = offset.least_ns > -error_limit_ns ? offset.least_ns : offset.most_ns;
    preview_offset_ns_ = larger(preview_offset_ns_, offset.least_ns);
    basic_argument_list<4> doubt;
    doubt.add("time_estimated", true);
    span.preview = stack_finished_span(*previews_->recorder(), site_id_, os_ns(span.begin_ns + preview_offset_ns_),
                                       os_ns(span.end_ns + preview_offset_ns_), span.arguments, doubt.packed());
    return span.preview != nullptr;
  }

  void prepare() noexcept { tracks_.prepare(); }

  /// After the device's counter has started again.
  void forget() noexcept { latest_end_ = {}; }

  [[nodiscard]] text name() const noexcept { return tracks_.name(); }
  [[nodiscard]] double worst_error_ns() const noexcept { return worst_error_ns_; }

 private:
  /// One moment on both clocks.
  struct moment {
    double device_ns = -clock_fit::unbounded;
    double host_ns = -clock_fit::unbounded;
  };

  /// The clocks' error must not make spans overlap that ran one after the other, so such a span is lifted to follow
  /// the one before, and the spans inside it by as much.
  TICKLINE_DETAIL_INLINE track_place place_in_time(const waiting_span& span, const clock_fit::ramp& ramp) noexcept {
    const double begin_ns = ramp.to_host(span.begin_ns);
    if (span.begin_ns >= latest_end_.device_ns) lift_ns_ = larger(0.0, latest_end_.host_ns - begin_ns);
    const double end_ns = ramp.to_host(span.end_ns) + lift_ns_;
    if (span.end_ns > latest_end_.device_ns) latest_end_ = {span.end_ns, end_ns};
    return {os_ns(begin_ns + lift_ns_), os_ns(end_ns), 0};
  }

  TICKLINE_DETAIL_INLINE void describe_error(basic_argument_list<4>& arguments, double error_ns) noexcept {
    worst_error_ns_ = larger(worst_error_ns_, error_ns);
    if (error_ns < error_limit_ns) {
      arguments.add("clock_error_ns", static_cast<int64_t>(error_ns));
    } else {
      arguments.add("time_estimated", true);
    }
  }

  [[nodiscard]] TICKLINE_DETAIL_INLINE uint64_t os_ns(double host_ns) const noexcept {
    return origin_ns_ + static_cast<uint64_t>(static_cast<int64_t>(larger(0.0, smaller(host_ns, error_limit_ns))));
  }

  // The host's times count from a day ago at most, so that they are positive and exact in a double.
  static constexpr uint64_t day_ns = 86'400'000'000'000;
  uint64_t origin_ns_ = larger(monotonic_ns(), day_ns) - day_ns;
  track_set tracks_;
  uint32_t site_id_;
  double rounding_ns_;
  double worst_error_ns_ = 0;
  moment latest_end_;  // Of the span that ends last so far.
  double lift_ns_ = 0;
  paged<track_writer> previews_{nullptr};
  double preview_offset_ns_ = clock_fit::unbounded;
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
