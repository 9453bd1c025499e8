// tickline diff. docs/saved-traces.md is its manual.
#pragma once

#include "subcommand.hpp"

namespace tickline::command {

subcommand diff_subcommand();

}  // namespace tickline::command
