// Has each file that includes the runtime call note_file_loaded() before its module's static constructors, and
// note_file_unloaded() after its static destructors.
#pragma once

#include <tickline/core/config.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

// host/lifecycle.hpp defines these.
TICKLINE_DETAIL_LOCAL void note_file_loaded() noexcept;
TICKLINE_DETAIL_LOCAL void note_file_unloaded() noexcept;

#if defined(TICKLINE_DISABLE)

#elif defined(__ELF__)

__attribute__((constructor(101))) static void tickline_file_loaded() noexcept { note_file_loaded(); }
__attribute__((destructor(101))) static void tickline_file_unloaded() noexcept { note_file_unloaded(); }

#else

// Elsewhere a destructor function may run before the static destructors. The first object to be made is the last to go.
struct TICKLINE_DETAIL_LOCAL file_hooks : immovable {
  file_hooks() noexcept { note_file_loaded(); }
  ~file_hooks() { note_file_unloaded(); }
};

#ifdef __MINGW32__
__attribute__((init_priority(101)))
#endif
static const file_hooks this_file;

#endif

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
