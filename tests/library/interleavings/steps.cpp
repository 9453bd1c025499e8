#include "steps.hpp"

#include <tickline/tickline.hpp>

namespace {

void plain() { TICKLINE_SCOPE("plain"); }

void every_kind() {
  TICKLINE_SCOPE("outer");
  {
    TICKLINE_SCOPE("first");
    TICKLINE_NEXT("second");
  }
  {
    TICKLINE_SCOPE("third", "n", 3);
    TICKLINE_INSTANT("mark");
    TICKLINE_NEXT("fourth");
  }
  plain();
}

}  // namespace

const steps STEPS{TICKLINE_DETAIL_STRING(STEPS), &plain, &every_kind};
