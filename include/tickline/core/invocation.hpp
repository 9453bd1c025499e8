// The guards and marks that bill time and memory to one run of a pipeline.
#pragma once

#include <tickline/core/call_site.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

struct invocation_category {
  static constexpr const char* name = "invocation";
};

struct wait_category {
  static constexpr const char* name = "wait";
};

struct heap_category {
  static constexpr const char* name = "heap";
};

/// For a module that has not recorded on this thread yet. Hosts only.
TICKLINE_DETAIL_LOCAL uint64_t find_thread_invocation() noexcept;

TICKLINE_DETAIL_INLINE uint64_t thread_invocation() noexcept {
  const lane& owner = current_lane();
  if constexpr (!TICKLINE_DETAIL_DSP) {
    if (TICKLINE_DETAIL_UNLIKELY(load_own(owner.top) == lane::unattached)) return find_thread_invocation();
  }
  return load_own(owner.invocation);
}

// core/profile_paths.hpp defines these.

/// 0 if the site is not recording.
TICKLINE_DETAIL_LOCAL uint64_t take_invocation(site& where, const site_description& description) noexcept;
TICKLINE_DETAIL_LOCAL void record_heap_change(site& where, const site_description& description, uint64_t address,
                                              uint64_t change_bytes, text pool) noexcept;

// A backend supplies these.

TICKLINE_DETAIL_LOCAL uint64_t new_invocation(const lane& owner) noexcept;

constexpr int64_t no_pool_left = INT64_MIN;
/// Returns the bytes in use, or as a negative number those that were freed though never allocated. The heap's hash is
/// 0.
TICKLINE_DETAIL_LOCAL int64_t change_pool(const lane& owner, uint64_t name_hash, uint64_t change_bytes, uint64_t ticks,
                                          uint64_t ticks_per_second) noexcept;

/// The pools that TICKLINE_ALLOCATE has named. It starts as zeros, and takes no lock.
template <class Pool, uint32_t Limit>
struct pool_table {
  /// Null if the table is full. No hash is 0.
  TICKLINE_DETAIL_INLINE Pool* find(uint64_t name_hash) noexcept {
    TICKLINE_DETAIL_ROLLED
    for (entry& each : entries) {
      if (load_relaxed(each.name_hash) == 0) replace(each.name_hash, 0, name_hash);
      if (load_relaxed(each.name_hash) == name_hash) return &each.pool;
    }
    return nullptr;
  }

  struct entry {
    alignas(8) uint64_t name_hash;
    Pool pool;
  } entries[Limit];
};

TICKLINE_DETAIL_INLINE uint64_t address_if_on(const site_use& use) noexcept {
  return use.word != site::off ? reinterpret_cast<uintptr_t>(use.where) : 0;
}
TICKLINE_DETAIL_INLINE site& site_at(uint64_t address) noexcept {
  return *at_offset<site>(nullptr, static_cast<intptr_t>(address));
}

struct open_invocation {
  open_scope scope;
  uint64_t invocation = 0;
};

template <class Clock, class... Pairs>
TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_NOINLINE open_invocation begin_invocation(site& where, const char* function,
                                                                                text name,
                                                                                const Pairs&... pairs) noexcept {
  const site_description description = describe<Clock, invocation_category>(record_kind::invocation, function);
  const uint64_t invocation = take_invocation(where, description);
  if (invocation == 0) return {};
  argument_list arguments;
  arguments.add_name(name);
  arguments.add_invocation(invocation);
  arguments.add_pairs(pairs...);
  return {begin_slowly(where, description, arguments.packed()), invocation};
}

template <class Clock>
TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_NOINLINE open_invocation begin_adoption(site& where, const char* /*function*/,
                                                                              uint64_t invocation) noexcept {
  argument_list arguments;
  arguments.add_invocation(invocation);
  const site_description description = describe<Clock, invocation_category>(record_kind::hidden_span);
  return {begin_slowly(where, description, arguments.packed()), invocation};
}

template <class Clock>
TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_NOINLINE void mark_block(site& where, uint64_t address, uint64_t change_bytes,
                                                               text pool) noexcept {
  record_heap_change(where, describe<Clock, heap_category>(record_kind::counter), address, change_bytes, pool);
}

/// A sub-allocator's block is an offset, and its first is 0.
template <class Clock, class Address>
TICKLINE_DETAIL_INLINE void mark_heap(site& where, const Address& address, uint64_t change_bytes, text pool) noexcept {
  if constexpr (is_integer<Address>) {
    mark_block<Clock>(where, static_cast<uint64_t>(address), change_bytes, pool);
  } else if (const volatile void* const pointer = address; pointer != nullptr) {
    mark_block<Clock>(where, reinterpret_cast<uintptr_t>(pointer), change_bytes, pool);
  }
}

/// While one lives, its thread works for an invocation.
template <class Clock>
class invocation_guard : immovable {
 public:
  TICKLINE_DETAIL_INLINE explicit invocation_guard(const open_invocation& begun) noexcept
      : invocation(begun.invocation), owner_(begun.scope.owner), top_(begun.scope.top), span_(begun.scope) {
    if (owner_ == nullptr) return;
    outer_ = load_own(owner_->invocation);
    store_relaxed(owner_->invocation, invocation);
  }
  TICKLINE_DETAIL_INLINE ~invocation_guard() {
    if (owner_ == nullptr) return;
    const uint32_t meta = load_relaxed(frame_at(*owner_, top_).meta);
    if (meta == 0 || kind_of(meta) == record_kind::set_aside) return;  // Its thread has gone on to other work.
    if (TICKLINE_DETAIL_DSP || is_current_lane(*owner_)) {
      store_relaxed(owner_->invocation, outer_);
    } else {
      replace(owner_->invocation, invocation, outer_);  // A coroutine has moved to another thread.
    }
  }

  const uint64_t invocation;

 private:
  lane* owner_;
  uintptr_t top_;
  uint64_t outer_ = 0;
  scope_guard<Clock> span_;
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
