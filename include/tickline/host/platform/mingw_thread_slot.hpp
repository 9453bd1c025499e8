// The thread's slot for GCC on Windows. Its thread_local is a library call that allocates, and changes the last error.
#pragma once

#include <tickline/host/platform/unattached_lane.hpp>
#include <tickline/host/platform/windows_api.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

/// One of the system's slots, which all modules share; UINT32_MAX for none.
inline uint32_t slot_index = UINT32_MAX;

inline void locate_thread_slot(uint32_t& shared_word) noexcept {
  if (shared_word == 0) shared_word = windows::create_thread_slot() + 1;
  store_relaxed(slot_index, shared_word - 1);
}

inline void set_current_lane(lane& attached) noexcept { windows::write_thread_slot(slot_index, &attached); }

TICKLINE_DETAIL_NOINLINE inline lane* read_distant_slot(uint32_t index) noexcept {
  const windows::dword error = windows::last_error();
  void* const found = windows::read_thread_slot(index);
  windows::set_last_error(error);
  return static_cast<lane*>(found);
}

TICKLINE_DETAIL_INLINE lane& current_lane() noexcept {
  const uint32_t index = load_relaxed(slot_index);
  lane* found = nullptr;
  if (TICKLINE_DETAIL_UNLIKELY(index >= 64)) {
    found = read_distant_slot(index);
  } else {
    const uintptr_t offset = 0x1480 + 8 * index;  // TlsSlots, in the TEB of <winternl.h>.
    __asm__ __volatile__("mov {%%gs:(%1), %0|%0, gs:[%1]}" : "=r"(found) : "r"(offset));
  }
  return found != nullptr ? *found : unattached_lane;
}

TICKLINE_DETAIL_INLINE bool is_current_lane(const lane& owner) noexcept { return &owner == &current_lane(); }

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
