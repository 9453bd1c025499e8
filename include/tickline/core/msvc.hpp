// What the library takes from GCC and Clang, written for Microsoft's compiler. config.hpp includes it in their place.
#pragma once

#include <string.h>

#include <atomic>

#if !defined(_MSVC_TRADITIONAL) || _MSVC_TRADITIONAL
#error "Tickline's macros need the standard preprocessor: compile with /Zc:preprocessor"
#endif

#define TICKLINE_DETAIL_INLINE __forceinline
#define TICKLINE_DETAIL_NOINLINE __declspec(noinline)
#define TICKLINE_DETAIL_USED [[maybe_unused]]
#define TICKLINE_DETAIL_DECLARATION __FUNCTION__
#define TICKLINE_DETAIL_COLD __declspec(noinline)
#define TICKLINE_DETAIL_HOT __declspec(noinline)
#define TICKLINE_DETAIL_UNLIKELY(...) static_cast<bool>(__VA_ARGS__)

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): they stand in for the built-ins.
namespace tickline {

constexpr auto __ATOMIC_RELAXED = std::memory_order_relaxed;
constexpr auto __ATOMIC_ACQUIRE = std::memory_order_acquire;
constexpr auto __ATOMIC_RELEASE = std::memory_order_release;
constexpr auto __ATOMIC_ACQ_REL = std::memory_order_acq_rel;
constexpr auto __ATOMIC_SEQ_CST = std::memory_order_seq_cst;

template <class Word>
std::atomic<Word>& __as_atomic(const Word* word) noexcept {
  static_assert(sizeof(std::atomic<Word>) == sizeof(Word), "an atomic must be its word and nothing else");
  return *reinterpret_cast<std::atomic<Word>*>(const_cast<Word*>(word));
}

template <class Word>
Word __atomic_load_n(const Word* word, std::memory_order order) noexcept {
  return __as_atomic(word).load(order);
}

template <class Word>
void __atomic_store_n(Word* word, Word value, std::memory_order order) noexcept {
  __as_atomic(word).store(value, order);
}

template <class Word>
Word __atomic_fetch_add(Word* word, Word amount, std::memory_order order) noexcept {
  return __as_atomic(word).fetch_add(amount, order);
}

template <class Word>
bool __atomic_compare_exchange_n(Word* word, Word* expected, Word desired, bool /*weak*/, std::memory_order success,
                                 std::memory_order failure) noexcept {
  return __as_atomic(word).compare_exchange_strong(*expected, desired, success, failure);
}

inline void __atomic_signal_fence(std::memory_order order) noexcept { std::atomic_signal_fence(order); }
inline void __atomic_thread_fence(std::memory_order order) noexcept { std::atomic_thread_fence(order); }

[[noreturn]] inline void __builtin_unreachable() noexcept { __assume(false); }
inline void __builtin_memcpy(void* target, const void* source, size_t size) noexcept { memcpy(target, source, size); }
inline void __builtin_memmove(void* target, const void* source, size_t size) noexcept { memmove(target, source, size); }
inline void __builtin_memset(void* target, int byte, size_t size) noexcept { memset(target, byte, size); }

}  // namespace tickline
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
