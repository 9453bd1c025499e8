// Counters that are named at run time, memory pools, and the macro for metrics.
#include <map>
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
