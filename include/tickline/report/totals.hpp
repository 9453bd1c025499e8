// The sink that adds a trace up, for a report.
#pragma once

#include <tickline/report/summary_rows.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

/// It is large: give it pages of its own.
// NOLINTNEXTLINE(cppcoreguidelines-virtual-class-destructor): nothing destroys it as an event_sink.
class totals final : public event_sink {
 public:
  TICKLINE_DETAIL_COLD totals() noexcept {
  }  // NOLINT(modernize-use-equals-default): `= default` would let `()` write every zero.

  /// False if there was no memory to begin with. Nothing else may be called then.
  [[nodiscard]] bool usable() const noexcept { return spans_.usable() && invocations_.usable(); }

  /// Forgets all that it has added up.
  TICKLINE_DETAIL_COLD void restart() noexcept {
    event_sink* const next = next_sink;
    this->~totals();
    (new (this) totals)->next_sink = next;
  }

  /// Takes over what another has added up so far.
  TICKLINE_DETAIL_COLD bool copy(const totals& source) noexcept {
    return spans_.copy(source.spans_) && invocations_.copy(source.invocations_);
  }

  [[nodiscard]] bool only_adds_up() const noexcept override { return true; }

  void begin_batch(const batch_facts& batch) noexcept override {
    spans_.sites = batch.sites;
    invocations_.read_ns = batch.read_ns;
  }

  void begin_track(const track_facts& track) noexcept override {
    on_thread_ = track.os_thread_id != 0;
    spans_.begin_track(track);
    invocations_.begin_track(track.observed_ns);
  }

  void begin_span(const event& span) noexcept override { enter(span, 0); }

  /// Each group has rows of its own. Returns the id of the span's row.
  TICKLINE_DETAIL_HOT uint32_t enter(const event& span, uint32_t group) noexcept {
    if (TICKLINE_DETAIL_UNLIKELY(spans_.has_gaps())) invocations_.leave_out(spans_.leave_out_gaps(span.begin_ns));
    spans_.group = group;
    const span_place place = spans_.enter(span, on_thread_);
    invocations_.enter(span, place);
    return place.name;
  }

  TICKLINE_DETAIL_HOT void end_span(const event& span) noexcept override {
    if (TICKLINE_DETAIL_UNLIKELY(spans_.has_gaps()) && !span.goes_on)
      invocations_.leave_out(spans_.leave_out_gaps(span.end_ns));
    spans_.leave(span, cost_of(span));
    invocations_.leave(span, spans_.continued);
    if (span.new_page) spans_.add_cost(cost_of(span).page_ps);
  }

  TICKLINE_DETAIL_HOT void add_leaves(const event* spans, size_t count) noexcept override {
    for (const event* span = spans; span != spans + count; ++span) add_leaf(*span, 0);
  }

  using event_sink::add_leaf;

  /// The same as enter() and end_span().
  TICKLINE_DETAIL_INLINE uint32_t add_leaf(const event& span, uint32_t group) noexcept {
    if (TICKLINE_DETAIL_UNLIKELY(!spans_.is_simple_leaf(span))) {
      const uint32_t row = enter(span, group);
      end_span(span);
      return row;
    }
    spans_.group = group;
    const span_place place = spans_.add_leaf(span, costs[span.clock]);
    invocations_.enter(span, place);
    invocations_.leave(span, false);
    return place.name;
  }

  void add_gap(uint64_t begin_ns, uint64_t end_ns) noexcept override { spans_.add_gap({begin_ns, end_ns}); }

  void add_mark(const event& mark) noexcept override {
    spans_.add_cost(cost_of(mark).whole_ps + (mark.new_page ? cost_of(mark).page_ps : 0));
    if (mark.kind == record_kind::counter) invocations_.add_mark(mark);
  }

  /// They wait for the last batch, when the adopted work around them has its place.
  TICKLINE_DETAIL_COLD void add_loops(const loop_total* loops, size_t count) noexcept override {
    const auto before = static_cast<uint32_t>(loops_.size());
    loops_kept_ = loops_.append(loops, count) && loops_kept_;
    for (size_t index = before; index < loops_.size(); ++index)
      loops_[index].parent += loops_[index].parent >= loop_total::first_parent ? before : 0;
  }

  void add_async_span(const link_place& begin, const link_place& end, bool unfinished,
                      const packed_arguments& /*arguments*/) noexcept override {
    spans_.add_async_span(begin.site_id, end.ns - begin.ns, unfinished);
  }

  TICKLINE_DETAIL_COLD void end_batch(const batch_facts& batch) noexcept override {
    invocations_.end_batch(batch, spans_.paths);
    if (batch.last && loops_.size() != 0) spans_.add_loops(loops_.begin(), loops_.size(), costs);
    if (batch.last) loops_.truncate(0);
    spans_.group = 0;
    facts.lost_events = batch.lost_events - batch.lost_before_clear;
    facts.notes = batch.notes;
    facts.note_count = batch.note_count;
  }

  /// After the last batch. Returns false if memory ran out.
  TICKLINE_DETAIL_COLD bool read(void (*consume)(void* context, summary_rows& made), void* context) noexcept {
    spans_.end_calls();
    summary_rows made(spans_, invocations_, facts);
    if (made.complete() && loops_kept_) consume(context, made);
    return made.complete() && loops_kept_;
  }

  [[nodiscard]] span_totals& spans() noexcept { return spans_; }
  [[nodiscard]] invocation_totals& invocations() noexcept { return invocations_; }

  report_facts facts;
  scope_cost costs[clock_limit] = {};  // What recording cost, by clock.

 private:
  /// A device's times hold none of the host's cost.
  [[nodiscard]] TICKLINE_DETAIL_INLINE const scope_cost& cost_of(const event& recorded) const noexcept {
    return on_thread_ ? costs[recorded.clock] : no_cost_;
  }

  bool on_thread_ = false;
  bool loops_kept_ = true;
  buffer<loop_total> loops_;
  scope_cost no_cost_{};
  invocation_totals invocations_;
  span_totals spans_;
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
