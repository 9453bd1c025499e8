#include "scenarios.h"

void cxx_scope() { TICKLINE_SCOPE("c++"); }

void cxx_next() { TICKLINE_NEXT("next"); }

void cxx_around(void (*inside)()) {
  TICKLINE_SCOPE("around");
  inside();
}
