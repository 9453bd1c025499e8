// Verdicts on runs whose spans and states are written here, so that every figure is known.
#include <sampling/activity_formats.hpp>

#include "scripted_activity.hpp"
#include "user_folder.hpp"

namespace {

// Each thread runs for 10 ms, which a span may cover. It then waits for a processor, and then sleeps.
struct program {
  bool has_span;
  uint64_t runnable_us = 0;
  uint64_t sleeping_us = 0;
  uint32_t threads = 1;
  bool loads_and_steps = false;  // The span then covers the wait too, and three steps follow it.

  std::string trace(uint64_t jitter_us) const {
    scripted_activity script;
    for (uint32_t thread = 0; thread < threads; ++thread) {
      const uint64_t end_us = 10'000 + jitter_us;
      script.begin_thread(7 + thread, "model", 0).until(end_us, thread_state::running, thread);
      script.until(end_us + runnable_us + 1, thread_state::runnable);
      script.until(end_us + runnable_us + sleeping_us + 2, thread_state::sleeping);
      if (loads_and_steps) script.until(end_us + runnable_us + 3010, thread_state::running, thread);
    }
    std::string text = R"({"traceEvents":[
{"ph":"M","name":"process_name","tid":0,"pid":7,"args":{"name":"model","origin_ns":"5000000000"}},
{"ph":"M","name":"thread_name","pid":7,"tid":1,"args":{"name":"main","os_thread_id":7}})";
    const auto add_span = [&](const std::string& name, uint64_t begin_us, uint64_t us) {
      text += R"(,{"ph":"X","pid":7,"tid":1,"name":")" + name + R"(","ts":)" + std::to_string(begin_us) + R"(,"dur":)" +
              std::to_string(us) + '}';
    };
    const uint64_t work_us = 10'000 + jitter_us + (loads_and_steps ? runnable_us : 0);
    if (has_span) add_span("work", 0, work_us);
    for (uint64_t step = 0; loads_and_steps && step < 3; ++step) add_span("token", work_us + 5 + 1000 * step, 1000);
    text += R"(],"displayTimeUnit":"ns","otherData":{"origin_ns":"5000000000","lost_events":0})";
    command::write_activity_json({script.finish()}, scripted_activity::zero_ns,
                                 [&](std::string_view bytes) { text += bytes; });
    return text + "}\n";
  }
};

struct gated_runs : user_folder {
  run_result gate(const program& before, const program& after, const words& options = {}) const {
    for (const auto& [side, runs] : {std::pair("old", &before), {"new", &after}}) {
      std::filesystem::create_directory(folder / side);
      for (uint64_t run = 0; run < 5; ++run)
        write_file(folder / (side + ('/' + std::to_string(run)) + ".json"), runs->trace(10 * run));
    }
    return gate_folders("old", "new", options);
  }

  run_result gate_folders(const std::string& before, const std::string& after, const words& options = {}) const {
    words command{"./tickline", "diff", before, after, "--fail-above", "10%"};
    command.insert(command.end(), options.begin(), options.end());
    return in_folder(command);
  }
};

}  // namespace

TEST_CASE_FIXTURE(gated_runs, "a slowdown after the last span fails the gate, unless the question leaves it out") {
  const run_result slower = gate({true}, {true, 0, 5000});
  CHECK(slower.exit_status == 1);
  CHECK_HAS(slower.out, "Verdict: slower. The program's lifetime went from 10.0 ms to 15.0 ms");
  CHECK_HAS(slower.out, "The difference lies before the first span or after the last.");
  CHECK(!contains(slower.out, "(no span)"));
  CHECK(gate({true}, {true, 0, 5000}, {"--match", "work"}).exit_status == 0);
  CHECK(gate({true}, {true, 0, 5000}, {"--to", "10ms"}).exit_status == 0);
  CHECK(gate({true}, {true, 0, 500}).exit_status == 0);
}

TEST_CASE_FIXTURE(gated_runs, "outside the spans, too, the wait for a processor is not held against the code") {
  for (const bool has_span : {true, false}) {
    CAPTURE(has_span);
    const run_result waited = gate({has_span}, {has_span, 5000});
    CHECK(waited.exit_status == 0);
    CHECK_HAS(waited.out, "Verdict: unchanged.");
    CHECK(gate({has_span}, {has_span, 0, 5000}).exit_status == 1);
  }
}

TEST_CASE_FIXTURE(gated_runs, "threads that may have waited for each other's processors get no discount") {
  CHECK(gate({false, 0, 0, 4}, {false, 5000, 0, 4}).exit_status == 1);
}

TEST_CASE_FIXTURE(gated_runs, "nor is a wait in a span before the steps") {
  const run_result waited = gate({true, 0, 0, 1, true}, {true, 5000, 0, 1, true}, {"--step", "token"});
  CHECK(waited.exit_status == 0);
  CHECK_HAS(waited.out, "Verdict: unchanged.");
}

TEST_CASE_FIXTURE(gated_runs, "a saved report equals the trace that it was made of, also if that run had to wait") {
  const program waiting{true, 5000, 0, 1, true};
  gate(waiting, waiting);
  std::filesystem::create_directory(folder / "saved");
  for (const std::string run : {"0.json", "1.json", "2.json", "3.json", "4.json"})
    succeeding({"./tickline", "report", "old/" + run, "--step", "token", "-o", "saved/" + run});
  for (const auto& [before, after] : {std::pair("saved", "new"), {"new", "saved"}}) {
    const run_result same = gate_folders(before, after, {"--step", "token"});
    CHECK(same.exit_status == 0);
    CHECK_HAS(same.out, "Verdict: unchanged.");
    CHECK_HAS(same.out, "the verdict includes the wait for a processor");
  }
}

TEST_CASE_FIXTURE(gated_runs, "the gate can't judge a side that has no spans against one that has") {
  CHECK(gate({true}, {false}).exit_status == 2);
  CHECK(gate({false}, {true}).exit_status == 2);
}
