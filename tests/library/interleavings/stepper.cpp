// Single steps, with the trap flag of x86-64.
#include "stepper.hpp"

#include <ucontext.h>

#include <csignal>

namespace {

constexpr greg_t trap_flag = 0x100;
const std::function<bool(int)>* at_step = nullptr;
volatile int step_count = 0;
volatile bool stepping = false;

void on_trap(int /*signal*/, siginfo_t* /*details*/, void* context) {
  const int step = step_count;
  step_count = step + 1;
  greg_t& flags = static_cast<ucontext_t*>(context)->uc_mcontext.gregs[REG_EFL];
  flags = stepping && (*at_step)(step) ? flags | trap_flag : flags & ~trap_flag;
}

}  // namespace

int step_through(const std::function<void()>& run, const std::function<bool(int)>& handler) {
  struct sigaction action {};
  action.sa_sigaction = &on_trap;
  action.sa_flags = SA_SIGINFO | SA_NODEFER;
  sigaction(SIGTRAP, &action, nullptr);
  at_step = &handler;
  step_count = 0;
  stepping = true;
  __asm__ __volatile__("int3" : : : "memory");
  run();
  stepping = false;
  __asm__ __volatile__("nop" : : : "memory");
  return step_count;
}
