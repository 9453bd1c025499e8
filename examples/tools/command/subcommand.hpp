// How a subcommand describes itself to main.cpp, which alone compiles the parser of the command line.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <variant>
#include <vector>

namespace tickline::command {

struct option {
  /// "-o,--output"; or with no dash, such as "INPUT", the words that belong to no option.
  const char* names;
  const char* value_name;  // For the help. Empty for a flag, whose target is a bool.
  const char* help;
  /// It keeps its value if the option is not given. A list takes one word each time that its option is given.
  std::variant<bool*, std::string*, std::vector<std::string>*, uint64_t*, double*> target;
  bool required = false;
};

struct subcommand {
  const char* name;
  const char* summary;
  const char* examples;  // They end its help.
  std::vector<option> options;
  /// Returns the exit status. It owns what the options point to. If it throws, the message is printed and the status
  /// is 2.
  std::function<int()> run;
  /// From the first word that is no option on, all words go to the last option, as a command line for another program.
  bool takes_command = false;
};

std::vector<subcommand> all_subcommands();

}  // namespace tickline::command
