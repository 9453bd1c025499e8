// With TICKLINE_DISABLE, the public headers need nothing of an operating system.
#include <tickline/tickline.h>

#include <tickline/device.hpp>
#include <tickline/functions.hpp>
#include <tickline/hexagon.hpp>
#include <tickline/metrics.hpp>
#include <tickline/summary.hpp>
#include <tickline/vulkan.hpp>

bool use_everything(int rows) {
  TICKLINE_SCOPE_WITH(tickline::page_faults, "work", "rows", rows);
  const tickline::basic_scope<tickline::default_clock, tickline::thread_cpu_time> scope("guard");
  tickline::device_track track("NPU", 1e9);
  track.add("network", tickline::os_clock::now(), tickline::default_clock::now());
  tickline::hexagon::importer dsp;
  const tickline::hexagon::call call(dsp, "offload", "rows", rows);
  tickline::add_span("reported", call.id(), dsp.read(nullptr, 0) ? 1 : 2);
  tickline_end(tickline_begin("in C"));
  return tickline::summarize().status;
}
