#include "fake_kernel.hpp"

#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <string>
#include <thread>

namespace {

std::atomic<std::int64_t> frozen_at_ns{0};
std::atomic<std::int64_t> unseen_by_monotonic_ns{0};
std::atomic<std::int64_t> added_to_boottime_ns{0};
thread_local int queries = 0;

template <class... Arguments>
long real_syscall(long number, Arguments... arguments) {
  return reinterpret_cast<long (*)(long, ...)>(dlsym(RTLD_NEXT, "syscall"))(number, arguments...);
}

}  // namespace

std::int64_t fake_kernel::true_ns() {
  static const auto read_clock = reinterpret_cast<int (*)(clockid_t, timespec*)>(dlsym(RTLD_NEXT, "clock_gettime"));
  timespec time{};
  read_clock(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

void fake_kernel::suspend_with_counter_running(int milliseconds) {
  frozen_at_ns = true_ns() - unseen_by_monotonic_ns;
  std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds));
  unseen_by_monotonic_ns = true_ns() - frozen_at_ns;
  frozen_at_ns = 0;
}

void fake_kernel::suspend_with_counter_halted(int milliseconds) {
  added_to_boottime_ns += std::int64_t{milliseconds} * 1'000'000;
}

int fake_kernel::thread_queries() { return queries; }

// Labels give these the C library's names, whose variadic arguments arrive in the same registers on x86-64.
int fake_clock_gettime(clockid_t clock, timespec* time) __asm__("clock_gettime");
long fake_syscall(long number, long first, long second, long third, long fourth, long fifth,
                  long sixth) __asm__("syscall");
int fake_open(const char* path, int flags, int mode) __asm__("open");

int fake_clock_gettime(clockid_t clock, timespec* time) {
  const std::int64_t frozen_ns = frozen_at_ns;
  std::int64_t ns = fake_kernel::true_ns();
  if (clock == CLOCK_BOOTTIME) {
    ns += added_to_boottime_ns;
  } else {
    ns = frozen_ns != 0 ? frozen_ns : ns - unseen_by_monotonic_ns;
  }
  *time = {ns / 1'000'000'000, ns % 1'000'000'000};
  return 0;
}

long fake_syscall(long number, long first, long second, long third, long fourth, long fifth, long sixth) {
  queries += number == SYS_tgkill ? 1 : 0;
  return real_syscall(number, first, second, third, fourth, fifth, sixth);
}

int fake_open(const char* path, int flags, int mode) {
  const char* const name = std::strrchr(path, '/');
  const char* const contents = name != nullptr ? std::getenv((std::string("FAKE_") + (name + 1)).c_str()) : nullptr;
  if (contents == nullptr) return static_cast<int>(real_syscall(SYS_open, path, flags, mode));
  const std::string line = std::string(contents) + '\n';
  const int file = memfd_create("clocksource", 0);
  real_syscall(SYS_pwrite64, file, line.data(), line.size(), 0L);
  return file;
}
