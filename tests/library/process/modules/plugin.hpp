#pragma once

#ifdef _WIN32
#define PLUGIN_EXPORT extern "C" __declspec(dllexport)
#else
#define PLUGIN_EXPORT extern "C" __attribute__((visibility("default")))
#endif

// Records a span named after the module, and calls `inside`, if there is one, within it.
using plugin_entry = void(void (*inside)());
