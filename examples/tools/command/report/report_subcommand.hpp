// tickline report. docs/analyse.md is its manual.
#pragma once

#include "subcommand.hpp"

namespace tickline::command {

subcommand report_subcommand();

}  // namespace tickline::command
