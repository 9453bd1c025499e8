// The bytes in use in each pool that TICKLINE_ALLOCATE has named.
#pragma once

#include <tickline/core/atomic.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

/// Starts as zeros, and takes no lock.
struct pool_table {
  static constexpr uint32_t limit = TICKLINE_DETAIL_DSP ? 8 : 256;

  /// Null if the table is full. No hash is 0.
  TICKLINE_DETAIL_INLINE uint64_t* bytes_of(uint64_t name_hash) noexcept {
    TICKLINE_DETAIL_ROLLED
    for (pool& each : pools) {
      if (load_relaxed(each.name_hash) == 0) replace(each.name_hash, 0, name_hash);
      if (load_relaxed(each.name_hash) == name_hash) return &each.bytes;
    }
    return nullptr;
  }

  struct pool {
    alignas(8) uint64_t name_hash;
    uint64_t bytes;
  } pools[limit];
};

/// A backend supplies this: the table's answer for the process, or for the capture.
TICKLINE_DETAIL_LOCAL uint64_t* find_pool(uint64_t name_hash) noexcept;

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
