// The search and the ceilings against simulated devices, which can spill and stall as no software driver does.
#include "search.hpp"

#include <doctest/doctest.h>

#include "analysis.hpp"
#include "ceilings.hpp"
#include "random.hpp"

namespace {

using namespace gpu_probe;

constexpr uint32_t seeds = 20;

struct simulated_device {
  uint32_t registers = 200;
  double spill_ratio = 3;
  uint32_t knee = UINT32_MAX;  // from which each of 40 variables costs five times as much
  uint32_t groups_at_full = 100;
  bool pooled = true;
  double variable_ns = 2;
  double noise = 0;
  double stall_chance = 0;
  uint32_t loop_limit = UINT32_MAX;
  seeded_random random{0};

  measurement time(measurement request) {
    request.iterations = std::min(request.iterations, loop_limit);
    const uint32_t concurrent = groups_at_full * (pooled && request.variables <= registers / 2 ? 2 : 1);
    double cost = 2 + request.variables + 4.0 * std::min(40U, request.variables - std::min(request.variables, knee));
    cost *=
        (request.variables > registers ? spill_ratio : 1) * std::ceil(static_cast<double>(request.groups) / concurrent);
    request.time_us = (5 + cost * variable_ns * request.iterations / 1000) * random.noise(noise);
    if (random.chance(stall_chance)) request.time_us *= random.between(1.5, 10);
    return request;
  }
};

sweep searched(const ring_timer& timer, const search_options& options = {}) {
  sweep rows;
  search(
      options, timer, [](const std::string&) {}, rows)
      .run();
  return rows;
}

sweep searched(simulated_device& device, const search_options& options = {}) {
  return searched([&](const measurement& request) { return device.time(request); }, options);
}

simulated_device random_device(uint32_t seed) {
  simulated_device device;
  seeded_random& random = device.random = seeded_random(seed);
  device.registers = random.count(24, 300);
  device.spill_ratio = random.between(1.4, 8);
  device.knee = random.chance(0.5) ? random.count(40, 100) : UINT32_MAX;
  device.groups_at_full = random.chance(0.5) ? random.count(4, 64) : random.count(64, 3000);
  device.pooled = random.chance(0.5);
  device.variable_ns = random.between(0.5, 20);
  device.noise = 0.02;
  device.stall_chance = 0.05;
  return device;
}

TEST_CASE("the search finds all four answers through noise, stalls and a change of slope") {
  for (uint32_t seed = 0; seed < seeds; ++seed) {
    CAPTURE(seed);
    simulated_device device = random_device(seed);
    const analysis result = analyse(searched(device));
    CHECK(result.registers.found.answer.value_or(0) == device.registers);
    CHECK(result.at_full.found.answer.value_or(0) == device.groups_at_full);
    CHECK(result.at_half.found.answer.value_or(0) == device.groups_at_full * (device.pooled ? 2 : 1));
    CHECK(result.register_file.value_or("") == (device.pooled ? "pooled" : "dedicated"));
    CHECK(result.registers.found.candidate.value_or(jump{}).repeated);
    CHECK(result.registers.points.size() < 80);  // each is a pipeline to compile
  }
}

TEST_CASE("the quick search finds a clean device's answers with fewer dispatches") {
  simulated_device device;
  const sweep quick = searched(device, quick_search);
  CHECK(analyse(quick).registers.found.answer.value_or(0) == 200);
  CHECK(analyse(quick).at_half.found.answer.value_or(0) == 200);
  CHECK(quick.size() < searched(device).size());
}

TEST_CASE("a device that never spills is inconclusive, and no groups are tried") {
  for (uint32_t seed = 0; seed < seeds; ++seed) {
    CAPTURE(seed);
    simulated_device device = random_device(seed);
    device.spill_ratio = 1;
    const sweep rows = searched(device);
    CHECK(analyse(rows).registers.found.answer.value_or(0) == 0);
    CHECK(std::all_of(rows.begin(), rows.end(), [](const measurement& row) { return row.groups == 1; }));
  }
}

TEST_CASE("the simplest kernel is calibrated to 1,000 us, and no dispatch outlasts its limit") {
  for (const double variable_ns : {0.1, 2.0, 500.0}) {
    CAPTURE(variable_ns);
    simulated_device device;
    device.variable_ns = variable_ns;
    device.spill_ratio = 12;
    double longest_us = 0;
    double simplest_us = 0;
    for (const measurement& row : searched(device)) {
      longest_us = std::max(longest_us, row.time_us);
      if (row.variables == 1) simplest_us = row.time_us;
    }
    CHECK(simplest_us == doctest::Approx(1000).epsilon(0.05));
    CHECK(longest_us <= search_options{}.longest_dispatch_us);
  }
}

TEST_CASE("a driver that cuts loops short does not bend the curve") {
  simulated_device device;
  device.loop_limit = 20'000;
  CHECK(analyse(searched(device)).registers.found.answer.value_or(0) == 200);
}

TEST_CASE("a slow spell that looks like a jump is measured again and dismissed") {
  simulated_device device;
  device.spill_ratio = 1;
  std::map<uint32_t, int> visits;
  const auto slow_at_first = [&](const measurement& request) {
    measurement timed = device.time(request);
    if (request.variables > 500 && ++visits[request.variables] <= 7) timed.time_us *= 3;
    return timed;
  };
  CHECK(analyse(searched(slow_at_first)).registers.found.answer.value_or(0) == 0);
  CHECK(visits[501] > 7);
}

TEST_CASE("a gradual spill is found with the driver's help, and half use leaves room for the kernel's own registers") {
  const auto like_an_h200 = [](measurement request) {
    request.driver_registers = std::min(request.variables + 17, 255U);
    const uint32_t concurrent = 528 * std::min(8U, 512 / request.driver_registers);
    const double cost = request.variables + (request.variables > 250 ? 8 + 2.0 * (request.variables - 250) : 0);
    request.time_us = 5 + cost * std::ceil(static_cast<double>(request.groups) / concurrent) * request.iterations / 500;
    return request;
  };
  const analysis result = analyse(searched(like_an_h200));
  CHECK(result.registers.found.answer.value_or(0) == 250);
  CHECK(result.driver_registers_at_full.value_or(0) == 255);
  CHECK(result.driver_registers_at_half.value_or(0) == 128);
  CHECK(result.at_full.found.answer.value_or(0) == 1056);
  CHECK(result.at_half.found.answer.value_or(0) == 2112);
  CHECK(result.register_file.value_or("") == "pooled");
}

TEST_CASE("a change of clock that is too small to wait out does not move a gradual spill") {
  for (const double later_slowdown : {0.99, 1.0, 1.0075, 1.01}) {
    CAPTURE(later_slowdown);
    bool later = false;
    const auto like_an_h100 = [&](measurement request) {
      later = later || request.variables == search_options{}.most_variables;
      request.driver_registers = std::min(request.variables + 14, 255U);
      const double cost = request.variables + (request.variables > 251 ? 10 + 2.0 * (request.variables - 252) : 0);
      request.time_us = cost * request.iterations / 500 * (later ? later_slowdown : 1);
      return request;
    };
    CHECK(analyse(searched(like_an_h100)).registers.found.answer.value_or(0) == 251);
  }
}

TEST_CASE("a clock that sinks during long compilations makes no jump") {
  simulated_device device;
  std::set<uint32_t> compiled;
  double slow_for_us = 0;
  const auto sinking = [&](const measurement& request) {
    if (compiled.insert(request.variables).second && request.variables > 100) slow_for_us = 200'000;
    measurement timed = device.time(request);
    if (slow_for_us > 0) timed.time_us *= 5.7;
    slow_for_us -= timed.time_us;
    return timed;
  };
  const analysis result = analyse(searched(sinking));
  CHECK(result.registers.found.answer.value_or(0) == 200);
  for (const point& each : result.registers.points) {
    if (each.load <= 200) CHECK(each.time_ns == doctest::Approx(2.0 * (2 + each.load)).epsilon(0.01));
  }
}

TEST_CASE("a device that slows down for good is reported, and the search still ends") {
  for (const double slowdown : {1.0, 1.5}) {
    simulated_device device;
    bool hot = false;
    const auto overheating = [&](const measurement& request) {
      hot = hot || request.variables > 20;
      measurement timed = device.time(request);
      timed.time_us *= hot ? slowdown : 1;
      return timed;
    };
    sweep rows;
    CHECK(search(
              {}, overheating, [](const std::string&) {}, rows)
              .run() == (slowdown == 1.0));
    CHECK(analyse(rows).registers.found.answer.value_or(0) == 200);
  }
}

TEST_CASE("bandwidth is that of memory, not of a cache, and counts a copy both ways") {
  const auto time_us_of = [](traffic kind, uint64_t bytes) {
    const double gb_per_second = bytes <= (8U << 20U) ? 900 : kind == traffic::read ? 110 : 100;
    return static_cast<double>(bytes) * (kind == traffic::copy ? 2 : 1) / gb_per_second / 1000;
  };
  ceilings peaks;
  measure_bandwidth({uint64_t{1} << 30U, 3, 10'000}, time_us_of, peaks);
  CHECK(peaks.copy_gb_per_second == doctest::Approx(100));
  CHECK(peaks.peak_gb_per_second() == doctest::Approx(110));
  CHECK(peaks.range_bytes == 256U << 20U);
}

TEST_CASE("the fp32 rate is reached on slow and fast devices, within the dispatch limit") {
  for (const double gflop_per_second : {5.0, 900.0, 60'000.0}) {
    double longest_us = 0;
    const auto time_us_of = [&](uint32_t groups, uint32_t iterations) {
      const double time_us = 5 + 512.0 * 128 * groups * iterations / gflop_per_second / 1000;
      longest_us = std::max(longest_us, time_us);
      return time_us;
    };
    ceilings peaks;
    measure_arithmetic({0, 3, 10'000}, time_us_of, peaks);
    CHECK(peaks.fp32_gflop_per_second == doctest::Approx(gflop_per_second).epsilon(0.005));
    CHECK(longest_us <= 10'000);
  }
}

}  // namespace
