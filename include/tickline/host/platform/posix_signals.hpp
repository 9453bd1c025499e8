// Signal handlers: those that stand in for a default action, and those that an option puts ahead of the program's.
#pragma once

#include <tickline/core/atomic.hpp>
#include <tickline/host/platform/signal_relay.hpp>
#include <tickline/host/platform/spare_stack.hpp>

TICKLINE_DETAIL_BEGIN_COLD_CODE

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

TICKLINE_DETAIL_LOCAL void handle_signal(int number, siginfo_t* details, void* context) noexcept;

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
TICKLINE_DETAIL_LOCAL inline uint32_t count_repeats(const caught_signal& caught, bool detailed) noexcept {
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

/// Does what the system would have done with a signal that has no handler, after `write` has written the trace.
/// `installed` is the address under which the caller was installed. Returns false if it leaves the signal to a later
/// handler that has called this one, and this is not the same fault again.
TICKLINE_DETAIL_LOCAL inline bool die_by(const caught_signal& caught, signal_handler installed,
                                         void (*write)(int number)) noexcept {
  const int number = caught.number;
  struct sigaction current {};
  sigaction(number, nullptr, &current);
  const bool has_details = (current.sa_flags & SA_SIGINFO) != 0;
  const bool memory_fault = number == SIGSEGV || number == SIGBUS;
  const bool is_first = current.sa_sigaction == installed;
  bool comes_again = true;
  if (!is_first && ((current.sa_flags & own_handler_flag) == 0 || is_dump_signal(number))) {
    // Untraced, the later handler would have called none. So the outcome is for it to decide, unless it keeps leaving a
    // fault to us.
    const uint32_t repeats =
        memory_fault || number == SIGILL || number == SIGFPE ? count_repeats(caught, has_details) : 0;
    if (repeats < 1000) return repeats != 0;
  } else {
    // A fault repeats by itself on return, which keeps its address in the core file.
    comes_again = memory_fault && has_details && caught.details->si_code > 0 && caught.details->si_addr != nullptr;
  }
  write(number);
  signal(number, SIG_DFL);
  if (is_first && has_details) {
    // The return restores this mask. Signals that came during the write must not run the program's handlers first, and
    // sigsuspend and its kin would block this one again.
    sigset_t& mask = static_cast<ucontext_t*>(caught.context)->uc_sigmask;
    for (int other = 1; other < smaller(signal_limit, NSIG); ++other) sigaddset(&mask, other);
    sigdelset(&mask, number);
  }
  if (!comes_again) raise(number);
  return true;
}

inline void handle_signal(int number, siginfo_t* details, void* context) noexcept {
  const struct sigaction& earlier = earlier_actions[number];
  on_spare_stack([&] {
    if (is_dump_signal(number) || has_handler(earlier)) {
      // A handler may repair a fault, as a garbage collector's does, or stop the program at leisure. None survives
      // abort().
      const bool last = number == SIGABRT || (!is_dump_signal(number) && is_debuggerd_handler(earlier.sa_handler));
      dump_from_signal(last ? dump_reason::last_signal : dump_reason::signal, number);
    } else if (!die_by({number, details, context}, &handle_signal,
                       [](int fatal) { dump_from_signal(dump_reason::last_signal, fatal); })) {
      dump_from_signal(dump_reason::signal, number);
    }
  });
  if (!has_handler(earlier)) return;
  if ((earlier.sa_flags & SA_SIGINFO) != 0) return earlier.sa_sigaction(number, details, context);
  earlier.sa_handler(number);
}

/// The first process of a container ignores a request to stop unless it handles it.
inline bool is_spared_by_default(int number) noexcept {
  return process_id() == 1 && (number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGQUIT);
}

/// Goes in front of the program's own handler, with its mask, its flags and so its stack. It takes the place of
/// `stand_in`, a handler that does only what the default action does.
TICKLINE_DETAIL_LOCAL inline void catch_signal(int number, signal_handler stand_in = nullptr) noexcept {
  struct sigaction action {};
  if (sigaction(number, nullptr, &action) != 0 || action.sa_sigaction == &handle_signal) return;
  if (stand_in != nullptr && action.sa_sigaction == stand_in) action = {};
  const bool is_ignored = action.sa_handler == SIG_IGN || (!has_handler(action) && is_spared_by_default(number));
  if (is_ignored && !is_dump_signal(number)) return;
  on_spare_stack([] {});  // The loader needs kilobytes of stack to bind a first call.
  earlier_actions[number] = action;
  action.sa_flags = SA_SIGINFO | (has_handler(action) ? action.sa_flags : SA_RESTART | SA_ONSTACK);
  action.sa_flags |= own_handler_flag;
  action.sa_sigaction = &handle_signal;
  sigaction(number, &action, nullptr);
}

constexpr int fatal_signals[] = {SIGSEGV, SIGBUS, SIGILL,  SIGFPE, SIGABRT, SIGTRAP,
                                 SIGSYS,  SIGINT, SIGTERM, SIGHUP, SIGQUIT};

/// Shared by all modules.
struct default_signal_state {
  signal_handler installed;
  signal_handler relay;
  relay_state relayed;
  bool catches_overflows;
};

/// SIGHUP and SIGQUIT may be dump signals, so they are left as they are by default.
TICKLINE_DETAIL_LOCAL inline void catch_fatal_signals(const default_signal_state& defaults) noexcept {
  for (const int number : fatal_signals) {
    if (!is_dump_signal(number)) catch_signal(number, load_relaxed(defaults.installed));
  }
}

TICKLINE_DETAIL_LOCAL inline const default_signal_state* own_default_signals = nullptr;

TICKLINE_DETAIL_LOCAL inline void handle_default_signal(int number, siginfo_t* details, void* context) noexcept {
  const default_signal_state& state = *load_acquire(own_default_signals);
  on_spare_stack([&] { die_by({number, details, context}, load_relaxed(state.installed), &write_dying_trace); });
}

/// Stands in for the default action of each fatal signal that still has it. Python takes SIGINT only if it finds the
/// default there.
TICKLINE_DETAIL_LOCAL inline void catch_default_signals(default_signal_state& state, bool stays_loaded) noexcept {
  store_release(own_default_signals, &state);
  store_release(state.relayed.target, &handle_default_signal);
  if (!stays_loaded && state.relay == nullptr) state.relay = make_signal_relay(&state.relayed);
  store_relaxed(state.installed, state.relay != nullptr ? state.relay : &handle_default_signal);
  on_spare_stack([] {});  // The loader needs kilobytes of stack to bind a first call.
  const bool leaves_interrupt = has_python();
  struct sigaction action {};
  action.sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK;
  action.sa_sigaction = state.installed;
  memset(&action.sa_mask, 0xFF, sizeof action.sa_mask);  // Unlike sigfillset, this includes the pause signal.
  for (const int number : fatal_signals) {
    struct sigaction before {};
    if (sigaction(number, nullptr, &before) != 0 || before.sa_handler != SIG_DFL) continue;
    if (is_spared_by_default(number) || (number == SIGINT && leaves_interrupt)) continue;
    sigaction(number, &action, &before);
    if (before.sa_handler != SIG_DFL) sigaction(number, &before, nullptr);  // Another thread has just installed it.
    state.catches_overflows = state.catches_overflows || number == SIGSEGV;
  }
}

/// Leaves alone a handler that the program has installed since.
inline void release_default_signals(default_signal_state& state) noexcept {
  for (const int number : fatal_signals) {
    struct sigaction action {};
    if (sigaction(number, nullptr, &action) == 0 && action.sa_sigaction == state.installed) signal(number, SIG_DFL);
  }
  store_release(state.relayed.target, nullptr);
  state.catches_overflows = false;
}

/// Gives this thread a stack for handlers unless it has one: after an overflow its own is of no use. `stack` keeps the
/// memory for the next thread that uses the lane.
inline void provide_signal_stack(void*& stack) noexcept {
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

TICKLINE_DETAIL_END_COLD_CODE
