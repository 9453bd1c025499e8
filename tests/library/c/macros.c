// Every macro of tickline.h. This file is compiled as C, as two versions of C++, and for the DSP.
#include "scenarios.h"

#include <stdbool.h>

enum colour { red, green };

struct tensor {
  int64_t shape[3];
  unsigned flags : 3;
  char name[16];
};

static void values(void) {
  const struct tensor weights = {{4, -5, 6}, 5, "weights"};
  const unsigned char bytes[] = {200, 1};
  const float scales[] = {0.5F, 2.0F, 8.0F};
  const bool fused = true;
  const char* const none = NULL;
  const char* keys[] = {"first", "second"};
  TICKLINE_SCOPE("values", "int", -3, "unsigned", 4000000000U, "bool", fused, "float", 0.1F, "double", 0.25, "enum",
                 green, "bits", weights.flags);
  TICKLINE_SCOPE("sized", "text", weights.name, "null", none, "shape", weights.shape, "bytes", bytes, "range",
                 TICKLINE_RANGE(scales, 2), "pointer", &weights.shape[1]);
  for (int index = 0; index < 2; ++index) {
    TICKLINE_SCOPE("keyed", keys[index], index);
  }
}

static int leave_early(int row) {
  TICKLINE_FUNCTION();
  if (row == 0) return 0;
  TICKLINE_SCOPE("row", "row", row);
  return row;
}

static void finish(tickline_span span) { tickline_end(span); }

static void marks(void) {
  const int job = 0;
  TICKLINE_SCOPE("marks");
  TICKLINE_INSTANT("plain");
  TICKLINE_INSTANT("miss", "key", "weights", "bytes", 64);
  for (int step = 0; step < 2; ++step) {
    TICKLINE_COUNTER("depth", step - 1);
    TICKLINE_COUNTER("load", step + 0.5);
    TICKLINE_COUNTER_DYNAMIC(step == 0 ? "left" : "right", step);
  }
  TICKLINE_ASYNC_BEGIN("request", 7);
  TICKLINE_FLOW_OUT(&job);
  TICKLINE_NEXT("after marks");
  TICKLINE_FLOW_IN(&job);
  TICKLINE_ASYNC_END("request", 7);
  TICKLINE_ALLOCATE(0, 100);
  TICKLINE_ALLOCATE(0, 4000, "device");
  TICKLINE_FREE(0, 1000, "device");
}

void use_macros(void (*in_cxx)(void)) {
  values();
  for (int row = 0; row < 3; ++row) leave_early(row);
  for (int twice = 0; twice < 2; ++twice) {
    TICKLINE_BEGIN(span, "begun", "twice", twice);
    TICKLINE_BEGIN(inner, "inner");
    in_cxx();
    finish(inner);
    finish(span);
  }
  marks();
  {
    TICKLINE_INVOCATION(token, "pipeline", "frame", 3);
    {
      TICKLINE_ADOPT(0);
      TICKLINE_SCOPE("for none");
      TICKLINE_ADOPT(token);
      TICKLINE_SCOPE_DYNAMIC("stage", "passes", 60);
      for (int pass = 0; pass < 60; ++pass) {
        TICKLINE_LOOP("pass");
      }
    }
    TICKLINE_WAIT("join", "current", tickline_current_invocation() == token ? "same" : "other");
  }
  TICKLINE_SCOPE("last", "current", tickline_current_invocation());
}
