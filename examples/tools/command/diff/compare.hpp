// tickline compare: traces two commands alternately until it can tell which is faster.
#pragma once

#include "subcommand.hpp"

namespace tickline::command {

subcommand compare_subcommand();

}  // namespace tickline::command
