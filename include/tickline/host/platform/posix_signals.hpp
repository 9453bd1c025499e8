// The signal handlers behind crash dumps. None is installed until an option asks for it.
#pragma once

#include <tickline/host/platform/posix.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

constexpr int signal_limit = 65;
constexpr const char* dump_signal_choices = "USR1, USR2, HUP, QUIT or a real-time signal's number";

/// Returns 0 for a name that is not one of dump_signal_choices.
inline int signal_named(text name) noexcept {
  if (name.first(3) == "sig") name = name.after(3);
  if (name == "usr1" || name == "usr2") return name == "usr1" ? SIGUSR1 : SIGUSR2;
  if (name == "hup" || name == "quit") return name == "hup" ? SIGHUP : SIGQUIT;
  return 0;
}

inline bool is_dump_signal(int64_t number) noexcept {
#ifdef SIGRTMIN
  if (number >= SIGRTMIN && number <= SIGRTMAX && number < signal_limit) return true;
#endif
  return number == SIGUSR1 || number == SIGUSR2 || number == SIGHUP || number == SIGQUIT;
}

TICKLINE_DETAIL_LOCAL inline struct sigaction earlier_actions[signal_limit];

TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_COLD inline void handle_signal(int number, siginfo_t* details,
                                                                     void* context) noexcept {
  const struct sigaction earlier = earlier_actions[number];
  const bool has_handler = earlier.sa_handler != SIG_DFL && earlier.sa_handler != SIG_IGN;
  const bool requested = is_dump_signal(number);
  // A handler may repair a fault, as a garbage collector's does, or stop the program at leisure. None survives abort().
  const bool may_carry_on = requested || (has_handler && number != SIGABRT);
  dump_from_signal(may_carry_on ? dump_reason::signal : dump_reason::last_signal, number);
  if (requested && !has_handler) return;

  if (!has_handler || (static_cast<unsigned>(earlier.sa_flags) & static_cast<unsigned>(SA_RESETHAND)) != 0) {
    signal(number, SIG_DFL);
  }
  if (!has_handler) {
    // A fault repeats by itself on return, which keeps its address in the core file.
    const bool repeats = (number == SIGSEGV || number == SIGBUS) && details->si_code > 0 && details->si_addr != nullptr;
    if (!repeats) raise(number);
  } else if ((earlier.sa_flags & SA_SIGINFO) != 0) {
    earlier.sa_sigaction(number, details, context);
  } else {
    earlier.sa_handler(number);
  }
}

/// Goes in front of the program's own handler, and behaves as that did.
TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_COLD inline void catch_signal(int number) noexcept {
  struct sigaction action {};
  if (sigaction(number, nullptr, &action) != 0 || action.sa_sigaction == &handle_signal) return;
  if (action.sa_handler == SIG_IGN && !is_dump_signal(number)) return;
  earlier_actions[number] = action;
  const bool has_handler = action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | (has_handler ? action.sa_flags & (SA_RESTART | SA_NODEFER) : SA_RESTART);
  action.sa_sigaction = &handle_signal;
  sigaction(number, &action, nullptr);
}

TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_COLD inline void catch_fatal_signals() noexcept {
  const int fatal[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGSYS, SIGINT, SIGTERM};
  for (const int number : fatal) catch_signal(number);
}

/// Gives this thread a stack for handlers unless it has one: after an overflow its own is of no use. `stack` keeps the
/// memory for the next thread that uses the lane.
TICKLINE_DETAIL_COLD inline void provide_signal_stack(void*& stack) noexcept {
  constexpr size_t stack_bytes = size_t{256} * 1024;
  stack_t current{};
  if (sigaltstack(nullptr, &current) != 0 || (current.ss_flags & SS_DISABLE) == 0) return;
  if (stack == nullptr) stack = map_pages(stack_bytes);
  if (stack == nullptr) return;
  current.ss_sp = stack;
  current.ss_size = stack_bytes;
  current.ss_flags = 0;
  sigaltstack(&current, nullptr);
}

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
