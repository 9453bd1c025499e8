// Compiled, never run. Each part is what one feature adds to a module; binary_test.cpp measures and inspects them.
#include <tickline/tickline.hpp>

#if WITH_LWP
#include <tickline/lwp_handler.hpp>
#endif
#if WITH_FUNCTIONS
#include <tickline/functions.hpp>
#endif

struct dma {
  static constexpr const char* name = "dma";
};

void scopes(int rows) {
  TICKLINE_FUNCTION();
  TICKLINE_SCOPE("arguments", "rows", rows);
  TICKLINE_NEXT("next");
  TICKLINE_COUNTER("counter", rows);
  TICKLINE_FLOW_OUT(rows);
  TICKLINE_FLOW_IN(rows);
  TICKLINE_ASYNC_BEGIN("async", rows);
  TICKLINE_ASYNC_END("async", rows);
}

#if WITH_START
bool start_and_stop(void* buffer, size_t bytes) {
  tickline::hexagon::stop();
  return tickline::hexagon::start(buffer, bytes);
}
#endif

#if WITH_LOOPS
void loops() { TICKLINE_LOOP("loop"); }
#endif

#if WITH_THE_REST
void the_rest(const char* name, void* block, double value) {
  tickline::set_enabled(true);
  tickline::set_thread_name(name);
  TICKLINE_INVOCATION(token, name);
  TICKLINE_ADOPT(token + tickline::current_invocation());
  TICKLINE_SCOPE_IN(dma, "category");
  TICKLINE_SCOPE_DYNAMIC(name, "text", name, "real", value);
  TICKLINE_WAIT("wait");
  TICKLINE_INSTANT("instant");
  TICKLINE_ALLOCATE(block, 16);
  TICKLINE_FREE(block, 16);
}
#endif
