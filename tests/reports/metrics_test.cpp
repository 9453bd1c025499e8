#include <sys/mman.h>

#include <thread>

#include "fake_time.hpp"

// After fake_time.hpp, which chooses the clock.
#include <tickline/metrics.hpp>

namespace {

std::uint64_t tiles_done = 0;
struct tiles {
  static constexpr const char* name = "tiles";
  static std::uint64_t read() { return tiles_done; }
};
struct broken {
  static constexpr const char* name = "count";
  static std::uint64_t read() { return tickline::unavailable; }
};

}  // namespace

TEST_CASE("metrics become arguments and columns and follow TICKLINE_NEXT") {
  if (!in_fresh_process()) return;
  for (int index = 0; index < 2; ++index) {
    const tickline::basic_scope<fake_clock, tiles, broken> scope("load");
    tiles_done += 3;
    TICKLINE_NEXT("filter");
    {
      TICKLINE_SCOPE("plain");
      TICKLINE_NEXT("plain");
    }
    tiles_done += 40;
    TICKLINE_NEXT("store");
    tiles_done += 500;
  }
  const trace loaded = snapshot();
  CHECK(loaded.named("filter").at(0)->args["tiles"].integer() == 40);
  CHECK(loaded.named("load").at(0)->args["count"].string() == "unavailable");
  const std::string csv = written_as("s.csv");
  CHECK(contains(csv, ",mhz,tiles,metric_count\n"));
  CHECK(contains(csv, ",,1000,unavailable\n"));
  const tickline::summary made = tickline::summarize();
  CHECK(row_named(made.spans, "load").metrics.at("tiles") == 6U);
  CHECK(row_named(made.spans, "filter").metrics.at("tiles") == 80U);
  CHECK(!row_named(made.spans, "store").metrics.at("count"));
  CHECK(row_named(made.spans, "plain").metrics.empty());
}

TEST_CASE("the system's metrics measure or say that they cannot") {
  if (!in_fresh_process()) return;
  using scope = tickline::basic_scope<tickline::default_clock, tickline::thread_cpu_time, tickline::cpu_cycles,
                                      tickline::cpu_instructions, tickline::cache_misses, tickline::page_faults>;
  constexpr std::size_t pages = 64;
  const auto page_bytes = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  auto* const memory = static_cast<volatile char*>(
      mmap(nullptr, pages * page_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  errno = EDOM;
  {
    const scope measured("touch");
    for (std::size_t page = 0; page < pages; ++page) memory[page * page_bytes] = 1;
    CHECK(errno == EDOM);
  }
  {
    const scope measured("sleep");
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
  const tickline::summary made = tickline::summarize();
  const auto touch = row_named(made.spans, "touch").metrics;
  CHECK(touch.at("cpu_time_ns") > 0U);
  CHECK(touch.at("page_faults").value_or(pages) >= pages);
  CHECK(touch.at("cycles") != 0U);
  CHECK(touch.at("instructions").value_or(pages) >= pages);
  const tickline::span_summary sleep = row_named(made.spans, "sleep");
  CHECK(sleep.metrics.at("cpu_time_ns") < sleep.total_ns / 2);
}
