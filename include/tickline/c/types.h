// The types of tickline.h. Their layouts and numbers are part of the C ABI, and never change.
#pragma once

#include <tickline/core/version.h>

#if defined(__cplusplus) && (__cplusplus >= 201703L || (defined(_MSVC_LANG) && _MSVC_LANG >= 201703L))
#define TICKLINE_DETAIL_C_IN_CXX17 1
#else
#define TICKLINE_DETAIL_C_IN_CXX17 0
#endif

#if defined(__clang__) || (defined(__GNUC__) && !defined(_MSC_VER))
#define TICKLINE_DETAIL_C_GNU 1
#else
#define TICKLINE_DETAIL_C_GNU 0
#endif

#ifdef __cplusplus
#define TICKLINE_DETAIL_C_LINKAGE extern "C"
#define TICKLINE_DETAIL_C_NOEXCEPT noexcept
#define TICKLINE_DETAIL_C_CAST(Type, value) static_cast<Type>(value)
#else
#define TICKLINE_DETAIL_C_LINKAGE
#define TICKLINE_DETAIL_C_NOEXCEPT
#define TICKLINE_DETAIL_C_CAST(Type, value) ((Type)(value))
#endif

// What the macros call stays inside its module, because the runtime keeps a list of the module's call sites.
#if TICKLINE_DETAIL_C_GNU && !defined(_WIN32)
#define TICKLINE_DETAIL_C_LOCAL TICKLINE_DETAIL_C_LINKAGE __attribute__((visibility("hidden")))
#elif defined(_MSC_VER) && defined(TICKLINE_DETAIL_DEFINES_C)  // Nothing else makes it compile an inline function.
#define TICKLINE_DETAIL_C_LOCAL TICKLINE_DETAIL_C_LINKAGE __declspec(dllexport)
#else
#define TICKLINE_DETAIL_C_LOCAL TICKLINE_DETAIL_C_LINKAGE
#endif

// MinGW exports them by default, and one dllexport would end that for all the other functions of a user's library.
#if TICKLINE_DETAIL_C_GNU && !defined(_WIN32) && !TICKLINE_DETAIL_DSP
#define TICKLINE_DETAIL_C_EXPORTED TICKLINE_DETAIL_C_LINKAGE __attribute__((visibility("default")))
#else
#define TICKLINE_DETAIL_C_EXPORTED TICKLINE_DETAIL_C_LOCAL
#endif

#if TICKLINE_DETAIL_C_GNU
#define TICKLINE_DETAIL_C_INLINE static inline __attribute__((always_inline, no_instrument_function, unused))
#else
#define TICKLINE_DETAIL_C_INLINE static inline
#endif

// NOLINTBEGIN(modernize-use-using)

/// A span that has begun. 0 stands for one that is not recorded.
typedef uint64_t tickline_span;

/// What a tickline_argument holds, and in which field.
enum tickline_type {
  tickline_type_integer = 1,    ///< `integer`
  tickline_type_unsigned = 2,   ///< `integer`, read as uint64_t
  tickline_type_bool = 3,       ///< `integer`
  tickline_type_real = 5,       ///< `real`
  tickline_type_text = 11,      ///< `data`: `size` bytes, or with a `size` of 0 up to a zero byte
  tickline_type_integers = 39,  ///< `data`: `size` numbers of type int64_t
  tickline_type_reals = 55      ///< `data`: `size` numbers of type double
};

/// A key and its value. In C, TICKLINE_ARGUMENTS makes an array of them.
typedef struct tickline_argument {
  const char* key;
  uint32_t type;
  uint32_t size;
  union {
    int64_t integer;
    double real;
    const void* data;
  };
} tickline_argument;

/// The host's call that has caused some work on a device. All zeros stand for none.
typedef struct tickline_device_call {
  uint64_t host_ns;  ///< When it was made.
  uint64_t detail_flow;
  uint64_t detail_invocation;
} tickline_device_call;

typedef struct tickline_device_track tickline_device_track;

// NOLINTEND(modernize-use-using)
