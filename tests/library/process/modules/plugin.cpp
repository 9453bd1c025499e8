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

#include <cstdlib>
#include <thread>

#include <tickline/metrics.hpp>

#include "plugin.hpp"

namespace {

struct traced_destructor {
  ~traced_destructor() {
    if (std::getenv("RECORD_IN_DESTRUCTOR") == nullptr) return;
    TICKLINE_SCOPE("destructor");
  }
} const at_unload;

[[maybe_unused]] const bool is_warm = [] {
  if (std::getenv("WARM_UP_ON_A_THREAD") == nullptr) return false;
  std::thread([] { TICKLINE_SCOPE_WITH(tickline::cache_misses, "warm up"); }).join();
  return true;
}();

__attribute__((destructor)) void destructor_function() {
  if (std::getenv("RECORD_IN_DESTRUCTOR_FUNCTION") == nullptr) return;
  TICKLINE_SCOPE("destructor");
}

}  // namespace

PLUGIN_EXPORT void ENTRY(void (*inside)()) {
  TICKLINE_SCOPE_DYNAMIC(PLUGIN);
  TICKLINE_SCOPE(PLUGIN " literal", "key of " PLUGIN, "value of " PLUGIN);
  if (std::getenv("RECORD_ASYNC_SPAN") != nullptr) {
    TICKLINE_ASYNC_BEGIN("request", 1);
    TICKLINE_ASYNC_END("request", 1);
  }
  if (inside != nullptr) inside();
}
