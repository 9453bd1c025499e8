#include <random>
#include <sampling/elf_module.hpp>
#include <sampling/schedstat_follower.hpp>
#include <sampling/switch_history.hpp>

#include "scripted_activity.hpp"

namespace {

constexpr auto ns_at = scripted_activity::ns_at;

std::string states_between(const command::activity& source, uint64_t from_us, uint64_t to_us) {
  return in_us(command::state_cursor(source, source.threads().at(0)).between(ns_at(from_us), ns_at(to_us)));
}

}  // namespace

TEST_CASE("an activity that outgrows memory answers for any interval, in any order") {
  constexpr uint64_t turns = 900'000;
  scripted_activity script;
  script.begin_thread(7, "main", 0);
  for (uint64_t turn = 0; turn < turns; ++turn)
    script.until(100 * turn + 30, thread_state::running, 1).until(100 * turn + 100, thread_state::sleeping);
  const auto made = script.finish();
  for (const std::string& block : script.blocks) CHECK(block.size() <= command::block_writer::size_limit);
  command::state_cursor cursor(*made, *made->find(7, 7));
  std::mt19937_64 random(1);
  for (int round = 0; round < 200; ++round) {
    const uint64_t from_us = random() % (100 * turns - 200'000);
    const uint64_t count = random() % 2000;
    REQUIRE(in_us(cursor.between(ns_at(from_us), ns_at(from_us + 100 * count))) ==
            std::to_string(30 * count) + " 0 " + std::to_string(70 * count));
  }
  CHECK(states_between(*made->between(ns_at(20), ns_at(110)), 0, 1000) == "20 0 70");
}

TEST_CASE("a damaged block is refused, or gives times that fit their intervals") {
  scripted_activity script;
  script.begin_thread(7, "main", 0).runs_until(50, 0, {"main", "f"}).until(70, thread_state::runnable);
  script.writer.add(script.thread, command::stretch{ns_at(80), ns_at(90), thread_state::mixed, 1, 3000, 4000});
  script.writer.rename(script.stacks.functions[1], "entry");
  CHECK(states_between(*script.finish(), 0, 85) == "51 22 1");
  std::mt19937 random(2);
  int refusals = 0;
  for (int round = 0; round < 5000; ++round) {
    std::string block = script.blocks.at(0);
    block[random() % block.size()] = static_cast<char>(random());
    if (round % 4 == 0) block.resize(random() % block.size());
    command::activity damaged;
    refusals += damaged.add_block(block) ? 0 : 1;
    for (const command::activity_thread& thread : damaged.threads()) {
      REQUIRE(command::state_cursor(damaged, thread).between(0, UINT64_MAX).known_ns() <=
              thread.end_ns - std::min(thread.begin_ns, thread.end_ns));
    }
    damaged.each_block([](std::string_view again) { REQUIRE(command::activity().add_block(again)); });
  }
  CHECK(refusals > 1000);
}

TEST_CASE("threads of two PID namespaces that have the same ids are told apart by time") {
  scripted_activity script;
  for (const uint32_t id : {500U, 600U}) {
    script.begin_thread(id, "main", id).thread = {id, id, 1, 1, "model", "main"};
    script.until(id + 50, thread_state::sleeping);
  }
  const auto made = script.finish();
  CHECK(made->find(1, 1, ns_at(510))->identity.thread_id == 500);
  CHECK(made->find(1, 1, ns_at(610))->identity.thread_id == 600);
  CHECK(made->find(2, 1) == nullptr);
}

TEST_CASE("what schedstat counts beyond the switches goes to the ends of the sleeps") {
  scripted_activity script;
  script.begin_thread(7, "main", 0);
  command::wake_up_delays delays;
  delays.start_from_fork();
  uint64_t last_us = 0;
  for (const auto& [end_us, state] : std::vector<std::pair<uint64_t, thread_state>>{{100, thread_state::runnable},
                                                                                    {200, thread_state::running},
                                                                                    {220, thread_state::sleeping},
                                                                                    {300, thread_state::running},
                                                                                    {1000, thread_state::sleeping},
                                                                                    {1100, thread_state::running}})
    delays.add({ns_at(std::exchange(last_us, end_us)), ns_at(end_us), state, 0}, script.thread, script.writer);
  delays.settle({310'000, 190'000}, {ns_at(1100), ns_at(1200), thread_state::sleeping}, script.thread, script.writer);
  const auto made = script.finish();
  CHECK(states_between(*made, 0, 1100) == "310 190 600");
  CHECK(states_between(*made, 200, 220) == "5 15 0");
  CHECK(states_between(*made, 300, 900) == "0 0 600");
}

TEST_CASE("ticks that gave no sample are the kernel's, and late ticks and short turns are not") {
  command::missing_ticks ticks(1000);
  std::string found;
  const auto take = [&](uint64_t ns) { found += std::to_string(ns) + ' '; };
  ticks.begin_running(10'000, 0);
  for (const uint64_t ns : {10'900U, 12'200U, 12'900U, 15'900U}) ticks.add_sample(ns, take);
  ticks.end_running(17'500, take);
  CHECK(found == "13900 14900 16900 ");

  for (const bool is_in_kernel : {false, true}) {
    command::missing_ticks short_turns(1000);
    int count = 0;
    for (uint64_t turn = 1; turn <= 1000; ++turn) {
      short_turns.begin_running(5000 * turn, 0);
      if (!is_in_kernel && turn % 10 == 0) short_turns.add_sample(5000 * turn + 50, [&](uint64_t) { ++count; });
      short_turns.end_running(5000 * turn + 100, [&](uint64_t) { ++count; });
    }
    CHECK(count == (is_in_kernel ? 99 : 0));
  }
}

TEST_CASE("a wait that schedstat counts only at its end is put where it happened") {
  scripted_activity script;
  script.begin_thread(7, "main", 0);
  command::schedstat_history history(ns_at(0));
  history.add(ns_at(100), {100'000, 0}, 3);
  for (uint64_t us = 200; us <= 900; us += 100) history.add(ns_at(us), {100'000, 0}, 3);
  history.add(ns_at(1000), {150'000, 350'000}, 3);
  history.release(UINT64_MAX, script.thread, script.writer);
  const auto made = script.finish();
  CHECK(states_between(*made, 0, 600) == "100 0 500");
  CHECK(states_between(*made, 600, 1000) == "50 350 0");
}

TEST_CASE("names are demangled, and lose their parameters") {
  CHECK(command::demangled("_ZNK3net5layer3runEPFviEi") == "net::layer::run");
  CHECK(command::demangled("_ZN12_GLOBAL__N_14stepEv.cold") == "(anonymous namespace)::step");
  CHECK(command::demangled("_ZZ4mainENKUliE_clEi") == "main::{lambda(int)#1}::operator()");
  CHECK(command::demangled("_Z3dotIjLi4EEjPT_") == "dot<unsigned int, 4>");
  CHECK(command::demangled("memcpy@@GLIBC_2.14") == "memcpy");
  CHECK(command::demangled("_Zbroken") == "_Zbroken");
}
