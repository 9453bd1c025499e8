// halide [FRAMES]: two Halide pipelines run at once on Halide's thread pool, and each gets its own bill.
#include <HalideBuffer.h>
#include <find_edges.h>
#include <sharpen.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <future>
#include <tickline/summary.hpp>

#include "tickline_halide.hpp"

using image = Halide::Runtime::Buffer<float, 2>;

int main(int count, char** arguments) {
  char* end = nullptr;
  const long frames = count > 1 ? std::strtol(arguments[1], &end, 10) : 10;
  if (count > 2 || frames < 1 || frames > 100'000 || (end != nullptr && *end != '\0')) {
    std::fputs("usage: halide [FRAMES], from 1 to 100000\n", stderr);
    return 2;
  }
  tickline_halide::install();

  image source(1920, 1080);
  source.for_each_element([&](int x, int y) { source(x, y) = 0.5F + std::cos(static_cast<float>(x * y) / 2000) / 2; });
  const auto play = [&](int (*pipeline)(halide_buffer_t*, halide_buffer_t*)) {
    image result(source.width(), source.height());
    for (long frame = 0; frame < frames; ++frame) pipeline(source, result);  // An error would abort.
  };
  std::future<void> other = std::async(std::launch::async, play, find_edges);
  play(sharpen);
  other.get();

  const tickline::summary summary = tickline::summarize();
  std::fputs(summary.status ? summary.text.c_str() : summary.status.message(), stdout);
  std::fflush(stdout);  // The report comes before the line that the exit writes to stderr.
  return summary.status ? 0 : 1;
}
