// How C++ finds a value's type, where a file that is also C has used a macro of tickline.h.
#pragma once

extern "C++" {  // A C header may be included inside extern "C".

template <class Element>
struct tickline_detail_range {
  const Element* first;
  size_t count;

  const Element* data() const { return first; }
  size_t size() const { return count; }
};

template <class Element>
TICKLINE_DETAIL_C_INLINE tickline_detail_range<Element> tickline_detail_range_of(const Element* first, size_t count) {
  return {first, count};
}

#if TICKLINE_DETAIL_C_IN_CXX17

template <class Value>
TICKLINE_DETAIL_C_INLINE tickline_argument tickline_detail_value(const char* key, const Value& value) {
  const auto found = ::tickline::detail::typed(value);
  constexpr auto type = static_cast<uint32_t>(found.type);
  if constexpr (type >= tickline_detail_first_range) {
    return tickline_detail_sized(key, type, found.stored.data, found.stored.size >> type % 4);
  } else if constexpr (type == tickline_type_text) {
    return tickline_detail_sized(key, type, found.stored.size != 0 ? found.stored.data : "", found.stored.size);
  } else {
    return tickline_detail_bits(key, type, found.stored);
  }
}

#else

#define TICKLINE_DETAIL_C_FROM(Type, made) \
  TICKLINE_DETAIL_C_INLINE tickline_argument tickline_detail_value(const char* key, Type value) { return made; }
#define TICKLINE_DETAIL_C_FROM_BOTH_SIGNS(Type)                                                                \
  TICKLINE_DETAIL_C_FROM(Type, tickline_detail_bits(key, tickline_type_integer, static_cast<uint64_t>(value))) \
  TICKLINE_DETAIL_C_FROM(unsigned Type, tickline_detail_bits(key, tickline_type_unsigned, value))

TICKLINE_DETAIL_C_FROM_BOTH_SIGNS(int)
TICKLINE_DETAIL_C_FROM_BOTH_SIGNS(long)
TICKLINE_DETAIL_C_FROM_BOTH_SIGNS(long long)
TICKLINE_DETAIL_C_FROM(bool, tickline_detail_bits(key, tickline_type_bool, value))
TICKLINE_DETAIL_C_FROM(float, tickline_detail_single(key, value))
TICKLINE_DETAIL_C_FROM(double, tickline_detail_real(key, value))
TICKLINE_DETAIL_C_FROM(long double, tickline_detail_real(key, static_cast<double>(value)))
TICKLINE_DETAIL_C_FROM(const char*, tickline_detail_sized(key, tickline_type_text, value, 0))
TICKLINE_DETAIL_C_FROM(const volatile void*,
                       tickline_detail_bits(key, tickline_detail_pointer, reinterpret_cast<uintptr_t>(value)))

template <class Element>
TICKLINE_DETAIL_C_INLINE tickline_argument tickline_detail_value(const char* key,
                                                                 tickline_detail_range<Element> range) {
  uint32_t type = tickline_detail_value(key, Element()).type;
  if (type == tickline_type_integer && static_cast<Element>(-1) > Element()) type = tickline_type_unsigned;
  return tickline_detail_sized(key, TICKLINE_DETAIL_C_RANGE_TYPE(type, uint32_t{sizeof(Element)}), range.first,
                               range.count);
}

template <class Element, size_t Size>
TICKLINE_DETAIL_C_INLINE tickline_argument tickline_detail_value(const char* key, const Element (&elements)[Size]) {
  return tickline_detail_value(key, tickline_detail_range_of(elements, Size));
}

template <class Object>
TICKLINE_DETAIL_C_INLINE const volatile void* tickline_detail_id(Object* address) {
  return address;
}
template <class Integer>
TICKLINE_DETAIL_C_INLINE Integer tickline_detail_id(Integer id) {
  return id;
}

#endif

/// It lives to the end of the call that it is made for.
template <size_t Count>
struct tickline_detail_list {
  const tickline_argument* first() const { return items; }

  tickline_argument items[Count];
};

template <class... Items>
TICKLINE_DETAIL_C_INLINE tickline_detail_list<sizeof...(Items)> tickline_detail_list_of(Items... items) {
  return {{items...}};
}
}

#define TICKLINE_DETAIL_C_VALUE(key, value) tickline_detail_value(key, value)
#define TICKLINE_DETAIL_C_ID(value) tickline_detail_value("", tickline_detail_id(value))
#define TICKLINE_DETAIL_C_RANGE(first, count) tickline_detail_range_of(first, count)
#define TICKLINE_DETAIL_C_ARRAY(...) tickline_detail_list_of(__VA_ARGS__).first()
