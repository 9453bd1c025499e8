#include <atomic>

#include "../core/fresh_process.hpp"
#include "crowd.hpp"

#ifndef _WIN32
#include <pthread.h>
#endif

namespace {

constexpr int chunks_in_a_mebibyte = 256;

void record_steps(int count) {
  for (int step = 0; step < count; ++step) {
    TICKLINE_SCOPE("step");
  }
}

std::int64_t kept_and_lost(const trace& loaded) {
  return static_cast<std::int64_t>(loaded.spans.size()) + loaded.lost_events();
}

}  // namespace

TEST_CASE("threads that have ended leave the ring to those that run") {
  if (!in_fresh_process({"TICKLINE_BUFFER_MB=1"})) return;
  record_steps(1);
  { const crowd ended(chunks_in_a_mebibyte - 2); }
  record_steps(50'000);
  const trace loaded = snapshot();
  CHECK(loaded.named("step").size() == 50'001);
  CHECK(loaded.named("crowd").size() > 40);
  CHECK(kept_and_lost(loaded) == 50'001 + chunks_in_a_mebibyte - 2);
}

TEST_CASE("a thread takes the address space for loop totals only when it runs a loop") {
  if (!in_fresh_process()) return;
  namespace detail = tickline::detail;
  static_assert(detail::lane_bytes(detail::depth_limit, detail::host_argument_slots) < std::size_t{180} * 1024);
  record_steps(1);
  CHECK(detail::current_lane().loop_capacity == 0);
  { TICKLINE_LOOP("pass"); }
  CHECK(detail::current_lane().loop_capacity > 0);
  CHECK(snapshot().named("pass").size() == 1);
}

TEST_CASE("a lane whose chunk has been taken serves a new thread, and its count stays right") {
  if (!in_fresh_process({"TICKLINE_BUFFER_MB=1"})) return;
  for (int round = 1; round <= 3; ++round) {
    { const crowd overwritten(20); }
    record_steps(140'000);
  }
  { const crowd newest(20); }
  const trace loaded = snapshot();
  CHECK(loaded.named("crowd").size() == 20);
  CHECK(kept_and_lost(loaded) == 3 * 140'000 + 4 * 20);
}

TEST_CASE("threads come and go while the ring wraps and dumps are taken") {
  if (!in_fresh_process({"TICKLINE_BUFFER_MB=1"})) return;
  std::atomic<bool> done{false};
  std::int64_t steps = 0;
  std::thread busy([&] {
    for (; !done; steps += 1000) record_steps(1000);
  });
  for (int round = 0; round < 40; ++round) {
    { const crowd passing(40); }
    if (round % 10 != 0) continue;
    const trace loaded = snapshot();
    for (const span* each : loaded.named("crowd")) REQUIRE(each->parent == nullptr);
  }
  done = true;
  busy.join();
  CHECK(kept_and_lost(snapshot()) == steps + 1600);
}

#ifndef _WIN32
TEST_CASE("a thread's last destructor records on its track, even if its chunk has been taken by then") {
  if (!in_fresh_process({"TICKLINE_BUFFER_MB=1"})) return;
  pthread_key_t key{};
  REQUIRE(pthread_key_create(&key, [](void* steps) {
            std::thread(record_steps, *static_cast<int*>(steps)).join();
            TICKLINE_SCOPE("last");
          }) == 0);
  const auto run_thread = [key](int steps_before_last) {
    std::thread([&] {
      TICKLINE_SCOPE("first");
      pthread_setspecific(key, &steps_before_last);
    }).join();
    return snapshot();
  };
  const trace roomy = run_thread(1);
  CHECK(roomy.only("last").tid == roomy.only("first").tid);
  CHECK(roomy.lost_events() == 0);
  const trace wrapped = run_thread(140'000);
  CHECK(wrapped.named("first").empty());
  CHECK(wrapped.named("last").size() == 1);
  CHECK(kept_and_lost(wrapped) == 140'005);
}
#endif
