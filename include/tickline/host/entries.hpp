// What the process's state holds for each lane and each clock, beside the image.
#pragma once

#include <tickline/core/site.hpp>
#include <tickline/image/trace_image.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

struct module_entry;
struct saved_lane;

enum class lane_use : uint32_t { free, thread, ended_thread, device_track };

/// A lane_link as the host sees it. Never freed: a lane is only ever handed to another owner.
struct lane_entry {
  alignas(8) char stand_in[64];
  uintptr_t thread_pointer;  // The owner's, where host/platform/thread_slot.hpp has a use for it.
  void* signal_stack;
  lane_use use;
  bool named_by_user;
  bool has_left_chunk;
  bool is_spare;
  saved_lane* saved;  // In a ring file, from its first fork on.
  alignas(32) intptr_t older;
  lane_entry* next_spare;
  alignas(16) uint64_t cleared_events;
  uint64_t cleared_dropped;
  alignas(64) lane recorder;
};
static_assert(offsetof(lane_entry, older) == offsetof(lane_link, older) && sizeof(lane_entry) == sizeof(lane_link));
static_assert(offsetof(lane_entry, recorder) == lane_after_stand_in);
static_assert(offsetof(lane_entry, recorder) - offsetof(lane_entry, thread_pointer) == 64,
              "host/platform/thread_slot.hpp spells this offset out");

struct clock_entry {
  clock_source source;  // `now` is null once its module is gone.
  const module_entry* module;
  uint64_t resumed_ticks;
  int64_t suspended_ns;  // The machine's total, as far as it has been accounted for.
  uint64_t ahead_ns;     // From the OS clock to this clock's place on the timeline.
};

/// How a new thread finds the lane of one that has ended.
struct lane_pool {
  lane_entry* spares;
  lane_entry* next_to_examine;  // Null for the newest.
  uint32_t count;
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
