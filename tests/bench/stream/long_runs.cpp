// Long runs, each in a process of its own: what streaming keeps, and how much memory a million of anything takes.
// It needs 6 GB in the temporary folder, and fails if events are neither kept nor counted.
#include <sys/resource.h>

#include <algorithm>
#include <cstdio>
#include <fstream>
#include <string>
#include <thread>

#include <support/process.hpp>
#include <support/trace.hpp>
#include <tickline/tickline.hpp>

using namespace tickline::test;

namespace {

constexpr long million = 1'000'000;
constexpr long steady_seconds = 30;
constexpr long scopes_per_ms = 2000;

std::int64_t now_ns() { return static_cast<std::int64_t>(tickline::os_clock::now()); }

// Each millisecond's scopes are inside one that carries the system's time.
void record_steadily(long duration_ms) {
  const auto begin = std::chrono::steady_clock::now();
  for (long ms = 0; ms < duration_ms; ++ms) {
    std::this_thread::sleep_until(begin + std::chrono::milliseconds(ms));
    TICKLINE_SCOPE("tick", "os_ns", std::to_string(now_ns()));
    for (long index = 1; index < scopes_per_ms; ++index) {
      TICKLINE_SCOPE("steady");
    }
  }
}

void record(const std::string& what) {
  if (what == "steady") record_steadily(steady_seconds * 1000);
  for (long index = 0; index < million && what == "threads"; ++index) {
    std::thread([index] { TICKLINE_SCOPE("short", "index", index, "text", "enough to overfill the ring"); }).join();
  }
  for (long index = 0; index < million && what == "names"; ++index) {
    TICKLINE_SCOPE_DYNAMIC("a name long enough to overfill the ring: " + std::to_string(index));
  }
  if (what == "nothing") TICKLINE_INSTANT("nothing");
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  std::printf("%ld", usage.ru_maxrss);
}

// The files are too large to parse whole, and have one event a line.
struct file_facts {
  long spans = 0;
  long lost = 0;
  std::int64_t last_tick_ns = 0;
  std::vector<std::int64_t> tick_errors_ns;

  explicit file_facts(const std::string& path) {
    std::ifstream file(path);
    std::int64_t origin_ns = 0;
    for (std::string line; std::getline(file, line);) {
      const bool is_span = line.rfind(R"({"ph":"X")", 0) == 0;
      spans += is_span ? 1 : 0;
      if (line.rfind(R"({"ph":")", 0) != 0 || (is_span && line.compare(18, 5, "tick\"") != 0)) continue;
      const json event = parse_json(line.substr(0, line.rfind('}') + 1));
      if (!event.contains("args")) continue;
      const json& arguments = event["args"];
      if (arguments.contains("origin_ns")) origin_ns = std::stoll(arguments["origin_ns"].string());
      if (arguments.contains("lost_events")) lost += arguments["lost_events"].integer();
      if (!is_span) continue;
      last_tick_ns = std::stoll(arguments["os_ns"].string());
      tick_errors_ns.push_back(std::abs(origin_ns + to_ns(event["ts"]) - last_tick_ns));
    }
  }
};

struct measured_run {
  temporary_folder folder;
  run_options options;

  explicit measured_run(bool streamed) {
    options.environment = {"TICKLINE_OUTPUT=" + folder / "trace.json",
                           streamed ? "TICKLINE_STREAM=on" : "TICKLINE_STREAM=off"};
    options.timeout_s = 600;
  }
};

bool report(const std::string& self, const char* what, bool streamed, long recorded) {
  const measured_run measured(streamed);
  const std::int64_t begin_ns = now_ns();
  const run_result result = run({self, what}, measured.options);
  const double seconds = static_cast<double>(now_ns() - begin_ns) / 1e9;
  file_facts facts(measured.folder / "trace.json");
  std::printf(
      "%-8s %5.1f s: recorded %ld, kept %ld, lost %ld; peak %.1f MiB before exit, %.1f MiB with the last write\n", what,
      seconds, recorded, facts.spans, facts.lost, std::stod(result.out) / 1024,
      static_cast<double>(result.peak_memory_kib) / 1024);
  std::vector<std::int64_t>& errors = facts.tick_errors_ns;
  std::sort(errors.begin(), errors.end());
  if (!errors.empty()) {
    std::printf("         a span's begin against the system's clock, read just before: median %.2f us, 99%% %.2f us\n",
                static_cast<double>(errors[errors.size() / 2]) / 1e3,
                static_cast<double>(errors[errors.size() * 99 / 100]) / 1e3);
  }
  return facts.spans + facts.lost == recorded;
}

void report_kills(const std::string& self) {
  std::int64_t worst_ns = 0;
  for (int kill = 0; kill < 5; ++kill) {
    const measured_run measured(true);
    std::int64_t killed_ns = 0;
    {
      const child_process doomed({self, "steady"}, measured.options);
      std::this_thread::sleep_for(std::chrono::milliseconds(1500 + 23 * kill));
      killed_ns = now_ns();
    }
    worst_ns = std::max(worst_ns, killed_ns - file_facts(measured.folder / "trace.json").last_tick_ns);
  }
  std::printf("SIGKILL at that rate: the file lacks the last %.0f ms, at worst of 5 (target 1000)\n",
              static_cast<double>(worst_ns) / 1e6);
}

}  // namespace

int main(int count, char** arguments) {
  if (count > 1) {
    record(arguments[1]);
    return 0;
  }
  const std::string self = arguments[0];
  bool accounted = report(self, "nothing", false, 0);
  accounted &= report(self, "threads", false, million);
  accounted &= report(self, "names", false, million);
  accounted &= report(self, "steady", true, steady_seconds * 1000 * scopes_per_ms);
  report_kills(self);
  return accounted ? 0 : 1;
}
