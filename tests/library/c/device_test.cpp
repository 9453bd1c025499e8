// The public device track, on made-up devices whose true times are known.
#include <doctest/doctest.h>

#include <algorithm>
#include <random>
#include <set>
#include <support/process.hpp>
#include <support/trace.hpp>
#include <thread>
#include <tickline/device.hpp>

using namespace tickline::test;
using std::int64_t;
using std::uint64_t;

namespace {

struct bench {
  // Of the host's clock: long enough ago that all that a test makes up has finished.
  const uint64_t start_ns = tickline::os_clock::now() - 3'000'000'000;
  trace loaded;

  std::vector<const span*> read(const char* name) {
    const temporary_folder folder;
    REQUIRE(tickline::dump(folder / "trace.json"));
    loaded = load_trace(folder / "trace.json");
    return loaded.named(name);
  }

  [[nodiscard]] int64_t since_start_ns(const span& placed) const {
    return placed.begin_ns + std::stoll(loaded.other_data["origin_ns"].string()) - static_cast<int64_t>(start_ns);
  }

  [[nodiscard]] size_t track_count(const std::vector<const span*>& spans) const {
    std::set<std::string> names;
    for (const span* each : spans) names.insert(loaded.track_name(*each));
    return names.size();
  }

  // Each span has its true place as an argument. Returns the worst error.
  int64_t check_stated_errors(const std::vector<const span*>& spans) const {
    int64_t worst_ns = 0;
    size_t understated = 0;
    for (const span* each : spans) {
      const int64_t error_ns = std::abs(since_start_ns(*each) - each->args["true_ns"].integer());
      understated += error_ns > each->args["clock_error_ns"].integer() ? 1U : 0U;
      worst_ns = std::max(worst_ns, error_ns);
    }
    CHECK(understated == 0);
    return worst_ns;
  }
};

// Its counter is near the end of its range, and runs at 1 GHz times `speed`.
uint64_t ticks_at(int64_t ns, double speed = 1) {
  return UINT64_MAX - 1'000'000 + static_cast<uint64_t>(static_cast<double>(ns) * speed);
}

}  // namespace

TEST_CASE_FIXTURE(bench, "pairs take out a drift, or a rate that is off by a percent") {
  for (const double speed : {1.0, 1.00005, 0.99}) {
    const std::string name = "at " + std::to_string(speed);
    tickline::device_track track(name, 1e9);
    for (int64_t ns = 0; ns <= 2'000'000'000; ns += 500'000'000) {
      const uint64_t host_ns = start_ns + static_cast<uint64_t>(ns);
      track.align(ticks_at(ns, speed), host_ns, host_ns);
    }
    for (int64_t ns = 1000; ns < 1'990'000'000; ns += 10'000'000)
      track.add(name, ticks_at(ns, speed), ticks_at(ns + 10'000'000, speed), "true_ns", ns);
    const auto spans = read(name.c_str());
    REQUIRE(spans.size() == 199);
    CHECK(check_stated_errors(spans) <= 200);
    CHECK(track_count(spans) == 1);
    for (const span* each : spans) CHECK(std::abs(each->duration_ns() - 10'000'000) <= 10);
  }
}

TEST_CASE_FIXTURE(bench, "wide readings narrow each other, and leave durations as they were measured") {
  std::mt19937 random(1);
  tickline::device_track track("noisy", 1e9);
  for (int64_t ns = 100'000; ns < 20'000'000; ns += 100'000) {
    const uint64_t host_ns = start_ns + static_cast<uint64_t>(ns);
    track.align(ticks_at(ns), host_ns - random() % 50'000, host_ns + random() % 50'000);
    track.add("noisy", ticks_at(ns), ticks_at(ns + 77'777), "true_ns", ns);
  }
  const auto spans = read("noisy");
  REQUIRE(spans.size() == 199);
  CHECK(check_stated_errors(spans) <= 2000);
  for (const span* each : spans) CHECK(each->duration_ns() == 77'777);
  CHECK(contains(loaded.other_data["noisy clock"].string(), "aligned to within"));
}

TEST_CASE_FIXTURE(bench, "calls alone place the work, however late it is reported") {
  std::mt19937 random(2);
  tickline::device_track track("called", 1e9);
  for (int64_t ns = 1'000'000; ns < 100'000'000; ns += 1'000'000) {
    tickline::device_call call;
    call.host_ns = start_ns + static_cast<uint64_t>(ns) - 5000 - random() % 20'000;
    track.add(call, "called", ticks_at(ns), ticks_at(ns + 100'000), "true_ns", ns);
  }
  const auto spans = read("called");
  REQUIRE(spans.size() == 99);
  CHECK(check_stated_errors(spans) <= 5000);
  for (const span* each : spans) CHECK(each->duration_ns() == 100'000);
}

TEST_CASE_FIXTURE(
    bench, "a counter that stands still while the device is idle keeps each span between its call and its report") {
  tickline::device_track track("gated", 1e9);
  for (uint64_t ticks = 0; ticks < 2'000'000; ticks += 100'000) {
    const tickline::device_call call = track.call();
    std::this_thread::sleep_for(std::chrono::microseconds(150));
    track.add(call, "gated", ticks, ticks + 90'000, "called_ns", call.host_ns - start_ns, "seen_ns",
              tickline::os_clock::now() - start_ns);
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  const auto spans = read("gated");
  REQUIRE(spans.size() == 20);
  size_t inside = 0;
  for (const span* each : spans) {
    CHECK(since_start_ns(*each) >= each->args["called_ns"].integer() - 1);
    CHECK(std::abs(each->duration_ns() - 90'000) <= 50);
    inside += since_start_ns(*each) + 90'000 <= each->args["seen_ns"].integer() ? 1U : 0U;
  }
  CHECK(inside >= 10);  // The thread may be held up between reading the time and adding the span.
}

TEST_CASE_FIXTURE(bench,
                  "with no reading and no call, a span ends by the time it is added and says that it is a guess") {
  tickline::device_track track("unknown", 1e6, "npu");
  track.add("guessed", 500, 520);
  const uint64_t added_ns = tickline::os_clock::now();
  const span& guessed = *read("guessed").at(0);
  CHECK(guessed.category == "npu");
  CHECK(guessed.duration_ns() == 20'000);
  CHECK(since_start_ns(guessed) + 20'000 <= static_cast<int64_t>(added_ns - start_ns));
  CHECK(since_start_ns(guessed) + 20'000 >= 3'000'000'000);
  CHECK(guessed.args["time_estimated"].boolean());
  CHECK(!guessed.args.contains("clock_error_ns"));
}

TEST_CASE_FIXTURE(bench, "the spans of one call nest, and all else that overlaps goes on further tracks") {
  tickline::device_track track("engine", 1e9);
  TICKLINE_INVOCATION(token, "frame");
  const tickline::device_call first = track.call();
  const tickline::device_call second = track.call();
  std::this_thread::sleep_for(std::chrono::milliseconds(1));
  track.add(first, "layer", 200, 300);
  track.add(second, "inside", 400, 500);
  track.add(first, "graph", 100, 1000);
  track.add("operator", 200, 250);
  track.add(first, "across", 450, 1200);
  read("");
  CHECK(loaded.only("operator").path() == "graph/layer/operator");
  CHECK(loaded.only("operator").args["instance"].integer() == static_cast<int64_t>(token));
  CHECK(loaded.track_name(loaded.only("inside")) == "engine (overlap 1)");
  CHECK(loaded.track_name(loaded.only("across")) == "engine (overlap 2)");
  std::set<std::string> pointed_at;
  for (const arrow& each : loaded.arrows) {
    if (each.from->name == "frame") pointed_at.insert(each.to->name);
  }
  CHECK((pointed_at == std::set<std::string>{"graph", "inside", "across"}));
}

TEST_CASE_FIXTURE(bench, "threads add spans in any order, while the trace is read") {
  constexpr int64_t count = 20'000;  // More than wait at once.
  std::vector<int64_t> begins(count);
  for (int64_t index = 0; index < count; ++index) begins[static_cast<size_t>(index)] = index * 1000;
  std::shuffle(begins.begin(), begins.end(), std::mt19937(3));
  tickline::device_track track("shuffled", 1e9);
  track.align(ticks_at(0), start_ns, start_ns);
  std::vector<std::thread> threads;
  for (size_t first = 0; first < 4; ++first) {
    threads.emplace_back([&, first] {
      for (size_t index = first; index < begins.size(); index += 4)
        track.add("shuffled", ticks_at(begins[index]), ticks_at(begins[index] + 1500), "true_ns", begins[index]);
    });
  }
  read("");
  for (std::thread& each : threads) each.join();
  const auto spans = read("shuffled");
  CHECK(spans.size() == count);
  CHECK(check_stated_errors(spans) <= 2);
  CHECK(track_count(spans) <= 6);
}

TEST_CASE_FIXTURE(bench, "a counter that starts again is followed from its second reading on") {
  tickline::device_track track("reset", 1e9);
  track.align(9'000'000, start_ns, start_ns);
  track.add("reset", 9'001'000, 9'002'000, "true_ns", 1000);
  for (const uint64_t ticks : {0U, 5000U})
    track.align(ticks, start_ns + 1'000'000 + ticks, start_ns + 1'000'000 + ticks);
  track.add("reset", 6000, 7000, "true_ns", 1'006'000);
  const auto spans = read("reset");
  CHECK(spans.size() == 2);
  CHECK(check_stated_errors(spans) <= 2);
}

TEST_CASE_FIXTURE(bench, "a counter that starts from 0 for each call is followed without readings") {
  tickline::device_track track("relative", 1e9);
  for (uint64_t run = 0; run < 10; ++run) {
    const tickline::device_call call = track.call();
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    track.add(call, "relative", 0, 500'000 - run, "true_ns", call.host_ns - start_ns + 2000);
  }
  const auto spans = read("relative");
  REQUIRE(spans.size() == 10);
  CHECK(check_stated_errors(spans) <= 10);
  CHECK(track_count(spans) == 1);
}

TEST_CASE_FIXTURE(bench, "a static track that is called after its destructor counts the loss") {
  read("");
  const int64_t lost_before = loaded.lost_events();
  alignas(tickline::device_track) static char storage[sizeof(tickline::device_track)];
  auto* const track = new (storage) tickline::device_track("static", 1e9);
  track->add("static", 1000, 2000);
  track->~device_track();
  track->add("static", 3000, 4000);
  track->flush();
  CHECK(read("static").size() == 1);
  CHECK(loaded.lost_events() - lost_before == 1);
}

TEST_CASE_FIXTURE(
    bench, "a span past 64 that overlap is counted, a long name is cut, and none is added while tracing is off") {
  read("");
  const int64_t lost_before = loaded.lost_events();
  tickline::device_track track("crowded", 1e9);
  for (uint64_t index = 0; index < 66; ++index) track.add("crowded", index * 10, 1000 + index * 10);
  track.add(std::string(300, 'n'), 5000, 6000, "text", std::string(1024, 't'), "shape", std::vector<int>(1000));
  tickline::set_enabled(false);
  track.add("crowded", 7000, 8000);
  tickline::set_enabled(true);
  CHECK(read("crowded").size() == 64);
  CHECK(loaded.lost_events() - lost_before == 2);
  CHECK(loaded.only(std::string(253, 'n') + "…").args["text"].string().size() == 1024);
}
