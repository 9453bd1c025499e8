#include "convert.hpp"
#include "diff/compare.hpp"
#include "diff/diff.hpp"
#include "open/open.hpp"
#include "report/report_subcommand.hpp"
#include "run.hpp"

namespace tickline::command {

std::vector<subcommand> all_subcommands() {
  std::vector<subcommand> all;
  all.push_back(run_subcommand());
  all.push_back(convert_subcommand());
  all.push_back(report_subcommand());
  all.push_back(diff_subcommand());
  all.push_back(compare_subcommand());
  all.push_back(open_subcommand());
  return all;
}

}  // namespace tickline::command
