// Each fault gives one message and a counted loss, and the program's work still runs.
#include <cstdlib>
#include <new>

#include "fake_rig.hpp"

namespace {

thread_local long allocations = 0;
thread_local long failing_allocation = -1;

}  // namespace

void* operator new(std::size_t bytes) {
  if (tickline::test::fake_driver::depth == 0 && allocations++ == failing_allocation) {
    throw std::bad_alloc();
  }
  return std::malloc(bytes);
}
void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept { return std::malloc(bytes); }
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }

namespace tickline::test {
namespace {

struct fault_rig : loss_rig {
  // Allocates nothing itself.
  void record_and_run(VkCommandBuffer commands, const vulkan::dispatch& work) {
    fake_driver::clear(commands);
    tracer->begin(commands, 0, "a batch name too long for a short string");
    for (int index = 0; index < 70; ++index) {
      TICKLINE_VULKAN_DISPATCH(*tracer, commands, "a scope name too long for a short string", work, "index", index);
      fake_driver::work(commands, 10);
    }
    const VkSubmitInfo info{VK_STRUCTURE_TYPE_SUBMIT_INFO, nullptr, 0, nullptr, nullptr, 1, &commands, 0, nullptr};
    submitted = tracer->submit(driver.queue(), 1, &info);
    driver.run();
    tracer->collect();
  }

  VkResult submitted = VK_SUCCESS;
};

}  // namespace

TEST_CASE_FIXTURE(fault_rig, "a queue without usable timestamps is timed from the host") {
  std::string cause;
  SUBCASE("no valid bits") {
    driver.families[0].timestampValidBits = 0;
    cause = "can't write them";
  }
  SUBCASE("a transfer queue, which can't reset queries") {
    driver.families[0].queueFlags = VK_QUEUE_TRANSFER_BIT;
    cause = "hostQueryReset feature is not enabled";
  }
  SUBCASE("a period of 0") {
    driver.period_ns = 0;
    driver.extensions.clear();
    cause = "period is 0";
  }
  start();
  VkCommandBuffer commands = record("host timed", {50'000, 50'000});
  CHECK(fake_driver::commands_of(commands) == "ww");
  run_one(commands);
  const vulkan::batch_result batch = run_one(commands);
  CHECK(batch.host_timed);
  CHECK(batch.duration_ns >= 100'000);
  CHECK(contains(dump_trace().named("host timed").back()->args["clock"].string(), "host"));
  check_loss(4, cause);
}

TEST_CASE_FIXTURE(fault_rig, "nonsense in a scope's timestamps loses that scope alone") {
  std::int64_t change = 0;
  SUBCASE("zero") {}
  SUBCASE("an end before its begin") { change = -150; }
  SUBCASE("a value from an earlier run") { change = -1'000'000; }
  SUBCASE("a value beyond the batch") { change = 1'000'000; }
  driver.tamper = [&](std::uint32_t number, fake_driver::query& query) {
    if (number == 4) {
      query.value = change == 0 ? 0 : query.value + static_cast<std::uint64_t>(change);
    }
  };
  start();
  CHECK(names_of(run_one(record("odd", {100, 100, 100}))) == "odd 0 odd 2");
  check_loss(1, "impossible timestamps for \"odd 1\"");
}

TEST_CASE_FIXTURE(fault_rig, "nonsense in a batch's timestamps loses that batch alone") {
  SUBCASE("all zero") {
    driver.tamper = [](std::uint32_t, fake_driver::query& query) { query.value = 0; };
  }
  SUBCASE("backwards") {
    driver.tamper = [](std::uint32_t number, fake_driver::query& query) { query.value -= number * 1000ULL; };
  }
  SUBCASE("longer than the host waited") {
    driver.tamper = [](std::uint32_t number, fake_driver::query& query) { query.value += number * 1'000'000'000'000; };
  }
  start();
  VkCommandBuffer commands = record("bad batch", {100});
  submit({commands});
  CHECK(finish().empty());
  driver.tamper = nullptr;
  CHECK(run_one(commands).duration_ns == 100);
  check_loss(2, "impossible timestamps for \"bad batch\"");
}

TEST_CASE_FIXTURE(fault_rig, "past the cap on queries scopes are dropped, until a buffer gives its queries back") {
  vulkan::options options = keeping_results();
  options.max_queries = 101;
  start(options);
  VkCommandBuffer commands = record("capped", std::vector<std::uint64_t>(60, 10));
  CHECK(run_one(commands).scopes.size() == 50);
  tracer->forget(commands);
  CHECK(run_one(record("room again", std::vector<std::uint64_t>(50, 10))).scopes.size() == 50);
  check_loss(10, "max_queries");
}

TEST_CASE_FIXTURE(fault_rig, "past the cap on result memory batches are dropped, until some are collected") {
  vulkan::options options = keeping_results();
  options.max_result_mb = 1;
  start(options);
  VkCommandBuffer commands = record("backlog", {10});
  for (int run = 0; run < 20; ++run) {
    submit({commands});
  }
  CHECK(finish().size() == 16);
  set_enabled(false);  // so that later dumps stay small
  CHECK(run_one(record("larger", std::vector<std::uint64_t>(2100, 1))).scopes.size() == 2100);
  set_enabled(true);
  check_loss(8, "max_result_mb");
}

TEST_CASE_FIXTURE(fault_rig, "however much memory is allowed, 1,024 batches in flight are the limit") {
  vulkan::options options = keeping_results();
  options.max_result_mb = 1024;
  start(options);
  VkCommandBuffer commands = record("deep", {});
  set_enabled(false);  // so that later dumps stay small
  for (int run = 0; run < 1025; ++run) submit({commands});
  set_enabled(true);
  driver.run();
  check_loss(1, "the limit of 1024 batches");
}

TEST_CASE_FIXTURE(fault_rig, "once the work is queued, a failure to add the caller's fence is no ordinary error") {
  start();
  VkCommandBuffer commands = record("fenced", {10});
  VkFence fence = driver.fence();
  driver.failing_empty_submits = 1;
  CHECK(test::submit(*tracer, driver.queue(), {commands}, fence) == VK_SUCCESS);
  CHECK(finish().size() == 1);
  CHECK(fake_driver::signalled(fence));
  driver.failing_empty_submits = 2;
  CHECK(test::submit(*tracer, driver.queue(), {commands}, driver.fence()) == VK_ERROR_DEVICE_LOST);
  check_loss(2, "was lost");
}

TEST_CASE("each Vulkan allocation can fail") {
  for (int call = 0;; ++call) {
    CAPTURE(call);
    fake_rig rig;
    rig.driver.calls_until_failure = call;
    rig.driver.allows_misuse = true;  // without a command buffer nothing can reset the queries
    rig.start();
    rig.submit({rig.record("short of memory", {10})});
    const auto batches = rig.finish();
    CHECK(rig.driver.executions.size() == 1);
    if (rig.driver.calls_until_failure >= 0) {
      CHECK(call == 10);
      break;
    }
    rig.check_one_message("could not make");
    CHECK(rig.tracer->lost_spans() == (batches.empty() ? 2 : 1));
    CHECK(rig.run_one(rig.record("recovered", {10})).scopes.size() == 1);
  }
}

TEST_CASE_FIXTURE(fault_rig, "each host allocation can fail") {
  take_messages();
  driver.allows_misuse = true;
  const vulkan::dispatch work{{}, {}, {{vulkan::access::read, {1}, 4}}};
  VkCommandBuffer commands = driver.command_buffer();
  set_enabled(false);  // so that later dumps stay small
  for (long allowed = 0;; ++allowed) {
    CAPTURE(allowed);
    start();
    driver.executions.clear();
    const long failing = failing_allocation = allocations + allowed;
    record_and_run(commands, work);
    const bool failed = allocations > failing;
    failing_allocation = -1;
    CHECK(submitted == VK_SUCCESS);
    CHECK(driver.executions.size() == 70);
    const auto batches = tracer->take_results();
    CHECK(tracer->lost_spans() + (batches.empty() ? 0 : batches[0].scopes.size() + 1) >= 70);
    if (!failed) {
      break;
    }
  }
  set_enabled(true);
}

TEST_CASE_FIXTURE(fault_rig, "a warm tracer allocates nothing") {
  start({});
  const vulkan::dispatch work{{1, 1, 1}, {1, 1, 1}, {{vulkan::access::read, {224, 224, 3}, 602'112}}};
  VkCommandBuffer commands = driver.command_buffer();
  record_and_run(commands, work);
  const long when_warm = allocations;
  record_and_run(commands, work);
  record_and_run(commands, work);
  const long added = allocations - when_warm;
  CHECK(when_warm > 0);
  CHECK(added == 0);
  CHECK(dump_trace().named("a scope name too long for a short string").size() == 210);
}

TEST_CASE_FIXTURE(fault_rig, "one large buffer among small ones does not make every recording large") {
  detail::gpu::device owner(driver.info(), {});
  detail::gpu::recordings all(owner);
  std::vector<VkCommandBuffer> buffers(100);
  for (VkCommandBuffer& commands : buffers) commands = driver.command_buffer();
  constexpr std::size_t large = 500;
  std::size_t kept = 0;
  for (std::size_t frame = 0; frame < buffers.size(); ++frame) {
    kept = 0;
    for (VkCommandBuffer commands : buffers) {
      detail::gpu::command_recording& one = all.begin(commands, 0, "");
      for (; one.scope_count < (commands == buffers[frame] ? large : 1); ++one.scope_count) one.next_scope();
      kept += one.scopes.capacity();
    }
  }
  CHECK(kept < 12 * large);
}

TEST_CASE_FIXTURE(fault_rig, "a lost device") {
  start();
  VkCommandBuffer commands = record("lost", {10});
  submit({commands});
  std::uint64_t lost = 2;
  SUBCASE("seen at the fence") { driver.fence_error = VK_ERROR_DEVICE_LOST; }
  SUBCASE("seen at a submit") {
    driver.submit_result = VK_ERROR_DEVICE_LOST;
    CHECK(test::submit(*tracer, driver.queue(), {commands}) == VK_ERROR_DEVICE_LOST);
    lost = 4;
  }
  check_loss(lost, "fake was lost");
  const std::size_t spans_before = dump_trace().named("after the loss").size();
  { TICKLINE_SCOPE("after the loss"); }
  CHECK(dump_trace().named("after the loss").size() == spans_before + 1);
}

TEST_CASE_FIXTURE(fault_rig, "a refused submit returns the driver's error, and can be tried again") {
  start();
  VkCommandBuffer commands = record("refused", {10});
  VkFence fence = driver.fence();
  driver.submit_result = VK_ERROR_OUT_OF_DEVICE_MEMORY;
  CHECK(test::submit(*tracer, driver.queue(), {commands}, fence) == VK_ERROR_OUT_OF_DEVICE_MEMORY);
  driver.submit_result = VK_SUCCESS;
  CHECK(test::submit(*tracer, driver.queue(), {commands}, fence) == VK_SUCCESS);
  CHECK(!fake_driver::signalled(fence));
  CHECK(finish().size() == 1);
  CHECK(fake_driver::signalled(fence));
  CHECK(tracer->lost_spans() == 0);
}

TEST_CASE_FIXTURE(fault_rig, "a device-group submission is not timed, but its queries are reset") {
  start();
  std::vector<std::uint64_t> durations_ns;
  SUBCASE("without scopes") {}
  SUBCASE("with a scope") { durations_ns = {10}; }
  VkCommandBuffer commands = record("group", durations_ns);
  const std::uint32_t mask = 1;
  const VkDeviceGroupSubmitInfo group{
      VK_STRUCTURE_TYPE_DEVICE_GROUP_SUBMIT_INFO, nullptr, 0, nullptr, 1, &mask, 0, nullptr};
  const VkSubmitInfo info{VK_STRUCTURE_TYPE_SUBMIT_INFO, &group, 0, nullptr, nullptr, 1, &commands, 0, nullptr};
  CHECK(tracer->submit(driver.queue(), 1, &info) == VK_SUCCESS);
  CHECK(driver.submitted_buffers == 1 + durations_ns.size());
  CHECK(finish().empty());
  check_loss(1 + durations_ns.size(), "device-group");
}

TEST_CASE_FIXTURE(fault_rig, "two threads that submit to one queue each run their own buffer") {
  static PFN_vkQueueSubmit real_submit;
  real_submit = detail::gpu::device_function(driver.info(), "vkQueueSubmit");
  driver.more_functions = {TICKLINE_FAKE(vkQueueSubmit, [](auto... arguments) {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    return real_submit(arguments...);
  })};
  start();
  VkCommandBuffer first = record("one thread", {10});
  VkCommandBuffer second = record("another", {200});
  std::thread other([&] { submit({second}); });
  submit({first});
  other.join();
  const auto batches = finish();
  REQUIRE(driver.executions.size() == 2);
  CHECK(batches.at(0).duration_ns + batches.at(1).duration_ns == 210);
}

TEST_CASE_FIXTURE(fault_rig, "the family of a queue with flags is known") {
  driver.families.push_back(driver.families[0]);
  driver.more_functions = {TICKLINE_FAKE(vkGetDeviceQueue2, [](auto device, auto* wanted, auto* queue) {
    *queue = reinterpret_cast<fake_driver*>(device)->queue(wanted->queueIndex);
  })};
  vulkan::device_info info = driver.info();
  VkDeviceCreateInfo create = *info.create_info;
  VkDeviceQueueCreateInfo queues = *create.pQueueCreateInfos;
  queues.flags = 0x4;  // internally synchronized
  create.pQueueCreateInfos = &queues;
  info.create_info = &create;
  tracer.emplace(info);
  VkCommandBuffer commands = driver.command_buffer();
  tracer->begin(commands, 1, "of another family");
  submit({commands});
  CHECK(driver.submitted_buffers == 1);
}

TEST_CASE_FIXTURE(fault_rig, "closing waits for pending work") {
  start();
  submit({record("pending", {10})});
  std::thread device([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    driver.run();
  });
  tracer.reset();
  device.join();
  CHECK(dump_trace().named("pending 0").size() == 1);
}

TEST_CASE_FIXTURE(fault_rig, "closing gives up on work that never finishes, and destroys nothing that it uses") {
  vulkan::options options;
  options.close_timeout_ms = 10;
  start(options);
  submit({record("hung", {10})});
  const int objects = driver.live_objects;
  tracer->close();
  CHECK(driver.live_objects == objects);
  driver.expects_leak = true;
  check_loss(2, "still unfinished after 10 ms");
}

TEST_CASE_FIXTURE(fault_rig, "after a close() that gave up, a buffer with scopes is refused too") {
  vulkan::options options;
  options.close_timeout_ms = 0;
  start(options);
  VkCommandBuffer commands = record("outlasts", {10});
  submit({commands});
  tracer->close();
  driver.expects_leak = true;
  driver.run();
  CHECK(test::submit(*tracer, driver.queue(), {commands}) == VK_ERROR_INITIALIZATION_FAILED);
  submit({record("untraced", {10}, commands)});
  driver.run();
  CHECK(driver.executions.size() == 2);
  CHECK(contains(take_messages(), "\"outlasts\" is refused"));
}

TEST_CASE_FIXTURE(fault_rig, "a feature that is not enabled is not used") {
  vulkan::options options = keeping_results();
  options.count_invocations = true;
  start(options);
  CHECK(!run_one(record("uncounted", {10})).scopes.at(0).invocations);
  check_loss(0, "pipelineStatisticsQuery");
}

TEST_CASE_FIXTURE(fault_rig, "an empty device_info") {
  tracer.emplace(vulkan::device_info{});
  CHECK(fake_driver::commands_of(record("nowhere", {10})) == "w");
  check_one_message("device_info lacks");
}

}  // namespace tickline::test
