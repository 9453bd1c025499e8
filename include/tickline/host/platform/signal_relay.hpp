// A signal handler that belongs to no module. A program that installs a handler of its own keeps the address of the
// earlier one, to call it or to put it back, and may do so after the library that installed it has been unloaded.
#pragma once

#include <tickline/host/platform/posix.hpp>

TICKLINE_DETAIL_BEGIN_COLD_CODE

using signal_handler = void (*)(int, siginfo_t*, void*);

/// The relay's code knows this layout.
struct relay_state {
  signal_handler target;
  uint64_t fault_address;
  uint64_t repeats;
};

/// Returns machine code, in a page that is never freed, which does this; or null.
///
///     if (state->target != nullptr) return state->target(number, details, context);
///     if (the handler of this signal is the relay itself, or has passed on one fault 65,536 times in a row)
///       signal(number, SIG_DFL), kill(getpid(), number);
inline signal_handler make_signal_relay([[maybe_unused]] const relay_state* state) noexcept {
#if defined(__linux__) && defined(__LP64__) && (defined(__x86_64__) || defined(__aarch64__))
  // clang-format off
#ifdef __x86_64__
  const char code[] =
      "\x4c\x8b\x05\xb9\0\0\0\x49\x8b\0\x48\x85\xc0\x74\x02\xff\xe0"  // Jump to the target, unless that is null.
      "\x49\x89\xf1\x31\xf6\x48\x8d\x54\x24\xe0\x6a\x08\x41\x5a\x8d\x46\x0d\x0f\x05"  // rt_sigaction(number, null, &action)
      "\x48\x8d\x05\xd5\xff\xff\xff\x48\x39\x02\x74\x2e"  // Go to the default action if action.handler is the relay.
      "\xb8\x90\x09\0\0\x0f\xa3\xf8\x73\x3d"              // Return unless this is SIGILL, SIGBUS, SIGFPE or SIGSEGV.
      "\xf6\x42\x08\x04\x74\x09\x4d\x85\xc9\x74\x04\x49\x8b\x41\x10"  // With SA_SIGINFO, load details->si_addr.
      "\x49\x3b\x40\x08\x49\x89\x40\x08\x74\x04\x41\x89\x70\x10"      // Store it, and clear `repeats` if it is new.
      "\x66\x41\xff\x40\x10\x75\x19"                                  // Return unless ++repeats overflows 16 bits.
      "\x48\x89\x32\x48\x87\xd6\x8d\x42\x0d\x0f\x05"                  // The default action: signal(number, SIG_DFL);
      "\x89\xfe\x8d\x42\x27\x0f\x05\x89\xc7\x8d\x42\x3e\x0f\x05\xc3";  // kill(getpid(), number); return.
#else
  const uint32_t code[] = {
      0x5800060c, 0xf9400190, 0xb4000050, 0xd61f0200,  // Jump to the target, unless that is null.
      0xd10083ff, 0x2a0003e9, 0xaa0103ed,              // Make room for `action`, and keep `number` and `details`.
      0xd2800001, 0x910003e2, 0xd2800103, 0xd28010c8, 0xd4000001,  // rt_sigaction(number, null, &action)
      0xa9403bea, 0x10fffe6b, 0xeb0b015f, 0x54000180,  // Go to the default action if action.handler is the relay.
      0x5281320a, 0x1ac9254b, 0x3600026b,              // Return unless this is SIGILL, SIGBUS, SIGFPE or SIGSEGV.
      0x3610006e, 0xb400004d, 0xf94009aa,              // With SA_SIGINFO, load details->si_addr.
      0xa940b98b, 0xeb0b015f, 0x9a8e17ee, 0xa900b98a,  // Store it, and clear `repeats` if it is new, or else add 1.
      0x3680016e,                                      // Return unless `repeats` has overflowed 16 bits.
      0xf90003ff, 0x2a0903e0, 0x910003e1, 0xd2800002, 0xd4000001,  // The default action: signal(number, SIG_DFL);
      0xd2801588, 0xd4000001, 0x2a0903e1, 0xd2801028, 0xd4000001,  // kill(getpid(), number)
      0x910083ff, 0xd65f03c0};                         // Return.
#endif
  // clang-format on
  constexpr size_t state_offset = 192;  // The first instruction reads the state's address from there.
  constexpr size_t size = state_offset + sizeof(void*);
  auto* const page = static_cast<char*>(map_pages(size));
  if (page == nullptr) return nullptr;
  copy_bytes(page, code, sizeof code);
  copy_bytes(page + state_offset, static_cast<const void*>(&state), sizeof(void*));
  __builtin___clear_cache(page, page + size);
  if (mprotect(page, size, PROT_READ | PROT_EXEC) == 0) return reinterpret_cast<signal_handler>(page);
  unmap_pages(page, size);
#endif
  return nullptr;
}

TICKLINE_DETAIL_END_COLD_CODE
