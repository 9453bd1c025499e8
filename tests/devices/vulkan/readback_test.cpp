// Where a batch's timestamps go, and who resets and reads them. The fake fails a test on any misuse of a query.
#include "fake_rig.hpp"

namespace tickline::test {
namespace {

struct readback_rig : loss_rig {
  readback_rig() { driver.features = &host_reset; }

  VkCommandBuffer record_primary(const std::string& name, std::uint64_t duration_ns, std::uint32_t usage = 0) {
    VkCommandBuffer commands = driver.command_buffer();
    tracer->begin_primary(commands, 0, usage, name);
    dispatch(commands, name + " work", duration_ns);
    tracer->end(commands);
    return commands;
  }

  VkPhysicalDeviceHostQueryResetFeatures host_reset{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_HOST_QUERY_RESET_FEATURES,
                                                    nullptr, VK_TRUE};
};

}  // namespace

TEST_CASE_FIXTURE(readback_rig, "primary buffers hold their batch's timestamps, and nothing is added to the submit") {
  start(keeping_results(vulkan::boundaries::shared));
  VkCommandBuffer first = record_primary("first primary", 100);
  CHECK(fake_driver::commands_of(first) == "twtt");
  submit({first, record_primary("second primary", 20)});
  const vulkan::batch_result batch = finish().at(0);
  CHECK(driver.submitted_buffers == 2);
  CHECK(batch.duration_ns == 120);
  CHECK(batch.scopes.at(1).duration_ns == 20);
  CHECK(driver.live_objects == 2);  // a query pool and a fence
}

TEST_CASE_FIXTURE(readback_rig, "a buffer that is not the tracer's, at either end, is still within its batch") {
  start();
  VkCommandBuffer unknown = driver.command_buffer();
  fake_driver::work(unknown, 7);
  VkCommandBuffer primary = record_primary("beside an unknown one", 100);
  for (const auto& buffers : {std::vector{unknown, primary}, {primary, unknown}}) {
    submit(buffers);
    CHECK(finish().at(0).duration_ns == 107);
  }
}

TEST_CASE_FIXTURE(readback_rig, "a run that is not collected yet keeps its results when its buffer runs again") {
  start();
  VkCommandBuffer primary = record_primary("run again", 100);
  std::vector<VkCommandBuffer> second_run{primary};
  SUBCASE("reset by the host") {}
  SUBCASE("reset by the device") { second_run.push_back(record("copied", {5})); }
  submit({primary});
  driver.run();
  submit(second_run);
  const auto batches = finish();
  REQUIRE(batches.size() == 2);
  CHECK(batches[0].scopes.at(0).end_ticks < batches[1].scopes.at(0).begin_ticks);
  CHECK(tracer->lost_spans() == 0);
}

TEST_CASE_FIXTURE(readback_rig, "replays in flight, and a device without hostQueryReset, have their results copied") {
  std::uint32_t usage = 0;
  SUBCASE("simultaneous use") { usage = VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT; }
  SUBCASE("no feature") { host_reset.hostQueryReset = VK_FALSE; }
  start();
  VkCommandBuffer primary = record_primary("copied replay", 100, usage);
  CHECK(fake_driver::commands_of(primary) == "twt");
  for (int run = 0; run < 3; ++run) submit({primary});
  const auto batches = finish();
  REQUIRE(batches.size() == 3);
  CHECK(batches[1].scopes.at(0).end_ticks < batches[2].scopes.at(0).end_ticks);
  CHECK(driver.submitted_buffers == 9);
}

TEST_CASE_FIXTURE(readback_rig, "a primary buffer's queries are reset at level off too") {
  start();
  VkCommandBuffer primary = record_primary("switched off", 10);
  tracer->set_level(vulkan::level::off);
  for (int run = 0; run < 2; ++run) {
    submit({primary});
    CHECK(finish().empty());
  }
  CHECK(driver.submitted_buffers == 2);
  CHECK(fake_driver::commands_of(record_primary("recorded while off", 10)) == "w");
}

TEST_CASE_FIXTURE(readback_rig, "a gap is the tracer's where its own buffers ran, and else the driver's") {
  start();
  const auto cause_after = [&](const std::string& name, VkCommandBuffer first, VkCommandBuffer second) {
    submit({first});
    submit({second});
    driver.tamper = [seen = 0](std::uint32_t number, fake_driver::query& query) mutable {
      seen += number == 0 ? 1 : 0;
      query.value -= seen == 1 && number != 0 ? 19'000'000 : 0;
    };
    finish();
    return dump_trace().only(name).args["idle_cause"].string();
  };
  tracer->set_level(vulkan::level::batch);
  VkCommandBuffer first = record_primary("long primary", 20'000'000);
  CHECK(cause_after("next primary", first, record_primary("next primary", 10)) == "driver");
  first = record("long wrapped", {20'000'000});
  CHECK(cause_after("next wrapped", first, record("next wrapped", {10})) == "tracer");
}

}  // namespace tickline::test
