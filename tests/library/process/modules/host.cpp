// host STEP...: loads, calls and unloads plugins as its arguments say. It is built with and without TRACED.
//
//   load:NAME  unload:NAME  call:NAME  linked  off  on  pause  abort  link:NAME  remove
//   terminate  handle  restore  lose_stderr  pool:NAME  handle_faults  repaired_faults  fault
//   call:NAME {  and  linked {  and  thread {  run the steps up to the matching } inside that call or thread
#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <string>
#include <thread>
#include <vector>

#ifndef _WIN32
#include <sys/mman.h>
#endif

#ifdef TRACED
#include <tickline/tickline.hpp>
#endif

#include "loader.hpp"
#include "plugin.hpp"

#ifdef TRACED
extern "C" plugin_entry linked_entry;
#endif

namespace {

char** next_step = nullptr;
std::map<std::string, void*> modules;

void run_steps();

// What to run inside the step that was just read.
auto* block() {
  const bool opens = *next_step != nullptr && std::string(*next_step) == "{";
  next_step += opens ? 1 : 0;
  return opens ? &run_steps : nullptr;
}

// Between two calls on this thread, 250 threads call the plugin at the same time and end. Then this one goes on.
void run_pool(plugin_entry* entry) {
  static std::atomic<int> arrived{0};
  entry(nullptr);
  std::vector<std::thread> pool(250);
  for (std::thread& thread : pool) {
    thread = std::thread([entry] {
      entry(nullptr);
      for (++arrived; arrived < 250;) std::this_thread::sleep_for(std::chrono::milliseconds(5));
    });
  }
  for (std::thread& thread : pool) thread.join();
  for (int call = 0; call < 4000; ++call) entry(nullptr);
}

#ifndef _WIN32
struct sigaction earlier_action;

constexpr std::size_t page_bytes = 65536;
char* guarded_page;
volatile std::sig_atomic_t repairs;

void fault_in_page(int offset) {
  mprotect(guarded_page, page_bytes, PROT_NONE);
  static_cast<volatile char*>(guarded_page)[offset] = 1;
}

void run_signal_step(const std::string& verb) {
  struct sigaction chaining {};
  chaining.sa_flags = SA_SIGINFO;
  chaining.sa_sigaction = [](int number, siginfo_t* details, void* context) {
    if (earlier_action.sa_handler != SIG_DFL) earlier_action.sa_sigaction(number, details, context);
    if (repairs != 0) mprotect(guarded_page, page_bytes, PROT_WRITE);
  };
  if (verb == "handle_faults") {
    guarded_page = static_cast<char*>(mmap(nullptr, page_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    sigaction(SIGSEGV, &chaining, &earlier_action);
  }
  repairs = verb == "repaired_faults" ? 1 : 0;
  for (int fault = 0; repairs != 0 && fault < 70'000; ++fault) fault_in_page(fault % 2);
  if (verb == "fault") fault_in_page(0);
  if (verb == "handle") sigaction(SIGTERM, &chaining, &earlier_action);
  if (verb == "restore") sigaction(SIGTERM, &earlier_action, nullptr);
  if (verb == "terminate") std::raise(SIGTERM);
  if (verb == "lose_stderr" && std::freopen("own.txt", "w+", stderr) == nullptr) std::abort();
}
#endif

void run_step(const std::string& verb, const std::string& name) {
  const std::string path = PLUGIN_FOLDER "/" + name + ".plugin";
  if (verb == "load") modules[name] = load_module(path);
  if (verb == "unload") std::puts(unload_module(modules.at(name), path) ? "unloaded" : "stayed");
  if (verb == "call") reinterpret_cast<plugin_entry*>(find_symbol(modules.at(name), "plugin"))(block());
  if (verb == "thread") std::thread(block()).join();
  if (verb == "pause") std::this_thread::sleep_for(std::chrono::milliseconds(300));
  if (verb == "link") std::filesystem::create_hard_link("trace.json", name);
  if (verb == "remove") std::filesystem::remove("trace.json");
  if (verb == "abort") std::abort();
  if (verb == "pool") run_pool(reinterpret_cast<plugin_entry*>(find_symbol(modules.at(name), "plugin")));
  for (int call = 0; verb == "flood" && call < 20'000; ++call)
    reinterpret_cast<plugin_entry*>(find_symbol(modules.at(name), "plugin"))(nullptr);
#ifndef _WIN32
  run_signal_step(verb);
#endif
#ifdef TRACED
  if (verb == "linked") linked_entry(block());
  if (verb == "on" || verb == "off") tickline::set_enabled(verb == "on");
#endif
}

void run_steps() {
  while (*next_step != nullptr) {
    const std::string step = *next_step++;
    if (step == "}") return;
    run_step(step.substr(0, step.find(':')), step.substr(step.find(':') + 1));
  }
}

}  // namespace

int main(int /*count*/, char** arguments) {
#ifdef TRACED
  TICKLINE_SCOPE("host");
#endif
  next_step = arguments + 1;
  run_steps();
}
