#include "scenario.hpp"

namespace {

struct traced_destructor {
  const char* name = nullptr;
  ~traced_destructor() {
    if (name == nullptr) return;
    TICKLINE_SCOPE_DYNAMIC(name);
  }
};

// Made before the first scope, so it is destroyed after anything that the first scope registers with atexit.
traced_destructor early_static;

const bool recorded_before_main = [] {
  if (std::getenv("RECORD_BEFORE_MAIN") == nullptr) return false;
  TICKLINE_SCOPE("before main");
  return true;
}();

void record_around_a_thread_local() {
  thread_local traced_destructor before_first_scope{"thread-local made before"};
  TICKLINE_SCOPE("body");
  thread_local traced_destructor after_first_scope{"thread-local made after"};
}

void nest(long remaining) {
  TICKLINE_SCOPE("level");
  if (remaining > 1) nest(remaining - 1);
}

}  // namespace

SCENARIO(statics) {
  early_static.name = "early static";
  std::atexit([] { TICKLINE_SCOPE("atexit"); });
  TICKLINE_SCOPE("main", "recorded before", recorded_before_main);
  static const traced_destructor late_static{"late static"};
}

SCENARIO(first_scope_in_a_static_destructor) { early_static.name = "early static"; }

SCENARIO(thread_locals) {
  for (int each = 0; each < 2; ++each) std::thread(record_around_a_thread_local).join();
}

SCENARIO(exit_from_a_thread) {
  TICKLINE_SCOPE("main waits");
  start_blocked_thread();
  start_busy_thread();
  std::thread([] {
    TICKLINE_SCOPE("calls exit");
    std::exit(3);
  }).detach();
  hang();
}

SCENARIO(nothing) {}

SCENARIO(one_scope) {
  { TICKLINE_SCOPE("one"); }
  std::exit(static_cast<int>(count));
}

SCENARIO(many_scopes) {
  for (long index = 0; index < count; ++index) {
    TICKLINE_SCOPE("many", "index", index);
  }
}

SCENARIO(short_threads) {
  for (long index = 0; index < count; ++index) {
    std::thread([index] { TICKLINE_SCOPE("short", "index", index); }).join();
  }
}

SCENARIO(short_threads_beside_a_pool) {
  for (int each = 0; each < 64; ++each) start_blocked_thread();
  short_threads(count);
}

// Each thread of the pool holds on to a chunk of the ring, and those lie side by side.
SCENARIO(many_scopes_beside_a_pool) {
  for (int each = 0; each < 300; ++each) {
    std::atomic<bool> recorded{false};
    std::thread([&recorded] {
      { TICKLINE_SCOPE("pool"); }
      recorded = true;
      hang();
    }).detach();
    wait_for(recorded);
  }
  for (long index = 0; index < count; ++index) {
    TICKLINE_SCOPE("many", "index", index);
  }
}

SCENARIO(dynamic_names) {
  char name[32];
  for (long index = 0; index < count; ++index) {
    std::snprintf(name, sizeof name, "name %ld", index);
    TICKLINE_SCOPE_DYNAMIC(name);
  }
}

SCENARIO(deep_nesting) {
  const auto body = [](long depth) {
    nest(depth);
    TICKLINE_SCOPE("afterwards");
  };
  run_on_a_large_stack(body, count);
}

SCENARIO(thread_names) {
  std::thread([] {
    set_os_thread_name("early é");
    TICKLINE_SCOPE("named before");
  }).join();
  std::thread([] {
    TICKLINE_SCOPE("named after");
    set_os_thread_name("late");
  }).join();
  std::thread([] {
    tickline::set_thread_name("the user's");
    TICKLINE_SCOPE("named twice");
    set_os_thread_name("the system's");
  }).join();
  TICKLINE_SCOPE("still running");
  set_os_thread_name("running");
}
