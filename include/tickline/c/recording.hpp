// What stands behind the C macros, on a host and on the DSP. Only runtime.cpp includes it.
//
// Each function forwards to the path that the C++ macro would inline. Between its two ends a scope is a scope_handle.
#pragma once

#define TICKLINE_DETAIL_DEFINES_C
#include <tickline/tickline.h>

#include <tickline/core/profile_paths.hpp>

// Inline, so that any number of runtime.cpp's objects can meet in one link.
#define TICKLINE_DETAIL_FOR_MACROS TICKLINE_DETAIL_C_LOCAL TICKLINE_DETAIL_USED inline
#define TICKLINE_DETAIL_FOR_EXPORT TICKLINE_DETAIL_C_EXPORTED TICKLINE_DETAIL_USED inline

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

using c_clock = TICKLINE_CLOCK;

static_assert(offsetof(tickline_detail_site, place) == offsetof(site, place) && site::unresolved == 0x80000000U);
static_assert(tickline_type_text == static_cast<int>(value_type::string) &&
              tickline_detail_pointer == static_cast<int>(value_type::pointer) &&
              tickline_detail_invocation == static_cast<int>(record_kind::invocation) &&
              tickline_detail_flow_in == static_cast<int>(record_kind::flow_in));

TICKLINE_DETAIL_INLINE site& site_of_c(tickline_detail_site* where) noexcept { return *reinterpret_cast<site*>(where); }

TICKLINE_DETAIL_INLINE value_type type_of(const tickline_argument& given) noexcept {
  return static_cast<value_type>(given.type);
}

TICKLINE_DETAIL_INLINE number number_in(const tickline_argument& given) noexcept {
  return {type_of(given), static_cast<uint64_t>(given.integer)};
}

/// Of a text or a range.
TICKLINE_DETAIL_INLINE text bytes_in(const tickline_argument& given) noexcept {
  const auto* const bytes = static_cast<const char*>(given.data);
  if (is_range(type_of(given)))
    return {bytes, bytes != nullptr ? size_t{smaller(given.size, 65536U)} << given.type % 4 : 0};
  return given.size != 0 && bytes != nullptr ? text(bytes, given.size) : text(bytes);
}

/// Adds a value after its key, or to a signature's values. `later` more will follow.
TICKLINE_DETAIL_INLINE void add_value(argument_list& list, const tickline_argument& given, size_t later) noexcept {
  if (!is_sized(type_of(given))) return list.add_bare(number_in(given).bits, later);
  const text bytes = bytes_in(given);
  if (!is_range(type_of(given))) return list.add_bare(bytes, later);
  list.add_bare(range_bytes{bytes.data, bytes.size}, later);
}

TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_NOINLINE inline void add_keyed(argument_list& list,
                                                                     const tickline_argument& given) noexcept {
  if (list.add_key(given.key, type_of(given))) add_value(list, given, 0);
}

TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_NOINLINE inline site_description describe_c(const site& where,
                                                                                  const char* function,
                                                                                  record_kind kind) noexcept {
  site_description description = describe<c_clock, cpu_category>(kind, function);
  if (kind == record_kind::wait) description.category = wait_category::name;
  if (kind == record_kind::invocation || kind == record_kind::hidden_span)
    description.category = invocation_category::name;
  if (kind == record_kind::hidden_span) description.function = "";
  if (where.place[length_of(where.place) + 1] == TICKLINE_DETAIL_C_FUNCTION_NAME[0]) description.declaration = function;
  return description;
}

/// The first `key_count` keys go into the site.
TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_COLD inline uint32_t resolve_c(site& where, const char* function,
                                                                     record_kind kind,
                                                                     const tickline_argument* arguments,
                                                                     size_t key_count) noexcept {
  char signature[smaller<size_t>(17, signature_key_limit) * (2 + key_limit)];
  site_description description = describe_c(where, function, kind);
  size_t size = 0;
  for (size_t index = 0; index < key_count; ++index)
    size += write_key(signature + size, arguments[index].key, type_of(arguments[index]));
  description.signature = {&signature[0], size};
  return resolve_site(where, description);
}

TICKLINE_DETAIL_INLINE uint32_t word_of_c(site& where, const char* function, record_kind kind,
                                          const tickline_argument* arguments = nullptr, size_t key_count = 0) noexcept {
  const uint32_t word = load_acquire(where.word);
  return TICKLINE_DETAIL_UNLIKELY(word == site::unresolved) ? resolve_c(where, function, kind, arguments, key_count)
                                                            : word;
}

/// Begins a scope, or records a mark.
TICKLINE_DETAIL_INLINE scope_handle record_list(uint32_t word, const argument_list& list) noexcept {
  if (!is_mark(kind_of(word))) return begin_with_list<c_clock>(word, list.packed());
  mark_packed(word, clock_traits<c_clock>::source().now, {}, list.packed());
  return slow_handle_of({});
}

/// Begins a scope in which the thread works for `invocation`. `list` holds that too.
TICKLINE_DETAIL_INLINE scope_handle begin_work(uint32_t word, const argument_list& list, uint64_t invocation) noexcept {
  const open_scope begun = begin_packed(word, clock_traits<c_clock>::source().now, list.packed());
  if (begun.owner != nullptr) store_relaxed(begun.owner->invocation, invocation);
  return slow_handle_of(begun);
}

/// Returns the token, after putting it and the name at the start of `list`.
TICKLINE_DETAIL_INLINE uint64_t start_invocation(site& where, argument_list& list, text name) noexcept {
  const uint64_t invocation = take_invocation(where, describe<c_clock, invocation_category>(record_kind::invocation));
  list.add_name(name);
  list.add_invocation(invocation);
  return invocation;
}

/// The first argument is an invocation's name, or the token that is adopted.
TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_NOINLINE inline scope_handle record_work(site& where, uint32_t word,
                                                                               const tickline_argument* arguments,
                                                                               size_t count) noexcept {
  if (site_id_of(word) == 0) return slow_handle_of({});
  argument_list list;
  auto invocation = static_cast<uint64_t>(arguments->integer);
  if (kind_of(word) == record_kind::invocation) {
    invocation = start_invocation(where, list, bytes_in(*arguments));
    if (invocation == 0) return slow_handle_of({});
  } else {
    list.add_invocation(invocation);
  }
  for (size_t index = 1; index < count; ++index) add_keyed(list, arguments[index]);
  return begin_work(word, list, invocation);
}

/// Records any event. Returns a scope's handle.
TICKLINE_DETAIL_FOR_MACROS uint64_t tickline_detail_record(tickline_detail_site* site, const char* function,
                                                           tickline_detail_kind kind, int literal_keys,
                                                           const tickline_argument* arguments, size_t count) noexcept {
  const auto own_kind = static_cast<record_kind>(kind);
  if (kind == tickline_detail_invocation || kind == tickline_detail_adoption)
    return record_work(site_of_c(site), word_of_c(site_of_c(site), function, own_kind), arguments, count);
  const bool are_bare = literal_keys != 0 && count < signature_key_limit;
  const uint32_t word = word_of_c(site_of_c(site), function, own_kind, arguments, are_bare ? count : 0);
  argument_list list;
  for (size_t index = 0; index < count; ++index)
    are_bare ? add_value(list, arguments[index], count - 1 - index) : add_keyed(list, arguments[index]);
  return record_list(word, list);
}

/// With its caller's parameters, which then stay in their registers. `key` is null for a scope with no value.
TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_NOINLINE inline uint64_t begin_short_slowly(uint32_t word, uint64_t bits,
                                                                                  tickline_detail_site* site,
                                                                                  const char* key,
                                                                                  uint32_t type) noexcept {
  if (word == site::off) return slow_handle_of({});
  const tickline_argument only = tickline_detail_bits(key, type, bits);
  return tickline_detail_record(site, site->function, tickline_detail_span, 1, &only, key != nullptr ? 1 : 0);
}

TICKLINE_DETAIL_FOR_MACROS uint64_t tickline_detail_begin_plain(uint32_t word, tickline_detail_site* site) noexcept {
  open_scope begun{};
  return try_begin_scope<c_clock>(word, begun) ? handle_of(begun) : begin_short_slowly(word, 0, site, nullptr, 0);
}

TICKLINE_DETAIL_FOR_MACROS uint64_t tickline_detail_begin_number(uint32_t word, uint64_t bits,
                                                                 tickline_detail_site* site, const char* key,
                                                                 uint32_t type) noexcept {
  scope_handle begun = 0;
  return try_begin_numbers<c_clock, 1>(word, begun, bits) ? begun : begin_short_slowly(word, bits, site, key, type);
}

TICKLINE_DETAIL_FOR_MACROS void tickline_detail_end_plain(uint64_t handle) noexcept {
  end_plain_handle<c_clock>(static_cast<scope_handle>(handle));
}

TICKLINE_DETAIL_FOR_MACROS void tickline_detail_end_number(uint64_t handle) noexcept {
  end_bare<c_clock, 1>(static_cast<scope_handle>(handle));
}

TICKLINE_DETAIL_FOR_MACROS void tickline_detail_end_any(uint64_t handle) noexcept {
  end_bare<c_clock, varying_count>(static_cast<scope_handle>(handle));
}

/// Ends any scope, and takes up the invocation around it again.
TICKLINE_DETAIL_FOR_MACROS void tickline_detail_end_work(uint64_t handle) noexcept {
  const open_scope scope = scope_of(static_cast<scope_handle>(handle));
  const uint32_t meta = scope.owner != nullptr ? load_own(frame_at(*scope.owner, scope.top).meta) : 0;
  if (meta != 0 && !is_set_aside(meta))
    store_relaxed(scope.owner->invocation, invocation_around(*scope.owner, static_cast<uint32_t>(scope.top)));
  tickline_detail_end_any(handle);
}

TICKLINE_DETAIL_FOR_MACROS uint64_t tickline_detail_token_of(uint64_t handle) noexcept {
  const lane* const owner = scope_of(static_cast<scope_handle>(handle)).owner;
  return owner != nullptr ? load_own(owner->invocation) : 0;
}

TICKLINE_DETAIL_FOR_MACROS void tickline_detail_mark(tickline_detail_site* site, const char* function,
                                                     tickline_detail_kind kind, uint32_t type, uint64_t bits) noexcept {
  const uint32_t word = load_acquire(site->word);
  const number value{static_cast<value_type>(type), bits};
  if (static_cast<int32_t>(word) > 0) {
    if (is_small(value)) return mark_value<c_clock, value_type::signed_integer>(word, bits);
    if (value.type == value_type::double_precision)
      return mark_value<c_clock, value_type::double_precision>(word, bits);
  }
  mark_unresolved<c_clock>(site_of_c(site), function, bits, static_cast<record_kind>(kind), value.type);
}

TICKLINE_DETAIL_FOR_MACROS void tickline_detail_named_counter(tickline_detail_site* site, const char* name,
                                                              tickline_argument value) noexcept {
  mark_named_counter<c_clock>(site_of_c(site), name, number_in(value));
}

TICKLINE_DETAIL_FOR_MACROS void tickline_detail_next(tickline_detail_site* site, const char* function) noexcept {
  const uint32_t word = load_acquire(site->word);
  if (word != site::off) next_scope<c_clock>(site_of_c(site), word, function);
}

TICKLINE_DETAIL_FOR_MACROS void tickline_detail_heap(tickline_detail_site* site, tickline_argument address,
                                                     uint64_t change_bytes, const char* pool) noexcept {
  if (type_of(address) == value_type::pointer && address.integer == 0) return;
  mark_block<c_clock>(site_of_c(site), number_in(address).bits, change_bytes, text(pool));
}

TICKLINE_DETAIL_FOR_MACROS tickline_detail_pass tickline_detail_begin_pass(tickline_detail_site* site,
                                                                           const char* function,
                                                                           uint32_t drawn_passes) noexcept {
  const open_pass begun = loop_guard<c_clock>(site_use(site_of_c(site), true), function, drawn_passes).release();
  return {begun.owner, begun.cursor, begun.top, begun.node};
}

TICKLINE_DETAIL_FOR_MACROS void tickline_detail_end_pass(const tickline_detail_pass* pass) noexcept {
  const loop_guard<c_clock> ending({static_cast<lane*>(pass->owner), pass->cursor, pass->top, pass->node});
}

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
