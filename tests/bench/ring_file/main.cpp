// What saving costs: a ring file, a stream and `tickline run`, each against recording alone in the same run. It needs
// 3 GB in the temporary folder.
#include <filesystem>
#include <thread>
#include <tickline/tickline.hpp>

#include "../core/measure.hpp"

using namespace tickline::test;

namespace {

using words = std::vector<std::string>;

#define LEAF(name) \
  __attribute__((noinline)) void name(std::uint64_t value) { TICKLINE_SCOPE(#name, "value", value); }
LEAF(load)
LEAF(parse)
LEAF(convolve)
LEAF(activate)
LEAF(pool)
LEAF(reduce)
LEAF(store)

// Each step records eight events.
void step_with_integers(std::uint64_t index, std::uint64_t random) {
  TICKLINE_SCOPE("step", "index", index);
  load(random % 4096);
  parse(random / 4096 % 256);
  convolve(index % 32);
  activate(index % 32);
  pool(random >> 61U);
  reduce(64);
  store((random >> 32U) % 4096);
}

void step_with_all_kinds(std::uint64_t index, std::uint64_t random) {
  static const char* const names[] = {"token_embd.weight", "blk.7.attn_norm.weight", "blk.21.ffn_down.weight"};
  TICKLINE_SCOPE("node", "tensor", names[random % 3], "scale", 1.0 / static_cast<double>(1 + random % 97));
  TICKLINE_COUNTER("queue", random % 500);
  TICKLINE_INSTANT("ready", "index", index);
  TICKLINE_SCOPE("fetch");
  TICKLINE_NEXT("compute");
  for (int tile = 0; tile < 3; ++tile) {
    TICKLINE_SCOPE("tile", "row", random % 64, "column", tile);
  }
}

void record(const std::string& workload, std::uint64_t events, std::uint64_t thread_count) {
  const auto step = workload == "integers" ? &step_with_integers : &step_with_all_kinds;
  std::vector<std::thread> threads(thread_count);
  for (std::thread& thread : threads) {
    thread = std::thread([=] {
      for (std::uint64_t index = 0, random = 1; index < events / 8 / thread_count; ++index)
        step(index, random = random * 6364136223846793005U + 1442695040888963407U);
    });
  }
  for (std::thread& thread : threads) thread.join();
}

class workbench {
 public:
  struct outcome {
    double seconds;
    run_result last;
  };

  // The median of five.
  outcome timed(const words& command, const words& variables) const {
    std::vector<double> times;
    run_result last;
    for (int round = 0; round < 5; ++round) {
      std::filesystem::remove(folder_ / "a.tickline");
      times.push_back(time_ns([&] { last = run(command, {variables, folder_.path()}); }) / 1e9);
    }
    std::sort(times.begin(), times.end());
    return {median(times), last};
  }

  void compare(const char* way, const std::string& workload, long events, int threads, words prefix,
               const words& variables) const {
    const words program{self, workload, std::to_string(events), std::to_string(threads)};
    prefix.insert(prefix.end(), program.begin(), program.end());
    const double alone_s = timed(program, {"TICKLINE_OUTPUT="}).seconds;
    const outcome saved = timed(prefix, variables);
    std::error_code none;
    const auto bytes = static_cast<double>(std::filesystem::file_size(folder_ / "a.tickline", none));
    std::printf("%-20s %-9s %4ld M, %2d threads: %.2fx, %5.1f M a second, %4.1f bytes each, peak %3ld MiB, %s\n", way,
                workload.c_str(), events / 1'000'000, threads, saved.seconds / alone_s,
                static_cast<double>(events) / saved.seconds / 1e6, none ? 0.0 : bytes / static_cast<double>(events),
                static_cast<long>(saved.last.peak_memory_kib / 1024),
                contains(saved.last.err, "were lost") ? "with losses" : "none lost");
  }

  const std::string self = std::filesystem::read_symlink("/proc/self/exe");

 private:
  temporary_folder folder_;
};

}  // namespace

int main(int count, char** arguments) {
  if (count == 4) {
    record(arguments[1], std::stoull(arguments[2]), std::stoull(arguments[3]));
    return 0;
  }
  const workbench bench;
  const words under_run{COMMAND, "run", "-o", "a.tickline", "--"};
  const std::string waits = "TICKLINE_WHEN_FULL=wait";
  const int cores = static_cast<int>(std::thread::hardware_concurrency());
  const int threads = std::max(2, cores - 2);
  for (const char* const workload : {"integers", "mixed"}) {
    bench.compare("run", workload, 50'000'000, 1, under_run, {});
    bench.compare("run, waiting", workload, 50'000'000, threads, under_run, {waits});
    bench.compare("stream, waiting", workload, 50'000'000, threads, {},
                  {waits, "TICKLINE_STREAM=1", "TICKLINE_OUTPUT=a.tickline"});
  }
  bench.compare("run", "integers", 500'000'000, 1, under_run, {});
  for (const auto& [place, path] :
       {std::pair("ring file on tmpfs", "/dev/shm"), std::pair("ring file on disk", DISK_FOLDER)}) {
    const std::string file = path + std::string("/tickline-bench.ring");
    bench.compare(place, "integers", 20'000'000, 1, {}, {"TICKLINE_OUTPUT=", "TICKLINE_RING_FILE=" + file});
    std::filesystem::remove(file);
    std::filesystem::remove(file + ".previous");
  }

  const words loop{"sh", "-c", R"(for turn in $(seq 1000); do "$0" integers 8 1; done)", bench.self};
  words followed = under_run;
  followed.insert(followed.end(), loop.begin(), loop.end());
  std::printf("1,000 short processes under run, against saving nothing: %.2fx\n",
              bench.timed(followed, {}).seconds / bench.timed(loop, {"TICKLINE_OUTPUT="}).seconds);
}
