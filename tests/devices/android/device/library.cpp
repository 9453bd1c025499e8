// A library with steps for program.cpp to take.
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <tickline/tickline.hpp>

extern "C" long thread_local_lookups;

namespace {

struct library_object {
  bool worked = false;
  ~library_object() {
    if (worked) TICKLINE_INSTANT("library's destructor");
  }
} object;

__attribute__((noinline)) void scope_around(void (*body)()) {
  TICKLINE_SCOPE("around");
  body();
}

int descend(const volatile char* above) {
  const volatile char frame[256] = {above[0]};
  return frame[0] == 0 ? descend(frame) + frame[1] : 0;
}

void on_thread(void* (*run)(void*)) {
  pthread_t thread{};
  pthread_create(&thread, nullptr, run, nullptr);
  pthread_join(thread, nullptr);
}

void* const closed_page = mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANON, -1, 0);

void touch_closed_page() { *static_cast<volatile char*>(closed_page) = 1; }

}  // namespace

extern "C" {

void work() {
  TICKLINE_SCOPE("work", "scale", 0.1, "single", 2.5e-7F);
  object.worked = true;
  on_thread([](void* nothing) {
    TICKLINE_SCOPE("helper");
    return nothing;
  });
}

void be_killed() {
  scope_around([] { raise(SIGKILL); });
}

void switch_on() { tickline::set_enabled(true); }

void work_in_child() {
  if (fork() == 0) {
    TICKLINE_INSTANT("child");
    _exit(0);
  }
  wait(nullptr);
}

void crash() { scope_around(&touch_closed_page); }

void overflow() {
  scope_around([] { descend(""); });
}

void crash_on_untraced_thread() {
  on_thread([](void* nothing) {
    touch_closed_page();
    return nothing;
  });
}

void install_repairing_handler() {
  signal(SIGSEGV, [](int /*number*/) { mprotect(closed_page, 1, PROT_READ | PROT_WRITE); });
}

void raise_usr2() {
  scope_around([] { raise(SIGUSR2); });
}

void configure_quit() {
  tickline::options options;
  options.dump_signal = SIGQUIT;
  std::puts(tickline::configure(options) ? "accepted" : "refused");
}

void dump() { std::puts(tickline::dump("asked.json").message()); }

void count_lookups() {
  void (*const volatile kinds[])() = {[] { scope_around([] {}); }, [] { TICKLINE_SCOPE("number", "rows", 3); },
                                      [] { TICKLINE_SCOPE("text", "tensor", "embedding"); },
                                      [] { TICKLINE_SCOPE_DYNAMIC("name"); }};
  for (void (*const record)() : kinds) {
    record();
    const long before = thread_local_lookups;
    for (int count = 0; count < 10; ++count) record();
    std::printf("%ld ", thread_local_lookups - before);
  }
}
}
