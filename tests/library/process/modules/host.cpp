// host STEP...: loads, calls and unloads plugins as its arguments say. It is built with and without TRACED.
//
//   load:NAME  unload:NAME  call:NAME  linked  off  on  pause  abort  link:NAME  remove
//   call:NAME {  and  linked {  and  thread {  run the steps up to the matching } inside that call or thread
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <string>
#include <thread>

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
