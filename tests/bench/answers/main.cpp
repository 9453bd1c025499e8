// Each way to ask `tickline report` and `diff`, against a plain report of the same trace. Times are the least of
// interleaved rounds, by the clock and in processor time.
#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <fstream>
#include <support/process.hpp>
#include <thread>
#include <tickline/tickline.hpp>

namespace {

using namespace tickline::test;
using words = std::vector<std::string>;

// Tokens of 100 layers of 9 operators of uneven lengths, of which 3 have arguments.
void record_tokens(long spans) {
  volatile std::uint64_t state = 1;
  const auto work = [&] {
    for (std::uint64_t left = state % 64 + 1; left > 0; --left) state = state * 6364136223846793005U + 1;
  };
  for (long first = 0; first < spans / 10; first += 100) {
    TICKLINE_SCOPE("token");
    for (long index = first; index < first + 100; ++index) {
      TICKLINE_SCOPE("layer", "serial", index);
      for (int part = 1; part <= 3; ++part) {
        TICKLINE_SCOPE("matmul", "m", 64 * part, "type", "q4_0");
        work();
        TICKLINE_NEXT("norm");
        work();
        TICKLINE_NEXT("add");
        work();
      }
    }
  }
}

struct cost {
  words command;
  double seconds = 1e9;
  double processor_seconds = 1e9;
  long long peak_mib = 0;

  void measure(const words& environment = {"TICKLINE_OUTPUT="}) {
    run_options options;
    options.environment = environment;
    options.timeout_s = 1200;
    const double before = children_seconds();
    const auto began = std::chrono::steady_clock::now();
    const run_result result = run(command, options);
    if (result.exit_status != 0) throw std::runtime_error(command[1] + " failed: " + result.err);
    seconds = std::min(seconds, std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count());
    processor_seconds = std::min(processor_seconds, children_seconds() - before);
    peak_mib = result.peak_memory_kib / 1024;
  }

  static double children_seconds() {
    rusage used{};
    getrusage(RUSAGE_CHILDREN, &used);
    return static_cast<double>(used.ru_utime.tv_sec + used.ru_stime.tv_sec) +
           static_cast<double>(used.ru_utime.tv_usec + used.ru_stime.tv_usec) / 1e6;
  }
};

// The first is what the others are held against.
void compare(const std::string& title, const std::vector<std::pair<std::string, words>>& ways) {
  std::vector<cost> costs;
  for (const auto& way : ways) {
    costs.push_back({way.second});
    costs.back().command.insert(costs.back().command.begin(), COMMAND_PATH);
  }
  for (int round = 0; round < 3; ++round) {
    for (cost& each : costs) each.measure();
  }
  std::puts(title.c_str());
  for (std::size_t index = 0; index < ways.size(); ++index) {
    const cost& own = costs[index];
    std::printf("  %-28s %6.3f s (%5.2fx), processor %6.3f s (%5.2fx), %lld MiB\n", ways[index].first.c_str(),
                own.seconds, own.seconds / costs[0].seconds, own.processor_seconds,
                own.processor_seconds / costs[0].processor_seconds, own.peak_mib);
  }
}

void compare_questions(const std::string& self, long spans, const std::string& ending) {
  const temporary_folder folder;
  const std::string trace = folder / ("trace" + ending);
  cost{{self, "record", std::to_string(spans)}}.measure({"TICKLINE_OUTPUT=" + trace, "TICKLINE_BUFFER_MB=512"});
  compare(std::to_string(spans) + " spans in " + ending,
          {{"report", {"report", trace}},
           {"only the rows, as CSV", {"report", trace, "-o", folder / "rows.csv"}},
           {"--by with 3 values", {"report", trace, "--by", "m"}},
           {"--by with a value a layer", {"report", trace, "--by", "serial"}},
           {"--where", {"report", trace, "--where", "m=64"}},
           {"--warmup 1", {"report", trace, "--warmup", "1"}},
           {"diff", {"diff", trace, trace}}});
}

// Each track has a few spans with gaps between them.
void write_tracks(const std::string& path, int processes, int device_tracks) {
  std::ofstream file(path);
  file << R"({"otherData":{"origin_ns":"5000000000"},"traceEvents":[)";
  for (int process = 1; process <= processes; ++process) {
    for (int track = 0; track <= device_tracks; ++track) {
      const std::string place = ",\"pid\":" + std::to_string(process) + ",\"tid\":" + std::to_string(track + 1);
      file << (process + track > 1 ? "," : "") << R"({"ph":"M","name":"thread_name")" << place
           << R"(,"args":{"name":"track )" << track << (track == 0 ? R"(","os_thread_id":7}})" : "\"}}");
      for (int span = 0; span < (device_tracks != 0 ? 200 : 4); ++span) {
        file << R"(,{"ph":"X","name":"work","cat":")" << (track == 0 ? "cpu" : "gpu") << '"' << place
             << ",\"dur\":10,\"ts\":" << 20 * span + track % 7 << "}\n";
      }
    }
  }
  file << "]}";
}

void compare_sizes(const std::string& title, int processes, int device_tracks) {
  const temporary_folder folder;
  write_tracks(folder / "few.json", processes, device_tracks);
  write_tracks(folder / "many.json", device_tracks == 0 ? 10 * processes : processes, 10 * device_tracks);
  compare(title,
          {{"report", {"report", folder / "few.json"}}, {"ten times as many", {"report", folder / "many.json"}}});
}

}  // namespace

// answers_bench [SPANS]
int main(int count, char** arguments) {
  if (count == 3) {
    std::thread other(record_tokens, std::stol(arguments[2]) / 2);
    record_tokens(std::stol(arguments[2]) / 2);
    other.join();
    return 0;
  }
  for (const char* ending : {".json", ".pftrace", ".tickline"})
    compare_questions(arguments[0], count == 2 ? std::stol(arguments[1]) : 10'000'000, ending);
  compare_sizes("100 device tracks", 1, 100);
  compare_sizes("10000 processes", 10'000, 0);
}
