#define TICKLINE_IMPLEMENTATION
#include <tickline/tickline.hpp>
#ifdef TRACES_FUNCTIONS
#include <tickline/functions.hpp>
#endif

uint32_t count_lanes() { return tickline::detail::started_process()->lanes.count; }
