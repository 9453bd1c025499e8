#include "report_subcommand.hpp"

#include <filesystem>

#include "diff/saved_summary.hpp"
#include "input.hpp"
#include "messages.hpp"
#include "narrowing.hpp"
#include "pictures.hpp"
#include "run_files.hpp"
#include "words.hpp"

namespace tickline::command {
namespace {

constexpr uint64_t slowest_limit = 1'000'000;
constexpr size_t listed_invocation_limit = 10'000;  // Unless --top asks for more.

struct report_options {
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  narrowing narrowed;
  std::string order;
  uint64_t slowest = 0;
  std::string ceilings_path;
};

/// A page gets passed around, so it names no folder.
std::string title_of(const std::vector<std::string>& inputs) {
  const std::string first = std::filesystem::path(inputs[0]).filename();
  return inputs.size() == 1 ? first : first + " and " + counted(inputs.size() - 1, "more file");
}

std::string written_as(const std::string& format, const findings& found, row_choice choice,
                       const report_options& given) {
  choice.top = given.narrowed.row_limit(format);
  if (format == ".csv") return as_csv(stored_report(found, choice, true).tables[0]);
  if (format == ".json") return as_json(stored_report(found, choice, false));
  if (format == ".folded") return folded_stacks(found, choice.match);
  choice.shows_sources = format == ".html";
  document shown = shown_report(found, choice, format != ".txt");
  shown.title = title_of(given.inputs);
  if (format == ".md") return as_markdown(shown);
  if (format != ".html") return format.empty() ? as_terminal_text(shown) : as_text(shown, 0);
  shown.html_opening = step_plot(found.step);
  shown.html_figures = html_figures(found, choice);
  return as_html(shown);
}

std::vector<std::string> traces_in(const std::vector<std::string>& inputs) {
  std::vector<std::string> traces;
  for (const std::string& input : inputs) {
    for (const std::string& path : runs_in(input)) {
      if (read_summary(path, {}))
        throw std::runtime_error(path + " is a summary, which only diff reads; give the trace");
      traces.push_back(path);
    }
  }
  return traces;
}

void refuse_if_nothing_fits(const findings& found, const question& asked, const row_choice& choice) {
  if (found.spans().empty() && !asked.conditions.empty() && !asked.cuts_timeline()) {
    std::vector<std::string> pairs;
    for (const condition& each : asked.conditions) pairs.push_back(each.key + '=' + each.value);
    throw std::runtime_error("no span has " + listed_in_words(pairs) + "; --by " + asked.conditions[0].key +
                             " lists the values");
  }
  if (!found.step_refusal.empty()) throw std::runtime_error("--step: " + found.step_refusal);
  if (!found.spans().empty() && chosen_spans(found, choice).empty()) {
    for (const std::string& fault : found.faults) say(fault);
    throw std::runtime_error("no row matches " + asked.match.pattern());
  }
}

int run_report(report_options given) {
  given.inputs = traces_in(given.inputs);
  if (given.slowest > slowest_limit)
    throw std::runtime_error("--slowest takes at most " + std::to_string(slowest_limit));
  question asked = given.narrowed.asked();
  asked.slowest = given.slowest;
  row_choice choice{asked.match, given.order.empty() ? "self" : given.order};
  asked.invocation_order = given.order;
  choice.check();
  if (!given.ceilings_path.empty()) choice.peak = read_ceilings(given.ceilings_path);
  std::vector<std::string> formats;
  formats.reserve(given.outputs.size());
  for (const std::string& output : given.outputs) {
    refuse_to_overwrite({given.ceilings_path}, output);
    formats.push_back(format_of(output, {".txt", ".csv", ".json", ".md", ".folded", ".html"}, given.inputs));
  }
  for (const std::string& format : formats.empty() ? std::vector<std::string>(1) : formats) {
    if (format == ".csv" || format == ".folded") continue;
    asked.explains_gaps = asked.examines_steps = true;
    asked.listed_invocations = larger(asked.listed_invocations, given.narrowed.row_limit(format));
  }
  if (given.narrowed.top == UINT64_MAX)
    asked.listed_invocations = smaller(asked.listed_invocations, listed_invocation_limit);
  asked.examines_steps = asked.examines_steps || !asked.step_name.empty();

  const findings found = examine(given.inputs, asked);
  refuse_if_nothing_fits(found, asked, choice);
  if (given.outputs.empty()) {
    print(written_as("", found, choice, given));
    return 0;
  }
  for (const std::string& fault : found.faults) say(fault);
  if (!found.distortion.empty()) say(found.advice());
  for (const std::string& remark : remarks_on(found)) say(remark);
  for (size_t index = 0; index < formats.size(); ++index)
    save(given.outputs[index], written_as(formats[index], found, choice, given));
  return 0;
}

}  // namespace

subcommand report_subcommand() {
  const auto given = std::make_shared<report_options>();
  std::vector<option> options = {
      {"INPUT", "FILE", "Whatever convert reads, another tool's Chrome trace, or a folder of them", &given->inputs,
       true},
      {"-o,--output", "FILE",
       "Ends in .txt, .csv, .json, .md, .folded or .html, or is - for the standard output; may be repeated",
       &given->outputs},
      {"--sort", "COLUMN", "self, total, count, mean, min, p50, p99, max or name. The default is self", &given->order},
      {"--ceilings", "FILE", "What gpu_probe --json printed; gives each shader's share of the bandwidth and arithmetic",
       &given->ceilings_path},
      {"--slowest", "N", "List the N longest single spans, with their times and arguments", &given->slowest}};
  given->narrowed.add_options(options);
  return {"report", "Say how long the steps took, why some were slow, and what to speed up",
          "  tickline report trace.json\n"
          "  tickline report trace.json --match matmul --by shape\n"
          "  tickline report trace.json --by thread --from 2s --slowest 10\n"
          "  tickline report trace.json --step token --where request=7\n"
          "  tickline report trace.pftrace -o report.html\n",
          options, [given] { return run_report(*given); }};
}

}  // namespace tickline::command
