// Makes GCC take core/msvc.hpp in place of its own built-ins. That is no test of Microsoft's compiler, but it shows
// when the library starts to use a macro that the file lacks.
#include <atomic>
#include <charconv>
#include <cstdlib>
#include <string>

#undef __ATOMIC_RELAXED
#undef __ATOMIC_ACQUIRE
#undef __ATOMIC_RELEASE
#undef __ATOMIC_ACQ_REL
#undef __ATOMIC_SEQ_CST
#undef __BYTE_ORDER__
#undef __ORDER_LITTLE_ENDIAN__
#undef __SIZEOF_INT128__

#define _MSC_VER 1930
#define _MSVC_TRADITIONAL 0
#define __forceinline inline
#define __declspec(attribute)
#define __assume(condition) std::abort()

#define __atomic_load_n own_atomic_load_n
#define __atomic_store_n own_atomic_store_n
#define __atomic_fetch_add own_atomic_fetch_add
#define __atomic_compare_exchange_n own_atomic_compare_exchange_n
#define __atomic_signal_fence own_atomic_signal_fence
#define __atomic_thread_fence own_atomic_thread_fence
#define __builtin_memcpy own_builtin_memcpy
#define __builtin_memmove own_builtin_memmove
#define __builtin_memset own_builtin_memset
#define __builtin_unreachable own_builtin_unreachable
