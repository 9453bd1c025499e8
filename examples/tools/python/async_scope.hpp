// A span that is no thread's time. Unlike tickline_async_begin's, it has arguments, and is recorded whole or not at all
// when recording is switched in between.
#pragma once

#include <tickline/tickline.h>

#include <cstddef>
#include <cstdint>

namespace tickline::python {

/// Returns 0 if it is not recorded.
std::uint64_t begin_async_scope(const char* name, const tickline_argument* arguments, std::size_t count) noexcept;

/// On any thread. With 0 it does nothing.
void end_async_scope(std::uint64_t handle) noexcept;

}  // namespace tickline::python
