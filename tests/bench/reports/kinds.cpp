// What a million of each kind of event cost to write or to add up, against a million scopes in the same process.
#include <sys/resource.h>

#include <filesystem>
#include <functional>
#include <tickline/summary.hpp>

#include "../core/measure.hpp"

namespace {

using recorder = std::function<void(std::uint64_t)>;

constexpr std::uint64_t million = 1'000'000;
constexpr std::uint64_t scattering = 0x9E3779B97F4A7C15;

/// The least of a few times, in ns an event.
double time_output(std::uint64_t count, const recorder& record, const std::string& name) {
  tickline::clear();
  for (std::uint64_t index = 0; index < count; ++index) record(index);
  const tickline::test::temporary_folder folder;
  const std::string path = folder / name;
  double least_ns = 1e18;
  for (int round = 0; round < 3; ++round) {
    std::filesystem::remove(path);
    least_ns = std::min(least_ns,
                        time_ns([&] { name == "summary.csv" ? tickline::write_summary(path) : tickline::dump(path); }));
  }
  return least_ns / static_cast<double>(count);
}

void scope(std::uint64_t index) { TICKLINE_SCOPE("scope", "id", index); }

void async_span(std::uint64_t index) {
  TICKLINE_ASYNC_BEGIN("request", index);
  TICKLINE_ASYNC_END("request", index);
}

void overlapping_async_span(std::uint64_t index) {
  constexpr std::uint64_t in_flight = 1000;
  TICKLINE_ASYNC_BEGIN("request", index * scattering);
  if (index >= in_flight) TICKLINE_ASYNC_END("request", (index - in_flight) * scattering);
}

void arrow(std::uint64_t index) {
  {
    TICKLINE_SCOPE("from");
    TICKLINE_FLOW_OUT(index);
  }
  TICKLINE_SCOPE("to");
  TICKLINE_FLOW_IN(index);
}

void invocation(std::uint64_t /*index*/) {
  TICKLINE_INVOCATION(token, "run");
  static_cast<void>(token);
}

void invocation_with_stage(std::uint64_t index) {
  TICKLINE_INVOCATION(token, "run");
  scope(index + token);
}

void compare(const char* what, const recorder& record, const std::string& name) {
  const double scope_ns = time_output(million, &scope, name);
  const double few_ns = time_output(million / 4, record, name);
  const double many_ns = time_output(million, record, name);
  std::printf("%s to %s: %.1fx a scope's %.0f ns; each of 1 M takes %.2fx as long as each of 250,000\n", what,
              name.c_str(), many_ns / scope_ns, scope_ns, many_ns / few_ns);
}

double peak_mib() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<double>(usage.ru_maxrss) / 1024;
}

void measure_memory(std::uint64_t count) {
  for (std::uint64_t index = 0; index < count; ++index) invocation_with_stage(index);
  const tickline::test::temporary_folder folder;
  const double before_mib = peak_mib();
  tickline::write_summary(folder / "summary.csv");
  std::printf("%f\n", peak_mib() - before_mib);
}

}  // namespace

int main(int count, char** arguments) {
  if (count == 3) {
    measure_memory(std::stoul(arguments[2]));
    return 0;
  }
  for (const long runs : {500'000, 2'000'000}) {
    const auto memory = in_fresh_processes(1, "memory", runs, "TICKLINE_BUFFER_MB=256");
    std::printf("a summary of %ld invocations takes %.0f MiB beside the ring\n", runs, memory.at(0).at(0));
  }
  tickline::options options;
  options.output = "";
  options.buffer_mb = 128;
  tickline::configure(options);
  for (const char* name : {"trace.pftrace", "trace.json"}) {
    compare("async spans", &async_span, name);
    compare("async spans with scattered ids, 1,000 at once,", &overlapping_async_span, name);
    compare("arrows, each with its two scopes,", &arrow, name);
  }
  compare("invocations", &invocation, "summary.csv");
  compare("invocations, each with a stage,", &invocation_with_stage, "summary.csv");
}
