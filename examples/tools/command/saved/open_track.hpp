// Makes spans of the begins and ends that a protobuf trace has on one track.
#pragma once

#include "saved_process.hpp"

namespace tickline::command {

class open_track {
 public:
  open_track(saved_process& process, saved_track& saved, bool& is_corrupt) noexcept
      : track(saved), process_(process), events_(saved.events), is_corrupt_(is_corrupt) {
    saved.event_placing = placing::by_step;
  }

  void begin(const saved_event& span) {
    end_paused();
    latest_ns_ = larger(latest_ns_, span.begin_ns);
    if (events_.depth() < depth_limit) {
      events_.begin(span);
    } else {
      ++too_deep_;
      is_corrupt_ = true;
    }
  }

  void add_leaf(saved_event& span) {
    end_paused();
    is_corrupt_ = is_corrupt_ || events_.depth() == depth_limit;
    if (events_.depth() == depth_limit) return;
    process_.note_times(span);
    latest_ns_ = larger(latest_ns_, span.end_ns);
    events_.add_leaf(span);
  }

  /// The span that a drawn end belongs to, to be completed before end(). Null if it was left out, or there is none.
  step_counter::open_span* find_ending() {
    if (too_deep_ != 0) {
      --too_deep_;
      return nullptr;
    }
    end_paused();
    while (events_.depth() != 0 && is_hidden(events_.top().event.kind)) end_unfinished();
    is_corrupt_ = is_corrupt_ || events_.depth() == 0;
    return events_.depth() != 0 ? &events_.top() : nullptr;
  }

  void end() {
    process_.note_times(events_.top().event);
    latest_ns_ = larger(latest_ns_, events_.top().event.end_ns);
    events_.end();
  }

  void add_mark(const saved_event& mark) {
    end_paused();
    process_.note_times(mark);
    latest_ns_ = larger(latest_ns_, mark.begin_ns);
    events_.add_mark(mark);
  }

  void add_hidden(const saved_event& hidden) {
    if (is_mark(hidden.kind)) return add_mark(hidden);
    for (size_t depth = 0; depth < events_.depth(); ++depth) {
      step_counter::open_span& carried = events_.at(depth);
      if (!carried.is_paused || carried.event.site_id != hidden.site_id || carried.event.begin_ns != hidden.begin_ns)
        continue;
      const uint64_t first = carried.event.first;
      carried.event = hidden;
      carried.event.first = first;
      carried.is_paused = false;
      return;
    }
    begin(hidden);
  }

  /// The end of a hidden span, or the word that the innermost span has cost a new page.
  void take_hidden_end(bool is_new_page, bool goes_on) {
    if (!goes_on) end_paused();
    if (too_deep_ != 0) {
      too_deep_ -= is_new_page ? 0 : 1;
    } else if (events_.depth() != 0 && is_new_page) {
      events_.top().event.new_page = true;
    } else if (goes_on) {
      pause_hidden();
    } else if (events_.depth() != 0 && is_hidden(events_.top().event.kind)) {
      end();
    }
  }

  /// Spans that are open end where the track does.
  void finish(bool is_whole) {
    if (is_whole) end_paused();
    while (events_.depth() != 0) end_unfinished();
  }

  saved_track& track;

 private:
  /// A stream's batch ends inside the hidden spans that are open. The next tells again of those that go on.
  void pause_hidden() {
    for (size_t depth = 0; depth < events_.depth(); ++depth)
      events_.at(depth).is_paused = is_hidden(events_.at(depth).event.kind);
  }

  /// The others have left no record, as a pass does in which nothing happens.
  void end_paused() {
    while (events_.depth() != 0 && events_.top().is_paused) {
      saved_event& span = events_.top().event;
      span.unfinished = false;
      span.first == events_.step() ? events_.drop() : end();
    }
  }

  void end_unfinished() {
    saved_event& span = events_.top().event;
    span.end_ns = larger(span.begin_ns, latest_ns_);
    span.end_shift_ns = 0;
    span.unfinished = true;
    end();
  }

  saved_process& process_;
  step_counter events_;
  bool& is_corrupt_;
  uint64_t latest_ns_ = 0;
  size_t too_deep_ = 0;  // Spans that have begun and are left out.
};

}  // namespace tickline::command
