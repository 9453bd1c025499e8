// Interrupts recording and reading at every instruction.
#include <algorithm>
#include <array>
#include <csetjmp>
#include <map>
#include <memory>
#include <optional>
#include <random>

#include <tickline/core/loop_table.hpp>
#include <tickline/read/lane_cut.hpp>

#include "../core/fresh_process.hpp"
#include "stepper.hpp"
#include "steps.hpp"

namespace {

namespace detail = tickline::detail;

const steps* const builds[] = {&unoptimised_steps, &optimised_steps, &library_steps, &portable_steps};

// Resolves the sites, which takes a lock.
void warm_up() {
  for (const steps* build : builds) build->every_kind();
}

void leave_free_slots(std::intptr_t slots) {
  const detail::lane& own = detail::current_lane();
  while (own.limit - own.cursor != slots * 16) optimised_steps.plain();
}

// Reads this thread's lane as a dump does.
struct lane_reader {
  const detail::lane& own = detail::current_lane();
  const detail::trace_image image = detail::trace_image::of_process(
      {reinterpret_cast<const char*>(&detail::ring_of(own)), detail::byte_view::unbounded});
  detail::lane_cut cut{image};

  // How many events had begun at the cut.
  std::uint64_t take() { return cut.take(own) ? cut.events + cut.open_count : 0; }
};

}  // namespace

TEST_CASE("scopes in a handler at every instruction are kept or counted, and the interrupted ones are whole") {
  if (!in_fresh_process()) return;
  warm_up();
  std::int64_t others = 0;
  std::int64_t interrupted = 4;
  const auto in_handler = [&](int /*step*/) {
    TICKLINE_SCOPE("handler", "text", "its own");
    TICKLINE_SCOPE("nested");
    others += 2;
    return true;
  };
  in_handler(0);
  for (const steps* build : builds) {
    CHECK(step_through(build->every_kind, in_handler) > 500);
    ++interrupted;
  }
  const trace loaded = snapshot();
  std::map<std::string, std::int64_t> paths;
  for (const span& each : loaded.spans) ++paths[each.path()];
  for (const char* path : {"outer", "outer/first", "outer/second", "outer/third", "outer/fourth", "outer/plain"}) {
    CHECK_MESSAGE(paths[path] == interrupted, path);
  }
  for (const span* third : loaded.named("third")) CHECK(third->args["n"].integer() == 3);
  const auto handlers = loaded.named("handler");
  CHECK(std::all_of(handlers.begin(), handlers.end(),
                    [](auto* each) { return each->args["text"].string() == "its own"; }));
  CHECK(static_cast<std::int64_t>(loaded.spans.size() + loaded.with_phase("i", "mark").size()) + loaded.lost_events() ==
        others + interrupted * every_kind_events);
}

TEST_CASE("a cut at every instruction sees each event once, in the stack or in the ring") {
  if (!in_fresh_process()) return;
  warm_up();
  const auto reader = std::make_unique<lane_reader>();
  for (const steps* build : builds) {
    // A plain record, a mark and a record with arguments each meet the end of a chunk.
    for (const int free_slots : {0, 3, 5}) {
      leave_free_slots(free_slots);
      const std::uint64_t begin_ticks = tickline::default_clock::now();
      const std::uint64_t before = reader->take();
      std::uint64_t begun = before;
      int faults = 0;
      step_through(build->every_kind, [&](int /*step*/) {
        const std::uint64_t now_begun = reader->take();
        faults += now_begun - begun > 1 ? 1 : 0;
        begun = now_begun;
        for (std::uint32_t level = 0; level < reader->cut.open_count; ++level) {
          const std::uint64_t ticks = reader->cut.open[level].begin_ticks;
          faults += ticks < begin_ticks || ticks > tickline::default_clock::now() ? 1 : 0;
        }
        return true;
      });
      CHECK_MESSAGE(faults == 0, build->build, " with ", free_slots, " free slots");
      CHECK(begun == before + every_kind_events);
    }
  }
}

TEST_CASE("a cut that is interrupted by recording shows a moment that existed") {
  if (!in_fresh_process()) return;
  std::array<std::optional<tickline::basic_scope<manual_clock<1'000'000'000>>>, 4> guards;
  std::vector<std::uint64_t> stack;
  std::uint64_t ended = 0;
  std::vector<std::pair<std::uint64_t, std::vector<std::uint64_t>>> moments;
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  const auto move = [&] {
    if (stack.empty() || (stack.size() < guards.size() && random() % 2 == 0)) {
      stack.push_back(++manual_clock<1'000'000'000>::ticks());
      guards.at(stack.size() - 1).emplace(std::string(1000, 'a'));  // Three fill a chunk.
    } else {
      guards.at(stack.size() - 1).reset();
      stack.pop_back();
      ++ended;
    }
    moments.emplace_back(ended, stack);
  };
  move();
  const auto reader = std::make_unique<lane_reader>();
  int faults = 0;
  for (int round = 0; round < 20; ++round) {
    moments.assign(1, {ended, stack});
    step_through([&] { reader->take(); },
                 [&](int step) {
                   for (auto moves = random() % 100 == 0 ? random() % 6 : 0; moves > 0; --moves) move();
                   return step < 1500;
                 });
    std::vector<std::uint64_t> seen;
    for (std::uint32_t level = 0; level < reader->cut.open_count; ++level) {
      seen.push_back(reader->cut.open[level].begin_ticks);
    }
    faults += std::count(moments.begin(), moments.end(), std::pair(reader->cut.events, seen)) == 0 ? 1 : 0;
  }
  CHECK(faults == 0);
}

TEST_CASE("at no instruction, where a handler might jump out, is the cursor paired with another chunk's limit") {
  if (!in_fresh_process()) return;
  warm_up();
  const detail::lane& own = detail::current_lane();
  leave_free_slots(0);
  int faults = 0;
  step_through(optimised_steps.plain, [&](int /*step*/) {
    faults += own.cursor < own.limit && own.limit - own.cursor > std::intptr_t{detail::chunk_slots} * 16 ? 1 : 0;
    return true;
  });
  CHECK(faults == 0);
}

TEST_CASE("recording goes on after a handler has jumped out of it") {
  if (!in_fresh_process()) return;
  warm_up();
  static sigjmp_buf landing;
  static int jumps = 0;
  static bool jumped = true;
  for (; jumped; ++jumps) {
    jumped = false;
    TICKLINE_SCOPE("with a time limit");
    if (sigsetjmp(landing, 0) != 0) continue;
    static const std::function<bool(int)> jump = [](int step) {
      jumped = step == jumps;
      if (jumped) siglongjmp(landing, 1);
      return true;
    };
    step_through(optimised_steps.plain, jump);
  }
  optimised_steps.every_kind();
  const trace loaded = snapshot();
  CHECK(loaded.named("with a time limit").size() == jumps);
  CHECK(loaded.named("outer").size() == 5);
  CHECK(loaded.spans.back().path() == "outer/plain");
}

TEST_CASE("a handler's loop is never counted as the loop that it interrupts") {
  if (!in_fresh_process()) return;
  const auto pass = [] { TICKLINE_LOOP("interrupted"); };
  const auto other = [] { TICKLINE_LOOP("in the handler"); };
  // Gives the two loops ids that share an entry of the lane's cache.
  pass();
  const detail::site_description unused = detail::describe<tickline::default_clock, detail::cpu_category>({});
  static std::array<detail::site, detail::recent_loop_count - 1> fillers;
  for (std::size_t index = 0; index < fillers.size(); ++index) {
    const std::string place = '\0' + std::to_string(index);
    fillers.at(index).place = place.c_str();
    detail::resolve_site(fillers.at(index), unused);
  }
  other();
  const detail::lane& own = detail::current_lane();
  const detail::loop_node& counted = detail::node_at(own, detail::node_offset(own, 0));
  const detail::loop_node& intruder = detail::node_at(own, detail::node_offset(own, 1));
  REQUIRE(detail::site_id_of(intruder.meta) - detail::site_id_of(counted.meta) == detail::recent_loop_count);
  std::uint64_t passes = 1;
  for (; passes <= TICKLINE_LOOP_SPANS; ++passes, other()) pass();
  for (int target = 0; target < 200; ++target, passes += 2) {
    pass();
    step_through(pass, [&](int step) {
      if (step == target) other();
      return step < target;
    });
  }
  CHECK(counted.count == passes);
  for (std::uint32_t index = 0; index < own.loop_count; ++index) {
    CHECK(detail::node_at(own, detail::node_offset(own, index)).meta != 0);
  }
}

TEST_CASE("another thread may set a pass's frame aside at any instruction of the owner's, and the other way round") {
  if (!in_fresh_process()) return;
  const auto inner_loop = [] {
    TICKLINE_SCOPE("step");
    TICKLINE_LOOP("inner");
  };
  inner_loop();
  detail::lane& own = detail::current_lane();
  const std::uint32_t top = detail::outermost_top(own.frame_count);
  detail::frame& pass = detail::frame_at(own, top);
  int rounds = 0;
  for (bool has_met = true; has_met; ++rounds) {
    TICKLINE_LOOP("moved");
    has_met = false;
    step_through(inner_loop, [&](int step) {
      has_met = step == rounds;
      if (has_met) detail::set_aside(pass);
      return !has_met;
    });
  }
  CHECK(rounds > 50);
  int target = 0;
  for (bool has_met = true; has_met; ++target) {
    TICKLINE_LOOP("moved");
    has_met = false;
    step_through([&] { detail::set_aside(pass); },
                 [&](int step) {
                   has_met = step == target;
                   if (has_met) detail::set_aside_inner_frames(own, top + detail::frame_size);
                   return !has_met;
                 });
    REQUIRE(own.argument_top == 0);
  }
  CHECK(snapshot().lost_events() == 0);
}
