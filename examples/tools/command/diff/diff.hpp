// tickline diff: what changed between two traces or summaries, or two sets of runs.
#pragma once

#include "subcommand.hpp"

namespace tickline::command {

subcommand diff_subcommand();

}  // namespace tickline::command
