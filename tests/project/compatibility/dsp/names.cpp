unsigned worker_index();

#define TICKLINE_HEXAGON_THREAD_ID worker_index
#include <tickline/functions.hpp>
#include <tickline/lwp_handler.hpp>
#include <tickline/tickline.hpp>

struct io {
  static constexpr const char* name = "io";
};

struct own_clock {
  static constexpr uint64_t ticks_per_second = 1000;
  static uint64_t now();
  static uint64_t cycles();
};

bool trace_dsp(void* buffer, size_t bytes, const char* text) {
  tickline::hexagon::options options;
  options.threads = options.loop_nodes = options.functions = 4;
  options.name_bytes = options.lwp_ids = options.lwp_spans = options.lwp_spans_per_id = 512;
  options.flush = [](void* /*bytes*/, size_t /*size*/) {};
  if (!tickline::hexagon::start(buffer, bytes, options) && !tickline::hexagon::start(buffer, bytes)) return false;
  tickline::set_enabled(true);
  tickline::set_thread_name(text);
  {
    TICKLINE_FUNCTION();
    TICKLINE_SCOPE("scope", "integer", 1, "float", 0.5F, "bool", true, "text", text);
    TICKLINE_NEXT("next");
    TICKLINE_SCOPE_DYNAMIC(text);
    TICKLINE_SCOPE_IN(io, "in");
    TICKLINE_INSTANT("instant");
    TICKLINE_COUNTER("counter", 1);
    TICKLINE_ASYNC_BEGIN("async", 1);
    TICKLINE_ASYNC_END("async", 1);
    TICKLINE_FLOW_OUT(1);
    TICKLINE_FLOW_IN(1);
    TICKLINE_INVOCATION(token, text);
    TICKLINE_ADOPT(token + tickline::current_invocation());
    TICKLINE_ALLOCATE(buffer, bytes);
    TICKLINE_FREE(buffer, bytes);
    TICKLINE_WAIT("wait");
    TICKLINE_LOOP("loop");
    const tickline::basic_scope<tickline::default_clock> guard(text);
    const tickline::basic_scope<own_clock> timed(text);
  }
  tickline::hexagon::flush();
  tickline::hexagon::stop();
  return true;
}
