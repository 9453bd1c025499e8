// How often `tickline compare` and `diff` fail a real program that is unchanged, and one that is 15% slower, beside a
// neighbour that keeps every processor busy in bursts.
//
//   gate_bench [TRIALS ['COMMAND' 'SLOWER COMMAND']]
#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <filesystem>
#include <numeric>
#include <random>
#include <support/process.hpp>
#include <thread>
#include <tickline/tickline.hpp>

namespace {

using namespace tickline::test;
using words = std::vector<std::string>;

// Each step multiplies so many rows by a matrix, and sorts them.
int run_steps(std::size_t rows) {
  constexpr std::size_t size = 96;
  std::vector<float> weights(size * size);
  std::iota(weights.begin(), weights.end(), 1.0F);
  std::vector<float> values(rows * size, 1);
  std::minstd_rand random(1);
  for (int step = 0; step < 30; ++step) {
    TICKLINE_SCOPE("step");
    TICKLINE_SCOPE("matmul");
    for (std::size_t index = 0; index < values.size(); ++index) {
      const float* const column = &weights[random() % size * size];
      values[index] = std::inner_product(column, column + size, &weights[index / size % size * size], 0.0F);
    }
    TICKLINE_NEXT("sort");
    for (float* row = values.data(); row != values.data() + values.size(); row += size) std::sort(row, row + size);
  }
  return values[0] > 0 ? 0 : 1;
}

void be_busy(const std::atomic<bool>& goes_on, unsigned seed) {
  std::minstd_rand random(seed);
  std::vector<char> memory(std::size_t{8} << 20U);
  while (goes_on) {
    const auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds(random() % 100);
    while (std::chrono::steady_clock::now() < end) ++memory[random() % memory.size()];
    std::this_thread::sleep_for(std::chrono::milliseconds(random() % 50));
  }
}

int tickline_with(words arguments) {
  arguments.insert(arguments.begin(), COMMAND_PATH);
  const run_result result = run(arguments);
  if (result.exit_status != 0 && !contains(result.out, "Verdict")) throw std::runtime_error(result.err);
  if (std::getenv("GATE_VERBOSE") != nullptr && result.exit_status != 0) std::puts(result.out.c_str());
  return result.exit_status;
}

int diff_five_runs(const std::array<std::string, 2>& commands) {
  const std::array<temporary_folder, 2> folders;
  for (std::size_t index = 0; index < 10; ++index)
    tickline_with({"run", "-o", folders[index % 2] / (std::to_string(index) + ".tickline"), "--", "sh", "-c",
                   commands[index % 2]});
  return tickline_with({"diff", folders[0].path(), folders[1].path(), "--fail-above", "10%"});
}

int compare(const std::array<std::string, 2>& commands) {
  return tickline_with({"compare", commands[0], commands[1], "--fail-above", "10%"});
}

void try_out(const char* title, int (*status_of)(const std::array<std::string, 2>&),
             const std::array<std::string, 2>& commands, int trials) {
  std::array<int, 3> statuses{};
  std::vector<double> seconds;
  for (int trial = 0; trial < trials; ++trial) {
    const auto began = std::chrono::steady_clock::now();
    ++statuses.at(static_cast<std::size_t>(status_of(commands)));
    seconds.push_back(std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count());
  }
  std::sort(seconds.begin(), seconds.end());
  std::printf("%-28s %3d passed, %3d failed, %3d undecided; median %.1f s, longest %.1f s\n", title, statuses[0],
              statuses[1], statuses[2], seconds[seconds.size() / 2], seconds.back());
  std::fflush(stdout);
}

}  // namespace

int main(int count, char** arguments) {
  if (count == 3) return run_steps(std::stoul(arguments[2]));
  tickline::set_enabled(false);
  const int trials = count > 1 ? std::stoi(arguments[1]) : 100;
  const std::string self = std::string("'") + arguments[0] + "' steps ";
  const std::string usual = count == 4 ? arguments[2] : self + "40";
  const std::string slower = count == 4 ? arguments[3] : self + "46";
  std::atomic<bool> goes_on = true;
  std::vector<std::thread> neighbours;
  while (neighbours.size() < std::thread::hardware_concurrency())
    neighbours.emplace_back(be_busy, std::cref(goes_on), static_cast<unsigned>(neighbours.size() + 1));
  try_out("compare, unchanged", compare, {usual, usual}, trials);
  try_out("compare, slower", compare, {usual, slower}, trials);
  try_out("diff of 5 runs, unchanged", diff_five_runs, {usual, usual}, trials);
  try_out("diff of 5 runs, slower", diff_five_runs, {usual, slower}, trials);
  goes_on = false;
  for (std::thread& neighbour : neighbours) neighbour.join();
}
