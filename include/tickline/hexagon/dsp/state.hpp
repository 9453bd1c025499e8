// What a DSP module keeps outside its capture, and how a thread finds its lane without thread-local storage.
#pragma once

#include <tickline/core/backend.hpp>
#include <tickline/core/invocation.hpp>
#include <tickline/image/capture.hpp>

/// A function that returns a number, other than 0xFFFFFFFF, which no other running thread has. Every scope calls it.
/// Define it before the include, alike in every file of a module.
///
///     #define TICKLINE_HEXAGON_THREAD_ID qurt_thread_get_id
#ifndef TICKLINE_HEXAGON_THREAD_ID
#define TICKLINE_HEXAGON_THREAD_ID ::tickline::detail::thread_pointer
#endif

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

TICKLINE_DETAIL_INLINE uint32_t thread_pointer() noexcept {
  uint32_t pointer = 0;
  __asm__("%0 = ugp" : "=r"(pointer));
  return pointer;
}

/// A hash table of threads with linear probing. The slots past the last bucket spare it a wrap.
struct thread_table {
  static constexpr uint32_t multiplier = 0x9E3779B1;
  static constexpr uint32_t shift = 26;

  // The high half is an address. The low half is the thread's id inverted, so that zeros are empty.
  uint64_t entries[(uint32_t{1} << (32 - shift)) + capture_thread_limit];

  TICKLINE_DETAIL_INLINE void add(uint32_t id, const void* address) noexcept {
    uint64_t* place = entries + (id * multiplier >> shift);
    while (!replace(*place, 0, join_halves(reinterpret_cast<uintptr_t>(address), ~id))) ++place;
  }
};

/// lwp_handler reads these at fixed offsets.
struct lwp_settings {
  uint32_t ids;
  uint32_t spans_per_id;
  uint32_t thread_bytes;
  uint32_t threads;
  lwp_thread* first_thread;
  capture_header* capture;
};

/// All zeros while no capture is running.
struct dsp_state {
  thread_table lwp_threads;
  lwp_settings lwp;
  thread_table lanes;
  capture_header* capture;
  uint32_t capture_bytes;
  uint32_t thread_bytes;
  char* names;
  uint32_t name_bytes;
  uint32_t name_bytes_used;
  uint32_t* functions;
  uint32_t function_count;
  uint64_t (*now)();
  uint64_t (*cycles)();
  void (*flush)(void*, size_t);
  uint64_t resumed_ticks;
  pool_table<uint64_t, 8> pools;
};

/// What outlasts a capture.
struct dsp_module {
  site* sites;  // Those that have been resolved.
  uint32_t serial;
  uint32_t paused;
};

// The host finds the module's load address from this symbol, and the assembly its state.
extern "C" {
TICKLINE_DETAIL_LOCAL __attribute__((used)) inline dsp_state tickline_anchor{};
}
TICKLINE_DETAIL_LOCAL inline dsp_module this_dsp_module{};

/// A thread's lane until it has one. Never written.
TICKLINE_DETAIL_LOCAL inline lane unattached_lane = [] {
  lane none{};
  none.top = lane::unattached;
  return none;
}();

struct found_lane {
  lane* owner;
  uint32_t top;  // The lane's. If it is lane::unattached, the thread has none, and `owner` means nothing.
};

TICKLINE_DETAIL_INLINE found_lane find_lane() noexcept {
  const auto id = static_cast<uint32_t>(TICKLINE_HEXAGON_THREAD_ID());
  uint32_t index = 0;
  uint32_t entries = 0;
  uint32_t key = 0;
  uint32_t top = 0;
  uint64_t found = 0;
  __asm__ __volatile__(
      "{ %[index] = mpyi(%[id],##%[multiplier]); %[entries] = add(pc,##tickline_anchor@PCREL) }\n"
      "{ %[index] = lsr(%[index],#%[shift]); %[entries] = add(%[entries],#%[lanes_at])\n"
      "  %[key] = sub(#-1,%[id]); %[top] = #%[unattached] }\n"
      "1:\n"
      "{ %[found] = memd(%[entries]+%[index]<<#3); %[index] = add(%[index],#1) }\n"
      "{ p0 = cmp.eq(%L[found],%[key]); if (p0.new) %[top] = memw(%H[found]+#%[top_at]); if (p0.new) jump:t 2f }\n"
      "{ p0 = cmp.eq(%L[found],#0); if (!p0.new) jump:nt 1b }\n"
      "2:"
      : [index] "=&r"(index), [key] "=&r"(key), [top] "=&r"(top), [found] "=&r"(found), [entries] "=&r"(entries)
      : [id] "r"(id), [lanes_at] "i"(offsetof(dsp_state, lanes)), [multiplier] "i"(thread_table::multiplier),
        [shift] "i"(thread_table::shift), [unattached] "i"(lane::unattached), [top_at] "i"(offsetof(lane, top))
      : "p0", "memory");
  return {reinterpret_cast<lane*>(high_half(found)), top};
}

TICKLINE_DETAIL_NOINLINE inline lane& current_lane() noexcept {
  const found_lane found = find_lane();
  return static_cast<int32_t>(found.top) != lane::unattached ? *found.owner : unattached_lane;
}

/// A clock policy need not count cycles.
template <class Clock, class = uint64_t>
struct cycle_counter {
  TICKLINE_DETAIL_INLINE static uint64_t read() noexcept { return 0; }
};
template <class Clock>
struct cycle_counter<Clock, decltype(static_cast<uint64_t>(Clock::cycles()))> {
  TICKLINE_DETAIL_INLINE static uint64_t read() noexcept { return Clock::cycles(); }
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
