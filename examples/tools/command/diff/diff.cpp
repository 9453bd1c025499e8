#include "diff.hpp"

#include "outcome.hpp"
#include "report/run_files.hpp"

namespace tickline::command {
namespace {

int run_diff(const diff_options& given) {
  const std::vector<std::string> paths[] = {runs_in(given.sides[0]), runs_in(given.sides[1])};
  if (given.sides[0] == "-" && given.sides[1] == "-")
    throw std::runtime_error("only one side can be the standard input");
  std::vector<std::string> inputs = paths[0];
  inputs.insert(inputs.end(), paths[1].begin(), paths[1].end());
  given.check(inputs);
  run_sets runs(given.narrowed.asked());
  for (size_t side = 0; side < 2; ++side) {
    for (const std::string& path : paths[side]) runs.add(side, path, path);
  }
  runs.read();
  return outcome(runs, given, verdict::usual_level).write();
}

}  // namespace

subcommand diff_subcommand() {
  const auto given = std::make_shared<diff_options>();
  std::vector<option> options = {
      {"OLD", "PATH", "A trace, a summary, or a folder of repeated runs; give 5 to tell a change from noise",
       given->sides.data(), true},
      {"NEW", "PATH", "The same, after the change", &given->sides[1], true}};
  given->add_options(options);
  return {"diff", "Say whether new runs are faster or slower than old ones, and why",
          "  tickline diff before.json after.json --by shape\n"
          "  tickline diff main/ branch/ --warmup 1 --fail-above 10% -o comment.md\n",
          options, [given] { return run_diff(*given); }};
}

}  // namespace tickline::command
