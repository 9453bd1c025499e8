// tickline open: shows any input in Perfetto's UI.
#pragma once

#include "subcommand.hpp"

namespace tickline::command {

subcommand open_subcommand();

}  // namespace tickline::command
