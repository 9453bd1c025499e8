// Draws the Mandelbrot set on three threads. The trace shows why they finish unevenly: the middle bands cost the most.
#include <algorithm>
#include <atomic>
#include <cstdio>
#include <string>
#include <thread>
#include <vector>

#include <tickline/tickline.hpp>

namespace {

constexpr int columns = 78;
constexpr int bands = 9;
constexpr int rows_per_band = 3;
constexpr int rows = bands * rows_per_band;
constexpr int step_limit = 20000;

int steps_to_escape(double real, double imaginary) {
  int steps = 0;
  for (double x = 0, y = 0; x * x + y * y <= 4 && steps < step_limit; ++steps) {
    const double next_x = x * x - y * y + real;
    y = 2 * x * y + imaginary;
    x = next_x;
  }
  return steps;
}

std::string draw_row(int row) {
  TICKLINE_SCOPE("row", "y", row);
  std::string line;
  for (int column = 0; column < columns; ++column) {
    const int steps = steps_to_escape(-2.1 + 2.7 * column / columns, -1 + 2.0 * (row + 0.5) / rows);
    line += steps == step_limit ? '@' : " .:-=+*#"[std::min(steps / 3, 7)];
  }
  return line + '\n';
}

struct picture {
  std::atomic<int> next_band{0};
  std::string text[bands];
};

void work(char worker, picture& shared) {
  tickline::set_thread_name(std::string("worker ") + worker);
  for (int band = shared.next_band++; band < bands; band = shared.next_band++) {
    TICKLINE_COUNTER("bands left", bands - band - 1);
    TICKLINE_SCOPE("band", "index", band, "rows", rows_per_band);
    for (int row = 0; row < rows_per_band; ++row) shared.text[band] += draw_row(band * rows_per_band + row);
    TICKLINE_FLOW_OUT(band);  // an arrow from this span...
  }
}

void print(const picture& finished) {
  TICKLINE_FUNCTION();
  for (int band = 0; band < bands; ++band) {
    TICKLINE_SCOPE("print band", "index", band);
    TICKLINE_FLOW_IN(band);  // ...to this one
    std::fputs(finished.text[band].c_str(), stdout);
  }
}

}  // namespace

int main() {
  tickline::set_thread_name("main");
  TICKLINE_SCOPE("mandelbrot", "columns", columns, "rows", rows);
  picture shared;
  {
    TICKLINE_SCOPE("start workers");
    std::vector<std::thread> workers;
    for (char worker : {'A', 'B', 'C'}) workers.emplace_back(work, worker, std::ref(shared));
    TICKLINE_NEXT("wait for workers");
    for (std::thread& worker : workers) worker.join();
  }
  print(shared);
}
