#include "burn.hpp"

namespace {

__attribute__((noinline)) void hidden_in_plugin(int ms) { burn(ms); }

}  // namespace

extern "C" void plugin_entry(int ms) {
  hidden_in_plugin(ms);
  asm volatile("");  // It must not become a jump.
}
