// The tickline command. docs/install.md is its manual.
#include <fcntl.h>
#include <unistd.h>

#include <CLI/CLI.hpp>

#include "messages.hpp"
#include "subcommand.hpp"

namespace {

using namespace tickline::command;

constexpr int error_status = 2;
constexpr const char* no_memory = "tickline: there is not enough memory\n";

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

/// How many letters must be added, dropped, changed or swapped.
size_t distance_between(std::string_view typed, std::string_view name) {
  std::vector<std::vector<size_t>> least(typed.size() + 1, std::vector<size_t>(name.size() + 1));
  for (size_t left = 0; left <= typed.size(); ++left) {
    for (size_t right = 0; right <= name.size(); ++right) {
      size_t& own = least[left][right] = left + right;
      if (left == 0 || right == 0) continue;
      const size_t change = std::tolower(static_cast<uint8_t>(typed[left - 1])) == name[right - 1] ? 0 : 1;
      own = std::min({least[left - 1][right] + 1, least[left][right - 1] + 1, least[left - 1][right - 1] + change});
      if (left > 1 && right > 1 && typed[left - 1] == name[right - 2] && typed[left - 2] == name[right - 1])
        own = std::min(own, least[left - 2][right - 2] + 1);
    }
  }
  return least.back().back();
}

std::string complaint_about(const std::string& typed, const std::vector<subcommand>& subcommands) {
  const auto distance = [&](const subcommand& each) {
    return typed.size() > 2 && std::string_view(each.name).rfind(typed, 0) == 0 ? 1
                                                                                : distance_between(typed, each.name);
  };
  const subcommand& nearest = *std::min_element(subcommands.begin(), subcommands.end(), [&](auto& left, auto& right) {
    return distance(left) < distance(right);
  });
  return "there is no subcommand " + typed +
         (distance(nearest) <= 2 ? std::string("; did you mean ") + nearest.name + '?'
                                 : "; `tickline help` lists them");
}

/// Sinks can't throw, so what goes wrong inside one arrives here.
[[noreturn]] void end_with_message() {
  try {
    if (const std::exception_ptr error = std::current_exception()) std::rethrow_exception(error);
  } catch (const std::bad_alloc&) {
    std::fputs(no_memory, stderr);
    std::_Exit(error_status);
  } catch (const std::exception& error) {
    say(error.what());
    std::_Exit(error_status);
  }
  std::abort();
}

int run(int argc, char** argv) {
  CLI::App parser("Traces programs, and says where their time went and what changed.", "tickline");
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
  parser.footer(footer + "\n`tickline help SUBCOMMAND` has more.");

  const bool asks_for_help = argc > 1 && std::string_view(argv[1]) == "help";
  const std::string first = argc > (asks_for_help ? 2 : 1) ? argv[asks_for_help ? 2 : 1] : "";
  const auto named =
      std::find_if(subcommands.begin(), subcommands.end(), [&](const subcommand& each) { return first == each.name; });
  if (named == subcommands.end() && !first.empty() && first[0] != '-')
    throw std::runtime_error(complaint_about(first, subcommands));
  if (asks_for_help) {
    std::cout << (named != subcommands.end() ? parser.get_subcommand(first)->help("tickline") : parser.help());
    return 0;
  }

  // CLI11 would read a word such as [a,b] as a list, and give what follows `--` back to the outer command.
  char** const end = argv + argc;
  char** const dashes = std::find(argv, end, std::string_view("--"));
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

/// Otherwise one of this command's files could take the number of a closed stream, and messages would go into it. The
/// stand-in can't be read or written, and a traced program still finds the stream closed.
void hold_closed_streams() {
  int descriptor = 0;
  while (descriptor >= 0 && descriptor <= STDERR_FILENO)
    descriptor = open("/", O_PATH | O_CLOEXEC);  // NOLINT(*-vararg)
  close(descriptor);
}

}  // namespace

int main(int argc, char** argv) {
  std::set_terminate(end_with_message);
  hold_closed_streams();
  try {
    return run(argc, argv);
  } catch (const std::bad_alloc&) {
    std::fputs(no_memory, stderr);
  } catch (const std::exception& error) {
    say(error.what());
  }
  return error_status;
}
