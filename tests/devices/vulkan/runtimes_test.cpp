// The ways in which real runtimes record, on the fake driver: across buffers, without guards, and on several queues.
#include <thread>

#include "fake_rig.hpp"

namespace tickline::test {
namespace {

struct runtime_rig : fake_rig {
  void use_transfer_queue() {
    static const VkPhysicalDeviceHostQueryResetFeatures reset{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_HOST_QUERY_RESET_FEATURES, nullptr, VK_TRUE};
    driver.families[0].queueFlags = VK_QUEUE_TRANSFER_BIT;
    driver.features = &reset;
  }

  VkCommandBuffer record_copy(const std::string& name) {
    VkCommandBuffer commands = begin("copies");
    TICKLINE_VULKAN_SCOPE(*tracer, commands, name, vulkan::copied_bytes{8000}, "tensor", "weights");
    fake_driver::work(commands, 2000);
    return commands;
  }
};

// "NAME:PART=NS" for each scope.
std::string times_of(const vulkan::batch_result& batch) {
  std::string times;
  for (const vulkan::scope_result& scope : batch.scopes) {
    times += (times.empty() ? "" : " ") + std::string(scope.depth, '>') + scope.name +
             (scope.part != 1 ? ":" + std::to_string(scope.part) : "") + "=" +
             std::to_string(static_cast<long>(scope.duration_ns));
  }
  return times;
}

void check_layer(fake_rig& rig, vulkan::boundaries boundaries, bool guarded, bool ends) {
  CAPTURE(boundaries);
  CAPTURE(guarded);
  CAPTURE(ends);
  rig.start(keeping_results(boundaries));
  VkCommandBuffer commands = rig.begin("graph");
  std::optional<vulkan::scope> guard;
  if (guarded) guard.emplace(*rig.tracer, commands, "layer", "index", 7);
  if (!guarded) rig.tracer->begin_scope(commands, "layer", "index", 7);
  for (const std::uint64_t duration_ns : {500U, 30'000U}) {
    rig.dispatch(commands, "op", duration_ns);
    if (ends) rig.tracer->end(commands);
    rig.submit({commands});
    commands = rig.begin("graph");
  }
  rig.dispatch(commands, "op", 6500);
  guard.reset();
  if (!guarded) rig.tracer->end_scope(commands);
  rig.dispatch(commands, "next", 9);
  rig.submit({commands});
  const auto batches = rig.finish();
  REQUIRE(batches.size() == 3);
  CHECK(times_of(batches[0]) == "layer=500 >op=500");
  CHECK(times_of(batches[1]) == "layer:2=30000 >op=30000");
  CHECK(times_of(batches[2]) == "layer:3=6500 >op=6500 next=9");
  CHECK(rig.tracer->lost_spans() == 0);
}

}  // namespace

TEST_CASE_FIXTURE(runtime_rig, "a scope that is open across submits carries on, and holds all its dispatches") {
  for (const auto boundaries : {vulkan::boundaries::separate, vulkan::boundaries::shared}) {
    for (const bool guarded : {true, false}) {
      for (const bool ends : {true, false}) {
        check_layer(*this, boundaries, guarded, ends);
      }
    }
  }
  const trace written = dump_trace();
  const span& last = *written.named("op").back()->parent;
  CHECK(last.path() == "graph/layer");
  CHECK(last.args["part"].integer() == 3);
  CHECK(last.args["index"].integer() == 7);
}

TEST_CASE_FIXTURE(runtime_rig, "a scope carries on only on its own thread and queue family, and until it ends") {
  driver.families.push_back(driver.families[0]);
  start();
  VkCommandBuffer early = begin("begun early");
  VkCommandBuffer first = begin("first");
  VkCommandBuffer other_thread = driver.command_buffer();
  VkCommandBuffer other_family = driver.command_buffer(1);
  tracer->begin_scope(first, "outer");
  {
    TICKLINE_VULKAN_SCOPE(*tracer, first, "ends while waiting");
    TICKLINE_VULKAN_DISPATCH(*tracer, first, "one dispatch", {});
    tracer->end(first);
    std::thread([&] { begin("other thread", other_thread); }).join();
    tracer->begin(other_family, 1);
  }
  CHECK(fake_driver::commands_of(other_thread) + fake_driver::commands_of(other_family) == "");
  dispatch(early, "inner", 5);
  tracer->end(early);
  tracer->end_scope(early);
  CHECK(times_of(run_one(early)) == "outer:2=5 >inner=5");
  CHECK(times_of(run_one(record("later", {1}))) == "later 0=1");
}

TEST_CASE_FIXTURE(runtime_rig, "threads carry their own scopes on at once") {
  start();
  driver.runs_when_polled = true;
  const auto run_layers = [&](std::uint32_t queue) {
    const std::string name = "thread " + std::to_string(queue);
    VkCommandBuffer commands = begin(name);
    for (int layer = 0; layer < 50; ++layer) {
      TICKLINE_VULKAN_SCOPE(*tracer, commands, name);
      tracer->end(commands);
      submit({commands}, queue);
      commands = begin(name);
    }
    submit({commands}, queue);
  };
  std::thread other(run_layers, 1);
  run_layers(0);
  other.join();
  std::size_t parts = 0;
  for (const vulkan::batch_result& batch : finish()) {
    for (const vulkan::scope_result& scope : batch.scopes)
      parts += scope.name == batch.name && scope.depth == 0 ? 1 : 0;
  }
  CHECK(parts == 200);
  CHECK(tracer->lost_spans() == 0);
}

TEST_CASE_FIXTURE(runtime_rig, "a thread waits for another that is sealing the same secondary buffer") {
  detail::gpu::device owner(driver.info(), {});
  detail::gpu::recordings all(owner);
  detail::gpu::command_recording& secondary = all.begin(driver.command_buffer(), 0, "");
  secondary.finishing = true;
  std::thread first([&] {
    secondary.lean_on_batch();
    secondary.seal();
  });
  all.finish(secondary, false);
  CHECK(secondary.last_timestamp().exists());
  first.join();
}

TEST_CASE_FIXTURE(runtime_rig, "an abandoned buffer takes its open scopes along") {
  start();
  VkCommandBuffer commands = begin("abandoned");
  tracer->begin_scope(commands, "carried");
  tracer->end(commands);
  tracer->begin_scope(begin("abandoned", commands), "failed");
  CHECK(times_of(run_one(record("retried", {1}, commands))) == "retried 0=1");
}

TEST_CASE_FIXTURE(runtime_rig, "begin_scope and end_scope stay paired when the level changes between them") {
  start();
  VkCommandBuffer commands = begin("levels");
  tracer->begin_scope(commands, "timed", {{2, 1, 1}});
  tracer->set_level(vulkan::level::off);
  tracer->begin_scope(commands, "untimed");
  tracer->set_level(vulkan::level::dispatch);
  tracer->end_scope(commands);
  fake_driver::work(commands, 10);
  tracer->end_scope(commands);
  const vulkan::batch_result batch = run_one(commands);
  CHECK(times_of(batch) == "timed=10");
  CHECK(batch.scopes.at(0).work.groups[0] == 2);
}

TEST_CASE_FIXTURE(runtime_rig, "shared boundaries stay shared across plain scopes and secondary buffers") {
  start(keeping_results(vulkan::boundaries::shared));
  VkCommandBuffer commands = begin("layers");
  for (int layer = 0; layer < 25; ++layer) {
    TICKLINE_VULKAN_SCOPE(*tracer, commands, "block");
    for (int op = 0; op < 5; ++op) dispatch(commands, "step", 10);
  }
  const std::string letters = fake_driver::commands_of(commands);
  CHECK(std::count(letters.begin(), letters.end(), 't') == 126);
  VkCommandBuffer secondary = record("secondary", {10});
  tracer->execute(commands, 1, &secondary);
  fake_driver::work(commands, 3);
  dispatch(commands, "step", 7);

  const vulkan::batch_result batch = run_one(commands);
  REQUIRE(batch.scopes.size() == 152);
  std::uint64_t ticks = batch.begin_ticks;
  for (const vulkan::scope_result& scope : batch.scopes) {
    CHECK(scope.begin_ticks == ticks);
    CHECK(scope.duration_ns == (scope.dispatch_index ? 10 : 50));
    if (scope.dispatch_index) ticks = scope.end_ticks;
  }
}

TEST_CASE_FIXTURE(runtime_rig, "empty braces are a token for a scope, and a dispatch for a dispatch") {
  start();
  VkCommandBuffer commands = begin("braces");
  { TICKLINE_VULKAN_SCOPE(*tracer, commands, "plain", {}); }
  { TICKLINE_VULKAN_DISPATCH(*tracer, commands, "dispatch", {}); }
  const vulkan::batch_result batch = run_one(commands);
  CHECK(!batch.scopes.at(0).dispatch_index);
  CHECK(batch.scopes.at(1).dispatch_index == 0U);
}

TEST_CASE_FIXTURE(runtime_rig, "pairs reach the trace and the results, and keep a report's rows apart") {
  start();
  VkCommandBuffer commands = driver.command_buffer();
  std::vector<vulkan::batch_result> batches;
  for (const int m : {1, 512, 1}) {
    const std::int64_t shape[4] = {m, 4096, 1, -1};
    begin("pairs", commands);
    {
      TICKLINE_VULKAN_SCOPE(*tracer, commands, "paired layer", std::uint64_t{99}, std::string("run-time key"), 0.5);
      TICKLINE_VULKAN_DISPATCH(*tracer, commands, "paired", {{4, 1, 1}}, "m", m, "type", "q4\"0", "shape", shape);
    }
    batches.push_back(run_one(commands));
  }
  using pairs = std::vector<std::pair<std::string, std::string>>;
  CHECK(batches[1].scopes.at(1).pairs == pairs{{"m", "512"}, {"type", "q4\"0"}, {"shape", "[512, 4096, 1, -1]"}});

  const trace written = dump_trace();
  const span& second = *written.named("paired").at(1);
  CHECK(second.args["m"].integer() == 512);
  CHECK(second.args["type"].string() == "q4\"0");
  CHECK(second.args["shape"].items.at(3).integer() == -1);
  CHECK(second.args["groups"].string() == "4x1x1");
  CHECK(second.parent->args["run-time key"].number() == 0.5);
  CHECK(second.parent->args["instance"].integer() == 99);

  REQUIRE(static_cast<bool>(vulkan::write_report(folder() / "report.json", batches)));
  const json report = parse_json(read_file(folder() / "report.json"));
  CHECK(report["shaders"].items.at(0)["runs"].integer() == 2);
  CHECK(report["shaders"].items.at(1)["pairs"]["m"].string() == "512");
}

TEST_CASE_FIXTURE(runtime_rig, "a scope's place keeps nothing of the scope that was recorded there before") {
  start();
  VkCommandBuffer commands = driver.command_buffer();
  const vulkan::dispatch work{{3, 1, 1}, {}, {{vulkan::access::read, {}, 64}}};
  const auto run = [&](const auto&... details) {
    {
      TICKLINE_VULKAN_SCOPE(*tracer, begin("places", commands), "same place", details...);
      fake_driver::work(commands, 8);
    }
    return run_one(commands).scopes.at(0).gb_per_second;
  };
  CHECK(run(work, "key", 1) == 8);
  CHECK(run(vulkan::copied_bytes{16}) == 2);
  CHECK(run(vulkan::dispatch{}) == 0);
  CHECK(run(work) == 8);
  CHECK(run() == 0);
  std::string keys;
  const trace written = dump_trace();
  for (const span* one : written.named("same place")) {
    for (const char* key : {"groups", "key", "bytes", "dispatch_index"}) keys += one->args.contains(key) ? key[0] : '-';
    keys += ' ';
  }
  CHECK(keys == "gk-d --b- ---d g--d ---- ");
}

TEST_CASE_FIXTURE(runtime_rig, "a long name, description and pairs together are cut, and the span is kept") {
  start();
  const vulkan::dispatch work{{1, 1, 1}, {}, {300, {vulkan::access::read, {}, 4}}};
  const std::string words(1000, 'w');
  VkCommandBuffer commands = begin("crowded");
  { TICKLINE_VULKAN_DISPATCH(*tracer, commands, words, work, "a", words, "b", words, "c", words, "d", 1); }
  CHECK(run_one(commands).scopes.at(0).pairs.size() == 4);
  const trace written = dump_trace();
  const span& kept = *written.children(written.only("crowded")).at(0);
  CHECK(kept.args["b"].string() == words);
  CHECK(kept.args.contains("arguments_cut"));
}

TEST_CASE_FIXTURE(runtime_rig, "a copy shows its throughput, with device times on a transfer queue too") {
  std::uint32_t second_queue = 0;
  SUBCASE("a compute queue") {}
  SUBCASE("two transfer queues") {
    use_transfer_queue();
    second_queue = 1;
  }
  SUBCASE("a transfer queue") { use_transfer_queue(); }
  start();
  VkCommandBuffer commands = record_copy("upload");
  submit({commands});
  driver.run();
  submit({commands}, second_queue);  // before the first run is collected
  const auto batches = finish();
  REQUIRE(batches.size() == 2);
  for (const vulkan::batch_result& batch : batches) {
    CHECK(!batch.host_timed);
    CHECK(times_of(batch) == "upload=2000");
    CHECK(batch.scopes.at(0).copied_bytes == 8000U);
    CHECK(!batch.scopes.at(0).dispatch_index);
  }
  const trace written = dump_trace();
  CHECK(written.named("upload").back()->args["bytes"].integer() == 8000);
  CHECK(written.named("upload").back()->args["gb_per_second"].number() == 4);
  REQUIRE(static_cast<bool>(vulkan::write_report(folder() / "report.json", batches)));
  CHECK(parse_json(read_file(folder() / "report.json"))["copies"].items.at(0)["gb_per_second"].number() == 4);
}

TEST_CASE_FIXTURE(runtime_rig, "a freed secondary buffer's results are saved before its queries are used again") {
  use_transfer_queue();
  start();
  VkCommandBuffer secondary = record_copy("freed");
  VkCommandBuffer primary = begin("holds it");
  tracer->execute(primary, 1, &secondary);
  submit({primary});
  driver.run();
  tracer->forget(secondary);
  submit({record("takes its queries", {10})});
  CHECK(times_of(finish().at(0)) == "freed=2000");
}

TEST_CASE_FIXTURE(runtime_rig, "a transfer queue can't time a buffer that is pending twice") {
  use_transfer_queue();
  driver.allows_misuse = true;
  start();
  VkCommandBuffer commands = record_copy("twice");
  submit({commands});
  submit({commands});
  const auto batches = finish();
  CHECK(times_of(batches.at(0)) + "; " + times_of(batches.at(1)) == "; twice=2000");
  CHECK(tracer->lost_spans() == 1);
  check_one_message("is pending twice");
}

TEST_CASE_FIXTURE(runtime_rig, "a batch names the semaphores that it waited for, and why its queue was idle") {
  start();
  tracer->name_queue(driver.queue(1), "uploads");
  const auto semaphore = reinterpret_cast<VkSemaphore>(0xABC);
  const auto submit_with = [&](const char* name, std::uint32_t queue, std::uint32_t waits) {
    VkCommandBuffer commands = record(name, {10});
    const std::uint64_t value = 5;
    const VkPipelineStageFlags stage = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    const VkTimelineSemaphoreSubmitInfo values{
        VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO, nullptr, waits, &value, 1 - waits, &value};
    const VkSubmitInfo info{
        VK_STRUCTURE_TYPE_SUBMIT_INFO, &values, waits, &semaphore, &stage, 1, &commands, 1 - waits, &semaphore};
    CHECK(tracer->submit(driver.queue(queue), 1, &info) == VK_SUCCESS);
  };
  submit({record("first of queue", {10})});
  submit_with("awaiting", 0, 1);
  submit_with("signalling", 1, 0);
  finish();
  std::this_thread::sleep_for(std::chrono::milliseconds(2));
  run_one(record("submitted late", {10}));
  submit({driver.command_buffer()});
  run_one(record("after untraced work", {10}));
  run_one(record("before the wait", {10}));
  submit_with("held back", 0, 1);
  finish(detail::monotonic_ns() + 200'000'000);

  const trace written = dump_trace();
  CHECK(written.only("awaiting").args["waited_for"].string() == "semaphore 0xabc value 5 from uploads");
  CHECK(!written.only("signalling").args.contains("waited_for"));
  CHECK(!written.only("first of queue").args.contains("idle_ns"));
  CHECK(!written.only("after untraced work").args.contains("idle_ns"));
  CHECK(written.only("submitted late").args["idle_cause"].string() == "host");
  const span& held = written.only("held back");
  CHECK(held.args["idle_cause"].string() == "semaphore");
  CHECK(std::abs(held.args["idle_ns"].integer() - (held.begin_ns - written.only("before the wait").end_ns)) < 100);
}

TEST_CASE_FIXTURE(runtime_rig, "semaphores count on queues that have run no buffer yet") {
  start();
  tracer->name_queue(driver.queue(1), "relay");
  const auto semaphore = reinterpret_cast<VkSemaphore>(0xABC);
  const VkPipelineStageFlags stage = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
  for (const std::uint32_t waits : {0U, 1U}) {
    const VkSubmitInfo info{
        VK_STRUCTURE_TYPE_SUBMIT_INFO, nullptr, waits, &semaphore, &stage, 0, nullptr, 1 - waits, &semaphore};
    CHECK(tracer->submit(driver.queue(1 - waits), 1, &info) == VK_SUCCESS);
  }
  run_one(record("first after a wait", {10}));
  CHECK(dump_trace().only("first after a wait").args["waited_for"].string() == "semaphore 0xabc from relay");
}

}  // namespace tickline::test
