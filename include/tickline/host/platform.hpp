// Picks the operating system's file. Each offers the same functions; linux.hpp and what it includes describe them.
#pragma once

#if defined(__linux__)
#include <tickline/host/platform/linux_exit.hpp>
#include <tickline/host/platform/linux_mapped_file.hpp>
#elif defined(__APPLE__)
#include <tickline/host/platform/apple.hpp>
#include <tickline/host/platform/no_mapped_file.hpp>
#elif defined(_WIN32)
#include <tickline/host/platform/no_mapped_file.hpp>
#include <tickline/host/platform/windows_file.hpp>
#include <tickline/host/platform/windows_signals.hpp>
#endif
