// What a ring file costs the program, and what `tickline run` keeps. It needs 5 GB in the temporary folder.
#include <filesystem>
#include <thread>
#include <tickline/tickline.hpp>

#include "../core/measure.hpp"

using namespace tickline::test;

namespace {

__attribute__((noinline)) void one_scope() { TICKLINE_SCOPE("span"); }

// Prints the time of the first scope, and of it and all the others.
void record_at_once() {
  const double first_ns = time_ns(one_scope);
  const double rest_ns = time_ns([] {
    for (int index = 1; index < 20'000'000; ++index) one_scope();
  });
  std::printf("%f %f", first_ns, first_ns + rest_ns);
}

void record_steadily() {
  const auto begin = std::chrono::steady_clock::now();
  for (int ms = 0; ms < 10'000; ++ms) {
    std::this_thread::sleep_until(begin + std::chrono::milliseconds(ms));
    for (int index = 0; index < 5000; ++index) one_scope();
  }
}

struct times {
  double first_ns = 0;
  double all_ns = 0;
};

times times_with(const std::string& ring_file) {
  times found;
  std::istringstream(
      run({"/proc/self/exe", "at once"}, {{"TICKLINE_OUTPUT=", "TICKLINE_RING_FILE=" + ring_file}, ""}).out) >>
      found.first_ns >> found.all_ns;
  std::error_code none;
  std::filesystem::remove(ring_file, none);
  return found;
}

void compare_with_memory(const char* place, const std::string& folder) {
  std::vector<double> ratios;
  std::vector<double> first_ms;
  for (int round = 0; round < 9; ++round) {
    const double plain_ns = times_with("").all_ns;
    const times with_file = times_with(folder + "/tickline-bench.ring");
    ratios.push_back(with_file.all_ns / plain_ns);
    first_ms.push_back(with_file.first_ns / 1e6);
  }
  std::sort(ratios.begin(), ratios.end());
  std::sort(first_ms.begin(), first_ms.end());
  std::printf("20 M scopes with a ring file on %s: %.2fx; the first took %.1f ms\n", place, median(ratios),
              median(first_ms));
}

void follow(const char* output) {
  const temporary_folder folder;
  const std::string self = std::filesystem::read_symlink("/proc/self/exe");
  const run_result ran = run({COMMAND, "run", "-o", output, self, "steadily"}, {{}, folder.path()});
  std::printf("50 M spans at 5 M a second, peak %ld MiB: %s", static_cast<long>(ran.peak_memory_kib / 1024),
              ran.err.c_str());
}

}  // namespace

int main(int count, char** arguments) {
  if (count > 1) {
    std::string(arguments[1]) == "at once" ? record_at_once() : record_steadily();
    return 0;
  }
  compare_with_memory("tmpfs", "/dev/shm");
  compare_with_memory("the build's disk", DISK_FOLDER);
  follow("a.pftrace");
  follow("a.json");
}
