// What the DSP's test programs share. Each is run as `PROGRAM SCENARIO FILE`, and records into FILE.
#pragma once

#include <common/hexagon_linux.hpp>

// Each thread's counters lie at its thread pointer, and move only when work() says so.
struct counters {
  uint64_t cycles = 0;
  uint64_t ticks = 0;
};

#define UNTRACED __attribute__((always_inline, no_instrument_function)) inline

UNTRACED void set_thread_pointer(const void* pointer) { __asm__ __volatile__("ugp = %0" : : "r"(pointer) : "memory"); }

UNTRACED counters& own_counters() {
  counters* pointer = nullptr;
  __asm__ __volatile__("%0 = ugp" : "=r"(pointer));
  return *pointer;
}

// 800 cycles a microsecond, and 19.2 ticks: five microseconds are a whole number of both.
UNTRACED void work(uint32_t microseconds) {
  own_counters().cycles += uint64_t{microseconds} * 800;
  own_counters().ticks += uint64_t{microseconds / 5} * 96;
  __asm__ __volatile__("" : : : "memory");
}

// Past 2^32, so that a half that is dropped shows.
constexpr counters first_counters{0x7'FFFF'0000, 0x3'FFFF'FF00};

struct stepped_clock {
  static constexpr uint64_t ticks_per_second = 19'200'000;
  __attribute__((no_instrument_function)) static uint64_t now() { return own_counters().ticks; }
  __attribute__((no_instrument_function)) static uint64_t cycles() { return own_counters().cycles; }
};

#ifndef WITH_HARDWARE_COUNTERS
#define TICKLINE_CLOCK stepped_clock
#define TICKLINE_DETAIL_LWP_CYCLES "r14 = ugp\n r15:14 = memd(r14+#0)\n {"
#define TICKLINE_DETAIL_LWP_TICKS "}\n r14 = ugp\n r15:14 = memd(r14+#8)\n"
#endif

#include <tickline/tickline.hpp>

// LLVM's own intrinsic, which TVM's pass emits. A macro, because its arguments must be constants.
void instrprof_custom(const char* handler, int id) __asm__("llvm.hexagon.instrprof.custom");
#define LWP(id) instrprof_custom("lwp_handler", id)

inline hexagon_linux::mapping buffer;

inline void require(bool condition, int status) {
  if (!condition) hexagon_linux::system_call(hexagon_linux::call::exit, status);
}

inline void start(const tickline::hexagon::options& options = {}) {
  require(tickline::hexagon::start(buffer.bytes, buffer.size, options), 10);
}

inline void print(tickline::detail::text key, uint32_t value) {
  char line[12];
  size_t first = sizeof line;
  line[--first] = '\n';
  for (; value != 0 || first == sizeof line - 1; value /= 10) line[--first] = static_cast<char>('0' + value % 10);
  line[--first] = '=';
  hexagon_linux::system_call(hexagon_linux::call::write, 1, key.data, key.size);
  hexagon_linux::system_call(hexagon_linux::call::write, 1, line + first, sizeof line - first);
}

// Runs `body` as a thread would whose thread pointer is `own`.
template <class Body>
void as_thread(counters& own, Body body) {
  const counters& before = own_counters();
  if (own.ticks == 0) own = before;
  set_thread_pointer(&own);
  void (*volatile run)(Body&) = [](Body& called) { called(); };  // The compiler takes ugp to be constant.
  run(body);
  set_thread_pointer(&before);
}

// Thread pointers that all start their search at the same slot of a thread_table.
inline counters& colliding_thread(uint32_t index) {
  using table = tickline::detail::thread_table;
  static counters pool[4096];
  for (counters& each : pool) {
    if (reinterpret_cast<uintptr_t>(&each) * table::multiplier >> table::shift == 63 && index-- == 0) return each;
  }
  require(false, 11);
  return pool[0];
}

// Runs `body` on four real threads at once, each with counters of its own.
inline void on_four_threads(void (*body)()) {
  static hexagon_linux::thread threads[4];
  static uint32_t arrived = 0;
  for (hexagon_linux::thread& thread : threads) {
    thread.start(
        [](void* context) {
          counters own = first_counters;
          set_thread_pointer(&own);
          __atomic_fetch_add(&arrived, 1, __ATOMIC_RELAXED);
          while (__atomic_load_n(&arrived, __ATOMIC_RELAXED) != 4) hexagon_linux::sleep_us(10);
          reinterpret_cast<void (*)()>(context)();
        },
        reinterpret_cast<void*>(body));
  }
  for (const hexagon_linux::thread& thread : threads) thread.join();
}

struct scenario {
  const char* name;
  void (*run)();
};

template <size_t Count>
int run_scenario(int argument_count, char** arguments, const scenario (&scenarios)[Count]) {
  static counters main_counters = first_counters;
  set_thread_pointer(&main_counters);
  require(argument_count == 3, 12);
  buffer = hexagon_linux::map_file(arguments[2]);
  for (const scenario& each : scenarios) {
    if (tickline::detail::text(each.name) != arguments[1]) continue;
    each.run();
    return 0;
  }
  return 13;
}
