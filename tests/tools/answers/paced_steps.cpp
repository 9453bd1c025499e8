// paced_steps MICROSECONDS [STEPS THREADS]: steps that each use the processor for that long.
#include <string>
#include <thread>
#include <tickline/metrics.hpp>
#include <vector>

int main(int count, char** arguments) {
  const std::uint64_t length_ns = 1000 * std::stoul(arguments[1]);
  const auto run_steps = [&] {
    TICKLINE_SCOPE_WITH(tickline::thread_cpu_time, "all");
    for (int step = 0, steps = count > 2 ? std::stoi(arguments[2]) : 15; step < steps; ++step) {
      TICKLINE_SCOPE("step", "number", step);
      TICKLINE_SCOPE("prepare");
      TICKLINE_NEXT("work");
      if (length_ns == 0) continue;
      for (const auto end_ns = tickline::thread_cpu_time::read() + length_ns;
           tickline::thread_cpu_time::read() < end_ns;)
        continue;
    }
  };
  std::vector<std::thread> others(count > 3 ? std::stoul(arguments[3]) - 1 : 0);
  for (std::thread& other : others) other = std::thread(run_steps);
  run_steps();
  for (std::thread& other : others) other.join();
}
