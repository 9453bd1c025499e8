// The adapter as it is shipped, reading utimer and upcycle. QEMU reads both as 0, which costs as many packets.
#define WITH_HARDWARE_COUNTERS
#include "support.hpp"
// After support.hpp, which chooses its counters.
#include <tickline/functions.hpp>
#include <tickline/lwp_handler.hpp>

#define MEASURED extern "C" __attribute__((noinline)) void
#define BODY __asm__ __volatile__("")

extern "C" uint64_t read_time() { return tickline::default_clock::now(); }
extern "C" uint64_t read_cycles() { return tickline::default_clock::cycles(); }

MEASURED nothing() { BODY; }
MEASURED scope() {
  TICKLINE_SCOPE("scope");
  BODY;
}
MEASURED scope_and_next() {
  TICKLINE_SCOPE("first");
  BODY;
  TICKLINE_NEXT("second");
  BODY;
}
MEASURED scope_with_argument() {
  TICKLINE_SCOPE("argument", "rows", 3);
  BODY;
}
MEASURED counter() { TICKLINE_COUNTER("counter", 3); }
MEASURED loop_pass() {
  TICKLINE_LOOP("pass");
  BODY;
}
MEASURED function_hooks() {
  // Through pointers, or they would be inlined here as they never are in instrumented code.
  static void (*volatile const hooks[])(void*, void*) = {&__cyg_profile_func_enter, &__cyg_profile_func_exit};
  hooks[0](reinterpret_cast<void*>(&nothing), nullptr);
  hooks[1](reinterpret_cast<void*>(&nothing), nullptr);
}
MEASURED lwp_pass() {
  LWP(1);
  LWP(1);
}

namespace {

// In hundredths of a packet.
__attribute__((noinline)) uint32_t packets_of(void (*measured)(), uint32_t hundreds) {
  const uint32_t before = hexagon_linux::qemu_packets();
  for (uint32_t call = 0; call < hundreds * 100; ++call) measured();
  return hexagon_linux::qemu_packets() - before;
}

template <uint32_t Hundreds = 200>
void report(const char* name, void (*measured)()) {
  measured();
  print(name, (packets_of(measured, Hundreds) - packets_of(&nothing, Hundreds)) / Hundreds);
}

void start_with_lwp() {
  tickline::hexagon::options options;
  options.lwp_ids = 2;
  start(options);
}

// The ring wraps several times, so the figures include the changes of chunk.
void packets() {
  report("scope while off", &scope);
  start_with_lwp();
  report("scope", &scope);
  report("scope and next", &scope_and_next);
  report("scope with an argument", &scope_with_argument);
  report("counter", &counter);
  report("instrumented call", &function_hooks);
  packets_of(&loop_pass, 1);
  report("loop pass", &loop_pass);
  report<2>("two handler calls, logged", &lwp_pass);
  packets_of(&lwp_pass, 1);
  report("two handler calls", &lwp_pass);
}

void stopped_counters() {
  start_with_lwp();
  for (int round = 0; round < 60; ++round) loop_pass();
  scope();
  scope();
  lwp_pass();
}

}  // namespace

int dsp_main(int argument_count, char** arguments) {
  static constexpr scenario scenarios[] = {{"packets", &packets}, {"stopped_counters", &stopped_counters}};
  return run_scenario(argument_count, arguments, scenarios);
}
