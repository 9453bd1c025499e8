// command_bench [SPANS [OTHER]]: what reading a saved trace costs, beside simdjson adding up durations by name, and
// beside another build of the command if one is given. It needs 3 GB in the temporary folder.
#include <simdjson.h>

#include <chrono>
#include <filesystem>
#include <fstream>
#include <support/process.hpp>
#include <unordered_map>

using namespace tickline::test;

namespace {

using words = std::vector<std::string>;

/// What a script does with a trace that fits in memory: no nesting, no percentiles and no arguments.
bool add_up(const char* path) {
  const simdjson::padded_string json = simdjson::padded_string::load(path);
  simdjson::ondemand::parser parser;
  simdjson::ondemand::document trace = parser.iterate(json);
  std::unordered_map<std::string_view, double> totals;
  for (simdjson::ondemand::object event : trace["traceEvents"]) {
    if (std::string_view(event["ph"]) != "X") continue;
    const std::string_view name = event["name"];
    totals[name] += event["dur"].get_double().value();
  }
  return !totals.empty();
}

struct cost {
  double wall_s = 1e9;
  long peak_mib = 0;
};

/// The quickest of three runs.
cost measure(const words& command, const words& variables = {}, int rounds = 3) {
  run_options options;
  options.environment = variables;
  options.timeout_s = 600;
  cost least;
  for (int round = 0; round < rounds; ++round) {
    const auto start = std::chrono::steady_clock::now();
    const run_result ran = run(command, options);
    if (ran.exit_status != 0) throw std::runtime_error(ran.err);
    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
    least = {std::min(least.wall_s, took.count()), static_cast<long>(ran.peak_memory_kib / 1024)};
  }
  return least;
}

void compare_formats(const temporary_folder& folder, long spans, const std::string& other) {
  const std::string json = folder / "a.json";
  const std::string protobuf = folder / "a.pftrace";
  for (const std::string& path : {json, protobuf})
    measure({RECORDER, std::to_string(spans)},
            {"TICKLINE_OUTPUT=" + path, "TICKLINE_STREAM=on", "TICKLINE_WHEN_FULL=wait"}, 1);
  const cost peer = measure({"/proc/self/exe", "--add-up", json});
  std::printf("%ld spans, streamed into %.0f MB of JSON\n  %-28s %6.2f s  1.00x  %4ld MiB\n", spans,
              static_cast<double>(std::filesystem::file_size(json)) / 1e6, "simdjson, adding up by name", peer.wall_s,
              peer.peak_mib);
  const std::pair<const char*, words> jobs[] = {{"report of JSON", {"report", json}},
                                                {"report of protobuf", {"report", protobuf}},
                                                {"JSON to protobuf", {"convert", json, "-o", folder / "b.pftrace"}},
                                                {"protobuf to JSON", {"convert", protobuf, "-o", folder / "b.json"}}};
  for (const auto& [title, job] : jobs) {
    const auto measure_with = [&job = job](words command) {
      command.insert(command.end(), job.begin(), job.end());
      return measure(command);
    };
    const cost own = measure_with({PROGRAM});
    std::printf("  %-28s %6.2f s  %.2fx  %4ld MiB; %.2fx as fast as on one core", title, own.wall_s,
                own.wall_s / peer.wall_s, own.peak_mib,
                measure_with({"taskset", "-c", "0", PROGRAM}).wall_s / own.wall_s);
    if (!other.empty()) std::printf(", and %.2fx as fast as the other", measure_with({other}).wall_s / own.wall_s);
    std::puts("");
  }
}

/// Each has a thread that launches `kernels` on each of its device tracks, with gaps between them.
void write_crowd(const std::string& path, int processes, int devices, int kernels) {
  std::ofstream file(path);
  file << "[\n";
  long ts = 0;
  for (int pid = 1; pid <= processes; ++pid) {
    file << R"({"ph":"X","name":"main","pid":)" << pid << R"(,"tid":1,"ts":)" << ts++ << R"(,"dur":1},)" << '\n';
    for (int index = 0; index < devices * kernels; ++index, ts += 5) {
      const auto event = [&](const char* head, int tid) {
        file << head << R"(,"pid":)" << pid << R"(,"tid":)" << tid << R"(,"ts":)" << ts << R"(,"id":)" << ts << "},\n";
      };
      event(R"({"ph":"X","name":"launch","dur":1)", 1);
      event(R"({"ph":"s")", 1);
      event(R"({"ph":"X","name":"gemm","cat":"kernel","dur":2)", 2 + index % devices);
      event(R"({"ph":"f","bp":"e")", 2 + index % devices);
    }
  }
  file << "]\n";
}

void compare_crowds(const temporary_folder& folder) {
  const auto time_of = [&](int processes, int devices) {
    write_crowd(folder / "crowd.json", processes, devices, 100);
    return measure({PROGRAM, "report", folder / "crowd.json"}).wall_s;
  };
  std::printf("report of 1,000 device tracks against 100: %.1fx\n", time_of(1, 1000) / time_of(1, 100));
  std::printf("report of 100,000 processes against 10,000: %.1fx\n", time_of(100'000, 0) / time_of(10'000, 0));
}

}  // namespace

int main(int count, char** given) try {
  if (count == 3 && std::string(given[1]) == "--add-up") return add_up(given[2]) ? 0 : 1;
  const temporary_folder folder;
  compare_formats(folder, count > 1 ? std::stol(given[1]) : 10'000'000, count > 2 ? given[2] : "");
  compare_crowds(folder);
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
