// Two stages of one request, the second of which begins before the first ends.
#include "scripted_clock.hpp"

int main() {
  TICKLINE_ASYNC_BEGIN("download", 7);
  scripted_clock::ticks = 40;
  TICKLINE_ASYNC_BEGIN("decode", 7);
  scripted_clock::ticks = 60;
  TICKLINE_ASYNC_END("download", 7);
  scripted_clock::ticks = 180;
  TICKLINE_ASYNC_END("decode", 7);
}
