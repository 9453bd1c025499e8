// Measures a Vulkan device's registers, concurrency and ceilings. See README.md.
#include <cstdio>
#include <filesystem>
#include <optional>
#include <string>
#include <tickline/tickline.hpp>

#include "analysis.hpp"
#include "ceilings.hpp"
#include "command_line.hpp"
#include "device.hpp"
#include "files.hpp"
#include "plot.hpp"
#include "report.hpp"
#include "search.hpp"
#include "sweep_csv.hpp"

namespace gpu_probe {
namespace {

void say(const std::string& text) { std::fprintf(stderr, "gpu_probe: %s\n", text.c_str()); }

void progress(const std::string& text) {
  TICKLINE_INSTANT("progress", "step", text);
  say(text);
}

void print(const std::string& text) {
  if (std::fputs(text.c_str(), stdout) < 0 || std::fflush(stdout) != 0)
    throw std::runtime_error("cannot write to stdout");
}

void print_report(const command_line& command, const analysis& result, const std::optional<device_facts>& facts) {
  print(command.json ? report_json(result, facts) : report_table(result, facts));
}

void save(const std::filesystem::path& path, const std::string& text) {
  write_text(path, text);
  say("wrote " + path.string());
}

// The times come from the tracer, so it records whatever the environment says. An empty path writes no trace.
void trace_to(const std::string& path) {
  tickline::options tracing;
  tracing.output = replaced(path, "%", "%%");
  tracing.enabled = true;
  if (const tickline::result applied = tickline::configure(tracing); !applied) {
    throw std::runtime_error(applied.message());
  }
}

void replay(const command_line& command, const std::filesystem::path& file) {
  analysis result;
  try {
    result = analyse(sweep_from_csv(read_start_of(file, largest_sweep_bytes)));
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(file.string() + ": " + error.what());
  }
  print_report(command, result, std::nullopt);
  make_folder(command.output);
  save((command.output / file.stem()) += ".svg", plot(result, file.filename().string()));
}

ceilings measure_ceilings(device& gpu, const search_options& effort) {
  TICKLINE_FUNCTION();
  const ceiling_options options{gpu.buffer_bytes(), effort.repeats, search_options{}.longest_dispatch_us};
  ceilings peaks;
  progress("fp32 rate");
  measure_arithmetic(
      options, [&](uint32_t groups, uint32_t iterations) { return gpu.time_arithmetic(groups, iterations); }, peaks);
  progress("bandwidth");
  measure_bandwidth(
      options, [&](traffic kind, uint64_t bytes) { return gpu.time_traffic(kind, bytes); }, peaks);
  return peaks;
}

sweep measure_sweep(device& gpu, search_options effort, const std::filesystem::path& file, device_facts& facts) {
  TICKLINE_FUNCTION();
  const uint64_t groups_that_fit = gpu.buffer_bytes() / sizeof(float) / (effort.most_variables + 1);
  effort.most_groups = static_cast<uint32_t>(std::min<uint64_t>(effort.most_groups, groups_that_fit));
  sweep rows;
  try {
    facts.steady_clock = search(
                             effort, [&](const measurement& request) { return gpu.time_ring(request); }, progress, rows)
                             .run();
  } catch (const std::runtime_error&) {
    if (!rows.empty()) save(file, sweep_to_csv(rows));
    throw;
  }
  save(file, sweep_to_csv(rows));
  return rows;
}

void probe(const command_line& command) {
  example::device_options wanted;
  wanted.device = command.device.value_or("");
  wanted.validate = command.validate;
  device gpu(wanted);
  const std::filesystem::path folder = command.output;
  make_folder(folder);
  trace_to((folder / "trace.json").string());
  const search_options effort = command.quick ? quick_search : search_options{};
  device_facts facts;
  facts.name = gpu.name();
  progress("probing " + facts.name);

  // The ceilings come first, since they also bring an idle device's clocks up.
  facts.peaks = measure_ceilings(gpu, effort);
  save(folder / "fp32.csv", arithmetic_to_csv(facts.peaks));
  save(folder / "bandwidth.csv", bandwidth_to_csv(facts.peaks));
  const analysis result = analyse(measure_sweep(gpu, effort, folder / "sweep.csv", facts));
  facts.longest_dispatch_us = gpu.longest_dispatch_us();
  print_report(command, result, facts);
  save(folder / "sweep.svg", plot(result, facts.name));
}

void run(const command_line& command) {
  trace_to("");
  if (command.help) return print(usage);
  if (command.replay) return replay(command, *command.replay);
  probe(command);
  if (example::validation_messages != 0) throw std::runtime_error("the validation layer found faults");
}

}  // namespace
}  // namespace gpu_probe

int main(int count, char** words) {
  try {
    gpu_probe::run(gpu_probe::parse_command_line({words + 1, words + count}));
    return 0;
  } catch (const gpu_probe::usage_error& error) {
    gpu_probe::say(std::string(error.what()) + "; see --help");
    return 2;
  } catch (const std::exception& error) {
    gpu_probe::say(error.what());
    return 1;
  }
}
