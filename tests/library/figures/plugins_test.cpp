#include <dlfcn.h>

#include <filesystem>

#include <tickline/functions.hpp>

#include "../core/fresh_process.hpp"

namespace {

// Returns where the plugin's function was.
void* load_run_and_unload(const std::string& path) {
  void* const plugin = dlopen(path.c_str(), RTLD_NOW);
  REQUIRE(plugin != nullptr);
  void* const function = dlsym(plugin, "run_plugin");
  CHECK(reinterpret_cast<int (*)(int)>(function)(0) == 1);
  dlclose(plugin);
  REQUIRE(dlopen(path.c_str(), RTLD_NOW | RTLD_NOLOAD) == nullptr);
  return function;
}

std::string inner_names() {
  const trace loaded = snapshot();
  std::string names;
  for (const span& each : loaded.spans) {
    if (each.parent != nullptr) names += each.name.substr(each.name.rfind(':') + 1) + ' ';
  }
  return names;
}

}  // namespace

TEST_CASE("a plugin that is loaded at an unloaded one's address has its own names") {
  if (!in_fresh_process()) return;
  load_run_and_unload(ALPHA);
  load_run_and_unload(OMEGA);
  // By now the tracer maps nothing more that could take the place.
  void* const address = load_run_and_unload(ALPHA);
  REQUIRE(load_run_and_unload(OMEGA) == address);
  CHECK(inner_names() == "alpha(int) omega(int) alpha(int) omega(int) ");
}

TEST_CASE("a plugin that is rebuilt in place has its new names, and its old spans the old ones") {
  if (!in_fresh_process()) return;
  const temporary_folder folder;
  auto built_at = std::filesystem::file_time_type::clock::now();
  for (const char* build : {ALPHA, OMEGA, ALPHA, OMEGA}) {
    write_file(folder / "plugin.so", read_file(build));
    std::filesystem::last_write_time(folder / "plugin.so", built_at += std::chrono::seconds(1));
    load_run_and_unload(folder / "plugin.so");
  }
  write_file(folder / "plugin.so", "");
  CHECK(inner_names() == "alpha(int) omega(int) alpha(int) omega(int) ");
}

TEST_CASE("a plugin whose file is replaced while it is loaded takes no names from the new one") {
  if (!in_fresh_process()) return;
  const temporary_folder folder;
  write_file(folder / "plugin.so", read_file(ALPHA));
  void* const plugin = dlopen((folder / "plugin.so").c_str(), RTLD_NOW);
  REQUIRE(plugin != nullptr);
  const auto run_plugin = reinterpret_cast<int (*)(int)>(dlsym(plugin, "run_plugin"));
  run_plugin(0);
  std::filesystem::remove(folder / "plugin.so");
  write_file(folder / "plugin.so", read_file(FILTERING_PLUGIN));
  load_run_and_unload(OMEGA);
  load_run_and_unload(OMEGA);
  run_plugin(0);
  CHECK(inner_names() == "alpha(int) omega(int) omega(int) alpha(int) ");
}

TEST_CASE("a name filter judges a reloaded plugin by its own names") {
  if (!in_fresh_process({"TICKLINE_FUNCTIONS=-*alpha"})) return;
  for (const char* plugin : {ALPHA, OMEGA, ALPHA, OMEGA, ALPHA}) load_run_and_unload(plugin);
  CHECK(inner_names() == "omega(int) omega(int) ");
}

TEST_CASE("a plugin that has set a filter may be unloaded") {
  if (!in_fresh_process()) return;
  load_run_and_unload(ALPHA);
  load_run_and_unload(FILTERING_PLUGIN);
  CHECK(inner_names() == "alpha(int) ");
}
