#define TICKLINE_IMPLEMENTATION
#include <tickline/device/track.hpp>
#include <tickline/functions.hpp>

// As an adapter would: a span of 1000 ns and 1500 cycles, around a loop of 8 passes.
void import_device_work() {
  namespace detail = tickline::detail;
  const uint64_t now_ns = detail::monotonic_ns();
  detail::track_writer track("dsp 0");
  detail::argument_list cycles;
  cycles.add_number("cycles", {detail::value_type::metric, 1500});
  track.begin("dsp", "blur", now_ns, cycles);
  track.end(now_ns + 1000);
  const uint32_t blur = import_loop(track, {detail::loop_node::root, detail::record_kind::span, "dsp", "blur"});
  import_loop(track, {blur, detail::record_kind::hidden_pass, "dsp", "row", 0, 8, 800, 90, 120, 1000});
}

void add_trace_note(const char* key, const char* value) { tickline::detail::set_trace_note(key, value); }
