#pragma once

#include <string>

// One file a platform defines these. Each ends the program if it fails.
void* load_module(const std::string& path);
void* find_symbol(void* module, const char* name);
// Returns whether the module really left the address space.
bool unload_module(void* module, const std::string& path);
