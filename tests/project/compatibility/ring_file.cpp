// Ring files, and clearing the trace.
#include <tickline/tickline.hpp>

bool use_ring_file() {
  tickline::options options;
  options.ring_file = "program-%p.ring";
  tickline::clear();
  return tickline::configure(options);
}
