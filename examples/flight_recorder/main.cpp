// flight_recorder [BUDGET_MS]: a service that always records into a small ring, and writes a trace only when a request
// takes longer than its budget (50 ms). It factorises numbers, and one of its customers sends a large prime.
#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

#include <tickline/tickline.hpp>

namespace {

using milliseconds = std::chrono::duration<double, std::milli>;

constexpr int request_count = 100'000;
constexpr int dump_limit = 3;  // A service that is slow for good must not fill the disk.

std::string receive(int request) {
  return request == 90'000 ? "9007199254740881" : std::to_string(1'000'000 + request);
}

std::vector<std::uint64_t> factorise(std::uint64_t number) {
  TICKLINE_SCOPE("factorise", "number", number);
  std::vector<std::uint64_t> factors;
  for (std::uint64_t divisor = 2; divisor * divisor <= number; ++divisor) {
    for (; number % divisor == 0; number /= divisor) factors.push_back(divisor);
  }
  if (number > 1) factors.push_back(number);
  return factors;
}

std::string answer(int request) {
  TICKLINE_SCOPE("request", "id", request);
  TICKLINE_SCOPE("parse");
  const std::uint64_t number = std::stoull(receive(request));
  TICKLINE_NEXT("compute");
  const std::vector<std::uint64_t> factors = factorise(number);
  TICKLINE_NEXT("reply");
  std::string reply;
  for (const std::uint64_t factor : factors) reply += std::to_string(factor) + ' ';
  return reply;
}

struct service {
  milliseconds budget;
  std::atomic<int> next_request{0};
  std::atomic<int> slow_requests{0};
  std::atomic<std::size_t> bytes_sent{0};

  void serve() {
    for (int request = next_request++; request < request_count; request = next_request++) {
      const auto begin = std::chrono::steady_clock::now();
      bytes_sent += answer(request).size();
      const milliseconds latency = std::chrono::steady_clock::now() - begin;
      if (latency > budget && slow_requests++ < dump_limit) report(request, latency);
    }
  }

  // The other thread goes on serving, and recording, while this one writes.
  static void report(int request, milliseconds latency) {
    const std::string path = "slow-request-" + std::to_string(request) + ".json";
    const tickline::result written = tickline::dump(path);
    std::printf("request %d took %.0f ms: %s\n", request, latency.count(), written ? path.c_str() : written.message());
  }
};

}  // namespace

int main(int count, char** arguments) {
  char* rest = nullptr;
  const double budget_ms = count > 1 ? std::strtod(arguments[1], &rest) : 50;
  if (count > 2 || !(budget_ms > 0) || (rest != nullptr && *rest != '\0')) {
    std::fputs("usage: flight_recorder [BUDGET_MS], where the budget is a number above 0\n", stderr);
    return 2;
  }

  tickline::options options;
  options.output = "";    // No trace at exit.
  options.buffer_mb = 4;  // About the last 30,000 requests.
  tickline::configure(options);

  service running{milliseconds(budget_ms)};
  std::thread second([&running] {
    tickline::set_thread_name("worker 2");
    running.serve();
  });
  tickline::set_thread_name("worker 1");
  running.serve();
  second.join();
  std::printf("served %d requests (%zu bytes); %d took over %g ms\n", request_count, running.bytes_sent.load(),
              running.slow_requests.load(), budget_ms);
}
