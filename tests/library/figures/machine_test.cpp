#include <cpuid.h>

#include <algorithm>
#include <map>

#include <tickline/summary.hpp>

#include "../core/fresh_process.hpp"
#include "crowd.hpp"
#include "fake_kernel.hpp"

std::uint32_t count_lanes();

namespace {

constexpr int hour_ms = 3'600'000;
const char* const trusted_counter = "FAKE_current_clocksource=tsc";

bool counter_is_invariant() {
  unsigned unused = 0;
  unsigned power_features = 0;
  __get_cpuid(0x80000007, &unused, &unused, &unused, &power_features);
  return (power_features & 0x100U) != 0;
}

// Records spans, and knows the least and the most that each can have taken.
class timed_spans {
 public:
  template <class Clock = tickline::default_clock>
  void record(const std::string& name) {
    bounds& known = bounds_[name];
    known.most_ns = -fake_kernel::true_ns();
    {
      const tickline::basic_scope<Clock> scope(name);
      known.least_ns = -fake_kernel::true_ns();
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
      known.least_ns += fake_kernel::true_ns();
    }
    known.most_ns += fake_kernel::true_ns();
  }

  void check(const trace& loaded) const {
    for (const auto& each : bounds_) {
      INFO(each.first);
      CHECK(loaded.only(each.first).duration_ns() >= each.second.least_ns * 99 / 100);
      CHECK(loaded.only(each.first).duration_ns() <= each.second.most_ns * 101 / 100);
    }
  }

 private:
  struct bounds {
    std::int64_t least_ns;
    std::int64_t most_ns;
  };
  std::map<std::string, bounds> bounds_;
};

struct clock_of_unknown_rate {
  static inline std::int64_t started_ns = 0;
  static std::uint64_t now() { return static_cast<std::uint64_t>(fake_kernel::true_ns() - started_ns) * 3; }
};

std::string wait_until_streamed(const std::string& name) {
  for (;; std::this_thread::sleep_for(std::chrono::milliseconds(5))) {
    std::string written = file_exists("streamed.json") ? read_file("streamed.json") : "";
    if (contains(written, '"' + name + '"')) return written;
  }
}

std::string clock_in_use() {
  timed_spans spans;
  spans.record("work");
  const trace loaded = snapshot();
  spans.check(loaded);
  return loaded.other_data["clock"].string();
}

}  // namespace

TEST_CASE("a first event asks about a few threads however many are alive, and lanes are reused") {
  if (!in_fresh_process()) return;
  const crowd alive(400);
  int most_queries = 0;
  for (int index = 0; index < 2000; ++index) {
    std::thread([&] {
      TICKLINE_SCOPE("job");
      most_queries = std::max(most_queries, fake_kernel::thread_queries());
    }).join();
  }
  CHECK(most_queries == 8);
  CHECK(snapshot().named("job").size() == 2000);
  CHECK(count_lanes() < 500);
}

TEST_CASE("spans keep their lengths across suspends in which the counter runs on" *
          doctest::skip(!counter_is_invariant())) {
  if (!in_fresh_process({trusted_counter})) return;
  timed_spans spans;
  spans.record("before");
  fake_kernel::suspend_with_counter_running(60);
  spans.record("between");
  spans.record<clock_of_unknown_rate>("own clock");
  fake_kernel::suspend_with_counter_running(30);
  TICKLINE_SCOPE("open");
  spans.record<tickline::os_clock>("os clock");
  spans.record("after");
  const trace loaded = snapshot();
  spans.check(loaded);
  CHECK(loaded.only("open").duration_ns() >= 10'000'000);
  CHECK(contains(loaded.other_data["suspend"].string(), "ms in which the machine was suspended"));
}

TEST_CASE("spans keep their lengths and their places across a suspend in which the counter halts") {
  if (!in_fresh_process({trusted_counter})) return;
  timed_spans spans;
  spans.record("before");
  fake_kernel::suspend_with_counter_halted(hour_ms);
  spans.record("after");
  const auto now_ns = static_cast<std::int64_t>(tickline::os_clock::now());
  const trace loaded = snapshot();
  spans.check(loaded);
  CHECK(std::stoll(loaded.other_data["origin_ns"].string()) + loaded.only("after").end_ns < now_ns + 50'000);
  CHECK(!loaded.other_data.contains("suspend"));
}

TEST_CASE("spans keep their lengths when the counter runs through one suspend and halts in another") {
  if (!in_fresh_process({trusted_counter})) return;
  timed_spans spans;
  spans.record("before");
  fake_kernel::suspend_with_counter_running(50);
  fake_kernel::suspend_with_counter_halted(hour_ms);
  spans.record("after");
  spans.check(snapshot());
  spans.record("after a dump");
  spans.check(snapshot());
}

TEST_CASE("a streamed trace keeps its lengths across suspends") {
  if (!in_fresh_process({trusted_counter})) return;
  tickline::options options;
  options.output = "streamed.json";
  options.stream = true;
  REQUIRE(tickline::configure(options));
  timed_spans spans;
  spans.record("before");
  fake_kernel::suspend_with_counter_running(40);
  spans.record("between");
  wait_until_streamed("between");
  spans.record("in a later batch");
  fake_kernel::suspend_with_counter_halted(hour_ms);
  spans.record("after");
  spans.check(parse_trace(wait_until_streamed("after"), ending::cut_short));
}

TEST_CASE("a counter that starts again in a suspend keeps its rate, and the trace says so") {
  if (!in_fresh_process({trusted_counter})) return;
  timed_spans spans;
  std::thread([&] { spans.record<clock_of_unknown_rate>("before"); }).join();
  fake_kernel::suspend_with_counter_halted(hour_ms);
  clock_of_unknown_rate::started_ns = fake_kernel::true_ns();
  spans.record<clock_of_unknown_rate>("after");
  const trace loaded = snapshot();
  const tickline::summary made = tickline::summarize();
  CHECK(loaded.other_data.contains("clock reset"));
  for (const tickline::span_summary& row : made.spans) CHECK(row.total_ns >= 4'950'000);
  CHECK(made.spans.size() == 2);
}

TEST_CASE("the OS clock is used where the kernel has fallen back to another") {
  if (!in_fresh_process({"FAKE_current_clocksource=hpet"})) return;
  CHECK(clock_in_use() == "os");
}

TEST_CASE("the OS clock is used in a guest that no longer offers the counter") {
  if (!in_fresh_process({"FAKE_current_clocksource=kvm-clock", "FAKE_available_clocksource=kvm-clock hpet "})) return;
  CHECK(clock_in_use() == "os");
}

TEST_CASE("the counter is used in a guest that only prefers another clock" * doctest::skip(!counter_is_invariant())) {
  if (!in_fresh_process({"FAKE_current_clocksource=kvm-clock", "FAKE_available_clocksource=kvm-clock tsc "})) return;
  CHECK(clock_in_use() == "counter");
}

TEST_CASE("the trace says if the kernel rejects the counter during the run" * doctest::skip(!counter_is_invariant())) {
  if (!in_fresh_process({trusted_counter})) return;
  CHECK(clock_in_use() == "counter");
  CHECK(!snapshot().other_data.contains("clock unstable"));
  setenv("FAKE_current_clocksource", "acpi_pm", 1);
  std::this_thread::sleep_for(std::chrono::milliseconds(11));
  CHECK(snapshot().other_data.contains("clock unstable"));
}
