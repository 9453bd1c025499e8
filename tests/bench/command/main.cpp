// What reading a saved trace costs, beside RapidJSON alone. It needs 5 GB in the temporary folder.
#include <rapidjson/filereadstream.h>
#include <rapidjson/reader.h>
#include <sys/resource.h>

#include <filesystem>
#include <input.hpp>
#include <support/process.hpp>
#include <tickline/report/totals.hpp>

using namespace tickline::test;

namespace {

namespace command = tickline::command;

bool only_parse(const char* path) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path, "rb"), &std::fclose);
  std::vector<char> block(65536);
  rapidjson::FileReadStream stream(file.get(), block.data(), block.size());
  rapidjson::BaseReaderHandler<> nothing;
  return !rapidjson::Reader().Parse(stream, nothing).IsError();
}

bool add_up(const char* path) {
  struct : command::trace_consumer {
    command::event_sink& open_process(const command::process_facts& /*process*/) override { return *sums; }
    void close_process(command::event_sink& /*sink*/) override {}
    command::paged<command::totals> sums;
  } consumer;
  return command::read_inputs({path}, consumer).empty();
}

struct cost {
  double cpu_s = 1e9;
  long peak_mib = 0;

  /// Keeps the least time.
  void measure(const std::vector<std::string>& words, const std::vector<std::string>& variables = {}) {
    const auto children_s = [] {
      rusage used{};
      getrusage(RUSAGE_CHILDREN, &used);
      return static_cast<double>(used.ru_utime.tv_sec + used.ru_stime.tv_sec) +
             static_cast<double>(used.ru_utime.tv_usec + used.ru_stime.tv_usec) / 1e6;
    };
    const double before_s = children_s();
    run_options options;
    options.environment = variables;
    options.timeout_s = 600;
    const run_result ran = run(words, options);
    if (ran.exit_status != 0) throw std::runtime_error(ran.err);
    cpu_s = std::min(cpu_s, children_s() - before_s);
    peak_mib = static_cast<long>(ran.peak_memory_kib / 1024);
  }
};

void report(long spans, int rounds) {
  const temporary_folder folder;
  const std::string json = folder / "a.json";
  cost().measure({RECORDER, std::to_string(spans)},
                 {"TICKLINE_OUTPUT=" + json, "TICKLINE_STREAM=on", "TICKLINE_WHEN_FULL=wait"});
  const std::vector<std::pair<const char*, std::vector<std::string>>> jobs{
      {"RapidJSON alone", {"/proc/self/exe", "parse", json}},
      {"JSON into totals", {"/proc/self/exe", "add", json}},
      {"JSON to JSON", {PROGRAM, "convert", json, "-o", folder / "b.json"}},
      {"JSON to protobuf", {PROGRAM, "convert", json, "-o", folder / "b.pftrace"}},
      {"protobuf into totals", {"/proc/self/exe", "add", folder / "b.pftrace"}}};
  std::vector<cost> costs(jobs.size());
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t index = 0; index < jobs.size(); ++index) costs[index].measure(jobs[index].second);
  }
  std::printf("%ld spans, streamed into %.0f MB of JSON\n", spans,
              static_cast<double>(std::filesystem::file_size(json)) / 1e6);
  for (std::size_t index = 0; index < jobs.size(); ++index) {
    std::printf("  %-22s %6.2f CPU-s  %.2fx  %ld MiB\n", jobs[index].first, costs[index].cpu_s,
                costs[index].cpu_s / costs[0].cpu_s, costs[index].peak_mib);
  }
}

}  // namespace

int main(int count, char** words) try {
  if (count == 3) return (std::string(words[1]) == "parse" ? only_parse(words[2]) : add_up(words[2])) ? 0 : 1;
  if (count != 2) report(1'000'000, 5);
  report(count == 2 ? std::stol(words[1]) : 20'000'000, 1);
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
