#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace gpu_probe {

constexpr const char* usage = R"(usage: gpu_probe [--device DEVICE] [--quick] [--validate] [--json] [--output FOLDER]
       gpu_probe --replay FILE.csv [--json] [--output FOLDER]

Measures how many registers a Vulkan device gives a thread, how using them limits
concurrency, and its peak buffer bandwidth and fp32 rate.

  --device DEVICE   the device's index, or a part of its name
  --quick           fewer repeats, shorter dispatches and a shorter search
  --json            JSON on stdout in place of the table
  --validate        run under the Khronos validation layer, and fail if it objects
  --output FOLDER   for the measurements, the plot and the trace (default: gpu-probe)
  --replay FILE     analyse a saved sweep, ours or ArchProbe's RegCount.csv; needs no GPU
  --help            this text

Exit status: 0 with results, inconclusive ones too; 1 on an error; 2 on a bad command line.
)";

struct command_line {
  std::optional<std::string> device;
  std::optional<std::string> replay;
  std::string output = "gpu-probe";
  bool quick = false;
  bool validate = false;
  bool json = false;
  bool help = false;
};

struct usage_error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline command_line parse_command_line(const std::vector<std::string>& words) {
  command_line result;
  for (size_t index = 0; index < words.size(); ++index) {
    const std::string& word = words[index];
    const std::string name = word.substr(0, word.find('='));
    const auto value = [&] {
      std::string given;
      if (name != word)
        given = word.substr(name.size() + 1);
      else if (index + 1 < words.size() && words[index + 1].rfind("--", 0) != 0)
        given = words[++index];
      if (given.empty()) throw usage_error(name + " needs a value");
      return given;
    };
    if (name == "--device")
      result.device = value();
    else if (name == "--replay")
      result.replay = value();
    else if (name == "--output")
      result.output = value();
    else if (word == "--quick")
      result.quick = true;
    else if (word == "--validate")
      result.validate = true;
    else if (word == "--json")
      result.json = true;
    else if (word == "--help" || word == "-h")
      result.help = true;
    else
      throw usage_error("unknown argument '" + word + "'");
  }
  if (result.replay && (result.device || result.quick || result.validate)) {
    throw usage_error("--replay uses no device, so it takes no --device, --quick or --validate");
  }
  return result;
}

}  // namespace gpu_probe
