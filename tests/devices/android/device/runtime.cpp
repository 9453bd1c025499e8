#define TICKLINE_IMPLEMENTATION
#include <tickline/functions.hpp>
