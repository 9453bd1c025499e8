#include <atomic>
#include <functional>
#include <sstream>
#include <thread>

#include "fake_time.hpp"

namespace {

char first_block, second_block, third_block;

// Runs `work` on a thread of its own whose clock starts at `ns`.
void on_thread_at(std::uint64_t ns, const std::function<void()>& work) {
  std::thread([&] {
    fake_clock::ticks() = ns;
    work();
  }).join();
}

std::string bill_of(const tickline::pipeline_summary& run) {
  std::ostringstream lines;
  lines << run.name << " time " << run.time_ns << '/' << run.time_per_run_ns << " work " << run.work_ns << " wait "
        << run.wait_ns << " threads " << run.threads << " heap " << run.allocations << 'x' << run.mean_allocation_bytes
        << " peak " << run.peak_heap_bytes << '\n';
  for (const tickline::stage_summary& stage : run.stages) {
    lines << ' ' << stage.name << ' ' << stage.count << " time " << stage.time_ns << '/' << stage.time_per_run_ns
          << " work " << stage.work_ns << " share " << stage.share_percent << " threads " << stage.threads << " heap "
          << stage.allocations << 'x' << stage.mean_allocation_bytes << " peak " << stage.peak_heap_bytes << '\n';
  }
  return lines.str();
}

// 1000 ns. Two workers blur from 100 to 500 and from 300 to 700, and their blocks live together.
void denoise(std::uint64_t block_bytes) {
  const std::uint64_t begin_ns = fake_clock::now();
  TICKLINE_INVOCATION(token, "denoise");
  spend(100);
  {
    TICKLINE_WAIT("workers");
    for (char* block : {&first_block, &second_block}) {
      on_thread_at(begin_ns + (block == &first_block ? 100 : 300), [&] {
        TICKLINE_ADOPT(token);
        TICKLINE_SCOPE("blur");
        TICKLINE_ALLOCATE(block, block_bytes);
        spend(400);
      });
    }
    spend(600);
  }
  TICKLINE_SCOPE("merge");
  TICKLINE_FREE(&first_block, block_bytes);
  spend(100);
  TICKLINE_ALLOCATE(&third_block, 50);
  TICKLINE_ALLOCATE(nullptr, 1'000'000);
  for (int pass = 0; pass < 200; ++pass) {
    TICKLINE_LOOP("pixel");
    spend(1);
  }
  TICKLINE_FREE(&second_block, block_bytes);
  TICKLINE_FREE(&third_block, 50);
}

}  // namespace

TEST_CASE("every figure of an invocation and its pipeline is exact") {
  if (!in_fresh_process()) return;
  denoise(1000);
  denoise(3000);
  const tickline::summary made = tickline::summarize();
  REQUIRE(made.invocations.size() == 2);
  CHECK(bill_of(made.invocations[0]) ==
        "denoise time 1000/1000 work 1200 wait 600 threads 1.2 heap 3x683 peak 2000\n"
        " blur 2 time 600/600 work 800 share 66.667 threads 1.333 heap 2x1000 peak 2000\n"
        " merge 1 time 300/300 work 300 share 25 threads 1 heap 1x50 peak 50\n"
        " (no stage) 0 time 100/100 work 100 share 8.333 threads 1 heap 0x0 peak 0\n");
  CHECK(made.pipelines.at(0).runs == 2);
  CHECK(bill_of(made.pipelines.at(0)) ==
        "denoise time 2000/1000 work 2400 wait 1200 threads 1.2 heap 6x1350 peak 6000\n"
        " blur 4 time 1200/600 work 1600 share 66.667 threads 1.333 heap 4x2000 peak 6000\n"
        " merge 2 time 600/300 work 600 share 25 threads 1 heap 2x50 peak 50\n"
        " (no stage) 0 time 200/100 work 200 share 8.333 threads 1 heap 0x0 peak 0\n");

  const json stored = parse_json(written_as("s.json"));
  CHECK(stored["invocations"].items.at(1)["token"].integer() == made.invocations[1].token);
  CHECK(stored["invocations"].items.at(1)["stages"].items.at(0)["peak_heap_bytes"].integer() == 6000);
  CHECK(contains(written_as("s.txt"), "1.33            4    2.00 kB    6.00 kB  cpu           blur\n"));

  const trace loaded = snapshot();
  CHECK(loaded.named("blur").at(0)->args["instance"].integer() == made.invocations[0].token);
  std::map<std::int64_t, int> plotted;
  for (const json* value : loaded.with_phase("C", "heap bytes")) {
    CHECK((*value)["args"].keys.size() == 1);
    ++plotted[(*value)["args"]["value"].integer()];
  }
  CHECK(plotted ==
        std::map<std::int64_t, int>{{0, 2}, {50, 2}, {1000, 2}, {1050, 1}, {2000, 1}, {3000, 2}, {3050, 1}, {6000, 1}});
}

TEST_CASE("two pipelines on one pool are each billed exactly their own work") {
  if (!in_fresh_process()) return;
  constexpr int job_count = 2000;
  std::atomic<std::uint64_t> tokens[2] = {};
  std::atomic<int> taken{0};
  std::atomic<int> done{0};
  const auto help = [&] {
    while (tokens[0] == 0 || tokens[1] == 0) std::this_thread::yield();
    for (int job = 0; (job = taken++) < job_count; ++done) {
      TICKLINE_ADOPT(tokens[job % 2].load());
      TICKLINE_SCOPE("tile");
      spend(job % 2 == 0 ? 7 : 1000);
      std::this_thread::yield();
    }
  };
  const auto own = [&](int index, const char* name) {
    TICKLINE_INVOCATION(token, name);
    tokens[index] = token;
    TICKLINE_WAIT("pool");
    help();  // A thread that waits takes jobs of both pipelines.
    while (done != job_count) std::this_thread::yield();
    spend(5);
  };
  std::thread threads[] = {std::thread(own, 0, "light"), std::thread(own, 1, "heavy"), std::thread(help),
                           std::thread(help)};
  for (std::thread& thread : threads) thread.join();
  const tickline::summary made = tickline::summarize();
  for (const auto& [name, work_ns] : {std::pair{"light", 7000U}, std::pair{"heavy", 1'000'000U}}) {
    const tickline::pipeline_summary pipeline = row_named(made.pipelines, name);
    CHECK(pipeline.work_ns == work_ns);
    CHECK(pipeline.wait_ns == 5);
    CHECK(row_named(pipeline.stages, "tile").count == job_count / 2);
  }
}

TEST_CASE("invocations nest and a token of 0 works for none") {
  if (!in_fresh_process()) return;
  CHECK(tickline::current_invocation() == 0);
  {
    TICKLINE_INVOCATION(outer, "outer", "frame", 7);
    spend(1);
    {
      TICKLINE_INVOCATION(inner, std::string("inner"));
      CHECK(tickline::current_invocation() == inner);
      spend(20);
    }
    CHECK(tickline::current_invocation() == outer);
    TICKLINE_ADOPT(0);
    TICKLINE_SCOPE("chore");
    spend(300);
  }
  {
    TICKLINE_ADOPT(12345);
    spend(4000);
  }
  tickline::set_enabled(false);
  TICKLINE_INVOCATION(off, "off");
  CHECK(off == 0);
  const tickline::summary made = tickline::summarize();
  CHECK(made.pipelines.size() == 3);
  CHECK(row_named(made.pipelines, "outer").time_ns == 321);
  CHECK(row_named(made.pipelines, "outer").work_ns == 1);
  CHECK(row_named(made.pipelines, "inner").work_ns == 20);
  CHECK(row_named(made.pipelines, "(unknown)").work_ns == 4000);
  const trace loaded = snapshot();
  CHECK(outline(loaded) == "outer outer/inner outer/chore");
  CHECK(loaded.only("outer").args["frame"].integer() == 7);
  CHECK(!loaded.only("chore").args.contains("instance"));
}

TEST_CASE("a stream folds old invocations into their pipeline") {
  if (!in_fresh_process({"TICKLINE_STREAM=1", "TICKLINE_SUMMARY=s.csv"})) return;
  for (int index = 0; index < 12'000; ++index) {
    TICKLINE_INVOCATION(token, "request");
    TICKLINE_SCOPE("serve");
    TICKLINE_ALLOCATE(&first_block, 16);
    spend(10);
    TICKLINE_FREE(&first_block, 16);
  }
  tickline::summary made;
  while (made.notes.empty() || made.invocations.size() > 10'000) {
    std::this_thread::sleep_for(std::chrono::milliseconds(600));
    made = tickline::summarize();
  }
  CHECK(contains(made.notes.at(0), "may not be listed"));
  CHECK(made.pipelines.at(0).runs == 12'000);
  CHECK(bill_of(made.pipelines.at(0)) ==
        "request time 120000/10 work 120000 wait 0 threads 1 heap 12000x16 peak 16\n"
        " serve 12000 time 120000/10 work 120000 share 100 threads 1 heap 12000x16 peak 16\n");
}

TEST_CASE("a sub-allocator's blocks are offsets, and its first is 0") {
  if (!in_fresh_process()) return;
  {
    TICKLINE_INVOCATION(token, "arena");
    for (const std::size_t offset : {0U, 256U}) TICKLINE_ALLOCATE(offset, 256);
    spend(1);
    TICKLINE_FREE(std::size_t{0}, 256);
    spend(1);
    TICKLINE_ALLOCATE(std::size_t{0}, 100);
  }
  const auto arena = row_named(tickline::summarize().pipelines, "arena");
  CHECK(arena.allocations == 3);
  CHECK(arena.peak_heap_bytes == 512);
}

TEST_CASE("heap bytes stop at zero, and say how much was freed that was never seen") {
  if (!in_fresh_process()) return;
  TICKLINE_ALLOCATE(&first_block, 100);
  TICKLINE_FREE(&second_block, 1100);
  TICKLINE_ALLOCATE(&second_block, 50);
  const trace loaded = snapshot();
  const auto marks = loaded.with_phase("C", "heap bytes");
  CHECK((*marks.at(1))["args"]["value"].integer() == 0);
  CHECK((*marks.at(1))["args"]["untracked"].integer() == 1000);
  CHECK((*marks.at(2))["args"]["value"].integer() == 50);
}

TEST_CASE("an invocation's guard that ends elsewhere, or never, leaves the thread's own invocation alone") {
  if (!in_fresh_process()) return;
  using guard = tickline::detail::invocation_guard<fake_clock>;
  static tickline::detail::site where;
  const auto adopt = [](std::uint64_t token) {
    return std::make_unique<guard>(tickline::detail::begin_adoption<fake_clock>(where, "", token));
  };
  TICKLINE_INVOCATION(outer, "outer");
  std::unique_ptr<guard> left_behind;
  {
    TICKLINE_SCOPE("around");
    std::unique_ptr<guard> moving = adopt(77);
    left_behind = adopt(78);
    std::thread([&] { moving.reset(); }).join();
    CHECK(tickline::current_invocation() == 78);
  }
  CHECK(tickline::current_invocation() == outer);
  left_behind.reset();
  CHECK(tickline::current_invocation() == outer);
}

TEST_CASE("adopted work stands under its invocation, whichever thread is read first") {
  if (!in_fresh_process()) return;
  const auto work = [](std::uint64_t token, const char* name) {
    TICKLINE_ADOPT(token);
    TICKLINE_SCOPE_DYNAMIC(name);
    spend(5);
    for (int pass = 0; pass < 100; ++pass) {
      TICKLINE_LOOP("row");
      spend(1);
    }
  };
  TICKLINE_INSTANT("this thread has the first track");
  std::atomic<std::uint64_t> handed{0};
  std::atomic<bool> done{false};
  std::thread owner([&] {
    TICKLINE_SCOPE("serve");
    TICKLINE_INVOCATION(token, "request");
    handed = token;
    while (!done) std::this_thread::yield();
    spend(1000);
  });
  while (handed == 0) std::this_thread::yield();
  work(handed, "early");
  {
    TICKLINE_ADOPT(handed.load());
    TICKLINE_SCOPE("delegate");
    TICKLINE_INVOCATION(inner, "inner");
    on_thread_at(0, [&] { work(inner, "late"); });
    spend(200);
  }
  work(12345, "stray");
  done = true;
  owner.join();
  const tickline::summary made = tickline::summarize();
  CHECK(made.notes.empty());
  CHECK(listing(made.call_tree) ==
        "serve 1 1000 0\n.request 1 1000 1000\n..delegate 1 200 0\n...inner 1 200 200\n....late 1 105 5\n"
        ".....row 100 100 100\n..early 1 105 5\n...row 100 100 100\nstray 1 105 5\n.row 100 100 100\n");

  TICKLINE_INVOCATION(other, "other");
  on_thread_at(0, [&] { work(other, "late"); });
  CHECK(contains(tickline::summarize().notes.at(0), "several pipelines"));
}
