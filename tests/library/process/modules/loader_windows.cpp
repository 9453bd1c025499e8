#include "loader.hpp"

#include <windows.h>

#include <stdexcept>

void* load_module(const std::string& path) {
  void* module = LoadLibraryA(path.c_str());
  if (module == nullptr) throw std::runtime_error("can't load " + path);
  return module;
}

void* find_symbol(void* module, const char* name) {
  return reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(module), name));
}

bool unload_module(void* module, const std::string& path) {
  FreeLibrary(static_cast<HMODULE>(module));
  return GetModuleHandleA(path.c_str()) == nullptr;
}
