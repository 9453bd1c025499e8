// Records one event of every kind, with the values that viewers are known to stumble on.
#include <cstdint>
#include <cstdlib>
#include <limits>
#include <thread>

#include <tickline/tickline.hpp>

int main() {
  tickline::set_thread_name("main \"thread\"");
  TICKLINE_SCOPE("open at exit");
  {
    TICKLINE_SCOPE("send", "text", "a\tb \xff é", "huge", std::numeric_limits<std::uint64_t>::max(), "ratio",
                   std::numeric_limits<double>::quiet_NaN());
    TICKLINE_ASYNC_BEGIN("request", 1);
    TICKLINE_FLOW_OUT(1);
    TICKLINE_NEXT("wait");
    std::thread([] {
      tickline::set_thread_name("receiver");
      TICKLINE_SCOPE("receive");
      TICKLINE_FLOW_IN(1);
      TICKLINE_INSTANT("arrived");
      TICKLINE_COUNTER("load", 2.5);
      TICKLINE_ASYNC_END("request", 1);
    }).join();
  }
  {
    TICKLINE_SCOPE("produce");
    { TICKLINE_SCOPE("fill"); }
    TICKLINE_FLOW_OUT(2);
    TICKLINE_NEXT("consume");
    TICKLINE_INSTANT("woken");
    TICKLINE_FLOW_IN(2);
  }
  std::exit(0);
}
