// Scopes that end out of order, on another thread or never, and threads that compete for the ring.
#include <ucontext.h>

#include <algorithm>
#include <array>
#include <csetjmp>
#include <deque>
#include <memory>
#include <optional>
#include <random>
#include <thread>

#include <tickline/core/ring.hpp>

#include "../core/fresh_process.hpp"
#include "moving_fiber.hpp"

namespace {

namespace detail = tickline::detail;

struct reads {
  static constexpr const char* name = "reads";
  static std::uint64_t read() {
    static std::uint64_t count = 0;
    return ++count;
  }
};

using named_scope = tickline::basic_scope<tickline::default_clock>;
using measured_scope = tickline::basic_scope<tickline::default_clock, reads>;

class fiber : detail::immovable {
 public:
  explicit fiber(void (*run)()) {
    getcontext(&own_);
    own_.uc_stack = {stack_.data(), 0, stack_.size()};
    own_.uc_link = &caller_;
    makecontext(&own_, run, 0);
  }
  void resume() {
    running = this;
    swapcontext(&caller_, &own_);
  }
  static void yield() { swapcontext(&running->own_, &running->caller_); }

 private:
  static inline fiber* running = nullptr;
  std::vector<char> stack_ = std::vector<char>(std::size_t{256} << 10U);
  ucontext_t own_{};
  ucontext_t caller_{};
};

void phases() {
  TICKLINE_SCOPE("first");
  TICKLINE_NEXT("second");
}

// NOLINTBEGIN(cert-err52-cpp): as a C library's error path does.
std::jmp_buf landing;

template <class Scope>
[[noreturn]] void jump_out_of_scope() {
  const Scope scope("left", "text", "long enough to fill the argument stack soon, if it were never given back");
  std::longjmp(landing, 1);
}

template <class Scope>
void catch_jump() {
  if (setjmp(landing) == 0) jump_out_of_scope<Scope>();
}
// NOLINTEND(cert-err52-cpp)

void overwrite_stack() {
  std::array<volatile std::uint32_t, 4096> words{};
  // Whatever a guard had there, this reads as the offset of its frame, beside a wild pointer.
  for (volatile std::uint32_t& word : words) word = 0x3FE0;
  for (std::size_t index = 1; index < words.size(); index += 2) words.at(index) = 0;
}

// NOLINTNEXTLINE(misc-no-recursion)
void nest_at_random(std::mt19937& random, int depth) {
  const auto inside = [&] {  // NOLINT(misc-no-recursion)
    while (random() % 3 != 0) {
      if (random() % 2 == 0) {
        fiber::yield();
      } else if (random() % 4 == 0) {
        TICKLINE_NEXT("next");
      } else if (depth < 4) {
        nest_at_random(random, depth + 1);
      }
    }
  };
  const auto kind = random() % 4;
  if (kind == 0) {
    TICKLINE_SCOPE("plain");
    inside();
  } else if (kind == 1) {
    TICKLINE_SCOPE("arguments", "text", std::string(random() % 600, 'a'));
    inside();
  } else if (kind == 2) {
    const measured_scope scope("measured");
    inside();
  } else {
    TICKLINE_LOOP("pass");
    inside();
  }
}

std::size_t count_of(const trace& loaded, const std::string& name) {
  return loaded.named(name).size() + async_spans(loaded, name).size();
}

}  // namespace

TEST_CASE("a guard that outlasts the scope around it gets an async span") {
  if (!in_fresh_process()) return;
  {
    TICKLINE_SCOPE("root");
    std::optional<named_scope> outer(std::in_place, "outer");
    std::optional<named_scope> inner(std::in_place, "inner", "rows", 3);
    outer.reset();
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    { TICKLINE_SCOPE("meanwhile", "text", "of another scope"); }
    inner.reset();
    phases();
  }
  const trace loaded = snapshot();
  CHECK(outline(loaded) == "root root/outer root/meanwhile root/first root/second");
  const async_span inner = async_spans(loaded, "inner").at(0);
  CHECK(inner.begin_ns >= loaded.only("outer").begin_ns);
  CHECK(inner.begin_ns < loaded.only("outer").end_ns);
  CHECK(inner.end_ns > loaded.only("meanwhile").end_ns - 10);
  CHECK((*inner.begin)["args"]["rows"].integer() == 3);
  CHECK(loaded.lost_events() == 0);
}

TEST_CASE("a plain scope that is resumed inside a later one ends only itself") {
  if (!in_fresh_process()) return;
  phases();
  const auto suspend = [] {
    TICKLINE_SCOPE("suspended");
    fiber::yield();
  };
  for (int round = 0; round < 2; ++round) {  // A site's first scope takes the slow path.
    fiber task(suspend);
    {
      TICKLINE_SCOPE("scheduler");
      task.resume();
    }
    {
      TICKLINE_SCOPE("between");
      task.resume();
      phases();
    }
  }
  const trace loaded = snapshot();
  const std::string round = " scheduler between between/first between/second";
  CHECK(outline(loaded) == "first second" + round + round);
  CHECK(async_spans(loaded, "suspended").size() == 2);
  CHECK(loaded.lost_events() == 0);
}

TEST_CASE("an event loop that always has requests in flight keeps them all") {
  if (!in_fresh_process()) return;
  const auto plain = [] {
    TICKLINE_SCOPE("plain");
    fiber::yield();
  };
  const auto with_values = [] {
    TICKLINE_SCOPE_DYNAMIC(std::string("with values"), "size", 7);
    fiber::yield();
  };
  const auto invocation = [] {
    TICKLINE_INVOCATION(token, "invocation");
    fiber::yield();
  };
  const auto measured = [] {
    const measured_scope guard("measured");
    fiber::yield();
  };
  constexpr std::size_t rounds = 500;
  std::deque<fiber> in_flight;
  for (std::size_t round = 0; round < rounds; ++round) {
    for (void (*const run)() : {+plain, +with_values, +invocation, +measured}) in_flight.emplace_back(run).resume();
    for (; in_flight.size() > (round + 1 < rounds ? 20 : 0); in_flight.pop_front()) in_flight.front().resume();
  }
  CHECK(tickline::current_invocation() == 0);
  phases();
  const trace loaded = snapshot();
  for (const char* name : {"plain", "with values", "invocation", "measured"}) CHECK(count_of(loaded, name) == rounds);
  for (const async_span& each : async_spans(loaded, "with values")) CHECK((*each.begin)["args"]["size"].integer() == 7);
  CHECK(loaded.spans.back().path() == "second");
  CHECK(loaded.lost_events() == 0);
  CHECK(detail::current_lane().argument_top == 0);
}

TEST_CASE("so does one whose requests are suspended inside a loop's pass") {
  if (!in_fresh_process()) return;
  const auto pass = [] {
    TICKLINE_LOOP("pass");
    fiber::yield();
  };
  constexpr std::size_t rounds = 2000;
  std::deque<fiber> in_flight;
  for (std::size_t round = 0; round < rounds; ++round) {
    in_flight.emplace_back(+pass).resume();
    for (; in_flight.size() > (round + 1 < rounds ? 20 : 0); in_flight.pop_front()) in_flight.front().resume();
  }
  const trace loaded = snapshot();
  CHECK(count_of(loaded, "pass") == rounds);
  CHECK(loaded.lost_events() == 0);
}

TEST_CASE("a scope whose thread has ended is still ended by the thread that resumes it") {
  if (!in_fresh_process()) return;
  fiber task([] {
    TICKLINE_SCOPE("moved", "text", "kept");
    fiber::yield();
  });
  std::thread([&] { task.resume(); }).join();
  std::thread([&] {
    phases();
    task.resume();
    phases();
  }).join();
  const trace loaded = snapshot();
  CHECK(outline(loaded) == "first second first second");
  CHECK((*async_spans(loaded, "moved").at(0).begin)["args"]["text"].string() == "kept");
  CHECK(loaded.lost_events() == 0);
}

TEST_CASE("TICKLINE_NEXT splits its own function's span after a longjmp, and not that of a scheduler") {
  if (!in_fresh_process()) return;
  fiber task([] {
    TICKLINE_SCOPE("request");
    fiber::yield();
    TICKLINE_NEXT("must not split");
  });
  {
    TICKLINE_SCOPE("before");
    {
      TICKLINE_SCOPE("protected call");
      catch_jump<named_scope>();
      task.resume();
    }
    task.resume();
    TICKLINE_NEXT("after");
  }
  const trace loaded = snapshot();
  CHECK(outline(loaded) == "before before/protected call after");
  CHECK(async_spans(loaded, "request").size() == 1);
  CHECK(loaded.lost_events() == 1);
}

TEST_CASE("a longjmp costs only the scopes that it leaves, however often") {
  if (!in_fresh_process()) return;
  constexpr int jumps = 2000;
  for (int jump = 0; jump < jumps; ++jump) {
    TICKLINE_SCOPE("protected call");
    catch_jump<named_scope>();
  }
  { const named_scope scope("later", "text", std::string(1000, 'a')); }
  const trace loaded = snapshot();
  CHECK(loaded.named("protected call").size() == jumps);
  CHECK(loaded.named("later").size() == 1);
  CHECK(loaded.lost_events() == jumps);
}

TEST_CASE("TICKLINE_NEXT doesn't follow a guard with metrics that a longjmp has taken away") {
  if (!in_fresh_process()) return;
  {
    TICKLINE_SCOPE("root");
    catch_jump<measured_scope>();
    overwrite_stack();
    TICKLINE_NEXT("next");
  }
  const trace loaded = snapshot();
  CHECK(outline(loaded) == "root root/left");
  CHECK(loaded.only("left").args["reads"].integer() == 1);
  CHECK(loaded.lost_events() == 1);
}

TEST_CASE("fibers that share a thread may end any kind of scope in any order") {
  if (!in_fresh_process()) return;
  static std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  const auto run = [] {
    for (;;) nest_at_random(random, 0);
  };
  {
    TICKLINE_SCOPE("root");
    std::array<fiber, 3> tasks{fiber(run), fiber(run), fiber(run)};
    for (int turn = 0; turn < 5000; ++turn) tasks.at(random() % tasks.size()).resume();
  }
  phases();
  const trace loaded = snapshot();
  CHECK(!loaded.only("root").unfinished());
  CHECK(loaded.spans.back().path() == "second");
  CHECK(loaded.named("").empty());
  CHECK(loaded.lost_events() <= 3 * 5);  // Those that the fibers still have open.
}

TEST_CASE("a scope that ends on another thread is an async span, and holds none of the first thread's later work") {
  if (!in_fresh_process()) return;
  const auto scope = [] { record_across(5, &fiber::yield); };
  const auto pass = [] {
    TICKLINE_LOOP("moved pass");
    fiber::yield();
  };
  const auto measured = [] {
    const measured_scope guard("moved metrics");
    fiber::yield();
  };
  TICKLINE_SCOPE("root");
  const detail::lane& own = detail::current_lane();
  const auto state = [&] { return std::array<std::intptr_t, 3>{own.cursor, own.top, own.argument_top}; };
  for (void (*const run)() : {+scope, +pass, +measured}) {
    fiber task(run);
    task.resume();
    const auto before = state();
    std::thread([&] { task.resume(); }).join();
    CHECK(state() == before);
  }
  phases();
  const trace loaded = snapshot();
  CHECK(loaded.only("second").path() == "root/second");
  for (const char* name : {"moved pass", "moved metrics"}) CHECK(async_spans(loaded, name).size() == 1);
  CHECK(loaded.lost_events() == 0);
  const auto rounds = loaded.named("round");
  const auto moved = [&](const span* round) { return round->tid != loaded.only("root").tid; };
  CHECK(std::count_if(rounds.begin(), rounds.end(), moved) == 2);
}

TEST_CASE("a quiet thread's newest events don't go just because its chunk was claimed long ago") {
  if (!in_fresh_process({"TICKLINE_BUFFER_MB=1"})) return;
  const auto fill_chunks = [](std::uint32_t count) {
    std::thread([count] {
      for (std::uint32_t index = 0; index < count * detail::chunk_slots; ++index) {
        TICKLINE_SCOPE("busy");
      }
    }).join();
  };
  { TICKLINE_SCOPE("old"); }
  fill_chunks(250);  // Of 256.
  for (int index = 0; index < 300; ++index) {
    TICKLINE_SCOPE("recent");
  }
  fill_chunks(20);
  const temporary_folder folder;
  REQUIRE(tickline::dump(folder / "trace.json"));
  const std::string text = read_file(folder / "trace.json");
  int kept = 0;
  for (std::size_t at = 0; (at = text.find("\"recent\"", at + 1)) != std::string::npos;) ++kept;
  CHECK(kept == 300);
}

TEST_CASE("with more tracks than chunks, what is not kept is counted") {
  if (!in_fresh_process({"TICKLINE_BUFFER_MB=1"})) return;
  constexpr int threads = 300;
  // Each thread waits for the next, so all are alive at once.
  static void (*const record)(int) = [](int left) {
    phases();
    if (left > 1) std::thread(record, left - 1).join();
  };
  record(threads);
  for (int index = 0; index < 200; ++index) phases();
  const trace loaded = snapshot();
  CHECK(loaded.lost_events() >= 2 * (threads - 256));
  CHECK(static_cast<std::int64_t>(loaded.spans.size()) + loaded.lost_events() == 2 * (threads + 200));
}
