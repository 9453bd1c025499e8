// recorder ROUNDS [fine|coarse [FLOOD]]: records everything that a summary or a viewer can show, on three threads.
#include <chrono>
#include <cstdint>
#include <limits>
#include <string>
#include <thread>
#include <vector>

// With a step of 4 us most times tie, as on a phone.
struct stepping_clock {
  static constexpr std::uint64_t ticks_per_second = 1'000'000'000;
  static inline std::uint64_t step_ns = 1;
  static std::uint64_t now() {
    return static_cast<std::uint64_t>(std::chrono::steady_clock::now().time_since_epoch().count()) / step_ns * step_ns;
  }
};

#define TICKLINE_CLOCK stepping_clock
#include <tickline/metrics.hpp>
#include <tickline/tickline.hpp>

namespace {

void overloaded(int /*value*/) { TICKLINE_FUNCTION(); }
void overloaded(double /*value*/) { TICKLINE_FUNCTION(); }

void nest(int depth) {
  TICKLINE_SCOPE("nest");
  if (depth > 1) nest(depth - 1);
}

void record_values() {
  const std::vector<int> shape{3, -224, 70000};
  const std::vector<std::uint8_t> many(3000, 200);
  TICKLINE_SCOPE("values", "text", "a\t\"b\" é", "huge", std::numeric_limits<std::uint64_t>::max(), "least",
                 INT64_MIN + 1, "half", 0.5, "flag", true, "shape", shape, "many", many);
  { TICKLINE_SCOPE("like ours", "instance", 7, "unfinished", true); }
  { TICKLINE_SCOPE("like ours", "unfinished", true); }
  TICKLINE_INSTANT("mark", "ratio", std::numeric_limits<double>::quiet_NaN());
  TICKLINE_COUNTER("load", 2.5);
  TICKLINE_COUNTER("load", std::numeric_limits<double>::infinity());
}

void work(int round, int worker) {
  const tickline::basic_scope<tickline::default_clock, tickline::thread_cpu_time> scope("work", "worker", worker);
  TICKLINE_SCOPE("receive");
  TICKLINE_FLOW_IN(round);
  for (int row = 0; row < 60; ++row) {
    TICKLINE_LOOP("row");
    if (row % 7 == 0) overloaded(row);
  }
  TICKLINE_NEXT("tidy");
  TICKLINE_SCOPE_DYNAMIC("layer " + std::to_string(round % 3));
  overloaded(1.0);
}

void record_round(int round) {
  TICKLINE_INVOCATION(token, round % 2 == 0 ? "even" : "odd", "round", round);
  TICKLINE_SCOPE("send");
  const std::vector<char> block(100 + static_cast<std::size_t>(round));
  TICKLINE_ALLOCATE(block.data(), block.size());
  TICKLINE_ASYNC_BEGIN("request", round);
  TICKLINE_ASYNC_BEGIN("reply", round);
  TICKLINE_FLOW_OUT(round);
  std::this_thread::sleep_for(std::chrono::microseconds(20));
  const auto help = [&](int worker) {
    tickline::set_thread_name("worker " + std::to_string(worker));
    TICKLINE_ADOPT(token);
    work(round, worker);
    if (worker == 1) TICKLINE_ASYNC_END("request", round);
  };
  std::thread first(help, 1);
  std::thread second(help, 2);
  TICKLINE_WAIT("join");
  first.join();
  second.join();
  TICKLINE_ASYNC_END("reply", round);
  TICKLINE_FREE(block.data(), block.size());
}

// A stream's batch ends inside an adoption, and a pass that is not drawn and will leave no record.
void await_batch() {
  TICKLINE_INVOCATION(token, "await");
  TICKLINE_ADOPT(token);
  for (int pass = 0; pass < 60; ++pass) {
    TICKLINE_LOOP("poll");
    if (pass == 55) std::this_thread::sleep_for(std::chrono::milliseconds(200));
  }
  TICKLINE_SCOPE("after the batch");
}

void flood(int spans) {
  TICKLINE_INVOCATION(token, "flood");
  TICKLINE_SCOPE("all drops");
  for (int index = 0; index < spans; ++index) {
    TICKLINE_SCOPE("drop");
  }
}

}  // namespace

int main(int count, char** words) {
  const int rounds = std::stoi(words[1]);
  if (count > 2 && std::string(words[2]) == "coarse") stepping_clock::step_ns = 4000;
  TICKLINE_SCOPE("open at exit");
  TICKLINE_ASYNC_BEGIN("never ended", 1);
  record_values();
  nest(rounds > 2 ? 300 : 3);
  if (count > 3) flood(std::stoi(words[3]));
  for (int round = 0; round < rounds; ++round) {
    record_round(round);
    if (round % 10 == 9) await_batch();
  }
  std::exit(0);
}
