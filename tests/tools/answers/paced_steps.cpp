// paced_steps MICROSECONDS: 15 steps that each work for that long.
#include <chrono>
#include <string>
#include <tickline/metrics.hpp>

int main(int /*count*/, char** arguments) {
  const std::chrono::microseconds length(std::stol(arguments[1]));
  TICKLINE_SCOPE_WITH(tickline::thread_cpu_time, "all");
  for (int step = 0; step < 15; ++step) {
    TICKLINE_SCOPE("step");
    TICKLINE_SCOPE("work");
    const auto end = std::chrono::steady_clock::now() + length;
    while (std::chrono::steady_clock::now() < end) continue;
  }
}
