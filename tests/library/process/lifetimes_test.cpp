// How a traced program starts, runs its threads and ends.
#include <csignal>
#include <set>

#include "traced_run.hpp"

TEST_CASE_FIXTURE(traced_run, "scopes before main, in atexit and in static destructors are kept") {
  SUBCASE("written at exit") {}
  SUBCASE("streamed") { set("TICKLINE_STREAM=on"); }
  set("RECORD_BEFORE_MAIN=1");
  const run_result result = complete("statics");
  CHECK(outline(load()) == "atexit, before main, early static, late static, main");
  CHECK(count_lines(result.err, "trace.json") == 1);
}

TEST_CASE_FIXTURE(traced_run, "the first scope of all may be in a static destructor") {
  complete("first_scope_in_a_static_destructor");
  CHECK(outline(load()) == "early static");
}

TEST_CASE_FIXTURE(traced_run, "scopes in thread-local destructors stay on their thread's track") {
  complete("thread_locals");
  const trace loaded = load();
  const auto bodies = loaded.named("body");
  REQUIRE(bodies.size() == 2);
  CHECK(bodies[0]->tid != bodies[1]->tid);
  for (const char* name : {"thread-local made before", "thread-local made after"}) {
    const auto found = loaded.named(name);
    REQUIRE(found.size() == 2);
    CHECK(found[0]->tid == bodies[0]->tid);
    CHECK(found[1]->tid == bodies[1]->tid);
  }
}

TEST_CASE_FIXTURE(traced_run, "any thread may call exit while others run or are blocked") {
  SUBCASE("written at exit") {}
  SUBCASE("streamed") { set("TICKLINE_STREAM=on"); }
  set("TICKLINE_BUFFER_MB=1");
  complete("exit_from_a_thread", 0, 3);
  const trace loaded = load();
  for (const char* name : {"main waits", "blocked thread", "busy thread", "calls exit"}) {
    CAPTURE(name);
    CHECK(loaded.only(name).unfinished());
  }
  CHECK(loaded.only("blocked thread").args["waits for"].string() == "nothing");
}

TEST_CASE_FIXTURE(traced_run, "a program that records nothing leaves no file and prints nothing") {
  CHECK(complete("nothing").err.empty());
  CHECK(folder.names().empty());
}

TEST_CASE_FIXTURE(traced_run, "50,000 short threads are all kept, each on a track of its own") {
  const long count = plain ? 50000 : 500;
  SUBCASE("written at exit") {}
  SUBCASE("streamed") { set("TICKLINE_STREAM=on"); }
  complete("short_threads", count);
  const trace loaded = load();
  std::set<std::int64_t> tracks;
  for (const span& each : loaded.spans) tracks.insert(each.tid);
  CHECK(loaded.spans.size() == count);
  CHECK(tracks.size() == count);
  CHECK(loaded.lost_events() == 0);
}

TEST_CASE_FIXTURE(traced_run,
                  "more threads than the cap holds leave the newest, even beside a pool" * doctest::skip(!plain)) {
  set("TICKLINE_BUFFER_MB=1");
  complete("short_threads_beside_a_pool", 30000);
  const trace loaded = load();
  CHECK(kept_and_lost(loaded) == 30064);
  CHECK(loaded.lost_events() > 0);
  int newest = 0;
  for (const span* each : loaded.named("short")) newest += each->args["index"].integer() >= 28000 ? 1 : 0;
  CHECK(newest == 2000);
}

TEST_CASE_FIXTURE(traced_run, "hundreds of idle threads don't cost a busy one its history" * doctest::skip(!plain)) {
  set("TICKLINE_BUFFER_MB=2");
  // 212 chunks are left, of 84 such spans each. The run ends just after the ring's second lap has begun.
  complete("many_scopes_beside_a_pool", 19000);
  CHECK(load().named("many").size() > 17000);
}

TEST_CASE_FIXTURE(traced_run, "distinct run-time names live in the ring, so they stay within the cap") {
  const long count = plain ? 1000000 : 50000;
  set("TICKLINE_BUFFER_MB=1");
  complete("dynamic_names", count);
  const trace loaded = load();
  CHECK(kept_and_lost(loaded) == count);
  CHECK(loaded.spans.size() < (1U << 20U) / 32);
  CHECK(loaded.spans.back().name == "name " + std::to_string(count - 1));
}

TEST_CASE_FIXTURE(traced_run, "a track takes the system's name for its thread unless the user gives one") {
  complete("thread_names");
  const trace loaded = load();
  CHECK(loaded.track_name(loaded.only("named before")) == "early é");
  CHECK(loaded.track_name(loaded.only("named after")) == "late");
  CHECK(loaded.track_name(loaded.only("named twice")) == "the user's");
  CHECK(loaded.track_name(loaded.only("still running")) == "running");
}

TEST_CASE_FIXTURE(traced_run, "nesting is cut at 1,024 levels, and the rest is counted") {
  const long depth = variant == "thread" ? 20000 : 100000;  // ThreadSanitizer's own stack is shorter.
  complete("deep_nesting", depth);
  const trace loaded = load();
  CHECK(loaded.named("level").size() == 1024);
  CHECK(loaded.lost_events() == depth - 1024);
  CHECK(loaded.only("afterwards").parent == nullptr);
}

TEST_CASE_FIXTURE(traced_run, "a crash leaves the trace, open scopes marked, and ends the process as it would have") {
  SUBCASE("null pointer") { crash("null_pointer"); }
  SUBCASE("abort") { crash("call_abort"); }
  if (variant != "windows") {  // Wine 8 has too little stack left to report an overflow, even with no tracer.
    SUBCASE("stack overflow") { crash("stack_overflow"); }
    SUBCASE("stack overflow, with dumps asked for in code") { attempt("crash_dump_from_code"); }
  }
  if (variant != "windows" && variant != "thread") {  // ThreadSanitizer's handler can run only on our stack there.
    SUBCASE("stack overflow on a thread") { crash("stack_overflow_on_a_thread"); }
  }
  SUBCASE("SIGTERM") { crash("raise_signal", SIGTERM); }
  SUBCASE("an earlier handler") { CHECK(crash("abort_with_a_handler").exit_status == 42); }
  SUBCASE("streamed") {
    set("TICKLINE_STREAM=on");
    crash("call_abort");
  }
  CHECK(outline(load()) == "blocked thread*, doomed*, finished");
  CHECK(folder.names() == strings{"trace.json"});
}

// A sanitizer's own handler ends the process when it meets a second fault.
TEST_CASE_FIXTURE(traced_run, "several threads may crash at once" * doctest::skip(sanitized)) {
  set("TICKLINE_BUFFER_MB=1");
  const run_result result = crash("crash_on_several_threads");
  CHECK(load().named("doomed").size() == 3);
  CHECK(count_lines(result.err, "tickline:") == 1);
  CHECK(folder.names() == strings{"trace.json"});
}

TEST_CASE_FIXTURE(traced_run, "a program that handles SIGTERM carries on, and so does its trace") {
  SUBCASE("written at exit") {}
  SUBCASE("streamed") { set("TICKLINE_STREAM=on"); }
  set("TICKLINE_CRASH_DUMP=on");
  complete("graceful_stop");
  CHECK(outline(load()) == "cleaning up, serving");
}
