#pragma once

#include <doctest/doctest.h>

#include <sampling/activity.hpp>

namespace command = tickline::command;
using command::thread_state;

// An activity that a test writes itself. Times are in microseconds.
class scripted_activity {
 public:
  static constexpr uint64_t zero_ns = 5'000'000'000;
  static constexpr uint64_t ns_at(uint64_t us) { return zero_ns + 1000 * us; }

  explicit scripted_activity(command::activity_method method = {command::activity_method::source::switches, 10'000})
      : writer(method, stacks, [this](std::string_view block) { blocks.emplace_back(block); }) {}

  scripted_activity& begin_thread(uint32_t thread_id, const std::string& name, uint64_t us) {
    thread = {7, thread_id, 7, thread_id, "model", name};
    now_us_ = us;
    return *this;
  }

  scripted_activity& until(uint64_t us, thread_state state, uint32_t processor = command::no_processor) {
    writer.add(thread, command::stretch{ns_at(now_us_), ns_at(us), state, processor});
    now_us_ = us;
    return *this;
  }

  // With a sample in the middle of every 10 us.
  scripted_activity& runs_until(uint64_t us, uint32_t processor, const std::vector<std::string>& stack) {
    uint32_t frame = command::stack_table::root;
    for (const std::string& name : stack) frame = stacks.add_frame(frame, stacks.add_function(name, "libm.so"));
    for (uint64_t at = now_us_ + 5; at < us && !stack.empty(); at += 10)
      writer.add(thread, command::sample{ns_at(at), frame, processor});
    return until(us, thread_state::running, processor);
  }

  std::shared_ptr<command::activity> finish() {
    writer.flush();
    auto made = std::make_shared<command::activity>();
    for (const std::string& block : blocks) REQUIRE(made->add_block(block));
    return made;
  }

  command::stack_table stacks;
  command::block_writer writer;
  command::thread_identity thread;
  std::vector<std::string> blocks;

 private:
  uint64_t now_us_ = 0;
};

// "running runnable sleeping", in microseconds.
inline std::string in_us(const command::state_times& times) {
  return std::to_string(times.running_ns / 1000) + ' ' + std::to_string(times.runnable_ns / 1000) + ' ' +
         std::to_string(times.sleeping_ns / 1000);
}
