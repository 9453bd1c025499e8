// tickline convert
#pragma once

#include "subcommand.hpp"

namespace tickline::command {

subcommand convert_subcommand();

}  // namespace tickline::command
