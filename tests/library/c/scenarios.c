// `scenarios NAME [LIBRARY]` runs one of these. It fails if a function gives the wrong result, or changes errno.
#include "scenarios.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void require(int condition) {
  if (!condition) abort();
}

static void on_another_thread(void* (*work)(void*), void* context) {
  pthread_t thread;
  require(pthread_create(&thread, NULL, work, context) == 0);
  pthread_join(thread, NULL);
}

static void macros(void) { use_macros(cxx_scope); }

static void* work_for(void* token) {
  tickline_set_thread_name("worker");
  const tickline_span adopted = tickline_adopt(*(uint64_t*)token);
  const tickline_span span = tickline_begin("work");
  tickline_flow_in(1);
  tickline_end(span);
  tickline_end(adopted);
  require(tickline_current_invocation() == 0);
  TICKLINE_ASYNC_END("request", 9);
  return NULL;
}

static void functions(void) {
  const int64_t shape[] = {2, 3};
  const tickline_argument by_hand[] = {{"part", tickline_type_text, 3, {.data = "abcdef"}},
                                       {"shape", tickline_type_integers, 2, {.data = shape}},
                                       {"scale", tickline_type_real, 0, {.real = 1.5}}};
  const tickline_span run = tickline_begin_invocation("run", TICKLINE_ARGUMENTS("frame", 4));
  uint64_t token = tickline_current_invocation();
  const tickline_span send = tickline_begin_span("send", by_hand, 3);
  tickline_flow_out(1);
  tickline_async_begin("request", 9);
  tickline_end(send);
  const tickline_span wait = tickline_begin_wait("join", NULL, 0);
  on_another_thread(work_for, &token);
  tickline_end(wait);
  tickline_end(run);
  tickline_instant("done", TICKLINE_ARGUMENTS("token", tickline_current_invocation()));
  tickline_counter("load", 0.75);

  const tickline_span split = tickline_begin("split");
  cxx_next();
  tickline_end(split);

  const tickline_span open = tickline_begin("open");
  tickline_set_enabled(0);
  require(tickline_begin("unseen") == 0);
  int evaluated = 0;
  for (int twice = 0; twice < 2; ++twice) {
    TICKLINE_SCOPE("unseen", "evaluated", ++evaluated);
  }
  require(evaluated == 1);
  tickline_end(0);
  tickline_end(open);
}

// Past the annexes, the frames and the size of a text.
static void limits(void) {
  static char text[2000];
  for (size_t size = 0; size < sizeof text; size += size < 300 ? 1 : 500) {
    memset(text, 'x', size);
    const tickline_span span = tickline_begin(text);
    { TICKLINE_SCOPE("text", "text", text, "size", size); }
    tickline_end(span);
  }
  static tickline_span spans[1030];
  for (int depth = 0; depth < 1030; ++depth) spans[depth] = tickline_begin("deep");
  for (int depth = 1030; depth-- > 0;) tickline_end(spans[depth]);
}

static void options(void) {
  require(tickline_configure("categories", "-wait") == 0 && tickline_configure("buffer_mb", " 2 ") == 0);
  require(tickline_configure("crash_dump", "Off") == 0 && tickline_configure("dump_signal", "USR1") == 0);
  const char* const refused[][2] = {
      {"buffer_mb", "many"}, {"stream", "perhaps"}, {"dump_signal", "KILL"}, {"colour", "red"}, {"output", NULL}};
  for (int index = 0; index < 5; ++index) require(tickline_configure(refused[index][0], refused[index][1]) == -1);
  tickline_end(tickline_begin("warm-up"));
  tickline_clear();
  tickline_end(tickline_begin_wait("left out", NULL, 0));
  tickline_end(tickline_begin("kept"));
  require(tickline_dump("dump.json") == 0 && tickline_dump("no/folder.json") == -1 && tickline_dump(NULL) == -1);
}

// Each mistake is made inside a span that must come out right.

static void ended_twice(void) {
  const tickline_span first = tickline_begin("first");
  tickline_end(first);
  const tickline_span second = tickline_begin("second");
  tickline_end(first);
  cxx_scope();
  tickline_end(second);
}

static void out_of_order(void) {
  const tickline_span first = tickline_begin("first");
  const tickline_span second = tickline_begin("second");
  tickline_end(first);
  tickline_end(second);
}

static void in_flight(void) {
  enum { open_at_once = 50, rounds = 3000 };
  tickline_span open[open_at_once] = {0};
  for (int round = 0; round < rounds + open_at_once; ++round) {
    const tickline_span oldest = open[round % open_at_once];
    if (round < rounds && round % 2 == 0) open[round % open_at_once] = tickline_begin("request");
    if (round < rounds && round % 2 != 0)
      open[round % open_at_once] = tickline_begin_span("request", TICKLINE_ARGUMENTS("round", round));
    tickline_end(oldest);
  }
}

static tickline_span escaped;

static void begin_escaped(void) { escaped = tickline_begin("escaped"); }

static void end_escaped(void) {
  TICKLINE_SCOPE("in its place");
  tickline_end(escaped);
  cxx_scope();
}

static void outlives_its_scope(void) {
  cxx_around(begin_escaped);
  cxx_around(end_escaped);
}

static void* end_foreign(void* span) {
  const tickline_span own = tickline_begin("own");
  const tickline_span inner = tickline_begin("inner");
  tickline_end(*(tickline_span*)span);
  tickline_end(inner);
  tickline_end(own);
  return NULL;
}

static void other_thread(void) {
  tickline_span span = tickline_begin("first");
  on_another_thread(end_foreign, &span);
  tickline_end(span);
}

static void made_up(void) {
  const tickline_span span = tickline_begin("first");
  for (int bit = 0; bit < 64; ++bit) tickline_end(span ^ (uint64_t)1 << bit);
  for (uint64_t small = 1; small <= 20000; ++small) tickline_end(small);
  tickline_end(UINT64_MAX);
  cxx_scope();
  tickline_end(span);
}

static void null_name(void) {
  tickline_end(tickline_begin(NULL));
  tickline_end(tickline_begin_invocation(NULL, NULL, 0));
  tickline_counter(NULL, 1);
  tickline_instant(NULL, NULL, 3);
  tickline_async_begin(NULL, 1);
}

static void unknown_type(void) {
  const tickline_argument wrong = {"key", 12, 0, {.data = "text"}};
  tickline_end(tickline_begin_span("first", &wrong, 1));
}

static void added_span(void) {
  const uint64_t begin_ns = tickline_now_ns();
  const uint64_t end_ns = tickline_now_ns();
  tickline_add_span("reported", begin_ns, end_ns, TICKLINE_ARGUMENTS("index", 1));
  tickline_add_span("backwards", end_ns + 1, begin_ns, NULL, 0);
}

static void backwards(void) {
  tickline_device_track* const track = tickline_device_track_create("npu", 1e9, "npu");
  tickline_device_track_add(track, NULL, "backwards", 2000, 1000, NULL, 0);
  tickline_device_track_add(track, NULL, "never begun", 0, (uint64_t)1 << 62, NULL, 0);
  const uint64_t now_ns = tickline_now_ns();
  tickline_device_track_align(track, 5000, now_ns - 1000, now_ns - 1000);
  tickline_device_track_align(track, 10, now_ns, now_ns);
  tickline_device_track_destroy(track);
}

static void no_rate(void) {
  tickline_device_track* const track = tickline_device_track_create("npu", 0, NULL);
  tickline_device_track_add(track, NULL, "first", 1000, 2000, NULL, 0);
  tickline_device_track_destroy(track);
}

// The track is never destroyed.
static void device(void) {
  tickline_device_track* const track = tickline_device_track_create("npu", 1e6, NULL);
  tickline_device_call call;
  {
    TICKLINE_SCOPE("launch");
    tickline_device_track_call(track, &call);
  }
  usleep(100);
  tickline_device_track_add(track, &call, "conv", 70, 120, TICKLINE_ARGUMENTS("channels", 8));
  tickline_device_track_add(NULL, &call, "on no track", 70, 120, NULL, 0);
  if (fork() == 0) {
    tickline_device_track_add(track, &call, "in the child", 120, 130, NULL, 0);
    tickline_device_track_destroy(track);
    _exit(0);
  }
  int status = -1;
  require(wait(&status) > 0 && status == 0);
}

static void device_alone(void) {
  tickline_device_track_add(tickline_device_track_create("npu", 1e9, NULL), NULL, "alone", 1000, 2000, NULL, 0);
}

static const char* library_path;

// A library is unloaded, and has not destroyed its track.
static void unloaded(void) {
  void* const library = dlopen(library_path, RTLD_NOW);
  __typeof__(&tickline_device_track_create) create = NULL;
  __typeof__(&tickline_device_track_add) add = NULL;
  *(void**)&create = dlsym(library, "tickline_device_track_create");
  *(void**)&add = dlsym(library, "tickline_device_track_add");
  add(create("npu", 1e9, NULL), NULL, "left behind", 1000, 2000, NULL, 0);
  require(dlclose(library) == 0 && dlopen(library_path, RTLD_NOW | RTLD_NOLOAD) == NULL);
  errno = EDOM;
}

static void crashes(void) {
  tickline_device_track* const track = tickline_device_track_create("npu", 1e9, NULL);
  tickline_device_track_add(track, NULL, "early", 1000, 2000, NULL, 0);
  usleep(1000);
  tickline_device_track_add(track, NULL, "late", 3000, 4000, NULL, 0);
  abort();
}

#define NAMED(function, is_mistake) \
  { #function, function, is_mistake }

int main(int count, char** arguments) {
  const struct {
    const char* name;
    void (*run)(void);
    int is_mistake;
  } scenarios[] = {NAMED(macros, 0),       NAMED(functions, 0),    NAMED(limits, 0),       NAMED(options, 0),
                   NAMED(device, 0),       NAMED(ended_twice, 1),  NAMED(out_of_order, 1), NAMED(outlives_its_scope, 1),
                   NAMED(other_thread, 1), NAMED(made_up, 1),      NAMED(null_name, 1),    NAMED(unknown_type, 1),
                   NAMED(added_span, 1),   NAMED(backwards, 1),    NAMED(no_rate, 1),      NAMED(unloaded, 0),
                   NAMED(crashes, 0),      NAMED(device_alone, 0), NAMED(in_flight, 0)};
  for (size_t index = 0; count >= 2 && index < sizeof scenarios / sizeof *scenarios; ++index) {
    if (strcmp(scenarios[index].name, arguments[1]) != 0) continue;
    library_path = arguments[2];
    errno = EDOM;
    const tickline_span outer = scenarios[index].is_mistake ? tickline_begin("outer") : 0;
    scenarios[index].run();
    tickline_end(outer);
    return errno == EDOM ? 0 : 3;
  }
  return 2;
}
