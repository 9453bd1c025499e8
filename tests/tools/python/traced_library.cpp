// A user's library, which Python programs call through ctypes.
#include <chrono>
#include <thread>
#include <tickline/tickline.hpp>

extern "C" void infer(int milliseconds) {
  TICKLINE_SCOPE("infer", "milliseconds", milliseconds);
  std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds));
}

extern "C" void call_back(void (*function)()) {
  TICKLINE_SCOPE("call back");
  function();
}
