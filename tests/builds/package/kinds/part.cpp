#include <tickline/tickline.hpp>

void part() { TICKLINE_SCOPE("part"); }
