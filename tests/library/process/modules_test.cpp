#include <csignal>
#include <iterator>
#include <sstream>

#include "traced_run.hpp"

namespace {

class hosted_run : public traced_run {
 public:
  // modules/host.cpp explains the steps.
  static strings command(const std::string& host, const std::string& steps) {
    std::istringstream words(steps);
    strings result(std::istream_iterator<std::string>(words), {});
    result.insert(result.begin(), host);
    return result;
  }

  run_result host(const std::string& program, const std::string& steps) const {
    return succeed(command(program, steps));
  }

  // The outline of the one trace in the folder, less the span that each plugin nests inside its own.
  std::string only_outline() const {
    CHECK(folder.names() == strings{"trace.json"});
    std::string result;
    const trace loaded = load();
    for (const span& each : loaded.spans) {
      if (contains(each.name, " literal")) continue;
      std::string path = each.name;
      for (const span* outer = each.parent; outer != nullptr; outer = outer->parent) {
        if (!contains(outer->name, " literal")) path.insert(0, outer->name + '/');
      }
      result += (result.empty() ? "" : ", ") + path;
    }
    return result;
  }
};

}  // namespace

TEST_CASE_FIXTURE(hosted_run, "linked and loaded modules nest in the executable's trace, whatever their visibility") {
  host(TRACED_HOST, "load:hidden load:visible linked { call:hidden { call:visible } }");
  CHECK(only_outline() == "host, host/linked, host/linked/hidden, host/linked/hidden/visible");
}

TEST_CASE_FIXTURE(hosted_run, "plugins share one trace when the executable doesn't use Tickline") {
  host(PLAIN_HOST, "load:hidden load:visible call:hidden { call:visible { call:hidden } }");
  CHECK(only_outline() == "hidden, hidden/visible, hidden/visible/hidden");
}

TEST_CASE_FIXTURE(hosted_run, "a plugin really unloads, and its names outlive it") {
  const run_result result =
      host(TRACED_HOST, "load:visible call:visible unload:visible off on load:hidden call:hidden");
  CHECK(count_lines(result.out, "unloaded") == 1);
  CHECK(only_outline() == "host, host/visible, host/hidden");
  CHECK(load().only("visible literal").args["key of visible"].string() == "value of visible");
}

TEST_CASE_FIXTURE(hosted_run, "the trace outlasts every module, and goes on when one is loaded again") {
  SUBCASE("written at exit") {}
  SUBCASE("streamed") { set("TICKLINE_STREAM=on"); }
  host(PLAIN_HOST,
       "load:hidden call:hidden unload:hidden pause load:visible call:visible unload:visible "
       "load:hidden call:hidden unload:hidden");
  CHECK(only_outline() == "hidden, visible, hidden");
}

TEST_CASE_FIXTURE(hosted_run, "the plugin that began the trace may leave before another") {
  SUBCASE("written at exit") {}
  SUBCASE("streamed") { set("TICKLINE_STREAM=on"); }
  host(PLAIN_HOST, "load:hidden load:visible call:hidden call:visible { unload:hidden pause call:visible }");
  CHECK(only_outline() == "hidden, visible, visible/visible");
}

TEST_CASE_FIXTURE(hosted_run, "a thread may end after the only module that it recorded in has gone") {
  host(PLAIN_HOST, "thread { load:hidden call:hidden unload:hidden }");
  CHECK(only_outline() == "hidden");
}

TEST_CASE_FIXTURE(hosted_run, "switching off reaches modules that are loaded and modules that come later") {
  host(TRACED_HOST, "load:hidden call:hidden off call:hidden linked load:visible call:visible on call:visible");
  CHECK(only_outline() == "host, host/hidden, host/visible");
}

TEST_CASE_FIXTURE(hosted_run, "modules built with other settings give one valid trace") {
  host(TRACED_HOST,
       "load:own_clock load:disabled load:hidden call:disabled { call:own_clock { pause } } "
       "unload:own_clock pause call:hidden");
  CHECK(only_outline() == "host, host/own_clock, host/hidden");
  CHECK(load().only("own_clock").duration_ns() >= 299'000'000);
}

TEST_CASE_FIXTURE(hosted_run, "a module of an incompatible version gets a message and a file of its own") {
  const run_result result = host(TRACED_HOST, "load:incompatible load:hidden call:incompatible { call:hidden }");
  CHECK(contains(result.err, "incompatible"));
  strings names = folder.names();
  REQUIRE(names.size() == 2);
  CHECK(outline(load()) == "host, host/hidden, host/hidden/hidden literal");
  CHECK(outline(load(names[names[0] == "trace.json" ? 1 : 0])) == "incompatible, incompatible/incompatible literal");
}

TEST_CASE_FIXTURE(hosted_run, "a crash is dumped after the plugin that asked for dumps was unloaded") {
  set("TICKLINE_CRASH_DUMP=on");
  const run_result result =
      run(command(PLAIN_HOST, "load:hidden load:visible call:hidden unload:hidden call:visible { abort }"), options());
  CHECK(result.exit_status != 0);
  CHECK(only_outline() == "hidden, visible");
  CHECK(load().only("visible").unfinished());
}

#ifndef _WIN32

TEST_CASE_FIXTURE(hosted_run, "a plugin whose first event is in a destructor unloads, with no handler left") {
  SUBCASE("a static object's") { set("RECORD_IN_DESTRUCTOR=1"); }
  SUBCASE("a function") { set("RECORD_IN_DESTRUCTOR_FUNCTION=1"); }
  const run_result result = run(command(PLAIN_HOST, "load:visible unload:visible pause abort"), options());
  CHECK(result.signal == SIGABRT);
  CHECK(only_outline() == "destructor");
}

TEST_CASE_FIXTURE(hosted_run, "a constructor may wait for the thread that records the first event") {
  for (const char* option : {"TICKLINE_QUIET=on", "TICKLINE_STREAM=on", "TICKLINE_CRASH_DUMP=on",
                             "TICKLINE_DUMP_SIGNAL=USR1", "TICKLINE_SUMMARY=stderr"}) {
    CAPTURE(option);
    hosted_run fresh;
    fresh.set("WARM_UP_ON_A_THREAD=1");
    fresh.set(option);
    fresh.host(PLAIN_HOST, "load:hidden load:visible");
    CHECK(fresh.only_outline() == "warm up, warm up");
  }
}

TEST_CASE_FIXTURE(hosted_run, "the default handlers pass from a plugin that is unloaded to one that stays") {
  const std::string steps = "load:hidden load:visible call:hidden unload:hidden call:visible { terminate }";
  CHECK(run(command(PLAIN_HOST, steps), options()).signal == SIGTERM);
  CHECK(only_outline() == "hidden, visible");
}

// 32-bit Arm has no relay, and ThreadSanitizer calls the handlers itself.
TEST_CASE_FIXTURE(hosted_run, "a program may use the handler that it has replaced after the plugin has gone" *
                                  doctest::skip(variant == "arm" || variant == "thread")) {
  const std::string start = "load:hidden call:hidden handle unload:hidden ";
  CHECK(host(PLAIN_HOST, start + "terminate").out == "unloaded\n");
  CHECK(run(command(PLAIN_HOST, start + "restore terminate"), options()).signal == SIGTERM);
  const std::string faulting = "load:hidden call:hidden handle_faults unload:hidden ";
  if (variant != "address") {  // AddressSanitizer has the handler for faults.
    CHECK(host(PLAIN_HOST, faulting + "repaired_faults").out == "unloaded\n");
    CHECK(run(command(PLAIN_HOST, faulting + "fault"), options()).signal == SIGSEGV);
  }
  CHECK(run(command(PLAIN_HOST, "load:hidden call:hidden unload:hidden terminate"), options()).signal == SIGTERM);
  CHECK(only_outline() == "hidden");
}

TEST_CASE_FIXTURE(hosted_run, "a plugin that is loaded after a file has taken descriptor 2 writes nothing to it") {
  host(PLAIN_HOST, "lose_stderr load:hidden call:hidden");
  CHECK(read_file(folder / "own.txt") == "");
  CHECK(load().spans.size() == 2);
}

TEST_CASE_FIXTURE(hosted_run, "threads that have ended leave the ring to the others" * doctest::skip(!plain)) {
  set("TICKLINE_BUFFER_MB=1");
  host(PLAIN_HOST, "load:hidden pool:hidden");
  const trace loaded = load();
  CHECK(loaded.named("hidden").size() >= 4000);
  CHECK(static_cast<std::int64_t>(loaded.spans.size()) + loaded.lost_events() == 2 * 4251);
}

TEST_CASE_FIXTURE(hosted_run, "a summary covers more than the ring holds while its thread passes between plugins") {
  set("TICKLINE_SUMMARY=summary.csv");
  set("TICKLINE_BUFFER_MB=1");
  set("TICKLINE_WHEN_FULL=wait");
  const run_result result = host(PLAIN_HOST,
                                 "load:hidden load:visible flood:hidden call:visible unload:hidden flood:visible "
                                 "unload:visible load:hidden flood:hidden unload:hidden");
  CHECK(count_lines(result.out, "unloaded") == 3);
  CHECK(load().lost_events() > 0);
  CHECK(contains(read_file(folder / "summary.csv"), "\nhidden,cpu,40000,"));
  CHECK(contains(read_file(folder / "summary.csv"), "\nvisible,cpu,20001,"));
}

TEST_CASE_FIXTURE(hosted_run, "unloading again and again adds to the file, and to the summary") {
  const std::string cycle = "load:hidden call:hidden unload:hidden load:visible call:visible unload:visible ";
  const std::string idle_cycle = "load:hidden unload:hidden ";
  std::string middle;
  bool in_place = false;
  SUBCASE("in place") { in_place = true; }
  SUBCASE("anew, if the file has gone") { middle = "remove "; }
  SUBCASE("anew, with async spans") { set("RECORD_ASYNC_SPAN=1"); }
  set("TICKLINE_SUMMARY=summary.csv");
  const run_result result = host(PLAIN_HOST, cycle + "link:same.json " + middle + cycle + idle_cycle + cycle);
  CHECK(count_lines(result.out, "unloaded") == 7);
  CHECK(load().spans.size() == 12);
  CHECK(load().lost_events() == 0);
  CHECK(load("same.json").spans.size() == (in_place ? 12 : 4));
  CHECK(contains(read_file(folder / "summary.csv"), "\nhidden,cpu,3,"));
}

#endif
