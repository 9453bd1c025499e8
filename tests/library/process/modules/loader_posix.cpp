#include "loader.hpp"

#include <dlfcn.h>

#include <stdexcept>

void* load_module(const std::string& path) {
  void* module = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (module == nullptr) throw std::runtime_error(dlerror());
  return module;
}

void* find_symbol(void* module, const char* name) { return dlsym(module, name); }

bool unload_module(void* module, const std::string& path) {
  dlclose(module);
  return dlopen(path.c_str(), RTLD_NOW | RTLD_NOLOAD) == nullptr;
}
