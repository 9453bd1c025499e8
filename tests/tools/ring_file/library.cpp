#include <tickline/tickline.hpp>

extern "C" int square(int number) {
  TICKLINE_SCOPE("square", "number", number);
  return number * number;
}
