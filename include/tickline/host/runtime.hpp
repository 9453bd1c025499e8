// All that stands behind the macros on a host.
#pragma once

#include <tickline/core/profile_paths.hpp>
#include <tickline/host/added_spans.hpp>
#include <tickline/host/clear.hpp>
#include <tickline/host/configure.hpp>
