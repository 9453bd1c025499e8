// The macros that use something shared by all threads, on one thread and on many; and a site's first event.
// `contention_bench THREADS` replaces the default, which is 14 or the number of cores.
#include <algorithm>
#include <atomic>
#include <cstdio>
#include <string>
#include <thread>
#include <tickline/device.hpp>
#include <tickline/functions.hpp>
#include <utility>
#include <vector>

void instrumented_call();

namespace {

double median(std::vector<double> figures) {
  std::sort(figures.begin(), figures.end());
  return figures.at(figures.size() / 2);
}

// The mean of the threads, which start together.
template <class Use>
double ns_a_use(unsigned thread_count, Use use) {
  constexpr std::uint64_t uses = 200'000;
  std::atomic<unsigned> ready{0};
  std::atomic<std::uint64_t> total_ns{0};
  std::vector<std::thread> threads;
  for (std::uint64_t index = 0; index < thread_count; ++index) {
    threads.emplace_back([&, index] {
      tickline::device_track track("NPU", 1e9);
      use(track, 0);
      for (++ready; ready != thread_count;) std::this_thread::yield();
      const std::uint64_t begin_ns = tickline::os_clock::now();
      for (std::uint64_t count = 0; count < uses; ++count) use(track, ((index + 1) << 32U) + count % 1024 * 64);
      total_ns += tickline::os_clock::now() - begin_ns;
    });
  }
  for (std::thread& each : threads) each.join();
  return static_cast<double>(total_ns) / thread_count / uses;
}

template <class Use>
void print_row(const char* name, unsigned thread_count, Use use) {
  std::vector<double> alone;
  std::vector<double> together;
  for (int run = 0; run < 5; ++run) {
    alone.push_back(ns_a_use(1, use));
    together.push_back(ns_a_use(thread_count, use));
  }
  std::printf("%-26s %8.0f %10.0f %6.2f\n", name, median(alone), median(together), median(together) / median(alone));
}

template <int Index>
double first_event_ns() {
  static const std::string place = "model.cpp:" + std::to_string(Index) + '\0' + "stage " + std::to_string(Index);
  // A macro's site, with a line and a name of its own.
  static tickline::detail::site where{tickline::detail::site::unresolved, 0, nullptr, 0, place.c_str()};
  using namespace tickline::detail;
  const std::uint64_t begin_ns = tickline::os_clock::now();
  guard_of<tickline::default_clock>(begin_scope<tickline::default_clock, cpu_category>(where, where.word, "run"));
  return static_cast<double>(tickline::os_clock::now() - begin_ns);
}

template <int... Indices>
double median_first_event_ns(std::integer_sequence<int, Indices...> /*sites*/) {
  return median({first_event_ns<Indices>()...});
}

}  // namespace

int main(int count, char** arguments) {
  tickline::options options;
  options.output = "";
  if (!tickline::configure(options)) return 1;
  const unsigned threads = count > 1 ? static_cast<unsigned>(std::stoul(arguments[1]))
                                     : std::clamp(std::thread::hardware_concurrency(), 1U, 14U);
  for (int index = 0; index < 5'000'000; ++index) TICKLINE_INSTANT("touch the ring");
  std::printf("%-26s %8s %2u threads %6s\n", "ns a use", "1 thread", threads, "ratio");
  print_row("scope", threads, [](auto& /*track*/, std::uint64_t /*id*/) { TICKLINE_SCOPE("scope"); });
  print_row("instrumented function", threads, [](auto& /*track*/, std::uint64_t /*id*/) { instrumented_call(); });
  print_row("invocation", threads,
            [](auto& /*track*/, std::uint64_t /*id*/) { TICKLINE_INVOCATION(token, "request"); });
  print_row("allocate and free", threads, [](auto& /*track*/, std::uint64_t address) {
    TICKLINE_ALLOCATE(address, 64);
    TICKLINE_FREE(address, 64);
  });
  print_row("the same in a pool", threads, [](auto& /*track*/, std::uint64_t address) {
    TICKLINE_ALLOCATE(address, 64, "gpu");
    TICKLINE_FREE(address, 64, "gpu");
  });
  print_row("a device's call and span", threads, [](tickline::device_track& track, std::uint64_t /*id*/) {
    TICKLINE_SCOPE("launch");
    const tickline::device_call call = track.call();
    track.add(call, "kernel", call.host_ns + 1, call.host_ns + 5);
  });
  std::printf("%-26s %8.0f\n", "a site's first event", median_first_event_ns(std::make_integer_sequence<int, 101>()));
}
