#include "convert.hpp"

#include <algorithm>
#include <filesystem>
#include <stdexcept>

#include "input.hpp"
#include "messages.hpp"
#include "quantities.hpp"
#include "trace_output.hpp"

namespace tickline::command {
namespace {

constexpr uint64_t not_given = UINT64_MAX;

struct convert_options {
  std::vector<std::string> inputs;
  std::string output;
  std::string from;
  std::string to;
  std::vector<std::string> alignments;
  std::string module;
  uint64_t load_address = not_given;
  uint64_t mhz = input_options().assumed_mhz;
};

alignment alignment_in(const std::string& given) {
  const size_t equals = given.find('=');
  if (equals == 0 || equals + 1 == given.size())
    throw std::runtime_error("--align takes a time, or the names of two spans, such as model_run=infer; not " + given);
  if (equals != std::string::npos) return {0, given.substr(0, equals), given.substr(equals + 1)};
  const size_t sign_size = given[0] == '-' || given[0] == '+' ? 1 : 0;
  const auto ns = static_cast<int64_t>(time_in("--align", given.substr(sign_size)).value_or(0));
  return {given[0] == '-' ? -ns : ns, {}, {}};
}

input_options input_options_of(const convert_options& given) {
  if (given.mhz == 0 || given.mhz > UINT32_MAX) throw std::runtime_error("--mhz must be from 1 to 4294967295");
  if (given.load_address != not_given && given.load_address > UINT32_MAX)
    throw std::runtime_error("--load-address must fit in 32 bits");
  input_options options{given.module, {}, low_half(given.mhz)};
  if (given.load_address != not_given) options.load_address = low_half(given.load_address);
  options.drops_repeats = true;
  options.from_ns = time_in("--from", given.from);
  options.to_ns = time_in("--to", given.to);
  if (options.to_ns && *options.to_ns <= options.from_ns.value_or(0))
    throw std::runtime_error("--to must be after --from");
  for (const std::string& each : given.alignments) options.alignments.push_back(alignment_in(each));
  return options;
}

/// Returns whether all is well.
bool state_problems(const std::vector<input_problem>& problems) {
  for (const input_problem& problem : problems) say(problem.message());
  return std::none_of(problems.begin(), problems.end(), [](const input_problem& each) { return each.is_error(); });
}

bool is_lwp_path(const std::filesystem::path& path) {
  return path.extension() == ".csv" || path.filename() == "lwp.json" ||
         (path.extension() == ".json" && path.stem().extension() == ".lwp");
}

int convert_to_lwp(const convert_options& given, input_options options) {
  if (given.inputs.size() != 1 || options.from_ns || options.to_ns)
    throw std::runtime_error("TVM's CSV and lwp.json are made from all of one capture or lwp.json");
  options.lwp_output = given.output;
  const bool all_well = state_problems(trace_inputs(given.inputs, options).problems());
  say("wrote " + given.output);
  return all_well ? 0 : 1;
}

int convert(const convert_options& given) {
  refuse_to_overwrite(given.inputs, given.output);
  refuse_to_overwrite({given.module}, given.output);
  const input_options options = input_options_of(given);
  if (is_lwp_path(given.output)) return convert_to_lwp(given, options);
  trace_output output(given.output);
  output.show_progress();
  const bool all_well = state_problems(read_inputs(given.inputs, output, options));
  if (!all_well && output.written().processes == 0) return 2;
  output.finish();
  say(output.describe());
  return all_well ? 0 : 1;
}

}  // namespace

subcommand convert_subcommand() {
  const auto given = std::make_shared<convert_options>();
  return {
      "convert",
      "Merge traces, ring files and DSP captures into one trace",
      "  tickline convert server.ring -o server.pftrace\n"
      "  tickline convert trace-*.json -o all.json.gz\n"
      "  tickline convert long.tickline --from 60s --to 61s -o part.json\n"
      "  tickline convert trace.json onnx.json --align model_run=infer -o both.json\n"
      "  tickline convert blur.capture --module libblur_skel.so -o blur.json\n",
      {{"INPUT", "FILE",
        "Tickline's or another tool's traces, ring files, captures or lwp.json; - is the standard input",
        &given->inputs, true},
       {"-o,--output", "FILE", "Ends in .json, .pftrace (both also with .gz) or .tickline; for TVM, .csv or .lwp.json",
        &given->output, true},
       {"--from", "TIME", "Keep only what lies after this time since the first event, such as 1.5s or 20ms",
        &given->from},
       {"--to", "TIME", "Keep only what lies before this time", &given->to},
       {"--align", "TIME|SPAN=SPAN",
        "Place a trace whose clock is unknown: at this time after the first event, or so that its first SPAN begins "
        "with the others' first SPAN",
        &given->alignments},
       {"--module", "ELF", "The DSP's module, for the names of functions", &given->module},
       {"--load-address", "ADDRESS", "Where that was loaded, if it can't be worked out", &given->load_address},
       {"--mhz", "MHZ", "The frequency to assume for spans that have only cycles. The default is 1000", &given->mhz}},
      [given] { return convert(*given); }};
}

}  // namespace tickline::command
