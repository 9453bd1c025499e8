// Has each module that holds the runtime call note_file_loaded() before its static constructors, and
// note_file_unloaded() after its static destructors. On ELF, note_file_closing() comes before those that dlclose runs.
// Bionic keeps another order: see leaves_by_exit_handler in android.hpp.
#pragma once

#include <tickline/core/config.hpp>

TICKLINE_DETAIL_BEGIN_COLD_CODE

#if defined(__ELF__) && !defined(TICKLINE_DISABLE)

#define TICKLINE_DETAIL_HOOK_NAME(event) "tickline_" #event "_" TICKLINE_DETAIL_STRING(TICKLINE_DETAIL_RELEASE)
#define TICKLINE_DETAIL_ARRAY_ENTRY(section, subsection, event)                       \
  ".pushsection " section ",\"aw\"\n\t" subsection ".balign " TICKLINE_DETAIL_STRING( \
      __SIZEOF_POINTER__) "\n\t.dc.a " TICKLINE_DETAIL_HOOK_NAME(event) "\n\t.popsection\n\t"

#ifdef __clang__
#define TICKLINE_DETAIL_NAMED_BY_ASM TICKLINE_DETAIL_LOCAL
#else
#define TICKLINE_DETAIL_NAMED_BY_ASM \
  TICKLINE_DETAIL_LOCAL __attribute__((externally_visible))  // Or -flto may rename it.
#endif

// host/lifecycle.hpp defines these.
TICKLINE_DETAIL_NAMED_BY_ASM void note_file_loaded() noexcept __asm__(TICKLINE_DETAIL_HOOK_NAME(load));
TICKLINE_DETAIL_NAMED_BY_ASM void note_file_unloaded() noexcept __asm__(TICKLINE_DETAIL_HOOK_NAME(unload));
TICKLINE_DETAIL_NAMED_BY_ASM void note_file_closing() noexcept __asm__(TICKLINE_DETAIL_HOOK_NAME(close));

/// A function with the constructor attribute is always compiled, and the whole runtime with it. These entries exist
/// only in a file that uses the runtime. Destructors run last to first, and a subsection puts one behind the file's
/// own.
TICKLINE_DETAIL_INLINE void keep_file_hooks() noexcept {
  __asm__ __volatile__(TICKLINE_DETAIL_ARRAY_ENTRY(".init_array.00101", "", load)
                           TICKLINE_DETAIL_ARRAY_ENTRY(".fini_array.00101", "", unload)
                               TICKLINE_DETAIL_ARRAY_ENTRY(".fini_array", ".subsection 1\n\t", close)
                       :
                       : "r"(&note_file_loaded), "r"(&note_file_unloaded), "r"(&note_file_closing));
}

#else

TICKLINE_DETAIL_LOCAL void note_file_loaded() noexcept;
TICKLINE_DETAIL_LOCAL void note_file_unloaded() noexcept;
inline void keep_file_hooks() noexcept {}
#endif

#if !defined(__ELF__) && !defined(TICKLINE_DISABLE)

// Elsewhere a destructor function may run before the static destructors. The first object to be made is the last to go.
struct TICKLINE_DETAIL_LOCAL file_hooks : immovable {
  file_hooks() noexcept { note_file_loaded(); }
  ~file_hooks() { note_file_unloaded(); }
};

#if defined(_MSC_VER) && !defined(__MINGW32__)
// The C library runs the initialisers in .CRT$XCL ahead of all the program's own, which are in .CRT$XCU.
inline void __cdecl make_file_hooks() noexcept { static const file_hooks this_module_hooks; }
#pragma section(".CRT$XCL", read)
__declspec(allocate(".CRT$XCL")) TICKLINE_DETAIL_USED
    static void(__cdecl* volatile file_initialiser)() = &make_file_hooks;
#endif

#ifdef __MINGW32__
__attribute__((init_priority(101)))
#endif
static const file_hooks this_file;

#endif

TICKLINE_DETAIL_END_COLD_CODE
