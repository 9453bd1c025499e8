// `counted_c FUNCTION COUNT` calls one of these functions that often. Each records one event.
#include <stdlib.h>
#include <string.h>
#include <tickline/tickline.h>

// Not constants, so that a site has to fetch them.
int rows = 64;
int64_t shape[4] = {64, 128, 1, 1};
const char* label = "blk.12.attn_output.0";

static tickline_device_track* track;
static uint64_t ticks;

static void nothing(void) { __asm__ __volatile__(""); }

static void one_scope(void) { TICKLINE_SCOPE("scope"); }

static void one_integer(void) { TICKLINE_SCOPE("scope", "rows", rows); }

static void name_and_shape(void) { TICKLINE_SCOPE_DYNAMIC(label, "shape", shape); }

static void counter(void) { TICKLINE_COUNTER("rows", rows); }

static void begin_macro(void) {
  TICKLINE_BEGIN(span, "scope");
  tickline_end(span);
}

static void begin_and_end(void) { tickline_end(tickline_begin(label)); }

static void device_span(void) {
  ticks += 20000;
  tickline_device_track_add(track, NULL, label, ticks, ticks + 18000, NULL, 0);
}

static void device_span_and_call(void) {
  tickline_device_call call;
  tickline_device_track_call(track, &call);
  ticks += 20000;
  tickline_device_track_add(track, &call, label, ticks, ticks + 18000, NULL, 0);
}

#define NAMED(function) \
  { #function, function }

int main(int count, char** arguments) {
  const struct {
    const char* name;
    void (*call)(void);
  } functions[] = {NAMED(nothing),        NAMED(one_scope),   NAMED(one_integer),
                   NAMED(name_and_shape), NAMED(counter),     NAMED(begin_macro),
                   NAMED(begin_and_end),  NAMED(device_span), NAMED(device_span_and_call)};
  for (size_t index = 0; count == 3 && index < sizeof functions / sizeof *functions; ++index) {
    if (strcmp(functions[index].name, arguments[1]) != 0) continue;
    void (*const volatile call)(void) = functions[index].call;
    track = tickline_device_track_create("device", 1e9, NULL);
    for (long left = atol(arguments[2]); left > 0; --left) call();
    tickline_device_track_destroy(track);  // So that placing the last spans counts too.
    return 0;
  }
  return 2;
}
