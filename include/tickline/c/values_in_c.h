// How C finds a value's type. Every branch of a _Generic must compile for every value, so the branches are functions
// that take the same parameters. `hint` is the type of a bool or of a range, and `bytes` the size of an array.
#pragma once

#define TICKLINE_DETAIL_C_FROM(name, Type, made)                                                                     \
  TICKLINE_DETAIL_C_INLINE tickline_argument tickline_detail_from_##name(const char* key, Type value, uint32_t hint, \
                                                                         size_t bytes) {                             \
    return (void)hint, (void)bytes, made;                                                                            \
  }

TICKLINE_DETAIL_C_FROM(signed, int64_t,
                       tickline_detail_bits(key, hint != 0 ? hint : tickline_type_integer, (uint64_t)value))
TICKLINE_DETAIL_C_FROM(unsigned, uint64_t, tickline_detail_bits(key, tickline_type_unsigned, value))
TICKLINE_DETAIL_C_FROM(float, float, tickline_detail_single(key, value))
TICKLINE_DETAIL_C_FROM(double, double, tickline_detail_real(key, value))
TICKLINE_DETAIL_C_FROM(wide, long double, tickline_detail_real(key, (double)value))
TICKLINE_DETAIL_C_FROM(text, const char*, tickline_detail_sized(key, tickline_type_text, value, 0))
TICKLINE_DETAIL_C_FROM(range, tickline_argument, (value.key = key, value))
TICKLINE_DETAIL_C_FROM(pointer, const volatile void*,
                       hint != 0 && bytes != 0
                           ? tickline_detail_sized(key, hint, (const void*)(uintptr_t)value, bytes >> hint % 4)
                           : tickline_detail_bits(key, tickline_detail_pointer, (uintptr_t)value))

// clang-format off
// A bit-field, an enum or a short integer becomes an int, and an array a pointer.
#define TICKLINE_DETAIL_C_PROMOTED(value) (1 ? (value) : ((void)0, (value)))
#define TICKLINE_DETAIL_C_INTEGERS(if_signed, if_unsigned) \
  int: if_signed, long: if_signed, long long: if_signed,   \
  unsigned: if_unsigned, unsigned long: if_unsigned, unsigned long long: if_unsigned

#define TICKLINE_DETAIL_C_ELEMENT(Type, type)             \
  Type*: TICKLINE_DETAIL_C_RANGE_TYPE(type, sizeof(Type)), const Type*: TICKLINE_DETAIL_C_RANGE_TYPE(type, sizeof(Type))
#define TICKLINE_DETAIL_C_BOTH_SIGNS(Type) \
  TICKLINE_DETAIL_C_ELEMENT(signed Type, 1), TICKLINE_DETAIL_C_ELEMENT(unsigned Type, 2)
#define TICKLINE_DETAIL_C_ELEMENTS                                                                            \
  TICKLINE_DETAIL_C_BOTH_SIGNS(char), TICKLINE_DETAIL_C_BOTH_SIGNS(short), TICKLINE_DETAIL_C_BOTH_SIGNS(int), \
  TICKLINE_DETAIL_C_BOTH_SIGNS(long), TICKLINE_DETAIL_C_BOTH_SIGNS(long long),                                \
  TICKLINE_DETAIL_C_ELEMENT(_Bool, 3), TICKLINE_DETAIL_C_ELEMENT(float, 4), TICKLINE_DETAIL_C_ELEMENT(double, 5)

#if TICKLINE_DETAIL_C_GNU
// A bit-field has no __typeof__.
#define TICKLINE_DETAIL_C_TYPE(value) \
  __typeof__(_Generic(TICKLINE_DETAIL_C_PROMOTED(value), TICKLINE_DETAIL_C_INTEGERS(0, 0), default: (value)))
#define TICKLINE_DETAIL_C_ARRAY_BYTES(value)                                                                     \
  (__builtin_types_compatible_p(TICKLINE_DETAIL_C_TYPE(value), __typeof__(TICKLINE_DETAIL_C_PROMOTED(value))) \
       ? 0 : sizeof(TICKLINE_DETAIL_C_TYPE(value)))
#else
#define TICKLINE_DETAIL_C_ARRAY_BYTES(value) 0
#endif

#define TICKLINE_DETAIL_C_VALUE(key, value)                                                                        \
  _Generic(TICKLINE_DETAIL_C_PROMOTED(value),                                                                      \
           TICKLINE_DETAIL_C_INTEGERS(tickline_detail_from_signed, tickline_detail_from_unsigned),                 \
           float: tickline_detail_from_float, double: tickline_detail_from_double,                                 \
           long double: tickline_detail_from_wide, char*: tickline_detail_from_text,                               \
           const char*: tickline_detail_from_text, tickline_argument: tickline_detail_from_range,                  \
           default: tickline_detail_from_pointer)(                                                                 \
      key, value, _Generic((value), _Bool: tickline_type_bool, TICKLINE_DETAIL_C_ELEMENTS, default: 0),            \
      TICKLINE_DETAIL_C_ARRAY_BYTES(value))

/// An integer, or any pointer as an address.
#define TICKLINE_DETAIL_C_ID(value)                                                                \
  _Generic(TICKLINE_DETAIL_C_PROMOTED(value),                                                      \
           TICKLINE_DETAIL_C_INTEGERS(tickline_detail_from_signed, tickline_detail_from_unsigned), \
           default: tickline_detail_from_pointer)("", value, 0, 0)

#define TICKLINE_DETAIL_C_RANGE(first, count) \
  tickline_detail_sized("", _Generic((first), TICKLINE_DETAIL_C_ELEMENTS), first, count)
// clang-format on

#define TICKLINE_DETAIL_C_ARRAY(...) ((const tickline_argument[]){__VA_ARGS__})
