// The tickline command. docs/command.md is its manual.
#include <CLI/CLI.hpp>

#include "messages.hpp"
#include "subcommand.hpp"

namespace {

using namespace tickline::command;

constexpr int error_status = 2;

void add_option(CLI::App& parser, const option& described) {
  const auto add = [&](auto* target) {
    if constexpr (std::is_same_v<decltype(target), bool*>) {
      parser.add_flag(described.names, *target, described.help);
    } else {
      CLI::Option* const added = parser.add_option(described.names, *target, described.help);
      added->type_name(described.value_name)->required(described.required);
      if (described.names[0] == '-') added->allow_extra_args(false);
      if constexpr (std::is_same_v<decltype(target), uint64_t*>) added->check(CLI::NonNegativeNumber.description(""));
    }
  };
  std::visit(add, described.target);
}

int run(int argc, char** argv) {
  CLI::App parser("Records, converts and sums up Tickline's traces.", "tickline");
  parser.set_version_flag("--version", "tickline " TICKLINE_COMMAND_VERSION);
  parser.require_subcommand(0, 1);
  const std::vector<subcommand> subcommands = all_subcommands();
  std::string footer = "Examples:\n";
  for (const subcommand& each : subcommands) {
    CLI::App* const added = parser.add_subcommand(each.name, each.summary);
    added->footer(std::string("Examples:\n") + each.examples)->positionals_at_end(each.takes_command);
    for (const option& described : each.options) add_option(*added, described);
    footer.append(each.examples, std::string_view(each.examples).find('\n') + 1);
  }
  parser.footer(footer + "\n`tickline SUBCOMMAND --help` has more.");

  // CLI11 would read a word such as [a,b] as a list, and give what follows `--` back to the outer command.
  char** const end = argv + argc;
  char** const dashes = std::find(argv, end, std::string_view("--"));
  const auto named = std::find_if(subcommands.begin(), subcommands.end(), [&](const subcommand& each) {
    return argc > 1 && std::string_view(argv[1]) == each.name;
  });
  const bool has_command = named != subcommands.end() && named->takes_command && end - dashes > 1;
  try {
    if (has_command) parser.get_subcommand(named->name)->get_option(named->options.back().names)->required(false);
    parser.parse(has_command ? static_cast<int>(dashes - argv) : argc, argv);
  } catch (const CLI::ParseError& error) {
    return parser.exit(error) == 0 ? 0 : error_status;
  }
  if (named == subcommands.end()) {
    std::cerr << parser.help();
    return error_status;
  }
  if (has_command) {
    auto& words = *std::get<std::vector<std::string>*>(named->options.back().target);
    words.insert(words.end(), words.empty() ? dashes + 1 : dashes, end);
  }
  return named->run();
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return run(argc, argv);
  } catch (const std::bad_alloc&) {
    say("there is not enough memory");
  } catch (const std::exception& error) {
    say(error.what());
  }
  return error_status;
}
