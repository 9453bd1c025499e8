// The programs that the benchmark samples: work spans|compute|switch COUNT.
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <map>
#include <random>
#include <string>
#include <thread>
#include <tickline/tickline.hpp>
#include <vector>

#include "../../tools/sampling/burn.hpp"

namespace {

// Beside as many rivals as there are processors. Prints each span's name and its thread's processor time.
void spans(int count) {
  { TICKLINE_SCOPE("the first event sets the ring up"); }
  std::atomic<bool> is_over{false};
  std::vector<std::thread> rivals(std::thread::hardware_concurrency());
  for (std::thread& rival : rivals) {
    rival = std::thread([&] {
      while (!is_over) burn(1);
    });
  }
  for (int index = 0; index < count; ++index) {
    for (const auto& [turns, ms] : {std::pair(1, 1), {1, 10}, {1, 100}, {25, 4}}) {
      usleep(7000);
      const std::string name = std::to_string(turns) + "x" + std::to_string(ms) + "ms/" + std::to_string(index);
      std::int64_t ns = -processor_ns();
      {
        TICKLINE_SCOPE_DYNAMIC(name);
        for (int turn = 0; turn < turns; ++turn) {
          if (turn != 0) usleep(1000);
          burn(ms);
        }
      }
      ns += processor_ns();
      std::printf("%s %ld\n", name.c_str(), ns);
    }
  }
  is_over = true;
  for (std::thread& rival : rivals) rival.join();
}

// A mixture of the standard library's functions, of unequal cost.
void mix(int rounds) {
  std::mt19937 random(1);
  double sum = 0;
  for (int round = 0; round < rounds; ++round) {
    std::vector<std::string> words;
    std::map<std::string, double> values;
    for (int index = 0; index < 1000; ++index) words.push_back(std::to_string(std::log1p(random())));
    std::sort(words.begin(), words.end());
    for (const std::string& word : words) values[word] = std::stod(word);
    for (int power = 0; power < 8; ++power) {
      for (const auto& [word, value] : values) sum += std::sin(value) + std::pow(value, power / 3.0);
    }
  }
  asm volatile("" : : "m"(sum));
}

void compute(int rounds) {
  std::vector<std::thread> threads(std::thread::hardware_concurrency());
  for (std::thread& thread : threads) thread = std::thread(mix, rounds);
  for (std::thread& thread : threads) thread.join();
}

void switch_often(int count) {
  const auto relay = [count](int from, int to) {
    char byte = 0;
    for (int turn = 0; turn < count && write(to, &byte, 1) == 1 && read(from, &byte, 1) == 1;) ++turn;
  };
  int there[2] = {};
  int back[2] = {};
  if (pipe(there) != 0 || pipe(back) != 0) return;
  std::thread other(relay, there[0], back[1]);
  relay(back[0], there[1]);
  other.join();
}

}  // namespace

int main(int /*count*/, char** words) {
  const std::map<std::string, void (*)(int)> kinds{{"spans", spans}, {"compute", compute}, {"switch", switch_often}};
  const auto start = std::chrono::steady_clock::now();
  kinds.at(words[1])(std::stoi(words[2]));
  std::printf("seconds %f\n", std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
}
