#include "moving_fiber.hpp"

#include <tickline/tickline.hpp>

void record_across(void (*move)()) {
  {
    TICKLINE_SCOPE("moved");
    move();
  }
  TICKLINE_SCOPE("after the move");
}
