#include <algorithm>
#include <atomic>
#include <random>
#include <thread>

#define TICKLINE_CLOCK model_clock
#include "fresh_process.hpp"

namespace {

// Shows a thread's manual clock, rounded down to the resolution.
struct model_clock {
  static constexpr std::uint64_t ticks_per_second = 1'000'000'000;
  static inline std::uint64_t resolution = 1;
  static std::uint64_t now() { return manual_clock<1>::ticks() / resolution * resolution; }
};

struct model_span {
  std::string path;
  std::int64_t begin_ns;
  std::int64_t end_ns;
};

// Records a random tree of scopes, and notes each in the order in which they end.
class random_thread {
 public:
  random_thread(unsigned seed, std::size_t size) : random_(seed), size_(size) {}

  void record() {
    while (ended.size() < size_) record_scope("", 0);
  }

  std::vector<model_span> ended;
  std::int64_t marks = 0;

 private:
  std::int64_t advance() {
    manual_clock<1>::ticks() += 2 + random_() % 100 + (random_() % 5000 == 0 ? std::uint64_t{1} << 32U : 0);
    return static_cast<std::int64_t>(model_clock::now());
  }

  void fill(const std::string& path, int depth, std::int64_t begin_ns, std::int64_t& end_ns) {
    while (depth < 12 && ended.size() < size_ && random_() % 2 == 0) record_scope(path + "/", depth + 1);
    if (random_() % 16 == 0) {
      advance();
      TICKLINE_INSTANT("mark");
      ++marks;
    }
    end_ns = advance();
    ended.push_back({path, begin_ns, end_ns});
  }

  void record_scope(const std::string& parent, int depth) {
    const std::int64_t begin_ns = advance();
    std::int64_t end_ns = 0;
    const auto choice = random_() % 8;
    if (choice == 0) {
      const std::string name = "d" + std::to_string(random_() % 100);
      TICKLINE_SCOPE_DYNAMIC(name, "padding", std::string(random_() % 600, 'x'));
      fill(parent + name, depth, begin_ns, end_ns);
    } else if (choice == 1) {
      TICKLINE_SCOPE("first");
      fill(parent + "first", depth, begin_ns, end_ns);
      TICKLINE_NEXT("next");
      fill(parent + "next", depth, end_ns, end_ns);
    } else {
      TICKLINE_SCOPE("plain");
      fill(parent + "plain", depth, begin_ns, end_ns);
    }
  }

  std::mt19937 random_;
  std::size_t size_;
};

// The track must hold the spans that ended last, at the model's times but for the nudges that keep them apart.
void check_track(std::vector<const span*> kept, const std::vector<model_span>& model, std::int64_t tolerance_ns) {
  std::sort(kept.begin(), kept.end(), [](const span* left, const span* right) { return left->end_ns < right->end_ns; });
  REQUIRE(kept.size() <= model.size());
  if (kept.empty()) return;  // A thread that ended early may have been overwritten whole.
  const std::int64_t offset_ns = kept.back()->end_ns - model.back().end_ns;
  auto expected = model.end() - static_cast<std::ptrdiff_t>(kept.size());
  for (const span* each : kept) {
    REQUIRE(each->path() == expected->path);
    REQUIRE(std::abs(each->begin_ns - offset_ns - expected->begin_ns) <= tolerance_ns);
    REQUIRE(std::abs(each->end_ns - offset_ns - expected->end_ns) <= tolerance_ns);
    ++expected;
  }
}

void check_against_model(unsigned seed, std::uint64_t resolution_ns, std::size_t spans_a_thread, bool wraps) {
  model_clock::resolution = resolution_ns;
  { TICKLINE_SCOPE("anchor"); }  // Ties the clock's zero to the timeline.
  std::vector<random_thread> models;
  std::vector<std::thread> threads;
  for (unsigned index = 0; index < 4; ++index) models.emplace_back(seed + index, spans_a_thread >> index);
  for (std::size_t index = 0; index < models.size(); ++index) {
    threads.emplace_back([&models, index] {
      tickline::set_thread_name(std::to_string(index));
      models[index].record();
    });
  }
  for (std::thread& thread : threads) thread.join();

  const trace loaded = snapshot();
  std::vector<std::vector<const span*>> tracks(models.size());
  std::string track;
  for (const span& each : loaded.spans) {
    if (&each == loaded.spans.data() || each.tid != (&each)[-1].tid) track = loaded.track_name(each);
    if (each.name != "anchor") tracks.at(std::stoul(track)).push_back(&each);
  }
  std::int64_t recorded = 1;
  for (std::size_t index = 0; index < models.size(); ++index) {
    check_track(tracks[index], models[index].ended, resolution_ns == 1 ? 1 : 100);
    recorded += static_cast<std::int64_t>(models[index].ended.size()) + models[index].marks;
  }
  const auto kept = static_cast<std::int64_t>(loaded.spans.size() + loaded.with_phase("i", "mark").size());
  CHECK(kept + loaded.lost_events() == recorded);
  if (wraps) CHECK(kept > 10'000);  // The ring holds about twice that.
  CHECK((loaded.lost_events() != 0) == wraps);
}

}  // namespace

TEST_CASE("random threads match the model") {
  if (in_fresh_process()) check_against_model(10, 1, 3000, false);
}

TEST_CASE("random threads match the model on a coarse clock") {
  if (in_fresh_process()) check_against_model(20, 1000, 3000, false);
}

TEST_CASE("random threads match the model when the ring wraps") {
  if (in_fresh_process({"TICKLINE_BUFFER_MB=1"})) check_against_model(30, 1, 30'000, true);
}

TEST_CASE("random threads match the model when the ring wraps on a coarse clock") {
  if (in_fresh_process({"TICKLINE_BUFFER_MB=1"})) check_against_model(40, 300, 30'000, true);
}

TEST_CASE("a full ring keeps the newest events and the open scopes, and marks the loss") {
  if (!in_fresh_process({"TICKLINE_BUFFER_MB=1"})) return;
  constexpr std::int64_t count = 60'000;
  TICKLINE_SCOPE("outer", "kept", "yes");
  for (std::int64_t index = 0; index < count; ++index) {
    TICKLINE_SCOPE("step", "index", index);
  }
  const trace loaded = snapshot();
  CHECK(loaded.only("outer").args["kept"].string() == "yes");
  const auto steps = loaded.named("step");
  CHECK(steps.size() > 20'000);
  CHECK(steps.front()->args["index"].integer() == loaded.lost_events());
  CHECK(steps.back()->args["index"].integer() == count - 1);
  CHECK(static_cast<std::int64_t>(steps.size()) + loaded.lost_events() == count);
  CHECK((*loaded.with_phase("i", "tickline: events lost").at(0))["args"]["lost_events"].integer() ==
        loaded.lost_events());
}

TEST_CASE("a dump taken while threads record and wrap has each thread at one moment") {
  if (!in_fresh_process({"TICKLINE_BUFFER_MB=1"})) return;
  std::atomic<bool> done{false};
  std::atomic<int> begun{0};
  const auto record = [&] {
    TICKLINE_SCOPE("thread");
    ++begun;
    for (std::int64_t turn = 0; !done; ++turn) {
      TICKLINE_SCOPE("turn", "number", turn, "text", std::string(300, static_cast<char>('a' + turn % 26)));
      TICKLINE_SCOPE("first");
      TICKLINE_NEXT("second");
    }
  };
  std::thread threads[] = {std::thread(record), std::thread(record)};
  while (begun != 2) std::this_thread::yield();
  for (int dump = 0; dump < 20; ++dump) {
    const trace loaded = snapshot();
    CHECK(loaded.named("thread").size() == 2);
    const span* last = nullptr;
    int faults = 0;
    for (const span* turn : loaded.named("turn")) {
      const std::int64_t number = turn->args["number"].integer();
      const bool follows = last != nullptr && last->tid == turn->tid;
      faults += turn->path() != "thread/turn";
      faults += turn->args["text"].string() != std::string(300, static_cast<char>('a' + number % 26));
      faults += follows && (number != last->args["number"].integer() + 1 || turn - last > 3 || last->unfinished());
      faults += follows && !turn->unfinished() && (turn[1].name != "first" || turn[2].name != "second");
      last = turn;
    }
    for (const span* second : loaded.named("second")) faults += second->path() != "thread/turn/second";
    CHECK(faults == 0);
  }
  done = true;
  for (std::thread& thread : threads) thread.join();
}
