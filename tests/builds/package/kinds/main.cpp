#include <tickline/tickline.hpp>

void part();

int main() {
  TICKLINE_SCOPE("main");
  part();
}
