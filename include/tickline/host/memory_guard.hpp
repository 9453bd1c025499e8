// For the opt-in headers, which use the C++ library's containers.
#pragma once

#include <new>
#include <tickline/core/config.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

/// Runs `work`; false if memory ran out in it. The library lets no exception reach its caller.
template <class Work>
bool memory_suffices(Work&& work) {
#ifdef __cpp_exceptions
  try {
    work();
  } catch (const std::bad_alloc&) {
    return false;
  }
#else
  work();
#endif
  return true;
}

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
