#include "convert.hpp"

namespace tickline::command {

std::vector<subcommand> all_subcommands() {
  std::vector<subcommand> all;
  all.push_back(convert_subcommand());
  return all;
}

}  // namespace tickline::command
