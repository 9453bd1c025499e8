// Spans whose times tie, inside one that stays open over several batches of a stream.
#include <chrono>
#include <initializer_list>
#include <thread>

#include "scripted_clock.hpp"

namespace {

void descend(int levels) {
  TICKLINE_SCOPE("level");
  ++scripted_clock::ticks;
  if (levels > 1) descend(levels - 1);
}

}  // namespace

int main() {
  const int shape[] = {3, -224};
  TICKLINE_SCOPE("outer", "rows", 1, "shape", shape, "rows", 2);
  {
    TICKLINE_SCOPE("first");
    scripted_clock::ticks += 10;
    TICKLINE_NEXT("second");
    std::this_thread::sleep_for(std::chrono::milliseconds(250));
    scripted_clock::ticks += 20;
  }
  { TICKLINE_SCOPE("empty"); }
  descend(600);
  for (const long value : {1L, 300L, -5L, 1L << 40}) TICKLINE_SCOPE("integers", "value", value, "other", 7U);
}
