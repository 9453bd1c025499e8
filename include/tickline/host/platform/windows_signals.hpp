// Crash dumps on Windows: an exception filter for faults, the C library's signals for abort(), and a console handler
// for Ctrl+C, Ctrl+Break and a closing window. posix_signals.hpp describes the interface.
#pragma once

#include <signal.h>

#include <tickline/host/platform/windows.hpp>

TICKLINE_DETAIL_BEGIN_COLD_CODE

constexpr const char* dump_signal_choices = "BREAK (SIGBREAK, from Ctrl+Break)";

inline int signal_named(text name) noexcept { return name == "break" || name == "sigbreak" ? SIGBREAK : 0; }
inline bool is_dump_signal(int64_t number) noexcept { return number == SIGBREAK; }

using signal_handler = void (*)(int);

inline signal_handler earlier_handlers[NSIG];
inline windows::exception_filter* earlier_filter = nullptr;

/// The C library has put the default back before it calls this.
inline void handle_signal(int number) noexcept {
  const signal_handler earlier = earlier_handlers[number];
  dump_from_signal(earlier != SIG_DFL && number != SIGABRT ? dump_reason::signal : dump_reason::last_signal, number);
  if (earlier != SIG_DFL) return earlier(number);
  if (number != SIGABRT) raise(number);  // abort() ends the process in a way of its own.
}

inline int32_t handle_exception(const windows::dword* const* code) noexcept {
  const bool is_error = **code >> 30U == 3;  // GCC's uncaught C++ exception is not: it ends in abort().
  const bool arithmetic = **code >= 0xC000008D && **code <= 0xC0000095;
  const bool instruction = **code == 0xC000001D || **code == 0xC0000096;
  if (is_error) dump_from_signal(dump_reason::last_signal, arithmetic ? SIGFPE : (instruction ? SIGILL : SIGSEGV));
  return earlier_filter != nullptr ? earlier_filter(code) : 0;
}

constexpr windows::dword control_c = 0;
constexpr windows::dword control_break = 1;

/// Passes the event on. Whether a later handler will end the process can't be known.
inline int handle_stop(windows::dword event) noexcept {
  if (event != control_break) dump_from_signal(dump_reason::signal, event == control_c ? SIGINT : SIGTERM);
  return 0;
}

inline int handle_break(windows::dword event) noexcept {
  if (event == control_break) dump_from_signal(dump_reason::signal, SIGBREAK);
  return event == control_break ? 1 : 0;
}

inline void catch_signal(int /*SIGBREAK*/) noexcept { windows::set_console_handler(&handle_break, 1); }

constexpr int raised_signals[] = {SIGABRT, SIGTERM};
inline bool has_exception_filter = false;

struct default_signal_state {
  bool catches_overflows;
};

inline void catch_fatal_signals(const default_signal_state& /*defaults*/) noexcept {
  if (!has_exception_filter) {
    earlier_filter = windows::set_exception_filter(&handle_exception);
    windows::set_console_handler(&handle_stop, 1);
  }
  has_exception_filter = true;
  for (const int number : raised_signals) {
    const signal_handler earlier = signal(number, &handle_signal);
    if (earlier != &handle_signal) earlier_handlers[number] = earlier;
    if (earlier == SIG_IGN) signal(number, SIG_IGN);
  }
}

/// The filter sees only exceptions that nobody handles, and the console's handler passes its event on.
inline void catch_default_signals(default_signal_state& state, bool stays_loaded) noexcept {
  // A later filter would keep a library's address after it has gone.
  if (!stays_loaded || has_exception_filter) return;
  catch_fatal_signals(state);
  for (const int number : raised_signals) {
    if (earlier_handlers[number] != SIG_DFL) signal(number, earlier_handlers[number]);
  }
  state.catches_overflows = true;
}

/// They stay installed, and do as `crash_dump` says.
inline void release_default_signals(default_signal_state& /*state*/) noexcept {}

/// After an overflow the filter runs on what the thread has set aside of its own stack.
inline void provide_signal_stack(void*& /*stack*/) noexcept {
  windows::dword bytes = 64 * 1024;
  windows::reserve_stack(&bytes);
}

TICKLINE_DETAIL_END_COLD_CODE
