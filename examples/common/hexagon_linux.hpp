// The little that a freestanding Hexagon program needs from Linux under qemu-hexagon: an entry point, a shared file,
// threads and a clock. On a Snapdragon, FastRPC and QuRT give these. Include it in one file, and define dsp_main().
#pragma once

#include <stddef.h>
#include <stdint.h>

int dsp_main(int argument_count, char** arguments);

namespace hexagon_linux {

// Linux's generic numbers.
enum class call : int32_t {
  openat = 56,
  lseek = 62,
  read = 63,
  write = 64,
  exit_thread = 93,
  exit = 94,
  clone = 220,
  mmap = 222,
  clock_gettime = 403,
  clock_nanosleep = 407,
};

template <class... Arguments>
__attribute__((always_inline, no_instrument_function)) inline intptr_t system_call(call number,
                                                                                   Arguments... arguments) {
  const intptr_t words[7] = {(intptr_t)(arguments)...};  // NOLINT(google-readability-casting): numbers and pointers.
  register intptr_t r0 __asm__("r0") = words[0];
  register intptr_t r1 __asm__("r1") = words[1];
  register intptr_t r2 __asm__("r2") = words[2];
  register intptr_t r3 __asm__("r3") = words[3];
  register intptr_t r4 __asm__("r4") = words[4];
  register intptr_t r5 __asm__("r5") = words[5];
  register call r6 __asm__("r6") = number;
  __asm__ __volatile__("trap0(#1)" : "+r"(r0) : "r"(r1), "r"(r2), "r"(r3), "r"(r4), "r"(r5), "r"(r6) : "memory");
  return r0;
}

struct timespec64 {
  uint64_t seconds;
  uint64_t nanoseconds;
};

inline void sleep_us(uint32_t microseconds) {
  const timespec64 wait{0, uint64_t{microseconds} * 1000};
  system_call(call::clock_nanosleep, 1, 0, &wait, 0);
}

struct mapping {
  void* bytes = nullptr;
  size_t size = 0;
};

// Maps the whole of a file that exists, shared with every other process that maps it.
inline mapping map_file(const char* path) {
  constexpr int current_folder = -100;
  constexpr int read_write = 2;
  const intptr_t file = system_call(call::openat, current_folder, path, read_write);
  int64_t size = 0;
  if (file < 0 || system_call(call::lseek, file, 0, 0, &size, 2) < 0) return {};
  const intptr_t address = system_call(call::mmap, 0, size, 3, 1, file, 0);
  if (address < 0 && address > -4096) return {};
  return {reinterpret_cast<void*>(address), static_cast<size_t>(size)};
}

// The packets that this thread has run. Only QEMU has this register: on silicon c20 is another one.
__attribute__((always_inline, no_instrument_function)) inline uint32_t qemu_packets() {
  register uint32_t r0 __asm__("r0");
  __asm__ __volatile__(".word 0x6a14c000" : "=r"(r0));  // r0 = c20
  return r0;
}

// QEMU reads 0 from utimer and upcycle. This policy takes the time from Linux, and counts packets in place of cycles.
// Like a real DSP's timer, its zero is not the host's.
struct emulated_clock {
  static constexpr uint64_t ticks_per_second = 1'000'000'000;

  __attribute__((no_instrument_function)) static uint64_t now() {
    timespec64 time{};
    system_call(call::clock_gettime, 1, &time);
    return (time.seconds + 1'000'000) * ticks_per_second + static_cast<uint32_t>(time.nanoseconds);
  }
  __attribute__((no_instrument_function)) static uint64_t cycles() { return qemu_packets(); }
};

// Its address is its thread pointer, in ugp, as under Linux's and QuRT's own thread libraries.
class thread {
 public:
  void start(void (*run)(void*), void* context) {
    __atomic_store_n(&running_, 1, __ATOMIC_RELAXED);
    constexpr intptr_t as_a_thread = 0x50F00;  // CLONE_VM, FS, FILES, SIGHAND, THREAD and SYSVSEM.
    run_ = run;
    context_ = context;
    register intptr_t r0 __asm__("r0") = as_a_thread;
    register void* r1 __asm__("r1") = stack_ + sizeof stack_;
    register call r6 __asm__("r6") = call::clone;
    register thread* r7 __asm__("r7") = this;
    register void (*r8)(thread*) __asm__("r8") = &enter;
    __asm__ __volatile__(
        "trap0(#1)\n"
        "{ p0 = cmp.eq(r0, #0); if (!p0.new) jump:t 1f }\n"
        "ugp = r7\n"
        "{ r0 = r7; callr r8 }\n"
        "1:"
        : "+r"(r0)
        : "r"(r1), "r"(r6), "r"(r7), "r"(r8)
        : "p0", "memory");
  }

  void join() const {
    while (__atomic_load_n(&running_, __ATOMIC_ACQUIRE) != 0) sleep_us(100);
  }

 private:
  static void enter(thread* self) {
    self->run_(self->context_);
    __atomic_store_n(&self->running_, 0, __ATOMIC_RELEASE);
    system_call(call::exit_thread, 0);
  }

  alignas(8) char stack_[32768] = {};
  void (*run_)(void*) = nullptr;
  void* context_ = nullptr;
  uint32_t running_ = 0;
};

}  // namespace hexagon_linux

// NOLINTNEXTLINE(misc-definitions-in-headers): one file includes this.
extern "C" __attribute__((no_instrument_function)) void enter_program(intptr_t* stack) {
  const int status = dsp_main(static_cast<int>(stack[0]), reinterpret_cast<char**>(stack + 1));
  hexagon_linux::system_call(hexagon_linux::call::exit, status);
}

__asm__(
    ".text\n"
    ".globl _start\n"
    "_start:\n"
    "{ r0 = r29; r29 = and(r29, #-8); call enter_program }\n");
