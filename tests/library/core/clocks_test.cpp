#include <chrono>
#include <thread>

#include "fresh_process.hpp"

namespace {

std::int64_t os_ns() { return static_cast<std::int64_t>(tickline::os_clock::now()); }

// A span between two readings of the OS clock must lie between them on the timeline.
template <class Clock>
void check_against_os_clock(std::int64_t tolerance_ns) {
  { const tickline::basic_scope<Clock> first("first"); }
  const std::int64_t before_ns = os_ns();
  std::int64_t inside_ns = 0;
  {
    const tickline::basic_scope<Clock> scope("timed");
    inside_ns = -os_ns();
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    inside_ns += os_ns();
  }
  const std::int64_t after_ns = os_ns();
  const trace loaded = snapshot();
  const std::int64_t origin_ns = std::stoll(loaded.other_data["origin_ns"].string());
  const span& timed = *loaded.named("timed").back();
  CHECK(origin_ns + timed.begin_ns >= before_ns - tolerance_ns);
  CHECK(origin_ns + timed.end_ns <= after_ns + tolerance_ns);
  CHECK(timed.duration_ns() >= inside_ns - tolerance_ns);
}

struct clock_of_unknown_rate {
  static std::uint64_t now() { return tickline::os_clock::now() * 7 / 3; }
};

}  // namespace

TEST_CASE("each kind of clock agrees with the OS clock") {
  if (!in_fresh_process()) return;
  check_against_os_clock<tickline::os_clock>(2);
  check_against_os_clock<tickline::default_clock>(50'000);
  check_against_os_clock<clock_of_unknown_rate>(50'000);
}

TEST_CASE("times are exact after a year of ticks and across hours") {
  if (!in_fresh_process()) return;
  using clock = manual_clock<3'000'000'000>;
  constexpr std::uint64_t hour = 3600 * clock::ticks_per_second;
  clock::ticks() = hour * 24 * 365;
  {
    const tickline::basic_scope<clock> outer("hours");
    clock::ticks() += 5 * hour;
    {
      const tickline::basic_scope<clock> inner("brief");
      clock::ticks() += 21;
    }
    clock::ticks() += 9;
  }
  const trace loaded = snapshot();
  CHECK(loaded.only("hours").duration_ns() == 18'000'000'000'010);
  CHECK(loaded.only("brief").begin_ns - loaded.only("hours").begin_ns == 18'000'000'000'000);
  CHECK(loaded.only("brief").duration_ns() == 7);
}

TEST_CASE("a span is exact when the counter carries into its high half or wraps") {
  if (!in_fresh_process()) return;
  using clock = manual_clock<1'000'000'000>;
  for (const std::uint64_t begin : {UINT64_MAX - 40, std::uint64_t{UINT32_MAX} - 40}) {
    clock::ticks() = begin;
    const tickline::basic_scope<clock> scope("crossing");
    clock::ticks() += 100;
  }
  const trace loaded = snapshot();
  CHECK(loaded.spans.at(0).duration_ns() == 100);
  CHECK(loaded.spans.at(1).duration_ns() == 100);
  CHECK(loaded.spans.at(1).begin_ns - loaded.spans.at(0).begin_ns == std::int64_t{1} << 32);
}

TEST_CASE("a clock that steps back gives no negative time and keeps the nesting") {
  if (!in_fresh_process()) return;
  using clock = manual_clock<1'000'000'000>;
  clock::ticks() = std::uint64_t{1} << 60U;
  for (const std::uint64_t step : {std::uint64_t{5}, std::uint64_t{1} << 20U, std::uint64_t{1} << 58U}) {
    const tickline::basic_scope<clock> outer("outer");
    clock::ticks() -= step;
    const tickline::basic_scope<clock> inner("inner");
    clock::ticks() -= step;
  }
  CHECK(outline(snapshot()) == "outer outer/inner outer outer/inner outer outer/inner");
}
