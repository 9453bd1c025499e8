// A decoded event, and the interface through which reports see them.
#pragma once

#include <tickline/clock/tick_scale.hpp>
#include <tickline/core/site_table.hpp>
#include <tickline/timeline/lane_cut.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

/// Times are on the timeline's clock.
struct event {
  uint64_t begin_ns;
  uint64_t end_ns;    // A mark's equals its begin.
  uint64_t instance;  // The invocation that it works for, or 0.
  number value;       // A mark's.
  slot_range arguments;
  uint32_t site_id;
  record_kind kind;
  bool unfinished;
};

/// The name that was given at run time, if there is one.
inline bool find_own_name(const event& named, text& name) noexcept {
  argument first;
  if (!argument_reader(named.arguments).next(first) || first.type != value_type::name) return false;
  name = first.string;
  return true;
}

/// Sees every event with its measured times, before any is moved to satisfy a viewer. A parent comes before its
/// children, and of two siblings the later comes first. While a trace is streamed, a scope that is open is seen once a
/// batch as unfinished, and once more when it has ended.
class event_observer {
 public:
  /// Earlier batches have reached `floor_ns` on the track.
  virtual void begin_track(const track_identity& track, uint64_t floor_ns) noexcept = 0;
  /// `new_page`: recording it cost its parent a page fault.
  virtual void enter(const event& entered, bool new_page) noexcept = 0;
  virtual void leave(const event& span) noexcept = 0;  // Not called for marks.

  event_observer(const event_observer&) = delete;
  event_observer(event_observer&&) = delete;
  event_observer& operator=(const event_observer&) = delete;
  event_observer& operator=(event_observer&&) = delete;

 protected:
  event_observer() = default;
  ~event_observer() = default;
};

constexpr uint32_t clock_limit = 256;

struct clock_reading {
  tick_scale scale;
  uint64_t now_ns = 0;  // Where a scope that is still open ends. 0: ask `live_now_ns`.
};

/// All that is needed to turn records into events.
struct record_context {
  const site_table* sites = nullptr;
  const clock_reading* clocks = nullptr;  // clock_limit of them.
  uint64_t (*live_now_ns)() = nullptr;
  uint64_t origin_ns = 0;  // No event is placed before this.
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
