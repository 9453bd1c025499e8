// own_allocator [early]: its first event is inside malloc, under the lock, in main or before any constructor.
#include <unistd.h>

#include <atomic>
#include <cstdlib>

#include <tickline/tickline.hpp>

namespace {

constexpr std::size_t traced_bytes = 123456;

void allocate() {
  void* volatile block = std::malloc(traced_bytes);
  std::free(block);
}

// The sanitizers have an allocator of their own.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
std::atomic<bool> locked{false};

__attribute__((section(".preinit_array"), used)) void (*const before_constructors)(int, char**, char**) =
    [](int count, char** /*arguments*/, char** variables) {
      environ = variables;
      if (count > 1) allocate();
    };

}  // namespace

extern "C" void* real_calloc(std::size_t, std::size_t) __asm__("__libc_calloc");

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved.
extern "C" void* calloc(std::size_t count, std::size_t size) noexcept {
  if (locked) _exit(99);
  if (size == traced_bytes) {
    locked = true;
    { TICKLINE_SCOPE("allocate"); }
    locked = false;
  }
  return real_calloc(count, size);
}

extern "C" void* malloc(std::size_t size) noexcept { return calloc(1, size); }
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
#else
}  // namespace
#endif

int main(int count, char** /*arguments*/) {
  if (count == 1) allocate();
  while (access("trace.json", F_OK) != 0) usleep(5000);
}
