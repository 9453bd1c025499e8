#include <thread>

#include <tickline/functions.hpp>

#include "../core/fresh_process.hpp"
#include "instrumented.hpp"

namespace {

std::string short_outline() {
  std::string paths = outline(snapshot());
  for (const std::string noise : {"sample::", "()"}) {
    for (std::size_t at = 0; (at = paths.find(noise, at)) != std::string::npos;) paths.erase(at, noise.size());
  }
  return paths;
}

}  // namespace

TEST_CASE("calls get demangled names and nest with scopes") {
  if (!in_fresh_process()) return;
  sample::outer();
  const trace loaded = snapshot();
  CHECK(loaded.spans.size() == 5);
  CHECK(loaded.only("sample::hidden()").path() == "sample::outer()/int sample::twice<int>(int)/sample::hidden()");
  CHECK(loaded.only("sample::functor::operator()() const").parent->name == "by hand");
  CHECK(loaded.in_category("function").size() == 4);
}

TEST_CASE("threads meet new functions while traces are written") {
  if (!in_fresh_process()) return;
  std::vector<std::thread> threads(4);
  for (std::thread& thread : threads) {
    thread = std::thread([] {
      for (int round = 0; round < 300; ++round) sample::descend(3);
    });
  }
  const trace early = snapshot();
  for (const span& each : early.spans) REQUIRE(contains(each.name, "sample::"));
  for (std::thread& thread : threads) thread.join();
  CHECK(snapshot().named("sample::descend(int)").size() == 3600);
}

TEST_CASE("the depth filter cuts recursion where it says") {
  if (!in_fresh_process({"TICKLINE_FUNCTIONS=max_depth=2"})) return;
  sample::descend(5);
  CHECK(short_outline() == "descend(int) descend(int)/descend(int) descend(int)/leaf");
  CHECK(snapshot().lost_events() == 0);
}

TEST_CASE("calls beyond the deepest frame are counted as lost") {
  if (!in_fresh_process({"TICKLINE_FUNCTIONS=*descend"})) return;
  sample::descend(1100);
  const trace loaded = snapshot();
  CHECK(loaded.spans.size() == 1024);
  CHECK(loaded.lost_events() == 76);
}

TEST_CASE("short calls are left out unless they hold an event") {
  if (!in_fresh_process()) return;
  REQUIRE(tickline::filter_functions("min_ns=250000000"));
  sample::quick_then_slow();
  CHECK(short_outline() == "quick_then_slow quick_then_slow/marked quick_then_slow/slow");
}

TEST_CASE("a short call that holds a loop is kept, so that the loop's time is not its caller's too") {
  if (!in_fresh_process({"TICKLINE_FUNCTIONS=min_ns=250000000"})) return;
  for (int call = 0; call < 2 * TICKLINE_LOOP_SPANS; ++call) sample::one_pass();
  sample::descend(1);
  const trace loaded = snapshot();
  CHECK(loaded.named("sample::one_pass()").size() == 2 * TICKLINE_LOOP_SPANS);
  CHECK(loaded.named("sample::descend(int)").empty());
}

TEST_CASE("a filter finds names that contain the word operator or have an ABI tag") {
  if (!in_fresh_process({"TICKLINE_FUNCTIONS=sample::run_operator,sample::get_name,sample::operators"})) return;
  sample::run_operator();
  CHECK(snapshot().spans.size() == 3);
}

TEST_CASE("the trace names every filter that has been in force") {
  if (!in_fresh_process()) return;
  sample::outer();
  CHECK(!snapshot().other_data.contains("function filter"));
  for (const char* filter : {"min_ns=250000000", "", "max_depth=1"}) {
    REQUIRE(tickline::filter_functions(filter));
    sample::outer();
  }
  CHECK(contains(snapshot().other_data["function filter"].string(), "min_ns=250000000, then max_depth=1: "));
}

TEST_CASE("names are kept and left out by pattern") {
  if (!in_fresh_process()) return;
  REQUIRE(tickline::filter_functions("sample::*, -sample::twice<*>, -*::operator()"));
  sample::outer();
  CHECK(short_outline() == "outer outer/hidden outer/by hand");
  for (const char* bad : {"max_depth=x", "min_us=5"})
    CHECK(contains(tickline::filter_functions(bad).message(), "min_ns=N"));
  REQUIRE(tickline::filter_functions("*twice*"));
  sample::outer();
  CHECK(short_outline() == "outer outer/hidden outer/by hand int twice<int>(int) by hand");
}

TEST_CASE("calls stay balanced across longjmp and wrappers and switching off") {
  if (!in_fresh_process()) return;
  sample::jump_out();
  tickline::set_enabled(false);
  sample::outer();
  tickline::set_enabled(true);
  sample::use_wrapper();
  CHECK(short_outline() ==
        "jump_out jump_out/jump use_wrapper use_wrapper/wrapped use_wrapper/wrapped/hidden use_wrapper/wrapped "
        "use_wrapper/wrapped/hidden");
}
