// The compiler attributes that the rest of the library is written in.
#pragma once

#include <tickline/core/version.h>

// With a bare -I every traced file compiles the runtime, so there what seldom runs is not optimised. The C library's
// fortified functions don't compile in such code.
#if defined(TICKLINE_SEPARATE_RUNTIME) || defined(TICKLINE_DETAIL_LINKS_RUNTIME) || \
    defined(TICKLINE_DETAIL_IS_TOOL) || defined(_FORTIFY_SOURCE)
#define TICKLINE_DETAIL_OPTIMIZES_COLD_CODE 1
#else
#define TICKLINE_DETAIL_OPTIMIZES_COLD_CODE 0
#endif

#if defined(_MSC_VER) && !defined(__clang__)
#include <tickline/core/msvc.hpp>
#else
#define TICKLINE_DETAIL_INLINE __attribute__((always_inline, no_instrument_function)) inline
#define TICKLINE_DETAIL_NOINLINE __attribute__((noinline))
#define TICKLINE_DETAIL_USED __attribute__((used))
#define TICKLINE_DETAIL_DECLARATION __PRETTY_FUNCTION__
#if TICKLINE_DETAIL_DSP
#define TICKLINE_DETAIL_COLD __attribute__((noinline))  // A cold function would call a library to save its registers.
#elif !defined(__OPTIMIZE__) || defined(__NVCC__) || (defined(__clang__) && TICKLINE_DETAIL_OPTIMIZES_COLD_CODE)
#define TICKLINE_DETAIL_COLD __attribute__((cold, noinline))
#elif TICKLINE_DETAIL_OPTIMIZES_COLD_CODE
#define TICKLINE_DETAIL_COLD __attribute__((cold, noinline, optimize("O1")))  // It compiles a third faster.
#elif defined(__clang__)
#define TICKLINE_DETAIL_COLD __attribute__((noinline, optnone))
#else
#define TICKLINE_DETAIL_COLD __attribute__((cold, noinline, optimize("O0")))
#endif
// GCC takes what only cold code calls for cold too, and compiles it for size.
#define TICKLINE_DETAIL_HOT __attribute__((hot, noinline))
#define TICKLINE_DETAIL_UNLIKELY(...) __builtin_expect(static_cast<bool>(__VA_ARGS__), 0)
#endif

// A file whose code runs once a process or once a trace opens its namespace with these.
#if !defined(__OPTIMIZE__) || defined(__NVCC__) || (defined(__clang__) && defined(_FORTIFY_SOURCE))
#define TICKLINE_DETAIL_STOP_OPTIMIZING
#define TICKLINE_DETAIL_RESUME_OPTIMIZING
#elif defined(__clang__)
#define TICKLINE_DETAIL_STOP_OPTIMIZING _Pragma("clang optimize off")
#define TICKLINE_DETAIL_RESUME_OPTIMIZING _Pragma("clang optimize on")
#elif defined(_FORTIFY_SOURCE)
#define TICKLINE_DETAIL_STOP_OPTIMIZING _Pragma("GCC push_options") _Pragma("GCC optimize(1)")
#define TICKLINE_DETAIL_RESUME_OPTIMIZING _Pragma("GCC pop_options")
#else
#define TICKLINE_DETAIL_STOP_OPTIMIZING _Pragma("GCC push_options") _Pragma("GCC optimize(0)")
#define TICKLINE_DETAIL_RESUME_OPTIMIZING _Pragma("GCC pop_options")
#endif
#define TICKLINE_DETAIL_BEGIN_COLD_CODE \
  TICKLINE_DETAIL_STOP_OPTIMIZING namespace tickline::TICKLINE_DETAIL_RELEASE::detail {
#define TICKLINE_DETAIL_END_COLD_CODE \
  }                                   \
  TICKLINE_DETAIL_RESUME_OPTIMIZING

// CUDA and HIP compile a `__host__ __device__` function twice, and only the host's copy records.
#if defined(TICKLINE_DISABLE) || defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
#define TICKLINE_DETAIL_MACROS_ARE_OFF 1
#else
#define TICKLINE_DETAIL_MACROS_ARE_OFF 0
#endif
#if defined(__CUDACC__) || defined(__CUDA__) || defined(__HIP__)
#define TICKLINE_DETAIL_ALSO_ON_GPU __attribute__((host, device))
#else
#define TICKLINE_DETAIL_ALSO_ON_GPU
#endif

// A DSP's instruction cache is small, so there these stay out of line and rolled up.
#if TICKLINE_DETAIL_DSP
#define TICKLINE_DETAIL_COMPACT TICKLINE_DETAIL_NOINLINE
#define TICKLINE_DETAIL_ROLLED _Pragma("clang loop unroll(disable) vectorize(disable) pipeline(disable)")
#else
#define TICKLINE_DETAIL_COMPACT
#define TICKLINE_DETAIL_ROLLED
#endif

// One copy a module (executable or shared library). Every inline variable needs it: GCC would otherwise make the
// variable a "unique" symbol, and a library that has one can never be unloaded.
#ifdef _WIN32
#define TICKLINE_DETAIL_LOCAL
#else
#define TICKLINE_DETAIL_LOCAL __attribute__((visibility("hidden")))
#endif

// Every name lives in a namespace of its release, so a loader never mixes the code of two. It is not an inline
// namespace, because Clang warns when a nested definition reopens one.
#define TICKLINE_DETAIL_RELEASE TICKLINE_DETAIL_JOIN(release_, TICKLINE_DETAIL_ABI)

namespace tickline {
namespace TICKLINE_DETAIL_RELEASE {}
using namespace TICKLINE_DETAIL_RELEASE;
}  // namespace tickline

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

template <class Left, class Right>
inline constexpr bool is_same = false;
template <class Type>
inline constexpr bool is_same<Type, Type> = true;
template <class Type, class... Choices>
inline constexpr bool is_one_of = (is_same<Type, Choices> || ...);

template <class Number>
TICKLINE_DETAIL_INLINE constexpr Number smaller(Number left, Number right) noexcept {
  return right < left ? right : left;
}

template <class Number>
TICKLINE_DETAIL_INLINE constexpr Number larger(Number left, Number right) noexcept {
  return left < right ? right : left;
}

/// The object that lies `offset` bytes from `base`. Shared memory is linked by offsets, never by pointers.
template <class Type>
TICKLINE_DETAIL_INLINE Type* at_offset(const void* base, intptr_t offset) noexcept {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the target may lie in another mapping than the base.
  return reinterpret_cast<Type*>(reinterpret_cast<uintptr_t>(base) + static_cast<uintptr_t>(offset));
}

TICKLINE_DETAIL_INLINE intptr_t offset_between(const void* base, const void* target) noexcept {
  return static_cast<intptr_t>(reinterpret_cast<uintptr_t>(target) - reinterpret_cast<uintptr_t>(base));
}

/// A base for whatever is tied to its address.
struct immovable {
  immovable() = default;
  ~immovable() = default;
  immovable(const immovable&) = delete;
  immovable(immovable&&) = delete;
  immovable& operator=(const immovable&) = delete;
  immovable& operator=(immovable&&) = delete;
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
