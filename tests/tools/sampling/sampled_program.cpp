// Work whose states and functions are known. The first word names the scenario.
#include <dlfcn.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <map>
#include <string>
#include <thread>
#include <tickline/tickline.hpp>
#include <vector>

#include "burn.hpp"

#define KEPT __attribute__((noinline))

namespace kernels {

KEPT void multiply(int ms) { burn(ms); }
KEPT void add(int ms) { burn(ms); }

}  // namespace kernels

// Its stack is realigned, which takes a DWARF expression to unwind.
KEPT void middle(int ms) {
  alignas(64) char aligned[64];
  void* const more = __builtin_alloca(static_cast<size_t>(ms));
  asm volatile("" : : "r"(aligned), "r"(more) : "memory");
  kernels::multiply(ms);
  asm volatile("");
}

KEPT void outer(int ms) {
  middle(ms);
  asm volatile("");
}

KEPT void handler(int /*number*/) {
  kernels::add(40);
  asm volatile("");
}

namespace {

const char* argument;

void stay_on_one_processor() {
  cpu_set_t only;
  CPU_ZERO(&only);
  CPU_SET(static_cast<size_t>(sched_getcpu()), &only);
  sched_setaffinity(0, sizeof only, &only);
  std::printf("processor %d\n", sched_getcpu());
}

std::int64_t waited_ns() {
  std::int64_t running_ns = 0;
  std::int64_t runnable_ns = 0;
  std::ifstream("/proc/thread-self/schedstat") >> running_ns >> runnable_ns;
  return runnable_ns;
}

// A span, and what the thread's own clock and the scheduler say of it.
template <class Work>
void measured(const char* name, Work work) {
  TICKLINE_SCOPE_DYNAMIC(name);
  const std::int64_t waited_before_ns = waited_ns();
  const std::int64_t before_ns = processor_ns();
  work();
  const std::int64_t running_ns = processor_ns() - before_ns;
  std::printf("%s.running %ld\n%s.runnable %ld\n", name, running_ns, name, waited_ns() - waited_before_ns);
}

void read_zeros(int ms) {
  std::vector<char> bytes(1 << 20);
  const int zeros = open("/dev/zero", O_RDONLY);
  for (const std::int64_t end_ns = processor_ns() + ms * std::int64_t{1'000'000}; processor_ns() < end_ns;) {
    if (read(zeros, bytes.data(), bytes.size()) < 0) std::abort();
  }
}

void states() {
  stay_on_one_processor();
  usleep(20'000);
  measured("compute", [] {
    kernels::multiply(150);
    kernels::add(50);
  });
  measured("sleep", [] { usleep(200'000); });
  measured("read", [] { read_zeros(120); });
  std::atomic<bool> is_over{false};
  std::thread rival([&] {
    pthread_setname_np(pthread_self(), "rival");
    while (!is_over) kernels::add(1);
  });
  measured("crowded", [] { kernels::multiply(150); });
  // A batch thread doesn't preempt when it wakes up, so it waits.
  const sched_param no_priority{};
  sched_setscheduler(0, SCHED_BATCH, &no_priority);
  measured("woken", [] {
    for (int round = 0; round < 60; ++round) usleep(1000);
  });
  is_over = true;
  rival.join();
  usleep(20'000);
}

void stacks() {
  TICKLINE_SCOPE("step");
  outer(80);
  std::signal(SIGUSR1, handler);
  std::raise(SIGUSR1);
}

void work_in_a_loop() {
  for (int pass = 0; pass < 200; ++pass) {
    TICKLINE_LOOP("pass");
    pass % 2 == 0 ? kernels::add(1) : static_cast<void>(usleep(500));
  }
}

// Most passes are on no timeline, and adopted work stands under another thread's span.
void pipeline() {
  work_in_a_loop();
  TICKLINE_INVOCATION(token, "request");
  std::thread([token] {
    TICKLINE_ADOPT(token);
    TICKLINE_SCOPE("adopted");
    kernels::multiply(50);
    work_in_a_loop();
  }).join();
}

void plain() {
  std::thread worker([] {
    pthread_setname_np(pthread_self(), "worker");
    kernels::add(60);
    usleep(10'000);
  });
  outer(180);
  worker.join();
}

void plugin() {
  void* const library = dlopen(argument, RTLD_NOW);
  reinterpret_cast<void (*)(int)>(dlsym(library, "plugin_entry"))(80);
  dlclose(library);
}

void family() {
  if (fork() == 0) {
    kernels::add(60);
    execl("/proc/self/exe", "sampled_program", "plugin", argument, nullptr);
    _exit(1);
  }
  wait(nullptr);
}

// A loop in anonymous memory. With the argument "late", its name is written only after it has run.
void jit() {
#if defined(__x86_64__)
  const unsigned char code[] = {0x48, 0xFF, 0xCF, 0x75, 0xFB, 0xC3};  // dec rdi; jnz; ret
#else
  const std::uint32_t code[] = {0xF1000400, 0x54FFFFE1, 0xD65F03C0};  // subs x0, x0, 1; b.ne; ret
#endif
  auto* const memory =
      static_cast<char*>(mmap(nullptr, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  std::memcpy(memory, code, sizeof code);
  __builtin___clear_cache(memory, memory + sizeof code);
  const auto name_it = [&] {
    const std::string path = "/tmp/perf-" + std::to_string(getpid()) + ".map";
    std::ofstream(path) << std::hex << reinterpret_cast<std::uintptr_t>(memory) << " 10 compiled \"loop\" a.js:1\n";
    std::printf("%s", path.c_str());
  };
  const bool is_late = std::string(argument) == "late";
  if (!is_late) name_it();
  for (const std::int64_t end_ns = processor_ns() + 60'000'000; processor_ns() < end_ns;)
    reinterpret_cast<void (*)(long)>(memory)(1'000'000);
  usleep(is_late ? 700'000 : 0);
  if (is_late) name_it();
}

// It stops the command, so that the buffers overflow.
void overflow() {
  stay_on_one_processor();
  measured("before", [] { kernels::add(50); });
  kill(getppid(), SIGSTOP);
  measured("flood", [] {
    const auto yield = [] {
      for (int round = 0; round < 60'000; ++round) sched_yield();
    };
    std::thread other(yield);
    yield();
    other.join();
  });
  measured("hidden", [] {
    kernels::add(30);
    usleep(30'000);
  });
  kill(getppid(), SIGCONT);
  usleep(300'000);
  measured("after", [] { kernels::add(50); });
}

}  // namespace

int main(int count, char** words) {
  const std::map<std::string, void (*)()> scenarios{{"states", states},     {"stacks", stacks},    {"plain", plain},
                                                    {"plugin", plugin},     {"family", family},    {"jit", jit},
                                                    {"overflow", overflow}, {"pipeline", pipeline}};
  argument = count > 2 ? words[2] : "";
  scenarios.at(words[1])();
}
