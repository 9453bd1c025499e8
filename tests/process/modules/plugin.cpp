// Built several ways. PLUGIN is a string that tells the builds apart, and ENTRY names the exported function.
#ifdef OWN_CLOCK
#include <chrono>
#include <cstdint>

struct microsecond_clock {
  static std::uint64_t now() {
    const auto since = std::chrono::steady_clock::now().time_since_epoch();
    return static_cast<std::uint64_t>(std::chrono::duration_cast<std::chrono::microseconds>(since).count());
  }
  static constexpr std::uint64_t ticks_per_second = 1'000'000;
};
#define TICKLINE_CLOCK microsecond_clock
#endif

#include <tickline/tickline.hpp>

#include "plugin.hpp"

PLUGIN_EXPORT void ENTRY(void (*inside)()) {
  TICKLINE_SCOPE_DYNAMIC(PLUGIN);
  TICKLINE_SCOPE(PLUGIN " literal", "key of " PLUGIN, "value of " PLUGIN);
  if (inside != nullptr) inside();
}
