// Whether the kernel has found the time-stamp counter unfit: it compares the cores, and watches it against other
// clocks.
#pragma once

#include <tickline/core/text.hpp>

#if defined(__linux__) && defined(__x86_64__)

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

// Under names of our own, so that <errno.h>, <fcntl.h> and <unistd.h> don't reach every user's file.
extern "C" {
__attribute__((visibility("default"))) int tickline_open(const char* path, int flags, ...) __asm__("open");
__attribute__((visibility("default"))) intptr_t tickline_read(int file, void* bytes, size_t size) __asm__("read");
__attribute__((visibility("default"))) int tickline_close(int file) __asm__("close");
#ifdef __BIONIC__
__attribute__((visibility("default"))) int* tickline_errno() noexcept __asm__("__errno");
#else
__attribute__((visibility("default"))) int* tickline_errno() noexcept __asm__("__errno_location");
#endif
}

/// Empty if the file can't be read.
TICKLINE_DETAIL_COLD inline text read_clock_sources(const char* path, char (&bytes)[128]) noexcept {
  constexpr int read_and_close_on_exec = 0x80000;
  const int error = *tickline_errno();
  const int file = tickline_open(path, read_and_close_on_exec);  // NOLINT(cppcoreguidelines-pro-type-vararg)
  const intptr_t size = file >= 0 ? tickline_read(file, bytes, sizeof bytes) : 0;
  if (file >= 0) tickline_close(file);
  *tickline_errno() = error;
  const text lines(bytes, static_cast<size_t>(larger<intptr_t>(size, 0)));
  return lines.first(lines.find('\n'));
}

TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_COLD inline bool kernel_rejects_counter() noexcept {
  char bytes[128] = {};
  const text current = read_clock_sources("/sys/devices/system/clocksource/clocksource0/current_clocksource", bytes);
  if (current.size == 0 || current.first(3) == "tsc") return false;
  if (current != "kvm-clock" && current != "xen" && current.first(6) != "hyperv") return true;
  // A guest may only prefer its hypervisor's clock. A counter that it has rejected is no longer on offer.
  text offered = read_clock_sources("/sys/devices/system/clocksource/clocksource0/available_clocksource", bytes);
  while (offered.size != 0 && offered.first(3) != "tsc") offered = offered.after(offered.find(' ') + 1);
  return offered.size == 0;
}

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail

#else

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {
TICKLINE_DETAIL_LOCAL inline bool kernel_rejects_counter() noexcept { return false; }
}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail

#endif
