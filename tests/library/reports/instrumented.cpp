#include "instrumented.hpp"

#include <unistd.h>

#include <csetjmp>

#include <tickline/tickline.hpp>

namespace sample {

static void hidden() { TICKLINE_NEXT("has no scope to end"); }

template <class Value>
Value twice(Value value) {
  hidden();
  return value + value;
}

struct functor {
  void operator()() const {}
};

void outer() {
  twice(2);
  TICKLINE_SCOPE("by hand");
  functor()();
}

static void leaf() {}

void descend(int levels) {
  if (levels == 1) return;
  descend(levels - 1);
  leaf();
}

static void slow() { usleep(300'000); }
static void marked() { TICKLINE_INSTANT("mark"); }

void quick_then_slow() {
  hidden();
  marked();
  slow();
}

__attribute__((abi_tag("tagged"))) void get_name() {}
static void operators() {}

void run_operator() {
  get_name();
  operators();
}

void one_pass() { TICKLINE_LOOP("pass"); }

static std::jmp_buf target;
static void jump() { std::longjmp(target, 1); }

void jump_out() {
  if (setjmp(target) == 0) jump();
}

struct wrapper {
  wrapper() : scope("wrapped") {}
  tickline::basic_scope<tickline::default_clock> scope;
};

void use_wrapper() {
  for (int index = 0; index < 2; ++index) {
    const wrapper guard;
    hidden();
  }
}

}  // namespace sample
