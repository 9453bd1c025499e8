// lwp_handler, called as TVM's code calls it. lwp_test.cpp says what each scenario must give.
#include "support.hpp"
// After support.hpp, which gives it its counters.
#include <tickline/lwp_handler.hpp>

extern "C" {

// Its inner loop grows, so its first passes say nothing about the rest.
__attribute__((noinline)) void triangle() {
  LWP(1);
  for (uint32_t row = 1; row <= 300; ++row) {
    LWP(2);
    work(5 * row);
    for (uint32_t column = 0; column < row; ++column) {
      LWP(3);
      work(5);
      LWP(3);
    }
    LWP(2);
  }
  LWP(1);
}

// Ids 6 and 7 are siblings, which TVM's script would put at different depths.
__attribute__((noinline)) void siblings() {
  LWP(4);
  work(5);
  LWP(5);
  work(5);
  LWP(6);
  work(10);
  LWP(6);
  work(5);
  LWP(7);
  work(20);
  LWP(7);
  work(5);
  LWP(5);
  work(5);
  LWP(4);
}

// r0 to r31, then the predicates (c4) and the other control registers that a program may write.
uint32_t given[42];
uint32_t found[42];

void handler_in_c(uint32_t id) { print("id", id); }
}

namespace {

#define EACH_REGISTER "1,2,3,4,5,6,7,8,9,10,11,12,13,16,17,18,19,20,21,22,23,24,25,26,27"
#define EACH_CONTROL(action)                                                                                          \
  action(c4, 128) action(sa0, 132) action(lc0, 136) action(sa1, 140) action(lc1, 144) action(m0, 148) action(m1, 152) \
      action(usr, 156) action(cs0, 160) action(cs1, 164)
#define LOAD_CONTROL(name, at) \
  "r1 = memw(##given+" #at ")\n " #name " = r1\n r1 = " #name "\n memw(##given+" #at ") = r1\n"
#define STORE_CONTROL(name, at) "r1 = " #name "\n memw(##found+" #at ") = r1\n"

// Between the two blocks the compiler has nothing to emit but the intrinsic's call.
#define AROUND(call)                                                                                  \
  __asm__ __volatile__(EACH_CONTROL(LOAD_CONTROL) ".irp n," EACH_REGISTER                             \
                                                  "\n r\\n = memw(##given+4*\\n)\n.endr\n"            \
                                                  "memw(##given+116) = r29\n memw(##given+120) = r30" \
                       :                                                                              \
                       :                                                                              \
                       : "memory");                                                                   \
  call;                                                                                               \
  __asm__ __volatile__(".irp n,0," EACH_REGISTER                                                      \
                       ",29,30\n memw(##found+4*\\n) = r\\n\n.endr\n" EACH_CONTROL(STORE_CONTROL)     \
                       :                                                                              \
                       :                                                                              \
                       : "memory", "r16", "r17", "r18", "r19", "r20", "r21", "r22", "r23", "r24", "r25", "r26", "r27")

__attribute__((noinline)) void call_in_range() { AROUND(LWP(3)); }
__attribute__((noinline)) void call_out_of_range() { AROUND(LWP(5000)); }
__attribute__((noinline)) void call_handler_in_c() { AROUND(instrprof_custom("handler_in_c", 3)); }

// How many registers the call changed, over two patterns that differ in every bit.
uint32_t changed_by(void (*call)(), uint32_t id) {
  uint32_t changed = 0;
  for (uint32_t inverted = 0; inverted < 2; ++inverted) {
    for (uint32_t index = 0; index < 42; ++index) given[index] = (0x9E3779B1 * (index + 1)) ^ (0 - inverted);
    given[0] = id;
    given[39] &= 0x3F;  // Only usr's sticky flags.
    call();
    for (uint32_t index = 0; index < 42; ++index) {
      const bool free = index == 14 || index == 15 || index == 28 || index == 31;
      changed += !free && found[index] != given[index] ? 1U : 0U;
    }
  }
  return changed;
}

tickline::hexagon::options with_ids(uint32_t ids) {
  tickline::hexagon::options options;
  options.lwp_ids = ids;
  return options;
}

void registers() {
  print("before start", changed_by(&call_in_range, 3));
  tickline::hexagon::options options = with_ids(10);
  options.threads = 3;
  options.lwp_spans_per_id = 2;
  start(options);
  print("first pass", changed_by(&call_in_range, 3));
  print("logged pass", changed_by(&call_in_range, 3));
  print("counted pass", changed_by(&call_in_range, 3));
  print("out of range", changed_by(&call_out_of_range, 5000));
  const char* const names[] = {"another thread", "colliding thread", "thread without room"};
  for (uint32_t index = 0; index < 3; ++index) {
    as_thread(colliding_thread(index),
              [&] { print(names[index], changed_by(&call_in_range, 3) + changed_by(&call_in_range, 3)); });
  }
  print("handler in C", changed_by(&call_handler_in_c, 3));
}

void model() {
  start(with_ids(5000));
  work(5);
  triangle();
  for (int round = 0; round < 2; ++round) {
    work(5);
    siblings();
  }
}

void four_threads() {
  start(with_ids(10));
  on_four_threads([] {
    triangle();
    siblings();
  });
}

void full_log() {
  tickline::hexagon::options options = with_ids(10);
  options.lwp_spans = 10;
  start(options);
  triangle();
  siblings();
}

}  // namespace

int dsp_main(int argument_count, char** arguments) {
  static constexpr scenario scenarios[] = {
      {"registers", &registers}, {"model", &model}, {"four_threads", &four_threads}, {"full_log", &full_log}};
  return run_scenario(argument_count, arguments, scenarios);
}
