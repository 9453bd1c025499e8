// Makes a track whose events have only times into one whose spans nest.
#pragma once

#include "saved_process.hpp"

namespace tickline::command {

/// Makes spans of the begins and ends that stand apart. Returns how many ends had no begin.
inline uint64_t pair_halves(saved_track& track, uint64_t latest_ns) {
  argument_list cut;
  cut.add(arguments_cut_key, true);
  const text cut_mark = bytes_of(cut.packed(), lead_bytes);
  std::vector<counted_track::open_span> open;
  const auto close = [&](uint64_t ns, text more_arguments) {
    saved_event& span = open.back().event;
    std::string& arguments = open.back().arguments;
    if (arguments.size() + more_arguments.size <= saved_event::argument_limit / 2) {
      arguments.append(view_of(more_arguments));
    } else if (more_arguments.size != 0 && arguments.size() + cut_mark.size <= saved_event::argument_limit) {
      arguments.append(view_of(cut_mark));
    }
    span.arguments = arguments;
    span.last = span.end_ns = ns;
    track.events.add(span);
    open.pop_back();
  };
  uint64_t strays = 0;
  for (event_cursor cursor(track.events); const saved_event* const next = cursor.current(); cursor.advance()) {
    if (next->kind == end_only) {
      open.empty() ? void(++strays) : close(next->first, next->arguments);
    } else if (next->kind == begin_only) {
      if (open.size() == size_t{16} * depth_limit) {
        open.back().event.unfinished = true;
        close(latest_ns, {});
      }
      saved_event span = *next;
      span.kind = record_kind::span;
      span.rank = low_half(open.size());
      open.push_back({span, std::string(view_of(next->arguments))});
      if (span.unfinished) close(latest_ns, {});
    } else {
      track.events.add(*next);
    }
  }
  while (!open.empty()) {
    open.back().event.unfinished = true;
    close(latest_ns, {});
  }
  return strays;
}

/// The further tracks that a track's spans go to when they don't nest.
class overflow_tracks {
 public:
  overflow_tracks(saved_process& process, const saved_track& first) noexcept : process_(process), first_(first) {}

  void add(const saved_event& span) {
    if (!by_end_.empty() && (by_end_.begin()->first <= span.begin_ns || by_end_.size() == track_limit)) {
      auto free = by_end_.extract(by_end_.begin());
      free.key() = span.end_ns;
      put(by_end_.insert(std::move(free))->second, span);
      return;
    }
    saved_track& added = process_.add_track();
    added.name = first_.name + " (overlapping)";
    added.os_thread_id = first_.os_thread_id != 0 ? added.id : 0;
    added.is_counted = true;
    put(by_end_.emplace(span.end_ns, counted_track(added.events))->second, span);
  }

 private:
  static constexpr size_t track_limit = 1000;  // Beyond it spans are drawn late, and still count as they were measured.

  static void put(counted_track& track, const saved_event& span) {
    track.begin(span);
    track.end();
  }

  saved_process& process_;
  const saved_track& first_;
  std::multimap<uint64_t, counted_track> by_end_;
};

/// Works out how a track's spans nest, and how many events lie in each.
inline void count_events(saved_process& process, saved_track& track) {
  event_cursor cursor(track.events);
  counted_track counted(track.events);
  overflow_tracks overflow(process, track);
  for (; const saved_event* const next = cursor.current(); cursor.advance()) {
    const uint64_t ended_ns = next->begin_ns - (next->kind == page_cost ? 1 : 0);
    while (counted.depth() != 0 && counted.top().event.end_ns <= ended_ns) counted.end();
    if (next->kind == page_cost) {
      if (counted.depth() != 0) counted.top().event.new_page = true;
    } else if (is_mark(next->kind)) {
      counted.add_mark(*next);
    } else if (counted.depth() == depth_limit || (counted.depth() != 0 && next->end_ns > counted.top().event.end_ns)) {
      overflow.add(*next);
      ++process.overlapping_spans;
    } else {
      counted.begin(*next);
    }
  }
  while (counted.depth() != 0) counted.end();
  track.is_counted = true;
}

}  // namespace tickline::command
