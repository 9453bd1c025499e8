// Counters that are named at run time, memory pools, and the macro for metrics.
#include <algorithm>
#include <map>
#include <set>
#include <thread>
#include <tickline/metrics.hpp>

#include "fresh_process.hpp"

namespace {

std::map<std::string, std::vector<double>> plots_of(const trace& loaded) {
  std::map<std::string, std::vector<double>> plots;
  for (const json* mark : loaded.with_phase("C"))
    plots[(*mark)["name"].string()].push_back((*mark)["args"]["value"].number());
  return plots;
}

std::uint64_t tiles_done = 0;

struct tiles {
  static constexpr const char* name = "tiles";
  static std::uint64_t read() { return tiles_done; }
};

}  // namespace

TEST_CASE("a counter's name may be known only at run time") {
  if (!in_fresh_process()) return;
  for (int step = 0; step < 4; ++step) TICKLINE_COUNTER_DYNAMIC("queue " + std::to_string(step % 2), step);
  TICKLINE_COUNTER_DYNAMIC("queue 0", 0.5);
  TICKLINE_COUNTER("queue 1", -7);
  CHECK((plots_of(snapshot()) == decltype(plots_of({})){{"queue 0", {0, 2, 0.5}}, {"queue 1", {1, 3, -7}}}));
}

TEST_CASE("each pool is plotted apart from the heap") {
  if (!in_fresh_process()) return;
  const std::string device = "device";
  TICKLINE_ALLOCATE(0, 100);
  TICKLINE_ALLOCATE(0, 4000, "device");
  TICKLINE_ALLOCATE(1, 500, device);
  TICKLINE_ALLOCATE(&device, 30, device + " 2");
  TICKLINE_ALLOCATE(nullptr, 1, "device");
  TICKLINE_FREE(0, 4000, device);
  TICKLINE_ALLOCATE(1, 10, "heap");
  TICKLINE_FREE(0, 100, "");
  CHECK((plots_of(snapshot()) == decltype(plots_of({})){{"heap bytes", {100, 110, 10}},
                                                        {"device bytes", {4000, 4500, 500}},
                                                        {"device 2 bytes", {30}}}));
}

TEST_CASE("the marks of pools past the limit are counted as lost") {
  if (!in_fresh_process()) return;
  for (int pool = 0; pool < 258; ++pool) TICKLINE_ALLOCATE(0, 1, std::to_string(pool));
  const trace loaded = snapshot();
  CHECK(plots_of(loaded).size() == 256);
  CHECK(loaded.lost_events() == 2);
}

TEST_CASE("a scope's macro takes one metric or several") {
  if (!in_fresh_process()) return;
  {
    TICKLINE_SCOPE_WITH((tiles, tickline::thread_cpu_time), "outer", "rows", 3);
    tiles_done += 2;
    TICKLINE_SCOPE_WITH(::tiles, "inner");
    tiles_done += 5;
  }
  const trace loaded = snapshot();
  CHECK(outline(loaded) == "outer outer/inner");
  CHECK(loaded.only("outer").args["tiles"].integer() == 7);
  CHECK(loaded.only("outer").args["rows"].integer() == 3);
  CHECK(loaded.only("outer").args.contains("cpu_time_ns"));
  CHECK(loaded.only("inner").args["tiles"].integer() == 5);
}

TEST_CASE("threads that take turns see each other's blocks, and busy ones leave the total right") {
  if (!in_fresh_process()) return;
  for (int turn = 0; turn < 40; ++turn) std::thread([turn] { TICKLINE_ALLOCATE(turn, 10, "turns"); }).join();
  TICKLINE_FREE(0, 500, "turns");
  TICKLINE_ALLOCATE(0, 7, "turns");
  std::vector<std::thread> threads(4);
  for (std::thread& each : threads) {
    each = std::thread([] {
      for (int block = 0; block < 2000; ++block) {
        TICKLINE_ALLOCATE(block, 64, "busy");
        TICKLINE_FREE(block, 64, "busy");
      }
    });
  }
  for (std::thread& each : threads) each.join();
  std::this_thread::sleep_for(std::chrono::milliseconds(1));
  TICKLINE_ALLOCATE(0, 1, "busy");
  const trace loaded = snapshot();
  auto plots = plots_of(loaded);
  std::sort(plots["turns bytes"].begin(), plots["turns bytes"].end());
  std::vector<double> expected{0, 7};
  for (int turn = 1; turn <= 40; ++turn) expected.push_back(10 * turn);
  CHECK(plots["turns bytes"] == expected);
  CHECK(std::count(plots["busy bytes"].begin(), plots["busy bytes"].end(), 1) == 1);
  const auto marks = loaded.with_phase("C");
  CHECK(std::count_if(marks.begin(), marks.end(), [](auto* mark) { return (*mark)["args"].contains("untracked"); }) ==
        1);
}

TEST_CASE("no two invocations share a token, and one thread's count up") {
  if (!in_fresh_process()) return;
  std::vector<std::vector<std::uint64_t>> tokens(3);
  const auto invoke = [](std::vector<std::uint64_t>& taken) {
    for (int run = 0; run < 6000; ++run) {
      TICKLINE_INVOCATION(token, "run");
      taken.push_back(token);
    }
  };
  invoke(tokens[0]);
  CHECK(tokens[0].back() == 6000);
  std::thread other(invoke, std::ref(tokens[1]));
  invoke(tokens[2]);
  other.join();
  std::set<std::uint64_t> all;
  for (const auto& taken : tokens) {
    CHECK(std::is_sorted(taken.begin(), taken.end()));
    all.insert(taken.begin(), taken.end());
  }
  CHECK(all.size() == 18'000);
}
