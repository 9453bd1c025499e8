// Ranges and pointers as values, and the options of a long run.
#include <array>
#include <cstddef>
#include <tickline/tickline.hpp>

static_assert(TICKLINE_VERSION >= 10100);

bool use_values(const std::array<int, 3>& shape, const float* data, std::size_t offset) {
  TICKLINE_SCOPE("values", "shape", shape, "data", data);
  TICKLINE_ALLOCATE(offset, 16);
  TICKLINE_FREE(offset, 16);
  tickline::options options;
  options.output = "trace.pftrace";
  options.when_full = "wait";
  return tickline::configure(options);
}
