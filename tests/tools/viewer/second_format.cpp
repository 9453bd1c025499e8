// Preloaded into a program, this dumps its trace once more, just before the last is written.
#include <cstdlib>
#include <tickline/tickline.hpp>

namespace {

__attribute__((constructor)) void spare_children() { unsetenv("LD_PRELOAD"); }

__attribute__((destructor(102))) void dump_second_format() { tickline::dump(std::getenv("SECOND_PATH")); }

}  // namespace
