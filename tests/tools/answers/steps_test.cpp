#include <filesystem>
#include <random>

#include "workbench.hpp"

namespace {

const words path_columns = {"name", "time_ns"};

std::string for_step(int step) { return "\"instance\":" + std::to_string(step + 1); }

// 100 tokens of 900 us, one each millisecond. Every tenth collects garbage for 90 us more.
written_trace tokens() {
  written_trace made;
  made.thread("main").span("load", 0, 20000);
  for (int step = 0; step < 100; ++step) {
    const int at = 20000 + 1000 * step;
    made.span("token", at, step % 10 == 3 ? 990 : 900, "\"request\":" + std::to_string(step / 50));
    made.span("matmul", at, 600).span("norm", at + 600, 200);
    if (step % 10 == 3) made.span("gc", at + 800, 90);
  }
  return made;
}

}  // namespace

TEST_CASE_FIXTURE(workbench, "a report opens with the steps, the slow ones and what to speed up") {
  put("t.json", tokens().text());
  const json made = stored({"report", "t.json"});
  CHECK(made["wall_ns"].integer() == 119'900'000);
  CHECK(made["outside_spans_ns"].integer() == 9'000'000);
  const json& step = made["step"];
  CHECK(step["name"].string() == "token");
  CHECK(step["count"].integer() == 100);
  CHECK(step["p50_ns"].integer() == 900'000);
  CHECK(step["p99_ns"].integer() == 990'000);
  CHECK(step["max_ns"].integer() == 990'000);
  CHECK(listed(made["slow_steps"], {"name", "extra_ns"}) == "gc 90000\n");
  CHECK(listed(made["critical_path"], path_columns) == "matmul 60000000\nnorm 20000000\ntoken 10000000\ngc 900000\n");
  const words lines = lines_of(tickline({"report", "t.json"}).out);
  CHECK(lines.at(0) == "The run took 120 ms, of which 9.00 ms (8%) was outside every span.");
  CHECK(lines.at(1) ==
        "Each token span is a step. There were 100, at 1000 a second, with a median of 900 us, a p99 of 990 us and a "
        "maximum of 990 us.");
  CHECK_HAS(lines.at(2),
            "The slowest 10 steps took an average of 90.0 us more than the median step, with more time in gc");
  CHECK_HAS(lines.at(3), "matmul (66%), norm (22%) and token (11%).");
  CHECK_HAS(tickline({"report", "t.json"}).out, "\n  matmul  50.0%");  // Of the run, not of its spans.

  CHECK(stored({"report", "t.json", "--step", "norm"})["step"]["p50_ns"].integer() == 200'000);
  CHECK(stored({"report", "t.json", "--step", "load"})["step"]["count"].integer() == 1);
  CHECK(stored({"report", "t.json", "--from", "20.5ms", "--to", "30.5ms"})["step"]["count"].integer() == 9);
  CHECK(stored({"report", "t.json", "--warmup", "10"})["step"]["count"].integer() == 90);
  CHECK(stored({"report", "t.json", "--by", "request"})["step"]["count"].integer() == 100);
  CHECK_HAS(refusal({"report", "t.json", "--step", "tokn"}), "no whole span is named tokn");
}

TEST_CASE_FIXTURE(workbench, "a span is the step only if it clearly repeats") {
  const auto step_of = [&](const written_trace& trace) {
    put("t.json", trace.text());
    const json made = stored({"report", "t.json"});
    return made.contains("step") ? made["step"]["name"].string() : "";
  };
  written_trace twice;
  twice.thread("main").span("frame", 0, 90).span("draw", 1, 50).span("frame", 100, 90).span("draw", 101, 50);
  CHECK(step_of(twice).empty());
  CHECK_HAS(tickline({"report", "t.json"}).out,
            "The run took 190 us, of which 10.0 us (5%) was outside every span.\nNo span");

  written_trace operators;
  operators.thread("main");
  for (int index = 0; index < 60; ++index) operators.span("op " + std::to_string(index % 20), 100 * index, 90);
  CHECK(step_of(operators).empty());

  written_trace workers;
  for (int thread = 0; thread < 4; ++thread) {
    workers.thread("worker").span("serve", 0, 1000);
    for (int job = 0; job < 5; ++job)
      workers.span("job", 10 + 100 * job, 80).span("sleep", 91 + 100 * job, 5, "", "wait");
  }
  CHECK(step_of(workers) == "job");

  written_trace recursive;
  recursive.thread("main");
  for (int at = 0; at < 400; at += 100)
    recursive.span("parse", at, 90).span("parse", at + 1, 80).span("lex", at + 2, 5);
  CHECK(step_of(recursive).empty());
}

TEST_CASE_FIXTURE(workbench, "the critical path follows adopted work, and leaves out work that nothing waited for") {
  for (const bool marks_wait : {true, false}) {
    written_trace made;
    made.thread("main");
    for (int step = 0; step < 4; ++step) {
      made.span("frame", 1000 * step, 900, for_step(step), "invocation")
          .span("split", 1000 * step, 100, for_step(step));
      if (marks_wait) made.span("join", 1000 * step + 100, 700, for_step(step), "wait");
      made.span("merge", 1000 * step + 800, 100, for_step(step));
    }
    for (const auto& [name, length] : {std::pair("short", 300), {"long", 690}}) {
      made.thread("worker");
      for (int step = 0; step < 4; ++step) made.span(name, 1000 * step + 100, length, for_step(step));
    }
    made.thread("logger");
    for (int at = 0; at < 4000; at += 50) made.span("log", at, 49);
    put("t.json", made.text());
    CHECK(listed(stored({"report", "t.json"})["critical_path"], path_columns) ==
          std::string("long 2760000\nmerge 400000\nsplit 400000\n") + (marks_wait ? "join" : "frame") + " 40000\n");
  }
}

TEST_CASE_FIXTURE(workbench, "the critical path follows arrows to a device, and along its queue") {
  written_trace made;
  made.thread("main");
  for (int step = 0; step < 3; ++step) {
    const int at = 1000 * step;
    made.span("frame", at, 900).span("record", at, 100).span("submit", at + 100, 10).arrow_out(at + 105, 2 * step + 1);
    made.span("submit", at + 120, 10).arrow_out(at + 125, 2 * step + 2).span("overlapped", at + 130, 200);
    made.span("fence", at + 330, 570, "", "wait");
  }
  made.device("GPU");
  for (int step = 0; step < 3; ++step) {
    made.span("conv", 1000 * step + 150, 500, "", "gpu").arrow_in(1000 * step + 150, 2 * step + 1);
    made.span("pool", 1000 * step + 650, 230, "", "gpu").arrow_in(1000 * step + 650, 2 * step + 2);
  }
  put("t.json", made.text());
  CHECK(listed(stored({"report", "t.json"})["critical_path"], path_columns) ==
        "conv 1500000\npool 690000\nrecord 300000\n(device idle) 135000\nfence 60000\nsubmit 15000\n");
}

TEST_CASE_FIXTURE(workbench,
                  "the critical path goes through a chain of threads, but not through a queue that was full") {
  written_trace made;
  made.thread("main");
  for (int step = 0; step < 3; ++step) {
    const int at = 1000 * step;
    made.span("request", at, 900).span("send", at, 100).arrow_out(at + 99, 3 * step + 1);
    made.span("reply", at + 100, 800, "", "wait").arrow_in(at + 899, 3 * step + 3);
  }
  made.thread("decoder");
  for (int step = 0; step < 3; ++step)
    made.span("decode", 1000 * step + 110, 300)
        .arrow_in(1000 * step + 110, 3 * step + 1)
        .arrow_out(1000 * step + 409, 3 * step + 2);
  made.thread("encoder");
  for (int step = 0; step < 3; ++step) {
    const int at = 1000 * step;
    if (step == 2) made.span("backlog", at, 420);
    made.span("encode", at + 420, 470).arrow_in(at + 420, 3 * step + 2).arrow_out(at + 889, 3 * step + 3);
  }
  put("t.json", made.text());
  CHECK(listed(stored({"report", "t.json"})["critical_path"], path_columns) ==
        "encode 1407000\ndecode 598000\nbacklog 420000\nsend 198000\n(no span) 44000\nreply 33000\n");
}

TEST_CASE_FIXTURE(workbench, "at a barrier, the report says which thread was late and what it was doing") {
  written_trace made;
  for (const std::string thread : {"main", "even", "uneven"}) {
    made.thread(thread);
    for (int step = 0; step < 10; ++step) {
      const int at = 1000 * step;
      const int first = thread == "uneven" ? 400 : 100;
      const int second = thread == "main" ? 250 : 200;
      if (thread == "main") made.span("token", at, 700);
      made.span("rope", at, first).span("barrier", at + first, 401 - first);
      made.span("matmul", at + 401, second).span("barrier", at + 401 + second, 251 - second);
    }
  }
  put("t.json", made.text());
  CHECK(listed(stored({"report", "t.json"})["critical_path"], path_columns) ==
        "rope 4000000\nmatmul 2500000\ntoken 480000\nbarrier 20000\n");
  CHECK_HAS(tickline({"report", "t.json", "--by", "thread"}).out,
            "At barrier, thread uneven came last in 10 of 20 meetings, and kept others waiting for 3.00 ms (43% of the "
            "steps' time). It was in rope for 100% of that.\n");
}

TEST_CASE_FIXTURE(workbench, "threads with steps of their own don't explain each other's waits or slow steps") {
  written_trace made;
  for (const int offset : {0, 300}) {
    made.thread("client");
    for (int step = 0; step < 10; ++step) {
      const int at = 2000 * step + offset;
      const int more = step == 4 ? 500 : 0;
      made.span("call", at, 1000 + more).span(offset == 0 ? "pack" : "zip", at, 200 + more);
      made.span("network", at + 200 + more, 800, "", "wait");
    }
  }
  put("t.json", made.text());
  const json found = stored({"report", "t.json"});
  CHECK(listed(found["critical_path"], path_columns) == "network 16000000\npack 2500000\nzip 2500000\n");
  CHECK(listed(found["slow_steps"], {"name"}) == "pack\nzip\n");
}

namespace {

void add_random_work(written_trace& made, std::mt19937& random, int track, int step, const std::string& token,
                     bool sends) {
  const auto below = [&](int limit) { return static_cast<int>(random() % static_cast<unsigned>(limit)); };
  for (int at = 100 * step, length = 0; at + (length = 5 * (1 + below(6))) <= 100 * step + 100; at += length) {
    if (below(4) == 0) continue;
    const bool waits = track != 3 && below(3) == 0;
    made.span(waits ? "barrier" : "work " + std::to_string(track), at, length, token, waits ? "wait" : "cpu");
    sends ? made.arrow_out(at + 1, 1 + at / 20) : made.arrow_in(at + 2, 1 + at / 20);
  }
}

written_trace random_steps(std::mt19937& random, int trial) {
  written_trace made;
  for (int track = 0; track < 4; ++track) {
    track == 3 ? made.device("GPU") : made.thread("thread");
    for (int step = 0; step < 40; ++step) {
      const std::string token = trial % 2 == 0 ? for_step(step) : "";
      if (track == 0) made.span("step", 100 * step, 100, token, token.empty() ? "cpu" : "invocation");
      add_random_work(made, random, track, step, token, track % 2 == trial / 2 % 2);
    }
  }
  return made;
}

}  // namespace

TEST_CASE_FIXTURE(workbench, "whatever the threads did, the critical path is as long as the steps") {
  std::mt19937 random(7);
  for (int trial = 0; trial < 10; ++trial) {
    put("t.json", random_steps(random, trial).text());
    const json found = stored({"report", "t.json", "--step", "step"});
    std::int64_t sum_ns = 0;
    for (const json& row : found["critical_path"].items) sum_ns += row["time_ns"].integer();
    CHECK(sum_ns == 4'000'000);
  }
}

TEST_CASE_FIXTURE(workbench, "--where keeps the spans that have or inherit a value") {
  put("t.json", tokens().text());
  const json second = stored({"report", "t.json", "--where", "request=1"});
  CHECK(listed(second["spans"], {"name", "count"}) == "matmul 50\nnorm 50\ntoken 50\ngc 5\n");
  CHECK(second["wall_ns"].integer() == 49'900'000);
  CHECK(second["step"]["count"].integer() == 50);
  CHECK_HAS(refusal({"report", "t.json", "--where", "request=2"}), "no span has request=2");
  CHECK_HAS(refusal({"report", "t.json", "--where", "reqest=1"}), "no span has the key reqest");
  CHECK_HAS(refusal({"report", "t.json", "--where", "request"}), "such as request=7");

  written_trace made;  // The worker's track is read before the invocation that it inherits from.
  made.thread("worker").span("tile", 20, 30, for_step(0)).span("tile", 120, 70, for_step(1));
  made.thread("main").span("blur", 0, 100, for_step(0) + R"(,"user":"a")", "invocation");
  made.span("blur", 100, 100, for_step(1) + R"(,"user":"b")", "invocation");
  made.span("borrowed", 110, 40, for_step(1) + R"(,"user":"a")");
  put("t.json", made.text());
  const json of_b = stored({"report", "t.json", "--where", "user=b"});
  CHECK(listed(of_b["spans"], {"name", "self_ns"}) == "tile 70000\nblur 60000\n");
  CHECK(listed(of_b["call_tree"], {"depth", "name"}) == "0 blur\n1 tile\n");
  CHECK(listed(of_b["invocations"], {"token"}) == "2\n");
  CHECK(listed(stored({"report", "t.json", "--where", "user=a", "--where", "thread=main", "--by", "user"})["spans"],
               {"name", "user"}) == "blur a\nborrowed a\n");
}

TEST_CASE_FIXTURE(workbench, "invocations follow --sort") {
  written_trace made;
  made.thread("main");
  for (int step = 0; step < 9; ++step) made.span("run", 100 * step, 10 + step * 4 % 9, for_step(step), "invocation");
  put("t.json", made.text());
  CHECK(listed(stored({"report", "t.json", "--top", "2"})["invocations"], {"token"}) == "1\n2\n");
  CHECK(listed(stored({"report", "t.json", "--top", "2", "--sort", "max"})["invocations"], {"token"}) == "3\n5\n");
}

TEST_CASE_FIXTURE(workbench, "a folder's traces count under every ending that Tickline writes") {
  std::filesystem::create_directory(folder / "runs");
  int pid = 0;
  for (const std::string ending : {".json", ".json.gz", ".pftrace", ".perfetto-trace", ".tickline"}) {
    put("t.json", written_trace(++pid).thread("main").span("work", 0, 10).text());
    written({"convert", "t.json"}, "runs/t" + ending);
  }
  CHECK(listed(stored({"report", "runs"})["spans"], {"count"}) == "5\n");
}

TEST_CASE_FIXTURE(workbench, "every step that leads into one long wait finds the same peer, however far back") {
  constexpr int steps = 200;
  written_trace made;
  made.thread("main");
  for (int step = 0; step < steps; ++step)
    made.span("step", 100 * step + 10, 90)
        .span("fence", 100 * step + 11, 50, "", "wait")
        .arrow_in(100 * step + 60, step + 1);
  made.thread("sender").span("barrier", 1, 100 * steps);
  for (int step = 0; step < steps; ++step) made.arrow_out(100 * step + 50, step + 1);
  made.thread("busy").span("barrier", 0, 2);
  for (int step = 0; step < steps; ++step) made.span("work", 100 * step + 10, 20);
  put("t.json", made.text());
  CHECK(listed(stored({"report", "t.json"})["critical_path"], path_columns) ==
        "barrier 8000000\nstep 7800000\nfence 2200000\n");
}

TEST_CASE_FIXTURE(workbench, "a meeting counts once, however many of its threads have the step") {
  written_trace made;
  int wake_up = 0;  // With few processors, the threads leave one by one.
  for (const std::string thread : {"late", "a", "b", "c"}) {
    made.thread(thread);
    const int work = thread == "late" ? 800 : 100;
    for (int at = 0; at < 20000; at += 2000)
      made.span("step", at, 1000).span("work", at, work).span("barrier", at + work, 801 - work + wake_up);
    wake_up += 60;
  }
  put("t.json", made.text());
  CHECK_HAS(tickline({"report", "t.json"}).out,
            "thread late came last in 10 of 10 meetings, and kept others waiting for 7.00 ms (70% of the steps' time). "
            "It was in work for 100% of that.\n");
}

TEST_CASE_FIXTURE(workbench, "the time between two runs is no part of any figure") {
  for (const int start : {0, 3'000'000}) {
    written_trace made(start + 1);
    made.thread("main").span("load", start, 5000);
    for (int at = start + 5000; at < start + 15000; at += 1000) made.span("token", at, 900).span("matmul", at, 600);
    put(start == 0 ? "a.json" : "b.json", made.text());
  }
  const json both = stored({"report", "a.json", "b.json"});
  CHECK(both["wall_ns"].integer() == 2 * 14'900'000);
  CHECK(both["outside_spans_ns"].integer() == 2 * 900'000);
  CHECK(both["step"]["elapsed_ns"].integer() == 20'000'000);
  CHECK(listed(both["spans"], {"name", "outside_steps_ns"}) == "matmul 0\nload 10000000\ntoken 0\n");

  put("a.json", written_trace(1).thread("main").span("load", 0, 100).text());
  put("b.json", written_trace(2).thread("main").span("solve", 9000, 300).text());
  CHECK_HAS(tickline({"report", "a.json", "b.json"}).out,
            "The run took 400 us.\nNo span is clearly the step that repeats; --step SPAN names one.\nTo shorten the "
            "run, speed up the largest parts of its critical path: solve (75%) and load (25%).");
}

TEST_CASE_FIXTURE(workbench, "one thread's life stands for the run only if it lasts about as long") {
  written_trace made;
  made.thread("loader").span("load", 0, 1000);
  for (int stage = 0; stage < 9; ++stage)
    made.thread("stage").span("stage " + std::to_string(stage), 1000 + 900 * stage, 900);
  put("t.json", made.text());
  CHECK(stored({"report", "t.json"})["critical_path"].items.empty());
  CHECK_HAS(tickline({"report", "t.json"}).out,
            "is no critical path, since no thread's timeline lasts for the whole run");

  put("t.json", written_trace().thread("main").span("solve", 0, 950).thread("writer").span("save", 950, 50).text());
  CHECK_HAS(tickline({"report", "t.json"}).out, "critical path: solve (95%).");
}

namespace {

struct loop_level {
  std::string name;
  int count = 0;  // 0 for a scope.
  int total_us = 0;
};

// Each level lies in the one before it, and their sites count from 1.
std::string totals_of(const std::vector<loop_level>& levels) {
  std::ostringstream entries;
  int site = 0;
  for (const auto& [name, count, total_us] : levels) {
    ++site;
    entries << (site == 1 ? "[2,\"" : ",[2,\"") << name << R"(",")" << (count != 0 ? "loop" : "cpu")
            << R"(","a.cpp:1","main",)" << site << ",1,1],[4," << (site == 1 ? 0 : site + 1) << ',' << site << ','
            << (count != 0 ? 3 : 0) << ",0,0," << count << ',' << total_us << "000,1,1]";
  }
  return entries.str();
}

// 20 tokens that each sample for 100 us and make 8 passes of 100 us. The last two take 400 us more.
written_trace tokens_with_layers(int own_us) {
  written_trace made;
  made.thread_with_loops("main", totals_of({{"token"}, {"layer", 160, 16800}}));
  for (int step = 0; step < 20; ++step) {
    made.span("token", 2000 * step, 900 + own_us + (step >= 18 ? 400 : 0)).span("sample", 2000 * step, 100);
    for (int pass = 0; pass < 8 && step < 10; ++pass) made.pass("layer", 2, 2000 * step + 100 + 100 * pass, 100);
  }
  return made;
}

}  // namespace

TEST_CASE_FIXTURE(workbench, "the passes of a loop that are not on the timeline count for it in a step too") {
  put("t.json", tokens_with_layers(2).text());
  const json found = stored({"report", "t.json"});
  CHECK(listed(found["critical_path"], path_columns) == "layer 16800000\nsample 2000000\ntoken 40000\n");
  CHECK(listed(found["slow_steps"], {"name", "extra_ns"}) == "layer 400000\n");
  CHECK_HAS(tickline({"report", "t.json"}).out, "the loop's part of the critical path is an estimate");
  CHECK(listed(stored({"report", "t.json", "--by", "thread"})["critical_path"], path_columns) ==
        listed(found["critical_path"], path_columns));

  put("t.json", tokens_with_layers(50).text());
  CHECK(listed(stored({"report", "t.json"})["slow_steps"], {"name", "extra_ns"}) == "layer or token 400000\n");

  put("t.json", tokens_with_layers(50).text("\"lost_events\":9"));
  CHECK(listed(stored({"report", "t.json"})["critical_path"], {"name"}) == "layer or token\nlayer\nsample\n");

  written_trace nested;
  nested.thread_with_loops("main", totals_of({{"load"}, {"tile", 10, 900}, {"row", 20, 600}})).span("load", 0, 1000);
  nested.pass("tile", 2, 1, 90).pass("row", 3, 2, 30).pass("row", 3, 40, 30).pass("tile", 2, 100, 90);
  put("t.json", nested.text());
  CHECK(listed(stored({"report", "t.json"})["critical_path"], path_columns) ==
        "row 600000\ntile 300000\nload 100000\n");
  for (int at = 1000; at < 4000; at += 1000) nested.span("frame", at, 1000).span("draw", at, 700);
  put("t.json", nested.text());
  CHECK(listed(stored({"report", "t.json"})["spans"], {"name", "outside_steps_ns"}) ==
        "draw 0\nframe 0\nrow 600000\ntile 300000\nload 100000\n");
}

TEST_CASE_FIXTURE(workbench, "a loop that lacks passes is no step, and its total counts towards the wall time") {
  const auto tiles = [](int count) {
    written_trace made;
    made.thread_with_loops("main", totals_of({{"tile", count, 100 * count}, {"row", count, 80 * count}}));
    for (int at = 0; at < 500; at += 100) made.pass("tile", 1, at, 100).pass("row", 2, at + 10, 80);
    return made;
  };
  put("t.json", tiles(5).text());
  CHECK_HAS(tickline({"report", "t.json"}).out, "The run took 500 us.\nEach tile span is a step. There were 5,");

  put("t.json", tiles(100).text());
  CHECK_HAS(tickline({"report", "t.json"}).out, "The run took at least 10.0 ms.\nNo span is clearly the step");
  CHECK(!stored({"report", "t.json", "--from", "100us"}).contains("step"));
  CHECK_HAS(refusal({"report", "t.json", "--step", "row"}), "has only 5 of the 100 passes of the loop row");

  put("t.json", tiles(100).span("save", 11000, 1000).text());
  const json found = stored({"report", "t.json"});
  CHECK(found["wall_ns"].integer() == 12'000'000);
  CHECK(found["outside_spans_ns"].integer() == 1'000'000);
  CHECK(listed(found["critical_path"], path_columns) == "row 8000000\ntile 2000000\n(no span) 1000000\nsave 1000000\n");
}

TEST_CASE_FIXTURE(workbench, "an async span is among the slowest, and is refused as a step for what it is") {
  put("t.json", written_trace().thread("main").span("poll", 0, 100).async_span("request", 10, 500, 1).text());
  CHECK(listed(stored({"report", "t.json", "--slowest", "2"})["slowest"],
               {"name", "category", "track", "duration_ns"}) == "request async main 500000\npoll cpu main 100000\n");
  CHECK(listed(stored({"report", "t.json", "--slowest", "1", "--match", "poll"})["slowest"], {"name"}) == "poll\n");
  CHECK_HAS(refusal({"report", "t.json", "--step", "request"}), "--step: request is an async span");
  CHECK_HAS(refusal({"report", "t.json", "--warmup", "request:1"}), "--warmup: request is an async span");
}

TEST_CASE_FIXTURE(workbench, "--step finds its span after any number of other names") {
  written_trace made;
  made.thread("main");
  for (int at = 0; at < 66000; ++at) made.span("file" + std::to_string(at), at, 1);
  for (int at = 70000; at < 70030; at += 10) made.span("frame", at, 9);
  put("t.json", made.text());
  CHECK_HAS(tickline({"report", "t.json", "--step", "frame"}).out, "Each frame span is a step. There were 3,");
}

TEST_CASE_FIXTURE(workbench, "--where takes a thread or a process by the name that --by lists") {
  put("a.json", written_trace(1).thread("worker").span("one", 0, 40).thread("worker").span("two", 0, 30).text());
  put("b.json", written_trace(2).thread("worker").span("three", 0, 20).text());
  const auto kept = [&](words asked) {
    asked.insert(asked.begin(), {"report", "a.json"});
    return listed(stored(asked)["spans"], {"name"});
  };
  CHECK(kept({"--where", "thread=worker #2"}) == "two\n");
  CHECK(kept({"--where", "thread=worker"}) == "one\ntwo\n");
  CHECK(kept({"b.json", "--where", "thread=model: worker #2"}) == "two\n");
  CHECK(kept({"b.json", "--where", "process=model #2"}) == "three\n");
}

TEST_CASE_FIXTURE(workbench,
                  "a thread that reaches the next barrier before another has woken is not late for this one") {
  written_trace made;
  made.thread("main");
  for (int at = 0; at < 10000; at += 1000)
    made.span("step", at, 900).span("barrier", at + 100, 600).span("tail", at + 700, 190).span("barrier", at + 890, 10);
  made.thread("worker");
  for (int at = 0; at < 10000; at += 1000)
    made.span("slow", at, 450)
        .span("barrier", at + 450, 10)
        .span("quick", at + 460, 100)
        .span("barrier", at + 560, 335);
  put("t.json", made.text());
  CHECK_HAS(tickline({"report", "t.json"}).out,
            "thread worker came last in 10 of 20 meetings, and kept others waiting for 3.50 ms");
}
