// The runtime for macros.c on the DSP, with a clock that QEMU has. `PROGRAM FILE` records into FILE.
#include <common/hexagon_linux.hpp>

#define TICKLINE_CLOCK hexagon_linux::emulated_clock
#include <tickline/runtime.cpp>  // NOLINT(bugprone-suspicious-include)

#include "../scenarios.h"

int dsp_main(int /*argument_count*/, char** arguments) {
  const hexagon_linux::mapping buffer = hexagon_linux::map_file(arguments[1]);
  if (tickline_hexagon_start(buffer.bytes, 100, nullptr) != -1) return 1;
  if (tickline_hexagon_start(buffer.bytes, buffer.size, nullptr) != 0) return 2;
  use_macros([] { TICKLINE_SCOPE("c++"); });
  const tickline_span span = tickline_begin("ended twice");
  tickline_end(span);
  tickline_end(span);
  tickline_hexagon_stop();
  return 0;
}
