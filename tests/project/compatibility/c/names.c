// Release 1.1's tickline.h. Bindings spell its types and numbers out, so those are held too.
#include <tickline/tickline.h>

_Static_assert(tickline_type_integer == 1 && tickline_type_unsigned == 2 && tickline_type_bool == 3 &&
                   tickline_type_real == 5 && tickline_type_text == 11 && tickline_type_integers == 39 &&
                   tickline_type_reals == 55,
               "");
_Static_assert(offsetof(tickline_argument, size) == sizeof(void*) + 4 && sizeof(tickline_device_call) == 24 &&
                   sizeof(tickline_span) == 8,
               "");

#define HAS_TYPE(function, Result, ...) _Static_assert(_Generic(&function, Result(*)(__VA_ARGS__) : 1), "")
#define NAME_AND_ARGUMENTS const char*, const tickline_argument*, size_t

HAS_TYPE(tickline_begin, uint64_t, const char*);
HAS_TYPE(tickline_begin_span, uint64_t, NAME_AND_ARGUMENTS);
HAS_TYPE(tickline_begin_wait, uint64_t, NAME_AND_ARGUMENTS);
HAS_TYPE(tickline_begin_invocation, uint64_t, NAME_AND_ARGUMENTS);
HAS_TYPE(tickline_adopt, uint64_t, uint64_t);
HAS_TYPE(tickline_end, void, uint64_t);
HAS_TYPE(tickline_current_invocation, uint64_t, void);
HAS_TYPE(tickline_instant, void, NAME_AND_ARGUMENTS);
HAS_TYPE(tickline_counter, void, const char*, double);
HAS_TYPE(tickline_flow_out, void, uint64_t);
HAS_TYPE(tickline_flow_in, void, uint64_t);
HAS_TYPE(tickline_set_thread_name, void, const char*);
HAS_TYPE(tickline_set_enabled, void, int);
#ifdef __hexagon__
HAS_TYPE(tickline_hexagon_start, int, void*, size_t, void (*)(void*, size_t));
HAS_TYPE(tickline_hexagon_flush, void, void);
HAS_TYPE(tickline_hexagon_stop, void, void);
#else
HAS_TYPE(tickline_async_begin, void, const char*, uint64_t);
HAS_TYPE(tickline_async_end, void, const char*, uint64_t);
HAS_TYPE(tickline_add_span, void, const char*, uint64_t, uint64_t, const tickline_argument*, size_t);
HAS_TYPE(tickline_configure, int, const char*, const char*);
HAS_TYPE(tickline_dump, int, const char*);
HAS_TYPE(tickline_clear, void, void);
HAS_TYPE(tickline_now_ns, uint64_t, void);
HAS_TYPE(tickline_device_track_create, tickline_device_track*, const char*, double, const char*);
HAS_TYPE(tickline_device_track_destroy, void, tickline_device_track*);
HAS_TYPE(tickline_device_track_call, void, tickline_device_track*, tickline_device_call*);
HAS_TYPE(tickline_device_track_align, void, tickline_device_track*, uint64_t, uint64_t, uint64_t);
HAS_TYPE(tickline_device_track_add, void, tickline_device_track*, const tickline_device_call*, const char*, uint64_t,
         uint64_t, const tickline_argument*, size_t);
HAS_TYPE(tickline_device_track_flush, void, tickline_device_track*);
#endif

int use_c_of_release_1_1(const char* name) {
  int evaluated = 0;
  const int64_t shape[] = {1, 2};
  const tickline_argument by_hand[] = {{.key = "integer", .type = tickline_type_integer, .integer = 1},
                                       {.key = "real", .type = tickline_type_real, .real = 1},
                                       {.key = "text", .type = tickline_type_text, .size = 1, .data = name}};
  const tickline_device_call none = {.host_ns = 0};
  TICKLINE_FUNCTION();
  TICKLINE_INVOCATION(token, name, "version", TICKLINE_VERSION);
  TICKLINE_ADOPT(token);
  TICKLINE_WAIT("wait", "evaluated", ++evaluated);
  TICKLINE_SCOPE_DYNAMIC(name, "shape", shape, "part", TICKLINE_RANGE(shape, 1));
  TICKLINE_SCOPE("scope", "call", &none);
  TICKLINE_NEXT("next");
  TICKLINE_LOOP("loop");
  TICKLINE_INSTANT("instant", "name", name);
  TICKLINE_COUNTER("counter", ++evaluated);
  TICKLINE_COUNTER_DYNAMIC(name, 0.5);
  TICKLINE_ASYNC_BEGIN("async", 1);
  TICKLINE_ASYNC_END("async", 1);
  TICKLINE_FLOW_OUT(name);
  TICKLINE_FLOW_IN(name);
  TICKLINE_ALLOCATE(name, 1);
  TICKLINE_FREE(name, 1, "pool");
  TICKLINE_BEGIN(span, "begin", "evaluated", ++evaluated);
  tickline_instant(name, by_hand, 3);
  tickline_instant(name, TICKLINE_ARGUMENTS("shape", shape));
  tickline_end(span);
  return evaluated;
}

#ifdef WITH_MAIN
int main(void) { return use_c_of_release_1_1("name"); }
#endif
