#define TICKLINE_DISABLE
#include <doctest/doctest.h>

#include <tickline/functions.hpp>
#include <tickline/metrics.hpp>
#include <tickline/summary.hpp>

TEST_CASE("with TICKLINE_DISABLE nothing is evaluated") {
  int evaluated = 0;
  TICKLINE_INVOCATION(token, "run", "index", ++evaluated);
  TICKLINE_ADOPT(++evaluated);
  TICKLINE_WAIT("wait", "index", ++evaluated);
  TICKLINE_LOOP("pass");
  TICKLINE_ALLOCATE(&evaluated, ++evaluated);
  TICKLINE_FREE(&evaluated, ++evaluated);
  const tickline::basic_scope<tickline::default_clock, tickline::page_faults> scope("measured");
  CHECK(evaluated == 0);
  CHECK(token == 0);
  CHECK(tickline::current_invocation() == 0);
  CHECK(tickline::filter_functions("max_depth=1"));
  CHECK(!tickline::summarize().status);
  CHECK(!tickline::write_summary("stderr"));
}
