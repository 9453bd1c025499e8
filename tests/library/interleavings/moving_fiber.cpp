#include "moving_fiber.hpp"

#include <tickline/tickline.hpp>

void record_across(int rounds, void (*move)()) {
  for (int round = 0; round < rounds; ++round) {
    TICKLINE_SCOPE("round");
    if (round == 2) move();
  }
}
