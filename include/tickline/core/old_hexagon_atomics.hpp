// The accesses of atomic.hpp for Clang 10, as in Hexagon tools 8.4. It makes each __atomic built-in a call into a
// library that a DSP module doesn't have. These give the instructions that later compilers choose for them.
#pragma once

#include <tickline/core/config.hpp>

// NOLINTBEGIN(cppcoreguidelines-pro-type-vararg): the built-ins only look variadic.
namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

template <class Word>
TICKLINE_DETAIL_INLINE Word load_relaxed(const Word& word) noexcept {
  return static_cast<const volatile Word&>(word);
}

template <class Word>
TICKLINE_DETAIL_INLINE Word load_acquire(const Word& word) noexcept {
  const Word value = load_relaxed(word);
  __asm__ __volatile__("" : : : "memory");
  return value;
}

template <class Word, class Value>
TICKLINE_DETAIL_INLINE void store_relaxed(Word& word, Value value) noexcept {
  static_cast<volatile Word&>(word) = static_cast<Word>(value);
}

template <class Word, class Value>
TICKLINE_DETAIL_INLINE void store_release(Word& word, Value value) noexcept {
  __asm__ __volatile__("" : : : "memory");
  store_relaxed(word, value);
}

template <class Word, class Value>
TICKLINE_DETAIL_INLINE Word add_relaxed(Word& word, Value amount) noexcept {
  return __sync_fetch_and_add(&word, static_cast<Word>(amount));
}

template <class Word, class Expected, class Desired>
TICKLINE_DETAIL_INLINE bool replace(Word& word, Expected expected, Desired desired) noexcept {
  return __sync_bool_compare_and_swap(&word, static_cast<Word>(expected), static_cast<Word>(desired));
}

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
// NOLINTEND(cppcoreguidelines-pro-type-vararg)
