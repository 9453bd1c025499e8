// What loops, metrics and summaries cost, and how good corrected times are.
#include <sys/resource.h>

#include <array>
#include <map>
#include <thread>

#include <tickline/functions.hpp>
#include <tickline/metrics.hpp>
#include <tickline/summary.hpp>

#include "../core/measure.hpp"

void instrumented_call();

// Other files could read these, so the work on them stays.
std::uint64_t state = 1;
std::array<float, 2048> samples;
std::array<std::uint8_t, 2048> pixels, smoothed;

__attribute__((noinline)) void empty_scope() { TICKLINE_SCOPE("scope"); }

namespace {

__attribute__((noinline)) void empty_pass() { TICKLINE_LOOP("pass"); }

__attribute__((noinline)) void pass_in_scope() {
  TICKLINE_SCOPE("around");
  empty_pass();
}

__attribute__((noinline)) void scope_in_pass() {
  TICKLINE_LOOP("around");
  empty_scope();
}

__attribute__((noinline)) void scope_in_scope() {
  TICKLINE_SCOPE("around");
  empty_scope();
}

template <class Metric>
__attribute__((noinline)) void measured_scope() {
  const tickline::basic_scope<tickline::default_clock, Metric> scope("measured");
}

template <void (*Function)()>
double batch_ns() {
  return time_ns([] {
    for (int left = 5000; left > 0; --left) Function();
  });
}

void time_recording(long batches) {
  const std::vector<double (*)()> parts{&batch_ns<empty_scope>,
                                        &batch_ns<empty_pass>,
                                        &batch_ns<instrumented_call>,
                                        &batch_ns<scope_in_scope>,
                                        &batch_ns<pass_in_scope>,
                                        &batch_ns<scope_in_pass>,
                                        &batch_ns<measured_scope<tickline::thread_cpu_time>>,
                                        &batch_ns<measured_scope<tickline::page_faults>>};
  std::vector<double> best(parts.size(), 1e18);
  TICKLINE_SCOPE("outer");
  for (long batch = 0; batch < batches; ++batch) {
    for (std::size_t part = 0; part < parts.size(); ++part) best[part] = std::min(best[part], parts[part]());
  }
  std::printf("%f %f %f %f %f %f %f\n", best[0] / 5000, best[1] / best[0], best[2] / best[0], best[4] / best[3],
              best[5] / best[3], best[6] / 5000, best[7] / 5000);
}

volatile std::uint64_t result = 1;

// How much of a scope's cost the processor can overlap depends on the work, so there are several kinds.
__attribute__((noinline)) void volatile_sum(std::size_t steps) {
  for (std::size_t step = 0; step < steps; ++step) result = result + step;
}

__attribute__((noinline)) void scale_floats(std::size_t steps) {
  for (std::size_t step = 0; step < steps; ++step) samples[step] = samples[step] * 0.5F + 1;
}

__attribute__((noinline)) void smooth_pixels(std::size_t steps) {
  for (std::size_t at = 0; at < steps; ++at)
    smoothed[at] = static_cast<std::uint8_t>((pixels[at] + 2 * pixels[at + 1] + pixels[at + 2]) / 4);
}

std::uint64_t mix(std::uint64_t value, std::size_t steps) {
  for (std::size_t step = 0; step < steps; ++step) value = (value ^ value >> 7U) * 0x9E3779B97F4A7C15;
  return value;
}

__attribute__((noinline)) void own_hash(std::size_t steps) { state = mix(steps, steps); }
__attribute__((noinline)) void chained_hash(std::size_t steps) { state = mix(state, steps); }

struct child_work {
  const char* name;
  void (*run)(std::size_t);
};

constexpr std::array<child_work, 5> child_works{{{"a volatile sum", &volatile_sum},
                                                 {"scaling floats", &scale_floats},
                                                 {"smoothing pixels", &smooth_pixels},
                                                 {"a hash of its own", &own_hash},
                                                 {"one hash chained through all", &chained_hash}}};

void time_correction(long kind) {
  const auto work = child_works.at(static_cast<std::size_t>(kind)).run;
  constexpr int children = 10'000;
  const auto untraced = [work](std::size_t steps) {
    return time_ns([=] {
      for (int child = 0; child < children; ++child) work(steps);
    });
  };
  std::size_t steps = 100;
  for (int round = 0; round < 3; ++round) {
    const double least_ns = std::min({untraced(steps), untraced(steps), untraced(steps), untraced(steps)});
    steps =
        std::min<std::size_t>(2000, static_cast<std::size_t>(static_cast<double>(steps) * 100 * children / least_ns));
  }
  double untraced_ns = 1e18;
  for (int round = 0; round < 30; ++round) {
    untraced_ns = std::min(untraced_ns, untraced(steps));
    TICKLINE_SCOPE_DYNAMIC("parent " + std::to_string(round));
    for (int child = 0; child < children; ++child) {
      TICKLINE_SCOPE("child");
      work(steps);
    }
  }
  const tickline::summary made = tickline::summarize();
  double measured_ns = 1e18;
  double corrected_ns = 1e18;
  for (const tickline::span_summary& span : made.spans) {
    if (span.name == "child") continue;
    measured_ns = std::min(measured_ns, static_cast<double>(span.total_ns));
    corrected_ns = std::min(corrected_ns, static_cast<double>(span.corrected_total_ns));
  }
  std::printf("%f %f %f\n", untraced_ns / children, 100 * (measured_ns / untraced_ns - 1),
              100 * (corrected_ns / untraced_ns - 1));
}

void record_spans(long count) {
  for (long left = count / 4; left > 0; --left) {
    TICKLINE_SCOPE("frame");
    scope_in_scope();
    TICKLINE_SCOPE("work");
    chained_hash(state % 64);
  }
}

void time_summary(long count) {
  record_spans(count);
  const tickline::test::temporary_folder folder;
  const double trace_ns = time_ns([&] { tickline::dump(folder / "trace.json"); });
  const double summary_ns = time_ns([&] { tickline::write_summary(folder / "summary.json"); });
  std::printf("%f %f\n", summary_ns / trace_ns, summary_ns / 1e6);
}

void time_invocation_summary(long count) {
  TICKLINE_INVOCATION(token, "pipeline");
  std::thread([count, token] {
    TICKLINE_ADOPT(token);
    record_spans(count / 2);
  }).join();
  time_summary(count / 2);
}

void stream_summary(long count) {
  tickline::options options;
  options.summary = "stderr";
  tickline::configure(options);
  {
    TICKLINE_INVOCATION(token, "pipeline");
    for (long left = count; left > 0; left -= 20'000) {
      record_spans(20'000);
      std::this_thread::sleep_for(std::chrono::milliseconds(9));
    }
  }
  const tickline::summary made = tickline::summarize();
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  std::printf("%f %f\n", static_cast<double>(usage.ru_maxrss) / 1024, static_cast<double>(made.lost_events));
}

struct counting_clock {
  static constexpr std::uint64_t ticks_per_second = 1'000'000'000;
  static std::uint64_t now() {
    static std::uint64_t ticks = 0;
    return ticks += 3;
  }
};

#undef TICKLINE_CLOCK
#define TICKLINE_CLOCK counting_clock
void count_passes(long count) {
  for (long left = count; left > 0; --left) {
    TICKLINE_LOOP("pass");
  }
  const tickline::span_summary loop = tickline::summarize().spans.at(0);
  std::printf("%f %f\n", static_cast<double>(loop.count), static_cast<double>(loop.total_ns));
}

void report() {
  const auto costs = in_fresh_processes(3, "recording", 150);
  std::printf("against a scope of %.1f ns: a loop's pass %.2fx, an instrumented call %.2fx\n", median(costs.at(0)),
              median(costs.at(1)), median(costs.at(2)));
  std::printf("against a scope in a scope: one pass in a scope %.2fx, a scope in a pass %.2fx\n", median(costs.at(3)),
              median(costs.at(4)));
  std::printf("a scope with thread_cpu_time: %.0f ns; with page_faults: %.0f ns\n", median(costs.at(5)),
              median(costs.at(6)));
  for (std::size_t kind = 0; kind < child_works.size(); ++kind) {
    const auto errors = in_fresh_processes(5, "correction", static_cast<long>(kind));
    std::printf("a parent of 10,000 children of %.0f ns, %s: measured %+.1f%%, corrected %+.1f%%\n",
                median(errors.at(0)), child_works[kind].name, median(errors.at(1)), median(errors.at(2)));
  }
  for (const char* part : {"summary", "invocation_summary"}) {
    const auto times = in_fresh_processes(3, part, 4'000'000);
    std::printf("%s of 4 M spans: %.2fx writing their JSON, %.0f ms\n", part, median(times.at(0)), median(times.at(1)));
  }
  for (const long millions : {3, 12}) {
    const auto memory = in_fresh_processes(1, "stream", millions * 1'000'000, "TICKLINE_BUFFER_MB=16");
    std::printf("a streamed summary of %ld M spans through a ring of 16 MiB: peak %.0f MiB, %.0f lost\n", millions,
                memory.at(0).at(0), memory.at(1).at(0));
  }
  const auto totals = in_fresh_processes(1, "passes", 4'400'000'000);
  std::printf("4.4e9 passes of 3 ns: count %.0f, total %.0f ns\n", totals.at(0).at(0), totals.at(1).at(0));
}

}  // namespace

int main(int count, char** arguments) {
  const std::map<std::string, void (*)(long)> parts{
      {"recording", &time_recording}, {"correction", &time_correction},
      {"summary", &time_summary},     {"invocation_summary", &time_invocation_summary},
      {"stream", &stream_summary},    {"passes", &count_passes}};
  if (count == 3) {
    parts.at(arguments[1])(std::stol(arguments[2]));
  } else {
    report();
  }
}
