// Figures of runs that are larger than the ring, or than what is read at once.
#include <functional>
#include <thread>

#include "fake_time.hpp"

namespace {

constexpr int beyond_the_ring = 200'000;  // A ring of 1 MiB holds 65,000 spans.

void record_kernels(int count) {
  for (int index = 0; index < count; ++index) {
    TICKLINE_SCOPE("kernel");
    spend(10);
  }
}

std::string notes_of(const tickline::summary& made) {
  std::string joined;
  for (const std::string& note : made.notes) joined += note + '\n';
  return joined;
}

}  // namespace

TEST_CASE("the time of overwritten spans is in no self time") {
  if (!in_fresh_process({"TICKLINE_BUFFER_MB=1"})) return;
  TICKLINE_INVOCATION(token, "run");
  TICKLINE_SCOPE("outer");
  {
    TICKLINE_SCOPE("inner");
    record_kernels(beyond_the_ring);
    spend(7);
  }
  spend(500);
  TICKLINE_INSTANT("done");
  const tickline::summary made = tickline::summarize();
  const tickline::span_summary kernel = row_named(made.spans, "kernel");
  CHECK(kernel.count + made.lost_events == beyond_the_ring);
  CHECK(kernel.self_ns == 10 * kernel.count);
  CHECK(row_named(made.spans, "inner").total_ns == 10 * beyond_the_ring + 7);
  CHECK(row_named(made.spans, "inner").self_ns == 7);
  CHECK(row_named(made.spans, "outer").self_ns == 500);
  CHECK(row_named(made.call_tree, "inner").self_ns == 7);
  CHECK(made.pipelines.at(0).work_ns == kernel.total_ns + 507);
  CHECK(contains(notes_of(made), "loss: the ring was full"));
}

TEST_CASE("a loop is not billed for the overwritten spans in its passes") {
  if (!in_fresh_process({"TICKLINE_BUFFER_MB=1"})) return;
  {
    TICKLINE_SCOPE("outer");
    for (int pass = 0; pass < beyond_the_ring; ++pass) {
      TICKLINE_LOOP("pass");
      record_kernels(1);
    }
    spend(500);
  }
  const tickline::summary made = tickline::summarize();
  CHECK(row_named(made.spans, "pass").total_ns == 10 * beyond_the_ring);
  CHECK(row_named(made.spans, "pass").self_ns == 0);
  CHECK(row_named(made.spans, "outer").self_ns == 500);
}

TEST_CASE("a loss that a larger ring would not mend names its own cause") {
  if (!in_fresh_process()) return;
  const std::function<void(int)> nest = [&](int levels) {
    TICKLINE_SCOPE("level");
    if (levels > 1) nest(levels - 1);
  };
  nest(1030);
  const std::string notes = notes_of(tickline::summarize());
  CHECK(contains(notes, "loss: scopes were nested too deeply\n"));
  CHECK(!contains(notes, "TICKLINE_BUFFER_MB"));
}

TEST_CASE("a summary that was asked for covers more than the ring holds") {
  if (!in_fresh_process({"TICKLINE_BUFFER_MB=1", "TICKLINE_WHEN_FULL=wait"})) return;
  const temporary_folder folder;
  tickline::options options;
  options.summary = folder / "s.csv";
  REQUIRE(tickline::configure(options));
  TICKLINE_ASYNC_BEGIN("request", 1);
  record_kernels(beyond_the_ring);
  TICKLINE_ASYNC_END("request", 1);
  const tickline::summary made = tickline::summarize();
  CHECK(made.lost_events == 0);
  CHECK(row_named(made.spans, "kernel").count == beyond_the_ring);
  CHECK(row_named(made.spans, "request").unfinished == 0);
  CHECK(snapshot().lost_events() > 0);

  tickline::clear();
  record_kernels(beyond_the_ring + 1);
  CHECK(row_named(tickline::summarize().spans, "kernel").count == beyond_the_ring + 1);
  options.summary = "";
  options.output = "";
  CHECK(tickline::configure(options));
}

TEST_CASE("runs that are retired keep the figures of work that threads did at once") {
  if (!in_fresh_process()) return;
  constexpr std::uint64_t run_count = 30'000;
  std::vector<std::uint64_t> tokens;
  for (std::uint64_t index = 0; index < run_count; ++index) {
    TICKLINE_INVOCATION(token, index % 2 == 0 ? "even" : "odd");
    tokens.push_back(token);
    TICKLINE_SCOPE("blur");
    spend(100);
  }
  std::thread([&] {
    for (const std::uint64_t token : tokens) {
      spend(50);
      TICKLINE_ADOPT(token);
      TICKLINE_SCOPE("blur");
      spend(50);
    }
  }).join();
  const tickline::summary made = tickline::summarize();
  CHECK(made.invocations.size() == 10'000);
  REQUIRE(made.pipelines.size() == 2);
  for (const tickline::pipeline_summary& pipeline : made.pipelines) {
    CHECK(pipeline.runs == run_count / 2);
    CHECK(pipeline.work_ns == 150 * run_count / 2);
    CHECK(row_named(pipeline.stages, "blur").time_ns == 100 * run_count / 2);
  }
  CHECK(listing(made.call_tree) ==
        "odd 15000 1500000 0\n.blur 30000 2250000 2250000\neven 15000 1500000 0\n.blur 30000 2250000 2250000\n");
}

TEST_CASE("a summary states the resolution of a clock that spans come near") {
  if (!in_fresh_process()) return;
  using phone_clock = manual_clock<19'200'000>;
  const auto record = [](std::uint64_t ticks) {
    const tickline::basic_scope<phone_clock> scope("step");
    phone_clock::ticks() += ticks;
  };
  record(1000);
  CHECK(tickline::summarize().notes.empty());
  record(1);
  CHECK(contains(tickline::summarize().text, "clock resolution: the clock moves in steps of 52 ns"));
}
