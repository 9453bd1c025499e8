#include <tickline/functions.hpp>

extern "C" int run_plugin(int /*value*/) { return tickline::filter_functions("max_depth=4") ? 1 : 0; }
