// From a macro's keys and values to an array of tickline_argument. The types' numbers are those of core/values.hpp.
#pragma once

#include <tickline/c/types.h>

#if TICKLINE_DETAIL_C_IN_CXX17
#include <tickline/core/values.hpp>
#endif

enum {
  tickline_detail_float = 4,
  tickline_detail_name = 12,
  tickline_detail_pointer = 13,
  tickline_detail_first_range = 32
};

#define TICKLINE_DETAIL_C_RANGE_TYPE(type, bytes) (tickline_detail_first_range + 4 * (type) + (bytes) / 2 - (bytes) / 8)

TICKLINE_DETAIL_C_INLINE tickline_argument tickline_detail_bits(const char* key, uint32_t type, uint64_t bits) {
  const tickline_argument made = {key, type, 0, {TICKLINE_DETAIL_C_CAST(int64_t, bits)}};
  return made;
}

/// A longer range would be cut anyway.
TICKLINE_DETAIL_C_INLINE tickline_argument tickline_detail_sized(const char* key, uint32_t type, const void* data,
                                                                 size_t size) {
  tickline_argument made = {key, type, size < 65536 ? TICKLINE_DETAIL_C_CAST(uint32_t, size) : 65536, {0}};
  made.data = data;
  return made;
}

TICKLINE_DETAIL_C_INLINE tickline_argument tickline_detail_own_name(const char* name) {
  return tickline_detail_sized("", tickline_detail_name, name, 0);
}

TICKLINE_DETAIL_C_INLINE tickline_argument tickline_detail_real(const char* key, double value) {
  tickline_argument made = {key, tickline_type_real, 0, {0}};
  made.real = value;
  return made;
}

TICKLINE_DETAIL_C_INLINE tickline_argument tickline_detail_single(const char* key, float value) {
  const union {
    float number;
    uint32_t bits;
  } both = {value};
  return tickline_detail_bits(key, tickline_detail_float, both.bits);
}

#ifdef __cplusplus
#include <tickline/c/values_in_cxx.h>
#else
#include <tickline/c/values_in_c.h>
#endif

// TICKLINE_DETAIL_C_EACH(step, name, pairs...) is step(key, value) for each pair. 1X stands for an odd count.
#define TICKLINE_DETAIL_C_EACH_0(step, name)
#define TICKLINE_DETAIL_C_EACH_1(step, name, k, v) step(k, v)
#define TICKLINE_DETAIL_C_EACH_2(step, name, k, v, ...) step(k, v) TICKLINE_DETAIL_C_EACH_1(step, ~, __VA_ARGS__)
#define TICKLINE_DETAIL_C_EACH_3(step, name, k, v, ...) step(k, v) TICKLINE_DETAIL_C_EACH_2(step, ~, __VA_ARGS__)
#define TICKLINE_DETAIL_C_EACH_4(step, name, k, v, ...) step(k, v) TICKLINE_DETAIL_C_EACH_3(step, ~, __VA_ARGS__)
#define TICKLINE_DETAIL_C_EACH_5(step, name, k, v, ...) step(k, v) TICKLINE_DETAIL_C_EACH_4(step, ~, __VA_ARGS__)
#define TICKLINE_DETAIL_C_EACH_6(step, name, k, v, ...) step(k, v) TICKLINE_DETAIL_C_EACH_5(step, ~, __VA_ARGS__)
#define TICKLINE_DETAIL_C_EACH_7(step, name, k, v, ...) step(k, v) TICKLINE_DETAIL_C_EACH_6(step, ~, __VA_ARGS__)
#define TICKLINE_DETAIL_C_EACH_8(step, name, k, v, ...) step(k, v) TICKLINE_DETAIL_C_EACH_7(step, ~, __VA_ARGS__)
#define TICKLINE_DETAIL_C_EACH_9(step, name, k, v, ...) step(k, v) TICKLINE_DETAIL_C_EACH_8(step, ~, __VA_ARGS__)
#define TICKLINE_DETAIL_C_EACH_10(step, name, k, v, ...) step(k, v) TICKLINE_DETAIL_C_EACH_9(step, ~, __VA_ARGS__)
#define TICKLINE_DETAIL_C_EACH_11(step, name, k, v, ...) step(k, v) TICKLINE_DETAIL_C_EACH_10(step, ~, __VA_ARGS__)
#define TICKLINE_DETAIL_C_EACH_12(step, name, k, v, ...) step(k, v) TICKLINE_DETAIL_C_EACH_11(step, ~, __VA_ARGS__)
#define TICKLINE_DETAIL_C_EACH_13(step, name, k, v, ...) step(k, v) TICKLINE_DETAIL_C_EACH_12(step, ~, __VA_ARGS__)
#define TICKLINE_DETAIL_C_EACH_14(step, name, k, v, ...) step(k, v) TICKLINE_DETAIL_C_EACH_13(step, ~, __VA_ARGS__)
#define TICKLINE_DETAIL_C_EACH_15(step, name, k, v, ...) step(k, v) TICKLINE_DETAIL_C_EACH_14(step, ~, __VA_ARGS__)
#define TICKLINE_DETAIL_C_EACH_16(step, name, k, v, ...) step(k, v) TICKLINE_DETAIL_C_EACH_15(step, ~, __VA_ARGS__)
#define TICKLINE_DETAIL_C_EACH_1X(...) +tickline_arguments_come_in_pairs_of_a_key_and_a_value
#define TICKLINE_DETAIL_C_PICK(name, k1, v1, k2, v2, k3, v3, k4, v4, k5, v5, k6, v6, k7, v7, k8, v8, k9, v9, k10, v10, \
                               k11, v11, k12, v12, k13, v13, k14, v14, k15, v15, k16, v16, picked, ...)                \
  picked
#define TICKLINE_DETAIL_C_PAIRS(...)                                                                                  \
  TICKLINE_DETAIL_C_PICK(__VA_ARGS__, 16, 1X, 15, 1X, 14, 1X, 13, 1X, 12, 1X, 11, 1X, 10, 1X, 9, 1X, 8, 1X, 7, 1X, 6, \
                         1X, 5, 1X, 4, 1X, 3, 1X, 2, 1X, 1, 1X, 0, ~)
#define TICKLINE_DETAIL_C_EACH(step, ...) \
  TICKLINE_DETAIL_JOIN(TICKLINE_DETAIL_C_EACH_, TICKLINE_DETAIL_C_PAIRS(__VA_ARGS__))(step, __VA_ARGS__)

#define TICKLINE_DETAIL_C_NEXT_VALUE(key, value) , TICKLINE_DETAIL_C_VALUE(key, value)
#define TICKLINE_DETAIL_C_ONE_MORE(key, value) +1
// By its spelling, because the contents of an array may change.
#define TICKLINE_DETAIL_C_AND_LITERAL(key, value) &&#key[0] == '"' && #key[sizeof #key - 2] == '"'

/// Each takes a name and pairs. The list starts with the name.
#define TICKLINE_DETAIL_C_LIST(...)                                                    \
  TICKLINE_DETAIL_C_ARRAY(tickline_detail_own_name(TICKLINE_DETAIL_FIRST(__VA_ARGS__)) \
                              TICKLINE_DETAIL_C_EACH(TICKLINE_DETAIL_C_NEXT_VALUE, __VA_ARGS__))
#define TICKLINE_DETAIL_C_COUNT(...) (0U TICKLINE_DETAIL_C_EACH(TICKLINE_DETAIL_C_ONE_MORE, __VA_ARGS__))
#define TICKLINE_DETAIL_C_HAS_LITERAL_KEYS(...) (1 TICKLINE_DETAIL_C_EACH(TICKLINE_DETAIL_C_AND_LITERAL, __VA_ARGS__))

/// Up to 16 pairs of a key and a value, as the last two parameters of a function.
///
///     tickline_instant("cache miss", TICKLINE_ARGUMENTS("key", key, "bytes", size));
#define TICKLINE_ARGUMENTS(...) TICKLINE_DETAIL_C_LIST("", __VA_ARGS__) + 1, TICKLINE_DETAIL_C_COUNT("", __VA_ARGS__)

/// A value that is `count` numbers from `first` on.
///
///     TICKLINE_SCOPE("reshape", "shape", TICKLINE_RANGE(dimensions, rank));
#define TICKLINE_RANGE(first, count) TICKLINE_DETAIL_C_RANGE(first, TICKLINE_DETAIL_C_CAST(size_t, count))
