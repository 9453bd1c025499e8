#include "time_filters.hpp"

#include "placement.hpp"
#include "sampling/activity.hpp"
#include "saved/saved_arguments.hpp"

namespace tickline::command {
namespace {

class moving_sink final : public sink_filter {
 public:
  moving_sink(event_sink& next, const timeline& start, uint64_t shift_ns, const std::vector<trace_note>& clock_notes)
      : sink_filter(next), start_(start), shift_ns_(shift_ns), clock_notes_(clock_notes) {}

  void begin_batch(const batch_facts& batch) noexcept override { sink_filter::begin_batch(moved_batch(batch)); }
  void end_batch(const batch_facts& batch) noexcept override { sink_filter::end_batch(moved_batch(batch)); }

  void begin_track(const track_facts& track) noexcept override {
    track_ = track;
    if (track.observed_ns != 0) track_.observed_ns = moved(track.observed_ns);
    sink_filter::begin_track(track_);
  }

  void add_loss(uint64_t events, uint64_t ns, bool on_track) noexcept override {
    sink_filter::add_loss(events, moved(ns), on_track);
  }
  void add_gap(uint64_t begin_ns, uint64_t end_ns) noexcept override {
    sink_filter::add_gap(moved(begin_ns), moved(end_ns));
  }

  void add_async_span(const link_place& begin, const link_place& end, bool unfinished,
                      const packed_arguments& arguments) noexcept override {
    std::pair ends(begin, end);
    filter_arrow(ends.first, ends.second);
    sink_filter::add_async_span(ends.first, ends.second, unfinished, arguments);
  }

 private:
  /// Only a time before the input's first event can come to lie before the origin, such as that of a loss.
  [[nodiscard]] uint64_t moved(uint64_t ns) const noexcept {
    return static_cast<uint64_t>(larger(static_cast<int64_t>(ns + shift_ns_), static_cast<int64_t>(start_.origin_ns)));
  }

  const event* filter_event(const event& given) noexcept override {
    changed_ = given;
    changed_.begin_ns = moved(given.begin_ns);
    changed_.end_ns = moved(given.end_ns);
    changed_.drawn_begin_ns = moved(given.drawn_begin_ns);
    changed_.drawn_end_ns = moved(given.drawn_end_ns);
    return &changed_;
  }

  bool filter_arrow(link_place& from, link_place& to) noexcept override {
    for (link_place* end : {&from, &to}) {
      end->ns = moved(end->ns);
      end->host_begin_ns = moved(end->host_begin_ns);
    }
    return true;
  }

  batch_facts moved_batch(batch_facts batch) {
    batch.origin_ns = start_.origin_ns;
    batch.boot_ahead_ns = start_.boot_ahead_ns;
    batch.read_ns = moved(batch.read_ns);
    if (batch.cleared_ns != 0) batch.cleared_ns = moved(batch.cleared_ns);
    notes_ = clock_notes_;
    std::copy_if(batch.notes, batch.notes + batch.note_count, std::back_inserter(notes_), [&](const trace_note& note) {
      return !is_clock_note(note) && !find_note(clock_notes_.data(), clock_notes_.size(), text_in(note.key));
    });
    batch.notes = notes_.data();
    batch.note_count = notes_.size();
    return batch;
  }

  const timeline& start_;
  const uint64_t shift_ns_;  // It wraps below zero.
  const std::vector<trace_note>& clock_notes_;
  std::vector<trace_note> notes_;
  track_facts track_;
};

class window_sink final : public sink_filter {
 public:
  window_sink(event_sink& next, uint64_t from_ns, uint64_t to_ns) noexcept
      : sink_filter(next), from_ns_(from_ns), to_ns_(to_ns) {}

  void begin_batch(const batch_facts& batch) noexcept override { sink_filter::begin_batch(cut_batch(batch)); }
  void end_batch(const batch_facts& batch) noexcept override { sink_filter::end_batch(cut_batch(batch)); }
  void add_loops(const loop_total* /*totals*/, size_t /*count*/) noexcept override {}

  /// A loss is marked where the track goes on, and may be of any events before that.
  void add_loss(uint64_t events, uint64_t ns, bool on_track) noexcept override {
    sink_filter::add_loss(events, within(ns), on_track);
  }
  void add_gap(uint64_t begin_ns, uint64_t end_ns) noexcept override {
    if (within(begin_ns) != within(end_ns)) sink_filter::add_gap(within(begin_ns), within(end_ns));
  }

  void add_async_span(const link_place& begin, const link_place& end, bool unfinished,
                      const packed_arguments& arguments) noexcept override {
    if (begin.ns >= to_ns_ || (end.ns <= from_ns_ && begin.ns < from_ns_)) return;
    std::pair ends(begin, end);
    ends.first.ns = within(begin.ns);
    ends.second.ns = within(end.ns);
    sink_filter::add_async_span(ends.first, ends.second, unfinished && end.ns <= to_ns_, arguments);
  }

 private:
  [[nodiscard]] uint64_t within(uint64_t ns) const noexcept { return std::clamp(ns, from_ns_, to_ns_); }

  [[nodiscard]] batch_facts cut_batch(batch_facts batch) const noexcept {
    batch.read_ns = within(batch.read_ns);
    return batch;
  }

  const event* filter_event(const event& given) noexcept override {
    // Each level is drawn one gap further in, so that spans which are cut together still nest.
    const uint64_t margin_ns = gap_ns_ * given.depth;
    const uint64_t first_ns = from_ns_ + margin_ns;
    const uint64_t last_ns = to_ns_ - smaller(to_ns_, margin_ns);
    if (given.drawn_begin_ns >= last_ns || first_ns >= last_ns) return nullptr;
    if (given.drawn_end_ns <= first_ns && given.drawn_begin_ns < first_ns) return nullptr;
    if (given.drawn_begin_ns >= first_ns && given.drawn_end_ns <= last_ns) return &given;
    changed_ = given;
    changed_.drawn_begin_ns = larger(given.drawn_begin_ns, first_ns);
    changed_.drawn_end_ns = smaller(given.drawn_end_ns, last_ns);
    changed_.begin_ns = within(given.begin_ns);
    changed_.end_ns = within(given.end_ns);
    changed_.unfinished = given.goes_on || (given.unfinished && given.end_ns <= to_ns_);
    if (is_pass(given.kind)) changed_.kind = is_hidden(given.kind) ? record_kind::hidden_span : record_kind::span;
    arguments_.clear();
    arguments_.add_each(given.arguments, [](const argument& next) {
      return next.type != value_type::metric && next.type != value_type::missing_metric;
    });
    changed_.arguments = {arguments_.bytes(), {}};
    return &changed_;
  }

  bool filter_arrow(link_place& from, link_place& to) noexcept override {
    for (link_place* end : {&from, &to}) {
      // Nearer to an edge, its span may have been left out.
      const uint64_t margin_ns = gap_ns_ * depth_limit;
      const bool is_host_cut = end->host_begin_ns < from_ns_;
      if (end->ns + margin_ns >= to_ns_ || (is_host_cut && end->ns <= from_ns_ + margin_ns)) return false;
      if (is_host_cut) *end = {end->id, end->ns, end->ns, 0, end->track, false};
    }
    return from.host_begin_ns <= to.ns;
  }

  const uint64_t from_ns_;
  const uint64_t to_ns_;
  const uint64_t gap_ns_ = gap_ns();
  saved_arguments arguments_;
};

}  // namespace

process_facts moved_trace::filter_facts(const process_facts& process) const {
  process_facts moved = process;
  moved.start = start_;
  return moved;
}

std::unique_ptr<sink_filter> moved_trace::make_filter(event_sink& next, const filtered_process& process) {
  const uint64_t shift_ns =
      start_.origin_ns + static_cast<uint64_t>(origin_ns_) - own_start_.origin_for(process.facts.start);
  return std::make_unique<moving_sink>(next, start_, shift_ns, clock_notes_);
}

void trace_window::add_activity(const std::shared_ptr<const activity>& added) {
  next_.add_activity(added->between(start_.origin_ns + from_ns_, start_.origin_ns + to_ns_));
}

time_range trace_window::wanted_times(const process_facts& process) const {
  const auto origin_ns = static_cast<int64_t>(start_.origin_for(process.start));
  const auto on_own_clock = [&](uint64_t ns) {
    return static_cast<uint64_t>(larger(origin_ns + static_cast<int64_t>(ns), int64_t{0}));
  };
  return {on_own_clock(from_ns_), on_own_clock(to_ns_)};
}

std::unique_ptr<sink_filter> trace_window::make_filter(event_sink& next, const filtered_process& process) {
  const time_range window = wanted_times(process.facts);
  return std::make_unique<window_sink>(next, window.begin_ns, window.end_ns);
}

}  // namespace tickline::command
