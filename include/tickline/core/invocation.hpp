// The guards and marks that bill time and memory to one run of a pipeline.
#pragma once

#include <tickline/core/scope.hpp>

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

// core/profile_paths.hpp defines these.

/// 0 if the site is not recording.
TICKLINE_DETAIL_LOCAL uint64_t take_token(site& where, const site_description& description) noexcept;
TICKLINE_DETAIL_LOCAL void record_heap_change(site& where, const site_description& description, uint64_t address,
                                              uint64_t change_bytes) noexcept;

struct open_instance {
  open_scope scope;
  uint64_t token = 0;
};

template <class Clock, class... Pairs>
TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_NOINLINE open_instance begin_invocation(site& where, text name,
                                                                              const Pairs&... pairs) noexcept {
  const site_description description = describe<Clock, invocation_category>("", record_kind::invocation);
  const uint64_t token = take_token(where, description);
  if (token == 0) return {};
  argument_list arguments;
  arguments.add_text({}, name, value_type::name);
  arguments.add_number({}, {value_type::instance, token});
  arguments.add_pairs(pairs...);
  return {begin_slowly(where, description, arguments.slots()), token};
}

template <class Clock>
TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_NOINLINE open_instance begin_adoption(site& where, uint64_t token) noexcept {
  argument_list arguments;
  arguments.add_number({}, {value_type::instance, token});
  const site_description description = describe<Clock, invocation_category>("", record_kind::hidden_span);
  return {begin_slowly(where, description, arguments.slots()), token};
}

template <class Clock, class Category, class... Pairs>
TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_NOINLINE open_scope begin_wait(site& where, uint32_t /*word*/, const char* name,
                                                                     const Pairs&... pairs) noexcept {
  argument_list arguments;
  arguments.add_pairs(pairs...);
  return begin_slowly(where, describe<Clock, wait_category>(name, record_kind::wait), arguments.slots());
}

template <class Clock>
TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_NOINLINE void mark_heap(site& where, const volatile void* address,
                                                              uint64_t change_bytes) noexcept {
  if (address == nullptr) return;
  record_heap_change(where, describe<Clock, heap_category>("heap bytes", record_kind::counter),
                     reinterpret_cast<uintptr_t>(address), change_bytes);
}

/// While one lives, its thread works for an invocation.
template <class Clock>
class instance_guard : immovable {
 public:
  TICKLINE_DETAIL_INLINE explicit instance_guard(const open_instance& begun) noexcept
      : owner_(begun.scope.owner), token_(begun.token), span_(begun.scope) {
    if (owner_ == nullptr) return;
    outer_ = load_own(owner_->instance);
    store_relaxed(owner_->instance, token_);
  }
  TICKLINE_DETAIL_INLINE ~instance_guard() {
    if (owner_ != nullptr) store_relaxed(owner_->instance, outer_);
  }

  [[nodiscard]] TICKLINE_DETAIL_INLINE uint64_t token() const noexcept { return token_; }

 private:
  lane* owner_;
  uint64_t token_;
  uint64_t outer_ = 0;
  scope_guard<Clock> span_;
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
