// The signal handlers behind crash dumps. None is installed until an option asks for it.
#pragma once

#include <tickline/core/atomic.hpp>
#include <tickline/host/platform/spare_stack.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

constexpr int signal_limit = 65;
constexpr const char* dump_signal_choices = "USR1, USR2, HUP, QUIT or a real-time signal's number";

/// Returns 0 for a name that is not one of dump_signal_choices.
TICKLINE_DETAIL_COLD inline int signal_named(text name) noexcept {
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

TICKLINE_DETAIL_LOCAL void handle_signal(int number, siginfo_t* details, void* context) noexcept;
TICKLINE_DETAIL_LOCAL uint32_t thread_id() noexcept;  // Each system's file defines it.

/// Means nothing for these signals, so it can mark a handler as that of a Tickline of any version.
constexpr int own_handler_flag = SA_NOCLDSTOP;

TICKLINE_DETAIL_INLINE bool has_handler(const struct sigaction& action) noexcept {
  return action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN;
}

struct caught_signal {
  int number;
  siginfo_t* details;
  void* context;
};

/// How often in a row this thread has had just this fault before. One that is not repaired comes again at once, with
/// the same registers. Without `detailed`, only the signal's number can be trusted.
TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_COLD inline uint32_t count_repeats(const caught_signal& caught,
                                                                         bool detailed) noexcept {
  static struct {
    uint64_t hash;
    uint32_t repeats;
  } latest_faults[61];
  auto hash = static_cast<uint64_t>(caught.number);
  if (detailed && caught.details != nullptr && caught.context != nullptr) {
    hash += reinterpret_cast<uintptr_t>(caught.details->si_addr);
    const void* const registers = &static_cast<const ucontext_t*>(caught.context)->uc_mcontext;
    constexpr size_t general_bytes = smaller<size_t>(sizeof(mcontext_t), 272);
    for (const char byte : text(static_cast<const char*>(registers), general_bytes))
      hash = hash * 131 + static_cast<uint8_t>(byte);
  }
  auto& latest = latest_faults[thread_id() % 61];
  const uint32_t repeats = load_relaxed(latest.hash) == hash ? load_relaxed(latest.repeats) + 1 : 0;
  store_relaxed(latest.hash, hash);
  store_relaxed(latest.repeats, repeats);
  return repeats;
}

/// Writes the trace and, where the program has no handler, does what the system would have.
TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_COLD inline void answer_signal(void* signal_caught) noexcept {
  const auto& caught = *static_cast<const caught_signal*>(signal_caught);
  const int number = caught.number;
  if (is_dump_signal(number) || has_handler(earlier_actions[number])) {
    // A handler may repair a fault, as a garbage collector's does, or stop the program at leisure. None survives
    // abort().
    const bool last =
        number == SIGABRT || (!is_dump_signal(number) && is_debuggerd_handler(earlier_actions[number].sa_handler));
    return dump_from_signal(last ? dump_reason::last_signal : dump_reason::signal, number);
  }
  struct sigaction current {};
  sigaction(number, nullptr, &current);
  const bool memory_fault = number == SIGSEGV || number == SIGBUS;
  bool comes_again = true;
  if (current.sa_sigaction != &handle_signal && (current.sa_flags & own_handler_flag) == 0) {
    // A later handler has called this one. Untraced it would have called none, so the outcome is for it to decide,
    // unless it keeps leaving a fault to us.
    const bool fault = memory_fault || number == SIGILL || number == SIGFPE;
    const uint32_t repeats = fault ? count_repeats(caught, (current.sa_flags & SA_SIGINFO) != 0) : 0;
    if (repeats == 0) dump_from_signal(dump_reason::signal, number);
    if (repeats < 1000) return;
  } else {
    // A fault repeats by itself on return, which keeps its address in the core file.
    comes_again = memory_fault && caught.details->si_code > 0 && caught.details->si_addr != nullptr;
  }
  dump_from_signal(dump_reason::last_signal, number);
  signal(number, SIG_DFL);
  if (comes_again) return;
  raise(number);
  // sigsuspend, ppoll and their kin let the signal in only while they wait, and the return would block it again.
  if (current.sa_sigaction == &handle_signal && (current.sa_flags & SA_SIGINFO) != 0)
    sigdelset(&static_cast<ucontext_t*>(caught.context)->uc_sigmask, number);
}

TICKLINE_DETAIL_COLD inline void handle_signal(int number, siginfo_t* details, void* context) noexcept {
  caught_signal caught{number, details, context};
  run_on_spare_stack(&answer_signal, &caught);
  const struct sigaction& earlier = earlier_actions[number];
  if (!has_handler(earlier)) return;
  if ((earlier.sa_flags & SA_SIGINFO) != 0) return earlier.sa_sigaction(number, details, context);
  earlier.sa_handler(number);
}

/// Goes in front of the program's own handler, with its mask, its flags and so its stack.
TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_COLD inline void catch_signal(int number) noexcept {
  struct sigaction action {};
  if (sigaction(number, nullptr, &action) != 0 || action.sa_sigaction == &handle_signal) return;
  // The first process of a container ignores these unless it handles them.
  const bool spared = process_id() == 1 && !has_handler(action) && (number == SIGINT || number == SIGTERM);
  if (spared || (action.sa_handler == SIG_IGN && !is_dump_signal(number))) return;
  run_on_spare_stack([](void* /*nothing*/) {}, nullptr);  // The loader needs kilobytes of stack to bind a first call.
  earlier_actions[number] = action;
  action.sa_flags = SA_SIGINFO | (has_handler(action) ? action.sa_flags : SA_RESTART | SA_ONSTACK);
  action.sa_flags |= own_handler_flag;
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
