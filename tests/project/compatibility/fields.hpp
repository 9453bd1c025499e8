#pragma once

#include <type_traits>

// Compiles only while each field has that type.
template <class Type, class... Fields>
void are(const Fields&... /*fields*/) {
  static_assert((std::is_same_v<Type, Fields> && ...));
}
