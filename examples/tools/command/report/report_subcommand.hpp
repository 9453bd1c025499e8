// tickline report. docs/saved-traces.md is its manual.
#pragma once

#include "subcommand.hpp"

namespace tickline::command {

subcommand report_subcommand();

}  // namespace tickline::command
