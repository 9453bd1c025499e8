// The macros on the DSP. capture_test.cpp says what each scenario must give.
#include "support.hpp"

namespace {

struct dma {
  static constexpr const char* name = "dma";
};

struct other_clock {
  static constexpr uint64_t ticks_per_second = 1000;
  static uint64_t now() { return 1; }
};

void leaf() {
  TICKLINE_SCOPE("leaf");
  work(5);
}

void stages() {
  TICKLINE_SCOPE("load");
  work(10);
  TICKLINE_NEXT("store");
  work(20);
}

void every_macro() {
  start();
  tickline::set_thread_name("worker");
  work(5);
  TICKLINE_INVOCATION(token, "pipeline", "frame", 7);
  {
    TICKLINE_SCOPE("arguments", "signed", -3, "real", 1.5F, "flag", true, "text", "a \"b\"");
    work(5);
    TICKLINE_INSTANT("instant", "key", 9);
    TICKLINE_COUNTER("level", 42);
    TICKLINE_FLOW_OUT(5);
    TICKLINE_ASYNC_BEGIN("request", 6);
    TICKLINE_ALLOCATE(&buffer, 1000);
    work(5);
  }
  // A site's first use takes the slow path, and its second the fast one.
  for (int round = 0; round < 2; ++round) {
    stages();
    work(5);
  }
  static counters helper;
  as_thread(helper, [token] {
    TICKLINE_ADOPT(token);
    TICKLINE_SCOPE_IN(dma, "copy");
    work(5);
    TICKLINE_FLOW_IN(5);
    TICKLINE_ASYNC_END("request", 6);
    TICKLINE_FREE(&buffer, 1000);
    work(10);
  });
  TICKLINE_WAIT("join");
  work(15);
  {
    TICKLINE_SCOPE_DYNAMIC(buffer.size != 0 ? "dynamic" : "");
    work(5);
  }
  work(5);
}

// Two invocations are open at once, on two threads, and a third thread works for each in turn.
void shared_worker() {
  start();
  static counters other;
  static counters worker;
  TICKLINE_INVOCATION(first, "first");
  as_thread(other, [first] {
    TICKLINE_INVOCATION(second, "second");
    as_thread(worker, [first, second] {
      for (int job = 0; job < 5; ++job) {
        TICKLINE_ADOPT(job % 2 == 0 ? first : second);
        TICKLINE_ALLOCATE(&job, job % 2 == 0 ? 100 : 30);
        leaf();
        TICKLINE_FREE(&job, job % 2 == 0 ? 100 : 30);
      }
    });
    TICKLINE_WAIT("worker");
    work(25);
  });
  TICKLINE_WAIT("worker");
  work(25);
}

void growing_loop() {
  start();
  TICKLINE_SCOPE("kernel");
  for (uint32_t row = 1; row <= 300; ++row) {
    TICKLINE_LOOP("row");
    work(5);
    for (uint32_t column = 1; column <= row; ++column) {
      TICKLINE_LOOP("column");
      work(5 * column);
    }
  }
}

void four_threads() {
  start();
  on_four_threads([] {
    TICKLINE_SCOPE("thread");
    for (int round = 0; round < 5000; ++round) leaf();
  });
}

void recurse(int depth) {
  TICKLINE_SCOPE("level");
  work(5);
  if (depth > 1) recurse(depth - 1);
}

void past_the_limits() {
  tickline::hexagon::options options;
  options.threads = 3;
  options.name_bytes = 40;  // Two short names.
  start(options);
  for (uint32_t index = 0; index < 4; ++index) {
    as_thread(colliding_thread(index), [index] {
      for (uint32_t round = 0; round <= index; ++round) leaf();
    });
  }
  as_thread(colliding_thread(0), [] {
    recurse(130);
    TICKLINE_SCOPE("no room for this name");
    const tickline::basic_scope<other_clock> scope("on another clock");
  });
}

void switching() {
  leaf();
  tickline::hexagon::options options;
  const auto refuses = [&](void* bytes, size_t size) { require(!tickline::hexagon::start(bytes, size, options), 20); };
  refuses(nullptr, buffer.size);
  refuses(static_cast<char*>(buffer.bytes) + 4, buffer.size - 4);
  refuses(buffer.bytes, 4096);
  options.threads = 33;
  refuses(buffer.bytes, buffer.size);
  options.threads = 1;

  static uint32_t flushes = 0;
  options.flush = [](void* bytes, size_t size) {
    require(bytes == buffer.bytes && size <= buffer.size && size > buffer.size - 4096, 21);
    ++flushes;
  };
  start(options);
  refuses(buffer.bytes, buffer.size);
  stages();
  tickline::hexagon::flush();
  tickline::hexagon::stop();
  require(flushes == 2, 22);
  stages();

  start();
  {
    TICKLINE_SCOPE("outer");
    leaf();
    tickline::set_enabled(false);
    leaf();
    TICKLINE_SCOPE("unrecorded");
    work(5);
    tickline::set_enabled(true);
    TICKLINE_NEXT("must not split outer");
    leaf();
    work(5);
  }
  tickline::hexagon::stop();
  leaf();
}

// The last words of the file are a mailbox.
void live() {
  buffer.size -= 32;
  auto* const words = reinterpret_cast<volatile uint64_t*>(static_cast<char*>(buffer.bytes) + buffer.size);
  const auto reach = [&](uint64_t step) {
    for (words[0] = step; words[1] != step;) hexagon_linux::sleep_us(100);
  };
  start();
  reach(1);
  {
    TICKLINE_ADOPT(words[3]);
    TICKLINE_SCOPE("answer");
    TICKLINE_FLOW_IN(words[2]);
    for (int round = 0; round < 100; ++round) {
      TICKLINE_LOOP("row");
      work(5);
      if (round == 80) reach(2);
    }
    leaf();
    TICKLINE_WAIT("idle");
    reach(3);
    work(5);
  }
  TICKLINE_SCOPE("hung");
  leaf();
  reach(4);
}

// It wraps the ring many times while the host reads.
void racing() {
  start();
  on_four_threads([] {
    for (int round = 0; round < 200; ++round) {
      TICKLINE_SCOPE("batch", "round", round);
      for (int index = 0; index < 100; ++index) leaf();
      hexagon_linux::sleep_us(200);
    }
  });
  print("done", 1);
}

}  // namespace

int dsp_main(int argument_count, char** arguments) {
  static constexpr scenario scenarios[] = {{"every_macro", &every_macro},
                                           {"shared_worker", &shared_worker},
                                           {"growing_loop", &growing_loop},
                                           {"four_threads", &four_threads},
                                           {"past_the_limits", &past_the_limits},
                                           {"switching", &switching},
                                           {"live", &live},
                                           {"racing", &racing}};
  return run_scenario(argument_count, arguments, scenarios);
}
