#include <array>
#include <atomic>
#include <thread>

#include <tickline/tickline.hpp>

#include "../../library/counts/sites.hpp"
#include "measure.hpp"

__attribute__((noinline)) void empty_scope() { TICKLINE_SCOPE("scope"); }

namespace {

__attribute__((noinline)) void two_reads() {
  __asm__ __volatile__("rdtsc" : : : "rax", "rdx");
  __asm__ __volatile__("rdtsc" : : : "rax", "rdx");
}

__attribute__((noinline)) void next_span() { TICKLINE_NEXT("next"); }

template <void (*Function)()>
double ns_a_call(long count) {
  return time_ns([count] {
           for (long left = count; left > 0; --left) Function();
         }) /
         static_cast<double>(count);
}

const std::array<std::pair<const char*, double (*)(long)>, 9> events{
    {{"two reads", &ns_a_call<two_reads>},
     {"an empty scope", &ns_a_call<one_scope>},
     {"TICKLINE_NEXT", &ns_a_call<next_span>},
     {"one integer", &ns_a_call<one_integer>},
     {"two integers and a double", &ns_a_call<three_numbers>},
     {"an integer and a text", &ns_a_call<integer_and_text>},
     {"a run-time name", &ns_a_call<run_time_name>},
     {"a counter", &ns_a_call<counter>},
     {"an instant", &ns_a_call<instant>}}};

// The loader runs these two around the library's own set-up.
double loading_ns = 0;
void before_loading(int /*count*/, char** /*arguments*/, char** /*environment*/) {
  now_ns();  // The clock's own first use.
  loading_ns = -now_ns();
}
__attribute__((section(".preinit_array"), used)) auto* const before_loading_entry = &before_loading;
__attribute__((constructor(102))) void after_loading() { loading_ns += now_ns(); }

}  // namespace

void time_batches(long thread_count) {
  using minima = std::vector<double>;
  std::vector<minima> results(static_cast<std::size_t>(thread_count), minima(events.size(), 1e9));
  std::atomic<long> ready{0};
  std::vector<std::thread> threads;
  threads.reserve(results.size());
  for (minima& best : results) {
    threads.emplace_back([&] {
      TICKLINE_SCOPE("for TICKLINE_NEXT to end");
      for (++ready; ready != thread_count;) std::this_thread::yield();
      for (int batch = 0; batch < 1000; ++batch) {
        for (std::size_t index = 0; index < best.size(); ++index)
          best[index] = std::min(best[index], events[index].second(5000));
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  const minima worst = *std::max_element(results.begin(), results.end(), [](const minima& left, const minima& right) {
    return left[1] / left[0] < right[1] / right[0];
  });
  for (std::size_t index = 0; index < worst.size(); ++index)
    std::printf("%f ", worst[index] / (index != 0 ? worst[0] : 1));
}

void time_long_run(long count) {
  const double before_ns = ns_a_call<two_reads>(count / 2);
  const double scope_ns = ns_a_call<empty_scope>(count);
  std::printf("%f\n", 2 * scope_ns / (before_ns + ns_a_call<two_reads>(count / 2)));
}

void time_first_scope(long /*unused*/) { std::printf("%f %f\n", time_ns(&empty_scope) / 1000, loading_ns / 1000); }

void report_recording() {
  for (const long threads : {1, 2}) {
    const auto figures = in_fresh_processes(3, "batches", threads);
    std::printf("%ld thread(s), against two reads of %.1f ns\n", threads, median(figures.at(0)));
    for (std::size_t index = 1; index < events.size(); ++index)
      std::printf("  %s: %.2fx\n", events[index].first, median(figures.at(index)));
  }
  std::printf("20 M scopes in a fresh process: %.2fx; with none overwritten: %.2fx\n",
              median(in_fresh_processes(5, "long_run", 20'000'000).at(0)),
              median(in_fresh_processes(5, "long_run", 20'000'000, "TICKLINE_BUFFER_MB=512").at(0)));
  const auto first = in_fresh_processes(21, "first_scope", 0);
  std::printf("first scope: %.0f us, after %.0f us while the program loads\n", median(first.at(0)),
              median(first.at(1)));
}
