// The importer beside a DSP that is running.
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <random>
#include <thread>
#include <tickline/hexagon.hpp>
#include <tickline/summary.hpp>

#include "scenarios.hpp"

using namespace tickline::test;

namespace {

// One of the DSP's programs, recording into a mapping that this process shares.
class running_dsp {
 public:
  static constexpr size_t bytes = size_t{160} * 1024;

  explicit running_dsp(const char* scenario) {
    tickline::options options;
    options.output = "";
    tickline::configure(options);
    write_file(folder_ / "buffer", std::string(bytes, '\0'));
    const int file = open((folder_ / "buffer").c_str(), O_RDWR);
    memory = static_cast<char*>(mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0));
    close(file);
    program.emplace(std::vector<std::string>{"qemu-hexagon", MACROS, scenario, folder_ / "buffer"});
  }
  ~running_dsp() { munmap(memory, bytes); }
  running_dsp(const running_dsp&) = delete;
  running_dsp& operator=(const running_dsp&) = delete;

  [[nodiscard]] volatile uint64_t* mailbox() const { return reinterpret_cast<uint64_t*>(memory + bytes - 32); }

  void run_to(uint64_t step) const {
    mailbox()[1] = step - 1;
    for (int waited_ms = 0; mailbox()[0] != step; ++waited_ms) {
      REQUIRE(waited_ms < 60000);
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  }

  [[nodiscard]] trace dump() const {
    REQUIRE(tickline::dump(folder_ / "trace.json"));
    return load_trace(folder_ / "trace.json");
  }

  char* memory = nullptr;
  std::optional<child_process> program;

 private:
  temporary_folder folder_;
};

tickline::hexagon::import_options named(const char* name) {
  tickline::hexagon::import_options options;
  options.name = name;
  return options;
}

std::vector<const span*> spans_of(const trace& events, const std::string& dsp, const char* name) {
  std::vector<const span*> found;
  for (const span* each : events.named(name)) {
    if (events.track_name(*each).rfind(dsp, 0) == 0) found.push_back(each);
  }
  return found;
}

bool lies_inside(const span& inner, const span& outer) {
  return inner.begin_ns >= outer.begin_ns && inner.end_ns <= outer.end_ns;
}

}  // namespace

TEST_CASE("the host watches open scopes, and readings in the middle of a call add up to one trace") {
  using names = std::vector<std::string>;
  running_dsp dsp("live");
  {
    tickline::hexagon::importer importer(named("live"));
    CHECK(!importer.watch(nullptr, 0).status);
    dsp.run_to(1);
    CHECK(importer.watch(dsp.memory, dsp.bytes).threads.empty());
    {
      TICKLINE_INVOCATION(token, "frame");
      const tickline::hexagon::call call(importer, "offload", "rows", 100);
      dsp.mailbox()[2] = call.id();
      dsp.mailbox()[3] = token;
      dsp.run_to(2);
      tickline::hexagon::activity seen = importer.watch(dsp.memory, dsp.bytes);
      CHECK(seen.active_threads == 1);
      CHECK((seen.threads.at(0).open_scopes == names{"answer", "row"}));
      CHECK(seen.threads.at(0).token == token);
      CHECK(importer.read(dsp.memory, dsp.bytes));
      CHECK(dsp.dump().only("answer").unfinished());

      dsp.run_to(3);
      seen = importer.watch(dsp.memory, dsp.bytes);
      CHECK(seen.active_threads == 0);
      CHECK((seen.threads.at(0).open_scopes == names{"answer", "idle"}));
      CHECK(importer.read(dsp.memory, dsp.bytes));
      dsp.run_to(4);
    }
    // As an RPC argument would come: a copy, at any address.
    const std::string copy = ' ' + std::string(dsp.memory, dsp.bytes);
    CHECK(importer.read(copy.data() + 1, dsp.bytes));
    CHECK(importer.read(dsp.memory, dsp.bytes));
  }
  const trace events = dsp.dump();
  const span& answer = events.only("answer");
  CHECK(!answer.unfinished());
  CHECK(took(answer, 510));
  CHECK(std::abs(answer.duration_ns() - 510'000) < 10);
  CHECK(lies_inside(answer, events.only("offload")));
  CHECK(answer.args["instance"].integer() == events.only("frame").args["instance"].integer());
  CHECK(answer.args["clock_error_ns"].integer() > 0);
  CHECK(events.children(answer).size() == 50 + 2);
  CHECK(events.only("hung").unfinished());
  const temporary_folder folder;
  REQUIRE(tickline::write_summary(folder / "summary.csv"));
  CHECK(find_row(read_file(folder / "summary.csv"), "name", "hung")["unfinished"] == "1");
  CHECK(events.children(events.only("hung")).size() == 1);
  REQUIRE(events.arrows.size() == 1);
  CHECK(events.arrows[0].from->name == "offload");
  CHECK(events.arrows[0].to == &answer);
}

TEST_CASE("while four threads overwrite the ring, every span that is read is whole, and none is uncounted") {
  running_dsp dsp("racing");
  const std::int64_t lost_before = dsp.dump().lost_events();
  tickline::hexagon::importer importer(named("racing"));
  std::atomic<bool> ended{false};
  std::thread waiter([&] {
    dsp.program->wait();
    ended = true;
  });
  std::string problems;
  for (bool last = false, started = false; !last; std::this_thread::sleep_for(std::chrono::milliseconds(1))) {
    last = ended;
    const tickline::result outcome = importer.read(dsp.memory, dsp.bytes);
    if (started) problems += outcome.message();
    started = started || outcome;
  }
  waiter.join();
  CHECK(problems == "");
  const trace events = dsp.dump();
  std::int64_t whole = 0;
  for (const span* leaf : spans_of(events, "racing", "leaf")) whole += !leaf->unfinished() && took(*leaf, 5) ? 1 : 0;
  for (const span* batch : spans_of(events, "racing", "batch"))
    whole += !batch->unfinished() && took(*batch, 500) ? 1 : 0;
  CHECK(whole > 1000);
  CHECK(whole + events.lost_events() - lost_before == 4LL * 200 * 101);
}

TEST_CASE("a buffer in which the DSP starts afresh is read afresh, onto the same tracks") {
  const running_dsp dsp("switching");
  tickline::hexagon::importer importer(named("afresh"));
  for (const char* scenario : {"every_macro", "switching"}) {
    const std::string capture = run_on_dsp(MACROS, scenario).capture;
    CHECK(importer.read(capture.data(), capture.size()));
  }
  const trace events = dsp.dump();
  CHECK(spans_of(events, "afresh", "store").size() == 2);
  REQUIRE(spans_of(events, "afresh", "leaf").size() == 2);
  CHECK(spans_of(events, "afresh", "leaf")[1]->duration_ns() == 5000);
  CHECK(spans_of(events, "afresh", "leaf")[0]->tid == spans_of(events, "afresh", "store")[0]->tid);
}

TEST_CASE("whichever word of a capture is damaged, the trace stays valid and most spans are in it") {
  const running_dsp dsp("switching");
  const std::string good = read_file(DATA "/version_1.capture");
  std::mt19937 random(1);
  constexpr size_t trials = 60;
  tickline::hexagon::importer importer(named("damaged"));
  for (size_t trial = 0; trial < trials; ++trial) {
    std::string damaged = good;
    damaged[offsetof(tickline::detail::capture_header, serial)] = static_cast<char>(trial);
    size_t at = 0;
    while (good[at = random() % good.size()] == 0) {
    }
    damaged[at / 4 * 4 + random() % 4] = static_cast<char>(random());
    importer.read(damaged.data(), damaged.size());
  }
  CHECK(spans_of(dsp.dump(), "damaged", "tile").size() > trials * 246 * 9 / 10);
}

TEST_CASE("with drift and sleep, work stays inside its call, and the stated error covers the true one") {
  std::mt19937_64 random(7);
  const auto up_to = [&](std::int64_t most) {
    return static_cast<std::int64_t>(random() % static_cast<uint64_t>(most));
  };
  for (int trial = 0; trial < 200; ++trial) {
    const std::int64_t drift_ppm = up_to(900) - 450;
    std::int64_t offset_ns = up_to(1LL << 50U);
    std::int64_t now_ns = 0;
    struct round_trip {
      double host_begin_ns, host_end_ns, device_begin_ns, device_end_ns;
    };
    std::vector<round_trip> trips;
    std::vector<double> true_begins_ns;
    const auto on_dsp = [&](std::int64_t ns) { return ns + ns * drift_ppm / 1'000'000 + offset_ns; };
    for (int call = 0; call < 50; ++call) {
      if (call == 25) offset_ns += 60'000'000'000;
      now_ns += up_to(trial % 2 == 0 ? 100'000 : 1'000'000'000);
      const std::int64_t begin_ns = now_ns + 5000 + up_to(200'000);
      const std::int64_t end_ns = begin_ns + up_to(5'000'000);
      const std::int64_t seen_ns = end_ns + 5000 + up_to(200'000);
      trips.push_back({static_cast<double>(now_ns), static_cast<double>(seen_ns), static_cast<double>(on_dsp(begin_ns)),
                       static_cast<double>(on_dsp(end_ns))});
      true_begins_ns.push_back(static_cast<double>(begin_ns));
      now_ns = seen_ns;
    }
    tickline::detail::clock_fit fit(500e-6);
    for (const round_trip& trip : trips)
      fit.add_round_trip(trip.device_begin_ns, trip.device_end_ns, trip.host_begin_ns, trip.host_end_ns);
    REQUIRE(fit.settle(trips.front().device_begin_ns - 1, trips.back().device_end_ns));
    const auto placed = [&](double ns) { return ns + std::round(fit.place(ns).offset_ns(ns)); };
    int wrong = 0;
    for (size_t call = 0; call < trips.size(); ++call) {
      const round_trip& trip = trips[call];
      const double begin_ns = placed(trip.device_begin_ns);
      const double end_ns = placed(trip.device_end_ns);
      const double error_ns = fit.place(trip.device_begin_ns).error_ns(trip.device_begin_ns);
      const bool inside = begin_ns >= trip.host_begin_ns && end_ns <= trip.host_end_ns;
      const bool same_length = std::abs(end_ns - begin_ns - (trip.device_end_ns - trip.device_begin_ns)) < 0.5;
      const bool honest = std::abs(begin_ns - true_begins_ns[call]) <= error_ns && error_ns < 220'000;
      wrong += inside && same_length && honest ? 0 : 1;
    }
    CHECK_MESSAGE(wrong == 0, "trial ", trial);
  }
}

TEST_CASE("hexagon_offload: two invocations at once, each DSP span inside its host call, each billed its own") {
  const temporary_folder folder;
  run_options options;
  options.environment = {"TICKLINE_OUTPUT=" + folder / "trace.json", "TICKLINE_SUMMARY=" + folder / "summary.csv"};
  const run_result ran = run({OFFLOAD, folder / "saved"}, options);
  REQUIRE_MESSAGE(ran.exit_status == 0, ran.err);
  const trace events = load_trace(folder / "trace.json");
  CHECK(events.lost_events() == 0);
  CHECK(contains(events.other_data["DSP clock"].string(), "aligned with the host's clock to within"));

  std::map<std::int64_t, const span*> calls;
  for (const span* call : events.named("offload")) calls[call->args["instance"].integer()] = call;
  REQUIRE(calls.size() == 6);
  std::map<std::int64_t, std::int64_t> rows;
  int outside = 0;
  for (const span* each : events.in_category("dsp")) {
    const span& call = *calls.at(each->args["instance"].integer());
    outside += lies_inside(*each, call) && contains(events.track_name(*each), call.parent->name) ? 0 : 1;
    if (each->name == "filter") rows[each->args["instance"].integer()] += each->args["rows"].integer();
  }
  CHECK(outside == 0);
  for (const auto& [token, call] : calls) CHECK(rows[token] == 238);
  CHECK(events.named("row").size() == size_t{4} * 50);
  REQUIRE(events.arrows.size() == 6);
  for (const arrow& each : events.arrows) CHECK(each.from == calls.at(each.to->args["instance"].integer()));
  for (size_t frame = 0; frame < 3; ++frame) {
    const span& sharpen = *events.named("sharpen").at(frame);
    const span& edges = *events.named("edges").at(frame);
    CHECK(std::max(sharpen.begin_ns, edges.begin_ns) < std::min(sharpen.end_ns, edges.end_ns));
  }
  CHECK(find_row(read_file(folder / "summary.csv"), "name", "row")["count"] == "1428");

  const conversion converted(read_file(folder / "saved"));
  CHECK(converted.events.spans.size() == events.in_category("dsp").size());
  CHECK(converted.events.other_data["unmatched_link_ends"].integer() == 0);
}
