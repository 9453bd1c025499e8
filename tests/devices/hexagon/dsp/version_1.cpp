// Wrote data/version_1.capture, which holds one of everything in the format. Never write that file again: it shows
// that captures from the first release still read.
#include <stdint.h>

// The hook, not the thread pointer, tells this program's two threads apart.
static uint32_t running_thread = 0;
static uint32_t running_thread_id() { return running_thread; }
#define TICKLINE_HEXAGON_THREAD_ID running_thread_id

#include "support.hpp"
// After support.hpp, which gives them their counters.
#include <tickline/functions.hpp>
#include <tickline/lwp_handler.hpp>

namespace {

struct dma {
  static constexpr const char* name = "dma";
};

void wrap_the_ring() {
  tickline::set_thread_name("wrapped");
  for (int round = 0; round < 500; ++round) {
    TICKLINE_SCOPE("tile");
    work(5);
  }
}

void record_everything() {
  TICKLINE_ADOPT(77);
  TICKLINE_SCOPE("left open", "text", "café");
  {
    TICKLINE_SCOPE_IN(dma, "arguments", "signed", -3, "unsigned", UINT64_MAX, "flag", true, "single", 1.5F, "double",
                      -0.25);
    work(5);
    TICKLINE_INSTANT("instant");
    TICKLINE_COUNTER("level", 42);
    TICKLINE_ASYNC_BEGIN("request", 6);
    TICKLINE_FLOW_OUT(5);
    work(5);
  }
  {
    TICKLINE_INVOCATION(token, "pipeline");
    TICKLINE_SCOPE_DYNAMIC("dynamic");
    TICKLINE_FLOW_IN(5);
    TICKLINE_ALLOCATE(&buffer, 1000);
    for (uint32_t row = 1; row <= 60; ++row) {
      TICKLINE_LOOP("row");
      work(5 * row);
      if (row == 60) TICKLINE_ASYNC_END("request", 6);
    }
    TICKLINE_WAIT("join");
    work(15);
  }
  __cyg_profile_func_enter(reinterpret_cast<void*>(0x1230), nullptr);
  work(20);
  __cyg_profile_func_exit(reinterpret_cast<void*>(0x1230), nullptr);
  LWP(1);
  for (uint32_t row = 1; row <= 6; ++row) {
    LWP(2);
    work(5 * row);
    LWP(2);
  }
  LWP(9);
  LWP(1);
  require(false, 0);
}

void record() {
  tickline::hexagon::options options;
  options.threads = 2;
  options.name_bytes = 512;
  options.loop_nodes = 8;
  options.functions = 4;
  options.lwp_ids = 4;
  options.lwp_spans = 8;
  options.lwp_spans_per_id = 4;
  start(options);
  work(5);
  const counters before = own_counters();
  wrap_the_ring();
  own_counters() = before;
  running_thread = 1;
  record_everything();
}

}  // namespace

int dsp_main(int argument_count, char** arguments) {
  static constexpr scenario scenarios[] = {{"record", &record}};
  return run_scenario(argument_count, arguments, scenarios);
}
