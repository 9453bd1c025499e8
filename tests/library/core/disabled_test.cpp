#define TICKLINE_DISABLE
#include "fresh_process.hpp"

namespace {

struct io {
  static constexpr const char* name = "io";
};

}  // namespace

TEST_CASE("with TICKLINE_DISABLE nothing is evaluated or recorded, and nothing is unused") {
  if (!in_fresh_process()) return;
  int evaluated = 0;
  const std::string only_traced = "name";
  TICKLINE_FUNCTION();
  TICKLINE_SCOPE("scope", "count", ++evaluated);
  TICKLINE_SCOPE_DYNAMIC(only_traced, "count", ++evaluated);
  TICKLINE_SCOPE_IN(io, "read", "count", ++evaluated);
  TICKLINE_NEXT("next");
  TICKLINE_INSTANT("mark", "count", ++evaluated);
  TICKLINE_COUNTER("counter", ++evaluated);
  TICKLINE_ASYNC_BEGIN("async", ++evaluated);
  TICKLINE_ASYNC_END("async", ++evaluated);
  TICKLINE_FLOW_OUT(++evaluated);
  TICKLINE_FLOW_IN(++evaluated);
  CHECK(evaluated == 0);
  CHECK(contains(tickline::dump("unused.json").message(), "TICKLINE_DISABLE"));
  CHECK(snapshot().spans.empty());  // That function is in a file that records.
}
