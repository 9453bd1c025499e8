// Where device time lands on the host's timeline. The fake knows when each piece of work really ran.
#include "fake_rig.hpp"

namespace tickline::test {

static void check_placed(const vulkan::batch_result& batch, const fake_driver::execution& truth) {
  const auto off_ns = static_cast<std::int64_t>(batch.begin_ns - truth.begin_ns);
  CHECK(std::abs(off_ns) <= static_cast<std::int64_t>(batch.clock_error_ns) + 2);
}

TEST_CASE_FIXTURE(fake_rig, "ticks too large for a double are subtracted exactly, and reach the trace unchanged") {
  start();
  const vulkan::batch_result batch = run_one(record("large", {1001, 3}));
  CHECK(batch.begin_ticks > std::uint64_t{1} << 60);
  CHECK(batch.duration_ns == 1004);
  CHECK(batch.scopes.at(0).duration_ns == 1001);
  CHECK(batch.scopes.at(1).duration_ns == 3);
  check_placed(batch, driver.executions[0]);

  const trace written = dump_trace();
  CHECK(ticks_of(written.only("large 0"), "begin_ticks") == batch.scopes[0].begin_ticks);
  CHECK(ticks_of(written.only("large 0"), "end_ticks") == batch.scopes[0].begin_ticks + 1001);
  CHECK(written.only("large").args["clock"].string() == "calibrated");
  CHECK(written.only("large").args["clock_error_ns"].integer() == batch.clock_error_ns);
  CHECK(written.other_data["fake queue 0 clock"].string() ==
        "calibrated, to within " + std::to_string(batch.clock_error_ns) + " ns");
}

TEST_CASE_FIXTURE(fake_rig, "a counter that wraps within a scope, with a fractional period") {
  std::uint32_t bits = 0;
  SUBCASE("32 bits") { bits = 32; }
  SUBCASE("36 bits") { bits = 36; }
  SUBCASE("36 bits, uncalibrated") {
    bits = 36;
    driver.extensions.clear();
  }
  driver.families[0].timestampValidBits = bits;
  driver.period_ns = 52.0833F;

  // The wrap is set ahead of the clock; if this thread is held up past it, it is set again further ahead.
  vulkan::batch_result batch;
  for (std::uint64_t lead_ns = 10'000'000; batch.end_ticks >= batch.begin_ticks; lead_ns *= 2) {
    REQUIRE(lead_ns < 10'000'000'000);
    const std::uint64_t wrap_ns = detail::monotonic_ns() + lead_ns;
    driver.set_counter(std::uint64_t{1} << bits, wrap_ns);
    start();
    batch = run_one(record("wrap", {100'000, 2'000'000, 100'000}), wrap_ns - 200'000);
  }
  CHECK(batch.valid_bits == bits);
  CHECK(batch.period_ns == 52.0833F);
  CHECK(std::abs(batch.duration_ns - 2'200'000) < 53);
  REQUIRE(batch.scopes.size() == 3);
  CHECK(std::abs(batch.scopes[1].duration_ns - 2'000'000) < 53);
  check_placed(batch, driver.executions.rbegin()[2]);

  batch = run_one(record("after the wrap", {1000}));
  check_placed(batch, driver.executions.back());
}

TEST_CASE_FIXTURE(fake_rig, "a counter that wraps many times between batches") {
  driver.families[0].timestampValidBits = 24;  // every 17 ms
  SUBCASE("calibrated") {}
  SUBCASE("uncalibrated") { driver.extensions.clear(); }
  start();
  for (int run = 0; run < 3; ++run) {
    std::this_thread::sleep_for(std::chrono::milliseconds(45));
    const vulkan::batch_result batch = run_one(record("wraps", {50'000}));
    CHECK(batch.duration_ns == 50'000);
    check_placed(batch, driver.executions.back());
  }
}

TEST_CASE_FIXTURE(fake_rig, "50 ppm of drift is followed, also by a batch that is collected late") {
  SUBCASE("fast") { driver.drift = 50e-6; }
  SUBCASE("slow") { driver.drift = -50e-6; }
  start();
  submit({record("drift", {1000})});
  driver.run(detail::monotonic_ns() + 300'000'000);
  std::this_thread::sleep_for(std::chrono::milliseconds(300));
  const vulkan::batch_result batch = tracer->take_results().at(0);
  check_placed(batch, driver.executions[0]);
  // Either calibration alone would be 15 us off.
  CHECK(std::abs(static_cast<std::int64_t>(batch.begin_ns - driver.executions[0].begin_ns)) < 10'000);
}

TEST_CASE_FIXTURE(fake_rig, "the calibrations' noise does not stretch a span") {
  start();
  VkCommandBuffer commands = record("steady", {2'000'000});
  for (int run = 0; run < 10; ++run) run_one(commands);
  const trace written = dump_trace();
  REQUIRE(written.named("steady").size() == 10);
  for (const span* batch : written.named("steady")) CHECK(std::abs(batch->duration_ns() - 2'000'000) <= 4);
}

TEST_CASE_FIXTURE(fake_rig, "a calibrated clock that is far from the queries' is not believed") {
  std::string name;
  SUBCASE("ahead") {
    name = "ahead";
    driver.calibration_offset_ns = 11'850'000'000;
  }
  SUBCASE("behind") {
    name = "behind";
    driver.calibration_offset_ns = -11'850'000'000;
  }
  start();
  for (int run = 0; run < 3; ++run) {
    const vulkan::batch_result batch = run_one(record(name, {20'000}));
    check_placed(batch, driver.executions.back());
  }
  check_one_message("disagree with the submit and completion times");
  CHECK(dump_trace().named(name).at(2)->args["clock"].string() == "estimated from submit and completion");
}

TEST_CASE_FIXTURE(fake_rig, "without calibration, a prompt batch narrows the error of one that waited") {
  driver.extensions.clear();
  driver.drift = 50e-6;
  start();
  const vulkan::batch_result prompt = run_one(record("prompt", {1000}));
  const vulkan::batch_result waited = run_one(record("waited", {1000}), detail::monotonic_ns() + 50'000'000);
  check_placed(prompt, driver.executions[0]);
  check_placed(waited, driver.executions[1]);
  const std::uint64_t allowed_drift_ns = (waited.begin_ticks - prompt.begin_ticks) / 10'000 + 1;
  CHECK(waited.clock_error_ns <= prompt.clock_error_ns + 2 * allowed_drift_ns);
}

TEST_CASE_FIXTURE(fake_rig, "without calibration, a counter that restarts with each submission still gives spans") {
  driver.extensions.clear();
  start();
  VkCommandBuffer commands = record("restart", {5000});
  for (int run = 0; run < 3; ++run) {
    driver.set_counter(1000, detail::monotonic_ns());
    const std::uint64_t before_ns = detail::monotonic_ns();
    const vulkan::batch_result batch = run_one(commands);
    CHECK(batch.duration_ns == 5000);
    CHECK(batch.begin_ns >= before_ns);
    CHECK(batch.begin_ns + 5000 <= detail::monotonic_ns());
  }
}

TEST_CASE_FIXTURE(fake_rig, "queued batches stay on one track, each after its submit and with an arrow from it") {
  driver.extensions.clear();
  start();
  VkCommandBuffer commands = record("queued", {2'000'000});
  for (int run = 0; run < 4; ++run) {
    submit({commands});
  }
  CHECK(finish().size() == 4);

  const trace written = dump_trace();
  int arrows = 0;
  for (const arrow& one : written.arrows) {
    if (one.to->name == "queued") {
      ++arrows;
      CHECK(one.from->name == "vkQueueSubmit");
      CHECK(one.from->begin_ns < one.to->begin_ns);
      CHECK(written.track_name(*one.to) == "fake queue 0");
    }
  }
  CHECK(arrows == 4);
}

TEST_CASE_FIXTURE(fake_rig, "a time domain that the device does not list is never asked for") {
  driver.time_domain = VK_TIME_DOMAIN_CLOCK_MONOTONIC_EXT;
  start();
  CHECK(run_one(record("no domain", {10})).duration_ns == 10);
  CHECK(contains(dump_trace().only("no domain").args["clock"].string(), "estimated"));
  check_one_message("does not list its own time domain");
}

TEST_CASE_FIXTURE(fake_rig, "timestamps in a tile-based GPU's render pass, and all on MoltenVK, are unverified") {
  const auto doubts = [&] {
    start();
    VkCommandBuffer commands = begin("doubts");
    VkCommandBuffer secondary = begin("secondary");
    { TICKLINE_VULKAN_SCOPE(*tracer, commands, "may draw"); }
    { TICKLINE_VULKAN_SCOPE(*tracer, secondary, "draws in a secondary"); }
    {
      TICKLINE_VULKAN_SCOPE(*tracer, commands, "holds a dispatch");
      dispatch(commands, "computes", 1);
    }
    tracer->set_render_pass(commands, false);
    {
      TICKLINE_VULKAN_SCOPE(*tracer, commands, "whole pass");
      tracer->set_render_pass(commands, true);
      { TICKLINE_VULKAN_SCOPE(*tracer, commands, "draws"); }
      tracer->execute(commands, 1, &secondary);
      tracer->set_render_pass(commands, false);
    }
    std::string letters;
    const vulkan::batch_result batch = run_one(commands);
    for (const auto& scope : batch.scopes) letters += scope.timing.empty() ? '-' : scope.timing.at(12);
    return letters;
  };
  CHECK(doubts() == "------");
  driver.vendor = 0x5143;
  CHECK(doubts() == "m---ii");
  CHECK(dump_trace().named("draws").back()->args["timing"].string() ==
        "unverified: in a render pass of a tile-based GPU");
  driver.extensions.push_back("VK_KHR_portability_subset");
  CHECK(doubts() == "MMMMMM");
}

}  // namespace tickline::test
