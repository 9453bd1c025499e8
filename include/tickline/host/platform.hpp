// Picks the operating system's file. Each offers the same functions; linux.hpp and what it includes describe them.
#pragma once

#if defined(__linux__)
#include <tickline/host/platform/linux.hpp>
#else
#error "Tickline does not know this operating system; define TICKLINE_DISABLE to build without tracing"
#endif
