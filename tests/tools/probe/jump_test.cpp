// The detector and the analysis, on seeded synthetic curves whose answers are known.
#include <doctest/doctest.h>

#include <functional>
#include <support/process.hpp>

#include "analysis.hpp"
#include "random.hpp"

namespace {

using namespace gpu_probe;
using tickline::test::contains;

constexpr uint32_t seeds = 100;

curve sampled(uint32_t last, uint32_t step, const std::function<double(uint32_t)>& time_of) {
  curve points;
  for (uint32_t load = step; load <= last; load += step) {
    const double time_ns = time_of(load);
    points.push_back({load, time_ns, {time_ns}});
  }
  return points;
}

// 0 for inconclusive.
uint32_t answer_of(const curve& points, const load_axis& axis = variables_axis) {
  return find_jump(points, axis).answer.value_or(0);
}

double rounds(uint32_t groups, uint32_t concurrent) { return std::ceil(static_cast<double>(groups) / concurrent); }

TEST_CASE("a step is found exactly, on a slope and under noise") {
  for (uint32_t seed = 0; seed < seeds; ++seed) {
    CAPTURE(seed);
    seeded_random random(seed);
    const uint32_t last_fast = random.count(16, 250);
    const double ratio = random.between(1.5, 6);
    const double overhead = random.between(0, 50);
    const double noise = random.between(0, 0.025);
    const auto time_of = [&](uint32_t load) {
      return (overhead + load) * (load > last_fast ? ratio : 1) * random.noise(noise);
    };
    CHECK(answer_of(sampled(last_fast + random.count(1, 60), 1, time_of)) == last_fast);
  }
}

TEST_CASE("a change of slope is no jump, however the curve is sampled") {
  for (uint32_t seed = 0; seed < seeds; ++seed) {
    CAPTURE(seed);
    seeded_random random(seed);
    const uint32_t knee = random.count(48, 120);
    const double slope = random.between(3, 8);
    const auto time_of = [&](uint32_t load) {
      return (load + (load > knee ? (slope - 1) * (load - knee) : 0)) * random.noise(0.01);
    };
    const finding found = find_jump(sampled(320, 1U << random.count(0, 4), time_of), variables_axis);
    CHECK_FALSE(found.answer.has_value());
    CHECK(contains(found.reason, "gradually"));
    CHECK(found.bend.value_or(0) > knee);
    CHECK(found.bend.value_or(0) <= knee + 32);
  }
}

TEST_CASE("a ramp before the step does not hide it, nor do wild times after it") {
  for (uint32_t seed = 0; seed < seeds; ++seed) {
    CAPTURE(seed);
    seeded_random random(seed);
    const uint32_t knee = random.count(40, 80);
    const uint32_t last_fast = 2 * random.count(80, 125);
    const auto time_of = [&](uint32_t load) {
      const double smooth = load + 4.0 * (std::clamp(load, knee, knee + 48) - knee);
      return load > last_fast ? smooth * random.between(3, 5.5) : smooth * random.noise(0.01);
    };
    CHECK(answer_of(sampled(300, 2, time_of)) == last_fast);
  }
}

TEST_CASE("outliers, slow or fast, alone or in runs, neither make a jump nor move one") {
  for (uint32_t seed = 0; seed < seeds; ++seed) {
    CAPTURE(seed);
    seeded_random random(seed);
    const uint32_t last_fast = random.count(60, 200);
    curve smooth = sampled(256, 1, [&](uint32_t load) { return (10 + load) * random.noise(0.01); });
    // Right beside the jump or at the curve's end, no detector can tell an outlier from the truth.
    for (uint32_t load = random.count(1, 30); load < 245; load += random.count(12, 40)) {
      if (load + 8 > last_fast && load < last_fast + 8) continue;
      const double factor = random.chance(0.75) ? random.between(1.5, 20) : random.between(0.1, 0.7);
      for (uint32_t run = random.count(1, 3); run > 0; --run) smooth[load + run - 2].time_ns *= factor;
    }
    const auto stepped = [&](uint32_t load) { return smooth[load - 1].time_ns * (load > last_fast ? 2 : 1); };
    CHECK(answer_of(sampled(256, 1, [&](uint32_t load) { return smooth[load - 1].time_ns; })) == 0);
    CHECK(answer_of(sampled(256, 1, stepped)) == last_fast);
  }
}

TEST_CASE("noise alone is inconclusive, at any strength") {
  for (uint32_t seed = 0; seed < seeds; ++seed) {
    CAPTURE(seed);
    seeded_random random(seed);
    const double noise = random.between(0, 0.3);
    CHECK(answer_of(sampled(300, 1, [&](uint32_t load) { return (5 + load) * random.noise(noise); })) == 0);
    CHECK(answer_of(sampled(64, 1, [&](uint32_t) { return 100 * random.noise(noise); }), groups_axis) == 0);
  }
}

TEST_CASE("the first stair is the concurrency") {
  for (uint32_t seed = 0; seed < seeds; ++seed) {
    CAPTURE(seed);
    seeded_random random(seed);
    const uint32_t concurrent = 2 + seed % 100;
    const auto time_of = [&](uint32_t groups) { return 100 * rounds(groups, concurrent) * random.noise(0.01); };
    CHECK(answer_of(sampled(4 * concurrent, 1, time_of), groups_axis) == concurrent);
  }
}

TEST_CASE("a small early step gives way to the spill, but a later and larger one does not") {
  const auto two_steps = [](double early, double late) {
    return find_jump(
        sampled(256, 1, [=](uint32_t load) { return load * (load > 64 ? early : 1) * (load > 200 ? late : 1); }),
        variables_axis);
  };
  CHECK(two_steps(1.3, 4).answer.value_or(0) == 200);
  REQUIRE(two_steps(1.3, 4).earlier_jumps.size() == 1);
  CHECK(two_steps(1.3, 4).earlier_jumps[0].last_fast == 64);
  CHECK(two_steps(2.5, 4).answer.value_or(0) == 64);
}

TEST_CASE("contention before the first wait is not the concurrency") {
  const auto time_of = [](uint32_t groups) { return groups > 32 ? 2.4 : groups > 24 ? 1.55 : groups > 16 ? 1.15 : 1; };
  CHECK(answer_of(sampled(48, 1, time_of), groups_axis) == 32);
}

TEST_CASE("a bend is the spill only where the driver's count has stopped for good") {
  const auto bent = [](const std::function<uint32_t(uint32_t)>& driver_count) {
    curve points = sampled(200, 1, [](uint32_t load) { return load + (load > 100 ? 3.0 * (load - 100) : 0); });
    for (point& each : points) each.driver_registers = driver_count(each.load);
    return points;
  };
  CHECK(answer_of(bent([](uint32_t load) { return std::min(load + 10, 104U); })) == 100);
  CHECK(answer_of(bent([](uint32_t) { return 0; })) == 0);
  CHECK(answer_of(bent([](uint32_t) { return 128; })) == 0);
  CHECK(answer_of(bent([](uint32_t load) { return load + 10; })) == 0);
  CHECK(answer_of(bent([](uint32_t load) { return load < 150 ? std::min(load, 100U) : load - 50; })) == 0);
  CHECK(answer_of(bent([](uint32_t load) { return std::min(load, 150U); })) == 0);

  curve straight = sampled(200, 1, [](uint32_t load) { return load; });
  for (point& each : straight) each.driver_registers = std::min(each.load, 100U);
  CHECK(answer_of(straight) == 0);
}

TEST_CASE("each doubt has its reason") {
  const auto step = [](uint32_t load) { return load * (load > 100 ? 3.0 : 1.0); };
  CHECK(contains(find_jump(sampled(2, 1, step), variables_axis).reason, "too few"));
  CHECK(find_jump(sampled(100, 1, step), variables_axis).reason == "no jump up to 100 variables");
  CHECK(contains(find_jump(sampled(256, 32, step), variables_axis).reason, "between 96 and 128 variables, too wide"));

  curve fickle = sampled(128, 1, step);
  fickle[99].samples_ns = {100, 100, 100, 300, 300};
  fickle[100].samples_ns = {101, 101, 303, 303, 303};
  CHECK(contains(find_jump(fickle, variables_axis).reason, "not when measured again"));

  const curve bump = sampled(110, 1, [&](uint32_t load) { return load > 106 ? load : step(load); });
  CHECK(contains(find_jump(bump, variables_axis).reason, "falls back"));

  const auto on_a_slope = [](double ratio) {
    const auto time_of = [=](uint32_t load) {
      return std::max(1.0 * load, 10.0 * load - 900) * (load > 200 ? ratio : 1);
    };
    return find_jump(sampled(256, 1, time_of), variables_axis);
  };
  CHECK(contains(on_a_slope(1.5).reason, "than in the jump after 200; either may be the limit"));
  CHECK(on_a_slope(3).answer.value_or(0) == 200);

  seeded_random random(1);
  const curve noisy = sampled(200, 1, [&](uint32_t load) { return load * random.noise(0.2); });
  CHECK(contains(find_jump(noisy, variables_axis).reason, "noise"));
}

// As ArchProbe measures: by ones, each curve ending at its first slow point.
sweep stepped_sweep(uint32_t registers, uint32_t at_full, uint32_t at_half) {
  sweep rows{{1, 1, 1, 100, 50}};
  for (uint32_t variables = 1; variables <= registers + 1; ++variables) {
    rows.push_back({1, 1, variables, 20'000, (1000.0 + 100 * variables) * (variables > registers ? 2 : 1)});
  }
  for (const auto& [variables, concurrent] : {std::pair(registers, at_full), std::pair(registers / 2, at_half)}) {
    for (uint32_t groups = 1; groups <= concurrent + 1; ++groups) {
      rows.push_back({1, groups, variables, 20'000, (1000.0 + 100 * variables) * rounds(groups, concurrent)});
    }
  }
  return rows;
}

TEST_CASE("the register file is pooled only above one and a half times the groups") {
  const analysis pooled = analyse(stepped_sweep(127, 10, 16));
  CHECK(pooled.registers.found.answer.value_or(0) == 127);
  CHECK(pooled.at_full.found.answer.value_or(0) == 10);
  CHECK(pooled.at_half.found.answer.value_or(0) == 16);
  CHECK(pooled.register_file.value_or("") == "pooled");
  CHECK(analyse(stepped_sweep(127, 10, 15)).register_file.value_or("") == "dedicated");
  CHECK(analyse(stepped_sweep(127, 10, 10)).register_file.value_or("") == "dedicated");
  CHECK_FALSE(analyse(stepped_sweep(127, 20, 10)).register_file.has_value());

  sweep cut_short = stepped_sweep(127, 10, 16);
  cut_short.pop_back();
  CHECK(analyse(cut_short).at_half.found.reason == "no jump up to 16 groups");
  CHECK_FALSE(analyse(cut_short).register_file.has_value());
}

TEST_CASE("a point is the median time an iteration, without pilots or wider groups") {
  const curve points = register_curve({{1, 1, 7, 10, 9},
                                       {1, 1, 7, 1000, 2},
                                       {1, 1, 7, 1000, 90},
                                       {1, 1, 7, 1000, 3},
                                       {64, 1, 8, 1000, 3},
                                       {1, 2, 9, 1000, 3}});
  REQUIRE(points.size() == 1);
  CHECK(points[0].load == 7);
  CHECK(points[0].time_ns == 3);
}

TEST_CASE("a curve past the limit is refused") {
  sweep rows;
  for (uint32_t variables = 1; variables <= most_curve_points + 1; ++variables) rows.push_back({1, 1, variables, 1, 1});
  CHECK_THROWS_WITH(analyse(rows), "a curve has 10001 points; the limit is 10000");
}

}  // namespace
