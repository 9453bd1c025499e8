// All that stands behind the macros on a host.
#pragma once

#include <tickline/core/slow_paths.hpp>
#include <tickline/host/lifecycle.hpp>
