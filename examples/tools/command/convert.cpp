#include "convert.hpp"

#include <stdexcept>

#include "input.hpp"
#include "messages.hpp"
#include "trace_output.hpp"

namespace tickline::command {
namespace {

constexpr uint64_t not_given = UINT64_MAX;

struct convert_options {
  std::vector<std::string> inputs;
  std::string output;
  std::string module;
  uint64_t load_address = not_given;
  uint64_t mhz = input_options().assumed_mhz;
};

input_options input_options_of(const convert_options& given) {
  if (given.mhz == 0 || given.mhz > UINT32_MAX) throw std::runtime_error("--mhz must be from 1 to 4294967295");
  input_options options{given.module, {}, low_half(given.mhz)};
  if (given.load_address == not_given) return options;
  if (given.load_address > UINT32_MAX) throw std::runtime_error("--load-address must fit in 32 bits");
  options.load_address = low_half(given.load_address);
  return options;
}

int convert(const convert_options& given) {
  refuse_to_overwrite(given.inputs, given.output);
  refuse_to_overwrite({given.module}, given.output);
  trace_output output(given.output);
  output.show_progress();
  bool all_well = true;
  for (const input_problem& problem : read_inputs(given.inputs, output, input_options_of(given))) {
    say(problem.message());
    all_well = all_well && !problem.is_error();
  }
  if (!all_well && output.written().processes == 0) return 2;
  output.finish();
  say(output.describe());
  return all_well ? 0 : 1;
}

}  // namespace

subcommand convert_subcommand() {
  const auto given = std::make_shared<convert_options>();
  return {"convert",
          "Merge ring files, traces and DSP captures into one trace",
          "  tickline convert server.ring -o server.pftrace\n"
          "  tickline convert trace-*.json -o all.json.gz\n"
          "  tickline convert blur.capture --module libblur_skel.so -o blur.json\n",
          {{"INPUT", "FILE", "Ring files, .json and .pftrace traces, captures or lwp.json; they may be gzipped",
            &given->inputs, true},
           {"-o,--output", "FILE", "Ends in .json or .pftrace, with or without .gz", &given->output, true},
           {"--module", "ELF", "The DSP's module, for the names of functions", &given->module},
           {"--load-address", "ADDRESS", "Where that was loaded, if it can't be worked out", &given->load_address},
           {"--mhz", "MHZ", "The frequency at which to draw spans that have only cycles (1000)", &given->mhz}},
          [given] { return convert(*given); }};
}

}  // namespace tickline::command
