// recorder SPANS: two threads, each of which runs operators in layers. One span in five has arguments.
#include <string>
#include <thread>
#include <tickline/tickline.hpp>

int main(int /*count*/, char** words) {
  const long layers = std::stol(words[1]) / 10;
  const auto work = [layers] {
    TICKLINE_SCOPE("model");
    for (long layer = 0; layer < layers; ++layer) {
      TICKLINE_SCOPE("layer", "index", layer % 32, "kind", "attention");
      TICKLINE_SCOPE("matmul");
      TICKLINE_NEXT("bias");
      { TICKLINE_SCOPE("pack"); }
      { TICKLINE_SCOPE("unpack"); }
    }
  };
  std::thread other(work);
  work();
  other.join();
}
