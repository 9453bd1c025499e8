// Programs that end in every way. The first argument chooses one.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <map>
#include <random>
#include <string>
#include <thread>
#include <tickline/device.hpp>
#include <vector>

namespace {

using namespace std::chrono_literals;

std::vector<std::string> words;

void announce(const char* text) {
  std::puts(text);
  std::fflush(stdout);
}

// Each thread reports its finished rounds, of three events each, in the file `progress`.
void busy() {
  constexpr int thread_count = 3;
  const int file = open("progress", O_RDWR | O_CREAT, 0600);
  if (ftruncate(file, 4096) != 0) return;
  auto* const progress =
      static_cast<std::atomic<std::int64_t>*>(mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0));
  std::atomic<int> started{0};
  for (int index = 0; index < thread_count; ++index) {
    std::thread([&started, progress, index] {
      TICKLINE_SCOPE("worker", "index", index);
      ++started;
      for (std::int64_t round = 0;; progress[index] = ++round) {
        TICKLINE_SCOPE("round", "number", round, "text", std::string(static_cast<size_t>(round % 250), 'x'));
        TICKLINE_INSTANT("mark");
        TICKLINE_SCOPE("step");
      }
    }).detach();
  }
  while (started != thread_count) std::this_thread::yield();
  announce("ready");
  pause();
}

void record_all_kinds() {
  tickline::set_thread_name("main");
  for (int pass = 0; pass < 1000; ++pass) {
    TICKLINE_LOOP("pass");
  }
  TICKLINE_COUNTER("queue", 2.5);
  TICKLINE_INSTANT("note", "text", "caf\xC3\xA9");
  std::thread([] { TICKLINE_SCOPE("other", "size", -7); }).join();
}

void killed() {
  TICKLINE_SCOPE("outer", "model", "tiny", "layers", 12);
  record_all_kinds();
  const auto begin = std::chrono::steady_clock::now();
  {
    TICKLINE_SCOPE("timed");
    const auto inner_begin = std::chrono::steady_clock::now();
    std::this_thread::sleep_for(200ms);
    std::printf("%lld ", static_cast<long long>((std::chrono::steady_clock::now() - inner_begin) / 1ns));
  }
  std::printf("%lld\n", static_cast<long long>((std::chrono::steady_clock::now() - begin) / 1ns));
  std::fflush(stdout);
  TICKLINE_SCOPE("inner");
  raise(SIGKILL);
}

// Each run's children come before their parent. The last runs still wait in the track at the kill.
void hangs_on_a_device() {
  tickline::device_track npu("NPU", 1e9);
  for (int run = 0; run < 400; ++run) {
    TICKLINE_SCOPE("launch");
    const tickline::device_call call = npu.call();
    std::this_thread::sleep_for(2us);
    npu.add(call, "layer", call.host_ns + 200, call.host_ns + 500, "run", run);
    npu.add(call, "layer", call.host_ns + 600, call.host_ns + 900, "run", run);
    npu.add(call, "graph", call.host_ns + 100, call.host_ns + 1100, "run", run);
  }
  raise(SIGKILL);
}

void waits() {
  TICKLINE_SCOPE("waiting");
  record_all_kinds();
  announce("ready");
  pause();
}

// The parent leaves the scopes that are open at the fork, and fills their frames anew, before the child goes on.
void forks() {
  if (words.size() > 2) {
    { TICKLINE_SCOPE("first"); }
    rlim_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages;
    const rlimit little_room{pages * 4096 + (rlim_t{150} << 20U), RLIM_INFINITY};
    setrlimit(RLIMIT_AS, &little_room);
  }
  int gate[2] = {};
  if (pipe(gate) != 0) return;
  pid_t child = 0;
  {
    TICKLINE_SCOPE("before", "size", 1);
    TICKLINE_LOOP("pass");
    if (fork() == 0) execlp("true", "true", nullptr);
    child = fork();
    if (char byte = 0; child == 0 && read(gate[0], &byte, 1) != 1) _exit(1);
  }
  if (child == 0) {
    TICKLINE_SCOPE("child");
    record_all_kinds();
    if (fork() == 0) {
      TICKLINE_SCOPE("grandchild");
      raise(SIGKILL);
    }
    wait(nullptr);
    _exit(0);
  }
  TICKLINE_SCOPE("parent", "size", 2);
  if (write(gate[1], "", 1) != 1) return;
  while (wait(nullptr) > 0) {
  }
}

void many_threads() {
  std::atomic<int> begun{0};
  std::vector<std::thread> threads(40);
  { TICKLINE_SCOPE("first"); }
  if (words.size() > 2) {
    const rlimit full{1, 1};
    setrlimit(RLIMIT_FSIZE, &full);
  }
  closefrom(3);
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      TICKLINE_SCOPE("thread");
      for (++begun; begun != 40;) std::this_thread::sleep_for(1ms);
    });
  }
  for (std::thread& thread : threads) thread.join();
  _exit(0);
}

void counts() {
  const long count = std::stol(words.at(2));
  for (long number = 0; number < count; ++number) {
    TICKLINE_SCOPE("count", "number", number);
    if (number == 0) announce("ready");
  }
  announce("done");
}

void execs() {
  TICKLINE_SCOPE("before exec");
  execl(words[0].c_str(), words[0].c_str(), "counts", "3", nullptr);
}

void eats_memory() {
  TICKLINE_SCOPE("load");
  std::vector<std::string> held;
  for (int block = 0;; ++block) {
    TICKLINE_SCOPE("allocate", "block", block);
    held.emplace_back(size_t{16} << 20U, 'x');
  }
}

void counts_signals() {
  static std::atomic<int> count{0};
  std::signal(SIGTERM, [](int /*number*/) { ++count; });
  kill(0, SIGTERM);
  for (int nap = 0; nap < 30; ++nap) std::this_thread::sleep_for(10ms);
  std::printf("%d\n", count.load());
}

void configures() {
  tickline::options options;
  options.quiet = true;
  tickline::configure(options);
  options.ring_file = "chosen.ring";
  const bool first = tickline::configure(options);
  TICKLINE_SCOPE("after");
  std::printf("%d %s\n", static_cast<int>(first), tickline::configure(options).message());
}

void clears() {
  TICKLINE_SCOPE("whole");
  std::atomic<int> phase{0};
  const auto work = [](const char* name, int passes, std::chrono::milliseconds pause) {
    for (int pass = 0; pass < passes; ++pass) {
      TICKLINE_LOOP("pass");
      if (pass == 0) std::this_thread::sleep_for(pause);
    }
    for (int count = 0; count < passes; ++count) {
      TICKLINE_SCOPE_DYNAMIC(name);
    }
  };
  std::thread other([&] {
    TICKLINE_SCOPE("thread");
    for (long number = 0; phase != 2; ++number) {
      TICKLINE_SCOPE("count", "number", number);
      if (phase == 1) std::this_thread::sleep_for(1ms);
    }
  });
  work("warm-up", 100'000, 300ms);
  phase = 1;
  tickline::clear();
  work("measured", 50, 0ms);
  phase = 2;
  other.join();
}

// NOLINTNEXTLINE(misc-no-recursion): each depth and each length of text makes another shape of record.
void record_at_random(std::mt19937_64& random, int depth) {
  const auto bits = static_cast<std::int64_t>(random()) >> (11 + random() % 53);
  TICKLINE_SCOPE("branch", "bits", bits, "text", std::string(random() % 300, 't'), "real",
                 0.5 * static_cast<double>(bits));
  TICKLINE_INSTANT("mark", "depth", depth);
  TICKLINE_COUNTER("level", static_cast<int>(random() % 2000) - 1000);
  for (auto left = random() % 4; left != 0 && depth < 6; --left) {
    record_at_random(random, depth + 1);
    TICKLINE_SCOPE("leaf");
  }
}

// Every kind of event, of which it takes two dumps.
void varied() {
  TICKLINE_SCOPE("open", "model", "tiny");
  record_all_kinds();
  std::mt19937_64 random(7);
  for (std::uint64_t id = 1; id <= 20; ++id) {
    TICKLINE_INVOCATION(token, "request");
    TICKLINE_ASYNC_BEGIN("queued", id);
    TICKLINE_FLOW_OUT(id);
    std::thread([&] {
      TICKLINE_ADOPT(token);
      TICKLINE_SCOPE("serve");
      TICKLINE_FLOW_IN(id);
      TICKLINE_ASYNC_END("queued", id);
      record_at_random(random, 0);
    }).join();
  }
  tickline::dump("dump.json");
  tickline::dump("dump.tickline");
}

// So many threads at once, each with so many numbered spans inside one that lasts.
void threads() {
  std::vector<std::thread> all(std::stoul(words.at(2)));
  std::atomic<size_t> begun{0};
  for (std::thread& thread : all) {
    thread = std::thread([&] {
      TICKLINE_SCOPE("thread");
      for (++begun; begun != all.size();) std::this_thread::sleep_for(1ms);
      for (long number = 0, count = std::stol(words.at(3)); number < count; ++number) {
        TICKLINE_SCOPE("count", "number", number);
      }
    });
  }
  for (std::thread& thread : all) thread.join();
}

// Bursts that are saved in batches of their own.
void bursts() {
  TICKLINE_SCOPE("whole");
  for (int burst = 0; burst < 4; ++burst) {
    TICKLINE_SCOPE("burst", "number", burst);
    for (int number = 0; number < 600'000; ++number) {
      TICKLINE_SCOPE("count");
    }
    std::this_thread::sleep_for(120ms);
  }
}

void asks_for_dump() {
  TICKLINE_SCOPE("serving");
  raise(SIGUSR1);
}

}  // namespace

int main(int argc, char** argv) {
  words.assign(argv, argv + argc);
  const std::map<std::string, void (*)()> scenarios{{"busy", busy},
                                                    {"killed", killed},
                                                    {"waits", waits},
                                                    {"hangs_on_a_device", hangs_on_a_device},
                                                    {"forks", forks},
                                                    {"many_threads", many_threads},
                                                    {"counts", counts},
                                                    {"execs", execs},
                                                    {"configures", configures},
                                                    {"clears", clears},
                                                    {"varied", varied},
                                                    {"threads", threads},
                                                    {"bursts", bursts},
                                                    {"asks_for_dump", asks_for_dump},
                                                    {"counts_signals", counts_signals},
                                                    {"eats_memory", eats_memory}};
  const auto found = argc > 1 ? scenarios.find(argv[1]) : scenarios.end();
  if (found == scenarios.end()) return 2;
  found->second();
}
