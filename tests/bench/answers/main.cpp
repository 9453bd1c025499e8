// `tickline report` against parsing its input with RapidJSON, and against Perfetto's importer. Times are processor
// times.
#include <rapidjson/filereadstream.h>
#include <rapidjson/reader.h>
#include <sys/resource.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <support/process.hpp>
#include <thread>
#include <tickline/tickline.hpp>

namespace {

using namespace tickline::test;
using words = std::vector<std::string>;

// Layers of 9 operators of uneven lengths, of which 3 have arguments.
void record_layers(long spans, bool in_invocations) {
  volatile std::uint64_t state = 1;
  const auto work = [&] {
    for (std::uint64_t left = state % 64 + 1; left > 0; --left) state = state * 6364136223846793005U + 1;
  };
  const auto layer = [&](long index) {
    TICKLINE_SCOPE("layer", "layer", index % 32);
    for (int part = 1; part <= 3; ++part) {
      TICKLINE_SCOPE("matmul", "m", 64 * part, "type", "q4_0");
      work();
      TICKLINE_NEXT("norm");
      work();
      TICKLINE_NEXT("add");
      work();
    }
  };
  for (long first = 0; first < spans / 10; first += 100) {
    const auto layers = [&] {
      for (long index = first; index < first + 100; ++index) layer(index);
    };
    if (in_invocations) {
      TICKLINE_INVOCATION(token, "token");
      layers();
    } else {
      layers();
    }
  }
}

int parse(const char* path) {
  std::FILE* const file = std::fopen(path, "rb");
  std::vector<char> block(std::size_t{1} << 16U);
  rapidjson::FileReadStream stream(file, block.data(), block.size());
  rapidjson::BaseReaderHandler<> nothing;
  const bool failed = rapidjson::Reader().Parse(stream, nothing).IsError();
  return std::fclose(file) != 0 || failed ? 1 : 0;
}

struct cost {
  double seconds = 1e9;
  double peak_mib = 0;
  std::string printed;

  void measure(const words& command, const words& environment = {}) {
    run_options options;
    options.environment = environment;
    options.environment.insert(options.environment.begin(), "TICKLINE_OUTPUT=");
    options.timeout_s = 1200;
    const double before = children_seconds();
    const run_result result = run(command, options);
    if (result.exit_status != 0) throw std::runtime_error(command[0] + " failed: " + result.err);
    seconds = std::min(seconds, children_seconds() - before);
    printed = result.out;
    peak_mib = static_cast<double>(result.peak_memory_kib) / 1024;
  }

  static double children_seconds() {
    rusage used{};
    getrusage(RUSAGE_CHILDREN, &used);
    return static_cast<double>(used.ru_utime.tv_sec + used.ru_stime.tv_sec) +
           static_cast<double>(used.ru_utime.tv_usec + used.ru_stime.tv_usec) / 1e6;
  }
};

void compare(long spans, const std::string& kind, bool with_importer) {
  const temporary_folder folder;
  const std::string trace = folder / "trace.json";
  const std::string self = std::filesystem::read_symlink("/proc/self/exe");
  cost().measure({self, kind, std::to_string(spans)}, {"TICKLINE_OUTPUT=" + trace, "TICKLINE_BUFFER_MB=512",
                                                       kind == "streamed" ? "TICKLINE_STREAM=1" : "TICKLINE_STREAM=0"});
  cost parsing;
  cost report;
  cost split;
  for (int round = 0; round < (spans > 1'000'000 ? 2 : 5); ++round) {
    parsing.measure({self, "parse", trace});
    report.measure({COMMAND_PATH, "report", trace});
    if (kind == "plain") split.measure({COMMAND_PATH, "report", trace, "--by", "layer", "--by", "m"});
  }
  std::printf("%.1f M spans, %s, %ju MB: report %.2f s, %.0f ns a span, %.0f MiB; %.2fx of parsing (target 2x)\n",
              static_cast<double>(spans) / 1e6, kind.c_str(), std::filesystem::file_size(trace) / 1'000'000,
              report.seconds, report.seconds * 1e9 / static_cast<double>(spans), report.peak_mib,
              report.seconds / parsing.seconds);
  if (kind == "plain")
    std::printf("  with two keys: %.2fx of parsing, %.0f MiB\n", split.seconds / parsing.seconds, split.peak_mib);
  if (!with_importer) return;
  cost importer;
  importer.measure({"node", QUERY_SCRIPT, trace, "select '' || count(*) from slice"});
  if (importer.printed != std::to_string(spans) + '\n')
    throw std::runtime_error("the importer counted " + importer.printed);
  std::printf("  Perfetto's importer: %.1f s, %.0fx of the report (target 10x)\n", importer.seconds,
              importer.seconds / report.seconds);
}

}  // namespace

int main(int count, char** arguments) {
  const std::string part = count == 3 ? arguments[1] : "";
  if (part == "parse") return parse(arguments[2]);
  if (!part.empty()) {
    const long spans = std::stol(arguments[2]) / 2;
    std::thread other(record_layers, spans, part == "invocations");
    record_layers(spans, part == "invocations");
    other.join();
    return 0;
  }
  compare(400'000, "plain", true);
  for (const char* kind : {"plain", "streamed", "invocations"}) {
    for (const long spans : {1'000'000, 10'000'000}) compare(spans, kind, false);
  }
}
