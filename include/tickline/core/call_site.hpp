// From a macro's arguments to the path that records them. Keys that are literals go into the site, once.
#pragma once

#include <tickline/core/bare_values.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

/// A site, and its word as the macro has read it.
struct site_use : immovable {
  TICKLINE_DETAIL_INLINE site_use(site& used, bool compiled_in) noexcept
      : where(&used), word(compiled_in ? load_acquire(used.word) : site::off) {}

  site* where;
  uint32_t word;
};

/// `MakeTag` is a lambda, which is never called.
template <unsigned Line, class Category, class MakeTag>
TICKLINE_DETAIL_INLINE site_use use_site(const MakeTag& make_tag) noexcept {
  return {site_at_line<decltype(make_tag()), Line>, is_compiled_in<Category>};
}

/// How many slots of an annex the values take, if they are all numbers and fit; otherwise varying_count.
template <class... Stored>
inline constexpr uint32_t slots_of_numbers = (is_same<Stored, uint64_t> && ...) && sizeof...(Stored) < 8
                                                 ? (lead_bytes + 8 * sizeof...(Stored) + 15) / 16
                                                 : varying_count;

/// Put together anew for each call, a text stays in registers.
TICKLINE_DETAIL_INLINE uint64_t copy_of(uint64_t bits) noexcept { return bits; }
template <class Sized>
TICKLINE_DETAIL_INLINE Sized copy_of(const Sized& value) noexcept {
  return {value.data, value.size};
}

/// With a kind and a type that are not constants, one function serves every mark.
template <class Clock>
TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_NOINLINE void mark_unresolved(site& where, const char* function, uint64_t bits,
                                                                    record_kind kind, value_type type) noexcept {
  mark_value_slowly<Clock>(word_of(where, describe<Clock, cpu_category>(kind, function)), bits, type);
}

template <class Clock>
TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_NOINLINE void mark_named_counter(site& where, text name, number value) noexcept {
  argument_list arguments;
  arguments.add_name(name);
  const site_description description = describe<Clock, cpu_category>(record_kind::counter);
  mark_packed(word_of(where, description), description.clock.now, value, arguments.packed());
}

template <class Typed>
struct literal_pair {
  const char* key;
  Typed value;
};

/// A pair's two types, by name: Microsoft's compiler can't expand a pack inside `decltype`.
template <class Typed>
struct pair_types;
template <value_type Type, class Stored>
struct pair_types<typed_value<Type, Stored>> {
  using key = const char*;
  using stored = Stored;
};

/// A scope with bare values that has begun, or with an empty open_scope one that has not.
template <uint32_t Annexed>
struct bare_scope {
  // NOLINTNEXTLINE(google-explicit-constructor): `?:` converts it.
  TICKLINE_DETAIL_INLINE bare_scope(open_scope /*none*/) noexcept {}
  TICKLINE_DETAIL_INLINE explicit bare_scope(scope_handle begun) noexcept : handle(begun) {}

  scope_handle handle = 0;
};

template <class Clock, uint32_t Annexed>
class bare_guard : public immovable {
 public:
  TICKLINE_DETAIL_INLINE explicit bare_guard(scope_handle handle) noexcept : handle_(handle) {}
  TICKLINE_DETAIL_INLINE ~bare_guard() {
    if (handle_ != 0) end_bare<Clock, Annexed>(handle_);
  }

 private:
  scope_handle handle_;
};

template <class Clock>
TICKLINE_DETAIL_INLINE scope_guard<Clock> guard_of(open_scope begun) noexcept {
  return scope_guard<Clock>(begun);
}
template <class Clock, uint32_t Annexed>
TICKLINE_DETAIL_INLINE bare_guard<Clock, Annexed> guard_of(bare_scope<Annexed> begun) noexcept {
  return bare_guard<Clock, Annexed>(begun.handle);
}

/// Records events of one kind. `Counted` is count_after_literal_keys().
template <class Clock, class Category, record_kind Kind, int Counted = 0>
struct recorder {
  template <class... Pairs>
  TICKLINE_DETAIL_INLINE static auto literal_name(const site_use& use, const char* function, const char* /*name*/,
                                                  const Pairs&... pairs) noexcept {
    if constexpr (sizeof...(Pairs) == 0 && Kind == record_kind::span) {
      return begin_scope<Clock, Category>(*use.where, use.word, function);
    } else if constexpr (has_literal_keys<Pairs...>) {
      return pair_up<sizeof...(Pairs) / 2>(use, function, pairs...);
    } else {
      return with_own_keys(*use.where, function, nullptr, pairs...);
    }
  }

  template <class Name = text, class... Pairs>
  TICKLINE_DETAIL_INLINE static auto own_name(const site_use& use, const char* function, const Name& given,
                                              const Pairs&... pairs) noexcept {
    const text name = detail::text_of(given);
    if constexpr (has_literal_keys<Pairs...>) {
      return pair_up<sizeof...(Pairs) / 2 + 1>(use, function, "", typed_value<value_type::name, text>{name}, pairs...);
    } else {
      return with_own_keys(*use.where, function, &name, pairs...);
    }
  }

  TICKLINE_DETAIL_INLINE static open_scope function_name(const site_use& use, const char* /*function*/,
                                                         const char* bare, const char* declaration) noexcept {
    return begin_scope<Clock, Category>(*use.where, use.word, bare, declaration);
  }

  template <class Value>
  TICKLINE_DETAIL_INLINE static void value(const site_use& use, Value given) noexcept {
    with_value<type_of_number<Value>()>(use, "", detail::number_of(given).bits);
  }

  template <class... Pairs>
  TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_NOINLINE static open_scope with_own_keys(site& where, const char* function,
                                                                                 const text* name,
                                                                                 const Pairs&... pairs) noexcept {
    argument_list arguments;
    if (name != nullptr) arguments.add_name(*name);
    arguments.add_pairs(pairs...);
    const site_description description = describe<Clock, Category>(Kind, function);
    if constexpr (!is_mark(Kind)) return begin_slowly(where, description, arguments.packed());
    mark_packed(word_of(where, description), description.clock.now, {}, arguments.packed());
    return {};
  }

 private:
  template <class... Pairs>
  static constexpr bool has_literal_keys = Counted == sizeof...(Pairs) && Counted % 2 == 0 &&
                                           sizeof...(Pairs) / 2 < signature_key_limit;

  template <value_type... Types, class... Keys>
  TICKLINE_DETAIL_INLINE static uint32_t resolve(site& where, const char* function, Keys... keys) noexcept {
    char signature[sizeof...(Keys) * (2 + key_limit)];
    site_description description = describe<Clock, Category>(Kind, function);
    size_t size = 0;
    ((size += write_key(signature + size, keys, Types)), ...);
    description.signature = {&signature[0], size};
    return resolve_site(where, description);
  }

  template <value_type Type>
  TICKLINE_DETAIL_INLINE static void with_value(const site_use& use, const char* function, uint64_t bits) noexcept {
    if (TICKLINE_DETAIL_UNLIKELY(static_cast<int32_t>(use.word) < 0))
      return mark_unresolved<Clock>(*use.where, function, bits, Kind, Type);
    mark_value<Clock, Type>(use.word, bits);
  }

  template <class... Typed>
  TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_NOINLINE static scope_handle pairs_slowly(
      site& where, typename pair_types<Typed>::stored... values, const char* function,
      typename pair_types<Typed>::key... keys) noexcept {
    uint32_t word = load_acquire(where.word);
    if (word == site::unresolved) word = resolve<Typed::type...>(where, function, keys...);
    if constexpr (!is_mark(Kind)) return begin_bare_slowly<Clock>(word, values...);
    mark_bare_slowly<Clock>(word, values...);
    return 1;
  }

  /// Moves a key and its value to the end as one pair, until none is `Left`.
  template <size_t Left, class Value, class... Rest>
  TICKLINE_DETAIL_INLINE static auto pair_up(const site_use& use, const char* function, const char* key,
                                             const Value& given, const Rest&... rest) noexcept {
    const literal_pair<decltype(detail::typed(given))> pair{key, detail::typed(given)};
    if constexpr (Left == 1) {
      return with_pairs(use, function, rest..., pair);
    } else {
      return pair_up<Left - 1>(use, function, rest..., pair);
    }
  }

  template <size_t Left>
  TICKLINE_DETAIL_INLINE static auto pair_up(const site_use& use, const char* function) noexcept {
    if constexpr (is_mark(Kind)) {
      with_value<value_type::signed_integer>(use, function, 0);
    } else {
      return with_own_keys(*use.where, function, nullptr);
    }
  }

  /// Fails, having recorded nothing, if the site or the lane asks for the slow path.
  template <uint32_t Count, class... Stored>
  TICKLINE_DETAIL_INLINE static bool try_bare(uint32_t word, scope_handle& begun, const Stored&... values) noexcept {
    if constexpr (Count != varying_count && !is_mark(Kind)) {
      return try_begin_numbers<Clock, Count>(word, begun, values...);
    } else {
      if (static_cast<int32_t>(word) < 0) return false;
      if constexpr (is_mark(Kind)) {
        mark_bare<Clock>(word, copy_of(values)...);
      } else {
        begun = begin_bare<Clock>(word, copy_of(values)...);
      }
      return true;
    }
  }

  template <class... Typed>
  TICKLINE_DETAIL_INLINE static auto with_pairs(const site_use& use, const char* function,
                                                const literal_pair<Typed>&... pairs) noexcept {
    constexpr uint32_t count = slots_of_numbers<typename pair_types<Typed>::stored...>;
    scope_handle handle = 0;
    if (TICKLINE_DETAIL_UNLIKELY(!try_bare<count>(use.word, handle, pairs.value.stored...)))
      handle = pairs_slowly<Typed...>(*use.where, copy_of(pairs.value.stored)..., function, pairs.key...);
    if (!is_mark(Kind) && handle == 0) __builtin_unreachable();
    return bare_scope<count>(handle);
  }
};

/// An async span or an arrow is identified by an integer or by an object's address.
template <class Id>
TICKLINE_DETAIL_ALSO_ON_GPU TICKLINE_DETAIL_INLINE Id id_of(Id id) noexcept {
  static_assert(is_integer<Id>, "Tickline: an id must be an integer or a pointer");
  return id;
}
template <class Object>
TICKLINE_DETAIL_ALSO_ON_GPU TICKLINE_DETAIL_INLINE uintptr_t id_of(Object* address) noexcept {
  return reinterpret_cast<uintptr_t>(address);
}

// Whether the file that is being compiled has a TICKLINE_NEXT: that macro defines next_is_used(), and a function
// template that calls uses_next() is instantiated after the function around it, at the end of the file.
#if defined(__GNUC__) && !defined(__clang__) && !defined(__NVCC__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wnon-template-friend"
#endif
template <class Unused>
struct next_flag {
  friend auto next_is_used(next_flag /*flag*/);
};
#if defined(__GNUC__) && !defined(__clang__) && !defined(__NVCC__)
#pragma GCC diagnostic pop
#endif
template <class Unused>
struct use_of_next {
  friend auto next_is_used(next_flag<Unused> /*flag*/) { return true; }
};
template <class Category, class Flag = next_flag<void>, class = decltype(next_is_used(Flag{}))>
constexpr bool uses_next(int /*preferred*/) noexcept {
  return true;
}
template <class Category>
constexpr bool uses_next(long /*fallback*/) noexcept {
  return false;
}

/// Stands in for a scope whose category is off, so that a TICKLINE_NEXT after it doesn't split the enclosing span. If
/// the category is compiled out and the file has no TICKLINE_NEXT, it leaves no code.
template <class Category>
class skipped_scope : public immovable {
 public:
  TICKLINE_DETAIL_INLINE explicit skipped_scope([[maybe_unused]] const site_use& use) noexcept {
    if constexpr (is_compiled_in<Category> || uses_next<Category>(0)) {
      if ((use.word == site::unresolved ? load_relaxed(use.where->word) : use.word) == site::off) skip();
    }
  }
  TICKLINE_DETAIL_INLINE ~skipped_scope() {
    if (owner_ != nullptr) store_relaxed(owner_->skipped_top, outer_);
  }

 private:
  TICKLINE_DETAIL_INLINE void skip() noexcept {
    lane& owner = current_lane();
    const int32_t top = load_own(owner.top);
    if (top < 0) return;
    owner_ = &owner;
    outer_ = load_own(owner.skipped_top);
    store_relaxed(owner.skipped_top, top);
  }

  lane* owner_ = nullptr;
  int32_t outer_ = 0;
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
