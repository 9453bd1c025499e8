// tickline run: traces a program and all its descendants into one file, however each of them ends.
#pragma once

#include "subcommand.hpp"

namespace tickline::command {

subcommand run_subcommand();

}  // namespace tickline::command
