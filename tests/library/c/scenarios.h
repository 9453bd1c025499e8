#pragma once

#include <tickline/tickline.h>

#ifdef __cplusplus
extern "C" {
#endif

// Calls `in_cxx` twice, inside a span.
void use_macros(void (*in_cxx)(void));  // NOLINT(modernize-redundant-void-arg)

// A C++ scope.
void cxx_scope(void);
// A TICKLINE_NEXT that has no scope of its own.
void cxx_next(void);
// Calls `inside` in a C++ scope.
void cxx_around(void (*inside)(void));  // NOLINT(modernize-redundant-void-arg)

#ifdef __cplusplus
}
#endif
