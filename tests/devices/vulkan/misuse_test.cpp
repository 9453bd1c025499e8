// Each breach of the tracer's rules that it can see gives one message, and never a wrong figure.
#include <thread>

#include "fake_rig.hpp"

namespace tickline::test {

TEST_CASE_FIXTURE(loss_rig, "a buffer that was recorded again behind the tracer's back does not hang the device") {
  start();
  VkCommandBuffer commands = record("reused", {100});
  run_one(commands);
  fake_driver::clear(commands);
  fake_driver::work(commands, 100);
  const vulkan::batch_result batch = run_one(commands);
  CHECK(batch.scopes.empty());
  CHECK(batch.name == "(recorded without begin)");
  check_loss(1, "without tracer.begin()");
}

TEST_CASE_FIXTURE(loss_rig, "a scope shows that its buffer is recorded again, whose work then has no old name") {
  vulkan::options options = keeping_results();
  SUBCASE("at level dispatch") {}
  SUBCASE("at level batch") { options.level = vulkan::level::batch; }
  start(options);
  VkCommandBuffer commands = record("old name", {100});
  CHECK(run_one(commands).name == "old name");
  fake_driver::clear(commands);
  { TICKLINE_VULKAN_DISPATCH(*tracer, commands, "new work", {}); }
  const vulkan::batch_result batch = run_one(commands);
  CHECK(batch.name == "(recorded without begin)");
  CHECK(batch.scopes.empty());
  check_loss(options.level == vulkan::level::dispatch ? 1 : 0, "tracer.begin() was not called");
}

TEST_CASE_FIXTURE(loss_rig, "a scope in a buffer that was not begun") {
  start();
  VkCommandBuffer commands = driver.command_buffer();
  SUBCASE("never") {}
  SUBCASE("not since its last submit") { run_one(record("once", {}, commands)); }
  { TICKLINE_VULKAN_SCOPE(*tracer, commands, "stray"); }
  CHECK(fake_driver::commands_of(commands).empty());
  check_loss(1, "tracer.begin() was not called");
}

TEST_CASE_FIXTURE(loss_rig, "without end(), an open scope is dropped if its buffer is not the batch's last") {
  start();
  VkCommandBuffer commands = record("unbalanced", {100});
  {
    TICKLINE_VULKAN_SCOPE(*tracer, commands, "left open");
    submit({commands, driver.command_buffer()});
    CHECK(names_of(finish().at(0)) == "unbalanced 0");
  }
  CHECK(fake_driver::commands_of(commands) == "twtt");
  check_loss(1, "\"left open\" was still open");
}

TEST_CASE_FIXTURE(loss_rig, "a scope that cannot carry on in its thread's next buffer is marked as cut") {
  start();
  VkCommandBuffer first = begin("before the cut");
  VkCommandBuffer second = driver.command_buffer();
  const std::size_t marks_before = dump_trace().with_phase("i", "GPU scope cut").size();
  {
    TICKLINE_VULKAN_SCOPE(*tracer, first, "cut layer");
    tracer->end(first);
    submit({first});
    SUBCASE("which was not begun") {}
    SUBCASE("which another thread has recorded") {
      std::thread([&] { record("on another thread", {}, second); }).join();
    }
    submit({second});
  }
  driver.run();
  check_loss(1, "\"cut layer\" is cut short");
  CHECK(dump_trace().with_phase("i", "GPU scope cut").size() == marks_before + 1);
}

TEST_CASE_FIXTURE(loss_rig, "a scope that carries on in one of two open buffers is cut by the other") {
  start();
  VkCommandBuffer first = begin("before the two");
  TICKLINE_VULKAN_SCOPE(*tracer, first, "forked layer");
  tracer->end(first);
  submit({first});
  begin("upload");
  submit({record("compute", {10})});
  driver.run();
  check_loss(1, "\"forked layer\" is cut short");
}

TEST_CASE_FIXTURE(fake_rig, "a primary buffer that was not begun still resets and gives a secondary's scopes") {
  start();
  VkCommandBuffer secondary = record("secondary", {10});
  VkCommandBuffer primary = driver.command_buffer();
  for (int recording = 0; recording < 2; ++recording) {
    fake_driver::clear(primary);
    tracer->execute(primary, 1, &secondary);
    const vulkan::batch_result batch = run_one(primary);
    CHECK(batch.name == "(recorded without begin)");
    CHECK(batch.scopes.at(0).duration_ns == 10);
  }
}

TEST_CASE_FIXTURE(fake_rig, "two primary buffers in one submit can reach one secondary through others") {
  start();
  VkCommandBuffer inner = record("inner", {10});
  const auto around = [&](VkCommandBuffer executed) {
    VkCommandBuffer commands = begin("around");
    tracer->execute(commands, 1, &executed);
    return commands;
  };
  submit({around(around(inner)), around(around(inner))});
  CHECK(finish().size() == 2);
}

TEST_CASE_FIXTURE(fake_rig, "after close() a buffer runs once a scope has shown that it is recorded again") {
  start();
  VkCommandBuffer commands = record("closed", {10});
  run_one(commands);
  tracer->close();
  fake_driver::clear(commands);
  dispatch(commands, "untraced", 10);
  submit({commands});
  driver.run();
  CHECK(driver.executions.size() == 2);
}

TEST_CASE_FIXTURE(loss_rig, "an end_scope() too many") {
  start();
  VkCommandBuffer commands = begin("surplus");
  {
    TICKLINE_VULKAN_SCOPE(*tracer, commands, "guarded");
    tracer->end_scope(commands);
    fake_driver::work(commands, 10);
  }
  CHECK(run_one(commands).scopes.at(0).duration_ns == 10);
  check_loss(0, "has no begin_scope()");
}

TEST_CASE_FIXTURE(loss_rig, "scopes that are never ended do not pile up without limit") {
  start();
  VkCommandBuffer commands = begin("leaking");
  for (int index = 0; index < 257; ++index) tracer->begin_scope(commands, "never ended");
  tracer->end(commands);
  set_enabled(false);  // so that later dumps stay small
  CHECK(run_one(begin("leaking", commands)).scopes.size() == 256);
  set_enabled(true);
  check_loss(1, "Does each begin_scope() have its end?");
}

TEST_CASE_FIXTURE(loss_rig, "end() closes open scopes, and guards may end in any order") {
  start();
  VkCommandBuffer commands = begin("ended");
  {
    std::optional<vulkan::scope> first(std::in_place, *tracer, commands, "first");
    TICKLINE_VULKAN_SCOPE(*tracer, commands, "outlives the buffer");
    fake_driver::work(commands, 10);
    first.reset();
    fake_driver::work(commands, 20);
    tracer->end(commands);
  }
  CHECK(fake_driver::commands_of(commands) == "ttwtwt");
  const vulkan::batch_result batch = run_one(commands);
  CHECK(batch.scopes.at(0).duration_ns == 10);
  CHECK(batch.scopes.at(1).duration_ns == 30);
}

TEST_CASE_FIXTURE(loss_rig, "a secondary buffer that runs twice in one primary") {
  driver.allows_misuse = true;
  start();
  const std::vector twice(2, record("twice", {100}));
  VkCommandBuffer primary = begin("primary");
  tracer->execute(primary, 2, twice.data());
  CHECK(run_one(primary).duration_ns == 200);
  check_loss(1, "runs twice");
}

TEST_CASE_FIXTURE(loss_rig, "scopes that never go through the tracer's submit are told of") {
  start();
  record("bypassed", {10});
  tracer->close();
  check_one_message("none was run through tracer.submit()");
}

TEST_CASE_FIXTURE(loss_rig, "after close() a buffer with scopes never reaches the driver, and others run") {
  start();
  VkCommandBuffer commands = record("late", {10});
  tracer->end(commands);
  run_one(commands);
  tracer->close();
  std::uint64_t lost = 3;
  SUBCASE("submitted") {}
  SUBCASE("executed") {
    VkCommandBuffer secondary = std::exchange(commands, begin("outer"));
    tracer->execute(commands, 1, &secondary);
    CHECK(fake_driver::commands_of(commands).empty());
    lost = 2;
  }
  CHECK(test::submit(*tracer, driver.queue(), {commands}) == VK_ERROR_INITIALIZATION_FAILED);
  submit({record("again", {10}, commands)});
  driver.run();
  CHECK(driver.executions.size() == 2);
  check_loss(lost, "\"late\" is refused");
}

TEST_CASE_FIXTURE(loss_rig, "a handle that comes back in another queue family is not taken for its old buffer") {
  driver.families.push_back({VK_QUEUE_TRANSFER_BIT, 1, 64, {}});
  start();
  VkCommandBuffer commands = driver.command_buffer();
  tracer->begin(commands, 1, "freed");
  submit({commands});
  CHECK(driver.submitted_buffers == 1);
  CHECK(finish().empty());
  CHECK(run_one(record("right family", {10})).scopes.size() == 1);
}

}  // namespace tickline::test
