// Levels, boundaries, replay, queues and results, on the fake driver.
#include <thread>

#include "fake_rig.hpp"

namespace tickline::test {

TEST_CASE_FIXTURE(fake_rig, "each level records and submits only what it needs") {
  start();
  tracer->set_level(vulkan::level::off);
  VkCommandBuffer plain = record("levels", {10, 20});
  submit({plain});
  CHECK(fake_driver::commands_of(plain) == "ww");
  CHECK(driver.submitted_buffers == 1);
  CHECK(driver.live_objects == 0);
  CHECK(finish().empty());

  tracer->set_level(vulkan::level::batch);
  CHECK(run_one(plain).duration_ns == 30);
  CHECK(fake_driver::commands_of(record("levels", {10, 20})) == "ww");

  tracer->set_level(vulkan::level::dispatch);
  VkCommandBuffer timed = record("levels", {10, 20});
  CHECK(run_one(timed).scopes.size() == 2);

  // The buffer still writes its timestamps, and the fake checks that they are still reset.
  tracer->set_level(vulkan::level::batch);
  CHECK(run_one(timed).scopes.empty());
  tracer->set_level(vulkan::level::off);
  submit({timed});
  CHECK(finish().empty());
  CHECK(tracer->lost_spans() == 0);
}

TEST_CASE_FIXTURE(fake_rig, "boundaries") {
  const auto check = [&](vulkan::boundaries boundaries, const char* commands, double second_ns) {
    start(keeping_results(boundaries));
    VkCommandBuffer buffer = record("boundaries", {100});
    fake_driver::work(buffer, 7);
    {
      TICKLINE_VULKAN_DISPATCH(*tracer, buffer, "second", {});
      fake_driver::work(buffer, 200);
    }
    {
      TICKLINE_VULKAN_SCOPE(*tracer, buffer, "may be in a render pass");
      fake_driver::work(buffer, 300);
    }
    CHECK(fake_driver::commands_of(buffer) == commands);
    const vulkan::batch_result batch = run_one(buffer);
    CHECK(batch.scopes.at(0).duration_ns == 100);
    CHECK(batch.scopes.at(1).duration_ns == second_ns);
    CHECK(batch.scopes.at(2).duration_ns == 300);
  };
  check(vulkan::boundaries::separate, "twtwtwttwt", 200);
  check(vulkan::boundaries::shared, "twtwwtwt", 207);
  check(vulkan::boundaries::isolated, "btwtbwbtwtbtwt", 200);
  CHECK(dump_trace().named("second").size() == 3);
}

TEST_CASE_FIXTURE(fake_rig, "a replay that has not run gives nothing, though its queries hold the last run's values") {
  start();
  VkCommandBuffer commands = record("stale", {100});
  const vulkan::batch_result first = run_one(commands);
  submit({commands});
  CHECK(tracer->take_results().empty());
  CHECK(finish().at(0).scopes.at(0).begin_ticks > first.end_ticks);
}

TEST_CASE_FIXTURE(fake_rig, "a buffer that is recorded again before collection keeps both sets of names") {
  start();
  VkCommandBuffer commands = record("old", {100});
  submit({commands});
  driver.run();
  submit({record("new", {1, 2}, commands)});
  const auto batches = finish();
  CHECK(names_of(batches.at(0)) == "old 0");
  CHECK(names_of(batches.at(1)) == "new 0 new 1");
}

TEST_CASE_FIXTURE(fake_rig, "a scope that is recorded again shows each change of its details") {
  start();
  VkCommandBuffer commands = driver.command_buffer();
  vulkan::dispatch work{{1, 1, 1}, {8, 1, 1}, {{vulkan::access::read, {2}, 8}}};
  const std::vector<std::function<void()>> changes{[] {},
                                                   [&] { work.groups[2] = 2; },
                                                   [&] { work.local_size[0] = 9; },
                                                   [&] { work.arguments[0].shape[1] = 3; },
                                                   [&] { work.arguments[0].access = vulkan::access::write; },
                                                   [&] { work.arguments[0].bytes = 4; }};
  for (const auto& change : changes) {
    change();
    { TICKLINE_VULKAN_DISPATCH(*tracer, begin("changes", commands), "changing", work); }
    run_one(commands);
  }
  std::string shown;
  const trace written = dump_trace();
  for (const span* one : written.named("changing")) {
    shown += one->args["groups"].string() + " " + one->args["local_size"].string() + " " +
             one->args["arguments"].string() + "; ";
  }
  CHECK(shown ==
        "1x1x1 8x1x1 read 2 8 B; 1x1x2 8x1x1 read 2 8 B; 1x1x2 9x1x1 read 2 8 B; 1x1x2 9x1x1 read 2x3 8 B; "
        "1x1x2 9x1x1 write 2x3 8 B; 1x1x2 9x1x1 write 2x3 4 B; ");
}

TEST_CASE_FIXTURE(fake_rig,
                  "a scope works for its own token, else for its first recorder's, else for its submitter's") {
  start();
  TICKLINE_INVOCATION(first, "first");
  VkCommandBuffer commands = record("billed", {10});
  TICKLINE_INVOCATION(second, "second");
  { TICKLINE_VULKAN_SCOPE(*tracer, commands, "billed by hand", first); }
  run_one(commands);
  run_one(commands);
  const trace written = dump_trace();
  CHECK(written.named("billed").at(0)->args["instance"].integer() == second);
  CHECK(written.named("billed 0").at(0)->args["instance"].integer() == first);
  CHECK(written.named("billed 0").at(1)->args["instance"].integer() == second);
  CHECK(written.named("billed by hand").at(1)->args["instance"].integer() == first);
}

TEST_CASE_FIXTURE(fake_rig, "the buffers of one submit are one batch, until one of them repeats") {
  start();
  VkCommandBuffer first = record("a", {100});
  VkCommandBuffer untraced = driver.command_buffer();
  fake_driver::work(untraced, 5);
  submit({first, untraced, record("b", {10}), first});
  const auto batches = finish();
  REQUIRE(batches.size() == 2);
  CHECK(names_of(batches[0]) == "a 0 b 0");
  CHECK(batches[0].duration_ns == 115);
  CHECK(batches[0].scopes[1].dispatch_index == 1U);
  CHECK(names_of(batches[1]) == "a 0");
}

TEST_CASE_FIXTURE(fake_rig, "two primary buffers in one submit can share a secondary") {
  start();
  VkCommandBuffer secondary = record("shared", {100});
  const std::vector primaries{begin("first"), begin("second")};
  for (VkCommandBuffer primary : primaries) {
    tracer->execute(primary, 1, &secondary);
  }
  submit(primaries);
  const auto batches = finish();
  CHECK(batches.at(1).scopes.at(0).begin_ticks >= batches.at(0).scopes.at(0).end_ticks);
}

TEST_CASE_FIXTURE(fake_rig, "an abandoned buffer and a stalled queue hold up nothing; each queue is a named track") {
  fake_driver other_driver;
  other_driver.name = "second device";
  other_driver.period_ns = 10;
  vulkan::tracer other(other_driver.info());
  start();
  tracer->name_queue(driver.queue(1), "async \"compute\"");
  record("abandoned", {1});
  submit({record("stalled", {1})}, 0);
  submit({record("running", {1})}, 1);
  VkCommandBuffer elsewhere = other_driver.command_buffer();
  other.begin(elsewhere, 0, "elsewhere");
  test::submit(other, other_driver.queue(), {elsewhere});
  other_driver.run();

  driver.run_queue(driver.queue(1));
  const trace early = dump_trace();
  CHECK(early.named("stalled").empty());
  CHECK(early.track_name(early.only("pending: stalled")) == "fake queue 0 pending");
  driver.run();
  const trace written = dump_trace();
  CHECK(written.track_name(written.only("stalled 0")) == "fake queue 0");
  CHECK(written.track_name(written.only("running 0")) == "async \"compute\"");
  CHECK(written.track_name(written.only("elsewhere")) == "second device queue 0");
  CHECK(written.named("abandoned 0").empty());
  CHECK(written.named("pending: stalled").empty());
}

TEST_CASE_FIXTURE(fake_rig, "cards of one model, and devices on one card, have tracks and clock notes of their own") {
  fake_driver twin;
  fake_driver other_model;
  other_model.name = "other";
  driver.cards =
      twin.cards = {other_model.info().physical_device, driver.info().physical_device, twin.info().physical_device};
  const auto run_alone = [](fake_driver& card, const char* batch) {
    vulkan::tracer own(card.info());
    VkCommandBuffer commands = card.command_buffer();
    own.begin(commands, 0, batch);
    test::submit(own, card.queue(), {commands});
    card.run();
  };
  run_alone(twin, "second card");
  run_alone(driver, "first card");
  start();
  run_alone(driver, "first card again");

  const trace written = dump_trace();
  CHECK(written.track_name(written.only("first card")) == "fake queue 0");
  CHECK(written.track_name(written.only("second card")) == "fake #2 queue 0");
  CHECK(written.track_name(written.only("first card again")) == "fake #3 queue 0");
  for (const char* key : {"fake queue 0 clock", "fake #2 queue 0 clock", "fake #3 queue 0 clock"}) {
    CHECK(written.other_data.contains(key));
  }
}

TEST_CASE_FIXTURE(fake_rig, "scopes that overlap on one queue keep their times, on a further track") {
  start();
  driver.tamper = [](std::uint32_t number, fake_driver::query& query) { query.value -= number == 3 ? 4000 : 0; };
  run_one(record("overlap", {10'000, 10'000, 10'000}));
  const trace written = dump_trace();
  CHECK(written.track_name(written.only("overlap 1")) == "fake queue 0 (overlap 1)");
  CHECK(std::abs(written.only("overlap 0").end_ns - written.only("overlap 1").begin_ns - 4000) < 100);
  CHECK(written.only("overlap 0").path() == "overlap/overlap 0");
  CHECK(written.only("overlap 2").path() == "overlap/overlap 2");
}

TEST_CASE_FIXTURE(fake_rig, "under multiview a timestamp takes a query a view, and the views' times add up") {
  start();
  VkCommandBuffer commands = begin("multiview");
  fake_driver::set_views(commands, 3);
  tracer->set_view_mask(commands, 0b1101);
  for (int draw = 0; draw < 30; ++draw) {  // past the end of a block of queries
    TICKLINE_VULKAN_SCOPE(*tracer, commands, "draw");
    fake_driver::work(commands, 100);
  }
  fake_driver::set_views(commands, 1);
  CHECK(run_one(commands).scopes.at(29).duration_ns == 100);

  // A driver that times each view apart: the first draw's second view takes 40 ns more.
  std::uint64_t origin = 0;
  driver.tamper = [&](std::uint32_t number, fake_driver::query& query) {
    origin = number == 0 ? query.value : origin;
    query.value = number == 2 || number == 5 ? origin + (number == 2 ? 100 : 140) : query.value;
  };
  CHECK(run_one(commands).scopes.at(0).duration_ns == 140);

  // A driver that writes each view's timestamp a moment after the last view's.
  driver.tamper = [&](std::uint32_t, fake_driver::query& query) {
    origin = query.value = query.value != 0 ? query.value : origin + 1;
  };
  CHECK(run_one(commands).scopes.at(0).duration_ns == 102);
}

TEST_CASE_FIXTURE(fake_rig, "a dispatch's details and throughput reach the program, the trace and the report") {
  start();
  const vulkan::dispatch work{
      {4, 2, 1}, {64, 1, 1}, {{vulkan::access::read, {10, 25}, 1000}, {vulkan::access::read_write, {}, 500}}, 6000};
  const std::string name = "mat\"mul\n";
  std::vector<vulkan::batch_result> batches;
  for (const std::uint64_t duration_ns : {4000U, 500U, 1000U}) {
    VkCommandBuffer commands = record("details", {7});
    {
      TICKLINE_VULKAN_SCOPE(*tracer, commands, "layer");
      TICKLINE_VULKAN_DISPATCH(*tracer, commands, name, work);
      fake_driver::work(commands, duration_ns);
    }
    fake_driver::work(commands, 993);
    batches.push_back(run_one(commands));
  }
  const vulkan::scope_result& scope = batches[2].scopes.at(2);
  CHECK(names_of(batches[2]) == "details 0 layer >" + name);
  CHECK(!batches[2].scopes[1].dispatch_index);
  CHECK(scope.dispatch_index == 1U);
  CHECK(scope.work.arguments.at(0).shape[1] == 25);
  CHECK(scope.gb_per_second == 2);
  CHECK(scope.gflop_per_second == 6);

  const trace written = dump_trace();
  const span& last = *written.named(name).at(2);
  CHECK(last.category == "gpu");
  CHECK(last.path() == "details/layer/" + name);
  CHECK(last.args["groups"].string() == "4x2x1");
  CHECK(last.args["local_size"].string() == "64x1x1");
  CHECK(last.args["arguments"].string() == "read 10x25 1000 B, read_write 500 B");
  CHECK(last.args["gb_per_second"].number() == 2);

  REQUIRE(static_cast<bool>(vulkan::write_report(folder() / "report.json", batches, {8, 60})));
  const json report = parse_json(read_file(folder() / "report.json"));
  REQUIRE(report["batches"].items.size() == 1);
  CHECK(report["batches"].items[0]["time_us"]["median"].number() == 2);
  REQUIRE(report["shaders"].items.size() == 2);
  const json& shader = report["shaders"].items[1];
  CHECK(shader["name"].string() == name);
  CHECK(shader["runs"].integer() == 3);
  CHECK(shader["time_us"]["min"].number() == 0.5);
  CHECK(shader["time_us"]["max"].number() == 4);
  CHECK(shader["arguments"].items.at(0)["shape"].items.at(1).integer() == 25);
  CHECK(shader["gb_per_second"].number() == 2);
  CHECK(shader["share_of_peak_bandwidth"].number() == 0.25);
  CHECK(shader["share_of_peak_compute"].number() == doctest::Approx(0.1));
  CHECK(!report["shaders"].items[0].contains("gb_per_second"));

  const result refused = vulkan::write_report(folder() / "missing/report.json", batches);
  CHECK(!refused);
  CHECK(contains(refused.message(), "missing/report.json"));
}

TEST_CASE_FIXTURE(fake_rig, "a long name and many arguments are cut in the trace, and whole in the results") {
  start();
  vulkan::dispatch work{{1, 1, 1}, {1, 1, 1}, {300, {vulkan::access::read_write, {}, UINT64_MAX}}};
  for (vulkan::argument& argument : work.arguments) argument.shape.fill(INT64_MIN);
  VkCommandBuffer commands = begin("long");
  for (const std::size_t length : {256U, 5000U}) {
    TICKLINE_VULKAN_DISPATCH(*tracer, commands, std::string(length, 'n'), work);
  }
  const vulkan::batch_result batch = run_one(commands);
  CHECK(batch.scopes.at(1).name.size() == 5000);
  CHECK(batch.scopes.at(1).work.arguments.size() == 300);
  const trace written = dump_trace();
  const std::vector<const span*> spans = written.children(written.only("long"));
  REQUIRE(spans.size() == 2);
  for (const span* one : spans) CHECK(contains(one->args["arguments"].string(), "\xE2\x80\xA6"));
}

TEST_CASE_FIXTURE(fake_rig, "the driver's pipeline statistics become arguments, only if the feature is enabled") {
  const PFN_vkGetPipelineExecutablePropertiesKHR executables = [](auto, auto, auto* count, auto) {
    *count = 1;
    return VK_SUCCESS;
  };
  const PFN_vkGetPipelineExecutableStatisticsKHR statistics = [](auto, auto, auto* count, auto* items) {
    *count = 1;
    if (items != nullptr) {
      std::string("Register Count").copy(items->name, 20);
      items->format = VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_UINT64_KHR;
      items->value.u64 = 40;
    }
    return VK_SUCCESS;
  };
  driver.more_functions = {{"vkGetPipelineExecutablePropertiesKHR", reinterpret_cast<PFN_vkVoidFunction>(executables)},
                           {"vkGetPipelineExecutableStatisticsKHR", reinterpret_cast<PFN_vkVoidFunction>(statistics)}};
  start();
  CHECK(vulkan::statistics(tracer->describe(VK_NULL_HANDLE)).empty());

  const VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR enabled{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR, nullptr, VK_TRUE};
  driver.features = &enabled;
  start();
  vulkan::dispatch work;
  work.pipeline = tracer->describe(VK_NULL_HANDLE);
  CHECK(vulkan::statistics(work.pipeline).at(0).second == 40);
  VkCommandBuffer commands = begin("statistics");
  { TICKLINE_VULKAN_DISPATCH(*tracer, commands, "registers", work); }
  run_one(commands);
  CHECK(dump_trace().only("registers").args["Register Count"].integer() == 40);
}

TEST_CASE_FIXTURE(fake_rig, "only the newest batches are kept for the program") {
  vulkan::options options;
  options.kept_batches = 2;
  start(options);
  VkCommandBuffer commands = record("kept", {1});
  for (int run = 0; run < 5; ++run) {
    submit({commands});
  }
  const auto batches = finish();
  REQUIRE(batches.size() == 2);
  CHECK(batches[0].submission == 3);
  CHECK(tracer->take_results().empty());
}

TEST_CASE_FIXTURE(fake_rig, "threads record, submit and collect at once") {
  start();
  driver.runs_when_polled = true;
  const auto work = [&](std::uint32_t queue) {
    for (int run = 0; run < 50; ++run) {
      VkCommandBuffer commands = record("threads", std::vector<std::uint64_t>(40, 10));
      submit({commands}, queue);
      tracer->collect();
      tracer->forget(commands);
    }
  };
  std::thread other(work, 1);
  work(0);
  other.join();
  const auto batches = finish();
  CHECK(batches.size() == 100);
  CHECK(std::all_of(batches.begin(), batches.end(), [](auto& batch) { return batch.scopes.size() == 40; }));
}

TEST_CASE_FIXTURE(fake_rig, "100,000 scopes in one submission") {
  start();
  set_enabled(false);  // so that later dumps stay small
  const vulkan::batch_result batch = run_one(record("many", std::vector<std::uint64_t>(100'000, 10)));
  set_enabled(true);
  REQUIRE(batch.scopes.size() == 100'000);
  CHECK(std::all_of(batch.scopes.begin(), batch.scopes.end(), [](auto& scope) { return scope.duration_ns == 10; }));
  CHECK(batch.scopes.back().name == "many 99999");
  CHECK(batch.scopes.back().end_ticks == batch.end_ticks);
}

}  // namespace tickline::test
