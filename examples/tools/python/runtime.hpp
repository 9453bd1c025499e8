// What the module needs of Tickline beyond its public names.
#pragma once

#include <tickline/tickline.h>

#include <cstddef>
#include <cstdint>

namespace tickline::python {

/// Begins a span that is no thread's time, or returns 0. Unlike tickline_async_begin's, it has arguments, and is
/// recorded whole or not at all when recording is switched before its end.
std::uint64_t begin_async_scope(const char* name, const tickline_argument* arguments, std::size_t count) noexcept;

/// On any thread. With 0 it does nothing.
void end_async_scope(std::uint64_t handle) noexcept;

/// Does what Tickline does at exit, for a process that is about to leave without its exit handlers.
void finish_process() noexcept;

}  // namespace tickline::python
