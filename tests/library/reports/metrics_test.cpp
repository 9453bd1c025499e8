#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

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

constexpr std::size_t touched_pages = 64;

template <class Metric>
std::optional<std::uint64_t> measure_touching_pages() {
  const auto page_bytes = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  auto* const memory = static_cast<volatile char*>(
      mmap(nullptr, touched_pages * page_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  errno = EDOM;
  {
    const tickline::basic_scope<tickline::default_clock, Metric> measured(Metric::name);
    for (std::size_t page = 0; page < touched_pages; ++page) memory[page * page_bytes] = 1;
    CHECK(errno == EDOM);
  }
  return row_named(tickline::summarize().spans, Metric::name).metrics.at(Metric::name);
}

// Asks the kernel itself, so that a fault of the library's can't pass for a machine without counters. CTest reports
// the message as a skip.
bool machine_counts(std::uint32_t type, std::uint64_t event) {
  perf_event_attr attributes{};
  attributes.size = sizeof attributes;
  attributes.type = type;
  attributes.config = event;
  attributes.pinned = attributes.exclude_kernel = attributes.exclude_hv = 1;
  const auto counter = static_cast<int>(syscall(SYS_perf_event_open, &attributes, 0, -1, -1, 0));
  std::uint64_t count = 0;
  const bool counts = read(counter, &count, sizeof count) == sizeof count && (count != 0 || type == PERF_TYPE_SOFTWARE);
  close(counter);
  if (!counts) MESSAGE("this machine lacks the counter");
  return counts;
}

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

TEST_CASE("processor time leaves out sleep") {
  if (!in_fresh_process()) return;
  CHECK(measure_touching_pages<tickline::thread_cpu_time>() > 0U);
  {
    const tickline::basic_scope<tickline::default_clock, tickline::thread_cpu_time> measured("sleep");
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
  const tickline::span_summary sleep = row_named(tickline::summarize().spans, "sleep");
  CHECK(sleep.metrics.at("cpu_time_ns").value_or(sleep.total_ns) < sleep.total_ns / 2);
}

TEST_CASE("a counter that can't be opened is unavailable rather than zero") {
  if (!in_fresh_process()) return;
  rlimit descriptors{};
  REQUIRE(getrlimit(RLIMIT_NOFILE, &descriptors) == 0);
  const rlimit none{0, descriptors.rlim_max};
  REQUIRE(setrlimit(RLIMIT_NOFILE, &none) == 0);
  { const tickline::basic_scope<tickline::default_clock, tickline::page_faults, tickline::cpu_cycles> scope("work"); }
  REQUIRE(setrlimit(RLIMIT_NOFILE, &descriptors) == 0);
  const tickline::span_summary work = row_named(tickline::summarize().spans, "work");
  CHECK(work.metrics.at("page_faults"));  // It needs no descriptor.
  CHECK(!work.metrics.at("cycles"));
}

// CTest runs each of these by name.

TEST_CASE("page_faults" * doctest::skip()) {
  if (!machine_counts(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS)) return;
  CHECK(measure_touching_pages<tickline::page_faults>() >= touched_pages);
}

TEST_CASE("hardware_counters" * doctest::skip()) {
  if (!machine_counts(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES)) return;
  CHECK(measure_touching_pages<tickline::cpu_cycles>() > 0U);
  CHECK(measure_touching_pages<tickline::cpu_instructions>() >= touched_pages);
  CHECK(measure_touching_pages<tickline::cache_misses>().has_value());
}
