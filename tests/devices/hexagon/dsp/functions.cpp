// Built with -finstrument-functions.
#include "support.hpp"
// After support.hpp, which gives it its clock.
#include <tickline/functions.hpp>

namespace kernels {

static int fibonacci(int index) {
  work(5);
  return index < 2 ? index : fibonacci(index - 1) + fibonacci(index - 2);
}

void descend(int depth) {
  work(5);
  if (depth > 1) descend(depth - 1);
}

void with_macros(int rows) {
  TICKLINE_SCOPE("scope", "rows", rows, "text", "text");
  TICKLINE_COUNTER("rows", rows);
  for (int row = 0; row < rows; ++row) {
    TICKLINE_LOOP("row");
    work(5);
  }
  TICKLINE_NEXT("next");
  TICKLINE_INVOCATION(token, "pipeline");
  descend(1);
}

}  // namespace kernels

__attribute__((no_instrument_function)) static void calls() {
  require(tickline::hexagon::start(buffer.bytes, buffer.size), 10);
  const int sum = kernels::fibonacci(10);
  kernels::with_macros(60);
  kernels::descend(130);
  tickline::set_enabled(false);
  kernels::descend(3);
  tickline::set_enabled(true);
  kernels::descend(1);
  tickline::hexagon::stop();
  require(sum == 55, 30);
}

int dsp_main(int argument_count, char** arguments) {
  static constexpr scenario scenarios[] = {{"calls", &calls}};
  return run_scenario(argument_count, arguments, scenarios);
}
