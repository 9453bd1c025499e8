#include <string_view>
#include <thread>

#include "fresh_process.hpp"

namespace {

struct io {
  static constexpr const char* name = "io";
};
struct math {
  static constexpr const char* name = "math";
};
struct verbose {
  static constexpr const char* name = "verbose";
  static constexpr bool enabled = false;
};

void decode() {
  TICKLINE_FUNCTION();
  TICKLINE_SCOPE("read", "rows", 3);
  TICKLINE_NEXT("parse");
  { TICKLINE_SCOPE("token"); }
  TICKLINE_NEXT("check");
}

void use_categories() {
  { TICKLINE_SCOPE("plain"); }
  { TICKLINE_SCOPE_IN(io, "read"); }
  { TICKLINE_SCOPE_IN(math, "add"); }
}

void choose_categories(const char* list) {
  tickline::options options;
  options.categories = list;
  REQUIRE(tickline::configure(options));
}

}  // namespace

TEST_CASE("scopes nest, and TICKLINE_NEXT starts a sibling where the last one ends") {
  if (!in_fresh_process()) return;
  decode();
  decode();  // A site's first use takes another path.
  const trace loaded = snapshot();
  const std::string once = "decode decode/read decode/parse decode/parse/token decode/check";
  CHECK(outline(loaded) == once + " " + once);
  for (const span* parse : loaded.named("parse")) {
    CHECK(parse->begin_ns == parse[-1].end_ns + 1);
    CHECK(parse[-1].args["rows"].integer() == 3);
    CHECK(!parse->args.contains("rows"));
  }
  CHECK(loaded.lost_events() == 0);
}

TEST_CASE("TICKLINE_NEXT with no scope open records nothing") {
  if (!in_fresh_process()) return;
  for (int turn = 0; turn < 2; ++turn) {
    TICKLINE_NEXT("orphan");
    TICKLINE_SCOPE("scope");
  }
  CHECK(outline(snapshot()) == "scope scope");
}

TEST_CASE("an open scope is unfinished in a dump and whole in the next") {
  if (!in_fresh_process()) return;
  {
    TICKLINE_SCOPE("outer", "file", "a.txt");
    TICKLINE_SCOPE_DYNAMIC(std::string("inner"));
    const trace loaded = snapshot();
    CHECK(outline(loaded) == "outer* outer/inner*");
    CHECK(loaded.only("outer").args["file"].string() == "a.txt");
  }
  CHECK(outline(snapshot()) == "outer outer/inner");
}

TEST_CASE("an exception ends the scopes that it leaves") {
  if (!in_fresh_process()) return;
  try {
    TICKLINE_SCOPE("thrower");
    throw 1;
  } catch (int) {
    TICKLINE_SCOPE("handler");
  }
  CHECK(outline(snapshot()) == "thrower handler");
}

TEST_CASE("names and text are copied") {
  if (!in_fresh_process()) return;
  std::string name = "first";
  {
    TICKLINE_SCOPE_DYNAMIC(name, "value", name);
    name.assign(100, 'x');
  }
  { TICKLINE_SCOPE_DYNAMIC(std::string_view("second, no more").substr(0, 6)); }
  { const tickline::basic_scope<tickline::default_clock> guard("third", "count", 2); }
  const trace loaded = snapshot();
  CHECK(outline(loaded) == "first second third");
  CHECK(loaded.only("first").args["value"].string() == "first");
  CHECK(loaded.only("third").args["count"].integer() == 2);
}

TEST_CASE("switching inside a scope leaves the trace balanced") {
  if (!in_fresh_process()) return;
  for (int turn = 0; turn < 2; ++turn) {
    TICKLINE_SCOPE("begun on");
    tickline::set_enabled(false);
    {
      TICKLINE_SCOPE("begun off");
      TICKLINE_INSTANT("unseen");
      tickline::set_enabled(true);
      TICKLINE_NEXT("must not split the outer scope");
      TICKLINE_SCOPE("inner");
    }
  }
  const trace loaded = snapshot();
  CHECK(outline(loaded) == "begun on begun on/inner begun on begun on/inner");
  CHECK(loaded.with_phase("i").empty());
  CHECK(loaded.lost_events() == 0);
}

TEST_CASE("a site that is off evaluates no argument") {
  if (!in_fresh_process({"TICKLINE_ENABLED=Off"})) return;
  int evaluated = 0;
  const auto record = [&] { TICKLINE_SCOPE("scope", "count", ++evaluated); };
  record();  // This one finds out.
  evaluated = 0;
  record();
  CHECK(evaluated == 0);
  tickline::set_enabled(true);
  record();
  CHECK(snapshot().only("scope").args["count"].integer() == 1);
}

TEST_CASE("categories are chosen at run time, and code wins over the environment") {
  if (!in_fresh_process({"TICKLINE_CATEGORIES=io, math"})) return;
  use_categories();
  choose_categories("-io");
  use_categories();
  choose_categories("cpu");
  use_categories();
  const trace loaded = snapshot();
  CHECK(outline(loaded) == "read add plain add plain");
  CHECK(loaded.only("read").category == "io");
  CHECK(loaded.named("plain")[0]->category == "cpu");
}

TEST_CASE("a category that is compiled out evaluates nothing") {
  if (!in_fresh_process()) return;
  int evaluated = 0;
  { TICKLINE_SCOPE_IN(verbose, "hidden", "count", ++evaluated); }
  CHECK(evaluated == 0);
  CHECK(snapshot().spans.empty());
}

TEST_CASE("TICKLINE_NEXT goes with a scope that is compiled out, and with no other") {
  if (!in_fresh_process()) return;
  const auto go_on = [] { TICKLINE_NEXT("in a callee"); };
  for (int turn = 0; turn < 2; ++turn) {
    TICKLINE_SCOPE("outer");
    {
      TICKLINE_SCOPE_IN(verbose, "hidden");
      { TICKLINE_SCOPE_IN(verbose, "also hidden"); }
      TICKLINE_NEXT("in the block");
      go_on();
      TICKLINE_SCOPE("first");
      TICKLINE_NEXT("second");
    }
    TICKLINE_NEXT("sibling");
  }
  CHECK(outline(snapshot()) == "outer outer/first outer/second sibling outer outer/first outer/second sibling");
}

namespace {

std::uint64_t later_ns() {
  const std::uint64_t until_ns = tickline::os_clock::now() + 50'000;
  while (tickline::os_clock::now() < until_ns) {
  }
  return until_ns;
}

}  // namespace

TEST_CASE("add_span gives the open scope children with the times that it is told") {
  if (!in_fresh_process()) return;
  for (int run = 0; run < 3; ++run) {
    TICKLINE_SCOPE("delegate");
    const std::uint64_t begin_ns = later_ns();  // A coarse clock could put the present before the scope's begin.
    later_ns();
    // Back to back, some of no length, and more than fill a chunk.
    for (std::uint64_t index = 0; index < 200; ++index)
      tickline::add_span(index % 2 == 0 ? "op" : "empty", begin_ns + (index + 1) / 2 * 400,
                         begin_ns + (index / 2 + 1) * 400, "index", index);
    TICKLINE_SCOPE("after");
  }
  const trace loaded = snapshot();
  REQUIRE(loaded.named("op").size() == 300);
  CHECK(loaded.named("empty").size() == 300);
  CHECK(loaded.named("op").back()->args["index"].integer() == 198);
  for (const span* each : loaded.named("op")) {
    CHECK(each->path() == "delegate/op");
    CHECK(std::abs(each->duration_ns() - 400) <= 8);
  }
  CHECK(loaded.named("after").back()->path() == "delegate/after");
  CHECK(loaded.lost_events() == 0);
}

TEST_CASE("add_span counts times that don't fit its scope, and shows a span that overlaps a sibling as an async one") {
  if (!in_fresh_process()) return;
  const std::uint64_t before_ns = later_ns();
  later_ns();
  {
    TICKLINE_SCOPE("scope");
    const std::uint64_t first_ns = later_ns();
    const std::uint64_t second_ns = later_ns();
    tickline::add_span("backwards", second_ns, first_ns);
    tickline::add_span("too early", before_ns, first_ns);
    tickline::add_span("too late", first_ns, second_ns + 60'000'000'000);
    tickline::add_span("another clock", 0, 5);
    tickline::add_span("good", first_ns, second_ns);
    tickline::add_span("overlaps", first_ns + 10, second_ns + 10);
    { TICKLINE_SCOPE("child"); }
    tickline::add_span("overlaps", second_ns, later_ns());
    tickline::set_enabled(false);
    tickline::add_span("while off", 0, 0);
    tickline::set_enabled(true);
  }
  const std::uint64_t alone_ns = later_ns();
  tickline::add_span("alone", alone_ns, later_ns());
  const trace loaded = snapshot();
  CHECK(outline(loaded) == "scope scope/good scope/child alone");
  CHECK(loaded.only("good").begin_ns - loaded.only("scope").begin_ns > 40'000);
  CHECK(async_spans(loaded, "overlaps").size() == 2);
  CHECK(loaded.lost_events() == 4);
}

TEST_CASE("added spans that overlap a sibling are async ones, also when they fill chunks") {
  if (!in_fresh_process()) return;
  {
    TICKLINE_SCOPE("scope");
    const std::uint64_t begin_ns = later_ns();
    later_ns();
    { TICKLINE_SCOPE("child"); }
    for (std::uint64_t index = 0; index < 500; ++index)
      tickline::add_span("op", begin_ns + 10 * index, begin_ns + 10 * index + 5);
  }
  CHECK(async_spans(snapshot(), "op").size() == 500);
}

TEST_CASE("TICKLINE_NEXT after a scope whose category is off leaves the enclosing span alone") {
  if (!in_fresh_process({"TICKLINE_CATEGORIES=-io,-wait"})) return;
  for (int turn = 0; turn < 2; ++turn) {
    TICKLINE_SCOPE("outer");
    {
      TICKLINE_WAIT("lock");
      TICKLINE_NEXT("locked");
    }
    TICKLINE_SCOPE_IN(io, "read");
    TICKLINE_NEXT("parse");
  }
  CHECK(outline(snapshot()) == "outer outer");
}

TEST_CASE("marks and counters") {
  if (!in_fresh_process()) return;
  TICKLINE_INSTANT("miss", "key", "k1");
  TICKLINE_COUNTER("depth", -7);
  TICKLINE_COUNTER("depth", 0.5);
  const trace loaded = snapshot();
  CHECK((*loaded.with_phase("i", "miss").at(0))["args"]["key"].string() == "k1");
  const auto counters = loaded.with_phase("C", "depth");
  REQUIRE(counters.size() == 2);
  CHECK((*counters[0])["args"]["value"].number() == -7);
  CHECK((*counters[1])["args"]["value"].number() == 0.5);
}

TEST_CASE("arrows and async spans cross threads, and an id can be used again") {
  if (!in_fresh_process()) return;
  tickline::set_thread_name("sender");
  for (int turn = 0; turn < 2; ++turn) {
    {
      TICKLINE_SCOPE("send", "turn", turn);
      TICKLINE_FLOW_OUT(7);
      TICKLINE_ASYNC_BEGIN("request", &turn);
    }
    std::thread([&turn] {
      tickline::set_thread_name("receiver");
      TICKLINE_SCOPE("receive", "turn", turn);
      TICKLINE_FLOW_IN(7);
      TICKLINE_ASYNC_END("request", &turn);
    }).join();
  }
  const trace loaded = snapshot();
  REQUIRE(loaded.arrows.size() == 2);
  for (const arrow& each : loaded.arrows) {
    CHECK(loaded.track_name(*each.from) == "sender");
    CHECK(loaded.track_name(*each.to) == "receiver");
    CHECK(each.from->args["turn"].integer() == each.to->args["turn"].integer());
  }
  CHECK(loaded.with_phase("b", "request").size() == 2);
  CHECK(loaded.with_phase("e", "request").size() == 2);
}

TEST_CASE("an end with no partner is counted, and an async span that never ends is unfinished") {
  if (!in_fresh_process()) return;
  TICKLINE_FLOW_OUT(1);  // Outside any span.
  {
    TICKLINE_SCOPE("scope");
    TICKLINE_FLOW_IN(2);
    TICKLINE_ASYNC_END("never begun", 3);
    TICKLINE_ASYNC_BEGIN("never ended", 4);
  }
  const trace loaded = snapshot();
  CHECK(loaded.other_data["unmatched_link_ends"].integer() == 3);
  CHECK((*loaded.with_phase("e", "never ended").at(0))["args"]["unfinished"].boolean());
}

TEST_CASE("options that are refused say why, and none of them is applied") {
  if (!in_fresh_process()) return;
  tickline::options options;
  options.enabled = false;
  options.buffer_mb = 0;
  const tickline::result refused = tickline::configure(options);
  CHECK(!refused);
  CHECK(contains(refused.message(), "options.buffer_mb accepts a whole number"));
  { TICKLINE_SCOPE("still recording"); }
  CHECK(outline(snapshot()) == "still recording");
}

TEST_CASE("a dump that fails names the path") {
  if (!in_fresh_process()) return;
  const tickline::result written = tickline::dump("no such folder/trace.json");
  CHECK(!written);
  CHECK(contains(written.message(), "no such folder/trace.json"));
}
