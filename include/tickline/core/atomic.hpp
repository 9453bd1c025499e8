// Atomic access to plain integers. std::atomic is missing on a DSP, and it would forbid the plain loads with which a
// thread reads back the words that only it writes.
#pragma once

#include <tickline/core/config.hpp>

#if defined(__SANITIZE_THREAD__)
#define TICKLINE_DETAIL_THREAD_SANITIZER
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define TICKLINE_DETAIL_THREAD_SANITIZER
#endif
#endif

// NOLINTBEGIN(cppcoreguidelines-pro-type-vararg): the built-ins only look variadic.
namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

template <class Type>
struct exactly {
  using type = Type;
};

#if !defined(__hexagon__) || __clang_major__ >= 11
template <class Word>
TICKLINE_DETAIL_INLINE Word load_relaxed(const Word& word) noexcept {
  return __atomic_load_n(&word, __ATOMIC_RELAXED);
}

template <class Word>
TICKLINE_DETAIL_INLINE Word load_acquire(const Word& word) noexcept {
  return __atomic_load_n(&word, __ATOMIC_ACQUIRE);
}

template <class Word>
TICKLINE_DETAIL_INLINE void store_relaxed(Word& word, typename exactly<Word>::type value) noexcept {
  __atomic_store_n(&word, value, __ATOMIC_RELAXED);
}

template <class Word>
TICKLINE_DETAIL_INLINE void store_release(Word& word, typename exactly<Word>::type value) noexcept {
  __atomic_store_n(&word, value, __ATOMIC_RELEASE);
}

template <class Word>
TICKLINE_DETAIL_INLINE Word add_relaxed(Word& word, typename exactly<Word>::type amount) noexcept {
  return __atomic_fetch_add(&word, amount, __ATOMIC_RELAXED);
}

/// Acquires and releases when it succeeds.
template <class Word>
TICKLINE_DETAIL_INLINE bool replace(Word& word, typename exactly<Word>::type expected,
                                    typename exactly<Word>::type desired) noexcept {
  return __atomic_compare_exchange_n(&word, &expected, desired, false, __ATOMIC_ACQ_REL, __ATOMIC_RELAXED);
}
#else
// Clang 10, as in Hexagon tools 8.4, makes each __atomic built-in a call into a library that a DSP module doesn't have.
// These give the instructions that later compilers choose.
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
#endif

/// Keeps the compiler from moving accesses across a point that a signal handler on this thread relies on.
TICKLINE_DETAIL_INLINE void signal_fence() noexcept {
#ifdef __hexagon__
  __asm__ __volatile__("" : : : "memory");  // There, clang turns the built-in into a `barrier` instruction.
#else
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
#endif
}

#ifdef TICKLINE_DETAIL_THREAD_SANITIZER
inline void copy_shared(void* target, const void* source, size_t size) noexcept {
  size_t index = 0;
  const bool aligned = (reinterpret_cast<uintptr_t>(target) | reinterpret_cast<uintptr_t>(source)) % 8 == 0;
  for (; aligned && index + 8 <= size; index += 8)
    store_relaxed(static_cast<uint64_t*>(target)[index / 8],
                  load_relaxed(static_cast<const uint64_t*>(source)[index / 8]));
  for (; index < size; ++index)
    store_relaxed(static_cast<char*>(target)[index], load_relaxed(static_cast<const char*>(source)[index]));
}
// ThreadSanitizer models neither fences nor the ordering that a thread's death gives to the next owner of its lane.
TICKLINE_DETAIL_INLINE void release_fence() noexcept { signal_fence(); }
TICKLINE_DETAIL_INLINE void acquire_fence() noexcept { signal_fence(); }
template <class Word>
TICKLINE_DETAIL_INLINE Word load_own(const Word& word) noexcept {
  return load_relaxed(word);
}
#else
/// Copies to or from memory that a reader may copy at the same time. The reader finds out afterwards whether it was
/// overwritten, so each byte has to be atomic only by itself, as it is on every processor.
TICKLINE_DETAIL_INLINE void copy_shared(void* target, const void* source, size_t size) noexcept {
  __builtin_memcpy(target, source, size);
}
TICKLINE_DETAIL_INLINE void release_fence() noexcept { __atomic_thread_fence(__ATOMIC_RELEASE); }
TICKLINE_DETAIL_INLINE void acquire_fence() noexcept { __atomic_thread_fence(__ATOMIC_ACQUIRE); }
/// Reads a word that no other thread writes. Unlike an atomic load, it can fold into another instruction.
template <class Word>
TICKLINE_DETAIL_INLINE Word load_own(const Word& word) noexcept {
  return word;
}
#endif

/// Adds to a word that only this thread uses.
TICKLINE_DETAIL_INLINE void add_own(uint32_t& word, uint32_t amount) noexcept {
#ifdef TICKLINE_DETAIL_THREAD_SANITIZER
  store_relaxed(word, load_own(word) + amount);
#else
  word += amount;
#endif
}

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
// NOLINTEND(cppcoreguidelines-pro-type-vararg)
