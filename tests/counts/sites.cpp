#include <tickline/tickline.hpp>

extern "C" {

void nothing() { __asm__ __volatile__(""); }

void one_scope() { TICKLINE_SCOPE("scope"); }

void scope_and_next() {
  TICKLINE_SCOPE("first");
  TICKLINE_NEXT("second");
}
}
