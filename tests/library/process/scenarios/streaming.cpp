#include <cerrno>

#include "scenario.hpp"

namespace {

long long steady_ns() { return std::chrono::steady_clock::now().time_since_epoch() / std::chrono::nanoseconds{1}; }

// Runs a tenth fast once `hurry_from_ns` has passed: far worse than any real oscillator.
struct drifting_clock {
  static inline std::atomic<long long> hurry_from_ns{1LL << 62};
  static std::uint64_t now() {
    const long long ns = steady_ns();
    const long long from_ns = hurry_from_ns;
    return static_cast<std::uint64_t>(ns + (ns > from_ns ? (ns - from_ns) / 10 : 0));
  }
};

void wait_for_streamed_spans(long wanted) {
  static long offset = 0;
  static long found = 0;
  for (; found < wanted; sleep_ms(5)) {
    std::FILE* const file = std::fopen("trace.json", "rb");
    if (file == nullptr) continue;
    std::fseek(file, offset, SEEK_SET);
    // Only a span's phase has this letter.
    for (int letter = 0; (letter = std::getc(file)) != EOF; ++offset) found += letter == 'X' ? 1 : 0;
    std::fclose(file);
  }
}

}  // namespace

// Bursts that each fit in a small ring. The next begins when the last is in the file, so a slow machine loses nothing.
SCENARIO(paced_bursts) {
  TICKLINE_SCOPE("whole run");
  for (long burst = 1; burst <= count; ++burst) {
    TICKLINE_SCOPE("burst");
    for (int index = 0; index < 10000; ++index) {
      TICKLINE_SCOPE("paced");
    }
    wait_for_streamed_spans(burst * 10001 - 1);
  }
}

SCENARIO(record_then_hang) {
  TICKLINE_SCOPE("hung");
  std::thread([] { TICKLINE_SCOPE("on a thread that ended"); }).join();
  for (long index = 0; index < count; ++index) {
    TICKLINE_SCOPE("finished");
  }
  start_blocked_thread();
  say("ready");
  hang();
}

SCENARIO(drifting) {
  for (long index = 0; index < count; ++index) {
    if (index == count / 2) drifting_clock::hurry_from_ns = steady_ns();
    const long long before_ns = steady_ns();
    { const tickline::basic_scope<drifting_clock> scope("timed"); }
    std::printf("%lld %lld\n", before_ns, steady_ns());
    wait_for_streamed_spans(index + 1);
  }
}

SCENARIO(timed_scope) {
  { TICKLINE_SCOPE("first"); }
  sleep_ms(20);
  const long long before_ns = steady_ns();
  TICKLINE_SCOPE("timed");
  std::printf("%lld %lld\n", before_ns, steady_ns());
}

SCENARIO(busy_for_ever) {
  start_busy_thread();
  hang();
}

SCENARIO(flood) {
  for (long index = 0; index < count; ++index) {
    TICKLINE_SCOPE("flood");
  }
  say("ready");
}

// Prints what it was refused.
SCENARIO(stream_from_code) {
  { TICKLINE_SCOPE("before"); }
  tickline::options options;
  options.stream = true;
  tickline::configure(options);
  wait_for_streamed_spans(1);
  options.output = "other.json";
  say(tickline::configure(options).message());
  TICKLINE_SCOPE("after");
  say(tickline::dump("snapshot.json").message());
}

SCENARIO(output_from_code) {
  tickline::options options;
  options.output = "código 時間.json";
  options.buffer_mb = 2;
  tickline::configure(options);
  TICKLINE_SCOPE("one");
  say(tickline::dump("дамп 🙂.json").message());
}

// Prints the calls that changed errno.
SCENARIO(keeps_errno) {
  const auto check = [](const char* name, void (*call)()) {
    errno = EDOM;
    call();
    if (errno != EDOM) say(name);
  };
  check("first scope", [] { TICKLINE_SCOPE("one"); });
  check("set_thread_name", [] { tickline::set_thread_name("name"); });
  check("failed dump", [] { static_cast<void>(tickline::dump("missing/trace.json")); });
  check("dump", [] { static_cast<void>(tickline::dump("dump.json")); });
  check("set_enabled", [] { tickline::set_enabled(true); });
  check("configure", [] { tickline::configure({}); });
  // The second thread asks the system about the first, which has ended.
  for (int each = 0; each < 2; ++each) std::thread(check, "new thread", [] { TICKLINE_SCOPE("one"); }).join();
}
