// How accurate thread states and samples are and what they cost, as an ordinary user, beside `perf`.
// sampling_bench [accuracy|shares|cost|memory]... runs only those parts.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <filesystem>
#include <map>
#include <sstream>
#include <support/json.hpp>
#include <support/process.hpp>

using namespace tickline::test;

namespace {

using words = std::vector<std::string>;

words operator+(words left, const words& right) {
  left.insert(left.end(), right.begin(), right.end());
  return left;
}

double median_of(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

class bench {
 public:
  bench() {
    std::filesystem::permissions(folder_.path(), std::filesystem::perms::all);
    std::filesystem::copy_file(COMMAND_PATH, folder_ / "tickline");
    std::filesystem::copy_file(WORK, folder_ / "work");
  }

  void accuracy() const {
    std::printf("A span's running time against its thread's clock, on a full machine: median and worst error\n");
    for (const std::string events : {"perf", "no-perf"}) {
      std::istringstream told(as_user(traced_ + words{"./work", "spans", "7"}, events).out);
      std::map<std::string, double> clock_ns;
      for (std::string name; told >> name;) told >> clock_ns[name];
      std::map<std::string, std::vector<double>> errors;
      for (const json& row : rows({}).items) {
        const std::string& name = row["name"].string();
        if (clock_ns.count(name) != 0)
          errors[name.substr(0, name.find('/'))].push_back(std::abs(row["running_ns"].number() / clock_ns[name] - 1));
      }
      for (const auto& [kind, all] : errors) {
        std::printf("  %-8s %-8s %5.1f%% %5.1f%%\n", events.c_str(), kind.c_str(), 100 * median_of(all),
                    100 * *std::max_element(all.begin(), all.end()));
      }
    }
  }

  // Both sample the same run. `perf` sees nothing of the kernel, and spells templates in its own way.
  void shares() const {
    as_user(perf_record_ + traced_ + words{"./work", "compute", "2000"});
    std::map<std::string, double> own_ns;
    double all_ns = 0;
    for (const json& row : rows({"--by", "function"}).items) {
      if (row["function"].string()[0] == '(' && !contains(row["function"].string(), "anonymous")) continue;
      own_ns[row["function"].string()] += row["running_ns"].number();
      all_ns += row["running_ns"].number();
    }
    std::multimap<double, std::string, std::greater<>> own;
    for (const auto& [name, ns] : own_ns) own.emplace(100 * ns / all_ns, name);
    std::istringstream lines(
        as_user({"perf", "report", "-q", "--comms=work", "--percentage=relative", "--sort=symbol"}).out);
    std::printf("The ten hottest functions, in order: our share, and perf's\n");
    auto next = own.begin();
    for (std::string line; std::distance(own.begin(), next) < 10 && std::getline(lines, line); ++next) {
      std::printf("  %5.1f%% %-32.32s %5.1f%% %.32s\n", next->first, next->second.c_str(), std::stod(line),
                  line.substr(line.find("] ") + 2).c_str());
    }
  }

  void cost() const {
    const std::vector<std::tuple<const char*, words, const char*>> ways{
        {"alone", {}, "perf"},
        {"run", traced_, "perf"},
        {"run without perf events", traced_, "no-perf"},
        {"perf record --switch-events", perf_record_, "perf"},
        {"run --stacks", traced_ + words{"--stacks"}, "perf"},
        {"perf record --call-graph dwarf", words{"perf", "record", "--call-graph=dwarf"} + perf_options_, "perf"}};
    for (const words& work : {words{"./work", "compute", "500"}, words{"./work", "switch", "40000"}}) {
      std::vector<std::vector<double>> seconds(ways.size());
      for (int round = 0; round < 7; ++round) {
        for (size_t index = 0; index < ways.size(); ++index) {
          const auto& [name, before, events] = ways[index];
          seconds[index].push_back(std::stod(as_user(before + work, events).out.substr(8)));
        }
      }
      std::printf("The time of `%s`, against %.2f s alone: median and least\n", work[1].c_str(), median_of(seconds[0]));
      const auto least = [&](size_t index) { return *std::min_element(seconds[index].begin(), seconds[index].end()); };
      for (size_t index = 1; index < ways.size(); ++index) {
        std::printf("  %-32s %.3fx %.3fx\n", std::get<0>(ways[index]),
                    median_of(seconds[index]) / median_of(seconds[0]), least(index) / least(0));
      }
    }
  }

  void memory() const {
    for (const char* turns : {"100000", "1000000"}) {
      const run_result ran = as_user(traced_ + words{"./work", "switch", turns});
      std::printf("run of %s turns: %ld MiB of memory, and a file of %ju KiB\n", turns, ran.peak_memory_kib / 1024,
                  std::filesystem::file_size(folder_ / "a.tickline") / 1024);
    }
  }

 private:
  run_result as_user(const words& command, const std::string& events = "perf") const {
    run_options options;
    options.folder = folder_.path();
    options.environment = {"HOME=" + folder_.path()};
    const run_result ran = run(words{AS_ORDINARY_USER, events} + command, options);
    if (ran.exit_status != 0) throw std::runtime_error(ran.err);
    return ran;
  }

  json rows(const words& options) const {
    as_user(words{"./tickline", "report", "a.tickline", "-o", "report.json"} + options);
    return parse_json(read_file(folder_ / "report.json"))["spans"];
  }

  const temporary_folder folder_;
  const words traced_{"./tickline", "run", "-o", "a.tickline"};
  const words perf_options_{"-qNB", "-ecpu-clock:u", "-F1000", "--switch-events", "--"};
  const words perf_record_ = words{"perf", "record"} + perf_options_;
};

}  // namespace

int main(int count, char** given) {
  const bench all;
  const std::map<std::string, void (bench::*)() const> parts{
      {"accuracy", &bench::accuracy}, {"shares", &bench::shares}, {"cost", &bench::cost}, {"memory", &bench::memory}};
  for (const auto& [name, part] : parts) {
    if (count == 1 || std::count(given + 1, given + count, name) != 0) (all.*part)();
    std::fflush(stdout);
  }
}
