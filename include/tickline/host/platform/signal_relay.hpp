// A signal handler that belongs to no module. A program that installs a handler of its own keeps the address of the
// earlier one, to call it or to put it back, and may do so after the library that installed it has been unloaded.
#pragma once

#include <tickline/host/platform/posix.hpp>

TICKLINE_DETAIL_BEGIN_COLD_CODE

using signal_handler = void (*)(int, siginfo_t*, void*);

/// Returns machine code, in a page that is never freed, which does this; or null.
///
///     if (*target != nullptr) return (*target)(number, details, context);
///     if (the handler of this signal is the relay itself) { signal(number, SIG_DFL); kill(getpid(), number); }
inline signal_handler make_signal_relay([[maybe_unused]] const signal_handler* target) noexcept {
#if defined(__linux__) && defined(__LP64__) && (defined(__x86_64__) || defined(__aarch64__))
  // clang-format off
#ifdef __x86_64__
  const char code[] =
      "\x48\x8b\x05\x79\0\0\0\x48\x8b\0\x48\x85\xc0\x74\x02\xff\xe0"  // Jump to *target, unless that is null.
      "\x31\xf6\x48\x8d\x54\x24\xe0\x6a\x08\x41\x5a\x8d\x46\x0d\x0f\x05"  // rt_sigaction(number, null, &action, 8)
      "\x48\x8d\x05\xd8\xff\xff\xff\x48\x29\x02\x75\x16"  // action.handler -= relay; return unless that is SIG_DFL.
      "\x48\x87\xd6\x8d\x42\x0d\x0f\x05"                  // rt_sigaction(number, &action, null, 8)
      "\x89\xfe\x8d\x42\x27\x0f\x05\x89\xc7\x8d\x42\x3e\x0f\x05\xc3";  // kill(getpid(), number); return.
#else
  const uint32_t code[] = {
      0x58000410, 0xf9400210, 0xb4000050, 0xd61f0200,  // Jump to *target, unless that is null.
      0xd10083ff, 0x2a0003e9,                          // Make room for `action`, and keep `number`.
      0xd2800001, 0x910003e2, 0xd2800103, 0xd28010c8, 0xd4000001,  // rt_sigaction(number, null, &action, 8)
      0xf94003ea, 0x10fffe8b, 0xeb0b015f, 0x54000161,  // Return unless action.handler is the relay.
      0xf90003ff, 0x2a0903e0,                          // action.handler = SIG_DFL
      0x910003e1, 0xd2800002, 0xd4000001,              // rt_sigaction(number, &action, null, 8)
      0xd2801588, 0xd4000001, 0x2a0903e1, 0xd2801028, 0xd4000001,  // kill(getpid(), number)
      0x910083ff, 0xd65f03c0};                         // Return.
#endif
  // clang-format on
  constexpr size_t target_offset = 128;  // The first instruction reads from there.
  constexpr size_t size = target_offset + sizeof target;
  auto* const page = static_cast<char*>(map_pages(size));
  if (page == nullptr) return nullptr;
  copy_bytes(page, code, sizeof code);
  copy_bytes(page + target_offset, static_cast<const void*>(&target), sizeof target);
  __builtin___clear_cache(page, page + size);
  if (mprotect(page, size, PROT_READ | PROT_EXEC) == 0) return reinterpret_cast<signal_handler>(page);
  unmap_pages(page, size);
#endif
  return nullptr;
}

TICKLINE_DETAIL_END_COLD_CODE
